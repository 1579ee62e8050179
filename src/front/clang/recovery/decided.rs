//! Finds the host code whose meaning a missing header may have decided, although it compiles.

use super::conditionals::Conditional;
use super::declared::Declared;
use crate::base::source::Span;
use crate::front::c_tokens::{Kind, tokens, words};
use rustc_hash::FxHashSet;

use super::survey::{Survey, holds};

/// Words that a parenthesis may follow in an expression, and that need no header of the user's.
const NOT_FUNCTIONS: &str = "alignof begin bool char decltype declval double end float forward int long \
    move noexcept sizeof swap true_type unsigned void";

impl Survey<'_> {
    /// The words of the host's functions whose launches may depend on how these conditionals go.
    pub fn decided_by(&self, conditionals: &[Conditional]) -> FxHashSet<String> {
        let (mut found, mut decided) = (FxHashSet::default(), FxHashSet::<String>::default());
        let mut changing = Vec::new();
        for &Conditional { span, .. } in conditionals {
            let text = self.files.sources.text(span);
            for directive in tokens(text).filter_map(|token| token.directive()) {
                let name = words(directive.rest).next().filter(|_| directive.name == "define");
                decided.extend(name.map(str::to_owned));
            }
            // An arm that only calls, as to print, changes no value. What it calls may launch.
            if tokens(text).any(|token| matches!(token.text, "=" | "return")) {
                changing.push(span);
            }
            if self.host_declarations().any(|function| holds(function.span, span)) {
                found.extend(self.macros.expanded_words(text));
            }
        }
        found.extend(self.depending_on(decided, &changing));
        found
    }

    /// The words of the host's functions whose launches may depend on whether a call compiles, where
    /// `may_be_missing` holds of the function that is called. Clang takes such a call for false, and
    /// likewise a template's mention of a member that was `cut`.
    pub fn decided_by_overloads(
        &self,
        cut: &[Span],
        may_be_missing: impl Fn(&str) -> bool,
    ) -> FxHashSet<String> {
        let mut decided = FxHashSet::default();
        let lost = self.declared.iter().filter(|it| it.is_member() && cut.contains(&it.span));
        let lost: Vec<&str> = lost.flat_map(|it| &it.names).map(String::as_str).collect();
        for declared in
            self.declared.iter().filter(|it| !self.is_device_only(it) && !cut.contains(&it.span))
        {
            let (outline, declaration) = (self.outline(declared), &declared.declaration);
            let end = declaration.members.unwrap_or(declaration.head().end);
            let is_missing_call = |at: usize| {
                let name = outline.text(at);
                outline.tokens[at].kind == Kind::Word
                    && outline.text(at + 1) == "("
                    && !matches!(outline.text(at - 1), "." | ">")
                    && !NOT_FUNCTIONS.split(' ').any(|it| it == name)
                    && !self.declares(name)
                    && may_be_missing(name)
            };
            let mut tests =
                (declaration.range.start..end).filter(|&at| outline.text(at) == "decltype");
            if outline.text(declaration.range.start) == "template"
                && (outline.words(declaration.range.start..end).any(|word| lost.contains(&word))
                    || tests
                        .any(|at| (at + 2..outline.after(at + 1).min(end)).any(is_missing_call)))
            {
                decided.extend(declared.names.iter().cloned());
                let is_class = |it: &&Declared| {
                    it.declaration.members.is_some() && holds(it.span, declared.span)
                };
                decided
                    .extend(self.declared.iter().filter(is_class).flat_map(|it| it.names.clone()));
            }
        }
        if decided.is_empty() { decided } else { self.depending_on(decided, &[]) }
    }

    /// The words of the host's declarations that meet one of some spans, or that use one of some
    /// names, directly or not.
    fn depending_on(&self, mut decided: FxHashSet<String>, changing: &[Span]) -> FxHashSet<String> {
        let mut found = FxHashSet::default();
        let mut pending: Vec<_> = self
            .host_declarations()
            .map(|it| (it, it.words(self.outline(it), self.macros)))
            .collect();
        loop {
            let is_decided = |(it, words): &mut (&Declared, FxHashSet<String>)| {
                changing.iter().any(|&span| holds(span, it.span) || holds(it.span, span))
                    || !words.is_disjoint(&decided)
            };
            let next: Vec<_> = pending.extract_if(.., is_decided).collect();
            if next.is_empty() {
                return found;
            }
            for (declared, words) in next {
                decided.extend(declared.names.iter().cloned());
                found.extend(words);
            }
        }
    }

    fn host_declarations(&self) -> impl Iterator<Item = &Declared> {
        self.declared
            .iter()
            .filter(|it| it.declaration.members.is_none() && !self.is_device_only(it))
    }
}
