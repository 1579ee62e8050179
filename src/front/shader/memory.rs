//! The pieces of memory that a shader declares. Each becomes an object.
//!
//! A binding is one object, however many variables view it and as whatever types. Offsets count
//! bytes, and a cell is as wide as all the accesses allow.

use std::rc::Rc;

use dashu_int::IBig;
use rustc_hash::FxHashSet;

use super::types::Leaf;
use super::value::{MAX_LEAVES, Root, gcd};
use super::{Class, Classes, Count, Kind, Machine, Pointer, Step, Type, unsupported};
use crate::base::source::Span;
use crate::ir::{
    Action, Assumption, Builder, Field, Fill, FillSize, FunctionId, Id, Kernel, Layout, Mode,
    Object, ObjectId, Op, Role, Scope, Sort, Space, Table, Term,
};

/// The memories are the kernel's objects, in the same order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct MemoryId(pub usize);

/// Among which invocations synchronisation orders an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::front) enum Coherence {
    Private,
    /// It depends on something that we do not follow.
    Doubtful,
    /// The workgroup, since the source language says so. SPIR-V itself does not.
    ByLanguage,
    Workgroup,
    Device,
}

/// What makes two variables one memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::front) enum Binding {
    Descriptor {
        set: u32,
        binding: u32,
    },
    /// The blocks in workgroup memory that have a layout, which all start at one address.
    WorkgroupBlocks,
    /// The argument that holds its address.
    Address(FunctionId),
}

pub(super) struct Memory {
    name: String,
    span: Span,
    pub space: Space,
    pub class: Classes,
    binding: Option<Binding>,
    layout: Layout,
    length: Option<IBig>,
    is_zeroed: bool,
    /// The greatest common divisor of the offsets and the sizes of its accesses.
    cell: IBig,
    /// That of its first atomic.
    atomic_size: Option<u32>,
    /// The least and the greatest, among the accesses that are not atomic.
    coherence: Option<[Coherence; 2]>,
}

#[derive(Default)]
pub(super) struct Memories(pub Vec<Memory>);

impl Memory {
    pub fn note_bytes(&mut self, bytes: &IBig) {
        self.cell = gcd(&self.cell, bytes);
    }

    pub fn note_coherence(&mut self, own: Coherence) {
        let [least, most] = self.coherence.unwrap_or([own; 2]);
        self.coherence = Some([least.min(own), most.max(own)]);
    }

    pub fn admits_atomic(&mut self, size: u32) -> bool {
        *self.atomic_size.get_or_insert(size) == size || !self.layout.has_aliases
    }

    fn scope(&self) -> Option<Scope> {
        match self.coherence.map_or(Coherence::Device, |[least, _]| least) {
            _ if self.space == Space::Private => Some(Scope::Grid),
            Coherence::Private | Coherence::Doubtful => None,
            Coherence::Device if self.class != Classes::IMAGES => Some(Scope::Grid),
            _ if self.space == Space::Shared => Some(Scope::Grid),
            _ => Some(Scope::Group),
        }
    }

    /// Images have a layout of their own.
    pub fn set_layout(&mut self, layout: Layout) {
        self.layout = Layout { has_aliases: self.layout.has_aliases, ..layout };
    }
}

impl Machine<'_> {
    pub fn buffer(
        &mut self,
        name: &str,
        ty: &Rc<Type>,
        binding: Option<Binding>,
        coherence: Coherence,
    ) -> Pointer {
        Pointer { coherence, ..self.memory(name, ty, Space::Global, Classes::BUFFERS, binding) }
    }

    /// The buffer at a device address, which must be an argument, or an argument plus an offset.
    /// Each such argument has a buffer of its own.
    pub fn buffer_at(
        &mut self,
        address: Term,
        ty: &Rc<Type>,
        coherence: Coherence,
    ) -> Step<Pointer> {
        let terms = &self.ir.terms;
        let argument = |term| match terms.op(term) {
            Op::Apply(it)
                if terms.operands(term).is_empty()
                    && matches!(self.ir.functions[it].role, Role::Input { .. }) =>
            {
                Some(it)
            }
            _ => None,
        };
        let (base, offset) = match terms.parts(address, Op::Add) {
            Some([a, b]) if argument(b).is_none() => (argument(a), Some(b)),
            Some([a, b]) if argument(a).is_none() => (argument(b), Some(a)),
            _ => (argument(address), None),
        };
        let Some(base) = base else {
            return unsupported("a buffer address that is not an argument");
        };
        let name = self.ir.functions[base].name.clone();
        let mut pointer = self.buffer(&name, ty, Some(Binding::Address(base)), coherence);
        if let Some(offset) = offset {
            self.advance(&mut pointer.offset, offset, &IBig::ONE, None);
        }
        Ok(pointer)
    }

    /// An image or a sampler, or an array of them.
    pub fn handle(
        &mut self,
        name: &str,
        ty: &Rc<Type>,
        binding: Option<Binding>,
        coherence: Coherence,
    ) -> Pointer {
        Pointer { coherence, ..self.memory(name, ty, Space::Global, Classes::IMAGES, binding) }
    }

    pub fn workgroup_variable(
        &mut self,
        name: &str,
        ty: &Rc<Type>,
        binding: Option<Binding>,
        is_zeroed: bool,
    ) -> Pointer {
        let pointer = self.memory(name, ty, Space::Shared, Classes::WORKGROUP, binding);
        if let Root::Memory(MemoryId(index)) = pointer.root {
            self.memories.0[index].is_zeroed |= is_zeroed && binding.is_none();
        }
        Pointer { coherence: Coherence::Workgroup, ..pointer }
    }

    pub(super) fn memory(
        &mut self,
        name: &str,
        ty: &Rc<Type>,
        space: Space,
        class: Classes,
        binding: Option<Binding>,
    ) -> Pointer {
        let memories = &mut self.memories.0;
        let same = memories
            .iter()
            .position(|it| binding.is_some() && (it.binding, it.class) == (binding, class));
        let index = same.unwrap_or(memories.len());
        if let Some(memory) = memories.get_mut(index) {
            (memory.layout.has_aliases, memory.length) = (true, None);
        } else {
            let (name, layout) = shown(name, ty);
            let is_sized = ty.leaves < u64::MAX && class != Classes::IMAGES;
            memories.push(Memory {
                name,
                span: self.location.span,
                space,
                class,
                binding,
                layout,
                length: is_sized.then(|| ty.size.clone()),
                is_zeroed: false,
                cell: IBig::ZERO,
                atomic_size: None,
                coherence: None,
            });
        }
        Pointer::to(Root::Memory(MemoryId(index)), ty.clone(), Coherence::Private)
    }

    pub(super) fn name_of(&self, pointer: &Pointer) -> &str {
        match pointer.root {
            Root::Memory(MemoryId(index)) => &self.memories.0[index].name,
            Root::Cells(_) => "a variable",
        }
    }
}

/// How reports and preconditions name a variable and its elements. A block with one member goes by
/// that member.
fn shown(name: &str, mut ty: &Type) -> (String, Layout) {
    let mut name = name.to_owned();
    while let Kind::Struct(members) = &ty.kind
        && let [only] = &members[..]
        && only.offset.is_zero()
    {
        // Compilers make up such names for the members of the blocks that they add.
        if name.is_empty() || !only.name.starts_with(['@', '_']) {
            name = format!("{name}.{}", only.name).trim_start_matches('.').to_owned();
        }
        ty = &only.ty;
    }
    let mut layout = Layout { unit_bits: 8, scalar: true, ..Layout::default() };
    let mut bytes = ty.size.clone();
    while let Kind::Sequence { element, count: Count::Elements(_) | Count::Unknown, stride } =
        &ty.kind
    {
        if !std::mem::take(&mut layout.scalar) {
            layout
                .inner_dimensions
                .push(u64::try_from(&bytes / stride.clone().max(IBig::ONE)).unwrap_or(1));
        }
        (ty, bytes) = (element, stride.clone());
    }
    layout.element_bits = u32::try_from(bytes * 8).unwrap_or(u32::MAX - 7);
    match &ty.kind {
        Kind::Scalar(scalar) if scalar.class.is_integer() && layout.element_bits == scalar.bits => {
            layout.is_signed = Some(scalar.class == Class::Signed);
        }
        Kind::Scalar(_) => {}
        _ => layout.fields = fields(ty),
    }
    (name, layout)
}

fn fields(ty: &Type) -> Vec<Field> {
    if ty.leaves > MAX_LEAVES {
        return Vec::new();
    }
    let integers = ty.list_leaves().into_iter().filter(|leaf| leaf.scalar.class.is_integer());
    let field = |leaf: Leaf| {
        let (size, is_signed) = (leaf.scalar.bytes(), leaf.scalar.class == Class::Signed);
        Some(Field { offset: leaf.offset.try_into().ok()?, path: leaf.path, size, is_signed })
    };
    integers.filter_map(field).collect()
}

impl Memories {
    /// Adds the objects, once all the accesses are known.
    pub fn declare(&self, ir: &mut Builder) {
        for memory in &self.0 {
            let stride = u32::try_from(&memory.cell).ok().filter(|&bytes| bytes > 0).unwrap_or(1);
            ir.object(Object {
                name: memory.name.clone(),
                span: Some(memory.span),
                space: memory.space,
                sort: Sort::map(Sort::Int, Sort::Bv(8 * stride)).expect("a cell is a scalar"),
                stride,
                length: memory.length.clone(),
                layout: memory.layout.clone(),
                is_distributed: false,
                is_volatile: false,
                coherence: memory.scope(),
                fill: memory
                    .is_zeroed
                    .then_some(Fill { cell: IBig::ZERO, size: FillSize::Bytes(u64::MAX) }),
            });
        }
    }

    /// The memories that invocations share, and that some statement writes.
    fn written(&self, kernel: &Kernel) -> impl Iterator<Item = (ObjectId, &Memory)> {
        let accesses = kernel.actions().flat_map(|(_, action)| action.accesses());
        let written: FxHashSet<ObjectId> =
            accesses.filter_map(|(object, mode)| (mode == Mode::Write).then_some(object)).collect();
        let all = self.0.iter().enumerate().map(|(index, memory)| (ObjectId::new(index), memory));
        all.filter(move |(id, memory)| written.contains(id) && memory.space != Space::Private)
    }

    /// For each object whose accesses a barrier can and must order, its storage class.
    pub fn ordered_classes(&self, kernel: &Kernel) -> Table<ObjectId, Classes> {
        let mut classes = kernel.objects.map(|_| Classes::NONE);
        for (id, memory) in self.written(kernel) {
            classes[id] = memory.class.when(memory.scope().is_some());
        }
        classes
    }

    /// Whether synchronisation may order some accesses that the objects say it does not.
    pub fn has_doubtful_coherence(&self, kernel: &Kernel) -> bool {
        let mut ranges = self.written(kernel).filter_map(|(_, memory)| memory.coherence);
        ranges.any(|[least, most]| least <= Coherence::Doubtful && most >= Coherence::Doubtful)
    }

    pub fn list_assumptions(&self, kernel: &mut Kernel) {
        let orders_global = kernel.actions().any(|(_, action)| {
            matches!(action, Action::Barrier(it) if kernel.terms.is(it.orders_global, 1))
        });
        let is_by_language =
            |memory: &Memory| memory.coherence.is_some_and(|it| it[0] == Coherence::ByLanguage);
        let writes_binding = self.written(kernel).any(|(_, memory)| memory.space == Space::Global);
        let each = [
            (true, Assumption::IndicesAreInBounds),
            (writes_binding, Assumption::BindingsAreDisjoint),
            (
                orders_global && self.written(kernel).any(|it| is_by_language(it.1)),
                Assumption::GroupsAreCoherent,
            ),
        ];
        kernel.assumptions.extend(each.into_iter().filter_map(|(holds, it)| holds.then_some(it)));
    }
}
