//! Calls of functions that have no body: our own intrinsics, LLVM's, and the C library. OpenCL's
//! and NVIDIA's are handed on.

use super::atomics::{Atomic, Change};
use super::emit::{Lowering, Step, malformed, unsupported};
use super::facts::Memory;
use super::function::readable;
use super::integers::Integer;
use super::launch::Extent;
use super::value::{
    Pointer, Scalar, Target, Value, count_leaves, leaves, of_pointer, of_term, sort_of,
};
use crate::front::llvm::Language;
use crate::front::llvm::parse::{Call, Function, Passing, Type, base_name};
use crate::ir::{Action, Assumption, Check, CopyStep, Exit, Op, Role, Scope, Sort, Space, Term};

/// The operations of `__racefree_atomic`, by number.
const CHANGES: [Change; 15] = [
    Change::Load,
    Change::Exchange,
    Change::Compare,
    Change::Combine(Op::Add),
    Change::Combine(Op::Sub),
    Change::Combine(Op::BitAnd),
    Change::Combine(Op::BitOr),
    Change::Combine(Op::BitXor),
    Change::Min { signed: true },
    Change::Max { signed: true },
    Change::Min { signed: false },
    Change::Max { signed: false },
    Change::Increment,
    Change::Decrement,
    Change::Inexact("other"),
];

/// A call with its arguments evaluated.
pub(super) struct Invocation<'a> {
    /// With no mangling.
    pub name: &'a str,
    /// The rest of a mangled name, which gives the parameters' types.
    pub mangling: &'a str,
    pub arguments: Vec<Value>,
    pub types: Vec<&'a Type>,
    pub result: &'a Type,
    /// The type of a result that goes where the first argument points.
    stored_result: Option<&'a Type>,
    copies_memory: bool,
}

impl<'a> Invocation<'a> {
    pub fn new(name: &'a str, call: &'a Call, arguments: Vec<Value>) -> Self {
        let (name, mangling) = base_name(name);
        Invocation {
            name,
            mangling,
            arguments,
            types: call.arguments.iter().map(|argument| &argument.ty).collect(),
            result: &call.result,
            stored_result: if let Some(Passing::Result(ty)) = call.passing.first() {
                Some(ty)
            } else {
                None
            },
            copies_memory: call.passing.iter().any(|passing| matches!(passing, Passing::Copy(_))),
        }
    }

    /// Every scalar argument that is no pointer.
    pub fn terms(&self) -> impl Iterator<Item = Term> {
        self.arguments
            .iter()
            .flatten()
            .filter_map(|scalar| if let Scalar::Bits(term) = scalar { Some(*term) } else { None })
    }

    pub fn has_pointers(&self) -> bool {
        self.arguments.iter().flatten().any(|scalar| matches!(scalar, Scalar::Pointer(_)))
    }
}

/// Whether a list of words holds this one.
pub(super) fn is_in(words: &str, word: &str) -> bool {
    words.split_ascii_whitespace().any(|known| known == word)
}

/// Whether an intrinsic only tells the optimiser or the debugger something.
pub(super) fn is_inert(name: &str) -> bool {
    const PREFIXES: [&str; 8] = [
        "dbg.",
        "lifetime.",
        "experimental.noalias",
        "donothing",
        "prefetch",
        "var.annotation",
        "invariant.",
        "sideeffect",
    ];
    name.strip_prefix("llvm.")
        .is_some_and(|name| PREFIXES.iter().any(|prefix| name.starts_with(prefix)))
}

impl<'m, 't> Lowering<'m, 't> {
    pub fn term_at(&mut self, call: &Invocation, position: usize) -> Step<Term> {
        match (call.arguments.get(position).map(|value| &value[..]), call.types.get(position)) {
            (Some([scalar]), Some(ty)) => Ok(self.bits(scalar, sort_of(ty))),
            _ => Err(malformed()),
        }
    }

    /// An argument as an unsigned integer.
    pub fn count_at(&mut self, call: &Invocation, position: usize) -> Step<Term> {
        let term = self.term_at(call, position)?;
        let term = self.fit(term, Sort::Bv(self.terms.sort(term).width().max(1)), false);
        Ok(self.terms.as_unsigned(term))
    }

    pub fn pointer_at(&mut self, call: &Invocation, position: usize) -> Step<Pointer> {
        self.single_pointer(call.arguments.get(position).ok_or_else(malformed)?)
    }

    pub fn constant_at(&mut self, call: &Invocation, position: usize) -> Step<u64> {
        let term = self.term_at(call, position)?;
        self.known(term).map_or_else(
            || unsupported(format!("`{}` with a kind or a scope that varies", call.name)),
            Ok,
        )
    }

    /// Computes each lane of a call's result from that lane of each argument. A scalar serves for
    /// all lanes.
    pub fn lanewise(
        &mut self,
        call: &Invocation,
        mut lane: impl FnMut(&mut Self, &[Term]) -> Step<Term>,
    ) -> Step<Value> {
        let mut value = Value::new();
        for at in 0..count_leaves(call.result) as usize {
            let pick =
                |argument: &Value| match argument.get(if argument.len() == 1 { 0 } else { at }) {
                    Some(Scalar::Bits(term)) => Ok(*term),
                    _ => Err(malformed()),
                };
            value.push(Scalar::Bits(lane(
                self,
                &call.arguments.iter().map(pick).collect::<Step<Vec<_>>>()?,
            )?));
        }
        Ok(value)
    }

    /// A value of any type whose scalars are functions of some terms.
    fn function_value(
        &mut self,
        name: &str,
        role: Role,
        inputs: &[Term],
        ty: &Type,
    ) -> Step<Value> {
        let parts = leaves(ty)?;
        let scalar = |(at, (_, leaf)): (usize, &(u64, &Type))| {
            let name = if parts.len() == 1 { name.to_owned() } else { format!("{name}.{at}") };
            Scalar::Bits(self.apply(&name, role, inputs, sort_of(leaf)))
        };
        Ok(parts.iter().enumerate().map(scalar).collect())
    }

    pub fn inexact_value(&mut self, name: &str, inputs: &[Term], ty: &Type) -> Step<Value> {
        self.function_value(name, Role::Inexact, inputs, ty)
    }

    /// An inexact function of the arguments that are no pointers.
    pub fn pure(&mut self, name: &str, call: &Invocation) -> Step<Value> {
        self.inexact_value(name, &call.terms().collect::<Vec<_>>(), call.result)
    }

    /// Makes a call's result, and delivers it directly or through memory.
    fn deliver(
        &mut self,
        call: &Invocation,
        make: impl FnOnce(&mut Self, &Type) -> Step<Value>,
    ) -> Step<Value> {
        let value = make(self, call.stored_result.unwrap_or(call.result))?;
        let Some(ty) = call.stored_result else { return Ok(value) };
        let destination = self.pointer_at(call, 0)?;
        self.store(&destination, ty, &value).map(|()| Value::new())
    }

    pub fn guess(&mut self, call: &Invocation) -> Step<Value> {
        self.deliver(call, |this, ty| this.arbitrary(ty, true))
    }

    /// A function of all the arguments. One that may also depend on memory is a guess.
    fn function_of_arguments(&mut self, name: &str, role: Role, call: &Invocation) -> Step<Value> {
        let arguments = call.arguments.iter().skip(call.stored_result.iter().len()).flatten();
        if call.copies_memory
            || arguments.clone().any(|scalar| matches!(scalar, Scalar::Pointer(_)))
        {
            return self.guess(call);
        }
        self.deliver(call, |this, ty| {
            this.function_value(name, role, &call.terms().collect::<Vec<_>>(), ty)
        })
    }

    pub fn builtin(&mut self, function: &'m Function<'t>, call: &Invocation) -> Step<Value> {
        let known = if let Some(name) = call.name.strip_prefix("__racefree_") {
            self.own_intrinsic(name, call)?
        } else if let Some(name) = call.name.strip_prefix("llvm.nvvm.") {
            self.nvvm(name, call)?
        } else if let Some(name) = call.name.strip_prefix("llvm.") {
            self.llvm_intrinsic(name, call)?
        } else if let Some(name) = call.name.strip_prefix("__uninterpreted_function_") {
            Some(self.function_of_arguments(name, Role::Input { signed: false }, call)?)
        } else if self.request.language == Language::OpenCl {
            self.opencl(call)?
        } else {
            self.c_library(call)?
        };
        if let Some(value) = known {
            return Ok(value);
        }
        let attributes = self.module.attributes(function);
        if !is_in(attributes, "readnone") && !is_in(attributes, "memory(none)") {
            return unsupported(format!(
                "a call of `{}`, which has no body here",
                readable(function.name)
            ));
        }
        // Code that touches no memory may still ask which thread it is in, or talk to others.
        if call.name.starts_with("llvm.")
            && !call.arguments.is_empty()
            && !is_in(attributes, "convergent")
        {
            return self.function_of_arguments(call.name, Role::Inexact, call);
        }
        self.guess(call)
    }

    fn scope_at(&mut self, call: &Invocation, position: usize) -> Step<Scope> {
        Ok(match self.constant_at(call, position)? as u32 {
            0 => Scope::Group,
            u32::MAX => Scope::Grid,
            width => Scope::Warp(width),
        })
    }

    fn own_intrinsic(&mut self, name: &str, call: &Invocation) -> Step<Option<Value>> {
        let extent = |this: &mut Self, extent| {
            this.term_at(call, 0).map(|at| of_term(this.extent_at(extent, at)))
        };
        Ok(Some(match name {
            "local_id" => extent(self, Extent::LocalId)?,
            "group_id" => extent(self, Extent::GroupId)?,
            "group_size" => extent(self, Extent::GroupSize)?,
            "num_groups" => extent(self, Extent::NumGroups)?,
            "flat_local_id" => of_term(self.flatten(Extent::LocalId, Extent::GroupSize)),
            "warp_size" => of_term(self.terms.constant(Sort::Bv(32), self.warp_width())),
            "barrier_count" => {
                self.term_at(call, 0).map(|vote| of_term(self.count_votes(vote, true)))?
            }
            "pointer_offset" => {
                let pointer = self.pointer_at(call, call.arguments.len().saturating_sub(1))?;
                of_term(self.terms.make(
                    Op::FromInt,
                    Sort::Bv(call.result.bits().max(1)),
                    &[pointer.offset],
                ))
            }
            "atomic" => {
                let change =
                    *CHANGES.get(self.constant_at(call, 0)? as usize).ok_or_else(malformed)?;
                let (scope, pointer) = (self.scope_at(call, 1)?, self.pointer_at(call, 2)?);
                let (operand, expected) = (self.term_at(call, 3)?, self.term_at(call, 4)?);
                of_term(self.atomic(
                    &pointer,
                    Atomic { expected, ..Atomic::relaxed(change, call.result, operand, scope) },
                )?)
            }
            "unsupported" => {
                return unsupported(self.string_at(call, 0).unwrap_or_else(|| "this call".into()));
            }
            _ if let Some(rest) = name.strip_prefix("inexact") => {
                self.function_of_arguments(rest.trim_start_matches('_'), Role::Inexact, call)?
            }
            _ if name.starts_with("guess") => self.guess(call)?,
            _ if name.starts_with("any") => {
                self.deliver(call, |this, ty| this.arbitrary(ty, false))?
            }
            _ if self.own_effect(name, call)? => Value::new(),
            _ => return self.annotation(name, call),
        }))
    }

    /// Our intrinsics that give nothing. Says whether it was one.
    fn own_effect(&mut self, name: &str, call: &Invocation) -> Step<bool> {
        match name {
            "barrier" => {
                let (scope, flags) =
                    (self.scope_at(call, 0)?, [self.term_at(call, 1)?, self.term_at(call, 2)?]);
                let flags = flags.map(|flag| self.truth(flag));
                self.barrier(scope, flags, None);
            }
            "warp_barrier" => self.warp_barrier(call)?,
            "fence" => self.emit(Action::Fence),
            "thread_copy_start" => self.emit(Action::ThreadCopy(CopyStep::Start)),
            "thread_copy_commit" => self.emit(Action::ThreadCopy(CopyStep::Commit)),
            "thread_copy_wait" => self.emit(Action::ThreadCopy(CopyStep::Wait)),
            "group_copy" => {
                let ends = [&self.pointer_at(call, 0)?, &self.pointer_at(call, 1)?];
                let (size, count, event) =
                    (self.constant_at(call, 2)?, self.count_at(call, 3)?, self.term_at(call, 4)?);
                let one = self.terms.int(1);
                self.group_copy(
                    ends,
                    u16::try_from(size).map_err(|_| malformed())?.into(),
                    count,
                    [one, one],
                    event,
                )?;
            }
            "wait" => self.term_at(call, 0).map(|event| self.wait(&Scalar::Bits(event)))?,
            _ if name.starts_with("clobber") => {
                let pointer = self.pointer_at(call, call.arguments.len().saturating_sub(1))?;
                self.each_memory(&pointer, true, |this, memory| {
                    this.facts.learn_held(memory, [Target::Unknown]);
                    if this.facts.is_promoted(memory) {
                        this.facts.learn(memory, |memory| &mut memory.demoted);
                    }
                    let object = this.object(memory);
                    this.emit(Action::Clobber { object });
                    Ok(())
                })?
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub fn warp_barrier(&mut self, call: &Invocation) -> Step<()> {
        let mask = self.term_at(call, 0)?;
        self.full_barrier(Scope::Warp(self.warp_width()), Some(mask));
        Ok(())
    }

    /// The string literal that an argument points to.
    fn string_at(&mut self, call: &Invocation, position: usize) -> Option<String> {
        let memory = self.pointer_at(call, position).ok()?.memory()?;
        let crate::front::llvm::parse::Value::Bytes(bytes) =
            &self.facts.memories[memory].table.as_ref()?.value
        else {
            return None;
        };
        Some(String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next()?).into_owned())
    }

    /// The thread stops the whole launch, which is a fault.
    pub fn abort(&mut self, check: Check, message: &str) -> Value {
        self.fail(check, message);
        self.end_path(Exit::Block);
        Value::new()
    }

    fn llvm_intrinsic(&mut self, name: &str, call: &Invocation) -> Step<Option<Value>> {
        let root = name.split('.').next().unwrap_or(name);
        let saturating = name.find(".sat").map(|at| &name[..at + 4]);
        if let Some((function, signed)) = Integer::with_sign(saturating.unwrap_or(root)) {
            return self
                .lanewise(call, |this, lane| this.integer(function, signed, lane))
                .map(Some);
        }
        match root {
            "memcpy" | "memmove" | "memset" => self.bulk(root, call).map(Some),
            "assume" => {
                let condition = self.term_at(call, 0)?;
                let condition = self.truth(condition);
                if !self.terms.is(condition, 1) {
                    self.trust(Assumption::Annotation("__builtin_assume"));
                    self.emit(Action::Assume { condition, precondition: false });
                }
                Ok(Some(Value::new()))
            }
            "trap" | "debugtrap" | "ubsantrap" => {
                Ok(Some(self.abort(Check::Contract, "the kernel traps")))
            }
            "expect" | "launder" | "strip" | "ptr" | "annotation" => {
                Ok(call.arguments.first().cloned())
            }
            "is" if name.starts_with("is.constant") => Ok(Some(of_term(self.terms.bool(false)))),
            "sadd" | "uadd" | "ssub" | "usub" | "smul" | "umul"
                if name.contains(".with.overflow") =>
            {
                self.with_overflow(root, call).map(Some)
            }
            _ => self.mathematics(root, call),
        }
    }

    fn with_overflow(&mut self, name: &str, call: &Invocation) -> Step<Value> {
        let op = [("add", Op::Add), ("sub", Op::Sub)]
            .iter()
            .find(|entry| name.ends_with(entry.0))
            .map_or(Op::Mul, |e| e.1);
        let (a, b, signed) =
            (self.term_at(call, 0)?, self.term_at(call, 1)?, name.starts_with('s'));
        if self.terms.sort(a) != self.terms.sort(b) || self.terms.sort(a) == Sort::Bool {
            return Err(malformed());
        }
        let wrapped = self.terms.binary(op, a, b);
        let [a, b, result] = [a, b, wrapped].map(|term| self.terms.as_int(term, signed));
        let exact = self.terms.binary(op, a, b);
        let fits = self.terms.eq(exact, result);
        Ok([wrapped, self.terms.not(fits)].into_iter().map(Scalar::Bits).collect())
    }

    /// `memcpy`, `memmove` or `memset`.
    fn bulk(&mut self, name: &str, call: &Invocation) -> Step<Value> {
        let (to, size) = (self.pointer_at(call, 0)?, self.count_at(call, 2)?);
        match name {
            "memset" => self.term_at(call, 1).and_then(|byte| self.fill(&to, byte, size))?,
            "memcpy" => self.pointer_at(call, 1).and_then(|from| self.copy(&to, &from, size))?,
            _ => {
                self.pointer_at(call, 1).and_then(|from| self.copy_overlapping(&to, &from, size))?
            }
        }
        Ok(of_pointer(to))
    }

    /// `printf`, which reads an unknown number of bytes of each string. `vprintf` gets its
    /// arguments in a slot.
    fn print(&mut self, call: &Invocation) -> Step<Value> {
        let is_string = |rest: &str| {
            rest.trim_start_matches(|c: char| !c.is_ascii_alphabetic()).starts_with('s')
        };
        if self.string_at(call, 0).is_some_and(|format| !format.split('%').skip(1).any(is_string)) {
            return self.guess(call);
        }
        let mut arguments: Vec<Scalar> = call.arguments.iter().flatten().cloned().collect();
        if let Some(list) = self.pointer_at(call, 1).ok().and_then(|list| list.memory()) {
            arguments.extend(self.slot(list).iter().map(|cell| cell.value.clone()));
        }
        for argument in arguments {
            let Scalar::Pointer(text) = argument else { continue };
            let may_change = |memory: &Memory| memory.space != Space::Private && !memory.read_only;
            if text.memories().any(|memory| may_change(&self.facts.memories[memory])) {
                let length = self.havoc(Sort::Bv(32), true);
                let length = self.terms.as_unsigned(length);
                self.count_up(length, |this, index| {
                    let byte = this.advance(&text, index);
                    this.load(&byte, &Type::Int(8)).map(drop)
                })?;
            }
        }
        self.guess(call)
    }

    /// The C library, and CUDA's device library.
    fn c_library(&mut self, call: &Invocation) -> Step<Option<Value>> {
        let name = call.name.strip_prefix("__nv_").unwrap_or(call.name);
        let on_integers = matches!(call.types.first(), Some(Type::Int(_)));
        if let Some((function, signed)) =
            Integer::with_sign(name).filter(|_| on_integers && call.mangling.is_empty())
        {
            return self
                .lanewise(call, |this, lane| this.integer(function, signed, lane))
                .map(Some);
        }
        let plain =
            name.strip_prefix("fast_").filter(|rest| rest.starts_with("sincos")).unwrap_or(name);
        for name in
            [Some(plain), plain.strip_suffix('f')].into_iter().flatten().filter(|_| !on_integers)
        {
            if let Some(value) = self.mathematics(name, call)? {
                return Ok(Some(value));
            }
        }
        Ok(Some(match name {
            "memcpy" | "memmove" | "memset" => self.bulk(name, call)?,
            "printf" | "vprintf" => self.print(call)?,
            "__assertfail" | "__assert_fail" => {
                self.abort(Check::Assertion, super::ASSERTION_FAILS)
            }
            "__nvvm_reflect" => self.guess(call)?,
            _ if name != call.name && !call.has_pointers() => self.pure(name, call)?,
            _ => return Ok(None),
        }))
    }
}
