//! A kernel's own constants, functions, memory and variables.

use rustc_hash::FxHashMap;

use super::Printer;
use crate::ir::{FunctionId, ObjectId, Space, Threads, VarId};

/// What has been declared so far, and the text that declares it.
#[derive(Default)]
pub(super) struct Declarations {
    functions: FxHashMap<FunctionId, String>,
    objects: FxHashMap<ObjectId, String>,
    bases: FxHashMap<ObjectId, String>,
    variables: FxHashMap<VarId, String>,
    inputs: String,
    shared: String,
    private: String,
}

impl Declarations {
    pub fn text(&self) -> String {
        let section = |title: &str, text: &str| {
            if text.is_empty() { String::new() } else { format!("\n{title}{text}") }
        };
        section("", &self.inputs)
            + &section("// Shared memory.\n", &self.shared)
            + &section("// Private variables: a value for each thread.\n", &self.private)
    }
}

impl Printer<'_> {
    /// Declares the user's memory and variables, before a made-up name can take one of theirs.
    pub(super) fn declare_named(&mut self) {
        for object in self.kernel.objects.ids() {
            self.object_name(object);
        }
        for variable in self.kernel.variables.ids() {
            if self.kernel.variables[variable].name.is_some() {
                self.variable_name(variable);
            }
        }
    }

    /// Whether a function with no parameters differs from thread to thread.
    pub(super) fn is_thread_id(&self, function: FunctionId) -> bool {
        match &self.kernel.threads {
            Threads::Set { id } => function == *id,
            Threads::Grid(grid) => {
                grid.local_id.contains(&function) || grid.group_id.contains(&function)
            }
        }
    }

    pub(super) fn function_name(&mut self, id: FunctionId) -> String {
        if let Some(name) = self.declarations.functions.get(&id) {
            return name.clone();
        }
        let function = &self.kernel.functions[id];
        let name = self.prelude.names.fresh(&function.name);
        let parameters: Vec<String> =
            function.parameters.iter().map(|&sort| self.prelude.sort(sort)).collect();
        let result = self.prelude.sort(function.result);
        self.declarations.inputs += &if self.is_thread_id(id) {
            format!("function {name}(ThreadId): {result};\n")
        } else if parameters.is_empty() {
            format!("const {name}: {result};\n")
        } else {
            format!("function {name}({}): {result};\n", parameters.join(", "))
        };
        self.declarations.functions.insert(id, name.clone());
        name
    }

    pub(super) fn variable_name(&mut self, id: VarId) -> String {
        if let Some(name) = self.declarations.variables.get(&id) {
            return name.clone();
        }
        let variable = &self.kernel.variables[id];
        let name = self.prelude.names.fresh(variable.name.as_deref().unwrap_or("temp"));
        if !self.is_scratch(id) {
            self.declarations.private +=
                &format!("var {name}: [ThreadId]{};\n", self.prelude.sort(variable.sort));
        }
        self.declarations.variables.insert(id, name.clone());
        name
    }

    pub(super) fn object_name(&mut self, id: ObjectId) -> String {
        if let Some(name) = self.declarations.objects.get(&id) {
            return name.clone();
        }
        let object = &self.kernel.objects[id];
        let (name, sort) = (self.prelude.names.fresh(&object.name), self.prelude.sort(object.sort));
        match (object.space, &self.kernel.threads) {
            (Space::Private, _) => {
                self.declarations.private += &format!("var {name}: [ThreadId]{sort};\n")
            }
            (Space::Shared, Threads::Grid(_)) => {
                self.declarations.shared += &format!("var {{:group_shared}} {name}: {sort};\n");
            }
            _ => self.declarations.shared += &format!("var {name}: {sort};\n"),
        }
        self.declarations.objects.insert(id, name.clone());
        name
    }

    /// An object's contents, as the thread `tid` sees them.
    pub(super) fn contents(&mut self, id: ObjectId, tid: &str) -> String {
        let name = self.object_name(id);
        if self.kernel.objects[id].space == Space::Private {
            format!("{name}[{tid}]")
        } else {
            name
        }
    }

    /// The constant that stands for a shared object in the logs.
    pub(super) fn base_name(&mut self, id: ObjectId) -> String {
        if let Some(name) = self.declarations.bases.get(&id) {
            return name.clone();
        }
        let wish = format!("{}_base", self.object_name(id));
        let name = self.prelude.names.fresh(&wish);
        self.declarations.shared += &format!("const unique {name}: ArrayBase;\n");
        self.declarations.bases.insert(id, name.clone());
        name
    }
}
