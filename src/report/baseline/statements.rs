//! The text of statements, in a form that a formatter does not change.
//!
//! A statement here is what lies between semicolons, braces and preprocessor lines, with no comments
//! and no spacing. That needs no parser, and serves C and Boogie alike: `if (i < n) { a[i] = 0; }` has
//! the statements `if(i<n)` and `a[i]=0;`, on however many lines it is written. In Python a
//! statement is a logical line.

use std::ops::Range;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::base::source::SourceMap;
use crate::front::c_tokens::{Kind, Token, tokens};
use crate::front::python;
use crate::report::{Entry, Location};

/// Of a longer statement, the start and a hash are kept.
const MAX_BYTES: usize = 600;

/// No more of the statements on one line are kept.
const MAX_ON_LINE: usize = 32;

/// The statement that holds a location.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Statement {
    pub(super) text: String,
    /// Where the location is in `text`.
    pub(super) offset: usize,
    /// Where it starts in its file, which tells it from a copy.
    pub(super) start: usize,
    /// The other statements on the location's line. A report has one finding for each pair of
    /// lines, so the finding stands for their faults too.
    pub(super) neighbours: Vec<String>,
}

/// The statements of some files, each of which is split when it is first asked for.
pub(crate) struct Statements(Vec<OnceLock<Vec<Piece>>>);

#[derive(Default)]
struct Piece {
    bytes: Range<usize>,
    text: String,
}

impl Statements {
    pub fn new(sources: &SourceMap) -> Statements {
        Statements(sources.files().iter().map(|_| OnceLock::new()).collect())
    }

    /// Gives each place of each finding its statement.
    pub fn attach(&self, entry: &mut Entry, sources: &SourceMap) {
        for at in entry.findings.iter_mut().flat_map(|finding| &mut finding.spans) {
            at.statement = self.around(at, sources).map(Box::new);
        }
    }

    /// `None` where only blanks and comments follow.
    pub fn around(&self, at: &Location, sources: &SourceMap) -> Option<Statement> {
        let mut files = sources.files().iter().zip(&self.0);
        let (file, pieces) = files.find(|(file, _)| file.path.to_string_lossy() == at.file)?;
        let pieces = pieces.get_or_init(|| match python::is_source(&file.path) {
            true => split_python(&file.text),
            false => split(&file.text),
        });
        let (line_start, line) = file.line(at.line)?;
        let line_start = line_start as usize;
        let column = line.char_indices().nth((at.column as usize).saturating_sub(1));
        let position = line_start + column.map_or(line.len(), |(offset, _)| offset);

        let from = |offset| &pieces[pieces.partition_point(|it| it.bytes.end <= offset)..];
        let own = from(position).first()?;
        let on_line =
            from(line_start).iter().take_while(|it| it.bytes.start < line_start + line.len());
        let others = on_line.filter(|it| it.bytes != own.bytes).take(MAX_ON_LINE);
        let mut before = String::new();
        let head = &file.text[own.bytes.start.min(position)..position];
        each_token(head, 0, &mut |token| append(&mut before, token));
        Some(Statement {
            text: shortened(&own.text),
            offset: before.len(),
            start: own.bytes.start,
            neighbours: others.map(|it| shortened(&it.text)).collect(),
        })
    }
}

/// The statements in a text. The first and the last may be parts of one.
pub(super) fn of_text(text: &str) -> Vec<String> {
    split(text).iter().map(|piece| shortened(&piece.text)).collect()
}

/// Whether a formatter puts this on the line of another statement, as it does in `if (c) { a = 1; }`
/// and in `case 1: a = 1; break;`.
pub(super) fn is_frame(statement: &str) -> bool {
    !statement.ends_with(';') || matches!(statement, ";" | "break;" | "continue;" | "return;")
}

fn split(text: &str) -> Vec<Piece> {
    let (mut pieces, mut piece) = (Vec::new(), Piece::default());
    // The semicolons in the head of a `for` end nothing, and nor do the braces of Boogie's `{:name}`.
    let (mut parentheses, mut in_attribute) = (0_usize, false);
    each_token(text, 0, &mut |token| {
        let rest = &text[token.end()..];
        let opens_attribute = token.text == "{" && rest.starts_with(':') && !rest.starts_with("::");
        let is_brace = matches!(token.text, "{" | "}") && !opens_attribute && !in_attribute;
        in_attribute = opens_attribute || (in_attribute && token.text != "}");
        match token.text {
            "(" => parentheses += 1,
            ")" => parentheses = parentheses.saturating_sub(1),
            _ if is_brace => parentheses = 0,
            _ => {}
        }
        let is_directive = token.kind == Kind::Directive;
        if (is_brace || is_directive) && !piece.text.is_empty() {
            pieces.push(std::mem::take(&mut piece));
        }
        if is_brace {
            return;
        }
        if piece.text.is_empty() {
            piece.bytes.start = token.start;
        }
        piece.bytes.end = token.end();
        append(&mut piece.text, token);
        if is_directive || (token.text == ";" && parentheses == 0) {
            pieces.push(std::mem::take(&mut piece));
        }
    });
    pieces.extend(Some(piece).filter(|it| !it.text.is_empty()));
    pieces
}

/// A formatter may add a comma after the last argument.
fn split_python(text: &str) -> Vec<Piece> {
    let code = python::code_only(text);
    let piece = |bytes: Range<usize>| {
        let mut text = String::from_iter(code[bytes.clone()].split_whitespace()) + ";";
        text = text.replace(",)", ")").replace('\\', "");
        Piece { bytes, text }
    };
    python::statements(&code).into_iter().map(piece).collect()
}

/// Goes into the raw strings of the outermost text, since hosts keep OpenCL programs in them.
fn each_token(text: &str, base: usize, visit: &mut dyn FnMut(Token)) {
    for token in tokens(text) {
        let is_raw = token.kind == Kind::Quoted && !token.text.starts_with(['"', '\'']);
        match token.text.find('(').zip(token.text.rfind(')')) {
            Some((open, close)) if is_raw && base == 0 && open < close => {
                each_token(&token.text[open + 1..close], token.start + open + 1, visit);
            }
            _ => visit(Token { start: base + token.start, ..token }),
        }
    }
}

/// Keeps a space only between words, and joins the parts of a string that was broken.
fn append(text: &mut String, token: Token) {
    if token.kind == Kind::Directive {
        text.push('#');
        let inside = tokens(&token.text[1..]).filter(|it| it.kind != Kind::Directive);
        return inside.for_each(|it| append(text, it));
    }
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    if let Some(rest) = token.text.strip_prefix('"').filter(|_| text.ends_with('"')) {
        text.pop();
        return text.push_str(rest);
    }
    if text.ends_with(in_word) && token.text.starts_with(in_word) {
        text.push(' ');
    }
    text.push_str(token.text.trim_end());
}

fn shortened(text: &str) -> String {
    if text.len() <= MAX_BYTES {
        return text.to_owned();
    }
    let hash = blake3::hash(text.as_bytes()).to_hex();
    format!("{}...{};", &text[..text.floor_char_boundary(MAX_BYTES)], &hash[..16])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layout_and_comments_change_nothing() {
        let wanted = ["#pragma unroll 4", "for(int i=0;i<n;i++)", "f(a[i],\"x; y\");", "break;"];
        for text in [
            "#pragma unroll 4\nfor (int i = 0; i < n; i++) { f(a[i], \"x; y\"); break; }",
            "#  pragma unroll  4 // ;\r\nfor(int\ti=0;\r\ni<n;i ++)\r\n{\r\n\
             f(a[ i ], /* { */ \"x; \"\r\n\"y\") ;\r\nbreak;}",
        ] {
            assert_eq!(of_text(text), wanted);
        }
    }

    #[test]
    fn attributes_are_no_blocks_and_raw_strings_hold_code() {
        assert_eq!(of_text("call {:id 1} B(); x := 1;"), ["call{:id 1}B();", "x:=1;"]);
        assert_eq!(
            of_text("s = R\"cl(k() { a = 1; b = 2; })cl\";"),
            ["s=k()", "a=1;", "b=2;", ";"]
        );
    }
}
