//! Front ends. Each checks that a file is well-formed, and turns its kernels into IR.

pub(crate) mod boogie;
pub(crate) mod clang;
mod llvm;

use crate::ir::Kernel;
use crate::source::{Diagnostic, Span};

/// One kernel of a file. Its spans refer to the [`crate::source::SourceMap`] that the front end was
/// given.
#[derive(Debug)]
pub(crate) enum Lowered {
    Ready(Box<Kernel>),
    /// It has no IR, and is `unknown`: too large, a template that nothing instantiates, or the
    /// like.
    Unsupported {
        name: String,
        span: Span,
        reason: String,
    },
    /// It has errors that the file's other kernels do not share.
    Rejected {
        name: String,
        errors: Vec<Diagnostic>,
    },
}

/// A statement of the source that stands directly between braces, so that another can go beside it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Enclosing {
    pub bytes: std::ops::Range<usize>,
    /// Those braces are the body of a loop.
    pub in_loop: bool,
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
