//! Gives each part of a precondition its C type and its term, from left to right.

use super::Error;
use super::integers::{Integers, Type, Value};
use super::syntax::{BinaryOp, Expr, SizeQuery, TypeWord, Width};
use crate::ir::{Field, FunctionId, Kernel, ObjectId, Op, Role, Sort, Space, Term, Threads};

/// What the names in a precondition mean.
pub(super) struct Scope<'a> {
    pub kernel: &'a mut Kernel,
    /// The arguments whose bits stand for floating-point numbers.
    pub floats: &'a [FunctionId],
    pub pointer_bits: u32,
    /// Only there may a thread's ids stand. Elsewhere they could leave threads out of a proof.
    pub is_in_index: bool,
    /// Numbers have their types in C. Otherwise all have the type [`UNBOUNDED`].
    pub wraps: bool,
}

/// Wide enough for a product of four numbers.
const UNBOUNDED: Type = Type { width: 260, signed: true };

/// The sizes of a launch in one dimension.
struct Sizes {
    group_size: Value,
    num_groups: Value,
}

fn no_integer(text: &str) -> Error {
    Error::Malformed(format!("`{text}` is no integer"))
}

impl Scope<'_> {
    pub fn condition(&mut self, expr: &Expr) -> Result<Term, Error> {
        let value = self.value(expr)?;
        Ok(self.integers().truth(value))
    }

    fn integers(&mut self) -> Integers<'_> {
        Integers(&mut self.kernel.terms)
    }

    pub fn value(&mut self, expr: &Expr) -> Result<Value, Error> {
        let value = self.value_in_c(expr)?;
        Ok(if self.wraps { value } else { self.integers().convert(value, UNBOUNDED) })
    }

    fn value_in_c(&mut self, expr: &Expr) -> Result<Value, Error> {
        stacker::maybe_grow(1 << 16, 1 << 22, || match expr {
            Expr::Number(text) => self.number(text),
            Expr::Name(name) => self.name(name),
            Expr::Element { name, index } => {
                let array = self.array(name).ok_or_else(|| Error::UnknownName(name.clone()))?;
                let was_in_index = std::mem::replace(&mut self.is_in_index, true);
                let index = self.value(index);
                self.is_in_index = was_in_index;
                self.element(array, index?)
            }
            Expr::Unary { op, operand } => {
                let operand = self.value(operand)?;
                Ok(self.integers().unary(*op, operand))
            }
            Expr::Binary { op, left, right } => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                Ok(self.integers().binary(*op, left, right))
            }
            Expr::Conditional { condition, then, otherwise } => {
                let condition = self.value(condition)?;
                let (then, otherwise) = (self.value(then)?, self.value(otherwise)?);
                Ok(self.integers().conditional(condition, then, otherwise))
            }
            Expr::Cast { operand, .. } if !self.wraps => self.value(operand),
            Expr::Cast { words, operand } => {
                let (ty, operand) = (self.named_type(words), self.value(operand)?);
                Ok(self.integers().convert(operand, ty))
            }
            Expr::IsFastDivisor(operands) => {
                let [d, m, s] = &**operands;
                let operands = [self.value(d)?, self.value(m)?, self.value(s)?];
                Ok(self.integers().is_fast_divisor(operands))
            }
            Expr::Size { query, axis } => {
                let axis = self.value(axis)?;
                self.size(*query, axis)
            }
            // These compare whole numbers as it is.
            Expr::NoOverlap { .. } | Expr::TableFact { .. } if !self.wraps => {
                Ok(self.integers().int(1))
            }
            Expr::NoOverlap { sizes, strides, range } => {
                let condition = self.no_overlap(sizes, strides, *range)?;
                Ok(self.integers().boolean(condition))
            }
            Expr::TableFact { property, table, operands } => {
                let holds = self.table_fact(*property, table, operands)?;
                Ok(self.integers().boolean(holds))
            }
            Expr::UnknownCall { name, first } => {
                self.value(first)?;
                Err(Error::Malformed(format!("it cannot call `{name}`")))
            }
        })
    }

    fn named_type(&self, words: &[TypeWord]) -> Type {
        let mut ty = Type::INT;
        for word in words {
            match word.width {
                Some(Width::Bits(bits)) => ty.width = bits,
                Some(Width::Pointer) => ty.width = self.pointer_bits,
                None => {}
            }
            ty.signed &= !word.is_unsigned;
        }
        ty
    }

    fn number(&mut self, text: &str) -> Result<Value, Error> {
        self.integers().literal(text).ok_or_else(|| no_integer(text))
    }

    /// An argument hides anything else of its name.
    fn name(&mut self, name: &str) -> Result<Value, Error> {
        let unknown = match self.scalar(name) {
            Err(error @ Error::UnknownName(_)) => error,
            found => return found,
        };
        if let Some(value) = self.predeclared(name) {
            return Ok(value);
        }
        if let Some((pointer, field)) = name.split_once("->") {
            return self.field(self.array(pointer).ok_or(unknown)?, field);
        }
        // A shader's buffer is a structure, and no pointer to one.
        if let Some((buffer, field)) = name.split_once('.')
            && let Some(buffer) =
                self.array(buffer).filter(|&it| self.kernel.objects[it].layout.scalar)
            && let Ok(value) = self.field(buffer, field)
        {
            return Ok(value);
        }
        // In `graph.offsets[0]` the field may be a pointer.
        let element = name.strip_suffix(']').and_then(|it| it.rsplit_once('['));
        let (array, index) = element.unwrap_or((name, "0"));
        match self.array(array) {
            Some(array) if element.is_some() || self.kernel.objects[array].layout.scalar => {
                let index = self.number(index)?;
                self.element(array, index)
            }
            _ => Err(unknown),
        }
    }

    /// An argument that is an integer.
    pub fn scalar(&mut self, name: &str) -> Result<Value, Error> {
        if self.floats.iter().any(|&function| self.kernel.functions[function].name == name) {
            return Err(no_integer(name));
        }
        self.argument(name).ok_or_else(|| Error::UnknownName(name.to_owned()))
    }

    /// The one buffer or variable in global memory that has this name.
    pub fn array(&self, name: &str) -> Option<ObjectId> {
        let objects = self.kernel.objects.iter();
        let mut named = objects.filter(|(_, it)| it.name == name && it.space == Space::Global);
        named.next().filter(|_| named.next().is_none()).map(|(id, _)| id)
    }

    /// The bytes in an element of an array of integers, and whether it is signed.
    pub fn entry_type(&self, array: ObjectId) -> Result<(u32, bool), Error> {
        let object = &self.kernel.objects[array];
        let (name, size) = (&object.name, object.layout.element_bits / 8);
        let is_flat = object.layout.inner_dimensions.is_empty() && size > 0;
        let Some(signed) = object.layout.is_signed.filter(|_| is_flat) else {
            return Err(Error::Malformed(format!("`{name}` does not hold integers")));
        };
        if !size.is_multiple_of(object.stride) {
            return Err(Error::Malformed(format!(
                "the kernel accesses `{name}` only in wider pieces"
            )));
        }
        Ok((size, signed))
    }

    fn element(&mut self, array: ObjectId, index: Value) -> Result<Value, Error> {
        let (size, signed) = self.entry_type(array)?;
        let terms = &mut self.kernel.terms;
        let (index, step) = (terms.as_int(index.term, index.signed), terms.int(size));
        let start = terms.binary(Op::Mul, index, step);
        Ok(Value { term: self.kernel.first_value(array, start, size), signed })
    }

    /// What a field starts as, in the structure at the start of a buffer.
    fn field(&mut self, buffer: ObjectId, name: &str) -> Result<Value, Error> {
        let object = &self.kernel.objects[buffer];
        let whole = format!("{}->{name}", object.name);
        let mut fields = object.layout.fields.iter();
        let Some(&Field { offset, size, is_signed, .. }) =
            fields.find(|it| it.path.strip_prefix('.') == Some(name))
        else {
            return Err(Error::UnknownName(whole));
        };
        if !size.is_multiple_of(object.stride) || !offset.is_multiple_of(object.stride.into()) {
            let message = format!("the kernel accesses `{whole}` only in wider pieces");
            return Err(Error::Malformed(message));
        }
        let start = self.kernel.terms.int(offset);
        Ok(Value { term: self.kernel.first_value(buffer, start, size), signed: is_signed })
    }

    fn argument(&mut self, name: &str) -> Option<Value> {
        let (id, function) = self.kernel.functions.iter().find(|(_, function)| {
            function.name == name
                && matches!(function.role, Role::Input { .. })
                && function.parameters.is_empty()
                && matches!(function.result, Sort::Bv(_) | Sort::Bool)
        })?;
        let signed = function.role == Role::Input { signed: true };
        let term = self.kernel.apply(id, &[]);
        if self.kernel.terms.sort(term) == Sort::Bool {
            return Some(self.integers().boolean(term));
        }
        Some(Value { term, signed })
    }

    fn predeclared(&mut self, name: &str) -> Option<Value> {
        let Some((variable, field)) = name.split_once('.') else {
            return match name {
                "false" => Some(self.integers().int(0)),
                "true" => Some(self.integers().int(1)),
                _ => None,
            };
        };
        let axis = ["x", "y", "z"].iter().position(|&axis| axis == field)?;
        let sizes = self.sizes(axis, Type::UNSIGNED)?;
        let Threads::Grid(grid) = &self.kernel.threads else { return None };
        // CUDA's names serve in every language, and a shader has its own too.
        let is =
            |cuda, own: FunctionId| variable == cuda || self.kernel.functions[own].name == name;
        let ids = [("threadIdx", grid.local_id[axis]), ("blockIdx", grid.group_id[axis])];
        if is("blockDim", grid.group_size[axis]) {
            return Some(sizes.group_size);
        }
        if is("gridDim", grid.num_groups[axis]) {
            return Some(sizes.num_groups);
        }
        let (_, id) = ids.into_iter().find(|&(cuda, own)| self.is_in_index && is(cuda, own))?;
        Some(Value { term: self.kernel.apply(id, &[]), signed: false })
    }

    fn size(&mut self, query: SizeQuery, axis: Value) -> Result<Value, Error> {
        let name = query.name();
        let Some(axis) = (0..3).find(|&number| self.kernel.terms.is(axis.term, number)) else {
            return Err(Error::Malformed(format!("`{name}` takes 0, 1 or 2")));
        };
        let size_t = Type { width: self.pointer_bits, signed: false };
        let Some(Sizes { group_size, num_groups }) = self.sizes(axis.into(), size_t) else {
            return Err(Error::UnknownName(name.to_owned()));
        };
        Ok(match query {
            SizeQuery::LocalSize => group_size,
            SizeQuery::NumGroups => num_groups,
            SizeQuery::GlobalSize => self.integers().binary(BinaryOp::Mul, group_size, num_groups),
        })
    }

    /// `None` if the kernel does not run on a grid.
    fn sizes(&mut self, axis: usize, ty: Type) -> Option<Sizes> {
        let Threads::Grid(grid) = self.kernel.threads.clone() else { return None };
        let mut read = |function| {
            let term = self.kernel.apply(function, &[]);
            self.integers().convert(Value { term, signed: false }, ty)
        };
        Some(Sizes {
            group_size: read(grid.group_size[axis]),
            num_groups: read(grid.num_groups[axis]),
        })
    }
}
