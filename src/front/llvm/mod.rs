//! Reads the LLVM IR that clang prints: kernels become our IR, and host code gives their launches.

pub(super) mod gaps;
pub(super) mod host;
pub(super) mod launch;
pub(super) mod lower;
pub(super) mod names;
pub(super) mod parse;

/// The source language of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    Cuda,
    OpenCl,
}
