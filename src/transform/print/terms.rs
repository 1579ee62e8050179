//! Terms as Boogie expressions.

use std::collections::BTreeMap;

use dashu_int::IBig;
use rustc_hash::FxHashMap;

use super::{Printer, check_length};
use crate::ir::{FunctionId, Op, Pool, Sort, Term, Threads, eval};

/// A part that is larger than this, and occurs twice, gets a name. Else the text could grow
/// exponentially.
const LARGEST_REPEAT: usize = 24;

/// How tightly the text must hold together where it stands.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Any,
    Logical,
    Relation,
    Concat,
    Sum,
    Product,
    Prefix,
    Atom,
}

struct Writer<'p, 'a> {
    printer: &'p mut Printer<'a>,
    out: String,
    /// The thread whose variables are read.
    tid: String,
    /// The names of quantified variables and of repeated parts.
    named: FxHashMap<Term, String>,
}

impl Printer<'_> {
    pub(super) fn term(&mut self, term: Term) -> String {
        self.term_at(term, Precedence::Any)
    }

    /// A boolean term, fit to stand beside `&&`.
    pub(super) fn conjunct(&mut self, term: Term) -> String {
        self.term_at(
            term,
            if self.kernel.terms.op(term) == Op::And {
                Precedence::Logical
            } else {
                Precedence::Relation
            },
        )
    }

    fn term_at(&mut self, term: Term, least: Precedence) -> String {
        let mut writer = Writer {
            tid: self.tid.clone(),
            printer: self,
            out: String::new(),
            named: Default::default(),
        };
        writer.root(term, least);
        writer.out
    }
}

/// The large parts that a term holds twice, innermost first. What is under a quantifier or
/// [`Op::Other`] is left out.
fn repeated_parts(terms: &Pool, root: Term) -> Vec<Term> {
    let operands = |term| {
        if matches!(terms.op(term), Op::Forall | Op::Other) { &[] } else { terms.operands(term) }
    };
    let mut uses: BTreeMap<Term, usize> = BTreeMap::from([(root, 1)]);
    terms.walk([root], |term| {
        operands(term).iter().for_each(|&operand| *uses.entry(operand).or_default() += 1);
        !operands(term).is_empty()
    });
    let (mut sizes, mut repeated) = (FxHashMap::default(), Vec::new());
    for (term, uses) in uses {
        let mut size = 1 + operands(term).iter().map(|operand| sizes[operand]).sum::<usize>();
        if uses > 1 && (size > LARGEST_REPEAT || terms.op(term) == Op::Forall) {
            repeated.push(term);
            size = 1;
        }
        sizes.insert(term, size);
    }
    repeated
}

/// The SMT-LIB name, with no `bv`, of an operation on two bit-vectors.
fn bit_vector_operation(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::Less => "ult",
        Op::SignedLess => "slt",
        Op::Add => "add",
        Op::Sub => "sub",
        Op::Mul => "mul",
        Op::Div => "udiv",
        Op::Rem => "urem",
        Op::SignedDiv => "sdiv",
        Op::SignedRem => "srem",
        Op::Shl => "shl",
        Op::Shr => "lshr",
        Op::SignedShr => "ashr",
        Op::BitAnd => "and",
        Op::BitOr => "or",
        Op::BitXor => "xor",
        _ => return None,
    })
}

impl Writer<'_, '_> {
    fn terms(&self) -> &Pool {
        &self.printer.kernel.terms
    }

    fn put(&mut self, text: &str) -> &mut Self {
        self.out.push_str(text);
        self
    }

    fn root(&mut self, term: Term, least: Precedence) -> &mut Self {
        let mut repeated = repeated_parts(self.terms(), term);
        repeated.retain(|part| !self.named.contains_key(part));
        for &part in &repeated {
            let name = self.printer.prelude.names.fresh("part");
            self.put("(var ").put(&name).put(" := ").term(part, Precedence::Any).put("; ");
            self.named.insert(part, name);
        }
        self.term(term, if repeated.is_empty() { least } else { Precedence::Any });
        for part in repeated {
            self.put(")");
            self.named.remove(&part);
        }
        self
    }

    fn term(&mut self, term: Term, least: Precedence) -> &mut Self {
        if let Some(name) = self.named.get(&term) {
            self.out.push_str(name);
        } else if check_length(&self.out).is_ok() {
            let start = self.out.len();
            if stacker::maybe_grow(64 << 10, 4 << 20, || self.operation(term)) < least {
                self.out.insert(start, '(');
                self.out.push(')');
            }
        }
        self
    }

    /// Writes a term with no parentheses round it, and tells how tightly it holds together.
    fn operation(&mut self, term: Term) -> Precedence {
        let op = self.terms().op(term);
        let sort = self.terms().sort(term);
        let operands = self.terms().operands(term).to_vec();
        let from = operands.first().map_or(sort, |&first| self.terms().sort(first));
        match (op, &operands[..]) {
            (Op::Constant(_), _) => return self.constant(term),
            (Op::Not, &[operand]) => return self.negation(operand),
            (Op::Ite, &[condition, then, otherwise]) => {
                self.put("if ")
                    .term(condition, Precedence::Logical)
                    .put(" then ")
                    .term(then, Precedence::Logical);
                self.put(" else ").term(otherwise, Precedence::Any);
                return Precedence::Any;
            }
            (Op::Var(variable), _) => {
                let name = self.printer.variable_name(variable);
                self.out += &if self.printer.is_scratch(variable) {
                    name
                } else {
                    format!("{name}[{}]", self.tid)
                };
            }
            (Op::Initial(object), _) => self.out += &self.printer.contents(object, &self.tid),
            (Op::Apply(function), _) => self.application(function, &operands),
            (Op::Other, &[operand]) => self.in_other_thread(operand),
            (Op::Forall, [variables @ .., body]) => self.forall(variables, *body),
            (Op::Extract(low), &[whole]) => {
                self.term(whole, Precedence::Atom).put(&format!("[{}:{low}]", low + sort.width()));
            }
            (Op::Select, &[map, index]) => {
                _ = self.term(map, Precedence::Atom).put("[").term(index, Precedence::Any).put("]")
            }
            (Op::Store, &[map, index, value]) => {
                self.term(map, Precedence::Atom).put("[").term(index, Precedence::Any).put(" := ");
                self.term(value, Precedence::Any).put("]");
            }
            (_, &[left, right]) => return self.binary(op, sort, left, right),
            _ => {
                let name = self.printer.prelude.unary(op, from, sort);
                self.call(&name, &operands);
            }
        }
        Precedence::Atom
    }

    fn constant(&mut self, term: Term) -> Precedence {
        let value = self.terms().value(term).expect("a constant has a value").clone();
        self.out += &match self.terms().sort(term) {
            Sort::Bool => value.is_one().to_string(),
            Sort::Int => value.to_string(),
            Sort::Bv(width) => format!("{value}bv{width}"),
            sort => format!("{}({value})", self.printer.prelude.opaque_value(sort)),
        };
        if value < IBig::ZERO { Precedence::Prefix } else { Precedence::Atom }
    }

    fn call(&mut self, name: &str, arguments: &[Term]) {
        self.put(name).put("(");
        for (index, &argument) in arguments.iter().enumerate() {
            self.put(if index > 0 { ", " } else { "" }).term(argument, Precedence::Any);
        }
        self.put(")");
    }

    fn application(&mut self, function: FunctionId, arguments: &[Term]) {
        if matches!(self.printer.kernel.threads, Threads::Set { id } if id == function) {
            return self.out.push_str(&self.tid);
        }
        let name = self.printer.function_name(function);
        if self.printer.is_thread_id(function) {
            self.out += &format!("{name}({})", self.tid);
        } else if arguments.is_empty() {
            self.put(&name);
        } else {
            self.call(&name, arguments);
        }
    }

    /// Writes `term` knowing only the names of quantified variables: a repeated part may mean
    /// something else there.
    fn afresh(&mut self, term: Term, least: Precedence) {
        let terms = &self.printer.kernel.terms;
        let variables = self.named.iter().filter(|(named, _)| terms.operands(**named).is_empty());
        let variables = variables.map(|(&variable, name)| (variable, name.clone())).collect();
        let outer = std::mem::replace(&mut self.named, variables);
        self.root(term, least);
        self.named = outer;
    }

    fn in_other_thread(&mut self, operand: Term) {
        let other = format!("{}({})", self.printer.prelude.other_thread(), self.tid);
        let this = std::mem::replace(&mut self.tid, other);
        self.afresh(operand, Precedence::Atom);
        self.tid = this;
    }

    fn forall(&mut self, variables: &[Term], body: Term) {
        let outer = self.named.clone();
        self.put("(forall ");
        for (index, &variable) in variables.iter().enumerate() {
            let Printer { kernel, prelude, .. } = &mut *self.printer;
            let wish = if let Op::Apply(id) = kernel.terms.op(variable) {
                &kernel.functions[id].name
            } else {
                "bound"
            };
            let (name, sort) =
                (prelude.names.fresh(wish), prelude.sort(kernel.terms.sort(variable)));
            self.put(if index > 0 { ", " } else { "" }).put(&name).put(": ").put(&sort);
            self.named.insert(variable, name);
        }
        self.put(" :: ").afresh(body, Precedence::Any);
        self.put(")");
        self.named = outer;
    }

    fn negation(&mut self, operand: Term) -> Precedence {
        let (op, operands) = (self.terms().op(operand), self.terms().operands(operand));
        match (op, operands) {
            _ if self.named.contains_key(&operand) => {}
            (Op::Eq, &[a, b]) => return self.infix(a, " != ", b, Precedence::Relation),
            (Op::Less, &[a, b]) if self.terms().sort(a) == Sort::Int => {
                return self.infix(b, " <= ", a, Precedence::Relation);
            }
            (Op::Less, &[a, b]) => return self.bit_vector("ule", Sort::Bool, b, a),
            (Op::SignedLess, &[a, b]) => return self.bit_vector("sle", Sort::Bool, b, a),
            _ => {}
        }
        self.put("!").term(operand, Precedence::Prefix);
        Precedence::Prefix
    }

    fn binary(&mut self, op: Op, sort: Sort, left: Term, right: Term) -> Precedence {
        let signed =
            self.terms().value(right).map(|value| eval::signed(value, self.terms().sort(right)));
        let (op, right) = match signed {
            Some(value) if op == Op::Add && value < IBig::ZERO => {
                (Op::Sub, self.printer.kernel.terms.constant(sort, -value))
            }
            _ => (op, right),
        };
        if let (Sort::Bv(_), Some(operation)) = (self.terms().sort(left), bit_vector_operation(op))
        {
            return self.bit_vector(operation, sort, left, right);
        }
        match op {
            Op::And | Op::Or => {
                let [on_left, on_right] = [left, right].map(|operand| {
                    if self.terms().op(operand) == op {
                        Precedence::Logical
                    } else {
                        Precedence::Relation
                    }
                });
                let operator = if op == Op::And { " && " } else { " || " };
                self.term(left, on_left).put(operator).term(right, on_right);
                Precedence::Logical
            }
            Op::Eq => self.infix(left, " == ", right, Precedence::Relation),
            Op::Less => self.infix(left, " < ", right, Precedence::Relation),
            Op::Concat => self.infix(left, " ++ ", right, Precedence::Concat),
            Op::Add => self.infix(left, " + ", right, Precedence::Sum),
            Op::Sub => self.infix(left, " - ", right, Precedence::Sum),
            Op::Mul => self.infix(left, " * ", right, Precedence::Product),
            Op::Div => self.infix(left, " div ", right, Precedence::Product),
            Op::Rem => self.infix(left, " mod ", right, Precedence::Product),
            _ => unreachable!("{op:?} does not apply to {sort:?}"),
        }
    }

    fn bit_vector(&mut self, operation: &str, result: Sort, left: Term, right: Term) -> Precedence {
        let width = self.terms().sort(left).width();
        let name = self.printer.prelude.bit_vector(operation, width, result);
        self.call(&name, &[left, right]);
        Precedence::Atom
    }

    fn infix(
        &mut self,
        left: Term,
        operator: &str,
        right: Term,
        precedence: Precedence,
    ) -> Precedence {
        let (on_left, on_right) = match precedence {
            Precedence::Relation => (Precedence::Concat, Precedence::Concat),
            Precedence::Concat => (precedence, Precedence::Sum),
            Precedence::Sum => (precedence, Precedence::Product),
            _ => (precedence, Precedence::Prefix),
        };
        self.term(left, on_left).put(operator).term(right, on_right);
        precedence
    }
}
