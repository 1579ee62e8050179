//! The floating-point functions of C, OpenCL and LLVM. Most are inexact: pure, but with values that
//! we do not compute.

use super::{Intrinsic, Signature, is_in};
use crate::front::llvm::parse::Type;
use crate::ir::FloatOp;

/// A name is that of the inexact function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Maths<'a> {
    Exact(FloatOp),
    /// `a * b + c`, with one rounding or two.
    MulAdd,
    /// `second(first(a, b), c)`.
    TwoSteps {
        first: FloatOp,
        second: FloatOp,
    },
    /// Each lane of the result depends on that lane of the arguments.
    LaneByLane(&'a str),
    /// It stores further results through its pointers, of its first argument's type.
    StoresFloats(&'a str),
    /// It stores an `int` for each lane through its pointers.
    StoresIntegers(&'a str),
}

const LANE_BY_LANE: &str = "acos acosh acospi asin asinh asinpi atan atan2 atan2pi atanh atanpi \
    cbrt copysign cos cosh cospi degrees divide erf erfc erfcinv erfcx erfinv exp exp10 exp2 expm1 \
    fdim fma fmod hypot ilogb j0 j1 jn ldexp lgamma llrint llround log log10 log1p log2 logb lrint \
    lround maximum maxmag minimum minmag mix nan nearbyint nextafter normcdf normcdfinv pow powi \
    pown powr radians rcbrt recip remainder rhypot rint rootn round roundeven rsqrt scalbln scalbn \
    sign sin sinh sinpi smoothstep step tan tanh tanpi tgamma trunc y0 y1 yn";

const GEOMETRIC: &str =
    "cross distance dot length normalize fast_distance fast_length fast_normalize";

pub(super) fn meaning<'a>(name: &'a str, call: &Signature) -> Option<Intrinsic<'a>> {
    let without_precision =
        name.strip_prefix("native_").or_else(|| name.strip_prefix("half_")).unwrap_or(name);
    Some(Intrinsic::Maths(match name {
        "fract" | "modf" | "sincos" | "sincospi" => Maths::StoresFloats(name),
        "frexp" | "lgamma_r" | "remquo" => Maths::StoresIntegers(name),
        _ if call.has_pointers || *call.result == Type::Void => return None,
        _ if is_in(GEOMETRIC, name) => return Some(Intrinsic::Inexact(name)),
        _ if let Some(op) = exact(name) => Maths::Exact(op),
        "fmuladd" | "mad" => Maths::MulAdd,
        "clamp" => Maths::TwoSteps { first: FloatOp::Max, second: FloatOp::Min },
        _ if exact(without_precision).is_some() || is_in(LANE_BY_LANE, without_precision) => {
            Maths::LaneByLane(name)
        }
        _ => return None,
    }))
}

fn exact(name: &str) -> Option<FloatOp> {
    Some(match name {
        "sqrt" => FloatOp::Sqrt,
        "fabs" => FloatOp::Abs,
        "floor" => FloatOp::Floor,
        "ceil" => FloatOp::Ceil,
        "fmin" | "minnum" | "min" => FloatOp::Min,
        "fmax" | "maxnum" | "max" => FloatOp::Max,
        _ => return None,
    })
}
