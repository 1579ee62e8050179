//! Lists the ways in which a step on a ring can go wrong through what other threads do. Trusted.
//! [`crate::prove::encode::protocol`] explains them.

use super::Vc;
use crate::summary::{EventKind, Gate, Summary};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::prove) enum Hazard {
    Early,
    Lapped,
    Stuck,
}

pub(in crate::prove) fn conditions(summary: &Summary, event: usize) -> Vec<Vc> {
    let hazards: &[Hazard] = match summary.events[event].kind {
        EventKind::Arrive { gate: Gate::Ring(_), .. } | EventKind::Contribute { .. } => {
            &[Hazard::Early]
        }
        EventKind::Wait { gate: Gate::Ring(_), .. } if summary.blocks(&summary.events[event]) => {
            &[Hazard::Lapped, Hazard::Stuck]
        }
        EventKind::Wait { gate: Gate::Ring(_), .. } => &[Hazard::Lapped],
        _ => &[],
    };
    hazards.iter().map(|&hazard| Vc::Protocol { event, hazard }).collect()
}
