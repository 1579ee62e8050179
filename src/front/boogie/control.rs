//! Control flow: structured statements and `goto` become blocks.

use rustc_hash::{FxHashMap, FxHashSet};

use super::contracts::Specification;
use super::expressions::Reading;
use super::lowering::{Fresh, Lower, Lowering, Stop, unsupported, with_stack};
use super::{choice, syntax};
use crate::base::source::Span;
use crate::boogie_ast::{self as ast, Arm, Clause, Guard, Name, Stmt, StmtKind, Symbol};
use crate::ir::{Action, BlockId, Exit, Sort, Term};

/// One inlined copy of a procedure.
pub(super) struct Frame<'a> {
    /// A block that runs as the procedure starts. The loads for `old` are added to it.
    pub prologue: BlockId,
    /// Variables numbered below this one are the callers', and keep their values while the
    /// procedure runs.
    pub first_variable: usize,
    /// Where `return` goes. `None` ends the kernel.
    pub exit: Option<BlockId>,
    labels: FxHashMap<Symbol, Label<'a>>,
    /// The statements that `break` can leave, innermost last.
    breakable: Vec<Breakable>,
    /// The blocks of the procedure's own text at which a loop can start.
    pub entrances: Vec<BlockId>,
}

#[derive(Clone, Copy)]
struct Label<'a> {
    block: BlockId,
    guard: Option<LabelGuard<'a>>,
}

/// The `assume` with which a label's code starts.
#[derive(Clone, Copy)]
struct LabelGuard<'a> {
    assume: &'a Stmt,
    /// The block that follows it. A `goto` that has tested the condition goes straight there.
    after: BlockId,
}

/// The condition of an `if` or a `while`.
struct Test {
    span: Span,
    condition: Term,
}

struct Breakable {
    labels: Vec<Symbol>,
    /// Only a loop can be left by a `break` with no label.
    is_loop: bool,
    after: BlockId,
}

impl Frame<'_> {
    pub fn new(prologue: BlockId, first_variable: usize) -> Self {
        Frame {
            prologue,
            first_variable,
            exit: None,
            labels: FxHashMap::default(),
            breakable: Vec::new(),
            entrances: Vec::new(),
        }
    }

    /// What a `return` does.
    fn return_exit(&self) -> Exit {
        self.exit.map_or(Exit::Return, Exit::Jump)
    }
}

impl<'a> Lowering<'a, '_> {
    /// Lowers a procedure's body. Every path through it ends as the frame's `exit` says.
    pub fn body(&mut self, body: &'a ast::Block) -> Lower<()> {
        syntax::visit_statements(body, &mut |statement, rest| {
            if let StmtKind::Label(name) = statement.kind {
                self.declare_label(name, statement.span, rest);
            }
        });
        self.statements(body)?;
        self.end_block(syntax::closing_brace(body), self.frame.return_exit());
        Ok(())
    }

    /// `rest` are the statements that follow the label.
    fn declare_label(&mut self, name: Name, span: Span, rest: &'a [Stmt]) {
        let block = self.new_block(span);
        self.ir.blocks[block].label = Some(self.program[name.symbol].to_owned());
        let mut guard = None;
        if let Some(first) = rest.iter().find(|next| !syntax::is_marker(self.program, next))
            && matches!(first.kind, StmtKind::Assume(..))
        {
            let after = self.new_block(first.span);
            self.frame.entrances.push(after);
            guard = Some(LabelGuard { assume: first, after });
        }
        self.frame.entrances.push(block);
        self.frame.labels.insert(name.symbol, Label { block, guard });
    }

    fn statements(&mut self, block: &'a ast::Block) -> Lower<()> {
        // The labels of the next statement, and the guard of the latest label.
        let mut labels = Vec::new();
        let mut guard = None;
        for statement in &block.statements {
            if let StmtKind::Label(name) = statement.kind {
                let label = self.frame.labels[&name.symbol];
                self.continue_in(statement.span, label.block);
                self.location = None;
                guard = label.guard;
                labels.push(name.symbol);
                continue;
            }
            if !syntax::is_marker(self.program, statement) {
                self.count_statement()?;
            }
            let result = with_stack(|| self.statement(statement, std::mem::take(&mut labels)));
            self.recover(result)?;
            if let Some(LabelGuard { assume, after }) = guard
                && std::ptr::eq(assume, statement)
            {
                self.continue_in(statement.span, after);
            }
        }
        Ok(())
    }

    fn statement(&mut self, statement: &'a Stmt, labels: Vec<Symbol>) -> Lower<()> {
        let span = statement.span;
        match &statement.kind {
            StmtKind::Label(_) => {}
            StmtKind::Assert(attributes, condition) => {
                self.assertion(Specification { span, attributes, condition: *condition })?
            }
            StmtKind::Assume(attributes, condition) => {
                self.assumption(Specification { span, attributes, condition: *condition })?
            }
            StmtKind::Havoc(targets) => self.havoc(span, targets)?,
            StmtKind::Assign { targets, values } => self.assignment(span, targets, values)?,
            StmtKind::Call(call) => self.call(span, call)?,
            StmtKind::If { arms, otherwise } => {
                self.breakable(statement, labels, |this, after| {
                    this.conditional(arms, otherwise.as_ref(), after)
                })?
            }
            StmtKind::While { guard, invariants, body } => {
                self.breakable(statement, labels, |this, after| {
                    this.while_loop(*guard, invariants, body, after)
                })?
            }
            StmtKind::Break(label) => {
                let is_left = |outer: &&Breakable| {
                    label.map_or(outer.is_loop, |name| outer.labels.contains(&name.symbol))
                };
                let Some(left) = self.frame.breakable.iter().rfind(is_left) else {
                    return unsupported(span, "this `break` leaves no statement that we know of");
                };
                self.leave(span, Exit::Jump(left.after));
            }
            StmtKind::Goto(targets) => self.goto(span, targets)?,
            StmtKind::Return => self.leave(span, self.frame.return_exit()),
        }
        Ok(())
    }

    /// Ends the current block. What follows is reached only through a label.
    fn leave(&mut self, span: Span, exit: Exit) {
        self.end_block(span, exit);
        let unreached = self.new_block(span);
        self.enter(unreached);
    }

    /// Lowers an `if` or a `while`. `lower` is given the block that follows the statement.
    fn breakable(
        &mut self,
        statement: &Stmt,
        labels: Vec<Symbol>,
        lower: impl FnOnce(&mut Self, BlockId) -> Lower<()>,
    ) -> Lower<()> {
        let after = self.new_block(statement.span);
        let is_loop = matches!(statement.kind, StmtKind::While { .. });
        self.frame.breakable.push(Breakable { labels, is_loop, after });
        let result = lower(self, after);
        self.frame.breakable.pop();
        self.enter(after);
        result
    }

    fn test(&mut self, guard: Guard) -> Lower<Test> {
        match guard {
            Guard::Any(span) => {
                Ok(Test { span, condition: self.fresh(span, Sort::Bool, Fresh::Arbitrary) })
            }
            Guard::Expr(expr) => {
                let span = self.program[expr].span;
                let evaluated = self.evaluate(expr, Reading::Access);
                let condition = match self.recover(evaluated)? {
                    Some(condition) => condition,
                    None => self.fresh(span, Sort::Bool, Fresh::Guess),
                };
                Ok(Test { span, condition })
            }
        }
    }

    /// Arms that a constant guard rules out are dropped, unless a `goto` or a label in one may
    /// shape a loop.
    fn conditional(
        &mut self,
        arms: &'a [Arm],
        otherwise: Option<&'a ast::Block>,
        after: BlockId,
    ) -> Lower<()> {
        for (index, arm) in arms.iter().enumerate() {
            let Test { span, condition } = self.test(arm.guard)?;
            if self.ir.terms.is(condition, 0) && !has_jumps(&arm.body) {
                continue;
            }
            let mut later = arms[index + 1..].iter().map(|arm| &arm.body).chain(otherwise);
            if self.ir.terms.is(condition, 1) && !later.any(has_jumps) {
                return self.arm(&arm.body, after);
            }
            let (then, next) = (self.new_block(span), self.new_block(span));
            self.end_block(span, Exit::Branch { condition, then, otherwise: next });
            self.enter(then);
            self.arm(&arm.body, after)?;
            self.enter(next);
        }
        match otherwise {
            Some(body) => self.arm(body, after)?,
            None => self.end_block(self.ir.blocks[self.ir.current_block()].span, Exit::Jump(after)),
        }
        Ok(())
    }

    fn arm(&mut self, body: &'a ast::Block, next: BlockId) -> Lower<()> {
        self.statements(body)?;
        self.end_block(syntax::closing_brace(body), Exit::Jump(next));
        Ok(())
    }

    fn while_loop(
        &mut self,
        guard: Guard,
        invariants: &[Clause],
        body: &'a ast::Block,
        after: BlockId,
    ) -> Lower<()> {
        let first = self.entered.len();
        let barriers_before = self.barriers;
        self.split(body.span);
        let header = self.ir.current_block();
        self.frame.entrances.push(header);
        if !self.input.only_requires {
            for invariant in invariants {
                self.establish(invariant, "the loop invariant fails")?;
            }
        }
        let Test { span, condition } = self.test(guard)?;
        let then = self.new_block(span);
        if self.ir.terms.is(condition, 1) {
            self.end_block(span, Exit::Jump(then));
        } else {
            self.end_block(span, Exit::Branch { condition, then, otherwise: after });
        }
        self.enter(then);
        self.arm(body, header)?;
        if self.barriers > barriers_before {
            self.enclose_barriers(header, first);
        }
        Ok(())
    }

    /// A structured loop encloses what its text encloses. So each barrier among the blocks entered
    /// since `first` that cannot get back to the header gets an edge to it that is never taken.
    fn enclose_barriers(&mut self, header: BlockId, first: usize) {
        let text = self.entered[first..].to_vec();
        let mut predecessors: FxHashMap<BlockId, Vec<BlockId>> = FxHashMap::default();
        for &block in &text {
            for next in self.ir.blocks[block].exit.successors() {
                predecessors.entry(next).or_default().push(block);
            }
        }
        let mut enclosed = FxHashSet::default();
        add_ancestors(header, &predecessors, &mut enclosed);
        for &id in text.iter().rev() {
            let block = &self.ir.blocks[id];
            let has_barrier =
                block.statements.iter().any(|it| matches!(it.action, Action::Barrier(_)));
            if !has_barrier || enclosed.contains(&id) {
                continue;
            }
            add_ancestors(id, &predecessors, &mut enclosed);
            let (exit, span) = (block.exit, block.span);
            let rest = self.new_block(span);
            self.ir.set_exit(rest, span, exit);
            self.entered.push(rest);
            let condition = self.ir.terms.bool(false);
            self.ir.blocks[id].exit = Exit::Branch { condition, then: header, otherwise: rest };
        }
    }

    /// A `goto` with several targets becomes a chain of branches on the conditions that the targets
    /// assume, as [`choice`] explains.
    fn goto(&mut self, span: Span, targets: &[Name]) -> Lower<()> {
        let labels: Vec<Label> =
            targets.iter().map(|name| self.frame.labels[&name.symbol]).collect();
        if let [only] = labels[..] {
            self.leave(span, Exit::Jump(only.block));
            return Ok(());
        }
        // For each target: its condition, and where to go if that is known to hold.
        let (mut conditions, mut bodies) = (Vec::new(), Vec::new());
        for label in &labels {
            let mut condition = None;
            let mut body = label.block;
            if let Some(guard) = label.guard
                && let Some(tested) = self.branch_condition(guard.assume)?
            {
                condition = Some(tested);
                body = guard.after;
            }
            let always = self.ir.terms.bool(true);
            conditions.push(condition.unwrap_or(always));
            bodies.push(body);
        }
        let plan = choice::plan(&mut self.ir.terms, &conditions);
        for (index, rivals) in plan.rivals.into_iter().enumerate() {
            let mut condition = conditions[index];
            if !self.ir.terms.is(rivals, 0) {
                let chosen = self.fresh(span, Sort::Bool, Fresh::Arbitrary);
                let preferred = self.ir.terms.implies(rivals, chosen);
                condition = self.ir.terms.and(condition, preferred);
            }
            let otherwise = self.new_block(span);
            self.end_block(span, Exit::Branch { condition, then: bodies[index], otherwise });
            self.enter(otherwise);
        }
        let last = labels.len() - 1;
        // Unless the last condition is known to hold, its `assume` still has to run.
        let target = if plan.exhaustive { bodies[last] } else { labels[last].block };
        self.leave(span, Exit::Jump(target));
        Ok(())
    }

    /// The condition of an `assume`, evaluated here, if a branch can rest on it.
    fn branch_condition(&mut self, assume: &Stmt) -> Lower<Option<Term>> {
        let StmtKind::Assume(attributes, expr) = &assume.kind else { return Ok(None) };
        if self.unit.hint(attributes, *expr).is_some() {
            return Ok(None);
        }
        match self.evaluate(*expr, Reading::Ghost) {
            Err(Stop::Unsupported(..)) => Ok(None),
            result => result.map(Some),
        }
    }
}

/// Adds a block, and all that lead to it, to a set.
fn add_ancestors(
    block: BlockId,
    predecessors: &FxHashMap<BlockId, Vec<BlockId>>,
    set: &mut FxHashSet<BlockId>,
) {
    let mut pending = vec![block];
    while let Some(block) = pending.pop() {
        if set.insert(block) {
            pending.extend(predecessors.get(&block).into_iter().flatten());
        }
    }
}

fn has_jumps(block: &ast::Block) -> bool {
    let mut found = false;
    syntax::visit_statements(block, &mut |statement, _| {
        found |= matches!(statement.kind, StmtKind::Label(_) | StmtKind::Goto(_));
    });
    found
}
