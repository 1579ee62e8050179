//! What a proof takes on trust. A report lists each that its kernel rests on.

use crate::base::settings::Settings;
use crate::base::source::Span;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Assumption {
    /// A piece of the user's text is true.
    Stated {
        clause: Clause,
        span: Span,
    },
    /// Every use of this annotation or built-in function, such as `__assume`, is true.
    Annotation(&'static str),
    SpecFunctionsKeepContracts,
    /// The axioms of `--boogie-file`.
    BoogieFile,
    /// The text of a `--requires`, on a kernel in C.
    Requires(String),
    /// The same, on a kernel in Boogie.
    BoogieRequires(String),
    /// From `--kernel-args`.
    FixedArgument {
        name: String,
        bits: u128,
    },
    /// The solver could not tell whether any thread meets the axioms and preconditions.
    Consistency,
    /// An option that makes `verified` say less.
    Weakened(Weakening),

    /// The host's launches at these places are the only ones.
    OnlyLaunches(Vec<Span>),
    /// Those of the host's launches whose sizes are not constant have fewer than 2^31 threads.
    HostLaunchIsBounded,
    /// The host's indices into its tables of constants are in range.
    HostIndicesAreInRange,
    /// Allocators and functions of `const` parameters that were not followed relate no two pointers.
    HostCodeKeepsBuffersApart,
    /// A launch of the host's that asks for more dynamic shared memory does not run.
    SharedMemoryIsBounded {
        kibibytes: u64,
    },
    /// A launch with an open size has fewer than 2^31 threads.
    LaunchIsBounded,
    /// A group has no more threads than this, and is flat where the kernel reads no id or size.
    GroupIsBounded {
        threads: u64,
    },
    /// There is one group in each dimension whose group id and count are never read.
    GridIsFlat,
    /// The assertions at these places, which speak only of the launch and the arguments, hold.
    LaunchAssertions(Vec<Span>),
    /// This flag or counter starts a launch as its initialiser or the host's last write has it.
    FirstValues {
        name: String,
        /// The kernel may have run since, and is taken to have reset it.
        is_repeated: bool,
    },
    /// Each tensor map is made before its launch, and no kernel and no other file changes it.
    TensorMapsAreAsMade,
    SubGroupWidth(u32),
    /// All work-groups have one size, which OpenCL no longer demands from version 2.0 on.
    GroupsAreUniform,
    GlobalOffsetIsZero,

    /// No two pointer arguments overlap.
    ArgumentsAreDisjoint,
    /// The pointer arguments with these names do not overlap.
    DisjointArguments(Vec<String>),
    /// With `--assume-layouts`: this call of `__no_overlap` is true.
    Layout(String),
    ArgumentsAreNotNull,
    BuffersAreLargeEnough,
    NoArgumentPointsInto {
        global: String,
    },
    /// Each pointer at a fixed place in this memory is valid, and has a buffer of its own.
    StoredPointersAreDisjoint {
        holder: String,
    },
    /// The pointers in this memory are valid, and overlap only each other.
    StoredPointersAreValid {
        holder: String,
    },
    /// Memory from `malloc` or `new` on the device is large enough, and is not used once it is freed.
    /// Only `malloc` fails, and only if the kernel tests for that.
    AllocationsAreValid,
    /// A pointer that is stored in memory has an offset whose magnitude fits in this many bits.
    StoredOffsetsFit {
        bits: u32,
    },
    /// The address of this shared object is a multiple of this, though it is not declared so.
    SharedIsAligned {
        object: String,
        bytes: u64,
    },
    /// In global memory, no copy through a tensor map races with anything.
    TensorsDoNotRace,
    /// A row of an `ldmatrix` or `stmatrix` is accessed by the lane that gives its address.
    RowsBelongToTheirLanes,
    /// `elect.sync` chooses the lowest lane of its mask.
    LowestLaneIsElected,
    SurfacesAreDisjoint,
    /// The launch writes no memory that it also reads as a texture or a read-only image.
    TexturesAreNotWritten,
    /// This function, which has no body and takes no pointer, has no fault and no effect that
    /// another thread can see.
    FunctionIsHarmless(String),

    /// The `volatile` accesses to the flags in this memory are relaxed atomics.
    VolatileFlag(String),
    /// This memory, which is `volatile`, can be read after a release with no acquiring fence.
    VolatileData(String),
    /// A compare-and-exchange acquires alike when it fails and when it succeeds.
    ExchangeHasOneOrder,

    /// No two of a shader's bindings overlap.
    BindingsAreDisjoint,
    /// Each index of a shader is inside its array, vector or image.
    IndicesAreInBounds,
    /// An image with several dimensions has fewer than 2^16 texels in each.
    ImagesAreBounded,
    /// In GLSL's own memory model, a memory barrier is needed only before `barrier()`.
    FenceBeforeBarrierSuffices,
    /// A buffer need not be declared coherent for the threads of one group.
    GroupsAreCoherent,
    /// glslc and DXC differ over some HLSL, and we read what glslc produces.
    HlslIsAsGlslcCompilesIt,
    /// A subgroup is this many consecutive threads.
    SubgroupsAreConsecutive(u32),
    /// All groups have equally many subgroups, of one greatest size.
    SubgroupsAreAlike,
    /// The threads of a subgroup that come to an operation in the same iterations run it together,
    /// and one thread of each subgroup has lane 0.
    SubgroupsReconverge,

    /// The kernel is launched only as in the run that was recorded.
    RecordedLaunches,
    /// The tensor of this name holds what it held in that run.
    RecordedContents(String),
    AccessesStayInTensors,
    /// One thread makes all accesses at one position of the blocks of one shape.
    BlocksHaveOneLayout,
    /// A reduction of a whole block is a barrier.
    ReductionsEndLoads,
    /// An access through a tensor descriptor is ordered as any other is.
    DescriptorsAreSynchronous,
    /// The index of no `for` loop overflows.
    LoopIndicesFit,

    NoSignedOverflow,
    /// The operands of OpenCL's `mul24` and `mad24` fit in 24 bits, and a signed result in 32.
    OpenClMul24Fits,

    /// The code is compiled for this one, as `sm_80`.
    Architecture(String),
    /// The code is compiled by the nvcc of this version of CUDA.
    Toolkit(&'static str),
    Rocm(&'static str),
    /// PyTorch behaves as the model of this version does.
    PyTorch(&'static str),
    /// The template has no instances but those that were read, and those that the user names.
    InstancesAreNamed,
    /// The device has this version, and every optional feature.
    OpenClVersion(String),
    /// An OpenCL program is the raw strings at these places, in order, with nothing among them.
    ProgramIsInStrings(Vec<Span>),
    /// This compiler is the one for host code.
    HostCompiler(&'static str),
    /// The compiler, the device and the system have these of the macros and headers that the code
    /// tests, and lack those.
    Platform {
        present: Vec<String>,
        absent: Vec<String>,
    },

    /// The build defines these macros, as its makefile says.
    FoundMacros(Vec<String>),
    /// The build takes this file for a header that is in none of the folders that were given.
    FoundHeader {
        name: String,
        path: String,
    },
    /// These headers were not found, and do not change code that compiles without them.
    MissingHeaders(Vec<String>),
    /// Nor do they define these macros, which the code tests.
    UndefinedMacros(Vec<String>),
    /// These macros or functions of host code have no definition, and do no more than they are told.
    MissingNames(Vec<String>),
    /// The declarations at these places do not compile, and do not change the kernel.
    LostDeclarations(Vec<Span>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Weakening {
    AllowBenign,
    AllowEarlyExit,
    OnlyDivergence,
    OnlyIntraGroup,
    OnlyRequires,
    WarpSync { width: u32 },
}

impl Weakening {
    /// Those that are switched on.
    pub fn all_in(settings: &Settings) -> impl Iterator<Item = Weakening> {
        let checks = &settings.checks;
        let each = [
            checks.allow_benign.then_some(Weakening::AllowBenign),
            checks.allow_early_exit.then_some(Weakening::AllowEarlyExit),
            checks.only_divergence.then_some(Weakening::OnlyDivergence),
            checks.only_intra_group.then_some(Weakening::OnlyIntraGroup),
            settings.input.only_requires.then_some(Weakening::OnlyRequires),
            checks.warp_sync.map(|width| Weakening::WarpSync { width }),
        ];
        each.into_iter().flatten()
    }
}

/// The kinds of text that a Boogie program assumes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Clause {
    Axiom,
    Precondition,
    Assume,
    Where,
    Free,
    /// An `ensures` of a procedure with no body.
    Postcondition {
        procedure: String,
    },
    /// A `free call`, whose preconditions are not proved.
    FreeCall {
        procedure: String,
    },
}
