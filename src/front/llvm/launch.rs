//! What a kernel's attributes and `--kernel-args` say of its launch.

use super::lower::{Argument, Device, Entry};
use crate::front::launch::{Declared, require};
use crate::ir::PreconditionOrigin;

pub(crate) fn declared(device: &Device, entry: &Entry) -> Declared {
    Declared {
        has_cuda_limits: device.has_cuda_limits,
        group_size: entry.required_size.map_or([None; 3], |size| size.map(Some)),
        max_threads: entry.max_threads,
        reads: device.reads,
    }
}

/// `--kernel-args`: the bits of each argument that is no pointer.
pub(crate) fn fix_arguments(device: &mut Device, values: &[Option<u128>]) -> Result<(), String> {
    let arguments = device.arguments.iter().filter(|argument| **argument != Argument::Pointer);
    let count = arguments.clone().count();
    if values.len() > count {
        return Err(format!(
            "--kernel-args gives {} values, but the kernel has {count} scalar arguments",
            values.len()
        ));
    }
    let kernel = &mut device.kernel;
    let mut conditions = Vec::new();
    for (argument, bits) in arguments.zip(values) {
        let Some(bits) = bits else { continue };
        for scalar in argument.scalars() {
            let term = kernel.apply(scalar.constant, &[]);
            let own_bits = bits.unbounded_shr(scalar.offset.min(16) as u32 * 8);
            let value = kernel.terms.constant(kernel.terms.sort(term), own_bits);
            conditions.push(kernel.terms.eq(term, value));
        }
    }
    require(kernel, conditions, PreconditionOrigin::Other);
    Ok(())
}
