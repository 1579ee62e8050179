//! OpenCL's sub-groups. They are taken to be warps of a known width, which the report lists.

use super::synchronise::{flagged_barrier, require_memory_scope};
use super::warps::Lanes;
use crate::front::llvm::Sign;
use crate::front::llvm::intrinsics::{self, SubGroup};
use crate::front::llvm::lower::contracts::Contracts;
use crate::front::llvm::lower::invocation::Invocation;
use crate::front::llvm::lower::stop::Step;
use crate::front::llvm::lower::thread::Thread;
use crate::front::llvm::lower::value::{Value, of_term};
use crate::ir::{Assumption, Op, Scope};

pub(super) fn lower(
    thread: &mut Thread,
    contracts: &mut Contracts,
    function: SubGroup,
    call: &Invocation,
) -> Step<Value> {
    let Thread { ir, launch, .. } = thread;
    let width = launch.warp_width();
    ir.trust(Assumption::SubGroupWidth(width));
    let lanes = Lanes::whole(width);
    let threads = launch.threads_in_group(ir);
    let full_size = ir.like(threads, width);
    Ok(of_term(match function {
        SubGroup::Id => launch.warp(ir),
        SubGroup::LocalId => launch.lane(ir),
        SubGroup::MaxSize => full_size,
        SubGroup::Size => {
            // The last one of a group may be short.
            let earlier_warps = launch.warp(ir);
            let earlier_threads = ir.terms.binary(Op::Mul, earlier_warps, full_size);
            let remaining = ir.terms.binary(Op::Sub, threads, earlier_threads);
            ir.min(Sign::Unsigned, remaining, full_size)
        }
        SubGroup::Count => {
            let rounded_up = ir.terms.offset(threads, width - 1);
            ir.terms.binary(Op::Div, rounded_up, full_size)
        }
        SubGroup::Barrier => {
            require_memory_scope(thread, Scope::Warp(width), call)?;
            return flagged_barrier(thread, Scope::Warp(width), call);
        }
        SubGroup::Vote(poll) => {
            let vote = call.term(thread, 0)?;
            lanes.vote(&mut thread.ir, poll, vote)
        }
        SubGroup::Broadcast => return call.lanewise(|it| Ok(lanes.shuffle(ir, it[0], it[1]))),
        SubGroup::Reduce(change) => return call.lanewise(|it| Ok(lanes.reduce(ir, change, it[0]))),
        SubGroup::Scan => {
            lanes.meet(ir);
            return call.guess(thread);
        }
        SubGroup::Exchange => return call.guess(thread),
        SubGroup::Other => {
            let meaning = intrinsics::from_attributes(&call.signature);
            return super::lower(thread, contracts, meaning, call);
        }
    }))
}
