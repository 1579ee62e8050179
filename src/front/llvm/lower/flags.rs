//! Flags, locks and counters: the global objects whose first contents decide what is ordered.
//!
//! A `__requires` on one must be lifted out of the body, since a load there may see what another
//! thread has already done to it:
//!
//! ```text
//! load v from tickets[0]; assume v == 0      -->      requires initial(tickets)[0] == 0
//! ```
//!
//! # Why it is sound
//!
//! A precondition speaks of the kernel's start. It is lifted only if no path to it writes anything,
//! and it then holds under the conditions of those paths.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::aims::{self, Holder};
use super::memories::Memories;
use super::objects::Objects;
use crate::ir::{
    Action, BlockId, Exit, Id, Kernel, ObjectId, Op, Place, Precondition, PreconditionOrigin,
    Space, Term,
};

/// One whose first contents the host may decide.
#[derive(Clone, Debug)]
pub(crate) struct Flag {
    pub object: ObjectId,
    pub holder: Holder,
}

pub(super) fn of_host(kernel: &Kernel, objects: &Objects, memories: &Memories) -> Vec<Flag> {
    let flag = |object: ObjectId| {
        Some(Flag { object, holder: aims::holder(memories, objects.used().nth(object.index())?)? })
    };
    kernel.flags().into_iter().filter_map(flag).collect()
}

/// What is known on the way into a block, in terms of the kernel's start.
#[derive(Clone)]
struct Known {
    path: Term,
    /// By the term that reads the variable.
    values: FxHashMap<Term, Term>,
}

/// The blocks must be in reverse postorder. Says whether it lifted any.
pub(super) fn lift_preconditions(kernel: &mut Kernel) -> bool {
    let statements = || kernel.blocks.iter().flat_map(|(_, block)| &block.statements);
    if !statements().any(|it| matches!(it.action, Action::Assume { precondition: true, .. })) {
        return false;
    }
    let flags = FxHashSet::from_iter(kernel.flags());
    let mut ways_in = kernel.blocks.map(|_| 0);
    for (_, block) in kernel.blocks.iter() {
        block.exit.successors().into_iter().for_each(|next| ways_in[next] += 1);
    }
    let (always, before) = (kernel.terms.bool(true), kernel.preconditions.len());
    let start = Known { path: always, values: FxHashMap::default() };
    let mut pending = BTreeMap::from([(kernel.entry, vec![start])]);
    // No path has been given up, so all threads get to a block that is the only one left.
    let mut is_whole = true;
    while let Some((block, arrivals)) = pending.pop_first() {
        let is_complete = arrivals.len() >= ways_in[block];
        let merged = arrivals.into_iter().reduce(|a, b| merge(kernel, a, b));
        let Some(mut known) = merged.filter(|_| is_complete) else {
            is_whole = false;
            continue;
        };
        if is_whole && pending.is_empty() {
            known.path = always;
        }
        if !run(kernel, block, &mut known, &flags) {
            is_whole = false;
            continue;
        }
        match kernel.blocks[block].exit {
            Exit::Jump(next) => pending.entry(next).or_default().push(known),
            Exit::Branch { condition, then, otherwise } => {
                let holds = kernel.terms.substitute(condition, &mut known.values.clone());
                for (next, guard) in [(then, holds), (otherwise, kernel.terms.not(holds))] {
                    let path = kernel.terms.and(known.path, guard);
                    pending.entry(next).or_default().push(Known { path, ..known.clone() });
                }
            }
            Exit::Return | Exit::Block => is_whole = false,
        }
    }
    kernel.preconditions.len() > before
}

fn is_closed(kernel: &Kernel, term: Term) -> bool {
    !kernel.terms.mentions(term, |op| matches!(op, Op::Var(_)))
}

fn merge(kernel: &mut Kernel, first: Known, second: Known) -> Known {
    let mut values = FxHashMap::default();
    let mut own = Vec::from_iter(first.values);
    own.sort_unstable();
    for (variable, value) in own {
        let Some(&other) = second.values.get(&variable) else { continue };
        let merged = kernel.terms.ite(first.path, value, other);
        values.extend(is_closed(kernel, merged).then_some((variable, merged)));
    }
    Known { path: kernel.terms.or(first.path, second.path), values }
}

/// Runs a block's statements. False if one of them may have an effect.
fn run(
    kernel: &mut Kernel,
    block: BlockId,
    known: &mut Known,
    flags: &FxHashSet<ObjectId>,
) -> bool {
    let mut at = 0;
    while let Some(statement) = kernel.blocks[block].statements.get(at).cloned() {
        at += 1;
        let value = match statement.action {
            Action::Assign { value, .. } => Some(value),
            Action::Load { ref place, ghost: true, .. } => first_value(kernel, place),
            Action::Load { .. } | Action::Havoc { .. } | Action::Assert { .. } => None,
            Action::Assume { condition, precondition: true } => {
                let condition = kernel.terms.substitute(condition, &mut known.values.clone());
                let condition = kernel.terms.implies(known.path, condition);
                let is_flag = |op| matches!(op, Op::Initial(it) if flags.contains(&it));
                if is_closed(kernel, condition) && kernel.terms.mentions(condition, is_flag) {
                    let origin = PreconditionOrigin::Source(statement.span);
                    kernel.preconditions.push(Precondition { condition, origin });
                    at -= 1;
                    kernel.blocks[block].statements.remove(at);
                }
                None
            }
            _ => return false,
        };
        let Some(target) = statement.action.target() else { continue };
        let value = value.map(|it| kernel.terms.substitute(it, &mut known.values.clone()));
        let variable = kernel.read(target);
        match value.filter(|&it| is_closed(kernel, it)) {
            Some(value) => known.values.insert(variable, value),
            None => known.values.remove(&variable),
        };
    }
    true
}

fn first_value(kernel: &mut Kernel, place: &Place) -> Option<Term> {
    let is_global = kernel.objects[place.object].space == Space::Global;
    is_global.then(|| kernel.first_value(place.object, place.index[0], place.size))
}
