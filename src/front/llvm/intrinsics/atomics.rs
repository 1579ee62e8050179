//! The names of atomic operations and of their scopes.

use crate::front::llvm::Sign;
use crate::ir::{Op, Scope};

/// What an atomic does to its cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    Load,
    Exchange,
    /// Stores the operand if the cell holds the expected value.
    Compare,
    /// `Add`, `Sub`, or a bitwise operation.
    Combine(Op),
    Min(Sign),
    Max(Sign),
    /// Counts up, going round at the operand.
    Increment,
    /// Counts down, going round at the operand.
    Decrement,
    /// Stores the inexact function of this name, of the cell and the operand.
    Inexact(&'static str),
}

impl Change {
    /// The change that LLVM, PTX or OpenCL calls so. `sign` serves where the name does not say.
    pub fn named(name: &str, sign: Sign) -> Option<Change> {
        Some(match name {
            "xchg" | "exch" | "exchange" | "store" => Change::Exchange,
            "cas" | "cmpxchg" => Change::Compare,
            "load" => Change::Load,
            "add" | "fadd" => Change::Combine(Op::Add),
            "sub" | "fsub" => Change::Combine(Op::Sub),
            "and" => Change::Combine(Op::BitAnd),
            "or" => Change::Combine(Op::BitOr),
            "xor" => Change::Combine(Op::BitXor),
            "min" | "fmin" => Change::Min(sign),
            "max" | "fmax" => Change::Max(sign),
            "umin" => Change::Min(Sign::Unsigned),
            "umax" => Change::Max(Sign::Unsigned),
            "inc" | "uinc_wrap" => Change::Increment,
            "dec" | "udec_wrap" => Change::Decrement,
            "nand" => Change::Inexact("nand"),
            _ => return None,
        })
    }
}

/// The scope that an instruction's `syncscope` names. A cluster counts as only one of its groups.
pub(crate) fn sync_scope(name: &str) -> Option<Scope> {
    Some(match name {
        "" | "device" | "agent" | "all_svm_devices" => Scope::Grid,
        "block" | "workgroup" | "cluster" => Scope::Group,
        "singlethread" => Scope::Warp(1),
        _ => return None,
    })
}
