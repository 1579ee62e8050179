//! The box of a tensor map: how many bytes of shared memory one copy through it moves.

use super::access::load;
use super::emitter::Symbol;
use super::memories::Origin;
use super::stop::{Step, malformed, unsupported};
use super::thread::Thread;
use super::value::Pointer;
use crate::front::llvm::parse::Type;
use crate::ir::{Role, Sort, Term};

/// The size of the box, as an integer.
pub(super) fn box_bytes(thread: &mut Thread, map: &Pointer) -> Step<Term> {
    let (Some(memory), Some(offset)) = (map.memory(), thread.ir.known(map.offset)) else {
        return unsupported("a copy through a tensor map whose place varies");
    };
    let bytes = if matches!(thread.memories()[memory].origin, Origin::Slot(..)) {
        let field = load(thread, map, &Type::Int(32))?.pop().ok_or_else(malformed)?;
        thread.bits(&field, Sort::Bv(32))
    } else {
        let place = if offset == 0 { String::new() } else { format!("+{offset}") };
        let name = format!("{}{place}.box_bytes", thread.memories().name(memory));
        let symbol = Symbol::named(name, Role::Input { signed: false });
        thread.ir.apply_symbol(symbol, &[], Sort::Bv(32))
    };
    Ok(thread.ir.terms.as_unsigned(bytes))
}
