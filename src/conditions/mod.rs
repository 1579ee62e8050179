//! Where the user gave no launch, looks for a short condition on the sizes and the arguments that removes a fault.
//!
//! [`mentions`] finds what a fault depends on, [`candidates`] guesses conditions from that, and [`search`] picks a
//! few that the prover accepts and that leave the kernel its [`room`]. A finding is only ever reworded here, never
//! removed, so no guess can make a kernel `verified`.

mod candidates;
mod cover;
mod mentions;
mod room;
mod search;
mod target;

use std::time::Instant;

use crate::finding::{Finding, Kind, Outcome};
use crate::ir::cfg::Cfg;
use crate::ir::{Kernel, LaunchOrigin};
use crate::limits::{Deadline, TimedOut};
use crate::prove::{Fault, Reach};
use crate::settings::Settings;
use crate::source::SourceMap;
use search::Search;
use target::Target;

/// The share of a kernel's time that its own proof and witnesses may take, if a search may follow.
const PROOF_SHARE: f64 = 0.6;

/// When the proof of a kernel and the replay of its witnesses must end.
pub(crate) fn proof_deadline(kernel: &Kernel, deadline: &Deadline) -> Deadline {
    if kernel.launch == LaunchOrigin::User { deadline.clone() } else { deadline.share(PROOF_SHARE) }
}

/// Rewords the findings that one condition cures. `suspects` are the faults from which they came.
pub(crate) fn infer(
    kernel: &Kernel,
    suspects: &[Fault],
    outcome: &mut Outcome,
    settings: &Settings,
    sources: &SourceMap,
    deadline: &Deadline,
) {
    if kernel.launch == LaunchOrigin::User {
        return;
    }
    let target = |(index, finding)| Target::new(index, finding, suspects, kernel, sources);
    let targets: Vec<Target> = outcome.findings.iter().enumerate().filter_map(target).collect();
    if targets.is_empty() {
        return;
    }
    let Ok(cfg) = Cfg::new(kernel) else { return };
    let start = Instant::now();
    let searched = Reach::new(kernel, &cfg, &settings.checks, deadline).and_then(|reach| {
        let mut search = Search::new(kernel, &cfg, &reach, settings, sources, deadline);
        let finished = search.run(&targets);
        let condition = search.condition();
        for target in &search.cured {
            reword(&mut outcome.findings[target.finding], &condition, kernel, settings.checks.strict);
        }
        outcome.stats.counts.extend([("conditions tried", search.probes), ("work on conditions", search.work)]);
        finished
    });
    outcome.stats.stages.push(("conditions", start.elapsed()));
    if searched == Err(TimedOut) && outcome.findings.iter().all(|finding| finding.kind != Kind::Timeout) {
        outcome.findings.push(cut_short(kernel));
    }
    outcome.findings.sort_by_key(|finding| !finding.confirmed);
}

fn cut_short(kernel: &Kernel) -> Finding {
    let message = "time ran out in the search for a precondition that removes the faults".to_owned();
    let labels = vec![(kernel.span, "in this kernel".to_owned())];
    Finding::new(Kind::Timeout, message, labels, Some("raise `--timeout`, or give the launch".to_owned()))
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
        (finding.kind, finding.confirmed, finding.conflict) = (Kind::NeedsPrecondition, false, None);
    }
}
