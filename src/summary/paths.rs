//! Path conditions, kept as a tree so that branches which meet again get their old condition back.
//! Trusted.
//!
//! The guard after a join is the disjunction of the guards that meet there. After
//! `if (c) .. else ..` that is `(g && c) || (g && !c)`, which is just `g`. It matters that we see
//! so: if `c` depends on the thread, the longer form makes every later barrier look as if it could
//! diverge, and it doubles in size at each `if`.
//!
//! No boolean reasoning is needed. Each path has a share of all executions. The root has 1, a
//! branch gives half of its share to each side, and a join adds the two shares. When the sum is the
//! share of the nearest common ancestor, the joined path is that ancestor.
//!
//! ```text
//!                         guard                   share
//!                         true                    1
//! if (a) {                a                       1/2
//!     if (b) return;      a && b                  1/4, and it ends
//!                         a && !b                 1/4
//! }                       (a && !b) || !a         1/4 + 1/2 = 3/4
//! if (c) { .. }           (..) && c               3/8
//!                         (a && !b) || !a         3/8 + 3/8 = 3/4, so the old guard is back
//! ```
//!
//! # Why it is sound
//!
//! A branch uses up its path, and so does a join, so the paths that are alive are disjoint and no
//! share is counted twice. Every share is positive. So if two descendants of a path have its whole
//! share between them, no other descendant exists, alive or ended, and each execution of the path
//! has gone on to one of the two. Shares are exact fractions, so nothing is lost to rounding.

use dashu_int::IBig;

use crate::ir::{Id, Pool, Table, Term, define_id};

define_id!(PathId, "path");

/// A part of all executions, as `numerator / 2^halvings`.
#[derive(Clone, Debug)]
struct Share {
    numerator: IBig,
    halvings: usize,
}

impl Share {
    /// The numerator over a denominator that is at least as large as its own.
    fn scaled(&self, halvings: usize) -> IBig {
        &self.numerator << (halvings - self.halvings)
    }
}

#[derive(Debug)]
struct Path {
    /// The root is its own parent.
    parent: PathId,
    depth: u32,
    /// Given the parent.
    condition: Term,
    /// The conjunction of the conditions from the root down to here.
    guard: Term,
    share: Share,
}

#[derive(Debug)]
pub(super) struct Paths {
    nodes: Table<PathId, Path>,
}

/// The two sides of a branch.
pub(super) struct Fork {
    pub then: PathId,
    pub otherwise: PathId,
}

/// The union of two paths.
pub(super) struct Join {
    pub path: PathId,
    /// True on the first of the two, and false on the second.
    pub is_first: Term,
}

impl Paths {
    pub fn new(terms: &mut Pool) -> Paths {
        let always = terms.bool(true);
        let mut nodes = Table::default();
        nodes.push(Path {
            parent: Paths::root(),
            depth: 0,
            condition: always,
            guard: always,
            share: Share { numerator: IBig::ONE, halvings: 0 },
        });
        Paths { nodes }
    }

    /// The path of all executions.
    pub fn root() -> PathId {
        PathId::new(0)
    }

    pub fn guard(&self, path: PathId) -> Term {
        self.nodes[path].guard
    }

    fn child(&mut self, terms: &mut Pool, parent: PathId, condition: Term, share: Share) -> PathId {
        let depth = self.nodes[parent].depth + 1;
        let guard = terms.and(self.nodes[parent].guard, condition);
        self.nodes.push(Path { parent, depth, condition, guard, share })
    }

    pub fn branch(&mut self, terms: &mut Pool, path: PathId, condition: Term) -> Fork {
        let mut half = self.nodes[path].share.clone();
        half.halvings += 1;
        let negation = terms.not(condition);
        Fork {
            then: self.child(terms, path, condition, half.clone()),
            otherwise: self.child(terms, path, negation, half),
        }
    }

    /// The condition for a path, given one of its ancestors.
    pub fn relative(&self, terms: &mut Pool, ancestor: PathId, mut path: PathId) -> Term {
        let mut conditions = Vec::new();
        while path != ancestor {
            conditions.push(self.nodes[path].condition);
            path = self.nodes[path].parent;
        }
        terms.all(conditions.into_iter().rev())
    }

    fn common_ancestor(&self, mut first: PathId, mut second: PathId) -> PathId {
        while first != second {
            if self.nodes[first].depth > self.nodes[second].depth {
                first = self.nodes[first].parent;
            } else {
                second = self.nodes[second].parent;
            }
        }
        first
    }

    pub fn join(&mut self, terms: &mut Pool, first: PathId, second: PathId) -> Join {
        let ancestor = self.common_ancestor(first, second);
        let to_first = self.relative(terms, ancestor, first);
        let to_second = self.relative(terms, ancestor, second);
        // The paths are disjoint, so either condition tells them apart. Take the shorter.
        let first_is_shorter = self.nodes[first].depth <= self.nodes[second].depth;
        let is_first = if first_is_shorter { to_first } else { terms.not(to_second) };

        let [a, b, whole] = [first, second, ancestor].map(|path| &self.nodes[path].share);
        let halvings = a.halvings.max(b.halvings).max(whole.halvings);
        let numerator = a.scaled(halvings) + b.scaled(halvings);
        if numerator == whole.scaled(halvings) {
            return Join { path: ancestor, is_first };
        }
        let either = terms.or(to_first, to_second);
        Join { path: self.child(terms, ancestor, either, Share { numerator, halvings }), is_first }
    }
}
