//! Searches the descent of two pointers for a common origin.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Descent, Held, Makings, Use};
use crate::front::llvm::host::indices::certainly_differ;
use crate::front::llvm::host::memory::{Object, Offset, World};
use crate::ir::{Op, Term};

/// The most pairs that are remembered.
const MAX_KNOWN: usize = 1 << 21;

/// For the pairs that earlier searches have settled, whether they may descend from one pointer.
#[derive(Debug, Default)]
pub(in crate::front::llvm::host) struct KnownPairs(FxHashMap<Pair, bool>);

/// Two values that two pointers may have had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Pair {
    pointers: [Term; 2],
    /// They are from one turn of each loop, so an index means the same in both.
    is_in_step: bool,
}

impl<'t> World<'t> {
    /// Whether two pointers may descend from one. It searches backwards through pairs of values
    /// that they may have had at one time, so two buffers that a loop swaps stay apart.
    pub fn may_be_related(&mut self, first: Term, second: Term) -> bool {
        let start = Pair { pointers: [first, second].map(|it| self.source(it)), is_in_step: true };
        let mut seen = FxHashSet::default();
        let are_related = self.search(first, second, &mut seen);
        if let Some(KnownPairs(known)) = &mut self.lineage.known_pairs
            && known.len() < MAX_KNOWN
        {
            if are_related {
                let [a, b] = start.pointers;
                known.insert(Pair { pointers: [a.min(b), a.max(b)], ..start }, true);
            } else {
                known.extend(seen.into_iter().map(|pair| (pair, false)));
            }
        }
        are_related
    }

    fn source(&self, pointer: Term) -> Term {
        self.base(self.unfaded(self.base(pointer)))
    }

    /// If it finds nothing, then none of the pairs that it has `seen` is related either.
    fn search(&self, first: Term, second: Term, seen: &mut FxHashSet<Pair>) -> bool {
        let mut pending = vec![Pair { pointers: [first, second], is_in_step: true }];
        while let Some(Pair { pointers, mut is_in_step }) = pending.pop() {
            let [a, b] = pointers.map(|it| self.source(it));
            if self.pool.value(a).is_some() || self.pool.value(b).is_some() {
                continue;
            }
            if a == b {
                return true;
            }
            // A term is made after those that it comes from.
            let (earlier, later) = (a.min(b), a.max(b));
            let pair = Pair { pointers: [earlier, later], is_in_step };
            match self.lineage.known_pairs.as_ref().and_then(|known| known.0.get(&pair)) {
                Some(true) => return true,
                None if seen.insert(pair) => {}
                _ => continue,
            }
            match self.holders_if_at_one_offset(pair) {
                Some([one, other]) if one == other => return true,
                Some([Object::Pointee(one), Object::Pointee(other)]) => {
                    pending.push(Pair { pointers: [one, other], is_in_step });
                }
                _ => {}
            }
            let pairs = if let Some(pairs) = self.joint_parents(pair) {
                pairs
            } else if let Some(parents) = self.parents(later) {
                is_in_step &= self.carried(later).is_none();
                parents.into_iter().map(|parent| [earlier, parent]).collect()
            } else if !self.lineage.allocations.contains(&later) {
                is_in_step &= self.carried(earlier).is_none();
                let parents = self.parents(earlier).unwrap_or_default();
                parents.into_iter().map(|parent| [parent, later]).collect()
            } else {
                continue;
            };
            pending.extend(pairs.into_iter().map(|pointers| Pair { pointers, is_in_step }));
        }
        false
    }

    fn are_apart(&self, pair: Pair, first: Offset, second: Offset) -> bool {
        let is_fixed = |offset| matches!(offset, Offset::Constant(_));
        (pair.is_in_step || is_fixed(first) || is_fixed(second))
            && certainly_differ(&self.pool, first, second)
    }

    /// The objects that two pointers were read from, if that may have been at one offset.
    fn holders_if_at_one_offset(&self, pair: Pair) -> Option<[Object<'t>; 2]> {
        let [first, second] = pair.pointers.map(|it| self.lineage.places.get(&it));
        let (&(one, offset), &(other, other_offset)) = (first?, second?);
        (!self.are_apart(pair, offset, other_offset)).then_some([one, other])
    }

    fn parents(&self, pointer: Term) -> Option<Vec<Term>> {
        if let Some([_, then, otherwise]) = self.pool.parts(pointer, Op::Ite) {
            return Some(vec![then, otherwise]);
        }
        let Some(descent) = self.lineage.descents.get(&pointer) else {
            return Some(self.computed_from(pointer)).filter(|it| !it.is_empty());
        };
        Some(match descent {
            &Descent::Faded(original) => vec![original],
            Descent::Carried(carried) => carried.inputs.iter().flatten().copied().collect(),
            Descent::Read { candidates, .. } => candidates.iter().map(|it| it.pointer).collect(),
            Descent::Lost(Makings { pointers, holders }) => {
                let histories =
                    holders.iter().map(|&it| self.lineage.history.get(&self.ancestor(it)));
                let read = histories.flatten().flatten().filter(|it| it.by == Use::Load);
                pointers.iter().copied().chain(read.map(|it| it.pointer)).collect()
            }
        })
    }

    /// The pairs that two pointers can come from, if one event chose both.
    fn joint_parents(&self, pair: Pair) -> Option<Vec<[Term; 2]>> {
        let [first, second] = pair.pointers;
        if let Some([condition, a, b]) = self.pool.parts(first, Op::Ite)
            && let Some([same, c, d]) = self.pool.parts(second, Op::Ite)
        {
            return (condition == same).then(|| vec![[a, c], [b, d]]);
        }
        match (self.lineage.descents.get(&first)?, self.lineage.descents.get(&second)?) {
            (Descent::Carried(a), Descent::Carried(b))
                if a.is_even == b.is_even && a.inputs.len() == b.inputs.len() =>
            {
                Some(a.inputs.iter().zip(&b.inputs).filter_map(|(&a, &b)| Some([a?, b?])).collect())
            }
            (
                Descent::Read { object, offset, candidates },
                Descent::Read { object: same, offset: other, candidates: others },
            ) if object == same && self.are_apart(pair, *offset, *other) => {
                // One store fills several elements only if its own index varies. The fields that
                // one unknown call fills are of unrelated origin, as those of an argument are.
                let is_repeated = |held: &Held| {
                    let Offset::Variable(index) = held.offset else { return false };
                    // An allocation that is younger than the index is made anew in each turn.
                    let is_fresh = self.lineage.allocations.contains(&held.pointer)
                        && self.unknowns_in([index]).iter().all(|&it| it < held.pointer);
                    held.by != Use::Unknown && !is_fresh
                };
                let mut pairs = Vec::new();
                for a in candidates {
                    let apart = others.iter().filter(|b| a.offset != b.offset || is_repeated(a));
                    pairs.extend(apart.map(|b| [a.pointer, b.pointer]));
                }
                Some(pairs)
            }
            _ => None,
        }
    }
}
