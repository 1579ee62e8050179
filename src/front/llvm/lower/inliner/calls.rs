//! Calls. A function with a body is inlined, and any other is looked up among the intrinsics.

use super::{Activation, Frame, Inliner};
use crate::front::llvm::lower::builtins;
use crate::front::llvm::lower::emitter::Havoc;
use crate::front::llvm::lower::flow::for_each_target;
use crate::front::llvm::lower::invocation::Invocation;
use crate::front::llvm::lower::memories::Origin;
use crate::front::llvm::lower::points_to::Allocation;
use crate::front::llvm::lower::stop::{Step, malformed, unsupported};
use crate::front::llvm::lower::value::{Target, Value, of_pointer};
use crate::front::llvm::parse::{self as llvm, Call, Type};
use crate::front::llvm::{Language, intrinsics};
use crate::ir::Check;

const FUNCTION_POINTER: Type = Type::Pointer { address_space: 0, bits: 64 };

impl<'m> Inliner<'_, 'm, '_> {
    pub(super) fn call(&mut self, frame: &Frame<'m>, call: &Call<'m>) -> Step<Value> {
        if call.callee.global().is_some_and(intrinsics::is_inert) {
            return Ok(Value::new());
        }
        let mut arguments = Vec::new();
        for argument in &call.arguments {
            arguments.push(self.evaluator(frame).operand(argument)?);
        }
        if let llvm::Value::Assembly { text, constraints } = call.callee {
            let invocation = Invocation::new("asm", "", call, &arguments);
            return builtins::lower_assembly(self.thread, text, constraints, &invocation);
        }
        let callee = self.evaluator(frame).value(&call.callee, &FUNCTION_POINTER)?;
        let callee = self.thread.points_to.single_pointer(&mut self.thread.ir, &callee)?;
        for_each_target(self, &callee, |this, target| {
            this.call_target(frame, target, call, &arguments)
        })
    }

    fn call_target(
        &mut self,
        frame: &Frame<'m>,
        target: Target,
        call: &Call<'m>,
        arguments: &[Value],
    ) -> Step<Value> {
        if target == Target::Unknown {
            return unsupported("a call through a pointer whose origin it has lost");
        }
        let symbol = match target.memory().map(|memory| self.thread.memories()[memory].origin) {
            Some(Origin::Function(symbol)) => symbol,
            Some(Origin::Argument(_) | Origin::Pointee { .. } | Origin::AllPointees { .. }) => {
                return unsupported("a call through a pointer that the host supplies");
            }
            _ => {
                self.thread.ir.fail(Check::InvalidAccess, "call through a null or invalid pointer");
                return self.thread.arbitrary(&call.result, Havoc::Guess);
            }
        };
        let module = self.callees.module;
        let function = module.function(symbol).ok_or_else(malformed)?;
        if function.is_defined() {
            return self.inline(Some(frame), function, arguments.to_vec());
        }
        if self.language == Language::Cuda && intrinsics::allocates(symbol) {
            let site =
                Activation::Call { caller: frame.context, at: frame.position, callee: symbol };
            let allocation = Allocation {
                call: self.callees.context(site),
                is_in_loop: frame.is_in_loop,
                // Clang's own `new` calls `malloc`.
                may_fail: symbol == "malloc" && !intrinsics::allocates(frame.symbol),
            };
            return Ok(of_pointer(self.thread.points_to.allocate(&mut self.thread.ir, allocation)));
        }
        let invocation = Invocation::new(symbol, module.attributes(function), call, arguments);
        let intrinsic = intrinsics::meaning(&invocation.signature, self.language);
        builtins::lower(self.thread, &mut self.contracts, intrinsic, &invocation)
    }
}
