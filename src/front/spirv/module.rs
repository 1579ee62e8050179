//! A module's sections, with what refers to an id filed under that id.

use rspirv::grammar::{INSTRUCTION_TABLE, reflect};
use rspirv::spirv::{Decoration, ExecutionModel, MemoryModel, MemorySemantics, Op, SourceLanguage};
use rustc_hash::FxHashMap;

use super::binary::{Id, Instruction};

/// Ids that have an object of their own, as `(id, None)`, and their members.
type Target = (Id, Option<u32>);

#[derive(Default)]
pub(super) struct Module<'b> {
    pub all: &'b [Instruction],
    pub definitions: FxHashMap<Id, &'b Instruction>,
    pub entry_points: Vec<&'b Instruction>,
    pub execution_modes: Vec<&'b Instruction>,
    /// The types, the constants and the global variables.
    pub globals: Vec<&'b Instruction>,
    pub functions: FxHashMap<Id, Function<'b>>,
    pub language: Option<SourceLanguage>,
    pub has_vulkan_model: bool,
    /// Whatever releases also makes writes available, and whatever acquires makes them visible.
    pub barriers_publish: bool,
    /// Something outside the functions that may change what they mean, and that we cannot read.
    pub unread: Option<&'b Instruction>,
    names: FxHashMap<Target, String>,
    /// Each is a decoration's number, and then its operands.
    decorations: FxHashMap<Target, Vec<&'b [u32]>>,
}

pub(super) struct Function<'b> {
    pub declaration: &'b Instruction,
    pub parameters: Vec<Id>,
    pub blocks: Vec<Block<'b>>,
}

pub(super) struct Block<'b> {
    pub label: Id,
    /// There is at least one. The last ends the block.
    pub instructions: Vec<&'b Instruction>,
}

pub(super) struct Error<'b> {
    pub at: Option<&'b Instruction>,
    pub why: String,
}

fn error<'b, T>(at: &'b Instruction, why: &str) -> Result<T, Error<'b>> {
    Err(Error { at: Some(at), why: format!("`{}` {why}", at.name()) })
}

pub(super) fn stage(entry_point: &Instruction) -> Option<ExecutionModel> {
    ExecutionModel::from_u32(entry_point.words[0])
}

/// The grammar has seen to it that each instruction has the operands that it always needs.
impl<'b> Module<'b> {
    pub fn new(all: &'b [Instruction]) -> Result<Module<'b>, Error<'b>> {
        let mut module = Module { all, ..Module::default() };
        for instruction in all {
            if instruction
                .result
                .is_some_and(|id| module.definitions.insert(id, instruction).is_some())
            {
                return error(instruction, "defines an id for the second time");
            }
        }
        let mut instructions = all.iter();
        while let Some(instruction) = instructions.next() {
            match (instruction.op, instruction.result) {
                (Some(Op::Function), Some(id)) => {
                    module.functions.insert(id, Function::new(instruction, &mut instructions)?);
                }
                _ => module.add(instruction)?,
            }
        }
        if !all.iter().any(|it| it.op == Some(Op::MemoryModel)) {
            return Err(Error { at: None, why: "it has no `OpMemoryModel`".into() });
        }
        module.barriers_publish =
            module.has_vulkan_model && all.iter().all(|it| module.publishes(it));
        let missing = |id| !module.functions.contains_key(&id);
        let callers =
            all.iter().filter(|it| it.op == Some(Op::FunctionCall) && missing(it.words[0]));
        match module
            .entry_points
            .iter()
            .copied()
            .filter(|it| missing(it.words[1]))
            .chain(callers)
            .next()
        {
            Some(user) => error(user, "names a function that the module does not have"),
            None => Ok(module),
        }
    }

    fn add(&mut self, instruction: &'b Instruction) -> Result<(), Error<'b>> {
        let words = &instruction.words[..];
        let Some(op) = instruction.op else {
            self.unread.get_or_insert(instruction);
            return Ok(());
        };
        match op {
            Op::EntryPoint => self.entry_points.push(instruction),
            Op::ExecutionMode | Op::ExecutionModeId => self.execution_modes.push(instruction),
            Op::MemoryModel => self.has_vulkan_model = words[1] == MemoryModel::Vulkan as u32,
            Op::Source => self.language = self.language.or(SourceLanguage::from_u32(words[0])),
            // After `const uint b = a;`, glslc gives the constant `a` a second name.
            Op::Name => _ = self.names.entry((words[0], None)).or_insert(instruction.text(1)),
            Op::MemberName => {
                drop(self.names.insert((words[0], Some(words[1])), instruction.text(2)))
            }
            Op::Decorate => self.decorations.entry((words[0], None)).or_default().push(&words[1..]),
            Op::MemberDecorate => {
                self.decorations.entry((words[0], Some(words[1]))).or_default().push(&words[2..]);
            }
            // These would give layouts and bindings in a way that we do not follow.
            Op::DecorationGroup
            | Op::GroupDecorate
            | Op::GroupMemberDecorate
            | Op::MemberDecorateIdEXT => {
                self.unread.get_or_insert(instruction);
            }
            Op::DecorateId if words[1] == Decoration::ArrayStrideIdEXT as u32 => {
                self.unread.get_or_insert(instruction);
            }
            Op::Capability
            | Op::Extension
            | Op::ExtInstImport
            | Op::Nop
            | Op::TypeForwardPointer => {}
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {}
            _ if op.is_debug() || op.is_annotation() => {}
            Op::Label | Op::FunctionParameter | Op::FunctionEnd => {
                return error(instruction, "is outside any function");
            }
            _ if instruction.result.is_some() => self.globals.push(instruction),
            _ => drop(self.unread.get_or_insert(instruction)),
        }
        Ok(())
    }

    fn publishes(&self, instruction: &Instruction) -> bool {
        let position = match instruction.op {
            Some(Op::MemoryBarrier) => 1,
            Some(Op::ControlBarrier) => 2,
            Some(op) if INSTRUCTION_TABLE.get(op).opname.starts_with("Atomic") => 2,
            _ => return true,
        };
        self.number(instruction.words[position])
            .map(MemorySemantics::from_bits_truncate)
            .is_some_and(|flags| {
                let has = |order, flag| {
                    !flags.intersects(order | MemorySemantics::ACQUIRE_RELEASE)
                        || flags.contains(flag)
                };
                has(MemorySemantics::RELEASE, MemorySemantics::MAKE_AVAILABLE)
                    && has(MemorySemantics::ACQUIRE, MemorySemantics::MAKE_VISIBLE)
            })
    }

    pub fn name(&self, id: Id, member: Option<u32>) -> Option<&str> {
        self.names.get(&(id, member)).map(String::as_str)
    }

    fn find(&self, target: Target, decoration: Decoration) -> Option<&'b [u32]> {
        self.decorations.get(&target)?.iter().copied().find(|it| it[0] == decoration as u32)
    }

    pub fn has(&self, id: Id, member: Option<u32>, decoration: Decoration) -> bool {
        self.find((id, member), decoration).is_some()
    }

    /// The operand of a decoration.
    pub fn decoration(&self, id: Id, member: Option<u32>, decoration: Decoration) -> Option<u32> {
        self.find((id, member), decoration)?.get(1).copied()
    }

    /// The definition of an id, if it is an instruction of this kind.
    pub fn defined_as(&self, id: Id, op: Op) -> Option<&'b Instruction> {
        self.definitions.get(&id).copied().filter(|it| it.op == Some(op))
    }

    /// The lowest word of a constant.
    pub fn number(&self, id: Id) -> Option<u32> {
        self.defined_as(id, Op::Constant).map(|it| it.words[0])
    }

    /// The name of the set that an extended instruction is from.
    pub fn set_of(&self, instruction: &Instruction) -> String {
        let import =
            instruction.words.first().and_then(|&it| self.defined_as(it, Op::ExtInstImport));
        import.map(|it| it.text(0)).unwrap_or_default()
    }
}

impl<'b> Function<'b> {
    fn new(
        declaration: &'b Instruction,
        rest: &mut impl Iterator<Item = &'b Instruction>,
    ) -> Result<Self, Error<'b>> {
        let (mut function, mut is_open) =
            (Function { declaration, parameters: Vec::new(), blocks: Vec::new() }, false);
        for instruction in rest {
            match (instruction.op, instruction.result, function.blocks.last_mut()) {
                (Some(Op::Line | Op::NoLine | Op::Nop), ..) => {}
                (Some(Op::FunctionEnd | Op::Label | Op::Function), ..) if is_open => {
                    return error(instruction, "follows a block that has no end");
                }
                (Some(Op::FunctionEnd), ..) => return Ok(function),
                (Some(Op::FunctionParameter), Some(id), None) => function.parameters.push(id),
                (Some(Op::Label), Some(label), _) => {
                    function.blocks.push(Block { label, instructions: Vec::new() });
                    is_open = true;
                }
                (op, _, Some(block)) if is_open => {
                    block.instructions.push(instruction);
                    is_open = !op.is_some_and(reflect::is_block_terminator);
                }
                (Some(Op::ExtInst), ..) => {}
                _ => return error(instruction, "is outside any block"),
            }
        }
        error(declaration, "has no end, so the module is cut short")
    }
}
