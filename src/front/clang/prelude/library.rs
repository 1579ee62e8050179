//! Cuts the prelude's headers into sections, and chooses those that a file needs.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Extent, INTRINSICS, Needs};
use crate::front::c_tokens::words;

const ANNOTATIONS: &str = include_str!("annotations.h");

/// Words that are too common to say that a file needs a section.
const COMMON_WORDS: &str = "auto block bool break case char class const constexpr decltype default \
    define device double else endif enum explicit extern false float for friend height ifdef \
    inline int lane line long namespace operation operator order private public read real return \
    scope short signed single size sizeof static static_cast std step struct system template this \
    true typedef typename union unsigned using value void volatile while width write __asm__ \
    __attribute__ __typeof__ __VA_ARGS__ __builtin_choose_expr __is_integral __builtin_inff \
    __builtin_memcpy __is_arithmetic __is_pointer __is_floating_point";

pub(super) struct Library {
    sections: Vec<Section>,
    /// The sections from this one on are the annotations.
    first_annotation: usize,
    /// The section that each word asks for.
    providers: FxHashMap<&'static str, usize>,
}

/// The text of the chosen sections.
#[derive(Default)]
pub(super) struct Chosen {
    pub declarations: String,
    /// These come last, since their macros would upset the C library's headers.
    pub annotations: String,
}

/// A piece of a header, with the marks on its first lines.
#[derive(Default)]
struct Section {
    text: &'static str,
    always: bool,
    only: bool,
    by_name: bool,
    kernels_only: bool,
    names: Vec<&'static str>,
    headers: Vec<&'static str>,
    /// The earlier sections that it uses.
    needs: Vec<usize>,
}

impl Section {
    /// `source` is what follows a `//@`.
    fn read(source: &'static str) -> Section {
        let mut lines = source.split_inclusive('\n');
        let first = lines.next().map_or(0, str::len);
        let more: usize = lines.take_while(|line| line.starts_with("//+")).map(str::len).sum();
        let (marks, text) = source.split_at(first + more);
        let mut section = Section { text, ..Section::default() };
        for mark in marks.split_whitespace() {
            match mark {
                "//+" => {}
                "always" => section.always = true,
                "only" => section.only = true,
                "by-name" => section.by_name = true,
                "kernels-only" => section.kernels_only = true,
                _ => match mark.strip_prefix('<').and_then(|it| it.strip_suffix('>')) {
                    Some(header) => section.headers.push(header),
                    None => section.names.push(mark),
                },
            }
        }
        section
    }

    /// Whether only its marks ask for it, and not the words that it holds.
    fn is_exclusive(&self) -> bool {
        self.only || !self.headers.is_empty()
    }

    fn is_in(&self, extent: Extent) -> bool {
        let is_optional = self.is_exclusive() || self.by_name || self.kernels_only;
        self.always || (extent == Extent::Full && !is_optional)
    }
}

fn sections(header: &'static str) -> impl Iterator<Item = Section> {
    header.split("\n//@").skip(1).map(Section::read)
}

impl Library {
    pub fn new(headers: &[&'static str]) -> Library {
        let mut all: Vec<Section> = headers.iter().flat_map(|header| sections(header)).collect();
        let first_annotation = all.len();
        all.extend(sections(ANNOTATIONS));
        let mut library =
            Library { sections: Vec::new(), first_annotation, providers: FxHashMap::default() };
        let mut seen: FxHashSet<&str> = COMMON_WORDS.split(' ').chain(words(INTRINSICS)).collect();
        for (index, mut section) in all.into_iter().enumerate() {
            let held: FxHashSet<&str> = words(section.text).filter(|word| word.len() > 2).collect();
            if !section.always {
                section.needs = held.iter().flat_map(|word| library.providers_of(word)).collect();
            }
            if !section.is_exclusive() {
                let new = held.into_iter().filter(|word| seen.insert(word));
                library.providers.extend(new.map(|word| (word, index)));
            }
            library.providers.extend(section.names.iter().map(|&name| (name, index)));
            library.sections.push(section);
        }
        library
    }

    pub fn holds(&self, text: &str) -> bool {
        self.sections.iter().any(|section| section.text.contains(text))
    }

    pub fn words(&self) -> impl Iterator<Item = &'static str> {
        self.sections.iter().flat_map(|section| words(section.text))
    }

    pub fn provides(&self, word: &str) -> bool {
        self.providers_of(word).next().is_some()
    }

    pub fn has_section_for(&self, header: &str) -> bool {
        self.sections.iter().any(|section| section.headers.contains(&header))
    }

    /// The sections for the word itself, and for its pattern with `#`.
    fn providers_of(&self, word: &str) -> impl Iterator<Item = usize> + use<> {
        let mut stem = word.chars();
        stem.next_back();
        let pattern = format!("{}#", stem.as_str());
        let exact = self.providers.get(word).copied();
        exact.into_iter().chain(self.providers.get(pattern.as_str()).copied())
    }

    pub fn choose(&self, needs: &Needs, extent: Extent) -> Chosen {
        let mut is_chosen = Vec::new();
        for section in &self.sections {
            let is_included = section.headers.iter().any(|&header| needs.headers.contains(header));
            is_chosen.push(is_included || section.is_in(extent));
        }
        for index in needs.words.iter().flat_map(|word| self.providers_of(word)) {
            is_chosen[index] = !(needs.is_program && self.sections[index].kernels_only);
        }
        // A real toolkit leaves those names to the user.
        for index in needs.outer_names.iter().flat_map(|word| self.providers_of(word)) {
            is_chosen[index] &= !self.sections[index].kernels_only;
        }
        // A section needs only earlier ones, so one pass backwards finds them all.
        for (index, section) in self.sections.iter().enumerate().rev() {
            if is_chosen[index] {
                for &need in &section.needs {
                    is_chosen[need] |= !self.sections[need].kernels_only;
                }
            }
        }
        let mut chosen = Chosen::default();
        for (index, section) in self.sections.iter().enumerate() {
            if is_chosen[index] {
                let is_annotation = index >= self.first_annotation;
                let text =
                    if is_annotation { &mut chosen.annotations } else { &mut chosen.declarations };
                text.extend([section.text, "\n"]);
            }
        }
        chosen
    }
}
