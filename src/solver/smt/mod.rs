//! The only module that names Z3. A query goes to it as SMT-LIB text, so a saved query is the very
//! one that was asked.

mod script;

use std::time::Duration;

use dashu_int::IBig;
use rustc_hash::FxHashMap;
use z3::{Params, SatResult, Tactic};

use crate::ir::{Id, Op, Sort, Term};
use crate::solver::query::{Answer, Evaluator, Model, Query};

/// Z3 gives up when all of its contexts together hold more than this.
const MAX_MEGABYTES: u32 = 700;

const MAX_QUANTIFIER_SIZE: u64 = 20_000;

/// The version of the Z3 library in use.
pub(crate) fn version() -> String {
    z3::full_version().to_string()
}

/// A complete SMT-LIB script, which states the answer that we found.
pub(crate) fn dump(query: &Query, answer: &Answer) -> String {
    let status = match answer {
        Answer::Unsat => "unsat",
        Answer::Sat(_) => "sat",
        Answer::Unknown => "unknown",
    };
    format!("; racefree: {status}\n{}(check-sat)\n", script::script(query))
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
    let only_bits = (0..query.terms.len()).map(Term::new).all(|term| {
        let (terms, op) = (&query.terms, query.terms.op(term));
        matches!(terms.sort(term), Sort::Bool | Sort::Bv(_))
            && op != Op::Forall
            && (terms.operands(term).is_empty() || !matches!(op, Op::Apply(_)))
    });
    let solver = if only_bits {
        Tactic::new("qfbv")
    } else {
        Tactic::new("simplify").and_then(&Tactic::new("smt"))
    }
    .solver();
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

/// Z3 looks for a quantifier's patterns in its body as a tree, and heeds no limit while it does.
fn has_huge_quantifier(query: &Query) -> bool {
    let mut sizes: Vec<u64> = Vec::new();
    (0..query.terms.len()).map(Term::new).any(|term| {
        let size = query
            .terms
            .operands(term)
            .iter()
            .fold(1_u64, |size, operand| size.saturating_add(sizes[operand.index()]));
        sizes.push(size);
        query.terms.op(term) == Op::Forall && size > MAX_QUANTIFIER_SIZE
    })
}

fn read_model(query: &Query, found: &z3::Model) -> Model {
    let named = found.iter().filter(|constant| constant.arity() == 0).filter_map(|constant| {
        let term = Term::new(constant.name().strip_prefix('t')?.parse().ok()?);
        Some((term, parse_value(&found.eval(&constant.apply(&[]), true)?.to_string())?))
    });
    let values: FxHashMap<Term, IBig> = named.collect();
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
