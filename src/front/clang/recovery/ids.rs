//! Gives `threadIdx` and its kin the types that they have for nvcc, where they are used whole.
//!
//! The prelude gives them types of their own, which show which dimensions a kernel reads. Overloads
//! and templates would choose by those.

use super::edits::Edits;
use super::macros::Macros;
use super::outline::Outline;
use crate::front::c_tokens::tokens;

fn real_type(name: &str) -> Option<&'static str> {
    match name {
        "threadIdx" | "blockIdx" => Some("uint3"),
        "blockDim" | "gridDim" => Some("dim3"),
        _ => None,
    }
}

pub(super) fn respell(text: &str, macros: &Macros, edits: &mut Edits) {
    let mut pairs = tokens(text).zip(tokens(text).skip(1));
    if !pairs.any(|(id, next)| real_type(id.text).is_some() && next.text != ".") {
        return;
    }
    let outline = Outline::new(text);
    for (at, id) in outline.tokens.iter().enumerate().skip(1) {
        let Some(ty) = real_type(id.text).filter(|_| is_whole_value(&outline, at)) else {
            continue;
        };
        let Some(function) = outline.declaration_at(at).filter(|it| it.body.is_some()) else {
            continue;
        };
        let is_on_device = macros.marks_device(&macros.expand(outline.pieces(function.head())));
        // A parameter or a local variable may have the name.
        let is_declared = function.range.clone().any(|it| {
            outline.text(it + 1) == id.text
                && (matches!(outline.text(it), "&" | "dim3" | "uint3" | "int" | "unsigned"))
        });
        let mut openers = (function.range.start + 1..at)
            .filter(|&it| outline.text(it) == "(" && outline.after(it) > at);
        let is_for_macro = openers.any(|it| macros.is_defined(outline.text(it - 1)));
        if is_on_device && !is_declared && !is_for_macro {
            edits.replace(id.range(), format!("({ty}){}", id.text));
        }
    }
}

fn is_whole_value(outline: &Outline, at: usize) -> bool {
    matches!(outline.text(at - 1), "=" | "(" | "," | "?" | ":" | "return")
        && matches!(outline.text(at + 1), ";" | ")" | "," | ":")
        && outline.text(at.saturating_sub(2)) != ":"
}
