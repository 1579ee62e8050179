//! The instructions that only compute: arithmetic, comparisons, casts, and the parts of vectors and
//! aggregates.

use super::emit::{Lowering, Step, malformed, unsupported};
use super::value::{Scalar, Value, count_leaves, leaves, of_pointer, sort_of};
use crate::front::llvm::parse::{BinaryOp, CastOp, Operand, Operation, Order, Predicate, Type};
use crate::ir::{Action, Assumption, FloatOp, Op, Role, Sort, Term, eval};

/// The name of a float format: `f32`, or `bf16`.
fn format_name(ty: &Type) -> String {
    if *ty == Type::BFloat { "bf16".into() } else { format!("f{}", ty.bits()) }
}

fn is_computable(ty: &Type) -> bool {
    matches!(ty, Type::Float(32 | 64) | Type::Int(_))
}

/// The scalars of an aggregate that a path of indices leads to.
fn leaf_range(mut ty: &Type, path: &[u64]) -> Option<std::ops::Range<usize>> {
    let mut start = 0;
    for &index in path {
        (index < ty.length()).then_some(())?;
        start += (0..index)
            .filter_map(|before| ty.element(before))
            .map(|(_, ty)| count_leaves(ty))
            .sum::<u64>();
        ty = ty.element(index)?.1;
    }
    Some(start as usize..(start + count_leaves(ty)) as usize)
}

impl<'m> Lowering<'m, '_> {
    /// Any operation that needs nothing of the function that it is in.
    pub fn evaluate(&mut self, operation: &Operation<'m>) -> Step<Value> {
        match operation {
            Operation::Address { element, base, indices } => {
                self.element_address(element, base, indices).map(of_pointer)
            }
            Operation::Binary { op, no_signed_wrap, left, right } => {
                self.zip(left, right, |this, a, b| {
                    let (ty, sort) = (left.ty.lane(), sort_of(left.ty.lane()));
                    let (a, b) = (this.bits(a, sort), this.bits(b, sort));
                    this.binary(*op, *no_signed_wrap, ty, a, b)
                })
            }
            Operation::Negate(value) => self.zip(value, value, |this, a, _| {
                let ty = value.ty.lane();
                let a = this.bits(a, sort_of(ty));
                let negative_zero = this.like(a, eval::pow2(ty.bits().max(1) - 1));
                this.float(FloatOp::Sub, ty, &[negative_zero, a], sort_of(ty))
            }),
            Operation::Compare { predicate, left, right } => {
                self.zip(left, right, |this, a, b| match (a, b) {
                    (Scalar::Pointer(a), Scalar::Pointer(b)) => {
                        this.compare_pointers(*predicate, a, b)
                    }
                    _ => {
                        let sort = Sort::Bv(left.ty.lane().bits().max(1));
                        let (a, b) = (this.bits(a, sort), this.bits(b, sort));
                        this.compare(*predicate, left.ty.lane(), a, b)
                    }
                })
            }
            Operation::Cast { op, value, to } => self.cast(*op, value, to),
            Operation::Select { condition, then, otherwise } => {
                let (conditions, a, b) =
                    (self.operand(condition)?, self.operand(then)?, self.operand(otherwise)?);
                let lanes = conditions.iter().cycle().zip(a.iter().zip(&b));
                let choose = |(condition, (a, b))| {
                    let condition = self.bits(condition, Sort::Bool);
                    self.choose(condition, a, b)
                };
                Ok(lanes.map(choose).collect())
            }
            Operation::Fence => {
                self.emit(Action::Fence);
                Ok(Value::new())
            }
            Operation::Load { .. }
            | Operation::Store { .. }
            | Operation::Modify { .. }
            | Operation::CompareExchange { .. } => self.atomic_instruction(operation),
            Operation::Unknown(text) => {
                unsupported(format!("the instruction `{}`", text.split(", !").next().unwrap_or("")))
            }
            other => self.rearrange(other),
        }
    }

    fn zip(
        &mut self,
        left: &Operand<'m>,
        right: &Operand<'m>,
        mut lane: impl FnMut(&mut Self, &Scalar, &Scalar) -> Term,
    ) -> Step<Value> {
        let (a, b) = (self.operand(left)?, self.operand(right)?);
        Ok(a.iter().zip(&b).map(|(a, b)| Scalar::Bits(lane(self, a, b))).collect())
    }

    fn rearrange(&mut self, operation: &Operation<'m>) -> Step<Value> {
        match operation {
            Operation::ExtractValue { aggregate, path } => {
                let whole = self.operand(aggregate)?;
                Ok(leaf_range(&aggregate.ty, path)
                    .and_then(|part| whole.get(part))
                    .ok_or_else(malformed)?
                    .into())
            }
            Operation::InsertValue { aggregate, element, path } => {
                let (mut whole, part) = (self.operand(aggregate)?, self.operand(element)?);
                let range =
                    leaf_range(&aggregate.ty, path).filter(|range| range.len() == part.len());
                range
                    .and_then(|range| whole.get_mut(range))
                    .ok_or_else(malformed)?
                    .clone_from_slice(&part);
                Ok(whole)
            }
            Operation::ExtractElement { vector, index } => {
                let (lanes, index) = (self.operand(vector)?, self.term(index)?);
                let outside =
                    self.arbitrary(vector.ty.lane(), false)?.pop().ok_or_else(malformed)?;
                Ok(Value::from_iter([self.pick(&lanes, index, outside)]))
            }
            Operation::InsertElement { vector, element, index } => {
                let (lanes, index) = (self.operand(vector)?, self.term(index)?);
                let new = self.operand(element)?.pop().ok_or_else(malformed)?;
                let replace = |(at, old): (usize, &Scalar)| {
                    let is_it = self.equals(index, at);
                    self.choose(is_it, &new, old)
                };
                Ok(lanes.iter().enumerate().map(replace).collect())
            }
            Operation::Shuffle { left, right, mask } => {
                let mut lanes = self.operand(left)?;
                lanes.extend(self.operand(right)?);
                let mut result = Value::new();
                for from in mask {
                    match from.and_then(|from| lanes.get(from as usize)) {
                        Some(lane) => result.push(lane.clone()),
                        None => result.extend(self.arbitrary(left.ty.lane(), false)?),
                    }
                }
                Ok(result)
            }
            _ => Err(malformed()),
        }
    }

    pub fn equals(&mut self, term: Term, constant: impl Into<dashu_int::IBig>) -> Term {
        let constant = self.like(term, constant);
        self.terms.eq(term, constant)
    }

    /// The scalar at an index, or `outside`.
    pub fn pick(&mut self, scalars: &[Scalar], index: Term, outside: Scalar) -> Scalar {
        scalars.iter().enumerate().rfold(outside, |rest, (at, scalar)| {
            let is_it = self.equals(index, at);
            self.choose(is_it, scalar, &rest)
        })
    }

    /// An IEEE 754 operation on a float type. On the narrow formats it is inexact.
    pub fn float(&mut self, op: FloatOp, ty: &Type, arguments: &[Term], result: Sort) -> Term {
        let name = format!("{}.{}", format_name(ty), format!("{op:?}").to_lowercase());
        self.apply(
            &name,
            if is_computable(ty) { Role::Float(op) } else { Role::Inexact },
            arguments,
            result,
        )
    }

    pub fn binary(
        &mut self,
        op: BinaryOp,
        no_signed_wrap: bool,
        ty: &Type,
        a: Term,
        b: Term,
    ) -> Term {
        let sort = self.terms.sort(a);
        let float = |this: &mut Self, op| this.float(op, ty, &[a, b], sort);
        let op = match op {
            BinaryOp::FAdd => return float(self, FloatOp::Add),
            BinaryOp::FSub => return float(self, FloatOp::Sub),
            BinaryOp::FMul => return float(self, FloatOp::Mul),
            BinaryOp::FDiv => return float(self, FloatOp::Div),
            BinaryOp::FRem => {
                return self.inexact(&format!("{}.rem", format_name(ty)), &[a, b], sort);
            }
            BinaryOp::And if sort == Sort::Bool => return self.terms.and(a, b),
            BinaryOp::Or if sort == Sort::Bool => return self.terms.or(a, b),
            BinaryOp::Xor if sort == Sort::Bool => {
                let same = self.terms.eq(a, b);
                return self.terms.not(same);
            }
            _ if sort == Sort::Bool => {
                let (a, b) = (self.fit(a, Sort::Bv(1), false), self.fit(b, Sort::Bv(1), false));
                let bit = self.binary(op, false, ty, a, b);
                return self.truth(bit);
            }
            _ => op.on_integers().expect("operations on floats are handled above"),
        };
        if let Some(result) = self.address_arithmetic(op, a, b) {
            return result;
        }
        if no_signed_wrap && matches!(op, Op::Add | Op::Sub | Op::Mul) && !self.request.input.wrapv
        {
            let exact = self.terms.no_signed_wrap(op, a, b);
            if self.terms.op(exact) == Op::NoSignedWrap {
                self.trust(Assumption::NoSignedOverflow);
            }
            return exact;
        }
        let result = self.terms.binary(op, a, b);
        let (defined, name) = match op {
            Op::Div | Op::SignedDiv | Op::Rem | Op::SignedRem => (self.truth(b), "by_zero"),
            Op::Shl | Op::Shr | Op::SignedShr => (self.is_valid_shift(b), "too_far"),
            _ => return result,
        };
        if self.terms.is(defined, 1) {
            return result;
        }
        let undefined = self.inexact(&format!("{op:?}.{name}").to_lowercase(), &[a, b], sort);
        self.terms.ite(defined, result, undefined)
    }

    fn is_valid_shift(&mut self, amount: Term) -> Term {
        let width = self.like(amount, self.terms.sort(amount).width());
        // OpenCL masks the amount.
        let mask = self.terms.parts(amount, Op::BitAnd).map(|[_, mask]| mask);
        let bound =
            mask.filter(|&mask| self.known(mask).is_some() && self.known(mask) < self.known(width));
        self.terms.less(bound.unwrap_or(amount), width)
    }

    pub fn compare(&mut self, predicate: Predicate, ty: &Type, a: Term, b: Term) -> Term {
        let Predicate { order, less, equal, greater } = predicate;
        let Order::Float { true_if_unordered } = order else {
            // One outcome is true, or one is false.
            let negated = [less, equal, greater].iter().filter(|&&outcome| outcome).count() == 2;
            let op = if order == Order::Signed { Op::SignedLess } else { Op::Less };
            let test = match (less != negated, greater != negated) {
                (true, _) => self.terms.binary(op, a, b),
                (_, true) => self.terms.binary(op, b, a),
                _ => self.terms.eq(a, b),
            };
            return if negated { self.terms.not(test) } else { test };
        };
        let outcomes = [
            (less, FloatOp::Less, [a, b]),
            (equal, FloatOp::Equal, [a, b]),
            (greater, FloatOp::Less, [b, a]),
        ];
        let wanted = outcomes.iter().filter(|outcome| outcome.0 != true_if_unordered);
        let tests: Vec<Term> =
            wanted.map(|(_, op, operands)| self.float(*op, ty, operands, Sort::Bool)).collect();
        let any = self.terms.any(tests);
        if true_if_unordered { self.terms.not(any) } else { any }
    }

    fn cast(&mut self, op: CastOp, operand: &Operand<'m>, to: &Type) -> Step<Value> {
        let value = self.operand(operand)?;
        if op == CastOp::Bits && value.len() as u64 != count_leaves(to) {
            return self.regroup(&value, &operand.ty, to);
        }
        let (from, to) = (operand.ty.lane(), to.lane());
        let lane = |scalar: Scalar| match (op, &scalar) {
            (CastOp::Bits, _) => scalar,
            (CastOp::IntToPointer, _) => Scalar::Pointer(self.as_pointer(&scalar)),
            (CastOp::PointerToInt, _) => Scalar::Bits(self.bits(&scalar, sort_of(to))),
            _ => {
                let term = self.bits(&scalar, sort_of(from));
                Scalar::Bits(self.convert(op, term, from, to))
            }
        };
        Ok(value.into_iter().map(lane).collect())
    }

    /// Converts a number.
    pub fn convert(&mut self, op: CastOp, term: Term, from: &Type, to: &Type) -> Term {
        let sort = sort_of(to);
        let wide = |sort: Sort| Sort::Bv(sort.width().max(1));
        match op {
            CastOp::IntToFloat { signed } => {
                let term = self.fit(term, wide(sort_of(from)), signed);
                self.float(
                    if signed { FloatOp::FromSigned } else { FloatOp::FromUnsigned },
                    to,
                    &[term],
                    sort,
                )
            }
            CastOp::FloatToInt { signed } => {
                let op = if signed { FloatOp::ToSigned } else { FloatOp::ToUnsigned };
                let whole = self.float(op, from, &[term], wide(sort));
                self.fit(whole, sort, signed)
            }
            CastOp::Float if from == to => term,
            CastOp::Float => self.float(
                FloatOp::Resize,
                if is_computable(from) { to } else { from },
                &[term],
                sort,
            ),
            _ => {
                let result = self.fit(term, sort, op == CastOp::Integer { signed: true });
                if let Some(pointer) = self.provenance.get(&term).filter(|_| sort.width() >= 32) {
                    self.provenance.insert(result, pointer.clone());
                }
                result
            }
        }
    }

    /// The same bits, as another number of lanes.
    fn regroup(&mut self, value: &[Scalar], from: &Type, to: &Type) -> Step<Value> {
        let lane_sort = Sort::Bv(from.lane().bits().max(1));
        let parts: Vec<Term> = value.iter().map(|scalar| self.bits(scalar, lane_sort)).collect();
        let (whole, width) = (self.concatenate(parts).ok_or_else(malformed)?, to.lane().bits());
        let count = leaves(to)?.len() as u32;
        if width == 0 || self.terms.sort(whole).width() != count * width {
            return Err(malformed());
        }
        Ok((0..count)
            .map(|lane| Scalar::Bits(self.terms.extract(whole, lane * width, width)))
            .collect())
    }
}
