//! Where the user gave no launch, looks for a short precondition on the sizes and the arguments
//! that is sufficient to remove a fault.
//!
//! [`mentions`] finds what a fault depends on, [`candidates`] guesses conditions from that, and
//! [`search`] picks a few that the prover accepts and that pass the test of [`non_triviality`].
//! The result only adds to an alarm, so no guess can make a kernel `verified`.

mod assumed_layouts;
mod candidates;
mod cover;
mod dividers;
mod layouts;
mod mentions;
mod non_triviality;
mod reservations;
mod search;
mod tables;
mod target;
mod unread;

use std::time::Instant;

use crate::base::deadline::Deadline;
use crate::base::settings::Settings;
use crate::base::source::SourceMap;
use crate::base::stats::Stats;
use crate::ir::cfg::Cfg;
use crate::ir::{Kernel, LaunchOrigin, Space};
use crate::prove::{OpenFault, Reach};
use crate::witness::{self, Evidence, Replay};
pub(crate) use assumed_layouts::assume_layouts;
pub(crate) use reservations::Reservation;
use search::Search;
use target::Target;

/// What the search made of one fault.
#[derive(Clone, Debug)]
pub(crate) enum Inference {
    /// The fault is proved absent under this condition, which is in the kernel's language.
    Sufficient {
        condition: String,
        /// The end of it, which only keeps numbers from wrapping around.
        overflow_bounds: Option<String>,
        /// The proof is about first faults, so it holds once these are fixed.
        other_races_remain: bool,
    },
    /// No condition was found, but the host may rule the fault out all the same.
    Inconclusive(Reservation),
}

/// What holds for the whole of one search.
#[derive(Clone, Copy)]
pub(crate) struct Inquiry<'a> {
    pub settings: &'a Settings,
    pub sources: &'a SourceMap,
    pub deadline: &'a Deadline,
}

/// Gives a result for each replay. A replay is replaced if its fault is reproduced again under the
/// conditions that most hosts meet, since that witness says more.
pub(crate) fn infer(
    kernel: &Kernel,
    open: &[OpenFault],
    replays: &mut [Replay],
    inquiry: Inquiry,
    stats: &mut Stats,
) -> Vec<Option<Inference>> {
    let mut inferences = match kernel.launch {
        LaunchOrigin::User => vec![None; replays.len()],
        LaunchOrigin::Unread => unread::infer(kernel, open, replays, inquiry, stats),
        LaunchOrigin::Host | LaunchOrigin::Hardware => {
            find_conditions(kernel, open, replays, inquiry, stats)
        }
    };
    for (inference, replay) in inferences.iter_mut().zip(&*replays) {
        let is_explained = matches!(
            inference,
            Some(
                Inference::Sufficient { .. }
                    | Inference::Inconclusive(Reservation::HostUnread | Reservation::OutOfTime)
            )
        );
        if let Evidence::Reproduced(event) = &replay.evidence
            && !is_explained
            && let Some(reservation) = reservations::not_followed(event, kernel)
        {
            *inference = Some(Inference::Inconclusive(reservation));
        }
    }
    inferences
}

fn find_conditions(
    kernel: &Kernel,
    open: &[OpenFault],
    replays: &mut [Replay],
    inquiry: Inquiry,
    stats: &mut Stats,
) -> Vec<Option<Inference>> {
    let Inquiry { settings, sources, deadline } = inquiry;
    let inconclusive = |reservation| Some(Inference::Inconclusive(reservation));
    let mut inferences = vec![None; replays.len()];
    let target = |(index, replay)| Target::new(index, replay, open, kernel, sources);
    let targets: Vec<Target> = replays.iter().enumerate().filter_map(target).collect();
    if targets.is_empty() {
        return inferences;
    }
    let Ok(cfg) = Cfg::new(kernel) else { return inferences };
    let start = Instant::now();
    let Ok(reach) = Reach::new(kernel, &cfg, &settings.checks, deadline) else {
        for target in targets {
            inferences[target.index] = inconclusive(Reservation::OutOfTime);
        }
        return inferences;
    };
    // A witness may have started with a flag raised, which hardly any host does.
    let with_clear_flags = reservations::with_clear_flags(kernel)
        .map(|it| witness::replay(&it, &settings.checks, open, sources, deadline, stats));
    let needs_raised_flag = |target: &Target| {
        let key = &replays[target.index].key;
        let is_same = |it: &Replay| it.key == *key && it.is_reproduced();
        replays[target.index].is_reproduced()
            && with_clear_flags.as_ref().is_some_and(|all| !all.iter().any(is_same))
    };
    let (ordered, targets): (Vec<Target>, _) = targets.into_iter().partition(|it| {
        needs_raised_flag(it)
            || reservations::may_be_ordered_by_a_counter(it, kernel, &reach.summary)
    });
    for target in &ordered {
        inferences[target.index] = inconclusive(Reservation::Counter);
    }

    let mut search = Search::new(kernel, &cfg, &reach, settings, sources, deadline);
    search.keep_reached(&targets);
    // Barriers and a group's own memory come first. They are quick to judge, and what is found of
    // them stands even if time then runs out on the strides of global memory.
    let space = |it: &Target| it.fault.object(kernel).map(|object| kernel.objects[object].space);
    let (late, mut early): (Vec<Target>, Vec<_>) =
        targets.into_iter().partition(|it| space(it) == Some(Space::Global));
    early.sort_by_key(Target::is_race);
    if !early.is_empty() {
        search.choose_shape(&[&early[..], &late].concat()).ok();
    }
    let mut other_races_remain = ordered.iter().any(Target::is_race);
    for stage in [early, late].iter().filter(|it| !it.is_empty()) {
        let mut remaining = search.run(stage);
        let retest = search.retest(&remaining);
        remaining.retain(|target| search.removed.iter().all(|it| it.index != target.index));
        other_races_remain |= remaining.iter().any(Target::is_race);
        for target in remaining {
            let reservation = search.reservation(&target, retest.as_ref(), kernel);
            let again = retest.as_ref().and_then(|it| it.reproduced(&target, kernel, sources));
            match (reservation, again, &retest) {
                (Some(reservation), ..) => inferences[target.index] = inconclusive(reservation),
                (None, Some(again), _) => replays[target.index] = again.clone(),
                (None, None, Some(retest)) => {
                    let condition = retest.condition.clone();
                    inferences[target.index] = inconclusive(Reservation::UndecidedUnder(condition));
                }
                (None, None, None) => {}
            }
        }
    }
    search.generalise_shape().ok();
    let (condition, overflow_bounds) = (search.condition(), search.overflow_bounds());
    tracing::debug!(condition, removed = search.removed.len(), "inference");
    let sufficient = Inference::Sufficient { condition, overflow_bounds, other_races_remain };
    for target in &search.removed {
        inferences[target.index] = Some(sufficient.clone());
    }
    stats.counts.extend([("conditions tried", search.checks), ("work on conditions", search.work)]);
    stats.add_time("conditions", start.elapsed());
    inferences
}
