//! Guesses which names a piece of C++ declares, and lists the declarations of a unit.
//!
//! A name too many only costs precision: its uses are cut as well.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::macros::Macros;
use super::outline::{Declaration, Outline};
use crate::base::source::{FileId, Span};
use crate::front::c_tokens::Kind;

/// A statement that starts with one of these declares nothing.
const NOT_DECLARING: [&str; 8] =
    ["return", "else", "do", "throw", "delete", "goto", "case", "template"];

/// The words before a function's name that are no type of its own, and say nothing of the device.
const QUALIFIERS: [&str; 10] = [
    "static", "inline", "extern", "const", "unsigned", "long", "virtual", "template", "typename",
    "__host__",
];

/// A declaration outside function bodies.
pub(super) struct Declared {
    pub span: Span,
    pub declaration: Declaration,
    /// An operator's is `operator` with its symbols.
    pub names: Vec<String>,
}

impl Declared {
    pub fn new(file: FileId, outline: &Outline, declaration: Declaration) -> Declared {
        let bytes = outline.bytes(&declaration.range);
        let span = Span { file, start: bytes.start as u32, end: bytes.end as u32 };
        Declared { span, names: names(outline, &declaration), declaration }
    }

    pub fn all(file: FileId, outline: &Outline) -> Vec<Declared> {
        outline.declarations().into_iter().map(|it| Declared::new(file, outline, it)).collect()
    }

    pub fn is_function(&self) -> bool {
        self.declaration.parameters.is_some()
    }

    pub fn is_member(&self) -> bool {
        self.declaration.class.is_some()
    }

    pub fn declares(&self, name: &str) -> bool {
        self.names.iter().any(|own| own == name)
    }

    pub fn head_words(&self, outline: &Outline, macros: &Macros) -> FxHashSet<String> {
        macros.expand(outline.pieces(self.declaration.head()))
    }

    pub fn words(&self, outline: &Outline, macros: &Macros) -> FxHashSet<String> {
        macros.expand(outline.pieces(self.declaration.range.clone()))
    }
}

fn names(outline: &Outline, declaration: &Declaration) -> Vec<String> {
    let mut range = declaration.range.clone();
    if outline.text(range.start) == "template" {
        if outline.text(range.start + 1) != "<" {
            // An explicit instantiation.
            return Vec::new();
        }
        range.start = outline.after_angles(range.start + 1, range.end);
    }
    if let Some(name) =
        pointer_to_function(outline, range.clone()).filter(|_| declaration.body.is_none())
    {
        return vec![name.to_owned()];
    }
    let Some(parameters) = declaration.parameters else {
        return declarators(outline, range).into_iter().map(str::to_owned).collect();
    };
    if let Some(keyword) = (range.start..parameters).find(|&at| outline.text(at) == "operator") {
        return vec![(keyword..parameters).map(|at| outline.text(at)).collect()];
    }
    let mut found = Vec::from_iter(outline.name(declaration).map(|at| outline.text(at)));
    // As in `struct ALIGNED(8) S {};`.
    if declaration.body.is_none() && outline.text(outline.after(parameters) + 1) == "{" {
        found.push(outline.text(outline.after(parameters)));
    }
    found.into_iter().map(str::to_owned).collect()
}

/// The name in `void (*name)(int)`, which looks like a function's declaration.
fn pointer_to_function<'a>(outline: &Outline<'a>, range: Range<usize>) -> Option<&'a str> {
    let open = range
        .take_while(|&at| !matches!(outline.text(at), "{" | "="))
        .find(|&at| outline.text(at) == "(")?;
    let is_pointer =
        matches!(outline.text(open + 1), "*" | "&") && outline.text(outline.after(open)) == "(";
    outline.words(open..outline.after(open)).find(|&word| is_pointer && word != "const")
}

/// The variables, types and enumerators that a statement or a declaration introduces.
pub(super) fn declarators<'a>(outline: &Outline<'a>, range: Range<usize>) -> Vec<&'a str> {
    let first = outline.text(range.start);
    if range.is_empty() || NOT_DECLARING.contains(&first) {
        return Vec::new();
    }
    if first == "using" && outline.text(range.start + 2) != "=" {
        let is_directive = outline.text(range.start + 1) == "namespace";
        return Vec::from_iter(outline.words(range).last().filter(|_| !is_directive));
    }
    let (mut found, mut at) = (Vec::new(), range.start);
    let (mut has_type, mut in_value, mut is_enum) = (false, false, false);
    while at < range.end {
        let (here, text) = (at, outline.text(at));
        let before = if here > range.start { outline.text(here - 1) } else { "" };
        at = outline.after(at);
        let is_word = outline.tokens[here].kind == Kind::Word;
        match text {
            "{" if is_enum => found.extend(enumerators(outline, here)),
            "," if !found.is_empty() => in_value = false,
            _ if in_value => {}
            ":" if before == ":" || outline.text(at) == ":" => {}
            "=" | ":" => in_value = true,
            // A structured binding.
            "[" if has_type && matches!(before, "auto" | "&") => {
                found.extend(outline.words(here..at.min(range.end)));
            }
            "enum" => (has_type, is_enum) = (true, true),
            "." | "-" | "+" | "<" | ">" | "?" | "|" | "/" | "%" => break,
            _ if is_word => {
                if outline.text(at) == "<" {
                    at = outline.after_angles(at, range.end);
                }
                let next = outline.text(at);
                let is_ended = at >= range.end
                    || matches!(next, "=" | ";" | "," | "[" | "{" | "(")
                    || (next == ":" && outline.text(at + 1) != ":");
                let is_keyword = matches!(text, "auto" | "decltype" | "alignas" | "final")
                    || text.starts_with("__");
                let is_class = matches!(before, "struct" | "class" | "union") && next == "final";
                if has_type && before != ":" && !is_keyword && (is_ended || is_class) {
                    found.push(text);
                }
                has_type = true;
            }
            _ => {}
        }
    }
    found
}

/// The same for a statement that is the use of a macro, such as `DECLARE(n);`.
pub(super) fn declarators_of_macro<'a>(
    statement: &Outline<'a>,
    macros: &'a Macros,
) -> Vec<&'a str> {
    let (mut arguments, mut at) = (Vec::new(), 2);
    while at < statement.after(1).min(statement.tokens.len()) {
        if at == 2 || statement.text(at - 1) == "," {
            arguments.push(statement.text(at));
        }
        at = statement.after(at);
    }
    let mut found = Vec::new();
    for definition in macros.bodies(statement.text(0)) {
        let body = Outline::new(definition);
        let mut start = if definition.starts_with('(') { body.after(0) } else { 0 };
        let parameters: Vec<&str> = body.words(0..start).collect();
        while start < body.tokens.len() {
            let end = body.after_statement(start, body.tokens.len());
            for name in declarators(&body, start..end) {
                match parameters.iter().position(|&parameter| parameter == name) {
                    Some(index) => found.extend(arguments.get(index)),
                    None => found.push(name),
                }
            }
            start = end.max(start + 1);
        }
    }
    found
}

fn enumerators<'a>(outline: &Outline<'a>, brace: usize) -> impl Iterator<Item = &'a str> {
    let inside = brace + 1..outline.after(brace).saturating_sub(1);
    inside.filter(|&at| matches!(outline.text(at - 1), "{" | ",")).map(|at| outline.text(at))
}

/// Whether a function is the host's beyond doubt: before its name there is one type, and no other
/// word that could be a missing macro for `__device__`.
pub(super) fn is_plainly_host(outline: &Outline, macros: &Macros, function: &Declaration) -> bool {
    let Some(name) = outline.name(function) else { return false };
    let words = macros.expand(outline.pieces(function.range.start..name + 1));
    if macros.marks_device(&words) || words.contains("constexpr") {
        return false;
    }
    let (mut types, mut at) = (0, function.range.start);
    while at <= name {
        let text = outline.text(at);
        let is_qualified = at > 0 && outline.text(at - 1) == ":";
        if outline.tokens[at].kind == Kind::Word && !is_qualified && !QUALIFIERS.contains(&text) {
            types += 1;
        }
        at = if text == "<" { outline.after_angles(at, name) } else { outline.after(at) }
            .max(at + 1);
    }
    // The name itself counts too.
    types <= 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declarations_are_told_from_expressions() {
        for (text, names) in [
            ("const int n = f(a, b), *p, q[4];", "n p q"),
            ("std::vector<std::pair<a, b>> v(8);", "v"),
            ("auto &[x, y] = pair;", "x y"),
            ("struct Traits<int> : public Base { int m; };", "Traits"),
            ("enum Size { SMALL = 1, LARGE };", "Size SMALL LARGE"),
            ("using lib::min;", "min"),
            ("using Index = lib::Index;", "Index"),
            ("*p = n, m = 2;", ""),
            ("CHECK(f(n));", ""),
            ("in >> n;", ""),
            ("p->n = 1;", ""),
            ("k<<<a, b>>>(c);", ""),
        ] {
            let outline = Outline::new(text);
            assert_eq!(declarators(&outline, 0..outline.tokens.len()).join(" "), names, "{text}");
        }
    }
}
