//! For each object, what other threads can do to it with no fault being reported. Trusted.
//!
//! A summary describes one thread, but what that thread loads depends on all the others. As a rule
//! the others can be ignored. If one of them wrote a cell that this thread reads, with no barrier
//! in between, that would be a race, and the proof rules races out. Some options and some
//! constructs make exceptions to the rule, and this module is the one place that lists them.
//!
//! ```text
//! A[tid] := tid;
//! x := A[tid];
//! B[x] := 1;
//! ```
//!
//! Here `x` is `tid`, so the stores to `B` are apart. Now let another statement write `A[0]`. The
//! proof fails on `A`, so it does no harm that its reasoning about `B` is wrong. But under
//! `--only-divergence`, or if the user has accepted the races on `A`, nothing fails on `A`. Then
//! `x` must be unknown.
//!
//! # The three questions
//!
//! All three start from [`Races`], which says how far the proof rules out races on the object. Each
//! then has exceptions of its own.
//!
//! | question | asked by | further exceptions |
//! |---|---|---|
//! | [Can a load see another thread's write?][1] | a load | other orders, ghost loads |
//! | [Does a cell keep its writer's value?][2] | a barrier | other orders, early exit, odd writes |
//! | [Do barriers order the plain writes?][3] | the ticket lemma | other orders, any racy object |
//!
//! The *other orders* are all that order two accesses with no barrier of the group between them.
//!
//! # Why it is sound
//!
//! The cautious answer to each question only replaces a known value by an unknown one, or withholds
//! a lemma. The table is built from the kernel's text, with no regard to addresses or to which
//! branches are taken, so it can only list too much.
//!
//! [1]: Interference::load_may_see_other_threads
//! [2]: Interference::barrier_keeps_written_values
//! [3]: Interference::plain_writes_are_ordered

use rustc_hash::FxHashSet;

use super::{Manner, Precision};
use crate::base::settings::Checks;
use crate::ir::{Action, Barrier, Kernel, Mode, ObjectId, Point, Scope, Space, Table};
use crate::transform::intervals::{Cut, intervals};

#[derive(Clone, Debug, Default)]
pub(crate) struct Interference {
    objects: Table<ObjectId, ObjectInterference>,
    /// The loads whose object is also written in one of their barrier intervals. It is left empty
    /// if no answer can depend on it.
    loads_beside_writes: FxHashSet<Point>,
    /// The barriers, each with the objects that may have been written since the barrier before. It
    /// is left empty if there is no warp barrier.
    barriers_after_writes: FxHashSet<(Point, ObjectId)>,
    /// A group copy can write at any time until it is waited for, even past a barrier.
    has_copies: bool,
    /// `--warp-sync`: the lanes of a warp are ordered within a barrier interval.
    has_lock_step: bool,
    /// These, too, order lanes within an interval.
    has_warp_barriers: bool,
    /// Counting barriers order the threads of a group within an interval.
    has_counting: bool,
    /// `--allow-early-exit`: a thread may write, and then return with no barrier.
    allows_early_exit: bool,
    /// The user has accepted a race, so a race that the proof finds need not be the last word.
    has_racy_objects: bool,
    /// [`Precision::trust_ghosts`].
    trusts_ghosts: bool,
}

/// One row of the table.
#[derive(Clone, Copy, Debug)]
struct ObjectInterference {
    space: Space,
    races: Races,
    is_written: bool,
    /// A store replaces it whole, which may leave no `Store` term in the thread's view.
    is_replaced: bool,
    /// An atomic, a group copy or unknown code writes it.
    has_other_writes_than_stores: bool,
    /// A write to it may be ordered before a load in a way that intervals do not show: by the end
    /// of a transfer, by a release and an acquire, or from another group of the cluster.
    is_ordered_otherwise: bool,
    /// It has a load in `loads_beside_writes`.
    is_loaded_beside_writes: bool,
    /// A transfer through the asynchronous proxy touches it.
    meets_proxy: bool,
}

/// Which races on an object the proof rules out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Races {
    RuledOut,
    /// `--only-intra-group`, on global memory: other groups may write at any time.
    RuledOutWithinGroups,
    /// `--only-divergence`, or the object is known to have races.
    NotRuledOut,
}

impl Races {
    fn on(object: ObjectId, space: Space, checks: &Checks, precision: Precision) -> Races {
        if checks.only_divergence || precision.racy.contains(&object) {
            Races::NotRuledOut
        } else if checks.only_intra_group && space == Space::Global {
            Races::RuledOutWithinGroups
        } else {
            Races::RuledOut
        }
    }
}

impl Interference {
    pub(super) fn new(kernel: &Kernel, checks: &Checks, precision: Precision) -> Interference {
        let rows = kernel.objects.iter().map(|(id, object)| ObjectInterference {
            space: object.space,
            races: Races::on(id, object.space, checks, precision),
            is_written: false,
            is_replaced: false,
            has_other_writes_than_stores: false,
            is_ordered_otherwise: object.is_distributed || precision.chained.contains(&id),
            is_loaded_beside_writes: false,
            meets_proxy: false,
        });
        let mut table = Interference {
            objects: rows.collect(),
            has_lock_step: checks.warp_sync.is_some(),
            allows_early_exit: checks.allow_early_exit,
            has_racy_objects: !precision.racy.is_empty(),
            trusts_ghosts: precision.trust_ghosts,
            ..Interference::default()
        };
        let mut has_ghost_loads = false;
        for statement in kernel.blocks.iter().flat_map(|(_, block)| &block.statements) {
            table.note(&statement.action);
            has_ghost_loads |= matches!(statement.action, Action::Load { ghost: true, .. });
        }
        let has_unchecked_races = table.objects.iter().any(|(_, row)| row.races != Races::RuledOut);
        if has_ghost_loads || has_unchecked_races || table.orders_lanes() {
            table.find_loads_beside_writes(kernel, Space::Shared);
            table.find_loads_beside_writes(kernel, Space::Global);
        }
        if table.has_warp_barriers {
            table.find_barriers_after_writes(kernel, Space::Shared);
            table.find_barriers_after_writes(kernel, Space::Global);
        }
        table
    }

    fn note(&mut self, action: &Action) {
        for object in writes(action) {
            let row = &mut self.objects[object];
            row.is_written = true;
            match action {
                Action::Store { place, .. } => row.is_replaced |= place.index.is_empty(),
                _ => row.has_other_writes_than_stores = true,
            }
        }
        match action {
            Action::Barrier(barrier) => self.has_warp_barriers |= barrier.scope < Scope::Group,
            Action::Copy(_) => self.has_copies = true,
            Action::Counting(counting) if counting.is_of_cluster() => {
                for object in self.objects.ids() {
                    let row = &mut self.objects[object];
                    row.is_ordered_otherwise |= row.space != Space::Private;
                }
            }
            Action::Counting(_) => self.has_counting = true,
            Action::Transfer(transfer) => {
                for (extent, mode) in transfer.extents() {
                    let row = &mut self.objects[extent.object];
                    row.is_ordered_otherwise |= mode == Mode::Write;
                    row.meets_proxy |= transfer.uses_proxy();
                }
            }
            _ => {}
        }
    }

    fn find_loads_beside_writes(&mut self, kernel: &Kernel, space: Space) {
        // A barrier whose flag is not plainly true is passed over, which only joins intervals.
        let ends_interval =
            |_, barrier: &Barrier| barrier.scope >= Scope::Group && orders(kernel, barrier, space);
        for interval in intervals(kernel, ends_interval) {
            let mut written = FxHashSet::default();
            for &point in &interval.accesses {
                written.extend(writes(&kernel.statement(point).action));
            }
            for &point in &interval.accesses {
                if let Action::Load { place, .. } = &kernel.statement(point).action
                    && kernel.objects[place.object].space == space
                    && written.contains(&place.object)
                {
                    self.loads_beside_writes.insert(point);
                    self.objects[place.object].is_loaded_beside_writes = true;
                }
            }
        }
    }

    fn find_barriers_after_writes(&mut self, kernel: &Kernel, space: Space) {
        for interval in intervals(kernel, |_, barrier| orders(kernel, barrier, space)) {
            let accesses = interval.accesses.iter();
            let written: FxHashSet<ObjectId> = accesses
                .flat_map(|&point| writes(&kernel.statement(point).action))
                .filter(|&object| kernel.objects[object].space == space)
                .collect();
            for &end in &interval.next {
                if let Cut::Barrier(point) = end {
                    self.barriers_after_writes.extend(written.iter().map(|&it| (point, it)));
                }
            }
        }
    }

    /// Whether a thread that comes to this warp barrier, which orders the object, may have written
    /// it since the last barrier that does.
    pub fn may_follow_writes(&self, barrier: Point, object: ObjectId) -> bool {
        self.barriers_after_writes.contains(&(barrier, object))
    }

    /// Whether one lane's write can be ordered before another's access with no group barrier.
    fn orders_lanes(&self) -> bool {
        self.has_lock_step || self.has_warp_barriers || self.has_counting
    }

    /// The objects in which a load can see another thread's write only through a warp barrier.
    pub(super) fn shared_by_lanes(&self) -> Vec<ObjectId> {
        let is_shared = |row: &ObjectInterference| {
            row.is_loaded_beside_writes && row.races == Races::RuledOut && !row.is_ordered_otherwise
        };
        let has_other_ways =
            self.has_lock_step || self.has_counting || self.has_copies || self.allows_early_exit;
        let objects = self.objects.iter().filter(|(_, row)| is_shared(row) && !has_other_ways);
        objects.map(|(object, _)| object).collect()
    }

    pub(super) fn meets_proxy(&self, object: ObjectId) -> bool {
        self.objects[object].meets_proxy
    }

    /// Whether any statement writes the object.
    pub(super) fn is_written(&self, object: ObjectId) -> bool {
        self.objects[object].is_written
    }

    /// Whether the group may write the object although a thread's view of it shows no store. The
    /// write may lie on a path that ends, or may have put an agreed value in place of the object.
    pub(super) fn has_hidden_writes(&self, object: ObjectId) -> bool {
        self.allows_early_exit || self.objects[object].is_replaced
    }

    /// Whether a load may see a write that another thread made since the last barrier, with no
    /// fault reported.
    pub(super) fn load_may_see_other_threads(
        &self,
        point: Point,
        object: ObjectId,
        manner: Manner,
    ) -> bool {
        let row = self.objects[object];
        // A ghost load is not an access, so it races with nothing unless we make it one.
        let is_unwatched = manner == Manner::Ghost && !self.trusts_ghosts;
        let races = if is_unwatched { Races::NotRuledOut } else { row.races };
        let may_race_in_group = races == Races::NotRuledOut;

        // No group barrier holds back other groups, or copies, so a write anywhere counts.
        let by_other_groups = row.space == Space::Global && races != Races::RuledOut;
        let by_copies = may_race_in_group && row.space != Space::Private && self.has_copies;
        let by_own_group = may_race_in_group || self.orders_lanes();
        ((by_other_groups || by_copies || row.is_ordered_otherwise) && row.is_written)
            || (by_own_group && self.loads_beside_writes.contains(&point))
    }

    /// Whether, after a barrier, each cell that a thread stored to holds what that thread last put
    /// there. That needs at most one writer for each cell, which gets to the barrier, and whose
    /// view shows its stores.
    pub(super) fn barrier_keeps_written_values(&self, object: ObjectId) -> bool {
        let row = self.objects[object];
        let has_one_writer =
            row.races == Races::RuledOut && !self.orders_lanes() && !row.is_ordered_otherwise;
        has_one_writer && self.view_shows_writes(object)
    }

    pub(super) fn view_shows_writes(&self, object: ObjectId) -> bool {
        !self.objects[object].has_other_writes_than_stores && !self.has_hidden_writes(object)
    }

    /// Whether a plain write that no barrier separates from another thread's atomic on the same
    /// cell makes the proof fail.
    pub fn plain_writes_are_ordered(&self, object: ObjectId) -> bool {
        self.objects[object].races == Races::RuledOut
            && !self.objects[object].is_ordered_otherwise
            && !self.has_counting
            && !self.has_lock_step
            && !self.has_racy_objects
    }
}

fn orders(kernel: &Kernel, barrier: &Barrier, space: Space) -> bool {
    let flag = if space == Space::Shared { barrier.orders_shared } else { barrier.orders_global };
    kernel.terms.is(flag, 1)
}

/// The objects that a statement writes.
pub(super) fn writes(action: &Action) -> impl Iterator<Item = ObjectId> + use<> {
    let accesses = action.accesses().into_iter();
    accesses.filter_map(|(object, mode)| (mode == Mode::Write).then_some(object))
}
