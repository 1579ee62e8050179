//! CUDA, which clang compiles.

use std::path::PathBuf;

use super::llvm::Language;
use super::{BarrierSyntax, Failure, FileKind, FrontEnd, Lowered, Remedy, clang};
use crate::base::deadline::Deadline;
use crate::base::settings::Input;
use crate::base::source::{FileId, SourceMap};
use crate::ir::{Kernel, Queue, Scope, SizeExpressions, Space, Vocabulary};

pub(super) const VOCABULARY: Vocabulary = Vocabulary {
    thread: "thread",
    group: "block",
    local_id: "threadIdx",
    group_id: "blockIdx",
    group_size: "blockDim",
    num_groups: "gridDim",
    barrier: "`__syncthreads()`",
    precondition: "`__requires(...)` or `--requires`",
    shared_memory: "shared",
    global_memory: "global",
    shared_fence: "pass the local fence flag to the barrier, in every thread",
    global_fence: "pass the global fence flag to the barrier, in every thread",
    sizes: Some([
        SizeExpressions {
            group_size: "blockDim.x",
            num_groups: "gridDim.x",
            global_size: "gridDim.x * blockDim.x",
        },
        SizeExpressions {
            group_size: "blockDim.y",
            num_groups: "gridDim.y",
            global_size: "gridDim.y * blockDim.y",
        },
        SizeExpressions {
            group_size: "blockDim.z",
            num_groups: "gridDim.z",
            global_size: "gridDim.z * blockDim.z",
        },
    ]),
    warp_width: Some(32),
    subgroup: None,
    tolerates_early_exit: true,
};

pub(super) struct Cuda;

impl FrontEnd for Cuda {
    fn files(&self) -> FileKind {
        FileKind {
            language: "cuda",
            extensions: &["cu"],
            header_extensions: &["cuh"],
            is_compiled: true,
        }
    }

    fn translate(
        &self,
        file: FileId,
        sources: &mut SourceMap,
        input: &Input,
        deadline: &Deadline,
    ) -> Result<Vec<Lowered>, Failure> {
        clang::lower(Language::Cuda, file, &[], sources, input, deadline)
    }

    fn tool_identity(&self, input: &Input) -> String {
        clang::identity(input)
    }

    fn possible_inputs(&self, sources: &SourceMap, input: &Input) -> Option<Vec<PathBuf>> {
        clang::possible_includes(sources, input)
    }

    fn barrier_syntax<'a>(
        &self,
        _: &Kernel,
        _: FileId,
        text: &'a str,
    ) -> Option<Box<dyn BarrierSyntax + 'a>> {
        Some(Box::new(clang::Statements::new(text, statement)))
    }
}

pub(super) fn statement(remedy: Remedy, _: &[Space]) -> Option<String> {
    let ptx = |code: &str| format!(r#"asm volatile("{code}" ::: "memory");"#);
    Some(match remedy {
        Remedy::Barrier => "__syncthreads();".to_owned(),
        Remedy::WarpBarrier => "__syncwarp();".to_owned(),
        Remedy::ClusterBarrier => ptx("barrier.cluster.arrive; barrier.cluster.wait;"),
        Remedy::Fence(Scope::Warp(_) | Scope::Group) => "__threadfence_block();".to_owned(),
        Remedy::Fence(_) => "__threadfence();".to_owned(),
        Remedy::ProxyFence => ptx("fence.proxy.async;"),
        Remedy::Wait(Queue::Copies) => ptx("cp.async.wait_all;"),
        Remedy::Wait(Queue::Bulk) => ptx("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"),
        Remedy::Wait(Queue::Matrices) => {
            ptx("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;")
        }
    })
}
