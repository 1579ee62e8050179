//! The one intermediate representation, and its meaning.
//!
//! A [`Kernel`] is the code of one thread: a control-flow graph with every call inlined. Terms are
//! pure and total; effects live in [`Statement`]s, which run in order. Variables are private to the
//! thread, may be assigned many times, and hold an arbitrary value until the first assignment. All
//! memory is reached through explicit statements on an [`Object`].
//!
//! A front end makes a kernel with the [`Builder`], and may hand it to [`passes`]. [`validate`]
//! checks the rules that the types here state, and [`mod@print`] shows a kernel as text.

mod assumption;
mod builder;
pub(crate) mod cfg;
pub(crate) mod eval;
pub(crate) mod fingerprint;
#[cfg(test)]
mod fixture;
pub(crate) mod passes;
pub(crate) mod polynomial;
pub(crate) mod print;
mod range;
pub(crate) mod scenario;
mod simplify;
mod statement;
mod synchronisation;
mod table;
mod table_fact;
mod term;
pub(crate) mod validate;
mod view;
mod vocabulary;

use dashu_int::IBig;
use smallvec::SmallVec;

use crate::base::source::Span;
pub(crate) use assumption::{Assumption, Clause, Weakening};
pub(crate) use builder::{Builder, SourceLocation};
pub(crate) use statement::{
    Action, Barrier, Call, Check, Count, GroupCopy, Mode, Place, Scope, Statement, Subgroup, Update,
};
pub(crate) use synchronisation::{
    Arrive, Attendance, Collective, Completion, Counting, CountingBarrier, Drain, Exchange, Extent,
    Fence, Order, Queue, Step, Transfer,
};
pub(crate) use table::{Id, Table, define_id};
pub(crate) use table_fact::{IntegerTable, Property, StatedFact, TableFact};
pub(crate) use term::{Op, Pool, Sort, Term};
pub(crate) use view::{Axis, IndexRange, View};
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
    /// Set if each thread stands for one element of a block. Its `z` then picks one of these shapes,
    /// its `x` is its position in the last axis, and its `y` counts through the others. Only reports
    /// use it.
    pub block_shapes: Option<Vec<Vec<u64>>>,
    /// How many groups a cluster has in each dimension. A group's rank in it counts x fastest.
    pub cluster: Option<[u32; 3]>,
    pub launch: LaunchOrigin,
    /// The launches in host code that the preconditions allow for.
    pub host_launches: Vec<HostLaunch>,
    /// Under [`LaunchOrigin::Unread`], what narrows the preconditions to the launches that were
    /// read in full, if there are any. No proof uses it: it tells which faults surely happen.
    pub read_launches: Option<Vec<Precondition>>,
    /// What the preconditions allow only because host code was not followed.
    pub unread: Vec<Unread>,
    /// Axioms, the launch and `requires` clauses. They hold on entry, for every thread, and mention
    /// no variable.
    pub preconditions: Vec<Precondition>,
    /// Each says something only if its condition is one of the preconditions.
    pub views: Vec<View>,
    /// The text of each `--requires`, with what it would say if no arithmetic wrapped around. No
    /// proof uses them: they tell what a witness rests on.
    pub unwrapped: Vec<(String, Term)>,
    /// For a slice, the [tested arguments](Kernel::tested_arguments) of the whole kernel, where
    /// layouts are assumed.
    pub tested_before_slicing: Vec<FunctionId>,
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
    /// They allow for launches, or for values in them, that were not read. So the host may never
    /// make the launch of a witness.
    Unread,
}

/// One launch in the host code.
#[derive(Clone, Debug)]
pub(crate) struct HostLaunch {
    pub place: Option<Span>,
    /// All the conditions of one of these hold.
    pub cases: Vec<Vec<Term>>,
}

/// A part of a launch that was not followed. A fault that rests on it is not confirmed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unread {
    /// A size, an argument, or another constant that the host decides.
    Value(FunctionId),
    /// Whether two arguments that are checked as one buffer still are one.
    SharedBuffer,
    /// All of it, since the host's launches of the kernel are in code that never runs.
    DeadLaunch,
    /// The shape of a cluster.
    Cluster,
    /// The box of a tensor map. It decides when barriers complete, so any fault may rest on it.
    TensorMap(FunctionId),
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
    /// The user gave it as `--requires`, on a kernel in C.
    Requires,
    /// Another option, an initialiser, or something that the language guarantees.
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
    /// The name is our own description of it, such as "the host's n". The user cannot write it
    /// in a precondition.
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
    /// The number of set bits in its one operand.
    CountOnes,
    /// A part of the device's division of a group into subgroups. A run takes the usual one.
    Subgroups(Division),
    /// An IEEE 754 operation on bit patterns. The widths are those of the parameters and the
    /// result.
    Float(FloatOp),
    /// It has a real value that we cannot compute (`sin`, division by zero in C): no witness may
    /// rest on it.
    Inexact,
    /// Whether the first contents of a table have a property.
    Table(TableFact),
    /// The variable of a quantifier.
    Bound,
}

/// The first operand of each is the size of a subgroup, which is not zero. In the usual division, a
/// subgroup is so many consecutive threads, and any operands past those named here do not matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Division {
    /// The subgroup of the thread with this rank.
    Subgroup,
    /// The lane of the thread with this rank.
    Lane,
    /// The rank of the thread that has this subgroup and this lane.
    Rank,
    /// How many subgroups so many threads make.
    Count,
    /// A lane that the device picks in this subgroup. No witness may rest on it.
    Choice,
}

/// Rounds to nearest; conversions to integers truncate. Comparisons give `Bool`, and are false on
/// NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FloatOp {
    Add,
    Sub,
    Mul,
    /// `a * b + c`, or `a * b + c * d`. The compiler may fuse a product with the sum, so that it is
    /// not rounded. Each place in the code has a function of its own.
    MulAdd,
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
    /// Empty for one that a front end adds for its own bookkeeping.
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
    /// It is shared, and the other groups of the cluster can reach it. The index `i` then names the
    /// byte `i mod WINDOW` in the group whose rank is `i div WINDOW` above the thread's own. That
    /// group must have started, and must not have ended.
    pub is_distributed: bool,
    /// Every access to it is `volatile`, and so needs no acquiring fence after an atomic read.
    pub is_volatile: bool,
    /// Barriers, releases and acquires order two accesses to it only if this scope holds both
    /// threads. With `None` they order none: it is a shader's buffer that is not `coherent`.
    pub coherence: Option<Scope>,
    /// It says of the first contents what would take a quantifier or many preconditions.
    pub fill: Option<Fill>,
}

/// Each cell that lies within the first bytes of a global or shared object starts with one value.
#[derive(Clone, Debug)]
pub(crate) struct Fill {
    pub cell: IBig,
    pub size: FillSize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum FillSize {
    Bytes(u64),
    /// An unsigned bit-vector.
    Constant(FunctionId),
}

/// How far apart the groups of a cluster are in [a distributed object](Object::is_distributed).
pub(crate) const WINDOW: u32 = 1 << 24;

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
    /// Whether an element is signed, if it is an integer.
    pub is_signed: Option<bool>,
    /// It has the name of one pointer, and another leads into it too.
    pub has_aliases: bool,
    /// The integers in an element that is a structure, for preconditions to name.
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Field {
    /// Such as `.size.x` or `.strides[2]`.
    pub path: String,
    /// In bytes, as `size` is.
    pub offset: u64,
    pub size: u32,
    pub is_signed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Space {
    /// One for each thread. It cannot race.
    Private,
    /// One for each group.
    Shared,
    /// One for the launch.
    Global,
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

impl Kernel {
    pub fn statement(&self, point: Point) -> &Statement {
        &self.blocks[point.block].statements[point.index as usize]
    }

    /// The statements of a block, with their positions.
    pub fn statements(&self, block: BlockId) -> impl Iterator<Item = (Point, &Statement)> {
        (0..).map(move |index| Point { block, index }).zip(&self.blocks[block].statements)
    }

    /// The arguments that some branch mentions, other than in the index of a cell.
    pub fn tested_arguments(&self) -> Vec<FunctionId> {
        let conditions = self.blocks.iter().filter_map(|(_, block)| match block.exit {
            Exit::Branch { condition, .. } => Some(condition),
            _ => None,
        });
        let mut found = self.tested_before_slicing.clone();
        self.terms.walk(conditions, |term| {
            if let Op::Apply(id) = self.terms.op(term)
                && matches!(self.functions[id].role, Role::Input { .. })
            {
                found.push(id);
            }
            self.terms.op(term) != Op::Select
        });
        found
    }

    /// What every statement does, with its position.
    pub fn actions(&self) -> impl Iterator<Item = (Point, &Action)> {
        let statements = self.blocks.ids().flat_map(|block| self.statements(block));
        statements.map(|(point, statement)| (point, &statement.action))
    }

    /// The statements that a thread may get to from this one, on paths that end at each one for
    /// which `stops` holds.
    pub fn points_after(&self, start: Point, stops: impl Fn(&Action) -> bool) -> Vec<Point> {
        let mut found = Vec::new();
        let mut is_entered = self.blocks.map(|_| false);
        let mut pending = vec![Point { index: start.index + 1, ..start }];
        'paths: while let Some(from) = pending.pop() {
            for (point, statement) in self.statements(from.block).skip(from.index as usize) {
                if stops(&statement.action) {
                    continue 'paths;
                }
                found.push(point);
            }
            for block in self.blocks[from.block].exit.successors() {
                if !std::mem::replace(&mut is_entered[block], true) {
                    pending.push(Point { block, index: 0 });
                }
            }
        }
        found
    }

    /// The term that reads a variable.
    pub fn read(&mut self, variable: VarId) -> Term {
        self.terms.make(Op::Var(variable), self.variables[variable].sort, &[])
    }

    pub fn apply(&mut self, function: FunctionId, arguments: &[Term]) -> Term {
        self.terms.make(Op::Apply(function), self.functions[function].result, arguments)
    }

    /// The first contents of some bytes of an object whose one index counts bytes.
    pub fn first_value(&mut self, object: ObjectId, start: Term, size: u32) -> Term {
        let Object { sort, stride, .. } = self.objects[object];
        let initial = self.terms.make(Op::Initial(object), sort, &[]);
        let mut value = self.terms.select(initial, &[start]);
        for offset in (stride..size).step_by(stride as usize) {
            let index = self.terms.offset(start, offset);
            let cell = self.terms.select(initial, &[index]);
            value = self.terms.binary(Op::Concat, cell, value);
        }
        value
    }

    /// Whether anything is said of an object's first contents.
    pub fn has_first_values(&self, object: ObjectId) -> bool {
        let mut conditions = self.preconditions.iter().map(|it| it.condition);
        self.objects[object].fill.is_some()
            || conditions.any(|it| self.terms.mentions(it, |op| op == Op::Initial(object)))
    }

    /// The flags, locks and counters: the global objects with an atomic whose result is used.
    pub fn flags(&self) -> Vec<ObjectId> {
        let (mut atomics, mut used) = (Vec::new(), Vec::new());
        for (_, block) in self.blocks.iter() {
            for statement in &block.statements {
                match &statement.action {
                    Action::Atomic { target, place, update: Update::Set(new), .. } => {
                        atomics.push((*target, place.object, Some(*new)));
                        used.extend(&place.index);
                    }
                    Action::Atomic { target, place, .. } => {
                        atomics.push((*target, place.object, None));
                        used.extend(statement.action.operands());
                    }
                    other => used.extend(other.operands()),
                }
            }
            if let Exit::Branch { condition, .. } = block.exit {
                used.push(condition);
            }
        }
        let mut is_read = self.variables.map(|_| false);
        let mut note_reads = |terms: &[Term], own| {
            self.terms.walk(terms.iter().copied(), |term| {
                if let Op::Var(variable) = self.terms.op(term) {
                    is_read[variable] |= Some(variable) != own;
                }
                true
            });
        };
        note_reads(&used, None);
        atomics.iter().for_each(|(target, _, new)| note_reads(new.as_slice(), Some(*target)));
        atomics.retain(|it| is_read[it.0] && self.objects[it.1].space == Space::Global);
        let mut flags = Vec::from_iter(atomics.into_iter().map(|it| it.1));
        flags.sort_unstable();
        flags.dedup();
        flags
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

    /// The same exit, with each successor replaced. `then` comes before `otherwise`.
    pub fn retarget(self, mut new: impl FnMut(BlockId) -> BlockId) -> Exit {
        match self {
            Exit::Jump(target) => Exit::Jump(new(target)),
            Exit::Branch { condition, then, otherwise } => {
                Exit::Branch { condition, then: new(then), otherwise: new(otherwise) }
            }
            Exit::Return | Exit::Block => self,
        }
    }
}
