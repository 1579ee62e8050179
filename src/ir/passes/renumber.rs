//! Numbers blocks in reverse postorder, and variables and terms as they are met in that order.
//!
//! Blocks that cannot be reached go, and so do variables and terms that nothing mentions. Functions
//! and objects keep their numbers.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::cfg::Dominators;
use crate::ir::term::with_stack;
use crate::ir::{
    Block, BlockId, Exit, Id, Kernel, Op, Pool, Table, Term, VarId, Variable, validate,
};

pub(super) fn renumber(kernel: &mut Kernel) {
    let tree = Dominators::of(kernel);
    let mut new = Renumbering {
        old_terms: &kernel.terms,
        old_variables: &kernel.variables,
        terms: Pool::default(),
        variables: Table::default(),
        term_for: FxHashMap::default(),
        variable_for: FxHashMap::default(),
    };
    for precondition in
        kernel.preconditions.iter_mut().chain(kernel.read_launches.iter_mut().flatten())
    {
        precondition.condition = new.term(precondition.condition);
    }
    kernel.views = kernel.views.iter().map(|view| view.map(|term| new.term(term))).collect();
    for (_, condition) in &mut kernel.unwrapped {
        *condition = new.term(*condition);
    }
    for condition in kernel.host_launches.iter_mut().flat_map(|it| &mut it.cases).flatten() {
        *condition = new.term(*condition);
    }
    let mut blocks = Table::default();
    for id in tree.blocks() {
        let old = &mut kernel.blocks[id];
        let mut statements = std::mem::take(&mut old.statements);
        for statement in &mut statements {
            for operand in statement.action.operands_mut() {
                *operand = new.term(*operand);
            }
            if let Some(target) = statement.action.target_mut() {
                *target = new.variable(*target);
            }
        }
        let mut exit = old.exit.retarget(|next| BlockId::new(tree.rank[next.index()]));
        if let Exit::Branch { condition, .. } = &mut exit {
            *condition = new.term(*condition);
        }
        blocks.push(Block { label: old.label.take(), statements, exit, span: old.span });
    }
    let Renumbering { terms, variables, .. } = new;
    kernel.terms = terms;
    kernel.variables = variables;
    kernel.blocks = blocks;
    kernel.entry = BlockId::new(0);
    validate::after("renumber", kernel);
}

/// Copies terms into a new pool, and their variables into a new table.
struct Renumbering<'a> {
    old_terms: &'a Pool,
    old_variables: &'a Table<VarId, Variable>,
    terms: Pool,
    variables: Table<VarId, Variable>,
    term_for: FxHashMap<Term, Term>,
    variable_for: FxHashMap<VarId, VarId>,
}

impl Renumbering<'_> {
    fn variable(&mut self, old: VarId) -> VarId {
        let declare = || self.variables.push(self.old_variables[old].clone());
        *self.variable_for.entry(old).or_insert_with(declare)
    }

    fn term(&mut self, old: Term) -> Term {
        if let Some(&new) = self.term_for.get(&old) {
            return new;
        }
        let pool = self.old_terms;
        let operands: SmallVec<[Term; 3]> =
            with_stack(|| pool.operands(old).iter().map(|&operand| self.term(operand)).collect());
        let op = match pool.op(old) {
            Op::Var(variable) => Op::Var(self.variable(variable)),
            op => op,
        };
        let new = match pool.value(old) {
            Some(value) => self.terms.constant(pool.sort(old), value.clone()),
            None => self.terms.make(op, pool.sort(old), &operands),
        };
        self.term_for.insert(old, new);
        new
    }
}
