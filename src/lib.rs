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
mod arith;
mod boogie_ast;
#[doc(hidden)]
pub mod cli;
mod conditions;
mod driver;
mod finding;
mod fix;
mod front;
mod interp;
mod ir;
mod limits;
mod lsp;
mod options;
mod prove;
mod report;
#[cfg(test)]
mod selftest;
mod settings;
mod smt;
mod source;
mod summary;
mod transform;
mod witness;

pub use api::{Error, Verifier};
pub use finding::{Kind, Verdict};
pub use report::{Entry, Finding, Location};
