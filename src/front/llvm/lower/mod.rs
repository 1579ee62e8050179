//! Lowers a kernel from LLVM's IR to ours.
//!
//! The lowering is a partial evaluator. It walks each function in reverse postorder, inlines every
//! call, and keeps what each stack slot holds as terms, so constants fold and most pointers resolve
//! to one object. A variable is made only where paths meet or a value comes from memory. The walk
//! is optimistic: it takes each slot to be promotable and each value to be the same on every turn
//! of a loop until it sees otherwise. What it learns goes into [`facts::Facts`], and it starts
//! again. Only a walk that learns nothing is kept.

mod access;
mod arithmetic;
mod atomics;
mod builtins;
mod cells;
mod clauses;
mod emit;
mod facts;
mod flow;
mod function;
mod integers;
mod launch;
mod maths;
mod nvvm;
mod objects;
mod opencl;
mod outline;
mod pointers;
mod ptx;
mod source_types;
mod strides;
mod value;

use crate::base::deadline::Deadline;
use crate::base::settings::Input;
use crate::base::source::Span;
use crate::front::llvm::Language;
use crate::front::llvm::parse::{Function, Location, Module, NodeId, base_name};
use crate::ir::{FunctionId, Kernel};
use emit::{Lowering, Stop};
pub(crate) use launch::pointer_arguments;
pub(crate) use strides::divisor;

/// The message of an `assert` or an `__assert`.
const ASSERTION_FAILS: &str = "the assertion fails";

/// A kernel that a module defines.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry<'m, 't> {
    pub function: &'m Function<'t>,
    /// From `reqd_work_group_size`.
    pub required_size: Option<[u64; 3]>,
    /// From `__launch_bounds__`.
    pub max_threads: Option<u64>,
}

/// A pointer among a kernel's arguments: the position of its parameter, and its offset in that.
pub(crate) type PointerArgument = (usize, u64);

/// Two arguments that point into one buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SameBuffer {
    pub earlier: PointerArgument,
    pub later: PointerArgument,
    pub distance: Distance,
}

/// How far one pointer is past another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Distance {
    Bytes(i64),
    MultipleOf(u64),
}

pub(crate) struct Request<'a> {
    /// As the user knows the kernel.
    pub name: String,
    pub span: Span,
    pub language: Language,
    /// Gives `wrapv`, the warp's width, and OpenCL's global offset and rank. The sizes are the
    /// caller's to constrain.
    pub input: &'a Input,
    pub same_buffer: &'a [SameBuffer],
    /// `None` for a position in a prelude or a system header, which reports pass over.
    pub locate: &'a dyn Fn(&Location) -> Option<Span>,
    pub deadline: &'a Deadline,
}

/// A kernel whose launch is not yet constrained.
#[derive(Debug)]
pub(crate) struct Device {
    pub kernel: Kernel,
    pub language: Language,
    /// One for each parameter.
    pub arguments: Vec<Argument>,
    pub reads: IdsRead,
    /// Each pair of [`Request::same_buffer`] whose distance is a multiple, with the constant that
    /// says which.
    pub distances: Vec<(SameBuffer, FunctionId)>,
}

/// The dimensions in which the kernel reads each id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct IdsRead {
    pub local: [bool; 3],
    pub group: [bool; 3],
}

/// Each constant is a bit-vector with the user's name for it, such as `n` or `size.x`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Argument {
    Scalar(FunctionId),
    Pointer,
    /// The scalars of a structure or a vector, each with its offset in bytes.
    Aggregate(Vec<(u64, FunctionId)>),
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Error {
    /// The reason, for a verdict of `unknown`.
    Unsupported(String),
    TimedOut,
}

/// The kernels of a module, in the order of its text.
pub(crate) fn kernels<'m, 't>(module: &'m Module<'t>) -> Vec<Entry<'m, 't>> {
    let annotations = annotations(module);
    let describe = |function: &'m Function<'t>| {
        let annotation =
            |key| annotations.iter().find(|a| (a.0, a.1) == (function.name, key)).map(|a| a.2);
        let marked = function.has_keyword("spir_kernel") || function.has_keyword("ptx_kernel");
        let bound = || module.attribute(function, "nvvm.maxntid")?.parse().ok();
        (marked || annotation("kernel").is_some()).then(|| Entry {
            function,
            required_size: function
                .attachment("reqd_work_group_size")
                .and_then(|id| three_numbers(module, id)),
            max_threads: annotation("maxntidx").or_else(bound),
        })
    };
    module.functions.iter().filter(|function| function.is_defined()).filter_map(describe).collect()
}

fn typed_number(item: &str) -> Option<u64> {
    item.rsplit(' ').next()?.parse().ok()
}

fn three_numbers(module: &Module, id: NodeId) -> Option<[u64; 3]> {
    module.node(id)?.items().filter_map(typed_number).collect::<Vec<_>>().try_into().ok()
}

/// The function, the key and the value of each of `nvvm.annotations`.
fn annotations<'t>(module: &Module<'t>) -> Vec<(&'t str, &'t str, u64)> {
    let mut found = Vec::new();
    for node in
        module.named_node("nvvm.annotations").into_iter().flat_map(|list| module.elements(list))
    {
        let mut items = node.items();
        let Some((_, name)) = items.next().and_then(|first| first.rsplit_once('@')) else {
            continue;
        };
        while let (Some(key), Some(value)) = (items.next(), items.next()) {
            let key = key.trim_matches(['!', '"']);
            found.extend(typed_number(value).map(|value| (name.trim_matches('"'), key, value)));
        }
    }
    found
}

pub(crate) fn lower<'t>(
    module: &Module<'t>,
    kernel: &Function<'t>,
    request: &Request,
) -> Result<Device, Error> {
    let is_axiom =
        |function: &&Function| base_name(function.name).0.starts_with("__racefree_axiom");
    let axioms: Vec<&Function> = module.functions.iter().filter(is_axiom).collect();
    let mut facts = facts::Facts::default();
    loop {
        let mut lowering = Lowering::new(module, request, facts);
        let arguments = lowering.run(kernel, &axioms).map_err(|stop| match stop {
            Stop::Unsupported(what) => Error::Unsupported(emit::cannot_model(&what)),
            Stop::GiveUp(reason) => Error::Unsupported(reason),
            Stop::TimedOut => Error::TimedOut,
        })?;
        if !std::mem::take(&mut lowering.facts.changed) {
            let (reads, distances) = (lowering.reads, lowering.argument_distances());
            let mut kernel = lowering.finish();
            crate::ir::passes::tidy(&mut kernel);
            return Ok(Device { kernel, language: request.language, arguments, reads, distances });
        }
        facts = lowering.facts;
    }
}
