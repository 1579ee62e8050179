//! The memory behind the name of a function or a variable of the module.

use std::rc::Rc;

use super::locations::Locations;
use super::memories::{Memories, Origin, space};
use super::source_types::SourceType;
use super::stop::{Step, unsupported};
use super::value::MemoryId;
use crate::front::llvm::Language;
use crate::front::llvm::names::readable;
use crate::front::llvm::parse::{Global, Type, Value};
use crate::ir::{Layout, Space};

pub(super) fn memory<'m>(
    memories: &mut Memories<'m, '_>,
    locations: &mut Locations,
    symbol: &'m str,
) -> Step<MemoryId> {
    let module = memories.module;
    let symbol = module.aliasee(symbol).unwrap_or(symbol);
    if module.function(symbol).is_some() {
        Ok(memories.intern(Origin::Function(symbol)))
    } else if let Some(known) = memories.find(Origin::Global(symbol)) {
        Ok(known)
    } else if let Some(global) = module.global(symbol) {
        Ok(add(memories, locations, symbol, global))
    } else {
        unsupported(format!("the variable `{}`", readable(symbol)))
    }
}

fn add<'m>(
    memories: &mut Memories<'m, '_>,
    locations: &mut Locations,
    symbol: &'m str,
    global: Global<'m>,
) -> MemoryId {
    let module = memories.module;
    let space = space(global.address_space);
    // All `extern __shared__` arrays start at one address. The first that is used names them.
    let is_dynamic = space == Space::Shared && global.initializer.is_none();
    if is_dynamic && let Some(known) = memories.find(Origin::DynamicShared) {
        return known;
    }
    let ty = global.variable.and_then(|variable| SourceType::of_variable(module, variable));
    let is_declared_const = ty.is_some_and(|ty| ty.is_constant());
    // Older clangs leave out `constant` if a member is `mutable`. Newer ones show nothing.
    let has_mutable = is_declared_const
        && ((!global.constant && !global.set_outside) || ty.is_some_and(|ty| ty.has_mutable()));
    let is_in_constant_space = memories.is_constant_space(global.address_space);
    // Newer clangs mark every `__constant__` variable `constant`, though CUDA's host may write one.
    let host_may_write =
        memories.language == Language::Cuda && is_in_constant_space && ty.is_some();
    let is_constant = is_declared_const || (global.constant && !host_may_write);
    let is_fixed = space == Space::Global && is_constant && !has_mutable;
    let name = global.variable.and_then(|variable| module.variable_name(variable));

    let id =
        memories.intern(if is_dynamic { Origin::DynamicShared } else { Origin::Global(symbol) });
    let memory = &mut memories[id];
    memory.name = Some(name.unwrap_or_else(|| last_name(symbol)));
    memory.span = global.variable.and_then(|variable| locations.span(variable));
    memory.space = space;
    memory.is_read_only = is_fixed || (is_in_constant_space && !has_mutable);
    memory.alignment = global.alignment;
    memory.length = Some(global.ty.size()).filter(|&size| size > 0 && !is_dynamic);
    memory.layout = ty.map_or_else(|| plain_layout(&global.ty), |ty| ty.layout());
    let contents = global.initializer.filter(|it| it.value != Value::Undefined).map(Rc::new);
    if is_fixed {
        memory.table = contents;
    } else {
        memory.initializer = contents.filter(|it| has_address(&it.value));
    }
    id
}

fn has_address(value: &Value) -> bool {
    match value {
        Value::Global(_) | Value::Expression(_) => true,
        Value::Aggregate(elements) => elements.iter().any(|element| has_address(&element.value)),
        _ => false,
    }
}

/// `tile` for `kernel::tile` or `kernel.tile`.
fn last_name(symbol: &str) -> String {
    readable(symbol).rsplit([':', '.']).next().unwrap_or(symbol).to_owned()
}

/// For a variable with no debug information.
fn plain_layout(ty: &Type) -> Layout {
    let element = ty.element(0).map_or(ty, |(_, element)| element);
    let element_bits = (8 * element.size()).try_into().unwrap_or(0);
    Layout { unit_bits: 8, element_bits, ..Layout::default() }
}
