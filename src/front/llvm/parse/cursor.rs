//! Tokens, read on demand from one definition or instruction.

use super::NodeId;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'t> {
    rest: &'t str,
}

fn in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-' | b'+')
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t str) -> Cursor<'t> {
        Cursor { rest: text.trim_ascii_start() }
    }

    /// What has not been read. It never starts with a blank.
    pub fn rest(&self) -> &'t str {
        self.rest
    }

    fn take(&mut self, length: usize) -> &'t str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_ascii_start();
        taken
    }

    pub fn at(&self, punctuation: char) -> bool {
        self.rest.starts_with(punctuation)
    }

    pub fn eat(&mut self, punctuation: char) -> bool {
        self.expect(punctuation).is_some()
    }

    pub fn expect(&mut self, punctuation: char) -> Option<()> {
        self.rest = self.rest.strip_prefix(punctuation)?.trim_ascii_start();
        Some(())
    }

    /// A keyword or a number.
    pub fn word(&mut self) -> Option<&'t str> {
        let length = self.rest.bytes().take_while(|&byte| in_word(byte)).count();
        (length > 0).then(|| self.take(length))
    }

    pub fn peek_word(mut self) -> Option<&'t str> {
        self.word()
    }

    pub fn keyword(&mut self, keyword: &str) -> bool {
        self.peek_word() == Some(keyword) && self.word().is_some()
    }

    pub fn expect_keyword(&mut self, keyword: &str) -> Option<()> {
        self.keyword(keyword).then_some(())
    }

    pub fn number<T: std::str::FromStr>(&mut self) -> Option<T> {
        self.word()?.parse().ok()
    }

    /// The text between quotes, with its escapes.
    pub fn string(&mut self) -> Option<&'t str> {
        let length = self.rest.strip_prefix('"')?.find('"')?;
        Some(&self.take(length + 2)[1..=length])
    }

    /// A name with no sigil, quoted or not.
    pub fn label(&mut self) -> Option<&'t str> {
        self.string().or_else(|| self.word())
    }

    pub fn name(&mut self, sigil: char) -> Option<&'t str> {
        self.expect(sigil)?;
        self.label()
    }

    /// A name and the `=` after it.
    pub fn defined_name(&mut self, sigil: char) -> Option<&'t str> {
        let name = self.name(sigil)?;
        self.expect('=')?;
        Some(name)
    }

    /// The text inside the round brackets that come next.
    pub fn group(&mut self) -> Option<&'t str> {
        let inside = self.rest.strip_prefix('(')?;
        let length = find_outside_brackets(inside, b')')?;
        self.take(length + 2);
        Some(&inside[..length])
    }
}

/// The position of the first `wanted` that is in no string and no brackets.
pub(super) fn find_outside_brackets(text: &str, wanted: u8) -> Option<usize> {
    let (mut depth, mut quoted) = (0usize, false);
    text.bytes().position(|byte| {
        match byte {
            b'"' => quoted = !quoted,
            _ if quoted => {}
            _ if byte == wanted && depth == 0 => return true,
            b'(' | b'{' | b'[' => depth += 1,
            b')' | b'}' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        false
    })
}

/// The node in the last `!kind !N` of a text.
pub(super) fn attachment(text: &str, kind: &str) -> Option<NodeId> {
    text.rmatch_indices(kind).find_map(|(at, _)| {
        if !text[..at].ends_with('!') {
            return None;
        }
        let number = text[at + kind.len()..].strip_prefix(" !")?;
        Cursor::new(number).number().map(NodeId)
    })
}

/// The bytes of a string, with each `\XX` and `\\` replaced.
pub(crate) fn unescape(text: &str) -> Vec<u8> {
    let (mut bytes, mut at) = (Vec::with_capacity(text.len()), 0);
    while let Some(&byte) = text.as_bytes().get(at) {
        let escaped = || u8::from_str_radix(text.get(at + 1..at + 3)?, 16).ok();
        let (byte, length) = match byte {
            b'\\' => escaped().map_or((byte, 2), |code| (code, 3)),
            _ => (byte, 1),
        };
        bytes.push(byte);
        at += length;
    }
    bytes
}
