//! Where memory comes from (globals, the host's buffers, slots), and how it is described to the
//! prover and the user.

use std::rc::Rc;

use super::Distance;
use super::cells::{Cell, Cells, Range};
use super::emit::{Lowering, Step, Stop, unsupported};
use super::facts::{MemoryId, Origin};
use super::function::readable;
use super::pointers::tag_bits;
use super::source_types::SourceType;
use super::strides::strides;
use super::value::{Pointer, Scalar, Target, bytes_of, leaves};
use crate::front::llvm::Language;
use crate::front::llvm::parse::{Global, NodeId, Value};
use crate::ir::{
    Id, Layout, Object, ObjectId, Op, Precondition, PreconditionOrigin, Role, Sort, Space, Table,
    Term,
};

/// How many pointers in a row, each read through the one before, get buffers of their own.
const MAX_POINTEE_DEPTH: usize = 3;

impl<'m, 't> Lowering<'m, 't> {
    pub fn source_type(&self, variable: Option<NodeId>) -> Option<SourceType<'m, 't>> {
        SourceType::of_variable(self.module, self.module.node(variable?)?)
    }

    pub fn variable_name(&self, variable: Option<NodeId>) -> Option<String> {
        self.module.node(variable?)?.string("name")
    }

    /// The user's name for a part of a slot, such as `i` or `position.x`.
    pub fn slot_name(&self, memory: MemoryId, range: Range) -> Option<String> {
        let variable = self.facts.memories[memory].variable;
        Some(
            self.variable_name(variable)?
                + &self.source_type(variable)?.part(range.start, range.size().into()).path,
        )
    }

    pub fn memory_name(&self, memory: MemoryId) -> String {
        let memory = &self.facts.memories[memory];
        if let Origin::Function(name) = memory.origin {
            return readable(name);
        }
        let own = || (!memory.name.is_empty()).then(|| memory.name.clone());
        own().or_else(|| self.variable_name(memory.variable)).unwrap_or_else(|| "temporary".into())
    }

    /// Where the memory of an address space lives, and whether it is constant.
    pub fn space(&self, address_space: u32) -> (Space, bool) {
        let constant = if self.request.language == Language::OpenCl { 2 } else { 4 };
        (if address_space == 3 { Space::Shared } else { Space::Global }, address_space == constant)
    }

    /// The address of a function or a variable.
    pub fn global(&mut self, name: &'m str) -> Step<Pointer> {
        let name = self.module.aliasee(name).unwrap_or(name);
        let memory = if self.module.function(name).is_some() {
            self.facts.memory(Origin::Function(name))
        } else if let Some(known) = self.facts.find(Origin::Global(name)) {
            known
        } else if let Some(global) = self.module.global(name) {
            self.add_global(name, global)
        } else {
            return unsupported(format!("the variable `{}`", readable(name)));
        };
        Ok(self.pointer_to(Target::Memory(memory)))
    }

    fn add_global(&mut self, name: &'m str, global: Global<'t>) -> MemoryId {
        let (space, in_constant_space) = self.space(global.address_space);
        let dynamic = space == Space::Shared && global.initializer.is_none();
        if dynamic && let Some(known) = self.facts.find(Origin::DynamicShared) {
            return known;
        }
        let id =
            self.facts.memory(if dynamic { Origin::DynamicShared } else { Origin::Global(name) });
        let (ty, span) = (
            self.source_type(global.variable),
            global.variable.and_then(|node| self.locate(node).0),
        );
        let is_const = ty.is_some_and(|ty| ty.is_constant());
        // Clang leaves out `constant` if a member is `mutable`.
        let has_mutable = is_const && !global.constant && !global.set_outside;
        let fixed = space == Space::Global && (global.constant || is_const) && !has_mutable;
        let shown = self
            .variable_name(global.variable)
            .unwrap_or_else(|| readable(name).rsplit([':', '.']).next().unwrap_or(name).to_owned());
        let memory = &mut self.facts.memories[id];
        (memory.name, memory.span, memory.space) = (shown, span, space);
        memory.read_only = fixed || (in_constant_space && !has_mutable);
        memory.alignment = global.alignment;
        memory.length = Some(global.ty.size()).filter(|&size| size > 0 && !dynamic);
        memory.layout = ty.map(|ty| ty.layout(false)).unwrap_or_else(|| {
            let element = global.ty.element(0).map_or(&global.ty, |element| element.1);
            Layout {
                unit_bits: 8,
                element_bits: (8 * element.size()).try_into().unwrap_or(0),
                ..Layout::default()
            }
        });
        memory.table = global
            .initializer
            .filter(|found| fixed && found.value != Value::Undefined)
            .map(Rc::new);
        id
    }

    /// The contents of a constant. One that is too large has no cells.
    pub fn table(&mut self, memory: MemoryId) -> Step<Cells> {
        if let Some(cells) = self.tables.get(&memory) {
            return Ok(cells.clone());
        }
        let mut cells = Vec::new();
        if let Some(initializer) = self.facts.memories[memory].table.clone()
            && let Ok(parts) = leaves(&initializer.ty)
        {
            // The cells serve on every path, so they can have no variable. What is undefined is
            // left out.
            let live = std::mem::replace(&mut self.path.live, false);
            let value = self.operand(&initializer);
            self.path.live = live;
            let value = value.or_else(|stop| {
                if let Stop::Unsupported(_) = stop { Ok(Default::default()) } else { Err(stop) }
            })?;
            let defined = |scalar: &Scalar| !matches!(scalar, &Scalar::Bits(t) if matches!(self.terms.op(t), Op::Var(_)));
            let known = parts.iter().zip(value).filter(|(_, scalar)| defined(scalar));
            cells.extend(
                known.map(|(&(at, ty), value)| Cell { range: Range::new(at, bytes_of(ty)), value }),
            );
        }
        Ok(self.tables.entry(memory).or_insert(Rc::new(cells)).clone())
    }

    /// The constant that says how many steps of `unit` bytes into the whole a part starts.
    pub fn steps(&mut self, part: MemoryId, whole: MemoryId, unit: u64) -> Term {
        let (part, whole) = (&self.facts.memories[part], &self.facts.memories[whole]);
        let name = match unit * 8 == u64::from(part.layout.element_bits) {
            true => format!("{} - {}", part.name, whole.name),
            false => format!("({} - {} in bytes) / {unit}", part.name, whole.name),
        };
        self.named_input(&name, Sort::Bv(self.module.pointer_bits(0)), true)
    }

    /// The pointer that the host supplies for one of its buffers.
    pub fn buffer(&mut self, id: MemoryId) -> Pointer {
        let (mut root, mut offset) = (id, self.terms.int(0));
        while let Some(alias) = self.facts.memories[root].alias {
            offset = match alias.start {
                Distance::Bytes(bytes) => self.terms.offset(offset, bytes),
                Distance::MultipleOf(unit) => {
                    let (steps, so_far) =
                        (self.steps(root, alias.of, unit), self.pointer_to(Target::Null));
                    self.index(&Pointer { offset, ..so_far }, steps, unit).offset
                }
            };
            root = alias.of;
        }
        let mut pointer =
            Scalar::Pointer(Pointer { offset, ..self.pointer_to(Target::Memory(root)) });
        let [own, whole] = [id, root].map(|memory| &self.facts.memories[memory]);
        let named = own
            .candidates
            .union(&whole.candidates)
            .map(|&other| (Target::Memory(other), self.memory_name(other)));
        let others: Vec<_> = named
            .chain((own.nullable || whole.nullable).then(|| (Target::Null, "NULL".into())))
            .collect();
        for (target, name) in others {
            let is_it = self.named_input(
                &format!("{} == {name}", self.facts.memories[id].name),
                Sort::Bool,
                false,
            );
            let then = Scalar::Pointer(self.pointer_to(target));
            pointer = self.choose(is_it, &then, &pointer);
        }
        self.as_pointer(&pointer)
    }

    pub fn named_input(&mut self, name: &str, sort: Sort, signed: bool) -> Term {
        self.apply(name, Role::Input { signed }, &[], sort)
    }

    /// The pointer that the host left at an offset of some memory, where `bits` were loaded.
    pub fn pointee(&mut self, holder: MemoryId, offset: Term, bits: Term) -> Pointer {
        let holders = |&memory: &MemoryId| match self.facts.memories[memory].origin {
            Origin::Pointee(holder, _) => Some(holder),
            _ => None,
        };
        let depth = std::iter::successors(Some(holder), holders).count();
        if self.known(offset).is_none() || depth > MAX_POINTEE_DEPTH {
            self.facts.learn(holder, |memory| &mut memory.indexed_for_pointers);
        }
        let (from, name) = (&self.facts.memories[holder], self.memory_name(holder));
        if matches!(from.origin, Origin::Pointee(_, None)) {
            return self.absolute(Target::Memory(holder), bits);
        }
        let at = self.known(offset).filter(|_| !from.indexed_for_pointers);
        let (span, id) = (from.span, self.facts.memory(Origin::Pointee(holder, at)));
        let memory = &mut self.facts.memories[id];
        (memory.span, memory.space) = (span, Space::Global);
        memory.name = at.map_or(format!("*{name}[...]"), |at| format!("*({name} + {at} bytes)"));
        if at.is_some() { self.buffer(id) } else { self.absolute(Target::Memory(id), bits) }
    }

    pub fn describe_objects(&mut self) -> Table<ObjectId, Object> {
        let strides = strides(&self.terms, &self.blocks);
        let memories: Vec<MemoryId> = self.objects.iter().copied().collect();
        let describe = |(position, id): (usize, MemoryId)| {
            let object = ObjectId::new(position);
            let stride = strides.get(&object).copied().unwrap_or(1);
            let sort =
                Sort::map(Sort::Int, Sort::Bv(8 * stride)).expect("one index is not too deep");
            self.give_contents(id, object, sort, stride);
            self.untag_host_pointers(id, object, sort, stride);
            let variable = self.facts.memories[id].variable;
            let declared = variable.and_then(|node| self.locate(node).0);
            let memory = &self.facts.memories[id];
            Object {
                name: self.memory_name(id),
                span: memory.span.or(declared),
                space: memory.space,
                sort,
                stride,
                length: memory.length.map(Into::into),
                layout: self
                    .source_type(variable)
                    .map_or_else(|| memory.layout.clone(), |ty| ty.layout(false)),
            }
        };
        memories.into_iter().enumerate().map(describe).collect()
    }

    /// States that the pointers which the host left in an object do not look like those that the
    /// kernel stores.
    fn untag_host_pointers(&mut self, holder: MemoryId, object: ObjectId, sort: Sort, stride: u32) {
        let memory = &self.facts.memories[holder];
        if memory.holds.is_empty() || memory.space != Space::Global {
            return;
        }
        let places = self.facts.memories.iter().filter_map(|(_, memory)| match memory.origin {
            Origin::Pointee(own, at) if own == holder => at,
            _ => None,
        });
        let width = self.module.pointer_bits(0);
        let tag = u64::from((width - tag_bits(width)) / 8)..u64::from(width / 8);
        for byte in places
            .flat_map(|at| tag.clone().map(move |byte| at.saturating_add(byte)))
            .collect::<Vec<_>>()
        {
            let within = byte % u64::from(stride);
            let (initial, index) =
                (self.terms.make(Op::Initial(object), sort, &[]), self.terms.int(byte - within));
            let cell = self.terms.select(initial, &[index]);
            let bits = self.terms.extract(cell, 8 * within as u32, 8);
            let condition = self.equals(bits, 0);
            self.preconditions.push(Precondition { condition, origin: PreconditionOrigin::Other });
        }
    }

    /// States the contents of a table that is loaded from.
    fn give_contents(&mut self, memory: MemoryId, object: ObjectId, sort: Sort, stride: u32) {
        let Some(cells) = self.consulted.get(&memory).cloned() else { return };
        let initial = self.terms.make(Op::Initial(object), sort, &[]);
        for start in (0..self.facts.memories[memory].length.unwrap_or(0)).step_by(stride as usize) {
            if let Some(Scalar::Bits(value)) = self.read_cells(&cells, Range::new(start, stride))
                && self.terms.value(value).is_some()
            {
                let index = self.terms.int(start);
                let cell = self.terms.select(initial, &[index]);
                self.preconditions.push(Precondition {
                    condition: self.terms.eq(cell, value),
                    origin: PreconditionOrigin::Other,
                });
            }
        }
    }
}
