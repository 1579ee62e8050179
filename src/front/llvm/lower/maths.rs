//! The floating-point functions of C, OpenCL and LLVM. Most are inexact: pure, but with values that
//! we do not compute.

use std::sync::Arc;

use super::builtins::{Invocation, is_in};
use super::emit::{Lowering, Step, malformed};
use super::value::{Scalar, Value, sort_of};
use crate::front::llvm::parse::Type;
use crate::ir::{FloatOp, Term};

const EXACT: [(&str, FloatOp); 8] = [
    ("sqrt", FloatOp::Sqrt),
    ("fabs", FloatOp::Abs),
    ("floor", FloatOp::Floor),
    ("ceil", FloatOp::Ceil),
    ("fmin minnum", FloatOp::Min),
    ("fmax maxnum", FloatOp::Max),
    ("min", FloatOp::Min),
    ("max", FloatOp::Max),
];

/// Each lane of the result depends on that lane of the arguments.
const LANE_BY_LANE: &str = "acos acosh acospi asin asinh asinpi atan atan2 atan2pi atanh atanpi cbrt copysign cos cosh \
    cospi degrees divide erf erfc erfcinv erfcx erfinv exp exp10 exp2 expm1 fdim fma fmod hypot ilogb j0 j1 jn ldexp \
    lgamma llrint llround log log10 log1p log2 logb lrint lround maximum maxmag minimum minmag mix nan nearbyint \
    nextafter normcdf normcdfinv pow powi pown powr radians rcbrt recip remainder rhypot rint rootn round roundeven \
    rsqrt scalbln scalbn sign sin sinh sinpi smoothstep step tan tanh tanpi tgamma trunc y0 y1 yn";

const GEOMETRIC: &str =
    "cross distance dot length normalize fast_distance fast_length fast_normalize";

/// These store further results through their pointers: floats, or else integers.
const STORES_FLOATS: &str = "fract modf sincos sincospi";
const STORES_INTEGERS: &str = "frexp lgamma_r remquo";

impl Lowering<'_, '_> {
    /// `None` if the name is not that of a mathematical function.
    pub fn mathematics(&mut self, name: &str, call: &Invocation) -> Step<Option<Value>> {
        let ty = call.result.lane();
        let sort = sort_of(ty);
        let approximate = ["native_", "half_"].iter().find_map(|prefix| name.strip_prefix(prefix));
        let exact = EXACT
            .iter()
            .find(|entry| is_in(entry.0, approximate.unwrap_or(name)))
            .map(|entry| entry.1);
        let value = match (name, exact) {
            _ if is_in(STORES_FLOATS, name) || is_in(STORES_INTEGERS, name) => {
                self.with_stores(name, call)?
            }
            _ if call.has_pointers() || *call.result == Type::Void => return Ok(None),
            _ if is_in(GEOMETRIC, name) => self.pure(name, call)?,
            (_, Some(op)) if approximate.is_none() => self.lanewise(call, |this, lane| {
                let arity = if matches!(op, FloatOp::Min | FloatOp::Max) { 2 } else { 1 };
                let well_formed =
                    lane.len() == arity && lane.iter().all(|&term| this.terms.sort(term) == sort);
                well_formed.then(|| this.float(op, ty, lane, sort)).ok_or_else(malformed)
            })?,
            ("fmuladd" | "mad", _) => self.in_two_steps(call, [FloatOp::Mul, FloatOp::Add])?,
            ("clamp", _) => self.in_two_steps(call, [FloatOp::Max, FloatOp::Min])?,
            _ if exact.is_some() || is_in(LANE_BY_LANE, approximate.unwrap_or(name)) => {
                self.lanewise(call, |this, lane| Ok(this.inexact(name, lane, sort)))?
            }
            _ => return Ok(None),
        };
        Ok(Some(value))
    }

    /// `second(first(a, b), c)`.
    fn in_two_steps(&mut self, call: &Invocation, [first, second]: [FloatOp; 2]) -> Step<Value> {
        let ty = call.result.lane();
        self.lanewise(call, |this, lane| {
            let &[a, b, c] = lane else { return Err(malformed()) };
            let partial = this.float(first, ty, &[a, b], sort_of(ty));
            Ok(this.float(second, ty, &[partial, c], sort_of(ty)))
        })
    }

    fn with_stores(&mut self, name: &str, call: &Invocation) -> Step<Value> {
        let stored = match *call.types.first().ok_or_else(malformed)? {
            floats if is_in(STORES_FLOATS, name) => floats.clone(),
            &Type::Vector(lanes, _) => Type::Vector(lanes, Arc::new(Type::Int(32))),
            _ => Type::Int(32),
        };
        let inputs: Vec<Term> = call.terms().collect();
        for (position, argument) in call.arguments.iter().enumerate() {
            if let [Scalar::Pointer(pointer)] = &argument[..] {
                let value = self.inexact_value(&format!("{name}.{position}"), &inputs, &stored)?;
                self.store(pointer, &stored, &value)?;
            }
        }
        self.pure(name, call)
    }
}
