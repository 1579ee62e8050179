//! Small changes to a model: the slips that a programmer makes, and the cuts that shrink a failing
//! kernel.

use fastrand::Rng;

use super::model::Operator::*;
use super::model::{Expr, Model, Statement};

type BlockVisitor<'a> = dyn FnMut(&mut Vec<Statement>, usize) + 'a;

/// Visits each list of statements with the number of loops around it, inner ones first.
fn each_block(block: &mut Vec<Statement>, depth: usize, visit: &mut BlockVisitor) {
    for statement in block.iter_mut() {
        let depth = depth + usize::from(matches!(statement, Statement::Loop { .. }));
        statement.blocks().into_iter().for_each(|inner| each_block(inner, depth, visit));
    }
    visit(block, depth);
}

pub(super) fn count_blocks(model: &mut Model) -> usize {
    let mut count = 0;
    each_block(&mut model.body, 0, &mut |_, _| count += 1);
    count
}

pub(super) fn with_block(model: &mut Model, which: usize, visit: &mut BlockVisitor) {
    let mut numbers = 0..;
    each_block(&mut model.body, 0, &mut |block, depth| {
        if numbers.next() == Some(which) {
            visit(block, depth);
        }
    });
}

fn each_part(expression: &mut Expr, visit: &mut dyn FnMut(&mut Expr)) {
    expression.parts().iter_mut().for_each(|part| each_part(part, visit));
    visit(expression);
}

fn each_expression(model: &mut Model, visit: &mut dyn FnMut(&mut Expr)) {
    each_block(&mut model.body, 0, &mut |block, _| {
        block
            .iter_mut()
            .flat_map(Statement::expressions)
            .for_each(|expression| each_part(expression, visit));
    });
}

/// The models in which one expression is replaced by one of its alternatives.
fn rewrite_expressions(
    model: &Model,
    alternatives: fn(Expr) -> Vec<Expr>,
) -> impl Iterator<Item = Model> {
    struct Replacement {
        /// The expression's number, in the order of [`each_expression`].
        at: usize,
        new: Expr,
    }
    let (mut replacements, mut at) = (Vec::new(), 0);
    each_expression(&mut model.clone(), &mut |expression| {
        for new in alternatives(expression.clone()) {
            replacements.push(Replacement { at, new });
        }
        at += 1;
    });
    replacements.into_iter().map(|Replacement { at, new }| {
        let (mut changed, mut numbers) = (model.clone(), 0..);
        each_expression(&mut changed, &mut |old| {
            if numbers.next() == Some(at) {
                *old = new.clone();
            }
        });
        changed
    })
}

/// The models in which one statement is replaced by one of its alternatives.
fn rewrite_statements(
    model: &Model,
    alternatives: fn(Statement) -> Vec<Vec<Statement>>,
) -> impl Iterator<Item = Model> {
    struct Replacement {
        /// The block's number, in the order of [`each_block`].
        which: usize,
        at: usize,
        new: Vec<Statement>,
    }
    let (mut replacements, mut which) = (Vec::new(), 0);
    each_block(&mut model.body.clone(), 0, &mut |block, _| {
        for (at, statement) in block.iter().enumerate() {
            for new in alternatives(statement.clone()) {
                replacements.push(Replacement { which, at, new });
            }
        }
        which += 1;
    });
    replacements.into_iter().rev().map(|Replacement { which, at, new }| {
        let mut changed = model.clone();
        with_block(&mut changed, which, &mut |block, _| {
            block.splice(at..=at, new.clone());
        });
        changed
    })
}

/// The model with one mistake, such as a missing barrier or a bound that is off by one.
pub(super) fn slip(model: &Model, rng: &mut Rng) -> Model {
    let mut slips: Vec<Model> = if rng.bool() {
        rewrite_statements(model, statement_slips).collect()
    } else {
        rewrite_expressions(model, expression_slips).collect()
    };
    if slips.is_empty() { model.clone() } else { slips.swap_remove(rng.usize(..slips.len())) }
}

fn statement_slips(statement: Statement) -> Vec<Vec<Statement>> {
    match statement {
        Statement::Barrier { .. } => {
            let guarded = Statement::If(
                Less.of(Expr::Thread, Add.of(Expr::Input(0), 1)),
                vec![statement],
                Vec::new(),
            );
            vec![Vec::new(), Vec::new(), vec![guarded]]
        }
        Statement::Leave { .. } | Statement::Assign(..) | Statement::Assume(_) => vec![Vec::new()],
        Statement::If(_, then, _) => vec![then],
        Statement::Load { cell, into: None, .. } => {
            vec![vec![Statement::store(cell, Expr::Thread)]]
        }
        Statement::AtomicAdd { cell, amount, .. } => vec![vec![Statement::store(cell, amount)]],
        _ => Vec::new(),
    }
}

fn expression_slips(expression: Expr) -> Vec<Expr> {
    match expression {
        Expr::Number(number) => vec![(number + 1).into(), (number - 1).into()],
        Expr::Thread | Expr::Size | Expr::Variable(_) => {
            vec![Add.of(expression.clone(), 1), Sub.of(expression, 1)]
        }
        Expr::Input(_) => vec![Expr::Thread],
        Expr::Group | Expr::Groups => vec![1.into()],
        Expr::Binary(Less | Equal, parts) => vec![Expr::Binary(AtMost, parts)],
        Expr::Binary(SignedLess | AtMost, parts) => vec![Expr::Binary(Less, parts)],
        Expr::Binary(And, parts) => vec![Expr::Binary(Or, parts)],
        Expr::Binary(Add, parts) => vec![Expr::Binary(Sub, parts)],
        _ => Vec::new(),
    }
}

/// A smallest model for which `fails` still holds.
pub(super) fn shrink(mut model: Model, fails: impl Fn(&Model) -> bool) -> Model {
    loop {
        let cuts = rewrite_statements(&model, statement_cuts)
            .chain(rewrite_expressions(&model, expression_cuts));
        let plainer = model.forms.simpler().map(|forms| Model { forms, ..model.clone() });
        let smaller =
            cuts.chain(launch_cuts(&model)).chain(plainer).find(|cut| *cut != model && fails(cut));
        match smaller {
            Some(smaller) => model = smaller,
            None => return model,
        }
    }
}

fn statement_cuts(mut statement: Statement) -> Vec<Vec<Statement>> {
    let mut cuts: Vec<Vec<Statement>> =
        statement.blocks().into_iter().map(|block| block.clone()).collect();
    cuts.push(Vec::new());
    cuts
}

fn expression_cuts(mut expression: Expr) -> Vec<Expr> {
    let is_condition = expression.is_condition();
    let mut cuts: Vec<Expr> = expression
        .parts()
        .iter()
        .filter(|part| part.is_condition() == is_condition)
        .cloned()
        .collect();
    if !is_condition && !matches!(expression, Expr::Number(_)) {
        cuts.extend([0.into(), 1.into()]);
    }
    cuts
}

fn launch_cuts(model: &Model) -> [Model; 4] {
    let largest = *model.sizes.end();
    [
        Model { option: None, ..model.clone() },
        Model { groups: 1..=1, ..model.clone() },
        Model { sizes: largest..=largest, ..model.clone() },
        Model { sizes: 2..=2, ..model.clone() },
    ]
}
