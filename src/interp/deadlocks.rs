//! Misuse of warp operations and counting barriers, and the waits that can never end.
//!
//! When no thread can move, some may only be waiting for one that was left out, or that halted on a
//! tainted value. So a thread counts as *stuck* only if all that could free it has been started,
//! and has returned or is stuck too. That is the largest such set, which is found by taking threads
//! out of it. A loop round an atomic never counts, since termination is not checked.

use super::machine::{Harm, Machine};
use super::threads::{Blocked, State};
use super::{Misuse, Observed, Visit};
use crate::ir::Scope;

impl Machine<'_> {
    /// Reports what a thread is about to do, and halts it.
    pub fn misuse(&mut self, thread: usize, misuse: Misuse, other: Option<usize>) {
        let threads = || std::iter::once(thread).chain(other);
        let inputs = threads().fold(0, |inputs, it| inputs | self.threads[it].path_inputs);
        self.record_misuse(misuse, threads().map(|it| self.visit(it)).collect(), inputs);
        self.threads[thread].state = State::Halted;
    }

    pub fn record_misuse(&mut self, misuse: Misuse, visits: Vec<Visit>, inputs: u64) {
        let sites = [visits[0].site, visits[visits.len() - 1].site];
        let is_certain = !self.may_be_unblocked || matches!(misuse, Misuse::OutsideMask { .. });
        if is_certain && self.is_new(sites, Harm::Harmful) {
            self.record(Observed::Misuse(misuse), visits, inputs);
        }
    }

    /// No thread can move, and nothing is in flight.
    pub fn report_deadlocks(&mut self) {
        for (thread, place) in std::mem::take(&mut self.too_early) {
            if !self.racy.contains(&place) {
                self.misuse(thread, Misuse::Uninitialised, None);
            }
        }
        let is_held = |state: &State| matches!(state, State::InWarp | State::Blocked(_));
        if !self.threads.iter().any(|thread| is_held(&thread.state)) {
            return;
        }
        let stuck = self.stuck_threads();
        let mut found = Vec::new();
        for thread in (0..stuck.len()).filter(|&thread| stuck[thread]) {
            match self.threads[thread].state {
                State::Blocked(_) => found.push((thread, Misuse::EndlessWait, None)),
                // A lane that waits for a blocked one is not to blame.
                State::InWarp => found.extend(
                    self.lost_partner(thread, &stuck)
                        .filter(|&it| !matches!(self.threads[it].state, State::Blocked(_)))
                        .map(|partner| (thread, Misuse::AbsentLane, Some(partner))),
                ),
                _ => {}
            }
        }
        for (thread, misuse, other) in found {
            if let Some(point) = self.threads[thread].vigil.map(|vigil| vigil.point) {
                self.threads[thread].at = point;
            }
            self.misuse(thread, misuse, other);
        }
    }

    fn lost_partner(&self, thread: usize, stuck: &[bool]) -> Option<usize> {
        let mut absentees = self.absentees(thread).into_iter();
        absentees.find(|&it| stuck[it] || self.threads[it].state == State::Returned)
    }

    fn stuck_threads(&mut self) -> Vec<bool> {
        let mut stuck = vec![true; self.threads.len()];
        for (is_stuck, thread) in stuck.iter_mut().zip(&self.threads) {
            *is_stuck = match thread.state {
                State::InWarp | State::Waiting(_) => true,
                State::Blocked(Blocked::Phase { .. } | Blocked::Own { .. }) => !thread.polls_global,
                State::Blocked(Blocked::Spinning { reads_flags, .. }) => {
                    !reads_flags && !thread.polls_global
                }
                _ => false,
            };
        }
        loop {
            self.eval.steps += 8 * stuck.len() as u64;
            let is_out =
                |thread: usize| stuck[thread] || self.threads[thread].state == State::Returned;
            let is_closed: Vec<bool> = (self.clusters.iter())
                .map(|it| {
                    it.complete == Some(true) && self.threads_of(&it.groups).into_iter().all(is_out)
                })
                .collect();
            let keeps_away = |&thread: &usize| {
                stuck[thread] && !matches!(self.threads[thread].state, State::Waiting(_))
            };
            let lacks_one: Vec<bool> =
                self.groups.iter().map(|group| group.threads.iter().any(keeps_away)).collect();
            let stays = |thread: usize| {
                let group = self.threads[thread].group;
                let cluster = self.groups[group].cluster;
                match &self.threads[thread].state {
                    State::InWarp => self.lost_partner(thread, &stuck).is_some(),
                    State::Waiting(arrival) => match arrival.scope {
                        Scope::Warp(_) | Scope::Group => lacks_one[group],
                        Scope::Cluster => {
                            self.clusters[cluster].groups.iter().any(|&it| lacks_one[it])
                        }
                        Scope::Grid => lacks_one.contains(&true),
                    },
                    _ => is_closed[cluster],
                }
            };
            let next: Vec<bool> = (0..stuck.len()).map(|it| stuck[it] && stays(it)).collect();
            if next == stuck {
                return stuck;
            }
            stuck = next;
        }
    }
}
