//! The names to which Bugle gives a meaning.
//!
//! Bugle, which makes `.gbpl` files of CUDA and OpenCL C, marks most things with attributes. The
//! rest it tells apart only by how it spells them, and this is the one place that knows how. None
//! of it applies to the kernel dialect.

use crate::ir::{FloatOp, Op, Role, Sort};

/// The attributes of the launch's constants, in x, y and z. A file may leave out an id.
pub(super) const LOCAL_ID: [&str; 3] = ["local_id_x", "local_id_y", "local_id_z"];
pub(super) const GROUP_ID: [&str; 3] = ["group_id_x", "group_id_y", "group_id_z"];
pub(super) const GROUP_SIZE: [&str; 3] = ["group_size_x", "group_size_y", "group_size_z"];
pub(super) const NUM_GROUPS: [&str; 3] = ["num_groups_x", "num_groups_y", "num_groups_z"];
/// A file is Bugle's if a constant has this attribute. All ids and sizes have that constant's type.
pub(super) const DIALECT_MARK: &str = GROUP_SIZE[0];

/// Type synonyms. A pointer is an array's id in its high bits, and an offset in the rest.
pub(super) const POINTER_TYPE: &str = "ptr";
pub(super) const FUNCTION_POINTER_TYPE: &str = "functionPtr";
pub(super) const ARRAY_ID_TYPE: &str = "arrayId";
/// The function that makes a pointer of an array's id and an offset.
pub(super) const MAKE_POINTER: &str = "MKPTR";
/// The constant that stands for the offset whose accesses GPUVerify logs.
pub(super) const WATCHED_OFFSET: &str = "_WATCHED_OFFSET";

/// The memory fences of CUDA and OpenCL C, which are left as procedures with no body.
pub(super) const FENCES: [&str; 7] = [
    "__threadfence",
    "__threadfence_block",
    "__threadfence_system",
    "mem_fence",
    "read_mem_fence",
    "write_mem_fence",
    "atomic_work_item_fence",
];

/// Whether a function gives its argument's value in the other thread of a pair.
pub(super) fn is_other_thread(function: &str) -> bool {
    function.starts_with("__other_")
}

/// Whether a function casts to or from a function pointer.
pub(super) fn is_function_pointer_cast(function: &str) -> bool {
    function.contains("FUNCPTR")
}

/// Whether a procedure really may return any value.
pub(super) fn is_random(procedure: &str) -> bool {
    procedure.contains("__bugle_random_")
}

/// Whether a procedure counts the leading zeros of a bit-vector of this width.
pub(super) fn is_leading_zeros(procedure: &str, width: u32) -> bool {
    (1..=128).contains(&width) && procedure == format!("BV{width}_CTLZ")
}

/// A name without the `$` or `$$` that is put before each name of the source.
pub(super) fn without_sigil(name: &str) -> &str {
    name.trim_start_matches('$')
}

/// The user's name for a variable. The versions of `i` are `$i`, `$i.0` and so on. Temporaries,
/// which are `v0`, `v1` or `$0`, have none.
pub(super) fn source_name(variable: &str) -> Option<&str> {
    let is_temporary = variable.strip_prefix('v').is_some_and(|rest| rest.parse::<u32>().is_ok());
    let plain = match variable.strip_prefix('$') {
        Some(rest) => rest.split('.').next()?,
        None if is_temporary => return None,
        None => variable,
    };
    plain.starts_with(|c: char| c.is_alphabetic() || c == '_').then_some(plain)
}

/// What an atomic call does to its element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum AtomicOp {
    /// `old op operand`, whose low bits depend only on the low bits of both.
    Combine(Op),
    /// OpenCL's `atomic_inc` and `atomic_dec`.
    Step(i8),
    Exchange,
    CompareExchange,
    /// With the order to use.
    Min(Op),
    Max(Op),
    /// CUDA's `atomicInc` and `atomicDec`, which wrap at their operand.
    BoundedIncrement,
    BoundedDecrement,
    FloatAdd,
}

impl AtomicOp {
    /// From a name such as `__atomicAdd_unsigned_int` or `__bugle_atomic_inc_local_uint`.
    pub fn named(function: &str) -> Option<AtomicOp> {
        let rest = function
            .strip_prefix("__bugle_atomic_")
            .or_else(|| function.strip_prefix("__atomic"))?;
        let (name, ty) = rest.split_once('_')?;
        let has = |words: &[&str]| ty.split('_').any(|word| words.contains(&word));
        let order = if has(&["unsigned", "uint", "ulong"]) { Op::Less } else { Op::SignedLess };
        Some(match name {
            "Exch" | "xchg" => AtomicOp::Exchange,
            "Add" | "add" if has(&["float", "double"]) => AtomicOp::FloatAdd,
            _ if has(&["float", "double"]) => return None,
            "Add" | "add" => AtomicOp::Combine(Op::Add),
            "Sub" | "sub" => AtomicOp::Combine(Op::Sub),
            "And" | "and" => AtomicOp::Combine(Op::BitAnd),
            "Or" | "or" => AtomicOp::Combine(Op::BitOr),
            "Xor" | "xor" => AtomicOp::Combine(Op::BitXor),
            "inc" => AtomicOp::Step(1),
            "dec" => AtomicOp::Step(-1),
            "Inc" => AtomicOp::BoundedIncrement,
            "Dec" => AtomicOp::BoundedDecrement,
            "CAS" | "cmpxchg" => AtomicOp::CompareExchange,
            "Min" | "min" => AtomicOp::Min(order),
            "Max" | "max" => AtomicOp::Max(order),
            _ => return None,
        })
    }
}

/// What a function with no body means. Its name holds the widths of its operands, as in `FADD32`
/// and `SI32_TO_FP64`.
pub(super) fn function_role(name: &str, operands: &[Sort], result: Sort) -> Role {
    let stem: String = name.chars().filter(|c| !c.is_ascii_digit()).collect();
    if let Some(op) = float_operation(&stem, operands, result) {
        return Role::Float(op);
    }
    // Such as `FSIN32`.
    let is_maths = stem.len() > 2
        && stem.len() < name.len()
        && stem.starts_with('F')
        && stem == stem.to_uppercase();
    let is_cast = stem.contains("_TO_") || stem.starts_with("PTR_") || stem.starts_with("FUNCPTR_");
    if is_maths || is_cast || name.starts_with("__bugle_") {
        Role::Inexact
    } else {
        Role::Input { signed: true }
    }
}

fn float_operation(stem: &str, operands: &[Sort], result: Sort) -> Option<FloatOp> {
    let float = |sort| matches!(sort, Sort::Bv(32 | 64));
    let integer = |sort| matches!(sort, Sort::Bv(1..=64));
    let (&first, rest) = operands.split_first()?;
    let unary = rest.is_empty() && float(first);
    let binary = rest == [first] && float(first);
    let (op, fits) = match stem {
        "FADD" => (FloatOp::Add, binary && result == first),
        "FSUB" => (FloatOp::Sub, binary && result == first),
        "FMUL" => (FloatOp::Mul, binary && result == first),
        "FDIV" => (FloatOp::Div, binary && result == first),
        "FMIN" => (FloatOp::Min, binary && result == first),
        "FMAX" => (FloatOp::Max, binary && result == first),
        "FSQRT" => (FloatOp::Sqrt, unary && result == first),
        "FABS" => (FloatOp::Abs, unary && result == first),
        "FFLOOR" => (FloatOp::Floor, unary && result == first),
        "FCEIL" => (FloatOp::Ceil, unary && result == first),
        "FLT" => (FloatOp::Less, binary && result == Sort::Bool),
        "FEQ" => (FloatOp::Equal, binary && result == Sort::Bool),
        "FUNO" => (FloatOp::Unordered, binary && result == Sort::Bool),
        "FP_CONV" => (FloatOp::Resize, unary && float(result)),
        "FP_TO_SI" => (FloatOp::ToSigned, unary && integer(result)),
        "FP_TO_UI" => (FloatOp::ToUnsigned, unary && integer(result)),
        "SI_TO_FP" => (FloatOp::FromSigned, rest.is_empty() && integer(first) && float(result)),
        "UI_TO_FP" => (FloatOp::FromUnsigned, rest.is_empty() && integer(first) && float(result)),
        _ => return None,
    };
    fits.then_some(op)
}
