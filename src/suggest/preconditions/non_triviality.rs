//! What a precondition must leave possible. One that removes a race by removing the parallelism is
//! trivial, and is never suggested.
//!
//! With two warps and two groups at once, each loop must still turn twice, and two warps and two
//! groups must still get to the statements at fault. For a race, there must also be a second row in
//! each dimension of its addresses, each of its guards must still turn some thread away, and each
//! of its remainders must still wrap. A barrier or an assertion in an edge case may be left to no
//! thread at all. Each launch of the host must remain too. Only what was possible before is asked.

use indexmap::IndexSet;

use super::candidates::is_open;
use super::target::Target;
use crate::base::budget::Effort;
use crate::base::deadline::Deadline;
use crate::ir::{
    Assumption, Function, FunctionId, Grid, Kernel, LaunchOrigin, Mode, Op, Pool,
    PreconditionOrigin, Role, Space, Term,
};
use crate::prove::{Fault, Question, Reach, Situation};
use crate::summary::{Access, Site, Summary, Uniformity};

const WARP: u32 = 32;
/// Unrolling and inlining make copies of a loop. Past this many, the rest are taken to be like the
/// first.
const MAX_LOOPS: usize = 16;
const MAX_LAUNCHES: usize = 16;
/// The most guards and divisions that are looked at for one access.
const MAX_PARTS: usize = 4;

struct Demand {
    question: Question,
    /// What must hold at the same time. The first that the kernel allows is chosen, once it is
    /// needed.
    settings: Vec<Vec<Term>>,
    /// It is made only if it could be met under these.
    premises: Vec<Term>,
    before: Option<Before>,
}

/// Whether it can be met with no condition.
#[derive(Clone, Copy)]
enum Before {
    Possible(usize),
    Undecided(usize),
    Impossible,
}

/// What is asked for one statement at fault.
struct Protection {
    /// Statements under the same branches, and with addresses of the same parts, are asked about
    /// once.
    subject: Vec<Term>,
    reached: Demand,
    if_reached: Vec<Demand>,
    /// If it may be left to no thread: it is not switched off by an argument, and the kernel's last
    /// write elsewhere is still made in parallel.
    otherwise: Option<Vec<Demand>>,
}

/// What a demand counts as when the solvers give up on it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Doubt {
    /// It is met. That can at worst make a defect `unknown`.
    Passes,
    Fails,
}

pub(super) struct NonTriviality<'a> {
    reach: &'a Reach<'a>,
    deadline: &'a Deadline,
    grid: Grid,
    /// The width of a sub-group, if that is more than a warp.
    wide_sub_group: Option<u32>,
    /// Ever narrower launches, down to any.
    widths: Vec<Vec<Term>>,
    /// That the open sizes in y and z are 1. Under `if (x == 0)`, two warps or two groups get to a
    /// statement only by way of rows that no host need launch.
    one_row: Vec<Term>,
    /// That no open argument or size is negative or huge. What happens only once an index has wrapped
    /// around need not stay possible.
    no_extremes: Vec<Term>,
    /// The host's launches in each of which a statement at fault must stay parallel.
    launches: Vec<Term>,
    demands: Vec<Demand>,
    protections: Vec<Protection>,
}

impl<'a> NonTriviality<'a> {
    pub fn new(
        kernel: &mut Kernel,
        grid: &Grid,
        reach: &'a Reach<'a>,
        deadline: &'a Deadline,
    ) -> NonTriviality<'a> {
        let mut at_least = |sizes: [_; 3], least: u32| {
            let sizes = sizes.map(|size| kernel.apply(size, &[]));
            let terms = &mut kernel.terms;
            let [x, y, z] = sizes.map(|size| terms.as_unsigned(size));
            let (plane, least) = (terms.binary(Op::Mul, x, y), terms.int(least));
            let product = terms.binary(Op::Mul, plane, z);
            terms.at_most(Op::Less, least, product)
        };
        let (warps, groups) = (at_least(grid.group_size, 2 * WARP), at_least(grid.num_groups, 2));
        let mut one_row = Vec::new();
        let rows = grid.group_size[1..].iter().chain(&grid.num_groups[1..]);
        for &size in rows.filter(|&&it| is_open(it, &reach.summary)) {
            let size = kernel.apply(size, &[]);
            let one = kernel.terms.constant(kernel.terms.sort(size), 1);
            one_row.push(kernel.terms.eq(size, one));
        }
        let wide_sub_group = kernel.assumptions.iter().find_map(|it| match *it {
            Assumption::SubGroupWidth(width) if width > WARP => Some(width),
            _ => None,
        });
        let mut test = NonTriviality {
            reach,
            deadline,
            grid: grid.clone(),
            wide_sub_group,
            one_row,
            no_extremes: no_extremes(kernel, grid, &reach.summary),
            widths: vec![vec![warps, groups], vec![warps], vec![groups], Vec::new()],
            launches: Vec::new(),
            demands: Vec::new(),
            protections: Vec::new(),
        };
        test.demands.push(test.demand(Situation::Starts));
        let accepted = odd_multiples(kernel);
        let launches =
            if kernel.launch == LaunchOrigin::Host { host_launches(kernel) } else { Vec::new() };
        for launch in launches.into_iter().chain(accepted) {
            let settings = vec![vec![launch]];
            test.demands.push(Demand { settings, ..test.demand(Situation::Starts) });
        }
        for id in reach.summary.loops.ids().take(MAX_LOOPS) {
            test.demands.push(test.demand(Situation::TurnsTwice(id)));
        }
        test
    }

    fn demand(&self, situation: Situation) -> Demand {
        Demand {
            question: self.reach.question(situation),
            settings: self.widths.clone(),
            premises: match situation {
                Situation::Starts => Vec::new(),
                Situation::ReachedByWarps(..) | Situation::ReachedByGroups(_) => {
                    [&self.one_row[..], &self.no_extremes].concat()
                }
                _ => self.no_extremes.clone(),
            },
            before: None,
        }
    }

    fn in_parallel(&self, site: &Site) -> Vec<Demand> {
        let both = || {
            [Situation::ReachedByWarps(site, WARP), Situation::ReachedByGroups(site)]
                .map(|it| self.demand(it))
        };
        let within = |&launch: &Term| {
            both().map(|mut demand| {
                demand.settings.iter_mut().for_each(|setting| setting.push(launch));
                demand
            })
        };
        both().into_iter().chain(self.launches.iter().flat_map(within)).collect()
    }

    /// From now on, it is not enough that one of the host's launches stays parallel.
    pub fn protect_in_each_launch(&mut self, kernel: &mut Kernel) {
        self.launches = host_launches(kernel);
    }

    /// From now on, some thread must get to each access of these races.
    pub fn keep_reached(&mut self, races: &[Target]) {
        let mut guards = Vec::new();
        for point in races.iter().filter(|it| it.is_race()).flat_map(Target::points) {
            let access = self.reach.summary.accesses.iter().find(|it| it.point == point);
            let Some(Access { site, .. }) = access else { continue };
            if !guards.contains(&site.guard) && guards.len() < 2 * MAX_PARTS {
                guards.push(site.guard);
                self.demands.push(self.demand(Situation::Reached(site)));
            }
        }
    }

    /// Adds the demands of a fault. A guard need not outlast the `excused` conditions. Returns a
    /// mark for [`NonTriviality::release`].
    pub fn protect(&mut self, target: &Target, kernel: &Kernel, excused: &[Term]) -> usize {
        let (mark, summary) = (self.protections.len(), &self.reach.summary);
        for point in target.points() {
            let access = summary.accesses.iter().find(|it| it.point == point);
            let barrier = summary.barriers.iter().find(|it| it.point == point);
            let Some(site) = access.map(|it| &it.site).or(barrier.map(|it| &it.site)) else {
                continue;
            };
            let access = access.filter(|_| matches!(target.fault, Fault::Race(_)));
            let (rows, divisions) = access.map(|it| self.parts_of(it)).unwrap_or_default();
            let subject = [&[site.guard][..], &rows.concat(), &divisions].concat();
            // Statements that differ only in their guards are mostly copies of one another.
            let alike = self.protections.iter().filter(|known| known.subject[1..] == subject[1..]);
            if alike.clone().count() >= MAX_PARTS || alike.clone().any(|it| it.subject == subject) {
                continue;
            }
            let (mut if_reached, mut otherwise) = (self.in_parallel(site), None);
            if let Some(access) = access {
                if self.is_for_one_sub_group(access, kernel) {
                    if_reached.remove(0);
                }
                let moves = rows.iter().map(|ids| Situation::ReachedPast(site, ids));
                let wraps = divisions.iter().map(|&it| Situation::Wraps(site, it));
                if_reached.extend(moves.chain(wraps).map(|it| self.demand(it)));
                for guard in own_guards(site, summary).into_iter().take(MAX_PARTS) {
                    let mut demand = self.demand(Situation::TurnedAway(site, guard));
                    demand.settings.iter_mut().for_each(|setting| setting.extend(excused));
                    if_reached.push(demand);
                }
            } else {
                let is_elsewhere =
                    |it: &&Access| it.mode == Mode::Write && it.site.guard != site.guard;
                otherwise = summary.accesses.iter().rfind(is_elsewhere).map(|write| {
                    let selected = self.demand(Situation::Selected(site));
                    std::iter::once(selected).chain(self.in_parallel(&write.site)).collect()
                });
            }
            let reached = self.demand(Situation::Reached(site));
            self.protections.push(Protection { subject, reached, if_reached, otherwise });
        }
        mark
    }

    /// Whether one wide sub-group, which already fills two warps, may be all that makes an access. It
    /// may store a result, or fill memory whose addresses do not tell sub-groups apart.
    fn is_for_one_sub_group(&self, access: &Access, kernel: &Kernel) -> bool {
        let (Some(width), terms) = (self.wide_sub_group, &self.reach.summary.terms) else {
            return false;
        };
        let mut has_id = false;
        terms.walk(access.footprint.index.iter().copied(), |term| {
            let function = self.reach.summary.function_of(term);
            has_id |= function.is_some_and(|it| self.grid.local_id.contains(&it));
            terms.parts(term, Op::Rem).is_none_or(|[_, by]| terms.value(by) != Some(&width.into()))
        });
        kernel.objects[access.object].space == Space::Global || !has_id
    }

    /// The ids in an address, by dimension, and its divisions that should have more than one result.
    fn parts_of(&self, access: &Access) -> (Vec<Vec<Term>>, Vec<Term>) {
        let (summary, grid) = (&self.reach.summary, &self.grid);
        let (terms, mut symbols, mut divisions) = (&summary.terms, Vec::new(), Vec::new());
        terms.walk(access.footprint.index.iter().copied(), |term| {
            symbols.extend(summary.function_of(term).map(|function| (function, term)));
            if let (op @ (Op::Rem | Op::SignedRem | Op::Div | Op::SignedDiv), &[a, b]) =
                (terms.op(term), terms.operands(term))
                && (summary.uniformity(a) > Uniformity::Launch || summary.varies_in_loops(a))
            {
                let is_remainder = matches!(op, Op::Rem | Op::SignedRem);
                let is_lane = |by| self.wide_sub_group.is_some_and(|width| by == &width.into());
                let counts = terms.value(b).is_none_or(|by| is_remainder && !is_lane(by));
                divisions.extend((counts && divisions.len() < MAX_PARTS).then_some(term));
            }
            terms.op(term) != Op::Select
        });
        let find = |id| symbols.iter().find(|it| it.0 == id).map(|it| it.1);
        // A group that is numbered row by row is as parallel with one row.
        let is_flattened = find(grid.group_size[0]).is_some();
        let row = |axis: usize| match [grid.local_id[axis], grid.group_id[axis]].map(find) {
            [_, None] if is_flattened && axis > 0 => None,
            ids => Some(Vec::from_iter(ids.into_iter().flatten())).filter(|it| !it.is_empty()),
        };
        ((0..3).filter_map(row).collect(), divisions)
    }

    pub fn release(&mut self, mark: usize) {
        self.protections.truncate(mark);
    }

    /// Only the demands that were added after a mark are looked at, if there is one.
    pub fn passes(
        &mut self,
        terms: &Pool,
        conditions: &[Term],
        doubt: Doubt,
        since: Option<usize>,
        work: &mut u64,
    ) -> bool {
        let asking = Asking { terms, conditions, doubt, deadline: self.deadline };
        let mut is_met = |demand: &mut Demand| demand.is_met(asking, work);
        let mut is_kept = |protection: &mut Protection| {
            let rest = match is_met(&mut protection.reached) {
                true => Some(&mut protection.if_reached),
                false => protection.otherwise.as_mut(),
            };
            rest.is_some_and(|demands| demands.iter_mut().all(&mut is_met))
        };
        self.protections[since.unwrap_or(0)..].iter_mut().rev().all(&mut is_kept)
            && (since.is_some()
                || self.demands.iter_mut().all(|demand| demand.is_met(asking, work)))
    }
}

#[derive(Clone, Copy)]
struct Asking<'a> {
    terms: &'a Pool,
    conditions: &'a [Term],
    doubt: Doubt,
    deadline: &'a Deadline,
}

impl Demand {
    fn is_met(&mut self, asking: Asking, work: &mut u64) -> bool {
        let (Demand { question, settings, premises, before }, passes) =
            (self, asking.doubt == Doubt::Passes);
        let effort = if passes { Effort::Quick } else { Effort::Brief };
        let mut ask = |setting: usize, conditions: &[Term]| {
            let effort = if conditions == &premises[..] { Effort::Arithmetic } else { effort };
            let all = [&settings[setting][..], conditions].concat();
            question.ask(asking.terms, &all, effort, asking.deadline, work)
        };
        // Most demands are met in the widest setting, and then it does not matter what was before.
        if before.is_none() && ask(0, asking.conditions).unwrap_or(passes) {
            return true;
        }
        let before = before.get_or_insert_with(|| {
            let mut answers = (0..settings.len()).map(|setting| (setting, ask(setting, premises)));
            match answers.find(|(_, answer)| *answer != Some(false)) {
                Some((setting, Some(_))) => Before::Possible(setting),
                Some((setting, None)) => Before::Undecided(setting),
                None => Before::Impossible,
            }
        });
        match *before {
            Before::Possible(setting) => ask(setting, asking.conditions).unwrap_or(passes),
            Before::Undecided(setting) => ask(setting, asking.conditions).unwrap_or(true),
            Before::Impossible => true,
        }
    }
}

/// That each number which the host leaves open is from 0 to a bound that a few sums stay within.
fn no_extremes(kernel: &mut Kernel, grid: &Grid, summary: &Summary) -> Vec<Term> {
    let is_argument = |it: &Function| {
        matches!(it.role, Role::Input { .. }) && it.parameters.is_empty() && it.result.width() >= 32
    };
    let arguments = kernel.functions.iter().filter(|(_, it)| is_argument(it));
    let mut limits = Vec::from_iter(arguments.map(|(id, _)| (id, 1 << 26)));
    limits.extend(grid.num_groups.map(|id| (id, 1 << 16)));
    limits.retain(|&(id, _)| {
        let is_about = |&it: &Term| summary.terms.mentions(it, |op| op == Op::Apply(id));
        // The hardware's own limits speak of every size.
        let is_free = match grid.num_groups.contains(&id) {
            true => kernel.launch != LaunchOrigin::Host,
            false => !summary.preconditions.iter().any(is_about),
        };
        is_free && is_open(id, summary)
    });
    let is_within = |(id, limit): (FunctionId, u32)| {
        let value = kernel.apply(id, &[]);
        let limit = kernel.terms.constant(kernel.terms.sort(value), limit);
        kernel.terms.less(value, limit)
    };
    limits.into_iter().map(is_within).collect()
}

/// The branches on the way to a site that the threads of a launch may take differently.
fn own_guards(site: &Site, summary: &Summary) -> Vec<Term> {
    let mut guards = summary.terms.conjuncts(site.guard);
    guards.retain(|&guard| {
        summary.uniformity(guard) > Uniformity::Launch
            && !summary.terms.mentions(guard, |op| op == Op::Select)
    });
    guards
}

/// A host that tests for a multiple of a number has said which sizes it accepts. A kernel that needs
/// a multiple of twice that is at fault, so each of these odd multiples is a launch that must remain.
fn odd_multiples(kernel: &mut Kernel) -> Vec<Term> {
    let (terms, mut found) = (&mut kernel.terms, Vec::new());
    let from_host = kernel.preconditions.iter().filter(|it| {
        kernel.launch == LaunchOrigin::Host && it.origin == PreconditionOrigin::Launch
    });
    for precondition in from_host {
        if let Some([rest, zero]) = terms.parts(precondition.condition, Op::Eq)
            && let (op @ (Op::Rem | Op::SignedRem), &[size, unit]) =
                (terms.op(rest), terms.operands(rest))
            && terms.is(zero, 0)
            && terms.value(unit).is_some()
            && matches!(terms.op(size), Op::Apply(_))
        {
            let twice = terms.binary(Op::Add, unit, unit);
            let rest = terms.binary(op, size, twice);
            found.push(terms.eq(rest, unit));
        }
    }
    found
}

/// The launches in the host code, if there are several. The preconditions would not do, since they
/// leave out a launch that a more general one covers.
fn host_launches(kernel: &mut Kernel) -> Vec<Term> {
    let cases = kernel.host_launches.iter().flat_map(|it| &it.cases);
    let launches: IndexSet<Term> = cases.map(|it| kernel.terms.all(it.clone())).collect();
    if launches.len() > 1 { launches.into_iter().take(MAX_LAUNCHES).collect() } else { Vec::new() }
}
