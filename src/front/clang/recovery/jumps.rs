//! Where a statement that was cut may go on, if it uses a macro that is missing.
//!
//! Such a macro may hold `break`, `continue`, `goto` or `return`. Each that is possible there is
//! written out under a condition that the gap decides, so the reader of host code follows them all:
//!
//! ```text
//! do { LEAVE_IF(a); n = 1; } while (0);
//! do { {int j = gap(0); if (j == 1) break; if (j == 2) continue;} n = 1; } while (0);
//! ```
//!
//! One thing is trusted, and listed: a macro that is handed just a call of the CUDA runtime does
//! not return from its function, and jumps over no code but what leaves all variables alone.

use std::ops::Range;

use super::macros::Macros;
use super::outline::{Declaration, Outline, is_in_capitals};
use super::survey::Survey;
use crate::base::source::Span;
use crate::front::c_tokens::Kind;

/// Words before a parenthesis that are neither a missing macro nor a call that changes a variable.
const INERT: &str = "if for while switch return sizeof printf fprintf puts free exit assert dim3";

/// What a cut statement may do but fall through.
pub(super) enum Jumps {
    /// Statements, of which it may run any one.
    OneOf(Vec<String>),
    /// It may be the head of a loop or a branch round the next statement.
    Anywhere,
}

impl Jumps {
    pub const NONE: Jumps = Jumps::OneOf(Vec::new());

    /// A statement that evaluates a gap's call once.
    pub fn statement(&self, call: &str) -> String {
        match self {
            Jumps::OneOf(jumps) if !jumps.is_empty() => {
                let arms = jumps.iter().zip(1..).map(|(it, n)| format!("if(__rf_j=={n}){it};"));
                format!("{{int __rf_j={call};{}}}", arms.collect::<String>())
            }
            _ => format!("{call};"),
        }
    }
}

fn is_inert(name: &str) -> bool {
    let is_runtime = name.strip_prefix("cuda").is_some_and(|it| it.starts_with(char::is_uppercase));
    is_runtime || INERT.split(' ').any(|word| word == name)
}

/// The names in a statement that may be missing macros: its first word if that is called or stands
/// alone, and any called name in capitals. The same goes for the bodies of the macros that it uses.
pub(super) fn missing_macros(survey: &Survey, macros: &Macros, statement: &str) -> Vec<String> {
    let mut used = Vec::from_iter(macros.expanded_words(statement));
    used.sort();
    let bodies = used.iter().flat_map(|word| macros.bodies(word));
    let mut found = Vec::new();
    for (text, is_body) in bodies.map(|it| (it.as_str(), true)).chain([(statement, false)]) {
        let outline = Outline::new(text);
        let first = if is_body && text.starts_with('(') { outline.after(0) } else { 0 };
        for (at, token) in outline.tokens.iter().enumerate().skip(first) {
            let is_first = at == first || matches!(outline.text(at - 1), ";" | "{" | "}");
            let is_used = match outline.text(at + 1) {
                "(" => is_first || is_in_capitals(token.text),
                ";" | "" => is_first && !is_body,
                _ => false,
            };
            let is_parameter = outline.words(0..first).any(|word| word == token.text);
            if is_used
                && token.kind == Kind::Word
                && !is_parameter
                && !is_inert(token.text)
                && !macros.is_defined(token.text)
                && !survey.declares(token.text)
            {
                found.push(token.text.to_owned());
            }
        }
    }
    found
}

pub(super) fn of(survey: &Survey, macros: &Macros, cut: Span, text: &str) -> Jumps {
    let outline = &survey.outlines[&cut.file];
    let ends = [cut.start, cut.end - 1].map(|byte| outline.token_at(byte as usize));
    let [Some(start), Some(last)] = ends else { return Jumps::Anywhere };
    if missing_macros(survey, macros, text).is_empty() {
        return Jumps::NONE;
    }
    let Some(function @ Declaration { body: Some(body), .. }) = outline.declaration_at(start)
    else {
        return Jumps::Anywhere;
    };
    let is_check = is_check_of_runtime(outline, start);
    if !is_check && !matches!(outline.text(last), ";" | "}") && outline.text(last + 1) != "}" {
        return Jumps::Anywhere;
    }
    let (mut jumps, end) = (Vec::new(), function.range.end);
    let heads = enclosing(outline, body, start);
    if heads.last().is_some_and(|it| !is_check || may_assign(outline, last + 1..it.end)) {
        jumps.push("break".to_owned());
        if heads.iter().any(|it| outline.text(it.start) != "switch") {
            jumps.push("continue".to_owned());
        }
    }
    let is_label = |&at: &usize| {
        outline.tokens[at].kind == Kind::Word
            && matches!(outline.text(at - 1), ";" | "{" | "}" | ":")
            && outline.after_label(at, at + 2).is_some()
            && !matches!(outline.text(at), "default" | "public" | "private" | "protected")
            && (outline.text(at - 1), outline.text(at - 2)) != (":", ":")
    };
    for label in (body + 1..end).filter(is_label) {
        if !is_check || label < start || may_assign(outline, last + 1..label) {
            jumps.push(format!("goto {}", outline.text(label)));
        }
    }
    // A return only leaves launches out, unless a caller goes on and misses what the rest does.
    let rest = heads.first().map_or(last + 1, |outermost| outermost.start)..end;
    let gives_value =
        rest.clone().any(|at| outline.text(at) == "return" && outline.text(at + 1) != ";");
    if !is_check
        && survey.may_be_called(cut, &function)
        && (gives_value || may_assign(outline, rest))
    {
        jumps.push("return".to_owned());
    }
    Jumps::OneOf(jumps)
}

/// Whether a statement is `NAME(cudaSomething(...))`, with a call that fails only by mishap.
fn is_check_of_runtime(outline: &Outline, start: usize) -> bool {
    let callee = outline.text(start + 2);
    outline.text(start + 1) == "("
        && callee.starts_with("cuda")
        && !callee.ends_with("Query")
        && outline.text(start + 3) == "("
        && outline.after(start + 3) + 1 == outline.after(start + 1)
}

/// The loops and switches that hold a token, outermost first.
fn enclosing(outline: &Outline, body: usize, target: usize) -> Vec<Range<usize>> {
    let limit = outline.after(body);
    let mut found = Vec::new();
    for at in body..target {
        if matches!(outline.text(at), "for" | "while" | "do" | "switch") {
            let whole = at..outline.after_whole_statement(at, limit);
            found.extend(whole.contains(&target).then_some(whole));
        }
    }
    found
}

/// Whether some code may change a variable that it does not declare.
fn may_assign(outline: &Outline, tokens: Range<usize>) -> bool {
    let is_type = |at: usize| {
        outline.tokens[at].kind == Kind::Word
            && !matches!(outline.text(at), "else" | "do" | "return")
    };
    tokens.into_iter().any(|at| {
        let (before, text, next) = (outline.text(at - 1), outline.text(at), outline.text(at + 1));
        match text {
            "=" => {
                let compares = next == "="
                    || matches!(before, "=" | "!")
                    || (matches!(before, "<" | ">") && outline.text(at - 2) != before);
                !(compares || is_type(at - 1) && is_type(at - 2))
            }
            "+" | "-" => next == text,
            // As in `in >> n`, but not the end of a launch's sizes.
            ">" => next == ">" && before != ">" && outline.text(at + 2) != ">",
            _ if next == "(" && outline.tokens[at].kind == Kind::Word => {
                let is_declared = is_type(at - 1) && before == "dim3";
                !(is_inert(text) || is_declared || is_check_of_runtime(outline, at))
            }
            // The call of a template.
            "(" => before == ">" && outline.text(at - 3) != ">",
            _ => false,
        }
    })
}
