//! Puts what the analysis found into words. This comes last: nothing reads the words back.

mod assumptions;
mod blocks;
mod links;
mod misuse;
mod not_reproduced;
mod reproduced;
mod shaders;
mod suggestions;
mod words;

use indexmap::IndexSet;

use super::model::{Excuse, Finding, Fix, Location};
use crate::base::deadline::Interruption;
use crate::base::source::{Diagnostic, SourceMap, Span};
use crate::ir::cfg::Cfg;
use crate::ir::{Assumption, Kernel};
use crate::suggest::preconditions::Inference;
use crate::verdict::{Alarm, Class, FaultAlarm, Ruling};
use crate::witness::Evidence;
pub(super) use assumptions::for_any_kernel;
pub(crate) use blocks::{claim, claims};
pub(super) use suggestions::condition_clause;
use words::Words;

const MORE_TIME: &str = "raise `--timeout`, or fix the launch sizes and the arguments";
/// The most preconditions that are pointed out when they contradict each other.
const MAX_PRECONDITIONS: usize = 12;

pub(crate) const SKIPPED_ASSERTION: &str =
    "an assertion about the other thread of a pair was skipped";

pub(crate) const OF_SLICE: &str = "the code that reaches no address and no branch was left out";

/// The words of one finding.
#[derive(Default)]
struct Text {
    /// One line.
    message: String,
    /// Where the fault is: one place, or the two of a pair.
    labels: Vec<(Span, String)>,
    /// Places that explain it, such as barriers and calls.
    context: Vec<(Span, String)>,
    /// The witness, a fact to a line.
    notes: Vec<String>,
    /// One line on what to do.
    help: Option<String>,
    condition: Option<String>,
    object: Option<String>,
    reason: Option<String>,
}

/// With none twice.
pub(crate) fn assumptions(all: &[Assumption], sources: &SourceMap) -> Vec<String> {
    let texts: IndexSet<String> = all.iter().map(|it| assumptions::describe(it, sources)).collect();
    texts.into_iter().collect()
}

/// `kernel` is the one that the alarms are about, if the front end gave one.
pub(crate) fn findings(
    rulings: Vec<Ruling>,
    kernel: Option<&Kernel>,
    sources: &SourceMap,
) -> Vec<Finding> {
    let kernel = kernel.filter(|_| !rulings.is_empty());
    let words = kernel.map(|kernel| Words { kernel, cfg: Cfg::new(kernel).ok(), sources });
    let resolve = |labels: Vec<(Span, String)>| {
        labels.into_iter().map(|(span, label)| Location::new(span, label, sources)).collect()
    };
    let mut findings = Vec::new();
    for Ruling { alarm, class, allowed } in rulings {
        let fix = if let Alarm::Fault(alarm) = &alarm { alarm.fix.as_ref() } else { None };
        let fix = fix.map(|fix| Fix {
            message: suggestions::fix(fix.remedy, fix.effect),
            range: Location::new(fix.span, String::new(), sources),
            text: fix.text.clone(),
        });
        let text = describe(alarm, class, words.as_ref());
        findings.push(Finding {
            kind: class.kind,
            confirmed: class.is_confirmed,
            message: text.message,
            spans: resolve(text.labels),
            context: resolve(text.context),
            notes: text.notes,
            help: text.help,
            condition: text.condition,
            object: text.object,
            reason: text.reason,
            fix,
            excuse: allowed.map(Excuse::Allowed),
            folded: false,
        });
    }
    findings
}

fn describe(alarm: Alarm, class: Class, words: Option<&Words>) -> Text {
    let kernel = words.map(|words| words.kernel);
    let at_kernel = |message: &str, label: &str, help: &str| Diagnostic {
        labels: kernel.iter().map(|kernel| (kernel.span, label.to_owned())).collect(),
        ..Diagnostic::new(message).help(help)
    };
    let mut context = Vec::new();
    let Diagnostic { message, labels, help } = match alarm {
        Alarm::Fault(alarm) => return fault(&alarm, class, words.expect("a fault has a kernel")),
        Alarm::Incomplete => at_kernel(
            "time ran out before every access and barrier had been checked",
            "in this kernel",
            MORE_TIME,
        ),
        Alarm::Vacuous => {
            let preconditions = kernel.iter().flat_map(|kernel| &kernel.preconditions);
            let spans: IndexSet<Span> = preconditions.filter_map(|it| it.span()).collect();
            let shown = spans.into_iter().take(MAX_PRECONDITIONS);
            context.extend(shown.map(|span| (span, "assumed here".to_owned())));
            at_kernel(
                "the axioms and preconditions contradict each other, so any proof would be empty",
                "no thread can start this kernel",
                "correct or remove the one that is wrong",
            )
        }
        Alarm::InvalidInput(diagnostic) | Alarm::Unsupported(diagnostic) => diagnostic,
        Alarm::FrontEndTimedOut(limit) => {
            let seconds = limit.as_secs_f64();
            Diagnostic::new(format!("the time limit of {seconds} s passed while the file was read"))
                .help("raise it with --timeout")
        }
        Alarm::Interrupted(reason) => {
            let help = match reason {
                Interruption::Time => MORE_TIME,
                Interruption::Memory { .. } => {
                    "raise `--max-memory`, or fix the launch sizes and the arguments"
                }
                Interruption::Work => "name this instance with `--kernel`, or raise `--timeout`",
                Interruption::OtherLaunches => "deal with the other findings, or raise `--timeout`",
                Interruption::Lost { .. } => {
                    "the machine may be short of memory; if not, please report it, with this file"
                }
            };
            at_kernel(&reason.to_string(), "in this kernel", help)
        }
        Alarm::Crash(cause) => {
            Diagnostic::new(format!("internal error: {}", cause.lines().next().unwrap_or_default()))
                .help("this is a bug in racefree; please report it, with this file")
        }
    };
    Text { message, labels, context, help, ..Text::default() }
}

fn fault(alarm: &FaultAlarm, class: Class, words: &Words) -> Text {
    let replay = &alarm.replay;
    let mut text = match &replay.evidence {
        Evidence::Reproduced(event) => reproduced::describe(words, event, replay.key.kind),
        Evidence::NotReproduced { fault, reason } => {
            not_reproduced::describe(words, *fault, *reason)
        }
    };
    if alarm.is_benign {
        text.message += ": the values are equal, so `--allow-benign` accepts it";
    }
    match &alarm.inference {
        Some(Inference::Sufficient { condition, overflow_bounds, other_races_remain }) => {
            suggestions::sufficient_precondition(condition, &mut text);
            if let Some(bounds) = overflow_bounds {
                text.notes
                    .push(format!("of that, `{bounds}` only keeps an index from wrapping around"));
            }
            if *other_races_remain {
                text.notes.push("that holds once the kernel's other races are fixed".to_owned());
            }
        }
        Some(Inference::Inconclusive(why)) if replay.is_reproduced() && !class.is_confirmed => {
            suggestions::reservation(why, &mut text);
        }
        _ => {}
    }
    shaders::rename(&mut text, words.kernel.vocabulary);
    text
}
