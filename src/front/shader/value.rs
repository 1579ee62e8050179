//! Values and pointers, and how composites are taken apart and put together.

use std::rc::Rc;

use dashu_int::IBig;
use dashu_int::ops::Gcd;

use super::memory::MemoryId;
use super::{Coherence, Count, Kind, Machine, Scalar, Step, Type, invalid, unsupported};
use crate::ir::{Op, Term};

/// A value with more scalars than this is not followed.
pub(super) const MAX_LEAVES: u64 = 1024;

/// Its terms read only variables that have one assignment, which comes before every use. So it
/// stays the same whatever is stored later.
#[derive(Clone, Debug)]
pub(in crate::front) enum Value {
    Scalar(Term),
    Composite(Rc<[Value]>),
    /// Also the value of an image or a sampler.
    Pointer(Pointer),
    /// It may be anything, and no witness may rest on it.
    Unknown,
}

#[derive(Clone, Debug)]
pub(in crate::front) struct Pointer {
    pub ty: Rc<Type>,
    pub coherence: Coherence,
    pub(super) root: Root,
    pub(super) offset: Offset,
    /// If it points at a component: the vector, and the component's index.
    pub(super) within: Option<Rc<(Pointer, Term)>>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Root {
    Memory(MemoryId),
    /// An index into [`Machine::cells`].
    Cells(usize),
}

/// A number of bytes: `fixed`, plus a multiple of `step` that is at most `reach`.
#[derive(Clone, Debug, Default)]
pub(super) struct Offset {
    pub fixed: IBig,
    /// That multiple, as an integer.
    pub varying: Option<Term>,
    pub step: IBig,
    pub reach: IBig,
}

pub(super) fn gcd(a: &IBig, b: &IBig) -> IBig {
    if a.is_zero() && b.is_zero() { IBig::ZERO } else { a.gcd(b).into() }
}

impl Value {
    pub fn composite(parts: impl IntoIterator<Item = Value>) -> Value {
        Value::Composite(parts.into_iter().collect())
    }

    pub fn pointer(&self) -> Step<&Pointer> {
        match self {
            Value::Pointer(pointer) => Ok(pointer),
            _ => unsupported("a pointer or an image that is chosen at run time"),
        }
    }

    pub fn part(&self, index: u32) -> Step<Value> {
        match self {
            Value::Composite(parts) if let Some(part) = parts.get(index as usize) => {
                Ok(part.clone())
            }
            Value::Unknown => Ok(Value::Unknown),
            _ => invalid("an index is past the end of its composite"),
        }
    }

    /// The same, with the part at a path replaced.
    pub fn with(&self, path: &[u32], new: &Value) -> Step<Value> {
        let Some((&index, rest)) = path.split_first() else { return Ok(new.clone()) };
        let part = self.part(index)?;
        let Value::Composite(parts) = self else { return Ok(Value::Unknown) };
        let mut parts = parts.to_vec();
        parts[index as usize] = part.with(rest, new)?;
        Ok(Value::composite(parts))
    }

    /// Its scalars in order, unless some part is not known.
    pub fn scalars(&self) -> Option<Vec<Term>> {
        match self {
            Value::Scalar(term) => Some(vec![*term]),
            Value::Composite(parts) => {
                Some(parts.iter().map(Value::scalars).collect::<Option<Vec<_>>>()?.concat())
            }
            Value::Pointer(_) | Value::Unknown => None,
        }
    }

    /// The value whose scalars `leaf` makes, in order.
    pub fn build(ty: &Type, leaf: &mut impl FnMut(Scalar) -> Step<Term>) -> Step<Value> {
        Ok(match &ty.kind {
            _ if ty.leaves > MAX_LEAVES => Value::Unknown,
            Kind::Scalar(scalar) => Value::Scalar(leaf(*scalar)?),
            Kind::Handle | Kind::Opaque => Value::Unknown,
            Kind::Sequence { .. } | Kind::Struct(_) => {
                Value::Composite(ty.parts().map(|it| Value::build(it, leaf)).collect::<Step<_>>()?)
            }
        })
    }

    pub fn from_scalars(ty: &Type, scalars: impl IntoIterator<Item = Term>) -> Step<Value> {
        let mut scalars = scalars.into_iter();
        Value::build(ty, &mut |_| scalars.next().map_or_else(mistyped, Ok))
    }
}

pub(super) fn mistyped<T>() -> Step<T> {
    invalid("an operand does not have the type that its instruction needs")
}

impl Root {
    /// Different roots have different numbers.
    pub fn number(self) -> usize {
        match self {
            Root::Memory(MemoryId(index)) => 2 * index,
            Root::Cells(index) => 2 * index + 1,
        }
    }
}

impl Pointer {
    pub(super) fn to(root: Root, ty: Rc<Type>, coherence: Coherence) -> Pointer {
        Pointer { ty, coherence, root, offset: Offset::default(), within: None }
    }
}

impl Machine<'_> {
    pub fn constant(&mut self, scalar: Scalar, bits: impl Into<IBig>) -> Value {
        Value::Scalar(self.ir.terms.constant(scalar.sort(), bits))
    }

    pub fn zero(&mut self, ty: &Type) -> Step<Value> {
        Value::build(ty, &mut |scalar| Ok(self.ir.terms.constant(scalar.sort(), 0)))
    }

    /// The number, if a value is a constant.
    pub fn known(&self, value: &Value) -> Option<u64> {
        let Value::Scalar(term) = value else { return None };
        self.ir.terms.value(*term)?.try_into().ok()
    }

    /// A value that must be this scalar.
    pub fn term(&mut self, value: &Value, scalar: Scalar) -> Step<Term> {
        match value {
            Value::Scalar(term) if self.ir.terms.sort(*term) == scalar.sort() => Ok(*term),
            Value::Unknown => Ok(self.guess(scalar.sort())),
            _ => mistyped(),
        }
    }

    /// A value that must be an integer of some width.
    pub fn integer(&mut self, value: &Value) -> Step<Term> {
        match value {
            Value::Scalar(term) if self.ir.terms.sort(*term).width() > 0 => Ok(*term),
            _ => self.term(value, Scalar::U32),
        }
    }

    /// The scalars of a value that must have this type, which has at most [`MAX_LEAVES`].
    pub(super) fn flatten(&mut self, value: &Value, ty: &Type) -> Step<Vec<Term>> {
        match (&ty.kind, value) {
            (Kind::Scalar(scalar), _) => Ok(vec![self.term(value, *scalar)?]),
            (Kind::Handle | Kind::Opaque, _) => Ok(Vec::new()),
            (_, Value::Composite(parts)) if parts.len() != ty.parts().count() => mistyped(),
            _ => {
                let mut scalars = Vec::new();
                for (index, part) in (0..).zip(ty.parts()) {
                    scalars.extend(self.flatten(&value.part(index)?, part)?);
                }
                Ok(scalars)
            }
        }
    }

    /// The condition is a boolean, or has one for each component.
    pub fn select(&mut self, condition: &Value, then: &Value, otherwise: &Value) -> Step<Value> {
        match (then, otherwise) {
            (Value::Scalar(a), Value::Scalar(b))
                if self.ir.terms.sort(*a) == self.ir.terms.sort(*b) =>
            {
                let condition = self.term(condition, Scalar::BOOL)?;
                Ok(Value::Scalar(self.ir.terms.ite(condition, *a, *b)))
            }
            (Value::Composite(a), Value::Composite(b)) if a.len() == b.len() => {
                let mut parts = Vec::new();
                for (index, (a, b)) in (0..).zip(a.iter().zip(b.iter())) {
                    parts.push(self.select(&lane_of(condition, index)?, a, b)?);
                }
                Ok(Value::composite(parts))
            }
            (Value::Unknown | Value::Pointer(_), _) | (_, Value::Unknown) => Ok(Value::Unknown),
            _ => mistyped(),
        }
    }

    /// Whether an index has this value.
    fn is_at(&mut self, index: Term, position: usize) -> Value {
        let terms = &mut self.ir.terms;
        let position = terms.constant(terms.sort(index), position);
        Value::Scalar(terms.eq(index, position))
    }

    /// A part of a composite, at an index that is in bounds.
    pub fn extract(&mut self, composite: &Value, index: &Value) -> Step<Value> {
        let Value::Composite(parts) = composite else { return composite.part(0) };
        let (index, mut chosen) = (self.integer(index)?, Value::Unknown);
        for (position, part) in parts.iter().enumerate().rev() {
            let is_it = self.is_at(index, position);
            let is_last = position + 1 == parts.len();
            chosen = if is_last { part.clone() } else { self.select(&is_it, part, &chosen)? };
        }
        Ok(chosen)
    }

    pub fn insert(&mut self, composite: &Value, index: &Value, new: &Value) -> Step<Value> {
        let Value::Composite(parts) = composite else { return composite.part(0) };
        let (index, mut result) = (self.integer(index)?, Vec::new());
        for (position, old) in parts.iter().enumerate() {
            let is_it = self.is_at(index, position);
            result.push(self.select(&is_it, new, old)?);
        }
        Ok(Value::composite(result))
    }

    /// A value, which must have this type. Its unknown parts become guesses.
    pub fn conform(&mut self, value: &Value, ty: &Type) -> Step<Value> {
        if !ty.is_followed() || matches!(value, Value::Unknown) {
            return Ok(Value::Unknown);
        }
        let scalars = self.flatten(value, ty)?;
        Value::from_scalars(ty, scalars)
    }

    /// A composite of this type. Each part comes with its number of scalars, since the parts of a
    /// vector may be shorter vectors.
    pub fn compose(&mut self, ty: &Type, parts: Vec<(Value, u64)>) -> Step<Value> {
        let mut all = Vec::new();
        for (part, scalars) in parts {
            match ty.kind {
                Kind::Sequence { count: Count::Components(_), .. } => {
                    for index in 0..scalars.min(ty.leaves) as u32 {
                        all.push(lane_of(&part, index)?);
                    }
                }
                _ => all.push(part),
            }
        }
        self.conform(&Value::composite(all), ty)
    }

    /// A pointer to a member, an element, a column or a component.
    ///
    /// An index is read as unsigned, so that equal bits give equal addresses. One that is negative
    /// is out of bounds either way.
    pub fn index(&mut self, base: &Pointer, index: &Value) -> Step<Pointer> {
        let mut pointer = Pointer { within: None, ..base.clone() };
        match &base.ty.kind {
            Kind::Struct(members) => {
                let member = self.known(index).and_then(|index| members.get(index as usize));
                let Some(member) = member else { return invalid("a structure has no such member") };
                pointer.ty = member.ty.clone();
                pointer.offset.fixed += &member.offset;
                pointer.coherence = pointer.coherence.max(member.coherence);
            }
            Kind::Sequence { element, count, stride } => {
                let index = self.integer(index)?;
                pointer.ty = element.clone();
                self.advance(&mut pointer.offset, index, stride, count.known());
                if let Count::Components(_) = count {
                    pointer.within = Some(Rc::new((base.clone(), index)));
                }
            }
            // One element of a cooperative matrix is as little known as the whole.
            Kind::Opaque => {}
            Kind::Scalar(_) | Kind::Handle => return mistyped(),
        }
        Ok(pointer)
    }

    /// Adds `index * stride`, where the index is below `count`.
    pub(super) fn advance(
        &mut self,
        offset: &mut Offset,
        index: Term,
        stride: &IBig,
        count: Option<u64>,
    ) {
        let terms = &mut self.ir.terms;
        if let Some(index) = terms.value(index) {
            offset.fixed += index * stride;
            return;
        }
        let index = terms.as_unsigned(index);
        let bytes = terms.times(index, stride.clone());
        offset.varying = Some(offset.varying.map_or(bytes, |it| terms.binary(Op::Add, it, bytes)));
        offset.step = gcd(&offset.step, stride);
        offset.reach += stride * count.map_or(u64::MAX, |count| count.saturating_sub(1));
    }

    /// An offset, and so many bytes more, as an integer.
    pub(super) fn address(&mut self, offset: &Offset, more: &IBig) -> Term {
        let (terms, fixed) = (&mut self.ir.terms, &offset.fixed + more);
        match offset.varying {
            Some(varying) => terms.offset(varying, fixed),
            None => terms.int(fixed),
        }
    }
}

/// One component of a vector. A scalar stands for each.
pub(super) fn lane_of(value: &Value, index: u32) -> Step<Value> {
    if let Value::Scalar(_) = value { Ok(value.clone()) } else { value.part(index) }
}
