//! A model's statements as a list with jumps, for the oracle and for the dialects that use `goto`.

use super::model::{Expr, Statement, Target};

#[derive(Debug)]
pub(super) enum Step {
    /// It holds no other statement, and does not jump.
    Do(Statement),
    /// Jumps to a label unless the condition holds.
    Unless(Expr, usize),
    Jump(usize),
    Label(usize),
    /// The loop at this depth starts its first iteration, or its next.
    Enter(usize),
    Repeat(usize),
    /// How many loops are around the barrier that comes next.
    Depth(usize),
    Return,
}

#[derive(Default)]
struct Flattener {
    steps: Vec<Step>,
    labels: usize,
    /// The loops that are open, outermost first.
    loops: Vec<LoopLabels>,
}

struct LoopLabels {
    /// Where `continue` leads.
    latch: usize,
    /// Where `break` leads.
    end: usize,
}

/// `None` if a jump has no loop to leave.
pub(super) fn flatten(body: &[Statement]) -> Option<Vec<Step>> {
    let mut flattener = Flattener::default();
    flattener.block(body)?;
    flattener.steps.push(Step::Return);
    Some(flattener.steps)
}

impl Flattener {
    fn labels<const N: usize>(&mut self) -> [usize; N] {
        self.labels += N;
        std::array::from_fn(|at| self.labels - N + at)
    }

    fn block(&mut self, statements: &[Statement]) -> Option<()> {
        statements.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Statement) -> Option<()> {
        match statement.clone() {
            Statement::If(condition, then, otherwise) => {
                let [other, end] = self.labels();
                self.steps.push(Step::Unless(condition, other));
                self.block(&then)?;
                self.steps.extend([Step::Jump(end), Step::Label(other)]);
                self.block(&otherwise)?;
                self.steps.push(Step::Label(end));
            }
            Statement::Loop { counter, first, condition, next, body } => {
                let ([head, latch, end], depth) = (self.labels(), self.loops.len());
                let assign = |value| Step::Do(Statement::Assign(counter, value));
                self.steps.extend([
                    assign(first),
                    Step::Enter(depth),
                    Step::Label(head),
                    Step::Unless(condition, end),
                ]);
                self.loops.push(LoopLabels { latch, end });
                self.block(&body)?;
                self.loops.pop();
                self.steps.extend([
                    Step::Label(latch),
                    assign(next),
                    Step::Repeat(depth),
                    Step::Jump(head),
                    Step::Label(end),
                ]);
            }
            Statement::Leave { condition, store, to } => {
                let [stay] = self.labels();
                let jump = match to {
                    Target::Continue => Step::Jump(self.loops.last()?.latch),
                    Target::Break => Step::Jump(self.loops.last()?.end),
                    Target::Out => Step::Jump(self.loops.first()?.end),
                    Target::Return => Step::Return,
                };
                self.steps.push(Step::Unless(condition, stay));
                self.steps.extend(store.map(|store| Step::Do(Statement::Store(store))));
                self.steps.extend([jump, Step::Label(stay)]);
            }
            barrier @ Statement::Barrier { .. } => {
                self.steps.extend([Step::Depth(self.loops.len()), Step::Do(barrier)])
            }
            plain => self.steps.push(Step::Do(plain)),
        }
        Some(())
    }
}
