//! The C-like preprocessing that projects put in front of WGSL.
//!
//! It follows C, except where the preprocessors that are written for WGSL agree on something else:
//!
//! - Comments are WGSL's, so block comments nest.
//! - A macro from `-D` outlasts any `#define` or `#undef` of its name.
//! - A macro with no value counts as 1 in a condition. If it is from `-D`, it is only a flag, and
//!   an identifier of that name stays as it is.
//! - `#import NAME` includes `NAME.wgsl` unless the program has it already, and `#enable NAME` is
//!   an `enable` directive.

mod condition;
mod directives;
mod extensions;
mod lexer;
mod macros;
mod search;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::path::PathBuf;

use crate::base::settings::Input;
use crate::base::source::{Diagnostic, FileId, SourceMap, Span};
use lexer::{Kind, Token};

/// A whole program in plain WGSL, with no comments.
#[derive(Debug)]
pub(super) struct Expanded {
    pub text: String,
    /// The macros that a conditional tested and that nothing defined, in the order of the tests.
    pub tested_undefined: Vec<String>,
    origins: Vec<Origin>,
    main: FileId,
}

/// Where one token of the text came from.
#[derive(Debug)]
struct Origin {
    bytes: Range<usize>,
    span: Span,
}

/// Reads the preludes and then the file. Every other file that is read is added to `sources`.
pub(super) fn expand(
    file: FileId,
    sources: &mut SourceMap,
    input: &Input,
) -> Result<Expanded, Diagnostic> {
    let program = directives::run(file, sources, input)?;
    let (mut text, mut origins) = (String::new(), Vec::new());
    let mut previous = None;
    for token in &extensions::hoist(program.tokens) {
        if let Some(previous) = previous.replace(token) {
            if token.starts_line {
                text.push('\n');
            } else if token.follows_blank || would_merge(previous, token) {
                text.push(' ');
            }
        }
        let start = text.len();
        text.push_str(&token.text);
        origins.push(Origin { bytes: start..text.len(), span: token.span });
    }
    text.push('\n');
    Ok(Expanded { text, tested_undefined: program.tested_undefined, origins, main: file })
}

/// For the cache: every path at which a prelude, an include or an import is looked for.
pub(super) fn possible_inputs(sources: &SourceMap, input: &Input) -> Option<Vec<PathBuf>> {
    let mut paths = input.preludes.clone();
    for (index, file) in sources.files().iter().enumerate() {
        for line in lexer::lines(FileId(index as u32), &file.text) {
            if let Some(name) = search::named_file(&line.ok()?) {
                paths.extend(search::candidates(&name, &file.path, &input.include_dirs));
            }
        }
    }
    Some(paths)
}

/// Whether a macro has put two tokens side by side that WGSL would read as one, or as a comment.
fn would_merge(first: &Token, second: &Token) -> bool {
    match (&*first.text, &*second.text) {
        ("/", "/" | "*") => true,
        ("-", "-") => first.span != second.span && first.is_from_macro | second.is_from_macro,
        _ => first.kind != Kind::Symbol && second.kind != Kind::Symbol,
    }
}

impl Expanded {
    /// The place in the user's files of the tokens in a range of `text`. Text from a macro is at
    /// the macro's use. Of a range that runs from one file into another, it is the first token's.
    pub fn span(&self, bytes: Range<usize>) -> Span {
        let before = self.origins.partition_point(|origin| origin.bytes.end <= bytes.start);
        let Some(first) = self.origins.get(before).or(self.origins.last()) else {
            return Span { file: self.main, start: 0, end: 0 };
        };
        let after = self.origins.partition_point(|origin| origin.bytes.start < bytes.end);
        match self.origins.get(before..after).and_then(<[Origin]>::last) {
            Some(last) => lexer::join(first.span, last.span),
            None => first.span,
        }
    }
}
