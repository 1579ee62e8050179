//! Guesses a [`Plan`] from a summary that was made without one. Not trusted.
//!
//! Each step is tried for every thread of a group, in the first iterations of its loop. Barriers on
//! which one thread makes the same statement form a ring. The threads that arrive there have its
//! shares, and the parity of the first wait says whether it has a lead.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::{Bank, Plan, Ring, Share, Use, UseKind};
use crate::ir::{Kernel, Op, Pool, Sort, Term};
use crate::summary::geometry::Geometry;
use crate::summary::{LoopSummary, Summary};

/// The iterations that are tried, which is one more than the longest ring.
const SAMPLES: usize = 17;

type Cell = (Bank, i64);

/// One step in one iteration, for each thread by its rank.
struct Sample {
    /// An index into [`Summary::uses`].
    step: usize,
    /// `None` where the thread does not get there.
    cells: Vec<Option<Cell>>,
    /// The count of an arrival, or the parity of a wait.
    operands: Option<Vec<i64>>,
    expects: Option<Vec<i64>>,
}

struct Sampler<'a> {
    summary: &'a mut Summary,
    geometry: Geometry,
    tables: FxHashMap<Term, Option<Vec<i64>>>,
}

pub(in crate::summary) fn guess(kernel: &Kernel, summary: &mut Summary) -> Option<(Plan, u32)> {
    let (geometry, uses) = (Geometry::new(kernel, summary), summary.uses.clone());
    let threads = geometry.shape?.threads();
    let mut sampler = Sampler { summary, geometry, tables: FxHashMap::default() };
    let mut samples = Vec::new();
    for (number, step) in uses.iter().enumerate() {
        sampler.sample(number, step, &mut samples);
    }
    let is_init = |sample: &Sample| matches!(uses[sample.step].kind, UseKind::Init);
    let inits = samples.iter().filter(|sample| is_init(sample));
    let alive: BTreeSet<Cell> = inits.flat_map(|it| it.cells.iter().flatten().copied()).collect();
    for cell in samples.iter_mut().flat_map(|sample| &mut sample.cells) {
        cell.take_if(|cell| cell.0 != Bank::Named && !alive.contains(cell));
    }

    let mut plan = Plan::default();
    for cells in partition(&uses, &samples) {
        let Some(ring) = ring(&uses, &samples, &cells, threads) else { continue };
        for sample in samples.iter().filter(|it| it.ranks_on(&cells).next().is_some()) {
            let rings = plan.of_statement.entry(uses[sample.step].point).or_default();
            if !rings.contains(&plan.rings.len()) {
                rings.push(plan.rings.len());
            }
        }
        plan.rings.push(ring);
    }
    Some((plan, threads))
}

impl Sample {
    fn ranks_on(&self, cells: &BTreeSet<Cell>) -> impl Iterator<Item = usize> {
        (0..self.cells.len()).filter(|&rank| self.cells[rank].is_some_and(|it| cells.contains(&it)))
    }
}

impl Sampler<'_> {
    fn table(&mut self, term: Term) -> Option<Vec<i64>> {
        let tabulate = || self.geometry.tabulate(&mut self.summary.terms, term);
        self.tables.entry(term).or_insert_with(tabulate).clone()
    }

    /// Steps the innermost loop, with those around it in their first iteration.
    fn sample(&mut self, number: usize, step: &Use, samples: &mut Vec<Sample>) {
        let mut values: FxHashMap<Term, Term> = FxHashMap::default();
        for id in self.summary.nest(&step.site) {
            let (own, terms) = (&self.summary.loops[id], &mut self.summary.terms);
            let mut outer = values.clone();
            values.insert(own.counter, terms.int(0));
            for variable in &own.carried {
                values.insert(variable.value, terms.substitute(variable.first, &mut outer));
            }
        }
        for iteration in 1..=SAMPLES {
            let mut memo = values.clone();
            samples.extend(self.sample_at(number, step, &mut memo));
            let Some(id) = step.site.innermost_loop else { return };
            let (own, terms) = (&self.summary.loops[id], &mut self.summary.terms);
            let continues = terms.substitute(own.continues, &mut memo);
            if terms.is(continues, 0) {
                return;
            }
            values.insert(own.counter, terms.int(iteration));
            let is_number = |sort| matches!(sort, Sort::Int | Sort::Bv(_) | Sort::Bool);
            for variable in &own.carried {
                if is_number(terms.sort(variable.value))
                    && matters(terms, own, step, variable.value)
                {
                    values.insert(variable.value, terms.substitute(variable.next, &mut memo));
                }
            }
        }
    }

    fn sample_at(
        &mut self,
        number: usize,
        step: &Use,
        values: &mut FxHashMap<Term, Term>,
    ) -> Option<Sample> {
        let operand = match step.kind {
            UseKind::Arrive { count: term } | UseKind::Wait { parity: term } => Some(term),
            _ => None,
        };
        let mut now = |term| self.summary.terms.substitute(term, values);
        let (guard, cell) = (now(step.site.guard), now(step.cell));
        let (operand, expects) = (operand.map(&mut now), step.expects.map(&mut now));
        let cell = self.with_zeros(cell);
        let mut cells: Vec<_> =
            self.table(cell)?.into_iter().map(|it| Some((step.bank, it))).collect();
        for branch in self.summary.terms.conjuncts(guard) {
            for (cell, taken) in cells.iter_mut().zip(self.table(branch).unwrap_or_default()) {
                cell.take_if(|_| taken == 0);
            }
        }
        let [operands, expects] = [operand, expects].map(|term| self.table(term?));
        Some(Sample { step: number, cells, operands, expects })
    }

    /// After a loop a cell depends on unknowns. Any values will do to find its ring.
    fn with_zeros(&mut self, term: Term) -> Term {
        let (terms, mut unknowns) = (&mut self.summary.terms, Vec::new());
        terms.walk([term], |part| {
            let is_unknown = matches!(terms.op(part), Op::Apply(_) | Op::Select)
                && !self.geometry.local_ids.contains(&part);
            unknowns.extend(is_unknown.then_some(part));
            !is_unknown
        });
        let mut zeros =
            unknowns.into_iter().map(|it| (it, terms.constant(terms.sort(it), 0))).collect();
        terms.substitute(term, &mut zeros)
    }
}

/// Whether a step's cell or guard depends on a loop's variable, directly or through one other.
fn matters(terms: &Pool, own: &LoopSummary, step: &Use, variable: Term) -> bool {
    let is_used = |value| [step.cell, step.site.guard].iter().any(|&it| terms.contains(it, value));
    is_used(variable)
        || own
            .carried
            .iter()
            .any(|other| is_used(other.value) && terms.contains(other.next, variable))
}

/// Joins the cells on which one thread makes one statement. Inlined copies of a statement count
/// apart.
fn partition(uses: &[Use], samples: &[Sample]) -> Vec<BTreeSet<Cell>> {
    let mut by_thread: BTreeMap<_, BTreeSet<Cell>> = BTreeMap::new();
    for sample in samples {
        let step = &uses[sample.step];
        if !step.is_of_lifetime() {
            for (rank, cell) in sample.cells.iter().enumerate() {
                by_thread.entry((step.point, rank)).or_default().extend(cell);
            }
        }
    }
    let mut parts: Vec<BTreeSet<Cell>> = Vec::new();
    for mut cells in by_thread.into_values().filter(|it| !it.is_empty()).collect::<BTreeSet<_>>() {
        for joined in parts.extract_if(.., |part| !part.is_disjoint(&cells)).collect::<Vec<_>>() {
            cells.extend(joined);
        }
        parts.push(cells);
    }
    parts.sort();
    parts
}

fn ring(uses: &[Use], samples: &[Sample], cells: &BTreeSet<Cell>, threads: u32) -> Option<Ring> {
    let (&(bank, first), &(_, last)) = (cells.first()?, cells.last()?);
    let length = u32::try_from(cells.len()).ok()?;
    let stride = u32::try_from(last.checked_sub(first)?).ok()? / (length - 1).max(1);
    let (mut weights, mut expects) = (vec![0; threads as usize], None);
    // For each thread, how many statements arrive. Each lead is that of the first wait.
    let (mut statements, mut has_lead) = (vec![BTreeSet::new(); threads as usize], None);
    for sample in samples {
        for rank in sample.ranks_on(cells) {
            expects = expects.or(sample.expects.as_ref().map(|all| all[rank]));
            let operand = sample.operands.as_ref().map(|all| all[rank]);
            match uses[sample.step].kind {
                UseKind::Arrive { .. } => {
                    if weights[rank] == 0 {
                        weights[rank] = u16::try_from(operand?).ok().map(u32::from)?;
                    }
                    statements[rank].insert(uses[sample.step].point);
                }
                UseKind::Wait { .. } => _ = has_lead.get_or_insert(operand == Some(1)),
                _ => {}
            }
        }
    }
    // If that is too few, threads arrive more than once in a phase: all alike, or at each statement.
    let (total, expects) =
        (weights.iter().sum::<u32>(), u16::try_from(expects?).ok().map(u32::from)?);
    if total < expects {
        let each: Vec<u32> =
            weights.iter().zip(&statements).map(|(w, all)| w * all.len() as u32).collect();
        if each.iter().sum::<u32>() == expects {
            weights = each;
        } else if total > 0 && expects % total == 0 {
            weights.iter_mut().for_each(|weight| *weight *= expects / total);
        }
    }
    Some(Ring {
        bank,
        first,
        stride,
        length,
        has_lead: has_lead == Some(true),
        shares: shares(&weights),
    })
}

/// Evenly spaced threads of one weight make a share. A thread that starts a dense run is left for
/// that run.
fn shares(weights: &[u32]) -> Vec<Share> {
    let mut shares: Vec<Share> = Vec::new();
    for (rank, &weight) in (0u32..).zip(weights).filter(|&(_, &weight)| weight > 0) {
        let starts_run = weights.get(rank as usize + 1) == Some(&weight);
        match shares.last_mut().filter(|share| share.weight == weight) {
            Some(share) if share.last() + share.every == rank => share.threads += 1,
            Some(share) if share.threads == 1 && !starts_run => {
                (share.every, share.threads) = (rank - share.first, 2);
            }
            _ => shares.push(Share { first: rank, every: 1, threads: 1, weight }),
        }
    }
    shares
}
