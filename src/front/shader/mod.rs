//! What compute shaders mean, in Vulkan and in WebGPU. All of it is trusted.
//!
//! The readers of SPIR-V and of WGSL know their own syntax, and nothing of our IR's rules. Each
//! walks an entry point and tells a [`Machine`] what the invocation does. The machine writes the IR:
//!
//! | module | what it gives a meaning to |
//! |---|---|
//! | [`types`], [`value`] | types with their layouts, values and pointers |
//! | [`machine`], [`loops`] | control flow, and variables |
//! | [`arithmetic`], [`bits`] | operations on numbers |
//! | [`memory`], [`access`], [`images`], [`matrices`] | bindings and workgroup memory, and accesses |
//! | [`arguments`] | push constants, uniforms, specialisation constants and overrides |
//! | [`invocation`], [`subgroups`] | the built-in ids and sizes |
//! | [`barriers`], [`atomics`] | synchronisation |
//!
//! Some meanings depend on the whole shader. So [`forward`], [`convergence`] and [`ordering`] then
//! rewrite statements in place, and [`launch`] adds the preconditions.

mod access;
mod arguments;
mod arithmetic;
mod atomics;
mod barriers;
mod bits;
mod convergence;
mod forward;
mod images;
mod invocation;
mod launch;
mod loops;
mod machine;
mod matrices;
mod memory;
mod ordering;
mod subgroups;
mod types;
mod value;

pub(super) use arithmetic::{Binary, Unary};
pub(super) use atomics::{Atomic, Change};
pub(super) use barriers::{Classes, Reach, Semantics};
pub(super) use invocation::BuiltIn;
pub(super) use machine::{Machine, Variable};
pub(super) use matrices::Tile;
pub(super) use memory::{Binding, Coherence};
pub(super) use types::{Class, Count, Kind, Member, Scalar, Type};
pub(super) use value::{Pointer, Value};

use super::{Failure, Lowered, cannot_model};
use crate::base::deadline::Deadline;
use crate::base::settings::Input;
use crate::base::source::{Diagnostic, Span};
use crate::ir::Vocabulary;

/// Where the shading languages differ.
#[derive(Clone, Copy)]
pub(super) struct Rules {
    pub vocabulary: &'static Vocabulary,
    /// The name of the built-in that holds the size of a subgroup, and its least value.
    pub subgroup_size: &'static str,
    pub least_subgroup: u32,
    /// Every operation on integers has a result, even a division by zero, as in WGSL.
    pub is_arithmetic_total: bool,
    /// A store to one component of a vector may write them all.
    pub writes_whole_vectors: bool,
    /// A memory barrier before a control barrier orders nothing unless another follows it.
    pub needs_acquiring_fence: bool,
}

/// A vocabulary's `sizes`, from the names of two vectors.
macro_rules! sizes {
    ($size:literal, $count:literal) => {
        [sizes!($size, $count, ".x"), sizes!($size, $count, ".y"), sizes!($size, $count, ".z")]
    };
    ($size:literal, $count:literal, $axis:literal) => {
        crate::ir::SizeExpressions {
            group_size: concat!($size, $axis),
            num_groups: concat!($count, $axis),
            global_size: concat!($count, $axis, " * ", $size, $axis),
        }
    };
}
pub(super) use sizes;

/// Why some code was not lowered.
#[derive(Debug)]
pub(super) enum Stop {
    /// We do not model this. The shader can be verified only if no invocation gets to it.
    Unsupported(String),
    /// The shader breaks a rule of its language.
    Invalid(String),
    /// The whole entry point is `unknown`, for this reason.
    TooLarge(String),
    TimedOut,
}

pub(super) type Step<T> = Result<T, Stop>;

pub(super) fn unsupported<T>(what: impl Into<String>) -> Step<T> {
    Err(Stop::Unsupported(what.into()))
}

pub(super) fn invalid<T>(why: impl Into<String>) -> Step<T> {
    Err(Stop::Invalid(why.into()))
}

/// A compute entry point, as a reader presents it.
pub(super) trait EntryPoint {
    /// What [`EntryPoint::declare`] leaves for the body.
    type Globals;

    fn name(&self) -> &str;

    fn span(&self) -> Span;

    fn rules(&self) -> Rules;

    /// Declares the constants and the global variables, and the size of a workgroup. It must ask
    /// for the same specialisation constants in the same order each time.
    fn declare(&self, machine: &mut Machine) -> Step<Self::Globals>;

    fn run(&self, machine: &mut Machine, globals: Self::Globals) -> Step<()>;
}

/// The kernels for those of a file's compute entry points that the user asks for. The file has
/// `others` entry points besides.
pub(super) fn lower_all(
    entries: &[impl EntryPoint],
    others: usize,
    input: &Input,
    deadline: &Deadline,
) -> Result<Vec<Lowered>, Failure> {
    if entries.is_empty() {
        return Err(no_entry_point(others));
    }
    let mut kernels = Vec::new();
    for entry in entries {
        if input.kernel.as_ref().is_none_or(|wanted| wanted == entry.name()) {
            let mut lowered = lower(entry, input, deadline)?;
            if let Lowered::Ready(kernel) = &mut lowered {
                kernel.notes.extend(skipped(others));
            }
            kernels.push(lowered);
        }
    }
    match &input.kernel {
        Some(name) if kernels.is_empty() => Err(Failure::NoSuchKernel(Diagnostic::new(format!(
            "the file has no kernel named `{name}`"
        )))),
        _ => Ok(kernels),
    }
}

/// For a file with no compute entry point, and so many others.
pub(super) fn no_entry_point(others: usize) -> Failure {
    let rest = skipped(others).map(|note| format!(": {note}")).unwrap_or_default();
    Failure::LeftOut(Diagnostic::new(format!("the file has no compute entry point{rest}")))
}

fn skipped(others: usize) -> Option<String> {
    match others {
        0 => None,
        1 => Some("1 entry point of another stage was skipped".into()),
        _ => Some(format!("{others} entry points of other stages were skipped")),
    }
}

/// The declarations are read twice. The first reading tells which constants the options fix, so
/// that the second knows the lengths of the arrays that depend on them.
fn lower(entry: &impl EntryPoint, input: &Input, deadline: &Deadline) -> Result<Lowered, Failure> {
    let (name, span) = (entry.name().to_owned(), entry.span());
    let start = |fixed| Machine::new(name.clone(), span, entry.rules(), fixed, input, deadline);
    let mut machine = start(Vec::new());
    let mut outcome = entry.declare(&mut machine).map(drop);
    if outcome.is_ok() {
        machine = start(machine.fixed_constants());
        outcome = entry.declare(&mut machine).and_then(|globals| entry.run(&mut machine, globals));
    }
    let place = machine.location.span;
    match outcome.and_then(|()| machine.finish()) {
        Ok(kernel) => Ok(Lowered::Ready(Box::new(kernel))),
        Err(Stop::Invalid(why)) => {
            Ok(Lowered::Rejected { name, errors: vec![Diagnostic::at(place, why)] })
        }
        Err(Stop::Unsupported(what)) => {
            Ok(Lowered::Unsupported { name, span, reason: cannot_model(&what) })
        }
        Err(Stop::TooLarge(reason)) => Ok(Lowered::Unsupported { name, span, reason }),
        Err(Stop::TimedOut) => Err(Failure::TimedOut),
    }
}
