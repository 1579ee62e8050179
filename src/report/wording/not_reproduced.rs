//! The report of a fault that was neither ruled out nor seen: why, where, and what the user can do.

use super::words::{Words, race_name};
use super::{MORE_TIME, Text, blocks, shaders};
use crate::base::source::Span;
use crate::interp::Taint;
use crate::ir::{Action, Function, Kernel, Point};
use crate::prove::{AccessAt, Fault};
use crate::witness::{Reason, span};

pub(super) fn describe(words: &Words, fault: Fault, reason: Reason) -> Text {
    let (kernel, precondition) = (words.kernel, words.precondition());
    let mut help =
        format!("if it cannot happen, say why in a loop invariant, or with {precondition}");
    if words.has_blocks() {
        help = "if it cannot happen, accept it with `# racefree: allow(KIND) REASON`".to_owned();
    } else if words.is_shader() {
        help = shaders::if_impossible(kernel).to_owned();
    }
    let mut text = Text::default();
    let mut point_out = |point: Point, what: &str, label: &str| {
        text.labels.push((kernel.statement(point).span, label.to_owned()));
        text.context.extend(words.callers(point, what));
    };
    text.message = match fault {
        Fault::Race(accesses) => {
            let [first, second] = accesses.map(|access| words.access(access.point, access.mode));
            let is_transfer =
                |it: &AccessAt| matches!(kernel.statement(it.point).action, Action::Transfer(_));
            let other =
                if accesses.iter().any(is_transfer) { "the same or another" } else { "another" };
            let actor = if words.has_blocks() { "program or element" } else { "thread" };
            point_out(accesses[0].point, first, &format!("{first} by one {actor}"));
            point_out(accesses[1].point, second, &format!("{second} by {other} {actor}"));
            let name = race_name(accesses.map(|access| access.mode));
            let object = text.object.insert(accessed(kernel, accesses[0]).to_owned());
            format!("possible {name} race on `{object}`")
        }
        Fault::Divergence(point) => {
            point_out(point, "barrier", "some threads may arrive here without the others");
            "possible barrier divergence".to_owned()
        }
        Fault::Reaches(point) => match &kernel.statement(point).action {
            Action::Assert { message, .. } => {
                point_out(point, "check", "not proved");
                format!("not ruled out: {message}")
            }
            Action::Counting(_) | Action::Transfer(_) => {
                point_out(point, "step", "not proved to keep to the barrier's phases");
                "possible barrier divergence: a barrier that counts arrivals may be misused"
                    .to_owned()
            }
            Action::Barrier(_) | Action::Collective(_) => {
                point_out(point, "operation", "the lanes that come may not be those of the mask");
                "possible barrier divergence".to_owned()
            }
            Action::Load { .. } | Action::Store { .. } | Action::Atomic { .. } => {
                point_out(point, "access", "not proved");
                format!("not ruled out: the {} that owns this memory is not running", words.group())
            }
            action => {
                point_out(point, "construct", "a thread may get here");
                if !words.has_blocks() {
                    help = format!("rewrite it, or rule this path out with {precondition}");
                }
                match action {
                    Action::Unsupported { message } => message.clone(),
                    _ => "this construct is not supported".to_owned(),
                }
            }
        },
        Fault::Irreducible(block) => {
            let label = "the loop is entered here and elsewhere".to_owned();
            text.labels.push((kernel.blocks[block].span, label));
            help = "rewrite the jumps so that every loop has a single entry".to_owned();
            "a loop with several entries is not supported".to_owned()
        }
    };
    text.help = Some(help);
    explain(words, reason, &mut text);
    text
}

fn accessed(kernel: &Kernel, access: AccessAt) -> &str {
    let accesses = kernel.statement(access.point).action.accesses();
    let own = accesses.iter().find(|&&(_, mode)| mode == access.mode).or(accesses.first());
    own.map_or("memory", |&(object, _)| &kernel.objects[object].name)
}

/// Says why no replay showed the fault, and gives better advice where the reason suggests any.
fn explain(words: &Words, reason: Reason, text: &mut Text) {
    let depends;
    let (why, help) = match reason {
        Reason::Unsupported => return,
        Reason::UnknownCode => (
            "it rests on a guess at what unknown code touches",
            Some("give the code that is called a body"),
        ),
        Reason::TimeLimit => ("time ran out before it was decided", Some(MORE_TIME)),
        Reason::MaybeBarrier if words.has_blocks() => {
            (blocks::MAY_BE_ORDERED, Some(blocks::ADD_BARRIER))
        }
        Reason::MaybeBarrier if words.is_shader() => {
            (shaders::MAY_BE_ORDERED, Some(shaders::MAKE_BARRIER_WHOLE))
        }
        Reason::MaybeBarrier => (
            "the accesses conflict, but a function with no body, or a barrier that fences only one \
             of images and global memory, may order them",
            Some("include the function's definition, or give the barrier both fences"),
        ),
        Reason::MayBeOrdered => (
            "fences and atomics between the accesses may order them",
            Some(
                "check the protocol by hand, then accept it with `// racefree: allow(race) REASON`",
            ),
        ),
        Reason::OtherWarp => (
            "only another warp of the warpgroup is known to have waited for the `wgmma`, and PTX does \
             not say whether that is enough",
            Some(
                "let a thread of each warp arrive, or put a barrier for the warpgroup after the wait",
            ),
        ),
        Reason::UnknownValues => (
            "the accesses conflict, but whether their values are equal is not known",
            Some("run without `--allow-benign` to see the witness"),
        ),
        Reason::Tainted(site, taint) => {
            let place = span(words.kernel, site);
            let what = source_of(taint, place, words);
            text.context.push((place, format!("this depends on {what}")));
            depends = format!("its replay depends on {what}");
            (depends.as_str(), None)
        }
        Reason::TooManyThreads => (
            "its replay has to pass a barrier with too many threads to run",
            Some("bound the number of threads, or give a smaller launch"),
        ),
        Reason::StepLimit => {
            ("its replay ran for too long", Some("give a smaller launch, or smaller arguments"))
        }
        Reason::SolverLimit => (
            "the solver could not decide it, and no trial run showed it",
            Some("fix the launch sizes and the arguments that the indices depend on"),
        ),
        Reason::Preconditions => {
            ("no inputs were found that surely meet the preconditions in every thread", None)
        }
        Reason::NotSeen => ("it was not proved impossible, but did not happen in any replay", None),
    };
    text.context.dedup();
    text.notes.push(format!("not confirmed: {why}"));
    text.reason = Some(why.to_owned());
    if let Some(help) = help {
        text.help = Some(help.to_owned());
    }
}

fn source_of(taint: Taint, place: Span, words: &Words) -> String {
    match taint {
        Taint::Inexact(function) => {
            let Function { name, is_internal, .. } = &words.kernel.functions[function];
            if *is_internal {
                return format!("a value that is not known ({name})");
            }
            // A name that the user's file lacks is the compiler's or ours.
            if words.sources.file(place.file).text.contains(name) {
                return format!("the exact result of `{name}`");
            }
            "the exact result of an operation that is not modelled bit for bit"
        }
        Taint::Race | Taint::AfterRace => "a value that was read in another race",
        Taint::Overflow => "signed overflow",
        Taint::Undefined => "a value that is not defined, such as that of a division by zero",
        Taint::Quantifier => "a quantifier",
        Taint::Guess => "a value that is not modelled",
        Taint::Clobber => "memory that unknown code may have written",
        Taint::OtherThread => "the other thread of a pair",
    }
    .to_owned()
}
