//! What the macros of the user's files and options may expand to, as bags of words.
//!
//! Every `#define` counts, whatever condition it stands under. Once a macro that pastes is in the
//! bag, so is each word of the unit that can be put together from the bag's words. The macros of
//! system headers are not seen: they cannot name the user's kernels and variables.

use std::collections::BTreeSet;
use std::ops::Bound;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::front::c_tokens::{Kind, tokens, words};
use crate::front::clang::files::Files;
use crate::front::llvm::Language;

const DEVICE_KEYWORDS: [&str; 3] = ["__global__", "__device__", "__constant__"];

#[derive(Debug)]
pub(super) struct Macros {
    language: Language,
    /// For each name, what follows it in each of its definitions.
    definitions: FxHashMap<String, Vec<String>>,
    /// The words that matter if they are pasted together. Empty if no macro pastes.
    vocabulary: BTreeSet<String>,
    /// The words that follow a `~`.
    destructors: FxHashSet<String>,
}

/// The words and the numbers of a text.
fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let numbers = tokens(text).filter(|token| token.kind == Kind::Number).map(|token| token.text);
    words(text).chain(numbers)
}

impl Macros {
    /// `defines` are the options, as `NAME=VALUE`.
    pub fn new(language: Language, files: &Files, defines: &[String]) -> Macros {
        let options: Vec<String> = defines.iter().map(|it| it.replacen('=', " ", 1)).collect();
        let mut lines: Vec<&str> = options.iter().map(String::as_str).collect();
        for file in files.ids() {
            let directives = tokens(files.text(file)).filter_map(|token| token.directive());
            lines.extend(directives.filter(|it| it.name == "define").map(|it| it.rest));
        }
        let mut definitions = FxHashMap::<String, Vec<String>>::default();
        for line in &lines {
            if let Some(name) = tokens(line).next() {
                let rest = line[name.end()..].to_owned();
                definitions.entry(name.text.to_owned()).or_default().push(rest);
            }
        }
        let mut vocabulary = BTreeSet::new();
        if lines.iter().any(|line| line.contains("##")) {
            let all: FxHashSet<&str> = files.ids().flat_map(|it| words(files.text(it))).collect();
            vocabulary.extend(all.into_iter().chain(DEVICE_KEYWORDS).map(str::to_owned));
        }
        let after_tilde = files.ids().flat_map(|file| files.text(file).split('~').skip(1));
        let destructors =
            after_tilde.filter_map(|rest| Some(tokens(rest).next()?.text.to_owned())).collect();
        Macros { language, definitions, vocabulary, destructors }
    }

    pub fn has_destructor(&self, class: &str) -> bool {
        self.destructors.contains(class)
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.definitions.contains_key(name)
    }

    /// The parameters and the body of each definition of a name.
    pub fn bodies(&self, name: &str) -> &[String] {
        self.definitions.get(name).map_or(&[], Vec::as_slice)
    }

    /// Whether some expanded words hold the keyword of a kernel.
    pub fn marks_kernel(&self, words: &FxHashSet<String>) -> bool {
        match self.language {
            Language::Cuda => words.contains("__global__"),
            Language::OpenCl => words.contains("__kernel") || words.contains("kernel"),
        }
    }

    /// The same for any code or data of the device.
    pub fn marks_device(&self, words: &FxHashSet<String>) -> bool {
        self.language == Language::OpenCl || DEVICE_KEYWORDS.iter().any(|&it| words.contains(it))
    }

    pub fn makes_template(&self, name: &str) -> bool {
        self.bodies(name).iter().any(|body| words(body).any(|word| word == "template"))
    }

    /// The words of a text, and of the macros that it uses, directly or not.
    pub fn expanded_words(&self, text: &str) -> FxHashSet<String> {
        self.expand(pieces(text).collect())
    }

    /// The same for some words and numbers.
    pub fn expand<'a>(&'a self, mut pending: Vec<&'a str>) -> FxHashSet<String> {
        let (mut found, mut pastes) = (FxHashSet::default(), false);
        while !pending.is_empty() {
            while let Some(word) = pending.pop() {
                if found.insert(word) {
                    for body in self.bodies(word) {
                        pastes |= body.contains("##");
                        pending.extend(pieces(body));
                    }
                }
            }
            if pastes {
                pending = self.pasted(&found);
            }
        }
        found.into_iter().map(str::to_owned).collect()
    }

    /// The further words of the vocabulary that can be put together from these.
    fn pasted(&self, parts: &FxHashSet<&str>) -> Vec<&str> {
        let (mut found, mut seen, mut starts) = (Vec::new(), FxHashSet::default(), Vec::new());
        starts.push(String::new());
        while let Some(start) = starts.pop() {
            for part in self.continuations(&start, parts) {
                let longer = format!("{start}{part}");
                let from = (Bound::Included(longer.as_str()), Bound::Unbounded);
                let Some(next) = self.vocabulary.range::<str, _>(from).next() else { continue };
                if next.starts_with(&longer) && seen.insert(longer.clone()) {
                    if *next == longer && !parts.contains(next.as_str()) {
                        found.push(next.as_str());
                    }
                    starts.push(longer);
                }
            }
        }
        found
    }

    /// The parts that may follow the start of a word. Those of a whole unit are many, and few words
    /// have one start, so it is quicker to look at these.
    fn continuations<'p>(&self, start: &str, parts: &FxHashSet<&'p str>) -> Vec<&'p str> {
        let words = self.vocabulary.range::<str, _>((Bound::Included(start), Bound::Unbounded));
        let most = parts.len() / 4;
        let rests = Vec::from_iter(words.map_while(|it| it.strip_prefix(start)).take(most + 1));
        if rests.len() > most {
            return parts.iter().copied().collect();
        }
        let heads = rests.iter().flat_map(|it| (1..=it.len()).filter_map(|end| it.get(..end)));
        heads.filter_map(|head| parts.get(head).copied()).collect()
    }
}
