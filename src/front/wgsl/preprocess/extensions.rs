//! WGSL's own directives, which naga takes only at the start of a program.

use super::lexer::{Kind, Token};

/// naga knows this extension's built-in functions and values, but refuses its name.
const ALWAYS_ENABLED: &str = "subgroups";

/// Moves the `enable` directives to the front. Drops those for `requires` and `diagnostic`, which
/// change only what a compiler accepts. One that is malformed stays, for naga to report.
///
/// A `let` outside any function becomes a `const`, for which it was the word until 2023.
pub(super) fn hoist(tokens: Vec<Token>) -> Vec<Token> {
    let (mut enables, mut others) = (Vec::new(), Vec::<Token>::new());
    let (mut rest, mut depth) = (&tokens[..], 0_usize);
    while let [first, after @ ..] = rest {
        let may_declare = depth == 0 && others.last().is_none_or(|it| it.is(";") || it.is("}"));
        if may_declare && let Some(length) = directive_length(first, after) {
            if first.is("enable") {
                let names = after[..length].iter().filter(|it| it.kind == Kind::Word);
                enables.extend(names.flat_map(|name| enable(first, name)));
            }
            rest = &after[length..];
            continue;
        }
        match &*first.text {
            "{" => depth += 1,
            "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        let is_old_constant = may_declare && first.is("let");
        others.push(if is_old_constant {
            first.replaced(Kind::Word, "const")
        } else {
            first.clone()
        });
        rest = after;
    }
    enables.extend(others);
    enables
}

/// The directive for one extension, at the place of `keyword`.
pub(super) fn enable(keyword: &Token, name: &Token) -> Vec<Token> {
    if name.is(ALWAYS_ENABLED) {
        return Vec::new();
    }
    let semicolon = Token { follows_blank: false, ..name.replaced(Kind::Symbol, ";") };
    vec![
        Token { starts_line: true, ..keyword.replaced(Kind::Word, "enable") },
        name.clone(),
        semicolon,
    ]
}

/// How many tokens after its keyword a directive has, with its semicolon.
fn directive_length(keyword: &Token, after: &[Token]) -> Option<usize> {
    let length = match &*keyword.text {
        "enable" | "requires" => list_length(after)?,
        "diagnostic" if after.first()?.is("(") => {
            let close = 1 + list_length(&after[1..])?;
            after.get(close)?.is(")").then_some(close + 1)?
        }
        _ => return None,
    };
    after.get(length)?.is(";").then_some(length + 1)
}

/// The length of the names at the start, with the commas or dots between them and after them.
fn list_length(tokens: &[Token]) -> Option<usize> {
    let fits = |&(index, token): &(usize, &Token)| match index % 2 {
        0 => token.kind == Kind::Word,
        _ => token.is(",") || token.is("."),
    };
    Some(tokens.iter().enumerate().take_while(fits).count()).filter(|&length| length > 0)
}
