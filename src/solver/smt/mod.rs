//! The only module that names Z3. Trusted, as is Z3 itself when it answers `unsat`.
//!
//! A query goes to Z3 as SMT-LIB text, so a saved query is the very one that was asked, and any
//! other solver can check it. Each query gets a new solver, so that nothing is left over from the
//! one before.

mod script;

use std::time::Duration;

use dashu_int::IBig;
use rustc_hash::FxHashMap;
use z3::{Params, SatResult, Tactic};

use crate::ir::{Id, Op, Sort, Term};
use crate::solver::query::{Answer, Evaluator, Model, Query};

/// Z3 gives up when all of its contexts together hold more than this.
const MAX_MEGABYTES: u32 = 700;

/// In nodes of a tree.
const MAX_QUANTIFIER_SIZE: u64 = 20_000;

/// The version of the Z3 library in use.
pub(crate) fn version() -> String {
    z3::full_version().to_string()
}

/// A complete SMT-LIB script, which states the answer that we found.
pub(crate) fn dump(query: &Query, answer: &Answer) -> String {
    format!("; racefree: {answer}\n{}(check-sat)\n", script::script(query))
}

/// `effort` is Z3's `rlimit`, which unlike the clock gives the same answer on every run. A million
/// is roughly a third of a second. The calling thread's context is made on its first query.
pub(crate) fn solve(query: &Query, effort: u32, time: Duration) -> Answer {
    if time.is_zero() || has_huge_quantifier(query) {
        return Answer::Unknown;
    }
    let mut params = Params::new();
    // Otherwise Z3 catches Ctrl-C, and gives up one query where the user meant the whole run.
    params.set_bool("ctrl_c", false);
    params.set_u32("rlimit", effort);
    params.set_u32("max_memory", MAX_MEGABYTES);
    params.set_u32("timeout", u32::try_from(time.as_millis()).unwrap_or(u32::MAX - 1).max(1));
    let tactic = if is_quantifier_free_bits(query) {
        Tactic::new("qfbv")
    } else {
        Tactic::new("simplify").and_then(&Tactic::new("smt"))
    };
    let solver = tactic.solver();
    solver.set_params(&params);
    // If Z3 refused the text, it would be left with fewer assertions: never `unsat` by mistake.
    solver.from_string(script::script(query));
    match solver.check() {
        SatResult::Unsat => Answer::Unsat,
        SatResult::Unknown => Answer::Unknown,
        SatResult::Sat => solver
            .get_model()
            .map_or(Answer::Unknown, |model| Answer::Sat(read_model(query, &model))),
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

/// The script declares a constant for each application, so only constants need to be read.
fn read_model(query: &Query, found: &z3::Model) -> Model {
    let mut values: FxHashMap<Term, IBig> = FxHashMap::default();
    for constant in found.iter().filter(|constant| constant.arity() == 0) {
        if let Some(term) = script::term_named(&constant.name())
            && let Some(value) = found.eval(&constant.apply(&[]), true)
            && let Some(value) = parse_value(&value.to_string())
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
