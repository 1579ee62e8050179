//! The one way in which a front end makes a [`Kernel`].
//!
//! A front end declares functions, variables and objects, makes blocks, and adds statements to the
//! current block until it ends that block with an exit:
//!
//! ```text
//! let mut ir = Builder::new(name, span, vocabulary);       // the entry block is current
//! let id = ir.declare(Function::new("tid", Vec::new(), Sort::Int, Role::Launch));
//! let (target, value) = (ir.temporary(Sort::Int), ir.apply(id, &[]));
//! ir.emit(SourceLocation::at(span), Action::Assign { target, value });
//! ir.end_block(span, Exit::Return);
//! let kernel = ir.finish(Threads::Set { id });
//! ```
//!
//! The builder knows no language, and adds nothing of its own. Everything is numbered in the order
//! in which it is made.

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::{
    Action, Assumption, Block, BlockId, Call, Exit, Function, FunctionId, Kernel, LaunchOrigin,
    Object, ObjectId, Op, Pool, Precondition, PreconditionOrigin, Role, Sort, Statement, Table,
    Term, Threads, VarId, Variable, Vocabulary, validate,
};
use crate::base::source::Span;

/// Where the user sees a statement: a span, and the calls that lead to it.
#[derive(Clone, Debug)]
pub(crate) struct SourceLocation {
    pub span: Span,
    /// Innermost first.
    pub callers: Option<Arc<Call>>,
}

impl SourceLocation {
    /// In the kernel's own body.
    pub fn at(span: Span) -> SourceLocation {
        SourceLocation { span, callers: None }
    }

    /// In code that a compiler inlined into a function, which `callers` lead to. `calls` are the
    /// places of the compiler's inlined calls, innermost first.
    pub fn inlined(span: Span, calls: &[Span], mut callers: Option<Arc<Call>>) -> SourceLocation {
        for &call in calls.iter().rev() {
            callers = SourceLocation { span: call, callers }.into_callers();
        }
        SourceLocation { span, callers }
    }

    /// The callers of the statements in a function that is called here.
    pub fn into_callers(self) -> Option<Arc<Call>> {
        Some(Arc::new(Call { span: self.span, callers: self.callers }))
    }
}

/// A kernel under construction. The tables are open, since front ends look back at what they made,
/// and sometimes move it.
pub(crate) struct Builder {
    pub terms: Pool,
    pub functions: Table<FunctionId, Function>,
    pub variables: Table<VarId, Variable>,
    pub objects: Table<ObjectId, Object>,
    pub blocks: Table<BlockId, Block>,

    name: String,
    span: Span,
    vocabulary: &'static Vocabulary,
    entry: BlockId,
    current: BlockId,
    preconditions: Vec<Precondition>,
    assumptions: IndexSet<Assumption>,
    notes: IndexSet<String>,
    declared_once: FxHashMap<Signature, FunctionId>,
}

#[derive(PartialEq, Eq, Hash)]
struct Signature {
    name: String,
    parameters: Vec<Sort>,
    result: Sort,
    /// The user's `sin` is not the one that we cannot compute.
    is_input: bool,
}

impl Builder {
    /// A kernel with only its entry block, which is the current one.
    pub fn new(name: String, span: Span, vocabulary: &'static Vocabulary) -> Builder {
        let mut blocks = Table::default();
        let entry = blocks.push(empty_block(span));
        Builder {
            terms: Pool::default(),
            functions: Table::default(),
            variables: Table::default(),
            objects: Table::default(),
            blocks,
            name,
            span,
            vocabulary,
            entry,
            current: entry,
            preconditions: Vec::new(),
            assumptions: IndexSet::new(),
            notes: IndexSet::new(),
            declared_once: FxHashMap::default(),
        }
    }

    /// The kernel. Its launch counts as the user's until the front end says otherwise.
    pub fn finish(self, threads: Threads) -> Kernel {
        let kernel = Kernel {
            name: self.name,
            span: self.span,
            vocabulary: self.vocabulary,
            terms: self.terms,
            functions: self.functions,
            variables: self.variables,
            objects: self.objects,
            blocks: self.blocks,
            entry: self.entry,
            threads,
            block_shapes: None,
            cluster: None,
            launch: LaunchOrigin::User,
            host_launches: Vec::new(),
            read_launches: None,
            unwrapped: Vec::new(),
            unread: Vec::new(),
            preconditions: self.preconditions,
            views: Vec::new(),
            tested_before_slicing: Vec::new(),
            assumptions: self.assumptions.into_iter().collect(),
            notes: self.notes.into_iter().collect(),
        };
        validate::after("lowering", &kernel);
        kernel
    }

    /// A new function, which has nothing to do with any other of the same name.
    pub fn declare(&mut self, function: Function) -> FunctionId {
        self.functions.push(function)
    }

    /// The one function with this name and these sorts, among those that are declared this way.
    pub fn declare_once(&mut self, function: Function) -> FunctionId {
        let signature = Signature {
            name: function.name.clone(),
            parameters: function.parameters.clone(),
            result: function.result,
            is_input: matches!(function.role, Role::Input { .. }),
        };
        *self.declared_once.entry(signature).or_insert_with(|| self.functions.push(function))
    }

    pub fn apply(&mut self, function: FunctionId, arguments: &[Term]) -> Term {
        self.terms.make(Op::Apply(function), self.functions[function].result, arguments)
    }

    /// The parameters of a function that takes these arguments.
    pub fn sorts(&self, arguments: &[Term]) -> Vec<Sort> {
        arguments.iter().map(|&argument| self.terms.sort(argument)).collect()
    }

    /// `name` is the user's name for it.
    pub fn variable(&mut self, name: Option<String>, sort: Sort) -> VarId {
        self.variables.push(Variable { name, sort })
    }

    pub fn temporary(&mut self, sort: Sort) -> VarId {
        self.variable(None, sort)
    }

    /// The term that reads a variable.
    pub fn read(&mut self, variable: VarId) -> Term {
        self.terms.make(Op::Var(variable), self.variables[variable].sort, &[])
    }

    pub fn object(&mut self, object: Object) -> ObjectId {
        self.objects.push(object)
    }

    /// The term for an object's contents when the kernel starts.
    pub fn initial(&mut self, object: ObjectId) -> Term {
        self.terms.make(Op::Initial(object), self.objects[object].sort, &[])
    }

    /// An empty block, which does not become the current one. Until it is ended, its exit is
    /// [`Exit::Block`], so a thread that gets there goes no further.
    pub fn new_block(&mut self, span: Span) -> BlockId {
        self.blocks.push(empty_block(span))
    }

    pub fn entry(&self) -> BlockId {
        self.entry
    }

    /// The block that statements are added to.
    pub fn current_block(&self) -> BlockId {
        self.current
    }

    pub fn switch_to(&mut self, block: BlockId) {
        self.current = block;
    }

    /// Gives the current block its exit. `span` is the place of the branch or the `return`.
    pub fn end_block(&mut self, span: Span, exit: Exit) {
        self.set_exit(self.current, span, exit);
    }

    pub fn set_exit(&mut self, block: BlockId, span: Span, exit: Exit) {
        let block = &mut self.blocks[block];
        block.exit = exit;
        block.span = span;
    }

    /// Adds a statement to the current block.
    pub fn emit(&mut self, location: SourceLocation, action: Action) {
        self.emit_in(self.current, location, action);
    }

    /// Adds a statement to any block, before its exit.
    pub fn emit_in(&mut self, block: BlockId, location: SourceLocation, action: Action) {
        let SourceLocation { span, callers } = location;
        self.blocks[block].statements.push(Statement { action, span, callers });
    }

    /// Adds a condition that holds for every thread when the kernel starts.
    pub fn require(&mut self, condition: Term, origin: PreconditionOrigin) {
        self.preconditions.push(Precondition { condition, origin });
    }

    /// Has the report list something that is taken on trust. Saying it again changes nothing.
    pub fn trust(&mut self, assumption: Assumption) {
        self.assumptions.insert(assumption);
    }

    /// Adds a remark to the report. Saying it again changes nothing.
    pub fn note(&mut self, text: impl Into<String>) {
        self.notes.insert(text.into());
    }
}

fn empty_block(span: Span) -> Block {
    Block { label: None, statements: Vec::new(), exit: Exit::Block, span }
}

impl Function {
    /// A function with a name that the user knows.
    pub fn new(name: impl Into<String>, parameters: Vec<Sort>, result: Sort, role: Role) -> Self {
        Function { name: name.into(), parameters, result, role, is_internal: false }
    }
}
