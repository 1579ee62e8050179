//! The instructions for which the lanes of a warp meet.

use super::machine::{Machine, sort};
use super::unknown;
use crate::front::llvm::Sign;
use crate::front::llvm::intrinsics::ptx::{Format, Instruction};
use crate::front::llvm::intrinsics::{Change, Integer, Poll, Shuffle};
use crate::front::llvm::lower::builtins::integers;
use crate::front::llvm::lower::builtins::warps::{Lanes, active, source_lane};
use crate::front::llvm::lower::stop::Step;
use crate::front::llvm::lower::thread::Thread;
use crate::ir::Assumption;

/// What `.aligned` asks: all lanes are at this instruction together.
pub(super) fn converge(thread: &mut Thread) {
    Lanes::whole(thread.launch.warp_width()).meet(&mut thread.ir);
}

/// `bar.warp.sync`.
pub(super) fn barrier(machine: &mut Machine, it: &Instruction) -> Step<()> {
    let [mask] = &it.operands[..] else { return unknown(it) };
    let mask = machine.word(mask)?;
    Lanes::of_mask(machine.thread, mask).barrier(&mut machine.thread.ir);
    Ok(())
}

pub(super) fn exchange(machine: &mut Machine, it: &Instruction) -> Step<()> {
    let words = it.words();
    let (results, inputs, mask) = match (words[0], &it.operands[..]) {
        ("activemask", [result]) => {
            let active = active(machine.thread);
            machine.write_term(result, active);
            return Ok(());
        }
        // The forms from before Volta take whichever lanes are there.
        ("shfl" | "vote", _) if !it.has("sync") => return machine.guess_results(it),
        (_, [results, inputs @ .., mask]) if it.has("sync") => {
            (results, inputs, machine.word(mask)?)
        }
        _ => return unknown(it),
    };
    let lanes = Lanes::of_mask(machine.thread, mask);
    let (value, flag) = match (words[0], inputs, Format::named(words[words.len() - 1])) {
        ("shfl", [value, operand, control], _)
            if let Some(shuffle) = words.iter().find_map(|word| Shuffle::named(word)) =>
        {
            let (operand, control) = (machine.word(operand)?, machine.word(control)?);
            let (value, source) =
                (machine.word(value)?, source_lane(machine.thread, shuffle, operand, control));
            (lanes.shuffle(&mut machine.thread.ir, value, source.lane), Some(source.is_in_range))
        }
        ("vote", [vote], _) if let Some(poll) = words.iter().find_map(|word| Poll::named(word)) => {
            let vote = machine.predicate(vote);
            (lanes.vote(&mut machine.thread.ir, poll, vote), None)
        }
        ("match", [value], Some(format)) if it.has("any all") => {
            let value = machine.term(value, sort(format.bits))?;
            if it.has("any") {
                (lanes.match_any(&mut machine.thread.ir, value), None)
            } else {
                let [alike, agree] = lanes.match_all(&mut machine.thread.ir, value);
                (alike, Some(agree))
            }
        }
        ("redux", [value], Some(format)) => {
            let named = |sign| words.iter().find_map(|word| Change::named(word, sign));
            let change = format.sign.and_then(named).unwrap_or(Change::Inexact("redux"));
            let value = machine.word(value)?;
            (lanes.reduce(&mut machine.thread.ir, change, value), None)
        }
        ("elect", [], _) => {
            let thread = &mut *machine.thread;
            lanes.meet(&mut thread.ir);
            thread.ir.trust(Assumption::LowestLaneIsElected);
            let leader =
                integers::compute(thread, Integer::TrailingZeros, Sign::Unsigned, &[mask])?;
            let own = thread.launch.lane(&mut thread.ir);
            let own = thread.ir.fit(own, sort(32));
            (leader, Some(thread.ir.terms.eq(own, leader)))
        }
        _ => return unknown(it),
    };
    let (first, second) = results.results();
    machine.write_term(first, value);
    match (second, flag) {
        (Some(second), Some(flag)) => machine.write_term(second, flag),
        (Some(second), None) => machine.write_guess(second),
        (None, _) => {}
    }
    Ok(())
}
