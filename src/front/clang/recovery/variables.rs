//! What the text says of the device's variables, and the device's LLVM IR does not.

use rustc_hash::FxHashSet;

use super::Recovery;
use super::dialect::is_library;
use super::outline::Outline;
use super::survey::Survey;
use crate::front::c_tokens::{Kind, tokens};
use crate::front::clang::files::Files;

/// Bags of words, so each may hold a name too many.
#[derive(Default)]
pub(crate) struct HostMentions {
    /// All that host functions name. They may write such a variable.
    pub named: FxHashSet<String>,
    /// What those functions name that ask for the address of a variable on the device.
    pub addressed: FxHashSet<String>,
    /// The words of each of their statements that assigns, if the unit has managed variables.
    pub assignments: Vec<FxHashSet<String>>,
}

impl Recovery {
    /// The words of each declaration of a `mutable` member.
    pub fn mutable_members(&self, files: &Files) -> FxHashSet<String> {
        let mut found = FxHashSet::default();
        if !files.ids().any(|file| files.text(file).contains("mutable")) {
            return found;
        }
        for file in files.ids() {
            let mut statement = Vec::new();
            for token in tokens(files.text(file)) {
                if token.kind == Kind::Word {
                    statement.push(token.text);
                } else if matches!(token.text, ";" | "}") {
                    let words = self.macros.expand(statement.clone());
                    let is_mutable = words.contains("mutable");
                    // The braces of `mutable int a{}, b;` end nothing.
                    if token.text == ";" || !is_mutable {
                        statement.clear();
                    }
                    if is_mutable {
                        found.extend(words);
                    }
                }
            }
        }
        found
    }

    /// A built-in function of which a template asks whether it takes some arguments. The prelude's
    /// take more types than NVIDIA's.
    pub fn tested_built_in(&self, files: &Files) -> Option<String> {
        let own = files.ids().filter(|&file| !is_library(files, file)).map(|file| files.text(file));
        own.filter(|text| text.contains("decltype")).find_map(|text| {
            let outline = Outline::new(text);
            let templates = outline
                .declarations()
                .into_iter()
                .filter(|it| outline.text(it.range.start) == "template");
            let mut heads =
                templates.flat_map(|it| it.range.start..it.members.unwrap_or(it.head().end));
            heads.find_map(|at| {
                let name = outline.text(at + 2);
                let is_built_in = name.starts_with("atomic") || name.starts_with("__");
                (outline.text(at) == "decltype" && is_built_in && outline.text(at + 3) == "(")
                    .then(|| name.to_owned())
            })
        })
    }

    /// Whether code has a word, or uses a macro that has it.
    pub fn is_used(&self, files: &Files, word: &str) -> bool {
        let all = files.ids().flat_map(|file| tokens(files.text(file)));
        let pieces = all.filter(|it| matches!(it.kind, Kind::Word | Kind::Number));
        self.macros.expand(pieces.map(|it| it.text).collect()).contains(word)
    }

    pub fn host_mentions(&self, files: &Files) -> HostMentions {
        let (survey, mut found) = (Survey::new(files, &self.macros), HostMentions::default());
        let has_managed = files.ids().any(|file| files.text(file).contains("__managed__"));
        // A function that wraps the call passes the question on to its callers.
        let mut asking = FxHashSet::from_iter(
            ["cudaGetSymbolAddress", "hipGetSymbolAddress"].map(str::to_owned),
        );
        for function in survey.host_functions() {
            let outline = &survey.outlines[&function.span.file];
            let words = function.words(outline, &self.macros);
            if !words.is_disjoint(&asking) {
                asking.extend(function.names.iter().cloned());
                found.addressed.extend(words.iter().cloned());
            }
            found.named.extend(words);
            let text = files.sources.text(function.span);
            let assignments = text.split(';').filter(|it| has_managed && it.contains('='));
            found.assignments.extend(assignments.map(|it| self.macros.expanded_words(it)));
        }
        found
    }
}
