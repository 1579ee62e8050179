//! Parses operands and constants.

use rustc_hash::FxHashMap;

use super::{
    Cursor, Label, Module, NodeId, Operand, Passing, Register, Type, Value, types, unescape,
};
use crate::ir::Table;

/// How deeply types and constants may nest.
const MAX_DEPTH: u32 = 100;

pub(super) struct Parser<'m, 't> {
    pub module: &'m Module<'t>,
    pub cursor: Cursor<'t>,
    pub registers: Table<Register, &'t str>,
    pub labels: FxHashMap<&'t str, Label>,
    register_ids: FxHashMap<&'t str, Register>,
    depth: u32,
}

/// Whether a word starts a type.
fn starts_type(word: &str) -> bool {
    matches!(word, "ptr" | "target") || types::scalar(word).is_some()
}

/// Whether a word starts a constant.
fn starts_value(word: &str) -> bool {
    const WORDS: &str = "true false null none undef poison zeroinitializer c splat asm \
        getelementptr bitcast addrspacecast ptrtoint inttoptr trunc zext sext add sub icmp";
    !word.starts_with(|c: char| c.is_ascii_alphabetic()) || WORDS.split(' ').any(|it| it == word)
}

impl<'m, 't> Parser<'m, 't> {
    pub fn new(module: &'m Module<'t>, text: &'t str) -> Self {
        let (registers, labels, register_ids) = Default::default();
        Parser { module, cursor: Cursor::new(text), registers, labels, register_ids, depth: 0 }
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth == MAX_DEPTH {
            return None;
        }
        self.depth += 1;
        let result = stacker::maybe_grow(1 << 16, 1 << 20, || parse(self));
        self.depth -= 1;
        result
    }

    /// Items between commas, up to and including a closing bracket.
    pub fn list<T>(
        &mut self,
        close: char,
        mut item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.cursor.eat(close) {
            if !items.is_empty() {
                self.cursor.expect(',')?;
            }
            items.push(item(self)?);
        }
        Some(items)
    }

    pub fn register(&mut self, name: &'t str) -> Register {
        *self.register_ids.entry(name).or_insert_with(|| self.registers.push(name))
    }

    /// Skips flags and attributes up to a type, and says whether `flag` was among them.
    pub fn has_flag(&mut self, flag: &str) -> bool {
        let mut found = false;
        while let Some(word) = self.next_flag() {
            found |= word == flag;
        }
        found
    }

    pub fn skip_flags(&mut self) {
        while self.next_flag().is_some() {}
    }

    /// A word that starts no type. Any arguments of it are skipped.
    fn next_flag(&mut self) -> Option<&'t str> {
        let flag = self.cursor.peek_word().filter(|word| !starts_type(word))?;
        self.cursor.word();
        self.cursor.group();
        Some(flag)
    }

    /// Skips the attributes between an argument's type and its value.
    pub fn passing(&mut self) -> Option<Passing> {
        let mut passing = Passing::Direct;
        loop {
            if self.cursor.string().is_some() {
                self.cursor.eat('=');
                continue;
            }
            let Some(word) = self.cursor.peek_word().filter(|word| !starts_value(word)) else {
                return Some(passing);
            };
            self.cursor.word();
            match word {
                "byval" | "byref" | "sret" => {
                    self.cursor.expect('(')?;
                    let ty = self.ty()?;
                    self.cursor.expect(')')?;
                    passing = if word == "sret" { Passing::Result(ty) } else { Passing::Copy(ty) };
                }
                "align" => drop(self.cursor.word()),
                _ => drop(self.cursor.group()),
            }
        }
    }

    /// A type and a value.
    pub fn operand(&mut self) -> Option<Operand<'t>> {
        let ty = self.ty()?;
        self.value_of(ty)
    }

    /// A comma, a type and a value.
    pub fn next_operand(&mut self) -> Option<Operand<'t>> {
        self.cursor.expect(',')?;
        self.operand()
    }

    pub fn value_of(&mut self, ty: Type) -> Option<Operand<'t>> {
        Some(Operand { value: self.value(&ty)?, ty })
    }

    pub fn value(&mut self, ty: &Type) -> Option<Value<'t>> {
        match self.cursor.rest().bytes().next()? {
            b'%' => self.cursor.name('%').map(|name| Value::Register(self.register(name))),
            b'@' => self.cursor.name('@').map(Value::Global),
            b'!' => {
                let node = self.cursor.name('!')?.parse().ok().map(NodeId);
                self.cursor.group();
                Some(node.map_or(Value::Undefined, Value::Node))
            }
            b'{' | b'[' | b'<' => self.nested(Self::aggregate),
            _ => self.nested(|parser| parser.literal(ty)),
        }
    }

    fn aggregate(&mut self) -> Option<Value<'t>> {
        let is_angled = self.cursor.eat('<');
        let elements = if self.cursor.eat('{') {
            let fields = self.list('}', Self::operand)?;
            if is_angled {
                self.cursor.expect('>')?;
            }
            fields
        } else if is_angled {
            self.list('>', Self::operand)?
        } else {
            self.cursor.expect('[')?;
            self.list(']', Self::operand)?
        };
        Some(Value::Aggregate(elements))
    }

    fn literal(&mut self, ty: &Type) -> Option<Value<'t>> {
        Some(match self.cursor.word()? {
            "true" => Value::Bits(1),
            "false" => Value::Bits(0),
            "null" | "none" | "zeroinitializer" => Value::Zero,
            "undef" | "poison" => Value::Undefined,
            "c" => Value::Bytes(unescape(self.cursor.string()?)),
            "splat" => {
                let Type::Vector(lanes, _) = ty else { return None };
                self.cursor.expect('(')?;
                let lane = self.list(')', Self::operand)?.pop()?;
                Value::Aggregate(vec![lane; *lanes as usize])
            }
            "asm" => {
                while self.cursor.word().is_some() {}
                let text = self.cursor.string()?;
                self.cursor.expect(',')?;
                Value::Assembly { text, constraints: self.cursor.string()? }
            }
            word if word.starts_with(|c: char| c.is_ascii_alphabetic()) => {
                Value::Expression(Box::new(self.constant_expression(word)?))
            }
            word if matches!(ty, Type::Int(_)) => Value::Bits(word.parse().ok()?),
            word => Value::Bits(float_bits(word, ty)?),
        })
    }
}

/// A `float` is printed as the `double` of the same value, and other types as their own bits after
/// a letter.
fn float_bits(word: &str, ty: &Type) -> Option<i128> {
    let double = match word.strip_prefix("0x") {
        Some(tagged) if tagged.starts_with(['H', 'R', 'K', 'L', 'M']) => {
            return u128::from_str_radix(&tagged[1..], 16).ok().map(|bits| bits as i128);
        }
        Some(digits) => f64::from_bits(u64::from_str_radix(digits, 16).ok()?),
        None => word.parse().ok()?,
    };
    match ty {
        Type::Float(32) => Some((double as f32).to_bits().into()),
        Type::Float(64) => Some(double.to_bits().into()),
        _ => None,
    }
}
