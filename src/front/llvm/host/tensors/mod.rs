//! What is known of PyTorch's tensors, for the model in `clang/prelude/torch`.
//!
//! A tensor is a *handle*: a pointer into its buffer, with a term of its own. So [`super::lineage`]
//! relates tensors as it does any pointers, and the copies of a tensor agree. Its sizes and strides
//! are kept here, and not in the host's memory:
//!
//! ```text
//! y = x.view({n, 4});      y is a new handle, 0 bytes into the buffer of x
//! y.size(0)                n
//! y.resize_({m});          a change: from here on, y and all that may be y have another version
//! ```
//!
//! - [`calls`] gives the model's built-in functions their meaning, and [`shapes`] the sizes theirs.
//! - [`effects`] says what code that is not followed may do to tensors.
//!
//! # Why it is sound
//!
//! The walk meets the statements of each run in their order, but for loops. So a version holds
//! until the walk meets a change that may concern its tensor, on a path that may be the present
//! one. A loop that has a change also gets one at its head.

mod calls;
mod effects;
mod shapes;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};

use super::memory::{Source, World};
use crate::ir::{Op, Sort, Term};
pub(super) use calls::TensorCall;
pub(super) use effects::{Effect, Parameter, is_short_for_tensors};
use shapes::{Layout, LayoutId, Shape, ShapeId};

/// The most choices that a handle is taken apart into.
const MAX_CHOICES: usize = 8;

#[derive(Debug, Default)]
pub(super) struct Tensors {
    /// What holds of the unknown sizes and strides on every path.
    pub facts: Vec<Term>,
    /// For each pointer to a tensor's data, when it is null because the tensor is empty.
    pub empty: FxHashMap<Term, Term>,
    /// The code that is running assigns to no tensor, whatever else it writes.
    pub are_kept: bool,
    /// The terms that were used as handles.
    handles: IndexSet<Term>,
    all: IndexMap<Term, Tensor>,
    changes: Vec<Change>,
    /// The unknowns that are sizes or strides.
    extents: FxHashSet<Term>,
    shapes: Vec<Shape>,
    layouts: Vec<Layout>,
}

#[derive(Debug)]
struct Tensor {
    identity: Identity,
    is_defined: Term,
    versions: Vec<Version>,
}

/// Which handles may be one tensor, so that a change to one shows in the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Identity {
    /// It is older than the root's call.
    Given,
    /// The walk has seen it made, with this handle.
    Made(Term),
    Any,
}

#[derive(Clone, Debug)]
struct Version {
    facts: Facts,
    /// The conditions under which it holds.
    path: Vec<Term>,
    /// How many changes came before it.
    time: usize,
    data: Option<Term>,
}

#[derive(Clone, Copy, Debug)]
struct Facts {
    shape: ShapeId,
    layout: LayoutId,
    /// A `ScalarType`.
    element: Term,
}

/// Some tensors may get other sizes or strides.
#[derive(Debug)]
struct Change {
    identity: Identity,
    path: Vec<Term>,
}

impl Identity {
    fn may_be(self, other: Identity) -> bool {
        self == other || self == Identity::Any || other == Identity::Any
    }
}

impl Tensors {
    pub fn is_handle(&self, term: Term) -> bool {
        self.handles.contains(&term)
    }

    /// Whether the running code leaves a cell with this value alone.
    pub fn keeps(&self, value: Option<Term>) -> bool {
        self.are_kept && value.is_some_and(|it| self.is_handle(it))
    }

    pub fn changes(&self) -> usize {
        self.changes.len()
    }

    /// Notes that every tensor may be reshaped.
    pub fn change_all(&mut self, path: &[Term]) {
        self.changes.push(Change { identity: Identity::Any, path: path.to_vec() });
    }
}

impl World<'_> {
    /// The condition and the two sides of a handle that is a small choice.
    fn handle_choice(&mut self, handle: Term) -> Option<[Term; 3]> {
        self.tensors.handles.insert(handle);
        self.lineage.pointers.insert(handle);
        let (mut pending, mut choices) = (vec![handle], 0);
        while let Some(side) = pending.pop().filter(|_| choices <= MAX_CHOICES) {
            if let Some([_, then, otherwise]) = self.pool.parts(side, Op::Ite) {
                choices += 1;
                pending.extend([then, otherwise]);
            }
        }
        self.pool.parts(handle, Op::Ite).filter(|_| choices <= MAX_CHOICES)
    }

    /// The tensor of a handle that is no choice.
    fn tensor(&mut self, handle: Term) -> &mut Tensor {
        if !self.tensors.all.contains_key(&handle) {
            let is_given = matches!(self.pool.op(handle), Op::Apply(_)) && !self.is_unread(handle);
            let (identity, source) = match is_given {
                true => (Identity::Given, Source::Input),
                false => (Identity::Any, Source::Unread),
            };
            let is_defined = self.unknown(Sort::Bool, "is defined", source);
            // What the caller gave holds from the start.
            let first = is_given.then(|| self.unknown_facts(source));
            let first = first.map(|facts| Version { facts, path: Vec::new(), time: 0, data: None });
            let versions = Vec::from_iter(first);
            self.tensors.all.insert(handle, Tensor { identity, is_defined, versions });
        }
        &mut self.tensors.all[&handle]
    }

    fn unknown_facts(&mut self, source: Source) -> Facts {
        let is_contiguous = self.unknown(Sort::Bool, "is contiguous", source);
        Facts {
            shape: self.open_shape(source, None),
            layout: self.open_layout(is_contiguous, source),
            element: self.unknown(Sort::Bv(8), "type", source),
        }
    }

    /// The version that holds at the end of a path, for a handle that is no choice.
    fn version(&mut self, handle: Term, path: &[Term]) -> &mut Version {
        let Tensor { identity, ref versions, .. } = *self.tensor(handle);
        let (versions, changes) = (versions.clone(), std::mem::take(&mut self.tensors.changes));
        let found = versions.iter().position(|version| {
            let mut later = changes[version.time..].iter();
            version.path.iter().all(|it| path.contains(it))
                && later.all(|it| {
                    !it.identity.may_be(identity) || self.exclude_each_other(&it.path, path)
                })
        });
        self.tensors.changes = changes;
        if found.is_none() {
            let facts = self.unknown_facts(Source::Unread);
            self.add_version(handle, facts, &[]);
        }
        &mut self.tensor(handle).versions[found.unwrap_or(versions.len())]
    }

    fn add_version(&mut self, handle: Term, facts: Facts, path: &[Term]) {
        let version =
            Version { facts, path: path.to_vec(), time: self.tensors.changes(), data: None };
        self.tensor(handle).versions.push(version);
    }

    fn facts(&mut self, handle: Term, path: &[Term]) -> Facts {
        let Some([condition, then, otherwise]) = self.handle_choice(handle) else {
            return self.version(handle, path).facts;
        };
        let [a, b] = [then, otherwise].map(|it| self.facts(it, path));
        let shape = match a.shape == b.shape {
            true => a.shape,
            false => self.add_shape(Shape::Either { condition, sides: [a.shape, b.shape] }),
        };
        let layout = self.add_layout(Layout::Either { condition, sides: [a.layout, b.layout] });
        Facts { shape, layout, element: self.pool.ite(condition, a.element, b.element) }
    }

    fn identity(&mut self, handle: Term) -> Identity {
        let Some([_, then, otherwise]) = self.handle_choice(handle) else {
            return self.tensor(handle).identity;
        };
        let [then, otherwise] = [then, otherwise].map(|it| self.identity(it));
        if then == otherwise { then } else { Identity::Any }
    }

    fn is_defined(&mut self, handle: Term) -> Term {
        let Some([condition, then, otherwise]) = self.handle_choice(handle) else {
            return self.tensor(handle).is_defined;
        };
        let [then, otherwise] = [then, otherwise].map(|it| self.is_defined(it));
        self.pool.ite(condition, then, otherwise)
    }

    /// Gives a tensor the sizes and the strides of another.
    fn reshape(&mut self, handle: Term, like: Term, path: &[Term]) {
        let (facts, identity) = (self.facts(like, path), self.identity(handle));
        self.tensors.changes.push(Change { identity, path: path.to_vec() });
        if self.handle_choice(handle).is_none() {
            self.add_version(handle, facts, path);
        }
    }

    /// Whether a number is made from sizes and strides by plain arithmetic. If `is_sum`, nothing in
    /// it may be negative.
    fn is_of_extents(&mut self, term: Term, is_sum: bool) -> bool {
        let (mut has_extent, mut is_plain, mut constants) = (false, true, Vec::new());
        self.pool.walk([term], |part| {
            let is_extent = self.tensors.extents.contains(&part);
            has_extent |= is_extent;
            match self.pool.op(part) {
                _ if self.pool.sort(part) == Sort::Bool => return false,
                _ if self.pool.value(part).is_some() => constants.push(part),
                Op::Apply(_) => is_plain &= is_extent || !(is_sum || self.may_be_pointer(part)),
                Op::Add | Op::Mul if self.pool.sort(part) == Sort::Int => {}
                Op::NoSignedWrap | Op::ToSignedInt | Op::SignExtend | Op::SignedDiv | Op::Ite => {}
                Op::Add | Op::Sub | Op::Mul | Op::Div | Op::ZeroExtend | Op::ToInt => {
                    is_plain &= !is_sum;
                }
                _ => is_plain = false,
            }
            is_plain
        });
        let range = if is_sum { 0..1 << 30 } else { -(1 << 30)..1 << 30 };
        let is_small = |it| self.signed_constant(it).is_some_and(|it| range.contains(&it));
        has_extent && is_plain && constants.into_iter().all(is_small)
    }

    /// A 64-bit number as an `int`, if it is made from sizes. It is assumed to fit, as a signed sum
    /// is, and reports say so.
    pub fn narrow_extent(&mut self, term: Term) -> Option<Term> {
        let is_extended = matches!(self.pool.op(term), Op::SignExtend | Op::ZeroExtend);
        if self.tensors.extents.is_empty() || is_extended || !self.is_of_extents(term, false) {
            return None;
        }
        let number = self.pool.as_signed(term);
        Some(self.pool.make(Op::NoSignedWrap, Sort::Bv(32), &[number]))
    }

    /// The unknown size that a term is the narrow form of.
    pub fn narrowed_extent(&self, term: Term) -> Option<Term> {
        let [number] = self.pool.parts(term, Op::NoSignedWrap)?;
        let [extent] = self.pool.parts(number, Op::ToSignedInt)?;
        self.tensors.extents.contains(&extent).then_some(extent)
    }
}
