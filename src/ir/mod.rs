//! The one intermediate representation, and its meaning.
//!
//! A [`Kernel`] is the code of one thread: a control-flow graph with every call inlined. Terms are
//! pure and total; effects live in [`Statement`]s, which run in order. Variables are private to the
//! thread, may be assigned many times, and hold an arbitrary value until the first assignment. All
//! memory is reached through explicit statements on an [`Object`].

mod assumption;
mod builder;
pub(crate) mod cfg;
pub(crate) mod eval;
pub(crate) mod passes;
pub(crate) mod print;
mod range;
pub(crate) mod scenario;
mod simplify;
mod table;
mod term;
mod vocabulary;

use dashu_int::IBig;
use smallvec::SmallVec;

use crate::base::source::Span;
pub(crate) use assumption::{Assumption, Clause};
pub(crate) use builder::{Builder, SourceLocation};
pub(crate) use table::{Id, Table, define_id};
pub(crate) use term::{Op, Pool, Sort, Term};
pub(crate) use vocabulary::{SizeExpressions, Vocabulary};

define_id!(BlockId, "block");
define_id!(VarId, "var");
define_id!(ObjectId, "object");
define_id!(FunctionId, "function");

#[derive(Clone, Debug)]
pub(crate) struct Kernel {
    /// As the user knows it: demangled, with no prefix.
    pub name: String,
    pub span: Span,
    pub vocabulary: &'static Vocabulary,
    pub terms: Pool,
    pub functions: Table<FunctionId, Function>,
    pub variables: Table<VarId, Variable>,
    pub objects: Table<ObjectId, Object>,
    pub blocks: Table<BlockId, Block>,
    /// No block jumps to it.
    pub entry: BlockId,
    pub threads: Threads,
    pub launch: LaunchOrigin,
    /// Axioms, the launch and `requires` clauses. They hold on entry, for every thread, and mention
    /// no variable.
    pub preconditions: Vec<Precondition>,
    pub assumptions: Vec<Assumption>,
    /// Remarks for the report, such as a hint that was skipped.
    pub notes: Vec<String>,
}

/// Where the preconditions on the launch come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum LaunchOrigin {
    /// The user's options, or a Boogie program. Only here is every fault the kernel's own.
    #[default]
    User,
    /// The launches in the host code.
    Host,
    /// Any launch that the kernel's attributes and the hardware allow.
    Hardware,
    /// The same, but only because time ran out while the host code was read.
    Unread,
}

/// Who runs the kernel. Each id and size is a [`Function`] with no parameters.
#[derive(Clone, Debug)]
pub(crate) enum Threads {
    /// One group: every value of `id` that satisfies the preconditions.
    Set { id: FunctionId },
    /// Every id below its size, in three dimensions. All twelve have one bit-vector sort, and are
    /// unsigned. Sizes are at least 1. The preconditions say the rest, and hold for every thread.
    Grid(Grid),
}

#[derive(Clone, Debug)]
pub(crate) struct Grid {
    pub local_id: [FunctionId; 3],
    pub group_id: [FunctionId; 3],
    pub group_size: [FunctionId; 3],
    pub num_groups: [FunctionId; 3],
}

#[derive(Clone, Debug)]
pub(crate) struct Precondition {
    /// May be quantified. If it mentions [`Op::Other`], it holds for every two distinct threads.
    pub condition: Term,
    pub origin: PreconditionOrigin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PreconditionOrigin {
    /// The user wrote it here.
    Source(Span),
    /// It describes the launch. If it is a disjunction, each side is one of the host's launches.
    Launch,
    /// An option, an initialiser, or something that the language guarantees.
    Other,
}

/// A pure function, the same for all threads unless it is a thread's id. With no parameters it is a
/// constant.
#[derive(Clone, Debug)]
pub(crate) struct Function {
    pub name: String,
    pub parameters: Vec<Sort>,
    pub result: Sort,
    pub role: Role,
    /// The name is our own description of it, such as "the host's n". No precondition can mention it.
    pub is_internal: bool,
}

/// The prover knows nothing of any function but what the preconditions say. The role tells the
/// interpreter more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// An id or a size named in [`Threads`].
    Launch,
    /// A kernel argument, constant or uninterpreted function: a witness may choose its values.
    /// `signed` says how to print them.
    Input { signed: bool },
    /// An IEEE 754 operation on bit patterns. The widths are those of the parameters and the
    /// result.
    Float(FloatOp),
    /// It has a real value that we cannot compute (`sin`, division by zero in C): no witness may
    /// rest on it.
    Inexact,
    /// The variable of a quantifier.
    Bound,
}

/// Rounds to nearest; conversions to integers truncate. Comparisons give `Bool`, and are false on
/// NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    Sqrt,
    Abs,
    Min,
    Max,
    Floor,
    Ceil,
    Less,
    Equal,
    Unordered,
    FromSigned,
    FromUnsigned,
    ToSigned,
    ToUnsigned,
    Resize,
}

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    /// The user's name for it, if it has one.
    pub name: Option<String>,
    pub sort: Sort,
}

/// A piece of memory that overlaps no other. Its first contents are [`Op::Initial`].
#[derive(Clone, Debug)]
pub(crate) struct Object {
    pub name: String,
    pub span: Option<Span>,
    pub space: Space,
    /// A scalar, or a map from up to three indices to a cell.
    pub sort: Sort,
    /// How far apart two neighbouring cells are in the last index. In Boogie it is 1. In C the one
    /// index is an `Int` that counts bytes, a cell is a bit-vector of this many bytes, and the
    /// offset and the size of every access are multiples of it.
    pub stride: u32,
    /// For a one-dimensional object of known size, the first index past its end.
    pub length: Option<IBig>,
    pub layout: Layout,
}

/// How the source sees a flat object, so that a report can say `tile[3][0]`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    /// The bits that one step of the index covers, and the bits of one source element. Zero: print
    /// the index.
    pub unit_bits: u32,
    pub element_bits: u32,
    /// The extent of each dimension but the outermost.
    pub inner_dimensions: Vec<u64>,
    /// The source declares no array, so an access to its only element prints no index.
    pub scalar: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Space {
    /// One for each thread. It cannot race.
    Private,
    /// One for each group.
    Shared,
    /// One for the launch.
    Global,
}

/// The cells that an access touches.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub object: ObjectId,
    /// With fewer indices than the object has, it is every cell of that row, and the value is a
    /// map.
    pub index: SmallVec<[Term; 1]>,
    /// The extent in the last index: a multiple of the stride. It exceeds 1 only on an `Int` index.
    /// The value of several cells is their concatenation, lowest address in the lowest bits.
    pub size: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub label: Option<String>,
    pub statements: Vec<Statement>,
    pub exit: Exit,
    /// The branch, the `return`, or else anything near.
    pub span: Span,
}

/// Loops are the natural loops of the graph, counting an edge even if its condition is constantly
/// false.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Exit {
    Jump(BlockId),
    Branch {
        condition: Term,
        then: BlockId,
        otherwise: BlockId,
    },
    /// The thread arrives at the kernel's end.
    Return,
    /// The thread blocks for ever, as on `assume false`.
    Block,
}

/// The position of a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Point {
    pub block: BlockId,
    pub index: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Statement {
    pub action: Action,
    pub span: Span,
    /// The calls through which it was inlined, innermost first.
    pub callers: Option<std::sync::Arc<Call>>,
}

#[derive(Debug)]
pub(crate) struct Call {
    pub span: Span,
    pub callers: Option<std::sync::Arc<Call>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Action {
    Assign {
        target: VarId,
        value: Term,
    },
    /// A fresh value for each thread and each execution. A `guess` stands for a real value that we
    /// do not model, such as a shuffle's: no witness may rest on it.
    Havoc {
        target: VarId,
        guess: bool,
    },
    /// A `ghost` load belongs to a specification, and is not an access.
    Load {
        target: VarId,
        place: Place,
        ghost: bool,
    },
    Store {
        place: Place,
        value: Term,
    },
    /// `target` gets the old value.
    Atomic {
        target: VarId,
        place: Place,
        update: Update,
        scope: Scope,
    },
    /// Unknown code may read and write any cell. A race that rests on it is never confirmed. On a
    /// private object it only makes the contents arbitrary.
    Clobber {
        object: ObjectId,
    },
    /// One copy by the whole group: any of its threads may move any element until it is waited for.
    Copy(Box<GroupCopy>),
    /// Ends the copies that were given this event.
    Wait {
        event: Term,
    },
    Barrier(Box<Barrier>),
    /// No barrier. With atomics it may form a release and acquire chain, so a race after one is not
    /// confirmed lightly. An atomic with release or acquire order has one beside it.
    Fence,
    /// The thread blocks unless the condition holds. A `precondition` was written in the body, as
    /// in C, but binds every thread from the start. The condition may mention [`Op::Other`].
    Assume {
        condition: Term,
        precondition: bool,
    },
    /// Must hold, and is never assumed afterwards. One in a loop's header block is that loop's
    /// invariant. One whose value depends on [`Op::Other`] is skipped. The message says what goes
    /// wrong if it is false.
    Assert {
        condition: Term,
        check: Check,
        message: String,
    },
    /// Something that we do not model. If a thread may get here, the kernel is `unknown`.
    Unsupported {
        message: String,
    },
    /// A step of one thread's own asynchronous copies, which a pass removes or turns into
    /// `Unsupported`. One that is left means the same as `Unsupported`.
    ThreadCopy(CopyStep),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CopyStep {
    Start,
    Commit,
    Wait,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Check {
    /// An `assert` of the user's.
    Assertion,
    /// An invariant, a function's contract, or code that must not be reached.
    Contract,
    InvalidAccess,
}

/// What an atomic does to its cell.
#[derive(Clone, Debug)]
pub(crate) enum Update {
    /// Only reads.
    Keep,
    /// Adds this, wrapping. A subtraction adds the negation.
    Add(Term),
    /// Stores this term, in which the atomic's own target already stands for the old value.
    Set(Term),
}

/// A set of threads that holds the one that is running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Scope {
    /// The threads of the group with equal `(x + X * (y + Y * z)) / width`.
    Warp(u32),
    Group,
    Grid,
}

#[derive(Clone, Debug)]
pub(crate) struct Barrier {
    /// The `{:barrier_id}`. Further copies of an inlined barrier repeat it.
    pub id: Option<u64>,
    /// Who must arrive. Only `Group` and `Grid` barriers can diverge; a `Warp` one orders the lanes
    /// that meet at it.
    pub scope: Scope,
    /// For a `Warp` barrier, a bit for each lane that takes part. `None` is all of them.
    pub mask: Option<Term>,
    /// Booleans: whether it orders [`Space::Shared`] and [`Space::Global`] memory.
    pub orders_shared: Term,
    pub orders_global: Term,
    /// Every thread's variable gets the number of the group's threads for which the boolean holds.
    pub count: Option<(VarId, Term)>,
}

#[derive(Clone, Debug)]
pub(crate) struct GroupCopy {
    /// Each is the first element; its `size` is that of one element.
    pub to: Place,
    pub from: Place,
    /// The number of elements, and the distance from each to the next. All have the sort of the
    /// indices.
    pub count: Term,
    pub to_step: Term,
    pub from_step: Term,
    /// A bit-vector. `handle` gets it, or a fresh one if it is zero.
    pub event: Term,
    pub handle: VarId,
}

impl Kernel {
    pub fn statement(&self, point: Point) -> &Statement {
        &self.blocks[point.block].statements[point.index as usize]
    }

    /// The statements of a block, with their positions.
    pub fn statements(&self, block: BlockId) -> impl Iterator<Item = (Point, &Statement)> {
        (0..).map(move |index| Point { block, index }).zip(&self.blocks[block].statements)
    }

    /// The term that reads a variable.
    pub fn read(&mut self, variable: VarId) -> Term {
        self.terms.make(Op::Var(variable), self.variables[variable].sort, &[])
    }

    pub fn apply(&mut self, function: FunctionId, arguments: &[Term]) -> Term {
        self.terms.make(Op::Apply(function), self.functions[function].result, arguments)
    }
}

impl Precondition {
    pub fn span(&self) -> Option<Span> {
        if let PreconditionOrigin::Source(span) = self.origin { Some(span) } else { None }
    }
}

impl Exit {
    pub fn successors(&self) -> SmallVec<[BlockId; 2]> {
        match *self {
            Exit::Jump(target) => smallvec::smallvec![target],
            Exit::Branch { then, otherwise, .. } => smallvec::smallvec![then, otherwise],
            Exit::Return | Exit::Block => SmallVec::new(),
        }
    }
}

impl Action {
    /// The variable that it assigns.
    pub fn target(&self) -> Option<VarId> {
        match self {
            Action::Assign { target, .. }
            | Action::Havoc { target, .. }
            | Action::Load { target, .. }
            | Action::Atomic { target, .. } => Some(*target),
            Action::Copy(copy) => Some(copy.handle),
            Action::Barrier(barrier) => barrier.count.map(|(target, _)| target),
            _ => None,
        }
    }

    /// Every term that it evaluates.
    pub fn operands(&self) -> SmallVec<[Term; 4]> {
        let with = |place: &Place, rest: &[Term]| place.index.iter().chain(rest).copied().collect();
        match self {
            Action::Assign { value: term, .. }
            | Action::Wait { event: term }
            | Action::Assume { condition: term, .. }
            | Action::Assert { condition: term, .. } => smallvec::smallvec![*term],
            Action::Load { place, .. } | Action::Atomic { place, update: Update::Keep, .. } => {
                with(place, &[])
            }
            Action::Store { place, value }
            | Action::Atomic { place, update: Update::Add(value) | Update::Set(value), .. } => {
                with(place, &[*value])
            }
            Action::Copy(c) => {
                with(&c.to, &[c.from.index[0], c.count, c.to_step, c.from_step, c.event])
            }
            Action::Barrier(b) => [b.orders_shared, b.orders_global]
                .into_iter()
                .chain(b.mask)
                .chain(b.count.map(|c| c.1))
                .collect(),
            Action::Havoc { .. }
            | Action::Clobber { .. }
            | Action::Fence
            | Action::ThreadCopy(_)
            | Action::Unsupported { .. } => SmallVec::new(),
        }
    }

    /// The objects that it accesses, and how. A ghost load is no access.
    pub fn accesses(&self) -> SmallVec<[(ObjectId, Mode); 2]> {
        match self {
            Action::Load { place, ghost: false, .. } => {
                smallvec::smallvec![(place.object, Mode::Read)]
            }
            Action::Store { place: Place { object, .. }, .. } | Action::Clobber { object } => {
                smallvec::smallvec![(*object, Mode::Write)]
            }
            Action::Atomic { place, update: Update::Keep, .. } => {
                smallvec::smallvec![(place.object, Mode::Read)]
            }
            Action::Atomic { place, .. } => smallvec::smallvec![(place.object, Mode::Write)],
            Action::Copy(copy) => {
                smallvec::smallvec![(copy.from.object, Mode::Read), (copy.to.object, Mode::Write)]
            }
            _ => SmallVec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Mode {
    Read,
    Write,
}
