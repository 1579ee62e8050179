//! Respells what nvcc accepts and clang does not, with no change of meaning.

use std::ops::Range;

use super::edits::Edits;
use crate::front::c_tokens::tokens;
use crate::front::clang::invoke::ErrorKind;

/// Edits the line of one of clang's errors. False if that is no cure for it.
pub(super) fn respell(error: &ErrorKind, text: &str, offset: usize, edits: &mut Edits) -> bool {
    let start = text[..offset].rfind('\n').map_or(0, |end| end + 1);
    let line = text[start..].lines().next().unwrap_or("");
    let (ranges, replacement) = match error {
        ErrorKind::UnescapedRegister => (register_signs(line), "%%"),
        ErrorKind::QualifiedLocal => (needless_qualifier(line), ""),
        _ => return false,
    };
    let ranges = ranges.into_iter().map(|range| start + range.start..start + range.end);
    let ranges: Vec<_> = ranges.filter(|range| !edits.covers(range)).collect();
    for range in &ranges {
        edits.replace(range.clone(), replacement.to_owned());
    }
    !ranges.is_empty()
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

/// The first word of `__device__ __shared__`.
fn needless_qualifier(line: &str) -> Vec<Range<usize>> {
    let pairs = tokens(line).zip(tokens(line).skip(1));
    pairs
        .filter(|(a, b)| (a.text, b.text) == ("__device__", "__shared__"))
        .map(|(a, _)| a.range())
        .collect()
}
