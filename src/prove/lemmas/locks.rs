//! The lock lemma: accesses that are made under one lock are ordered. Trusted.
//!
//! ```text
//! while (atomicCAS(lock, 0, 1) != 0) {}       holds
//! __threadfence();                            guarded
//! *top = x;
//! __threadfence();
//! atomicExch(lock, 0);
//! ```
//!
//! # Why it is sound
//!
//! A thread holds a cell from when it changes it from zero. The lemma is used only for an object of
//! which it is proved that whoever makes a cell zero holds that cell, has acquired since it took it,
//! and has released all that it has done since. Then no two threads hold a cell at once, and each
//! holder acquires from the one before. The cell's first value does not matter. A barrier counts as
//! something done, so a holder also releases what its group did between two barriers.
//!
//! A plain write could free a cell too. So it must come before every atomic in the code, where it is
//! a race unless it is over before them all.

use crate::ir::{Mode, ObjectId, Scope, Space, Term};
use crate::prove::context::ProofContext;
use crate::prove::encode::builder::{Builder, Facts, Frame, THREADS};
use crate::prove::obligations::Relation;
use crate::prove::order::Party;
use crate::prove::order::chains::{
    barriers_around, barriers_before, can_carry, leader_at, writes_of_cells,
};
use crate::prove::order::gates::ghost;
use crate::summary::{Access, Arrival, Change, Ghost, Reach, Site};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::prove) struct Lock {
    object: ObjectId,
    reach: Reach,
}

pub(in crate::prove) fn find(context: &ProofContext) -> Vec<Lock> {
    let candidates = context.summary.ghosts.iter().filter_map(|ghost| match *ghost {
        Ghost::Guarded(object, reach) => Some(Lock { object, reach }),
        _ => None,
    });
    let mut locks: Vec<Lock> = candidates.filter(|&lock| is_lock(context, lock)).collect();
    // A holder from another group could come between two of one group, and pass nothing on.
    let all = locks.clone();
    locks.retain(|lock| {
        let wide = Lock { reach: Reach { scope: Scope::Grid, ..lock.reach }, ..*lock };
        all.contains(&wide) || is_kept_in_groups(context, lock.object)
    });
    locks
}

/// Whether no two groups write one cell.
fn is_kept_in_groups(context: &ProofContext, object: ObjectId) -> bool {
    let accesses = context.summary.accesses.iter();
    let writes =
        Vec::from_iter(accesses.filter(|it| it.object == object && it.mode == Mode::Write));
    let are_apart = |pair: [&Access; 2]| {
        let mut builder = Builder::new(context, Relation::OtherGroups, Facts::Relevant);
        let [a, b] = [0, 1].map(|side| {
            builder.assume_reached(THREADS[side], &pair[side].site);
            builder.term(THREADS[side], pair[side].footprint.index[0])
        });
        let same_cell = builder.terms.eq(a, b);
        builder.assert(same_cell);
        builder.proves_impossible()
    };
    context.kernel.objects[object].space == Space::Shared
        || writes.iter().all(|&a| writes.iter().all(|&b| are_apart([a, b])))
}

fn is_lock(context: &ProofContext, lock: Lock) -> bool {
    let (summary, builder) =
        (context.summary, Builder::new(context, Relation::Alone, Facts::Relevant));
    let Some(writes) = writes_of_cells(&builder, lock.object) else { return false };
    let first_atomic = writes.iter().find(|write| write.change.is_some()).map(|it| it.site.order);
    writes.iter().all(|write| match write.change {
        Some(change) => {
            can_carry(&builder, write, lock.reach) && unlocks_rightly(context, lock, write, change)
        }
        None => {
            summary.interference.plain_writes_are_ordered(lock.object)
                && Some(summary.end_of(&write.site)) < first_atomic
        }
    })
}

fn unlocks_rightly(context: &ProofContext, lock: Lock, write: &Access, change: Change) -> bool {
    let (mut builder, frame) =
        (Builder::new(context, Relation::Alone, Facts::Relevant), THREADS[0]);
    let ghosts = [
        Ghost::Guarded(lock.object, lock.reach),
        Ghost::HeldCell(lock.object),
        Ghost::Unreleased(lock.reach),
    ];
    let [is_guarded, held, is_unreleased] =
        ghosts.map(|it| ghost(&mut builder, frame, &write.site, it));
    let [old, new, cell] =
        [change.old, change.new, write.footprint.index[0]].map(|it| builder.term(frame, it));
    let terms = &mut builder.terms;
    let conditions = [is_guarded, terms.eq(held, cell), terms.not(is_unreleased)];
    let (is_right, unlocks) = (terms.all(conditions), Change { old, new, ..change }.unlocks(terms));
    builder.assert(unlocks);
    builder.refute(is_right);
    builder.assume_reached(frame, &write.site);
    builder.proves_impossible()
}

/// That an access may be made under a lock, and the lock's cell if so.
struct Guard {
    holds: Term,
    cell: Term,
}

fn guard_at(builder: &mut Builder, lock: Lock, frame: Frame, site: &Site) -> Guard {
    let holds = ghost(builder, frame, site, Ghost::Guarded(lock.object, lock.reach));
    Guard { holds, cell: ghost(builder, frame, site, Ghost::HeldCell(lock.object)) }
}

/// The first thread of the group holds the lock at a barrier before the access, and cannot unlock
/// before the next barrier.
fn guard_of_group(builder: &mut Builder, lock: Lock, party: Party) -> Option<Guard> {
    let (context, site) = (builder.context, &party.access.site);
    let before = *barriers_before(context, site, lock.reach.space).first()?;
    let place = |it: &Arrival| (it.site.guard, it.site.innermost_loop);
    let mut barriers = barriers_around(context, site, lock.reach.space).into_iter();
    let after = barriers.find(|it| it.site.order > site.order && place(it) == place(before))?;
    let between = before.site.order..after.site.order;
    let mut accesses = context.summary.accesses.iter();
    if accesses.any(|it| it.object == lock.object && between.contains(&it.site.order)) {
        return None;
    }
    let (leader, is_passed) = leader_at(builder, party.frame, before)?;
    let guard = guard_at(builder, lock, leader, &before.site);
    Some(Guard { holds: builder.terms.and(is_passed, guard.holds), ..guard })
}

pub(in crate::prove) fn assume_not_both_guarded(
    builder: &mut Builder,
    parties: [Party; 2],
    reach: Reach,
) {
    for &lock in builder.context.lemmas.locks.iter().filter(|lock| lock.reach == reach) {
        let [ours, theirs] = parties.map(|party| {
            let own = guard_at(builder, lock, party.frame, &party.access.site);
            // Two threads of one group may be under the same holding.
            let of_group =
                (reach.scope == Scope::Grid).then(|| guard_of_group(builder, lock, party));
            Vec::from_iter([own].into_iter().chain(of_group.flatten()))
        });
        for (a, b) in ours.iter().flat_map(|a| theirs.iter().map(move |b| (a, b))) {
            let same_cell = builder.terms.eq(a.cell, b.cell);
            let is_ordered = builder.terms.all([a.holds, b.holds, same_cell]);
            builder.refute(is_ordered);
        }
    }
}
