//! Textures that the host binds to ordinary buffers.
//!
//! A fetch races with each write of the launch to the texture's memory, and we do not follow which
//! buffer that is. So where the host code binds any, a kernel that fetches and writes is refused.

use super::parse::{Module, base_name};
use crate::ir::{Action, Assumption, Exit, Kernel, Mode, Space, Statement};

const REFUSAL: &str =
    "racefree cannot tell whether the kernel writes a buffer that the host binds to a texture";

/// The words that give a binding away, even in code that was cut or never compiled.
const BINDING_WORDS: [&str; 10] = [
    "cudaBindTexture",
    "cudaBindTexture2D",
    "cudaResourceTypeLinear",
    "cudaResourceTypePitch2D",
    "cuTexRefSetAddress",
    "cuTexRefSetAddress2D",
    "hipBindTexture",
    "hipBindTexture2D",
    "hipResourceTypeLinear",
    "hipResourceTypePitch2D",
];

/// `mentions` says whether the unit's text has a word.
pub(crate) fn refuse_if_bound(
    kernel: &mut Kernel,
    host: Option<&Module>,
    mentions: impl Fn(&str) -> bool,
) {
    let is_bound = || BINDING_WORDS.into_iter().any(&mentions) || host.is_some_and(binds_buffer);
    let fetches = kernel.assumptions.contains(&Assumption::TexturesAreNotWritten);
    if fetches && writes_global_memory(kernel) && is_bound() {
        refuse_last(kernel, REFUSAL);
    }
}

/// The refusal comes last on each path, so that the kernel's other faults are still found.
pub(crate) fn refuse_last(kernel: &mut Kernel, message: &str) {
    for id in kernel.blocks.ids() {
        let block = &mut kernel.blocks[id];
        if matches!(block.exit, Exit::Return) {
            let action = Action::Unsupported { message: message.to_owned() };
            block.statements.push(Statement { action, span: kernel.span, callers: None });
        }
    }
}

fn writes_global_memory(kernel: &Kernel) -> bool {
    let statements = kernel.blocks.iter().flat_map(|(_, block)| &block.statements);
    let mut accesses = statements.flat_map(|statement| statement.action.accesses());
    accesses.any(|(id, mode)| mode == Mode::Write && kernel.objects[id].space == Space::Global)
}

/// A texture object gets its buffer from a field `devPtr`, after which clang names a register.
fn binds_buffer(host: &Module) -> bool {
    let has = |name| host.functions.iter().any(|function| base_name(function.name).0 == name);
    let names_buffer = |function| {
        let mut registers = host.body(function).into_iter().flat_map(|body| body.registers.iter());
        registers.any(|(_, name)| name.starts_with("devPtr"))
    };
    has("cudaBindTexture")
        || has("cudaBindTexture2D")
        || (has("cudaCreateTextureObject") && host.functions.iter().any(names_buffer))
}
