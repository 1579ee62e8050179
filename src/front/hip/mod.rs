//! HIP for AMD's GPUs. It is read as CUDA is, with AMD's macros, waves and built-in functions.

use std::path::PathBuf;

use super::llvm::Language;
use super::{BarrierSyntax, Failure, FileKind, FrontEnd, Lowered, Remedy, clang, cuda};
use crate::base::deadline::Deadline;
use crate::base::settings::Input;
use crate::base::source::{FileId, SourceMap};
use crate::ir::{Kernel, Space};

pub(crate) const LANGUAGE: &str = "hip";

/// One GPU with waves of 64 lanes, and one with waves of 32.
const DEFAULT_ARCHITECTURES: [&str; 2] = ["gfx942", "gfx1100"];

pub(super) struct Hip;

pub(crate) fn is_amds(architecture: &str) -> bool {
    architecture.starts_with("gfx")
}

/// The last two characters of a name number the model. From generation 10 on, a wave has 32 lanes.
fn wave_width(architecture: &str) -> u32 {
    if architecture.len() > "gfx942".len() { 32 } else { 64 }
}

impl FrontEnd for Hip {
    fn files(&self) -> FileKind {
        FileKind {
            language: LANGUAGE,
            extensions: &["hip"],
            header_extensions: &[],
            is_compiled: true,
        }
    }

    fn architectures(&self, mut named: Vec<String>) -> Vec<String> {
        named.retain(|name| is_amds(name));
        if named.is_empty() { DEFAULT_ARCHITECTURES.map(str::to_owned).to_vec() } else { named }
    }

    fn translate(
        &self,
        file: FileId,
        sources: &mut SourceMap,
        input: &Input,
        deadline: &Deadline,
    ) -> Result<Vec<Lowered>, Failure> {
        let architecture = self.architectures(Vec::from_iter(input.arch.clone())).remove(0);
        let input = Input {
            is_hip: true,
            sub_group_size: input.sub_group_size.or(Some(wave_width(&architecture))),
            arch: Some(architecture),
            ..input.clone()
        };
        clang::lower(Language::Cuda, file, &[], sources, &input, deadline)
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

/// Only the newest releases of HIP have `__syncwarp`, and none has PTX.
fn statement(remedy: Remedy, spaces: &[Space]) -> Option<String> {
    cuda::statement(remedy, spaces).filter(|_| matches!(remedy, Remedy::Barrier | Remedy::Fence(_)))
}
