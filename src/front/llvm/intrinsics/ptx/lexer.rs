//! Splits inline PTX into tokens.

/// The most operators and brackets in one instruction, and the deepest nest of blocks. They keep
/// the syntax tree shallow.
const MAX_DEPTH: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'text> {
    /// A name, an operand such as `$0`, or an opcode with its modifiers.
    Word(&'text str),
    /// A word that starts with a dot.
    Directive(&'text str),
    /// Also the bits of a float such as `0f3F800000`.
    Integer(i64),
    Real(&'text str),
    String,
    /// Any other text. The grammar refuses what is none of its symbols.
    Symbol(&'text str),
}

/// `None` if some text is no token. A block may start in one `asm` statement and end in another,
/// so the braces that are missing are supplied.
pub(super) fn tokens(text: &str) -> Option<Vec<Token<'_>>> {
    let (mut tokens, mut rest) = (Vec::new(), skip_blanks(text));
    let (mut open, mut unopened, mut operators) = (0, 0, 0);
    while !rest.is_empty() {
        let (token, length) = first_token(rest)?;
        match token {
            Token::Symbol("{") => open += 1,
            Token::Symbol("}") if open == 0 => unopened += 1,
            Token::Symbol("}") => open -= 1,
            Token::Symbol(";") => operators = 0,
            Token::Symbol(symbol) if symbol != "," => operators += 1,
            _ => {}
        }
        if open + unopened > MAX_DEPTH || operators > MAX_DEPTH {
            return None;
        }
        tokens.push(token);
        rest = skip_blanks(&rest[length..]);
    }
    tokens.splice(0..0, vec![Token::Symbol("{"); unopened]);
    tokens.push(Token::Symbol(";"));
    tokens.extend(vec![Token::Symbol("}"); open]);
    Some(tokens)
}

fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        let end = match text.get(..2) {
            Some("//") => "\n",
            Some("/*") => "*/",
            _ => return text,
        };
        text = text[2..].split_once(end).map_or("", |(_, after)| after);
    }
}

/// With its length.
fn first_token(text: &str) -> Option<(Token<'_>, usize)> {
    let word = &text[..word_length(text)];
    let token = match word.bytes().next() {
        None if let Some(inside) = text.strip_prefix('"') => {
            return Some((Token::String, inside.find('"')? + 2));
        }
        None => {
            let length = if text.starts_with("<<") || text.starts_with(">>") { 2 } else { 1 };
            return Some((Token::Symbol(text.get(..length)?), length));
        }
        Some(b'0'..=b'9') => number(word)?,
        Some(b'.') if word == ".pragma" => Token::Symbol(word),
        Some(b'.') => Token::Directive(word),
        Some(_) => Token::Word(word),
    };
    Some((token, word.len()))
}

fn word_length(text: &str) -> usize {
    let (bytes, mut length) = (text.as_bytes(), 0);
    let is_number = bytes.first().is_some_and(u8::is_ascii_digit);
    loop {
        length += match bytes[length..] {
            [b':', b':', ..] if length > 0 => 2,
            [b'e' | b'E', b'+' | b'-', ..] if is_number && is_decimal(&text[..length]) => 2,
            [byte, ..] if byte.is_ascii_alphanumeric() || b"_$%.".contains(&byte) => 1,
            _ => return length,
        };
    }
}

fn is_decimal(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
}

fn number(word: &str) -> Option<Token<'_>> {
    let digits = word.strip_suffix('U').unwrap_or(word);
    let (digits, radix) = match digits.split_at_checked(2) {
        Some(("0x" | "0X" | "0f" | "0F" | "0d" | "0D", rest)) => (rest, 16),
        Some(("0b" | "0B", rest)) => (rest, 2),
        _ if word.contains(['.', 'e', 'E']) => {
            return word.parse::<f64>().ok().map(|_| Token::Real(word));
        }
        _ => (digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    u64::from_str_radix(digits, radix).ok().map(|value| Token::Integer(value.cast_signed()))
}
