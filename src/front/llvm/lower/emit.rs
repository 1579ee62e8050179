//! The state of one walk, and the means to add variables, functions and statements to its kernel.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cells::Cells;
use super::clauses::Clause;
use super::facts::{Facts, MemoryId};
use super::flow::Path;
use super::function::Frame;
use super::value::{Pointer, Scalar};
use super::{IdsRead, Request};
use crate::base::source::Span;
use crate::front::llvm::Language;
use crate::front::llvm::parse::{Module, NodeId};
use crate::ir::{
    Action, Assumption, Block, BlockId, Call, Check, Exit, Function, FunctionId, Grid, Id, Kernel,
    ObjectId, Op, Pool, Precondition, Role, Sort, Statement, Table, Term, Threads, VarId, Variable,
};

/// A term that would have more nodes than this, written as a tree, gets a variable.
const MAX_TREE: u32 = 64;

/// How many of clang's own inlined calls a position follows.
const MAX_INLINED: usize = 256;

pub(super) enum Stop {
    /// What we cannot model. It spoils one instruction, which becomes [`Action::Unsupported`].
    Unsupported(String),
    /// Why the kernel gets no IR.
    GiveUp(String),
    TimedOut,
}

pub(super) type Step<T> = Result<T, Stop>;

pub(super) fn unsupported<T>(what: impl Into<String>) -> Step<T> {
    Err(Stop::Unsupported(what.into()))
}

pub(super) fn malformed() -> Stop {
    Stop::Unsupported("an instruction with these operands".into())
}

pub(super) fn cannot_model(what: &str) -> String {
    format!("racefree cannot model {what}")
}

/// A position in the user's source, and the calls that lead to it.
#[derive(Clone)]
pub(super) struct Site {
    pub span: Span,
    pub callers: Option<Arc<Call>>,
}

pub(super) struct Lowering<'m, 't> {
    pub module: &'m Module<'t>,
    pub request: &'m Request<'m>,
    pub facts: Facts<'m>,

    pub terms: Pool,
    pub functions: Table<FunctionId, Function>,
    pub variables: Table<VarId, Variable>,
    pub blocks: Table<BlockId, Block>,
    /// An object's id is its position.
    pub objects: IndexSet<MemoryId>,
    pub grid: Grid,
    pub preconditions: Vec<Precondition>,
    pub assumptions: IndexSet<Assumption>,
    pub notes: IndexSet<String>,
    pub reads: IdsRead,

    pub path: Path,
    pub frame: Frame<'m>,
    /// The functions that are being inlined.
    pub stack: Vec<&'m str>,
    /// That of the current instruction.
    pub location: Option<NodeId>,
    pub clause: Clause,
    pub instructions: usize,
    pub statements: usize,

    /// The block whose branch leads to each arm.
    pub forks: FxHashMap<BlockId, BlockId>,
    /// The pointer that an integer was made from.
    pub provenance: FxHashMap<Term, Pointer>,
    /// The differences of addresses in two memories. Adding one to a pointer may lead into another
    /// memory.
    pub distances: FxHashSet<Term>,
    /// The memory that a variable was loaded from, and the offset.
    pub loaded_from: FxHashMap<Term, (MemoryId, Term)>,
    /// The constant that stands for each memory's address.
    pub bases: FxHashMap<MemoryId, Term>,
    pub tables: FxHashMap<MemoryId, Cells>,
    /// The tables whose objects need their contents.
    pub consulted: IndexMap<MemoryId, Cells>,
    named_functions: FxHashMap<(String, Vec<Sort>, Sort), FunctionId>,
    tree_sizes: FxHashMap<Term, u32>,
    spans: FxHashMap<NodeId, (Option<Span>, Option<NodeId>)>,
}

impl<'m, 't> Lowering<'m, 't> {
    pub fn new(module: &'m Module<'t>, request: &'m Request<'m>, facts: Facts<'m>) -> Self {
        let mut functions = Table::default();
        let grid = grid(&mut functions, request.language, module.pointer_bits(0));
        let mut blocks = Table::default();
        let entry = blocks.push(Block {
            label: None,
            statements: Vec::new(),
            exit: Exit::Block,
            span: request.span,
        });
        Lowering {
            module,
            request,
            facts,
            terms: Pool::default(),
            functions,
            variables: Table::default(),
            blocks,
            objects: IndexSet::new(),
            grid,
            preconditions: Vec::new(),
            assumptions: IndexSet::new(),
            notes: IndexSet::new(),
            reads: IdsRead::default(),
            path: Path::at(entry),
            frame: Frame::outermost(Site { span: request.span, callers: None }),
            stack: Vec::new(),
            location: None,
            clause: Clause::default(),
            instructions: 0,
            statements: 0,
            forks: FxHashMap::default(),
            provenance: FxHashMap::default(),
            distances: FxHashSet::default(),
            loaded_from: FxHashMap::default(),
            bases: FxHashMap::default(),
            tables: FxHashMap::default(),
            consulted: IndexMap::new(),
            named_functions: FxHashMap::default(),
            tree_sizes: FxHashMap::default(),
            spans: FxHashMap::default(),
        }
    }

    pub fn finish(mut self) -> Kernel {
        let objects = self.describe_objects();
        Kernel {
            name: self.request.name.clone(),
            span: self.request.span,
            vocabulary: match self.request.language {
                Language::Cuda => &crate::front::cuda::VOCABULARY,
                Language::OpenCl => &crate::front::opencl::VOCABULARY,
            },
            terms: self.terms,
            functions: self.functions,
            variables: self.variables,
            objects,
            blocks: self.blocks,
            entry: BlockId::new(0),
            threads: Threads::Grid(self.grid),
            launch: Default::default(),
            preconditions: self.preconditions,
            assumptions: self.assumptions.into_iter().collect(),
            notes: self.notes.into_iter().collect(),
        }
    }

    /// The span of a location or a declaration if it is in the user's source, and the call that
    /// clang inlined it at.
    pub fn locate(&mut self, node: NodeId) -> (Option<Span>, Option<NodeId>) {
        *self.spans.entry(node).or_insert_with(|| match self.module.location(node) {
            Some(location) if location.line > 0 => {
                ((self.request.locate)(&location), location.inlined_at)
            }
            other => (None, other.and_then(|location| location.inlined_at)),
        })
    }

    /// Where the user sees the current instruction.
    pub fn site(&mut self) -> Site {
        let (mut spans, mut next) = (Vec::new(), self.location);
        for _ in 0..MAX_INLINED {
            let Some(node) = next else { break };
            let (span, inlined_at) = self.locate(node);
            spans.extend(span);
            next = inlined_at;
        }
        let Some((&span, calls)) = spans.split_first() else { return self.frame.site.clone() };
        let add = |callers, &span| Some(Arc::new(Call { span, callers }));
        Site { span, callers: calls.iter().rfold(self.frame.callers.clone(), add) }
    }

    pub fn emit(&mut self, action: Action) {
        let site = self.site();
        self.emit_at(site, action);
    }

    pub fn emit_at(&mut self, Site { span, callers }: Site, action: Action) {
        if self.path.live {
            self.statements += 1;
            self.blocks[self.path.block].statements.push(Statement { action, span, callers });
        }
    }

    pub fn assert(&mut self, condition: Term, check: Check, message: impl Into<String>) {
        if !self.terms.is(condition, 1) {
            self.emit(Action::Assert { condition, check, message: message.into() });
        }
    }

    /// Asserts that no thread gets here.
    pub fn fail(&mut self, check: Check, message: impl Into<String>) {
        let never = self.terms.bool(false);
        self.assert(never, check, message);
    }

    /// Turns what we cannot model into a statement, and gives `None` for it.
    pub fn tolerate<T>(&mut self, result: Step<T>) -> Step<Option<T>> {
        match result {
            Err(Stop::Unsupported(what)) => {
                self.emit(Action::Unsupported { message: cannot_model(&what) });
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    pub fn trust(&mut self, assumption: Assumption) {
        self.assumptions.insert(assumption);
    }

    pub fn variable(&mut self, name: Option<String>, sort: Sort) -> (VarId, Term) {
        let variable = self.variables.push(Variable { name, sort });
        (variable, self.terms.make(Op::Var(variable), sort, &[]))
    }

    /// A variable that has the term's present value.
    pub fn snapshot(&mut self, value: Term) -> Term {
        let (target, term) = self.variable(None, self.terms.sort(value));
        self.emit(Action::Assign { target, value });
        term
    }

    pub fn havoc(&mut self, sort: Sort, guess: bool) -> Term {
        let (target, term) = self.variable(None, sort);
        self.emit(Action::Havoc { target, guess });
        term
    }

    pub fn object(&mut self, memory: MemoryId) -> ObjectId {
        ObjectId::new(self.objects.insert_full(memory).0)
    }

    /// A new constant, which is like no other.
    pub fn input(&mut self, name: String, sort: Sort, signed: bool) -> (FunctionId, Term) {
        let function = self.functions.push(Function {
            is_internal: name.contains(' '),
            name,
            parameters: Vec::new(),
            result: sort,
            role: Role::Input { signed },
        });
        (function, self.terms.make(Op::Apply(function), sort, &[]))
    }

    /// Applies the one function with this name and these sorts.
    pub fn apply(&mut self, name: &str, role: Role, arguments: &[Term], result: Sort) -> Term {
        let parameters: Vec<Sort> =
            arguments.iter().map(|&argument| self.terms.sort(argument)).collect();
        let function = *self
            .named_functions
            .entry((name.to_owned(), parameters, result))
            .or_insert_with_key(|key| {
                self.functions.push(Function {
                    is_internal: name.contains(' '),
                    name: key.0.clone(),
                    parameters: key.1.clone(),
                    result,
                    role,
                })
            });
        self.terms.make(Op::Apply(function), result, arguments)
    }

    pub fn inexact(&mut self, name: &str, arguments: &[Term], result: Sort) -> Term {
        self.apply(name, Role::Inexact, arguments, result)
    }

    /// A constant of a term's sort.
    pub fn like(&mut self, term: Term, value: impl Into<dashu_int::IBig>) -> Term {
        self.terms.constant(self.terms.sort(term), value)
    }

    /// A constant's value, if it is not negative and fits.
    pub fn known(&self, term: Term) -> Option<u64> {
        self.terms.value(term).and_then(|value| value.try_into().ok())
    }

    /// Whether a boolean or a bit-vector is not zero.
    pub fn truth(&mut self, term: Term) -> Term {
        let zero = self.like(term, 0);
        let is_zero = self.terms.eq(term, zero);
        self.terms.not(is_zero)
    }

    /// Truncates or extends a bit-vector, where a boolean counts as one bit.
    pub fn fit(&mut self, term: Term, sort: Sort, signed: bool) -> Term {
        match (self.terms.sort(term), sort) {
            (from, to) if from == to => term,
            (Sort::Bool, _) => {
                let (one, zero) = (
                    self.terms.constant(sort, if signed { -1 } else { 1 }),
                    self.terms.constant(sort, 0),
                );
                self.terms.ite(term, one, zero)
            }
            (_, Sort::Bool) => {
                let lowest = self.terms.extract(term, 0, 1);
                self.truth(lowest)
            }
            _ => self.terms.resize(term, sort.width(), signed),
        }
    }

    fn tree_size(&mut self, term: Term) -> u32 {
        if let Some(&size) = self.tree_sizes.get(&term) {
            return size;
        }
        let mut size: u32 = 1;
        for at in 0..self.terms.operands(term).len() {
            let operand = self.terms.operands(term)[at];
            size = size
                .saturating_add(stacker::maybe_grow(1 << 16, 1 << 20, || self.tree_size(operand)));
        }
        self.tree_sizes.insert(term, size);
        size
    }

    /// Keeps terms small. A specification stays whole, so that it can be moved.
    pub fn shorten(&mut self, scalar: &mut Scalar) {
        let (Scalar::Bits(term) | Scalar::Pointer(Pointer { offset: term, .. })) = scalar;
        if !self.path.ghost
            && self.tree_size(*term) > MAX_TREE
            && !self.provenance.contains_key(term)
        {
            *term = self.snapshot(*term);
        }
    }
}

fn grid(
    functions: &mut Table<FunctionId, Function>,
    language: Language,
    pointer_bits: u32,
) -> Grid {
    let mut three = |cuda: &str, opencl: &str| {
        [0, 1, 2].map(|dimension| {
            let (name, bits) = match language {
                Language::OpenCl => (format!("{opencl}({dimension})"), pointer_bits),
                _ => (format!("{cuda}.{}", ["x", "y", "z"][dimension]), 32),
            };
            functions.push(Function {
                is_internal: name.contains(' '),
                name,
                parameters: Vec::new(),
                result: Sort::Bv(bits),
                role: Role::Launch,
            })
        })
    };
    Grid {
        local_id: three("threadIdx", "get_local_id"),
        group_id: three("blockIdx", "get_group_id"),
        group_size: three("blockDim", "get_local_size"),
        num_groups: three("gridDim", "get_num_groups"),
    }
}
