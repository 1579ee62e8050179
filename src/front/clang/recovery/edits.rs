//! Replaces parts of a text while all the rest keeps its line and, as far as it can, its column.

use std::ops::Range;

use crate::front::c_tokens::tokens;

#[derive(Clone, Debug, Default)]
pub(super) struct Edits {
    /// In order, and disjoint.
    edits: Vec<Edit>,
}

#[derive(Clone, Debug)]
struct Edit {
    range: Range<usize>,
    replacement: String,
}

/// How many bytes of a replacement do not fit on the first line of what it replaces.
fn overflow(old: &str, replacement: &str) -> usize {
    replacement.len().saturating_sub(old.find(['\r', '\n']).unwrap_or(old.len()))
}

/// Spaces, but for line endings and the directives that shape the rest of the file.
fn blank(old: &str) -> String {
    let spaces = |part: &str| {
        part.bytes().map(|b| if matches!(b, b'\r' | b'\n') { b as char } else { ' ' }).collect()
    };
    let mut blanked: String = spaces(old);
    for token in tokens(old).filter(|token| token.start > 0) {
        if token.directive().is_some_and(|it| !matches!(it.name, "include" | "pragma")) {
            blanked.replace_range(token.range(), token.text);
        }
    }
    blanked
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }

    pub fn covers(&self, range: &Range<usize>) -> bool {
        self.edits.iter().any(|it| it.range.start <= range.start && range.end <= it.range.end)
    }

    /// Replaces a range, in place of the edits that it overlaps.
    pub fn replace(&mut self, range: Range<usize>, replacement: String) {
        self.edits.retain(|it| it.range.end <= range.start || range.end <= it.range.start);
        let index = self.edits.partition_point(|it| it.range.start < range.start);
        self.edits.insert(index, Edit { range, replacement });
    }

    pub fn apply(&self, text: &str) -> String {
        let (mut result, mut done) = (String::with_capacity(text.len()), 0);
        for Edit { range, replacement } in &self.edits {
            let old = &text[range.clone()];
            result += &text[done..range.start];
            result += replacement;
            result += &blank(old)[replacement.len() - overflow(old, replacement)..];
            done = range.end;
        }
        result + &text[done..]
    }

    /// The offset in `text` of a column (from 0) of the edited line that starts at `line_start`.
    pub fn original_offset(&self, text: &str, line_start: usize, column: usize) -> usize {
        let mut offset = line_start + column;
        let later = self.edits.iter().filter(|it| it.range.start >= line_start);
        for Edit { range, replacement } in later {
            if offset < range.start + replacement.len() {
                return offset.min(range.start);
            }
            offset -= overflow(&text[range.clone()], replacement);
        }
        offset
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_and_conditionals_survive() {
        let text = "a { é\r\n#if X\nb\n#endif\n} c";
        let mut edits = Edits::default();
        edits.replace(2..text.len() - 2, "{g();}".into());
        assert_eq!(edits.apply(text), "a {g();}\r\n#if X\n \n#endif\n  c");
    }

    #[test]
    fn columns_after_a_long_replacement_map_back() {
        let text = "x; y; z;";
        let mut edits = Edits::default();
        edits.replace(3..5, "long();".into());
        let edited = edits.apply(text);
        assert_eq!(edits.original_offset(text, 0, edited.find('z').unwrap()), 6);
        assert_eq!(edits.original_offset(text, 0, edited.find('g').unwrap()), 3);
        assert_eq!(edits.original_offset(text, 0, 1), 1);
    }
}
