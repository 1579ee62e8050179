//! Holds a kernel's buffers against what the host has put in device memory.
//!
//! The lowering gives a buffer of its own to each argument, each variable and each pointer that is
//! read from memory. A kernel is refused if the host may have made two of those one:
//!
//! ```text
//! __global__ void k(int *out) { out[t] = cells[t + 1]; }
//! k<<<1, 64>>>(cells);
//! ```

use crate::front::llvm::host::{InvalidPointers, Overlaps};
use crate::front::llvm::lower::Device;
use crate::front::llvm::lower::aims::{Accessed, Region, Source};
use crate::front::llvm::textures;

pub(super) fn check<'a>(device: &mut Device, launches: impl Iterator<Item = &'a Overlaps>) {
    let accessed = &device.aims.accessed;
    for overlaps in launches {
        for (at, first) in accessed.iter().enumerate() {
            for (other, second) in accessed.iter().enumerate() {
                let are_two = at != other || first.source == Source::Table;
                if are_two
                    && (first.is_written || second.is_written)
                    && may_be_one(overlaps, first, second)
                {
                    let message = format!(
                        "racefree cannot tell whether `{}` overlaps `{}`, since the host may make \
                         them one buffer",
                        first.name, second.name
                    );
                    return textures::refuse_last(&mut device.kernel, &message);
                }
            }
        }
    }
}

/// Refuses a kernel that takes a pointer for valid which the host may have made invalid.
pub(super) fn check_validity<'a>(
    device: &mut Device,
    launches: impl Iterator<Item = &'a InvalidPointers>,
) {
    for invalid in launches {
        let may_be_invalid = |it: &&Accessed| match it.source {
            Source::Argument(argument) => invalid.past_null.contains(&argument),
            _ => {
                !it.is_tested
                    && it
                        .field
                        .as_ref()
                        .is_some_and(|field| invalid.fields.iter().any(|it| it.covers(field)))
            }
        };
        if let Some(accessed) = device.aims.accessed.iter().find(may_be_invalid) {
            let message = format!(
                "racefree cannot tell whether `{}` is valid, since the host may make it from a null pointer",
                accessed.name
            );
            return textures::refuse_last(&mut device.kernel, &message);
        }
    }
}

fn may_be_one(overlaps: &Overlaps, first: &Accessed, second: &Accessed) -> bool {
    match (first.source, second.source, &second.region) {
        (Source::Field | Source::Table, Source::Field | Source::Table, _) => {
            overlaps.is_stored_twice
        }
        (Source::Argument(it), Source::Field | Source::Table, _) => overlaps.stored.contains(&it),
        (Source::Argument(argument), _, Region::Variable(symbol)) => {
            overlaps.variables.iter().any(|it| it.0 == argument && it.1 == *symbol)
        }
        _ => false,
    }
}
