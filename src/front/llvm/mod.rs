//! Reads the LLVM IR that clang prints: kernels become our IR, and host code gives their launches.

pub(super) mod gaps;
pub(super) mod host;
mod intrinsics;
pub(super) mod launch;
pub(super) mod lower;
pub(super) mod names;
pub(super) mod parse;
pub(super) mod textures;

/// The source language of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    Cuda,
    OpenCl,
}

/// How a bit-vector is read as a number. LLVM's types do not say, but its operations do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sign {
    Signed,
    Unsigned,
}

impl Sign {
    fn signed_if(is_signed: bool) -> Sign {
        if is_signed { Sign::Signed } else { Sign::Unsigned }
    }

    fn is_signed(self) -> bool {
        self == Sign::Signed
    }
}
