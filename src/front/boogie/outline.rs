//! What it takes to add a barrier to the text of a program in the kernel dialect.

use super::syntax;
use crate::boogie_ast::{self, Block, Program, StmtKind};
use crate::front::Enclosing;
use crate::source::{FileId, Span};

pub(crate) struct Outline(Program);

impl Outline {
    pub fn read(file: FileId, text: &str) -> Option<Outline> {
        boogie_ast::parse(file, text).ok().map(Outline)
    }

    /// A call of the barrier, with an id that no other has.
    pub fn new_barrier(&self) -> Option<String> {
        let program = &self.0;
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

    /// The statements that hold a position, outermost first.
    pub fn around(&self, offset: usize) -> Vec<Enclosing> {
        let bytes = |span: Span| span.start as usize..span.end as usize;
        let holds = |block: &&Block| bytes(block.span).contains(&offset);
        let mut block =
            self.0.implementations.iter().map(|implementation| &implementation.body).find(holds);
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
