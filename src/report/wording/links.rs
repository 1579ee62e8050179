//! The steps that two threads took, and the link that is missing between them.

use super::words::Words;
use super::{Text, shaders};
use crate::interp::Visit;
use crate::ir::{Action, Completion, Point, Queue, Scope};
use crate::witness::MissingLink;

/// How many steps are shown on each side of an access.
const MAX_STEPS: usize = 3;

/// Lists a thread's steps in order, with `own` for the one at fault, unless they say nothing more
/// than the barriers around it do.
pub(super) fn steps(words: &Words, visit: &Visit, own: &str, name: &str) -> Option<String> {
    let (at, steps) = (visit.site.point()?, &visit.steps);
    let before = &steps.before[steps.before.len().saturating_sub(MAX_STEPS)..];
    let before = before.strip_suffix(&[at]).unwrap_or(before);
    let since = steps.since.strip_prefix(&[at]).unwrap_or(&steps.since);
    let since = &since[..since.len().min(MAX_STEPS)];
    let is_barrier =
        |point: &Point| matches!(words.kernel.statement(*point).action, Action::Barrier(_));
    if before.iter().chain(since).all(is_barrier) {
        return None;
    }
    let describe = |&point: &Point| format!("{} ({})", words.step(point), words.line(point));
    let own = format!("this {own} ({})", words.line(at));
    let all = before.iter().map(describe).chain([own]).chain(since.iter().map(describe));
    Some(format!("steps of {name}: {}", all.collect::<Vec<_>>().join(", ")))
}

/// Says what is missing between the earlier access and the later one, and what to do.
pub(super) fn explain(
    words: &Words,
    link: MissingLink,
    [earlier, later]: [Point; 2],
    text: &mut Text,
) {
    let the = |point: Point| format!("the {} on {}", words.step(point), words.line(point));
    let (first, second) = (words.line(earlier), words.line(later));
    let (note, marked, help) = match link {
        MissingLink::ProxyFence => (
            format!("no proxy fence lies between the write on {first} and {}", the(later)),
            None,
            "put `fence.proxy.async` after the write, before the threads meet",
        ),
        MissingLink::Wait { idle } => (
            format!("{} is not waited for before {second}", the(earlier)),
            idle.map(|wait| (wait, "this wait does not cover it")),
            how_to_wait(&words.kernel.statement(earlier).action),
        ),
        MissingLink::AfterWait { wait, transfer, access } => (
            format!(
                "{} ends {}, but nothing orders that wait before {}",
                the(wait),
                the(transfer),
                words.line(access)
            ),
            Some((wait, "this wait tells only its own thread")),
            "let the threads meet after the wait",
        ),
        MissingLink::Release { signal } => (
            format!("{} is relaxed, and no fence lies between {first} and it", the(signal)),
            Some((signal, "this releases nothing")),
            "put a fence before it, or make it a release",
        ),
        MissingLink::Acquire { release, read } => (
            format!("the release on {} has no acquire before {second}", words.line(release)),
            Some((read, "this acquires nothing")),
            "put a fence after the atomic read, or make it an acquire",
        ),
        MissingLink::Scope { step, scope } => {
            let scope = match scope {
                Scope::Warp(_) => "warp",
                Scope::Group => words.group(),
                Scope::Cluster | Scope::Grid => "cluster",
            };
            (
                format!(
                    "the scope of {} is the {scope}, which does not hold both threads",
                    the(step)
                ),
                Some((step, "this scope is too narrow")),
                "give the release and the acquire a scope that holds both threads",
            )
        }
        MissingLink::TooLate { signal } => (
            format!("{} comes before the access on {first}, so it does not cover it", the(signal)),
            Some((signal, "this covers only what came before it")),
            "move the access before that step",
        ),
        MissingLink::Unmatched { signal, wait } => (
            format!("a thread can get past {} without {}", the(wait), the(signal)),
            Some((wait, "this does not wait for the other thread")),
            if matches!(words.kernel.statement(wait).action, Action::Atomic { .. }) {
                "check the flag's first value, and which of its values let the thread go on"
            } else {
                "check the barrier's count, the parity of the wait, and who else uses the barrier"
            },
        ),
        MissingLink::Unawaited { signal } => (
            format!("{} has no wait before {second}", the(signal)),
            Some((signal, "the other thread does not wait for this")),
            "wait for that barrier before the access",
        ),
        MissingLink::Mask { barrier } => (
            format!("{} does not hold both threads", the(barrier)),
            Some((barrier, "this orders only the lanes that meet at it")),
            if words.is_shader() {
                shaders::NARROW_BARRIER
            } else {
                "name both lanes in the mask, or use a barrier for more threads"
            },
        ),
    };
    text.notes.push(note);
    text.context
        .extend(marked.map(|(at, label)| (words.kernel.statement(at).span, label.to_owned())));
    text.help = Some(help.to_owned());
}

fn how_to_wait(transfer: &Action) -> &'static str {
    let Action::Transfer(transfer) = transfer else { return "wait for it first" };
    match transfer.completion {
        Completion::Barrier(_) => {
            "wait for the phase that it lands in, and expect all its bytes there"
        }
        Completion::Queue(Queue::Copies) => {
            "commit it and wait for its group, or let its barrier wait for it, before the access"
        }
        Completion::Queue(_) => "commit it and wait for its group before the access",
    }
}
