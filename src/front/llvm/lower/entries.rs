//! Finds the kernels of a module, and what their attributes say of a launch.

use crate::front::llvm::parse::{Function, Module};

/// A kernel that a module defines.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry<'m, 't> {
    pub function: &'m Function<'t>,
    /// From `reqd_work_group_size`.
    pub required_size: Option<[u64; 3]>,
    /// From `__launch_bounds__`.
    pub max_threads: Option<u64>,
}

/// One of `nvvm.annotations`, where older versions of clang say what newer ones say in attributes.
struct Annotation<'t> {
    function: &'t str,
    key: &'t str,
    value: u64,
}

/// The kernels of a module, in the order of its text.
pub(crate) fn kernels<'m, 't>(module: &'m Module<'t>) -> Vec<Entry<'m, 't>> {
    let annotations = annotations(module);
    let mut found = Vec::new();
    for function in module.functions.iter().filter(|function| function.is_defined()) {
        let annotation = |key| {
            let own = annotations.iter().find(|it| it.function == function.name && it.key == key);
            own.map(|annotation| annotation.value)
        };
        let is_kernel = function.has_keyword("spir_kernel")
            || function.has_keyword("ptx_kernel")
            || annotation("kernel").is_some();
        if is_kernel {
            let attribute = || module.attribute(function, "nvvm.maxntid")?.parse().ok();
            let max_threads = annotation("maxntidx").or_else(attribute);
            let required_size = required_size(module, function);
            found.push(Entry { function, required_size, max_threads });
        }
    }
    found
}

fn required_size(module: &Module, function: &Function) -> Option<[u64; 3]> {
    let node = module.node(function.attachment("reqd_work_group_size")?)?;
    let sizes: Vec<u64> = node.items().filter_map(typed_number).collect();
    sizes.try_into().ok()
}

/// From `intel_reqd_sub_group_size`.
pub(super) fn required_sub_group_size(module: &Module, function: &Function) -> Option<u32> {
    let node = module.node(function.attachment("intel_reqd_sub_group_size")?)?;
    node.items().find_map(typed_number)?.try_into().ok()
}

/// Reads `i32 64`.
fn typed_number(item: &str) -> Option<u64> {
    item.rsplit(' ').next()?.parse().ok()
}

/// Each node is a function and then keys and values, as in `!{ptr @k, !"kernel", i32 1}`.
fn annotations<'t>(module: &Module<'t>) -> Vec<Annotation<'t>> {
    let Some(list) = module.named_node("nvvm.annotations") else { return Vec::new() };
    let mut found = Vec::new();
    for node in module.elements(list) {
        let mut items = node.items();
        let Some((_, function)) = items.next().and_then(|first| first.rsplit_once('@')) else {
            continue;
        };
        let function = function.trim_matches('"');
        while let (Some(key), Some(value)) = (items.next(), items.next()) {
            if let Some(value) = typed_number(value) {
                found.push(Annotation { function, key: key.trim_matches(['!', '"']), value });
            }
        }
    }
    found
}
