//! An alarm that a precondition might remove.

use crate::base::source::SourceMap;
use crate::interp::ThreadId;
use crate::ir::{Kernel, Point};
use crate::prove::{Fault, OpenFault};
use crate::witness::{AlarmKey, Evidence, FaultKind, Replay};

#[derive(Clone, Debug)]
pub(super) struct Target {
    /// Its position among the kernel's replays.
    pub index: usize,
    pub is_reproduced: bool,
    /// One of its faults.
    pub fault: Fault,
    /// The threads of its witness, if it is a race that was reproduced.
    pub threads: Option<[ThreadId; 2]>,
    key: AlarmKey,
}

impl Target {
    /// `None` unless the prover left it open: it could not tell when any other fault is gone.
    pub fn new(
        index: usize,
        replay: &Replay,
        open: &[OpenFault],
        kernel: &Kernel,
        sources: &SourceMap,
    ) -> Option<Target> {
        let (key, is_reproduced) = (replay.key, replay.is_reproduced());
        if key.kind == FaultKind::Unsupported {
            return None;
        }
        let threads = match &replay.evidence {
            Evidence::Reproduced(event) if key.kind == FaultKind::Race => {
                Some([0, 1].map(|side| event.visits[side].thread.clone()))
            }
            _ => None,
        };
        let mut faults = open.iter().map(|open| open.fault);
        let fault = faults.find(|&it| key.covers(AlarmKey::of_fault(it, kernel, sources)))?;
        Some(Target { index, is_reproduced, fault, threads, key })
    }

    pub fn covers(&self, fault: &Fault, kernel: &Kernel, sources: &SourceMap) -> bool {
        self.key.covers(AlarmKey::of_fault(*fault, kernel, sources))
    }

    /// The statements of its fault.
    pub fn points(&self) -> Vec<Point> {
        match self.fault {
            Fault::Race([a, b]) if a.point != b.point => vec![a.point, b.point],
            Fault::Race([access, _]) => vec![access.point],
            Fault::Divergence(point) | Fault::Reaches(point) => vec![point],
            Fault::Irreducible(_) => Vec::new(),
        }
    }
}
