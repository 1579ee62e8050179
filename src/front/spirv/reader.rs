//! Presents a module's entry point to the shader machine, and keeps what each id stands for.

use std::rc::Rc;

use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, Op};
use rustc_hash::FxHashMap;

use super::binary::{Id, Instruction};
use super::module::Module;
use crate::base::source::Span;
use crate::front::shader::{
    EntryPoint, Machine, Rules, Scalar, Step, Type, Value, invalid, unsupported,
};
use crate::ir::Exit;

pub(super) struct Entry<'m> {
    pub module: &'m Module<'m>,
    pub places: &'m [Span],
    pub name: String,
    pub function: Id,
    pub rules: Rules,
}

#[derive(Default)]
pub(super) struct Globals {
    pub types: FxHashMap<Id, Rc<Type>>,
    pub values: FxHashMap<Id, Value>,
    /// By their `SpecId`.
    pub specialisations: FxHashMap<u32, Value>,
}

pub(super) struct Reader<'r, 'a> {
    pub entry: &'r Entry<'r>,
    pub module: &'r Module<'r>,
    pub machine: &'r mut Machine<'a>,
    pub globals: Globals,
    /// The function that is being lowered, if any is.
    pub frame: Option<super::flow::Frame>,
}

impl EntryPoint for Entry<'_> {
    type Globals = Globals;

    fn name(&self) -> &str {
        &self.name
    }

    fn span(&self) -> Span {
        let function = &self.module.functions[&self.function];
        self.places[function.declaration.index]
    }

    fn rules(&self) -> Rules {
        self.rules
    }

    fn declare(&self, machine: &mut Machine) -> Step<Globals> {
        if let Some(instruction) = self.module.unread {
            return unsupported(format!("`{}`", instruction.name()));
        }
        let globals = Globals::default();
        let mut reader = Reader { entry: self, module: self.module, machine, globals, frame: None };
        for instruction in &self.module.globals {
            reader.go_to(instruction)?;
            reader.declare(instruction)?;
        }
        reader.declare_group_size()?;
        Ok(reader.globals)
    }

    fn run(&self, machine: &mut Machine, globals: Globals) -> Step<()> {
        let mut reader = Reader { entry: self, module: self.module, machine, globals, frame: None };
        reader.run_function(&self.module.functions[&self.function], Vec::new(), None)?;
        reader.machine.exit(Exit::Return);
        Ok(())
    }
}

impl Reader<'_, '_> {
    pub fn go_to(&mut self, instruction: &Instruction) -> Step<()> {
        self.machine.location.span = self.entry.places[instruction.index];
        self.machine.count_step()
    }

    pub fn ty(&self, id: Id) -> Step<Rc<Type>> {
        self.globals
            .types
            .get(&id)
            .cloned()
            .map_or_else(|| invalid(format!("%{id} is not a type")), Ok)
    }

    pub fn result_type(&self, instruction: &Instruction) -> Step<Rc<Type>> {
        self.ty(instruction.ty.unwrap_or_default())
    }

    /// The id of a value's type.
    pub fn type_id(&self, value: Id) -> Id {
        self.module.definitions.get(&value).and_then(|it| it.ty).unwrap_or_default()
    }

    /// The scalar type of a value, or of its components. An opaque value has none.
    pub fn component(&self, value: Id) -> Step<Option<Scalar>> {
        Ok(self.ty(self.type_id(value))?.component())
    }

    pub fn value(&self, id: Id) -> Step<Value> {
        let own = self.frame.as_ref().and_then(|frame| frame.value(id));
        match own.or_else(|| self.globals.values.get(&id)) {
            Some(value) => Ok(value.clone()),
            None => invalid(format!("%{id} is used where it has no value")),
        }
    }

    pub fn operand(&self, instruction: &Instruction, position: usize) -> Step<Value> {
        self.value(instruction.word(position)?)
    }

    pub fn values(&self, ids: &[Id]) -> Step<Vec<Value>> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    /// An operand that we must know, such as a scope.
    pub fn number(&self, instruction: &Instruction, position: usize) -> Step<u32> {
        match self.machine.known(&self.operand(instruction, position)?) {
            Some(number) => Ok(number as u32),
            None => unsupported(format!(
                "`{}` with a scope or a mode that is not fixed",
                instruction.name()
            )),
        }
    }

    /// A constant that is decorated as the size counts before any execution mode.
    fn declare_group_size(&mut self) -> Step<()> {
        let is_size = |id| {
            self.module.decoration(id, None, Decoration::BuiltIn)
                == Some(BuiltIn::WorkgroupSize as u32)
        };
        let constants = self.module.globals.iter().filter(|it| it.op != Some(Op::Variable));
        if let Some(id) = constants.filter_map(|it| it.result).find(|&id| is_size(id)) {
            let size = self.value(id)?;
            return self.machine.declare_group_size(&[size.part(0)?, size.part(1)?, size.part(2)?]);
        }
        for mode in &self.module.execution_modes {
            let &[function, kind, x, y, z] = &mode.words[..] else { continue };
            let size =
                match ExecutionMode::from_u32(kind).filter(|_| function == self.entry.function) {
                    Some(ExecutionMode::LocalSize) => {
                        [x, y, z].map(|it| self.machine.constant(Scalar::U32, it))
                    }
                    Some(ExecutionMode::LocalSizeId) => {
                        [self.value(x)?, self.value(y)?, self.value(z)?]
                    }
                    _ => continue,
                };
            return self.machine.declare_group_size(&size);
        }
        invalid("the entry point does not declare the size of its workgroup")
    }
}
