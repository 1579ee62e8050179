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
use crate::ir::{Kernel, ObjectId, Property, Sort, TableFact, eval};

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

impl Fact {
    fn number(&self, bits: &IBig) -> IBig {
        let sort = Sort::Bv(8 * self.about.size);
        let bits = eval::wrap(bits.clone(), sort);
        if self.about.signed { eval::signed(&bits, sort) } else { bits }
    }

    fn holds(&self, read: &Entries) -> bool {
        let counts = |at: &IBig| {
            self.length.as_ref().is_none_or(|end| *at >= IBig::ZERO && *at < end * self.about.size)
        };
        let entries = read.iter().filter(|(at, _)| counts(at));
        let mut values = Vec::from_iter(entries.map(|(_, bits)| self.number(bits)));
        if self.about.property == Property::InjectiveOrNegative {
            values.retain(|value| *value >= IBig::ZERO);
        }
        match (self.about.property, &self.bounds) {
            (_, Some([low, high])) => values.iter().all(|value| low <= value && value < high),
            (Property::Sorted, _) => values.is_sorted(),
            _ => BTreeSet::from_iter(&values).len() == values.len(),
        }
    }
}

impl Tables {
    fn of(&self, object: ObjectId) -> impl Iterator<Item = &Fact> {
        self.facts.iter().filter(move |fact| fact.about.object == object)
    }

    pub fn note_read(&mut self, object: ObjectId, at: &IBig, value: &Value) {
        if self.of(object).next().is_some() {
            self.read.entry(object).or_default().insert(at.clone(), value.number().clone());
        }
    }

    pub fn hold(&self, kernel: &Kernel) -> bool {
        !self.is_tainted
            && self.read.iter().all(|(&object, read)| {
                self.of(object).all(|fact| fact.about.fits(kernel) && fact.holds(read))
            })
    }

    /// A value for the entry at the byte `at`, which the test input does not list. It would get
    /// `usual` if there were no facts.
    pub fn choose(&self, object: ObjectId, at: &IBig, usual: IBig, input: &TestInput) -> IBig {
        let Some(any) = self.of(object).next() else { return usual };
        let has = |property| self.of(object).any(|fact| fact.about.property == property);
        let (size, bounds) = (any.about.size, self.of(object).find_map(|it| it.bounds.as_ref()));
        let low = bounds.map_or(IBig::ZERO, |[low, _]| low.clone());
        let mut listed = Entries::new();
        for (key, bits) in input.values.iter().filter(|it| it.0.source == Source::Initial(object)) {
            listed.extend(key.at.first().map(|at| (at / size, any.number(bits))));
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
            any.number(&usual)
        };
        let value =
            bounds.map_or(value.clone(), |[low, high]| value.min(high - 1).max(low.clone()));
        eval::wrap(value, Sort::Bv(8 * size))
    }
}
