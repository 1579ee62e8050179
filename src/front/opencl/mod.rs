//! OpenCL C, which clang compiles.

use std::path::PathBuf;

use super::llvm::Language;
use super::{BarrierSyntax, Failure, FileKind, FrontEnd, Lowered, Remedy, clang};
use crate::base::deadline::Deadline;
use crate::base::settings::Input;
use crate::base::source::{FileId, SourceMap};
use crate::ir::{Kernel, Scope, SizeExpressions, Space, Vocabulary};

pub(super) const VOCABULARY: Vocabulary = Vocabulary {
    group: "group",
    local_id: "local id",
    group_id: "group",
    group_size: "local size",
    num_groups: "groups",
    barrier: "a barrier",
    precondition: "`__requires(...)` or `--requires`",
    shared_memory: "local",
    shared_fence: "`CLK_LOCAL_MEM_FENCE`",
    global_fence: "`CLK_GLOBAL_MEM_FENCE`",
    sizes: Some([
        SizeExpressions {
            group_size: "get_local_size(0)",
            num_groups: "get_num_groups(0)",
            global_size: "get_global_size(0)",
        },
        SizeExpressions {
            group_size: "get_local_size(1)",
            num_groups: "get_num_groups(1)",
            global_size: "get_global_size(1)",
        },
        SizeExpressions {
            group_size: "get_local_size(2)",
            num_groups: "get_num_groups(2)",
            global_size: "get_global_size(2)",
        },
    ]),
    warp_width: None,
    tolerates_early_exit: false,
};

pub(super) struct OpenCl;

impl FrontEnd for OpenCl {
    fn files(&self) -> FileKind {
        FileKind { extensions: &["cl"], header_extensions: &[], is_compiled: true }
    }

    fn translate(
        &self,
        file: FileId,
        sources: &mut SourceMap,
        input: &Input,
        deadline: &Deadline,
    ) -> Result<Vec<Lowered>, Failure> {
        clang::lower(Language::OpenCl, file, sources, input, deadline)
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

fn statement(remedy: Remedy, spaces: &[Space]) -> Option<String> {
    let mut flags = Vec::new();
    if spaces.contains(&Space::Shared) {
        flags.push("CLK_LOCAL_MEM_FENCE");
    }
    if spaces.contains(&Space::Global) {
        flags.push("CLK_GLOBAL_MEM_FENCE");
    }
    let flags = flags.join(" | ");
    match remedy {
        Remedy::Barrier => Some(format!("barrier({flags});")),
        Remedy::Fence(scope) => {
            let scope = if scope <= Scope::Group { "work_group" } else { "device" };
            Some(format!(
                "atomic_work_item_fence({flags}, memory_order_acq_rel, memory_scope_{scope});"
            ))
        }
        _ => None,
    }
}
