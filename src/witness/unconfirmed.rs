//! The report of a fault that was neither ruled out nor seen: why, where, and what the user can do.

use super::search::Lead;
use super::topic::span;
use super::words::{Words, race_name};
use crate::base::source::Span;
use crate::interp::{Obstacle, Taint};
use crate::ir::{Action, Kernel, Mode, Point};
use crate::prove::{Fault, GaveUp};
use crate::verdict::{Conflict, Finding, Kind};

const MORE_TIME: &str = "raise `--timeout`, or fix the launch sizes and the arguments";

fn finding(
    kind: Kind,
    message: impl Into<String>,
    labels: Vec<(Span, String)>,
    help: impl Into<String>,
) -> Finding {
    Finding::new(kind, message.into(), labels, Some(help.into()))
}

pub(super) fn vacuous(kernel: &Kernel) -> Finding {
    let message = "the axioms and preconditions contradict each other, so any proof would be empty";
    let labels = vec![(kernel.span, "no thread can start this kernel".to_owned())];
    let mut finding =
        finding(Kind::Input, message, labels, "correct or remove the one that is wrong");
    let spans: indexmap::IndexSet<Span> =
        kernel.preconditions.iter().filter_map(|p| p.span()).collect();
    finding
        .context
        .extend(spans.into_iter().take(12).map(|span| (span, "assumed here".to_owned())));
    finding
}

pub(super) fn incomplete(kernel: &Kernel) -> Finding {
    let labels = vec![(kernel.span, "in this kernel".to_owned())];
    finding(
        Kind::Timeout,
        "time ran out before every access and barrier had been checked",
        labels,
        MORE_TIME,
    )
}

pub(super) fn describe(words: &Words, lead: &Lead) -> Finding {
    let kernel = words.kernel();
    let unproved = format!(
        "if it cannot happen, say why in a loop invariant, or with {}",
        words.precondition()
    );
    let mut finding = finding(lead.topic.kind, "", Vec::new(), unproved);
    let mut point_out = |point: Point, what: &str, label: &str| {
        finding.labels.push((kernel.statement(point).span, label.to_owned()));
        finding.context.extend(words.callers(point, what));
    };
    finding.message = match lead.suspect.fault {
        Fault::Race(accesses) => {
            let [first, second] = accesses.map(|(point, mode)| words.access(point, mode));
            point_out(accesses[0].0, first, &format!("{first} by one thread"));
            point_out(accesses[1].0, second, &format!("{second} by another thread"));
            format!(
                "possible {} race on `{}`",
                race_name(accesses.map(|(_, mode)| mode)),
                accessed(kernel, accesses[0])
            )
        }
        Fault::Divergence(point) => {
            point_out(point, "barrier", "some threads may arrive here without the others");
            "possible barrier divergence".to_owned()
        }
        Fault::Reaches(point) => match &kernel.statement(point).action {
            Action::Unsupported { message } => {
                point_out(point, "construct", "a thread may get here");
                finding.message = message.clone();
                finding.help = Some(format!(
                    "rewrite it, or rule this path out with {}",
                    words.precondition()
                ));
                return finding;
            }
            action => {
                point_out(point, "check", "not proved");
                let message =
                    if let Action::Assert { message, .. } = action { message } else { "" };
                format!("not ruled out: {message}")
            }
        },
        Fault::Irreducible(block) => {
            let labels = vec![(
                kernel.blocks[block].span,
                "the loop is entered here and elsewhere".to_owned(),
            )];
            let help = "rewrite the jumps so that every loop has a single entry";
            return self::finding(
                Kind::Unsupported,
                "a loop with several entries is not supported",
                labels,
                help,
            );
        }
    };
    finding.context.dedup();
    explain(words, lead, &mut finding);
    finding
}

fn accessed(kernel: &Kernel, (point, mode): (Point, Mode)) -> &str {
    let accesses = kernel.statement(point).action.accesses();
    let access = accesses.iter().find(|access| access.1 == mode).or(accesses.first());
    access.map_or("memory", |&(object, _)| &kernel.objects[object].name)
}

/// Adds the likeliest reason why no replay showed the fault.
fn explain(words: &Words, lead: &Lead, finding: &mut Finding) {
    let kernel = words.kernel();
    let points = if let Fault::Race(accesses) = lead.suspect.fault {
        accesses.map(|(p, _)| p).to_vec()
    } else {
        Vec::new()
    };
    let has = |obstacle| lead.obstacles.contains(&obstacle);
    let between = |obstacle: fn([Point; 2]) -> Obstacle| match points[..] {
        [a, b] => has(obstacle([a, b])) || has(obstacle([b, a])),
        _ => false,
    };
    let doubt = lead.obstacles.iter().find_map(|o| {
        if let &Obstacle::Taint(site, doubt) = o { Some((site, doubt)) } else { None }
    });
    let (reason, help): (String, Option<&str>) = if points
        .iter()
        .any(|&point| matches!(kernel.statement(point).action, Action::Clobber { .. }))
    {
        // No replay can ever confirm this race, but a barrier may well end it.
        finding.conflict = points[..]
            .try_into()
            .ok()
            .map(|accesses| Conflict { accesses, across_iterations: false });
        (
            "it rests on a guess at what unknown code touches".into(),
            Some("give the code that is called a body"),
        )
    } else if lead.suspect.gave_up == Some(GaveUp::TimeLimit) || has(Obstacle::TimeLimit) {
        finding.kind = Kind::Timeout;
        ("time ran out before it was decided".into(), Some(MORE_TIME))
    } else if between(Obstacle::Chain) {
        let help =
            "check the protocol by hand, then accept it with `// racefree: allow(race) REASON`";
        (
            "the accesses conflict, but fences and atomics between them may order them".into(),
            Some(help),
        )
    } else if between(Obstacle::UnknownValues) {
        (
            "the accesses conflict, but whether their values are equal is not known".into(),
            Some("run without `--allow-benign` to see the witness"),
        )
    } else if let Some((site, doubt)) = doubt {
        let what = doubtful(kernel, doubt);
        finding.context.push((span(kernel, site), format!("this depends on {what}")));
        (format!("its replay depends on {what}"), None)
    } else if has(Obstacle::TooManyThreads) {
        (
            "its replay has to pass a barrier with too many threads to run".into(),
            Some("bound the number of threads, or give a smaller launch"),
        )
    } else if has(Obstacle::StepLimit) {
        ("its replay ran for too long".into(), Some("give a smaller launch, or smaller arguments"))
    } else if lead.suspect.gave_up == Some(GaveUp::SolverLimit) {
        (
            "the solver could not decide it, and no trial run showed it".into(),
            Some("fix the launch sizes and the arguments that the indices depend on"),
        )
    } else if has(Obstacle::Preconditions) {
        ("no inputs were found that surely meet the preconditions in every thread".into(), None)
    } else {
        ("it was not proved impossible, but did not happen in any replay".into(), None)
    };
    finding.notes.push(format!("not confirmed: {reason}"));
    finding.help = help.map(str::to_owned).or(finding.help.take());
}

fn doubtful(kernel: &Kernel, doubt: Taint) -> String {
    match doubt {
        Taint::Inexact(function) => {
            return format!("the exact result of `{}`", kernel.functions[function].name);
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
