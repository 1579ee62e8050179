//! Relates the entries that a query reads from a table that is injective or sorted, or whose
//! runs are disjoint. Trusted.
//!
//! ```text
//! out[order[i]] = x;        entry(i1, v1) && entry(i2, v2) && v1 == v2  ==>  i1 == i2
//! ```
//!
//! Each `entry` of the summary becomes a boolean of its own, which the thread's facts make true if
//! it has read that entry. The laws hold if the others are false, so they exclude no execution, and
//! the query needs no quantifier.

use rustc_hash::FxHashSet;

use crate::ir::{FunctionId, Op, Pool, Property, Sort, TableFact, Term};
use crate::prove::encode::builder::Builder;

/// The most entries of one table that are compared with each other.
const MAX_ENTRIES: usize = 16;

/// All its terms are the query's.
#[derive(Clone, Copy)]
pub(in crate::prove) struct Entry {
    /// The summary's symbol for the entries that one fact is about.
    symbol: FunctionId,
    fact: TableFact,
    at: Term,
    value: Term,
    /// Of the run that it starts.
    length: Term,
    is_read: Term,
}

/// The boolean that says whether an entry is read.
pub(in crate::prove) fn entry(
    builder: &mut Builder,
    symbol: FunctionId,
    fact: TableFact,
    [at, value, length]: [Term; 3],
) -> Term {
    let is_same = |it: &&Entry| (it.symbol, it.at, it.value) == (symbol, at, value);
    if let Some(known) = builder.entries.iter().find(is_same) {
        return known.is_read;
    }
    let is_read = builder.fresh(Sort::Bool);
    builder.entries.push(Entry { symbol, fact, at, value, length, is_read });
    is_read
}

/// `facts` are the query's. An entry that they do not use is left out.
pub(in crate::prove) fn relate_entries(builder: &mut Builder, facts: &[Term]) {
    let mut used = FxHashSet::default();
    builder.terms.walk(facts.iter().copied(), |term| used.insert(term));
    let mut earlier: Vec<Entry> = Vec::new();
    for entry in std::mem::take(&mut builder.entries) {
        let others = Vec::from_iter(earlier.iter().filter(|it| it.symbol == entry.symbol).copied());
        let is_used = used.contains(&entry.value) || builder.terms.value(entry.value).is_some();
        if !is_used || others.len() == MAX_ENTRIES {
            continue;
        }
        for other in others {
            let terms = &mut builder.terms;
            let are_read = terms.and(entry.is_read, other.is_read);
            for law in laws(entry, other, terms) {
                let law = builder.terms.implies(are_read, law);
                builder.assert(law);
            }
        }
        earlier.push(entry);
    }
}

/// What holds of two entries of one table, if both are read.
fn laws(first: Entry, second: Entry, terms: &mut Pool) -> Vec<Term> {
    let (signed, are_one) = (first.fact.table.signed, terms.eq(first.at, second.at));
    let both_ways = [(first, second), (second, first)];
    match first.fact.property {
        Property::Injective | Property::InjectiveOrNegative => {
            let are_equal = terms.eq(first.value, second.value);
            vec![terms.implies(are_equal, are_one)]
        }
        Property::Sorted => Vec::from(both_ways.map(|(a, b)| {
            let is_less =
                terms.binary(if signed { Op::SignedLess } else { Op::Less }, a.value, b.value);
            let is_earlier = terms.less(a.at, b.at);
            terms.implies(is_less, is_earlier)
        })),
        Property::Disjoint => {
            let (zero, mut overlap) = (terms.int(0), Vec::new());
            for (a, b) in both_ways {
                let [start, other] = [a, b].map(|it| terms.as_int(it.value, signed));
                let end = terms.binary(Op::Add, start, a.length);
                overlap.extend([terms.less(zero, a.length), terms.less(other, end)]);
            }
            let overlap = terms.all(overlap);
            vec![terms.implies(overlap, are_one)]
        }
        Property::Bounded => Vec::new(),
    }
}
