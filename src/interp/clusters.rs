//! Clusters of groups, and their access to each other's shared memory.

use dashu_int::IBig;
use dashu_int::ops::DivRemEuclid;

use super::machine::{Harm, Machine};
use super::memory::Address;
use super::threads::{State, ids_below};
use super::{Absence, Observed, Taint};
use crate::ir::WINDOW;

/// In a kernel with no clusters, each group is one.
#[derive(Default)]
pub(super) struct Cluster {
    /// The id of its first group.
    first: [IBig; 3],
    /// Those that the run has met.
    pub groups: Vec<usize>,
    /// Whether all of its threads have started. `None` until that is tried.
    pub complete: Option<bool>,
    /// As in [`super::threads::Group`].
    pub arrivals: Vec<usize>,
}

impl Machine<'_> {
    pub fn cluster_size(&self) -> [u64; 3] {
        self.kernel.cluster.unwrap_or([1; 3]).map(|size| u64::from(size.max(1)))
    }

    /// Adds a new group to its cluster, and gives the index of that.
    pub fn enrol(&mut self, group: usize, id: &[IBig; 3]) -> usize {
        let size = self.cluster_size();
        let first = [0, 1, 2].map(|axis| &id[axis] / size[axis] * size[axis]);
        let is_own = |cluster: &Cluster| cluster.first == first;
        let known = self.kernel.cluster.and_then(|_| self.clusters.iter().position(is_own));
        let cluster = known.unwrap_or_else(|| {
            self.clusters.push(Cluster { first, ..Cluster::default() });
            self.clusters.len() - 1
        });
        self.clusters[cluster].groups.push(group);
        cluster
    }

    /// The ids of a cluster's groups, by rank.
    fn ranks(&self, cluster: usize) -> impl Iterator<Item = [IBig; 3]> + use<> {
        let first = self.clusters[cluster].first.clone();
        let offsets = ids_below(self.cluster_size(), usize::MAX).into_iter().flatten();
        offsets.map(move |offset| [0, 1, 2].map(|axis| &first[axis] + &offset[axis]))
    }

    /// All of them, whether or not any of their threads has started.
    pub fn groups_in(&mut self, cluster: usize) -> Vec<usize> {
        self.ranks(cluster).map(|id| self.group(&id)).collect()
    }

    /// Starts the rest of a cluster, if that can be done.
    pub fn complete_cluster(&mut self, cluster: usize) -> bool {
        if let Some(known) = self.clusters[cluster].complete {
            return known;
        }
        let is_complete = self.groups_in(cluster).into_iter().all(|group| self.complete(group));
        *self.clusters[cluster].complete.insert(is_complete)
    }

    /// Turns an address in a distributed object into one in the group that it names. `None` if the
    /// thread has halted, since that group is not there.
    pub fn in_peer(&mut self, thread: usize, mut address: Address) -> Option<Address> {
        let Some(index) = address.index.last_mut().filter(|_| address.marks.taint.is_none()) else {
            return Some(address);
        };
        let (distance, offset) = (&*index).div_rem_euclid(IBig::from(WINDOW));
        if distance.is_zero() {
            return Some(address);
        }
        if self.rehearsal {
            address.marks |= Taint::Guess.into();
            return Some(address);
        }
        *index = offset.into();
        let own = &self.groups[self.threads[thread].group];
        let rank = self.ranks(own.cluster).position(|id| id == own.id).unwrap_or(0) + distance;
        let id = usize::try_from(&rank).ok().and_then(|rank| self.ranks(own.cluster).nth(rank));
        self.eval.steps += 20;
        let peer = id.map(|id| self.group(&id));
        let absence = match peer {
            None => Absence::NoSuchRank,
            // No thread of it has moved, so in this run it may as well not have started.
            Some(peer) if !self.groups[peer].has_moved => Absence::NotStarted,
            Some(peer) if self.has_ended(peer) => Absence::Ended,
            Some(peer) => {
                address.instance.owner = peer;
                return Some(address);
            }
        };
        if !self.may_be_unblocked && self.is_new([self.site(thread); 2], Harm::Harmful) {
            let inputs = self.threads[thread].path_inputs | address.marks.inputs;
            self.record(Observed::AbsentPeer { rank, absence }, vec![self.visit(thread)], inputs);
        }
        self.threads[thread].state = State::Halted;
        None
    }

    fn has_ended(&self, group: usize) -> bool {
        self.groups[group].returned == self.sizes().threads_in_group()
    }
}
