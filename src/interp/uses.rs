//! Which ways of ordering accesses a kernel uses. A run pays only for those.

use rustc_hash::FxHashSet;

use crate::ir::{Action, Exit, Kernel, ObjectId, Op, Order, Scope, VarId};

#[derive(Default)]
pub(crate) struct Uses {
    /// Fences, or atomics that release or acquire.
    pub orders: bool,
    /// Fences that [may be weaker](crate::ir::Fence::may_be_weaker).
    pub vague_fences: bool,
    pub atomics: bool,
    /// Atomics whose results are used, such as tickets.
    pub flags: bool,
    pub counting_barriers: bool,
    pub transfers: bool,
    /// Barriers for a cluster, or its shared memory.
    pub clusters: bool,
    pub warp_operations: bool,
    pub(super) volatile_data: bool,
    /// The variables that are read. An atomic's own update does not count.
    pub(super) variables: FxHashSet<VarId>,
    /// The objects whose contents matter.
    contents: FxHashSet<ObjectId>,
}

impl Uses {
    pub(super) fn of(kernel: &Kernel) -> Uses {
        let (mut uses, mut terms, mut results) = (Uses::default(), Vec::new(), Vec::new());
        for (_, block) in kernel.blocks.iter() {
            for statement in &block.statements {
                uses.note(&statement.action);
                match &statement.action {
                    Action::Atomic { target, place, .. } => {
                        terms.extend(&place.index);
                        results.push(*target);
                    }
                    action => terms.extend(action.operands()),
                }
            }
            if let Exit::Branch { condition, .. } = block.exit {
                terms.push(condition);
            }
        }
        for (_, object) in kernel.objects.iter() {
            uses.volatile_data |= object.is_volatile;
            uses.clusters |= object.is_distributed;
        }
        if uses.atomics {
            kernel.terms.walk(terms, |term| {
                if let Op::Var(variable) = kernel.terms.op(term) {
                    uses.variables.insert(variable);
                }
                true
            });
        }
        uses.flags = results.iter().any(|result| uses.variables.contains(result));
        uses
    }

    fn note(&mut self, action: &Action) {
        match action {
            Action::Load { place, .. } => _ = self.contents.insert(place.object),
            Action::Copy(copy) => _ = self.contents.insert(copy.from.object),
            Action::Atomic { place, order, .. } => {
                self.atomics = true;
                self.orders |= Order { only: None, ..*order } != Order::RELAXED;
                self.contents.insert(place.object);
            }
            Action::Fence(fence) => {
                self.orders = true;
                self.vague_fences |= fence.may_be_weaker;
            }
            Action::Transfer(transfer) => {
                self.transfers = true;
                self.contents.extend(transfer.target.and(transfer.source).map(|it| it.object));
            }
            Action::Counting(_) => self.counting_barriers = true,
            Action::Collective(_) => self.warp_operations = true,
            Action::Barrier(barrier) => {
                self.clusters |= barrier.scope == Scope::Cluster;
                self.warp_operations |= matches!(barrier.scope, Scope::Warp(_));
            }
            _ => {}
        }
    }

    /// Whether it has a protocol of its own: more than barriers, which no schedule can get round.
    pub fn has_protocol(&self) -> bool {
        (self.orders && self.atomics) || self.counting_barriers || self.transfers || self.clusters
    }

    pub(super) fn is_read(&self, object: ObjectId) -> bool {
        self.contents.contains(&object)
    }
}
