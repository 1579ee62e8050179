//! One attempt at a proof, on one summary: lists the goals, and closes as many as it can.

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::builder::{Builder, Relation};
use super::goal::{Goal, Parting, may_be_benign};
use super::guesses::Guesses;
use super::hull::{Sweep, Templates};
use super::ladder::{Count, Effort, Ladder};
use super::races::{Contest, Lister};
use super::subject::{Geometry, Subject};
use super::{Fault, Wanted, houdini, scenarios, tickets};
use crate::base::deadline::TimedOut;
use crate::base::settings::Checks;
use crate::ir::cfg::Cfg;
use crate::ir::scenario::Scenario;
use crate::ir::{FunctionId, Kernel, ObjectId, Point, Scope};
use crate::solver::query::Answer;
use crate::summary::{Known, LoopSummaryId, Manner, Origin, Site, Summary, Uniformity};

/// So many faults get the smallest scenarios. The others get the first that is found, which is
/// mostly small too.
pub(super) const FEW_FAULTS: usize = 8;
const MAX_GOALS: usize = 500_000;

/// The goals of one fault that have not been closed.
#[derive(Debug, Default)]
pub(super) struct Open {
    goals: Vec<Goal>,
    /// The first of them has a solution.
    pub solvable: bool,
}

pub(super) struct Round<'a> {
    kernel: &'a Kernel,
    cfg: &'a Cfg,
    checks: &'a Checks,
    ladder: &'a Ladder<'a>,
    pub summary: Summary,
    geometry: Geometry,
    invariants: rustc_hash::FxHashMap<LoopSummaryId, Vec<Known>>,
    counters: FxHashSet<ObjectId>,
    follows_values: bool,
    pub open: IndexMap<Fault, Open>,
}

impl<'a> Round<'a> {
    pub fn new(
        kernel: &'a Kernel,
        cfg: &'a Cfg,
        checks: &'a Checks,
        ladder: &'a Ladder<'a>,
        mut summary: Summary,
    ) -> Self {
        let geometry = Geometry::new(kernel, &mut summary);
        let (invariants, counters, follows_values, open) = Default::default();
        Round {
            kernel,
            cfg,
            checks,
            ladder,
            summary,
            geometry,
            invariants,
            counters,
            follows_values,
            open,
        }
    }

    fn subject(&self) -> Subject<'_> {
        let subject =
            Subject::new(self.kernel, self.cfg, self.checks, &self.summary, &self.geometry);
        Subject {
            invariants: self.invariants.clone(),
            counters: self.counters.clone(),
            follows_values: self.follows_values,
            ..subject
        }
    }

    /// Whether any thread satisfies the preconditions, if that can be told.
    pub fn has_threads(&self) -> Option<bool> {
        let subject = self.subject();
        let query = Builder::new(&subject, Relation::Alone, true).finish().query;
        match self.ladder.decide(&query, Effort::Normal) {
            Answer::Unsat => Some(false),
            Answer::Sat(_) => Some(true),
            Answer::Unknown => None,
        }
    }

    /// Lists the goals of the wanted faults, and keeps those that a quick look does not close.
    pub fn list(&mut self, wanted: Wanted) -> Result<(), TimedOut> {
        let (of_warps, mut goals): (Vec<Goal>, Vec<Goal>) = self.divergence_goals()?.into_iter().partition(|goal| {
            matches!(goal, Goal::Divergence { barrier, .. } if self.summary.barriers[*barrier].scope < Scope::Group)
        });
        let unreliable = self.unreliable_barriers(of_warps);
        let (kernel, cfg, checks) = (self.kernel, self.cfg, self.checks);
        let contests = Lister {
            kernel,
            cfg,
            checks,
            summary: &mut self.summary,
            deadline: self.ladder.deadline,
            unreliable: &unreliable,
        }
        .contests(&self.geometry)?;
        let mut templates = Templates::default();
        let classes: Vec<_> =
            contests.iter().map(|contest| templates.classes(&mut self.summary, contest)).collect();
        goals.extend(
            (0..self.summary.obligations.len()).map(Goal::Obligation).chain(self.uneven_copies()),
        );
        self.bound_counters(&contests);

        let (subject, ladder) = (self.subject(), self.ladder);
        let rows: Vec<_> = contests
            .iter()
            .zip(&classes)
            .flat_map(|(c, classes)| (0..classes.len()).map(move |at| (c, &classes[at..])))
            .collect();
        let wanted =
            |goal: &Goal| wanted(&goal.fault(subject.summary)) || goal.is_ghostly(subject.summary);
        let attempt = |goal: &Goal| match attempt(&subject, ladder, goal, Effort::Quick) {
            Answer::Unsat => None,
            answer => Some(matches!(answer, Answer::Sat(_))),
        };
        let races = rows.par_iter().flat_map_iter(|&(contest, classes)| {
            let (subject, holes, (open, open_faults)) =
                (&subject, &templates.holes, Default::default());
            let mut sweep = Sweep {
                subject,
                ladder,
                contest,
                holes,
                wanted: &wanted,
                attempt: &attempt,
                open,
                open_faults,
            };
            classes.iter().for_each(|other| sweep.pairs(classes[0].run(), other.run()));
            sweep.open
        });
        let others = goals
            .into_par_iter()
            .filter(wanted)
            .filter_map(|goal| attempt(&goal).map(|it| (goal, it)));
        let open: Vec<(Goal, bool)> = others.chain(races).collect();
        for (goal, solvable) in open {
            self.open
                .entry(goal.fault(&self.summary))
                .or_insert(Open { goals: Vec::new(), solvable })
                .goals
                .push(goal);
        }
        // Past the deadline the sweep stops listing pairs.
        self.ladder.deadline.check()
    }

    /// Proves that the loop counters in indices do not wrap around. It is cheap, and every query
    /// gains by it.
    fn bound_counters(&mut self, contests: &[Contest]) {
        let (summary, mut wanted) = (&self.summary, FxHashSet::default());
        let indices = contests
            .iter()
            .flat_map(|contest| &contest.members)
            .flat_map(|m| &summary.accesses[m.access].footprint.index);
        summary.terms.walk(indices.copied(), |term| {
            wanted.extend(summary.function_of(term));
            true
        });
        let candidates = houdini::candidates(&mut self.summary, wanted, Guesses::NoWrapping);
        if !candidates.is_empty() {
            let mut subject = self.subject();
            houdini::infer(&mut subject, self.ladder, candidates);
            self.invariants = subject.invariants;
        }
    }

    fn is_uniform(&self, site: &Site, uniformity: Uniformity) -> bool {
        let conditions =
            self.summary.nest(site).into_iter().map(|cycle| self.summary.loops[cycle].continues);
        conditions
            .chain([site.guard])
            .all(|condition| self.summary.uniformity(condition) <= uniformity)
    }

    fn divergence_goals(&self) -> Result<Vec<Goal>, TimedOut> {
        let (barriers, mut goals) = (&self.summary.barriers, Vec::new());
        for (barrier, arrival) in barriers.iter().enumerate() {
            // There is no time for more than this, and they would fill the memory first.
            if goals.len() > MAX_GOALS {
                return Err(TimedOut);
            }
            let across = arrival.scope == Scope::Grid && !self.checks.only_intra_group;
            let relations = [
                (Relation::SameGroup, Uniformity::Group),
                (Relation::OtherGroups, Uniformity::Launch),
            ];
            let depth = self.summary.nest(&arrival.site).len();
            let partings = (0..=depth).map(Parting::Skips).chain((0..depth).map(Parting::Leaves));
            let insteads: Vec<Option<usize>> =
                match self.checks.allow_early_exit && arrival.scope == Scope::Group {
                    true => (0..barriers.len())
                        .filter(|&other| barriers[other].scope >= Scope::Group)
                        .map(Some)
                        .collect(),
                    false => vec![None],
                };
            for &(relation, _) in relations[..1 + usize::from(across)]
                .iter()
                .filter(|r| !self.is_uniform(&arrival.site, r.1))
            {
                for parting in partings.clone() {
                    goals.extend(insteads.iter().map(|&instead| Goal::Divergence {
                        barrier,
                        parting,
                        relation,
                        instead,
                    }));
                }
            }
        }
        Ok(goals)
    }

    fn unreliable_barriers(&self, goals: Vec<Goal>) -> FxHashSet<Point> {
        if goals.is_empty() {
            return FxHashSet::default();
        }
        let subject = self.subject();
        let failed = goals.par_iter().filter(|goal| {
            !matches!(attempt(&subject, self.ladder, goal, Effort::Normal), Answer::Unsat)
        });
        failed
            .filter_map(|goal| {
                if let Fault::Divergence(point) = goal.fault(&self.summary) {
                    Some(point)
                } else {
                    None
                }
            })
            .collect()
    }

    fn uneven_copies(&self) -> impl Iterator<Item = Goal> {
        let copies = self
            .summary
            .accesses
            .iter()
            .enumerate()
            .filter(|(_, a)| a.manner == Manner::Copy && !self.checks.only_divergence);
        let uneven = copies.filter(|(_, access)| {
            let mut terms = access.footprint.index.iter().chain([&access.footprint.extent]);
            !self.is_uniform(&access.site, Uniformity::Group)
                || terms.any(|&term| self.summary.uniformity(term) > Uniformity::Group)
        });
        uneven.map(|(access, _)| Goal::UnevenCopy(access))
    }

    /// Looks for the loop invariants and the counters of tickets that the open goals may need.
    pub fn strengthen(&mut self) {
        self.follows_values = true;
        let subject = self.subject();
        let samples: Vec<&Goal> =
            self.open.values().flat_map(|open| open.goals.iter().take(4)).collect();
        let symbols = |goal: &&Goal| {
            houdini::symbols(&goal.pose(&subject, false, false).built.names).collect::<Vec<_>>()
        };
        let in_time = samples.par_iter().take(200).filter(|_| self.ladder.deadline.check().is_ok());
        let wanted: FxHashSet<FunctionId> = in_time.flat_map_iter(symbols).collect();
        let is_handed = |&symbol: &FunctionId| {
            matches!(self.summary.symbols[symbol].origin, Origin::Handed(..))
        };
        let has_values =
            self.checks.allow_benign || samples.len() > 200 || wanted.iter().any(is_handed);
        let candidates = houdini::candidates(&mut self.summary, wanted, Guesses::Everything);
        let mut subject = self.subject();
        houdini::infer(&mut subject, self.ladder, candidates);
        let counters = tickets::find_counters(&subject, self.ladder);
        let learnt = subject.invariants != self.invariants || !counters.is_empty() || has_values;
        (self.invariants, self.counters) = (subject.invariants, counters);
        self.open.values_mut().for_each(|open| open.solvable &= !learnt);
    }

    /// Works through each wanted fault's goals, up to the first that stays open.
    pub fn close(&mut self, effort: Effort, wanted: Wanted) {
        let mut open = std::mem::take(&mut self.open);
        let subject = self.subject();
        let undecided = open.iter_mut().filter(|(fault, open)| !open.solvable && wanted(fault));
        let mut faults: Vec<&mut Open> = undecided.map(|(_, open)| open).collect();
        faults.par_iter_mut().for_each(|open| {
            let answers =
                open.goals.iter().map(|goal| attempt(&subject, self.ladder, goal, effort));
            let first = answers.enumerate().find(|(_, answer)| !matches!(answer, Answer::Unsat));
            open.solvable = matches!(first, Some((_, Answer::Sat(_))));
            open.goals.drain(..first.map_or(open.goals.len(), |(at, _)| at));
        });
        open.retain(|_, open| !open.goals.is_empty());
        self.open = open;
    }

    /// The objects on which some race is open, sorted.
    pub fn racy_objects(&self) -> Vec<ObjectId> {
        let points = self.open.keys().filter_map(|fault| {
            if let Fault::Race([(point, _), _]) = fault { Some(*point) } else { None }
        });
        let objects = points
            .flat_map(|point| self.kernel.statement(point).action.accesses())
            .map(|access| access.0);
        objects.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    /// Whether a specification's load may see another thread's write.
    pub fn doubts_ghosts(&self) -> bool {
        self.open.values().flat_map(|open| &open.goals).any(|goal| goal.is_ghostly(&self.summary))
    }

    /// Whether a fault's query has values that the summary knows little of, so that its solutions
    /// may be far off.
    pub fn is_vague(&self, faults: &[Fault]) -> Vec<bool> {
        self.mention(faults, |origin| {
            matches!(origin, Origin::Carried(_) | Origin::Exit(_) | Origin::Handed(..))
        })
    }

    /// Whether each loop variable in the open faults has a closed form, so that unrolling would
    /// tell nothing new.
    pub fn is_exact(&self) -> bool {
        let faults: Vec<Fault> = self.open.keys().copied().collect();
        !self
            .mention(&faults, |origin| matches!(origin, Origin::Carried(_) | Origin::Handed(..)))
            .contains(&true)
    }

    fn mention(&self, faults: &[Fault], test: fn(Origin) -> bool) -> Vec<bool> {
        let subject = self.subject();
        let mentions = |fault: &Fault| {
            self.ladder.deadline.check().is_ok()
                && houdini::symbols(
                    &self.open[fault].goals[0].pose(&subject, true, false).built.names,
                )
                .any(|symbol| test(self.summary.symbols[symbol].origin))
        };
        faults.iter().map(mentions).collect()
    }

    /// Whether every fault that has a solution rests on what is known of some loop.
    pub fn may_lack_invariant(&self) -> bool {
        let (subject, mut solved) =
            (self.subject(), self.open.values().filter(|open| open.solvable));
        solved.all(|open| !open.goals[0].pose(&subject, false, false).built.loops.is_empty())
    }

    /// A scenario for some fault that is known to have a solution.
    pub fn any_scenario(&self) -> Option<Scenario> {
        let (subject, solved) = (self.subject(), self.open.values().filter(|open| open.solvable));
        solved.take(2).find_map(|open| scenarios::find_any(&subject, self.ladder, &open.goals[0]))
    }

    /// For each of these faults, scenarios from the first few of its goals that have any.
    pub fn scenarios(&self, faults: &[Fault]) -> Vec<Vec<Scenario>> {
        let subject = self.subject();
        let of = |(rank, fault): (usize, &Fault)| {
            let (find, count): (fn(_, _, _) -> _, _) =
                if rank < FEW_FAULTS { (scenarios::find, 2) } else { (scenarios::find_any, 1) };
            let goals =
                self.open.get(fault).into_iter().flat_map(|open| &open.goals).take(3 * count);
            let in_time = goals.take_while(|_| self.ladder.deadline.check().is_ok());
            in_time.filter_map(|goal| find(&subject, self.ladder, goal)).take(count).collect()
        };
        faults.par_iter().enumerate().map(of).collect()
    }
}

/// The values of a pair of accesses are looked at only if the pair cannot be kept apart.
fn attempt(subject: &Subject, ladder: &Ladder, goal: &Goal, effort: Effort) -> Answer {
    if ladder.deadline.check().is_err() {
        return Answer::Unknown;
    }
    let (mut answer, mut by_z3) =
        ladder.climb(&goal.pose(subject, false, false).built.query, effort);
    if let Goal::Race { members, .. } = goal {
        if !matches!(answer, Answer::Unsat) && may_be_benign(subject, members) {
            (answer, by_z3) = ladder.climb(&goal.pose(subject, true, false).built.query, effort);
        }
        if matches!(answer, Answer::Unsat) {
            ladder.count(if by_z3 { Count::PairsByZ3 } else { Count::PairsByArithmetic }, 1);
        }
    }
    answer
}
