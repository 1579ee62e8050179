//! What it takes to add a barrier to the text of a program in the kernel dialect.

use super::syntax;
use crate::base::source::{FileId, Span};
use crate::boogie_ast::{self, Block, Program, StmtKind};
use crate::front::{BarrierSyntax, Enclosing, Remedy};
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
                    let id = syntax::number::<u64>(program, &call.attributes, "barrier_id");
                    last = last.max(id.unwrap_or(0));
                }
            });
        }
        let name = &program[program[barrier].name.symbol];
        Some(format!("call {{:barrier_id {}}} {name}();", last.checked_add(1)?))
    }
}

impl BarrierSyntax for Outline {
    fn statement(&self, remedy: Remedy, _: &[Space]) -> Option<String> {
        (remedy == Remedy::Barrier).then(|| self.new_barrier.clone())
    }

    fn statements_around(&self, offset: usize) -> Vec<Enclosing> {
        let bytes = |span: Span| span.start as usize..span.end as usize;
        let holds = |span: Span| bytes(span).contains(&offset);
        let mut found = Vec::new();
        // The blocks to look in next, and whether they are a loop's body.
        let mut blocks: Vec<&Block> =
            self.program.implementations.iter().map(|it| &it.body).collect();
        let mut in_loop = false;
        while let Some(block) = blocks.iter().find(|block| holds(block.span))
            && let Some(statement) = block.statements.iter().find(|it| holds(it.span))
        {
            found.push(Enclosing { bytes: bytes(statement.span), in_loop });
            in_loop = matches!(statement.kind, StmtKind::While { .. });
            blocks = match &statement.kind {
                StmtKind::While { body, .. } => vec![body],
                StmtKind::If { arms, otherwise } => {
                    arms.iter().map(|arm| &arm.body).chain(otherwise).collect()
                }
                _ => Vec::new(),
            };
        }
        found
    }
}
