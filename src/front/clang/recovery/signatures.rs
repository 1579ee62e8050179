//! Reads what the declarations of functions say and LLVM's IR does not: which parameters lead to
//! something `const`, and which declarations are really uses of a missing macro.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Recovery;
use super::declared::Declared;
use super::losses::{Cause, Loss, Lost};
use super::outline::{Outline, is_in_capitals};
use super::survey::Survey;
use crate::base::source::Span;
use crate::front::clang::files::Files;
use crate::front::clang::invoke::Side;

impl Recovery {
    /// For each name of a plain function, whether each parameter points or refers to a `const`
    /// object in all its declarations. The list is empty if their lengths differ.
    pub fn const_parameters(&self, files: &Files) -> FxHashMap<String, Vec<bool>> {
        let (survey, mut found) = (Survey::new(files, &self.macros), FxHashMap::default());
        for declared in survey.declared.iter().filter(|it| it.is_function()) {
            let own = const_parameters(survey.outline(declared), declared);
            for name in &declared.names {
                let all: &mut Vec<bool> = found.entry(name.clone()).or_insert_with(|| own.clone());
                if all.len() != own.len() {
                    all.clear();
                }
                all.iter_mut().zip(&own).for_each(|(all, &own)| *all &= own);
            }
        }
        found
    }
}

fn const_parameters(outline: &Outline, function: &Declared) -> Vec<bool> {
    let mut found = Vec::new();
    let mut start =
        function.declaration.parameters.filter(|_| !function.is_member()).map(|it| it + 1);
    while let Some(parameter) = start.and_then(|it| outline.parameter_at(&function.declaration, it))
    {
        start = Some(parameter.end + 1);
        found.push(leads_to_const(outline, parameter));
    }
    found
}

/// As `const struct S *s` and `S const &s` do.
fn leads_to_const(outline: &Outline, parameter: Range<usize>) -> bool {
    let tokens = parameter.map(|at| outline.text(at)).take_while(|&it| it != "=");
    let marks = tokens.filter(|it| matches!(*it, "const" | "*" | "&" | "&&" | "(" | "<" | "["));
    matches!(Vec::from_iter(marks)[..], ["const", "*" | "&"] | ["const", "*", "const"])
}

/// C takes `MAKE_KERNEL(int);` for a function that gives an `int`, so the kernel that the macro
/// would make must not vanish. `untyped` are the names that clang found declared with no type.
pub(crate) fn macros_taken_for_functions(files: &Files, untyped: &[Span]) -> Vec<Loss> {
    let (mut outlines, mut found) = (FxHashMap::default(), Vec::new());
    for &span in untyped {
        let outline =
            outlines.entry(span.file).or_insert_with(|| Outline::new(files.text(span.file)));
        let Some(token) = outline.token_at(span.start as usize) else { continue };
        let Some(declaration) = outline.declaration_at(token) else { continue };
        let name = outline.text(token);
        if declaration.range.start == token
            && match outline.text(token + 1) {
                "(" => is_in_capitals(name) || declaration.body.is_none(),
                next => next == ";",
            }
        {
            let what = Lost::PossibleKernel { name: name.to_owned() };
            found.push(Loss { span: Some(span), ..Loss::new(what, Side::Device, Cause::NotFound) });
        }
    }
    found
}
