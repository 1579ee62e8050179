//! Presents an entry point to the shader machine, with its overrides and global variables.

use std::rc::Rc;

use naga::front::Typifier;
use naga::{AddressSpace, Handle};
use rustc_hash::{FxHashMap, FxHashSet};

use super::RULES;
use super::program::Program;
use crate::base::source::Span;
use crate::front::shader::{
    Binding, BuiltIn, Coherence, EntryPoint, Machine, Rules, Scalar, Step, Type, Value, Variable,
};
use crate::ir::{BlockId, Exit};

pub(super) struct Entry<'p> {
    pub program: &'p Program<'p>,
    /// Among the module's entry points.
    pub index: usize,
    pub span: Span,
}

#[derive(Default)]
pub(super) struct Globals {
    pub types: FxHashMap<Handle<naga::Type>, Rc<Type>>,
    pub overrides: FxHashMap<Handle<naga::Override>, Value>,
    pub variables: FxHashMap<Handle<naga::GlobalVariable>, Value>,
}

/// One inlined copy of a function.
pub(super) struct Frame<'p> {
    pub function: &'p naga::Function,
    pub types: &'p Typifier,
    pub arguments: Vec<Value>,
    pub locals: FxHashMap<Handle<naga::LocalVariable>, Value>,
    /// The expressions that a statement has evaluated.
    pub values: FxHashMap<Handle<naga::Expression>, Value>,
    pub on_break: Option<BlockId>,
    pub on_continue: Option<BlockId>,
    /// In the entry point, a return ends the invocation.
    pub on_return: Option<(BlockId, Variable)>,
}

pub(super) struct Reader<'p, 'a> {
    pub program: &'p Program<'p>,
    pub machine: &'p mut Machine<'a>,
    pub globals: Globals,
    /// With `None`, expressions are the module's own.
    pub frame: Option<Frame<'p>>,
}

impl Entry<'_> {
    fn entry_point(&self) -> &naga::EntryPoint {
        &self.program.module.entry_points[self.index]
    }
}

impl EntryPoint for Entry<'_> {
    type Globals = Globals;

    fn name(&self) -> &str {
        &self.entry_point().name
    }

    fn span(&self) -> Span {
        self.span
    }

    fn rules(&self) -> Rules {
        RULES
    }

    fn declare(&self, machine: &mut Machine) -> Step<Globals> {
        let (program, entry) = (self.program, self.entry_point());
        let mut reader = Reader { program, machine, globals: Globals::default(), frame: None };
        // naga adds overrides with no name, for the sizes that are expressions.
        for (handle, constant) in program.module.overrides.iter().filter(|it| it.1.name.is_some()) {
            if let Some(scalar) = reader.ty(constant.ty)?.component() {
                let value = reader.machine.specialisation(constant.name.as_deref(), 0, scalar);
                reader.globals.overrides.insert(handle, value);
            }
        }
        let mut size = entry.workgroup_size.map(|size| reader.machine.constant(Scalar::U32, size));
        for (size, expression) in
            size.iter_mut().zip(entry.workgroup_size_overrides.unwrap_or_default())
        {
            if let Some(expression) = expression {
                *size = reader.value(expression)?;
            }
        }
        reader.machine.declare_group_size(&size)?;
        // Another entry point may have another variable with the same binding.
        let functions = program.module.functions.iter().map(|it| it.1).chain([&entry.function]);
        let expressions = functions.flat_map(|it| it.expressions.iter());
        let named =
            FxHashSet::from_iter(expressions.filter_map(|(_, expression)| match expression {
                naga::Expression::GlobalVariable(variable) => Some(*variable),
                _ => None,
            }));
        for (handle, variable) in program.module.global_variables.iter() {
            let is_argument =
                matches!(variable.space, AddressSpace::Uniform | AddressSpace::Immediate);
            if is_argument || named.contains(&handle) {
                reader.go_to(program.module.global_variables.get_span(handle))?;
                let value = reader.global(variable)?;
                reader.globals.variables.insert(handle, value);
            }
        }
        Ok(reader.globals)
    }

    fn run(&self, machine: &mut Machine, globals: Globals) -> Step<()> {
        let (program, function) = (self.program, &self.entry_point().function);
        machine.location.span = self.span;
        let mut reader = Reader { program, machine, globals, frame: None };
        let arguments = Vec::from_iter(
            function.arguments.iter().map(|it| reader.input(it.binding.as_ref(), it.ty)),
        );
        reader.run_function(function, &program.entry_types[self.index], arguments, None)?;
        reader.machine.exit(Exit::Return);
        Ok(())
    }
}

impl Reader<'_, '_> {
    pub fn go_to(&mut self, span: naga::Span) -> Step<()> {
        if let Some(bytes) = span.to_range() {
            self.machine.location.span = self.program.expanded.span(bytes);
        }
        self.machine.count_step()
    }

    fn global(&mut self, variable: &naga::GlobalVariable) -> Step<Value> {
        let (name, ty) = (variable.name.as_deref().unwrap_or_default(), self.ty(variable.ty)?);
        let binding = variable
            .binding
            .as_ref()
            .map(|it| Binding::Descriptor { set: it.group, binding: it.binding });
        // WGSL has no release or acquire, so nothing orders different workgroups.
        let coherence = Coherence::Workgroup;
        Ok(Value::Pointer(match variable.space {
            AddressSpace::Private => {
                let pointer = self.machine.private_variable(name, &ty);
                let first = self.first_value(variable.init, &ty)?;
                self.machine.store(&pointer, &first)?;
                pointer
            }
            AddressSpace::WorkGroup => self.machine.workgroup_variable(name, &ty, None, true),
            AddressSpace::Uniform | AddressSpace::Immediate
                if let Some(block) = self.machine.argument_block(name, &ty, None) =>
            {
                block
            }
            AddressSpace::Uniform | AddressSpace::Immediate | AddressSpace::Storage { .. } => {
                self.machine.buffer(name, &ty, binding, coherence)
            }
            AddressSpace::Handle => self.machine.handle(name, &ty, binding, coherence),
            _ => return Ok(Value::Unknown),
        }))
    }

    /// A variable with no initialiser starts as zero.
    pub fn first_value(
        &mut self,
        initialiser: Option<Handle<naga::Expression>>,
        ty: &Type,
    ) -> Step<Value> {
        match initialiser {
            Some(expression) => self.value(expression),
            None => self.machine.zero(ty),
        }
    }

    /// A parameter of the entry point: a built-in, or a structure of them.
    fn input(&mut self, binding: Option<&naga::Binding>, ty: Handle<naga::Type>) -> Value {
        match (binding, &self.program.module.types[ty].inner) {
            (Some(&naga::Binding::BuiltIn(which)), _) => {
                built_in(which).map_or(Value::Unknown, |it| self.machine.built_in(it))
            }
            (None, naga::TypeInner::Struct { members, .. }) => {
                Value::composite(members.iter().map(|it| self.input(it.binding.as_ref(), it.ty)))
            }
            _ => Value::Unknown,
        }
    }
}

fn built_in(which: naga::BuiltIn) -> Option<BuiltIn> {
    Some(match which {
        naga::BuiltIn::LocalInvocationId => BuiltIn::LocalId,
        naga::BuiltIn::LocalInvocationIndex => BuiltIn::LocalIndex,
        naga::BuiltIn::GlobalInvocationId => BuiltIn::GlobalId,
        naga::BuiltIn::WorkGroupId => BuiltIn::GroupId,
        naga::BuiltIn::WorkGroupSize => BuiltIn::GroupSize,
        naga::BuiltIn::NumWorkGroups => BuiltIn::GroupCount,
        naga::BuiltIn::SubgroupId => BuiltIn::SubgroupId,
        naga::BuiltIn::SubgroupInvocationId => BuiltIn::SubgroupLane,
        naga::BuiltIn::SubgroupSize => BuiltIn::SubgroupSize,
        naga::BuiltIn::NumSubgroups => BuiltIn::SubgroupCount,
        _ => return None,
    })
}
