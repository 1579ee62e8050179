//! Types and their layout in memory. Scalars and vectors have their natural alignment, as on every
//! GPU target.

use std::sync::Arc;

use super::operand::Parser;

/// No type is larger, so that sizes and offsets cannot overflow.
const MAX_SIZE: u64 = 1 << 48;
const MAX_LANES: u64 = 1 << 10;
const MAX_INTEGER_BITS: u32 = 1 << 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    /// Also `metadata`, `token`, a function type, and a structure with no definition.
    Void,
    Int(u32),
    /// `half`, `float`, `double` and wider.
    Float(u32),
    BFloat,
    /// Also a `target(...)` type, such as an image.
    Pointer {
        address_space: u32,
        bits: u32,
    },
    Vector(u64, Arc<Type>),
    Array(u64, Arc<Type>),
    Struct(Arc<Struct>),
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Struct {
    /// Each with its offset in bytes.
    pub fields: Vec<(u64, Type)>,
    size: u64,
    alignment: u64,
}

impl Type {
    /// The width of a scalar, and 0 for anything else.
    pub fn bits(&self) -> u32 {
        match *self {
            Type::Int(bits) | Type::Float(bits) | Type::Pointer { bits, .. } => bits,
            Type::BFloat => 16,
            _ => 0,
        }
    }

    pub fn is_pointer(&self) -> bool {
        matches!(self, Type::Pointer { .. })
    }

    /// The type of a vector's lanes. Any other type is its own.
    pub fn lane(&self) -> &Type {
        if let Type::Vector(_, lane) = self { lane } else { self }
    }

    /// The distance in bytes between two neighbours in an array.
    pub fn size(&self) -> u64 {
        match self {
            Type::Void => 0,
            Type::Vector(lanes, lane) => {
                (lanes * u64::from(lane.bits())).div_ceil(8).next_power_of_two()
            }
            Type::Array(length, element) => length * element.size(),
            Type::Struct(inner) => inner.size,
            scalar => u64::from(scalar.bits().div_ceil(8)).next_power_of_two(),
        }
    }

    fn alignment(&self) -> u64 {
        match self {
            Type::Array(_, element) => element.alignment(),
            Type::Struct(inner) => inner.alignment,
            _ => self.size().max(1),
        }
    }

    /// The offset and the type of an aggregate's element.
    pub fn element(&self, index: u64) -> Option<(u64, &Type)> {
        match self {
            Type::Vector(_, element) | Type::Array(_, element) => {
                Some((index.checked_mul(element.size())?, element))
            }
            Type::Struct(inner) => {
                inner.fields.get(usize::try_from(index).ok()?).map(|(offset, ty)| (*offset, ty))
            }
            _ => None,
        }
    }

    /// The number of an aggregate's elements.
    pub fn length(&self) -> u64 {
        match self {
            Type::Vector(length, _) | Type::Array(length, _) => *length,
            Type::Struct(inner) => inner.fields.len() as u64,
            _ => 0,
        }
    }

    fn structure(types: Vec<Type>, packed: bool) -> Option<Type> {
        let mut inner = Struct { fields: Vec::new(), size: 0, alignment: 1 };
        for ty in types {
            let alignment = if packed { 1 } else { ty.alignment() };
            let offset = inner.size.next_multiple_of(alignment);
            inner.size = Some(offset + ty.size()).filter(|&size| size <= MAX_SIZE)?;
            inner.alignment = inner.alignment.max(alignment);
            inner.fields.push((offset, ty));
        }
        inner.size = inner.size.next_multiple_of(inner.alignment);
        Some(Type::Struct(Arc::new(inner)))
    }
}

/// The scalar type that a keyword names.
pub(super) fn scalar(word: &str) -> Option<Type> {
    Some(match word {
        "void" | "metadata" | "token" | "label" | "opaque" => Type::Void,
        "half" => Type::Float(16),
        "bfloat" => Type::BFloat,
        "float" => Type::Float(32),
        "double" => Type::Float(64),
        "x86_fp80" | "fp128" | "ppc_fp128" => Type::Float(128),
        _ => Type::Int(
            word.strip_prefix('i')?
                .parse()
                .ok()
                .filter(|bits| (1..=MAX_INTEGER_BITS).contains(bits))?,
        ),
    })
}

impl<'t> Parser<'_, 't> {
    /// A type. A function type is read as its result.
    pub fn ty(&mut self) -> Option<Type> {
        // A typed pointer may point to the structure that holds it, so look for a `*` before
        // following any name.
        let start = self.cursor;
        let outline = self.type_with_suffixes(false)?;
        if outline.bits() > 0 || start.peek_word().is_some() {
            return Some(outline);
        }
        self.cursor = start;
        self.type_with_suffixes(true)
    }

    fn type_with_suffixes(&mut self, follow_names: bool) -> Option<Type> {
        let mut ty = self.nested(|parser| parser.plain_type(follow_names))?;
        loop {
            if self.cursor.at('(') {
                self.cursor.group()?;
            } else if self.cursor.at('*') || self.cursor.rest().starts_with("addrspace(") {
                ty = self.pointer()?;
                self.cursor.expect('*')?;
            } else {
                return Some(ty);
            }
        }
    }

    fn pointer(&mut self) -> Option<Type> {
        let address_space =
            if self.cursor.keyword("addrspace") { self.cursor.group()?.parse().ok()? } else { 0 };
        Some(Type::Pointer { address_space, bits: self.module.pointer_bits(address_space) })
    }

    fn inner_type(&mut self, follow_names: bool) -> Option<Type> {
        if follow_names { self.ty() } else { self.type_with_suffixes(false) }
    }

    fn plain_type(&mut self, follow_names: bool) -> Option<Type> {
        if let Some(name) = self.cursor.name('%') {
            return if follow_names { self.named_type(name) } else { Some(Type::Void) };
        }
        let angled = self.cursor.eat('<');
        if self.cursor.eat('{') {
            let fields = self.list('}', |parser| parser.inner_type(follow_names))?;
            return (!angled || self.cursor.eat('>')).then(|| Type::structure(fields, angled))?;
        }
        if angled || self.cursor.eat('[') {
            let length: u64 = self.cursor.number()?;
            self.cursor.keyword("x").then_some(())?;
            let element = Arc::new(self.inner_type(follow_names)?);
            self.cursor.expect(if angled { '>' } else { ']' })?;
            if angled {
                return ((1..=MAX_LANES).contains(&length) && element.bits() > 0)
                    .then_some(Type::Vector(length, element));
            }
            return (length.checked_mul(element.size().max(1))? <= MAX_SIZE)
                .then_some(Type::Array(length, element));
        }
        match self.cursor.word()? {
            "ptr" => self.pointer(),
            "target" => self.cursor.group().and_then(|_| self.pointer()),
            word => scalar(word),
        }
    }

    fn named_type(&mut self, name: &'t str) -> Option<Type> {
        if let Some(known) = self.module.named_types.lock().ok()?.get(name) {
            return Some(known.clone());
        }
        let definition = super::Cursor::new(self.module.type_texts.get(name)?);
        let after = std::mem::replace(&mut self.cursor, definition);
        let ty = self.ty();
        self.cursor = after;
        self.module.named_types.lock().ok()?.insert(name, ty.clone()?);
        ty
    }
}
