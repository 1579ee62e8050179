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
    pub fields: Vec<Field>,
    size: u64,
    alignment: u64,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Field {
    /// In bytes.
    pub offset: u64,
    pub ty: Type,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Packing {
    Aligned,
    /// `<{ ... }>`, which has no padding.
    Packed,
}

/// What to do with the name of a structure.
#[derive(Clone, Copy)]
enum Names {
    /// Read it as `void`.
    Skip,
    Follow,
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

    /// Whether it is a pointer, or has one among its parts.
    pub fn holds_pointer(&self) -> bool {
        match self {
            Type::Vector(_, element) | Type::Array(_, element) => element.holds_pointer(),
            Type::Struct(inner) => inner.fields.iter().any(|field| field.ty.holds_pointer()),
            _ => self.is_pointer(),
        }
    }

    /// The type of a vector's lanes. Any other type is its own.
    pub fn lane(&self) -> &Type {
        if let Type::Vector(_, lane) = self { lane } else { self }
    }

    /// A vector of this scalar, or with one lane the scalar itself.
    pub fn with_lanes(self, lanes: u64) -> Type {
        if lanes == 1 { self } else { Type::Vector(lanes, Arc::new(self)) }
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
                let field = inner.fields.get(usize::try_from(index).ok()?)?;
                Some((field.offset, &field.ty))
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

    fn structure(types: Vec<Type>, packing: Packing) -> Option<Type> {
        let mut inner = Struct { fields: Vec::new(), size: 0, alignment: 1 };
        for ty in types {
            let alignment = if packing == Packing::Packed { 1 } else { ty.alignment() };
            let offset = inner.size.next_multiple_of(alignment);
            inner.size = Some(offset + ty.size()).filter(|&size| size <= MAX_SIZE)?;
            inner.alignment = inner.alignment.max(alignment);
            inner.fields.push(Field { offset, ty });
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
        _ => {
            let bits = word.strip_prefix('i')?.parse().ok()?;
            (1..=MAX_INTEGER_BITS).contains(&bits).then_some(Type::Int(bits))?
        }
    })
}

impl<'t> Parser<'_, 't> {
    /// A type. A function type is read as its result.
    pub fn ty(&mut self) -> Option<Type> {
        // A typed pointer may point to the structure that holds it, so look for a `*` before
        // following any name.
        let start = self.cursor;
        let outline = self.type_with_suffixes(Names::Skip)?;
        if outline.bits() > 0 || start.peek_word().is_some() {
            return Some(outline);
        }
        self.cursor = start;
        self.type_with_suffixes(Names::Follow)
    }

    fn type_with_suffixes(&mut self, names: Names) -> Option<Type> {
        let mut ty = self.nested(|parser| parser.plain_type(names))?;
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

    fn inner_type(&mut self, names: Names) -> Option<Type> {
        match names {
            Names::Follow => self.ty(),
            Names::Skip => self.type_with_suffixes(names),
        }
    }

    /// `N x type`, and the bracket that closes it.
    fn repetition(&mut self, names: Names, close: char) -> Option<(u64, Arc<Type>)> {
        let length = self.cursor.number()?;
        self.cursor.expect_keyword("x")?;
        let element = self.inner_type(names)?;
        self.cursor.expect(close)?;
        Some((length, Arc::new(element)))
    }

    fn plain_type(&mut self, names: Names) -> Option<Type> {
        if let Some(name) = self.cursor.name('%') {
            return match names {
                Names::Follow => self.named_type(name),
                Names::Skip => Some(Type::Void),
            };
        }
        let is_angled = self.cursor.eat('<');
        if self.cursor.eat('{') {
            let fields = self.list('}', |parser| parser.inner_type(names))?;
            if !is_angled {
                return Type::structure(fields, Packing::Aligned);
            }
            self.cursor.expect('>')?;
            return Type::structure(fields, Packing::Packed);
        }
        if is_angled {
            let (lanes, lane) = self.repetition(names, '>')?;
            let is_valid = (1..=MAX_LANES).contains(&lanes) && lane.bits() > 0;
            return is_valid.then_some(Type::Vector(lanes, lane));
        }
        if self.cursor.eat('[') {
            let (length, element) = self.repetition(names, ']')?;
            let fits = length.checked_mul(element.size().max(1))? <= MAX_SIZE;
            return fits.then_some(Type::Array(length, element));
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
