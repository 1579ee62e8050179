//! A model as a compute shader in GLSL.

use super::array_name;
use super::shader::{ARRAYS, Loop, Syntax, barrier_functions};
use crate::selftest::forms::{Layout, Loops, Variables};
use crate::selftest::model::{Array, Expr, LENGTH, Model, Orders, Statement, any_statement};

pub(super) struct Glsl<'a> {
    pub model: &'a Model,
}

impl Glsl<'_> {
    fn declaration(&self, array: Array) -> String {
        let (name, model) = (array_name(array), self.model);
        let (element, row) = match model.layout(array) {
            Layout::Scalars => ("uint", ""),
            Layout::Members => ("Slot", ""),
            Layout::Rows => ("uint", "[2]"),
            Layout::Components | Layout::Vectors => ("uvec2", ""),
        };
        if array == Array::Local {
            return format!("shared {element} {name}[{LENGTH}]{row};");
        }
        let orders_buffers =
            |it: &Statement| matches!(it, Statement::Barrier { orders, .. } if orders.global());
        let qualifier = match model.is_written(array) {
            false => "readonly ",
            true if any_statement(&model.body, &orders_buffers) => "coherent ",
            true => "",
        };
        format!(
            "layout(std430, binding = {}) {qualifier}buffer Of{name} {{ {element} {name}[]{row}; }};",
            array as usize
        )
    }
}

impl Syntax for Glsl<'_> {
    fn launch_names(&self) -> [&'static str; 2] {
        ["gl_WorkGroupSize.x", "gl_NumWorkGroups.x"]
    }

    fn program(&self, body: &str) -> String {
        let Model { sizes, forms, .. } = self.model;
        let size = if sizes.start() == sizes.end() {
            format!("local_size_x = {}", sizes.end())
        } else {
            "local_size_x_id = 0".into()
        };
        let inputs = if forms.has_constant_inputs {
            "layout(constant_id = 1) const uint p = 0;\nlayout(constant_id = 2) const uint q = 0;"
        } else {
            "layout(push_constant) uniform Args { uint p; uint q; } args;"
        };
        let arrays = ARRAYS.map(|array| self.declaration(array)).join("\n");
        let barriers: String = barrier_functions(self.model)
            .into_iter()
            .map(|(name, orders)| format!("void {name}() {{ {} }}\n", self.barrier(orders)))
            .collect();
        let (globals, locals) = match forms.variables {
            Variables::Scalars => ("", "uint x = 0, y = 0, z = 0;"),
            Variables::Globals => ("uint x = 0, y = 0, z = 0;", ""),
            Variables::Vector => ("", "uvec3 v = uvec3(0);"),
            Variables::Struct => ("struct State { uint x, y, z; };", "State v = State(0, 0, 0);"),
            Variables::Array => ("", "uint v[3] = uint[](0, 0, 0);"),
        };
        let (name, entry) =
            if forms.has_inner_function { ("run", "void main() { run(); }") } else { ("main", "") };
        format!(
            "#version 450
            layout({size}) in;
            {inputs}
            struct Slot {{ float padding; uint value; }};
            {arrays}
            {globals}
            uint same(uint value) {{ return value; }}
            void assign(inout uint to, uint value) {{ to = value; }}
            {barriers}
            void {name}() {{
                {locals}
                uint i = 0, j = 0, k = 0, unused;
                bool leaving = false;
                {body}
            }}
            {entry}"
        )
    }

    fn built_in(&self, value: &Expr) -> &'static str {
        match value {
            Expr::Thread if self.model.forms.has_derived_ids => "gl_LocalInvocationIndex",
            Expr::Thread => "gl_LocalInvocationID.x",
            Expr::Group => "gl_WorkGroupID.x",
            Expr::Size => "gl_WorkGroupSize.x",
            _ => "gl_NumWorkGroups.x",
        }
    }

    fn global_id(&self) -> &'static str {
        "gl_GlobalInvocationID.x"
    }

    fn select(&self, condition: &str, then: &str, otherwise: &str) -> String {
        format!("({condition} ? {then} : {otherwise})")
    }

    fn signed(&self, value: &str) -> String {
        format!("int({value})")
    }

    fn reference(&self, variable: &str) -> Option<String> {
        Some(variable.into())
    }

    fn vector(&self) -> &'static str {
        "uvec2"
    }

    fn atomic_add(&self, place: &str, amount: &str) -> String {
        format!("atomicAdd({place}, {amount})")
    }

    fn barrier(&self, orders: Orders) -> &'static str {
        match orders {
            Orders::Local if self.model.forms.has_long_barriers => {
                "memoryBarrierShared(); barrier();"
            }
            Orders::Local => "barrier();",
            Orders::Both => "memoryBarrierBuffer(); barrier(); memoryBarrierBuffer();",
            Orders::Global => unreachable!("`barrier()` always orders shared memory"),
        }
    }

    fn repeat(&self, Loop { first, condition, next, body }: &Loop) -> String {
        match self.model.forms.loops {
            Loops::For => format!("for ({first}; {condition}; {next}) {{\n{body}\n}}"),
            Loops::Endless => {
                format!("for ({first}; ; {next}) {{\nif (!{condition}) break;\n{body}\n}}")
            }
            Loops::Rotated => {
                format!("{first};\nif {condition} do {{\n{body}\n}} while ({next}, {condition});")
            }
        }
    }

    fn switch(&self, selector: &str, label: &str, then: &str, otherwise: &str) -> String {
        format!(
            "switch ({selector}) {{\ncase {label}:\n{then}\nbreak;\ndefault:\n{otherwise}\nbreak;\n}}"
        )
    }
}
