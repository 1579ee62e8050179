//! The two-line test header: what to expect of a file, and the options to check it with.

use std::path::Path;

use clap::error::{ContextKind, ContextValue, ErrorKind};

use super::{Options, complaint};
use crate::base::source::{Diagnostic, FileId, SourceMap, Span};
use crate::verdict::Kind;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Expectation {
    Pass,
    Finding(Kind),
    /// A defect or an unknown.
    NotAllVerified,
    Rejected,
    /// One of GPUVerify's stages gives up, which says nothing of how we should fail.
    AnyFailure,
    /// `//xfail:` followed by this, which names nothing.
    Unrecognised(String),
}

/// What line 1 expects, if it is an expectation.
pub(crate) fn expectation(line: &str) -> Option<Expectation> {
    let text = line.strip_prefix("//")?.trim().to_lowercase();
    if text == "pass" {
        return Some(Expectation::Pass);
    }
    let name = text.strip_prefix("xfail:")?.split_whitespace().next().unwrap_or_default();
    Some(match name {
        "not_all_verified" => Expectation::NotAllVerified,
        "clang_error" | "command_line_error" => Expectation::Rejected,
        "timeout" => Expectation::Finding(Kind::Timeout),
        _ if name.ends_with("_error") => Expectation::AnyFailure,
        _ => name
            .parse()
            .map_or_else(|_| Expectation::Unrecognised(name.to_owned()), Expectation::Finding),
    })
}

/// The line of options: the second after an expectation, and otherwise the first.
pub(crate) fn options_line(file: FileId, sources: &SourceMap) -> Option<Span> {
    let source = sources.file(file);
    let (start, line) =
        source.line(if expectation(source.line(1)?.1).is_some() { 2 } else { 1 })?;
    let text = line.strip_prefix("//")?.trim_start();
    let is_option = match text.as_bytes() {
        [b'-', b'-', letter, ..] => letter.is_ascii_alphabetic(),
        [b'-', b'D' | b'I', ..] => true,
        _ => false,
    };
    let end = start + line.len() as u32;
    is_option.then_some(Span { file, start: end - text.len() as u32, end })
}

/// Reads the header's options. Unknown ones are dropped with a note.
pub(crate) fn options(file: FileId, sources: &SourceMap) -> Result<Options, Diagnostic> {
    let Some(span) = options_line(file, sources) else { return Ok(Options::default()) };
    let mut words: Vec<&str> = sources.text(span).split_whitespace().collect();
    let mut command = Options::command();
    let mut notes = Vec::new();
    loop {
        let error = match Options::parse(&mut command, &words) {
            Ok(mut options) => {
                options.ignored.notes.append(&mut notes);
                return Ok(
                    options.anchored_at(sources.file(file).path.parent().unwrap_or(Path::new("")))
                );
            }
            Err(error) => error,
        };
        match unknown_word(&error, &words) {
            Some(index) if notes.len() < MAX_UNKNOWN => {
                notes.push(format!(
                    "`{}` is not an option of a header, and was ignored",
                    words.remove(index)
                ));
            }
            _ => {
                return Err(Diagnostic::at(span, format!("invalid header: {}", complaint(&error))));
            }
        }
    }
}

/// Each unknown word costs one more parse of the line.
const MAX_UNKNOWN: usize = 100;

fn unknown_word(error: &clap::Error, words: &[&str]) -> Option<usize> {
    let (ErrorKind::UnknownArgument, Some(ContextValue::String(name))) =
        (error.kind(), error.get(ContextKind::InvalidArg))
    else {
        return None;
    };
    let is_short = name.starts_with('-') && !name.starts_with("--");
    let named = |word: &&str| word == name || word.split('=').next() == Some(name);
    words.iter().position(|word| named(word) || (is_short && word.starts_with(name.as_str())))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Options, Diagnostic> {
        let mut sources = SourceMap::default();
        options(sources.add("dir/k.cl", text.as_bytes()), &sources)
    }

    #[test]
    fn expectations_are_read_in_either_case() {
        assert_eq!(expectation("//PASS "), Some(Expectation::Pass));
        assert_eq!(expectation("//XFAIL:Race"), Some(Expectation::Finding(Kind::Race)));
        assert_eq!(expectation("//xfail:NOT_ALL_VERIFIED"), Some(Expectation::NotAllVerified));
        assert_eq!(expectation("//xfail:rac"), Some(Expectation::Unrecognised("rac".into())));
        assert_eq!(expectation("// passes the tile on"), None);
    }

    #[test]
    fn paths_start_at_the_file() {
        let options =
            read("\u{feff}//pass\r\n//--boogie-file=${KERNEL_DIR}/a.bpl -I inc --local=4\r\n")
                .unwrap();
        assert_eq!(options.boogie_file, [Path::new("dir/a.bpl")]);
        assert_eq!(options.include, [Path::new("dir/inc")]);
        assert!(options.local_size.is_some());
    }

    #[test]
    fn a_header_cannot_name_a_program_or_an_output() {
        let options =
            read("//pass\n//--dump-smt=out --clang=cc --frob -O3 stray --no-inline --strict")
                .unwrap();
        assert_eq!(options.strict, Some(true));
        assert_eq!(options.ignored.notes.len(), 5, "{:?}", options.ignored.notes);
    }

    #[test]
    fn ordinary_comments_are_no_header() {
        for text in ["//pass\n//------", "// A kernel.\n//--local_size=0", "//pass\n// -- note", ""]
        {
            assert_eq!(read(text).unwrap(), Options::default());
        }
    }
}
