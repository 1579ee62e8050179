//! A kernel's arguments: a constant for each number in them, and a buffer for each pointer.

use super::access::store;
use super::emitter::Symbol;
use super::inliner::Callees;
use super::memories::{Memories, Origin, space};
use super::source_types::SourceType;
use super::stop::Step;
use super::thread::Thread;
use super::value::{Leaf, MemoryId, Pointer, Scalar, Target, Value, bytes_of, leaves, of_pointer};
use super::{Argument, Distance, NullArgument, PointerArgument, SameBuffer, ScalarArgument};
use crate::front::llvm::parse::{Body, Module, NodeId, Operation, Parameter, Passing, Type};
use crate::ir::{FunctionId, Op, Role, Sort};

#[derive(Default)]
pub(super) struct Arguments {
    /// What the kernel's code gets.
    pub values: Vec<Value>,
    /// What a launch can constrain.
    pub descriptions: Vec<Argument>,
}

/// A parameter, with what the debug information says of it.
struct Declared<'m, 't> {
    position: usize,
    parameter: &'m Parameter,
    name: String,
    variable: Option<NodeId>,
    ty: Option<SourceType<'m, 't>>,
}

/// The user's view of one scalar of a parameter.
struct Member {
    /// Such as `n` or `size.x`.
    name: String,
    is_signed: bool,
}

pub(super) fn supply(
    thread: &mut Thread,
    callees: &mut Callees,
    kernel: &Body,
    same_buffer: &[SameBuffer],
    nulls: &[PointerArgument],
) -> Step<Arguments> {
    let parameters = declarations(thread.memories().module, kernel);
    for parameter in &parameters {
        parameter.add_buffers(thread)?;
    }
    for pair in same_buffer {
        unite(&mut thread.points_to.memories, pair);
    }
    for &argument in nulls {
        if let Some(buffer) = buffer_of(thread.memories(), argument) {
            thread.points_to.memories.learn_passed_null(buffer);
        }
    }
    let mut arguments = Arguments::default();
    for declared in &parameters {
        let (mut value, description) = declared.argument(thread)?;
        if declared.parameter.passing != Passing::Direct {
            let (register, ty) = (declared.parameter.register, passed_type(declared.parameter));
            let host = callees.host_context();
            let original = thread.points_to.memories.allocate(host, register, ty.size());
            let original = Pointer::to(&mut thread.ir, Target::Memory(original));
            store(thread, &original, ty, &value)?;
            value = of_pointer(original);
        }
        arguments.values.push(value);
        arguments.descriptions.push(description);
    }
    Ok(arguments)
}

fn declarations<'m, 't>(module: &'m Module<'t>, kernel: &'m Body) -> Vec<Declared<'m, 't>> {
    // The debug information counts parameters from 1.
    let mut variables = vec![None; kernel.parameters.len()];
    for instruction in &kernel.blocks[Body::entry()].instructions {
        if let Operation::Declare { variable, .. } = instruction.operation
            && let Some(number) = module.node(variable).and_then(|node| node.number("arg"))
            && let Some(entry) = variables.get_mut((number as usize).wrapping_sub(1))
        {
            entry.get_or_insert(variable);
        }
    }
    let mut found = Vec::new();
    for (position, (parameter, variable)) in kernel.parameters.iter().zip(variables).enumerate() {
        let name = variable.and_then(|variable| module.variable_name(variable));
        let name = name.unwrap_or_else(|| kernel.registers[parameter.register].to_owned());
        let ty = variable.and_then(|variable| SourceType::of_variable(module, variable));
        found.push(Declared { position, parameter, name, variable, ty });
    }
    // The parameters of a pack have one name, and constants are told apart by their names.
    for pack in found.chunk_by_mut(|a, b| a.name == b.name).filter(|pack| pack.len() > 1) {
        for (index, declared) in pack.iter_mut().enumerate() {
            declared.name = format!("{}...[{index}]", declared.name);
        }
    }
    found
}

impl Declared<'_, '_> {
    fn pointer(&self, leaf: Leaf) -> PointerArgument {
        PointerArgument { position: self.position, offset: leaf.offset }
    }

    fn member(&self, leaf: Leaf) -> Member {
        let (name, offset) = (&self.name, leaf.offset);
        match self.ty.map(|whole| whole.part(offset, bytes_of(leaf.ty).into())) {
            Some(part) if offset == 0 || !part.path.is_empty() => {
                Member { name: format!("{name}{}", part.path), is_signed: part.ty.is_signed() }
            }
            _ if offset == 0 => Member { name: name.clone(), is_signed: false },
            _ => Member { name: format!("{name}+{offset}"), is_signed: false },
        }
    }

    /// Makes a memory for each pointer in it, unless an earlier walk did.
    fn add_buffers(&self, thread: &mut Thread) -> Step<()> {
        let memories = &mut thread.points_to.memories;
        for leaf in leaves(passed_type(self.parameter))? {
            let &Type::Pointer { address_space, .. } = leaf.ty else { continue };
            let origin = Origin::Argument(self.pointer(leaf));
            if memories.find(origin).is_some() {
                continue;
            }
            let pointer = self.ty.map(|whole| whole.part(leaf.offset, leaf.ty.size()).ty);
            let element = pointer.and_then(|pointer| pointer.base());
            let is_read_only = memories.is_constant_space(address_space);
            let id = memories.intern(origin);
            let buffer = &mut memories[id];
            buffer.name = Some(self.member(leaf).name);
            buffer.span = self.variable.and_then(|variable| thread.ir.locations.span(variable));
            buffer.space = space(address_space);
            buffer.is_read_only = is_read_only;
            buffer.layout = element.map(|element| element.buffer_layout()).unwrap_or_default();
        }
        Ok(())
    }

    fn argument(&self, thread: &mut Thread) -> Step<(Value, Argument)> {
        let Thread { ir, points_to, .. } = thread;
        let ty = passed_type(self.parameter);
        let (mut value, mut numbers) = (Value::new(), Vec::new());
        for leaf in leaves(ty)? {
            if let Some(buffer) = buffer_of(&points_to.memories, self.pointer(leaf)) {
                value.push(Scalar::Pointer(points_to.buffer(ir, buffer)));
                continue;
            }
            let member = self.member(leaf);
            let symbol = Symbol::named(member.name, Role::Input { signed: member.is_signed });
            let constant = ir.new_constant(symbol, Sort::Bv(leaf.ty.bits()));
            value.push(Scalar::Bits(ir.apply(constant, &[])));
            numbers.push(ScalarArgument { offset: leaf.offset, constant });
        }
        let description = match numbers[..] {
            _ if ty.is_pointer() => Argument::Pointer,
            [only] if ty.bits() > 0 => Argument::Scalar(only.constant),
            _ => Argument::Aggregate(numbers),
        };
        Ok((value, description))
    }
}

fn buffer_of(memories: &Memories, argument: PointerArgument) -> Option<MemoryId> {
    memories.find(Origin::Argument(argument))
}

fn unite(memories: &mut Memories, pair: &SameBuffer) {
    let Some(earlier) = buffer_of(memories, pair.earlier) else { return };
    let Some(later) = buffer_of(memories, pair.later) else { return };
    // A distance between parts says nothing of one between the wholes that are then united.
    let are_whole = [earlier, later].iter().all(|&it| memories.learned(it).alias.is_none());
    memories.unite(earlier, later, if are_whole { pair.distance } else { Distance::MultipleOf(1) });
}

/// The constant that says which multiple a pair's distance is, if the buffers were united so.
pub(super) fn distance_constant(thread: &mut Thread, pair: &SameBuffer) -> Option<FunctionId> {
    let memories = thread.memories();
    let (earlier, later) = (buffer_of(memories, pair.earlier)?, buffer_of(memories, pair.later)?);
    let alias = memories.learned(later).alias?;
    let Distance::MultipleOf(unit) = pair.distance else { return None };
    if alias.of != earlier || alias.start != pair.distance {
        return None;
    }
    let steps = thread.points_to.steps(&mut thread.ir, later, earlier, unit);
    if let Op::Apply(constant) = thread.ir.terms.op(steps) { Some(constant) } else { None }
}

pub(super) fn nulls(thread: &mut Thread) -> Vec<NullArgument> {
    let Thread { ir, points_to, .. } = thread;
    let mut found = Vec::new();
    for origin in points_to.memories.origins() {
        if let Origin::Argument(argument) = origin
            && let Some(buffer) = points_to.memories.find(origin)
            && points_to.may_be_null(buffer)
        {
            let is_null = points_to.is_equal_to(ir, buffer, Target::Null);
            if let Op::Apply(constant) = ir.terms.op(is_null) {
                let is_tested = points_to.is_tested_for_null(buffer);
                found.push(NullArgument { argument, constant, is_tested });
            }
        }
    }
    found
}

pub(crate) fn pointer_arguments(kernel: &Body) -> Vec<PointerArgument> {
    let mut found = Vec::new();
    for (position, parameter) in kernel.parameters.iter().enumerate() {
        for leaf in leaves(passed_type(parameter)).unwrap_or_default() {
            if leaf.ty.is_pointer() {
                found.push(PointerArgument { position, offset: leaf.offset });
            }
        }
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
