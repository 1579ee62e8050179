//! The preprocessor's conditionals in the user's files, and the macros that they test.

use super::macros::Macros;
use crate::base::source::Span;
use crate::front::c_tokens::{Directive, tokens, words};
use crate::front::clang::files::Files;

/// The words of conditions that need no `#define` of the user's.
const BUILT_IN: [&str; 9] =
    ["defined", "true", "false", "and", "or", "not", "NDEBUG", "CUDA_VERSION", "CUDART_VERSION"];

/// All from an `#if` to its `#endif`.
#[derive(Clone, Debug)]
pub(super) struct Conditional {
    pub span: Span,
    /// The macros in its conditions that nothing defines.
    pub undefined: Vec<String>,
    /// The macros that it gives a value or parameters, in case they are not defined.
    pub defaults: Vec<String>,
    /// One of those has no parameters, and so is likely to be a setting.
    sets_value: bool,
}

impl Conditional {
    /// Whether it tests a macro that is named after one of these headers, as `NCCL_MAJOR` is.
    pub fn tests_one_of(&self, headers: &[String]) -> bool {
        self.undefined.iter().chain(&self.defaults).any(|name| {
            let family = name.split('_').next().unwrap_or(name).to_lowercase();
            family.len() > 1 && headers.iter().any(|it| it.to_lowercase().starts_with(&family))
        })
    }

    /// A default such as `#define MIN(a, b) ...` is taken to agree with the header's.
    pub fn may_configure(&self) -> bool {
        self.sets_value || !self.undefined.is_empty()
    }
}

/// The conditionals that a header could decide, if it is missing.
pub(super) fn open(files: &Files, macros: &Macros) -> Vec<Conditional> {
    let mut found = Vec::new();
    for file in files.ids() {
        let mut nest: Vec<(Conditional, Vec<&str>)> = Vec::new();
        for token in tokens(files.text(file)) {
            let Some(Directive { name, rest }) = token.directive() else { continue };
            if name.starts_with("if") {
                let span = Span { file, start: token.start as u32, end: token.end() as u32 };
                let conditional = Conditional {
                    span,
                    undefined: Vec::new(),
                    defaults: Vec::new(),
                    sets_value: false,
                };
                nest.push((conditional, Vec::new()));
            }
            let Some((conditional, tested)) = nest.last_mut() else { continue };
            if (name.starts_with("if") || name.starts_with("elif")) && !rest.contains("__has_") {
                tested.extend(words(rest).filter(|word| !is_the_compilers(word)));
            } else if name == "define" {
                let mut parts = tokens(rest);
                if let (Some(name), Some(value)) = (parts.next(), parts.next())
                    && tested.contains(&name.text)
                {
                    let has_parameters = value.text == "(" && value.start == name.end();
                    conditional.sets_value |= !has_parameters;
                    conditional.defaults.push(name.text.to_owned());
                }
            } else if name == "endif"
                && let Some((mut conditional, mut tested)) = nest.pop()
            {
                tested.retain(|name| !macros.is_defined(name));
                conditional.span.end = token.end() as u32;
                conditional.undefined = tested.into_iter().map(str::to_owned).collect();
                if !conditional.defaults.is_empty() || !conditional.undefined.is_empty() {
                    found.push(conditional);
                }
            }
        }
    }
    found
}

/// Names that start with an underscore are reserved for the compiler and the system.
fn is_the_compilers(name: &str) -> bool {
    name.starts_with('_') || BUILT_IN.contains(&name) || matches!(name, "WIN32" | "WIN64")
}
