//! Judges the faults of a kernel that may have launches which were not read.
//!
//! Such a kernel is proved for any launch, so a witness may have one that the host never makes. A
//! fault stands only if it is replayed again under the launches that were read.

use super::{Inference, Inquiry, Reservation, find_conditions};
use crate::base::stats::Stats;
use crate::ir::{Kernel, LaunchOrigin};
use crate::prove::{self, OpenFault, Request};
use crate::witness::{self, Replay};

pub(super) fn infer(
    kernel: &Kernel,
    open: &[OpenFault],
    replays: &mut [Replay],
    inquiry: Inquiry,
    stats: &mut Stats,
) -> Vec<Option<Inference>> {
    let mut standing = Vec::new();
    if let Some(read) = kernel.read_launches.as_ref().filter(|_| !replays.is_empty()) {
        let mut narrowed = Kernel { launch: LaunchOrigin::Host, ..kernel.clone() };
        narrowed.preconditions.extend(read.iter().cloned());
        standing = defects(&narrowed, inquiry, stats);
    }
    let mut inferences = find_conditions(kernel, open, replays, inquiry, stats);
    for (replay, inference) in replays.iter_mut().zip(&mut inferences) {
        if let Some(defect) = standing.iter().find(|defect| defect.key == replay.key) {
            (*replay, *inference) = (defect.clone(), None);
        } else if !matches!(inference, Some(Inference::Sufficient { .. })) {
            *inference = Some(Inference::Inconclusive(Reservation::HostUnread));
        }
    }
    inferences
}

/// The faults that are replayed, and that no condition holds back.
fn defects(kernel: &Kernel, inquiry: Inquiry, stats: &mut Stats) -> Vec<Replay> {
    let Inquiry { settings, sources, deadline } = inquiry;
    let proof = prove::prove(kernel, &settings.checks, Request::default(), deadline);
    let open = proof.conclusion.open();
    let mut replays = witness::replay(kernel, &settings.checks, open, sources, deadline, stats);
    let inferences = find_conditions(kernel, open, &mut replays, inquiry, stats);
    let mut found = Vec::new();
    for (replay, inference) in replays.into_iter().zip(inferences) {
        if replay.is_reproduced() && inference.is_none() {
            found.push(replay);
        }
    }
    found
}
