//! The integer functions of OpenCL, LLVM and CUDA's device library, computed exactly.

use super::emit::{Lowering, Step, malformed};
use crate::front::llvm::parse::{BinaryOp, Type};
use crate::ir::{Assumption, Op, Sort, Term, eval};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Integer {
    Min,
    Max,
    Clamp,
    Abs,
    /// With a third argument, these three add it.
    Distance,
    MulHigh,
    /// Operands that do not fit in 24 bits are cut down, or give an unknown result.
    Mul24 {
        truncates: bool,
    },
    /// `Add`, `Sub`, or `Mul` and then `Add`.
    Saturate(Op),
    Average {
        rounds_up: bool,
    },
    Rotate,
    Funnel {
        left: bool,
    },
    PopCount,
    LeadingZeros,
    TrailingZeros,
    /// Reverses the order of groups of this many bits.
    Reverse(u32),
    Upsample,
    BitSelect,
}

/// OpenCL's names. The types of the arguments give the sign.
const OPENCL: [(&str, Integer); 20] = [
    ("min", Integer::Min),
    ("max", Integer::Max),
    ("clamp", Integer::Clamp),
    ("abs", Integer::Abs),
    ("abs_diff", Integer::Distance),
    ("mul_hi", Integer::MulHigh),
    ("mad_hi", Integer::MulHigh),
    ("mul24", Integer::Mul24 { truncates: false }),
    ("mad24", Integer::Mul24 { truncates: false }),
    ("add_sat", Integer::Saturate(Op::Add)),
    ("sub_sat", Integer::Saturate(Op::Sub)),
    ("mad_sat", Integer::Saturate(Op::Mul)),
    ("hadd", Integer::Average { rounds_up: false }),
    ("rhadd", Integer::Average { rounds_up: true }),
    ("rotate", Integer::Rotate),
    ("popcount", Integer::PopCount),
    ("clz", Integer::LeadingZeros),
    ("ctz", Integer::TrailingZeros),
    ("upsample", Integer::Upsample),
    ("bitselect", Integer::BitSelect),
];

/// The names of LLVM's intrinsics and of CUDA's device library, with no prefix: the signed ones,
/// then the unsigned.
const SIGN_IN_NAME: [(&str, &str, Integer); 17] = [
    ("smin min llmin", "umin ullmin", Integer::Min),
    ("smax max llmax", "umax ullmax", Integer::Max),
    ("abs labs llabs", "", Integer::Abs),
    ("sad", "usad", Integer::Distance),
    ("mulhi mul64hi", "umulhi umul64hi", Integer::MulHigh),
    ("mul24", "umul24", Integer::Mul24 { truncates: true }),
    ("sadd.sat", "uadd.sat", Integer::Saturate(Op::Add)),
    ("ssub.sat", "usub.sat", Integer::Saturate(Op::Sub)),
    ("hadd", "uhadd", Integer::Average { rounds_up: false }),
    ("rhadd", "urhadd", Integer::Average { rounds_up: true }),
    ("", "fshl", Integer::Funnel { left: true }),
    ("", "fshr", Integer::Funnel { left: false }),
    ("", "ctpop popc popcll", Integer::PopCount),
    ("", "ctlz clz clzll", Integer::LeadingZeros),
    ("", "cttz", Integer::TrailingZeros),
    ("", "bswap", Integer::Reverse(8)),
    ("", "bitreverse brev brevll", Integer::Reverse(1)),
];

impl Integer {
    pub fn in_opencl(name: &str) -> Option<Integer> {
        OPENCL.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    }

    /// The function, and whether it is signed.
    pub fn with_sign(name: &str) -> Option<(Integer, bool)> {
        let has = |names: &str| names.split_ascii_whitespace().any(|known| known == name);
        SIGN_IN_NAME
            .iter()
            .find(|entry| has(entry.0) || has(entry.1))
            .map(|entry| (entry.2, has(entry.0)))
    }
}

impl Lowering<'_, '_> {
    pub fn extreme(&mut self, which: Integer, signed: bool, a: Term, b: Term) -> Term {
        let less = self.terms.binary(if signed { Op::SignedLess } else { Op::Less }, a, b);
        if which == Integer::Min { self.terms.ite(less, a, b) } else { self.terms.ite(less, b, a) }
    }

    /// The bit-vector nearest to an integer.
    pub fn saturate(&mut self, value: Term, width: u32, signed: bool) -> Term {
        let lowest = if signed { -eval::pow2(width - 1) } else { 0.into() };
        let (highest, lowest) =
            (self.terms.int(&lowest + eval::pow2(width) - 1), self.terms.int(lowest));
        let value = self.extreme(Integer::Max, false, value, lowest);
        let value = self.extreme(Integer::Min, false, value, highest);
        self.terms.make(Op::FromInt, Sort::Bv(width), &[value])
    }

    /// The result may be narrower or wider than the caller needs.
    pub fn integer(&mut self, function: Integer, signed: bool, arguments: &[Term]) -> Step<Term> {
        let &first = arguments.first().ok_or_else(malformed)?;
        let width = self.terms.sort(first).width().max(1);
        let all: Vec<Term> =
            arguments.iter().map(|&term| self.fit(term, Sort::Bv(width), signed)).collect();
        Ok(match (function, &all[..]) {
            (Integer::Min | Integer::Max, &[a, b]) => self.extreme(function, signed, a, b),
            (Integer::Clamp, &[value, low, high]) => {
                let value = self.extreme(Integer::Max, signed, value, low);
                self.extreme(Integer::Min, signed, value, high)
            }
            (Integer::Abs, &[a, ..]) => {
                let zero = self.like(a, 0);
                self.distance(signed, a, zero)
            }
            (Integer::Mul24 { truncates: false }, &[a, b, ref addend @ ..])
                if self.trusts_range(signed, [a, b]) =>
            {
                self.trust(Assumption::OpenClMul24Fits);
                let product = self.binary(BinaryOp::Mul, signed, &Type::Int(width), a, b);
                addend.iter().fold(product, |sum, &c| {
                    self.binary(BinaryOp::Add, signed, &Type::Int(width), sum, c)
                })
            }
            (
                Integer::Distance | Integer::MulHigh | Integer::Mul24 { .. },
                &[a, b, ref addend @ ..],
            ) => {
                let value = match function {
                    Integer::Mul24 { truncates } => self.mul24(signed, truncates, a, b),
                    Integer::MulHigh => self.widened(Op::Mul, signed, [a, b], 0, width),
                    _ => self.distance(signed, a, b),
                };
                addend.iter().fold(value, |sum, &addend| self.terms.binary(Op::Add, sum, addend))
            }
            (Integer::Saturate(op), &[_, _, ..]) => {
                let values: Vec<Term> =
                    all.iter().map(|&term| self.terms.as_int(term, signed)).collect();
                let value = self.terms.binary(op, values[0], values[1]);
                let value = values[2..]
                    .iter()
                    .fold(value, |sum, &addend| self.terms.binary(Op::Add, sum, addend));
                self.saturate(value, width, signed)
            }
            (Integer::Average { rounds_up }, &[a, b]) => {
                self.widened(Op::Add, signed, [a, b], rounds_up.into(), 1)
            }
            (Integer::Rotate, &[a, amount]) => self.funnel(true, a, a, amount),
            (Integer::Funnel { left }, &[high, low, amount]) => {
                self.funnel(left, high, low, amount)
            }
            (Integer::Upsample, &[high, low]) => self.terms.binary(Op::Concat, high, low),
            (Integer::BitSelect, &[a, b, mask]) => {
                let differences = self.terms.binary(Op::BitXor, a, b);
                let flips = self.terms.binary(Op::BitAnd, differences, mask);
                self.terms.binary(Op::BitXor, a, flips)
            }
            (Integer::PopCount | Integer::LeadingZeros | Integer::TrailingZeros, &[a, ..]) => {
                self.count_bits(function, a)
            }
            (Integer::Reverse(step), &[a]) if width.is_multiple_of(step) => {
                let parts: Vec<Term> = (0..width / step)
                    .rev()
                    .map(|at| self.terms.extract(a, at * step, step))
                    .collect();
                self.concatenate(parts).ok_or_else(malformed)?
            }
            _ => return Err(malformed()),
        })
    }

    fn distance(&mut self, signed: bool, a: Term, b: Term) -> Term {
        let less = self.terms.binary(if signed { Op::SignedLess } else { Op::Less }, a, b);
        let (up, down) = (self.terms.binary(Op::Sub, b, a), self.terms.binary(Op::Sub, a, b));
        self.terms.ite(less, up, down)
    }

    /// `(a op b + addend) >> shift`, with no overflow on the way.
    fn widened(
        &mut self,
        op: Op,
        signed: bool,
        operands: [Term; 2],
        addend: u8,
        shift: u32,
    ) -> Term {
        let width = self.terms.sort(operands[0]).width();
        let [a, b] = operands.map(|term| self.terms.resize(term, 2 * width, signed));
        let value = self.terms.binary(op, a, b);
        let value = self.terms.offset(value, addend);
        self.terms.extract(value, shift, width)
    }

    fn fits_24_bits(&mut self, signed: bool, term: Term) -> Term {
        let (value, half) = (self.terms.as_int(term, signed), if signed { 1 << 23 } else { 0 });
        let (low, high) = (self.terms.int(-half), self.terms.int((1 << 24) - half));
        let (above, below) =
            (self.terms.at_most(Op::Less, low, value), self.terms.less(value, high));
        if signed { self.terms.and(above, below) } else { below }
    }

    /// OpenCL forbids `mul24` on wider operands. Among all launches some would have them, which
    /// says nothing of the kernel, so the rule is taken on trust there.
    fn trusts_range(&mut self, signed: bool, operands: [Term; 2]) -> bool {
        let fits = operands.map(|term| self.fits_24_bits(signed, term));
        !self.request.input.launch.is_given() && !fits.iter().any(|&fits| self.terms.is(fits, 0))
    }

    fn mul24(&mut self, signed: bool, truncates: bool, a: Term, b: Term) -> Term {
        let (sort, fits) = (self.terms.sort(a), [a, b].map(|term| self.fits_24_bits(signed, term)));
        let otherwise = if truncates {
            let [a, b] = [a, b].map(|term| {
                let low = self.terms.resize(term, 24, signed);
                self.fit(low, sort, signed)
            });
            self.terms.binary(Op::Mul, a, b)
        } else {
            self.inexact(if signed { "mul24" } else { "umul24" }, &[a, b], sort)
        };
        let (fit, product) = (self.terms.all(fits), self.terms.binary(Op::Mul, a, b));
        self.terms.ite(fit, product, otherwise)
    }

    fn funnel(&mut self, left: bool, high: Term, low: Term, amount: Term) -> Term {
        let width = self.terms.sort(high).width();
        let (both, modulus) = (self.terms.binary(Op::Concat, high, low), self.like(amount, width));
        let amount = self.terms.binary(Op::Rem, amount, modulus);
        let amount = self.terms.resize_unsigned(amount, 2 * width);
        let shifted = self.terms.binary(if left { Op::Shl } else { Op::Shr }, both, amount);
        self.terms.extract(shifted, if left { width } else { 0 }, width)
    }

    fn count_bits(&mut self, function: Integer, value: Term) -> Term {
        let (sort, width) = (self.terms.sort(value), self.terms.sort(value).width());
        let mut count = self.like(value, if function == Integer::PopCount { 0 } else { width });
        // The last step decides first.
        for zeros in (0..width).rev() {
            let bit = self.terms.extract(value, zeros, 1);
            let ends_here = match function {
                Integer::PopCount => {
                    let bit = self.fit(bit, sort, false);
                    count = self.terms.binary(Op::Add, count, bit);
                    continue;
                }
                Integer::LeadingZeros => {
                    let least = self.like(value, eval::pow2(width - 1 - zeros));
                    self.terms.at_most(Op::Less, least, value)
                }
                _ => self.truth(bit),
            };
            let zeros = self.like(value, zeros);
            count = self.terms.ite(ends_here, zeros, count);
        }
        count
    }
}
