//! Settles what is known of the boxes of a kernel's tensor maps, once its launch is constrained.

use super::first_values::Known;
use crate::front::llvm::lower::{Device, TensorMap};
use crate::ir::{Assumption, Op, Precondition, PreconditionOrigin, Sort, Unread};

/// A box that neither the host nor the user gives keeps every fault from being confirmed.
pub(super) fn settle(device: &mut Device, known: Known) {
    let Device { kernel, tensor_maps, .. } = device;
    for TensorMap { place, box_bytes } in tensor_maps.iter() {
        let is_unread = |it: &Unread| *it == Unread::Value(*box_bytes);
        let mut is_read = known.binds_arguments && !kernel.unread.iter().any(is_unread);
        kernel.unread.retain(|it| !is_unread(it));
        let is_given = kernel.preconditions.iter().any(|it| {
            it.origin != PreconditionOrigin::Launch
                && kernel.terms.mentions(it.condition, |op| op == Op::Apply(*box_bytes))
        });
        let sizes = known.launches.iter().map(|launch| launch.box_bytes(place));
        let common = sizes.clone().reduce(|a, b| a.filter(|_| a == b)).flatten();
        if let Some(size) =
            common.filter(|_| !known.binds_arguments && !known.is_partial && !is_given)
        {
            let (own, size) =
                (kernel.apply(*box_bytes, &[]), kernel.terms.constant(Sort::Bv(32), size));
            let condition = kernel.terms.eq(own, size);
            kernel
                .preconditions
                .push(Precondition { condition, origin: PreconditionOrigin::Launch });
            is_read = true;
        }
        if (is_read || sizes.flatten().next().is_some())
            && !kernel.assumptions.contains(&Assumption::TensorMapsAreAsMade)
        {
            kernel.assumptions.push(Assumption::TensorMapsAreAsMade);
        }
        if !is_read && !is_given {
            kernel.unread.insert(0, Unread::TensorMap(*box_bytes));
        }
    }
}
