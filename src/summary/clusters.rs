//! The cluster's barrier, and the shared memory of its other groups. Trusted.
//!
//! Every thread of a cluster must come to the same arrivals, and must wait once after each. That is
//! more than the hardware asks, and it makes the barrier a [`Gate`] with one arrival for each thread
//! in each phase.
//!
//! Another group's memory is there only while that group runs. It has started once the thread has
//! seen a phase complete. It has not ended if the thread arrives again after the access, since no
//! thread returns before it has waited for its last phase.

use super::clock::{Gate, Ghost};
use super::execute::{Executor, State};
use super::memory::NewAccess;
use super::warps::{Meeting, Operation};
use super::{Manner, ObligationKind};
use crate::ir::{Op, Point, Scope, Step, WINDOW};

const HALF: Meeting = Meeting { operation: Operation::Half, ..Meeting::OF_GROUP };

impl Executor<'_> {
    pub(super) fn cluster_step(&mut self, point: Point, state: &mut State, step: Step) {
        match step {
            Step::Arrive(arrive) if arrive.parity.is_none() => {
                self.push_arrival(point, state, Scope::Cluster, HALF);
                let releases = arrive.scope >= Some(Scope::Cluster);
                self.arrive_at_cluster(point, state, releases);
            }
            Step::WaitForOwn => {
                self.expect_open_phases(point, state, 1);
                self.push_arrival(point, state, Scope::Cluster, HALF);
                self.await_phase(point, state, Gate::Cluster);
            }
            _ => self.forbid(point, state),
        }
    }

    pub(super) fn arrive_at_cluster(&mut self, point: Point, state: &mut State, releases: bool) {
        self.expect_open_phases(point, state, 0);
        self.arrive(point, state, Gate::Cluster, releases);
        if releases {
            self.set_flag(state, Ghost::Visiting, false);
        }
    }

    /// The thread must have arrived this much more often than it has waited.
    fn expect_open_phases(&mut self, point: Point, state: &State, open: u32) {
        let arrived = self.ghost(state, Ghost::Arrived(Gate::Cluster));
        let awaited = self.ghost(state, Ghost::Awaited(Gate::Cluster));
        let expected = self.summary.terms.offset(awaited, open);
        let is_right = self.summary.terms.eq(arrived, expected);
        self.demand(point, state, is_right);
    }

    /// Checks an access to a distributed object.
    pub(super) fn visit(&mut self, state: &mut State, access: &NewAccess) {
        let (Some(cluster), &[index]) = (self.geometry().cluster, &access.footprint.index[..])
        else {
            return self.forbid(access.point, state);
        };
        let awaited = self.ghost(state, Ghost::Awaited(Gate::Cluster));
        let visiting = self.ghost(state, Ghost::Visiting);
        let terms = &mut self.summary.terms;
        let is_own = terms.is_in_range(index, 0, WINDOW);
        let distance = terms.quotient(index, WINDOW);
        let rank = terms.binary(Op::Add, cluster.rank, distance);
        let zero = terms.int(0);
        let conditions = [
            terms.is_in_range(rank, 0, cluster.groups),
            terms.less(zero, awaited),
            // A transfer may outlast the arrival that follows it.
            terms.bool(!matches!(access.manner, Manner::Lasting(_))),
        ];
        let may_visit = terms.all(conditions);
        let is_valid = terms.or(is_own, may_visit);
        let visiting = terms.implies(is_own, visiting);
        self.demand(access.point, state, is_valid);
        self.set_ghost(state, Ghost::Visiting, visiting);
        self.last_visit = Some(access.point);
    }

    pub(super) fn leave_cluster(&mut self, state: &State) {
        if let Some(point) = self.last_visit {
            let visiting = self.ghost(state, Ghost::Visiting);
            self.add_obligation(state, visiting, ObligationKind::Protocol(point));
            self.expect_open_phases(point, state, 0);
        }
    }
}
