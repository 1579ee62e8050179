//! Keeps the instance of a template that a statement uses, when the statement is cut.
//!
//! ```text
//! k<float, N><<<1, 64, 0, ctx.stream()>>>(a);    -->    ((void)&k<float, N>, __racefree_gap(0));
//! ```
//!
//! The launch is still lost, so the kernel is checked for any. If clang refuses the address too, as
//! it does where an argument is left to be deduced, the plain gap takes its place.

use super::outline::Outline;
use super::survey::Survey;
use crate::base::source::Span;
use crate::front::c_tokens::Kind;

/// A cut that has kept an instance.
#[derive(Clone, Debug)]
pub(super) struct Salvaged {
    pub span: Span,
    /// What takes its place if that does not compile.
    pub plain: String,
}

pub(super) struct Instance {
    /// The template's, with no namespace.
    pub name: String,
    pub text: String,
}

/// The instance that a statement starts by launching or calling, if it uses no other of that
/// template.
pub(super) fn instance(survey: &Survey, statement: &str) -> Option<Instance> {
    let outline = Outline::new(statement);
    let is_in_name = |&at: &usize| outline.tokens[at].kind == Kind::Word || outline.text(at) == ":";
    let open = (0..outline.tokens.len()).take_while(is_in_name).count();
    let name = outline.text(open.checked_sub(1)?);
    let is_one_name = (1..open).all(|at| [at - 1, at].iter().any(|&it| outline.text(it) == ":"));
    if outline.text(open) != "<" || !is_one_name {
        return None;
    }
    let (mut depth, mut close) = (1, open);
    while depth > 0 {
        close = outline.after(close);
        let token = outline.tokens.get(close)?.text;
        depth += i32::from(token == "<") - i32::from(token == ">");
    }
    let (text, rest) = statement.split_at(outline.tokens[close].end());
    let arguments = &statement[outline.tokens[open].start..];
    let is_whole = matches!(outline.text(close + 1), "<" | "(")
        && !["//", "/*", "#", "\\"].iter().any(|it| text.contains(it))
        && !rest.is_empty()
        && !survey.macros.is_defined(name)
        && !survey.macros.expanded_words(arguments).contains(name)
        && survey.has_plain_parameters(name);
    is_whole.then(|| Instance { name: name.to_owned(), text: text.replace(['\r', '\n'], " ") })
}

impl Survey<'_> {
    /// Whether a name is one template with no default argument and no pack. A call could deduce
    /// something else for those than its address gets.
    fn has_plain_parameters(&self, name: &str) -> bool {
        let named = self.declared.iter().filter(|it| it.names.iter().any(|own| own == name));
        let (mut definitions, mut is_plain) = (0, true);
        for declared in named {
            let (outline, declaration) = (self.outline(declared), &declared.declaration);
            let head = declaration.range.start..declaration.parameters.unwrap_or_default();
            definitions += usize::from(declaration.body.is_some());
            is_plain &= outline.text(head.start) == "template"
                && !head.is_empty()
                && head.map(|at| outline.text(at)).all(|it| !it.starts_with(['=', '.']));
        }
        definitions == 1 && is_plain
    }
}
