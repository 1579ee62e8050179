//! Which statement might end a race, and between which two others it would go.

use crate::front::Remedy;
use crate::interp::{Collision, Event, Visit};
use crate::ir::{Action, Completion, Kernel, Point, Scope, Step};
use crate::witness::{MissingLink, Separation, common_scope};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Prescription {
    pub remedy: Remedy,
    pub position: Position,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Position {
    /// Where all threads pass. They may be in different iterations of a loop.
    Between {
        points: [Point; 2],
        across_iterations: bool,
    },
    /// Right beside a statement, or beside one that holds it.
    Before(Point),
    After(Point),
}

/// The likeliest first.
pub(super) fn prescribe(
    event: &Event,
    collision: &Collision,
    kernel: &Kernel,
) -> Vec<Prescription> {
    let [first, second] = [collision.earlier, 1 - collision.earlier].map(|at| &event.visits[at]);
    let (Some(earlier), Some(later)) = (first.site.point(), second.site.point()) else {
        return Vec::new();
    };
    let scope = common_scope(&first.thread, &second.thread, kernel);
    let across_iterations = first.iterations.iter().zip(&second.iterations).any(|(a, b)| a != b);
    let meetings = |points: [Point; 2]| -> Vec<Prescription> {
        let position = Position::Between { points, across_iterations };
        let remedies = barriers(event, collision, scope, kernel).into_iter();
        remedies.map(|remedy| Prescription { remedy, position }).collect()
    };
    let beside = |remedy, positions: &[Position]| -> Vec<Prescription> {
        positions.iter().map(|&position| Prescription { remedy, position }).collect()
    };
    match MissingLink::of(&event.visits, collision, kernel) {
        Some(MissingLink::ProxyFence) => {
            beside(Remedy::ProxyFence, &[Position::After(earlier), Position::Before(later)])
        }
        Some(MissingLink::Release { signal }) => {
            let fences = beside(Remedy::Fence(scope), &[Position::Before(signal)]);
            [fences, meetings([earlier, later])].concat()
        }
        Some(MissingLink::Acquire { read, .. }) => {
            let fences =
                beside(Remedy::Fence(scope), &[Position::After(read), Position::Before(later)]);
            [fences, meetings([earlier, later])].concat()
        }
        // The protocol is there and is wrong. A barrier on top of it would seldom be proved.
        Some(
            MissingLink::TooLate { signal }
            | MissingLink::Unmatched { signal, .. }
            | MissingLink::Unawaited { signal },
        ) if matches!(kernel.statement(signal).action, Action::Counting(_)) => Vec::new(),
        Some(MissingLink::Wait { .. }) => match &kernel.statement(earlier).action {
            Action::Transfer(transfer) if let Completion::Queue(queue) = transfer.completion => {
                let before = last_meeting(first, second, kernel).unwrap_or(later);
                beside(Remedy::Wait(queue), &[Position::Before(before)])
            }
            _ => Vec::new(),
        },
        Some(MissingLink::AfterWait { wait, access, .. }) => meetings([wait, access]),
        _ if first.site == second.site && !across_iterations => Vec::new(),
        _ => match Separation::of(&event.visits, kernel) {
            Separation::WeakBarrier(_) => Vec::new(),
            _ => meetings([earlier, later]),
        },
    }
}

/// The step at which the thread that issued a transfer last let the other one go on.
fn last_meeting(issuer: &Visit, other: &Visit, kernel: &Kernel) -> Option<Point> {
    let meets = |point: &Point| match &kernel.statement(*point).action {
        Action::Counting(counting) => matches!(counting.step, Step::Arrive(_)),
        action => matches!(action, Action::Barrier(_)),
    };
    issuer.steps.since.iter().copied().rfind(meets).filter(|_| issuer.thread != other.thread)
}

/// The kinds of barrier that hold both threads. Code that works in warps gets a warp's first.
fn barriers(event: &Event, collision: &Collision, scope: Scope, kernel: &Kernel) -> Vec<Remedy> {
    let warp = |visit: &Visit| {
        let ([x, y, z], [width, height, _]) = (&visit.thread.local, event.launch?.group_size);
        Some((x + width * (y + height * z)) / kernel.vocabulary.warp_width?)
    };
    let [first, second] = [0, 1].map(|at| warp(&event.visits[at]));
    let mut actions =
        kernel.blocks.iter().flat_map(|(_, block)| &block.statements).map(|it| &it.action);
    let is_for_warp =
        |action: &Action| matches!(action, Action::Barrier(it) if it.scope < Scope::Group);
    match scope {
        Scope::Cluster if kernel.objects[collision.object].is_distributed => {
            vec![Remedy::ClusterBarrier]
        }
        Scope::Cluster | Scope::Grid => Vec::new(),
        _ if first.is_none() || first != second => vec![Remedy::Barrier],
        _ if actions.any(is_for_warp) => vec![Remedy::WarpBarrier, Remedy::Barrier],
        _ => vec![Remedy::Barrier, Remedy::WarpBarrier],
    }
}
