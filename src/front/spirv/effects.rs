//! The instructions that touch memory or synchronise.

use rspirv::spirv::{ImageOperands, MemoryAccess, MemorySemantics, Op, Scope};

use super::binary::{Id, Instruction};
use super::reader::Reader;
use crate::front::shader::{
    Atomic, Binary, Change, Class, Classes, Coherence, Pointer, Reach, Scalar, Semantics, Step,
    Tile, Value, invalid, unsupported,
};
use crate::ir::Assumption;

/// What an access says of itself in Vulkan's memory model.
pub(super) struct Visibility {
    pub is_shared: bool,
    /// The scope to which it makes its write available, or from which it makes writes visible.
    pub scope: Option<Id>,
}

impl Reader<'_, '_> {
    pub fn execute(&mut self, instruction: &Instruction) -> Step<Value> {
        let (Some(op), words) = (instruction.op, &instruction.words[..]) else {
            return Ok(Value::Unknown);
        };
        match op {
            Op::SelectionMerge | Op::LoopMerge | Op::AssumeTrueKHR | Op::Undef => {}
            Op::Variable => {
                return self.variable(instruction.result.unwrap_or_default(), instruction);
            }
            Op::FunctionCall => return self.call(instruction),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => return self.extended(instruction),
            Op::AccessChain | Op::InBoundsAccessChain => {
                let mut pointer = self.pointer(words[0])?;
                for index in self.values(&words[1..])? {
                    pointer = self.machine.index(&pointer, &index)?;
                }
                return Ok(Value::Pointer(pointer));
            }
            Op::ArrayLength => {
                let (block, member) =
                    (self.pointer(words[0])?, self.machine.constant(Scalar::U32, words[1]));
                let array = self.machine.index(&block, &member)?;
                let length = self.machine.length(&array)?;
                let to = self.result_type(instruction)?.component().unwrap_or(Scalar::U32);
                return self.machine.convert(&length, Class::Unsigned, to);
            }
            Op::Load => {
                let pointer = self.accessed(words[0], &words[1..])?;
                return self.machine.load(&pointer);
            }
            Op::Store => {
                let pointer = self.accessed(words[0], &words[2..])?;
                self.machine.store(&pointer, &self.value(words[1])?)?;
            }
            Op::CopyMemory if !self.module.has_vulkan_model => {
                let (target, source) = (self.pointer(words[0])?, self.pointer(words[1])?);
                let value = self.machine.load(&source)?;
                self.machine.store(&target, &value)?;
            }
            Op::ControlBarrier => {
                let (meeting, semantics) =
                    (self.reach(instruction, 0)?, self.semantics(instruction, 1)?);
                self.machine.control_barrier(meeting, semantics)?;
            }
            Op::MemoryBarrier => self.machine.memory_barrier(self.semantics(instruction, 0)?),
            Op::GroupNonUniformElect => return Ok(self.machine.elect()),
            Op::GroupNonUniformBroadcastFirst | Op::SubgroupFirstInvocationKHR => {
                let (value, ty) =
                    (self.value(words[words.len() - 1])?, self.result_type(instruction)?);
                return self.machine.broadcast_first(&value, &ty);
            }
            _ if is_exchange(op) => {}
            Op::CooperativeMatrixLoadKHR => {
                let tile = self.tile(instruction, instruction.ty.unwrap_or_default(), 1)?;
                self.machine.load_tile(&tile)?;
            }
            Op::CooperativeMatrixStoreKHR => {
                let tile = self.tile(instruction, self.type_id(words[1]), 2)?;
                self.machine.store_tile(&tile)?;
            }
            Op::CooperativeMatrixMulAddKHR => {
                self.require_subgroup_matrix(instruction.ty.unwrap_or_default())?
            }
            _ if let Some(change) = change_of(op) => return self.atomic(instruction, op, change),
            _ if let Some(result) = self.on_image(op, instruction) => return result,
            _ => return self.compute(instruction),
        }
        Ok(Value::Unknown)
    }

    /// A pointer, or the address of a buffer.
    pub fn pointer(&mut self, id: Id) -> Step<Pointer> {
        match (self.value(id)?, self.addressee(self.type_id(id))) {
            (Value::Scalar(address), Some(ty)) => {
                let coherence = self.coherence_of_resource(id);
                self.machine.buffer_at(address, &self.ty(ty)?, coherence)
            }
            (value, _) => value.pointer().cloned(),
        }
    }

    /// A pointer, as coherent as these memory operands make its access.
    fn accessed(&mut self, id: Id, operands: &[u32]) -> Step<Pointer> {
        let flags = MemoryAccess::from_bits_truncate(operands.first().copied().unwrap_or(0));
        let has_scope = flags
            .intersects(MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE);
        let scope = operands
            .get(1 + usize::from(flags.contains(MemoryAccess::ALIGNED)))
            .filter(|_| has_scope);
        let visibility = Visibility {
            is_shared: flags.contains(MemoryAccess::NON_PRIVATE_POINTER),
            scope: scope.copied(),
        };
        let pointer = self.pointer(id)?;
        self.with_visibility(pointer, visibility)
    }

    pub fn visibility_of_texel(operands: &[u32]) -> Visibility {
        let flags = ImageOperands::from_bits_truncate(operands.first().copied().unwrap_or(0));
        let has_scope = flags
            .intersects(ImageOperands::MAKE_TEXEL_AVAILABLE | ImageOperands::MAKE_TEXEL_VISIBLE);
        // Of the operands that a storage image may have, the scope is the last.
        let scope = operands.last().filter(|_| has_scope).copied();
        Visibility { is_shared: flags.contains(ImageOperands::NON_PRIVATE_TEXEL), scope }
    }

    /// In Vulkan's memory model decorations say nothing. An access is ordered only if it is not
    /// private, and if it or the barriers make it available and visible.
    pub fn with_visibility(&self, mut pointer: Pointer, visibility: Visibility) -> Step<Pointer> {
        if self.module.has_vulkan_model {
            let scope = visibility.scope.map(|id| self.value(id)).transpose()?;
            pointer.coherence = match scope.and_then(|it| reach(self.machine.known(&it)? as u32)) {
                _ if !visibility.is_shared => Coherence::Private,
                Some(Reach::Device) => Coherence::Device,
                // Barriers may publish it to the whole device, whatever it says itself.
                _ if self.module.barriers_publish => Coherence::Device,
                Some(Reach::Workgroup) => Coherence::Workgroup,
                _ => Coherence::Doubtful,
            };
        }
        Ok(pointer)
    }

    fn reach(&self, instruction: &Instruction, position: usize) -> Step<Reach> {
        reach(self.number(instruction, position)?).map_or_else(|| unsupported("this scope"), Ok)
    }

    /// From a scope, and the memory semantics after it.
    fn semantics(&self, instruction: &Instruction, position: usize) -> Step<Semantics> {
        let flags = MemorySemantics::from_bits_truncate(self.number(instruction, position + 1)?);
        let class = |class: Classes, flag| class.when(flags.contains(flag));
        let both = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::SEQUENTIALLY_CONSISTENT;
        Ok(Semantics {
            reach: self.reach(instruction, position)?,
            classes: class(Classes::WORKGROUP, MemorySemantics::WORKGROUP_MEMORY)
                | class(Classes::BUFFERS, MemorySemantics::UNIFORM_MEMORY)
                | class(Classes::IMAGES, MemorySemantics::IMAGE_MEMORY),
            acquires: flags.intersects(both | MemorySemantics::ACQUIRE),
            releases: flags.intersects(both | MemorySemantics::RELEASE),
        })
    }

    fn atomic(&mut self, instruction: &Instruction, op: Op, mut change: Change) -> Step<Value> {
        let (cell, semantics) =
            (self.pointer(instruction.words[0])?, self.semantics(instruction, 1)?);
        let Some(scalar) = cell.ty.component() else {
            return unsupported("an atomic operation on this type");
        };
        let operand = match op {
            Op::AtomicLoad | Op::AtomicIIncrement | Op::AtomicIDecrement => {
                self.machine.constant(scalar, 1)
            }
            Op::AtomicCompareExchange => {
                // One that fails has semantics of its own.
                let on_failure = MemorySemantics::from_bits_truncate(self.number(instruction, 3)?);
                if semantics.acquires && !on_failure.contains(MemorySemantics::ACQUIRE) {
                    self.machine.ir.trust(Assumption::ExchangeHasOneOrder);
                }
                change = Change::Compare(self.operand(instruction, 5)?);
                self.operand(instruction, 4)?
            }
            _ => self.operand(instruction, 3)?,
        };
        self.machine.atomic(&cell, &Atomic { change, operand, semantics })
    }

    /// The operands of a matrix's type: its element, its scope, its rows and its columns.
    fn require_subgroup_matrix(&self, ty: Id) -> Step<()> {
        let Some(ty) = self.module.defined_as(ty, Op::TypeCooperativeMatrixKHR) else {
            return invalid("an operand is not a cooperative matrix");
        };
        match self.reach(ty, 1)? {
            Reach::Subgroup => Ok(()),
            _ => unsupported("a cooperative matrix of a whole workgroup"),
        }
    }

    /// The layout is at `position`, and the stride and the memory operands follow it.
    fn tile(&mut self, instruction: &Instruction, ty: Id, position: usize) -> Step<Tile> {
        self.require_subgroup_matrix(ty)?;
        let shape = &self.module.definitions[&ty].words;
        let (rows, columns) = (self.value(shape[2])?, self.value(shape[3])?);
        let (runs, run_length) = match self.number(instruction, position)? {
            0 => (rows, columns),
            1 => (columns, rows),
            _ => return unsupported("this layout of a cooperative matrix"),
        };
        let Some(element) = self.ty(shape[0])?.component() else {
            return unsupported("a cooperative matrix of this type");
        };
        let start = self.accessed(instruction.words[0], instruction.rest(position + 2))?;
        Ok(Tile {
            start,
            element,
            runs,
            run_length,
            stride: self.operand(instruction, position + 1)?,
        })
    }
}

fn reach(scope: u32) -> Option<Reach> {
    Some(match Scope::from_u32(scope)? {
        Scope::Invocation => Reach::Invocation,
        Scope::Subgroup => Reach::Subgroup,
        Scope::Workgroup => Reach::Workgroup,
        Scope::QueueFamily | Scope::Device | Scope::CrossDevice => Reach::Device,
        _ => return None,
    })
}

fn change_of(op: Op) -> Option<Change> {
    let (operation, class) = match op {
        Op::AtomicLoad => return Some(Change::Load),
        Op::AtomicStore => return Some(Change::Store),
        Op::AtomicExchange | Op::AtomicCompareExchange => return Some(Change::Exchange),
        Op::AtomicIAdd | Op::AtomicIIncrement => (Binary::Add, Class::Unsigned),
        Op::AtomicISub | Op::AtomicIDecrement => (Binary::Subtract, Class::Unsigned),
        Op::AtomicSMin => (Binary::Min, Class::Signed),
        Op::AtomicUMin => (Binary::Min, Class::Unsigned),
        Op::AtomicSMax => (Binary::Max, Class::Signed),
        Op::AtomicUMax => (Binary::Max, Class::Unsigned),
        Op::AtomicAnd => (Binary::And, Class::Unsigned),
        Op::AtomicOr => (Binary::Or, Class::Unsigned),
        Op::AtomicXor => (Binary::Xor, Class::Unsigned),
        Op::AtomicFAddEXT => (Binary::Add, Class::Float),
        Op::AtomicFMinEXT => (Binary::Min, Class::Float),
        Op::AtomicFMaxEXT => (Binary::Max, Class::Float),
        _ => return None,
    };
    Some(Change::Combine(operation, class))
}

/// Whether the lanes of a subgroup only give each other values in it. Their opcodes are in a row.
fn is_exchange(op: Op) -> bool {
    (Op::GroupNonUniformAll as u32..=Op::GroupNonUniformQuadSwap as u32).contains(&(op as u32))
        || matches!(
            op,
            Op::GroupNonUniformRotateKHR
                | Op::GroupNonUniformQuadAllKHR
                | Op::GroupNonUniformQuadAnyKHR
                | Op::GroupNonUniformPartitionEXT
                | Op::SubgroupBallotKHR
                | Op::SubgroupAllKHR
                | Op::SubgroupAnyKHR
                | Op::SubgroupAllEqualKHR
                | Op::SubgroupReadInvocationKHR
        )
}
