//! Respells what the real compiler reads in one way and our clang in another, so that it means what
//! it does to nvcc or to hipcc.

use std::ops::Range;

use super::edits::Edits;
use crate::base::source::FileId;
use crate::front::c_tokens::{Kind, Token, has_launch, tokens};
use crate::front::clang::files::Files;
use crate::front::clang::invoke::ErrorKind;
use crate::front::clang::prelude::hip;

/// The macros that tell nvcc from clang, each with one that is defined exactly if nvcc defines it.
/// Clang's own headers need the true ones, so they cannot simply be defined and undefined.
const COMPILER_MACROS: [(&str, &str); 11] = [
    ("__NVCC__", "__CUDACC__"),
    ("__clang__", "__RF_NO__"),
    ("__CUDA__", "__RF_NO_"),
    ("__NVPTX__", "__RF_NO__"),
    ("__PTX__", "__RF_NO"),
    ("__llvm__", "__RF_NO_"),
    ("__clang_major__", "__RF_NO__"),
    ("__clang_minor__", "__RF_NO__"),
    ("__clang_patchlevel__", "__RF_NO__"),
    ("__clang_version__", "__RF_NO__"),
    ("__LITTLE_ENDIAN__", "__RF_NO__"),
];

/// The version of the host's compiler, which is GCC 11.4 to the user's files. The system's headers
/// must still see the old one that clang claims, or they would use what only GCC has.
const HOST_COMPILER: [(&str, &str); 4] = [
    ("__GNUC__", "__RF_GCC"),
    ("__GNUG__", "__RF_GCC"),
    ("__GNUC_MINOR__", "__RF_GCC_MINOR"),
    ("__GNUC_PATCHLEVEL__", "__RF_GCC_PATCH"),
];

/// Likewise for hipcc, which is another release of clang and optimises by default.
const HIPCC_MACROS: [(&str, &str); 2] =
    [("__clang_major__", "__RF_HIPCC_CLANG"), ("__OPTIMIZE__", "__RF_HIP")];

/// How the names of the headers of NVIDIA's template libraries start. They must know of clang.
const LIBRARIES: [&str; 4] = ["cub/", "thrust/", "cuda/", "nv/"];

/// How the names of some built-in functions and attributes start that clang has and GCC lacks.
const CLANGS_OWN: &str = "__builtin_addc __builtin_align_ __builtin_amdgcn __builtin_bitreverse \
    __builtin_debugtrap __builtin_elementwise __builtin_memcpy_inline __builtin_nontemporal \
    __builtin_readcyclecounter __builtin_reduce_ __builtin_rotate __builtin_subc \
    __builtin_unpredictable __c11_ __hip __nvvm __opencl __scoped_ address_space convergent \
    diagnose_if enable_if ext_vector_type nodebug noduplicate optnone overloadable";

const MEMORY_SPACES: [&str; 4] = ["__shared__", "__device__", "__constant__", "__managed__"];

/// A use of `__has_builtin` or its kin.
pub(super) struct FeatureTest<'a> {
    pub test: &'a str,
    pub name: Token<'a>,
}

/// Those in the conditions of a text.
pub(super) fn feature_tests(text: &str) -> impl Iterator<Item = FeatureTest<'_>> {
    let is_condition =
        |it: &Token| it.directive().is_some_and(|it| matches!(it.name, "if" | "elif"));
    tokens(text).filter(is_condition).flat_map(|line| {
        let (parts, mut found) = (Vec::from_iter(tokens(&line.text[1..])), Vec::new());
        for [test, _, name, closer] in parts.array_windows() {
            let kinds = ["builtin", "attribute", "cpp_attribute", "feature", "extension"];
            if test.text.strip_prefix("__has_").is_some_and(|it| kinds.contains(&it))
                && name.kind == Kind::Word
                && closer.text == ")"
            {
                let name = Token { start: line.start + 1 + name.start, ..*name };
                found.push(FeatureTest { test: test.text, name });
            }
        }
        found
    })
}

pub(super) fn is_clangs_own(name: &str) -> bool {
    name == "__builtin_assume" || CLANGS_OWN.split(' ').any(|start| name.starts_with(start))
}

/// Makes the directives of a file take nvcc for the compiler, and respells its late `alignas` and
/// the brackets of its launches.
pub(super) fn pose_as_nvcc(files: &Files, file: FileId) -> Option<Edits> {
    let (text, mut edits) = (files.text(file), None);
    let mut all = COMPILER_MACROS.iter().chain(&HOST_COMPILER);
    let may_ask = text.contains("__has_") || all.any(|(name, _)| text.contains(name));
    if !(may_ask || text.contains("alignas") || has_launch(text)) || is_library(files, file) {
        return None;
    }
    for range in spaced_chevrons(text, 0) {
        let edits: &mut Edits = edits.get_or_insert_default();
        edits.replace(range.clone(), text[range.start..=range.start].repeat(3));
    }
    for range in late_alignments(text, 0) {
        let edits: &mut Edits = edits.get_or_insert_default();
        edits.replace(range, "_Alignas".to_owned());
    }
    for FeatureTest { name, .. } in feature_tests(text).filter(|it| is_clangs_own(it.name.text)) {
        let edits: &mut Edits = edits.get_or_insert_default();
        edits.replace(name.range(), "__RF_NO".to_owned());
    }
    let mut respell = |table: &[(&str, &str)], word: &str, start: usize| {
        if let Some((_, other)) = table.iter().find(|(name, _)| *name == word) {
            let edits: &mut Edits = edits.get_or_insert_default();
            edits.replace(start..start + word.len(), (*other).to_owned());
        }
    };
    for token in tokens(text) {
        respell(&HOST_COMPILER, token.text, token.start);
        if token.kind == Kind::Directive {
            for word in tokens(&token.text[1..]) {
                for table in [&COMPILER_MACROS[..], &HOST_COMPILER] {
                    respell(table, word.text, token.start + 1 + word.start);
                }
            }
        }
    }
    edits
}

/// Whether clang or the prelude defines it only because HIP is compiled as CUDA.
pub(super) fn is_cudas_macro(name: &str) -> bool {
    ["__CUDA", "__NVCC_", "__NVPTX", "CUDART_"].iter().any(|start| name.starts_with(start))
        || ["__PTX__", "CUDA_VERSION", "CUDA_DOUBLE_MATH_FUNCTIONS"].contains(&name)
}

/// Hides CUDA's macros from a file of HIP, and shows it AMD's built-in functions. Each macro gets a
/// name of its own, since HIP code often defines `__CUDA_ARCH__` for itself.
pub(super) fn pose_as_hipcc(files: &Files, file: FileId) -> Edits {
    let (text, mut edits) = (files.text(file), Edits::default());
    if is_library(files, file) {
        return edits;
    }
    for range in spaced_chevrons(text, 0) {
        edits.replace(range.clone(), text[range.start..=range.start].repeat(3));
    }
    for range in late_alignments(text, 0) {
        edits.replace(range, "_Alignas".to_owned());
    }
    for FeatureTest { name, .. } in feature_tests(text).filter(|it| is_modelled_amd(it.name.text)) {
        edits.replace(name.range(), "__builtin_expect".to_owned());
    }
    for token in tokens(text) {
        let parts = match token.kind {
            Kind::Directive => {
                let start = token.start + 1;
                tokens(&token.text[1..]).map(|it| Token { start: start + it.start, ..it }).collect()
            }
            _ => vec![token],
        };
        for word in parts {
            if is_cudas_macro(word.text) {
                edits.replace(word.range(), format!("__RF_OWN_{}", word.text));
            } else if let Some((_, other)) = HIPCC_MACROS.iter().find(|it| it.0 == word.text) {
                edits.replace(word.range(), (*other).to_owned());
            }
        }
    }
    edits
}

/// Whether it is a built-in function that hipcc has, and for which the prelude stands in.
pub(super) fn is_modelled_amd(name: &str) -> bool {
    (name.starts_with("__builtin_amdgcn") || name.starts_with("__hip_atomic"))
        && hip::declares(name)
}

/// Each `alignas` after a memory space, as in `__shared__ alignas(16) int a[4]`. Clang takes only
/// C's keyword there. `text` lies at `start` in its file.
fn late_alignments(text: &str, start: usize) -> Vec<Range<usize>> {
    let (mut found, mut previous) = (Vec::new(), "");
    for token in tokens(text) {
        if token.kind == Kind::Directive && start == 0 {
            found.extend(late_alignments(&token.text[1..], token.start + 1));
        } else if token.text == "alignas" && MEMORY_SPACES.contains(&previous) {
            found.push(start + token.start..start + token.end());
        }
        previous = token.text;
    }
    found
}

/// The brackets of launches that have blanks in them, as in `k << <1, 64 >> > (a)`. `text` lies at
/// `start` in its file.
fn spaced_chevrons(text: &str, start: usize) -> Vec<Range<usize>> {
    let (mut found, all) = (Vec::new(), Vec::from_iter(tokens(text)));
    for directive in all.iter().filter(|it| it.kind == Kind::Directive && start == 0) {
        found.extend(spaced_chevrons(&directive.text[1..], directive.start + 1));
    }
    // How deep in round brackets it is, inside a launch's sizes.
    let mut depth = None;
    for [before, a, b, c, after] in all.array_windows() {
        let are = |sign| [a, b, c].iter().all(|it| it.text == sign);
        depth = match (depth, a.text) {
            (None, _) if are("<") && before.text != "operator" => Some(0_usize),
            (Some(0), _) if are(">") && after.text == "(" => None,
            (Some(open), "(" | ")") => {
                depth = if a.text == "(" { Some(open + 1) } else { open.checked_sub(1) };
                continue;
            }
            _ => continue,
        };
        found.extend((c.end() - a.start > 3).then_some(start + a.start..start + c.end()));
    }
    found
}

pub(super) fn is_library(files: &Files, file: FileId) -> bool {
    let is_included = |start: &&str| files.included.iter().any(|name| name.starts_with(start));
    let is_in = |start: &str| files.path(file).to_string_lossy().contains(&format!("/{start}"));
    file != files.main() && LIBRARIES.into_iter().filter(is_included).any(is_in)
}

/// Edits the line of one of clang's errors. False if that is no cure for it.
pub(super) fn respell(error: &ErrorKind, text: &str, offset: usize, edits: &mut Edits) -> bool {
    if *error == ErrorKind::MisplacedUnroll {
        return replace_new(edits, unroll_pragmas(text));
    }
    if *error == ErrorKind::UnknownLane && text.contains("cl_qcom_extra_vector_types") {
        return replace_new(edits, Vec::from_iter(upper_lane(text, offset)));
    }
    let start = text[..offset].rfind('\n').map_or(0, |end| end + 1);
    let line = text[start..].lines().next().unwrap_or("");
    if *error == ErrorKind::SizedExternShared
        && let Some([keyword, name]) = single_extern(line)
    {
        // It lies at the start of the dynamic shared memory, as an array's first element does.
        let in_text = |token: Token| start + token.start..start + token.end();
        let opening = (in_text(keyword), format!("auto &{} = *({{ extern", name.text));
        let closing = (in_text(name), format!("{0}[]; {0}; }})", name.text));
        return replace_new(edits, vec![opening, closing]);
    }
    let (ranges, replacement) = match error {
        ErrorKind::UnescapedRegister => (register_signs(line), "%%"),
        ErrorKind::QualifiedLocal => (needless_qualifier(line), ""),
        ErrorKind::SizedExternShared => (first_extent(line, offset - start), ""),
        _ => return false,
    };
    let in_text =
        |range: Range<usize>| (start + range.start..start + range.end, replacement.to_owned());
    replace_new(edits, ranges.into_iter().map(in_text).collect())
}

/// False if all of these ranges have been edited before.
fn replace_new(edits: &mut Edits, mut all: Vec<(Range<usize>, String)>) -> bool {
    all.retain(|(range, _)| !edits.covers(range));
    let has_new = !all.is_empty();
    for (range, replacement) in all {
        edits.replace(range, replacement);
    }
    has_new
}

/// Qualcomm calls the lanes from 16 to 31 `sg` to `sv`. `offset` is at one, or at the dot before it.
fn upper_lane(text: &str, offset: usize) -> Option<(Range<usize>, String)> {
    let dot = text.get(..=offset)?.rfind('.')?;
    let name = tokens(&text[dot + 1..]).next()?;
    let &[b's', letter @ b'g'..=b'v'] = name.text.as_bytes() else { return None };
    Some((dot + 1 + name.start..dot + 1 + name.end(), format!("hi.s{:x}", letter - b'g')))
}

/// They change nothing that we read.
fn unroll_pragmas(text: &str) -> Vec<(Range<usize>, String)> {
    let is_unroll = |token: &Token| {
        token.directive().is_some_and(|it| {
            it.name == "pragma" && it.rest.trim_start_matches("no").starts_with("unroll")
        })
    };
    tokens(text).filter(is_unroll).map(|token| (token.range(), String::new())).collect()
}

/// Each single `%` before a name, such as that of `%laneid` in inline assembly.
fn register_signs(line: &str) -> Vec<Range<usize>> {
    let mut signs = Vec::new();
    for string in tokens(line).filter(|token| token.text.starts_with('"')) {
        for (at, _) in string.text.match_indices('%') {
            let letters =
                string.text.bytes().skip(at + 1).take_while(u8::is_ascii_alphabetic).count();
            if letters > 1 && !string.text[..at].ends_with('%') {
                signs.push(string.start + at..string.start + at + 1);
            }
        }
    }
    signs
}

/// What the first brackets after a column hold, as the `64` of `extern __shared__ int s[64];`.
fn first_extent(line: &str, column: usize) -> Vec<Range<usize>> {
    let (mut open, mut depth) = (0, 0);
    for token in tokens(line).filter(|token| token.start >= column) {
        match token.text {
            "[" if depth == 0 => (open, depth) = (token.end(), 1),
            "[" => depth += 1,
            "]" if depth == 1 && open < token.start => {
                return Vec::from_iter(Some(open..token.start));
            }
            "]" if depth > 1 => depth -= 1,
            "]" | ";" | "," if depth <= 1 => break,
            _ => {}
        }
    }
    Vec::new()
}

/// The first word and the name in `extern __shared__ Tiles s;`, which declares no array.
fn single_extern(line: &str) -> Option<[Token<'_>; 2]> {
    let all: Vec<Token> = tokens(line).collect();
    match all[..] {
        [keyword, .., name, end]
            if (keyword.text, name.kind, end.text) == ("extern", Kind::Word, ";")
                && all.iter().filter(|it| it.text == ";").count() == 1 =>
        {
            Some([keyword, name])
        }
        _ => None,
    }
}

/// The first word of `__device__ __shared__`.
fn needless_qualifier(line: &str) -> Vec<Range<usize>> {
    let pairs = tokens(line).zip(tokens(line).skip(1));
    pairs
        .filter(|(a, b)| (a.text, b.text) == ("__device__", "__shared__"))
        .map(|(a, _)| a.range())
        .collect()
}
