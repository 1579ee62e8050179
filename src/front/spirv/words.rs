//! The words of GLSL and of HLSL, and how each writes a barrier.

use crate::front::Remedy;
use crate::front::shader::{Rules, sizes};
use crate::ir::{Scope, Space, Vocabulary};

pub(super) const GLSL: Rules = Rules {
    vocabulary: &GLSL_WORDS,
    subgroup_size: "gl_SubgroupSize",
    least_subgroup: 1,
    is_arithmetic_total: false,
    writes_whole_vectors: false,
    needs_acquiring_fence: false,
};

pub(super) const HLSL: Rules =
    Rules { vocabulary: &HLSL_WORDS, subgroup_size: "WaveLaneCount", ..GLSL };

const GLSL_WORDS: Vocabulary = Vocabulary {
    thread: "invocation",
    group: "workgroup",
    local_id: "gl_LocalInvocationID",
    group_id: "gl_WorkGroupID",
    group_size: "gl_WorkGroupSize",
    num_groups: "gl_NumWorkGroups",
    barrier: "`barrier()`",
    precondition: "`--requires`",
    shared_memory: "shared",
    global_memory: "buffer or image",
    shared_fence: "use `barrier()`, which orders shared variables",
    global_fence: "declare the buffer or image `coherent`, and put `memoryBarrierBuffer()` or \
                   `memoryBarrierImage()` before and after the barrier",
    sizes: Some(sizes!("gl_WorkGroupSize", "gl_NumWorkGroups")),
    warp_width: None,
    subgroup: Some("subgroup"),
    tolerates_early_exit: false,
};

const HLSL_WORDS: Vocabulary = Vocabulary {
    thread: "thread",
    group: "thread group",
    local_id: "SV_GroupThreadID",
    group_id: "SV_GroupID",
    group_size: "numthreads",
    num_groups: "Dispatch",
    barrier: "`GroupMemoryBarrierWithGroupSync()`",
    shared_memory: "groupshared",
    global_memory: "device",
    shared_fence: "use `GroupMemoryBarrierWithGroupSync()` or `AllMemoryBarrierWithGroupSync()`",
    global_fence: "use `DeviceMemoryBarrierWithGroupSync()` or `AllMemoryBarrierWithGroupSync()`",
    sizes: Some(sizes!("numthreads", "Dispatch")),
    subgroup: Some("wave"),
    ..GLSL_WORDS
};

pub(super) fn glsl_statement(remedy: Remedy, spaces: &[Space]) -> Option<String> {
    let statement = match remedy {
        Remedy::Barrier if spaces.contains(&Space::Global) => {
            "groupMemoryBarrier(); barrier(); groupMemoryBarrier();"
        }
        Remedy::Barrier => "barrier();",
        Remedy::Fence(Scope::Grid) => "memoryBarrier();",
        Remedy::Fence(_) => "groupMemoryBarrier();",
        _ => return None,
    };
    Some(statement.to_owned())
}

pub(super) fn hlsl_statement(remedy: Remedy, spaces: &[Space]) -> Option<String> {
    let memory = match [Space::Shared, Space::Global].map(|space| spaces.contains(&space)) {
        [_, false] => "Group",
        [false, true] => "Device",
        [true, true] => "All",
    };
    match remedy {
        Remedy::Barrier => Some(format!("{memory}MemoryBarrierWithGroupSync();")),
        Remedy::Fence(_) => Some("AllMemoryBarrier();".to_owned()),
        _ => None,
    }
}
