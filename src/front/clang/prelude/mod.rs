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
//! it holds. So a file that says `make_uchar4` gets the section that pastes that name together, and
//! the one with the macro that does the pasting, and none for the other vector types.
//!
//! The headers are trusted: they say what each function of the toolkit does. A name whose section
//! is wrongly left out is an error, and the file is then compiled again with [`Extent::Full`].

pub(super) mod hip;
mod library;
mod standard;
mod target;
pub(super) mod torch;

use std::fmt::Write;
use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use super::files::Files;
use super::invoke::toolkit;
use crate::base::settings::Input;
use crate::front::c_tokens::{Kind, has_launch, tested_words, tokens, words};
use crate::front::llvm::Language;
use library::Library;

const INTRINSICS: &str = include_str!("intrinsics.h");

static CUDA: LazyLock<Library> = LazyLock::new(|| {
    Library::new(&[
        include_str!("cuda.h"),
        include_str!("math.h"),
        include_str!("texture.h"),
        include_str!("runtime.h"),
        include_str!("host_libraries.h"),
        include_str!("half.h"),
        include_str!("libraries.h"),
        include_str!("atomic.h"),
        include_str!("copies.h"),
        include_str!("ptx.h"),
        include_str!("groups.h"),
        include_str!("runtime_rest.h"),
    ])
});
static OPENCL: LazyLock<Library> = LazyLock::new(|| Library::new(&[include_str!("opencl.h")]));

/// The toolkit's headers that have no section to themselves, since their names ask for what they
/// declare.
const ALWAYS_DECLARED: &str = "cuda.h cuda_runtime.h cuda_runtime_api.h cuda_profiler_api.h \
    device_launch_parameters.h device_functions.h device_types.h device_atomic_functions.h \
    driver_types.h driver_functions.h builtin_types.h host_defines.h vector_types.h \
    vector_functions.h math_functions.h math_constants.h texture_types.h texture_fetch_functions.h \
    surface_types.h surface_functions.h channel_descriptor.h sm_20_atomic_functions.h \
    sm_20_intrinsics.h sm_30_intrinsics.h sm_32_intrinsics.h sm_35_intrinsics.h \
    sm_60_atomic_functions.h sm_61_intrinsics.h curand_kernel.h curand_mtgp32_kernel.h racefree.h";

/// How the names of some libraries' headers start, and the sections that those need.
const LIBRARY_NEEDS: [(&str, &str); 3] = [
    ("cu", "library_types.h"),
    ("cub/", TEMPLATE_LIBRARY_NEEDS),
    ("thrust/", TEMPLATE_LIBRARY_NEEDS),
];
const TEMPLATE_LIBRARY_NEEDS: &str = "cccl cuda_fp16.h cuda_bf16.h cuda_fp8.h cooperative_groups.h";

/// What nvcc includes unasked.
const IMPLICIT_HEADERS: &[&str] = &[
    "assert.h", "ctype.h", "limits.h", "stdint.h", "stdlib.h", "string.h", "stdio.h", "time.h",
    "math.h",
];

/// How the names of those headers' macros start, and how they end.
const IMPLICIT_STARTS: &str = "BUFSIZ CHAR_ CLOCK EOF EXIT_ FD_ FP_ HUGE_VAL INFINITY INT_ LLONG_ \
    LONG_ MATH_ERR MAXFLOAT M_ NAN PIPE_BUF PTHREAD_ SEEK_ SHRT_ TIME_UTC UINT_ ULONG_ WORD_BIT \
    ADJ_ L_ctermid L_cuserid L_tmpnam MAX_CANON MAX_INPUT MOD_ NFDBITS NL_ NZERO P_tmpdir RENAME_ \
    SNAN STA_ TIMER_ABSTIME WNOHANG _GLIBCXX _POSIX _STD _MATH_H \
    __GLIBC __USE_ __WORDSIZE alloca offsetof std";
const IMPLICIT_ENDS: &str = "_MAX _MIN _ENDIAN BYTE_ORDER";

/// Parts of the names of the special mathematical functions in C++17.
const SPECIAL_FUNCTIONS: &str = "bessel beta ellint expint hermite laguerre legendre neumann zeta";

/// How much to declare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Extent {
    /// The sections that the file asks for.
    Needed,
    /// All but those marked `by-name` or tied to a header, and the C library too.
    Full,
}

/// What a translation unit mentions.
pub(super) struct Needs {
    language: Language,
    words: FxHashSet<String>,
    headers: FxHashSet<String>,
    /// The words outside all brackets that name no function, as those of classes and variables.
    outer_names: FxHashSet<String>,
    /// It has host code, and so was written for a real toolkit.
    is_program: bool,
    uses_system_headers: bool,
    is_hip: bool,
    pub has_long_double: bool,
}

impl Needs {
    pub fn new(language: Language, files: &Files, input: &Input) -> Needs {
        let (mut found, mut has_long_double, mut tests_library) =
            (FxHashSet::default(), false, false);
        let defines = input.defines.iter().map(String::as_str);
        for text in files.ids().map(|file| files.text(file)).chain(defines) {
            let mut previous = "";
            for word in words(text) {
                has_long_double |=
                    matches!((previous, word), ("long", "double") | ("double", "long"));
                found.insert(word);
                previous = word;
            }
            tests_library |= tested_words(text).any(may_be_implicit);
            if has_launch(text) {
                found.insert("<<<");
            }
        }
        let mut headers: FxHashSet<String> = files.included.iter().cloned().collect();
        let has_torch = language == Language::Cuda && headers.iter().any(|it| torch::replaces(it));
        if has_torch {
            headers.extend(torch::NEEDS.map(str::to_owned));
        }
        let mut all_words: FxHashSet<String> = found.iter().map(|&it| it.to_owned()).collect();
        if input.is_hip {
            headers.extend(
                files.included.iter().filter_map(|it| Some(hip::cuda_header(it)?.to_owned())),
            );
            all_words.extend(found.iter().filter_map(|it| hip::cuda_name(it)));
        }
        Needs {
            language,
            is_hip: input.is_hip,
            is_program: found.contains("<<<") || found.contains("main"),
            words: all_words,
            outer_names: files.ids().flat_map(|file| outer_names(files.text(file))).collect(),
            headers,
            has_long_double,
            uses_system_headers: tests_library
                || has_torch
                || files.not_local.iter().any(|name| !replaces(language, name)),
        }
    }

    /// Adds what the toolkit's libraries include of the headers that the prelude replaces.
    pub fn expect_libraries(&mut self) {
        for (start, needed) in LIBRARY_NEEDS {
            let is_its = |name: &String| name.starts_with(start) && !replaces(Language::Cuda, name);
            if self.headers.iter().any(is_its) {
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

    pub fn mentions_part(&self, part: &str) -> bool {
        self.words.iter().any(|word| word.contains(part))
    }

    /// A header that we cannot see into may need anything.
    pub fn first_extent(&self) -> Extent {
        if self.uses_system_headers || self.is_hip || self.language == Language::OpenCl {
            Extent::Full
        } else {
            Extent::Needed
        }
    }

    pub fn prelude(&self, extent: Extent, input: &Input) -> String {
        let is_cuda = self.language == Language::Cuda;
        let library: &Library = if is_cuda { &CUDA } else { &OPENCL };
        let chosen = library.choose(self, extent);
        let mut text = settings(input) + &target::macros(self.language, input);
        text = text + INTRINSICS + &chosen.declarations;
        if self.is_hip {
            text += hip::DECLARATIONS;
            let mut twins =
                Vec::from_iter(self.words.iter().filter_map(|it| Some((it, hip::cuda_name(it)?))));
            twins.sort();
            for (own, other) in twins {
                let _ = writeln!(text, "#define {own} {other}");
            }
        }
        // The user's macros come late, so that one called `T` or `N` leaves our templates alone.
        for define in &input.defines {
            let line = define.lines().next().unwrap_or("");
            let (name, value) = line.split_once('=').unwrap_or((line, "1"));
            let _ = writeln!(text, "#define {name} {value}\n");
        }
        text += "#if defined(NDEBUG) && defined(assert)\n\
            #undef assert\n#define assert(...) ((void)0)\n#endif\n";
        if is_cuda && extent == Extent::Full && input.pointer_bits != Some(32) {
            // They take libstdc++ longer to declare than all the rest, so its guard skips them.
            if !SPECIAL_FUNCTIONS.split(' ').any(|part| self.mentions_part(part)) {
                text += "#define _GLIBCXX_BITS_SPECFUN_H\n";
            }
            for header in IMPLICIT_HEADERS {
                let _ =
                    writeln!(text, "#if __has_include(<{header}>)\n#include <{header}>\n#endif");
            }
        }
        text + &chosen.annotations
    }
}

fn outer_names(text: &str) -> Vec<String> {
    let (mut found, mut depth, mut all) = (Vec::new(), 0, tokens(text).peekable());
    while let Some(token) = all.next() {
        match token.text {
            "(" | "{" => depth += 1,
            ")" | "}" => depth -= 1,
            _ if depth == 0
                && token.kind == Kind::Word
                && all.peek().is_some_and(|it| it.text != "(") =>
            {
                found.push(token.text.to_owned());
            }
            _ => {}
        }
    }
    found
}

/// A file that only tests such a macro would compile without its header, and mean something else.
fn may_be_implicit(name: &str) -> bool {
    IMPLICIT_STARTS.split(' ').any(|start| name.starts_with(start))
        || IMPLICIT_ENDS.split(' ').any(|end| name.ends_with(end))
}

/// The `#include` lines for the names that a unit takes from `std`.
pub(super) fn standard_headers(files: &Files) -> String {
    let uses = files.ids().flat_map(|file| files.text(file).split("std::").skip(1));
    let names: FxHashSet<&str> = uses.filter_map(|rest| Some(tokens(rest).next()?.text)).collect();
    standard::includes(|name| names.contains(name))
}

/// Whether the stand-ins for the toolkit's headers have a word.
pub(super) fn names(word: &str) -> bool {
    CUDA.provides(word)
}

/// Whether a stand-in for one of the toolkit's headers defines a macro.
pub(super) fn defines(name: &str) -> bool {
    CUDA.holds(&format!("#define {name} "))
}

/// The macros through which options reach the sections.
fn settings(input: &Input) -> String {
    let mut text = format!("#define __RF_WARP_SIZE {}\n", input.sub_group_size.unwrap_or(32));
    if input.only_requires {
        text += "#define __RF_ONLY_REQUIRES\n";
    }
    text
}

/// Whether the prelude takes the place of a header.
pub(super) fn replaces(language: Language, header: &str) -> bool {
    if language != Language::Cuda {
        return header == "racefree.h";
    }
    // Only what synchronises needs a model. The rest of libcu++ is better read than stood in for.
    let is_plain = header.starts_with("cuda/std/")
        && !header.ends_with("atomic")
        && !header.ends_with("barrier");
    ALWAYS_DECLARED.split(' ').any(|name| name == header)
        || (CUDA.has_section_for(header) && !(is_plain && toolkit::has(header)))
        || torch::replaces(header)
        || is_of_hip(header)
}

/// Whether the prelude takes the place of a header only in HIP.
pub(super) fn is_of_hip(header: &str) -> bool {
    hip::cuda_header(header).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::source::SourceMap;

    fn prelude(text: &str) -> String {
        let (mut sources, input) = (SourceMap::default(), Input::default());
        let main = sources.add("k.cu", text.as_bytes());
        let files = Files::scan(&mut sources, main, &[], &[], &|_| false);
        Needs::new(Language::Cuda, &files, &input).prelude(Extent::Needed, &input)
    }

    #[test]
    fn a_plain_kernel_gets_a_short_prelude() {
        let text = prelude(
            "__global__ void k(const float *a, int size) { for (unsigned value = 0;;) return; }",
        );
        assert!(text.contains("threadIdx") && text.len() < INTRINSICS.len() + 4_600, "{text}");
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
