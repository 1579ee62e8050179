//! Control barriers and memory barriers.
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
//! on every path from it. Memory that nobody writes, or that is not coherent, does not count: it has
//! no race, or the prover lets no barrier order it. A barrier that orders only some of the accesses
//! orders none in a proof, and keeps a race across it from being confirmed.

use std::ops::BitOr;

use rustc_hash::FxHashMap;

use super::convergence::action_at;
use super::memory::Memories;
use super::subgroups::LARGEST_SUBGROUP;
use super::{Machine, Rules, Step, unsupported};
use crate::ir::{
    Action, Assumption, Attendance, Barrier, BlockId, Fence, Kernel, ObjectId, Order, Point, Scope,
    Space, Subgroup, Table,
};

/// A set of storage classes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::front) struct Classes(u8);

/// A scope, in Vulkan's terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::front) enum Reach {
    Invocation,
    Subgroup,
    Workgroup,
    Device,
}

/// What a barrier or an atomic orders.
#[derive(Clone, Copy)]
pub(in crate::front) struct Semantics {
    pub reach: Reach,
    pub classes: Classes,
    pub acquires: bool,
    pub releases: bool,
}

/// A barrier of either kind, as the machine has emitted it.
pub(super) struct Synchronisation {
    /// The barrier or the fence.
    point: Point,
    /// A statement after it, which does nothing so far.
    spare: Point,
    /// Who waits. For a memory barrier it is the invocation alone.
    meeting: Reach,
    semantics: Semantics,
}

impl Classes {
    pub const NONE: Classes = Classes(0);
    pub const WORKGROUP: Classes = Classes(1);
    pub const BUFFERS: Classes = Classes(2);
    pub const IMAGES: Classes = Classes(4);

    pub fn when(self, condition: bool) -> Classes {
        if condition { self } else { Classes::NONE }
    }

    pub fn meets(self, other: Classes) -> bool {
        self.0 & other.0 != 0
    }

    fn of(space: Space) -> Classes {
        if space == Space::Shared { Classes::WORKGROUP } else { Classes::BUFFERS | Classes::IMAGES }
    }
}

impl BitOr for Classes {
    type Output = Classes;

    fn bitor(self, other: Classes) -> Classes {
        Classes(self.0 | other.0)
    }
}

impl Semantics {
    /// Those of a whole barrier for these classes.
    pub fn full(reach: Reach, classes: Classes) -> Semantics {
        Semantics { reach, classes, acquires: true, releases: true }
    }

    /// For a release or an acquire through an atomic. Such chains never order images.
    pub(super) fn order(self) -> Order {
        let only = match [Classes::WORKGROUP, Classes::BUFFERS].map(|it| self.classes.meets(it)) {
            _ if self.reach < Reach::Workgroup => return Order::RELAXED,
            [true, true] => None,
            [true, false] => Some(Space::Shared),
            [false, true] => Some(Space::Global),
            [false, false] => return Order::RELAXED,
        };
        Order { acquires: self.acquires, releases: self.releases, only }
    }

    fn fence(self) -> Fence {
        let scope = if self.reach == Reach::Device { Scope::Grid } else { Scope::Group };
        Fence { scope, order: self.order(), may_be_weaker: false, is_sequential: false }
    }
}

impl Machine<'_> {
    pub fn memory_barrier(&mut self, semantics: Semantics) {
        let (point, spare) = (self.emit(Action::Fence(semantics.fence())), self.placeholder());
        self.synchronisation.push(Synchronisation {
            point,
            spare,
            meeting: Reach::Invocation,
            semantics,
        });
    }

    /// A barrier whose meaning no specification gives.
    pub fn vague_barrier(&mut self) {
        self.emit(Action::MaybeBarrier);
    }

    pub fn control_barrier(&mut self, meeting: Reach, semantics: Semantics) -> Step<()> {
        let (scope, subgroup) = match (meeting, self.input.sub_group_size) {
            (Reach::Invocation, _) => {
                self.memory_barrier(semantics);
                return Ok(());
            }
            (Reach::Subgroup, Some(width)) => {
                self.subgroup();
                (Scope::Warp(width), None)
            }
            (Reach::Subgroup, None) => {
                let own = self.subgroup();
                (Scope::Warp(LARGEST_SUBGROUP), Some(Subgroup { id: own.id, size: own.size }))
            }
            (Reach::Workgroup, _) => (Scope::Group, None),
            (Reach::Device, _) => return unsupported("a barrier for more than a workgroup"),
        };
        // Its memory barrier may also release and acquire for invocations that do not wait here.
        let is_wider = semantics.reach > meeting;
        if is_wider {
            self.memory_barrier(semantics);
        }
        let never = self.ir.terms.bool(false);
        let point = self.emit(Action::Barrier(Box::new(Barrier {
            id: None,
            scope,
            attendance: Attendance::All,
            mask: None,
            subgroup,
            orders_shared: never,
            orders_global: never,
            count: None,
        })));
        let spare = self.placeholder();
        self.synchronisation.push(Synchronisation { point, spare, meeting, semantics });
        if meeting == Reach::Subgroup {
            self.subgroups.barriers.push(point);
        }
        if is_wider {
            self.memory_barrier(semantics);
        }
        Ok(())
    }
}

/// What is known on one side of a place, over all the paths there.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Side {
    /// The classes of the accesses with no memory barrier between them and the place.
    unfenced: Classes,
    /// The classes of the accesses that do have one, but no control barrier of the workgroup.
    fenced: Classes,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Before,
    After,
}

struct Flow<'a> {
    kernel: &'a Kernel,
    barriers: &'a FxHashMap<Point, &'a Synchronisation>,
    classes: &'a Table<ObjectId, Classes>,
    /// Only memory barriers that reach so far count.
    reach: Reach,
    direction: Direction,
}

/// Gives each control barrier its flags, and drops the fences that nothing can pair with.
pub(super) fn resolve(
    kernel: &mut Kernel,
    all: &[Synchronisation],
    memories: &Memories,
    rules: Rules,
) {
    let classes = memories.ordered_classes(kernel);
    let barriers = all.iter().map(|it| (it.point, it)).collect();
    let has_atomics = kernel.actions().any(|(_, it)| matches!(it, Action::Atomic { .. }));
    let is_in_doubt = memories.has_doubtful_coherence(kernel);
    let has_images = classes.iter().any(|(_, it)| it.meets(Classes::IMAGES));
    for reach in [Reach::Subgroup, Reach::Workgroup] {
        let [before, after] = [Direction::Before, Direction::After].map(|direction| {
            Flow { kernel, barriers: &barriers, classes: &classes, reach, direction }.sides()
        });
        for barrier in all.iter().filter(|it| it.meeting == reach) {
            let (Some(before), Some(after)) =
                (before.get(&barrier.point), after.get(&barrier.point))
            else {
                continue;
            };
            let mut is_partial = is_in_doubt;
            let flags = [Space::Shared, Space::Global].map(|space| {
                let own = Classes::of(space);
                let is_released = !before.unfenced.meets(own);
                let is_acquired = !after.unfenced.meets(own);
                let orders = is_released && (is_acquired || !rules.needs_acquiring_fence);
                is_partial |= !orders && before.fenced.meets(own);
                let assumption = Assumption::FenceBeforeBarrierSuffices;
                if orders
                    && !is_acquired
                    && before.fenced.meets(own)
                    && !kernel.assumptions.contains(&assumption)
                {
                    kernel.assumptions.push(assumption);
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
    for fence in all.iter().filter(|it| it.meeting == Reach::Invocation) {
        let Semantics { reach, classes, .. } = fence.semantics;
        if !has_atomics || fence.semantics.order() == Order::RELAXED {
            *action_at(kernel, fence.point) = kernel.statement(fence.spare).action.clone();
        }
        let is_beyond_model = is_in_doubt
            || reach == Reach::Subgroup
            || (has_images && classes.meets(Classes::IMAGES));
        if has_atomics && is_beyond_model {
            *action_at(kernel, fence.spare) = Action::Fence(Fence::VAGUE);
        }
    }
}

impl Flow<'_> {
    /// For each barrier, the side that it has in this direction. Its own memory barrier is on both.
    fn sides(&self) -> FxHashMap<Point, Side> {
        let blocks = &self.kernel.blocks;
        let mut onwards = blocks.map(|_| Vec::new());
        for (id, block) in blocks.iter() {
            for next in block.exit.successors() {
                match self.direction {
                    Direction::Before => onwards[id].push(next),
                    Direction::After => onwards[next].push(id),
                }
            }
        }
        let (mut entering, mut sides) = (blocks.map(|_| Side::default()), Default::default());
        let mut pending = Vec::from_iter(blocks.ids());
        while let Some(block) = pending.pop() {
            let leaving = self.through(block, entering[block], &mut sides);
            for &next in &onwards[block] {
                let old = entering[next];
                entering[next] = Side {
                    unfenced: old.unfenced | leaving.unfenced,
                    fenced: old.fenced | leaving.fenced,
                };
                pending.extend((entering[next] != old).then_some(next));
            }
        }
        sides
    }

    fn through(&self, block: BlockId, mut side: Side, sides: &mut FxHashMap<Point, Side>) -> Side {
        let mut statements = Vec::from_iter(self.kernel.statements(block));
        if self.direction == Direction::After {
            statements.reverse();
        }
        for (point, statement) in statements {
            for (object, _) in statement.action.accesses() {
                side.unfenced = side.unfenced | self.classes[object];
            }
            let Some(barrier) = self.barriers.get(&point) else { continue };
            let Semantics { reach, classes, acquires, releases } = barrier.semantics;
            let faces_here = if self.direction == Direction::Before { releases } else { acquires };
            if faces_here && reach >= self.reach {
                side.fenced.0 |= side.unfenced.0 & classes.0;
                side.unfenced.0 &= !classes.0;
            }
            sides.insert(point, side);
            if barrier.meeting == Reach::Workgroup {
                side.fenced = Classes::NONE;
            }
        }
        side
    }
}
