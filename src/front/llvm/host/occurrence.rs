//! Finds which of the cases that a launch is proved for were seen to occur.
//!
//! A proof covers every entry of a table, both orders of two buffers that a loop swaps, and every
//! exception. A fault may be confirmed only in a case that the host does reach:
//!
//! ```text
//! int sizes[] = {32, 64, 256};
//! for (int i = 0; i < 2; i++) k<<<1, sizes[i]>>>();     256 never occurs
//! ```
//!
//! Nothing here changes what is proved.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Site;
use super::counters::CountedLoop;
use super::memory::{Object, Source, World};
use super::options::Setting;
use crate::ir::{Op, Term};

/// The most turns of a loop that are run one by one.
const MAX_TURNS: u64 = 65;

#[derive(Debug, Default)]
pub(super) struct Guesses<'t> {
    pub picks: Vec<Pick>,
    pub loops: Vec<Turns>,
    pub counted: Vec<CountedLoop>,
    pub settings: Vec<Setting>,
    /// For each cell that has been given an input, the latest one.
    pub stored_inputs: FxHashMap<(Object<'t>, u64), Term>,
    /// For each call of unknown code, whether it throws.
    pub exceptions: Vec<Term>,
    /// The numbers that functions of the program gave, which were not followed.
    pub answers: FxHashSet<Term>,
    /// The numbers of the types that handlers catch, which may not be thrown.
    pub handlers: FxHashSet<Term>,
}

/// An unknown that stands for any entry of a table.
#[derive(Debug)]
pub(super) struct Pick {
    pub value: Term,
    /// In bytes, as an integer.
    pub offset: Term,
    pub entry_size: u64,
    pub entries: u64,
}

/// One way round a loop.
#[derive(Clone, Debug)]
pub(super) struct Turns {
    pub is_even: Term,
    pub counters: Vec<Counter>,
    /// What holds at the end of a turn.
    pub path: Vec<Term>,
    /// How many of those conditions held before the loop.
    pub before: usize,
}

/// A number that each turn computes from its last value.
#[derive(Clone, Debug)]
pub(super) struct Counter {
    pub at_head: Term,
    pub first: Term,
    pub next: Term,
}

/// Values for some unknowns.
type Values = FxHashMap<Term, Term>;

impl<'t> World<'t> {
    pub fn unknowns_in(&self, terms: impl IntoIterator<Item = Term>) -> Vec<Term> {
        let mut found = Vec::new();
        self.pool.walk(terms, |term| {
            if matches!(self.pool.op(term), Op::Apply(_)) {
                found.push(term);
            }
            true
        });
        found
    }

    /// Keeps the guesses that were not seen to occur from confirming a fault.
    pub fn judge_guesses(&mut self, sites: &mut [Site<'t>]) {
        let Guesses { picks, loops, exceptions, answers, handlers, .. } =
            std::mem::take(&mut self.guesses);
        let conditions = self.conditions_by_unknown(sites);
        for turns in &loops {
            let mut both = self.first_turns(turns, 2);
            let own = turns.counters.iter().filter_map(|it| conditions.get(&it.at_head));
            let own: Vec<Term> = own.flatten().copied().collect();
            if both.len() < 2 || !both.iter_mut().all(|it| self.allows(&own, it)) {
                let Op::Apply(symbol) = self.pool.op(turns.is_even) else { continue };
                self.symbols[symbol].source = Source::Unread;
            }
        }
        for pick in &picks {
            let mut indices = self.indices(pick, &loops);
            for site in sites.iter_mut() {
                if !self.picks_every_entry(pick, &mut indices, &site.path)
                    || self.shares_index(pick, &picks, site)
                {
                    site.restricted.insert(pick.value);
                }
            }
        }
        let never = self.pool.bool(false);
        let mut calm: Values = exceptions.iter().map(|&throws| (throws, never)).collect();
        for site in sites {
            site.restricted.extend(&exceptions);
            let is_caught = |&it: &Term| {
                self.pool
                    .parts::<2>(it, Op::Eq)
                    .is_some_and(|sides| sides.iter().any(|it| handlers.contains(it)))
            };
            site.is_supposed |= site.path.iter().any(is_caught);
            site.is_supposed |= self.may_be_closed(&site.path);
            site.is_supposed |= self.needs_an_answer(&site.path, &answers);
            site.is_supposed |=
                site.path.iter().any(|&it| self.pool.substitute(it, &mut calm) == never);
        }
    }

    /// For each unknown, the conditions on the way to any launch that speak of it.
    fn conditions_by_unknown(&self, sites: &[Site]) -> FxHashMap<Term, Vec<Term>> {
        let all: IndexSet<Term> = sites.iter().flat_map(|it| &it.path).copied().collect();
        let mut found = FxHashMap::<Term, Vec<Term>>::default();
        for condition in all {
            for unknown in self.unknowns_in([condition]) {
                found.entry(unknown).or_default().push(condition);
            }
        }
        found
    }

    /// Whether a launch also gets the index of a pick, or another entry that it chooses. The pick
    /// is then not free to be any entry.
    fn shares_index(&self, pick: &Pick, picks: &[Pick], site: &Site<'t>) -> bool {
        let passed = self.unknowns_in(site.passed());
        let others = picks.iter().filter(|it| it.value != pick.value && passed.contains(&it.value));
        let mut tied = self.unknowns_in(others.map(|it| it.offset));
        tied.extend(passed.iter().filter(|&&it| !self.is_unread(it)));
        self.unknowns_in([pick.offset]).iter().any(|it| tied.contains(it))
    }

    /// Whether a path is closed for some result of a call that was not followed.
    fn needs_an_answer(&mut self, path: &[Term], answers: &FxHashSet<Term>) -> bool {
        let mut asked = self.unknowns_in(path.iter().copied());
        asked.retain(|it| answers.contains(it));
        asked.into_iter().any(|answer| {
            [0, 1].into_iter().any(|value| {
                let value = self.pool.constant(self.pool.sort(answer), value);
                let mut values = Values::from_iter([(answer, value)]);
                path.iter().any(|&condition| {
                    let fixed = self.pool.substitute(condition, &mut values);
                    self.pool.is(fixed, 0)
                })
            })
        })
    }

    /// Whether the conditions that speak of these unknowns hold, or are up to the inputs.
    fn allows(&mut self, path: &[Term], values: &mut Values) -> bool {
        let conditions: Vec<Term> = path.iter().flat_map(|&it| self.pool.conjuncts(it)).collect();
        conditions.into_iter().all(|condition| {
            let fixed = self.pool.substitute(condition, values);
            fixed == condition || !(self.pool.is(fixed, 0) || self.is_unread(fixed))
        })
    }

    /// The counters in each of the first turns that the loop is seen to start.
    fn first_turns(&mut self, turns: &Turns, most: u64) -> Vec<Values> {
        let mut values: Values = turns.counters.iter().map(|it| (it.at_head, it.first)).collect();
        let tested = self.unknowns_in(turns.path.iter().copied());
        let is_counted = turns.counters.iter().any(|it| tested.contains(&it.at_head));
        let mut found = vec![values.clone()];
        while is_counted && (found.len() as u64) < most && self.allows(&turns.path, &mut values) {
            let step = |it: &Counter| (it.at_head, self.pool.substitute(it.next, &mut values));
            values = turns.counters.iter().map(step).collect();
            found.push(values.clone());
        }
        found
    }

    /// Every value of a term of a loop's counter, if the loop is seen to end after a few turns.
    pub fn all_values(&mut self, term: Term) -> Option<Vec<Term>> {
        let &[index] = &self.unknowns_in([term])[..] else { return None };
        let counts = |turns: &&Turns| turns.counters.iter().any(|it| it.at_head == index);
        let turns = self.guesses.loops.iter().find(counts)?.clone();
        let mut all = self.first_turns(&turns, MAX_TURNS);
        let mut last = all.pop()?;
        let ends = turns.path.iter().any(|&condition| {
            let fixed = self.pool.substitute(condition, &mut last);
            self.pool.is(fixed, 0)
        });
        ends.then(|| all.iter_mut().map(|values| self.pool.substitute(term, values)).collect())
    }

    /// Whether the conditions that speak of one unknown alone were not seen to hold together.
    fn may_be_closed(&mut self, path: &[Term]) -> bool {
        let mut by_unknown = IndexMap::<Term, Vec<Term>>::new();
        for condition in path.iter().flat_map(|&it| self.pool.conjuncts(it)).collect::<Vec<_>>() {
            if let [unknown] = self.unknowns_in([condition])[..]
                && self.pool.sort(unknown).width() > 0
            {
                by_unknown.entry(unknown).or_default().push(condition);
            }
        }
        by_unknown.into_iter().any(|(unknown, conditions)| {
            let all = self.pool.all(conditions);
            !self.likely_values(all).into_iter().any(|value| {
                let value = self.pool.constant(self.pool.sort(unknown), value);
                let fixed = self.pool.substitute(all, &mut Values::from_iter([(unknown, value)]));
                !self.pool.is(fixed, 0)
            })
        })
    }

    /// Small numbers, powers of two, and the neighbours of a condition's constants.
    fn likely_values(&self, condition: Term) -> Vec<i128> {
        let mut found = Vec::from_iter((0..8).chain((3..31).map(|it| 1 << it)).chain([-1]));
        self.pool.walk([condition], |term| {
            if let Some(value) = self.pool.value(term).and_then(|it| i128::try_from(it).ok()) {
                found.extend([value.saturating_sub(1), value, value.saturating_add(1)]);
            }
            true
        });
        found
    }

    /// Some values that the index is seen to take.
    fn indices(&mut self, pick: &Pick, loops: &[Turns]) -> Vec<Values> {
        let &[index] = &self.unknowns_in([pick.offset])[..] else { return Vec::new() };
        if !self.is_unread(index) {
            let sort = self.pool.sort(index);
            let fix = |value| Values::from_iter([(index, self.pool.constant(sort, value))]);
            return (0..pick.entries).map(fix).collect();
        }
        let counts = |turns: &&Turns| turns.counters.iter().any(|it| it.at_head == index);
        let turns = loops.iter().find(counts);
        turns.map(|turns| self.first_turns(turns, pick.entries)).unwrap_or_default()
    }

    fn picks_every_entry(&mut self, pick: &Pick, indices: &mut [Values], path: &[Term]) -> bool {
        let mut offsets = FxHashSet::default();
        for values in indices {
            if self.allows(path, values) {
                offsets.insert(self.pool.substitute(pick.offset, values));
            }
        }
        (0..pick.entries).all(|entry| offsets.contains(&self.pool.int(entry * pick.entry_size)))
    }
}
