//! The meaning of each operation of TTIR that is not control flow. Trusted.
//!
//! Integers and pointers are followed exactly. Floats are not followed at all, so whatever is
//! computed from them may have any value. An operation that is not listed here makes the kernel
//! `unknown`.

use dashu_int::IBig;

use super::flow::{Reader, not_supported};
use super::graph::{Access, AccessKind, Change, Extent, NodeId, Step, Value};
use super::integers::Arithmetic;
use super::syntax::{self, Operation};
use super::types::{Element, Type};
use crate::ir::{Op, Order, Scope};

/// Each element of the result depends on the operands' elements at that position alone.
const OPAQUE_ELEMENTWISE: &str = "arith.addf arith.subf arith.mulf arith.divf arith.remf \
    arith.negf arith.cmpf arith.maximumf arith.minimumf arith.maxnumf arith.minnumf arith.extf \
    arith.truncf arith.sitofp arith.uitofp arith.fptosi arith.fptoui arith.bitcast tt.bitcast \
    tt.fp_to_fp tt.clampf tt.precise_divf tt.precise_sqrt tt.approx_divf tt.ptr_to_int \
    tt.map_elementwise ub.poison";
const OPAQUE_EXCHANGES: &str =
    "tt.dot tt.dot_scaled tt.cat tt.histogram tt.reduce tt.scan tt.reshape";
/// `tl.assume` is a promise of the user's, and no proof relies on it. The last two order whole
/// launches.
const WITHOUT_EFFECT: &str = "tt.print llvm.intr.assume tt.reduce.return tt.scan.return \
    tt.map_elementwise.return tt.grid_dependency_wait tt.grid_dependency_launch_dependents";
/// The instructions of PTX that touch no memory and wait for no thread.
const PURE_PTX: &str = "abs add addc and bfe bfi bfind brev clz cnot copysign cos cvt div dp2a \
    dp4a ex2 fma griddepcontrol lg2 lop3 mad max min mov mul nanosleep neg not or popc prmt rcp \
    reg rem rsqrt selp set setp shf shl shr sin slct sqrt sub subc tanh testp xor";

fn is_among(list: &str, name: &str) -> bool {
    list.split(' ').any(|it| it == name)
}

impl Reader<'_, '_> {
    /// Gives one node for each of the operation's results.
    pub fn plain(&mut self, operation: &Operation, operands: &[NodeId]) -> Vec<NodeId> {
        let types = result_types(operation);
        let results = self.exact(operation, operands, &types);
        results.filter(|it| it.len() == types.len()).unwrap_or_else(|| {
            let name = operation.name.as_str();
            let makes_pointer = types.iter().any(Type::is_pointer) && name != "ub.poison";
            if makes_pointer || !has_no_effect(operation) {
                self.step(Step::Unsupported(not_supported(operation)));
            } else if is_among(OPAQUE_EXCHANGES, name) {
                self.exchange(operands, &types, name);
            }
            let opaque = |of| self.node(Value::Opaque(name.into()), operands, of);
            types.into_iter().map(opaque).collect()
        })
    }

    fn exchange(&mut self, operands: &[NodeId], results: &[Type], name: &str) {
        let is_total = name == "tt.reduce" && results.iter().all(|it| it.elements() == 1);
        let elements = operands.first().map_or(1, |&it| self.graph.nodes[it].of.elements());
        self.step(if is_total { Step::Reduction { elements } } else { Step::Exchange });
    }

    /// `None` if its results are not followed.
    fn exact(
        &mut self,
        operation: &Operation,
        operands: &[NodeId],
        types: &[Type],
    ) -> Option<Vec<NodeId>> {
        let (name, word) = (operation.name.as_str(), operation.words().next());
        if let Some(access) = access(operation, operands) {
            return self.access(access, types.first());
        }
        let source = operands.first().map(|&it| self.graph.nodes[it].of.clone());
        let is_integer = |it: &Type| matches!(it.element, Element::Integer { .. });
        let rank = source.as_ref().map_or(0, |it| it.shape.len());
        let axis = || usize::try_from(operation.number("axis")?).ok().filter(|&it| it < rank);
        let dimension = || ["x", "y", "z"].iter().position(|&it| Some(it) == word);
        let value = match (name, operands.len()) {
            ("gpu.barrier", 0) => return self.only(Step::Barrier),
            ("ttg.barrier", 0) if word == Some("all") => return self.only(Step::Barrier),
            ("tt.assert", 1) => {
                let message = operation.strings.first()?.clone();
                return self.only(Step::Assert { condition: operands[0], message });
            }
            ("arith.constant", 0) => Value::Constant(constant(word?, types.first()?)?),
            ("tt.get_program_id", 0) => Value::ProgramId { axis: dimension()? },
            ("tt.get_num_programs", 0) => Value::Programs { axis: dimension()? },
            ("tt.make_range", 0) => Value::Range { start: operation.number("start")? },
            ("tt.addptr", 2) if source.as_ref()?.is_pointer() => Value::Advance,
            ("tt.bitcast", 1) if source.as_ref()?.is_pointer() && types.first()?.is_pointer() => {
                Value::Reshape
            }
            ("tt.bitcast", 1)
                if is_integer(source.as_ref()?) && source.as_ref() == types.first() =>
            {
                Value::Reshape
            }
            ("tt.splat" | "tt.broadcast", 1) => Value::Broadcast,
            ("tt.expand_dims" | "tt.unsplat", 1) => Value::Reshape,
            ("tt.reshape", 1) if !may_reorder(operation) => Value::Reshape,
            ("tt.trans", 1) => Value::Transpose { order: permutation(operation, rank)? },
            ("tt.join", 2) => Value::Join,
            ("tt.split", 1) => {
                self.step(Step::Exchange);
                let half = |(half, of): (u32, &Type)| {
                    self.node(Value::Split { half }, operands, of.clone())
                };
                return Some((0..2).zip(types).map(half).collect());
            }
            ("tt.gather", 2) => Value::Gather { axis: axis()? },
            ("tt.reduce" | "tt.scan", 1) if is_integer(source.as_ref()?) => {
                let over = match (name, operation.is_set("reverse")) {
                    ("tt.reduce", _) => Extent::All,
                    (_, false) => Extent::UpToOwn,
                    (_, true) => Extent::FromOwn,
                };
                Value::Fold { with: combiner(operation)?, axis: axis()?, over }
            }
            ("arith.select", 3) => Value::Elementwise(Arithmetic::Select),
            (_, count) if is_integer(source.as_ref()?) && is_integer(types.first()?) => {
                Value::Elementwise(Arithmetic::named(name, word).filter(|it| it.arity() == count)?)
            }
            _ => return None,
        };
        let [of] = types else { return None };
        let moves_elements = match value {
            Value::Reshape => self.graph.nodes[operands[0]].of.squeezed() != of.squeezed(),
            Value::Transpose { .. } | Value::Join | Value::Gather { .. } | Value::Fold { .. } => {
                true
            }
            _ => false,
        };
        if moves_elements {
            self.exchange(operands, types, name);
        }
        let operands = match value {
            Value::Fold { over: Extent::All, .. } if rank == 1 => &[self.unordered(operands[0])],
            _ => operands,
        };
        Some(vec![self.node(value, operands, of.clone())])
    }

    /// Before it reduces a whole block, Triton reshapes it in any order. The result is the same for
    /// the row-major one.
    fn unordered(&mut self, node: NodeId) -> NodeId {
        let own = &self.graph.nodes[node];
        match &own.value {
            Value::Opaque(name) if &**name == "tt.reshape" => {
                self.node(Value::Reshape, &own.operands.clone(), own.of.clone())
            }
            _ => node,
        }
    }

    fn only(&mut self, step: Step) -> Option<Vec<NodeId>> {
        self.step(step);
        Some(Vec::new())
    }

    fn access(&mut self, access: Access, result: Option<&Type>) -> Option<Vec<NodeId>> {
        let operands = access.operands();
        let pointers = &self.graph.nodes[access.pointer].of;
        let is_alike = |&it: &NodeId| self.graph.nodes[it].of.shape == pointers.shape;
        if !pointers.is_pointer() || !operands.iter().all(is_alike) {
            return None;
        }
        let id = self.graph.accesses.push(Access { is_for_leader: self.is_for_leader, ..access });
        self.step(Step::Access(id));
        let result = result.map(|of| self.node(Value::Read(id), &operands, of.clone()));
        self.graph.accesses[id].result = result;
        Some(Vec::from_iter(result))
    }
}

/// One for each result.
fn result_types(operation: &Operation) -> Vec<Type> {
    let (listed, count) = (operation.last_types(), operation.results.len());
    let last = listed.last().cloned().unwrap_or(Type::OTHER);
    let each = match operation.name.as_str() {
        "arith.constant" if listed.is_empty() => Type::BOOL,
        "arith.cmpi" | "arith.cmpf" => Type { shape: last.shape, ..Type::BOOL },
        "tt.addptr" => listed.first().cloned().unwrap_or(Type::OTHER),
        "tt.unsplat" => Type::scalar(last.element),
        "tt.load" => Type::of_targets(syntax::split(&operation.text, " : ").pop().unwrap_or("")),
        _ if listed.len() == count => return listed,
        _ => last,
    };
    vec![each; count]
}

/// As `7`, `true` or `dense<7>`. Of the floats, only zero is read: a store of it is often benign.
fn constant(text: &str, of: &Type) -> Option<IBig> {
    let text = text.strip_prefix("dense<").and_then(|it| it.strip_suffix('>')).unwrap_or(text);
    match (of.element, text) {
        (Element::Integer { .. }, "true") => Some(IBig::ONE),
        (Element::Integer { .. }, "false") | (Element::Float { .. }, "0.000000e+00") => {
            Some(IBig::ZERO)
        }
        (Element::Integer { .. }, _) => text.parse().ok(),
        _ => None,
    }
}

fn may_reorder(reshape: &Operation) -> bool {
    reshape.text.contains("allow_reorder") && !reshape.text.contains("allow_reorder = false")
}

/// `order = array<i32: 1, 0>`
fn permutation(operation: &Operation, rank: usize) -> Option<Vec<usize>> {
    let (list, _) = operation.attribute("order")?.strip_prefix("array<i32:")?.split_once('>')?;
    let order: Vec<usize> =
        list.split(',').map(|it| it.trim().parse().ok()).collect::<Option<_>>()?;
    (order.len() == rank && (0..rank).all(|axis| order.contains(&axis))).then_some(order)
}

/// The one associative and commutative operation that a reduction's region applies.
fn combiner(operation: &Operation) -> Option<Arithmetic> {
    let [block] = &operation.regions.first()?[..] else { return None };
    let [combine, end] = &block.operations[..] else { return None };
    let (mut operands, mut arguments) =
        (Vec::from_iter(combine.operands()), block.arguments.clone());
    operands.sort_unstable();
    arguments.sort_unstable();
    let is_plain =
        operands == arguments && end.operands().eq(combine.results.iter().map(|it| &it[..]));
    Arithmetic::named(&combine.name, None).filter(|it| is_plain && it.is_associative())
}

/// Whether an operation does nothing but compute its results.
fn has_no_effect(operation: &Operation) -> bool {
    let is_pure = |it: &&Operation| match it.name.as_str() {
        "tt.extern_elementwise" => it.is_set("pure") && !it.text.contains("!tt.ptr"),
        "tt.elementwise_inline_asm" => it.strings.first().is_some_and(|code| is_pure_ptx(code)),
        "arith.constant" | "arith.select" => true,
        "scf.if" | "scf.yield" | "cf.br" | "cf.cond_br" => !std::ptr::eq(*it, operation),
        name => {
            [OPAQUE_ELEMENTWISE, OPAQUE_EXCHANGES, WITHOUT_EFFECT]
                .iter()
                .any(|it| is_among(it, name))
                || name.starts_with("math.")
                || Arithmetic::named(name, it.words().next()).is_some()
        }
    };
    operation.walk().iter().all(is_pure)
}

fn is_pure_ptx(code: &str) -> bool {
    let lines = code.lines().map(|line| line.split("//").next().unwrap_or_default());
    lines.flat_map(|line| line.split([';', '{', '}'])).all(|instruction| {
        let mut words = instruction.split_whitespace().skip_while(|it| it.starts_with('@'));
        let first = words.next().unwrap_or_default().trim_start_matches('.');
        // Braces also enclose the operands of a `mov`, so a part may start with an operand.
        let is_operand = first.is_empty() || first.starts_with(['$', ',']) || first.ends_with(',');
        (is_operand || is_among(PURE_PTX, first.split('.').next().unwrap_or_default()))
            && !instruction.contains('[')
    })
}

fn access(operation: &Operation, operands: &[NodeId]) -> Option<Access> {
    let (&pointer, rest) = operands.split_first()?;
    let (first, second) = (rest.first().copied(), rest.get(1).copied());
    let (kind, mask) = match operation.name.as_str() {
        "tt.load" if rest.len() <= 2 => (AccessKind::Load { other: second }, first),
        "tt.store" if rest.len() <= 2 => (AccessKind::Store { value: first? }, second),
        name => {
            let mut words = operation.words();
            let (change, mask) = match (name, rest.len()) {
                ("tt.atomic_rmw", 1 | 2) => (change(words.next()?, first?)?, second),
                ("tt.atomic_cas", 2) => {
                    (Change::CompareAndSwap { expected: first?, new: second? }, None)
                }
                ("tt.atomic_load", 0 | 1) => (Change::None, first),
                ("tt.atomic_store", 1 | 2) => (Change::Replace(first?), second),
                ("tt.atomic_poll", 1) => (Change::Await(first?), None),
                _ => return None,
            };
            let (acquires, releases) = match words.next()? {
                "relaxed" => (false, false),
                "acquire" => (true, false),
                "release" => (false, true),
                "acq_rel" => (true, true),
                _ => return None,
            };
            let scope = match words.next()? {
                "cta" => Scope::Group,
                "gpu" | "sys" => Scope::Grid,
                _ => return None,
            };
            let order = Order { acquires, releases, only: None };
            (AccessKind::Atomic { change, order, scope }, mask)
        }
    };
    Some(Access { kind, pointer, mask, result: None, is_for_leader: false })
}

fn change(name: &str, value: NodeId) -> Option<Change> {
    let with = match name {
        "exch" => return Some(Change::Replace(value)),
        "fadd" => return Some(Change::Opaque(value)),
        "add" => Arithmetic::Wrapping(Op::Add),
        "and" => Arithmetic::Exact(Op::BitAnd),
        "or" => Arithmetic::Exact(Op::BitOr),
        "xor" => Arithmetic::Exact(Op::BitXor),
        "max" | "umax" => Arithmetic::Greatest { is_signed: name == "max" },
        "min" | "umin" => Arithmetic::Least { is_signed: name == "min" },
        _ => return None,
    };
    Some(Change::Combine(with, value))
}
