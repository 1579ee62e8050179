//! An alarm that a precondition might remove.

use crate::base::source::SourceMap;
use crate::interp::ThreadId;
use crate::ir::{Action, Kernel, Point};
use crate::prove::{Fault, OpenFault};
use crate::witness::{AlarmKey, Evidence, FaultKind, Replay};

#[derive(Clone, Debug)]
pub(super) struct Target {
    /// Its position among the kernel's replays.
    pub index: usize,
    pub is_reproduced: bool,
    /// One of its faults.
    pub fault: Fault,
    /// The threads of its witness, if it is a race that was reproduced and that shows both.
    pub threads: Option<[ThreadId; 2]>,
    /// Its own, and any that stand for it.
    keys: Vec<AlarmKey>,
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
                let pair = <&[_; 2]>::try_from(&event.visits[..]).ok();
                pair.map(|visits| visits.each_ref().map(|visit| visit.thread.clone()))
            }
            _ => None,
        };
        let faults =
            || open.iter().map(|it| (it.fault, AlarmKey::of_fault(it.fault, kernel, sources)));
        let mut keys = vec![key];
        let fault = match faults().find(|&(_, open)| key.covers(open)) {
            Some((fault, _)) => fault,
            // A protocol breaks as a whole, so a run may fail elsewhere than the proof did. That
            // fault is gone once the protocol is proved.
            None => {
                let steps = || faults().filter(|&(fault, _)| is_in_protocol(fault, kernel));
                keys.extend(steps().map(|(_, open)| open));
                steps().next()?.0
            }
        };
        Some(Target { index, is_reproduced, fault, threads, keys })
    }

    /// For a fault that has no alarm yet, and so covers none.
    pub fn of_fault(fault: Fault) -> Target {
        Target { index: 0, is_reproduced: false, fault, threads: None, keys: Vec::new() }
    }

    pub fn is_race(&self) -> bool {
        matches!(self.fault, Fault::Race(_))
    }

    pub fn covers(&self, fault: &Fault, kernel: &Kernel, sources: &SourceMap) -> bool {
        let open = AlarmKey::of_fault(*fault, kernel, sources);
        self.keys.iter().any(|key| key.covers(open))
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

fn is_in_protocol(fault: Fault, kernel: &Kernel) -> bool {
    let (Fault::Divergence(point) | Fault::Reaches(point)) = fault else { return false };
    let action = &kernel.statement(point).action;
    matches!(action, Action::Counting(_) | Action::Transfer(_) | Action::Collective(_))
}
