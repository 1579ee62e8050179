//! A model as a compute shader in WGSL.

use super::array_name;
use super::shader::{ARRAYS, Loop, Syntax, barrier_functions};
use crate::selftest::forms::{Layout, Loops, Variables};
use crate::selftest::model::{Array, Expr, LENGTH, Model, Orders};

const BUILT_INS: &str = "@builtin(local_invocation_id) local: vec3u,
    @builtin(local_invocation_index) index: u32,
    @builtin(global_invocation_id) global: vec3u,
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,";

pub(super) struct Wgsl<'a> {
    pub model: &'a Model,
}

impl Wgsl<'_> {
    fn declaration(&self, array: Array) -> String {
        let (name, model) = (array_name(array), self.model);
        let cell = if model.is_atomic(array) { "atomic<u32>" } else { "u32" };
        let (element, slot) = match model.layout(array) {
            Layout::Scalars => (cell.into(), String::new()),
            Layout::Members => (
                format!("SlotOf{name}"),
                format!("struct SlotOf{name} {{ padding: f32, value: {cell} }}\n"),
            ),
            Layout::Rows => (format!("array<{cell}, 2>"), String::new()),
            Layout::Components | Layout::Vectors => ("vec2u".into(), String::new()),
        };
        if array == Array::Local {
            return format!("{slot}var<workgroup> {name}: array<{element}, {LENGTH}>;");
        }
        let access = if model.is_written(array) { "read_write" } else { "read" };
        let binding = format!("@group(0) @binding({})", array as usize);
        format!("{slot}{binding} var<storage, {access}> {name}: array<{element}>;")
    }

    /// An inner function gets the built-in values in a struct.
    fn id(&self, member: &'static str) -> &'static str {
        if self.model.forms.has_inner_function { member } else { member.trim_start_matches("ids.") }
    }
}

impl Syntax for Wgsl<'_> {
    fn launch_names(&self) -> [&'static str; 2] {
        ["workgroup_size.x", "num_workgroups.x"]
    }

    fn program(&self, body: &str) -> String {
        let Model { sizes, forms, .. } = self.model;
        let size = if sizes.start() == sizes.end() { "const" } else { "override" };
        let largest = sizes.end();
        let inputs = if forms.has_constant_inputs {
            "override p: u32 = 0;\noverride q: u32;"
        } else {
            "struct Args { p: u32, q: u32 }\n@group(1) @binding(0) var<uniform> args: Args;"
        };
        let arrays = ARRAYS.map(|array| self.declaration(array)).join("\n");
        let flag = if forms.has_long_barriers { "var<workgroup> flag: u32;" } else { "" };
        let barriers: String = barrier_functions(self.model)
            .into_iter()
            .map(|(name, orders)| format!("fn {name}() {{ {} }}\n", self.barrier(orders)))
            .collect();
        let (globals, locals) = match forms.variables {
            Variables::Scalars => ("", "var x = 0u; var y: u32; var z = u32();"),
            Variables::Globals => {
                ("var<private> x = 0u; var<private> y: u32; var<private> z = u32();", "")
            }
            Variables::Vector => ("", "var v = vec3u(0);"),
            Variables::Struct => ("struct State { x: u32, y: u32, z: u32 }", "var v: State;"),
            Variables::Array => ("", "var v = array(0u, 0u, 0u);"),
        };
        let space = if forms.variables == Variables::Globals { "private" } else { "function" };
        let entry = "@compute @workgroup_size(N)\nfn main";
        let opening = if forms.has_inner_function {
            format!(
                "struct Ids {{\n{BUILT_INS}\n}}\n{entry}(ids: Ids) {{ run(ids); }}\nfn run(ids: Ids)"
            )
        } else {
            format!("{entry}({BUILT_INS})")
        };
        format!(
            "{size} N = {largest}u;
            {inputs}
            {arrays}
            {flag}
            {globals}
            fn same(value: u32) -> u32 {{ return value; }}
            fn assign(to: ptr<{space}, u32>, value: u32) {{ *to = value; }}
            {barriers}
            {opening} {{
                {locals}
                var i = 0u; var j = 0u; var k = 0u; var unused: u32;
                var leaving = false;
                {body}
            }}"
        )
    }

    fn built_in(&self, value: &Expr) -> &'static str {
        match value {
            Expr::Thread if self.model.forms.has_derived_ids => self.id("ids.index"),
            Expr::Thread => self.id("ids.local.x"),
            Expr::Group => self.id("ids.group.x"),
            Expr::Size => "N",
            _ => self.id("ids.groups.x"),
        }
    }

    fn global_id(&self) -> &'static str {
        self.id("ids.global.x")
    }

    fn select(&self, condition: &str, then: &str, otherwise: &str) -> String {
        format!("select({otherwise}, {then}, {condition})")
    }

    fn signed(&self, value: &str) -> String {
        format!("i32({value})")
    }

    /// A component of a vector has no address.
    fn reference(&self, variable: &str) -> Option<String> {
        (self.model.forms.variables != Variables::Vector).then(|| format!("&{variable}"))
    }

    fn vector(&self) -> &'static str {
        "vec2"
    }

    fn atomic_add(&self, place: &str, amount: &str) -> String {
        format!("atomicAdd(&{place}, {amount})")
    }

    fn barrier(&self, orders: Orders) -> &'static str {
        match orders {
            Orders::Local if self.model.forms.has_long_barriers => {
                "_ = workgroupUniformLoad(&flag);"
            }
            Orders::Local => "workgroupBarrier();",
            Orders::Global => "storageBarrier();",
            Orders::Both => "storageBarrier(); workgroupBarrier();",
        }
    }

    fn repeat(&self, Loop { first, condition, next, body }: &Loop) -> String {
        match self.model.forms.loops {
            Loops::For => format!("for ({first}; {condition}; {next}) {{\n{body}\n}}"),
            Loops::Endless => format!(
                "{first};
                loop {{
                    if !{condition} {{ break; }}
                    {body}
                    continuing {{ {next}; }}
                }}"
            ),
            Loops::Rotated => format!(
                "{first};
                if {condition} {{
                    loop {{
                        {body}
                        continuing {{ {next}; break if !{condition}; }}
                    }}
                }}"
            ),
        }
    }

    fn switch(&self, selector: &str, label: &str, then: &str, otherwise: &str) -> String {
        format!(
            "switch {selector} {{\ncase {label} {{\n{then}\n}}\ndefault {{\n{otherwise}\n}}\n}}"
        )
    }
}
