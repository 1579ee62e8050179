//! The macros that are defined, and their expansion.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::lexer::{self, Kind, Token};
use crate::base::source::{Diagnostic, FileId, Span};

/// The most text that is read or produced for one program, with [`TOKEN_COST`] for each token.
const MAX_WORK: usize = 32 << 20;
const TOKEN_COST: usize = 16;

/// How deep the uses of macros may nest in each other's arguments.
const MAX_ARGUMENT_DEPTH: usize = 64;

/// What a use of a macro with no parameters becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Context {
    Code,
    /// In a condition, as C reads it: the macro's tokens.
    Condition,
    /// In a condition, as some other preprocessors read it: the macro's value.
    ConditionByValue,
}

#[derive(Debug)]
struct Macro {
    /// The position of each.
    parameters: Option<FxHashMap<Rc<str>, usize>>,
    body: Vec<Token>,
    is_from_option: bool,
    /// From `-D NAME`, with no `=`.
    is_flag: bool,
}

/// What is still to be scanned, on a stack.
enum Pending {
    Token(Token),
    /// The expansion of the macro of this name ends here.
    End(Rc<str>),
}

#[derive(Default)]
pub(super) struct Macros {
    defined: FxHashMap<Rc<str>, Rc<Macro>>,
    ever_defined: FxHashSet<Rc<str>>,
    expanding: FxHashSet<Rc<str>>,
    work: usize,
}

impl Macros {
    /// From `-D` options: `NAME` or `NAME=VALUE`. Of two for one name, the later holds.
    pub fn new(options: &[String], main: FileId) -> Result<Macros, Diagnostic> {
        let mut macros = Macros::default();
        for option in options {
            let invalid =
                |it: Diagnostic| Diagnostic::new(format!("`-D {option}`: {}", it.message));
            let text = option.replacen('=', " ", 1);
            let lines =
                lexer::lines(main, &text).collect::<Result<Vec<_>, _>>().map_err(invalid)?;
            let nowhere = Span { file: main, start: 0, end: 0 };
            let (name, parsed) = parse(&lines.concat(), nowhere).map_err(invalid)?;
            let head = option.split(['=', '(']).next().unwrap_or_default();
            if head.trim() != &*name {
                return Err(invalid(Diagnostic::new("a macro's name must be an identifier")));
            }
            macros.insert(name, Macro { is_from_option: true, is_flag: head == option, ..parsed });
        }
        Ok(macros)
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.defined.contains_key(name)
    }

    pub fn was_ever_defined(&self, name: &str) -> bool {
        self.ever_defined.contains(name)
    }

    /// From the tokens after `#define`.
    pub fn define(&mut self, tokens: &[Token], directive: Span) -> Result<(), Diagnostic> {
        let (name, parsed) = parse(tokens, directive)?;
        if !self.is_from_option(&name) {
            self.insert(name, parsed);
        }
        Ok(())
    }

    pub fn undefine(&mut self, name: &str) {
        if !self.is_from_option(name) {
            self.defined.remove(name);
        }
    }

    fn is_from_option(&self, name: &str) -> bool {
        self.defined.get(name).is_some_and(|it| it.is_from_option)
    }

    fn insert(&mut self, name: Rc<str>, definition: Macro) {
        self.ever_defined.insert(name.clone());
        self.defined.insert(name, Rc::new(definition));
    }

    /// Counts work, so that macros or includes that multiply come to an end.
    pub fn charge(&mut self, work: usize, at: Span) -> Result<(), Diagnostic> {
        self.work += work;
        if self.work <= MAX_WORK {
            return Ok(());
        }
        let message = "the program grows too large as its macros and includes are expanded";
        Err(Diagnostic::at(at, message))
    }

    pub fn charge_for(&mut self, tokens: &[Token], at: Span) -> Result<(), Diagnostic> {
        self.charge(tokens.iter().map(|token| token.text.len() + TOKEN_COST).sum(), at)
    }

    pub fn expand(
        &mut self,
        tokens: Vec<Token>,
        context: Context,
    ) -> Result<Vec<Token>, Diagnostic> {
        self.expand_nested(tokens, context, 0)
    }

    fn expand_nested(
        &mut self,
        tokens: Vec<Token>,
        context: Context,
        depth: usize,
    ) -> Result<Vec<Token>, Diagnostic> {
        let mut pending: Vec<Pending> = tokens.into_iter().rev().map(Pending::Token).collect();
        let mut done: Vec<Token> = Vec::new();
        // A macro that expands to nothing leaves the blank before it to the next token.
        let mut lost_blank = false;
        while let Some(mut name) = self.next(&mut pending) {
            name.follows_blank |= std::mem::take(&mut lost_blank);
            let definition = self.defined.get(&name.text).filter(|it| match context {
                Context::Code => !name.is_final && !it.is_flag,
                _ => !name.is_final && !is_operand_of_defined(&done),
            });
            let Some(definition) = definition.cloned() else {
                done.push(name);
                continue;
            };
            let (mut body, span) = match &definition.parameters {
                None => (self.plain_body(&name, &definition, context)?, name.span),
                Some(parameters) => {
                    let Some(Call { arguments, span }) = self.call(&name, &mut pending)? else {
                        done.push(name);
                        continue;
                    };
                    check_count(&name, span, parameters.len(), &arguments)?;
                    if depth == MAX_ARGUMENT_DEPTH {
                        let message = format!("uses of macros nest more than {depth} deep");
                        return Err(Diagnostic::at(span, message));
                    }
                    let mut expanded = Vec::new();
                    for written in arguments {
                        self.charge_for(&written, span)?;
                        let value = self.expand_nested(written.clone(), context, depth + 1)?;
                        expanded.push(Argument { written, value });
                    }
                    (self.substitute(&definition, &expanded, span)?, span)
                }
            };
            for token in &mut body {
                (token.span, token.is_from_macro, token.starts_line) = (span, true, false);
            }
            match body.first_mut() {
                Some(first) => {
                    (first.starts_line, first.follows_blank) =
                        (name.starts_line, name.follows_blank)
                }
                None => lost_blank = name.follows_blank,
            }
            self.expanding.insert(name.text.clone());
            pending.push(Pending::End(name.text));
            pending.extend(body.into_iter().rev().map(Pending::Token));
        }
        Ok(done)
    }

    fn next(&mut self, pending: &mut Vec<Pending>) -> Option<Token> {
        loop {
            match pending.pop()? {
                Pending::End(name) => _ = self.expanding.remove(&name),
                Pending::Token(mut token) => {
                    token.is_final |= self.expanding.contains(&token.text);
                    return Some(token);
                }
            }
        }
    }

    fn plain_body(
        &mut self,
        name: &Token,
        definition: &Macro,
        context: Context,
    ) -> Result<Vec<Token>, Diagnostic> {
        let body = self.substitute(definition, &[], name.span)?;
        let symbol = |text| vec![name.replaced(Kind::Symbol, text)];
        Ok(match context {
            Context::Code => body,
            _ if body.is_empty() => vec![name.replaced(Kind::Number, "1")],
            Context::Condition => body,
            Context::ConditionByValue => [symbol("("), body, symbol(")")].concat(),
        })
    }

    /// Takes the arguments after a macro's name. `None` if no `(` follows.
    fn call(
        &mut self,
        name: &Token,
        pending: &mut Vec<Pending>,
    ) -> Result<Option<Call>, Diagnostic> {
        let next = self.next(pending);
        if !next.as_ref().is_some_and(|it| it.is("(")) {
            pending.extend(next.map(Pending::Token));
            return Ok(None);
        }
        let (mut arguments, mut current, mut depth) = (Vec::new(), Vec::new(), 0_usize);
        while let Some(token) = self.next(pending) {
            match &*token.text {
                "," | ")" if depth == 0 => {
                    arguments.push(std::mem::take(&mut current));
                    if token.is(")") {
                        let span = lexer::join(name.span, token.span);
                        return Ok(Some(Call { arguments, span }));
                    }
                    continue;
                }
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
            current.push(token);
        }
        let message = format!("the arguments of the macro `{}` have no closing `)`", name.text);
        Err(Diagnostic::at(name.span, message).help("they must end before the next directive"))
    }

    /// A macro's body with the arguments in it, and with `##` carried out.
    fn substitute(
        &mut self,
        definition: &Macro,
        arguments: &[Argument],
        at: Span,
    ) -> Result<Vec<Token>, Diagnostic> {
        let (mut result, mut rest) = (Vec::<Token>::new(), &definition.body[..]);
        // Where the operand starts that a `##` would add to.
        let mut operand_start = 0;
        while !rest.is_empty() {
            let is_pasted = is_paste(rest) && rest.len() > 2;
            let token = &rest[if is_pasted { 2 } else { 0 }];
            rest = &rest[if is_pasted { 3 } else { 1 }..];
            let position = definition.parameters.as_ref().and_then(|it| it.get(&token.text));
            let piece = match position.map(|&position| &arguments[position]) {
                Some(argument) if is_pasted || is_paste(rest) => &argument.written[..],
                Some(argument) => &argument.value[..],
                None => std::slice::from_ref(token),
            };
            self.charge(TOKEN_COST, at)?;
            self.charge_for(piece, at)?;
            if !is_pasted {
                operand_start = result.len();
            }
            let [first, others @ ..] = piece else { continue };
            match result[operand_start..].last_mut() {
                Some(left)
                    if left.kind != Kind::Symbol && first.text.chars().all(lexer::in_word) =>
                {
                    self.charge(left.text.len(), at)?;
                    *left = left.replaced(left.kind, &format!("{}{}", left.text, first.text));
                }
                Some(_) => result.push(Token { follows_blank: false, ..first.clone() }),
                None => result.push(Token { follows_blank: token.follows_blank, ..first.clone() }),
            }
            result.extend_from_slice(others);
        }
        Ok(result)
    }
}

struct Call {
    arguments: Vec<Vec<Token>>,
    /// From the macro's name to the `)`.
    span: Span,
}

struct Argument {
    written: Vec<Token>,
    /// With its macros expanded.
    value: Vec<Token>,
}

/// Whether they start with `##`.
fn is_paste(tokens: &[Token]) -> bool {
    matches!(tokens, [one, two, ..] if one.is("#") && two.is("#") && !two.follows_blank)
}

fn is_operand_of_defined(before: &[Token]) -> bool {
    match before {
        [.., keyword, open] if open.is("(") => keyword.is("defined"),
        [.., keyword] => keyword.is("defined"),
        [] => false,
    }
}

fn check_count(
    name: &Token,
    at: Span,
    wanted: usize,
    arguments: &[Vec<Token>],
) -> Result<(), Diagnostic> {
    let given = arguments.len();
    if given == wanted || (wanted == 0 && given == 1 && arguments[0].is_empty()) {
        return Ok(());
    }
    let noun = if wanted == 1 { "argument" } else { "arguments" };
    Err(Diagnostic::at(at, format!("the macro `{}` takes {wanted} {noun}, not {given}", name.text)))
}

/// A name, perhaps parameters, and a body.
fn parse(tokens: &[Token], directive: Span) -> Result<(Rc<str>, Macro), Diagnostic> {
    let Some((name, mut body)) = tokens.split_first().filter(|(it, _)| it.kind == Kind::Word)
    else {
        return Err(Diagnostic::at(directive, "a macro's name must be an identifier"));
    };
    let mut parameters = None;
    if body.first().is_some_and(|it| it.is("(") && !it.follows_blank) {
        let malformed = || {
            let message = "a macro's parameters must be distinct names, with commas between them";
            Diagnostic::at(name.span, message)
        };
        let close = body.iter().position(|it| it.is(")")).ok_or_else(malformed)?;
        let mut positions = FxHashMap::default();
        for parameter in body[1..close].split(|it| it.is(",")).filter(|_| close > 1) {
            match parameter {
                [it] if it.kind == Kind::Word && !positions.contains_key(&it.text) => {
                    positions.insert(it.text.clone(), positions.len())
                }
                _ => return Err(malformed()),
            };
        }
        (parameters, body) = (Some(positions), &body[close + 1..]);
    }
    let parsed = Macro { parameters, body: body.to_vec(), is_from_option: false, is_flag: false };
    Ok((name.text.clone(), parsed))
}
