//! Advice for syntax errors that come from writing C.
//!
//! It goes by the text round the token at which the parser stopped, and by what the parser expected
//! there. It only ever adds help to an error, so a wrong guess costs nothing.

use super::tree::BinaryOp;

/// Longer code is not repeated in advice.
const MAX_QUOTED_BYTES: usize = 60;

const C_TYPES: [&str; 11] = [
    "int", "bool", "real", "float", "double", "unsigned", "long", "short", "char", "size_t", "uint",
];

const BITWISE: &str = "Boogie has no operators on bits: use `&&`, `||` and `!` on `bool`, arithmetic \
    on `int`, and on bit-vectors a function marked like `{:bvbuiltin \"bvand\"}`";

/// Where the parser stopped.
pub(super) struct Stop<'a> {
    pub before: &'a str,
    pub token: &'a str,
    pub after: &'a str,
    /// The terminals, by their names in the grammar.
    pub expected: &'a [&'a str],
}

impl Stop<'_> {
    pub fn help(&self) -> Option<String> {
        let declaration = || self.declaration();
        self.update().or_else(declaration).or_else(|| self.statement()).or_else(|| self.operator())
    }

    fn expects(&self, terminal: &str) -> bool {
        self.expected.contains(&terminal)
    }

    fn starts_statement(&self) -> bool {
        self.expects("havoc")
    }

    /// Whether it follows the start of an assignment, such as `x` or `A[i]`.
    fn follows_target(&self) -> bool {
        self.expects(":=") && !self.expects("an operator")
    }

    /// The statement up to the token, as far as it is on the token's line.
    fn head(&self) -> &str {
        let line = self.before.rsplit([';', '{', '}', '\n']).next().unwrap_or_default();
        line.rsplit("*/").next().unwrap_or_default().trim()
    }

    fn previous_word(&self) -> &str {
        self.before.trim_end().rsplit(|c| !in_word(c)).next().unwrap_or_default()
    }

    /// `x += 1`, `x++` and their kin.
    fn update(&self) -> Option<String> {
        let step = |target: &str, sign: &str| {
            let target = quotable(target).unwrap_or("x");
            format!(
                "Boogie has no `{sign}{sign}` on numbers: write `{target} := {target} {sign} 1;`"
            )
        };
        let sign = match self.token {
            "++" => Some("+"),
            "-" if self.after.starts_with('-') => Some("-"),
            _ => None,
        };
        match sign {
            Some(sign) if self.follows_target() => return Some(step(self.head(), sign)),
            Some(sign) if self.starts_statement() => {
                return Some(step(up_to_semicolon(self.after.trim_start_matches('-')), sign));
            }
            // Inside an expression, `++` joins bit-vectors and `-` negates.
            _ if self.before.ends_with("++") || self.token == "++" => return Some(step("x", "+")),
            _ if self.before.ends_with("--") => return Some(step("x", "-")),
            _ => {}
        }
        let value = self.after.strip_prefix('=').filter(|_| self.follows_target())?;
        let operator = match self.token {
            "+" | "-" | "*" => self.token,
            "/" => "div",
            "%" => "mod",
            _ => return None,
        };
        let target = quotable(self.head()).unwrap_or("x");
        let value = quotable(up_to_semicolon(value)).unwrap_or("y");
        let value =
            if value.chars().all(in_word) { value.to_owned() } else { format!("({value})") };
        let on_reals = if self.token == "/" { ", or `/` for reals" } else { "" };
        let token = self.token;
        Some(format!(
            "Boogie has no `{token}=`: write `{target} := {target} {operator} {value};`{on_reals}"
        ))
    }

    /// `int x;`, `var x: int = 0;`, a late `var`, `void f()` and `#define`.
    fn declaration(&self) -> Option<String> {
        let next = self.after.trim_start().split(|c| !in_word(c)).next().unwrap_or_default();
        let typed = if C_TYPES.contains(&self.token) && !next.is_empty() {
            Some((self.token, next))
        } else {
            // A parser that takes `float` for a name stops at the word after it.
            let is_name = self.token.chars().all(in_word) && !self.expects("an operator");
            Some((self.previous_word(), self.token))
                .filter(|it| is_name && C_TYPES.contains(&it.0) && !self.expects("where"))
        };
        Some(match (self.token, typed) {
            ("void" | "__global__" | "__kernel" | "kernel", _) if self.expects("axiom") => {
                "write a function with no result as `procedure f(x: int) { ... }`".into()
            }
            (_, Some((c_type, name))) if !C_TYPES.contains(&name) => {
                let ty = match c_type {
                    "bool" => "bool",
                    "real" | "float" | "double" => "real",
                    _ => "int",
                };
                let name = quotable(name).unwrap_or("x");
                if self.starts_statement() || self.expects("axiom") || self.follows_target() {
                    format!("write `var {name}: {ty};`, or `var {name}: [int]{ty};` for an array")
                } else {
                    format!("the name comes before the type: write `{name}: {ty}`")
                }
            }
            ("var", _) if self.starts_statement() => {
                "move this `var` to the start of the procedure's body, before any statement".into()
            }
            ("=" | ":=", _) if self.expects("where") && self.head().starts_with("const") => {
                "give a constant its value in an axiom: `const N: int; axiom N == 64;`".into()
            }
            ("=" | ":=", _) if self.expects("where") => {
                "a declaration gives no value: write `var x: int;`, and later `x := 0;`".into()
            }
            _ if self.token.starts_with("#define") => {
                "write a constant with an axiom: `const N: int; axiom N == 64;`".into()
            }
            _ => return None,
        })
    }

    /// `for`, a call with no `call`, a body with no braces, and the like.
    fn statement(&self) -> Option<String> {
        let word = self.previous_word();
        let advice = match (word, self.token) {
            ("for", "(") => {
                "Boogie has no `for`: write `i := 0; while (i < n) { ... i := i + 1; }`"
            }
            ("do", "{") => "Boogie has no `do`: write `while (true) { ... if (!c) { break; } }`",
            ("switch", "(") => "Boogie has no `switch`: write `if (x == 0) { ... } else if ...`",
            ("continue", ";") => {
                "Boogie has no `continue`: put the rest of the body in an `if`, or use `goto`"
            }
            ("return", _) => {
                "`return` takes no value: assign it to a result named in `returns (r: int)`"
            }
            ("if" | "while", _) if self.expected == ["("] => "put the condition in parentheses",
            ("__syncthreads", "(") => {
                "call the procedure that is marked `{:barrier}`: `call {:barrier_id 1} BARRIER();`"
            }
            (_, "(") if self.follows_target() && self.head() == word => {
                return Some(format!("write `call {}(...);`", quotable(word)?));
            }
            _ if self.expects("{")
                && self.expected.iter().all(|it| ["{", "if", "invariant", "free"].contains(it)) =>
            {
                "the body of an `if`, an `else` or a `while` always needs braces"
            }
            _ => return None,
        };
        Some(advice.to_owned())
    }

    /// `%`, `=`, `?`, `&` and the like.
    fn operator(&self) -> Option<String> {
        let follows_operand = self.expects("an operator");
        let is_shift = |sign| self.before.ends_with(sign) || self.after.starts_with(sign);
        let advice = match self.token {
            "%" => "write `mod` for the remainder, as in `i mod 2`; it is never negative",
            "=" if follows_operand => "write `==` to compare",
            "=" if self.expects(":=") => "write `:=` to assign",
            "&" | "|" => BITWISE,
            "<" if is_shift('<') => BITWISE,
            ">" if is_shift('>') => BITWISE,
            // Both may be part of a name.
            token if token.starts_with('^') => BITWISE,
            token if token.starts_with('?') && follows_operand => {
                "Boogie has no `c ? a : b`: write `if c then a else b`"
            }
            token
                if follows_operand
                    && token.starts_with(in_word)
                    && self.before.ends_with(|c: char| c.is_ascii_digit()) =>
            {
                "numbers are decimal and have no suffix: write `31`, `1.5`, or `31bv32` for 32 bits"
            }
            _ => return None,
        };
        Some(advice.to_owned())
    }
}

/// For `a <= b < c`, where `first` is `a <= b`, `middle` is `b` and `op` is `<`.
pub(super) fn unchained(first: &str, middle: &str, op: BinaryOp) -> String {
    let (first, middle) = quotable(first).zip(quotable(middle)).unwrap_or(("a <= b", "b"));
    format!("comparisons do not chain: write `{first} && {middle} {} ...`", op.text())
}

fn in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn up_to_semicolon(text: &str) -> &str {
    text.split_once(';').map_or("", |(code, _)| code.trim())
}

/// The code, if it is fit to be repeated on one line.
fn quotable(code: &str) -> Option<&str> {
    let fits = (1..=MAX_QUOTED_BYTES).contains(&code.len()) && !code.contains(char::is_control);
    fits.then_some(code)
}
