//! One symbolic thread: the parts of a walk's state that an instruction acts on, and the paths into
//! which its flow splits.

use rustc_hash::FxHashMap;

use super::emitter::{Emitter, Havoc, Position};
use super::launch::Launch;
use super::memories::{Memories, Origin};
use super::objects::Objects;
use super::points_to::PointsTo;
use super::slots::{Part, Slots};
use super::stop::Step;
use super::tensor_maps::Used;
use super::value::{Pointer, Scalar, Value};
use crate::front::llvm::parse::Type;
use crate::ir::{BlockId, Exit, Sort, Term};

pub(super) struct Thread<'m, 't> {
    pub ir: Emitter<'m, 't>,
    pub points_to: PointsTo<'m, 't>,
    /// Those of the current path.
    pub slots: Slots,
    pub objects: Objects,
    pub launch: Launch,
    pub tensor_maps: Vec<Used>,
    /// The block whose branch leads to each arm.
    forks: FxHashMap<BlockId, BlockId>,
}

/// A point at which the thread may be, and what its promoted slots hold there.
#[derive(Clone)]
pub(super) struct Path {
    pub position: Position,
    pub slots: Slots,
}

impl Path {
    pub fn block(&self) -> BlockId {
        self.position.block
    }

    /// The same state, in another block.
    pub fn moved_to(self, block: BlockId) -> Path {
        Path { position: Position { block, ..self.position }, ..self }
    }
}

impl<'m, 't> AsMut<Thread<'m, 't>> for Thread<'m, 't> {
    fn as_mut(&mut self) -> &mut Self {
        self
    }
}

/// Paths.
impl<'m, 't> Thread<'m, 't> {
    pub fn new(ir: Emitter<'m, 't>, memories: Memories<'m, 't>, launch: Launch) -> Self {
        Thread {
            ir,
            points_to: PointsTo::new(memories),
            slots: Slots::default(),
            objects: Objects::default(),
            launch,
            tensor_maps: Vec::new(),
            forks: FxHashMap::default(),
        }
    }

    /// A copy of the current path.
    pub fn path(&self) -> Path {
        Path { position: self.ir.position(), slots: self.slots.clone() }
    }

    /// Makes a path the current one, and gives the one that was.
    pub fn switch_path(&mut self, path: Path) -> Path {
        let position = self.ir.position();
        self.ir.move_to(path.position);
        Path { position, slots: std::mem::replace(&mut self.slots, path.slots) }
    }

    /// Takes the current path away. No thread is on the one that is left.
    pub fn take_path(&mut self) -> Path {
        let position = Position { is_reachable: false, is_ghost: false, ..self.ir.position() };
        self.switch_path(Path { position, slots: Slots::default() })
    }

    pub fn end_path(&mut self, exit: Exit) {
        if self.ir.is_reachable() {
            self.ir.end_block(exit);
            self.take_path();
        }
    }

    /// Splits off the path on which a condition holds, if it may. The current path becomes the one
    /// on which it does not.
    pub fn fork(&mut self, condition: Term) -> Option<Path> {
        if !self.ir.is_reachable() || self.ir.terms.is(condition, 0) {
            return None;
        }
        if self.ir.terms.is(condition, 1) {
            return Some(self.take_path());
        }
        let before = self.path();
        let then = self.ir.new_block();
        let otherwise = self.ir.new_block();
        self.end_path(Exit::Branch { condition, then, otherwise });
        self.forks.insert(then, before.block());
        self.forks.insert(otherwise, before.block());
        self.switch_path(before.clone().moved_to(otherwise));
        Some(before.moved_to(then))
    }

    /// The block that ends in a branch to these two, if they are the arms of one.
    pub fn common_fork(&self, a: BlockId, b: BlockId) -> Option<BlockId> {
        let parent = self.forks.get(&a)?;
        (self.forks.get(&b) == Some(parent)).then_some(*parent)
    }

    /// Puts a value on the current path, where it will be merged like a slot's contents.
    pub fn send(&mut self, channel: Origin<'m>, value: Value) {
        self.slots.put(self.points_to.memories.intern(channel), value);
    }

    pub fn receive(&mut self, channel: Origin<'m>) -> Value {
        self.slots.take(self.points_to.memories.intern(channel))
    }
}

/// Short forms for the methods of [`PointsTo`] and [`Slots`] that are used everywhere.
impl<'m, 't> Thread<'m, 't> {
    pub fn memories(&self) -> &Memories<'m, 't> {
        &self.points_to.memories
    }

    pub fn bits(&mut self, scalar: &Scalar, sort: Sort) -> Term {
        self.points_to.bits(&mut self.ir, scalar, sort)
    }

    pub fn pointer(&mut self, scalar: &Scalar) -> Pointer {
        self.points_to.pointer(&mut self.ir, scalar)
    }

    pub fn choose(&mut self, condition: Term, then: &Scalar, otherwise: &Scalar) -> Scalar {
        self.points_to.choose(&mut self.ir, condition, then, otherwise)
    }

    pub fn arbitrary(&mut self, ty: &Type, kind: Havoc) -> Step<Value> {
        self.points_to.arbitrary(&mut self.ir, ty, kind)
    }

    pub fn read_slot(&mut self, part: Part) -> Option<Scalar> {
        self.slots.read(&mut self.ir, &mut self.points_to, part)
    }

    pub fn write_slot(&mut self, part: Part, value: Scalar) {
        self.slots.write(&mut self.ir, &mut self.points_to, part, value);
    }
}
