//! Holds a run to the facts that its kernel states of tables.
//!
//! A fact is about the entries that are read, so it is checked on those, when the run is over. Only
//! that check is trusted. The entries that a test input does not list are chosen so that it is
//! likely to pass.

use std::collections::{BTreeMap, BTreeSet};

use dashu_int::IBig;

use super::evaluate::{Evaluator, Frame};
use super::value::Value;
use super::{Source, TestInput};
use crate::ir::{IntegerTable, Kernel, ObjectId, Property, Sort, TableFact, eval};

/// Numbers by their offsets in bytes.
type Entries = BTreeMap<IBig, IBig>;

/// A fact with the values of its operands.
struct Fact {
    about: TableFact,
    bounds: Option<[IBig; 2]>,
    length: Option<IBig>,
}

#[derive(Default)]
pub(super) struct Tables {
    facts: Vec<Fact>,
    /// The first contents that the run has read, as unsigned numbers.
    read: BTreeMap<ObjectId, Entries>,
    /// An operand has a value that we cannot vouch for.
    is_tainted: bool,
}

impl Evaluator<'_> {
    pub fn evaluate_table_facts(&mut self) {
        let mut tables = Tables::default();
        for stated in &self.program.table_facts {
            let mut number = |term| {
                let value = self.value(term, &Frame::default());
                tables.is_tainted |= value.real().is_none();
                value.number().clone()
            };
            let (bounds, length) = (stated.bounds.map(|it| it.map(&mut number)), stated.length);
            let length = length.map(number);
            tables.facts.push(Fact { about: stated.fact, bounds, length });
        }
        self.tables = tables;
        self.trace.clear();
    }
}

fn number(table: IntegerTable, bits: &IBig) -> IBig {
    let sort = Sort::Bv(8 * table.size);
    let bits = eval::wrap(bits.clone(), sort);
    if table.signed { eval::signed(&bits, sort) } else { bits }
}

impl Fact {
    fn holds(&self, read: &BTreeMap<ObjectId, Entries>) -> bool {
        let TableFact { table, property, lengths } = self.about;
        let counts = |at: &IBig| {
            self.length.as_ref().is_none_or(|end| *at >= IBig::ZERO && *at < end * table.size)
        };
        let entries = read.get(&table.object).into_iter().flatten().filter(|(at, _)| counts(at));
        let mut values = Vec::from_iter(entries.clone().map(|(_, bits)| number(table, bits)));
        if property == Property::InjectiveOrNegative {
            values.retain(|value| *value >= IBig::ZERO);
        }
        match (property, &self.bounds, lengths) {
            (_, Some([low, high]), _) => values.iter().all(|value| low <= value && value < high),
            (_, _, Some(lengths)) => {
                let run = |((at, _), start): ((&IBig, _), IBig)| {
                    let bits = read.get(&lengths.object)?.get(&(at / table.size * lengths.size))?;
                    Some([start.clone(), start + number(lengths, bits)])
                };
                let mut runs = Vec::from_iter(entries.zip(values).filter_map(run));
                runs.retain(|[start, end]| start < end);
                runs.sort();
                runs.array_windows().all(|[[_, end], [start, _]]| end <= start)
            }
            (Property::Sorted, ..) => values.is_sorted(),
            _ => BTreeSet::from_iter(&values).len() == values.len(),
        }
    }
}

impl Tables {
    fn of(&self, object: ObjectId) -> impl Iterator<Item = &Fact> {
        self.facts.iter().filter(move |fact| fact.about.table.object == object)
    }

    fn has(&self, object: ObjectId) -> bool {
        self.facts.iter().flat_map(|fact| fact.about.tables()).any(|it| it.object == object)
    }

    pub fn note_read(&mut self, object: ObjectId, at: &IBig, value: &Value) {
        if self.has(object) {
            self.read.entry(object).or_default().insert(at.clone(), value.number().clone());
        }
    }

    pub fn hold(&self, kernel: &Kernel) -> bool {
        let is_read = |fact: &&Fact| self.read.contains_key(&fact.about.table.object);
        let holds = |fact: &Fact| fact.about.fits(kernel) && fact.holds(&self.read);
        !self.is_tainted && self.facts.iter().filter(is_read).all(holds)
    }

    /// A value for the entry at the byte `at`, which the test input does not list. It would get
    /// `usual` if there were no facts.
    pub fn choose(&self, object: ObjectId, at: &IBig, usual: IBig, input: &TestInput) -> IBig {
        // A run of no cells overlaps no other.
        if self.facts.iter().any(|it| it.about.lengths.is_some_and(|it| it.object == object)) {
            return IBig::ZERO;
        }
        let Some(any) = self.of(object).next().map(|it| it.about.table) else { return usual };
        let has = |property| self.of(object).any(|fact| fact.about.property == property);
        let (size, bounds) = (any.size, self.of(object).find_map(|it| it.bounds.as_ref()));
        let low = bounds.map_or(IBig::ZERO, |[low, _]| low.clone());
        let mut listed = Entries::new();
        for (key, bits) in input.values.iter().filter(|it| it.0.source == Source::Initial(object)) {
            listed.extend(key.at.first().map(|at| (at / size, number(any, bits))));
        }
        let index = at / size;
        let is_injective = has(Property::Injective) || has(Property::InjectiveOrNegative);
        let value = if has(Property::Sorted) {
            let step = u8::from(is_injective);
            match listed.range(..&index).next_back().or(listed.first_key_value()) {
                Some((near, value)) => value + (&index - near) * step,
                None => &low + index,
            }
        } else if is_injective {
            // The unlisted entries take the unlisted values, in order.
            let earlier = listed.keys().filter(|&it| *it >= IBig::ZERO && *it < index).count();
            let taken = BTreeSet::from_iter(listed.values().filter(|&value| *value >= low));
            let skip = |value: IBig, taken: &IBig| if *taken <= value { value + 1 } else { value };
            taken.into_iter().fold(&low + index - earlier, skip)
        } else {
            number(any, &usual)
        };
        let value =
            bounds.map_or(value.clone(), |[low, high]| value.min(high - 1).max(low.clone()));
        eval::wrap(value, Sort::Bv(8 * size))
    }
}
