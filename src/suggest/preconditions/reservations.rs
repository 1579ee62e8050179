//! The replayed faults that are not called defects, since the host probably rules them out.

use std::collections::BTreeSet;

use super::target::Target;
use super::{layouts, tables};
use crate::interp::{Event, Key, ThreadId};
use crate::ir::polynomial::{Atom, Depth, Expander};
use crate::ir::{
    Action, Fill, FillSize, FunctionId, Kernel, LaunchOrigin, Mode, ObjectId, Op, Point, Role,
    Space, Term, Threads, Unread,
};
use crate::summary::{Access, Origin, Summary, Uniformity};

/// Why a fault that was reproduced may yet be one that the host rules out.
#[derive(Clone, Debug)]
pub(crate) enum Reservation {
    /// It needs a launch, or a value in one, that was not read.
    HostUnread,
    /// It rests on a part of the launch that was not followed, by its name if it is a value.
    NotFollowed(Option<String>),
    /// The host's launches of the kernel are all in code that never runs.
    NeverLaunched,
    /// The host may launch it in clusters of a shape that was not read.
    UnknownCluster,
    /// The box of a tensor map is not known. This is the name of its size.
    UnknownBox(String),
    /// Time ran out in the search for a precondition.
    OutOfTime,
    /// Under this condition, which most hosts meet, it was neither reproduced nor ruled out.
    UndecidedUnder(String),
    /// An address has a stride for which no layout could be stated.
    Stride,
    /// One address is moved by this argument, of which no launch and no condition says anything.
    Offset(String),
    /// Its places are counted on from numbers that the host keeps in a table.
    Tickets,
    /// It may need two equal entries in a table of places, of which no precondition could say otherwise.
    Scatter,
    /// A fence and an atomic counter may order it.
    Counter,
}

impl Reservation {
    /// Whether the witness rests on a launch that the host was not seen to make.
    pub fn is_unread(&self) -> bool {
        matches!(
            self,
            Self::HostUnread
                | Self::NotFollowed(_)
                | Self::NeverLaunched
                | Self::UnknownCluster
                | Self::UnknownBox(_)
        )
    }
}

/// The part of the launch that a witness rests on, though it was not followed.
pub(super) fn not_followed(event: &Event, kernel: &Kernel) -> Option<Reservation> {
    let Threads::Grid(grid) = &kernel.threads else { return None };
    // Every launch has the thread and the group whose ids are 0.
    let is_needed = |sizes: &[_; 3], size, ids: fn(&ThreadId) -> &[_; 3]| {
        let axis = sizes.iter().position(|&it| it == size);
        axis.is_some_and(|axis| event.visits.iter().any(|it| ids(&it.thread)[axis] != 0.into()))
    };
    for &unread in &kernel.unread {
        let value = match unread {
            Unread::Value(value) => value,
            Unread::SharedBuffer => return Some(Reservation::NotFollowed(None)),
            Unread::DeadLaunch => return Some(Reservation::NeverLaunched),
            Unread::Cluster => return Some(Reservation::UnknownCluster),
            Unread::TensorMap(size) => {
                return Some(Reservation::UnknownBox(kernel.functions[size].name.clone()));
            }
        };
        if event.constants.iter().any(|(key, _)| *key == Key::constant(value))
            || is_needed(&grid.group_size, value, |thread| &thread.local)
            || is_needed(&grid.num_groups, value, |thread| &thread.group)
        {
            return Some(Reservation::NotFollowed(Some(kernel.functions[value].name.clone())));
        }
    }
    None
}

/// Whether an address of the fault is scaled by a number that no layout speaks of, so that the
/// witness may have given it any value. That is so for a number that every thread reads from one
/// cell, such as `images[n].width`, and for an argument if the search was left undecided. It does not
/// matter if both threads of the witness add the same multiple of it.
pub(super) fn rests_on_a_stride(
    target: &Target,
    is_undecided: bool,
    kernel: &Kernel,
    summary: &Summary,
) -> bool {
    let (terms, points) = (&summary.terms, target.points());
    if layouts::derive(&points, kernel, &mut summary.clone()).is_some() {
        return false;
    }
    let is_stride = |mut term: Term| {
        while let (Op::ToInt | Op::ToSignedInt | Op::ZeroExtend | Op::SignExtend, &[inner]) =
            (terms.op(term), terms.operands(term))
        {
            term = inner;
        }
        let is_argument = |it| kernel.functions.get(it).is_some_and(|it| it.role != Role::Launch);
        summary.uniformity(term) == Uniformity::Launch
            && (terms.mentions(term, |op| op == Op::Select)
                || (is_undecided && summary.function_of(term).is_some_and(is_argument)))
    };
    let mut products_by_access = Vec::new();
    for access in summary.accesses.iter().filter(|access| points.contains(&access.point)) {
        let mut products = BTreeSet::new();
        terms.walk(access.footprint.index.iter().copied(), |term| {
            if let Some(factors) = terms.parts::<2>(term, Op::Mul)
                && factors.iter().all(|&factor| terms.value(factor).is_none())
                && factors.into_iter().any(is_stride)
            {
                products.insert(term);
            }
            true
        });
        products_by_access.push(products);
    }
    let cancels = |products: &BTreeSet<Term>| {
        *products == products_by_access[0]
            && products.iter().all(|&it| threads_agree_on(it, target, kernel, summary))
    };
    !products_by_access.iter().all(cancels)
}

/// An argument that is only added to one address of a race, as where two results share a buffer. It
/// alone decides whether the two meet, and with no launch in sight the witness gave it any value.
pub(super) fn free_offset(target: &Target, kernel: &Kernel, summary: &Summary) -> Option<String> {
    let access = |point: &Point| summary.accesses.iter().find(|it| it.point == *point);
    let [first, second] =
        <[_; 2]>::try_from(Vec::from_iter(target.points().iter().filter_map(access))).ok()?;
    let terms = &summary.terms;
    [(first, second), (second, first)].into_iter().find_map(|(moved, other)| {
        let &[index] = &moved.footprint.index[..] else { return None };
        let sum = Expander::new(terms, Depth::AllBut(&[])).expand(index).polynomial;
        sum.iter().find_map(|(monomial, _)| {
            let &[Atom { term, .. }] = &monomial[..] else { return None };
            let function = kernel.functions.get(summary.function_of(term)?)?;
            let others = sum.iter().filter(|it| it.0 != monomial).flat_map(|it| it.0.iter());
            let mut uses = Vec::from_iter(others.map(|it| it.term));
            uses.extend(other.footprint.index.iter().chain(&summary.preconditions));
            uses.extend([moved.site.guard, other.site.guard]);
            let is_free = matches!(function.role, Role::Input { .. })
                && !function.is_internal
                && kernel.launch != LaunchOrigin::Host
                && uses.iter().all(|&it| !terms.contains(it, term));
            is_free.then(|| function.name.clone())
        })
    })
}

/// Whether both accesses of a race store to a place that one of many counters hands out, as in a
/// counting sort. The starts of those places are the host's to keep apart.
pub(super) fn rests_on_tickets(target: &Target, kernel: &Kernel, summary: &Summary) -> bool {
    let terms = &summary.terms;
    let takes_ticket = |store: &Access| {
        let (mut counters, mut has_table) = (Vec::new(), false);
        terms.walk(store.footprint.index.iter().copied(), |term| {
            if let Some(Origin::Returned(at)) = summary.origin(term) {
                counters.push(&summary.accesses[at]);
            }
            let is_lookup = terms.op(term) == Op::Select && !summary.is_fixed(term);
            has_table |= is_lookup;
            !is_lookup
        });
        counters.iter().any(|counter| {
            let is_one_of_many = counter.footprint.index.iter().any(|&it| !summary.is_fixed(it));
            is_one_of_many
                && kernel.objects[counter.object].space == Space::Global
                && (has_table || !kernel.has_first_values(counter.object))
        })
    };
    let points = target.points();
    let mut accesses = summary.accesses.iter().filter(|it| points.contains(&it.point));
    target.is_race() && accesses.all(|it| it.mode == Mode::Write && takes_ticket(it))
}

/// Whether the threads of the witness fill runs that start at different entries of a table.
pub(super) fn rests_on_runs(target: &Target, kernel: &Kernel, summary: &Summary) -> bool {
    let starts = tables::starts_of_open_runs(target, kernel, summary);
    starts.iter().any(|&index| !threads_agree_on(index, target, kernel, summary))
}

/// Whether the two threads of the witness give a term one value, whatever the inputs are.
fn threads_agree_on(term: Term, target: &Target, kernel: &Kernel, summary: &Summary) -> bool {
    let (Some([first, second]), Threads::Grid(grid)) = (&target.threads, &kernel.threads) else {
        return false;
    };
    let mut agree = true;
    summary.terms.walk([term], |part| {
        let Some(symbol) = summary.function_of(part) else { return true };
        let axis_in = |ids: &[FunctionId; 3]| ids.iter().position(|&id| id == symbol);
        agree &= if let Some(axis) = axis_in(&grid.local_id) {
            first.local[axis] == second.local[axis]
        } else if let Some(axis) = axis_in(&grid.group_id) {
            first.group[axis] == second.group[axis]
        } else if matches!(summary.symbols[symbol].origin, Origin::Counter(_)) {
            false
        } else {
            let widest =
                if first.group == second.group { Uniformity::Group } else { Uniformity::Launch };
            summary.uniformity(part) <= widest
        };
        agree
    });
    agree
}

/// Whether the fault is a race that a flag from an atomic may order, as when the last group to
/// finish sums the rest. That rests on the counter's first value, unless we know it. A flag that
/// lets both threads through together orders nothing.
pub(super) fn may_be_ordered_by_a_counter(
    target: &Target,
    kernel: &Kernel,
    summary: &Summary,
) -> bool {
    let is_global = |access: &&Access| kernel.objects[access.object].space == Space::Global;
    let accesses = || summary.accesses.iter().filter(is_global);
    let is_learnt = |op| {
        let Op::Apply(symbol) = op else { return false };
        let origin = summary.symbols[symbol].origin;
        matches!(
            origin,
            Origin::Returned(_)
                | Origin::ReturnedToRank(_)
                | Origin::Handed(..)
                | Origin::Choice(_)
        )
    };
    let mut flags_by_access = Vec::new();
    for access in accesses().filter(|access| target.points().contains(&access.point)) {
        let mut flags = summary.terms.conjuncts(access.site.guard);
        flags.retain(|&condition| summary.terms.mentions(condition, is_learnt));
        flags_by_access.push(flags);
    }
    let lets_both_through = |flags: &Vec<Term>| {
        *flags == flags_by_access[0]
            && flags.iter().all(|&flag| threads_agree_on(flag, target, kernel, summary))
    };
    !unknown_flags(kernel).is_empty() && !flags_by_access.iter().all(lets_both_through)
}

/// The flags that may order accesses, and whose first values nobody has given.
fn unknown_flags(kernel: &Kernel) -> Vec<ObjectId> {
    let orders = |action: &Action| match action {
        Action::Atomic { order, .. } => order.acquires || order.releases,
        other => matches!(other, Action::Fence(_)),
    };
    let mut statements = kernel.blocks.iter().flat_map(|(_, block)| &block.statements);
    if !statements.any(|statement| orders(&statement.action)) {
        return Vec::new();
    }
    kernel.flags().into_iter().filter(|&flag| !kernel.has_first_values(flag)).collect()
}

/// The kernel as most hosts start it, with those flags clear. `None` if it has none.
pub(super) fn with_clear_flags(kernel: &Kernel) -> Option<Kernel> {
    let flags = unknown_flags(kernel);
    let mut cleared = (!flags.is_empty()).then(|| kernel.clone())?;
    for flag in flags {
        cleared.objects[flag].fill = Some(Fill { cell: 0.into(), size: FillSize::Bytes(u64::MAX) });
    }
    Some(cleared)
}
