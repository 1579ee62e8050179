//! WGSL, which the `naga` crate parses and validates.
//!
//! ```text
//! files --preprocess--> one text --naga--> its IR --reader--> machine
//! ```

mod builtins;
mod expressions;
mod outline;
mod preprocess;
mod program;
mod reader;
mod statements;
mod types;

use std::path::PathBuf;

use super::c_tokens::{Token, tokens};
use super::shader::{self, Rules, sizes};
use super::{BarrierSyntax, Failure, FileKind, FrontEnd, Lowered, cannot_model};
use crate::base::deadline::Deadline;
use crate::base::settings::Input;
use crate::base::source::{Diagnostic, FileId, SourceMap};
use crate::base::text::listed;
use crate::ir::{Kernel, Vocabulary};
use preprocess::Expanded;
use program::Program;
use reader::Entry;

const RULES: Rules = Rules {
    vocabulary: &Vocabulary {
        thread: "invocation",
        group: "workgroup",
        local_id: "local_invocation_id",
        group_id: "workgroup_id",
        group_size: "workgroup_size",
        num_groups: "num_workgroups",
        barrier: "`workgroupBarrier()` or `storageBarrier()`",
        precondition: "`--requires`",
        shared_memory: "workgroup",
        global_memory: "storage or texture",
        shared_fence: "use `workgroupBarrier()`, which orders workgroup memory",
        global_fence: "use `storageBarrier()` for a buffer, and `textureBarrier()` for a texture",
        sizes: Some(sizes!("workgroup_size", "num_workgroups")),
        warp_width: None,
        subgroup: Some("subgroup"),
        tolerates_early_exit: false,
    },
    subgroup_size: "subgroup_size",
    least_subgroup: 4,
    is_arithmetic_total: true,
    writes_whole_vectors: true,
    needs_acquiring_fence: true,
};

/// naga recurses over the program.
const STACK_BYTES: usize = 256 << 20;

pub(super) struct Wgsl;

impl FrontEnd for Wgsl {
    fn files(&self) -> FileKind {
        FileKind {
            language: "wgsl",
            extensions: &["wgsl"],
            header_extensions: &[],
            is_compiled: false,
        }
    }

    fn translate(
        &self,
        file: FileId,
        sources: &mut SourceMap,
        input: &Input,
        deadline: &Deadline,
    ) -> Result<Vec<Lowered>, Failure> {
        let expanded = match preprocess::expand(file, sources, input) {
            Ok(expanded) => expanded,
            Err(error) => return Err(Failure::Rejected(vec![error])),
        };
        // A part of a program is often a file of its own, and is not valid alone.
        let others = ["vertex", "fragment"].map(|stage| entry_points(&expanded.text, stage).len());
        let own = entry_points(&expanded.text, "compute");
        if own.is_empty() {
            return Err(shader::no_entry_point(others.iter().sum()));
        }
        stacker::grow(STACK_BYTES, || {
            let program = match Program::new(&expanded) {
                Ok(program) => program,
                Err(error) if error.message.contains("enable-extension") => {
                    let extension =
                        error.labels.first().map_or("", |(span, _)| sources.text(*span));
                    let reason = cannot_model(&format!("the extension `{extension}`"));
                    let unread = |name: &Token| Lowered::Unsupported {
                        name: name.text.to_owned(),
                        span: expanded.span(name.range()),
                        reason: reason.clone(),
                    };
                    let wanted = own
                        .iter()
                        .filter(|it| input.kernel.as_ref().is_none_or(|name| name == it.text));
                    let kernels = Vec::from_iter(wanted.map(unread));
                    return if kernels.is_empty() {
                        Err(Failure::Rejected(vec![error]))
                    } else {
                        Ok(kernels)
                    };
                }
                Err(error) => return Err(Failure::Rejected(vec![with_macros(error, &expanded)])),
            };
            let all = program.module.entry_points.iter().enumerate();
            let compute = all.filter(|(_, entry)| entry.stage == naga::ShaderStage::Compute);
            let entries = Vec::from_iter(compute.map(|(index, entry)| {
                let name = own.iter().find(|name| name.text == entry.name);
                Entry {
                    program: &program,
                    index,
                    span: expanded.span(name.map_or(0..0, |it| it.range())),
                }
            }));
            let others = program.module.entry_points.len() - entries.len();
            shader::lower_all(&entries, others, input, deadline)
        })
    }

    fn possible_inputs(&self, sources: &SourceMap, input: &Input) -> Option<Vec<PathBuf>> {
        preprocess::possible_inputs(sources, input)
    }

    fn barrier_syntax<'a>(
        &self,
        _: &Kernel,
        _: FileId,
        text: &'a str,
    ) -> Option<Box<dyn BarrierSyntax + 'a>> {
        Some(Box::new(outline::Outline::new(text)))
    }
}

/// The names of the functions with an attribute such as `@compute`, in a text with no comments.
fn entry_points<'a>(text: &'a str, stage: &str) -> Vec<Token<'a>> {
    let (mut names, mut is_marked, mut previous) = (Vec::new(), false, "");
    for token in tokens(text) {
        if previous == "fn" && std::mem::take(&mut is_marked) {
            names.push(token);
        }
        is_marked |= (previous, token.text) == ("@", stage);
        previous = token.text;
    }
    names
}

/// An error may well come of a macro that the host defines.
fn with_macros(error: Diagnostic, expanded: &Expanded) -> Diagnostic {
    match &expanded.tested_undefined[..] {
        [] if !error.message.contains("no definition in scope") => error,
        [] => error.help("if the host defines it, pass it with -D, or its file with --prelude"),
        names => error.help(format!(
            "pass the host's macros with -D; the code tests {}",
            listed(names.iter().map(|it| format!("`{it}`")))
        )),
    }
}
