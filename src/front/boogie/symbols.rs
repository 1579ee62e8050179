//! What Boogie's types and variables become: sorts, IR variables, constants and objects.

use dashu_int::IBig;
use rustc_hash::{FxHashMap, FxHashSet};

use super::lowering::{Lower, Lowering, unsupported, with_stack};
use super::{Dialect, bugle, syntax, wellformed};
use crate::base::source::Span;
use crate::boogie_ast::{self as ast, Program, Type, TypeDeclId, TypeId, VarKind};
use crate::ir::{Function, FunctionId, Layout, Object, ObjectId, Role, Sort, Space, Term, VarId};

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Binding {
    /// A constant, a parameter or a bound variable. Nothing in the term changes while it is in
    /// scope.
    Value(Term),
    Variable(VarId),
    /// One of Bugle's pointers. It is split so that the array is seen to stay while the offset
    /// moves.
    Pointer {
        base: VarId,
        offset: VarId,
    },
    Object(ObjectId),
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Application {
    pub function: ast::FunctionId,
    pub arguments: Vec<Term>,
}

#[derive(Default)]
pub(super) struct Symbols {
    /// By the syntax tree's variable. No procedure is inlined into itself, so one slot for each is
    /// enough.
    bindings: Vec<Option<Binding>>,
    sorts: FxHashMap<TypeId, Sort>,
    /// The functions with no definition.
    pub functions: FxHashMap<ast::FunctionId, FunctionId>,
    /// The values of the others, where they have been expanded.
    pub expansions: FxHashMap<Application, Term>,
    /// The functions whose bodies are being expanded now.
    pub expanding: FxHashSet<ast::FunctionId>,
    /// The objects that are marked `{:constant}`.
    pub read_only: FxHashSet<ObjectId>,
    /// The objects that are declared in a procedure, on which `old` has no effect.
    pub locals: FxHashSet<ObjectId>,
    /// The objects that stand for pointer arguments.
    pub arguments: Vec<ObjectId>,
    /// The object behind the `extern __shared__` arrays, which all start at one address.
    dynamic_shared: Option<ObjectId>,
}

impl Symbols {
    pub fn new(program: &Program) -> Symbols {
        Symbols { bindings: vec![None; program.vars.len()], ..Symbols::default() }
    }

    /// Returns the binding that it replaces.
    pub fn bind(&mut self, variable: ast::VarId, binding: Option<Binding>) -> Option<Binding> {
        std::mem::replace(&mut self.bindings[variable.0 as usize], binding)
    }

    pub fn bound(&self, variable: ast::VarId) -> Option<Binding> {
        self.bindings[variable.0 as usize]
    }
}

impl Lowering<'_, '_> {
    /// Reals, and maps that the IR has no sort for, are opaque: every operation on them is inexact.
    pub fn sort(&mut self, ty: TypeId, span: Span) -> Lower<Sort> {
        let unit = self.unit;
        let map = match &unit.checked.types[ty] {
            Type::Bool => return Ok(Sort::Bool),
            Type::Int => return Ok(Sort::Int),
            Type::BitVector(0) => {
                return unsupported(span, "bit-vectors of no bits are not modelled");
            }
            Type::BitVector(width) => return Ok(Sort::Bv(*width)),
            _ if let Some(&known) = self.symbols.sorts.get(&ty) => return Ok(known),
            Type::Map(indices, element) => with_stack(|| self.map_sort(indices, *element, span))?,
            Type::Real | Type::Declared(..) => None,
        };
        let sort = map.unwrap_or(Sort::Opaque(self.symbols.sorts.len() as u32));
        self.symbols.sorts.insert(ty, sort);
        Ok(sort)
    }

    fn map_sort(&mut self, indices: &[TypeId], element: TypeId, span: Span) -> Lower<Option<Sort>> {
        let mut sort = Some(self.sort(element, span)?).filter(|_| !indices.is_empty());
        for &index in indices.iter().rev() {
            let index = self.sort(index, span)?;
            sort = sort.and_then(|element| Sort::map(index, element));
        }
        Ok(sort.filter(|_| !indices.iter().chain([&element]).any(|&part| self.is_opaque_map(part))))
    }

    /// The type's sort must have been asked for.
    fn is_opaque_map(&self, ty: TypeId) -> bool {
        matches!(self.unit.checked.types[ty], Type::Map(..))
            && matches!(self.symbols.sorts[&ty], Sort::Opaque(_))
    }

    pub fn variable_sort(&mut self, variable: ast::VarId) -> Lower<Sort> {
        self.sort(self.unit.checked.var_type(variable), self.program[variable].span)
    }

    /// An operation that has a real value, of which we know only that it depends on nothing but its
    /// operands.
    pub fn inexact(&mut self, name: &str, operands: &[Term], result: Sort) -> Term {
        let function = Function::new(name, self.ir.sorts(operands), result, Role::Inexact);
        let function = self.ir.declare_once(function);
        self.ir.apply(function, operands)
    }

    /// What a variable stands for. Constants and memory are declared at their first mention.
    pub fn binding(&mut self, variable: ast::VarId) -> Lower<Binding> {
        if let Some(binding) = self.symbols.bound(variable) {
            return Ok(binding);
        }
        let binding = match self.program[variable].kind {
            VarKind::Constant { .. } => Binding::Value(self.input_value(variable)?),
            VarKind::Global if self.unit.dialect == Dialect::Bugle => {
                Binding::Object(self.bugle_array(variable)?)
            }
            VarKind::Global if wellformed::is_reserved(self.unit.name(variable)) => {
                return unsupported(
                    self.program[variable].span,
                    "this global is reserved for the instrumentation",
                );
            }
            VarKind::Global => Binding::Object(self.object(variable, Space::Global)?),
            _ if self.is_tile_static(variable) => {
                Binding::Object(self.object(variable, Space::Shared)?)
            }
            _ => self.private(variable)?,
        };
        self.symbols.bind(variable, Some(binding));
        Ok(binding)
    }

    pub fn is_tile_static(&self, variable: ast::VarId) -> bool {
        let variable = &self.program[variable];
        variable.kind == VarKind::Local
            && syntax::marked(self.program, &variable.attributes, "tile_static")
    }

    /// A constant or a kernel argument: one unknown value for all threads.
    pub fn input_value(&mut self, variable: ast::VarId) -> Lower<Term> {
        let sort = self.variable_sort(variable)?;
        let name =
            self.source_name(variable).unwrap_or_else(|| self.unit.name(variable).to_owned());
        let function = self.new_function(
            &name,
            &[],
            sort,
            Role::Input { signed: self.unit.dialect == Dialect::Bugle },
        );
        Ok(self.ir.apply(function, &[]))
    }

    /// The user's name for a variable. `None` for a temporary of Bugle's.
    fn source_name(&self, variable: ast::VarId) -> Option<String> {
        let name = self.unit.name(variable);
        match self.unit.dialect {
            Dialect::Kernel => Some(name.to_owned()),
            Dialect::Bugle => bugle::source_name(name).map(str::to_owned),
        }
    }

    /// New storage for a local or a result.
    pub fn private(&mut self, variable: ast::VarId) -> Lower<Binding> {
        let sort = self.variable_sort(variable)?;
        if matches!(sort, Sort::Map(_)) && self.program[variable].kind == VarKind::Local {
            return Ok(Binding::Object(self.object(variable, Space::Private)?));
        }
        let name = self.source_name(variable);
        let base_bits = if self.unit.declared_as(variable, bugle::POINTER_TYPE) {
            self.array_id_bits()
        } else {
            None
        };
        Ok(match base_bits.filter(|bits| (1..sort.width()).contains(bits)) {
            Some(bits) => Binding::Pointer {
                base: self.ir.temporary(Sort::Bv(bits)),
                offset: self.ir.variable(name, Sort::Bv(sort.width() - bits)),
            },
            None => Binding::Variable(self.ir.variable(name, sort)),
        })
    }

    fn array_id_bits(&self) -> Option<u32> {
        let (program, checked) = (self.program, &self.unit.checked);
        let position = program
            .type_decls
            .iter()
            .position(|ty| &program[ty.name.symbol] == bugle::ARRAY_ID_TYPE)?;
        match checked.types[checked.declared_type(TypeDeclId(position as u32))?] {
            Type::BitVector(width) => Some(width),
            _ => None,
        }
    }

    fn object(&mut self, variable: ast::VarId, space: Space) -> Lower<ObjectId> {
        let (sort, span) = (self.variable_sort(variable)?, self.program[variable].span);
        let name = self.unit.name(variable).to_owned();
        if self.is_opaque_map(self.unit.checked.var_type(variable)) {
            return unsupported(
                span,
                format!("`{name}` is not a scalar or a map with one to three scalar indices"),
            );
        }
        let layout = Layout::default();
        let id = self.ir.object(Object {
            name,
            span: Some(span),
            space,
            sort,
            stride: 1,
            length: None,
            layout,
            is_distributed: false,
            is_volatile: false,
            coherence: Some(crate::ir::Scope::Grid),
            fill: None,
        });
        if self.program[variable].kind == VarKind::Local {
            self.symbols.locals.insert(id);
        }
        Ok(id)
    }

    /// Bugle describes an array in the attributes of its variable, or of an `{:array_info}` axiom.
    fn bugle_array(&mut self, variable: ast::VarId) -> Lower<ObjectId> {
        let (program, declaration) = (self.program, &self.program[variable]);
        let info = self.unit.array_info.get(&declaration.name.symbol);
        let info = info.map_or(&declaration.attributes, |&axiom| &program[axiom].attributes);
        let has = |name| {
            [&declaration.attributes, info].iter().any(|list| syntax::marked(program, list, name))
        };
        let space = if has("group_shared") {
            Space::Shared
        } else if has("global") || has("constant") {
            Space::Global
        } else {
            Space::Private
        };
        // As in "4,8". The first extent is `*` behind a pointer, and 0 for `extern __shared__`.
        let dimensions = syntax::text(program, info, "source_dimensions").unwrap_or("*");
        let is_dynamic = space == Space::Shared && dimensions.split(',').next() == Some("0");
        if is_dynamic && let Some(object) = self.symbols.dynamic_shared {
            if self.variable_sort(variable)? == self.ir.objects[object].sort {
                return Ok(object);
            }
            return unsupported(
                declaration.span,
                "`extern __shared__` arrays of different element sizes overlap",
            );
        }
        let id = self.object(variable, space)?;
        let object = &mut self.ir.objects[id];
        let name = [info, &declaration.attributes]
            .into_iter()
            .find_map(|list| syntax::text(program, list, "source_name"));
        object.name = name.unwrap_or(bugle::without_sigil(&object.name)).to_owned();
        object.span = None;
        if object.sort.indices().len() == 1 {
            let bits = |name| syntax::number(program, info, name).unwrap_or(0);
            set_shape(object, dimensions, bits("elem_width"), bits("source_elem_width"));
        }
        if is_dynamic {
            self.symbols.dynamic_shared = Some(id);
        }
        if has("constant") {
            self.symbols.read_only.insert(id);
        }
        if space == Space::Global && dimensions.starts_with('*') {
            self.symbols.arguments.push(id);
        }
        Ok(id)
    }
}

/// Gives an object the layout and the length that `{:source_dimensions "4,8"}` describes, as far as
/// they are known. `*` and 0 stand for an unknown extent.
fn set_shape(object: &mut Object, dimensions: &str, unit_bits: u32, element_bits: u32) {
    let known = |extent: &str| extent.trim().parse::<u64>().ok().filter(|&extent| extent > 0);
    let mut extents = dimensions.split(',').map(known);
    let outermost = extents.next().flatten();
    let Some(inner_dimensions) = extents.collect::<Option<Vec<u64>>>() else { return };
    if unit_bits == 0 || element_bits == 0 {
        return;
    }
    if let Some(outermost) = outermost {
        let mut bits = IBig::from(element_bits) * outermost;
        for &extent in &inner_dimensions {
            bits *= extent;
        }
        object.length = Some((bits + (unit_bits - 1)) / unit_bits);
    }
    let scalar = outermost == Some(1) && inner_dimensions.is_empty();
    object.layout =
        Layout { unit_bits, element_bits, inner_dimensions, scalar, ..Layout::default() };
}
