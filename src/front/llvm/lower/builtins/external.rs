//! A call of a function whose body is in another file.
//!
//! It is modelled only if it has no way to the kernel's memory: it gets no pointer, and this file
//! has no variable that another could name. What it does with memory of its own is taken on trust,
//! and the report says so. No fault is confirmed that rests on its result, or that it might prevent
//! by synchronising.

use super::has_no_body;
use crate::front::llvm::lower::access::load;
use crate::front::llvm::lower::invocation::Invocation;
use crate::front::llvm::lower::stop::Step;
use crate::front::llvm::lower::thread::Thread;
use crate::front::llvm::lower::value::{Scalar, Value};
use crate::front::llvm::names;
use crate::front::llvm::parse::{Module, Passing};
use crate::ir::{Action, Assumption};

/// The prelude declares these, but they are no memory.
const BUILT_IN_VARIABLES: [&str; 4] = ["threadIdx", "blockIdx", "blockDim", "gridDim"];

pub(super) fn lower(thread: &mut Thread, call: &Invocation) -> Step<Value> {
    let mut handed_over = Value::new();
    for (position, passing) in call.passing.iter().enumerate() {
        match passing {
            Passing::Direct => handed_over.extend(call.value(position)?.iter().cloned()),
            Passing::Copy(ty) => {
                let original = call.pointer(thread, position)?;
                handed_over.extend(load(thread, &original, ty)?);
            }
            Passing::Result(_) => {}
        }
    }
    let may_point = |scalar: &Scalar| match *scalar {
        Scalar::Pointer(_) => true,
        Scalar::Bits(bits) => {
            thread.points_to.is_address(bits) || thread.points_to.may_be_address(&thread.ir, bits)
        }
    };
    if handed_over.iter().any(may_point) || shares_variable(thread) {
        return has_no_body(call);
    }
    thread.ir.trust(Assumption::FunctionIsHarmless(names::readable(call.symbol)));
    thread.ir.emit(Action::MaybeBarrier);
    call.guess(thread)
}

/// Whether the code of another file may write a variable that this one has, or through one.
fn shares_variable(thread: &Thread) -> bool {
    let memories = thread.memories();
    let module: &Module = memories.module;
    module.linked_variables().any(|name| {
        let is_inert = module.global(name).is_some_and(|it| {
            let ty =
                it.variable.and_then(|it| module.child(module.node(it)?, "type")?.string("name"));
            let is_texture = ty.is_some_and(|name| name.starts_with("texture<"));
            is_texture
                || ((it.constant || memories.is_constant_space(it.address_space))
                    && !it.ty.holds_pointer())
        });
        !is_inert && !BUILT_IN_VARIABLES.contains(&name)
    })
}
