//! Proves GPU kernels free of data races and barrier divergence.

mod finding;
mod front;
mod ir;
mod limits;
mod prove;
mod settings;
mod smt;
mod boogie_ast;
mod source;
mod transform;
mod witness;
