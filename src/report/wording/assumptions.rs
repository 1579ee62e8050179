//! Assumptions, as a report lists them.

use crate::base::source::{SourceMap, Span};
use crate::base::text::listed;
use crate::ir::{Assumption, Clause, Weakening};

const ONLY_LAUNCHES: &str = "the kernel is launched only as at";

/// An assumption without the places of its own kernel, so that it can be said once for many.
pub(crate) fn for_any_kernel(assumption: &str) -> &str {
    if assumption.starts_with(ONLY_LAUNCHES) {
        "each kernel is launched only as in the host code that `racefree list` shows"
    } else {
        assumption
    }
}

pub(crate) fn describe(assumption: &Assumption, sources: &SourceMap) -> String {
    let places = |spans: &[Span]| listed(spans.iter().map(|&span| sources.place(span)));
    match assumption {
        Assumption::Stated { clause, span } => {
            format!("{} {} holds", introduce(clause), sources.quote(*span))
        }
        Assumption::Annotation(name) => format!("each `{name}` is true"),
        Assumption::SpecFunctionsKeepContracts => {
            "each `__spec_` function keeps its contract".into()
        }
        Assumption::BoogieFile => "the axioms of --boogie-file are true".into(),
        Assumption::Requires(text) => format!("`{text}` holds"),
        Assumption::Layout(text) => {
            format!("these sizes and strides do not overlap (--assume-layouts): `{text}`")
        }
        Assumption::BoogieRequires(text) => format!("the precondition `{text}` (--requires) holds"),
        Assumption::FixedArgument { name, bits } => {
            format!("`{name}` is {bits:#x}, as --kernel-args says")
        }
        Assumption::Consistency => {
            "the axioms and preconditions are consistent (the solver could not tell)".into()
        }
        Assumption::Weakened(option) => weakening(*option),

        Assumption::OnlyLaunches(spans) => {
            format!("{ONLY_LAUNCHES} {}", places(spans))
        }
        Assumption::HostLaunchIsBounded => {
            "a launch whose size is not constant has fewer than 2^31 threads".into()
        }
        Assumption::HostIndicesAreInRange => {
            "the host code stays inside the tables that it takes sizes or arguments from".into()
        }
        Assumption::HostCodeKeepsBuffersApart => {
            "in host code that was not followed, an allocator gives a buffer of its own, a \
             function that takes only `const` pointers moves no pointer, and no global variable \
             is given a pointer of unknown origin"
                .into()
        }
        Assumption::SharedMemoryIsBounded { kibibytes } => {
            format!("no device runs a launch with more than {kibibytes} KiB of shared memory")
        }
        Assumption::LaunchIsBounded => "the launch has fewer than 2^31 threads".into(),
        Assumption::GroupIsBounded { threads } => format!(
            "a group has at most {threads} threads, and one in y or z if that id and size are \
             never read"
        ),
        Assumption::GridIsFlat => {
            "there is one group in each dimension whose group id and count are never read".into()
        }
        Assumption::LaunchAssertions(spans) => {
            format!("the launch and the arguments meet the assertions at {}", places(spans))
        }
        Assumption::FirstValues { name, is_repeated } => format!(
            "`{name}` starts each launch as its initialiser or the host code has set it{}",
            if *is_repeated { ", so the kernel leaves it as it found it" } else { "" }
        ),
        Assumption::TensorMapsAreAsMade => {
            "each tensor map is made before the launch, and no kernel or other file changes it"
                .into()
        }
        Assumption::SubGroupWidth(width) => {
            format!("a sub-group is {width} consecutive work-items (--sub-group-size sets that)")
        }
        Assumption::BindingsAreDisjoint => "different bindings do not overlap".into(),
        Assumption::IndicesAreInBounds => "every index is inside its array or image".into(),
        Assumption::ImagesAreBounded => "an image has fewer than 65536 texels on each side".into(),
        Assumption::FenceBeforeBarrierSuffices => {
            "as in GLSL's own memory model, a memory barrier before `barrier()` needs none after it"
                .into()
        }
        Assumption::GroupsAreCoherent => {
            "as in HLSL and WGSL, buffers and images are coherent within a workgroup".into()
        }
        Assumption::HlslIsAsGlslcCompilesIt => {
            "the HLSL means what glslc makes of it; if you build with DXC, check its SPIR-V".into()
        }
        Assumption::SubgroupsAreConsecutive(size) => {
            format!("a subgroup is {size} consecutive invocations (--sub-group-size)")
        }
        Assumption::SubgroupsAreAlike => {
            "the size of a subgroup and the number of subgroups are the same in every workgroup"
                .into()
        }
        Assumption::SubgroupsReconverge => {
            "the invocations of a subgroup that reach an operation in the same iteration run it \
             together, and every subgroup has an invocation 0"
                .into()
        }
        Assumption::GroupsAreUniform => "all work-groups have the same size".into(),
        Assumption::GlobalOffsetIsZero => {
            "the global offset is zero (--global_offset sets it)".into()
        }

        Assumption::ArgumentsAreDisjoint => "distinct pointer arguments do not overlap".into(),
        Assumption::DisjointArguments(names) => {
            let names: Vec<String> = names.iter().map(|name| format!("`{name}`")).collect();
            format!("the pointer arguments {} do not overlap", names.join(", "))
        }
        Assumption::ArgumentsAreNotNull => {
            "pointer arguments that the kernel does not test are not null".into()
        }
        Assumption::RecordedLaunches => "the launches are those that this run made".into(),
        Assumption::RecordedContents(name) => format!("`{name}` holds what it held in this run"),
        Assumption::AccessesStayInTensors => {
            "each access stays inside its tensor (`--check-array-bounds` checks that)".into()
        }
        Assumption::BlocksHaveOneLayout => {
            "one thread of a program accesses the same position of all blocks of one shape".into()
        }
        Assumption::ReductionsEndLoads => {
            "a reduction of a whole block waits for the program's earlier loads".into()
        }
        Assumption::DescriptorsAreSynchronous => {
            "an access through a tensor descriptor is ordered like any other".into()
        }
        Assumption::LoopIndicesFit => "the index of a `for` loop does not overflow".into(),
        Assumption::BuffersAreLargeEnough => {
            "the buffers of pointer arguments are large enough".into()
        }
        Assumption::NoArgumentPointsInto { global } => {
            format!("no pointer argument points into `{global}`")
        }
        Assumption::StoredPointersAreDisjoint { holder } => {
            format!("each pointer in `{holder}` is valid, and has a buffer of its own")
        }
        Assumption::StoredPointersAreValid { holder } => {
            format!("the pointers in `{holder}` are valid, and overlap nothing but each other")
        }
        Assumption::AllocationsAreValid => {
            "what the device allocates is large enough, is not used \
            once it is freed, and is not null unless it comes from `malloc` and is tested"
                .into()
        }
        Assumption::StoredOffsetsFit { bits } => format!(
            "a pointer that is stored in memory lies within 2^{bits} bytes of its buffer's start"
        ),
        Assumption::SharedIsAligned { object, bytes } => {
            format!("the address of `{object}` is a multiple of {bytes}")
        }
        Assumption::TensorsDoNotRace => {
            "no copy through a tensor map races with another access to global memory".into()
        }
        Assumption::RowsBelongToTheirLanes => {
            "a row of `ldmatrix` or `stmatrix` is accessed by the lane that gives its address"
                .into()
        }
        Assumption::LowestLaneIsElected => {
            "`elect.sync` chooses the lowest lane of its mask".into()
        }
        Assumption::SurfacesAreDisjoint => {
            "distinct surfaces do not overlap, and no access to one is clamped".into()
        }
        Assumption::TexturesAreNotWritten => {
            "the launch writes no memory that it reads as a texture or a read-only image".into()
        }
        Assumption::FunctionIsHarmless(name) => format!(
            "`{name}`, which has no body here, has no fault or barrier, and touches no memory that \
             threads share"
        ),

        Assumption::VolatileFlag(name) => format!(
            "the volatile accesses to the flag that a loop polls in `{name}` are relaxed atomics, as \
             in PTX"
        ),
        Assumption::VolatileData(name) => {
            format!("`{name}` is volatile, so reading it after a release needs no acquiring fence")
        }
        Assumption::ExchangeHasOneOrder => {
            "a compare-and-exchange has the stronger of its two orders, whether or not it succeeds"
                .into()
        }

        Assumption::NoSignedOverflow => {
            "signed arithmetic does not overflow (--wrapv makes it wrap)".into()
        }
        Assumption::OpenClMul24Fits => {
            "the operands of `mul24` and `mad24` fit in 24 bits, and a signed result in 32".into()
        }

        Assumption::Architecture(name) => {
            format!("the code is compiled for {name}; --arch chooses another architecture")
        }
        Assumption::Toolkit(version) => format!("the code is compiled by nvcc of CUDA {version}"),
        Assumption::Rocm(version) => format!("the code is compiled by hipcc of ROCm {version}"),
        Assumption::PyTorch(version) => format!(
            "PyTorch behaves as racefree's model of version {version}: what the host computes from \
             tensors' sizes and narrows to 32 bits fits in an int, and an empty tensor has the \
             strides of any other"
        ),
        Assumption::InstancesAreNamed => {
            "code that was not read uses no instance of the template but those in --instances"
                .into()
        }
        Assumption::OpenClVersion(version) => format!(
            "the device has OpenCL {version} with its optional features; --cl-std chooses \
             another version"
        ),
        Assumption::ProgramIsInStrings(spans) => {
            format!("the host compiles these raw strings, and adds nothing: {}", places(spans))
        }
        Assumption::HostCompiler(name) => format!("the host's compiler is {name}"),
        Assumption::Platform { present, absent } => {
            let parts = [("have", present), ("lack", absent)];
            let parts = parts.iter().filter(|(_, names)| !names.is_empty());
            let parts: Vec<_> =
                parts.map(|(verb, it)| format!("{verb} {}", it.join(", "))).collect();
            format!("the compiler, the device and the system {}", parts.join(", and "))
        }
        Assumption::MissingNames(names) => format!(
            "names in host code that have no definition launch no kernel and change no local variable \
             unless they are handed it, and one that checks a CUDA call goes on after it: {}",
            names.join(", ")
        ),
        Assumption::UndefinedMacros(names) => format!(
            "headers that were not found do not define the macros that the code tests: {}",
            listed(names.clone())
        ),
        Assumption::FoundMacros(flags) => {
            format!("the build defines what its makefile does: {}", listed(flags.clone()))
        }
        Assumption::FoundHeader { name, path } => {
            format!("the header {name} is {path}, which was found with no -I")
        }
        Assumption::MissingHeaders(names) => format!(
            "headers that were not found do not change code that compiles without them: {}",
            listed(names.clone())
        ),
        Assumption::LostDeclarations(spans) => {
            format!("declarations that do not compile do not change the kernel: {}", places(spans))
        }
    }
}

fn weakening(option: Weakening) -> String {
    match option {
        Weakening::AllowBenign => "races between equal values are harmless (--allow-benign)".into(),
        Weakening::AllowEarlyExit => {
            "a thread that has returned holds up no barrier (--allow-early-exit)".into()
        }
        Weakening::OnlyDivergence => "there is no race (--only-divergence looks for none)".into(),
        Weakening::OnlyIntraGroup => {
            "there is no race between groups (--only-intra-group looks for none)".into()
        }
        Weakening::OnlyRequires => {
            "invariants and postconditions do not matter (--only-requires ignores them)".into()
        }
        Weakening::WarpSync { width } => {
            format!("the lanes of a warp run in lock step (--warp-sync={width})")
        }
    }
}

/// The words before a quotation.
fn introduce(clause: &Clause) -> String {
    match clause {
        Clause::Axiom => "the axiom".into(),
        Clause::Precondition => "the precondition".into(),
        Clause::Assume => "the assumption".into(),
        Clause::Where => "the `where` clause".into(),
        Clause::Free => "the clause".into(),
        Clause::Postcondition { procedure } => format!("`{procedure}`'s postcondition"),
        Clause::FreeCall { procedure } => format!("each precondition of `{procedure}` at"),
    }
}
