//! The front end for CUDA and OpenCL C: runs clang, and lowers the LLVM IR that it prints.

mod program;

use crate::front::{Failure, Lowered};
use crate::limits::Deadline;
use crate::settings::Input;
use crate::source::{FileId, SourceMap};

pub(crate) use program::identity;

/// The kernels of a file: OpenCL C if its name ends in `.cl`, and otherwise CUDA.
///
/// The text in `sources` is compiled, whatever is on the disk. Every file that it includes, other than the system's
/// headers, is added to `sources`. Those files, `input` and [`identity`] decide the result.
pub(crate) fn lower(
    _file: FileId,
    _sources: &mut SourceMap,
    input: &Input,
    _deadline: &Deadline,
) -> Result<Vec<Lowered>, Failure> {
    program::find(input)?;
    Err(Failure::Environment("this build cannot read CUDA or OpenCL C".into()))
}
