//! What `volatile` means in CUDA. The finished kernel is rewritten to say so.
//!
//! A `volatile` access is a plain one, so a reduction that counts on a warp's running in lock step
//! has races. There are two exceptions, and the report lists each.
//!
//! A *flag* is a cell that is polled: a loop reads it again and again, stores nothing that threads
//! share, and ends on what it finds. The volatile loads of that place become relaxed atomics, as
//! they are in PTX, and so do the volatile stores that may reach it. Other loads stay plain.
//!
//! ```text
//! while (*flag == 0) {}         loop { x = atomic flag[0]; if x != 0 break }
//! ```
//!
//! And an object with none but volatile accesses gets [`Object::is_volatile`], if the kernel
//! releases anything.
//!
//! [`Object::is_volatile`]: crate::ir::Object::is_volatile

use rustc_hash::FxHashSet;

use super::coherence::points;
use super::emitter::Emitter;
use crate::ir::cfg::{Cfg, Dominators, Loop};
use crate::ir::{
    Action, Assumption, Exit, Id, Kernel, Op, Order, Place, Point, Scope, Sort, Space, Term,
    Update, VarId, Variable,
};

/// What a walk has noted for this rewrite.
#[derive(Default)]
pub(super) struct Volatile {
    /// The loads and stores that are now emitted are volatile.
    pub is_on: bool,
    accesses: FxHashSet<Point>,
}

/// A place that a loop polls.
struct Flag {
    place: Place,
    /// It is polled by a volatile load, and not by an atomic.
    is_loaded: bool,
}

impl Volatile {
    /// Notes the load or the store that is emitted next.
    pub fn note_access(&mut self, ir: &Emitter) {
        if self.is_on && ir.is_reachable() && !ir.is_ghost {
            let block = ir.position().block;
            self.accesses.insert(Point { block, index: ir.blocks[block].statements.len() as u32 });
        }
    }

    /// It must come before any rewrite that moves statements.
    pub fn rewrite(&self, kernel: &mut Kernel) {
        if self.accesses.is_empty() {
            return;
        }
        let flags = self.flags(kernel);
        for point in points(kernel).into_iter().filter(|point| self.accesses.contains(point)) {
            make_atomic(kernel, point, &flags);
        }
        self.mark_data(kernel);
    }

    fn flags(&self, kernel: &Kernel) -> Vec<Flag> {
        let Ok(cfg) = Cfg::new(kernel) else { return Vec::new() };
        let dominators = Dominators::of(kernel);
        let mut flags = Vec::new();
        for (id, whole) in cfg.loops.iter() {
            let body = Body { kernel, cfg: &cfg, dominators: &dominators, whole };
            if body.actions().any(|action| stores_for_others(kernel, action)) {
                continue;
            }
            let changed: FxHashSet<VarId> = body.actions().filter_map(Action::target).collect();
            let own = whole.blocks.iter().filter(|&&block| cfg.innermost[block] == Some(id));
            for (point, statement) in own.flat_map(|&block| kernel.statements(block)) {
                let (target, place, is_loaded) = match &statement.action {
                    Action::Load { target, place, .. } if self.accesses.contains(&point) => {
                        (target, place, true)
                    }
                    Action::Atomic { target, place, .. } => (target, place, false),
                    _ => continue,
                };
                if kernel.objects[place.object].space != Space::Private
                    && !place.index.iter().any(|&index| reads_any(kernel, index, &changed))
                    && body.ends_on(*target)
                {
                    flags.push(Flag { place: place.clone(), is_loaded });
                }
            }
        }
        flags
    }

    fn mark_data(&self, kernel: &mut Kernel) {
        let (mut volatile, mut ordinary) = (Vec::new(), FxHashSet::default());
        let (mut has_atomic, mut releases) = (false, false);
        for point in points(kernel) {
            let action = &kernel.statement(point).action;
            let objects = action.accesses().into_iter().map(|(object, _)| object);
            match action {
                Action::Atomic { order, .. } => {
                    has_atomic = true;
                    releases |= order.releases;
                }
                Action::Fence(fence) => releases |= fence.order.releases,
                _ if self.accesses.contains(&point) => volatile.extend(objects),
                _ => ordinary.extend(objects),
            }
        }
        if !has_atomic || !releases {
            return;
        }
        for id in volatile.into_iter().filter(|id| !ordinary.contains(id)) {
            let object = &mut kernel.objects[id];
            if object.space != Space::Private && !object.is_volatile {
                object.is_volatile = true;
                kernel.assumptions.push(Assumption::VolatileData(object.name.clone()));
            }
        }
    }
}

/// Turns a volatile access into an atomic, if it is one of a flag.
fn make_atomic(kernel: &mut Kernel, point: Point, flags: &[Flag]) {
    let (target, place, update) = match kernel.statement(point).action.clone() {
        Action::Load { target, place, .. }
            if flags.iter().any(|flag| flag.is_loaded && flag.place == place) =>
        {
            (target, place, Update::Keep)
        }
        Action::Store { place, value }
            if flags.iter().any(|flag| may_be_one(kernel, &flag.place, &place)) =>
        {
            let old = Variable { name: None, sort: Sort::Bv(8 * place.size) };
            (kernel.variables.push(old), place, Update::Set(value))
        }
        _ => return,
    };
    let assumption = Assumption::VolatileFlag(kernel.objects[place.object].name.clone());
    if !kernel.assumptions.contains(&assumption) {
        kernel.assumptions.push(assumption);
    }
    kernel.blocks[point.block].statements[point.index as usize].action =
        Action::Atomic { target, place, update, scope: Scope::Grid, order: Order::RELAXED };
}

fn may_be_one(kernel: &Kernel, a: &Place, b: &Place) -> bool {
    let is_fixed = |place: &Place| place.index.iter().all(|&it| kernel.terms.value(it).is_some());
    a.object == b.object && a.size == b.size && (a == b || !is_fixed(a) || !is_fixed(b))
}

fn stores_for_others(kernel: &Kernel, action: &Action) -> bool {
    let Action::Store { place, .. } = action else { return false };
    kernel.objects[place.object].space != Space::Private
}

fn reads_any(kernel: &Kernel, term: Term, variables: &FxHashSet<VarId>) -> bool {
    kernel.terms.mentions(term, |op| matches!(op, Op::Var(it) if variables.contains(&it)))
}

/// The code of one loop.
struct Body<'a> {
    kernel: &'a Kernel,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    whole: &'a Loop,
}

impl Body<'_> {
    fn actions(&self) -> impl Iterator<Item = &Action> {
        let blocks = self.whole.blocks.iter().map(|&block| &self.kernel.blocks[block]);
        blocks.flat_map(|block| &block.statements).map(|statement| &statement.action)
    }

    /// Whether a variable has a say in a branch that leaves the loop.
    fn ends_on(&self, variable: VarId) -> bool {
        let Body { kernel, cfg, dominators, whole } = *self;
        let mut dependent = FxHashSet::from_iter([variable]);
        loop {
            // The first blocks of the arms of the branches that depend on it.
            let mut arms = Vec::new();
            for &block in &whole.blocks {
                if let Exit::Branch { condition, then, otherwise } = kernel.blocks[block].exit
                    && reads_any(kernel, condition, &dependent)
                {
                    if [then, otherwise].iter().any(|next| !whole.blocks.contains(next)) {
                        return true;
                    }
                    let is_arm = |next: &_| cfg.predecessors[*next].len() == 1;
                    arms.extend([then, otherwise].into_iter().filter(is_arm));
                }
            }
            let known = dependent.len();
            for &block in &whole.blocks {
                let in_arm = arms.iter().any(|it| dominators.dominates(it.index(), block.index()));
                for statement in &kernel.blocks[block].statements {
                    let operands = statement.action.operands();
                    if in_arm || operands.iter().any(|&it| reads_any(kernel, it, &dependent)) {
                        dependent.extend(statement.action.target());
                    }
                }
            }
            if dependent.len() == known {
                return false;
            }
        }
    }
}
