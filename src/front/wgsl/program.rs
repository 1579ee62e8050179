//! Has naga parse and validate a program, and finds the type of each expression.

use std::error::Error;

use naga::front::Typifier;
use naga::proc::ResolveContext;
use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{Arena, Expression, Function, Handle, Module};

use super::preprocess::Expanded;
use crate::base::source::Diagnostic;

/// naga lacks this built-in function. So it is declared after the user's text.
const ELECT: &str = "subgroupElect";

/// How naga's validator refuses two things that WGSL allows: a pointer to memory that invocations
/// share as a parameter, and a storage texture as one. Inlining makes nothing special of either.
const NOT_ERRORS: [&str; 2] = ["which can't be passed into functions", "Not a global variable"];

pub(super) struct Program<'a> {
    pub expanded: &'a Expanded,
    pub module: Module,
    /// The types of the module's own expressions, of each function's and of each entry point's.
    pub global_types: Typifier,
    pub function_types: Vec<Typifier>,
    pub entry_types: Vec<Typifier>,
}

impl<'a> Program<'a> {
    pub fn new(expanded: &'a Expanded) -> Result<Program<'a>, Diagnostic> {
        let mut text = expanded.text.clone();
        if text.contains(ELECT) && !text.contains(&format!("fn {ELECT}(")) {
            text += &format!("fn {ELECT}() -> bool {{ return true; }}\n");
        }
        let module = naga::front::wgsl::parse_str(&text)
            .map_err(|error| diagnostic(expanded, error.message(), error.labels()))?;
        validate(&module, expanded)?;
        let of_function = |it: &Function| types(&module, it, &it.expressions);
        Ok(Program {
            expanded,
            global_types: types(&module, &Function::default(), &module.global_expressions)?,
            function_types: module
                .functions
                .iter()
                .map(|it| of_function(it.1))
                .collect::<Result<_, _>>()?,
            entry_types: module
                .entry_points
                .iter()
                .map(|it| of_function(&it.function))
                .collect::<Result<_, _>>()?,
            module,
        })
    }

    pub fn is_election(&self, function: Handle<Function>) -> bool {
        let bytes = self.module.functions.get_span(function).to_range();
        bytes.is_some_and(|it| it.start >= self.expanded.text.len())
    }
}

/// Uniformity is left out. The prover finds a divergent barrier itself, and a run shows it.
fn validate(module: &Module, expanded: &Expanded) -> Result<(), Diagnostic> {
    let flags = ValidationFlags::all() - ValidationFlags::CONTROL_FLOW_UNIFORMITY;
    let Err(error) = Validator::new(flags, Capabilities::all()).validate(module) else {
        return Ok(());
    };
    let first: &dyn Error = error.as_inner();
    let cause = std::iter::successors(Some(first), |&cause| cause.source()).last();
    let message = cause.map(ToString::to_string).unwrap_or_default();
    if NOT_ERRORS.iter().any(|it| message.contains(it)) {
        return Ok(());
    }
    Err(diagnostic(expanded, &message, error.spans().last().map(|(span, _)| (*span, ""))))
}

fn types(
    module: &Module,
    function: &Function,
    expressions: &Arena<Expression>,
) -> Result<Typifier, Diagnostic> {
    let context =
        ResolveContext::with_locals(module, &function.local_variables, &function.arguments);
    let mut types = Typifier::new();
    if let Some((last, _)) = expressions.iter().next_back() {
        types
            .grow(last, expressions, &context)
            .map_err(|error| Diagnostic::new(error.to_string()))?;
    }
    Ok(types)
}

fn diagnostic<'t>(
    expanded: &Expanded,
    message: &str,
    labels: impl IntoIterator<Item = (naga::Span, &'t str)>,
) -> Diagnostic {
    let label =
        |(span, text): (naga::Span, &str)| Some((expanded.span(span.to_range()?), text.to_owned()));
    Diagnostic {
        labels: labels.into_iter().filter_map(label).collect(),
        ..Diagnostic::new(message)
    }
}
