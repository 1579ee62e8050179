//! The entries of a summary's log of accesses. Trusted.

use smallvec::SmallVec;

use super::{Lasting, Site};
use crate::ir::{Mode, ObjectId, Op, Point, Pool, Scope, Sort, Term};

/// The cells that an access touches.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Footprint {
    /// With none, the whole object.
    pub index: SmallVec<[Term; 1]>,
    /// An integer: how far it reaches in the last index.
    pub extent: Term,
}

/// An access to an object that threads share, and that some statement writes.
#[derive(Clone, Debug)]
pub(crate) struct Access {
    pub point: Point,
    pub site: Site,
    pub object: ObjectId,
    pub mode: Mode,
    pub manner: Manner,
    pub footprint: Footprint,
    /// What a plain access reads or writes, and what an atomic adds.
    pub value: Option<Term>,
    /// For an atomic write, if any object is [chained](super::Precision::chained).
    pub change: Option<Change>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Manner {
    Plain,
    Atomic(Scope),
    /// A specification's load, under [`super::Precision::trust_ghosts`].
    Ghost,
    /// The read or the write of a group copy.
    Copy,
    /// It goes on after its statement.
    Lasting(Lasting),
}

/// What an atomic write does to its cell.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Change {
    pub old: Term,
    pub new: Term,
    /// The new value does not depend on the old, so it may be a store, which continues no release.
    pub is_blind: bool,
}

impl Access {
    pub fn lasting(&self) -> Option<Lasting> {
        if let Manner::Lasting(lasting) = self.manner { Some(lasting) } else { None }
    }

    pub(super) fn terms_mut(&mut self) -> impl Iterator<Item = &mut Term> {
        let change = self.change.iter_mut().flat_map(|change| [&mut change.old, &mut change.new]);
        let footprint = self.footprint.index.iter_mut().chain([&mut self.footprint.extent]);
        self.site.terms_mut().chain(footprint).chain(&mut self.value).chain(change)
    }
}

impl Change {
    /// False for an update that puts back what it found. A later read still acquires from the write
    /// before it.
    pub fn replaces(self, terms: &mut Pool) -> Term {
        let (keeps, is_blind) = (terms.eq(self.old, self.new), terms.bool(self.is_blind));
        terms.implies(keeps, is_blind)
    }

    /// Whether it changes the cell from zero.
    pub fn locks(self, terms: &mut Pool) -> Term {
        let zero = terms.constant(terms.sort(self.old), 0);
        let (was_free, is_free) = (terms.eq(self.old, zero), terms.eq(self.new, zero));
        let is_taken = terms.not(is_free);
        terms.and(was_free, is_taken)
    }

    pub fn unlocks(self, terms: &mut Pool) -> Term {
        let zero = terms.constant(terms.sort(self.old), 0);
        let (is_free, replaces) = (terms.eq(self.new, zero), self.replaces(terms));
        terms.and(is_free, replaces)
    }
}

impl Footprint {
    /// Whether two footprints, with terms from this pool, share a cell.
    pub fn overlaps(&self, other: &Footprint, terms: &mut Pool) -> Term {
        let mut conditions = Vec::new();
        for (at, (&a, &b)) in self.index.iter().zip(&other.index).enumerate() {
            // A footprint with fewer indices is a whole row, so only the common indices count.
            let is_last = at + 1 == self.index.len() && at + 1 == other.index.len();
            if !is_last || (terms.is(self.extent, 1) && terms.is(other.extent, 1)) {
                conditions.push(terms.eq(a, b));
                continue;
            }
            let b_before_end_of_a = is_before_end(terms, b, a, self.extent);
            let a_before_end_of_b = is_before_end(terms, a, b, other.extent);
            conditions.push(if terms.sort(a) == Sort::Int {
                terms.and(b_before_end_of_a, a_before_end_of_b)
            } else {
                // Bit-vector indices lie on a circle, where no distance is negative. The ranges
                // overlap if either holds the start of the other.
                terms.or(b_before_end_of_a, a_before_end_of_b)
            });
        }
        terms.all(conditions)
    }
}

/// `cell - start < extent`.
fn is_before_end(terms: &mut Pool, cell: Term, start: Term, extent: Term) -> Term {
    let distance = terms.binary(Op::Sub, cell, start);
    let distance = terms.as_unsigned(distance);
    terms.less(distance, extent)
}
