//! The declarations that clang reads before the user's file.
//!
//! Parsing them all would take longer than the rest of a typical run, so the headers here are cut
//! into sections, and a file gets those that it needs. A section starts at a line `//@`, which
//! lines `//+` continue, with any of:
//!
//! - `always`;
//! - a name that the section pastes together, where `#` stands for any last character;
//! - `<header>`: the section is for files that include this header, and for no others;
//! - `only`: nothing but the names and headers on this line asks for it;
//! - `by-name` and `kernels-only`: see [`Extent`].
//!
//! Any other word asks for the first section that holds it, and a section asks for the words that
//! it holds.

use std::fmt::Write;
use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::files::Files;
use super::tokens::words;
use crate::base::settings::Input;
use crate::front::llvm::Language;

const INTRINSICS: &str = include_str!("intrinsics.h");
const ANNOTATIONS: &str = include_str!("annotations.h");

static CUDA: LazyLock<Library> = LazyLock::new(|| {
    Library::new(&[
        include_str!("cuda.h"),
        include_str!("math.h"),
        include_str!("texture.h"),
        include_str!("runtime.h"),
        include_str!("host_libraries.h"),
        include_str!("half.h"),
        include_str!("libraries.h"),
        include_str!("groups.h"),
    ])
});
static OPENCL: LazyLock<Library> = LazyLock::new(|| Library::new(&[include_str!("opencl.h")]));

/// The toolkit's headers that have no section to themselves, since their names ask for what they
/// declare.
const ALWAYS_DECLARED: &str = "cuda.h cuda_runtime.h cuda_runtime_api.h cuda_profiler_api.h device_launch_parameters.h \
    device_functions.h device_types.h device_atomic_functions.h driver_types.h driver_functions.h builtin_types.h \
    host_defines.h vector_types.h vector_functions.h math_functions.h math_constants.h texture_types.h \
    texture_fetch_functions.h surface_types.h surface_functions.h channel_descriptor.h sm_20_atomic_functions.h \
    sm_20_intrinsics.h sm_30_intrinsics.h sm_32_intrinsics.h sm_35_intrinsics.h sm_60_atomic_functions.h \
    sm_61_intrinsics.h curand_kernel.h curand_mtgp32_kernel.h racefree.h";

/// How the names of some libraries' headers start, and the sections that those need.
const LIBRARY_NEEDS: [(&str, &str); 3] = [
    ("cu", "library_types.h"),
    ("cub/", TEMPLATE_LIBRARY_NEEDS),
    ("thrust/", TEMPLATE_LIBRARY_NEEDS),
];
const TEMPLATE_LIBRARY_NEEDS: &str = "cccl cuda_fp16.h cuda_bf16.h cuda_fp8.h cooperative_groups.h";

/// What nvcc includes unasked.
const IMPLICIT_HEADERS: &[&str] =
    &["assert.h", "limits.h", "stdint.h", "stdlib.h", "string.h", "stdio.h", "time.h", "math.h"];

/// Words that are too common to say that a file needs a section.
const COMMON_WORDS: &str = "auto block bool break case char class const constexpr decltype default define device \
    double else endif enum explicit extern false float for friend height ifdef inline int lane line long namespace \
    operation operator order private public read real return scope short signed single size sizeof static static_cast \
    std step struct system template this true typedef typename union unsigned using value void volatile while width \
    write __asm__ __attribute__ __typeof__ __VA_ARGS__ __builtin_choose_expr __is_integral __builtin_inff";

/// How much to declare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Extent {
    /// The sections that the file asks for.
    Needed,
    /// All but those marked `by-name` or tied to a header, and the C library too.
    Full,
}

struct Section {
    marks: Vec<&'static str>,
    text: &'static str,
    needs: Vec<usize>,
}

struct Library {
    sections: Vec<Section>,
    /// The sections from this one on are the annotations, whose macros would upset the C library's
    /// headers.
    first_annotation: usize,
    providers: FxHashMap<&'static str, usize>,
}

impl Section {
    fn has(&self, mark: &str) -> bool {
        self.marks.contains(&mark)
    }

    fn headers(&self) -> impl Iterator<Item = &'static str> {
        self.marks.iter().filter_map(|mark| mark.strip_prefix('<')?.strip_suffix('>'))
    }

    fn is_exclusive(&self) -> bool {
        self.has("only") || self.headers().next().is_some()
    }
}

fn sections(header: &'static str) -> impl Iterator<Item = Section> {
    header.split("\n//@").skip(1).map(|section| {
        let marked = |line: &(usize, &str)| line.0 == 0 || line.1.starts_with("//+");
        let length = section
            .split_inclusive('\n')
            .enumerate()
            .take_while(marked)
            .map(|line| line.1.len())
            .sum();
        let (marks, text) = section.split_at(length);
        Section {
            marks: marks.split_whitespace().filter(|&mark| mark != "//+").collect(),
            text,
            needs: Vec::new(),
        }
    })
}

impl Library {
    fn new(headers: &[&'static str]) -> Library {
        let mut all: Vec<Section> = headers.iter().flat_map(|header| sections(header)).collect();
        let first_annotation = all.len();
        all.extend(sections(ANNOTATIONS));
        let mut library =
            Library { sections: Vec::new(), first_annotation, providers: FxHashMap::default() };
        let mut seen: FxHashSet<&str> = COMMON_WORDS.split(' ').chain(words(INTRINSICS)).collect();
        for (index, mut section) in all.into_iter().enumerate() {
            let held: FxHashSet<&str> = words(section.text).filter(|word| word.len() > 2).collect();
            if !section.has("always") {
                section.needs = held.iter().flat_map(|word| library.providers_of(word)).collect();
            }
            if !section.is_exclusive() {
                let new = held.into_iter().filter(|word| seen.insert(word));
                library.providers.extend(new.map(|word| (word, index)));
            }
            let is_flag =
                |mark: &&&str| ["always", "only", "by-name", "kernels-only"].contains(mark);
            library.providers.extend(
                section.marks.iter().filter(|mark| !is_flag(mark)).map(|&mark| (mark, index)),
            );
            library.sections.push(section);
        }
        library
    }

    fn providers_of(&self, word: &str) -> impl Iterator<Item = usize> + use<> {
        let mut letters = word.chars();
        letters.next_back();
        let pattern = [letters.as_str(), "#"].concat();
        [self.providers.get(word).copied(), self.providers.get(pattern.as_str()).copied()]
            .into_iter()
            .flatten()
    }

    fn choose(&self, needs: &Needs, extent: Extent) -> Vec<bool> {
        let mut chosen: Vec<bool> = (self.sections.iter())
            .map(|section| {
                let optional =
                    section.is_exclusive() || section.has("by-name") || section.has("kernels-only");
                let included = section.headers().any(|header| needs.headers.contains(header));
                section.has("always") || included || (extent == Extent::Full && !optional)
            })
            .collect();
        for index in needs.words.iter().flat_map(|word| self.providers_of(word)) {
            chosen[index] = !(needs.is_program && self.sections[index].has("kernels-only"));
        }
        for index in (0..chosen.len()).rev() {
            if chosen[index] {
                let wanted = self.sections[index]
                    .needs
                    .iter()
                    .filter(|&&need| !self.sections[need].has("kernels-only"));
                wanted.for_each(|&need| chosen[need] = true);
            }
        }
        chosen
    }
}

/// What a translation unit mentions.
pub(super) struct Needs {
    language: Language,
    words: FxHashSet<String>,
    headers: FxHashSet<String>,
    /// It has host code, and so was written for a real toolkit.
    is_program: bool,
    uses_system_headers: bool,
}

impl Needs {
    pub fn new(language: Language, files: &Files, input: &Input) -> Needs {
        let texts = || {
            files.ids().map(|file| files.text(file)).chain(input.defines.iter().map(String::as_str))
        };
        let mut found: FxHashSet<&str> = texts().flat_map(words).collect();
        found.extend(texts().any(|text| text.contains("<<<")).then_some("<<<"));
        Needs {
            language,
            is_program: found.contains("<<<") || found.contains("main"),
            words: found.into_iter().map(str::to_owned).collect(),
            headers: files.included.iter().cloned().collect(),
            uses_system_headers: files.not_local.iter().any(|name| !replaces(language, name)),
        }
    }

    /// Adds what the toolkit's libraries include of the headers that the prelude replaces.
    pub fn expect_libraries(&mut self) {
        for (start, needed) in LIBRARY_NEEDS {
            if self
                .headers
                .iter()
                .any(|header| header.starts_with(start) && !replaces(Language::Cuda, header))
            {
                self.headers.extend(needed.split(' ').map(str::to_owned));
            }
        }
    }

    /// The toolkit's headers whose names the prelude declares.
    pub fn replaced(&self) -> impl Iterator<Item = &str> {
        let included =
            self.headers.iter().map(String::as_str).filter(|name| replaces(Language::Cuda, name));
        ALWAYS_DECLARED.split(' ').chain(included).chain(["cooperative_groups/memcpy_async.h"])
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.words.contains(word)
    }

    /// A header that we cannot see into may need anything.
    pub fn first_extent(&self) -> Extent {
        if self.uses_system_headers || self.language == Language::OpenCl {
            Extent::Full
        } else {
            Extent::Needed
        }
    }

    pub fn prelude(&self, extent: Extent, input: &Input) -> String {
        let cuda = self.language == Language::Cuda;
        let library: &Library = if cuda { &CUDA } else { &OPENCL };
        let chosen = library.choose(self, extent);
        let text_of = |range: std::ops::Range<usize>| -> String {
            range
                .filter(|&index| chosen[index])
                .flat_map(|index| [library.sections[index].text, "\n"])
                .collect()
        };
        let mut text = settings(input) + INTRINSICS + &text_of(0..library.first_annotation);
        // The user's macros come late, so that one called `T` or `N` leaves our templates alone.
        for define in &input.defines {
            let line = define.lines().next().unwrap_or("");
            let (name, value) = line.split_once('=').unwrap_or((line, "1"));
            let _ = writeln!(text, "#define {name} {value}\n");
        }
        if cuda && extent == Extent::Full && input.pointer_bits != Some(32) {
            for header in IMPLICIT_HEADERS {
                let _ =
                    writeln!(text, "#if __has_include(<{header}>)\n#include <{header}>\n#endif");
            }
        }
        text + &text_of(library.first_annotation..chosen.len())
    }
}

/// The macros through which options reach the sections.
fn settings(input: &Input) -> String {
    let mut text = format!("#define __RF_WARP_SIZE {}\n", input.sub_group_size.unwrap_or(32));
    if input.only_requires {
        text += "#define __RF_ONLY_REQUIRES\n";
    }
    let digits: String =
        input.arch.iter().flat_map(|arch| arch.chars()).filter(char::is_ascii_digit).collect();
    if !digits.is_empty() {
        let _ = writeln!(
            text,
            "#ifdef __CUDA_ARCH__\n#undef __CUDA_ARCH__\n#define __CUDA_ARCH__ {digits}0\n#endif"
        );
    }
    text
}

/// Whether the prelude takes the place of a header.
pub(super) fn replaces(language: Language, header: &str) -> bool {
    if language != Language::Cuda {
        return header == "racefree.h";
    }
    let has_section =
        || CUDA.sections.iter().any(|section| section.headers().any(|name| name == header));
    ALWAYS_DECLARED.split(' ').any(|name| name == header) || has_section()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::source::SourceMap;

    fn prelude(text: &str) -> String {
        let (mut sources, input) = (SourceMap::default(), Input::default());
        let main = sources.add("k.cu", text.as_bytes());
        Needs::new(Language::Cuda, &Files::scan(&mut sources, main, &[], &[], &|_| false), &input)
            .prelude(Extent::Needed, &input)
    }

    #[test]
    fn a_plain_kernel_gets_a_short_prelude() {
        let text = prelude(
            "__global__ void k(const float *a, int size) { for (unsigned value = 0;;) return; }",
        );
        assert!(text.contains("threadIdx") && text.len() < INTRINSICS.len() + 4_000, "{text}");
    }

    #[test]
    fn a_name_brings_its_section_and_what_that_needs() {
        let text = prelude("make_uchar4");
        assert!(text.contains("__RF_VECTORS(uchar") && text.contains("#define __RF_VECTORS"));
        assert!(!text.contains("__RF_VECTORS(double"));
    }

    #[test]
    fn half_is_free_for_programs_that_do_not_include_its_header() {
        assert!(!prelude("half __half").contains("__RF_NARROW"));
        assert!(prelude("#include <cuda_fp16.h>").contains("__RF_NARROW"));
    }
}
