//! Finds the declarations and statements of C and C++ by their brackets alone, so that it works on
//! code that does not compile.
//!
//! ```text
//! namespace n { int f(int a) { if (a) g(HERE); } }
//!               `---- declaration_at --------'
//!                                     `------' piece_at
//! ```
//!
//! It is a heuristic. It expands no macro, and tells a function from a class or an initialiser by
//! the tokens before the brace. Its answers only propose edits, whose result clang judges.

use std::ops::Range;

use super::losses::Part;
use crate::front::c_tokens::{Directive, Kind, Token, tokens};

/// A file's tokens, without directives. Ranges are of token indices.
pub(super) struct Outline<'a> {
    pub tokens: Vec<Token<'a>>,
    /// For an opening bracket, the index of its partner or else of the last token. For any other
    /// token, its own.
    partner: Vec<usize>,
}

#[derive(Clone, Debug)]
pub(super) struct Declaration {
    pub range: Range<usize>,
    /// A function's opening parenthesis.
    pub parameters: Option<usize>,
    /// The brace that opens a function's body.
    pub body: Option<usize>,
    /// The brace before the members of a namespace or a class.
    pub members: Option<usize>,
    /// The class that it is a member of.
    pub class: Option<Range<usize>>,
}

impl Declaration {
    /// All of it but a function's body.
    pub fn head(&self) -> Range<usize> {
        self.range.start..self.body.unwrap_or(self.range.end)
    }
}

/// A piece of a function's body that can be replaced alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Piece {
    pub part: Part,
    pub range: Range<usize>,
}

/// Words whose parentheses are no parameter list.
const SPECIFIERS: &[&str] = &[
    "__attribute__",
    "__attribute",
    "__declspec",
    "__launch_bounds__",
    "__cluster_dims__",
    "__maxnreg__",
    "__align__",
    "alignas",
    "decltype",
    "noexcept",
    "sizeof",
    "throw",
];

/// Whether a word is spelt as macros are.
pub(super) fn is_in_capitals(word: &str) -> bool {
    word.len() > 1
        && word.contains(|c: char| c.is_ascii_uppercase())
        && word.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
}

/// The tokens outside `#if 0`, and outside the later arms of a conditional whose first arm leaves a
/// bracket open.
fn balanced_tokens(text: &str) -> Vec<Token<'_>> {
    struct Conditional {
        depth_before: isize,
        dead: bool,
    }
    let (mut kept, mut open, mut depth) = (Vec::new(), Vec::<Conditional>::new(), 0);
    for token in tokens(text) {
        let dead = open.last().is_some_and(|conditional| conditional.dead);
        match (token.kind, token.directive()) {
            (_, Some(Directive { name: name @ ("if" | "ifdef" | "ifndef"), rest })) => {
                let never = name == "if" && tokens(rest).map(|token| token.text).eq(["0"]);
                open.push(Conditional { depth_before: depth, dead: dead || never });
            }
            (_, Some(Directive { name: "else" | "elif", .. })) => {
                let outer_dead =
                    open.iter().rev().nth(1).is_some_and(|conditional| conditional.dead);
                if let Some(conditional) = open.last_mut() {
                    conditional.dead = outer_dead || conditional.depth_before != depth;
                }
            }
            (_, Some(Directive { name: "endif", .. })) => drop(open.pop()),
            (Kind::Directive, _) => {}
            _ if dead => {}
            _ => {
                depth += isize::from(matches!(token.text, "(" | "[" | "{"));
                depth -= isize::from(matches!(token.text, ")" | "]" | "}"));
                kept.push(token);
            }
        }
    }
    kept
}

impl<'a> Outline<'a> {
    pub fn new(text: &'a str) -> Self {
        let tokens = balanced_tokens(text);
        let mut partner: Vec<usize> = (0..tokens.len()).collect();
        let mut open = Vec::new();
        for (index, token) in tokens.iter().enumerate() {
            let opener = match token.text {
                "(" | "[" | "{" => {
                    open.push(index);
                    partner[index] = tokens.len() - 1;
                    continue;
                }
                ")" => "(",
                "]" => "[",
                "}" => "{",
                _ => continue,
            };
            // A brace also ends the parentheses that were left open inside it.
            while let Some(inner) =
                open.pop_if(|&mut last| opener == "{" && tokens[last].text != "{")
            {
                partner[inner] = index - 1;
            }
            if let Some(start) = open.pop_if(|&mut last| tokens[last].text == opener) {
                partner[start] = index;
            }
        }
        Outline { tokens, partner }
    }

    pub fn text(&self, index: usize) -> &'a str {
        self.tokens.get(index).map_or("", |token| token.text)
    }

    /// The token that holds a byte, or else the one before it.
    pub fn token_at(&self, offset: usize) -> Option<usize> {
        self.tokens.partition_point(|token| token.start <= offset).checked_sub(1)
    }

    pub fn bytes(&self, range: &Range<usize>) -> Range<usize> {
        self.tokens[range.start].start..self.tokens[range.end - 1].end()
    }

    pub fn words(&self, range: Range<usize>) -> impl Iterator<Item = &'a str> {
        self.tokens[range].iter().filter(|token| token.kind == Kind::Word).map(|token| token.text)
    }

    /// The words and the numbers, which a macro may paste together.
    pub fn pieces(&self, range: Range<usize>) -> Vec<&'a str> {
        let is_piece = |token: &&Token| matches!(token.kind, Kind::Word | Kind::Number);
        self.tokens[range].iter().filter(is_piece).map(|token| token.text).collect()
    }

    /// The index after a token, and after all that it brackets.
    pub fn after(&self, index: usize) -> usize {
        self.partner.get(index).map_or(index, |&last| last + 1)
    }

    fn inside(&self, opener: usize) -> Range<usize> {
        opener + 1..self.partner[opener].max(opener + 1)
    }

    /// The innermost declaration outside function bodies that holds a token.
    pub fn declaration_at(&self, target: usize) -> Option<Declaration> {
        let (mut scope, mut class) = (0..self.tokens.len(), None);
        while scope.start < scope.end {
            let declaration = self.declaration(scope.clone());
            if declaration.range.end <= target {
                scope.start = declaration.range.end;
                continue;
            }
            let members = declaration.members;
            let Some(brace) = members.filter(|&brace| self.inside(brace).contains(&target)) else {
                return Some(Declaration { class, ..declaration });
            };
            if !self.opens_namespace(declaration.range.start..brace) {
                class = class.or(Some(declaration.range));
            }
            scope = self.inside(brace);
        }
        None
    }

    /// Every declaration outside function bodies, but for namespaces.
    pub fn declarations(&self) -> Vec<Declaration> {
        let (mut found, mut scopes) = (Vec::new(), vec![(0..self.tokens.len(), None)]);
        while let Some((mut scope, class)) = scopes.pop() {
            while scope.start < scope.end {
                let own = Declaration { class: class.clone(), ..self.declaration(scope.clone()) };
                scope.start = own.range.end;
                if let Some(brace) = own.members {
                    if self.opens_namespace(own.range.start..brace) {
                        scopes.push((self.inside(brace), class.clone()));
                        continue;
                    }
                    scopes.push((self.inside(brace), class.clone().or(Some(own.range.clone()))));
                }
                found.push(own);
            }
        }
        found
    }

    fn opens_namespace(&self, head: Range<usize>) -> bool {
        let linkage = head.len() >= 2 && self.text(head.end - 2) == "extern";
        linkage || self.words(head).any(|word| word == "namespace")
    }

    /// The declaration that starts a scope.
    fn declaration(&self, scope: Range<usize>) -> Declaration {
        let start = scope.start;
        let (mut parameters, mut members, mut body) = (None, None, None);
        let (mut is_class, mut has_value, mut has_initialisers) = (false, false, false);
        let mut at = start;
        while at < scope.end {
            let (here, before) = (at, if at > start { self.text(at - 1) } else { "" });
            at = self.after(at);
            match self.text(here) {
                ";" | "}" => break,
                // The parameters of a template may hold `class` and `=`.
                "<" if before == "template" => at = self.after_angles(here, scope.end),
                // The symbols in an operator's name mean nothing here.
                "operator" if self.text(at) == "(" => at = self.after(at),
                "operator" => {
                    at = (at..scope.end).find(|&index| self.text(index) == "(").unwrap_or(at)
                }
                "struct" | "class" | "union" | "enum" => is_class = true,
                "=" if parameters.is_none() && !self.in_angles(start..here) => has_value = true,
                ":" if before == ")" => has_initialisers = true,
                "(" if here == start + 1 && self.is_whole_macro(start, at) => break,
                "(" if !has_value && !has_initialisers && !SPECIFIERS.contains(&before) => {
                    parameters = Some(here)
                }
                "{" if self.opens_namespace(start..here) => {
                    members = Some(here);
                    break;
                }
                // As in `S() : a{1}`.
                "{" if has_initialisers && !matches!(before, ")" | "}") => {}
                // Not in `struct ALIGNED(8) S {};`.
                "{" if parameters.is_some()
                    && !(is_class && before != ")" && self.text(at) == ";") =>
                {
                    body = Some(here);
                    break;
                }
                "{" if is_class && !has_value => members = Some(here),
                _ => {}
            }
        }
        Declaration { range: start..at.min(scope.end), parameters, body, members, class: None }
    }

    /// Whether `NAME(...)` is a macro that makes whole declarations, as it is before another macro
    /// or `template`.
    fn is_whole_macro(&self, name: usize, next: usize) -> bool {
        let starts_another =
            matches!(self.text(next), "template" | "namespace" | "struct" | "class" | "typedef");
        is_in_capitals(self.text(name)) && (starts_another || self.text(next) == self.text(name))
    }

    pub fn after_angles(&self, opener: usize, end: usize) -> usize {
        let (mut at, mut depth) = (opener, 0);
        while at < end && !matches!(self.text(at), ";" | "{") {
            depth += i32::from(self.text(at) == "<") - i32::from(self.text(at) == ">");
            at = self.after(at);
            if depth == 0 {
                break;
            }
        }
        at
    }

    fn in_angles(&self, range: Range<usize>) -> bool {
        let count =
            |symbol| self.tokens[range.clone()].iter().filter(|token| token.text == symbol).count();
        count("<") > count(">")
    }

    /// The token that names a function.
    pub fn name(&self, function: &Declaration) -> Option<usize> {
        let (mut depth, mut at) = (0, function.parameters?);
        while at > function.range.start {
            at -= 1;
            depth += i32::from(self.text(at) == ">") - i32::from(self.text(at) == "<");
            if depth == 0 && self.tokens[at].kind == Kind::Word {
                return Some(at);
            }
        }
        None
    }

    /// The parameter that holds a token.
    pub fn parameter_at(&self, function: &Declaration, target: usize) -> Option<Range<usize>> {
        let list = Some(self.inside(function.parameters?)).filter(|list| list.contains(&target))?;
        let (mut start, mut at) = (list.start, list.start);
        while at < list.end {
            if self.text(at) == "," && !self.in_angles(start..at) {
                if at >= target {
                    break;
                }
                start = at + 1;
            }
            at = self.after(at);
        }
        Some(start..at.min(list.end)).filter(|range| !range.is_empty())
    }

    /// The smallest piece of a block that holds a token.
    pub fn piece_at(&self, brace: usize, target: usize) -> Option<Piece> {
        let mut rest = Some(self.inside(brace)).filter(|block| block.contains(&target))?;
        while rest.start <= target {
            let start = rest.start;
            let opener = start + 1 + usize::from(self.text(start + 1) == "constexpr");
            rest.start = match self.text(start) {
                "{" if self.inside(start).contains(&target) => {
                    rest.end = self.partner[start];
                    start + 1
                }
                "{" => self.after(start),
                "else" | "do" | "try" => start + 1,
                keyword @ ("if" | "while" | "switch" | "for" | "catch")
                    if self.text(opener) == "(" =>
                {
                    let head = start..self.after(opener);
                    match keyword {
                        _ if !head.contains(&target) => head.end,
                        "for" => return Some(Piece { part: Part::LoopHead, range: head }),
                        "catch" => return None,
                        _ => {
                            let piece = Piece { part: Part::Condition, range: self.inside(opener) };
                            return (!piece.range.is_empty()).then_some(piece);
                        }
                    }
                }
                _ => match self.after_label(start, rest.end) {
                    Some(end) if end <= target => end,
                    label => {
                        let end = label.unwrap_or_else(|| self.after_statement(start, rest.end));
                        if target < end {
                            return Some(Piece { part: Part::Statement, range: start..end });
                        }
                        end
                    }
                },
            };
        }
        None
    }

    pub fn after_label(&self, start: usize, end: usize) -> Option<usize> {
        let colon = |at: &usize| {
            self.text(*at) == ":" && self.text(at + 1) != ":" && self.text(at - 1) != ":"
        };
        let last = if self.text(start) == "case" { end } else { end.min(start + 2) };
        (start + 1..last).find(colon).map(|at| at + 1)
    }

    /// A statement ends at its semicolon or, if a macro supplies that, before the next keyword that
    /// starts one.
    pub fn after_statement(&self, start: usize, end: usize) -> usize {
        let mut at = start;
        while at < end && self.text(at) != ";" {
            at = self.after(at);
            if matches!(
                self.text(at),
                "if" | "else" | "for" | "while" | "do" | "switch" | "case" | "return"
            ) {
                return at.min(end);
            }
        }
        (at + 1).min(end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The texts of the declaration and of the piece that hold `HERE`.
    fn around(text: &str) -> (&str, Option<&str>) {
        let outline = Outline::new(text);
        let target = outline.token_at(text.find("HERE").unwrap()).unwrap();
        let declaration = outline.declaration_at(target).unwrap();
        let piece = declaration.body.and_then(|body| outline.piece_at(body, target));
        let piece = piece.map(|piece| &text[outline.bytes(&piece.range)]);
        (&text[outline.bytes(&declaration.range)], piece)
    }

    #[test]
    fn declarations_are_found_inside_namespaces_and_classes() {
        assert_eq!(around("namespace n { extern \"C\" { int a[] = {1}; HERE b; } }").0, "HERE b;");
        assert_eq!(
            around("struct S { S() : a{1}, b(2) { HERE; } int a; };").0,
            "S() : a{1}, b(2) { HERE; }"
        );
        let template = "template <class T = int> bool operator==(T a, T b) { return HERE; }";
        assert_eq!(
            around(&format!("int f() {{}} {template} int g;")),
            (template, Some("return HERE;"))
        );
    }

    #[test]
    fn pieces_are_as_small_as_can_be() {
        let piece = |body: &str| around(&format!("void f() {{ {body} }}")).1.map(str::to_owned);
        assert_eq!(piece("if (a) { b; } else c(HERE); d;").unwrap(), "c(HERE);");
        assert_eq!(piece("switch (a) { case x::y: if (HERE) b; }").unwrap(), "HERE");
        assert_eq!(piece("do { for (HERE;;) {} } while (0);").unwrap(), "for (HERE;;)");
    }

    #[test]
    fn arms_that_open_the_same_bracket_count_once() {
        let text =
            "#if A\nvoid f(int) {\n#else\nvoid f() {\n#endif\n}\n#if 0\n{\n#endif\nint HERE;";
        assert_eq!(around(text).0, "int HERE;");
    }

    #[test]
    fn broken_brackets_never_panic() {
        let text =
            "template <class T> void f(a, (b) { if (x { ] ) } } struct { operator ; case ( }";
        for end in 0..text.len() {
            let outline = Outline::new(&text[..end]);
            for target in 0..outline.tokens.len() {
                let Some(declaration) = outline.declaration_at(target) else { continue };
                assert!(declaration.range.contains(&target));
                outline.parameter_at(&declaration, target);
                declaration.body.map(|body| outline.piece_at(body, target));
            }
        }
    }
}
