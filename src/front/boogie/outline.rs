//! What it takes to add a barrier to the text of a program in the kernel dialect.

use super::syntax;
use crate::base::source::{FileId, Span};
use crate::boogie_ast::{self, Block, Program, StmtKind};
use crate::front::{BarrierSyntax, Enclosing};
use crate::ir::Space;

pub(super) struct Outline {
    program: Program,
    /// A call of the barrier, with an id that no other has.
    new_barrier: String,
}

impl Outline {
    pub fn read(file: FileId, text: &str) -> Option<Outline> {
        let program = boogie_ast::parse(file, text).ok()?;
        Some(Outline { new_barrier: Self::new_barrier(&program)?, program })
    }

    fn new_barrier(program: &Program) -> Option<String> {
        let barrier = syntax::procedures_marked(program, "barrier").next()?;
        let mut last = 0;
        for implementation in &program.implementations {
            syntax::visit_statements(&implementation.body, &mut |statement, _| {
                if let StmtKind::Call(call) = &statement.kind {
                    last = syntax::number::<u64>(program, &call.attributes, "barrier_id")
                        .unwrap_or(0)
                        .max(last);
                }
            });
        }
        let name = &program[program[barrier].name.symbol];
        Some(format!("call {{:barrier_id {}}} {name}();", last.checked_add(1)?))
    }
}

impl BarrierSyntax for Outline {
    fn barrier(&self, _: &[Space]) -> String {
        self.new_barrier.clone()
    }

    fn statements_around(&self, offset: usize) -> Vec<Enclosing> {
        let bytes = |span: Span| span.start as usize..span.end as usize;
        let holds = |block: &&Block| bytes(block.span).contains(&offset);
        let mut block = self
            .program
            .implementations
            .iter()
            .map(|implementation| &implementation.body)
            .find(holds);
        let (mut found, mut in_loop) = (Vec::new(), false);
        while let Some(statement) = block.and_then(|block| {
            block.statements.iter().find(|statement| bytes(statement.span).contains(&offset))
        }) {
            found.push(Enclosing { bytes: bytes(statement.span), in_loop });
            (block, in_loop) = match &statement.kind {
                StmtKind::While { body, .. } => (Some(body), true),
                StmtKind::If { arms, otherwise } => {
                    (arms.iter().map(|arm| &arm.body).chain(otherwise).find(holds), false)
                }
                _ => (None, false),
            };
        }
        found
    }
}
