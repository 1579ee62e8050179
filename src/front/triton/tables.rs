//! The contents of the integer tensors that addresses depend on. Trusted.
//!
//! A launch is read in up to three ways, from the one that says most to the one that is easiest to
//! refute. Each allows the recorded contents, so a proof of any covers the recorded launch.

use std::rc::Rc;

use dashu_int::IBig;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::elements::unknown;
use super::lower::{ID, Lowering};
use crate::ir::{
    Assumption, Fill, FillSize, FunctionId, ObjectId, Op, Pool, PreconditionOrigin, Sort, Term,
};

/// A table with more runs is not spelt out. With more than a few, its facts are tried first.
const MAX_RUNS: usize = 4096;
const FEW_RUNS: usize = 32;
/// The most programs for which an offset is worked out one by one.
const MAX_PROGRAMS: i64 = 4096;
/// Fewer entries than this make no run with a slope.
const LEAST_SLOPED: usize = 4;
/// A table may repeat this many values, which mark unused entries, and still count as injective.
const MAX_MARKERS: usize = 2;
/// The most counters whose first values are given one by one.
const MAX_COUNTERS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Contents {
    Any,
    /// Any that have the least and the greatest entry of the recorded ones, and repeat no others.
    Alike,
    Recorded,
}

#[derive(Default)]
pub(super) struct Tables {
    /// By storage and by the bits of an entry.
    all: IndexMap<(usize, u32), Table>,
    /// Recorded contents matter to the kernel.
    pub are_needed: bool,
    pub are_irregular: bool,
}

struct Table {
    /// From an offset in bytes to the entry there, and back.
    entry: FunctionId,
    offset: FunctionId,
    /// Signed. Empty if they were not recorded.
    values: Rc<[i128]>,
    /// They have been left to the facts about them.
    is_summed_up: bool,
}

/// Entries that rise or fall evenly.
struct Run {
    start: usize,
    first: i128,
    slope: i128,
}

fn decode(bytes: &[u8], size: usize) -> Vec<i128> {
    let value = |entry| i128::try_from(IBig::from_le_bytes(entry)).expect("an entry is short");
    bytes.chunks_exact(size).map(value).collect()
}

fn runs(values: &[i128]) -> Vec<Run> {
    let (mut runs, mut start) = (Vec::new(), 0);
    while let Some(&first) = values.get(start) {
        let length = |slope| {
            (0..).zip(&values[start..]).take_while(|&(at, &it)| it == first + at * slope).count()
        };
        let slope = values.get(start + 1).map_or(0, |next| next - first);
        let slope = if length(slope) >= LEAST_SLOPED { slope } else { 0 };
        runs.push(Run { start, first, slope });
        start += length(slope);
    }
    runs
}

/// A search through the runs, for a key that is inside them. Entries are `step` apart.
fn look_up(terms: &mut Pool, runs: &[Run], key: Term, step: u32, sort: Sort) -> Term {
    if let [Run { start, first, slope }] = *runs {
        let position = terms.quotient(key, step);
        let rise = terms.times(position, slope);
        let value = terms.offset(rise, first - slope * start as i128);
        return terms.make(Op::FromInt, sort, &[value]);
    }
    let (low, high) = runs.split_at(runs.len() / 2);
    let middle = terms.int(high[0].start * step as usize);
    let is_low = terms.less(key, middle);
    let [low, high] = [low, high].map(|half| look_up(terms, half, key, step, sort));
    terms.ite(is_low, low, high)
}

impl Lowering<'_> {
    /// What a storage that is never written holds at an offset.
    pub fn entry(&mut self, storage: usize, offset: Term, sort: Sort) -> Option<Term> {
        let bits = Some(sort.width()).filter(|&bits| bits > 0 && bits % 8 == 0)?;
        let name = self.name_of(storage);
        let table = self.tables.all.entry((storage, bits)).or_insert_with(|| {
            let bytes = self.launch.storages[storage].contents.as_deref().unwrap_or_default();
            let contents = format!("the contents of `{name}`");
            Table {
                entry: self.ir.declare(unknown(contents.clone(), vec![Sort::Int], sort)),
                offset: self.ir.declare(unknown(contents, vec![sort], Sort::Int)),
                values: decode(bytes, bits as usize / 8).into(),
                is_summed_up: false,
            }
        });
        let (any, values) = (self.ir.apply(table.entry, &[offset]), table.values.clone());
        self.tables.are_needed |= !values.is_empty();
        if values.is_empty() || self.contents == Contents::Any {
            return Some(any);
        }
        self.ir.trust(Assumption::RecordedContents(name));
        if let Some((program, entries)) = self.by_program(offset, &values, bits / 8) {
            let runs = runs(&entries);
            if runs.len() <= FEW_RUNS {
                return Some(look_up(&mut self.ir.terms, &runs, program, 1, sort));
            }
        }
        let (runs, end) = (runs(&values), values.len() as u32 * (bits / 8));
        self.tables.are_irregular |= runs.len() > FEW_RUNS;
        if runs.len() > if self.contents == Contents::Alike { FEW_RUNS } else { MAX_RUNS } {
            self.tables.all[&(storage, bits)].is_summed_up = true;
            return Some(any);
        }
        let terms = &mut self.ir.terms;
        let is_inside = terms.is_in_range(offset, 0, end);
        let value = look_up(terms, &runs, offset, bits / 8, sort);
        Some(terms.ite(is_inside, value, any))
    }

    /// If one of the program's ids decides an offset: that id, and the entry for each of its values.
    /// A table of tables, as for sequences of several lengths, is then no harder than one table.
    fn by_program(
        &mut self,
        offset: Term,
        values: &[i128],
        size: u32,
    ) -> Option<(Term, Vec<i128>)> {
        let ids = self.grid.group_id.map(|id| self.ir.apply(id, &[]));
        let terms = &mut self.ir.terms;
        let axis = (0..3).find(|&axis| terms.contains(offset, ids[axis]))?;
        let programs = Some(self.launch.grid[axis]).filter(|&it| it <= MAX_PROGRAMS)?;
        let entry = |program| {
            let mut fixed = FxHashMap::from_iter([(ids[axis], terms.constant(ID, program))]);
            let offset = terms.substitute(offset, &mut fixed);
            let offset = usize::try_from(terms.value(offset)?).ok()?;
            values.get(offset / size as usize).copied()
        };
        let entries = (0..programs).map(entry).collect::<Option<_>>()?;
        Some((terms.as_unsigned(ids[axis]), entries))
    }

    /// What the recorded contents say of the entries in these terms that are not spelt out.
    pub fn facts_of_entries(&mut self, roots: &[Term]) -> Term {
        let mut entries = Vec::new();
        if self.contents == Contents::Alike {
            self.ir.terms.walk(roots.iter().copied(), |term| {
                let op = self.ir.terms.op(term);
                let table = self.tables.all.values().find(|it| op == Op::Apply(it.entry));
                entries.extend(table.filter(|it| it.is_summed_up).map(|it| (term, it)));
                true
            });
        }
        let mut facts = Vec::new();
        for (entry, table) in entries {
            let found_at = self.ir.apply(table.offset, &[entry]);
            let terms = &mut self.ir.terms;
            let (offset, sort) = (terms.operands(entry)[0], terms.sort(entry));
            // Negative entries mostly mark something, and have a range of their own.
            let mut ranges = Vec::new();
            for is_negative in [true, false] {
                let values = table.values.iter().filter(|&&it| (it < 0) == is_negative);
                if let Some((&least, &greatest)) = values.clone().min().zip(values.max()) {
                    let [least, greatest] = [least, greatest].map(|it| terms.constant(sort, it));
                    let above = terms.at_most(Op::SignedLess, least, entry);
                    let below = terms.at_most(Op::SignedLess, entry, greatest);
                    ranges.push(terms.and(above, below));
                }
            }
            let mut own = vec![terms.any(ranges)];
            let mut counts = FxHashMap::<i128, usize>::default();
            table.values.iter().for_each(|&value| *counts.entry(value).or_default() += 1);
            let mut markers =
                Vec::from_iter(counts.into_iter().filter(|it| it.1 > 1).map(|it| it.0));
            markers.sort_unstable();
            if markers.len() <= MAX_MARKERS {
                // Any other value has one offset, which is a function of that value.
                let mut cases = vec![terms.eq(found_at, offset)];
                for marker in markers {
                    let marker = terms.constant(sort, marker);
                    cases.push(terms.eq(entry, marker));
                }
                own.push(terms.any(cases));
            }
            let end = table.values.len() as u32 * (sort.width() / 8);
            let (is_inside, own) = (terms.is_in_range(offset, 0, end), terms.all(own));
            facts.push(terms.implies(is_inside, own));
        }
        self.ir.terms.all(facts)
    }

    /// Gives locks and counters their first values. Says whether they are known.
    pub fn start_counters(&mut self, storage: usize, object: ObjectId) -> bool {
        let (stride, sort) = (self.ir.objects[object].stride, self.ir.objects[object].sort.cell());
        let Some(bytes) = &self.launch.storages[storage].contents else { return false };
        let values = decode(bytes, stride as usize);
        let is_even = values.windows(2).all(|pair| pair[0] == pair[1]);
        if values.is_empty() || (!is_even && values.len() > MAX_COUNTERS) {
            return false;
        }
        self.tables.are_needed = true;
        if self.contents == Contents::Any {
            return true;
        }
        self.ir.trust(Assumption::RecordedContents(self.name_of(storage)));
        if is_even {
            let cell = crate::ir::eval::wrap(values[0].into(), sort);
            self.ir.objects[object].fill =
                Some(Fill { cell, size: FillSize::Bytes(bytes.len() as u64) });
            return true;
        }
        let initial = self.ir.initial(object);
        for (at, value) in (0..).zip(values) {
            let terms = &mut self.ir.terms;
            let (offset, value) = (terms.int(at * stride), terms.constant(sort, value));
            let cell = terms.select(initial, &[offset]);
            let holds = terms.eq(cell, value);
            self.ir.require(holds, PreconditionOrigin::Other);
        }
        true
    }
}
