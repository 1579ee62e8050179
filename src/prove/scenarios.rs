//! Turns a goal that has a solution into a small scenario for the interpreter. Nothing here is
//! trusted.

use dashu_int::IBig;

use super::builder::{Name, Relation};
use super::goal::{Goal, Posed};
use super::ladder::{Effort, Ladder, without_overflow};
use super::subject::Subject;
use crate::ir::scenario::{Actor, Scenario, Unknown};
use crate::ir::{FunctionId, Id, LaunchOrigin, Op, Role, Sort, Term, Threads, eval};
use crate::solver::query::{Answer, Evaluator, Model, Query};
use crate::summary::{Origin, Uniformity};

/// The bounds that are tried on each number in turn.
const SIZES: [u32; 6] = [1, 4, 16, 256, 4096, 1 << 20];
/// How many numbers are made small, one after another.
const MAX_SHRUNK: usize = 24;
/// How many queries that may take. One that is too hard counts as many.
const PATIENCE: i32 = 40;

pub(super) fn find(subject: &Subject, ladder: &Ladder, goal: &Goal) -> Option<Scenario> {
    let posed = goal.pose(subject, true, true);
    let (query, model) = solve(subject, ladder, &posed)?;
    let model = shrink(subject, ladder, &posed, query, model);
    Some(describe(subject, &posed, model))
}

/// The first that the solver gives, however large its numbers.
pub(super) fn find_any(subject: &Subject, ladder: &Ladder, goal: &Goal) -> Option<Scenario> {
    let posed = goal.pose(subject, true, true);
    solve(subject, ladder, &posed).map(|(_, model)| describe(subject, &posed, model))
}

fn solve(subject: &Subject, ladder: &Ladder, posed: &Posed) -> Option<(Query, Model)> {
    let most =
        if subject.kernel.launch == LaunchOrigin::User { Effort::Normal } else { Effort::Brief };
    let candidates = [without_overflow(&posed.built.query), posed.built.query.clone()];
    candidates.into_iter().find_map(|query| {
        let mut answers =
            [Effort::Quick, most].into_iter().map(|effort| ladder.decide(&query, effort));
        match answers.find(|answer| !matches!(answer, Answer::Unknown))? {
            Answer::Sat(model) => Some((query, model)),
            _ => None,
        }
    })
}

/// Counters first, then sizes, arguments and ids: each keeps the smallest bound that still allows a
/// solution.
fn shrink(
    subject: &Subject,
    ladder: &Ladder,
    posed: &Posed,
    mut query: Query,
    mut model: Model,
) -> Model {
    let mut numbers: Vec<(u8, Term)> = Vec::new();
    for term in (0..posed.built.query.terms.len()).map(Term::new) {
        let (Op::Apply(function), Sort::Int | Sort::Bv(9..)) =
            (query.terms.op(term), query.terms.sort(term))
        else {
            continue;
        };
        let Name::Symbol(symbol, _) = posed.built.names[function.index()] else {
            numbers.push((0, term));
            continue;
        };
        let rank = match subject.summary.symbols[symbol] {
            s if matches!(s.origin, Origin::Counter(_) | Origin::Exit(_)) => 0,
            s if s.origin != Origin::Given => 3,
            _ if !matches!(
                subject.kernel.functions[symbol].role,
                Role::Launch | Role::Input { .. }
            ) =>
            {
                continue;
            }
            s => 1 + u8::from(s.uniformity != Uniformity::Launch),
        };
        numbers.push((rank, term));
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
            match (patience > 0).then(|| ladder.decide(&query, Effort::Quick)) {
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

fn describe(subject: &Subject, posed: &Posed, model: Model) -> Scenario {
    let (summary, query) = (subject.summary, &posed.built.query);
    let mut evaluator = Evaluator::new(&query.terms, model);
    query.facts.iter().for_each(|&fact| drop(evaluator.value(fact)));
    let mut actors = vec![Actor::default(); posed.iterations.len()];
    for (actor, iterations) in actors.iter_mut().zip(&posed.iterations) {
        actor.iterations =
            iterations.iter().map(|&term| evaluator.value(term).unwrap_or_default()).collect();
    }
    let mut scenario = Scenario { actors, ..Scenario::default() };
    for ((function, arguments), value) in evaluator.model.0 {
        let Name::Symbol(symbol, thread @ ..2) = posed.built.names[function.index()] else {
            continue;
        };
        let shared = posed.relation == Relation::Alone
            || (summary.symbols[symbol].uniformity == Uniformity::Group
                && posed.relation == Relation::SameGroup);
        for actor in (0..scenario.actors.len()).filter(|&actor| actor == thread || shared) {
            record(subject, &mut scenario, actor, symbol, arguments.clone(), value.clone());
        }
    }
    for (&term, &value) in &summary.fixed {
        let (whole, index) = summary
            .terms
            .parts(term, Op::Select)
            .map_or((term, None), |[map, at]| (map, summary.terms.value(at)));
        if let (Some(symbol), Some(value)) =
            (summary.function_of(whole), summary.terms.value(value))
        {
            record(
                subject,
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
    subject: &Subject,
    scenario: &mut Scenario,
    actor: usize,
    symbol: FunctionId,
    mut arguments: Vec<IBig>,
    value: IBig,
) {
    let (local, group) = match &subject.kernel.threads {
        Threads::Set { id } => (std::slice::from_ref(id), &[][..]),
        Threads::Grid(grid) => (&grid.local_id[..], &grid.group_id[..]),
    };
    let symbols = &subject.summary.symbols;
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
                Origin::Returned(access) => subject.summary.accesses[access].point,
                Origin::Choice(point) => point,
                _ => return,
            };
            let cell =
                arguments.split_off(subject.cfg.nest(point.block).len().min(arguments.len()));
            Unknown::Choice { actor, point, iterations: std::mem::replace(&mut arguments, cell) }
        }
        _ => return,
    };
    scenario.values.insert((unknown, arguments), value);
}
