//! Follows the variables that a loop over the program's options sets.
//!
//! ```text
//! int n = 64;
//! for (int i = 1; i < argc; i++)
//!   if (!strcmp(argv[i], "-n")) {
//!     n = atoi(argv[++i]);                 n == 64 || n >= 1, and the user chooses which
//!     if (n < 1) return 1;
//!   }
//! ```
//!
//! # Why it is sound
//!
//! Each way round the loop leaves the variable as it was, or gives it an input that has passed some
//! tests. So at the head it has its first value, or one that passes the tests of some way round.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::Site;
use super::memory::{Source, World};
use super::occurrence::Counter;
use crate::ir::{Op, Term};

/// The most choices that are looked into for one variable.
const MAX_CHOICES: usize = 256;

/// The most terms in what a launch is told of one variable. More might be left out of it.
const MAX_TERM: usize = 100;

/// What one way round a loop does to a variable.
#[derive(Debug)]
pub(super) struct Setting {
    pub at_head: Term,
    pub first: Term,
    /// For each input that it may be given, the tests of that, restated of `at_head`. `None` if it
    /// may be given anything else.
    pub tests: Option<Vec<Term>>,
}

/// One way round a loop.
pub(super) struct Round<'a> {
    /// It is older than each unknown of the turn.
    pub is_even: Term,
    pub path: &'a [Term],
    pub counters: &'a [Counter],
    /// What the other variables that the loop changes hold in the end.
    pub others: Vec<Term>,
}

impl<'t> World<'t> {
    /// The input that a number is, whole or cut to its low bits.
    pub fn as_input(&self, term: Term) -> Option<Term> {
        let input = match (self.pool.op(term), self.pool.operands(term)) {
            (Op::Extract(0), &[inner]) => inner,
            _ => term,
        };
        let is_input = matches!(self.pool.op(input), Op::Apply(_))
            && self.pool.sort(input).width() > 0
            && !self.is_unread(input)
            && !self.may_be_pointer(input);
        is_input.then_some(input)
    }

    /// See [`Setting::tests`]. `last` is the variable's value at the end of the turn.
    pub fn tests_of_inputs(
        &mut self,
        at_head: Term,
        last: Term,
        round: &Round,
    ) -> Option<Vec<Term>> {
        let (mut found, mut pending) = (Vec::new(), vec![(last, Vec::new())]);
        for _ in 0..MAX_CHOICES {
            let Some((value, chosen)) = pending.pop() else { return Some(found) };
            if let Some([condition, then, otherwise]) = self.pool.parts(value, Op::Ite) {
                pending.push((otherwise, [&chosen[..], &[self.pool.not(condition)]].concat()));
                pending.push((then, [&chosen[..], &[condition]].concat()));
            } else if value != at_head {
                found.push(self.tests_of(value, at_head, &chosen, round)?);
            }
        }
        None
    }

    /// `None` unless the user can have the variable take each value that passes them.
    fn tests_of(
        &mut self,
        value: Term,
        at_head: Term,
        chosen: &[Term],
        round: &Round,
    ) -> Option<Term> {
        let input = self.as_input(value).filter(|&it| it > round.is_even)?;
        let is_picked = self.guesses.picks.iter().any(|it| it.value == input);
        if is_picked || round.others.iter().any(|&it| self.may_hold(it, input)) {
            return None;
        }
        let mut conditions = self.conjuncts_of(chosen);
        let mut known = FxHashMap::default();
        for &condition in &conditions {
            let negated = self.pool.parts(condition, Op::Not);
            known.insert(negated.map_or(condition, |[it]| it), self.pool.bool(negated.is_none()));
        }
        for &condition in round.path {
            let left = self.pool.substitute(condition, &mut known);
            conditions.extend(self.pool.conjuncts(left));
        }
        let (tests, others): (Vec<Term>, Vec<Term>) =
            conditions.into_iter().partition(|&it| self.pool.contains(it, input));
        let is_users = |it: Term| {
            let is_fresh = it > round.is_even && !self.guesses.answers.contains(&it);
            let is_argc =
                matches!(self.pool.op(it), Op::Apply(it) if self.symbols[it].name == "argc");
            it != at_head && (is_fresh || is_argc)
        };
        if !self.unknowns_in(others.iter().copied()).into_iter().all(is_users) {
            return None;
        }
        let mut firsts = round.counters.iter().map(|it| (it.at_head, it.first)).collect();
        let starts = round.path.first().map(|&it| self.pool.substitute(it, &mut firsts));
        let tests = self.pool.all(tests);
        let tests = self.pool.substitute(tests, &mut FxHashMap::from_iter([(value, at_head)]));
        let is_plain = self.unknowns_in([tests]).iter().all(|&it| it == at_head);
        (is_plain && !starts.is_some_and(|it| self.pool.is(it, 0))).then_some(tests)
    }

    /// Whether a value is computed from an unknown, and not merely chosen by it.
    fn may_hold(&self, value: Term, unknown: Term) -> bool {
        let mut holds = false;
        self.pool.walk([value], |part| {
            holds |= part == unknown;
            part == value || self.pool.sort(part).width() > 0
        });
        holds
    }

    /// Makes an input of each such variable, and tells the launches that get it what it may be.
    pub fn explain_options(&mut self, sites: &mut [Site<'t>]) {
        let mut variables = IndexMap::<(Term, Term), Vec<Option<Vec<Term>>>>::new();
        for Setting { at_head, first, tests } in std::mem::take(&mut self.guesses.settings) {
            variables.entry((at_head, first)).or_default().push(tests);
        }
        for ((at_head, first), rounds) in variables {
            let Some(tests) = rounds.into_iter().collect::<Option<Vec<_>>>() else { continue };
            let (tests, is_first) = (tests.concat(), self.pool.eq(at_head, first));
            let fact = self.pool.any(tests.iter().copied().chain([is_first]));
            let mut size = 0;
            self.pool.walk([fact], |_| {
                size += 1;
                true
            });
            let is_plain = self.unknowns_in([fact]).iter().all(|&it| it == at_head);
            let Op::Apply(symbol) = self.pool.op(at_head) else { continue };
            if tests.is_empty() || !is_plain || size > MAX_TERM {
                continue;
            }
            self.symbols[symbol].source = Source::Input;
            for site in sites.iter_mut().filter(|_| !self.pool.is(fact, 1)) {
                let seen = self.unknowns_in(site.passed().chain(site.path.iter().copied()));
                if seen.contains(&at_head) {
                    site.path.push(fact);
                }
            }
        }
    }
}
