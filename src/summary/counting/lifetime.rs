//! Checks that a barrier in memory is alive whenever a step is made on it. Trusted.
//!
//! - One thread initialises it, once, with the count that the plan gives it.
//! - Each step comes after that: in the same thread, or after a barrier of the group.
//! - No other access touches its bytes.
//! - If it is invalidated, that happens once, and after every step in the code. The two are logged as accesses,
//!   so it is a race unless they are ordered that way round.
//!
//! The first is checked by listing the threads of a group. The others become obligations.

use std::collections::{BTreeMap, BTreeSet};

use smallvec::smallvec;

use super::plan::{BYTES, MAX_COUNT};
use super::{Bank, Use, UseKind, is_step};
use crate::ir::{Kernel, Point, Term};
use crate::summary::clock::{Gate, Ghost};
use crate::summary::geometry::Geometry;
use crate::summary::{Footprint, Lasting, Obligation, ObligationKind, Site, Summary, Uniformity};

/// How one barrier is initialised.
struct Birth {
    site: Site,
    rank: usize,
    count: i64,
    /// See [`Executions::condition`].
    condition: Term,
}

/// Who makes a step that lies in no loop.
struct Executions {
    /// The branches that lead there, and on which the whole group agrees.
    condition: Term,
    /// Each thread's rank, and its barrier.
    cells: Vec<(usize, i64)>,
}

type Births = BTreeMap<(Bank, i64), Birth>;

impl Summary {
    pub(in crate::summary) fn check_lifetimes(&mut self, kernel: &Kernel) {
        if self.uses.is_empty() {
            return;
        }
        let (geometry, uses) = (Geometry::new(kernel, self), self.uses.clone());
        let is_step = |it: &&Use| !it.is_of_lifetime();
        let last_step = uses.iter().filter(is_step).map(|it| it.site.order).max();
        let (mut births, mut dead) = (Births::new(), BTreeSet::new());
        for it in &uses {
            let holds = match it.kind {
                UseKind::Init => self.list_births(&geometry, it, &mut births),
                UseKind::Invalidate if last_step < Some(it.site.order) => {
                    self.list_deaths(&geometry, it, &births, &mut dead)
                }
                UseKind::Invalidate => None,
                _ => continue,
            };
            let holds = holds.unwrap_or_else(|| self.terms.bool(false));
            self.demand(it.point, &it.site, holds);
        }
        for step in uses.iter().filter(|it| is_step(it) && it.bank != Bank::Named) {
            let is_alive = self.is_alive(&geometry, step, &births);
            self.demand(step.point, &step.site, is_alive);
        }
        self.keep_accesses_away(kernel, &births);
    }

    fn demand(&mut self, point: Point, site: &Site, holds: Term) {
        if !self.terms.is(holds, 1) {
            let (site, condition) = (site.clone(), self.terms.not(holds));
            self.obligations.push(Obligation {
                site,
                condition,
                kind: ObligationKind::Protocol(point),
            });
        }
    }

    /// `None` if it cannot be told which threads make the step, and on which barriers.
    fn executions(&mut self, geometry: &Geometry, step: &Use) -> Option<Executions> {
        if step.site.innermost_loop.is_some() {
            return None;
        }
        let branches = self.terms.conjuncts(step.site.guard).into_iter();
        let (uniform, own): (Vec<Term>, Vec<Term>) =
            branches.partition(|&branch| self.uniformity(branch) <= Uniformity::Group);
        let (condition, own) = (self.terms.all(uniform), self.terms.all(own));
        let [runs, cells] = [own, step.cell].map(|term| geometry.tabulate(&mut self.terms, term));
        let (runs, mut cells) = (runs?, Vec::from_iter(cells?.into_iter().enumerate()));
        cells.retain(|&(rank, _)| runs[rank] == 1);
        Some(Executions { condition, cells })
    }

    /// `None` if a barrier is initialised twice, or with a count that it cannot have.
    fn list_births(
        &mut self,
        geometry: &Geometry,
        init: &Use,
        births: &mut Births,
    ) -> Option<Term> {
        let Executions { condition, cells } = self.executions(geometry, init)?;
        let (counts, size) = (geometry.tabulate(&mut self.terms, init.expects?)?, i64::from(BYTES));
        for (rank, cell) in cells {
            let neighbours =
                (init.bank, cell.checked_sub(size - 1)?)..(init.bank, cell.checked_add(size)?);
            let count = counts[rank];
            if births.range(neighbours).next().is_some() || !(1..=MAX_COUNT.into()).contains(&count)
            {
                return None;
            }
            births.insert(
                (init.bank, cell),
                Birth { site: init.site.clone(), rank, count, condition },
            );
        }
        Some(self.terms.bool(true))
    }

    /// That each barrier has been initialised. `None` if one is invalidated twice.
    fn list_deaths(
        &mut self,
        geometry: &Geometry,
        step: &Use,
        births: &Births,
        dead: &mut BTreeSet<(Bank, i64)>,
    ) -> Option<Term> {
        let mut conditions = Vec::new();
        for (_, cell) in self.executions(geometry, step)?.cells {
            let birth =
                births.get(&(step.bank, cell)).filter(|_| dead.insert((step.bank, cell)))?;
            let (is_born, cell) =
                (self.follows(geometry, &step.site, birth)?, self.terms.int(cell));
            let is_here = self.terms.eq(step.cell, cell);
            conditions.push(self.terms.implies(is_here, is_born));
        }
        Some(self.terms.all(conditions))
    }

    /// That the barrier of a step has been initialised as the plan says.
    fn is_alive(&mut self, geometry: &Geometry, step: &Use, births: &Births) -> Term {
        let numbers = self.plan.of_statement.get(&step.point).cloned().unwrap_or_default();
        let mut conditions = Vec::new();
        for ring in
            numbers.into_iter().map(|number| self.plan.rings[number].clone()).collect::<Vec<_>>()
        {
            for cell in ring.cells() {
                let birth = births.get(&(ring.bank, cell));
                let birth = birth.filter(|birth| birth.count == i64::from(ring.total()));
                let is_born = birth.and_then(|birth| self.follows(geometry, &step.site, birth));
                conditions.push((cell, is_born.unwrap_or_else(|| self.terms.bool(false))));
            }
        }
        // Mostly one thread initialises them all, and then the cell does not matter.
        if let Some(&(_, first)) = conditions.first()
            && conditions.iter().all(|&(_, condition)| condition == first)
        {
            return first;
        }
        let mut cases = Vec::new();
        for (cell, is_born) in conditions {
            let cell = self.terms.int(cell);
            let is_here = self.terms.eq(step.cell, cell);
            cases.push(self.terms.implies(is_here, is_born));
        }
        self.terms.all(cases)
    }

    fn follows(&mut self, geometry: &Geometry, site: &Site, birth: &Birth) -> Option<Term> {
        let zero = self.terms.int(0);
        let then = self.ghost(&birth.site, Ghost::Arrived(Gate::Group)).unwrap_or(zero);
        let now = self.ghost(site, Ghost::Awaited(Gate::Group)).unwrap_or(zero);
        let publishes =
            self.barriers.iter().all(|it| it.is_of_warp() || it.orders_shared || it.is_split());
        let is_agreed = then == zero || self.uniformity(then) <= Uniformity::Group;
        if !is_agreed || !publishes {
            return None;
        }
        let terms = &mut self.terms;
        let (is_published, rank) = (terms.less(then, now), terms.int(birth.rank));
        let is_own = [terms.eq(geometry.rank?, rank), terms.bool(birth.site.order < site.order)];
        let is_own = terms.all(is_own);
        let is_after = terms.or(is_published, is_own);
        Some(terms.and(birth.condition, is_after))
    }

    fn keep_accesses_away(&mut self, kernel: &Kernel, births: &Births) {
        for at in 0..self.accesses.len() {
            let access = &self.accesses[at];
            let bank = Bank::Memory(access.object);
            let mut cells = births.range((bank, i64::MIN)..=(bank, i64::MAX)).peekable();
            let action = &kernel.statement(access.point).action;
            let is_extent = access.lasting().is_some_and(|it| !matches!(it, Lasting::Landing(_)));
            if cells.peek().is_none() || (is_step(action) && !is_extent) {
                continue;
            }
            let access = access.clone();
            let mut runs: Vec<[i64; 2]> = Vec::new();
            for (&(_, cell), _) in cells {
                match runs.last_mut() {
                    Some([_, end]) if *end == cell => *end += i64::from(BYTES),
                    _ => runs.push([cell, cell + i64::from(BYTES)]),
                }
            }
            for [start, end] in runs {
                let terms = &mut self.terms;
                let bytes = Footprint {
                    index: smallvec![terms.int(start)],
                    extent: terms.int(end - start),
                };
                let mut footprint = access.footprint.clone();
                // Every group of a cluster has its barriers at the same places.
                if kernel.objects[access.object].is_distributed {
                    footprint
                        .index
                        .iter_mut()
                        .for_each(|at| *at = terms.remainder(*at, crate::ir::WINDOW));
                }
                let overlaps = bytes.overlaps(&footprint, terms);
                let is_apart = terms.not(overlaps);
                self.demand(access.point, &access.site, is_apart);
            }
        }
    }
}
