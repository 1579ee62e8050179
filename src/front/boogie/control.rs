//! Control flow: structured statements and `goto` become blocks.

use rustc_hash::{FxHashMap, FxHashSet};

use super::expressions::Reading;
use super::lowering::{Lower, Lowering, Stop, with_stack};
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
    /// The `assume` with which its code starts, and the block that follows that.
    guard: Option<(&'a Stmt, BlockId)>,
}

struct Breakable {
    labels: Vec<Symbol>,
    is_loop: bool,
    after: BlockId,
}

impl Frame<'_> {
    pub fn new(prologue: BlockId, first_variable: usize) -> Self {
        let (labels, breakable, entrances) = Default::default();
        Frame { prologue, first_variable, exit: None, labels, breakable, entrances }
    }
}

impl<'a> Lowering<'a, '_> {
    /// Lowers a procedure's body. Every path through it ends as the frame's `exit` says.
    pub fn body(&mut self, body: &'a ast::Block) -> Lower<()> {
        syntax::visit_statements(body, &mut |statement, rest| {
            let StmtKind::Label(name) = statement.kind else { return };
            let block = self.new_block(statement.span);
            self.ir.blocks[block].label = Some(self.program[name.symbol].to_owned());
            let first = rest.iter().find(|next| !syntax::is_marker(self.program, next));
            let guard = first.filter(|first| matches!(first.kind, StmtKind::Assume(..)));
            let guard = guard.map(|assume| (assume, self.new_block(assume.span)));
            self.frame.entrances.extend(guard.map(|(_, after)| after).into_iter().chain([block]));
            self.frame.labels.insert(name.symbol, Label { block, guard });
        });
        self.statements(body)?;
        let closing_brace = Span { start: body.span.end - 1, ..body.span };
        self.end_block(closing_brace, self.frame.exit.map_or(Exit::Return, Exit::Jump));
        Ok(())
    }

    fn statements(&mut self, block: &'a ast::Block) -> Lower<()> {
        let (mut labels, mut guard) = (Vec::new(), None);
        for statement in &block.statements {
            if let StmtKind::Label(name) = statement.kind {
                let label = self.frame.labels[&name.symbol];
                self.continue_in(statement.span, label.block);
                (self.location, guard) = (None, label.guard);
                labels.push(name.symbol);
                continue;
            }
            if !syntax::is_marker(self.program, statement) {
                self.count_statement()?;
            }
            let result = with_stack(|| self.statement(statement, std::mem::take(&mut labels)));
            self.recover(result)?;
            if let Some((_, after)) = guard.filter(|&(assume, _)| std::ptr::eq(assume, statement)) {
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
                self.assertion(span, attributes, *condition)?
            }
            StmtKind::Assume(attributes, condition) => {
                self.assumption(span, attributes, *condition)?
            }
            StmtKind::Havoc(targets) => self.havoc(span, targets)?,
            StmtKind::Assign { targets, values } => self.assignment(span, targets, values)?,
            StmtKind::Call(call) => self.call(span, call)?,
            StmtKind::If { arms, otherwise } => {
                self.breakable(span, labels, false, |this, after| {
                    this.conditional(arms, otherwise.as_ref(), after)
                })?
            }
            StmtKind::While { guard, invariants, body } => {
                self.breakable(span, labels, true, |this, after| {
                    this.repeat(*guard, invariants, body, after)
                })?
            }
            StmtKind::Break(label) => {
                let is_left = |outer: &&Breakable| {
                    label.map_or(outer.is_loop, |name| outer.labels.contains(&name.symbol))
                };
                let Some(left) = self.frame.breakable.iter().rfind(is_left) else {
                    return Err(Stop::Unsupported(
                        span,
                        "this `break` leaves no statement that we know of".into(),
                    ));
                };
                self.leave(span, Exit::Jump(left.after));
            }
            StmtKind::Goto(targets) => self.goto(span, targets)?,
            StmtKind::Return => self.leave(span, self.frame.exit.map_or(Exit::Return, Exit::Jump)),
        }
        Ok(())
    }

    /// Ends the current block. What follows is reached only through a label.
    fn leave(&mut self, span: Span, exit: Exit) {
        self.end_block(span, exit);
        let unreached = self.new_block(span);
        self.enter(unreached);
    }

    fn breakable(
        &mut self,
        span: Span,
        labels: Vec<Symbol>,
        is_loop: bool,
        lower: impl FnOnce(&mut Self, BlockId) -> Lower<()>,
    ) -> Lower<()> {
        let after = self.new_block(span);
        self.frame.breakable.push(Breakable { labels, is_loop, after });
        let result = lower(self, after);
        self.frame.breakable.pop();
        self.enter(after);
        result
    }

    fn guard(&mut self, guard: Guard) -> Lower<(Span, Term)> {
        Ok(match guard {
            Guard::Any(span) => (span, self.arbitrary(span, Sort::Bool, false)),
            Guard::Expr(expr) => {
                let (span, condition) =
                    (self.program[expr].span, self.evaluate(expr, Reading::Access));
                (
                    span,
                    self.recover(condition)?
                        .unwrap_or_else(|| self.arbitrary(span, Sort::Bool, true)),
                )
            }
        })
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
            let (span, condition) = self.guard(arm.guard)?;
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
        self.end_block(Span { start: body.span.end - 1, ..body.span }, Exit::Jump(next));
        Ok(())
    }

    fn repeat(
        &mut self,
        guard: Guard,
        invariants: &[Clause],
        body: &'a ast::Block,
        after: BlockId,
    ) -> Lower<()> {
        let (first, barriers) = (self.entered.len(), self.barriers);
        self.split(body.span);
        let header = self.ir.current_block();
        self.frame.entrances.push(header);
        for invariant in invariants.iter().filter(|_| !self.input.only_requires) {
            self.establish(invariant, "the loop invariant fails".into())?;
        }
        let (span, condition) = self.guard(guard)?;
        let then = self.new_block(span);
        let forever = self.ir.terms.is(condition, 1);
        self.end_block(
            span,
            if forever {
                Exit::Jump(then)
            } else {
                Exit::Branch { condition, then, otherwise: after }
            },
        );
        self.enter(then);
        self.arm(body, header)?;
        if self.barriers > barriers {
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
        let mut enclose = |block: BlockId| {
            let (is_new, mut pending) = (!enclosed.contains(&block), vec![block]);
            while let Some(block) = pending.pop() {
                if enclosed.insert(block) {
                    pending.extend(predecessors.get(&block).into_iter().flatten());
                }
            }
            is_new
        };
        enclose(header);
        for &id in text.iter().rev() {
            let block = &self.ir.blocks[id];
            if block
                .statements
                .iter()
                .any(|statement| matches!(statement.action, Action::Barrier(_)))
                && enclose(id)
            {
                let (exit, span) = (block.exit, block.span);
                let rest = self.new_block(span);
                self.ir.set_exit(rest, span, exit);
                self.entered.push(rest);
                let condition = self.ir.terms.bool(false);
                self.ir.blocks[id].exit = Exit::Branch { condition, then: header, otherwise: rest };
            }
        }
    }

    /// A `goto` with several targets becomes a chain of branches on the conditions that the targets
    /// assume.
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
            let guard = match label.guard {
                Some((assume, after)) => {
                    self.branch_condition(assume)?.map(|condition| (condition, after))
                }
                None => None,
            };
            let (condition, body) = guard.unwrap_or((self.ir.terms.bool(true), label.block));
            conditions.push(condition);
            bodies.push(body);
        }
        let plan = choice::plan(&mut self.ir.terms, &conditions);
        for (index, rivals) in plan.rivals.into_iter().enumerate() {
            let mut condition = conditions[index];
            if !self.ir.terms.is(rivals, 0) {
                let chosen = self.arbitrary(span, Sort::Bool, false);
                let preferred = self.ir.terms.implies(rivals, chosen);
                condition = self.ir.terms.and(condition, preferred);
            }
            let otherwise = self.new_block(span);
            self.end_block(span, Exit::Branch { condition, then: bodies[index], otherwise });
            self.enter(otherwise);
        }
        let last = labels.len() - 1;
        self.leave(
            span,
            Exit::Jump(if plan.exhaustive { bodies[last] } else { labels[last].block }),
        );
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

fn has_jumps(block: &ast::Block) -> bool {
    let mut found = false;
    syntax::visit_statements(block, &mut |statement, _| {
        found |= matches!(statement.kind, StmtKind::Label(_) | StmtKind::Goto(_));
    });
    found
}
