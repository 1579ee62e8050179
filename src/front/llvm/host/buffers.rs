//! Finds the arguments of a launch that point into one buffer, and how far apart they are.

use super::Launch;
use super::memory::{Cells, Object, Value, World};
use crate::front::llvm::lower::{
    Distance, PointerArgument, SameBuffer, divisor, pointer_arguments,
};
use crate::front::llvm::parse::Body;
use crate::ir::{Op, Term};

/// The most buffers that a pointer is followed to, and the most conditions on which a launch is
/// split.
const MAX_BUFFERS: usize = 8;
const MAX_CONDITIONS: usize = 4;

/// Two cells of a launch's arguments that are made from one value. Only the kernel knows if they
/// are pointers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Sharing {
    earlier: PointerArgument,
    later: PointerArgument,
    /// In bytes, as an integer, if it is known.
    distance: Option<Term>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Buffer<'t> {
    Unknown(Term),
    Variable(Object<'t>),
}

/// Where a value points if some conditions have these outcomes.
#[derive(Clone)]
struct Target<'t> {
    outcomes: Vec<(Term, bool)>,
    buffer: Buffer<'t>,
    offset: Option<Term>,
}

fn agree(first: &[(Term, bool)], second: &[(Term, bool)]) -> bool {
    !first.iter().any(|&(condition, holds)| second.contains(&(condition, !holds)))
}

impl<'t> World<'t> {
    fn origin(&mut self, pointer: Term) -> (Term, Term) {
        self.derived.get(&pointer).copied().unwrap_or_else(|| (pointer, self.pool.int(0)))
    }

    /// `bytes` is an integer.
    pub fn advance(&mut self, pointer: Term, bytes: Term) -> Term {
        let (base, offset) = self.origin(pointer);
        let step = self.pool.make(Op::FromInt, self.pool.sort(pointer), &[bytes]);
        let (moved, offset) =
            (self.pool.binary(Op::Add, pointer, step), self.pool.binary(Op::Add, offset, bytes));
        if moved != base {
            self.derived.insert(moved, (base, offset));
        }
        moved
    }

    pub fn base(&mut self, pointer: Term) -> Term {
        self.origin(pointer).0
    }

    /// An unknown that, if the value is a pointer, lies in its buffer.
    pub fn anywhere_in_buffer(&mut self, value: Term) -> Term {
        let (base, moved) = (self.base(value), self.unknown(self.pool.sort(value), ""));
        let distance = self.unknown(self.pool.sort(value), "distance");
        let distance = self.pool.as_signed(distance);
        self.derived.insert(moved, (base, distance));
        moved
    }

    /// Notes that a pointer has been cast to an integer.
    pub fn expose(&mut self, pointer: Term) {
        let origin = self.origin(pointer);
        self.derived.insert(pointer, origin);
    }

    /// The result of arithmetic on one such integer stays in its buffer.
    pub fn follow(&mut self, operands: [Term; 2], result: Term) {
        let pointers: Vec<Term> =
            operands.into_iter().filter(|it| self.derived.contains_key(it)).collect();
        if let [pointer] = pointers[..]
            && self.pool.value(result).is_none()
        {
            let (base, offset) = self.origin(pointer);
            let other =
                self.pool.parts::<2>(result, Op::Add).filter(|sides| sides.contains(&pointer));
            let moved = match other {
                Some([a, b]) => {
                    if a == pointer {
                        b
                    } else {
                        a
                    }
                }
                None => self.pool.binary(Op::Sub, result, pointer),
            };
            let moved = self.pool.as_signed(moved);
            let offset = self.pool.binary(Op::Add, offset, moved);
            self.derived.entry(result).or_insert((base, offset));
        }
    }

    pub fn choose_bits(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        let (chosen, [a, b]) = (
            self.pool.ite(condition, then, otherwise),
            [then, otherwise].map(|it| self.origin(it)),
        );
        if a.0 == b.0 && chosen != a.0 {
            let offset = self.pool.ite(condition, a.1, b.1);
            self.derived.insert(chosen, (a.0, offset));
        }
        chosen
    }

    fn targets(&mut self, value: &Value<'t>) -> Vec<Target<'t>> {
        let (mut found, mut pending) =
            (Vec::new(), vec![(Vec::new(), value.clone(), self.pool.int(0))]);
        let mut choices = 1;
        while let Some((outcomes, value, offset)) = pending.pop() {
            let (condition, sides, offset) = match value {
                Value::Function(_) => continue,
                Value::Address(object, start) => {
                    let offset = start.map(|start| self.pool.offset(offset, start.cast_signed()));
                    found.push(Target { outcomes, buffer: Buffer::Variable(object), offset });
                    continue;
                }
                Value::Either(choice) => (choice.0, [choice.1.clone(), choice.2.clone()], offset),
                Value::Bits(term) => {
                    let (base, own) = self.origin(term);
                    let offset = self.pool.binary(Op::Add, offset, own);
                    let Some([condition, a, b]) =
                        self.pool.parts(base, Op::Ite).filter(|_| choices < MAX_BUFFERS)
                    else {
                        if self.pool.value(base).is_none() {
                            found.push(Target {
                                outcomes,
                                buffer: Buffer::Unknown(base),
                                offset: Some(offset),
                            });
                        }
                        continue;
                    };
                    (condition, [a, b].map(Value::Bits), offset)
                }
            };
            choices += 1;
            for (side, holds) in sides.into_iter().zip([true, false]) {
                if agree(&outcomes, &[(condition, holds)]) {
                    pending.push(([&outcomes[..], &[(condition, holds)]].concat(), side, offset));
                }
            }
        }
        found
    }

    /// Splits a launch into cases, each with its conditions, in which it is plain which cells share
    /// a buffer.
    pub(super) fn sharing(
        &mut self,
        arguments: &[Cells<'t>],
        pointer_bits: u32,
    ) -> Vec<(Vec<Term>, Vec<Sharing>)> {
        let mut targets = Vec::new();
        for (position, cells) in arguments.iter().enumerate() {
            for (&offset, (size, value)) in cells {
                if *size * 8 == u64::from(pointer_bits) {
                    targets.extend(
                        self.targets(value).into_iter().map(|target| ((position, offset), target)),
                    );
                }
            }
        }
        let mut pairs = Vec::new();
        for (at, (later, b)) in targets.iter().enumerate() {
            for (earlier, a) in &targets[..at] {
                if earlier != later && a.buffer == b.buffer && agree(&a.outcomes, &b.outcomes) {
                    let distance = b
                        .offset
                        .zip(a.offset)
                        .map(|(to, from)| self.pool.binary(Op::Sub, to, from));
                    let sharing = Sharing { earlier: *earlier, later: *later, distance };
                    pairs.push(([&a.outcomes[..], &b.outcomes].concat(), sharing));
                }
            }
        }
        let conditions = pairs.iter().flat_map(|pair| &pair.0).map(|outcome| outcome.0);
        let conditions: indexmap::IndexSet<Term> = conditions.collect();
        let count = conditions.len().min(MAX_CONDITIONS);
        let case = |number: usize| {
            let outcomes: Vec<(Term, bool)> =
                (0..count).map(|at| (conditions[at], number >> at & 1 == 1)).collect();
            // A pair that rests on a further condition may share its buffer, and so is any distance
            // apart.
            let possible =
                pairs.iter().filter(|pair| agree(&pair.0, &outcomes)).map(|(needs, sharing)| {
                    Sharing {
                        distance: sharing
                            .distance
                            .filter(|_| needs.iter().all(|need| outcomes.contains(need))),
                        ..*sharing
                    }
                });
            let sharing = possible.collect();
            let pool = &mut self.pool;
            (
                outcomes.iter().map(|&(it, holds)| if holds { it } else { pool.not(it) }).collect(),
                sharing,
            )
        };
        (0..1 << count).map(case).collect()
    }
}

impl Launch<'_, '_> {
    /// The pairs of a kernel's pointers that share a buffer.
    pub fn same_buffer(&self, kernel: &Body) -> Vec<SameBuffer> {
        let (pointers, pool) = (pointer_arguments(kernel), &self.world.pool);
        let pairs = self
            .site
            .sharing
            .iter()
            .filter(|it| pointers.contains(&it.earlier) && pointers.contains(&it.later));
        let describe = |&Sharing { earlier, later, distance }| {
            let bytes = distance.and_then(|it| i64::try_from(pool.value(it)?).ok());
            let unit = distance.map_or(1, |it| divisor(pool, it).max(1));
            SameBuffer {
                earlier,
                later,
                distance: bytes.map_or(Distance::MultipleOf(unit), Distance::Bytes),
            }
        };
        pairs.map(describe).collect()
    }

    /// The host's term for the distance of a pair.
    pub(super) fn distance(&self, pair: &SameBuffer) -> Option<Term> {
        self.site
            .sharing
            .iter()
            .find(|it| (it.earlier, it.later) == (pair.earlier, pair.later))?
            .distance
    }
}
