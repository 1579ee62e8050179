//! The memories that the kernel really accesses, which become the IR's objects.

use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::coherence::Coherence;
use super::emitter::{Emitter, Position};
use super::evaluate::{Evaluator, Registers};
use super::memories::{Context, Memories, Origin};
use super::points_to::{PointsTo, tag_bits};
use super::slots::{Cell, Cells, read_cells};
use super::source_types::SourceType;
use super::stop::{Step, Stop};
use super::strides::{simplify_remainders, strides};
use super::value::{MemoryId, Range, Scalar, leaves};
use super::volatile::Volatile;
use crate::front::llvm::parse::Operand;
use crate::ir::{
    Action, Assumption, Builder, Id, Object, ObjectId, Op, Place, PreconditionOrigin, Sort, Space,
    Term,
};

#[derive(Default)]
pub(super) struct Objects {
    /// In the order of their first use, which is that of their ids.
    used: IndexSet<MemoryId>,
    /// The contents of the constants that have been read.
    tables: FxHashMap<MemoryId, Cells>,
    /// The constants that are loaded from as objects, so that the prover needs their contents.
    consulted: FxHashSet<MemoryId>,
    /// The function whose postcondition is being evaluated.
    recording_for: Option<Context>,
    recorded: Vec<RecordedLoad>,
    /// The shared memories that the kernel reaches in other groups of its cluster.
    pub distributed: FxHashSet<MemoryId>,
    pub coherence: Coherence,
    pub volatile: Volatile,
}

/// A load in a postcondition, which has to be done again when the function returns.
pub(super) struct RecordedLoad {
    pub value: Term,
    pub place: Place,
}

/// During the walk.
impl Objects {
    pub fn id(&mut self, memory: MemoryId) -> ObjectId {
        let (position, _) = self.used.insert_full(memory);
        ObjectId::new(position)
    }

    pub fn place(&mut self, memory: MemoryId, offset: Term, size: u32) -> Place {
        Place { object: self.id(memory), index: smallvec::smallvec![offset], size }
    }

    /// Emits a load, and gives its value.
    pub fn load(&mut self, ir: &mut Emitter, memory: MemoryId, offset: Term, size: u32) -> Term {
        let place = self.place(memory, offset, size);
        let value = ir.fresh(None, Sort::Bv(8 * size));
        if self.recording_for.is_some() {
            self.recorded.push(RecordedLoad { value: value.term, place: place.clone() });
        }
        if self.coherence.is_cached {
            self.coherence.cached_loads.insert(value.variable);
        }
        self.volatile.note_access(ir);
        ir.emit(Action::Load { target: value.variable, place, ghost: ir.is_ghost });
        value.term
    }

    /// Starts to record loads, for a postcondition of this function.
    pub fn record_loads(&mut self, function: Context) {
        self.recording_for = Some(function);
    }

    /// Ends any recording.
    pub fn take_recorded(&mut self) -> Vec<RecordedLoad> {
        self.recording_for = None;
        std::mem::take(&mut self.recorded)
    }

    /// Whether this is a caller's slot that a postcondition is reading. It must be an object, so
    /// that the load can be done again.
    pub fn must_record(&self, origin: Origin) -> bool {
        let Origin::Slot(owner, _) = origin else { return false };
        self.recording_for.is_some_and(|function| owner.calls(function))
    }

    /// The contents of a constant. One that is too large, or that we cannot read, has no cells.
    pub fn table<'m, 't>(
        &mut self,
        ir: &mut Emitter<'m, 't>,
        points_to: &mut PointsTo<'m, 't>,
        memory: MemoryId,
    ) -> Step<Cells> {
        if let Some(cells) = self.tables.get(&memory) {
            return Ok(cells.clone());
        }
        let cells = match points_to.memories[memory].table.clone() {
            Some(initializer) => initial_cells(ir, points_to, &initializer),
            None => Ok(Vec::new()),
        };
        let cells = match cells {
            Err(Stop::Unsupported(_)) => Rc::default(),
            other => Rc::new(other?),
        };
        self.tables.insert(memory, Rc::clone(&cells));
        Ok(cells)
    }

    /// Has preconditions state the contents that [`Objects::table`] gave.
    pub fn consult(&mut self, memory: MemoryId) {
        self.consulted.insert(memory);
    }
}

pub(super) fn initial_cells<'m, 't>(
    ir: &mut Emitter<'m, 't>,
    points_to: &mut PointsTo<'m, 't>,
    initializer: &Operand<'m>,
) -> Step<Vec<Cell>> {
    let leaves = leaves(&initializer.ty)?;
    // The cells serve on every path, so they can have no variable. An undefined scalar would get
    // one: its statement is dropped, and its cell is left out.
    let position = ir.position();
    ir.move_to(Position { is_reachable: false, ..position });
    let value = Evaluator { ir, points_to, registers: &Registers::default() }.operand(initializer);
    ir.move_to(position);
    let mut cells = Vec::new();
    for (leaf, value) in leaves.iter().zip(value?) {
        if !matches!(value, Scalar::Bits(term) if matches!(ir.terms.op(term), Op::Var(_))) {
            cells.push(Cell { range: leaf.range(), value });
        }
    }
    Ok(cells)
}

/// After the walk.
impl Objects {
    /// In the order of their ids.
    pub fn used(&self) -> impl Iterator<Item = MemoryId> {
        self.used.iter().copied()
    }

    /// Has the report list what is taken on trust of the host's buffers.
    pub fn list_assumptions(&self, ir: &mut Emitter, memories: &Memories) {
        let is_argument = |&id: &MemoryId| matches!(memories[id].origin, Origin::Argument(_));
        let arguments: Vec<MemoryId> = self.used.iter().copied().filter(is_argument).collect();
        if arguments.len() > 1 {
            ir.trust(Assumption::ArgumentsAreDisjoint);
        }
        if arguments.iter().any(|&id| !memories.learned(id).is_nullable) {
            ir.trust(Assumption::ArgumentsAreNotNull);
        }
        if !arguments.is_empty() {
            ir.trust(Assumption::BuffersAreLargeEnough);
        }
        for &id in &self.used {
            let memory = &memories[id];
            let host_may_point_here = memory.space == Space::Global && memory.table.is_none();
            ir.trust(match memory.origin {
                Origin::Global(_) if host_may_point_here && !arguments.is_empty() => {
                    Assumption::NoArgumentPointsInto { global: memories.name(id) }
                }
                Origin::Pointee { holder, .. } => {
                    Assumption::StoredPointersAreDisjoint { holder: memories.name(holder) }
                }
                Origin::AllPointees { holder } => {
                    Assumption::StoredPointersAreValid { holder: memories.name(holder) }
                }
                _ => continue,
            });
        }
    }

    /// The constant for each object's address, if the kernel has taken that as an integer.
    pub fn addresses(&self, points_to: &PointsTo) -> FxHashMap<ObjectId, Term> {
        let address = |(position, id)| Some((ObjectId::new(position), *points_to.bases().get(id)?));
        self.used.iter().enumerate().filter_map(address).collect()
    }

    /// Adds the objects to the kernel. That has to wait until now, since an object's sort depends
    /// on all its accesses.
    pub fn declare(&self, ir: &mut Emitter, points_to: &mut PointsTo) {
        let Builder { terms, blocks, .. } = &mut **ir;
        simplify_remainders(terms, blocks);
        let strides = strides(terms, blocks);
        for (position, &id) in self.used.iter().enumerate() {
            let stride = strides.get(&ObjectId::new(position)).copied().unwrap_or(1);
            let mut object = describe(ir, &points_to.memories, id, stride);
            object.is_distributed = self.distributed.contains(&id);
            object.layout.has_aliases = points_to.memories.has_aliases(id);
            let object = ir.object(object);
            if self.consulted.contains(&id) {
                let length = points_to.memories[id].length.unwrap_or(0);
                state_contents(ir, points_to, object, &self.tables[&id], length);
            }
            untag_host_pointers(ir, &points_to.memories, id, object);
        }
    }
}

fn describe(ir: &mut Emitter, memories: &Memories, id: MemoryId, stride: u32) -> Object {
    let memory = &memories[id];
    let declared = memory.variable.and_then(|variable| ir.locations.span(variable));
    let ty =
        memory.variable.and_then(|variable| SourceType::of_variable(memories.module, variable));
    Object {
        name: memories.name(id),
        span: memory.span.or(declared),
        space: memory.space,
        sort: Sort::map(Sort::Int, Sort::Bv(8 * stride)).expect("one index is not too deep"),
        stride,
        length: memory.length.map(Into::into),
        layout: ty.map_or_else(|| memory.layout.clone(), |ty| ty.layout()),
        is_distributed: false,
        is_volatile: false,
        coherence: Some(crate::ir::Scope::Grid),
        fill: None,
    }
}

/// States the first contents of a constant of `length` bytes.
fn state_contents(
    ir: &mut Emitter,
    points_to: &mut PointsTo,
    object: ObjectId,
    cells: &[Cell],
    length: u64,
) {
    let stride = ir.objects[object].stride;
    let initial = ir.initial(object);
    for start in (0..length).step_by(stride as usize) {
        let value = read_cells(ir, points_to, cells, Range::new(start, stride));
        if let Some(Scalar::Bits(value)) = value
            && ir.is_constant(value)
        {
            let index = ir.terms.int(start);
            let cell = ir.terms.select(initial, &[index]);
            let holds_value = ir.terms.eq(cell, value);
            ir.require(holds_value, PreconditionOrigin::Other);
        }
    }
}

/// States that the pointers which the host left in an object have the tag 0, so that they do not
/// look like those that the kernel stores.
fn untag_host_pointers(ir: &mut Emitter, memories: &Memories, id: MemoryId, object: ObjectId) {
    if memories.learned(id).holds.is_empty() || memories[id].space != Space::Global {
        return;
    }
    let stride = u64::from(ir.objects[object].stride);
    let width = memories.pointer_bits();
    let tag_bytes = u64::from((width - tag_bits(width)) / 8)..u64::from(width / 8);
    for origin in memories.origins() {
        let offset = match origin {
            Origin::Pointee { holder, offset } if holder == id => offset,
            _ => continue,
        };
        for byte in tag_bytes.clone().map(|byte| offset.saturating_add(byte)) {
            let within = byte % stride;
            let initial = ir.initial(object);
            let index = ir.terms.int(byte - within);
            let cell = ir.terms.select(initial, &[index]);
            let bits = ir.terms.extract(cell, 8 * within as u32, 8);
            let is_zero = ir.equals(bits, 0);
            ir.require(is_zero, PreconditionOrigin::Other);
        }
    }
}
