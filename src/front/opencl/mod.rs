//! OpenCL C, which clang compiles.

mod assembly;
mod raw_strings;

use std::path::PathBuf;

use super::{BarrierSyntax, Failure, FileKind, FrontEnd, Lowered, Remedy, clang};
use crate::base::deadline::Deadline;
use crate::base::settings::Input;
use crate::base::source::{FileId, SourceFile, SourceMap};
use crate::ir::{Kernel, Scope, SizeExpressions, Space, Vocabulary};

const EXTENSIONS: &[&str] = &["cl", "opencl"];

pub(super) const VOCABULARY: Vocabulary = Vocabulary {
    thread: "thread",
    group: "group",
    local_id: "local id",
    group_id: "group",
    group_size: "local size",
    num_groups: "groups",
    barrier: "a barrier",
    precondition: "`__requires(...)` or `--requires`",
    shared_memory: "local",
    global_memory: "global",
    shared_fence: "pass `CLK_LOCAL_MEM_FENCE` to the barrier, in every thread",
    global_fence: "pass `CLK_GLOBAL_MEM_FENCE` to the barrier, in every thread",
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
    subgroup: None,
    tolerates_early_exit: false,
};

pub(super) struct OpenCl;

impl FrontEnd for OpenCl {
    fn files(&self) -> FileKind {
        FileKind {
            language: "opencl",
            extensions: EXTENSIONS,
            header_extensions: &[],
            is_compiled: true,
        }
    }

    fn is_embedded_in(&self, file: &SourceFile) -> bool {
        let code = raw_strings::whole(&file.text, assembly::wrapper(&file.path));
        code.is_some_and(|it| it.has_kernel(&file.text))
    }

    fn translate(
        &self,
        file: FileId,
        sources: &mut SourceMap,
        input: &Input,
        deadline: &Deadline,
    ) -> Result<Vec<Lowered>, Failure> {
        assembly::lower(file, sources, input, deadline)
    }

    fn tool_identity(&self, input: &Input) -> String {
        clang::identity(input)
    }

    fn possible_inputs(&self, sources: &SourceMap, input: &Input) -> Option<Vec<PathBuf>> {
        let mut paths = clang::possible_includes(sources, input)?;
        let mut unwrapped = SourceMap::default();
        for file in sources.files() {
            if let Some(code) = raw_strings::whole(&file.text, assembly::wrapper(&file.path)) {
                unwrapped.add(&file.path, code.text(FileId(0), &file.text).ok()?.as_bytes());
            }
        }
        paths.extend(clang::possible_includes(&unwrapped, input)?);
        paths.extend(input.joined.iter().cloned());
        Some(paths)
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
