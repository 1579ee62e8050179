//! The gathering lemma: a counter that has gone up by the number of its drawers has been drawn from
//! by them all. Trusted.
//!
//! ```text
//! if (threadIdx.x == 0) is_last = atomicAdd(count, 1) == gridDim.x - 1;
//! ```
//!
//! One thread of each group draws, so the one that gets the last ticket has seen a draw by every
//! group.
//!
//! # Why it is sound
//!
//! The lemma is used only for an object of which all of this has been shown:
//!
//! - One statement draws, once in a thread, and adds 1. What the last draw leaves does not matter.
//! - Any other write is a *reset*, by a thread that has seen the last draw.
//!
//! An id is *pinned* if it is proved that two threads which draw from one cell agree on it. For a
//! local id that is asked of threads of one group. So the ids that are not pinned tell the drawers
//! of a cell apart, and there are at most as many drawers as those ids have values. If the cell has
//! gone up by that many, then there is a drawer for each of those values.

use crate::ir::{ObjectId, Op, Scope, Space, Term, eval};
use crate::prove::context::ProofContext;
use crate::prove::encode::builder::{Builder, Facts, Frame, THREADS};
use crate::prove::obligations::Relation;
use crate::prove::order::Party;
use crate::prove::order::chains::{Sighting, first_value, sightings, writes_of_cells};
use crate::summary::{Access, Change, Ghost, Manner};

#[derive(Clone)]
pub(in crate::prove) struct Gathering {
    /// An index into the summary's accesses.
    draw: usize,
    /// Each id that is not pinned, with its size.
    free: Vec<[Term; 2]>,
    pinned_group_ids: Vec<Term>,
    has_resets: bool,
}

/// A draw that a sighting may show to have been made.
pub(in crate::prove) struct Draw<'a> {
    pub is_made: Term,
    pub frame: Frame,
    pub access: &'a Access,
}

impl Draw<'_> {
    /// That it is this very access.
    pub fn is(&self, builder: &mut Builder, party: Party) -> Term {
        if !std::ptr::eq(party.access, self.access) {
            return builder.terms.bool(false);
        }
        let geometry = builder.context.geometry;
        let ids = [&geometry.local_ids[..], &geometry.group_ids].concat();
        builder.agree_in([party.frame, self.frame], &ids)
    }
}

pub(in crate::prove) fn find(context: &ProofContext) -> Vec<Gathering> {
    let objects = context.summary.ghosts.iter().filter_map(|ghost| match *ghost {
        Ghost::Holds(object) => Some(object),
        _ => None,
    });
    let global = objects.filter(|&object| context.kernel.objects[object].space == Space::Global);
    global.filter_map(|object| gathering(context, object)).collect()
}

fn gathering(context: &ProofContext, object: ObjectId) -> Option<Gathering> {
    let (summary, geometry) = (context.summary, context.geometry);
    let mut writes =
        writes_of_cells(&Builder::new(context, Relation::Alone, Facts::Relevant), object)?;
    // An update that surely changes nothing is only a read.
    writes.retain(|write| write.change.is_none_or(|it| it.is_blind || it.old != it.new));
    let (&draw, resets) = writes.split_first()?;
    let change = draw.change.filter(|change| !change.is_blind)?;
    let executions = summary.accesses.iter().filter(|it| it.point == draw.point).count();
    // A draw of a narrower scope is atomic towards the others only if races are ruled out.
    let is_atomic = draw.manner == Manner::Atomic(Scope::Grid)
        || summary.interference.plain_writes_are_ordered(object);
    if !is_atomic || executions > 1 || draw.site.innermost_loop.is_some() {
        return None;
    }
    let index = summary.accesses.iter().position(|access| std::ptr::eq(access, draw))?;
    let (free, pinned_group_ids) = (Vec::new(), Vec::new());
    let mut found =
        Gathering { draw: index, free, pinned_group_ids, has_resets: !resets.is_empty() };
    let ids = geometry.local_ids.iter().map(|&id| (id, Relation::SameGroup));
    let ids = ids.chain(geometry.group_ids.iter().map(|&id| (id, Relation::OtherGroups)));
    for ((id, relation), &size) in ids.zip(&geometry.sizes) {
        if summary.terms.value(id).is_some() {
            continue;
        }
        if !is_pinned(context, draw, id, relation) {
            found.free.push([id, size]);
        } else if relation == Relation::OtherGroups {
            found.pinned_group_ids.push(id);
        }
    }
    let is_gathering = found.adds_one(context, draw, change)
        && resets.iter().all(|reset| found.follows_last_draw(context, reset));
    is_gathering.then_some(found)
}

fn is_pinned(context: &ProofContext, draw: &Access, id: Term, relation: Relation) -> bool {
    let mut builder = Builder::new(context, relation, Facts::Relevant);
    let (same_cell, same_id) = (builder.agree(&draw.footprint.index), builder.agree(&[id]));
    builder.assert(same_cell);
    builder.refute(same_id);
    THREADS.into_iter().for_each(|frame| builder.assume_reached(frame, &draw.site));
    builder.proves_impossible()
}

impl Gathering {
    /// The most drawers that a cell can have, as an integer.
    fn drawers(&self, builder: &mut Builder) -> Term {
        let mut product = builder.terms.int(1);
        for &[_, size] in &self.free {
            let size = builder.term(THREADS[0], size);
            let size = builder.terms.as_unsigned(size);
            product = builder.terms.binary(Op::Mul, product, size);
        }
        product
    }

    /// How far a value is above the cell's first, as an integer.
    fn draws_before(builder: &mut Builder, seen: Sighting) -> Term {
        let first = first_value(builder, seen);
        let distance = builder.terms.binary(Op::Sub, seen.value, first);
        builder.terms.as_unsigned(distance)
    }

    /// Whether each draw but the last adds 1, and the count cannot wrap around.
    fn adds_one(&self, context: &ProofContext, draw: &Access, change: Change) -> bool {
        let (mut builder, frame) =
            (Builder::new(context, Relation::Alone, Facts::Relevant), THREADS[0]);
        let [value, new, cell] =
            [change.old, change.new, draw.footprint.index[0]].map(|it| builder.term(frame, it));
        let is_made = builder.terms.bool(true);
        let seen = Sighting { frame, site: &draw.site, read: draw, is_made, cell, value };
        let (before, drawers) =
            (Self::draws_before(&mut builder, seen), self.drawers(&mut builder));
        let terms = &mut builder.terms;
        let (after, next) = (terms.offset(before, 1), terms.offset(value, 1));
        let (is_early, adds_one) = (terms.less(after, drawers), terms.eq(new, next));
        let limit = terms.int(eval::pow2(terms.sort(value).width()));
        let conditions = [terms.implies(is_early, adds_one), terms.less(drawers, limit)];
        let is_right = terms.all(conditions);
        builder.refute(is_right);
        builder.assume_reached(frame, &draw.site);
        builder.proves_impossible()
    }

    fn follows_last_draw(&self, context: &ProofContext, reset: &Access) -> bool {
        let (mut builder, frame) =
            (Builder::new(context, Relation::Alone, Facts::Relevant), THREADS[0]);
        builder.assume_reached(frame, &reset.site);
        let cell = builder.term(frame, reset.footprint.index[0]);
        for seen in sightings(&mut builder, frame, &reset.site, Space::Global) {
            if let Some(is_complete) = self.is_complete(&mut builder, seen) {
                let is_here = builder.terms.eq(cell, seen.cell);
                let follows = builder.terms.and(is_complete, is_here);
                builder.refute(follows);
            }
        }
        builder.proves_impossible()
    }

    /// That a sighting shows every draw from its cell.
    fn is_complete(&self, builder: &mut Builder, seen: Sighting) -> Option<Term> {
        let draw = &builder.context.summary.accesses[self.draw];
        let is_draw = seen.read.point == draw.point;
        // A thread that does not draw may see what the last draw or a reset has left, and it does
        // not know which groups draw from the cell.
        let may_watch = !self.has_resets && self.pinned_group_ids.is_empty();
        if seen.read.object != draw.object || !(is_draw || may_watch) {
            return None;
        }
        let (before, drawers) = (Self::draws_before(builder, seen), self.drawers(builder));
        let made = builder.terms.offset(before, u8::from(is_draw));
        let is_all = builder.terms.at_most(Op::Less, drawers, made);
        Some(builder.terms.and(seen.is_made, is_all))
    }
}

/// The draw by the thread that has the same free ids as `like`, and the condition under which a
/// sighting shows it.
pub(in crate::prove) fn draw_seen<'a>(
    builder: &mut Builder<'a>,
    seen: Sighting,
    like: Frame,
) -> Option<Draw<'a>> {
    let context = builder.context;
    let (gathering, is_made) = context
        .lemmas
        .gatherings
        .iter()
        .find_map(|it| Some((it, it.is_complete(builder, seen)?)))?;
    let (access, frame) = (&context.summary.accesses[gathering.draw], builder.stranger());
    let free: Vec<Term> = gathering.free.iter().map(|&[id, _]| id).collect();
    let cell = builder.term(frame, access.footprint.index[0]);
    let conditions = [
        builder.agree_in([frame, like], &free),
        builder.agree_in([frame, seen.frame], &gathering.pinned_group_ids),
        builder.terms.eq(cell, seen.cell),
    ];
    let describes = builder.terms.all(conditions);
    let law = builder.terms.implies(is_made, describes);
    builder.assert(law);
    builder.assume_reached_if(frame, &access.site, is_made);
    Some(Draw { is_made, frame, access })
}

/// Two threads that draw from one cell get different values.
pub(in crate::prove) fn assume_distinct(builder: &mut Builder, sightings: [Sighting; 2]) {
    let (context, [a, b]) = (builder.context, sightings);
    let is_draw = |gathering: &Gathering| {
        sightings.iter().all(|it| it.read.point == context.summary.accesses[gathering.draw].point)
    };
    if context.lemmas.gatherings.iter().any(is_draw) {
        let ids = [&context.geometry.local_ids[..], &context.geometry.group_ids].concat();
        let is_one_thread = builder.agree_in([a.frame, b.frame], &ids);
        let terms = &mut builder.terms;
        let conditions =
            [a.is_made, b.is_made, terms.eq(a.cell, b.cell), terms.eq(a.value, b.value)];
        let is_one_ticket = terms.all(conditions);
        let law = terms.implies(is_one_ticket, is_one_thread);
        builder.assert(law);
    }
}
