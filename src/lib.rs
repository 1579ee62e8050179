//! Proves GPU kernels free of data races and barrier divergence, or shows two threads that go
//! wrong.
//!
//! ```no_run
//! use racefree::{Verdict, Verifier};
//!
//! let source = "__global__ void fill(int *a) { a[threadIdx.x] = 0; }";
//! let verifier = Verifier::new(&["--blockDim=64", "--gridDim=1"])?;
//! for entry in verifier.verify("fill.cu", source)? {
//!     assert_eq!(entry.verdict, Verdict::Verified);
//! }
//! # Ok::<(), racefree::Error>(())
//! ```

#![warn(missing_docs)]

mod api;
mod base;
mod boogie_ast;
#[doc(hidden)]
pub mod cli;
mod driver;
mod front;
mod interp;
mod ir;
mod lsp;
mod prove;
mod report;
#[cfg(test)]
mod selftest;
mod solver;
mod suggest;
mod summary;
mod transform;
mod verdict;
mod witness;

pub use api::{Error, Verifier};
pub use report::{Entry, Finding, Location};
pub use verdict::{Kind, Verdict};
