//! The integer functions of OpenCL, LLVM and CUDA's device library.

use super::Intrinsic;
use crate::front::llvm::Sign::{Signed, Unsigned};
use crate::ir::Op;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Integer {
    Min,
    Max,
    Clamp,
    Abs,
    /// The absolute difference, plus any third argument.
    Distance,
    /// The upper half of the product, plus any third argument.
    MulHigh,
    /// The product of the operands' low 24 bits, plus any third argument.
    TruncatingMul24,
    /// The product of operands that must fit in 24 bits, plus any third argument.
    Mul24,
    /// `Add`, `Sub`, or `Mul` and then `Add`.
    Saturate(Op),
    Average,
    AverageRoundedUp,
    Rotate,
    FunnelLeft,
    FunnelRight,
    PopCount,
    LeadingZeros,
    TrailingZeros,
    /// Reverses the order of groups of this many bits.
    Reverse(u32),
    Upsample,
    BitSelect,
}

/// OpenCL's names. The types of the arguments give the sign.
pub(super) fn in_opencl(name: &str) -> Option<Integer> {
    Some(match name {
        "min" => Integer::Min,
        "max" => Integer::Max,
        "clamp" => Integer::Clamp,
        "abs" => Integer::Abs,
        "abs_diff" => Integer::Distance,
        "mul_hi" | "mad_hi" => Integer::MulHigh,
        "mul24" | "mad24" => Integer::Mul24,
        "add_sat" => Integer::Saturate(Op::Add),
        "sub_sat" => Integer::Saturate(Op::Sub),
        "mad_sat" => Integer::Saturate(Op::Mul),
        "hadd" => Integer::Average,
        "rhadd" => Integer::AverageRoundedUp,
        "rotate" => Integer::Rotate,
        "popcount" => Integer::PopCount,
        "clz" => Integer::LeadingZeros,
        "ctz" => Integer::TrailingZeros,
        "upsample" => Integer::Upsample,
        "bitselect" => Integer::BitSelect,
        _ => return None,
    })
}

/// The names of LLVM's intrinsics and of CUDA's device library, with no prefix. They give the sign.
pub(super) fn with_sign(name: &str) -> Option<Intrinsic<'static>> {
    let (function, sign) = match name {
        "smin" | "min" | "llmin" => (Integer::Min, Signed),
        "umin" | "ullmin" => (Integer::Min, Unsigned),
        "smax" | "max" | "llmax" => (Integer::Max, Signed),
        "umax" | "ullmax" => (Integer::Max, Unsigned),
        "abs" | "labs" | "llabs" => (Integer::Abs, Signed),
        "sad" => (Integer::Distance, Signed),
        "usad" => (Integer::Distance, Unsigned),
        "mulhi" | "mul64hi" => (Integer::MulHigh, Signed),
        "umulhi" | "umul64hi" => (Integer::MulHigh, Unsigned),
        "mul24" => (Integer::TruncatingMul24, Signed),
        "umul24" => (Integer::TruncatingMul24, Unsigned),
        "sadd.sat" => (Integer::Saturate(Op::Add), Signed),
        "uadd.sat" => (Integer::Saturate(Op::Add), Unsigned),
        "ssub.sat" => (Integer::Saturate(Op::Sub), Signed),
        "usub.sat" => (Integer::Saturate(Op::Sub), Unsigned),
        "hadd" => (Integer::Average, Signed),
        "uhadd" => (Integer::Average, Unsigned),
        "rhadd" => (Integer::AverageRoundedUp, Signed),
        "urhadd" => (Integer::AverageRoundedUp, Unsigned),
        "fshl" => (Integer::FunnelLeft, Unsigned),
        "fshr" => (Integer::FunnelRight, Unsigned),
        "ctpop" | "popc" | "popcll" => (Integer::PopCount, Unsigned),
        "ctlz" | "clz" | "clzll" => (Integer::LeadingZeros, Unsigned),
        "cttz" => (Integer::TrailingZeros, Unsigned),
        "bswap" => (Integer::Reverse(8), Unsigned),
        "bitreverse" | "brev" | "brevll" => (Integer::Reverse(1), Unsigned),
        _ => return None,
    };
    Some(Intrinsic::Integer(function, sign))
}
