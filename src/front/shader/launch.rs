//! The preconditions of a shader: its own size, the user's launch, and `--requires`.

use super::arguments::Arguments;
use super::invocation::Invocation;
use super::{Step, Stop};
use crate::base::settings::{Input, Launch};
use crate::front::launch::{self, Declared, IdsRead, OtherSizes};
use crate::ir::{Exit, Kernel, LaunchOrigin, Op, PreconditionOrigin, Role};

/// Adds them all, and takes the hardware's limits for the sizes that nothing gives.
pub(super) fn constrain(
    kernel: &mut Kernel,
    invocation: &Invocation,
    arguments: &Arguments,
    input: &Input,
) -> Step<()> {
    let reads = ids_read(kernel, invocation);
    let given = require_launch(kernel, invocation, input, reads, OtherSizes::Flat);
    let has_size = given.local_size.is_some() || !invocation.size.contains(&None);
    kernel.launch =
        if has_size && given.has_count() { LaunchOrigin::User } else { LaunchOrigin::Hardware };
    if given.local_size != input.launch.local_size {
        kernel
            .notes
            .push("the shader declares its own size, which --local-size does not change".into());
    }
    if !input.kernel_args.is_empty() {
        kernel.notes.push("--kernel-args does not apply to a shader: use --requires".into());
    }
    require_texts(kernel, arguments, input)
}

/// Adds only what the user says.
pub(super) fn require_options(
    kernel: &mut Kernel,
    invocation: &Invocation,
    arguments: &Arguments,
    input: &Input,
) -> Step<()> {
    require_launch(kernel, invocation, input, IdsRead::default(), OtherSizes::FromHost);
    require_texts(kernel, arguments, input)
}

/// Returns the user's launch, with the sizes that the shader declares in place of theirs.
fn require_launch(
    kernel: &mut Kernel,
    invocation: &Invocation,
    input: &Input,
    reads: IdsRead,
    others: OtherSizes,
) -> Launch {
    let mut given = input.launch.clone();
    if let Some(sizes) = &mut given.local_size {
        for (axis, declared) in invocation.size.into_iter().enumerate() {
            if declared.is_some() && sizes.get(axis).copied().unwrap_or(Some(1)) != declared {
                sizes.resize(sizes.len().max(axis + 1), Some(1));
                sizes[axis] = declared;
            }
        }
    }
    let declared =
        Declared { has_cuda_limits: false, group_size: invocation.size, max_threads: None, reads };
    let conditions = launch::from_options(kernel, &declared, &given, others);
    launch::require(kernel, conditions, PreconditionOrigin::Launch);
    given
}

fn require_texts(kernel: &mut Kernel, arguments: &Arguments, input: &Input) -> Step<()> {
    for text in &input.requires {
        launch::require_text(kernel, text, &arguments.floats, 64).map_err(Stop::Invalid)?;
    }
    Ok(())
}

/// The ids come as vectors, so what counts is which components the finished kernel uses.
fn ids_read(kernel: &Kernel, invocation: &Invocation) -> IdsRead {
    // A shader that leaves a size to its host has that dimension, whether or not it reads the id.
    let (grid, mut reads) = (&invocation.grid, IdsRead { local: [true; 3], group: [false; 3] });
    let conditions = kernel.blocks.iter().filter_map(|(_, block)| match block.exit {
        Exit::Branch { condition, .. } => Some(condition),
        _ => None,
    });
    let operands = kernel.actions().flat_map(|(_, action)| action.operands());
    kernel.terms.walk(conditions.chain(operands), |term| {
        let Op::Apply(function) = kernel.terms.op(term) else { return true };
        for axis in 0..3 {
            reads.group[axis] |= [grid.group_id[axis], grid.num_groups[axis]].contains(&function);
        }
        // A subgroup depends on the group, but does not tell one group from another.
        !matches!(kernel.functions[function].role, Role::Subgroups(_))
    });
    reads
}
