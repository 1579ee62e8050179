//! Special registers, and the addresses of the other groups of a cluster.

use dashu_int::IBig;

use super::machine::Machine;
use super::unknown;
use crate::front::llvm::intrinsics::ptx::Instruction;
use crate::front::llvm::intrinsics::{Extent, LaunchValue, special_register};
use crate::front::llvm::lower::stop::{Step, unsupported};
use crate::front::llvm::lower::thread::Thread;
use crate::front::llvm::lower::value::{Pointer, Scalar, Target};
use crate::ir::{Op, Pool, Sort, Space, Term, WINDOW};

const WORD: Sort = Sort::Bv(32);

/// The value of a name such as `%tid.x`, if we model it.
pub(super) fn register(thread: &mut Thread, name: &str) -> Step<Option<Term>> {
    let name = match name.strip_prefix('%') {
        Some(name) => name,
        None if name == "WARP_SZ" => "warpsize",
        None => return Ok(None),
    };
    if let Some(value) = special_register(name) {
        return Ok(Some(thread.launch.value(&mut thread.ir, value)));
    }
    if let Some(relation) = name.strip_prefix("lanemask_") {
        return Ok(lane_mask(thread, relation));
    }
    let (name, axis) = name.split_once('.').unwrap_or((name, ""));
    let dimension = ["x", "y", "z"].iter().position(|&known| known == axis);
    Ok(Some(match (name, dimension) {
        ("clusterid", Some(dimension)) => by_cluster(thread, Extent::GroupId, Op::Div, dimension)?,
        ("nclusterid", Some(dimension)) => {
            by_cluster(thread, Extent::NumGroups, Op::Div, dimension)?
        }
        ("cluster_ctaid", Some(dimension)) => position_in_cluster(thread, dimension)?,
        ("cluster_nctaid", Some(dimension)) => {
            let size = cluster(thread)?[dimension];
            thread.ir.terms.constant(WORD, size)
        }
        ("cluster_ctarank", None) => own_rank(thread)?,
        ("cluster_nctarank", None) => {
            let groups = groups_in_cluster(thread)?;
            thread.ir.terms.constant(WORD, groups)
        }
        _ => return Ok(None),
    }))
}

/// The lanes whose numbers stand in this relation to the thread's own.
fn lane_mask(thread: &mut Thread, relation: &str) -> Option<Term> {
    let lane = thread.launch.lane(&mut thread.ir);
    let ir = &mut thread.ir;
    let first = ir.like(lane, if matches!(relation, "le" | "gt") { 2 } else { 1 });
    let (bit, zero) = (ir.terms.binary(Op::Shl, first, lane), ir.like(lane, 0));
    match relation {
        "eq" => Some(bit),
        "lt" | "le" => Some(ir.terms.offset(bit, -1)),
        "ge" | "gt" => Some(ir.terms.binary(Op::Sub, zero, bit)),
        _ => None,
    }
}

pub(super) fn cluster(thread: &Thread) -> Step<[u32; 3]> {
    match thread.launch.cluster() {
        Some(sizes) => Ok(sizes),
        None => unsupported("a cluster of unknown size: give `--clusterDim`"),
    }
}

pub(super) fn groups_in_cluster(thread: &Thread) -> Step<u32> {
    Ok(cluster(thread)?.into_iter().fold(1, u32::saturating_mul))
}

fn by_cluster(thread: &mut Thread, extent: Extent, op: Op, dimension: usize) -> Step<Term> {
    let size = cluster(thread)?[dimension];
    let value = thread.launch.value(&mut thread.ir, LaunchValue::Extent { extent, dimension });
    let size = thread.ir.like(value, size);
    Ok(thread.ir.terms.binary(op, value, size))
}

fn position_in_cluster(thread: &mut Thread, dimension: usize) -> Step<Term> {
    if cluster(thread)?[dimension] == 1 {
        return Ok(thread.ir.terms.constant(WORD, 0));
    }
    by_cluster(thread, Extent::GroupId, Op::Rem, dimension)
}

/// The rank of the thread's group in its cluster.
fn own_rank(thread: &mut Thread) -> Step<Term> {
    let mut rank = thread.ir.terms.constant(WORD, 0);
    for (dimension, size) in cluster(thread)?.into_iter().enumerate().rev() {
        let position = position_in_cluster(thread, dimension)?;
        let (position, size) = (thread.ir.fit(position, WORD), thread.ir.like(rank, size));
        let rows = thread.ir.terms.binary(Op::Mul, rank, size);
        rank = thread.ir.terms.binary(Op::Add, rows, position);
    }
    Ok(rank)
}

/// `mapa`.
pub(super) fn map_address(machine: &mut Machine, it: &Instruction) -> Step<()> {
    let ([result, address, rank], true) =
        (&it.operands[..], it.has_only("mapa shared::cluster u32 u64"))
    else {
        return unknown(it);
    };
    let (address, rank) = (machine.pointer(address)?, machine.count(rank)?);
    let mapped = in_group(machine.thread, &address, rank)?;
    machine.write(result, Scalar::Pointer(mapped));
    Ok(())
}

/// `getctarank`.
pub(super) fn rank_of_address(machine: &mut Machine, it: &Instruction) -> Step<()> {
    let [result, address] = &it.operands[..] else { return unknown(it) };
    let (address, own) = (machine.pointer(address)?, own_rank(machine.thread)?);
    if address.memories().count() < address.targets.len() {
        return machine.guess_results(it);
    }
    let terms = &mut machine.thread.ir.terms;
    let window = terms.int(WINDOW);
    let above = terms.binary(Op::Div, address.offset, window);
    let above = terms.make(Op::FromInt, WORD, &[above]);
    let rank = terms.binary(Op::Add, own, above);
    machine.write_term(result, rank);
    Ok(())
}

/// The same place in the shared memory of the group with this rank, which is an integer.
pub(super) fn in_group(thread: &mut Thread, address: &Pointer, rank: Term) -> Step<Pointer> {
    let own = own_rank(thread)?;
    for target in &address.targets {
        match *target {
            Target::Memory(memory) if thread.memories()[memory].space == Space::Shared => {
                thread.objects.distributed.insert(memory);
            }
            Target::Memory(_) => return unsupported("`mapa` of an address that is not shared"),
            _ => {}
        }
    }
    let terms = &mut thread.ir.terms;
    let (own, window) = (terms.as_unsigned(own), terms.int(WINDOW));
    let is_mapped = may_be_mapped(terms, address.offset);
    let local =
        if is_mapped { terms.binary(Op::Rem, address.offset, window) } else { address.offset };
    let ranks = terms.binary(Op::Sub, rank, own);
    let distance = terms.binary(Op::Mul, ranks, window);
    Ok(Pointer { offset: terms.binary(Op::Add, local, distance), ..address.clone() })
}

/// Whether an offset may come from `mapa`. It then has the window in it, or a variable that can
/// hold an offset or a stored pointer.
pub(super) fn may_be_mapped(terms: &mut Pool, offset: Term) -> bool {
    let window = terms.int(WINDOW);
    let mut is_found = false;
    terms.walk([offset], |term| {
        let is_wide = terms.sort(term) == Sort::Int || terms.sort(term).width() > 32;
        is_found |= term == window || (is_wide && matches!(terms.op(term), Op::Var(_)));
        !is_found
    });
    is_found || terms.value(offset).is_some_and(|it| !(IBig::ZERO..WINDOW.into()).contains(it))
}
