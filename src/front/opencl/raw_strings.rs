//! Finds the OpenCL C in the raw strings of a C++ text. Trusted.
//!
//! ```text
//! const char *source = R"(              |                        |
//!   kernel void k() {}            -->   |  kernel void k() {}    |
//! )";                                   |                        |
//! ```
//!
//! All that is not the program gives way to spaces, so each token keeps its byte offset, and so its
//! line and its column. What the host puts between two strings is not read. So they are joined only
//! between declarations, and the report lists them.

use std::ops::Range;

use crate::base::source::{Diagnostic, FileId, Span};
use crate::front::c_tokens::{Kind, Token, tokens, words};

/// Raw strings with only comments and spaces between them, which C++ makes one string of. Each
/// range is what one of them holds.
type Literal = Vec<Range<usize>>;

/// The strings that make one program, in the order of their text.
#[derive(Debug)]
pub(super) struct Program(Vec<Literal>);

/// What a file is written in, outside its raw strings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wrapper {
    /// Next to nothing: it is a kernel file, made so that C++ can `#include` it.
    Bare,
    /// Host code, whose strings may be several programs, and other texts too.
    Host,
}

/// These declare a kernel wherever they stand. `kernel` is a common name too.
const KEYWORDS: [&str; 2] = ["__kernel", "__kernel_exec"];

/// Whether a text declares a kernel in so many words.
pub(super) fn has_kernel(text: &str) -> bool {
    let all: Vec<Token> = tokens(text).collect();
    let declares = |pair: &[Token]| {
        pair[0].text == "kernel" && matches!(pair[1].text, "void" | "__attribute__")
    };
    words(text).any(|word| word == "__kernel") || all.windows(2).any(declares)
}

/// None if the text is OpenCL C as it stands. In host code, each string with a kernel is a program,
/// after the strings before it that hold other code.
pub(super) fn programs(text: &str, wrapper: Wrapper) -> Vec<Program> {
    let literals = code(text, wrapper);
    let (mut programs, mut helpers) = (Vec::new(), Vec::new());
    let (mut keywords, mut ends_with_helper) = (Vec::from(KEYWORDS), false);
    for literal in literals {
        let mut is_program = false;
        for range in &literal {
            is_program |= declares_kernel(&text[range.clone()], &mut keywords);
        }
        ends_with_helper = wrapper == Wrapper::Bare || !is_program;
        if ends_with_helper {
            helpers.push(literal);
        } else {
            programs.push(Program([&helpers[..], &[literal]].concat()));
        }
    }
    // Code that no kernel follows may declare one through a macro of the host.
    if ends_with_helper {
        programs.push(Program(helpers));
    }
    programs
}

/// `keywords` are the words that declare a kernel. A macro that holds one is added to them.
fn declares_kernel<'a>(text: &'a str, keywords: &mut Vec<&'a str>) -> bool {
    let (mut declares, mut previous) = (false, "");
    for token in tokens(text) {
        if let Some(definition) = token.directive().filter(|it| it.name == "define") {
            let mut body = words(definition.rest);
            let name = body.next();
            let holds_keyword = body.any(|word| word == "kernel" || keywords.contains(&word));
            keywords.extend(name.filter(|_| holds_keyword));
        }
        declares |= keywords.contains(&token.text)
            || (previous == "kernel" && matches!(token.text, "void" | "__attribute__"));
        previous = token.text;
    }
    declares
}

/// All the code in a text's raw strings, if there is any.
pub(super) fn whole(text: &str, wrapper: Wrapper) -> Option<Program> {
    Some(Program(code(text, wrapper))).filter(|it| !it.0.is_empty())
}

fn code(text: &str, wrapper: Wrapper) -> Vec<Literal> {
    if !text.contains("R\"") || has_kernel(text) {
        return Vec::new();
    }
    let (mut literals, mut goes_on) = (Vec::<Literal>::new(), false);
    for token in tokens(text) {
        let inside = contents(&token);
        match (inside.clone(), literals.last_mut()) {
            (Some(range), Some(literal)) if goes_on => literal.push(range),
            (Some(range), _) => literals.push(vec![range]),
            (None, _) => {}
        }
        goes_on = inside.is_some();
    }
    let mut keywords = Vec::from(KEYWORDS);
    let mut is_code = |literal: &Literal| {
        let parts = literal.iter().map(|range| &text[range.clone()]);
        parts.filter(|part| declares_kernel(part, &mut keywords) || looks_like_c(part)).count() > 0
    };
    literals.retain(|literal| wrapper == Wrapper::Bare || is_code(literal));
    literals
}

/// What a raw string holds. One that is never closed holds nothing.
fn contents(token: &Token) -> Option<Range<usize>> {
    let (prefix, rest) = token.text.split_once('"').filter(|_| token.kind == Kind::Quoted)?;
    let (delimiter, rest) = rest.split_once('(').filter(|_| prefix.ends_with('R'))?;
    let inside = rest.strip_suffix(&format!("){delimiter}\""))?;
    let start = token.end() - rest.len();
    Some(start..start + inside.len())
}

/// Prose, JSON and shaders do not.
fn looks_like_c(text: &str) -> bool {
    let directives: Vec<&str> = tokens(text).filter_map(|it| Some(it.directive()?.name)).collect();
    let ends_declaration = || {
        let last = tokens(text).last().map(|token| token.text);
        last == Some(";") || (last == Some("}") && tokens(text).any(|token| token.text == ";"))
    };
    has_kernel(text)
        || (!directives.contains(&"version")
            && (directives.iter().any(|it| matches!(*it, "define" | "pragma" | "include"))
                || ends_declaration()))
}

impl Program {
    /// Where each of its strings starts.
    pub fn places(&self, file: FileId) -> Vec<Span> {
        self.0.iter().map(|literal| at(file, literal[0].start - 1)).collect()
    }

    pub fn has_kernel(&self, text: &str) -> bool {
        self.0.iter().flatten().any(|range| has_kernel(&text[range.clone()]))
    }

    /// The file's text with nothing left but this program, unless the spaces would change what that
    /// means.
    pub fn text(&self, file: FileId, text: &str) -> Result<String, Diagnostic> {
        let blank = |part: &str| -> String {
            part.bytes().map(|b| if matches!(b, b'\r' | b'\n') { b as char } else { ' ' }).collect()
        };
        if let Some(start) = self.ordinary_part(text) {
            return Err(unread_string(at(file, start)));
        }
        let (mut program, mut previous) = (String::new(), None::<&Range<usize>>);
        for literal in &self.0 {
            for (position, range) in literal.iter().enumerate() {
                if let Some(previous) = previous {
                    let (before, after) = (&text[previous.clone()], &text[range.clone()]);
                    let is_clean = match position {
                        0 => ends_line(before, "") && is_outside_braces(&program),
                        _ => ends_line(before, after),
                    };
                    if !is_clean {
                        return Err(unread_joint(at(file, previous.end)));
                    }
                }
                program += &blank(&text[program.len()..range.start]);
                program += &text[range.clone()];
                previous = Some(range);
            }
        }
        let rest = blank(&text[program.len()..]);
        Ok(program + &rest)
    }

    /// The start of an ordinary string, not blank, that C++ joins to one of its raw strings.
    fn ordinary_part(&self, text: &str) -> Option<usize> {
        let all: Vec<Token> = tokens(text).collect();
        let is_own = |token: &Token| {
            contents(token).is_some_and(|range| self.0.iter().flatten().any(|it| *it == range))
        };
        let has_code = |token: &&Token| {
            contents(token).is_none()
                && !token.text.replace("\\n", "").trim_matches(['"', ' ']).is_empty()
        };
        let joined = all.split(|token| token.kind != Kind::Quoted);
        joined.filter(|run| run.iter().any(is_own)).flatten().find(has_code).map(|it| it.start)
    }
}

fn at(file: FileId, offset: usize) -> Span {
    Span { file, start: offset as u32, end: offset as u32 + 1 }
}

/// Whether a line may end between two texts, and they mean the same.
fn ends_line(before: &str, after: &str) -> bool {
    let last_line = before.rsplit('\n').next().unwrap_or(before).trim();
    let ends_declaration = last_line.ends_with([';', '}']) && !last_line.contains(['#', '/']);
    let is_broken = last_line.is_empty() || after.starts_with(['\r', '\n']);
    (is_broken || ends_declaration) && !before.trim_end().ends_with('\\')
}

fn is_outside_braces(text: &str) -> bool {
    let count = |brace| tokens(text).filter(|token| token.text == brace).count();
    count("{") == count("}") && count("(") == count(")")
}

const PRINT_IT: &str = "racefree does not read what the host puts there; have the host print the \
                        whole program, and pipe that to `racefree --language opencl -`";

fn unread_joint(end: Span) -> Diagnostic {
    Diagnostic::at(end, "this string ends in the middle of a line or a function of the program")
        .help(PRINT_IT)
}

fn unread_string(start: Span) -> Diagnostic {
    Diagnostic::at(start, "this part of the program is not a raw string").help(PRINT_IT)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each program with its spaces squeezed, or `None` if it is refused.
    fn read(text: &str) -> Vec<Option<String>> {
        let squeezed = |program: &Program| {
            let program = program.text(FileId(0), text).ok()?;
            assert_eq!(
                (program.len(), program.lines().count()),
                (text.len(), text.lines().count())
            );
            Some(Vec::from_iter(program.split_whitespace()).join(" "))
        };
        programs(text, Wrapper::Host).iter().map(squeezed).collect()
    }

    #[test]
    fn each_kernel_string_follows_the_helpers_and_no_other_text() {
        let text = "auto é = R\"(usage: é)\"; auto h = R\"x(int f();)x\";\n\
                    auto a = R\"(kernel void a() {\n)\" /* long */ R\"(})\", b = R\"(__kernel b)\";";
        let expected = ["int f(); kernel void a() { }", "int f(); __kernel b"];
        assert_eq!(read(text), expected.map(|it| Some(it.to_owned())));
    }

    #[test]
    fn text_that_the_host_splices_in_is_not_taken_to_be_empty() {
        for text in [
            "R\"(#define N )\" + n + R\"(\nkernel void k() {})\"",
            "R\"(void f() { g();\n)\" + body + R\"(} kernel void k() {})\"",
            "R\"(kernel void k() { // a)\" R\"(b\n})\"",
        ] {
            assert_eq!(read(text), [None], "{text}");
        }
    }

    #[test]
    fn an_ordinary_string_beside_a_raw_one_is_refused_unless_it_is_blank() {
        let kernel = "R\"(kernel void k() {})\"";
        assert_eq!(read(&format!("\"#define N 0\\n\" {kernel}")), [None]);
        assert_eq!(read(&format!("{kernel} \"\\n\" \"kernel void l() {{}}\"")), [None]);
        let blank = format!("f(\"name\", \"\\n\" {kernel})");
        assert_eq!(read(&blank), [Some("kernel void k() {}".to_owned())]);
    }

    #[test]
    fn a_kernel_that_a_macro_declares_is_in_a_program() {
        let parts = ["#define K(n) __kernel void n() {}\n", "K(a)\n", "K(b)\n", "HOST void c();"];
        let text = parts.map(|part| format!("R\"({part})\";\n")).concat();
        let expected = ["K(a)", "K(b)", "HOST void c();"]
            .map(|last| Some(format!("#define K(n) __kernel void n() {{}} {last}")));
        assert_eq!(read(&text), expected);
    }

    #[test]
    fn plain_code_and_unclosed_strings_are_left_alone() {
        for text in ["kernel void k() {} R\"(int f();)\"", "R\"(kernel void k() {}", "R\"", "R\"("]
        {
            assert!(read(text).is_empty(), "{text}");
        }
    }
}
