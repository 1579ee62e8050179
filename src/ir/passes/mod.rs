//! Rewrites of a kernel that any front end may use. All are trusted: a pass that lost an access
//! would hide its races.
//!
//! Only [`bounds`], [`broken_preconditions`], [`launch_assertions`], [`hardware_barriers`] and
//! [`fenced_barriers`] change what a kernel means, and [`slice`] gives one with more executions. The others make it
//! simpler. Each pass ends with
//! [`validate::after`](super::validate::after), so that in tests a broken rule is reported with the
//! name of the pass that broke it.

pub(crate) mod bounds;
pub(crate) mod broken_preconditions;
mod dead_values;
pub(crate) mod fenced_barriers;
pub(crate) mod hardware_barriers;
pub(crate) mod launch_assertions;
pub(crate) mod merge_blocks;
pub(crate) mod promote;
mod renumber;
mod simplify_cfg;
pub(crate) mod slice;
pub(crate) mod spin_waits;
#[cfg(test)]
mod tests;

use super::Kernel;

/// Makes a kernel small: drops what nothing uses, straightens its flow, and numbers the rest
/// afresh. It never drops an access that a thread can get to.
pub(crate) fn tidy(kernel: &mut Kernel) {
    // A branch that goes away may leave its condition's values dead, and those may empty a block.
    loop {
        dead_values::drop_dead_values(kernel);
        let branches_removed = simplify_cfg::simplify_cfg(kernel);
        if branches_removed == 0 {
            break;
        }
    }
    renumber::renumber(kernel);
}
