//! Takes one kernel through the analyses: the proof, the witnesses and the suggestions.

use std::fmt::Write;
use std::sync::Mutex;
use std::time::Instant;

use indexmap::IndexSet;

use super::UNPOISONED;
use super::check::Fixes;
use super::kernel::{Context, guarded};
use crate::base::budget::Effort;
use crate::base::deadline::{Deadline, Interruption};
use crate::base::settings::Dump;
use crate::base::stats::Stats;
use crate::ir::passes::bounds::assert_bounds;
use crate::ir::passes::broken_preconditions::assert_broken;
use crate::ir::{self, Assumption, Kernel, LaunchOrigin, ObjectId, Weakening};
use crate::prove::{
    self, Conclusion, Fault, Listener, OpenFault, Proof, Record, Request, is_impossible,
};
use crate::report::{allow, wording};
use crate::suggest::barriers::{Conflict, find_fixes};
use crate::suggest::preconditions::Inference;
use crate::suggest::{benign, preconditions};
use crate::verdict::{Alarm, FaultAlarm, Kind, Outcome};
use crate::witness::{self, FaultKind};

/// What the verdict rests on, and what a report lists beside it.
#[derive(Default)]
pub(super) struct Evidence {
    pub outcome: Outcome,
    pub assumptions: Vec<Assumption>,
    pub notes: Vec<String>,
    pub stats: Stats,
    pub dump: String,
}

pub(super) fn gather(
    kernel: &mut Kernel,
    context: &Context,
    fixes: Fixes,
    deadline: &Deadline,
) -> Evidence {
    let Context { settings, sources, .. } = context;
    if settings.checks.array_bounds {
        assert_bounds(kernel);
    }
    assert_broken(kernel, &|kernel, conditions| is_impossible(kernel, conditions, deadline));
    if settings.checks.assume_layouts {
        assume_layouts(kernel, context, deadline);
    }
    let (kernel, start) = (&*kernel, Instant::now());
    // A long proof may outlast the time limit, so a plain fault is looked for before it.
    let early = Mutex::new(match kernel.launch {
        LaunchOrigin::User => witness::run_ahead(kernel, &settings.checks, sources, deadline),
        // Without a proof, nothing says whether a precondition would remove it.
        _ => Vec::new(),
    });
    let look_early = |open: &[OpenFault]| {
        let stats = &mut Stats::default();
        let found = witness::replay(kernel, &settings.checks, open, sources, deadline, stats);
        let has_seen = found.iter().any(witness::Replay::is_reproduced);
        early.lock().expect(UNPOISONED).extend(found);
        has_seen
    };
    let inquiry = preconditions::Inquiry { settings, sources, deadline };
    let proof = prove_past_accepted_races(kernel, context, &look_early, deadline);
    let (mut stats, open) = (proof.stats, proof.conclusion.open());
    let proving = start.elapsed();
    let mut replays =
        witness::replay(kernel, &settings.checks, open, sources, deadline, &mut stats);
    witness::add_reproduced(&mut replays, &early.into_inner().expect(UNPOISONED));
    stats.add_time("proof in all", proving);
    stats.add_time("witnesses in all", start.elapsed() - proving);

    let inferences = preconditions::infer(kernel, open, &mut replays, inquiry, &mut stats);
    // A race that a condition explains needs no other excuse, unless it stays a defect.
    let is_open = |it: &Option<Inference>| {
        settings.checks.strict || !matches!(it, Some(Inference::Sufficient { .. }))
    };
    let unexplained = replays
        .iter()
        .zip(&inferences)
        .filter(|it| it.0.key.kind != FaultKind::Race || is_open(it.1));
    let unexplained = Vec::from_iter(unexplained.map(|it| it.0.clone()));
    let benign = benign::find(&unexplained, kernel, &settings.checks, sources, deadline);
    let mut faults = Vec::new();
    for (replay, inference) in replays.into_iter().zip(inferences) {
        let is_benign = benign.contains(&replay.key);
        faults.push(FaultAlarm { replay, inference, is_benign, fix: None });
    }
    faults.sort_by_key(|alarm| !alarm.classify(context.strictness()).is_confirmed);
    // A fix changes no answer, so what stops the search for one does not count here.
    let interruption = deadline.interruption();
    if fixes == Fixes::Sought {
        add_fixes(&mut faults, kernel, open, context, deadline, &mut stats);
    }

    let mut outcome = Outcome {
        proved: None,
        alarms: faults.into_iter().map(|alarm| Alarm::Fault(Box::new(alarm))).collect(),
        declaration: Some(kernel.span),
    };
    match proof.conclusion {
        Conclusion::Proved(proved) => outcome.proved = Some(proved),
        Conclusion::Open(_) => {}
        Conclusion::Incomplete(_) if interruption.is_some_and(|it| it != Interruption::Time) => {}
        Conclusion::Incomplete(_) => outcome.alarms.push(Alarm::Incomplete),
        Conclusion::Vacuous => outcome.alarms.push(Alarm::Vacuous),
    }
    // Even a proof is held back, as the query that was cut may have shown it to be vacuous.
    let is_timeout = |alarm: &Alarm| alarm.classify(context.strictness()).kind == Kind::Timeout;
    match interruption {
        Some(Interruption::Time) if outcome.alarms.iter().any(is_timeout) => {}
        _ => outcome.alarms.extend(interruption.map(Alarm::Interrupted)),
    }
    let mut notes: IndexSet<String> = kernel.notes.iter().cloned().collect();
    notes.extend(proof.skipped_assertion.then(|| wording::SKIPPED_ASSERTION.to_owned()));
    let mut assumptions = Vec::from_iter(Weakening::all_in(settings).map(Assumption::Weakened));
    assumptions.extend(kernel.assumptions.iter().cloned().chain(proof.assumptions));
    Evidence {
        outcome,
        assumptions,
        notes: notes.into_iter().collect(),
        stats,
        dump: dump(kernel, &proof.transcript, context),
    }
}

/// A proof within a budget, and no search for witnesses if there is none.
pub(super) fn quick_proof(
    kernel: &mut Kernel,
    context: &Context,
    effort: Effort,
    deadline: &Deadline,
) -> Option<Evidence> {
    let settings = &context.settings;
    if settings.checks.array_bounds {
        assert_bounds(kernel);
    }
    let request =
        Request { effort, wants_scenarios: false, dump: context.dump, ..Request::default() };
    let proof = prove::prove(kernel, &settings.checks, request, deadline);
    let (Conclusion::Proved(proved), None) = (proof.conclusion, deadline.interruption()) else {
        return None;
    };
    let mut assumptions = Vec::from_iter(Weakening::all_in(settings).map(Assumption::Weakened));
    assumptions.extend(kernel.assumptions.iter().cloned().chain(proof.assumptions));
    Some(Evidence {
        outcome: Outcome {
            proved: Some(proved),
            alarms: Vec::new(),
            declaration: Some(kernel.span),
        },
        assumptions,
        notes: kernel.notes.clone(),
        stats: proof.stats,
        dump: dump(kernel, &proof.transcript, context),
    })
}

/// Adds the layouts of the races that a quick proof leaves open, so that no other is listed.
fn assume_layouts(kernel: &mut Kernel, context: &Context, deadline: &Deadline) {
    let Context { settings, sources, .. } = context;
    let request =
        Request { effort: Effort::Arithmetic, wants_scenarios: false, ..Request::default() };
    let proof = prove::prove(kernel, &settings.checks, request, deadline);
    let inquiry = preconditions::Inquiry { settings, sources, deadline };
    if let Some(assumed) = preconditions::assume_layouts(kernel, proof.conclusion.open(), inquiry) {
        *kernel = assumed;
    }
}

/// A proof rules out first faults only, so it says nothing of what happens after a race. If the
/// user accepts that race, it would hide the faults that it leads to. The kernel is then proved
/// again, with loads from the racy objects seeing any value, until no further object has a race.
fn prove_past_accepted_races(
    kernel: &Kernel,
    context: &Context,
    before_long_work: Listener,
    deadline: &Deadline,
) -> Proof {
    let mut racy: Vec<ObjectId> = Vec::new();
    loop {
        let request = Request {
            racy: &racy,
            dump: context.dump,
            before_long_work: Some(before_long_work),
            ..Request::default()
        };
        let proof = prove::prove(kernel, &context.settings.checks, request, deadline);
        let Conclusion::Open(open) = &proof.conclusion else { return proof };
        let goes_on = !racy.is_empty() || open.iter().any(|it| is_accepted(it, kernel, context));
        let known = racy.len();
        for &object in &proof.racy {
            if !racy.contains(&object) {
                racy.push(object);
            }
        }
        if !goes_on || racy.len() == known {
            return proof;
        }
    }
}

/// Whether it is a race that a comment or the baseline may accept. The kind of its finding is not
/// known yet, so any comment or record on its lines counts.
fn is_accepted(open: &OpenFault, kernel: &Kernel, context: &Context) -> bool {
    let (spans, sources) = (open.fault.spans(kernel), &context.sources);
    let places = || spans.map(|span| context.place(span));
    matches!(open.fault, Fault::Race(_))
        && (spans.iter().any(|&span| allow::has_comment(sources.line_of(span), sources))
            || context.known_races.contains(&places()))
}

/// Looks for statements that end the races which no precondition explains.
fn add_fixes(
    alarms: &mut [FaultAlarm],
    kernel: &Kernel,
    open: &[OpenFault],
    context: &Context,
    deadline: &Deadline,
    stats: &mut Stats,
) {
    let (mut races, mut conflicts) = (Vec::new(), Vec::new());
    for alarm in alarms {
        let class = alarm.classify(context.strictness());
        let stands = class.kind == Kind::Race && class.is_confirmed == alarm.replay.is_reproduced();
        if let Some(conflict) = Conflict::of(&alarm.replay, kernel).filter(|_| stands) {
            races.push(alarm);
            conflicts.push(conflict);
        }
    }
    if conflicts.is_empty() {
        return;
    }
    let (start, Context { settings, sources, .. }) = (Instant::now(), context);
    // A failure here must not cost the verdict.
    let fixes = guarded(|| find_fixes(&conflicts, kernel, open, settings, sources, deadline));
    for (race, fix) in races.into_iter().zip(fixes.unwrap_or_default()) {
        race.fix = fix;
    }
    stats.add_time("fixes", start.elapsed());
}

fn dump(kernel: &Kernel, transcript: &[Record], context: &Context) -> String {
    let mut text = match context.dump {
        None => return String::new(),
        Some(Dump::Ir) => return ir::print::kernel(kernel),
        Some(Dump::Summary | Dump::Conditions) => format!("kernel {}\n", kernel.name),
    };
    for record in transcript {
        if let Some(fault) = record.fault {
            let places: IndexSet<String> =
                fault.spans(kernel).into_iter().map(|span| context.sources.place(span)).collect();
            _ = write!(text, "\n{}: ", Vec::from_iter(places).join(" and "));
        }
        text += &record.text;
    }
    text
}
