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
//! This finds sharing, and does not rule it out: two bases may be equal in fact. That they are not
//! is the assumption that pointer arguments do not alias, which reports state.

use indexmap::IndexSet;

use super::Launch;
use super::memory::{Cells, Object, Value, World};
use crate::front::llvm::lower::{
    Distance, PointerArgument, SameBuffer, divisor, pointer_arguments,
};
use crate::front::llvm::parse::Body;
use crate::ir::{Op, Term};

/// The most buffers that a pointer is followed to.
const MAX_BUFFERS: usize = 8;

/// The most conditions on which a launch is split.
const MAX_CONDITIONS: usize = 4;

/// The pointer that another was made from.
#[derive(Clone, Copy, Debug)]
pub(super) struct Origin {
    base: Term,
    /// In bytes, as an integer.
    offset: Term,
}

/// Two cells of a launch's arguments that are made from one value. Only the kernel knows if they
/// are pointers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Sharing {
    earlier: PointerArgument,
    later: PointerArgument,
    /// In bytes, as an integer, if it is known.
    distance: Option<Term>,
}

/// What a launch's arguments share if some conditions hold.
pub(super) struct SharingCase {
    pub conditions: Vec<Term>,
    pub sharing: Vec<Sharing>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Buffer<'t> {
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
}

/// One side of the choices that make up a pointer, which is yet to be taken apart.
struct Alternative<'t> {
    outcomes: Vec<Outcome>,
    value: Value<'t>,
    /// What was added to it after the choices.
    offset: Term,
}

struct PossibleSharing {
    outcomes: Vec<Outcome>,
    sharing: Sharing,
}

fn agree(first: &[Outcome], second: &[Outcome]) -> bool {
    !first.iter().any(|&it| second.contains(&Outcome { holds: !it.holds, ..it }))
}

impl<'t> World<'t> {
    fn origin(&mut self, pointer: Term) -> Origin {
        match self.origins.get(&pointer) {
            Some(&origin) => origin,
            None => Origin { base: pointer, offset: self.pool.int(0) },
        }
    }

    /// `bytes` is an integer.
    pub fn advance(&mut self, pointer: Term, bytes: Term) -> Term {
        let Origin { base, offset } = self.origin(pointer);
        let step = self.pool.make(Op::FromInt, self.pool.sort(pointer), &[bytes]);
        let moved = self.pool.binary(Op::Add, pointer, step);
        let offset = self.pool.binary(Op::Add, offset, bytes);
        if moved != base {
            self.origins.insert(moved, Origin { base, offset });
        }
        moved
    }

    pub fn share_base(&mut self, first: &Value, second: &Value) -> bool {
        let (&Value::Bits(first), &Value::Bits(second)) = (first, second) else { return false };
        self.origin(first).base == self.origin(second).base
    }

    /// An unknown that, if the value is a pointer, lies in its buffer.
    pub fn anywhere_in_buffer(&mut self, value: Term) -> Term {
        let (base, sort) = (self.origin(value).base, self.pool.sort(value));
        let moved = self.unknown(sort, "");
        let distance = self.unknown(sort, "distance");
        let offset = self.pool.as_signed(distance);
        self.origins.insert(moved, Origin { base, offset });
        moved
    }

    /// Notes that a term has been cast between a pointer and an integer.
    pub fn note_cast(&mut self, pointer: Term) {
        let origin = self.origin(pointer);
        self.origins.insert(pointer, origin);
    }

    /// The result of arithmetic on one such integer stays in its buffer.
    pub fn note_arithmetic(&mut self, left: Term, right: Term, result: Term) {
        let pointer = match (self.origins.contains_key(&left), self.origins.contains_key(&right)) {
            (true, false) => left,
            (false, true) => right,
            _ => return,
        };
        if self.pool.value(result).is_some() {
            return;
        }
        let Origin { base, offset } = self.origin(pointer);
        let step = match self.pool.parts(result, Op::Add) {
            Some([a, b]) if a == pointer => b,
            Some([a, b]) if b == pointer => a,
            _ => self.pool.binary(Op::Sub, result, pointer),
        };
        let step = self.pool.as_signed(step);
        let offset = self.pool.binary(Op::Add, offset, step);
        self.origins.entry(result).or_insert(Origin { base, offset });
    }

    pub fn choose_bits(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        let chosen = self.pool.ite(condition, then, otherwise);
        let (then, otherwise) = (self.origin(then), self.origin(otherwise));
        if then.base == otherwise.base && chosen != then.base {
            let offset = self.pool.ite(condition, then.offset, otherwise.offset);
            self.origins.insert(chosen, Origin { base: then.base, offset });
        }
        chosen
    }

    /// Takes apart the choices that make up a value. A constant, such as null, has no target.
    fn targets(&mut self, argument: PointerArgument, value: &Value<'t>) -> Vec<Target<'t>> {
        let (value, offset) = (value.clone(), self.pool.int(0));
        let mut pending = vec![Alternative { outcomes: Vec::new(), value, offset }];
        let (mut found, mut alternatives) = (Vec::new(), 1);
        while let Some(Alternative { outcomes, value, mut offset }) = pending.pop() {
            let (condition, sides) = match value {
                Value::Function(_) => continue,
                Value::Address { object, offset: start } => {
                    let offset = start.map(|start| self.pool.offset(offset, start.cast_signed()));
                    let buffer = Buffer::Variable(object);
                    found.push(Target { argument, outcomes, buffer, offset });
                    continue;
                }
                Value::Either(choice) => {
                    (choice.condition, [choice.then.clone(), choice.otherwise.clone()])
                }
                Value::Bits(term) => {
                    let origin = self.origin(term);
                    offset = self.pool.binary(Op::Add, offset, origin.offset);
                    match self.pool.parts(origin.base, Op::Ite) {
                        Some([condition, then, otherwise]) if alternatives < MAX_BUFFERS => {
                            (condition, [then, otherwise].map(Value::Bits))
                        }
                        _ if self.pool.value(origin.base).is_some() => continue,
                        _ => {
                            let buffer = Buffer::Unknown(origin.base);
                            found.push(Target { argument, outcomes, buffer, offset: Some(offset) });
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
                    pending.push(Alternative { outcomes, value, offset });
                }
            }
        }
        found
    }

    fn possible_sharing(
        &mut self,
        arguments: &[Cells<'t>],
        pointer_bits: u32,
    ) -> Vec<PossibleSharing> {
        let mut targets = Vec::new();
        for (position, cells) in arguments.iter().enumerate() {
            for (&offset, cell) in cells {
                if cell.size * 8 == u64::from(pointer_bits) {
                    targets.extend(self.targets(PointerArgument { position, offset }, &cell.value));
                }
            }
        }
        let mut pairs = Vec::new();
        for (at, later) in targets.iter().enumerate() {
            for earlier in &targets[..at] {
                if earlier.argument != later.argument
                    && earlier.buffer == later.buffer
                    && agree(&earlier.outcomes, &later.outcomes)
                {
                    let offsets = earlier.offset.zip(later.offset);
                    let distance = offsets.map(|(from, to)| self.pool.binary(Op::Sub, to, from));
                    let outcomes = [&earlier.outcomes[..], &later.outcomes].concat();
                    let (earlier, later) = (earlier.argument, later.argument);
                    let sharing = Sharing { earlier, later, distance };
                    pairs.push(PossibleSharing { outcomes, sharing });
                }
            }
        }
        pairs
    }

    /// Splits a launch into cases in which it is plain which cells share a buffer. There is one for
    /// each way in which the conditions can turn out, so together they cover the launch.
    pub fn sharing(&mut self, arguments: &[Cells<'t>], pointer_bits: u32) -> Vec<SharingCase> {
        let pairs = self.possible_sharing(arguments, pointer_bits);
        let all_outcomes = pairs.iter().flat_map(|pair| &pair.outcomes);
        let mut conditions: IndexSet<Term> = all_outcomes.map(|it| it.condition).collect();
        conditions.truncate(MAX_CONDITIONS);
        let mut cases = Vec::new();
        for bits in 0..1_usize << conditions.len() {
            let mut outcomes = Vec::new();
            for (at, &condition) in conditions.iter().enumerate() {
                outcomes.push(Outcome { condition, holds: bits >> at & 1 == 1 });
            }
            cases.push(self.sharing_case(&pairs, &outcomes));
        }
        cases
    }

    fn sharing_case(&mut self, pairs: &[PossibleSharing], outcomes: &[Outcome]) -> SharingCase {
        let mut case = SharingCase { conditions: Vec::new(), sharing: Vec::new() };
        for &Outcome { condition, holds } in outcomes {
            case.conditions.push(if holds { condition } else { self.pool.not(condition) });
        }
        for pair in pairs.iter().filter(|pair| agree(&pair.outcomes, outcomes)) {
            // A pair that rests on a further condition may share its buffer, and so is any distance
            // apart.
            let is_certain = pair.outcomes.iter().all(|needed| outcomes.contains(needed));
            let distance = if is_certain { pair.sharing.distance } else { None };
            case.sharing.push(Sharing { distance, ..pair.sharing });
        }
        case
    }
}

impl Launch<'_, '_> {
    /// The pairs of a kernel's pointers that share a buffer.
    pub fn same_buffer(&self, kernel: &Body) -> Vec<SameBuffer> {
        let (pointers, pool) = (pointer_arguments(kernel), &self.world.pool);
        let mut pairs = Vec::new();
        for &Sharing { earlier, later, distance } in &self.site.sharing {
            if pointers.contains(&earlier) && pointers.contains(&later) {
                let bytes = distance.and_then(|it| i64::try_from(pool.value(it)?).ok());
                let unit = distance.map_or(1, |it| divisor(pool, it).max(1));
                let distance = bytes.map_or(Distance::MultipleOf(unit), Distance::Bytes);
                pairs.push(SameBuffer { earlier, later, distance });
            }
        }
        pairs
    }

    /// The host's term for the distance of a pair.
    pub(super) fn distance(&self, pair: &SameBuffer) -> Option<Term> {
        let mut all = self.site.sharing.iter();
        all.find(|it| it.earlier == pair.earlier && it.later == pair.later)?.distance
    }
}
