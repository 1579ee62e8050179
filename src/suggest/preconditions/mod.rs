//! Where the user gave no launch, looks for a short condition on the sizes and the arguments that
//! removes a fault.
//!
//! [`mentions`] finds what a fault depends on, [`candidates`] guesses conditions from that, and
//! [`search`] picks a few that the prover accepts and that leave the kernel its [`room`]. A finding
//! is only ever reworded here, never removed, so no guess can make a kernel `verified`.

mod candidates;
mod cover;
mod doubt;
mod mentions;
mod room;
mod search;
mod target;

use std::time::Instant;

use crate::base::deadline::Deadline;
use crate::base::settings::Settings;
use crate::base::source::SourceMap;
use crate::ir::cfg::Cfg;
use crate::ir::{Kernel, LaunchOrigin};
use crate::prove::{Fault, Reach};
use crate::verdict::{Finding, Kind, Outcome};
use doubt::{Doubt, doubt};
use search::Search;
use target::Target;

/// The share of a kernel's time that its own proof and witnesses may take, if a search may follow.
const PROOF_SHARE: f64 = 0.5;
/// The share of the rest that the search may take, before what it leaves is looked at again.
const SEARCH_SHARE: f64 = 0.7;

/// When the proof of a kernel and the replay of its witnesses must end.
pub(crate) fn proof_deadline(kernel: &Kernel, deadline: &Deadline) -> Deadline {
    if kernel.launch == LaunchOrigin::User { deadline.clone() } else { deadline.share(PROOF_SHARE) }
}

/// Rewords the findings that one condition cures, and those that are in doubt. `suspects` are the
/// faults from which they came.
pub(crate) fn infer(
    kernel: &Kernel,
    suspects: &[Fault],
    outcome: &mut Outcome,
    settings: &Settings,
    sources: &SourceMap,
    deadline: &Deadline,
) {
    match kernel.launch {
        LaunchOrigin::User => return,
        LaunchOrigin::Unread => outcome
            .findings
            .iter_mut()
            .for_each(|finding| doubt(finding, Doubt::Unread, settings.checks.strict)),
        _ => search(kernel, suspects, outcome, settings, sources, deadline),
    }
    outcome.findings.sort_by_key(|finding| !finding.confirmed);
}

fn search(
    kernel: &Kernel,
    suspects: &[Fault],
    outcome: &mut Outcome,
    settings: &Settings,
    sources: &SourceMap,
    deadline: &Deadline,
) {
    let target = |(index, finding)| Target::new(index, finding, suspects, kernel, sources);
    let targets: Vec<Target> = outcome.findings.iter().enumerate().filter_map(target).collect();
    if targets.is_empty() {
        return;
    }
    let Ok(cfg) = Cfg::new(kernel) else { return };
    let (start, sooner, strict) =
        (Instant::now(), deadline.share(SEARCH_SHARE), settings.checks.strict);
    let Ok(reach) = Reach::new(kernel, &cfg, &settings.checks, &sooner) else {
        return targets
            .iter()
            .for_each(|it| doubt(&mut outcome.findings[it.finding], Doubt::Late, strict));
    };
    let (ordered, targets): (Vec<Target>, _) = targets
        .into_iter()
        .partition(|target| doubt::may_be_ordered_by_a_counter(target, kernel, &reach.summary));
    ordered
        .iter()
        .for_each(|target| doubt(&mut outcome.findings[target.finding], Doubt::Counter, strict));
    let mut search = Search::new(kernel, &cfg, &reach, settings, sources, &sooner);
    let mut uncured = search.run(&targets);
    let is_late = sooner.check().is_err();
    let retest = search.retest(&uncured, deadline);
    let condition = search.condition();
    uncured.retain(|target| search.cured.iter().all(|cured| cured.finding != target.finding));
    let races_remain =
        uncured.iter().chain(&ordered).any(|target| matches!(target.fault, Fault::Race(_)));
    for target in &search.cured {
        let finding = &mut outcome.findings[target.finding];
        reword(finding, &condition, kernel, strict);
        finding.notes.extend(
            races_remain.then(|| "that holds once the kernel's other races are fixed".to_owned()),
        );
    }
    for target in uncured {
        let finding = &mut outcome.findings[target.finding];
        match retest.as_ref().map(|retest| (retest, retest.witness(&target, kernel, sources))) {
            _ if doubt::has_stride_in_memory(&target, &reach.summary) => {
                doubt(finding, Doubt::StrideInMemory, strict)
            }
            _ if doubt::is_scatter(&target, kernel, &reach.summary) => {
                doubt(finding, Doubt::Scatter, strict)
            }
            Some((_, Some(again))) => *finding = again.clone(),
            Some((retest, None)) if deadline.check().is_ok() => {
                doubt(finding, Doubt::Under(&retest.condition), strict)
            }
            Some(_) => doubt(finding, Doubt::Late, strict),
            None if is_late => doubt(finding, Doubt::Late, strict),
            None => {}
        }
    }
    outcome
        .stats
        .counts
        .extend([("conditions tried", search.probes), ("work on conditions", search.work)]);
    outcome.stats.stages.push(("conditions", start.elapsed()));
}

fn reword(finding: &mut Finding, condition: &str, kernel: &Kernel, strict: bool) {
    finding.message += &format!("; it cannot happen if `{condition}`");
    // An override names a template, not one of its instances.
    let name = kernel.name.split('<').next().unwrap_or_default();
    finding.help = Some(format!(
        "if the host ensures that, pass `--requires '{condition}'`, or put `requires = [\"{condition}\"]` in \
         racefree.toml, under `[[override]]` with `kernel = \"{name}\"`"
    ));
    if !(strict && finding.confirmed) {
        (finding.kind, finding.confirmed, finding.conflict) =
            (Kind::NeedsPrecondition, false, None);
    }
}
