//! What the host passes: push constants, uniforms, specialisation constants and overrides. Each
//! scalar is a constant of the kernel, with the name that the source has for it.
//!
//! The default of a specialisation constant is never used, since the host may pass any value.

use std::rc::Rc;

use dashu_int::IBig;
use rustc_hash::FxHashMap;

use super::access::{Cell, Held};
use super::value::{MAX_LEAVES, mistyped};
use super::{Binding, Class, Kind, Machine, Pointer, Scalar, Step, Type, Value, launch};
use crate::ir::{Function, FunctionId, Op, PreconditionOrigin, Role, Sort, Term, Threads};

#[derive(Default)]
pub(super) struct Arguments {
    /// Those whose bits are floating-point numbers, which no precondition may mention.
    pub floats: Vec<FunctionId>,
    /// The specialisation constants and overrides, in the order of their declarations.
    constants: Vec<Term>,
    /// For each of those, the value that the options give it.
    fixed: Vec<Option<IBig>>,
    bindings: Vec<Binding>,
    properties: FxHashMap<(String, Vec<Term>), Term>,
}

impl Arguments {
    pub fn new(fixed: Vec<Option<IBig>>) -> Arguments {
        Arguments { fixed, ..Arguments::default() }
    }

    pub fn is_constant(&self, term: Term) -> bool {
        self.constants.contains(&term)
    }
}

impl Machine<'_> {
    fn argument(&mut self, name: String, is_internal: bool, scalar: Scalar) -> Term {
        let role = Role::Input { signed: scalar.class == Class::Signed };
        let function = Function::new(name, Vec::new(), scalar.sort(), role);
        let function = self.ir.declare(Function { is_internal, ..function });
        if scalar.class.is_float() {
            self.arguments.floats.push(function);
        }
        self.ir.apply(function, &[])
    }

    /// A specialisation constant or an override. One with no name has only this number.
    pub fn specialisation(&mut self, name: Option<&str>, number: u32, scalar: Scalar) -> Value {
        let shown = name.map_or_else(|| format!("constant_id_{number}"), str::to_owned);
        let term = self.argument(shown, false, scalar);
        let fixed = self.arguments.fixed.get(self.arguments.constants.len()).cloned().flatten();
        self.arguments.constants.push(term);
        let Some(value) = fixed else { return Value::Scalar(term) };
        let value = self.ir.terms.constant(scalar.sort(), value);
        let is_fixed = self.ir.terms.eq(term, value);
        self.ir.require(is_fixed, PreconditionOrigin::Other);
        Value::Scalar(value)
    }

    /// A block of push constants or uniforms. With an empty name, its members stand alone. `None`
    /// if it has too many scalars to make a constant of each, or is a second view of its binding.
    pub fn argument_block(
        &mut self,
        name: &str,
        ty: &Rc<Type>,
        binding: Option<Binding>,
    ) -> Option<Pointer> {
        if ty.leaves > MAX_LEAVES / 4
            || binding.is_some_and(|it| self.arguments.bindings.contains(&it))
        {
            return None;
        }
        self.arguments.bindings.extend(binding);
        let mut cells = Vec::new();
        for leaf in ty.list_leaves() {
            let whole = format!("{name}{}", leaf.path);
            let term = self.argument(whole.trim_start_matches('.').to_owned(), false, leaf.scalar);
            cells.push(Cell { offset: leaf.offset, held: Held::Constant(term) });
        }
        Some(self.add_cells(cells, ty))
    }

    /// A number that the host decides and the user cannot name, such as the size of a buffer.
    /// `view` tells apart those of one description in one binding.
    pub(super) fn property(
        &mut self,
        description: &str,
        of: &Pointer,
        view: &[Term],
        bits: u32,
    ) -> Term {
        let name = format!("{description} of {}", self.name_of(of));
        let (root, offset) =
            (self.ir.terms.int(of.root.number()), self.address(&of.offset, &IBig::ZERO));
        let which = [&[root, offset], view].concat();
        let role = Role::Input { signed: false };
        if which.iter().any(|&term| self.ir.terms.value(term).is_none()) {
            return self.apply(&name, role, &which, Sort::Bv(bits));
        }
        // A plain constant reads better in a witness. Where a shader has both forms, that they are
        // equal is lost, which can only make a proof harder.
        if let Some(&known) = self.arguments.properties.get(&(name.clone(), which.clone())) {
            return known;
        }
        let term = self.argument(name.clone(), true, Scalar { bits, ..Scalar::U32 });
        self.arguments.properties.insert((name, which), term);
        term
    }

    /// The length of the array at the end of a buffer. All views of the buffer have one size, which
    /// no device lets pass 32 bits.
    pub fn length(&mut self, array: &Pointer) -> Step<Value> {
        let Kind::Sequence { stride, .. } = &array.ty.kind else { return mistyped() };
        // What is left of the offset picks a buffer from an array of them.
        let (mut buffer, start) = (array.clone(), &array.offset.fixed % (IBig::ONE << 32));
        buffer.offset.fixed -= &start;
        let bytes = self.property("the size in bytes", &buffer, &[], 32);
        let terms = &mut self.ir.terms;
        let [start, stride, none] =
            [start, stride.clone(), IBig::ZERO].map(|it| terms.constant(Sort::Bv(32), it));
        let (is_short, rest) = (terms.less(bytes, start), terms.binary(Op::Sub, bytes, start));
        let length = terms.binary(Op::Div, rest, stride);
        Ok(Value::Scalar(terms.ite(is_short, none, length)))
    }

    /// The values that the options give to the constants that have been declared. They follow from
    /// equalities among the preconditions, which the kernel itself will have too.
    pub(super) fn fixed_constants(mut self) -> Vec<Option<IBig>> {
        self.memories.declare(&mut self.ir);
        let mut kernel = self.ir.finish(Threads::Grid(self.invocation.grid.clone()));
        if launch::require_options(&mut kernel, &self.invocation, &self.arguments, self.input)
            .is_err()
        {
            return Vec::new();
        }
        let terms = &mut kernel.terms;
        let conditions = terms.all(kernel.preconditions.iter().map(|it| it.condition));
        let mut known = FxHashMap::default();
        loop {
            let rest = terms.substitute(conditions, &mut known.clone());
            // To pick one of two values would hide that the options contradict each other.
            if terms.is(rest, 0) {
                return Vec::new();
            }
            let before = known.len();
            for condition in terms.conjuncts(rest) {
                let (name, value) = match (terms.op(condition), terms.operands(condition)) {
                    (Op::Eq, &[a, b]) if terms.value(a).is_some() => (b, a),
                    (Op::Eq, &[a, b]) => (a, b),
                    (Op::Not, &[flag]) => (flag, terms.bool(false)),
                    _ => (condition, terms.bool(true)),
                };
                let is_name =
                    matches!(terms.op(name), Op::Apply(_)) && terms.operands(name).is_empty();
                if is_name && terms.value(value).is_some() {
                    known.insert(name, value);
                }
            }
            if known.len() == before {
                let value = |term| terms.value(*known.get(term)?).cloned();
                return self.arguments.constants.iter().map(value).collect();
            }
        }
    }
}
