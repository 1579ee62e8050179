//! Checks that a barrier in memory is alive whenever a step is made on it. Trusted.
//!
//! - One thread initialises it, once, with the count that the plan gives it.
//! - Each step comes after that: in the same thread, or after a barrier of the group.
//! - No other access touches its bytes.
//! - If it is invalidated, that comes after every step in the code. The two are logged as accesses,
//!   so it is a race unless they are ordered that way round.
//!
//! The first is checked by listing the threads of a group. The others become obligations.

use std::collections::BTreeMap;

use smallvec::smallvec;

use super::plan::BYTES;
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
    /// The branches that lead there, and on which the whole group agrees.
    condition: Term,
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
        let mut births = Births::new();
        for it in &uses {
            let is_right = match it.kind {
                UseKind::Init => self.list_births(&geometry, it, &mut births).is_some(),
                UseKind::Invalidate => {
                    it.site.innermost_loop.is_none() && last_step < Some(it.site.order)
                }
                _ => true,
            };
            let is_right = self.terms.bool(is_right);
            self.demand(it.point, &it.site, is_right);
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

    /// `None` if it cannot be told who initialises what, or a barrier is initialised twice.
    fn list_births(&mut self, geometry: &Geometry, init: &Use, births: &mut Births) -> Option<()> {
        if init.site.innermost_loop.is_some() {
            return None;
        }
        let (uniform, own): (Vec<Term>, Vec<Term>) =
            (self.terms.conjuncts(init.site.guard).into_iter())
                .partition(|&branch| self.uniformity(branch) <= Uniformity::Group);
        let (condition, own) = (self.terms.all(uniform), self.terms.all(own));
        let [runs, cells, counts] =
            [own, init.cell, init.expects?].map(|term| geometry.tabulate(&mut self.terms, term));
        let (cells, counts) = (cells?, counts?);
        for (rank, _) in runs?.into_iter().enumerate().filter(|&(_, runs)| runs == 1) {
            let (cell, size) = (cells[rank], i64::from(BYTES));
            let neighbours =
                (init.bank, cell.checked_sub(size - 1)?)..(init.bank, cell.checked_add(size)?);
            if births.range(neighbours).next().is_some() {
                return None;
            }
            let birth = Birth { site: init.site.clone(), rank, count: counts[rank], condition };
            births.insert((init.bank, cell), birth);
        }
        Some(())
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
        let then = self.ghost(&birth.site, Ghost::Arrived(Gate::Group))?;
        let now = self.ghost(site, Ghost::Awaited(Gate::Group))?;
        let publishes =
            self.barriers.iter().all(|it| it.is_of_warp() || it.orders_shared || it.is_split());
        if self.uniformity(then) > Uniformity::Group || !publishes {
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
