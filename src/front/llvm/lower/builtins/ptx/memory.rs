//! Loads, stores, atomics and fences.

use super::machine::Machine;
use super::{special, unknown};
use crate::front::llvm::Sign;
use crate::front::llvm::intrinsics::Change;
use crate::front::llvm::intrinsics::ptx::{Format, Instruction, Operand};
use crate::front::llvm::lower::access::{load, store};
use crate::front::llvm::lower::atomics::Atomic;
use crate::front::llvm::lower::builtins::memory::cached_load;
use crate::front::llvm::lower::stop::Step;
use crate::front::llvm::lower::thread::Thread;
use crate::front::llvm::lower::value::{Pointer, Scalar, Target};
use crate::front::llvm::parse::Type;
use crate::ir::passes::hardware_barriers::init_fence;
use crate::ir::{Action, Fence, Order, Scope, Sort, Space};

/// The words of an access, but for its type.
const ACCESS: &str = "ld ldu st atom red global shared shared::cta shared::cluster local const \
    weak volatile mmio relaxed acquire release acq_rel cta cluster gpu sys nc ca cg cs lu cv wb wt \
    v2 v4 v8 noftz add inc dec min max and or xor exch cas";

/// The scope that an instruction names.
pub(super) fn scope(thread: &Thread, it: &Instruction, default: Scope) -> Scope {
    if it.has("cluster") {
        thread.launch.cluster_scope()
    } else if it.has("cta") {
        Scope::Group
    } else if it.has("gl gpu sys") {
        Scope::Grid
    } else {
        default
    }
}

/// `ld`, `st`, `atom` and `red`.
pub(super) fn access(machine: &mut Machine, it: &Instruction) -> Step<()> {
    let words = it.words();
    let last = words[words.len() - 1];
    let (Some(format), true) = (Format::named(last), it.has_only(&format!("{ACCESS} {last}")))
    else {
        return unknown(it);
    };
    let lanes = words.iter().find_map(|word| word.strip_prefix('v')?.parse().ok()).unwrap_or(1);
    let (results, address, inputs) = match (words[0], &it.operands[..]) {
        ("ld" | "ldu" | "atom", [results, address, inputs @ ..]) => {
            (Some(results), address, inputs)
        }
        ("st" | "red", [address, inputs @ ..]) if !inputs.is_empty() => (None, address, inputs),
        _ => return unknown(it),
    };
    let is_sink = |it: &Operand| matches!(it, Operand::Name(name) if name == "_");
    let skips_lanes = lanes > 1 && it.operands.iter().flat_map(Operand::elements).any(is_sink);
    if format.bits < 8 || skips_lanes {
        return unknown(it);
    }
    let (pointer, sort) = (machine.pointer(address)?, Sort::Bv(format.bits));
    let lane = match last {
        "bf16" => Type::BFloat,
        "f16" | "f32" | "f64" => Type::Float(format.bits),
        _ => Type::Int(format.bits),
    };
    let sign = format.sign.unwrap_or(Sign::Unsigned);
    let mut operands = Vec::new();
    for input in inputs {
        operands.push(read_lanes(machine, input, lanes, sort)?);
    }

    let values = if it.has("atom red volatile mmio relaxed acquire release") {
        let change = match words[0] {
            "ld" | "ldu" => Some(Change::Load),
            "st" => Some(Change::Store),
            _ if last.ends_with("x2") => Some(Change::Inexact("pair")),
            _ => words.iter().find_map(|word| Change::named(word, sign)),
        };
        let Some(change) = change else { return unknown(it) };
        atomics(machine.thread, it, change, &pointer, &lane, lanes, &operands)?
    } else if words[0] == "st" {
        store(machine.thread, &pointer, &lane.with_lanes(lanes as u64), &operands[0])?;
        Vec::new()
    } else {
        let load = if it.has("ldu nc") { cached_load } else { load };
        load(machine.thread, &pointer, &lane.with_lanes(lanes as u64))?.into_vec()
    };
    match results {
        Some(results) if results.elements().len() == values.len() => {
            for (result, value) in results.elements().iter().zip(values) {
                let value = machine.thread.bits(&value, sort);
                machine.write_extended(result, value, sign);
            }
        }
        Some(results) => machine.write_guess(results),
        None => {}
    }
    Ok(())
}

/// A vector that is not written out is a guess.
fn read_lanes(
    machine: &mut Machine,
    input: &Operand,
    lanes: usize,
    sort: Sort,
) -> Step<Vec<Scalar>> {
    if input.elements().len() != lanes {
        return Ok((0..lanes).map(|_| Scalar::Bits(machine.guess(sort))).collect());
    }
    input.elements().iter().map(|element| machine.scalar(element, sort)).collect()
}

/// Each lane of a vector is an atomic of its own. A `volatile` access is a relaxed one for the
/// whole system.
fn atomics(
    thread: &mut Thread,
    it: &Instruction,
    change: Change,
    first: &Pointer,
    ty: &Type,
    lanes: usize,
    operands: &[Vec<Scalar>],
) -> Step<Vec<Scalar>> {
    let (scope, sort) = (scope(thread, it, Scope::Grid), Sort::Bv(ty.bits()));
    let (acquires, releases) = (it.has("acquire acq_rel"), it.has("release acq_rel"));
    let mut olds = Vec::new();
    for lane in 0..lanes {
        let mut input = |position: usize| match operands.get(position) {
            Some(vector) => thread.bits(&vector[lane], sort),
            None => thread.ir.terms.constant(sort, 0),
        };
        let (expected, operand) = (input(0), input(usize::from(change == Change::Compare)));
        let index = thread.ir.terms.int(lane);
        let cell = first.index(&mut thread.ir, index, ty.size());
        let atomic =
            Atomic { expected, acquires, releases, ..Atomic::relaxed(change, ty, operand, scope) };
        olds.push(Scalar::Bits(atomic.run(thread, &cell)?));
    }
    Ok(olds)
}

/// `fence` and `membar`.
pub(super) fn fence(machine: &mut Machine, it: &Instruction) -> Step<()> {
    let thread = &mut *machine.thread;
    let action = match it.words()[1..] {
        ["proxy", "async"] => Action::ProxyFence(None),
        ["proxy", "async", "global"] => Action::ProxyFence(Some(Space::Global)),
        ["proxy", "async", "shared::cta" | "shared::cluster"] => {
            Action::ProxyFence(Some(Space::Shared))
        }
        // They are for accesses through other proxies, of which we model none.
        ["proxy", "alias" | "tensormap::generic", ..] => return Ok(()),
        ["mbarrier_init", "release", "cluster"] => {
            Action::Fence(init_fence(thread.launch.cluster_scope()))
        }
        // These order only some accesses.
        [_, "sync_restrict::shared::cta" | "sync_restrict::shared::cluster", "cluster"] => {
            Action::Fence(Fence::VAGUE)
        }
        _ if it.has_only("fence membar sc acq_rel acquire release cta cluster gl gpu sys") => {
            let order =
                Order { acquires: !it.has("release"), releases: !it.has("acquire"), only: None };
            Action::Fence(Fence {
                scope: scope(thread, it, Scope::Grid),
                order,
                may_be_weaker: false,
                is_sequential: it.has("sc") || it.has("membar"),
            })
        }
        _ => return unknown(it),
    };
    thread.ir.emit(action);
    Ok(())
}

/// `isspacep`.
pub(super) fn is_in_space(machine: &mut Machine, it: &Instruction, space: &str) -> Step<()> {
    let [result, address] = &it.operands[..] else { return unknown(it) };
    let address = machine.pointer(address)?;
    let is_own = !special::may_be_mapped(&mut machine.thread.ir.terms, address.offset);
    let thread = &*machine.thread;
    let answer = |target: &Target| {
        let id = target.memory()?;
        let memory = &thread.memories()[id];
        match (space, memory.space) {
            // A pointer into the cluster's memory may lead to another group.
            ("shared" | "shared::cta", Space::Shared) => {
                (is_own || thread.launch.cluster() == Some([1; 3])).then_some(true)
            }
            ("shared::cluster", Space::Shared) => Some(true),
            ("global", Space::Global) => (!memory.is_read_only).then_some(true),
            ("shared" | "shared::cta" | "shared::cluster", _) | ("global", Space::Shared) => {
                Some(false)
            }
            _ => None,
        }
    };
    let answers: Vec<Option<bool>> = address.targets.iter().map(answer).collect();
    match answers[..] {
        [Some(first), ..] if answers.iter().all(|&it| it == Some(first)) => {
            let known = machine.thread.ir.terms.bool(first);
            machine.write_term(result, known);
        }
        _ => machine.write_guess(result),
    }
    Ok(())
}
