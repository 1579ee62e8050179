//! The built-in functions of the model of PyTorch. `clang/prelude/torch/core.h` declares them.

use indexmap::IndexSet;

use super::shapes::{LONG, Layout, LayoutId, MAX_RANK, Shape, ShapeId};
use super::{Facts, Identity, Tensor};
use crate::front::llvm::host::evaluate::sort_of;
use crate::front::llvm::host::lineage::Makings;
use crate::front::llvm::host::load::Wanted;
use crate::front::llvm::host::memory::{Cell, Source, State, Value};
use crate::front::llvm::host::walk::Walk;
use crate::front::llvm::parse::Type;
use crate::ir::{Op, Sort, Term};

const PREFIX: &str = "__racefree_tensor_";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::front::llvm::host) enum TensorCall {
    Rank,
    Size,
    Stride,
    Numel,
    IsContiguous,
    /// A test of the strides that is not followed.
    IsOtherwise,
    IsDefined,
    Element,
    Data,
    SameSizes,
    Make,
    Reshape,
    /// A tensor gets another's buffer. See [`Walk::data`].
    Move,
    Dispatch,
    /// It does nothing but perhaps throw.
    Check,
}

/// Where a new tensor's elements lie, given the tensor that it is made from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Storage {
    New,
    /// It is an undefined tensor.
    None,
    /// They start where the other's do.
    Same,
    /// Somewhere in the other's buffer.
    Inside,
    /// It is the other tensor if that is contiguous, or else a copy.
    SelfIfContiguous,
    /// It may be the other tensor, a view from its start, or a copy.
    SelfOrCopy,
    /// They start at a plain pointer.
    Borrowed,
}

const STORAGES: [Storage; 7] = [
    Storage::New,
    Storage::None,
    Storage::Same,
    Storage::Inside,
    Storage::SelfIfContiguous,
    Storage::SelfOrCopy,
    Storage::Borrowed,
];

/// The strides of a new tensor. Any other number says nothing of them.
const DENSE: u64 = 0;
const CONTIGUOUS: u64 = 1;
/// It is contiguous if the other tensor is.
const PRESERVED: u64 = 2;
const SAME_STRIDES: u64 = 3;

/// The kinds of a list of sizes: its numbers, the same with a -1 for what is left of the other
/// tensor's elements, or the sizes of a tensor.
const NUMBERS: u64 = 0;
const SIZES_OF: u64 = 1;
const NUMBERS_OR_REST: u64 = 3;

impl TensorCall {
    pub fn named(function: &str) -> Option<TensorCall> {
        Some(match function.strip_prefix(PREFIX)? {
            "rank" => TensorCall::Rank,
            "size" => TensorCall::Size,
            "stride" => TensorCall::Stride,
            "numel" => TensorCall::Numel,
            "is_contiguous" => TensorCall::IsContiguous,
            "is_otherwise" => TensorCall::IsOtherwise,
            "is_defined" => TensorCall::IsDefined,
            "element" => TensorCall::Element,
            "data" => TensorCall::Data,
            "same_sizes" => TensorCall::SameSizes,
            "make" => TensorCall::Make,
            "reshape" => TensorCall::Reshape,
            "move" => TensorCall::Move,
            "dispatch" => TensorCall::Dispatch,
            "check" => TensorCall::Check,
            _ => return None,
        })
    }
}

impl<'t> Walk<'_, 't> {
    /// Any of them may throw.
    pub fn tensor_call(
        &mut self,
        state: &mut State<'t>,
        call: TensorCall,
        arguments: &[Value<'t>],
        result: &Type,
    ) -> Value<'t> {
        let throws = self.may_throw(state);
        self.world.guesses.exceptions.extend(throws);
        let term = self.tensor_result(state, call, arguments);
        let term = term.filter(|&it| self.world.pool.sort(it) == sort_of(result));
        term.map_or_else(|| self.unknown(result), Value::Bits)
    }

    fn tensor_result(
        &mut self,
        state: &mut State<'t>,
        call: TensorCall,
        arguments: &[Value<'t>],
    ) -> Option<Term> {
        match (call, arguments) {
            (TensorCall::Check | TensorCall::Move, _) => return None,
            (TensorCall::Dispatch, [element]) => return Some(self.dispatched(state, element)),
            (TensorCall::Make, [from, storage, layout, element, sizes @ ..]) => {
                let storage = *STORAGES.get(self.constant(storage)? as usize)?;
                return Some(self.make(state, from, storage, layout, element, sizes));
            }
            (TensorCall::SameSizes, _) => {
                let (first, second) = arguments.split_at(arguments.len() / 2);
                let shapes = [self.listed(state, first, None)?, self.listed(state, second, None)?];
                return Some(self.world.have_same_sizes(shapes, &state.path));
            }
            _ => {}
        }
        let (handle, path) = (self.handle(arguments.first()?), &state.path[..]);
        let Facts { shape, layout, element } = self.world.facts(handle, path);
        let index = arguments.get(1).and_then(Value::term);
        Some(match call {
            TensorCall::Rank => self.world.rank(shape, path),
            TensorCall::Size => self.world.size(shape, index?, path),
            TensorCall::Stride => self.world.stride(shape, layout, index?, path),
            TensorCall::Numel => self.world.numel(shape, path),
            TensorCall::IsContiguous => self.world.is_contiguous(layout, path),
            TensorCall::IsOtherwise => {
                self.restricted.extend(self.world.doubt_layout(layout));
                return None;
            }
            TensorCall::IsDefined => self.world.is_defined(handle),
            TensorCall::Element => element,
            TensorCall::Data => self.data(handle, path),
            _ => {
                let like = self.handle(arguments.get(1)?);
                self.world.reshape(handle, like, path);
                return None;
            }
        })
    }

    fn handle(&mut self, value: &Value<'t>) -> Term {
        self.world.bits(value, self.pointer_sort())
    }

    /// A dispatch is taken to reach each of its types, so that every instance of a kernel is checked
    /// for the host's launch, and not for any.
    fn dispatched(&mut self, state: &State<'t>, element: &Value<'t>) -> Term {
        let pool = &self.world.pool;
        let is_free = |&it: &Term| {
            matches!(pool.op(it), Op::Apply(_))
                && !state.path.iter().any(|&condition| pool.contains(condition, it))
        };
        let free = element.term().filter(is_free);
        free.unwrap_or_else(|| self.world.unknown(Sort::Bv(8), "type", Source::Input))
    }

    /// A pointer with a term of its own, to the same place as another.
    fn alias(&mut self, pointer: Term) -> Term {
        let alias = self.world.unknown(self.pointer_sort(), "", Source::Input);
        let origin = self.world.origin(pointer);
        self.world.origins.insert(alias, origin);
        self.world.lineage.pointers.insert(alias);
        alias
    }

    /// It is never the handle's own term, which is kept where a plain pointer would fade. In a unit
    /// that may give one tensor another's buffer, it may lie in that of any.
    fn data(&mut self, handle: Term, path: &[Term]) -> Term {
        if self.program.moves_tensors() {
            let pointers: IndexSet<Term> = self.world.tensors.handles.clone();
            let makings = Makings { pointers, holders: Vec::new() };
            return self.world.made_from(makings, self.pointer_sort());
        }
        if let Some([condition, then, otherwise]) = self.world.handle_choice(handle) {
            let [then, otherwise] = [then, otherwise].map(|it| self.data(it, path));
            return self.world.choose_bits(condition, then, otherwise);
        }
        let version = self.world.version(handle, path);
        let (shape, known) = (version.facts.shape, version.data);
        known.unwrap_or_else(|| {
            let data = self.alias(handle);
            let is_empty = match self.world.sizes(shape, &[]) {
                Some(sizes) => {
                    let (pool, mut tests) = (&mut self.world.pool, Vec::new());
                    let zero = pool.constant(LONG, 0);
                    tests.extend(sizes.into_iter().map(|it| pool.eq(it, zero)));
                    pool.any(tests)
                }
                None => self.world.unknown(Sort::Bool, "is empty", Source::Unread),
            };
            self.world.tensors.empty.insert(data, is_empty);
            self.world.version(handle, path).data = Some(data);
            data
        })
    }

    /// `list` is a kind, an array, its length and a handle. `whole` is the shape whose elements a -1
    /// takes the rest of.
    fn listed(
        &mut self,
        state: &mut State<'t>,
        list: &[Value<'t>],
        whole: Option<ShapeId>,
    ) -> Option<ShapeId> {
        let [kind, array, length, handle] = list else { return None };
        let kind = self.constant(kind)?;
        if kind == SIZES_OF {
            let handle = self.handle(handle);
            return Some(self.world.facts(handle, &state.path).shape);
        }
        let length = self.constant(length).filter(|&it| it <= MAX_RANK as u64)?;
        let mut sizes = Vec::new();
        for index in 0..length {
            let offset = self.world.pool.int(index * 8);
            let place = self.advance(array, offset);
            let size =
                self.world.load(state, &place, Wanted { size: 8, is_pointer: false, name: "" });
            sizes.push(self.world.bits(&size, LONG));
        }
        let numel = match (kind, whole) {
            (NUMBERS, _) => None,
            (NUMBERS_OR_REST, Some(whole)) => self.fill_in_rest(&mut sizes, whole, &state.path),
            _ => return None,
        };
        Some(self.world.add_shape(Shape::Listed { sizes, numel }))
    }

    /// Replaces each size that may be -1. Gives the number of elements if there is one.
    fn fill_in_rest(&mut self, sizes: &mut [Term], whole: ShapeId, path: &[Term]) -> Option<Term> {
        let (world, mut numel) = (&mut self.world, None);
        for at in 0..sizes.len() {
            let size = sizes[at];
            if world.signed_constant(size) == Some(-1) {
                let all = *numel.insert(world.numel(whole, path));
                let others = world.product(&[&sizes[..at], &sizes[at + 1..]].concat());
                sizes[at] = world.pool.binary(Op::SignedDiv, all, others);
            } else if world.pool.value(size).is_none() && !world.is_of_extents(size, true) {
                let zero = world.pool.constant(LONG, 0);
                let is_rest = world.pool.binary(Op::SignedLess, size, zero);
                let rest = world.extent("size", 0, Source::Unread);
                sizes[at] = world.pool.ite(is_rest, rest, size);
            }
        }
        numel
    }

    fn new_layout(
        &mut self,
        kind: Option<u64>,
        other: Option<LayoutId>,
        path: &[Term],
    ) -> LayoutId {
        let world = &mut self.world;
        let is_contiguous = match (kind, other) {
            (Some(DENSE), _) => return world.add_layout(Layout::Dense),
            (Some(SAME_STRIDES), Some(other)) => return other,
            (Some(CONTIGUOUS), _) => world.pool.bool(true),
            (Some(PRESERVED), Some(other)) => world.is_contiguous(other, path),
            _ => world.pool.bool(false),
        };
        if world.pool.is(is_contiguous, 1) {
            return world.open_layout(is_contiguous, Source::Input);
        }
        let is_anyway = world.unknown(Sort::Bool, "is contiguous", Source::Unread);
        let is_contiguous = world.pool.or(is_contiguous, is_anyway);
        world.open_layout(is_contiguous, Source::Unread)
    }

    fn make(
        &mut self,
        state: &mut State<'t>,
        from: &Value<'t>,
        storage: Storage,
        layout: &Value<'t>,
        element: &Value<'t>,
        sizes: &[Value<'t>],
    ) -> Term {
        let size = u64::from(self.module.pointer_bits(0) / 8);
        let variable = self.world.untracked(&Cell { size, value: from.clone() });
        self.world.escape(from);
        let from = variable.unwrap_or_else(|| self.handle(from));
        let is_tensor = storage != Storage::Borrowed && self.world.pool.value(from).is_none();
        let other = is_tensor.then(|| self.world.facts(from, &state.path));
        let is_contiguous = other.map(|it| self.world.is_contiguous(it.layout, &state.path));
        if storage == Storage::SelfIfContiguous
            && is_contiguous.is_some_and(|it| self.world.pool.is(it, 1))
        {
            return from;
        }
        let shape = self.listed(state, sizes, other.map(|it| it.shape));
        let shape = shape.unwrap_or_else(|| self.world.open_shape(Source::Unread, None));
        self.refuse_negative_sizes(state, shape);
        // A dense tensor hands its very strides to one with its sizes.
        let is_like_dense = other.is_some_and(|it| {
            it.shape == shape && matches!(self.world.tensors.layouts[it.layout], Layout::Dense)
        });
        let kind = self
            .constant(layout)
            .map(|it| if it == PRESERVED && is_like_dense { DENSE } else { it });
        let layout = self.new_layout(kind, other.map(|it| it.layout), &state.path);
        let facts = Facts { shape, layout, element: self.world.bits(element, Sort::Bv(8)) };

        let handle = match storage {
            Storage::New | Storage::None => self.new_storage(),
            Storage::Same | Storage::Borrowed => self.alias(from),
            Storage::Inside => {
                let inside = self.world.anywhere_in_buffer(from);
                self.alias(inside)
            }
            Storage::SelfIfContiguous | Storage::SelfOrCopy => {
                let is_self = is_contiguous.filter(|_| storage == Storage::SelfIfContiguous);
                let is_self =
                    is_self.unwrap_or_else(|| self.world.unknown(Sort::Bool, "", Source::Unread));
                let copy = self.new_storage();
                let either = self.world.choose_bits(is_self, from, copy);
                self.alias(either)
            }
        };
        let identity = match storage {
            Storage::SelfIfContiguous | Storage::SelfOrCopy => self.world.identity(from),
            _ => Identity::Made(handle),
        };
        let is_defined = self.world.pool.bool(storage != Storage::None);
        self.world.tensors.handles.insert(handle);
        self.world
            .tensors
            .all
            .insert(handle, Tensor { identity, is_defined, versions: Vec::new() });
        self.world.add_version(handle, facts, &[]);
        handle
    }

    fn new_storage(&mut self) -> Term {
        let buffer = self.new_buffer();
        self.world.escapes.device_buffers.insert(buffer);
        buffer
    }

    /// PyTorch throws at a negative size.
    fn refuse_negative_sizes(&mut self, state: &mut State<'t>, shape: ShapeId) {
        let Shape::Listed { sizes, .. } = self.world.tensors.shapes[shape].clone() else { return };
        for size in sizes {
            let zero = self.world.pool.constant(LONG, 0);
            let is_valid = self.world.pool.at_most(Op::SignedLess, zero, size);
            let is_plain = self.world.pool.value(size).is_some()
                || self.world.is_unread(size)
                || self.world.is_of_extents(size, true);
            if !is_plain && !state.path.contains(&is_valid) {
                state.path.push(is_valid);
            }
        }
    }
}
