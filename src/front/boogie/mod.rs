//! The front end for both kernel dialects of Boogie: well-formedness, and lowering to the IR.
//!
//! A file is parsed and type-checked by [`boogie_ast`], and held to its dialect's rules by
//! [`wellformed`]. Then [`entry`] lowers each kernel, with every call inlined. The lowering is one
//! walk of the syntax tree, whose state is in [`lowering`] and whose methods are spread by subject:
//! [`symbols`], [`expressions`], [`statements`], [`control`], [`calls`], [`atomics`] and
//! [`contracts`]. Whatever is not modelled becomes an `Unsupported` statement, and is never left
//! out in silence.

mod artefacts;
mod atomics;
mod attributes;
mod bugle;
mod builtins;
mod calls;
mod choice;
mod contracts;
mod control;
mod entry;
mod expressions;
mod locations;
mod lowering;
mod outline;
mod selection;
mod statements;
mod symbols;
mod syntax;
#[cfg(test)]
mod tests;
mod wellformed;

use std::path::PathBuf;

use self::locations::Locations;
use self::outline::Outline;
use self::syntax::Unit;
use super::{BarrierSyntax, Failure, FileKind, FrontEnd, Lowered, Rules};
use crate::base::deadline::{Deadline, TimedOut};
use crate::base::settings::Input;
use crate::base::source::{Diagnostic, FileId, SourceMap};
use crate::boogie_ast::{self, Mode, ProcedureId, Program};
use crate::ir::{Kernel, Threads, Vocabulary};

const VOCABULARY: Vocabulary = Vocabulary {
    thread: "thread",
    group: "group",
    local_id: "thread",
    group_id: "group",
    group_size: "local size",
    num_groups: "groups",
    barrier: "a barrier",
    precondition: "a `requires` clause",
    shared_memory: "shared",
    global_memory: "global",
    shared_fence: "pass the local fence flag to the barrier, in every thread",
    global_fence: "pass the global fence flag to the barrier, in every thread",
    sizes: None,
    warp_width: None,
    subgroup: None,
    tolerates_early_exit: false,
};

pub(super) struct Boogie;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Dialect {
    /// `.bpl`: one group, one kernel, and a `{:thread_id}` type.
    Kernel,
    /// `.gbpl`: what Bugle makes of CUDA and OpenCL C.
    Bugle,
}

impl Dialect {
    fn of(program: &Program) -> Dialect {
        match syntax::constants_marked(program, bugle::DIALECT_MARK).next() {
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

impl FrontEnd for Boogie {
    fn files(&self) -> FileKind {
        FileKind {
            language: "boogie",
            extensions: &["bpl", "gbpl"],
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
        let unit = read_unit(file, sources, input)?;
        let mut locations = Locations::beside(file, sources, unit.dialect);
        let lower_one = |&kernel: &ProcedureId| {
            entry::lower(&unit, kernel, input, &mut locations, deadline)
                .map_err(|TimedOut| Failure::TimedOut)
        };
        unit.kernels.iter().map(lower_one).collect()
    }

    fn check(
        &self,
        file: FileId,
        sources: &mut SourceMap,
        input: &Input,
        rules: Rules,
        _: &Deadline,
    ) -> Result<Vec<Lowered>, Failure> {
        if rules == Rules::Kernel {
            read_unit(file, sources, input)?;
        } else {
            let program = parse(file, sources, input)?;
            boogie_ast::check(&program, Dialect::of(&program).mode()).map_err(Failure::Rejected)?;
        }
        Ok(Vec::new())
    }

    fn possible_inputs(&self, sources: &SourceMap, _: &Input) -> Option<Vec<PathBuf>> {
        Some(vec![sources.files()[0].path.with_extension("loc")])
    }

    fn barrier_syntax<'a>(
        &self,
        kernel: &Kernel,
        file: FileId,
        text: &'a str,
    ) -> Option<Box<dyn BarrierSyntax + 'a>> {
        match kernel.threads {
            Threads::Set { .. } => Some(Box::new(Outline::read(file, text)?)),
            // Bugle's output is not a text that anyone edits.
            Threads::Grid(_) => None,
        }
    }

    fn misspelt_attributes(&self, file: FileId, text: &str) -> Vec<Diagnostic> {
        attributes::misspelt(file, text)
    }

    fn print_parsed(&self, file: FileId, text: &str) -> Option<Result<String, Vec<Diagnostic>>> {
        Some(boogie_ast::parse(file, text).map(|program| boogie_ast::print(&program)))
    }
}

/// Parses a file together with those of `--boogie-file`.
fn parse(file: FileId, sources: &mut SourceMap, input: &Input) -> Result<Program, Failure> {
    let mut program =
        boogie_ast::parse(file, &sources.file(file).text).map_err(Failure::Rejected)?;
    for path in &input.boogie_files {
        let extra = locations::load(sources, path).map_err(|error| {
            let message = format!("cannot read --boogie-file {}: {error}", path.display());
            Failure::Rejected(vec![Diagnostic::new(message)])
        })?;
        boogie_ast::parse_into(&mut program, extra, &sources.file(extra).text)
            .map_err(Failure::Rejected)?;
    }
    Ok(program)
}

/// Parses and checks a file, and selects the kernels that were asked for.
fn read_unit(file: FileId, sources: &mut SourceMap, input: &Input) -> Result<Unit, Failure> {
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
    Ok(Unit::new(file, program, checked, dialect, kernels, extra_requires))
}
