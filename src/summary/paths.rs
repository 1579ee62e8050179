//! Path conditions, kept as a tree so that branches which meet again get their old condition back.

use dashu_int::IBig;

use crate::ir::{Pool, Table, Term, define_id};

define_id!(PathId, "path");

/// A part of all executions, as `numerator / 2^halvings`. A branch gives half of its share to each
/// side, so paths whose shares add up to an ancestor's are all the ways on from there.
#[derive(Clone, Debug)]
struct Share {
    numerator: IBig,
    halvings: usize,
}

impl Share {
    fn scaled(&self, halvings: usize) -> IBig {
        &self.numerator << (halvings - self.halvings)
    }
}

#[derive(Debug)]
struct Path {
    parent: PathId,
    depth: u32,
    /// Given the parent.
    condition: Term,
    guard: Term,
    share: Share,
}

#[derive(Debug)]
pub(super) struct Paths(Table<PathId, Path>);

impl Paths {
    /// The tree, and its root.
    pub fn new(terms: &mut Pool) -> (Paths, PathId) {
        let (always, mut paths) = (terms.bool(true), Table::default());
        let share = Share { numerator: IBig::ONE, halvings: 0 };
        let root = paths.push(Path {
            parent: crate::ir::Id::new(0),
            depth: 0,
            condition: always,
            guard: always,
            share,
        });
        (Paths(paths), root)
    }

    pub fn guard(&self, path: PathId) -> Term {
        self.0[path].guard
    }

    fn child(&mut self, terms: &mut Pool, parent: PathId, condition: Term, share: Share) -> PathId {
        let (depth, guard) = (self.0[parent].depth + 1, terms.and(self.0[parent].guard, condition));
        self.0.push(Path { parent, depth, condition, guard, share })
    }

    /// The paths on which the condition holds, and on which it fails.
    pub fn branch(&mut self, terms: &mut Pool, path: PathId, condition: Term) -> [PathId; 2] {
        let half =
            Share { halvings: self.0[path].share.halvings + 1, ..self.0[path].share.clone() };
        [condition, terms.not(condition)].map(|side| self.child(terms, path, side, half.clone()))
    }

    /// The condition for a path, given one of its ancestors.
    pub fn relative(&self, terms: &mut Pool, ancestor: PathId, mut path: PathId) -> Term {
        let mut conditions = Vec::new();
        while path != ancestor {
            conditions.push(self.0[path].condition);
            path = self.0[path].parent;
        }
        terms.all(conditions.into_iter().rev())
    }

    /// The union of two paths, and a condition that is true on the first and false on the second.
    pub fn join(&mut self, terms: &mut Pool, first: PathId, second: PathId) -> (PathId, Term) {
        let (mut ancestor, mut other) = (first, second);
        while ancestor != other {
            let deeper = if self.0[ancestor].depth > self.0[other].depth {
                &mut ancestor
            } else {
                &mut other
            };
            *deeper = self.0[*deeper].parent;
        }
        let (a, b) =
            (self.relative(terms, ancestor, first), self.relative(terms, ancestor, second));
        let is_first = if self.0[first].depth <= self.0[second].depth { a } else { terms.not(b) };
        let [p, q, whole] = [first, second, ancestor].map(|path| &self.0[path].share);
        let halvings = p.halvings.max(q.halvings).max(whole.halvings);
        let numerator = p.scaled(halvings) + q.scaled(halvings);
        if numerator == whole.scaled(halvings) {
            return (ancestor, is_first);
        }
        let either = terms.or(a, b);
        (self.child(terms, ancestor, either, Share { numerator, halvings }), is_first)
    }
}
