//! The barriers that count arrivals: `mbarrier`, named barriers, and the cluster's.

use super::machine::Machine;
use super::memory::scope;
use super::{special, unknown, warp};
use crate::front::llvm::Language;
use crate::front::llvm::intrinsics::ptx::{Instruction, Operand};
use crate::front::llvm::intrinsics::{Orders, Tally};
use crate::front::llvm::lower::access::{Mode, for_each_memory};
use crate::front::llvm::lower::builtins::synchronise::{group_barrier, vote};
use crate::front::llvm::lower::stop::{Step, unsupported};
use crate::front::llvm::lower::thread::Thread;
use crate::front::llvm::lower::value::{MemoryId, Pointer};
use crate::ir::{self, Action, Arrive, Counting, CountingBarrier, Place, Scope, Sort, Space, Term};

const MBARRIER_BYTES: u32 = 8;

/// The token of an arrival. Its lowest bit is the parity of the phase.
const TOKEN: Sort = Sort::Bv(64);

/// The modifiers that any instruction on an `mbarrier` may have.
const MBARRIER: &str = "mbarrier shared shared::cta shared::cluster b64 relaxed cta cluster";

fn emit(thread: &mut Thread, barrier: CountingBarrier, step: ir::Step) {
    thread.ir.emit(Action::Counting(Box::new(Counting { barrier, step })));
}

fn arrival(count: Term, scope: Option<Scope>) -> Arrive {
    Arrive { count, scope, parity: None, drops: false, is_deferred: false }
}

/// The bytes of an `mbarrier`.
pub(super) fn place(thread: &mut Thread, memory: MemoryId, offset: Term) -> Step<Place> {
    if thread.memories()[memory].space != Space::Shared {
        return unsupported("an `mbarrier` that is not in shared memory");
    }
    Ok(thread.objects.place(memory, offset, MBARRIER_BYTES))
}

fn step_at(thread: &mut Thread, barrier: &Pointer, step: ir::Step) -> Step<()> {
    for_each_memory(thread, barrier, Mode::Write, |thread, memory| {
        let place = place(thread, memory, barrier.offset)?;
        emit(thread, CountingBarrier::Memory(place), step);
        Ok(())
    })
}

/// `mbarrier`.
pub(super) fn in_memory(machine: &mut Machine, it: &Instruction) -> Step<()> {
    let words = it.words();
    let has_only = |own: &str| it.has_only(&format!("{MBARRIER} {own}"));
    let (address, step) = match (words.get(1).copied().unwrap_or(""), &it.operands[..]) {
        ("init", [address, count]) if has_only("init") => {
            (address, ir::Step::Init { count: machine.count(count)? })
        }
        ("inval", [address]) if has_only("inval") => (address, ir::Step::Invalidate),
        ("expect_tx", [address, bytes]) if has_only("expect_tx") => {
            (address, ir::Step::Expect { bytes: machine.count(bytes)? })
        }
        ("arrive" | "arrive_drop", _)
            if has_only("arrive arrive_drop expect_tx noComplete release") =>
        {
            return arrive(machine, it);
        }
        ("test_wait" | "try_wait", [result, address, phase, ..])
            if has_only("test_wait try_wait parity acquire") =>
        {
            let (barrier, parity) = (machine.pointer(address)?, machine.word(phase)?);
            let parity = machine.thread.ir.fit(parity, Sort::Bool);
            let is_over = machine.thread.ir.fresh(None, Sort::Bool);
            let scope = ordered_scope(machine.thread, it);
            let step = ir::Step::Wait { parity, scope, target: Some(is_over.variable) };
            step_at(machine.thread, &barrier, step)?;
            machine.write_term(result, is_over.term);
            return Ok(());
        }
        ("pending_count", _) => return machine.guess_results(it),
        _ => return unknown(it),
    };
    let barrier = machine.pointer(address)?;
    step_at(machine.thread, &barrier, step)
}

fn ordered_scope(thread: &Thread, it: &Instruction) -> Option<Scope> {
    (!it.has("relaxed")).then(|| scope(thread, it, Scope::Group))
}

fn arrive(machine: &mut Machine, it: &Instruction) -> Step<()> {
    let (result, address, number) = match &it.operands[..] {
        [result, address] if !it.has("expect_tx") => (result, address, &Operand::Integer(1)),
        [result, address, number] => (result, address, number),
        _ => return unknown(it),
    };
    let (barrier, mut count) = (machine.pointer(address)?, machine.count(number)?);
    let has_token = machine.sort_of(result).is_some();
    let thread = &mut *machine.thread;
    let scope = ordered_scope(thread, it);
    if it.has("expect_tx") {
        step_at(thread, &barrier, ir::Step::Expect { bytes: count })?;
        count = thread.ir.terms.int(1);
    }
    let is_odd = has_token.then(|| thread.ir.fresh(None, Sort::Bool));
    let parity = is_odd.map(|it| it.variable);
    let arrive = Arrive { parity, drops: it.has("arrive_drop"), ..arrival(count, scope) };
    step_at(thread, &barrier, ir::Step::Arrive(arrive))?;
    match is_odd.map(|it| thread.ir.fit(it.term, TOKEN)) {
        Some(token) => machine.write_term(result, token),
        None => machine.write_guess(result),
    }
    Ok(())
}

/// `cp.async.mbarrier.arrive`.
pub(super) fn after_copies(machine: &mut Machine, it: &Instruction) -> Step<()> {
    let is_known = it.has_only("cp async mbarrier arrive noinc shared shared::cta b64");
    let ([address], true) = (&it.operands[..], is_known) else { return unknown(it) };
    let barrier = machine.pointer(address)?;
    let one = machine.thread.ir.terms.int(1);
    let deferred = Arrive { is_deferred: true, ..arrival(one, Some(Scope::Group)) };
    let step = if it.has("noinc") { ir::Step::Arrive(deferred) } else { ir::Step::AwaitCopies };
    step_at(machine.thread, &barrier, step)
}

/// `bar` and `barrier`. One that the whole group reaches at one place is an ordinary barrier.
pub(super) fn named(machine: &mut Machine, it: &Instruction) -> Step<()> {
    // In OpenCL we do not know which of the hardware's barriers the language's own takes.
    if machine.thread.memories().language != Language::Cuda {
        let ([Operand::Integer(_)], "bar.sync") = (&it.operands[..], it.opcode.as_str()) else {
            return unknown(it);
        };
        group_barrier(&mut machine.thread.ir, None);
        return Ok(());
    }
    let is_aligned = it.has("bar aligned");
    if it.has("red") && it.has_only("bar barrier cta red aligned popc and or u32 pred") {
        return match &it.operands[..] {
            [result, id, vote] if is_aligned => reduce(machine, it, result, id, vote),
            _ => unknown(it),
        };
    }
    let is_known = it.has_only("bar barrier cta sync arrive aligned") && it.has("sync arrive");
    let (id, threads) = match &it.operands[..] {
        [id] if is_known && it.has("sync") => (machine.count(id)?, None),
        [id, threads] if is_known => (machine.count(id)?, Some(machine.count(threads)?)),
        _ => return unknown(it),
    };
    let thread = &mut *machine.thread;
    if let (Some(id), None, true) = (thread.ir.known(id), threads, is_aligned) {
        group_barrier(&mut thread.ir, Some(id));
        return Ok(());
    }
    let threads = threads.unwrap_or_else(|| {
        let all = thread.launch.threads_in_group(&mut thread.ir);
        thread.ir.terms.as_unsigned(all)
    });
    if is_aligned {
        warp::converge(thread);
    }
    let (barrier, one) = (CountingBarrier::Named { id, threads }, thread.ir.terms.int(1));
    emit(thread, barrier.clone(), ir::Step::Arrive(arrival(one, Some(Scope::Group))));
    if it.has("sync") {
        emit(thread, barrier, ir::Step::WaitForOwn);
    }
    Ok(())
}

/// `bar.red` for the whole group.
fn reduce(
    machine: &mut Machine,
    it: &Instruction,
    result: &Operand,
    id: &Operand,
    own: &Operand,
) -> Step<()> {
    let (id, own) = (machine.count(id)?, machine.predicate(own));
    let ir = &mut machine.thread.ir;
    let Some(id) = ir.known(id) else { return unsupported("a barrier whose id varies") };
    let tally = if it.has("and") {
        Tally::All
    } else if it.has("or") {
        Tally::Any
    } else {
        Tally::Count
    };
    let outcome = vote(ir, Some(id), own, tally, Orders::Everything);
    machine.write_term(result, outcome);
    Ok(())
}

/// `barrier.cluster`.
pub(super) fn of_cluster(machine: &mut Machine, it: &Instruction) -> Step<()> {
    let thread = &mut *machine.thread;
    let step = if it.has("arrive") && it.has_only("barrier cluster arrive release relaxed aligned")
    {
        let scope = (!it.has("relaxed")).then_some(Scope::Cluster);
        ir::Step::Arrive(arrival(thread.ir.terms.int(1), scope))
    } else if it.has("wait") && it.has_only("barrier cluster wait acquire aligned") {
        ir::Step::WaitForOwn
    } else {
        return unknown(it);
    };
    special::cluster(thread)?;
    if it.has("aligned") {
        warp::converge(thread);
    }
    emit(thread, CountingBarrier::Cluster, step);
    Ok(())
}
