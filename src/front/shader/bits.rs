//! Operations on the bits of integers.

use super::value::mistyped;
use super::{Class, Machine, Step, Type, Unary, Value};
use crate::ir::{Op, Role, Sort, Term};

impl Machine<'_> {
    pub(super) fn on_bits(&mut self, op: Unary, class: Class, a: Term) -> Step<Term> {
        let (sort, terms) = (self.ir.terms.sort(a), &mut self.ir.terms);
        let (width, [zero, ones]) = (sort.width(), [0, -1].map(|it| terms.constant(sort, it)));
        let [negated, inverted] =
            [(Op::Sub, zero), (Op::BitXor, ones)].map(|(op, it)| terms.binary(op, it, a));
        let is_negative = match class {
            Class::Signed => terms.binary(Op::SignedLess, a, zero),
            _ => terms.bool(false),
        };
        Ok(match op {
            Unary::Negate => negated,
            Unary::Not => inverted,
            Unary::Abs => terms.ite(is_negative, negated, a),
            Unary::CountOnes => match terms.value(a).and_then(|it| u64::try_from(it).ok()) {
                Some(bits) => terms.constant(sort, bits.count_ones()),
                None => self.apply("popcount", Role::CountOnes, &[a], sort),
            },
            Unary::ReverseBits => {
                let lowest = terms.extract(a, 0, 1);
                (1..width).fold(lowest, |high, position| {
                    let bit = terms.extract(a, position, 1);
                    terms.binary(Op::Concat, high, bit)
                })
            }
            Unary::LowestBit => self.find_bit(a, (0..width).rev(), |it| it, ones),
            Unary::HighestBit => {
                let bits = terms.ite(is_negative, inverted, a);
                self.find_bit(bits, 0..width, |it| it, ones)
            }
            Unary::LeadingZeros | Unary::TrailingZeros => {
                let all = terms.constant(sort, width);
                match op {
                    Unary::LeadingZeros => self.find_bit(a, 0..width, |it| width - 1 - it, all),
                    _ => self.find_bit(a, (0..width).rev(), |it| it, all),
                }
            }
            Unary::Floor | Unary::Ceil | Unary::Sqrt => return mistyped(),
        })
    }

    /// The result for the last of these positions whose bit is set.
    fn find_bit(
        &mut self,
        bits: Term,
        positions: impl Iterator<Item = u32>,
        result: impl Fn(u32) -> u32,
        none: Term,
    ) -> Term {
        let terms = &mut self.ir.terms;
        positions.fold(none, |so_far, position| {
            let (bit, one) = (terms.extract(bits, position, 1), terms.constant(Sort::Bv(1), 1));
            let (is_set, own) =
                (terms.eq(bit, one), terms.constant(terms.sort(bits), result(position)));
            terms.ite(is_set, own, so_far)
        })
    }

    /// `count` bits from `offset` up, extended as the class says.
    pub fn extract_bits(
        &mut self,
        class: Class,
        [base, offset, count]: [&Value; 3],
    ) -> Step<Value> {
        self.map([base, offset, count], &|machine, [base, offset, count]| {
            let width = machine.width(base, class)?;
            let Some((low, count)) = machine.constant_field(width, offset, count) else {
                return Ok(machine.apply_new(
                    "a field of bits",
                    Role::Inexact,
                    &[base, offset, count],
                    Sort::Bv(width),
                ));
            };
            let field = machine.ir.terms.extract(base, low, count);
            Ok(machine.ir.terms.resize(field, width, class == Class::Signed))
        })
    }

    pub fn insert_bits(&mut self, operands: [&Value; 4]) -> Step<Value> {
        self.map(operands, &|machine, [base, new, offset, count]| {
            let (width, sort) =
                (machine.width(base, Class::Unsigned)?, machine.ir.terms.sort(base));
            if machine.ir.terms.sort(new) != sort {
                return mistyped();
            }
            let Some((low, count)) = machine.constant_field(width, offset, count) else {
                return Ok(machine.apply_new(
                    "a field of bits",
                    Role::Inexact,
                    &[base, new, offset, count],
                    sort,
                ));
            };
            let (terms, end) = (&mut machine.ir.terms, low + count);
            let pieces = [(base, 0, low), (new, 0, count), (base, end, width - end)];
            let pieces = Vec::from_iter(
                pieces
                    .into_iter()
                    .filter(|it| it.2 > 0)
                    .map(|(of, low, bits)| terms.extract(of, low, bits)),
            );
            machine.concatenate(pieces)
        })
    }

    /// The lowest bit and the width of a field, if they are constants and it fits and is not empty.
    fn constant_field(&self, width: u32, offset: Term, count: Term) -> Option<(u32, u32)> {
        let [low, count] = [offset, count].map(|it| u8::try_from(self.ir.terms.value(it)?).ok());
        let (low, count) = (u32::from(low?), u32::from(count?));
        (count > 0 && low + count <= width).then_some((low, count))
    }

    /// The lowest comes first.
    fn concatenate(&mut self, pieces: Vec<Term>) -> Step<Term> {
        let terms = &mut self.ir.terms;
        if pieces.iter().any(|&piece| terms.sort(piece) == Sort::Bool) {
            return mistyped();
        }
        pieces
            .into_iter()
            .reduce(|low, high| terms.binary(Op::Concat, high, low))
            .map_or_else(mistyped, Ok)
    }

    /// Keeps the bits, with the first component in the lowest.
    pub fn bitcast(&mut self, value: &Value, to: &Type) -> Step<Value> {
        let (Some(scalars), Some(component)) = (value.scalars(), to.component()) else {
            return Ok(Value::Unknown);
        };
        if scalars.len() as u64 == to.leaves {
            return Value::from_scalars(to, scalars);
        }
        let all = self.concatenate(scalars)?;
        let terms = &mut self.ir.terms;
        if u64::from(terms.sort(all).width()) != to.leaves.saturating_mul(component.bits.into()) {
            return mistyped();
        }
        let starts = (0..).step_by(component.bits as usize);
        Value::from_scalars(to, starts.map(|low| terms.extract(all, low, component.bits)))
    }
}
