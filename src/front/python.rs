//! As much of Python's syntax as it takes to point at a statement. No verdict depends on it.

use std::ops::Range;
use std::path::Path;

pub(crate) fn is_source(path: &Path) -> bool {
    super::has_extension(path, &["py"])
}

/// The comments and the string literals of a text.
fn inert_parts(text: &str) -> impl Iterator<Item = Range<usize>> {
    let (bytes, mut position) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        let start = position + text[position..].find(['#', '"', '\''])?;
        let quote = [bytes[start]; 3];
        let quote = &quote[..if bytes[start..].starts_with(&quote) { 3 } else { 1 }];
        let is_comment = bytes[start] == b'#';
        let mut end = start + quote.len();
        while end < bytes.len() && (bytes[end] != b'\n' || (quote.len() == 3 && !is_comment)) {
            if !is_comment && bytes[end..].starts_with(quote) {
                end += quote.len();
                break;
            }
            end += if bytes[end] == b'\\' && !is_comment { 2 } else { 1 };
        }
        position = end.min(bytes.len());
        Some(start..position)
    })
}

pub(crate) fn comment_start(line: &str) -> Option<usize> {
    inert_parts(line).map(|part| part.start).find(|&start| line[start..].starts_with('#'))
}

/// A text of the same length, with spaces for its comments and quotes for its strings.
pub(crate) fn code_only(text: &str) -> String {
    let mut code = text.to_owned();
    for part in inert_parts(text) {
        let filler = if text[part.clone()].starts_with('#') { " " } else { "\"" };
        code.replace_range(part.clone(), &filler.repeat(part.len()));
    }
    code
}

/// The logical lines of a text from [`code_only`], without their indentation.
pub(crate) fn statements(code: &str) -> Vec<Range<usize>> {
    let (mut found, mut own) = (Vec::new(), None::<Range<usize>>);
    let (mut depth, mut is_continued) = (0_usize, false);
    for (at, character) in code.char_indices() {
        match character {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            '\n' if depth == 0 && !is_continued => found.extend(own.take()),
            _ => {}
        }
        if !character.is_whitespace() {
            own.get_or_insert(at..at).end = at + character.len_utf8();
            is_continued = character == '\\';
        }
    }
    found.extend(own);
    found
}

/// The calls in a statement of the functions whose names start so, from `tl.` to the parenthesis
/// that closes them.
pub(crate) fn calls(code: &str, statement: Range<usize>, function: &str) -> Vec<Range<usize>> {
    let (text, in_name) =
        (&code[statement.clone()], |c: char| c.is_alphanumeric() || "_.".contains(c));
    let (mut found, mut open) = (Vec::new(), Vec::new());
    for (at, bracket) in text.match_indices(['(', ')']) {
        if bracket == "(" {
            open.push(at);
        } else if let Some(opening) = open.pop() {
            let start = text[..opening].trim_end_matches(in_name).len();
            if text[start..opening].rsplit('.').next().is_some_and(|it| it.starts_with(function)) {
                found.push(statement.start + start..statement.start + at + 1);
            }
        }
    }
    found.sort_by_key(|call| call.start);
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_in_strings_and_comments_join_no_lines() {
        let text = "a = '(' # [\r\nf(x,  # é\n  \"\"\"\n)\\\"\"\"\")\nb = 1 + \\\n  2\n";
        let found = Vec::from_iter(statements(&code_only(text)).into_iter().map(|it| &text[it]));
        assert_eq!(found, ["a = '('", "f(x,  # é\n  \"\"\"\n)\\\"\"\"\")", "b = 1 + \\\n  2"]);
        assert_eq!(comment_start("x = '#' # y"), Some(8));
    }

    #[test]
    fn a_call_runs_from_its_module_to_its_parenthesis() {
        let text = "tl.store(p, tl.load(q + f(1)) + upload(r))";
        assert_eq!(&text[calls(text, 0..text.len(), "load").remove(0)], "tl.load(q + f(1))");
        assert_eq!(calls(text, 0..text.len(), "load").len(), 1);
    }
}
