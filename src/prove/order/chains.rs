//! Orders that go through an atomic: a release, and an acquire that sees it. Trusted.
//!
//! The later access's thread has read some value from an atomic cell, and has acquired. The value
//! says who must have written the cell before:
//!
//! - **A flag.** It is the first value, or some write put it there.
//! - **A count.** If it shows that all have drawn, then so has the earlier access's own thread or
//!   group: see [`gatherings`].
//! - **A lock.** Each holder saw the unlock of the one before: see [`locks`].
//!
//! If that writer had released the earlier access, the two are ordered. So the query says that it
//! had not. A group barrier may lie between the access and the release, and another between the
//! acquire and the later access.
//!
//! # Why it is sound
//!
//! Take the last write before the read that did more than put back what it found. Only atomic
//! updates follow it, so the read acquires from it. It is one of the summary's writes, made by some
//! thread in some iterations, which is what a *stranger* of the query stands for.

use super::gates::ghost;
use super::{Party, fences};
use crate::ir::{Action, Mode, ObjectId, Point, Scope, Space, Term};
use crate::prove::context::ProofContext;
use crate::prove::encode::builder::{Builder, Frame};
use crate::prove::lemmas::{gatherings, locks};
use crate::prove::obligations::Relation;
use crate::summary::{Access, Arrival, Change, Ghost, Manner, Poll, Reach, Site};

/// How many barriers back another thread's acquire is looked for.
const MAX_BARRIERS: usize = 2;

/// An atomic read that a thread may have made before some site.
#[derive(Clone, Copy)]
pub(in crate::prove) struct Sighting<'a> {
    pub frame: Frame,
    pub site: &'a Site,
    /// One execution of the read's statement.
    pub read: &'a Access,
    /// That the thread was at the site, and had made the read.
    pub is_made: Term,
    pub cell: Term,
    pub value: Term,
}

pub(in crate::prove) fn assume_unchained<'a>(builder: &mut Builder<'a>, parties: [Party<'a>; 2]) {
    let (context, object) = (builder.context, parties[0].access.object);
    let scope = if builder.relation == Relation::OtherGroups { Scope::Grid } else { Scope::Group };
    let reach = Reach { scope, space: context.kernel.objects[object].space };
    if !context.summary.chained.contains(&object)
        || context.kernel.objects[object].coherence < Some(scope)
        || !context.summary.ghosts.contains(&Ghost::Released(reach))
        || !parties.iter().all(|party| is_instant(context, party.access))
    {
        return;
    }
    locks::assume_not_both_guarded(builder, parties, reach);
    let seen = parties.map(|it| sightings(builder, it.frame, &it.access.site, reach.space));
    for &first in &seen[0] {
        seen[1].iter().for_each(|&second| gatherings::assume_distinct(builder, [first, second]));
    }
    for side in 0..2 {
        let (earlier, later) = (parties[side], parties[1 - side]);
        for &seen in &seen[1 - side] {
            if !can_carry(builder, seen.read, reach) {
                continue;
            }
            let has_acquired = match context.kernel.objects[object].is_volatile {
                true => builder.terms.bool(true),
                false => {
                    let acquired = Ghost::Acquired(seen.read.point, reach);
                    let by_reader = ghost(builder, seen.frame, seen.site, acquired);
                    let afterwards = fences::acquires_after(builder, later, seen.site.order, reach);
                    builder.terms.or(by_reader, afterwards)
                }
            };
            if let Some(draw) = gatherings::draw_seen(builder, seen, earlier.frame) {
                // An update that has been seen is over, whether or not anything was acquired.
                let is_over = draw.is(builder, earlier);
                let is_released = is_released(builder, earlier, draw.frame, draw.access, reach);
                let is_passed_on = builder.terms.and(has_acquired, is_released);
                let is_ordered = builder.terms.or(is_over, is_passed_on);
                let is_ordered = builder.terms.and(draw.is_made, is_ordered);
                builder.refute(is_ordered);
            }
            let acquires = builder.terms.and(seen.is_made, has_acquired);
            if !builder.terms.is(acquires, 0)
                && let Some(explained) = is_from_unreleasing_write(builder, seen, earlier, reach)
            {
                let law = builder.terms.implies(acquires, explained);
                builder.assert(law);
            }
        }
    }
}

/// Whether an access is over when its statement is. The steps of a counting barrier are left out,
/// since an order among them has to be the one in the code.
fn is_instant(context: &ProofContext, access: &Access) -> bool {
    !matches!(access.manner, Manner::Copy | Manner::Lasting(_))
        && !matches!(context.kernel.statement(access.point).action, Action::Counting(_))
}

/// Whether a read is atomic towards these threads, and can order this space.
pub(in crate::prove) fn can_carry(builder: &Builder, atomic: &Access, reach: Reach) -> bool {
    let kernel = builder.context.kernel;
    let space = kernel.objects[atomic.object].space;
    let is_partial = |action: &Action| action.order().is_some_and(|order| order.only.is_some());
    matches!(atomic.manner, Manner::Atomic(scope) if scope >= reach.scope)
        && (space == Space::Global || reach.scope == Scope::Group)
        && (space == reach.space || !kernel.actions().any(|(_, action)| is_partial(action)))
}

/// The writes to an object, if every access to it is to one whole cell.
pub(in crate::prove) fn writes_of_cells<'a>(
    builder: &Builder<'a>,
    object: ObjectId,
) -> Option<Vec<&'a Access>> {
    let (summary, declared) = (builder.context.summary, &builder.context.kernel.objects[object]);
    let accesses = || summary.accesses.iter().filter(move |access| access.object == object);
    let is_whole = |access: &Access| {
        let is_known = match access.manner {
            Manner::Atomic(_) => access.mode == Mode::Read || access.change.is_some(),
            Manner::Plain | Manner::Ghost => access.value.is_some(),
            Manner::Copy | Manner::Lasting(_) => false,
        };
        let size = summary.terms.value(access.footprint.extent);
        is_known && access.footprint.index.len() == 1 && size == Some(&declared.stride.into())
    };
    (accesses().all(is_whole) && !declared.is_distributed)
        .then(|| accesses().filter(|access| access.mode == Mode::Write).collect())
}

/// The barriers of the group that order this space, and lie in no loop that the site does not. A
/// thread at the site passes one in the same iterations, if its guard holds.
pub(in crate::prove) fn barriers_around<'a>(
    context: &ProofContext<'a>,
    site: &Site,
    space: Space,
) -> Vec<&'a Arrival> {
    let nest = context.summary.nest(site);
    let is_around = |it: &&Arrival| {
        !it.is_of_warp()
            && it.orders(space)
            && it.site.innermost_loop.is_none_or(|id| nest.contains(&id))
            && !context.checks.allow_early_exit
    };
    context.summary.barriers.iter().filter(is_around).collect()
}

/// Those that come before the site, the last first.
pub(in crate::prove) fn barriers_before<'a>(
    context: &ProofContext<'a>,
    site: &Site,
    space: Space,
) -> Vec<&'a Arrival> {
    let barriers = barriers_around(context, site, space).into_iter().rev();
    barriers.filter(|it| it.site.order < site.order).collect()
}

/// The first thread of a thread's group at one of those barriers, and whether the two pass it.
pub(in crate::prove) fn leader_at(
    builder: &mut Builder,
    frame: Frame,
    barrier: &Arrival,
) -> Option<(Frame, Term)> {
    let (zero, site) = (builder.terms.int(0), &barrier.site);
    let leader = builder.neighbour_of_rank(frame, zero)?;
    let leader = builder.at(leader, &site.iterations, frame, &site.iterations);
    let is_passed = builder.term(frame, site.guard);
    builder.assume_reached_if(leader, site, is_passed);
    if let Some(poll) = barrier.poll {
        let law = has_a_voter(builder, poll, leader);
        let law = builder.terms.implies(is_passed, law);
        builder.assert(law);
    }
    Some((leader, is_passed))
}

/// A vote that was counted is the first thread's, or another's. That tells the group what its first
/// thread has seen, as in `__syncthreads_or(is_last)`.
fn has_a_voter(builder: &mut Builder, poll: Poll, leader: Frame) -> Term {
    let other = builder.some_neighbour(leader);
    let is_leader = builder.agree_in([leader, other], &builder.context.geometry.local_ids);
    let [first, second] = [leader, other].map(|frame| builder.term(frame, poll.vote));
    let count = builder.term(leader, poll.count);
    let terms = &mut builder.terms;
    let (zero, is_another) = (terms.constant(terms.sort(count), 0), terms.not(is_leader));
    let cases = [terms.eq(count, zero), first, terms.and(second, is_another)];
    terms.any(cases)
}

/// The reads that happen before a thread's site: its own, and those that the first thread of its
/// group made before a barrier.
pub(in crate::prove) fn sightings<'a>(
    builder: &mut Builder<'a>,
    frame: Frame,
    site: &'a Site,
    space: Space,
) -> Vec<Sighting<'a>> {
    let summary = builder.context.summary;
    let mut views = vec![(frame, site, builder.terms.bool(true))];
    for barrier in barriers_before(builder.context, site, space).into_iter().take(MAX_BARRIERS) {
        let leader = leader_at(builder, frame, barrier);
        views.extend(leader.map(|(leader, is_passed)| (leader, &barrier.site, is_passed)));
    }
    let points = summary.ghosts.iter().filter_map(|ghost| match ghost {
        Ghost::Observed(point) => Some(*point),
        _ => None,
    });
    let read_at = |point: Point| summary.accesses.iter().find(|access| access.point == point);
    let mut found = Vec::new();
    for read in points.filter_map(read_at) {
        for &(frame, site, is_there) in &views {
            let has_read = ghost(builder, frame, site, Ghost::Observed(read.point));
            let is_made = builder.terms.and(is_there, has_read);
            if !builder.terms.is(is_made, 0) {
                let cell = ghost(builder, frame, site, Ghost::SeenCell(read.point));
                let value = ghost(builder, frame, site, Ghost::SeenValue(read.point));
                found.push(Sighting { frame, site, read, is_made, cell, value });
            }
        }
    }
    found
}

/// What a cell holds when the kernel starts.
pub(in crate::prove) fn first_value(builder: &mut Builder, seen: Sighting) -> Term {
    let contents = builder.context.summary.first_contents[seen.read.object];
    builder.element(seen.frame, contents, smallvec::smallvec![seen.cell])
}

/// That this thread's write releases the access.
fn is_released(
    builder: &mut Builder,
    access: Party,
    writer: Frame,
    write: &Access,
    reach: Reach,
) -> Term {
    if !can_carry(builder, write, reach) {
        return builder.terms.bool(false);
    }
    let context = builder.context;
    let end = builder.terms.int(context.summary.end_of(&access.access.site));
    let [by_thread, by_group] =
        [Ghost::Released(reach), Ghost::ReleasedForGroup(reach)].map(|it| {
            let place = ghost(builder, writer, &write.site, it);
            builder.terms.less(end, place)
        });
    let barrier = ghost(builder, writer, &write.site, Ghost::LastBarrier(reach.space));
    let is_fenced = fences::releases_before(builder, access, barrier, reach);
    let by_group = builder.terms.or(by_group, is_fenced);
    let same_group = builder.agree_in([access.frame, writer], &context.geometry.group_ids);
    let same_thread = builder.agree_in([access.frame, writer], &context.geometry.local_ids);
    let (terms, all_arrive) = (&mut builder.terms, !context.checks.allow_early_exit);
    let all_arrive = terms.bool(all_arrive);
    let ways = [terms.and(same_thread, by_thread), terms.and(all_arrive, by_group)];
    let is_covered = terms.any(ways);
    terms.and(same_group, is_covered)
}

/// That the value which was seen is the first, or came from a write that does not release the
/// access.
fn is_from_unreleasing_write(
    builder: &mut Builder,
    seen: Sighting,
    access: Party,
    reach: Reach,
) -> Option<Term> {
    let writes = writes_of_cells(builder, seen.read.object)?;
    let first = first_value(builder, seen);
    let (is_first, is_gone) =
        (builder.terms.eq(seen.value, first), is_overwritten(builder, seen, &writes));
    let remains = builder.terms.not(is_gone);
    let mut cases = vec![builder.terms.and(is_first, remains)];
    let writer = match builder.context.kernel.objects[seen.read.object].space {
        Space::Shared => builder.some_neighbour(seen.frame),
        _ => builder.stranger(),
    };
    let writer = builder.in_some_iterations(writer);
    for write in writes {
        let (value, replaces) = match write.change {
            Some(change) => {
                let [old, new] = [change.old, change.new].map(|term| builder.term(writer, term));
                (new, Change { old, new, ..change }.replaces(&mut builder.terms))
            }
            None => (builder.term(writer, write.value?), builder.terms.bool(true)),
        };
        let Some(is_there) = builder.may_reach(writer, &write.site) else { continue };
        let cell = builder.term(writer, write.footprint.index[0]);
        let is_released = is_released(builder, access, writer, write, reach);
        let terms = &mut builder.terms;
        let conditions = [
            is_there,
            replaces,
            terms.eq(cell, seen.cell),
            terms.eq(value, seen.value),
            terms.not(is_released),
        ];
        cases.push(terms.all(conditions));
    }
    Some(builder.terms.any(cases))
}

/// That the group's first thread wrote the cell, and a barrier then came before the read.
fn is_overwritten(builder: &mut Builder, seen: Sighting, writes: &[&Access]) -> Term {
    let (context, zero) = (builder.context, builder.terms.int(0));
    let space = context.kernel.objects[seen.read.object].space;
    let mut cases = Vec::new();
    let barriers = barriers_before(context, &seen.read.site, space);
    if let Some(barrier) = barriers.iter().find(|it| it.site.innermost_loop.is_none()) {
        for write in writes.iter().filter(|it| it.site.innermost_loop.is_none()) {
            let is_store = write.change.is_none_or(|change| change.is_blind);
            if is_store
                && write.site.order < barrier.site.order
                && let Some(first) = builder.neighbour_of_rank(seen.frame, zero)
            {
                let cell = builder.term(first, write.footprint.index[0]);
                let conditions = [
                    builder.term(seen.frame, barrier.site.guard),
                    builder.term(first, write.site.guard),
                    builder.terms.eq(cell, seen.cell),
                ];
                cases.push(builder.terms.all(conditions));
            }
        }
    }
    builder.terms.any(cases)
}
