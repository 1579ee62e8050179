//! Small kernels for unit tests, written with the [`Builder`].

use smallvec::smallvec;

use super::{
    Action, BlockId, Builder, Exit, Function, FunctionId, Grid, Kernel, Layout, Object, ObjectId,
    Place, Role, Sort, SourceLocation, Space, Term, Threads, Vocabulary,
};
use crate::base::source::{FileId, Span};

const SPAN: Span = Span { file: FileId(0), start: 0, end: 0 };

const VOCABULARY: Vocabulary = Vocabulary {
    thread: "thread",
    group: "group",
    local_id: "thread",
    group_id: "group",
    group_size: "local size",
    num_groups: "groups",
    barrier: "a barrier",
    precondition: "a precondition",
    shared_memory: "shared",
    global_memory: "global",
    shared_fence: "pass the shared flag to the barrier, in every thread",
    global_fence: "pass the global flag to the barrier, in every thread",
    sizes: None,
    warp_width: None,
    subgroup: None,
    tolerates_early_exit: false,
};

pub(super) const WORD: Sort = Sort::Bv(32);

/// A kernel in the making, on a grid of 32-bit ids.
pub(super) struct Fixture {
    pub ir: Builder,
    pub grid: Grid,
}

impl Fixture {
    pub fn new() -> Fixture {
        let mut ir = Builder::new("k".into(), SPAN, &VOCABULARY);
        let mut declare = |name: &str| {
            let function =
                |axis| Function::new(format!("{name}.{axis}"), vec![], WORD, Role::Launch);
            ["x", "y", "z"].map(|axis| ir.declare(function(axis)))
        };
        let grid = Grid {
            local_id: declare("thread"),
            group_id: declare("group"),
            group_size: declare("size"),
            num_groups: declare("groups"),
        };
        Fixture { ir, grid }
    }

    /// Ends the current block with a return.
    pub fn finish(mut self) -> Kernel {
        self.ir.end_block(SPAN, Exit::Return);
        self.ir.finish(Threads::Grid(self.grid))
    }

    pub fn function(&mut self, name: &str, sort: Sort, role: Role) -> FunctionId {
        self.ir.declare(Function::new(name, Vec::new(), sort, role))
    }

    pub fn input(&mut self, name: &str, sort: Sort) -> Term {
        let function = self.function(name, sort, Role::Input { signed: false });
        self.ir.apply(function, &[])
    }

    /// An array of words as in C, whose index counts bytes.
    pub fn array(&mut self, name: &str, space: Space) -> ObjectId {
        self.ir.object(Object {
            name: name.into(),
            span: None,
            space,
            sort: Sort::map(Sort::Int, WORD).unwrap(),
            stride: 4,
            length: None,
            layout: Layout::default(),
            is_distributed: false,
            is_volatile: false,
            coherence: Some(crate::ir::Scope::Grid),
            fill: None,
        })
    }

    pub fn word_at(&mut self, object: ObjectId, offset: u32) -> Place {
        Place { object, index: smallvec![self.ir.terms.int(offset)], size: 4 }
    }

    pub fn emit(&mut self, action: Action) {
        self.ir.emit(SourceLocation { span: SPAN, callers: None }, action);
    }

    pub fn new_block(&mut self) -> BlockId {
        self.ir.new_block(SPAN)
    }

    /// Ends the current block, and goes on in `next`.
    pub fn end(&mut self, exit: Exit, next: BlockId) {
        self.ir.end_block(SPAN, exit);
        self.ir.switch_to(next);
    }
}
