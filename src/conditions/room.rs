//! What a cure must leave possible. A condition that removes a race by removing the parallelism is none.
//!
//! With two warps and two groups at once, each loop must still turn twice, and two warps and two groups must still
//! get to the statements at fault. Each launch of the host must remain too. Only what was possible before is asked.

use super::target::Target;
use crate::ir::{Grid, Kernel, LaunchOrigin, Op, Pool, Term};
use crate::limits::Deadline;
use crate::prove::{Question, Reach, Situation};

const WARP: u32 = 32;
/// Unrolling and inlining make copies of a loop. Past this many, the rest are taken to be like the first.
const MAX_LOOPS: usize = 32;
const MAX_LAUNCHES: usize = 16;

struct Demand {
    question: Question,
    /// What must hold at the same time. The first that the kernel allows is chosen, once it is needed.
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

pub(super) struct Room<'a> {
    reach: &'a Reach<'a>,
    deadline: &'a Deadline,
    /// Ever narrower launches, down to any.
    widths: Vec<Vec<Term>>,
    demands: Vec<Demand>,
}

impl<'a> Room<'a> {
    pub fn new(kernel: &mut Kernel, grid: &Grid, reach: &'a Reach<'a>, deadline: &'a Deadline) -> Room<'a> {
        let mut at_least = |sizes: [_; 3], least: u32| {
            let sizes = sizes.map(|size| kernel.apply(size, &[]));
            let terms = &mut kernel.terms;
            let [x, y, z] = sizes.map(|size| terms.as_int(size, false));
            let (plane, least) = (terms.binary(Op::Mul, x, y), terms.int(least));
            let product = terms.binary(Op::Mul, plane, z);
            terms.at_most(Op::Less, least, product)
        };
        let (warps, groups) = (at_least(grid.group_size, 2 * WARP), at_least(grid.num_groups, 2));
        let widths = vec![vec![warps, groups], vec![warps], vec![groups], Vec::new()];
        let mut room = Room { reach, deadline, widths, demands: Vec::new() };
        room.demand(Situation::Starts);
        for launch in host_launches(kernel).into_iter().take(MAX_LAUNCHES) {
            let question = reach.question(Situation::Starts);
            room.demands.push(Demand { question, settings: vec![vec![launch]], before: None });
        }
        reach.summary.cycles.ids().take(MAX_LOOPS).for_each(|cycle| room.demand(Situation::TurnsTwice(cycle)));
        room
    }

    fn demand(&mut self, situation: Situation) {
        self.demands.push(Demand {
            question: self.reach.question(situation),
            settings: self.widths.clone(),
            before: None,
        });
    }

    /// Adds the demands of a fault. Returns a mark for [`Room::release`].
    pub fn protect(&mut self, target: &Target) -> usize {
        let (mark, summary) = (self.demands.len(), &self.reach.summary);
        for point in target.points() {
            let accesses = summary.accesses.iter().map(|access| (access.point, &access.site));
            let mut sites = accesses.chain(summary.barriers.iter().map(|barrier| (barrier.point, &barrier.site)));
            if let Some((_, site)) = sites.find(|(at, _)| *at == point) {
                self.demand(Situation::Reached(site));
                self.demand(Situation::ReachedByWarps(site, WARP));
                self.demand(Situation::ReachedByGroups(site));
            }
        }
        mark
    }

    pub fn release(&mut self, mark: usize) {
        self.demands.truncate(mark);
    }

    /// Whether any launch with two warps and two groups is left. It is much quicker than [`Room::is_left_by`].
    pub fn has_wide_launch(&mut self, terms: &Pool, conditions: &[Term], work: &mut u64) -> bool {
        self.demands[0].is_met(terms, conditions, self.deadline, work)
    }

    pub fn is_left_by(&mut self, terms: &Pool, conditions: &[Term], work: &mut u64) -> bool {
        self.demands.iter_mut().all(|demand| demand.is_met(terms, conditions, self.deadline, work))
    }
}

impl Demand {
    fn is_met(&mut self, terms: &Pool, conditions: &[Term], deadline: &Deadline, work: &mut u64) -> bool {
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
    let from_host = kernel.preconditions.iter().filter(|it| kernel.launch == LaunchOrigin::Host && it.span.is_none());
    terms.walk(from_host.map(|it| it.condition).filter(|&term| terms.op(term) == Op::Or), |term| {
        found.extend((terms.op(term) != Op::Or).then_some(term));
        terms.op(term) == Op::Or
    });
    found
}
