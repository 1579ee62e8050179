//! The words for kernels whose programs work on whole blocks of elements, as in Triton. Their users
//! never see a thread.

use dashu_int::IBig;
use indexmap::IndexSet;

use super::Text;
use super::words::triple;
use crate::interp::{ThreadId, Visit};
use crate::ir::{Action, Kernel, Point};
use crate::report::LaunchResult;
use crate::suggest::sizes::Claim;

/// The most claims about other sizes that are listed for one kernel.
const MAX_CLAIMS: usize = 2;

pub(super) const MAY_BE_ORDERED: &str = "the accesses conflict, but a barrier that the compiler \
    puts into a reduction, a product or an atomic between them may order them";
pub(super) const ADD_BARRIER: &str = "put `tl.debug_barrier()` between the two accesses";

/// As `program (1, 0, 0), element [3, 5]`.
pub(super) fn lane(id: &ThreadId, shapes: &[Vec<u64>]) -> String {
    let program = format!("program {}", triple(&id.group));
    let shape = usize::try_from(&id.local[2]).ok().and_then(|class| shapes.get(class));
    let Some([outer @ .., _]) = shape.map(Vec::as_slice) else { return program };
    let (mut index, mut rest) = (vec![id.local[0].to_string()], id.local[1].clone());
    for size in outer.iter().rev().map(|&size| IBig::from(size)) {
        index.insert(0, (&rest % &size).to_string());
        rest /= size;
    }
    format!("{program}, element [{}]", index.join(", "))
}

/// Says whether a race is between programs or inside one, and what to do about it.
pub(super) fn race(kernel: &Kernel, visits: &[Visit], points: &[Point], text: &mut Text) {
    let is_atomic = |&it: &Point| matches!(kernel.statement(it).action, Action::Atomic { .. });
    let is_between = visits[0].thread.group != visits[1].thread.group;
    text.message += if is_between { " between programs" } else { " inside one program" };
    let help = if points.iter().all(is_atomic) {
        "give both atomics the scope `gpu`"
    } else if is_between && !kernel.flags().is_empty() {
        "a lock or a flag orders two programs only if it releases and acquires, with \
         `tl.debug_barrier()` between the accesses and the release"
    } else if is_between {
        "nothing orders two programs: give each its own elements or a mask, or use atomics"
    } else if points[0] == points[1] {
        "give each element of the block its own address or a mask, or use an atomic"
    } else {
        "put `tl.debug_barrier()` between the two accesses; different threads may make them, \
         though the compiler's choices can hide that"
    };
    text.help = Some(help.to_owned());
}

pub(crate) fn claim(Claim { symbols, conditions }: &Claim) -> String {
    let symbols = symbols.join(", ");
    match conditions.is_empty() {
        true => format!("any positive {symbols}"),
        false => format!("any positive {symbols} with {}", conditions.join(" and ")),
    }
}

/// The notes on a kernel whose launches are all verified.
pub(crate) fn claims(launches: &[LaunchResult]) -> Vec<String> {
    let claims = IndexSet::<&String>::from_iter(launches.iter().flat_map(|it| &it.claim));
    let note = |claim| format!("also proved for {claim}, if no offset overflows");
    let mut notes = Vec::from_iter(claims.iter().take(MAX_CLAIMS).map(note));
    if claims.is_empty() {
        notes.push("proved for the recorded sizes only".to_owned());
    } else if launches.iter().any(|it| it.claim.is_none()) {
        notes.push("some launches are proved for their recorded sizes only".to_owned());
    }
    notes
}
