//! The front end for Boogie. This version only fixes the signatures: on a conflict, take the other.

use crate::front::{Failure, Lowered};
use crate::limits::Deadline;
use crate::settings::Input;
use crate::source::{FileId, SourceMap};

pub(crate) fn lower(_: FileId, _: &mut SourceMap, _: &Input, _: &Deadline) -> Result<Vec<Lowered>, Failure> {
    Err(Failure::Environment("this build cannot read Boogie".into()))
}

pub(crate) fn check(file: FileId, sources: &mut SourceMap, _: &Input, _boogie_only: bool) -> Result<(), Failure> {
    crate::boogie_ast::parse(file, &sources.file(file).text).map(drop).map_err(Failure::Rejected)
}
