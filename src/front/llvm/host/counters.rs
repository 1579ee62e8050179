//! Finds the loops that count up or down to a bound, which keep no value of it from a launch.
//!
//! ```text
//! for (int i = 0; i < n; i++) a[i] = 0;          ends for every n
//! for (int i = 0; i < n; i++) k<<<1, 1>>>(n);    runs for every n above 0
//! for (int i = 2; i < 9; i++) k<<<1, 1>>>(i);    i is each of 2 to 8
//! ```
//!
//! # Why it is sound
//!
//! A proof is told two things of a launch inside such a loop. The loop's test held in the first
//! turn, since the one way round needs it. And a counter that goes up by 1 while it is below a bound
//! cannot wrap, so it is at least its first value. The rest only says what a witness may choose.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Site;
use super::memory::World;
use super::occurrence::{Counter, Turns};
use crate::ir::{Op, Term};

/// A loop whose head reads a counter and compares it with a bound that no turn changes.
#[derive(Debug)]
pub(super) struct CountedLoop {
    /// Tells the loop from others, and is older than each unknown of a turn.
    is_even: Term,
    counter: Counter,
    bound: Term,
    goes_on: Term,
    /// The other conditions on the way round.
    rest: Vec<Term>,
}

/// What the counted loops on the way to a launch leave to a witness.
#[derive(Clone, Debug, Default)]
pub(super) struct Counting {
    /// For some conditions of the path, what they still ask once the loops have had their turns.
    pub residues: FxHashMap<Term, Term>,
    /// The counters that take each value that the path allows, if these unknowns do.
    pub counters: FxHashMap<Term, Vec<Term>>,
}

impl<'t> World<'t> {
    /// `path` holds the conditions of one turn.
    pub fn counted_loop(
        &mut self,
        is_even: Term,
        counter: Counter,
        path: &[Term],
    ) -> Option<CountedLoop> {
        let (&goes_on, rest) = path.split_first()?;
        let test = self.pool.parts(goes_on, Op::Not).map_or(goes_on, |[it]| it);
        let [low, high] =
            self.pool.parts(test, Op::SignedLess).or_else(|| self.pool.parts(test, Op::Less))?;
        let is_low = self.unresized(low) == counter.at_head;
        let (own, bound) = if is_low { (low, high) } else { (high, low) };
        let is_counted = self.unresized(own) == counter.at_head
            && self.unknowns_in([bound]).iter().all(|&it| it < is_even)
            && (self.step(&counter)? > 0) == (is_low == (test == goes_on));
        is_counted.then(|| CountedLoop { is_even, counter, bound, goes_on, rest: rest.to_vec() })
    }

    /// A number before it was made wider.
    fn unresized(&self, mut term: Term) -> Term {
        while let (Op::ZeroExtend | Op::SignExtend, &[inner]) =
            (self.pool.op(term), self.pool.operands(term))
        {
            term = inner;
        }
        term
    }

    /// What each turn adds, if that is a constant other than 0.
    pub fn step(&mut self, &Counter { at_head, next, .. }: &Counter) -> Option<i64> {
        let sort = self.pool.sort(at_head);
        let sample = self.pool.constant(sort, 64);
        let after = self.pool.substitute(next, &mut FxHashMap::from_iter([(at_head, sample)]));
        let step = i64::try_from(self.pool.value(after)?).ok()? - 64;
        let [up, down] = [step, -step].map(|it| self.pool.constant(sort, it));
        let sums = [
            self.pool.offset(at_head, step),
            self.pool.binary(Op::Sub, at_head, down),
            self.pool.no_signed_wrap(Op::Add, at_head, up),
            self.pool.no_signed_wrap(Op::Sub, at_head, down),
        ];
        (step != 0 && sums.contains(&next)).then_some(step)
    }

    pub fn explain_counters(&mut self, sites: &mut [Site<'t>]) {
        let mut loops = std::mem::take(&mut self.guesses.counted);
        let mut ways_round = FxHashMap::<Term, usize>::default();
        for turns in &self.guesses.loops {
            *ways_round.entry(turns.is_even).or_default() += 1;
        }
        loops.retain(|it| ways_round[&it.is_even] == 1);
        // The conditions that say no more than that a loop has ended. An inner loop comes first.
        let (mut at_ends, mut ending) = (FxHashMap::default(), FxHashSet::default());
        let by_loop: FxHashMap<Term, &CountedLoop> =
            loops.iter().map(|it| (it.is_even, it)).collect();
        for at in 0..self.guesses.loops.len() {
            let Turns { is_even, ref path, before, .. } = self.guesses.loops[at];
            let (own, counted) =
                (path.get(before..).unwrap_or_default().to_vec(), by_loop.get(&is_even));
            let is_up_to_data = || {
                let tested = self.unknowns_in(own.iter().copied());
                tested.iter().all(|&it| it > is_even && self.is_unread(it))
            };
            if ways_round[&is_even] > 1 || !(counted.is_some() || is_up_to_data()) {
                continue;
            }
            let mut ends = vec![self.any_way_out(&own)];
            if let Some(counted) = counted.filter(|it| self.reaches_bound(it, &at_ends)) {
                ends.push(self.pool.not(counted.goes_on));
                ending.insert(is_even);
            }
            for end in
                ends.into_iter().filter(|&it| self.pool.value(it).is_none()).collect::<Vec<_>>()
            {
                let negated = self.pool.parts(end, Op::Not);
                at_ends.insert(negated.map_or(end, |[it]| it), self.pool.bool(negated.is_none()));
            }
        }
        for site in sites {
            for condition in self.conjuncts_of(&site.path) {
                let residue = self.pool.substitute(condition, &mut at_ends);
                if residue != condition && !self.pool.is(residue, 0) {
                    site.counting.residues.insert(condition, residue);
                }
            }
            for counted in &loops {
                self.explain_turns(counted, ending.contains(&counted.is_even), site);
            }
        }
    }

    /// The condition under which the walk goes on after a loop, if each way out of it leads there.
    fn any_way_out(&mut self, way_round: &[Term]) -> Term {
        way_round.iter().rev().fold(self.pool.bool(false), |later, &stays| {
            let (now, later) = (self.pool.not(stays), self.pool.and(stays, later));
            self.pool.or(now, later)
        })
    }

    pub fn conjuncts_of(&self, path: &[Term]) -> Vec<Term> {
        path.iter().flat_map(|&it| self.pool.conjuncts(it)).collect()
    }

    /// Whether nothing but an input of the same turn can keep a turn from being completed.
    fn reaches_bound(&mut self, counted: &CountedLoop, at_ends: &FxHashMap<Term, Term>) -> bool {
        if counted.rest.is_empty() {
            return true;
        }
        let rest = self.pool.all(counted.rest.iter().copied());
        let rest = self.pool.substitute(rest, &mut at_ends.clone());
        let is_picked = |it| self.guesses.picks.iter().any(|pick| pick.value == it);
        !self.pool.is(rest, 0)
            && !self.is_unread(rest)
            && self.unknowns_in([rest]).into_iter().all(|it| it > counted.is_even && !is_picked(it))
    }

    /// For a launch inside the loop.
    fn explain_turns(&mut self, counted: &CountedLoop, ends: bool, site: &mut Site<'t>) {
        let CountedLoop { counter: Counter { at_head, first, .. }, goes_on, bound, .. } = *counted;
        let Some(at) = site.path.iter().position(|&it| it == goes_on) else { return };
        let passed = self.unknowns_in(site.passed().filter(|&it| !self.may_be_pointer(it)));
        let residue = |it| *site.counting.residues.get(&it).unwrap_or(&it);
        let later = self.conjuncts_of(&site.path[at + 1..]).into_iter().map(residue);
        let mut tested = self.unknowns_in(later);
        tested.retain(|&it| self.is_unread(it) && !site.counting.counters.contains_key(&it));
        let always = self.pool.bool(true);
        let starts = self.pool.substitute(goes_on, &mut FxHashMap::from_iter([(at_head, first)]));
        site.path.extend((starts != always).then_some(starts));
        if !passed.contains(&at_head) {
            site.counting.residues.extend(tested.is_empty().then_some((goes_on, always)));
            return;
        }
        let order = self.pool.op(goes_on);
        if order == Op::Not
            || self.pool.operands(goes_on) != [at_head, bound]
            || self.step(&counted.counter) != Some(1)
        {
            return;
        }
        let needed = self.unknowns_in([first, bound]);
        if ends
            && tested.iter().all(|&it| it == at_head)
            && !needed.iter().any(|&it| self.is_unread(it))
        {
            site.counting.counters.insert(at_head, needed);
            // Any other bound that the kernel does not get keeps a witness from choosing the counter.
            let is_unbounded = self.may_be_large(bound, goes_on, &site.path);
            site.counting.residues.extend(is_unbounded.then_some((goes_on, always)));
        }
        site.path.push(self.pool.at_most(order, first, at_head));
    }

    /// Whether a bound is an input of its own, which no other condition keeps small.
    fn may_be_large(&mut self, bound: Term, goes_on: Term, path: &[Term]) -> bool {
        let sort = self.pool.sort(bound);
        let largest = self.pool.constant(sort, (1u128 << (sort.width() - 1)) - 1);
        let mut values = FxHashMap::from_iter([(bound, largest)]);
        matches!(self.pool.op(bound), Op::Apply(_))
            && self.conjuncts_of(path).into_iter().filter(|&it| it != goes_on).all(|condition| {
                let fixed = self.pool.substitute(condition, &mut values);
                fixed == condition || self.pool.is(fixed, 1)
            })
    }
}
