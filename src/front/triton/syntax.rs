//! Reads the text of Triton's IR, TTIR, as a tree of operations. Trusted.
//!
//! MLIR prints one operation to a line, and ends the line with a brace where a region opens:
//!
//! ```text
//! %sum:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x, %b = %y) -> (i32, i32) : i32 {
//!   %v = tt.load %p, %mask {isVolatile = true} : tensor<16x!tt.ptr<f32>> loc(#loc7)
//! } loc(#loc3)
//! ```
//!
//! Each kind of operation has a syntax of its own. So its text is kept, and [`Operation`] finds the
//! parts that all of them spell alike: operands, attributes and types.

use rustc_hash::FxHashMap;

use super::types::Type;

const MAX_DEPTH: usize = 256;

#[derive(Debug, Default)]
pub(super) struct Module {
    pub functions: Vec<Operation>,
    /// What each name such as `#loc7` stands for.
    pub locations: FxHashMap<String, String>,
}

#[derive(Debug, Default)]
pub(super) struct Operation {
    pub name: String,
    pub results: Vec<String>,
    /// What follows the name, without regions, locations and the contents of strings.
    pub text: String,
    pub strings: Vec<String>,
    pub regions: Vec<Vec<Block>>,
    /// What stands in its `loc(...)`.
    pub location: String,
}

#[derive(Debug, Default)]
pub(super) struct Block {
    pub label: String,
    pub arguments: Vec<String>,
    pub operations: Vec<Operation>,
}

/// One line, taken apart.
#[derive(Default)]
struct Line {
    text: String,
    strings: Vec<String>,
    location: String,
}

pub(super) fn parse(text: &str) -> Result<Module, String> {
    let mut module = Module::default();
    // The operations whose regions are open, outermost first.
    let mut open: Vec<Operation> = Vec::new();
    for raw in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let unexpected = || format!("Triton's IR has a line that is not understood: `{raw}`");
        if raw.starts_with('#') {
            let (name, value) = raw.split_once(" = ").ok_or_else(unexpected)?;
            module.locations.insert(name.to_owned(), Line::new(value).location);
            continue;
        }
        let line = Line::new(raw);
        if line.text.starts_with('^') {
            let blocks = open.last_mut().and_then(|it| it.regions.last_mut());
            let label = line.text.split(['(', ':']).next().unwrap_or_default().to_owned();
            let arguments = values(&line.text).map(str::to_owned).collect();
            blocks.ok_or_else(unexpected)?.push(Block { label, arguments, operations: Vec::new() });
            continue;
        }
        let (mut operation, rest) = match line.text.strip_prefix('}') {
            Some(rest) => (open.pop().ok_or_else(unexpected)?, rest),
            None => Operation::start(&line).ok_or_else(unexpected)?,
        };
        operation.text += rest.strip_suffix('{').unwrap_or(rest);
        if rest.ends_with('{') {
            operation.regions.push(Vec::new());
            open.push(operation);
            if open.len() > MAX_DEPTH {
                return Err(format!("its blocks are nested more than {MAX_DEPTH} deep"));
            }
            continue;
        }
        operation.location = line.location;
        match open.last_mut().and_then(|it| it.regions.last_mut()) {
            Some(blocks) => match blocks.last_mut() {
                Some(block) => block.operations.push(operation),
                None => blocks.push(Block { operations: vec![operation], ..Block::default() }),
            },
            None if operation.name == "module" => {
                let blocks = operation.regions.into_iter().flatten();
                module.functions.extend(blocks.flat_map(|block| block.operations));
            }
            None => return Err(unexpected()),
        }
    }
    if open.is_empty() { Ok(module) } else { Err("Triton's IR ends inside a region".into()) }
}

impl Line {
    fn new(mut rest: &str) -> Line {
        let mut line = Line::default();
        while let Some(character) = rest.chars().next().filter(|_| !rest.starts_with("//")) {
            if let Some((string, after)) = string(rest) {
                line.strings.push(string);
                line.text += "\"\"";
                rest = after;
            } else if let Some(inside) = rest.strip_prefix("loc(")
                && (line.text.is_empty() || line.text.ends_with(' '))
            {
                let end = closing(inside);
                inside[..end].clone_into(&mut line.location);
                rest = inside.get(end + 1..).unwrap_or_default();
            } else {
                line.text.push(character);
                rest = &rest[character.len_utf8()..];
            }
        }
        line.text.truncate(line.text.trim_end().len());
        line
    }
}

/// The string that a text starts with, and what follows it. MLIR writes any byte as `\` and two
/// hexadecimal digits.
pub(super) fn string(text: &str) -> Option<(String, &str)> {
    let (escaped, after) = text.strip_prefix('"')?.split_once('"')?;
    let (mut bytes, mut rest) = (Vec::new(), escaped);
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let code = escape.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(code.unwrap_or(b'\\'));
        rest = escape.get(if code.is_some() { 2 } else { 1 }..).unwrap_or_default();
    }
    bytes.extend(rest.bytes());
    Some((String::from_utf8_lossy(&bytes).into_owned(), after))
}

/// The characters of a text that lie in no bracket and no string, with their positions. The first
/// bracket that closes without having opened is the last of them.
pub(super) fn outermost(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut depth, mut in_string) = (0, false);
    text.char_indices().filter(move |&(at, character)| {
        in_string ^= character == '"';
        match character {
            _ if in_string || depth < 0 => return false,
            '(' | '[' | '{' | '<' => depth += 1,
            '>' if text[..at].ends_with('-') => {}
            ')' | ']' | '}' | '>' => {
                depth -= 1;
                return depth < 0;
            }
            _ => {}
        }
        depth == 0
    })
}

/// The position of the parenthesis that closes one just before the text.
fn closing(text: &str) -> usize {
    outermost(text).find(|&(_, character)| character == ')').map_or(text.len(), |(at, _)| at)
}

/// Splits at each occurrence of a separator that lies in no bracket.
pub(super) fn split<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for (at, _) in outermost(text) {
        if at >= start && text[at..].starts_with(separator) {
            parts.push(text[start..at].trim());
            start = at + separator.len();
        }
    }
    parts.push(text[start..].trim());
    parts
}

/// The names of values in a text, such as `%x` and `%sum#1`.
pub(super) fn values(text: &str) -> impl Iterator<Item = &str> {
    let in_name = |c: char| c.is_alphanumeric() || "_.$-#".contains(c);
    text.match_indices('%').map(move |(at, _)| {
        let length = text[at + 1..].find(|c| !in_name(c)).unwrap_or(text.len() - at - 1);
        &text[at..=at + length]
    })
}

impl Operation {
    /// Reads the results and the name. Returns the rest of the line too.
    fn start(line: &Line) -> Option<(Operation, &str)> {
        let (mut results, mut rest) = (Vec::new(), line.text.as_str());
        if rest.starts_with('%') {
            let names;
            (names, rest) = rest.split_once(" = ")?;
            for group in names.split(", ") {
                match group.split_once(':') {
                    Some((name, count)) => results
                        .extend((0..count.parse().ok()?).map(|at: u16| format!("{name}#{at}"))),
                    None => results.push(group.to_owned()),
                }
            }
        }
        let mut strings = line.strings.clone();
        let (name, rest) = match rest.strip_prefix("\"\"") {
            Some(rest) => (strings.drain(..1.min(strings.len())).next()?, rest),
            None => {
                let (name, rest) = rest.split_at(rest.find([' ', '(']).unwrap_or(rest.len()));
                (name.to_owned(), rest)
            }
        };
        Some((Operation { name, results, strings, ..Operation::default() }, rest))
    }

    pub fn operands(&self) -> impl Iterator<Item = &str> {
        values(&self.text)
    }

    /// The keywords and the literals before its types, such as `slt` or `acq_rel`.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        let head = split(&self.text, " : ")[0];
        head.split([' ', ',']).filter(|word| !word.is_empty() && !word.starts_with('%'))
    }

    /// The name that follows an `@`, of a function that is defined or called.
    pub fn symbol(&self) -> Option<&str> {
        let (_, rest) = self.text.split_once('@')?;
        match rest.starts_with('"') {
            true => self.strings.first().map(String::as_str),
            false => rest.split('(').next(),
        }
    }

    /// The text that follows `name = `.
    pub fn attribute(&self, name: &str) -> Option<&str> {
        let key = format!("{name} = ");
        let mut places = self.text.match_indices(&key).map(|(at, _)| at);
        let at = places.find(|&at| self.text[..at].ends_with(['{', ' ']))?;
        Some(&self.text[at + key.len()..])
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        self.attribute(name)?.split([' ', ',', '}']).next()?.parse().ok()
    }

    pub fn is_set(&self, name: &str) -> bool {
        self.attribute(name).is_some_and(|value| value.starts_with("true"))
    }

    /// The types after its arrow or its `to`, or else all that follow its colon.
    pub fn last_types(&self) -> Vec<Type> {
        let [_, .., signature] = split(&self.text, " : ")[..] else { return Vec::new() };
        let after = |text, separator| split(text, separator).pop().unwrap_or_default();
        let list = after(after(signature, "->"), " to ");
        let list = list.strip_prefix('(').and_then(|it| it.strip_suffix(')')).unwrap_or(list);
        split(list, ",").into_iter().map(Type::parse).collect()
    }

    /// The names and the types of a function's parameters.
    pub fn parameters(&self) -> Vec<(&str, Type)> {
        let list = self.text.split_once('(').map_or("", |(_, rest)| &rest[..closing(rest)]);
        let parameters = split(list, ",").into_iter().filter_map(|it| it.split_once(": "));
        parameters.map(|(name, rest)| (name, Type::parse(split(rest, " ")[0]))).collect()
    }

    /// Itself, and every operation in its regions.
    pub fn walk(&self) -> Vec<&Operation> {
        let inner = self.regions.iter().flatten().flat_map(|block| &block.operations);
        std::iter::once(self).chain(inner.flat_map(Operation::walk)).collect()
    }
}
