//! Turns a verification condition that has a solution into a small scenario for the interpreter.
//! Not trusted: the interpreter runs the scenario, and believes only what it sees.

use dashu_int::IBig;

use crate::base::budget::Effort;
use crate::ir::scenario::{Actor, Scenario, Unknown};
use crate::ir::{FunctionId, Id, LaunchOrigin, Op, Role, Sort, Term, Threads, eval};
use crate::prove::context::ProofContext;
use crate::prove::encode::builder::{Facts, Name, Thread};
use crate::prove::encode::conditions::{Encoded, Values, encode};
use crate::prove::obligations::{Relation, Vc};
use crate::solver::query::{Answer, Evaluator, Model, Query};
use crate::summary::{Origin, Symbol, Uniformity};

/// The bounds that are tried on each number in turn.
const SIZES: [u32; 6] = [1, 4, 16, 256, 4096, 1 << 20];
/// How many numbers are made small, one after another.
const MAX_SHRUNK: usize = 24;
/// How many queries that may take. One that is too hard counts as many.
const PATIENCE: i32 = 40;

/// How a scenario is looked for.
#[derive(Clone, Copy)]
pub(super) struct Manner {
    pub most: Effort,
    /// With fewer than all, a scenario may break a precondition.
    pub facts: Facts,
    /// Otherwise it is the first that the solver gives, however large its numbers.
    pub is_small: bool,
}

pub(super) fn find(context: &ProofContext, condition: &Vc, manner: Manner) -> Option<Scenario> {
    let encoded = encode(context, condition, Values::Differ, manner.facts);
    let candidates = [encoded.built.query.without_overflow(), encoded.built.query.clone()];
    for query in candidates {
        match context.portfolio.solve_gradually(&query, manner.most) {
            Answer::Sat(model) if manner.is_small => {
                return Some(describe(context, &encoded, shrink(context, &encoded, query, model)));
            }
            Answer::Sat(model) => return Some(describe(context, &encoded, model)),
            Answer::Unknown if context.kernel.launch != LaunchOrigin::User => return None,
            Answer::Unknown | Answer::Unsat => {}
        }
    }
    None
}

/// The order in which the numbers of a solution are made small.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Priority {
    Counter,
    SizeOrArgument,
    Id,
    Other,
}

/// Each number in turn keeps the smallest bound that still allows a solution.
fn shrink(context: &ProofContext, encoded: &Encoded, mut query: Query, mut model: Model) -> Model {
    let mut numbers: Vec<(Priority, Term)> = Vec::new();
    for term in (0..encoded.built.query.terms.len()).map(Term::new) {
        let (Op::Apply(function), Sort::Int | Sort::Bv(9..)) =
            (query.terms.op(term), query.terms.sort(term))
        else {
            continue;
        };
        let Name::Symbol(symbol, _) = encoded.built.names[function.index()] else {
            numbers.push((Priority::Counter, term));
            continue;
        };
        let Symbol { origin, uniformity } = context.summary.symbols[symbol];
        let priority = match origin {
            Origin::Counter(_) | Origin::Exit(_) => Priority::Counter,
            Origin::Given => match context.kernel.functions[symbol].role {
                Role::Launch | Role::Input { .. } if uniformity == Uniformity::Launch => {
                    Priority::SizeOrArgument
                }
                Role::Launch | Role::Input { .. } => Priority::Id,
                _ => continue,
            },
            _ => Priority::Other,
        };
        numbers.push((priority, term));
    }
    numbers.sort_unstable();
    let mut patience = PATIENCE;
    for (_, term) in numbers.into_iter().take(MAX_SHRUNK) {
        for size in SIZES {
            let terms = &mut query.terms;
            let value = terms.as_signed(term);
            let [low, high] = [if size == 1 { 0 } else { -i64::from(size) }, size.into()]
                .map(|end| terms.int(end));
            let bounds =
                [terms.at_most(Op::Less, low, value), terms.at_most(Op::Less, value, high)];
            let mut evaluator = Evaluator::new(&query.terms, model.clone());
            let holds = bounds.iter().all(|&bound| evaluator.holds(bound) == Some(true));
            query.facts.extend(bounds);
            if holds {
                break;
            }
            match (patience > 0).then(|| context.portfolio.solve(&query, Effort::Quick)) {
                Some(Answer::Sat(smaller)) => {
                    (model, patience) = (smaller, patience - 1);
                    break;
                }
                Some(Answer::Unknown) => patience -= PATIENCE / 4,
                _ => patience -= 1,
            }
            query.facts.truncate(query.facts.len() - bounds.len());
        }
    }
    model
}

fn describe(context: &ProofContext, encoded: &Encoded, model: Model) -> Scenario {
    let (summary, query) = (context.summary, &encoded.built.query);
    let mut evaluator = Evaluator::new(&query.terms, model);
    // Evaluating the facts completes the model with every value that they read.
    for &fact in &query.facts {
        evaluator.value(fact);
    }
    let mut actors = vec![Actor::default(); encoded.iterations.len()];
    for (actor, iterations) in actors.iter_mut().zip(&encoded.iterations) {
        actor.iterations =
            iterations.iter().map(|&term| evaluator.value(term).unwrap_or_default()).collect();
    }
    let mut scenario = Scenario { actors, ..Scenario::default() };
    for ((function, arguments), value) in evaluator.model.0 {
        let Name::Symbol(symbol, Thread::Actor(side)) = encoded.built.names[function.index()]
        else {
            continue;
        };
        let shared = matches!(encoded.relation, Relation::Alone | Relation::SameThread)
            || (summary.symbols[symbol].uniformity == Uniformity::Group
                && encoded.relation == Relation::SameGroup);
        // A query with fewer than all facts has no actors, and gives only the constants.
        if scenario.actors.is_empty() && summary.symbols[symbol].uniformity == Uniformity::Launch {
            let is_given = summary.symbols[symbol].origin == Origin::Given;
            let constant = ((Unknown::Function(symbol), arguments.clone()), value.clone());
            scenario.values.extend(is_given.then_some(constant));
        }
        for actor in (0..scenario.actors.len()).filter(|&actor| actor == side as usize || shared) {
            record(context, &mut scenario, actor, symbol, arguments.clone(), value.clone());
        }
    }
    for (&term, &value) in summary.fixed.iter().filter(|_| !encoded.iterations.is_empty()) {
        let (whole, index) = summary
            .terms
            .parts(term, Op::Select)
            .map_or((term, None), |[map, at]| (map, summary.terms.value(at)));
        if let (Some(symbol), Some(value)) =
            (summary.function_of(whole), summary.terms.value(value))
        {
            record(
                context,
                &mut scenario,
                0,
                symbol,
                index.into_iter().cloned().collect(),
                eval::wrap(value.clone(), summary.terms.sort(term)),
            );
        }
    }
    scenario
}

fn record(
    context: &ProofContext,
    scenario: &mut Scenario,
    actor: usize,
    symbol: FunctionId,
    mut arguments: Vec<IBig>,
    value: IBig,
) {
    let (local, group) = match &context.kernel.threads {
        Threads::Set { id } => (std::slice::from_ref(id), &[][..]),
        Threads::Grid(grid) => (&grid.local_id[..], &grid.group_id[..]),
    };
    let symbols = &context.summary.symbols;
    let unknown = match symbols[symbol].origin {
        _ if let Some(at) = local.iter().position(|&id| id == symbol) => {
            return scenario.actors[actor].local[at] = value;
        }
        _ if let Some(at) = group.iter().position(|&id| id == symbol) => {
            return scenario.actors[actor].group[at] = value;
        }
        Origin::Given => Unknown::Function(symbol),
        Origin::Initial(object) => Unknown::Initial {
            object,
            actor: Some(actor).filter(|_| symbols[symbol].uniformity != Uniformity::Launch),
        },
        Origin::Unassigned(variable) => Unknown::Unassigned { actor, variable },
        origin @ (Origin::Choice(_) | Origin::Returned(_)) => {
            let point = match origin {
                Origin::Returned(access) => context.summary.accesses[access].point,
                Origin::Choice(point) => point,
                _ => return,
            };
            let cell =
                arguments.split_off(context.cfg.nest(point.block).len().min(arguments.len()));
            Unknown::Choice { actor, point, iterations: std::mem::replace(&mut arguments, cell) }
        }
        _ => return,
    };
    scenario.values.insert((unknown, arguments), value);
}
