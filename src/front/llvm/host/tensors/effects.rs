//! What code that is not followed may do to tensors.
//!
//! A launch, or a call of `printf`, makes all exposed memory unknown. That would include each
//! `const Tensor &`, whose sizes would then be lost. But only the members of one class write a handle,
//! and only one built-in function reshapes a tensor. So code that cannot reach those leaves the cells
//! with handles as they are.

use indexmap::IndexSet;

use super::TensorCall;
use crate::front::llvm::gaps::GAP;
use crate::front::llvm::host::library;
use crate::front::llvm::host::load::Wanted;
use crate::front::llvm::host::memory::{Object, Offset, State, Value};
use crate::front::llvm::host::program::Program;
use crate::front::llvm::host::walk::Walk;
use crate::front::llvm::parse::{self as llvm, Operation};
use crate::ir::Term;

/// How the names of the constructors and assignments of the model's `Handle` start.
const WRITES_HANDLE: &str = "_ZN10__rf_torch6Handle";

const MOVE: &str = "__racefree_tensor_move";

/// The methods that call [`MOVE`].
const MOVING_METHODS: [&str; 3] = ["set_", "set_data", "as_strided_"];

/// How the names of the model's functions start.
const NAMESPACES: [&str; 4] = ["2at", "3c10", "5torch", "10__rf_torch"];

/// Each includes the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::front::llvm::host) enum Effect {
    None,
    Assigns,
    Reshapes,
}

/// A parameter of the root that is a handle, or that leads to one at an offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::front::llvm::host) struct Parameter {
    position: usize,
    offset: Option<u64>,
}

/// Whether a function is the model's, or only wraps or checks a tensor. It is then worth following,
/// however deep it is called.
pub(in crate::front::llvm::host) fn is_short_for_tensors(function: &str) -> bool {
    let scope = function.trim_start_matches("_ZN").trim_start_matches(['K', 'R', 'O']);
    NAMESPACES.iter().any(|it| scope.starts_with(it))
        || (function.contains("2at6Tensor") && !function.contains("6vectorI"))
}

impl<'t> Program<'_, 't> {
    pub(super) fn moves_tensors(&self) -> bool {
        self.module.function(MOVE).is_some()
            || MOVING_METHODS.iter().any(|it| self.gaps.all_words.contains(it))
    }

    fn effect_on_tensors(&self, function: &'t str) -> Effect {
        *self.effects.borrow_mut().entry(function).or_insert_with(|| {
            if self.has_tensors { self.find_effect(function) } else { Effect::None }
        })
    }

    fn find_effect(&self, function: &'t str) -> Effect {
        let (mut found, mut next, mut effect) = (IndexSet::from([function]), 0, Effect::None);
        while let Some(&name) = found.get_index(next) {
            next += 1;
            let name = self.module.aliasee(name).unwrap_or(name);
            let function = self.module.function(name).filter(|_| !library::writes_stream(name));
            let Some(function) = function else { continue };
            let calls_pointer = |body: &llvm::Body| {
                let mut all = body.blocks.iter().flat_map(|(_, block)| &block.instructions);
                all.any(|it| matches!(&it.operation, Operation::Call(call) if call.callee.global().is_none()))
            };
            let is_foreign = match function.is_defined() && !function.is_replaceable() {
                true => self.module.body(function).is_none_or(calls_pointer),
                false => !library::is_library(name),
            };
            if is_foreign || name == GAP || TensorCall::named(name) == Some(TensorCall::Reshape) {
                return Effect::Reshapes;
            }
            if name.starts_with(WRITES_HANDLE) {
                effect = Effect::Assigns;
            }
            found.extend(function.mentions());
        }
        effect
    }
}

impl<'t> Walk<'_, 't> {
    /// That of a call which is not followed, and of the functions that it is handed.
    pub fn effect_on_tensors(&self, callee: &Value<'t>, arguments: &[Value<'t>]) -> Effect {
        let Value::Function(name) = *callee else { return Effect::Reshapes };
        let handed = arguments.iter().map(|argument| match *argument {
            Value::Function(name) => self.program.effect_on_tensors(name),
            Value::Either(_) => Effect::Reshapes,
            _ => Effect::None,
        });
        handed.fold(self.program.effect_on_tensors(name), Effect::max)
    }

    /// Whether a store of this value cannot be one to a tensor.
    pub fn is_no_handle(&self, value: &Value<'t>, ty: &llvm::Type) -> bool {
        let tensors = &self.world.tensors;
        match *value {
            Value::Bits(term) if tensors.is_handle(term) => false,
            Value::Bits(term) => {
                !ty.holds_pointer()
                    || self.world.pool.value(term).is_some()
                    || tensors.empty.contains_key(&term)
            }
            Value::Address { .. } | Value::Function(_) => true,
            Value::Either(_) => false,
        }
    }

    /// The unknowns of the tensors among some terms. Code that is given those may not return for
    /// some of their sizes.
    pub fn doubt_tensors(&mut self, terms: &[Term], path: &[Term]) -> Vec<Term> {
        let mut found = Vec::new();
        for &handle in terms {
            if self.world.tensors.is_handle(handle) {
                let facts = self.world.facts(handle, path);
                found.extend(self.world.doubt_shape(facts.shape));
                found.extend(self.world.doubt_layout(facts.layout));
            }
        }
        found
    }

    /// Names the handles that earlier walks found among the root's parameters. They are then known
    /// from the start, and on both sides of each branch.
    pub fn name_tensors(&mut self, state: &mut State<'t>) {
        let size = u64::from(self.module.pointer_bits(0) / 8);
        for Parameter { position, offset } in self.tensor_parameters.clone() {
            let mut handle = Value::Bits(self.world.parameters[position]);
            if let Some(offset) = offset {
                let offset = self.world.pool.int(offset);
                let place = self.advance(&handle, offset);
                handle =
                    self.world.load(state, &place, Wanted { size, is_pointer: true, name: "" });
            }
            self.world.tensors.handles.extend(handle.term());
        }
    }

    /// Notes the parameters that this walk's handles came from.
    pub fn learn_tensor_parameters(&mut self) {
        let world = &self.world;
        let position = |term| world.parameters.iter().position(|&it| it == term);
        for &handle in &world.tensors.handles {
            let first = world.earlier_values(handle).first().copied().unwrap_or(handle);
            let first = world.unfaded(first);
            let (holder, offset) = match world.place_of(first) {
                Some((Object::Pointee(holder), Offset::Constant(offset))) => (holder, Some(offset)),
                _ => (first, None),
            };
            self.tensor_parameters
                .extend(position(holder).map(|position| Parameter { position, offset }));
        }
    }
}
