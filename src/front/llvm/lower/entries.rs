//! Finds the kernels of a module, and what their attributes say of a launch.

use crate::base::settings::cluster_shape;
use crate::front::llvm::parse::{Function, Module, Operand, Operation, Value};

/// The annotation that the prelude makes of `__cluster_dims__`.
const CLUSTER: &[u8] = b"racefree: cluster\0";

/// A kernel that a module defines.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry<'m, 't> {
    pub function: &'m Function<'t>,
    /// From `reqd_work_group_size`.
    pub required_size: Option<[u64; 3]>,
    /// From `__launch_bounds__`.
    pub max_threads: Option<u64>,
    pub cluster: ClusterAttribute,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ClusterAttribute {
    Absent,
    Shape([u32; 3]),
    /// It has no shape that we can use.
    Unread,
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
            let cluster = cluster_attribute(module, function);
            found.push(Entry { function, required_size, max_threads, cluster });
        }
    }
    found
}

/// Each entry of the list is a function, a text, a file, a line, and the arguments.
fn cluster_attribute(module: &Module, function: &Function) -> ClusterAttribute {
    let Some(list) = module.global("llvm.global.annotations") else {
        return ClusterAttribute::Absent;
    };
    let Some(Value::Aggregate(entries)) = list.initializer.map(|it| it.value) else {
        return ClusterAttribute::Unread;
    };
    let contents =
        |pointer: &Operand| Some(module.global(symbol(&pointer.value)?)?.initializer?.value);
    let shape = |arguments: &Operand| {
        let Value::Aggregate(sizes) = contents(arguments)? else { return None };
        let sizes = sizes.iter().map(|it| it.integer()?.try_into().ok());
        cluster_shape(&sizes.collect::<Option<Vec<u64>>>()?)
    };
    for entry in &entries {
        if let Value::Aggregate(fields) = &entry.value
            && let [subject, text, _, _, arguments] = &fields[..]
            && symbol(&subject.value) == Some(function.name)
            && matches!(contents(text), Some(Value::Bytes(text)) if text == CLUSTER)
        {
            return shape(arguments).map_or(ClusterAttribute::Unread, ClusterAttribute::Shape);
        }
    }
    ClusterAttribute::Absent
}

/// The function or variable that a constant address lies in.
fn symbol<'t>(address: &Value<'t>) -> Option<&'t str> {
    let Value::Expression(inner) = address else { return address.global() };
    match &**inner {
        Operation::Address { base: from, .. } | Operation::Cast { value: from, .. } => {
            symbol(&from.value)
        }
        _ => None,
    }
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
