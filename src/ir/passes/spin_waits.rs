//! Turns a loop that polls a barrier into one wait that blocks.
//!
//! ```text
//! do { over = try_wait(b, p); sleep(n++); } while (!over);     =>     wait(b, p); n = guess
//! ```
//!
//! Why it is sound: a poll that fails acquires nothing and changes no barrier. If the thread then
//! only sets variables until it makes the same poll again, no other thread can tell that from
//! waiting. The variables that it sets on the way become guesses. The same holds if it comes to a
//! wait that blocks: it might as well have waited at the poll, which may fail all the same.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::merge_blocks::merge_blocks;
use crate::ir::cfg::{Cfg, LoopId};
use crate::ir::{
    Action, BlockId, CountingBarrier, Exit, Kernel, Op, Point, Sort, Statement, Step, Term, VarId,
    Variable, validate,
};

/// The variables that are known to hold constants, by the terms that read them.
type Constants = FxHashMap<Term, Term>;

/// What a thread does after a poll has failed, if it only sets variables on the way.
enum Retry {
    /// It polls again, and has then set these.
    Polls(BTreeSet<VarId>),
    /// It comes to the same wait, in the form that blocks, at one of these points.
    Blocks(BTreeSet<Point>),
}

/// Says whether it changed anything.
pub(crate) fn block_on_spins(kernel: &mut Kernel) -> bool {
    let mut has_changed = false;
    while let Some((poll, target, retry)) = find_spin(kernel) {
        let Ok(cfg) = Cfg::new(kernel) else { break };
        match retry {
            Retry::Blocks(waits) => {
                // The poll may fail even when the phase is over, so its result is arbitrary.
                let outcome = Action::Havoc { target, guess: false };
                let target = kernel.variables.push(Variable { name: None, sort: Sort::Bool });
                let nothing = Action::Havoc { target, guess: false };
                for wait in waits {
                    if only_follows(kernel, &cfg, wait, poll) {
                        kernel.blocks[wait.block].statements[wait.index as usize].action =
                            nothing.clone();
                    }
                }
                make_blocking(kernel, poll, [outcome]);
            }
            Retry::Polls(changed) => {
                let Some(spin) = cfg.innermost[poll.block] else { break };
                let succeeded = Action::Assign { target, value: kernel.terms.bool(true) };
                let guesses =
                    changed.into_iter().map(|target| Action::Havoc { target, guess: true });
                make_blocking(kernel, poll, guesses.chain([succeeded]));
                leave_loop(kernel, poll.block, &cfg, spin);
                merge_blocks(kernel);
            }
        }
        has_changed = true;
    }
    if has_changed {
        skip_first_tests(kernel);
    }
    validate::after("block_on_spins", kernel);
    has_changed
}

/// A poll after which the thread goes on only once the phase is over, and its result.
fn find_spin(kernel: &mut Kernel) -> Option<(Point, VarId, Retry)> {
    let mut polls = Vec::new();
    for (point, statement) in kernel.blocks.ids().flat_map(|block| kernel.statements(block)) {
        if let Action::Counting(counting) = &statement.action
            && let Step::Wait { target: Some(target), .. } = counting.step
        {
            polls.push((point, target));
        }
    }
    polls
        .into_iter()
        .find_map(|(point, target)| Some((point, target, retry(kernel, point, target)?)))
}

fn retry(kernel: &mut Kernel, poll: Point, target: VarId) -> Option<Retry> {
    let failed = Constants::from_iter([(kernel.read(target), kernel.terms.bool(false))]);
    let mut pending = vec![(Point { index: poll.index + 1, ..poll }, failed)];
    let mut on_entry: FxHashMap<BlockId, Constants> = FxHashMap::default();
    let (mut changed, mut polls, mut waits) = (BTreeSet::from([target]), false, BTreeSet::new());
    'paths: while let Some((from, mut constants)) = pending.pop() {
        for index in from.index..kernel.blocks[from.block].statements.len() as u32 {
            let point = Point { index, ..from };
            let action = kernel.statement(point).action.clone();
            if point == poll || is_blocking_form(&action, &kernel.statement(poll).action) {
                polls |= point == poll;
                waits.extend((point != poll).then_some(point));
                continue 'paths;
            }
            changed.extend(action.target());
            run(kernel, &action, &mut constants).then_some(())?;
        }
        let successors = exit(kernel, from.block, &constants).successors();
        if successors.is_empty() {
            return None;
        }
        for block in successors {
            let mut common = constants.clone();
            if let Some(earlier) = on_entry.get(&block) {
                common.retain(|variable, value| earlier.get(variable) == Some(value));
                if common.len() == earlier.len() {
                    continue;
                }
            }
            on_entry.insert(block, common.clone());
            pending.push((Point { block, index: 0 }, common));
        }
    }
    let is_changed = |op| matches!(op, Op::Var(it) if changed.contains(&it));
    let operands = kernel.statement(poll).action.operands();
    if polls != waits.is_empty() || operands.iter().any(|&it| kernel.terms.mentions(it, is_changed))
    {
        return None;
    }
    changed.remove(&target);
    Some(if polls { Retry::Polls(changed) } else { Retry::Blocks(waits) })
}

fn is_blocking_form(action: &Action, poll: &Action) -> bool {
    let (Action::Counting(wait), Action::Counting(poll)) = (action, poll) else { return false };
    match (&wait.barrier, wait.step, &poll.barrier, poll.step) {
        (
            CountingBarrier::Memory(place),
            Step::Wait { parity, scope, target: None },
            CountingBarrier::Memory(polled),
            Step::Wait { parity: polled_parity, scope: polled_scope, .. },
        ) => (place, parity, scope) == (polled, polled_parity, polled_scope),
        _ => false,
    }
}

/// Whether a thread gets to a wait only from the same poll, and only sets other variables between
/// the two. Once that poll blocks, the wait adds nothing.
fn only_follows(kernel: &Kernel, cfg: &Cfg, wait: Point, poll: Point) -> bool {
    let operands = kernel.statement(wait).action.operands();
    let is_idle = |action: &Action| match *action {
        Action::Assign { target, .. } | Action::Havoc { target, .. } => {
            !operands.iter().any(|&it| kernel.terms.mentions(it, |op| op == Op::Var(target)))
        }
        _ => false,
    };
    let (mut pending, mut seen) = (vec![wait], BTreeSet::new());
    while let Some(end) = pending.pop() {
        let mut earlier = (0..end.index).rev().map(|index| Point { index, ..end });
        match earlier.find(|&point| !is_idle(&kernel.statement(point).action)) {
            Some(point) if point == poll => {}
            Some(_) => return false,
            None if end.block == kernel.entry => return false,
            None => {
                for &block in cfg.predecessors[end.block].iter().filter(|&&it| seen.insert(it)) {
                    pending
                        .push(Point { block, index: kernel.blocks[block].statements.len() as u32 });
                }
            }
        }
    }
    true
}

/// Follows the constants through a statement, and says whether it only sets a variable.
fn run(kernel: &mut Kernel, action: &Action, constants: &mut Constants) -> bool {
    let value = match *action {
        Action::Assign { value, .. } => {
            Some(kernel.terms.substitute(value, &mut constants.clone()))
        }
        _ => None,
    };
    if let Some(target) = action.target() {
        let variable = kernel.read(target);
        match value.filter(|&value| kernel.terms.value(value).is_some()) {
            Some(value) => constants.insert(variable, value),
            None => constants.remove(&variable),
        };
    }
    matches!(action, Action::Assign { .. } | Action::Havoc { .. })
}

/// A block's exit, as a jump if the constants decide it.
fn exit(kernel: &mut Kernel, block: BlockId, constants: &Constants) -> Exit {
    let exit = kernel.blocks[block].exit;
    let Exit::Branch { condition, then, otherwise } = exit else { return exit };
    let condition = kernel.terms.substitute(condition, &mut constants.clone());
    match kernel.terms.value(condition) {
        Some(value) => Exit::Jump(if value.is_one() { then } else { otherwise }),
        None => exit,
    }
}

fn make_blocking(kernel: &mut Kernel, poll: Point, after: impl IntoIterator<Item = Action>) {
    let (statements, index) = (&mut kernel.blocks[poll.block].statements, poll.index as usize);
    if let Action::Counting(counting) = &mut statements[index].action
        && let Step::Wait { target, .. } = &mut counting.step
    {
        *target = None;
    }
    let wait = statements[index].clone();
    let after = after.into_iter().map(|action| Statement { action, ..wait.clone() });
    statements.splice(index + 1..index + 1, after);
}

fn constants_after(kernel: &mut Kernel, block: BlockId) -> Constants {
    let mut constants = Constants::default();
    for statement in kernel.blocks[block].statements.clone() {
        run(kernel, &statement.action, &mut constants);
    }
    constants
}

/// Has a block jump straight out of its loop, if it only sets variables on its one way there.
fn leave_loop(kernel: &mut Kernel, block: BlockId, cfg: &Cfg, spin: LoopId) {
    let mut constants = constants_after(kernel, block);
    kernel.blocks[block].exit = exit(kernel, block, &constants);
    let (mut last, mut passed) = (block, Vec::new());
    for _ in &cfg.loops[spin].blocks {
        let Exit::Jump(next) = exit(kernel, last, &constants) else { return };
        if !cfg.contains(spin, next) {
            kernel.blocks[block].statements.extend(passed);
            kernel.blocks[block].exit = Exit::Jump(next);
            return;
        }
        for statement in kernel.blocks[next].statements.clone() {
            if !run(kernel, &statement.action, &mut constants) {
                return;
            }
            passed.push(statement);
        }
        last = next;
    }
}

/// Decides what is left of the test in `over = false; while (!over) over = try_wait(b, p);`.
fn skip_first_tests(kernel: &mut Kernel) {
    for block in kernel.blocks.ids() {
        let constants = constants_after(kernel, block);
        kernel.blocks[block].exit = exit(kernel, block, &constants);
    }
    merge_blocks(kernel);
}
