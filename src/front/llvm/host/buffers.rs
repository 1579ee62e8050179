//! Finds the arguments of a launch that point into one buffer, and how far apart they are.
//!
//! A pointer that came from an allocator or from a caller is an unknown, which we call a *base*.
//! Arithmetic keeps the base and changes the offset. Two arguments share a buffer if they have the
//! same base:
//!
//! ```text
//! k<<<1, 64>>>(a, flip ? b : a + 8);      if flip:  nothing is shared
//!                                         if not:   the second is 32 bytes past the first
//! ```
//!
//! Two bases that may descend from one are in *doubt*, and the launch is checked both ways. Other
//! bases may be equal in fact too. That they are not is the assumption that pointer arguments do
//! not alias, which reports state.

use indexmap::IndexSet;

use super::Launch;
use super::lineage::Fork;
use super::memory::{Cells, Object, Offset, Source, Value, World};
use super::origins::Origin;
use crate::front::llvm::lower::{
    Distance, PointerArgument, SameBuffer, divisor, pointer_arguments,
};
use crate::front::llvm::parse::Body;
use crate::ir::{Op, Sort, Term};

/// The most buffers that a pointer is taken apart into. Sharing with the rest is in doubt.
const MAX_BUFFERS: usize = 8;

/// The most conditions on which a launch is split.
const MAX_CONDITIONS: usize = 4;

/// Two cells of a launch's arguments that are made from one value. Only the kernel knows if they
/// are pointers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Sharing {
    pub earlier: PointerArgument,
    pub later: PointerArgument,
    /// In bytes, as an integer, if it is known.
    distance: Option<Term>,
    pub certainty: Certainty,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Certainty {
    Certain,
    /// It rests on something that was not followed.
    Doubtful,
}

/// A cell of a launch's arguments that is as wide as a pointer.
pub(super) struct Pointer<'t> {
    pub argument: PointerArgument,
    pub value: Value<'t>,
}

pub(super) fn pointers<'t>(arguments: &[Cells<'t>], pointer_bits: u32) -> Vec<Pointer<'t>> {
    let mut found = Vec::new();
    for (position, cells) in arguments.iter().enumerate() {
        for (&offset, cell) in cells {
            if cell.size * 8 == u64::from(pointer_bits) {
                let argument = PointerArgument { position, offset };
                found.push(Pointer { argument, value: cell.value.clone() });
            }
        }
    }
    found
}

/// What a launch's arguments share if some conditions hold.
pub(super) struct SharingCase {
    pub conditions: Vec<Term>,
    pub sharing: Vec<Sharing>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Buffer<'t> {
    Unknown(Term),
    Variable(Object<'t>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Outcome {
    condition: Term,
    holds: bool,
}

/// Where a cell of an argument points if some conditions have these outcomes.
struct Target<'t> {
    argument: PointerArgument,
    outcomes: Vec<Outcome>,
    buffer: Buffer<'t>,
    offset: Option<Term>,
    certainty: Certainty,
}

/// One side of the choices that make up a pointer, which is yet to be taken apart.
struct Alternative<'t> {
    outcomes: Vec<Outcome>,
    value: Value<'t>,
    /// What was added to it after the choices.
    offset: Term,
    certainty: Certainty,
}

struct PossibleSharing {
    outcomes: Vec<Outcome>,
    sharing: Sharing,
}

fn agree(first: &[Outcome], second: &[Outcome]) -> bool {
    !first.iter().any(|&it| second.contains(&Outcome { holds: !it.holds, ..it }))
}

impl<'t> World<'t> {
    /// Takes apart the choices that make up a value. A constant, such as null, has no target.
    fn targets(&mut self, argument: PointerArgument, value: &Value<'t>) -> Vec<Target<'t>> {
        let (value, offset) = (value.clone(), self.pool.int(0));
        let certainty = Certainty::Certain;
        let mut pending = vec![Alternative { outcomes: Vec::new(), value, offset, certainty }];
        let (mut found, mut alternatives) = (Vec::new(), 1);
        while let Some(Alternative { outcomes, value, mut offset, certainty }) = pending.pop() {
            let (condition, sides) = match value {
                Value::Function(_) => continue,
                Value::Address { object, offset: start } => {
                    let offset = Some(match start {
                        Offset::Constant(start) => self.pool.offset(offset, start),
                        Offset::Variable(start) => self.pool.binary(Op::Add, offset, start),
                    });
                    let buffer = Buffer::Variable(object);
                    found.push(Target { argument, outcomes, buffer, offset, certainty });
                    continue;
                }
                Value::Either(choice) => {
                    (choice.condition, [choice.then.clone(), choice.otherwise.clone()])
                }
                Value::Bits(term) => {
                    let Origin { base, offset: start } = self.origin(term);
                    offset = self.pool.binary(Op::Add, offset, start);
                    for pointer in self.computed_from(term) {
                        let offset = self.unknown(Sort::Int, "distance", Source::Unread);
                        let (outcomes, value) = (outcomes.clone(), Value::Bits(pointer));
                        let certainty = Certainty::Doubtful;
                        pending.push(Alternative { outcomes, value, offset, certainty });
                    }
                    match self.fork(base).filter(|_| alternatives < MAX_BUFFERS) {
                        Some(Fork { condition, sides }) => (condition, sides.map(Value::Bits)),
                        None if self.pool.value(base).is_some() => continue,
                        None => {
                            if let Some(original) = self.original(base) {
                                let (outcomes, value) = (outcomes.clone(), Value::Bits(original));
                                let certainty = Certainty::Doubtful;
                                pending.push(Alternative { outcomes, value, offset, certainty });
                            }
                            let (buffer, offset) = (Buffer::Unknown(base), Some(offset));
                            found.push(Target { argument, outcomes, buffer, offset, certainty });
                            continue;
                        }
                    }
                }
            };
            alternatives += 1;
            for (value, holds) in sides.into_iter().zip([true, false]) {
                let outcome = [Outcome { condition, holds }];
                if agree(&outcomes, &outcome) {
                    let outcomes = [&outcomes[..], &outcome].concat();
                    pending.push(Alternative { outcomes, value, offset, certainty });
                }
            }
        }
        found
    }

    /// The buffers that a value may point into.
    pub fn buffers(&mut self, value: &Value<'t>) -> Vec<Buffer<'t>> {
        let mut found = Vec::new();
        for target in self.targets(PointerArgument { position: 0, offset: 0 }, value) {
            if !found.contains(&target.buffer) {
                found.push(target.buffer);
            }
        }
        found
    }

    /// `None` if the two lie in buffers of unrelated origin.
    fn shared(&mut self, earlier: &Target<'t>, later: &Target<'t>) -> Option<Sharing> {
        let (distance, certainty) = match (earlier.buffer, later.buffer) {
            (first, second) if first == second => {
                let offsets = earlier.offset.zip(later.offset);
                let distance = offsets.map(|(from, to)| self.pool.binary(Op::Sub, to, from));
                (distance, earlier.certainty.max(later.certainty))
            }
            // A pointer that has an original is related to others through that, which is a target.
            (Buffer::Unknown(first), Buffer::Unknown(second))
                if self.original(first).is_none()
                    && self.original(second).is_none()
                    && (self.may_be_related(first, second)
                        || self.may_have_come_back(first, second)) =>
            {
                (None, Certainty::Doubtful)
            }
            (Buffer::Unknown(pointer), Buffer::Variable(variable))
            | (Buffer::Variable(variable), Buffer::Unknown(pointer))
                if self.may_be_into(pointer, variable) =>
            {
                (None, Certainty::Doubtful)
            }
            _ => return None,
        };
        Some(Sharing { earlier: earlier.argument, later: later.argument, distance, certainty })
    }

    /// Whether the host has tested how two pointers lie, other than to find that they differ. It then
    /// expects that they may be in one buffer.
    fn are_measured(&mut self, first: &Value, second: &Value, facts: &[Term]) -> bool {
        let (Some(a), Some(b)) = (first.term(), second.term()) else { return false };
        let bases = [self.base(a), self.base(b)];
        let may_be_one = bases[0] != bases[1]
            && bases.iter().all(|&it| self.may_be_pointer(it))
            && !self.lineage.allocations.contains(&bases[0].max(bases[1]));
        let is_test = |part: Term| {
            matches!(self.pool.op(part), Op::Eq | Op::Less | Op::SignedLess)
                && self.pool.sort(self.pool.operands(part)[0]) != Sort::Bool
                && bases.iter().all(|&it| self.pool.contains(part, it))
        };
        let mut found = false;
        let is_unequal =
            |it: Term| self.pool.parts(it, Op::Not).is_some_and(|[it]| self.pool.op(it) == Op::Eq);
        self.pool.walk(facts.iter().copied().filter(|&it| may_be_one && !is_unequal(it)), |part| {
            let is_plain = self.pool.op(part) == Op::Eq
                && self.pool.operands(part).iter().all(|it| [a, b].contains(it));
            found |= !is_plain && is_test(part);
            !found
        });
        found
    }

    fn possible_sharing(
        &mut self,
        pointers: &[Pointer<'t>],
        path: &[Term],
    ) -> Vec<PossibleSharing> {
        let facts: Vec<Term> = path.iter().flat_map(|&it| self.pool.conjuncts(it)).collect();
        let (mut targets, mut pairs) = (Vec::new(), Vec::new());
        for (at, later) in pointers.iter().enumerate() {
            targets.extend(self.targets(later.argument, &later.value));
            for earlier in &pointers[..at] {
                if let (Some(a), Some(b)) = (earlier.value.term(), later.value.term())
                    && facts.contains(&self.pool.eq(a, b))
                {
                    let (earlier, later) = (earlier.argument, later.argument);
                    let (distance, certainty) = (Some(self.pool.int(0)), Certainty::Certain);
                    let sharing = Sharing { earlier, later, distance, certainty };
                    pairs.push(PossibleSharing { outcomes: Vec::new(), sharing });
                } else if self.are_measured(&earlier.value, &later.value, &facts) {
                    let (earlier, later) = (earlier.argument, later.argument);
                    let sharing =
                        Sharing { earlier, later, distance: None, certainty: Certainty::Doubtful };
                    pairs.push(PossibleSharing { outcomes: Vec::new(), sharing });
                }
            }
        }
        for (at, later) in targets.iter().enumerate() {
            for earlier in &targets[..at] {
                if earlier.argument != later.argument
                    && agree(&earlier.outcomes, &later.outcomes)
                    && let Some(sharing) = self.shared(earlier, later)
                {
                    let outcomes = [&earlier.outcomes[..], &later.outcomes].concat();
                    pairs.push(PossibleSharing { outcomes, sharing });
                }
            }
        }
        pairs
    }

    /// Splits a launch into cases in which it is plain which cells share a buffer. There is one for
    /// each way in which the conditions can turn out, so together they cover the launch.
    pub fn sharing(&mut self, pointers: &[Pointer<'t>], path: &[Term]) -> Vec<SharingCase> {
        let pairs = self.possible_sharing(pointers, path);
        let all_outcomes = pairs.iter().flat_map(|pair| &pair.outcomes);
        let mut conditions: IndexSet<Term> = all_outcomes.map(|it| it.condition).collect();
        conditions.truncate(MAX_CONDITIONS);
        let mut cases = Vec::new();
        for bits in 0..1_usize << conditions.len() {
            let mut outcomes = Vec::new();
            for (at, &condition) in conditions.iter().enumerate() {
                outcomes.push(Outcome { condition, holds: bits >> at & 1 == 1 });
            }
            let case = self.sharing_case(&pairs, &outcomes);
            let mut sharing = case.sharing.clone();
            sharing.retain(|it| it.certainty == Certainty::Certain);
            if sharing.len() < case.sharing.len() {
                cases.push(SharingCase { conditions: case.conditions.clone(), sharing });
            }
            cases.push(case);
        }
        cases
    }

    /// The pairs of cells that certainly lie in different buffers.
    pub fn apart(&mut self, pointers: &[Pointer<'t>]) -> Vec<[PointerArgument; 2]> {
        let targets: Vec<_> =
            pointers.iter().map(|it| (it.argument, self.targets(it.argument, &it.value))).collect();
        let are_apart = |a: &Target, b: &Target| match (a.buffer, b.buffer) {
            _ if !agree(&a.outcomes, &b.outcomes) => true,
            // An allocation is apart from all that was there before it.
            (Buffer::Unknown(a), Buffer::Unknown(b)) => {
                a != b && self.lineage.allocations.contains(&a.max(b))
            }
            _ => false,
        };
        let mut pairs = Vec::new();
        for (at, (later, own)) in targets.iter().enumerate() {
            for (earlier, others) in &targets[..at] {
                if own.iter().all(|a| others.iter().all(|b| are_apart(a, b))) {
                    pairs.push([*earlier, *later]);
                }
            }
        }
        pairs
    }

    fn sharing_case(&mut self, pairs: &[PossibleSharing], outcomes: &[Outcome]) -> SharingCase {
        let mut case = SharingCase { conditions: Vec::new(), sharing: Vec::new() };
        for &Outcome { condition, holds } in outcomes {
            case.conditions.push(if holds { condition } else { self.pool.not(condition) });
        }
        for pair in pairs.iter().filter(|pair| agree(&pair.outcomes, outcomes)) {
            // A pair that rests on a further condition may share its buffer, and so is any distance
            // apart.
            let mut sharing = pair.sharing;
            if !pair.outcomes.iter().all(|needed| outcomes.contains(needed)) {
                sharing = Sharing { distance: None, certainty: Certainty::Doubtful, ..sharing };
            } else if pair.outcomes.iter().any(|it| self.is_unread(it.condition)) {
                sharing.certainty = Certainty::Doubtful;
            }
            let is_same =
                |it: &&mut Sharing| (it.earlier, it.later) == (sharing.earlier, sharing.later);
            match case.sharing.iter_mut().find(is_same) {
                None => case.sharing.push(sharing),
                Some(known) if known.certainty == Certainty::Certain => {}
                Some(known) if sharing.certainty == Certainty::Certain => *known = sharing,
                Some(known) if known.distance != sharing.distance => known.distance = None,
                Some(_) => {}
            }
        }
        case
    }
}

impl Launch<'_, '_> {
    /// The pairs of a kernel's pointers that share a buffer.
    pub fn same_buffer(&self, kernel: &Body) -> Vec<SameBuffer> {
        let (pointers, pool) = (pointer_arguments(kernel), &self.world.pool);
        let mut pairs = Vec::new();
        for &Sharing { earlier, later, distance, .. } in &self.site.sharing {
            if pointers.contains(&earlier) && pointers.contains(&later) {
                let bytes = distance.and_then(|it| i64::try_from(pool.value(it)?).ok());
                let unit = distance.map_or(1, |it| divisor(pool, it).max(1));
                let distance = bytes.map_or(Distance::MultipleOf(unit), Distance::Bytes);
                pairs.push(SameBuffer { earlier, later, distance });
            }
        }
        if let [earlier, rest @ ..] = &pointers[..]
            && pointers.iter().any(|it| self.site.lost_slots.contains(&it.position))
        {
            let distance = Distance::MultipleOf(1);
            return rest
                .iter()
                .map(|&later| SameBuffer { earlier: *earlier, later, distance })
                .collect();
        }
        pairs
    }

    /// The pairs of arguments that certainly lie in different buffers, the earlier first.
    pub fn apart(&self) -> &[[PointerArgument; 2]] {
        &self.site.apart
    }

    /// The arguments that the host's own code may make null, if they are pointers.
    pub fn null_arguments(&self) -> impl Iterator<Item = PointerArgument> {
        let nulls = self.site.nulls.iter();
        nulls.filter(|it| !self.world.pool.is(it.is_made_null, 0)).map(|it| it.argument)
    }

    /// The host's term for the distance of a pair.
    pub(super) fn distance(&self, pair: &SameBuffer) -> Option<Term> {
        let mut all = self.site.sharing.iter();
        all.find(|it| it.earlier == pair.earlier && it.later == pair.later)?.distance
    }
}
