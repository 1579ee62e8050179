//! A call of a function with no body: its arguments, and the ways to make its result.

use super::access::store;
use super::emitter::{Emitter, Havoc, Symbol};
use super::stop::{Step, malformed, unsupported};
use super::thread::Thread;
use super::value::{Pointer, Scalar, Value, count_leaves, leaves, sort_of};
use crate::front::llvm::intrinsics::Signature;
use crate::front::llvm::parse::{self as llvm, Call, Passing, Type, base_name};
use crate::ir::Term;

pub(super) struct Invocation<'a> {
    /// The callee's name in the module.
    pub symbol: &'a str,
    pub signature: Signature<'a>,
    pub arguments: &'a [Value],
    pub passing: &'a [Passing],
}

/// Arguments, which are counted from 0.
impl<'a> Invocation<'a> {
    pub fn new(
        symbol: &'a str,
        attributes: &'a str,
        call: &'a Call,
        arguments: &'a [Value],
    ) -> Self {
        let (name, mangling) = base_name(symbol);
        let signature = Signature {
            name,
            mangling,
            parameters: call.arguments.iter().map(|argument| &argument.ty).collect(),
            result: &call.result,
            has_pointers: arguments.iter().flatten().any(Scalar::is_pointer),
            attributes,
        };
        Invocation { symbol, signature, arguments, passing: &call.passing }
    }

    /// With no mangling.
    pub fn name(&self) -> &'a str {
        self.signature.name
    }

    pub fn result(&self) -> &'a Type {
        self.signature.result
    }

    /// The position of the last argument.
    pub fn last(&self) -> usize {
        self.arguments.len().saturating_sub(1)
    }

    pub fn value(&self, position: usize) -> Step<&'a Value> {
        self.arguments.get(position).ok_or_else(malformed)
    }

    pub fn ty(&self, position: usize) -> Step<&'a Type> {
        self.signature.parameters.get(position).copied().ok_or_else(malformed)
    }

    pub fn term(&self, thread: &mut Thread, position: usize) -> Step<Term> {
        let [scalar] = &self.value(position)?[..] else { return Err(malformed()) };
        Ok(thread.bits(scalar, sort_of(self.ty(position)?)))
    }

    /// An argument as an unsigned integer.
    pub fn count(&self, thread: &mut Thread, position: usize) -> Step<Term> {
        let term = self.term(thread, position)?;
        let term = thread.ir.bit_vector(term);
        Ok(thread.ir.terms.as_unsigned(term))
    }

    pub fn pointer(&self, thread: &mut Thread, position: usize) -> Step<Pointer> {
        thread.points_to.single_pointer(&mut thread.ir, self.value(position)?)
    }

    pub fn constant(&self, thread: &mut Thread, position: usize) -> Step<u64> {
        let term = self.term(thread, position)?;
        match thread.ir.known(term) {
            Some(value) => Ok(value),
            None => unsupported(format!("`{}` with a kind or a scope that varies", self.name())),
        }
    }

    /// The string literal that an argument points to.
    pub fn string(&self, thread: &mut Thread, position: usize) -> Option<String> {
        let memory = self.pointer(thread, position).ok()?.memory()?;
        let llvm::Value::Bytes(bytes) = &thread.memories()[memory].table.as_ref()?.value else {
            return None;
        };
        Some(String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next()?).into_owned())
    }

    /// Every scalar of the arguments that is no pointer.
    pub fn terms(&self) -> Vec<Term> {
        let term =
            |scalar: &Scalar| if let Scalar::Bits(term) = *scalar { Some(term) } else { None };
        self.arguments.iter().flatten().filter_map(term).collect()
    }
}

/// Results.
impl Invocation<'_> {
    /// Computes each lane of the result from that lane of each argument. A scalar serves for all
    /// lanes.
    pub fn lanewise(&self, mut compute: impl FnMut(&[Term]) -> Step<Term>) -> Step<Value> {
        let mut value = Value::new();
        for lane in 0..count_leaves(self.result()) as usize {
            let mut operands = Vec::new();
            for argument in self.arguments {
                match argument.get(if argument.len() == 1 { 0 } else { lane }) {
                    Some(&Scalar::Bits(term)) => operands.push(term),
                    _ => return Err(malformed()),
                }
            }
            value.push(Scalar::Bits(compute(&operands)?));
        }
        Ok(value)
    }

    /// The type of a result that goes where the first argument points.
    fn stored_result(&self) -> Option<&Type> {
        if let Some(Passing::Result(ty)) = self.passing.first() { Some(ty) } else { None }
    }

    /// Makes the result, and delivers it directly or through memory.
    fn deliver(
        &self,
        thread: &mut Thread,
        make: impl FnOnce(&mut Thread, &Type) -> Step<Value>,
    ) -> Step<Value> {
        let Some(ty) = self.stored_result() else { return make(thread, self.result()) };
        let value = make(thread, ty)?;
        let destination = self.pointer(thread, 0)?;
        store(thread, &destination, ty, &value)?;
        Ok(Value::new())
    }

    pub fn arbitrary(&self, thread: &mut Thread, kind: Havoc) -> Step<Value> {
        self.deliver(thread, |thread, ty| thread.arbitrary(ty, kind))
    }

    pub fn guess(&self, thread: &mut Thread) -> Step<Value> {
        self.arbitrary(thread, Havoc::Guess)
    }

    /// A function of all the arguments. One that may also depend on memory is a guess.
    pub fn function_of_arguments(&self, thread: &mut Thread, symbol: Symbol) -> Step<Value> {
        let inputs = self.arguments.iter().skip(usize::from(self.stored_result().is_some()));
        let copies_memory = self.passing.iter().any(|passing| matches!(passing, Passing::Copy(_)));
        if copies_memory || inputs.flatten().any(Scalar::is_pointer) {
            return self.guess(thread);
        }
        self.deliver(thread, |thread, ty| function_of(&mut thread.ir, symbol, &self.terms(), ty))
    }

    /// A function of the arguments that are no pointers.
    pub fn function_of_terms(&self, ir: &mut Emitter, symbol: Symbol) -> Step<Value> {
        function_of(ir, symbol, &self.terms(), self.result())
    }
}

/// A value of any type, each of whose scalars is a function of some terms.
pub(super) fn function_of(
    ir: &mut Emitter,
    symbol: Symbol,
    inputs: &[Term],
    ty: &Type,
) -> Step<Value> {
    let leaves = leaves(ty)?;
    let mut value = Value::new();
    for (position, leaf) in leaves.iter().enumerate() {
        let suffix = if leaves.len() == 1 { String::new() } else { format!(".{position}") };
        let term = ir.apply_symbol(symbol.with_suffix(&suffix), inputs, sort_of(leaf.ty));
        value.push(Scalar::Bits(term));
    }
    Ok(value)
}
