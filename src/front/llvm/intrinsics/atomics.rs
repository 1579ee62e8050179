//! The names of atomic operations and of their scopes.

use crate::front::llvm::Sign;
use crate::ir::{Op, Order, Scope};

/// What an atomic does to its cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    Load,
    /// It does not read the cell, and so never acquires.
    Store,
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
            "xchg" | "exch" | "exchange" => Change::Exchange,
            "store" => Change::Store,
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

/// The order with this number, which is the same in C++, in OpenCL and for `__nv_atomic_*`.
pub(crate) fn memory_order(number: u64) -> Option<Order> {
    let (acquires, releases) = match number {
        0 => (false, false),
        // Consume is compiled as acquire.
        1 | 2 => (true, false),
        3 => (false, true),
        4 | 5 => (true, true),
        _ => return None,
    };
    Some(Order { acquires, releases, only: None })
}

/// The scope that an instruction's `syncscope` names.
pub(crate) fn sync_scope(name: &str) -> Option<Scope> {
    Some(match name {
        "" | "device" | "agent" | "all_svm_devices" => Scope::Grid,
        "block" | "workgroup" => Scope::Group,
        "cluster" => Scope::Cluster,
        "singlethread" => Scope::Warp(1),
        _ => return None,
    })
}
