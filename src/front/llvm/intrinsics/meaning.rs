//! What a function with no body can mean. Arguments are counted from 0.

use super::{Change, Integer, Maths, Poll, Team, Warp};
use crate::front::llvm::Sign;
use crate::front::llvm::parse::{Predicate, Type};
use crate::ir::{Op, Role, Scope, Space};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Intrinsic<'a> {
    /// An id or a size, in the dimension that the argument gives.
    Extent(Extent),
    Launch(LaunchValue),
    SubGroup(SubGroup),
    Warp(Warp, Team),
    Synchronise(Synchronise),
    Atomic(Atomic),
    Memory(Memory),
    Image(Image),
    Annotation(Annotation),

    Integer(Integer, Sign),
    /// `Add`, `Sub` or `Mul`, and whether it overflowed.
    WithOverflow(Op, Sign),
    Maths(Maths<'a>),
    Convert(Conversion),
    Relational(Relational),

    /// Gives its first argument.
    Identity,
    False,
    /// A function of the arguments, which is the same in all threads. With an argument that is a
    /// pointer, it is a guess.
    Function {
        name: &'a str,
        role: Role,
    },
    /// An inexact function of the arguments, none of which is a pointer.
    Inexact(&'a str),
    /// A real value that we do not model. No memory is touched.
    Guess,
    /// The same, if the user's word is true that it does not use the memory that it is given.
    DeclaredConst,
    /// Any value at all, which a witness may choose.
    Any,

    /// `__builtin_assume`.
    Assume,
    /// What a failed `assert` calls.
    AssertionFails,
    Trap,
    /// The thread ends.
    Exit,

    /// Something that we know and cannot model. The text follows "racefree cannot model".
    Unsupported(&'static str),
    /// The same, with the text in the argument.
    UnsupportedWithText,
    /// A function of the user's whose body is in another file.
    External,
    /// We know nothing of it.
    Unknown,
}

/// Something that has a value in each of three dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extent {
    LocalId,
    GroupId,
    GroupSize,
    NumGroups,
    GlobalId,
    GlobalSize,
    GlobalOffset,
}

/// An id or a size that needs no argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LaunchValue {
    Extent {
        extent: Extent,
        dimension: usize,
    },
    FlatLocalId,
    FlatGlobalId,
    /// The flat local id and its bound, where they only say which warp a thread is in. They do not
    /// open the dimensions y and z.
    PositionInGroup,
    ThreadsInGroup,
    WarpSize,
    Lane,
    /// The number of dimensions.
    Rank,
}

/// OpenCL's sub-groups, which are taken to be warps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SubGroup {
    Barrier,
    Id,
    LocalId,
    MaxSize,
    Size,
    Count,
    /// All the lanes must come to these four.
    Vote(Poll),
    Broadcast,
    Reduce(Change),
    Scan,
    /// Passes values between whichever lanes call it, and touches no memory.
    Exchange,
    /// Any other, of which only its attributes tell.
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Synchronise {
    /// A barrier for the group that orders all memory. It may take the barrier's id.
    GroupBarrier,
    /// Takes the mask of the lanes.
    WarpBarrier,
    /// Takes a scope, and whether it orders shared and global memory.
    ScopedBarrier,
    /// A barrier for the group that takes OpenCL's `cl_mem_fence_flags`.
    FlaggedBarrier,
    /// A barrier for the group, whose last argument is the thread's vote. Its id may come first.
    Vote(Tally, Orders),
    /// The whole group calls it. It orders no memory, and gives a guess.
    Collective,
    Fence(Fencing),
    /// `async_work_group_copy`, or its strided form.
    OpenClCopy {
        element: Type,
        is_strided: bool,
    },
    /// Takes a count, and a pointer to that many events.
    WaitForList,
}

/// Where a fence gets its scope and its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fencing {
    /// We know neither.
    Vague,
    /// It acquires and releases.
    Full(Scope),
    /// `__racefree_fence`, which takes both.
    Numbered,
    /// `atomic_work_item_fence`, which takes `cl_mem_fence_flags` and then both.
    OpenCl,
}

/// What a barrier makes of the threads' votes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tally {
    Count,
    All,
    Any,
}

/// The memory that a barrier orders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Orders {
    Everything,
    Nothing,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Atomic {
    /// `__racefree_atomic`, whose arguments give the change, the scope and the order.
    Numbered,
    /// A relaxed one that takes the cell, any expected value, and the operand.
    Relaxed(Change, Scope),
    OpenCl(OpenClAtomic),
    /// `atomic_init`, which is a plain store.
    Init(Type),
}

/// Its first argument points to the cell.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct OpenClAtomic {
    pub change: Change,
    pub cell: Type,
    /// Which argument is the operand, if one is.
    pub operand: Option<usize>,
    /// The operand otherwise.
    pub implied: u8,
    pub form: AtomicForm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AtomicForm {
    /// One of OpenCL 1, which is relaxed.
    Legacy,
    /// An order and a scope may follow the operand.
    Ordered,
    /// As `Ordered`, but it gives whether the old value was set.
    TestAndSet,
    /// Two orders and a scope may follow. Argument 1 points to the expected value.
    CompareExchange(Strength),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Strength {
    Strong,
    /// It may fail for no reason.
    Weak,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Memory {
    /// `memcpy`, `memmove` and `memset`.
    Copy,
    Move,
    Fill,
    /// A load through the argument, by way of a cache that is not coherent.
    CachedLoad,
    /// The loads between these two are cached in that way.
    BeginCached,
    EndCached,
    /// OpenCL's `vloadn` and `vstoren`.
    LoadVector(VectorLayout),
    StoreVector(VectorLayout),
    /// A hint that is no access.
    Prefetch,
    /// `free` and `delete`.
    Free,
    /// `printf`, which reads its strings.
    Print,
    /// May read and write any part of the buffer that the last argument points into.
    Clobber,
    /// How many bytes the last argument is past the start of its buffer.
    Offset,
    /// A number that may depend on a range of bytes in any way.
    Unspecified,
    /// The pointer if it points into this space, and otherwise null.
    ToSpace(Space),
}

/// How a vector lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct VectorLayout {
    /// Its lanes are `half` there.
    pub is_half: bool,
    /// A vector of three takes the room of four.
    pub is_aligned: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Image {
    /// Its width, height or depth.
    Size,
    /// Another property.
    Unchanging,
    /// A pixel of an image that the kernel cannot write.
    Fetch,
    Read,
    Write,
}

/// The parts of a specification. `clang/prelude/intrinsics.h` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Annotation {
    Begin,
    BeginPostcondition,
    BeginWideInvariant,
    /// Starts a clause whose loads are accesses.
    BeginAssertion,
    /// Ends a specification and states nothing.
    End,
    /// Ends a specification and states its argument.
    Clause(Clause),
    AccessLog,
    SkippedHint,
    FreshArray,
    TableFact,
    OtherThread,
    Old,
    Result,
}

impl Annotation {
    pub fn starts_clause(self) -> bool {
        use Annotation::{Begin, BeginAssertion, BeginPostcondition, BeginWideInvariant};
        matches!(self, Begin | BeginAssertion | BeginPostcondition | BeginWideInvariant)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Clause {
    Requires,
    Assume,
    Assert,
    Invariant,
    Ensures,
    WideInvariant,
}

/// OpenCL's `convert_*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Conversion {
    pub from: Sign,
    pub to: Sign,
    pub saturates: bool,
    /// `None` for the default, which depends on the types.
    pub rounding: Option<Rounding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    ToNearest,
    ToZero,
    Down,
    Up,
    Other,
}

/// OpenCL's tests, selections and shuffles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relational {
    /// Compares the first argument with the last, which may be the same one.
    Compare(Predicate),
    /// A test of a float that we do not compute.
    Classify,
    SignBit,
    Any,
    All,
    Select,
    Shuffle,
}
