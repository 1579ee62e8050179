//! The last steps by which each thread synchronised. They only shape the report.

use std::collections::VecDeque;

use super::Steps;
use super::machine::Machine;
use crate::ir::{Action, Point};

const KEPT: usize = 32;
/// How many are reported on each side of a visit.
const REPORTED: usize = 6;

/// The time and the statement of each step, the oldest first.
#[derive(Default)]
pub(super) struct History(VecDeque<(u64, Point)>);

impl History {
    fn before(&self, time: u64) -> Vec<Point> {
        let end = self.0.partition_point(|&(at, _)| at < time);
        self.0.range(end.saturating_sub(REPORTED)..end).map(|&(_, point)| point).collect()
    }
}

impl Machine<'_> {
    /// The thread has just run its statement.
    pub fn note_step(&mut self, thread: usize) {
        let uses = &self.program.uses;
        if !uses.has_protocol() && !uses.warp_operations && !uses.atomics {
            return;
        }
        let time = self.tick();
        let this = &mut self.threads[thread];
        if let Action::Atomic { .. } = self.kernel.statement(this.at).action {
            self.groups[this.group].signaller = Some(thread);
        }
        let steps = &mut this.history.0;
        // A step that is tried until it succeeds is one step.
        steps.pop_back_if(|&mut (_, point)| point == this.at);
        if steps.len() == KEPT {
            steps.pop_front();
        }
        steps.push_back((time, this.at));
    }

    pub fn steps_around(&self, thread: usize, time: u64) -> Steps {
        let this = &self.threads[thread];
        let since = this.history.0.iter().filter(|&&(at, _)| at >= time).map(|&(_, point)| point);
        let signaller = self.groups[this.group].signaller.filter(|&it| it != thread);
        Steps {
            before: this.history.before(time),
            since: since.take(REPORTED).collect(),
            of_signaller: signaller
                .map(|it| self.threads[it].history.before(u64::MAX))
                .unwrap_or_default(),
        }
    }
}
