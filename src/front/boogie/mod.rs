//! The front end for both kernel dialects of Boogie: well-formedness, and lowering to the IR.

mod artefacts;
mod atomics;
mod builder;
mod builtins;
mod calls;
mod choice;
mod contracts;
mod control;
mod entry;
mod expressions;
mod locations;
mod outline;
mod promote;
mod selection;
mod statements;
mod symbols;
mod syntax;
#[cfg(test)]
mod tests;
mod tidy;
mod wellformed;

use self::locations::Locations;
use self::syntax::Unit;
use super::{Failure, Lowered};
use crate::boogie_ast::{self, Mode, ProcedureId, Program};
use crate::limits::{Deadline, TimedOut};
use crate::settings::Input;
use crate::source::{Diagnostic, FileId, SourceMap};

pub(crate) use outline::Outline;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Dialect {
    /// `.bpl`: one group, one kernel, and a `{:thread_id}` type.
    Kernel,
    /// `.gbpl`: what Bugle makes of CUDA and OpenCL C.
    Bugle,
}

impl Dialect {
    fn of(program: &Program) -> Dialect {
        match syntax::constants_marked(program, "group_size_x").next() {
            Some(_) => Dialect::Bugle,
            None => Dialect::Kernel,
        }
    }

    fn mode(self) -> Mode {
        match self {
            Dialect::Kernel => Mode::Boogie,
            Dialect::Bugle => Mode::Bugle,
        }
    }
}

/// Checks a file, and lowers the kernels in it that `input` asks for.
pub(crate) fn lower(
    file: FileId,
    sources: &mut SourceMap,
    input: &Input,
    deadline: &Deadline,
) -> Result<Vec<Lowered>, Failure> {
    let (unit, kernels) = read_kernels(file, sources, input)?;
    let mut locations = Locations::beside(file, sources, unit.dialect);
    let lower_one = |&kernel: &ProcedureId| {
        entry::lower(&unit, kernel, input, &mut locations, deadline)
            .map_err(|TimedOut| Failure::TimedOut)
    };
    kernels.iter().map(lower_one).collect()
}

/// Checks a file's syntax, names and types and, unless `boogie_only`, the rules for kernels.
pub(crate) fn check(
    file: FileId,
    sources: &mut SourceMap,
    input: &Input,
    boogie_only: bool,
) -> Result<(), Failure> {
    if !boogie_only {
        return read_kernels(file, sources, input).map(drop);
    }
    let program = parse(file, sources, input)?;
    boogie_ast::check(&program, Dialect::of(&program).mode()).map(drop).map_err(Failure::Rejected)
}

/// Parses a file together with those of `--boogie-file`.
fn parse(file: FileId, sources: &mut SourceMap, input: &Input) -> Result<Program, Failure> {
    let mut program =
        boogie_ast::parse(file, &sources.file(file).text).map_err(Failure::Rejected)?;
    for path in &input.boogie_files {
        let extra = locations::load(sources, path).map_err(|error| {
            Failure::Rejected(vec![Diagnostic::new(format!(
                "cannot read --boogie-file {}: {error}",
                path.display()
            ))])
        })?;
        boogie_ast::parse_into(&mut program, extra, &sources.file(extra).text)
            .map_err(Failure::Rejected)?;
    }
    Ok(program)
}

/// A well-formed program, and the kernels of it that were asked for.
fn read_kernels(
    file: FileId,
    sources: &mut SourceMap,
    input: &Input,
) -> Result<(Unit, Vec<ProcedureId>), Failure> {
    let mut program = parse(file, sources, input)?;
    let dialect = Dialect::of(&program);
    let kernels = selection::select(&program, dialect, input);
    let extra_requires = selection::add_requires(&mut program, sources, &kernels, input)
        .map_err(Failure::Rejected)?;
    let checked = match boogie_ast::check(&program, dialect.mode()) {
        Ok(checked) => checked,
        Err(mut errors) => {
            errors.extend(wellformed::errors(&program, None, dialect));
            return Err(Failure::Rejected(errors));
        }
    };
    let errors = wellformed::errors(&program, Some(&checked), dialect);
    if !errors.is_empty() {
        return Err(Failure::IllFormed(errors));
    }
    if kernels.is_empty() {
        return Err(selection::nothing_selected(&program, dialect, input));
    }
    Ok((Unit::new(file, program, checked, dialect, extra_requires), kernels))
}
