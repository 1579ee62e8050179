//! The pointers that the host supplies, as arguments or in memory.
//!
//! Each is taken to start a buffer of its own and not to be null, and the report says so. But a
//! kernel that compares one with null or with another expects that they may be equal. They then
//! may be: the two buffers become one, at a distance that is an input. That is not so if every
//! launch passes two allocations.

use super::PointsTo;
use super::stored::Source;
use crate::front::llvm::lower::Distance;
use crate::front::llvm::lower::emitter::{Emitter, Symbol};
use crate::front::llvm::lower::memories::Origin;
use crate::front::llvm::lower::value::{MemoryId, Pointer, Scalar, Target};
use crate::ir::{Role, Sort, Space, Term};

/// How many pointers in a row, each read through the one before, get buffers of their own.
const MAX_POINTEE_DEPTH: usize = 3;

impl PointsTo<'_, '_> {
    /// The pointer that the host supplies for one of its buffers.
    pub fn buffer(&mut self, ir: &mut Emitter, buffer: MemoryId) -> Pointer {
        let mut whole = buffer;
        let mut offset = ir.terms.int(0);
        while let Some(alias) = self.memories.learned(whole).alias {
            offset = match alias.start {
                Distance::Bytes(bytes) => ir.terms.offset(offset, bytes),
                Distance::MultipleOf(unit) => {
                    let steps = self.steps(ir, whole, alias.of, unit);
                    Pointer::at(ir, Target::Null, offset).index(ir, steps, unit).offset
                }
            };
            whole = alias.of;
        }
        let mut pointer = Scalar::Pointer(Pointer::at(ir, Target::Memory(whole), offset));

        let (of_part, of_whole) = (self.memories.learned(buffer), self.memories.learned(whole));
        let candidates = of_part.candidates.union(&of_whole.candidates);
        let mut others: Vec<Target> = candidates.map(|&other| Target::Memory(other)).collect();
        if self.may_be_null(buffer) {
            others.push(Target::Null);
        }
        for other in others {
            let is_it = self.is_equal_to(ir, buffer, other);
            let then = Scalar::Pointer(Pointer::to(ir, other));
            pointer = self.choose(ir, is_it, &then, &pointer);
        }
        self.pointer(ir, &pointer)
    }

    /// Whether the kernel compares a buffer's pointer, or that of its whole, with null.
    pub fn is_tested_for_null(&self, buffer: MemoryId) -> bool {
        [buffer, self.memories.whole(buffer)]
            .iter()
            .any(|&it| self.memories.learned(it).is_nullable)
    }

    pub fn may_be_null(&self, buffer: MemoryId) -> bool {
        self.is_tested_for_null(buffer) || self.memories.learned(buffer).is_passed_null
    }

    /// The constant that says whether the host supplies another target in place of a buffer.
    pub fn is_equal_to(&self, ir: &mut Emitter, buffer: MemoryId, other: Target) -> Term {
        let name = other.memory().map_or("NULL".into(), |other| self.memories.name(other));
        let description = format!("{} == {name}", self.memories.name(buffer));
        let symbol = Symbol::described(description, Role::Input { signed: false });
        ir.apply_symbol(symbol, &[], Sort::Bool)
    }

    /// The constant that says how many steps of `unit` bytes into the whole a part starts.
    pub fn steps(&self, ir: &mut Emitter, part: MemoryId, whole: MemoryId, unit: u64) -> Term {
        let difference = format!("{} - {}", self.memories.name(part), self.memories.name(whole));
        let counts_elements = unit * 8 == u64::from(self.memories[part].layout.element_bits);
        let description = match unit {
            _ if counts_elements => difference,
            1 => format!("({difference} in bytes)"),
            _ => format!("({difference} in bytes) / {unit}"),
        };
        let symbol = Symbol::described(description, Role::Input { signed: true });
        ir.apply_symbol(symbol, &[], Sort::Bv(self.memories.pointer_bits()))
    }

    /// The pointer that the host left where `bits` were loaded from.
    pub(super) fn pointee(&mut self, ir: &mut Emitter, bits: Term, source: Source) -> Pointer {
        let holder = source.memory;
        let offset = ir.known(source.offset);
        if offset.is_none() || self.depth(holder) > MAX_POINTEE_DEPTH {
            self.memories.learn_indexed_for_pointers(holder);
        }
        if matches!(self.memories[holder].origin, Origin::AllPointees { .. }) {
            return Pointer::absolute(ir, Target::Memory(holder), bits);
        }
        let name = self.memories.name(holder);
        match offset.filter(|_| !self.memories.learned(holder).is_indexed_for_pointers) {
            Some(offset) => {
                let name = format!("*({name} + {offset} bytes)");
                let buffer = self.add_pointee(Origin::Pointee { holder, offset }, holder, name);
                self.buffer(ir, buffer)
            }
            None => {
                let name = format!("*{name}[...]");
                let all = self.add_pointee(Origin::AllPointees { holder }, holder, name);
                Pointer::absolute(ir, Target::Memory(all), bits)
            }
        }
    }

    fn add_pointee(&mut self, origin: Origin<'static>, holder: MemoryId, name: String) -> MemoryId {
        let span = self.memories[holder].span;
        let id = self.memories.intern(origin);
        let memory = &mut self.memories[id];
        memory.name = Some(name);
        memory.span = span;
        memory.space = Space::Global;
        id
    }

    /// 1, and one more for each pointer in memory that leads here.
    fn depth(&self, mut memory: MemoryId) -> usize {
        let mut depth = 1;
        while let Origin::Pointee { holder, .. } | Origin::AllPointees { holder } =
            self.memories[memory].origin
        {
            memory = holder;
            depth += 1;
        }
        depth
    }

    /// Lets `pointer` be equal to the `other` that the kernel compares it with.
    pub(super) fn learn_from_comparison(&mut self, pointer: &Pointer, other: &Pointer) {
        let (own_buffers, other_buffers) = (self.buffers_of(pointer), self.buffers_of(other));
        let is_null_test = other.is(Target::Null) && !pointer.targets.contains(&Target::Null);
        let memories = &mut self.memories;
        for memory in pointer.memories().filter(|_| other.is(Target::Null)) {
            if matches!(memories[memory].origin, Origin::Heap(_)) {
                memories.learn_nullable(memory);
            }
        }
        for &buffer in &own_buffers {
            if is_null_test || (other.is(Target::Null) && memories.learned(buffer).is_passed_null) {
                memories.learn_nullable(buffer);
            }
            for named in other.memories() {
                if matches!(memories[named].origin, Origin::Function(_) | Origin::Global(_)) {
                    memories.learn_candidate(buffer, named);
                }
            }
            for &second in &other_buffers {
                // A pointer that is one of several buffers is only being asked which.
                let asks_which = own_buffers.contains(&second) || other_buffers.contains(&buffer);
                let are_apart = match (memories[buffer].origin, memories[second].origin) {
                    (Origin::Argument(a), Origin::Argument(b)) => {
                        self.apart.contains(&[a, b]) || self.apart.contains(&[b, a])
                    }
                    _ => false,
                };
                if !asks_which && !are_apart && memories[buffer].space == memories[second].space {
                    let element = memories[buffer.max(second)].layout.element_bits / 8;
                    memories.unite(buffer, second, Distance::MultipleOf(element.max(1).into()));
                }
            }
        }
    }

    /// The host's buffers among a pointer's targets.
    fn buffers_of(&self, pointer: &Pointer) -> Vec<MemoryId> {
        let is_buffer = |&memory: &MemoryId| {
            matches!(self.memories[memory].origin, Origin::Argument(_) | Origin::Pointee { .. })
        };
        pointer.memories().filter(is_buffer).collect()
    }
}
