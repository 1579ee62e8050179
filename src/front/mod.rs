//! Front ends. Each checks that a file is well-formed, and turns its kernels into IR.

pub(crate) mod boogie;
pub(crate) mod clang;
mod llvm;

use crate::ir::Kernel;
use crate::source::{Diagnostic, Span};

/// One kernel of a file. Its spans refer to the [`crate::source::SourceMap`] that the front end was given.
#[derive(Debug)]
pub(crate) enum Lowered {
    Ready(Box<Kernel>),
    /// It has no IR, and is `unknown`: too large, a template that nothing instantiates, or the like.
    Unsupported { name: String, span: Span, reason: String },
    /// It has errors that the file's other kernels do not share.
    Rejected { name: String, errors: Vec<Diagnostic> },
}

/// Why a whole file gave no kernels.
#[derive(Debug)]
pub(crate) enum Failure {
    Rejected(Vec<Diagnostic>),
    /// It breaks the kernel dialect's rules, which a report counts as format errors.
    IllFormed(Vec<Diagnostic>),
    /// It is valid, but holds no kernel.
    NoKernel,
    /// It has kernels, and the options select none of them.
    NoSuchKernel(Diagnostic),
    /// The machine lacks something, such as clang.
    Environment(String),
    TimedOut,
}
