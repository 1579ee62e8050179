//! Puts queries to Z3. Trusted, as is Z3 itself when it answers `unsat`.
//!
//! A query goes to Z3 as SMT-LIB text, so a saved query is the very one that was asked, and any
//! other solver can check it. Each query gets a new solver, so that no assertion is left over from
//! the one before.

mod engine;
mod process;
mod script;

use dashu_int::IBig;
use rustc_hash::FxHashMap;

use crate::base::deadline::{Deadline, TimedOut};
use crate::ir::{Id, Op, Sort, Term};
use crate::solver::query::{Answer, Evaluator, Model, Query};
pub(crate) use engine::version;
use engine::{Logic, Reply, Request};

/// In nodes of a tree.
const MAX_QUANTIFIER_SIZE: u64 = 20_000;
/// To build one full adder takes Z3 about as long as this much of its `rlimit`.
const RLIMIT_FOR_AN_ADDER: u32 = 10;

/// A complete SMT-LIB script, which states the answer that we found.
pub(crate) fn dump(query: &Query, answer: &Answer) -> String {
    format!("; racefree: {answer}\n{}(check-sat)\n", script::script(query))
}

/// `rlimit` is Z3's count of its own work. A million is roughly a third of a second.
pub(crate) fn solve(query: &Query, rlimit: u32, deadline: &Deadline) -> Answer {
    if has_huge_quantifier(query) || adders(query) > u64::from(rlimit / RLIMIT_FOR_AN_ADDER) {
        return Answer::Unknown;
    }
    let logic = if is_quantifier_free_bits(query) { Logic::QuantifierFreeBits } else { Logic::Any };
    match process::ask(&Request { script: script::script(query), logic, rlimit }, deadline) {
        Ok(Reply::Unsat) => Answer::Unsat,
        Ok(Reply::Sat(constants)) => Answer::Sat(read_model(query, &constants)),
        Ok(Reply::Unknown) | Err(TimedOut) => Answer::Unknown,
    }
}

/// Whether it is in the logic QF_BV: no integers, no quantifiers and no functions with arguments.
fn is_quantifier_free_bits(query: &Query) -> bool {
    let terms = &query.terms;
    (0..terms.len()).map(Term::new).all(|term| match terms.op(term) {
        Op::Forall => false,
        Op::Apply(_) if !terms.operands(term).is_empty() => false,
        _ => matches!(terms.sort(term), Sort::Bool | Sort::Bv(_)),
    })
}

/// Z3 looks for a quantifier's patterns in its body as a tree, and heeds no limit while it does.
fn has_huge_quantifier(query: &Query) -> bool {
    let terms = &query.terms;
    let mut sizes: Vec<u64> = Vec::new();
    for term in (0..terms.len()).map(Term::new) {
        let operands = terms.operands(term).iter().map(|operand| sizes[operand.index()]);
        let size = operands.fold(1, u64::saturating_add);
        if terms.op(term) == Op::Forall && size > MAX_QUANTIFIER_SIZE {
            return true;
        }
        sizes.push(size);
    }
    false
}

/// The full adders in the circuits that multiply and divide. Z3 heeds no limit while it builds those,
/// and for a hash function that takes minutes.
fn adders(query: &Query) -> u64 {
    let (terms, mut sum) = (&query.terms, 0);
    terms.walk(query.facts.iter().copied(), |term| {
        if matches!(terms.op(term), Op::Mul | Op::Div | Op::Rem | Op::SignedDiv | Op::SignedRem) {
            let width = u64::from(terms.sort(term).width());
            let number =
                terms.operands(term).iter().find_map(|&it| u64::try_from(terms.value(it)?).ok());
            sum += width
                * match number {
                    Some(number) if terms.op(term) == Op::Mul || number.is_power_of_two() => {
                        u64::from(number.count_ones())
                    }
                    _ => width / 2,
                };
        }
        true
    });
    sum
}

fn read_model(query: &Query, constants: &[(String, String)]) -> Model {
    let mut values: FxHashMap<Term, IBig> = FxHashMap::default();
    for (name, value) in constants {
        if let Some(term) = script::term_named(name)
            && let Some(value) = parse_value(value)
        {
            values.insert(term, value);
        }
    }
    // Operands come first, so an application's arguments have their values when it is reached.
    let mut evaluator = Evaluator::new(&query.terms, Model::default());
    for term in (0..query.terms.len()).map(Term::new) {
        if let (Op::Apply(function), Some(value)) = (query.terms.op(term), values.get(&term))
            && let Some(arguments) = evaluator.arguments(term)
        {
            evaluator.model.0.insert((function, arguments), value.clone());
        }
    }
    evaluator.model
}

/// A value of an uninterpreted sort, such as `S0!val!2`, is its number.
fn parse_value(text: &str) -> Option<IBig> {
    match text {
        "true" | "false" => Some((text == "true").into()),
        _ if let Some(digits) = text.strip_prefix("#x") => IBig::from_str_radix(digits, 16).ok(),
        _ if let Some(digits) = text.strip_prefix("#b") => IBig::from_str_radix(digits, 2).ok(),
        _ if let Some(digits) = text.strip_prefix("(- ") => {
            digits.trim_end_matches(')').parse().ok().map(|v: IBig| -v)
        }
        _ => text.rsplit('!').next()?.parse().ok(),
    }
}
