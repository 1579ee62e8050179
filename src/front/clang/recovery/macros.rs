//! What the macros of the user's files may expand to, as bags of words.
//!
//! Every `#define` counts, whatever condition it stands under. A word that a macro pastes together
//! is not seen, and nor is a macro from the command line or from a system header.

use rustc_hash::FxHashSet;

use crate::front::c_tokens::{tokens, words};
use crate::front::clang::files::Files;
use crate::front::llvm::Language;

#[derive(Clone, Debug)]
pub(super) struct Macros {
    definitions: Vec<Definition>,
    /// The keywords that mark a kernel, and the macros that hold one.
    kernel_words: FxHashSet<String>,
    /// The same for any code or data of the device.
    device_words: FxHashSet<String>,
}

#[derive(Clone, Debug)]
struct Definition {
    name: String,
    /// Those of its parameters and of its body.
    words: Vec<String>,
}

impl Macros {
    pub fn new(language: Language, files: &Files) -> Macros {
        let mut definitions = Vec::new();
        for file in files.ids() {
            for directive in tokens(files.text(file)).filter_map(|token| token.directive()) {
                let mut words = words(directive.rest).map(str::to_owned);
                if directive.name == "define"
                    && let Some(name) = words.next()
                {
                    definitions.push(Definition { name, words: words.collect() });
                }
            }
        }
        let kernel: &[&str] = match language {
            Language::Cuda => &["__global__"],
            Language::OpenCl => &["__kernel", "kernel"],
        };
        Macros {
            kernel_words: with_macros(kernel, &definitions),
            device_words: with_macros(&["__global__", "__device__", "__constant__"], &definitions),
            definitions,
        }
    }

    pub fn marks_kernel(&self, word: &str) -> bool {
        self.kernel_words.contains(word)
    }

    pub fn marks_device(&self, word: &str) -> bool {
        self.device_words.contains(word)
    }

    pub fn makes_template(&self, name: &str) -> bool {
        self.words_of(name).any(|word| word == "template")
    }

    fn words_of(&self, name: &str) -> impl Iterator<Item = &str> {
        let own = self.definitions.iter().filter(move |definition| definition.name == name);
        own.flat_map(|definition| &definition.words).map(String::as_str)
    }

    /// The words of a text, and of the macros that it uses, directly or not.
    pub fn expanded_words(&self, text: &str) -> FxHashSet<String> {
        let (mut found, mut pending) = (FxHashSet::default(), words(text).collect::<Vec<_>>());
        while let Some(word) = pending.pop() {
            if found.insert(word.to_owned()) {
                pending.extend(self.words_of(word));
            }
        }
        found
    }
}

/// Some keywords, and each macro that holds one, directly or not.
fn with_macros(keywords: &[&str], definitions: &[Definition]) -> FxHashSet<String> {
    let mut found: FxHashSet<String> = keywords.iter().map(|&word| word.to_owned()).collect();
    loop {
        let before = found.len();
        for Definition { name, words } in definitions {
            if words.iter().any(|word| found.contains(word)) {
                found.insert(name.clone());
            }
        }
        if found.len() == before {
            return found;
        }
    }
}
