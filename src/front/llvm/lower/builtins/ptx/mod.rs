//! Gives inline PTX its statements and its value.
//!
//! The instructions run in order. Their registers are the cells of one promoted slot, so they are
//! merged where paths meet as C's variables are. An instruction is modelled only if we know its
//! name, and, where it touches memory or synchronises, each of its modifiers.

mod barriers;
mod compute;
mod copies;
mod descriptor;
mod machine;
mod matrices;
mod memory;
mod special;
mod warp;

use std::collections::{BTreeMap, BTreeSet};

use machine::Machine;

use super::trap;
use crate::front::llvm::intrinsics::ptx::{self, Input, Instruction, Operand, Program};
use crate::front::llvm::lower::invocation::Invocation;
use crate::front::llvm::lower::merge::{Carrier, Form, gather, join, jump};
use crate::front::llvm::lower::slots::differences;
use crate::front::llvm::lower::stop::{Step, Stop, malformed, unsupported};
use crate::front::llvm::lower::thread::{Path, Thread};
use crate::front::llvm::lower::value::{Scalar, Value, leaves};
use crate::ir::{Exit, eval};

/// `text` and `constraints` are as LLVM prints them.
pub(crate) fn lower(
    thread: &mut Thread,
    text: &str,
    constraints: &str,
    call: &Invocation,
) -> Step<Value> {
    let outputs: Vec<u32> = leaves(call.result())?.iter().map(|leaf| leaf.ty.bits()).collect();
    let (mut arguments, mut inputs) = (Vec::new(), Vec::new());
    for (position, argument) in call.arguments.iter().enumerate() {
        let [scalar] = &argument[..] else { return Err(malformed()) };
        inputs.push(Input { bits: call.ty(position)?.bits(), constant: constant(thread, scalar) });
        arguments.push(scalar);
    }
    let program = ptx::read(text, constraints, &outputs, &inputs).map_err(Stop::Unsupported)?;
    let loops = loops(&program)?;

    let mut machine = Machine::new(thread, &program.registers);
    for (position, &argument) in arguments.iter().enumerate() {
        machine.put(outputs.len() + position, argument.clone());
    }
    for tied in &program.tied {
        let value = machine.get(tied.input);
        machine.put(tied.output, value);
    }
    run(&mut machine, &program, &loops)?;
    let value = (0..outputs.len()).map(|output| machine.get(output)).collect();
    machine.finish();
    Ok(value)
}

/// As the compiler would print it: signed, and 1 for `true`.
fn constant(thread: &Thread, scalar: &Scalar) -> Option<i64> {
    let Scalar::Bits(term) = *scalar else { return None };
    let terms = &thread.ir.terms;
    eval::signed(terms.value(term)?, terms.sort(term)).try_into().ok()
}

/// The position of the head of each loop, with that of its last branch back.
fn loops(program: &Program) -> Step<BTreeMap<usize, usize>> {
    let positions = program.instructions.iter().enumerate();
    let branches: Vec<(usize, usize)> =
        positions.filter_map(|(from, it)| Some((from, it.branch_target()?))).collect();
    let back = branches.iter().filter(|(from, to)| to <= from);
    let loops: BTreeMap<usize, usize> = back.map(|&(from, to)| (to, from)).collect();
    for (&head, &end) in &loops {
        let is_inside = |position| (head..=end).contains(position);
        if branches.iter().any(|(from, to)| !is_inside(from) && is_inside(to) && *to != head) {
            return unsupported("a jump into the middle of a loop in PTX");
        }
    }
    Ok(loops)
}

/// The head of a loop, as a branch back needs to know it.
struct Head {
    path: Path,
    carriers: Vec<Carrier>,
}

fn run(machine: &mut Machine, program: &Program, loops: &BTreeMap<usize, usize>) -> Step<()> {
    let mut waiting: BTreeMap<usize, Vec<Path>> = BTreeMap::new();
    let mut heads = BTreeMap::new();
    for position in 0..=program.instructions.len() {
        if let Some(mut paths) = waiting.remove(&position) {
            paths.push(machine.thread.take_path());
            join(machine.thread, paths);
        }
        let Some(instruction) = program.instructions.get(position) else { break };
        if !machine.thread.ir.is_reachable() {
            continue;
        }
        if let Some(&end) = loops.get(&position) {
            heads.insert(position, enter(machine, &program.instructions[position..=end]));
        }
        let runs = match &instruction.guard {
            Some(guard) => machine.predicate(guard),
            None => machine.thread.ir.terms.bool(true),
        };
        let Some(arm) = machine.thread.fork(runs) else { continue };
        let others = machine.thread.switch_path(arm);
        let target = instruction.branch_target();
        let result = match target {
            Some(target) if let Some(head) = heads.get(&target) => repeat(machine.thread, head),
            Some(_) => Ok(()),
            None => execute(machine, instruction),
        };
        machine.thread.ir.tolerate(result)?;
        let done = machine.thread.switch_path(others);
        waiting.entry(target.unwrap_or(0).max(position + 1)).or_default().push(done);
    }
    Ok(())
}

/// Starts a loop. Each register in a first operand gets a variable, since results stand there.
fn enter(machine: &mut Machine, body: &[Instruction]) -> Head {
    let mut written = BTreeSet::new();
    for first in body.iter().filter_map(|instruction| instruction.operands.first()) {
        let (result, second) = first.results();
        for operand in result.elements().iter().chain(second) {
            if let Operand::Register(register) | Operand::Part(register) = *operand {
                written.insert(register);
            }
        }
    }
    let mut carriers = Vec::new();
    for register in written {
        let (part, form) = (machine.part(register), Form::Bits(machine.sort(register)));
        carriers.push(Carrier::new(machine.thread, part, form, None));
    }
    let before = machine.thread.take_path();
    gather(machine.thread, vec![before], &carriers);
    Head { path: machine.thread.path(), carriers }
}

/// Takes the current path back to the head of a loop, and ends it.
fn repeat(thread: &mut Thread, head: &Head) -> Step<()> {
    let versions = [&head.path.slots, &thread.slots];
    let changes = differences(&mut thread.ir, &mut thread.points_to, &versions);
    if !changes.iter().all(|change| head.carriers.iter().any(|it| it.part == change.part)) {
        thread.ir.tolerate(unsupported::<()>("a loop in PTX that changes a local variable"))?;
    }
    jump(thread, head.path.block(), &head.carriers);
    Ok(())
}

fn execute(machine: &mut Machine, it: &Instruction) -> Step<()> {
    match it.words()[..] {
        ["ld" | "ldu" | "st" | "atom" | "red", ..] => memory::access(machine, it),
        ["fence" | "membar", ..] => memory::fence(machine, it),
        ["isspacep", space] => memory::is_in_space(machine, it, space),
        ["mbarrier", ..] => barriers::in_memory(machine, it),
        ["cp", "async", "mbarrier", ..] => barriers::after_copies(machine, it),
        ["bar", "warp", "sync"] => warp::barrier(machine, it),
        ["barrier", "cluster", ..] => barriers::of_cluster(machine, it),
        ["bar" | "barrier", ..] => barriers::named(machine, it),
        ["cp", "async", "bulk", "prefetch", ..] => Ok(()),
        ["cp", "async", "bulk", ..] | ["cp", "reduce", "async", "bulk", "tensor", ..] => {
            copies::bulk(machine, it)
        }
        ["cp", "async", ..] => copies::plain(machine, it),
        ["shfl" | "vote" | "match" | "redux" | "elect" | "activemask", ..] => {
            warp::exchange(machine, it)
        }
        ["ldmatrix" | "stmatrix", ..] => matrices::rows(machine, it),
        ["mma" | "movmatrix", ..] => {
            warp::converge(machine.thread);
            machine.guess_results(it)
        }
        ["wgmma", ..] => matrices::of_warpgroup(machine, it),
        ["mapa", ..] => special::map_address(machine, it),
        ["getctarank", ..] => special::rank_of_address(machine, it),
        ["setmaxnreg", ..] => {
            warp::converge(machine.thread);
            Ok(())
        }
        // Hints, and the order between launches, do not change what happens in one launch.
        ["prefetch" | "prefetchu" | "applypriority" | "nanosleep" | "pmevent", ..]
        | ["griddepcontrol", "wait" | "launch_dependents"] => Ok(()),
        // Their results rest on the carry flag, or on the machine's state.
        ["addc" | "subc" | "madc" | "createpolicy", ..] => machine.guess_results(it),
        ["trap" | "brkpt"] => {
            trap(machine.thread);
            Ok(())
        }
        ["exit"] => {
            machine.thread.end_path(Exit::Return);
            Ok(())
        }
        _ => compute::compute(machine, it),
    }
}

/// For an instruction, or a form of one, that we do not know.
fn unknown<T>(instruction: &Instruction) -> Step<T> {
    unsupported(format!("the PTX instruction `{}`", instruction.opcode))
}
