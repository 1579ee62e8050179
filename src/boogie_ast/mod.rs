//! The Boogie 2 language: syntax tree, parser, name resolution, type checking and printer.
//!
//! Nothing here knows of kernels. Type parameters, code expressions, orders and Civl are refused by name.

mod checked;
mod tree;
mod types;

pub(crate) use checked::Checked;
pub(crate) use tree::*;
pub(crate) use types::{Type, TypeId};

use crate::source::{Diagnostic, FileId};

/// Whether `modifies` clauses bind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Boogie's own rules.
    Boogie,
    /// What Bugle writes (`.gbpl`): a procedure may change any global.
    Bugle,
}

/// Parses one file.
pub(crate) fn parse(file: FileId, text: &str) -> Result<Program, Vec<Diagnostic>> {
    let mut program = Program::default();
    parse_into(&mut program, file, text)?;
    Ok(program)
}

/// Adds one more file's declarations to a program. After an error the program must not be checked.
pub(crate) fn parse_into(_program: &mut Program, _file: FileId, _text: &str) -> Result<(), Vec<Diagnostic>> {
    Err(vec![Diagnostic::new("Boogie cannot be parsed yet")])
}

/// Resolves names and checks types. All errors are returned, in source order.
pub(crate) fn check(_program: &Program, _mode: Mode) -> Result<Checked, Vec<Diagnostic>> {
    Err(vec![Diagnostic::new("Boogie cannot be checked yet")])
}

/// The program as text that parses to the same tree.
pub(crate) fn print(_program: &Program) -> String {
    String::new()
}

/// Runs one level of a recursion whose depth the input decides.
fn with_stack<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(64 << 10, 4 << 20, level)
}
