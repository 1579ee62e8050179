//! What a precondition must leave possible. One that removes a race by removing the parallelism is
//! trivial, and is never suggested.
//!
//! With two warps and two groups at once, each loop must still turn twice, and two warps and two
//! groups must still get to the statements at fault. A statement that only handles an edge case may
//! instead be left to no thread at all. Each launch of the host must remain too. Only what was
//! possible before is asked.

use super::target::Target;
use crate::base::deadline::Deadline;
use crate::ir::{Grid, Kernel, LaunchOrigin, Mode, Op, Pool, PreconditionOrigin, Term};
use crate::prove::{Question, Reach, Situation};
use crate::summary::Site;

const WARP: u32 = 32;
/// Unrolling and inlining make copies of a loop. Past this many, the rest are taken to be like the
/// first.
const MAX_LOOPS: usize = 32;
const MAX_LAUNCHES: usize = 16;

struct Demand {
    question: Question,
    /// What must hold at the same time. The first that the kernel allows is chosen, once it is
    /// needed.
    settings: Vec<Vec<Term>>,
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
    /// Statements under the same branches are asked about once.
    guard: Term,
    /// It is not switched off by an argument.
    selected: Demand,
    reached: Demand,
    if_reached: [Demand; 2],
    /// The same for the kernel's last write elsewhere, if it has one.
    otherwise: Option<[Demand; 2]>,
}

pub(super) struct NonTriviality<'a> {
    reach: &'a Reach<'a>,
    deadline: &'a Deadline,
    /// Ever narrower launches, down to any.
    widths: Vec<Vec<Term>>,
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
        let widths = vec![vec![warps, groups], vec![warps], vec![groups], Vec::new()];
        let mut test =
            NonTriviality { reach, deadline, widths, demands: Vec::new(), protections: Vec::new() };
        test.demands.push(test.demand(Situation::Starts));
        for launch in host_launches(kernel).into_iter().take(MAX_LAUNCHES) {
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
            before: None,
        }
    }

    fn in_parallel(&self, site: &Site) -> [Demand; 2] {
        [Situation::ReachedByWarps(site, WARP), Situation::ReachedByGroups(site)]
            .map(|it| self.demand(it))
    }

    /// Adds the demands of a fault. Returns a mark for [`NonTriviality::release`].
    pub fn protect(&mut self, target: &Target) -> usize {
        let (mark, summary) = (self.protections.len(), &self.reach.summary);
        for point in target.points() {
            let accesses = summary.accesses.iter().map(|access| (access.point, &access.site));
            let mut sites = accesses
                .chain(summary.barriers.iter().map(|barrier| (barrier.point, &barrier.site)));
            let Some((_, site)) = sites.find(|(at, _)| *at == point) else { continue };
            if self.protections.iter().any(|known| known.guard == site.guard) {
                continue;
            }
            let elsewhere = summary
                .accesses
                .iter()
                .rfind(|it| it.mode == Mode::Write && it.site.guard != site.guard);
            self.protections.push(Protection {
                guard: site.guard,
                selected: self.demand(Situation::Selected(site)),
                reached: self.demand(Situation::Reached(site)),
                if_reached: self.in_parallel(site),
                otherwise: elsewhere.map(|write| self.in_parallel(&write.site)),
            });
        }
        mark
    }

    pub fn release(&mut self, mark: usize) {
        self.protections.truncate(mark);
    }

    /// Whether any launch with two warps and two groups is left. It is much quicker than
    /// [`NonTriviality::passes`].
    pub fn has_wide_launch(&mut self, terms: &Pool, conditions: &[Term], work: &mut u64) -> bool {
        self.demands[0].is_met(terms, conditions, self.deadline, work)
    }

    pub fn passes(&mut self, terms: &Pool, conditions: &[Term], work: &mut u64) -> bool {
        let mut is_met =
            |demand: &mut Demand| demand.is_met(terms, conditions, self.deadline, work);
        if !self.demands.iter_mut().all(&mut is_met) {
            return false;
        }
        for protection in &mut self.protections {
            let in_parallel = if is_met(&mut protection.reached) {
                Some(&mut protection.if_reached)
            } else if is_met(&mut protection.selected) {
                protection.otherwise.as_mut()
            } else {
                None
            };
            if !in_parallel.is_some_and(|demands| demands.iter_mut().all(&mut is_met)) {
                return false;
            }
        }
        true
    }
}

impl Demand {
    fn is_met(
        &mut self,
        terms: &Pool,
        conditions: &[Term],
        deadline: &Deadline,
        work: &mut u64,
    ) -> bool {
        let Demand { question, settings, before } = self;
        let mut ask = |setting: usize, conditions: &[Term]| {
            question.ask(terms, &[&settings[setting][..], conditions].concat(), deadline, work)
        };
        let before = before.get_or_insert_with(|| {
            let mut answers = (0..settings.len()).map(|setting| (setting, ask(setting, &[])));
            match answers.find(|(_, answer)| *answer != Some(false)) {
                Some((setting, Some(_))) => Before::Possible(setting),
                Some((setting, None)) => Before::Undecided(setting),
                None => Before::Impossible,
            }
        });
        match *before {
            Before::Possible(setting) => ask(setting, conditions) == Some(true),
            Before::Undecided(setting) => ask(setting, conditions) != Some(false),
            Before::Impossible => true,
        }
    }
}

/// The alternatives in the preconditions of a kernel that the host launches in several ways.
fn host_launches(kernel: &Kernel) -> Vec<Term> {
    let (terms, mut found) = (&kernel.terms, Vec::new());
    let from_host = kernel.preconditions.iter().filter(|it| {
        kernel.launch == LaunchOrigin::Host && it.origin == PreconditionOrigin::Launch
    });
    terms.walk(from_host.map(|it| it.condition).filter(|&term| terms.op(term) == Op::Or), |term| {
        found.extend((terms.op(term) != Op::Or).then_some(term));
        terms.op(term) == Op::Or
    });
    found
}
