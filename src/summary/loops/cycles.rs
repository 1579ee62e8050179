//! Closed forms for the variables of pipelines: counts that only some iterations advance, and
//! indices that go round a ring. Trusted.
//!
//! ```text
//!               next                                in iteration k
//! by cases      if c then x + 1 else x              if c then first + k else first
//! threshold     if k < n then x + 1 else x          first + min(k, max(n, 0))
//! periodic      if x + 1 == 3 then 0 else x + 1     (first + k) mod 3
//! ```
//!
//! Here `c` and `n` do not change in the loop.
//!
//! # Why it is sound
//!
//! The first two are exact by induction on `k`. A periodic variable is run on constants until the
//! state comes back, and a formula is taken only if it gives every value that was seen.

use dashu_int::IBig;
use rustc_hash::FxHashMap;

use super::closed_forms::Solver;
use crate::ir::{Op, Pool, Sort, Term};
use crate::summary::Carried;
use crate::summary::linear::{Linear, convert};

/// The most conditions by which a recurrence is split.
const MAX_SPLITS: u32 = 4;
const MAX_PERIOD: usize = 32;
const MAX_TABLE: usize = 12;

impl Solver<'_> {
    /// An integer whose recurrence has a closed form for each value of the conditions that the loop
    /// does not change.
    pub(super) fn by_cases(&mut self, variable: Carried, unsolved: &[Carried]) -> Option<Term> {
        let is_integer = self.terms.sort(variable.value) == Sort::Int;
        is_integer.then(|| self.split(variable, unsolved, MAX_SPLITS))?
    }

    fn split(&mut self, variable: Carried, unsolved: &[Carried], splits: u32) -> Option<Term> {
        let conditions = conditions(self.terms, variable.next);
        let Some(&condition) = conditions.iter().find(|&&condition| !self.varies(condition)) else {
            return self.threshold(variable, *conditions.first()?);
        };
        let mut forms = Vec::new();
        for next in self.sides(variable.next, condition) {
            let side = Carried { next, ..variable };
            let form = self.linear(side).or_else(|| self.lagging(side, unsolved));
            forms.push(form.or_else(|| self.split(side, unsolved, splits.checked_sub(1)?))?);
        }
        Some(self.terms.ite(condition, forms[0], forms[1]))
    }

    /// A term where the condition holds, and where it does not.
    fn sides(&mut self, term: Term, condition: Term) -> [Term; 2] {
        [true, false].map(|value| {
            let mut known = FxHashMap::from_iter([(condition, self.terms.bool(value))]);
            self.terms.substitute_from(condition, term, &mut known)
        })
    }

    /// One step up to some iteration, and another from there on.
    fn threshold(&mut self, variable: Carried, condition: Term) -> Option<Term> {
        let Turn { iteration: turn, holds_before } = turn(self.terms, self.counter, condition)?;
        let [then, otherwise] =
            self.sides(variable.next, condition).map(|next| self.step(variable.value, next));
        let (early, late) = if holds_before { (then?, otherwise?) } else { (otherwise?, then?) };
        let terms = &mut *self.terms;
        let is_ahead = terms.less(self.counter, turn);
        let before = terms.ite(is_ahead, self.counter, turn);
        let after = terms.binary(Op::Sub, self.counter, before);
        let parts =
            [(before, early), (after, late)].map(|(n, step)| terms.binary(Op::Mul, n, step));
        Some(parts.into_iter().fold(variable.first, |sum, part| terms.binary(Op::Add, sum, part)))
    }

    /// A variable that goes through a cycle of constants, from its first value or from its second.
    pub(super) fn periodic(&mut self, variable: Carried, unsolved: &[Carried]) -> Option<Term> {
        let mut group = self.dependencies(variable.next, unsolved)?;
        group.retain(|member| member.value != variable.value);
        group.insert(0, variable);
        let terms = &mut *self.terms;
        let mut states: Vec<Vec<Term>> = Vec::new();
        let mut state: Vec<Term> = group.iter().map(|member| member.first).collect();
        let start = loop {
            if states.len() > MAX_PERIOD || state.iter().any(|&it| terms.value(it).is_none()) {
                return None;
            }
            if let Some(start) = states.iter().position(|earlier| *earlier == state) {
                break start;
            }
            let mut values =
                group.iter().map(|member| member.value).zip(state.iter().copied()).collect();
            let next =
                group.iter().map(|it| terms.substitute_from(self.counter, it.next, &mut values));
            states.push(std::mem::replace(&mut state, next.collect()));
        };
        let cycle: Vec<Term> = states[start..].iter().map(|state| state[0]).collect();
        // A table is worth its cases only for a parity, which a wait has to match.
        let has_tables = self.has_clocks && cycle.len() <= MAX_TABLE;
        let cycle_at = |terms: &mut Pool, cycle: &[Term], place| {
            formula_at(terms, cycle, place)
                .or_else(|| has_tables.then(|| table_at(terms, cycle, place)))
        };
        match start {
            0 => cycle_at(terms, &cycle, self.counter),
            1 => {
                let (zero, previous) = (terms.int(0), terms.offset(self.counter, -1));
                let (is_later, later) =
                    (terms.less(zero, self.counter), cycle_at(terms, &cycle, previous)?);
                Some(terms.ite(is_later, later, variable.first))
            }
            _ => None,
        }
    }
}

/// Where a condition changes, once and for all.
struct Turn {
    /// It is not negative.
    iteration: Term,
    holds_before: bool,
}

/// The turn of a comparison whose sides are linear in the counter.
fn turn(terms: &mut Pool, counter: Term, condition: Term) -> Option<Turn> {
    if let Some([opposite]) = terms.parts(condition, Op::Not) {
        let turn = turn(terms, counter, opposite)?;
        return Some(Turn { holds_before: !turn.holds_before, ..turn });
    }
    let (op @ (Op::Less | Op::SignedLess | Op::Eq), &[low, high]) =
        (terms.op(condition), terms.operands(condition))
    else {
        return None;
    };
    if !matches!(terms.sort(low), Sort::Int | Sort::Bv(_)) {
        return None;
    }
    let [low, high] = [low, high].map(|term| terms.as_int(term, op != Op::Less));
    let gap = terms.binary(Op::Sub, high, low);
    // The condition is `0 < rest + slope * k`.
    let mut rest = Linear::of(terms, gap);
    let slope = i32::try_from(rest.leaves.remove(&counter)?).ok()?;
    if rest.leaves.keys().any(|&leaf| terms.contains(leaf, counter)) {
        return None;
    }
    // An equation turns once only if it holds at the start.
    if op == Op::Eq {
        let holds_at_start = rest.leaves.is_empty() && rest.constant.is_zero();
        return holds_at_start.then(|| Turn { iteration: terms.int(1), holds_before: true });
    }
    let (zero, rest, pace) = (terms.int(0), rest.build(terms, Sort::Int), slope.unsigned_abs());
    let distance = if slope < 0 {
        terms.offset(rest, pace - 1)
    } else {
        let missing = terms.binary(Op::Sub, zero, rest);
        terms.offset(missing, pace)
    };
    let iteration = terms.quotient(distance, pace);
    let is_positive = terms.less(zero, iteration);
    Some(Turn { iteration: terms.ite(is_positive, iteration, zero), holds_before: slope < 0 })
}

/// The first iteration in which a loop's condition fails, if a formula gives that.
pub(super) fn first_failure(terms: &mut Pool, counter: Term, continues: Term) -> Option<Term> {
    let ends = terms.conjuncts(continues).into_iter().map(|condition| {
        turn(terms, counter, condition).filter(|it| it.holds_before).map(|it| it.iteration)
    });
    let earliest = ends.collect::<Option<Vec<Term>>>().into_iter().flatten().reduce(|a, b| {
        let is_first = terms.less(a, b);
        terms.ite(is_first, a, b)
    });
    if earliest.is_some() {
        return earliest;
    }
    for iteration in 0..=MAX_PERIOD {
        let iteration = terms.int(iteration);
        let mut there = FxHashMap::from_iter([(counter, iteration)]);
        let goes_on = terms.substitute_from(counter, continues, &mut there);
        if terms.value(goes_on)?.is_zero() {
            return Some(iteration);
        }
    }
    None
}

/// The comparisons that choose between the values of a term, outermost first.
fn conditions(terms: &Pool, term: Term) -> Vec<Term> {
    let mut found = Vec::new();
    terms.walk([term], |part| {
        let combines =
            matches!(terms.op(part), Op::Ite | Op::Add | Op::Sub | Op::And | Op::Or | Op::Not);
        found.extend((!combines && terms.sort(part) == Sort::Bool).then_some(part));
        combines && matches!(terms.sort(part), Sort::Int | Sort::Bool)
    });
    found
}

/// The constant at this place of an endless repetition of `cycle`, if that is evenly spaced numbers
/// that wrap around, or two values that take turns.
fn formula_at(terms: &mut Pool, cycle: &[Term], place: Term) -> Option<Term> {
    let sort = terms.sort(cycle[0]);
    let mut distinct: Vec<IBig> = cycle.iter().filter_map(|&it| terms.value(it).cloned()).collect();
    distinct.sort();
    distinct.dedup();
    let count = distinct.len() as u32;
    if count == 1 {
        return Some(cycle[0]);
    }
    // Each value stays for `stay` iterations, and the first of them began `shift` iterations ago.
    let formula = |terms: &mut Pool, place: Term, stay: u32, shift: u32| {
        let place = terms.offset(place, shift);
        let turn = terms.quotient(place, stay);
        let position = terms.remainder(turn, count);
        if count == 2 {
            let [low, high] = [0, 1].map(|at| terms.constant(sort, distinct[at].clone()));
            let one = terms.int(1);
            let is_odd = terms.eq(position, one);
            return terms.ite(is_odd, high, low);
        }
        let distance = terms.times(position, &distinct[1] - &distinct[0]);
        let value = terms.offset(distance, distinct[0].clone());
        convert(terms, value, sort)
    };
    let period = cycle.len() as u32;
    let stays = (1..=period).filter(|stay| period.is_multiple_of(stay * count));
    let (stay, shift) = stays
        .flat_map(|stay| (0..stay * count).map(move |shift| (stay, shift)))
        .find(|&(stay, shift)| {
            cycle.iter().enumerate().all(|(at, &value)| {
                let at = terms.int(at);
                formula(terms, at, stay, shift) == value
            })
        })?;
    Some(formula(terms, place, stay, shift))
}

fn table_at(terms: &mut Pool, cycle: &[Term], place: Term) -> Term {
    let position = terms.remainder(place, cycle.len() as u32);
    cycle.iter().enumerate().skip(1).fold(cycle[0], |earlier, (at, &value)| {
        let at = terms.int(at);
        let is_earlier = terms.less(position, at);
        terms.ite(is_earlier, earlier, value)
    })
}
