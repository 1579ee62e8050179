//! The start of a kernel: its arguments, and the ids and sizes of its launch.

use super::emit::{Lowering, Step};
use super::facts::{MemoryId, Origin};
use super::outline::Outline;
use super::value::{Scalar, Value, bytes_of, leaves, of_pointer};
use super::{Argument, Distance, PointerArgument, SameBuffer};
use crate::front::llvm::parse::{
    Body, Function, Label, NodeId, Operation, Parameter, Passing, Type,
};
use crate::ir::{
    Assumption, Exit, FunctionId, Id, Op, Precondition, PreconditionOrigin, Sort, Space, Term,
};

const DEFAULT_WARP: u32 = 32;

/// Something that has a value in each of three dimensions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    LocalId,
    GroupId,
    GroupSize,
    NumGroups,
    GlobalId,
    GlobalSize,
    GlobalOffset,
}

impl<'m, 't> Lowering<'m, 't> {
    /// Walks the whole kernel once.
    pub fn run(
        &mut self,
        kernel: &'m Function<'t>,
        axioms: &[&'m Function<'t>],
    ) -> Step<Vec<Argument>> {
        let outline = self.outline(kernel)?;
        let variables = self.parameter_variables(&outline);
        for (position, parameter) in outline.body.parameters.iter().enumerate() {
            let name = outline.body.registers[parameter.register];
            self.describe_buffers(position, parameter, name, variables[position])?;
        }
        for &SameBuffer { earlier, later, distance } in self.request.same_buffer {
            if let [Some(a), Some(b)] = [earlier, later].map(|argument| self.buffer_of(argument)) {
                // A distance between parts says nothing of one between the wholes that are then
                // united.
                let are_whole =
                    [a, b].iter().all(|&buffer| self.facts.memories[buffer].alias.is_none());
                self.facts.unite(a, b, if are_whole { distance } else { Distance::MultipleOf(1) });
            }
        }
        let (mut values, mut arguments) = (Vec::new(), Vec::new());
        for (position, parameter) in outline.body.parameters.iter().enumerate() {
            let name = outline.body.registers[parameter.register];
            let (value, argument) =
                self.argument(position, parameter, name, variables[position])?;
            values.push(value);
            arguments.push(argument);
        }
        for axiom in axioms {
            self.path.ghost = true;
            if let [holds] = &self.inline(axiom, Vec::new())?[..] {
                let holds = self.bits(holds, Sort::Bool);
                self.trust(Assumption::Annotation("__axiom"));
                self.require(holds);
            }
            self.path.ghost = false;
        }
        self.inline(kernel, values)?;
        self.end_path(Exit::Return);
        self.list_buffer_assumptions();
        Ok(arguments)
    }

    fn buffer_of(&self, (position, offset): PointerArgument) -> Option<MemoryId> {
        self.facts.find(Origin::Argument(position, offset))
    }

    pub fn argument_distances(&mut self) -> Vec<(SameBuffer, FunctionId)> {
        let request = self.request;
        let distance = |pair: &SameBuffer| {
            let buffer = self.buffer_of(pair.later)?;
            let alias = self.facts.memories[buffer]
                .alias
                .filter(|it| Some(it.of) == self.buffer_of(pair.earlier))?;
            let Distance::MultipleOf(unit) = alias.start else { return None };
            (alias.start == pair.distance).then_some(())?;
            let steps = self.steps(buffer, alias.of, unit);
            if let Op::Apply(function) = self.terms.op(steps) {
                Some((*pair, function))
            } else {
                None
            }
        };
        request.same_buffer.iter().filter_map(distance).collect()
    }

    /// The variable of each parameter in the debug information.
    fn parameter_variables(&self, outline: &Outline) -> Vec<Option<NodeId>> {
        let mut found = vec![None; outline.body.parameters.len()];
        for instruction in &outline.body.blocks[Label::new(0)].instructions {
            if let Operation::Declare { variable, .. } = instruction.operation
                && let Some(number) = self.module.node(variable).and_then(|node| node.number("arg"))
                && let Some(entry) = found.get_mut((number as usize).wrapping_sub(1))
            {
                entry.get_or_insert(variable);
            }
        }
        found
    }

    /// The user's name for a scalar of a parameter, and whether it is signed.
    fn describe_part(
        &self,
        fallback: &str,
        variable: Option<NodeId>,
        offset: u64,
        ty: &Type,
    ) -> (String, bool) {
        let name = self.variable_name(variable).unwrap_or_else(|| fallback.to_owned());
        match self.source_type(variable).map(|whole| whole.part(offset, bytes_of(ty).into())) {
            Some(part) if offset == 0 || !part.path.is_empty() => {
                (name + &part.path, part.ty.is_signed())
            }
            _ if offset == 0 => (name, false),
            _ => (format!("{name}+{offset}"), false),
        }
    }

    /// Makes a memory for each pointer in a parameter.
    fn describe_buffers(
        &mut self,
        position: usize,
        parameter: &Parameter,
        name: &str,
        variable: Option<NodeId>,
    ) -> Step<()> {
        for (offset, ty) in leaves(passed_type(parameter))? {
            let (&Type::Pointer { address_space, .. }, origin) =
                (ty, Origin::Argument(position, offset))
            else {
                continue;
            };
            if self.facts.find(origin).is_some() {
                continue;
            }
            let element = self
                .source_type(variable)
                .and_then(|whole| whole.part(offset, ty.size()).ty.base());
            let (name, span) = (
                self.describe_part(name, variable, offset, ty).0,
                variable.and_then(|v| self.locate(v).0),
            );
            let (space, id) = (self.space(address_space), self.facts.memory(origin));
            let memory = &mut self.facts.memories[id];
            (memory.name, memory.span, (memory.space, memory.read_only)) = (name, span, space);
            memory.layout = element.map(|element| element.layout(true)).unwrap_or_default();
        }
        Ok(())
    }

    fn argument(
        &mut self,
        position: usize,
        parameter: &Parameter,
        name: &str,
        variable: Option<NodeId>,
    ) -> Step<(Value, Argument)> {
        let (ty, mut value, mut scalars) = (passed_type(parameter), Value::new(), Vec::new());
        for (offset, leaf) in leaves(ty)? {
            if let Some(buffer) = self.facts.find(Origin::Argument(position, offset)) {
                value.push(Scalar::Pointer(self.buffer(buffer)));
                continue;
            }
            let (name, signed) = self.describe_part(name, variable, offset, leaf);
            let (function, term) = self.input(name, Sort::Bv(leaf.bits()), signed);
            value.push(Scalar::Bits(term));
            scalars.push((offset, function));
        }
        let argument = match scalars[..] {
            _ if ty.is_pointer() => Argument::Pointer,
            [(_, only)] if ty.bits() > 0 => Argument::Scalar(only),
            _ => Argument::Aggregate(scalars),
        };
        if parameter.passing != Passing::Direct {
            let host = self.facts.context(None, (Label::new(0), 0), "");
            let original = self.allocate(host, parameter.register, ty.size());
            self.store(&original, ty, &value)?;
            value = of_pointer(original);
        }
        Ok((value, argument))
    }

    fn list_buffer_assumptions(&mut self) {
        let is_argument =
            |id: &MemoryId| matches!(self.facts.memories[*id].origin, Origin::Argument(..));
        let used: Vec<MemoryId> = self.objects.iter().copied().filter(is_argument).collect();
        if used.len() > 1 {
            self.trust(Assumption::ArgumentsAreDisjoint);
        }
        if used.iter().any(|&id| !self.facts.memories[id].nullable) {
            self.trust(Assumption::ArgumentsAreNotNull);
        }
        if !used.is_empty() {
            self.trust(Assumption::BuffersAreLargeEnough);
        }
        for id in self.objects.clone() {
            let memory = &self.facts.memories[id];
            let assumption = match memory.origin {
                Origin::Global(_)
                    if !used.is_empty()
                        && memory.space == Space::Global
                        && memory.table.is_none() =>
                {
                    Assumption::NoArgumentPointsInto { global: memory.name.clone() }
                }
                Origin::Pointee(holder, Some(_)) => {
                    Assumption::StoredPointersAreDisjoint { holder: self.memory_name(holder) }
                }
                Origin::Pointee(holder, None) => {
                    Assumption::StoredPointersAreValid { holder: self.memory_name(holder) }
                }
                _ => continue,
            };
            self.trust(assumption);
        }
    }

    /// An id or a size in a dimension below 3, in the launch's own sort.
    pub fn extent(&mut self, extent: Extent, dimension: usize) -> Term {
        let functions = match extent {
            Extent::LocalId => {
                self.reads.local[dimension] = true;
                self.grid.local_id
            }
            Extent::GroupId => {
                self.reads.group[dimension] = true;
                self.grid.group_id
            }
            Extent::GroupSize => self.grid.group_size,
            Extent::NumGroups => self.grid.num_groups,
            Extent::GlobalOffset => {
                let offsets =
                    self.request.input.launch.global_offset.as_deref().unwrap_or_default();
                return self
                    .terms
                    .constant(self.id_sort(), offsets.get(dimension).copied().unwrap_or(0));
            }
            Extent::GlobalSize => return self.times_group_size(Extent::NumGroups, dimension),
            Extent::GlobalId => {
                let first = self.times_group_size(Extent::GroupId, dimension);
                let rest = [Extent::LocalId, Extent::GlobalOffset]
                    .map(|extent| self.extent(extent, dimension));
                return rest
                    .into_iter()
                    .fold(first, |sum, term| self.terms.binary(Op::Add, sum, term));
            }
        };
        self.terms.make(Op::Apply(functions[dimension]), self.id_sort(), &[])
    }

    fn times_group_size(&mut self, extent: Extent, dimension: usize) -> Term {
        let (groups, size) =
            (self.extent(extent, dimension), self.extent(Extent::GroupSize, dimension));
        self.terms.binary(Op::Mul, groups, size)
    }

    pub fn id_sort(&self) -> Sort {
        self.functions[self.grid.local_id[0]].result
    }

    /// An id or a size in any dimension. Past the third, a size is 1 and anything else is 0.
    pub fn extent_at(&mut self, extent: Extent, dimension: Term) -> Term {
        let is_size = matches!(extent, Extent::GroupSize | Extent::NumGroups | Extent::GlobalSize);
        let mut value = self.terms.constant(self.id_sort(), u8::from(is_size));
        for candidate in (0..3).rev() {
            let is_it = self.equals(dimension, candidate);
            if !self.terms.is(is_it, 0) {
                let then = self.extent(extent, candidate);
                value = self.terms.ite(is_it, then, value);
            }
        }
        value
    }

    /// `x + X * (y + Y * z)` for some ids and their sizes. It counts as reading the ids in x alone.
    pub fn flatten(&mut self, id: Extent, size: Extent) -> Term {
        let own = |this: &mut Self, dimension| {
            let (value, offset) =
                (this.extent(id, dimension), this.extent(Extent::GlobalOffset, dimension));
            if id == Extent::GlobalId { this.terms.binary(Op::Sub, value, offset) } else { value }
        };
        let x = own(self, 0);
        let reads = self.reads;
        let ids = [x, own(self, 1)];
        let flat = ids.into_iter().enumerate().rfold(own(self, 2), |above, (dimension, id)| {
            let size = self.extent(size, dimension);
            let rows = self.terms.binary(Op::Mul, size, above);
            self.terms.binary(Op::Add, id, rows)
        });
        self.reads = reads;
        flat
    }

    pub fn threads_in_group(&mut self) -> Term {
        let [x, y, z] = [0, 1, 2].map(|dimension| self.extent(Extent::GroupSize, dimension));
        let plane = self.terms.binary(Op::Mul, x, y);
        self.terms.binary(Op::Mul, plane, z)
    }

    pub fn warp_width(&self) -> u32 {
        self.request.input.sub_group_size.unwrap_or(DEFAULT_WARP).max(1)
    }

    /// The thread's lane if `op` is [`Op::Rem`], and its warp if that is [`Op::Div`].
    pub fn in_warps(&mut self, op: Op) -> Term {
        let flat = self.flatten(Extent::LocalId, Extent::GroupSize);
        let width = self.like(flat, self.warp_width());
        self.terms.binary(op, flat, width)
    }

    /// OpenCL's `get_work_dim()`.
    pub fn rank(&mut self) -> Term {
        let launch = &self.request.input.launch;
        if let Some(sizes) = launch.num_groups.as_ref().or(launch.global_size.as_ref()) {
            return self.terms.constant(Sort::Bv(32), sizes.len());
        }
        let rank = self.named_input("get_work_dim()", Sort::Bv(32), false);
        let (less_one, three) = (self.terms.offset(rank, -1), self.like(rank, 3));
        self.preconditions.push(Precondition {
            condition: self.terms.less(less_one, three),
            origin: PreconditionOrigin::Other,
        });
        rank
    }
}

pub(crate) fn pointer_arguments(kernel: &Body) -> Vec<PointerArgument> {
    let mut found = Vec::new();
    for (position, parameter) in kernel.parameters.iter().enumerate() {
        let pointers =
            leaves(passed_type(parameter)).into_iter().flatten().filter(|(_, ty)| ty.is_pointer());
        found.extend(pointers.map(|(offset, _)| (position, offset)));
    }
    found
}

/// The type of what a parameter hands over.
fn passed_type(parameter: &Parameter) -> &Type {
    match &parameter.passing {
        Passing::Direct => &parameter.ty,
        Passing::Copy(ty) | Passing::Result(ty) => ty,
    }
}
