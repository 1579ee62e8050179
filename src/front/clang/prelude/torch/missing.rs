//! Finds the operations that a unit calls and the model lacks.
//!
//! PyTorch has thousands. Cutting a call of one would take the variable that it declares with it,
//! and then the launch. So each is declared with no body, as giving a tensor. The reader of host code
//! takes it for unknown code, whose result may be any of its arguments. If it gives something else,
//! its uses do not compile, and are cut after all.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::front::c_tokens::{Kind, Token, tokens, words};
use crate::front::clang::files::Files;

#[derive(Default)]
pub(super) struct Missing<'a> {
    /// Whatever class they are called on. A method too many does no harm.
    pub methods: BTreeSet<&'a str>,
    pub functions: BTreeSet<&'a str>,
}

impl<'a> Missing<'a> {
    /// `model` has the words that the model uses.
    pub fn find(files: &'a Files, model: &FxHashSet<String>) -> Self {
        let (mut missing, mut own) = (Missing::default(), FxHashSet::default());
        let mut in_macros = FxHashSet::default();
        for file in files.ids() {
            let all: Vec<Token> = tokens(files.text(file)).collect();
            for (at, token) in all.iter().enumerate() {
                let before = |count: usize| at.checked_sub(count).map_or("", |it| all[it].text);
                let is_call = all.get(at + 1).is_some_and(|it| it.text == "(");
                let is_new = token.kind == Kind::Word
                    && token.text.starts_with(|c: char| c.is_ascii_lowercase() || c == '_')
                    && !model.contains(token.text);
                match (before(3), before(2), before(1)) {
                    _ if token.kind == Kind::Directive => in_macros.extend(words(token.text)),
                    _ if !is_new => {}
                    (_, _, ".") | (_, "-", ">") => {
                        missing.methods.extend(is_call.then_some(token.text))
                    }
                    ("at" | "torch", ":", ":") if is_call => {
                        _ = missing.functions.insert(token.text)
                    }
                    // The program may have a function of that name, whose calls must stay its own.
                    _ => _ = own.insert(token.text),
                }
            }
        }
        missing.methods.retain(|name| !in_macros.contains(name));
        missing.functions.retain(|name| !own.contains(name) && !in_macros.contains(name));
        missing
    }
}
