//! Works out what each control barrier orders.
//!
//! A control barrier only makes invocations wait. It orders two accesses if a memory barrier for
//! their storage class follows the first, and another precedes the second. Both may be part of the
//! control barrier itself.
//!
//! ```text
//! buffer[i] = x;  memoryBarrierBuffer();  barrier();  memoryBarrierBuffer();  y = buffer[j];
//! ```
//!
//! # Why it is sound
//!
//! In our IR a barrier orders a whole space or nothing of it. It is made to order a space only if,
//! on every path to it, each access to that space is followed by such a memory barrier, and likewise
//! on every path from it. Three kinds of object do not count:
//!
//! - one that nobody writes, since it has no race;
//! - one that is not coherent, since the prover lets no barrier order it;
//! - one that is accessed on only one side, unless a release can carry the order elsewhere.
//!
//! A barrier that orders only some of the accesses orders none in a proof, and keeps a race across it
//! from being confirmed.

use rustc_hash::FxHashMap;

use super::barriers::Synchronisation;
use super::convergence::action_at;
use super::memory::Memories;
use super::{Classes, Reach, Rules, Semantics};
use crate::base::settings::Input;
use crate::ir::cfg::{Cfg, Dominators};
use crate::ir::{
    Action, Assumption, BlockId, Exit, Fence, Id, Kernel, ObjectId, Order, Point, Table,
};

/// A bit for each object that counts. If there are too many, the rest share [`CROWD`].
type Objects = u128;

/// No memory barrier is taken to cover these.
const CROWD: Objects = 1 << 127;

/// What is accessed on one side of a place, over all the paths there.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Side {
    all: Objects,
    /// With no memory barrier between the access and the place.
    unfenced: Objects,
    /// With one, but with no control barrier of the workgroup.
    fenced: Objects,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Before,
    After,
}

struct Flow<'a> {
    barriers: FxHashMap<Point, &'a Synchronisation>,
    classes: Table<ObjectId, Classes>,
    bits: Table<ObjectId, Objects>,
}

/// The sides that the barriers have in one direction. A barrier's own memory barrier is on both.
#[derive(Default)]
struct Sides {
    of_barriers: FxHashMap<Point, Side>,
    of_returns: FxHashMap<BlockId, Side>,
}

/// Gives each control barrier its flags, and drops the fences that nothing can pair with.
pub(super) fn resolve(
    kernel: &mut Kernel,
    all: &[Synchronisation],
    memories: &Memories,
    rules: Rules,
    input: &Input,
) {
    let flow = Flow::new(all, memories.ordered_classes(kernel));
    let has_atomics = kernel.actions().any(|(_, it)| matches!(it, Action::Atomic { .. }));
    let has_releases =
        kernel.actions().any(|(_, it)| it.order().is_some_and(|order| order.releases));
    let is_in_doubt = memories.has_doubtful_coherence(kernel);
    let early_exits = input.allows_early_exit.then(|| early_exits(kernel));
    for reach in [Reach::Subgroup, Reach::Workgroup] {
        let [befores, afters] =
            [Direction::Before, Direction::After].map(|it| flow.sides(kernel, reach, it));
        for barrier in all.iter().filter(|it| it.meeting == reach) {
            let (mut before, after) =
                (befores.of_barriers[&barrier.point], afters.of_barriers[&barrier.point]);
            if let Some(is_early) = &early_exits {
                // An invocation that has returned counts as one that has run this barrier.
                let covered = flow.covered(barrier.semantics, reach, Direction::Before);
                let returns = befores.of_returns.iter();
                for (_, &side) in returns.filter(|it| is_early(*it.0, barrier.point)) {
                    before = before.join(side.after_fence(covered));
                }
            }
            let crossing =
                if has_atomics && has_releases { Objects::MAX } else { before.all & after.all };
            let mut is_partial = is_in_doubt;
            let flags = [Classes::WORKGROUP, Classes::BUFFERS | Classes::IMAGES].map(|space| {
                let own = flow.objects_in(space) & crossing;
                let (is_released, is_acquired) =
                    (before.unfenced & own == 0, after.unfenced & own == 0);
                let orders = is_released && (is_acquired || !rules.needs_acquiring_fence);
                is_partial |= !orders && before.fenced & own != 0;
                if orders && !is_acquired && before.fenced & own != 0 {
                    kernel.assumptions.push(Assumption::FenceBeforeBarrierSuffices);
                }
                kernel.terms.bool(orders)
            });
            if let Action::Barrier(it) = action_at(kernel, barrier.point) {
                [it.orders_shared, it.orders_global] = flags;
                if is_partial {
                    *action_at(kernel, barrier.spare) = Action::MaybeBarrier;
                }
            }
        }
    }
    kernel.assumptions.dedup();
    for fence in all.iter().filter(|it| it.meeting == Reach::Invocation) {
        let Semantics { reach, classes, .. } = fence.semantics;
        if !has_atomics || fence.semantics.order() == Order::RELAXED {
            *action_at(kernel, fence.point) = kernel.statement(fence.spare).action.clone();
        }
        let covers_images = classes.meets(Classes::IMAGES) && flow.objects_in(Classes::IMAGES) != 0;
        if has_atomics && (is_in_doubt || covers_images || reach == Reach::Subgroup) {
            *action_at(kernel, fence.spare) = Action::Fence(Fence::VAGUE);
        }
    }
}

/// Makes a test of whether an invocation may return from a block before others come to a barrier.
fn early_exits(kernel: &Kernel) -> impl Fn(BlockId, Point) -> bool + use<> {
    let (cfg, tree) = (Cfg::new(kernel).ok(), Dominators::of(kernel));
    move |exit, barrier| {
        let [exit, block] = [exit.index(), barrier.block.index()];
        let runs_once = cfg.as_ref().is_some_and(|cfg| cfg.innermost[barrier.block].is_none());
        let can_run = tree.rank[exit] != usize::MAX && tree.rank[block] != usize::MAX;
        can_run && !(runs_once && tree.dominates(block, exit))
    }
}

impl Side {
    fn after_fence(self, covered: Objects) -> Side {
        let fenced = self.fenced | self.unfenced & covered;
        Side { all: self.all, unfenced: self.unfenced & !covered, fenced }
    }

    fn join(self, other: Side) -> Side {
        Side {
            all: self.all | other.all,
            unfenced: self.unfenced | other.unfenced,
            fenced: self.fenced | other.fenced,
        }
    }
}

impl<'a> Flow<'a> {
    fn new(all: &'a [Synchronisation], classes: Table<ObjectId, Classes>) -> Self {
        let mut bits =
            std::iter::successors(Some(1), |&bit: &Objects| Some(bit.saturating_mul(2).min(CROWD)));
        let bits =
            classes.map(|&it| if it == Classes::NONE { 0 } else { bits.next().unwrap_or(CROWD) });
        Flow { barriers: all.iter().map(|it| (it.point, it)).collect(), classes, bits }
    }

    fn objects_in(&self, classes: Classes) -> Objects {
        let own = self.classes.iter().filter(|(_, it)| it.meets(classes));
        own.fold(0, |objects, (id, _)| objects | self.bits[id])
    }

    /// What a memory barrier covers on one side, for invocations that meet at this scope.
    fn covered(&self, semantics: Semantics, reach: Reach, direction: Direction) -> Objects {
        let faces_it =
            if direction == Direction::Before { semantics.releases } else { semantics.acquires };
        self.objects_in(semantics.classes.when(faces_it && semantics.reach >= reach)) & !CROWD
    }

    fn sides(&self, kernel: &Kernel, reach: Reach, direction: Direction) -> Sides {
        let mut onwards = kernel.blocks.map(|_| Vec::new());
        for (id, block) in kernel.blocks.iter() {
            for next in block.exit.successors() {
                match direction {
                    Direction::Before => onwards[id].push(next),
                    Direction::After => onwards[next].push(id),
                }
            }
        }
        let (mut entering, mut sides) = (kernel.blocks.map(|_| Side::default()), Sides::default());
        let mut pending: Vec<BlockId> = kernel.blocks.ids().collect();
        while let Some(block) = pending.pop() {
            let (mut side, mut statements) =
                (entering[block], Vec::from_iter(kernel.statements(block)));
            if direction == Direction::After {
                statements.reverse();
            }
            for (point, statement) in statements {
                for (object, _) in statement.action.accesses() {
                    side = side.join(Side {
                        all: self.bits[object],
                        unfenced: self.bits[object],
                        fenced: 0,
                    });
                }
                let Some(barrier) = self.barriers.get(&point) else { continue };
                side = side.after_fence(self.covered(barrier.semantics, reach, direction));
                sides.of_barriers.insert(point, side);
                if barrier.meeting == Reach::Workgroup {
                    side.fenced = 0;
                }
            }
            if let Exit::Return = kernel.blocks[block].exit {
                sides.of_returns.insert(block, side);
            }
            for &next in &onwards[block] {
                let joined = entering[next].join(side);
                pending.extend(
                    (std::mem::replace(&mut entering[next], joined) != joined).then_some(next),
                );
            }
        }
        sides
    }
}
