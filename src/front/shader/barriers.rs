//! Control barriers and memory barriers, as the shader has them. [`super::ordering`] then works out
//! what each one orders.

use std::ops::BitOr;

use super::subgroups::LARGEST_SUBGROUP;
use super::{Machine, Step, unsupported};
use crate::ir::{Action, Attendance, Barrier, Fence, Order, Point, Scope, Space, Subgroup};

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
    pub point: Point,
    /// A statement after it, which does nothing so far.
    pub spare: Point,
    /// Who waits. For a memory barrier it is the invocation alone.
    pub meeting: Reach,
    pub semantics: Semantics,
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
        self.stay_in_loops();
        Ok(())
    }
}
