//! Remembers the answers to recent queries. Trusted.
//!
//! A query has a pool of its own, which numbers terms and symbols as they are met. So the same
//! question is mostly the same query, whether it comes from another copy of an unrolled access,
//! another candidate for a precondition, or another instance of a template. The solvers give the
//! same answer to the same query at the same effort, so no result depends on what is remembered.

use std::hash::{Hash, Hasher};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use super::query::{Answer, Query};
use crate::base::budget::Effort;
use crate::ir::{Id, Term};

/// All is forgotten once the answers, and the values in their models, are this many.
const CAPACITY: usize = 200_000;

static MEMO: LazyLock<Mutex<Memo>> = LazyLock::new(Mutex::default);

#[derive(Default)]
struct Memo {
    answers: FxHashMap<Key, Solved>,
    size: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key([u8; blake3::OUT_LEN]);

/// An answer, and what it took.
#[derive(Clone)]
pub(super) struct Solved {
    pub answer: Answer,
    pub z3_calls: usize,
    /// Those of them that gave no answer.
    pub z3_failures: usize,
}

/// Collects what is hashed, for a stronger function than that of a table.
#[derive(Default)]
struct Bytes(Vec<u8>);

impl Hasher for Bytes {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        unreachable!("the bytes are read instead")
    }
}

impl Key {
    pub fn new(Query { terms, facts }: &Query, effort: Effort) -> Key {
        let mut bytes = Bytes::default();
        (effort as u8, facts).hash(&mut bytes);
        for term in (0..terms.len()).map(Term::new) {
            (terms.op(term), terms.sort(term), terms.operands(term)).hash(&mut bytes);
            terms.value(term).hash(&mut bytes);
        }
        Key(blake3::hash(&bytes.0).into())
    }

    pub fn recall(self) -> Option<Solved> {
        memo().answers.get(&self).cloned()
    }

    /// No limit may have touched the work.
    pub fn remember(self, solved: Solved) {
        let mut memo = memo();
        if memo.size > CAPACITY {
            *memo = Memo::default();
        }
        memo.size += 1 + if let Answer::Sat(model) = &solved.answer { model.0.len() } else { 0 };
        memo.answers.insert(self, solved);
    }
}

fn memo() -> MutexGuard<'static, Memo> {
    MEMO.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{FunctionId, Op, Sort};

    fn below(limit: u128, sort: Sort) -> Query {
        let mut query = Query::default();
        let x = query.terms.make(Op::Apply(FunctionId::new(0)), sort, &[]);
        let limit = query.terms.constant(sort, limit);
        query.facts.push(query.terms.less(x, limit));
        query
    }

    #[test]
    fn a_key_has_the_numbers_the_sorts_and_the_effort() {
        let key = Key::new(&below(4, Sort::Int), Effort::Quick);
        assert!(key == Key::new(&below(4, Sort::Int), Effort::Quick));
        assert!(key != Key::new(&below(4, Sort::Int), Effort::Full));
        assert!(key != Key::new(&below(4 + (1 << 64), Sort::Int), Effort::Quick));
        assert!(key != Key::new(&below(4, Sort::Bv(32)), Effort::Quick));
    }
}
