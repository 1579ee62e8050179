//! The value of a term in one thread.
//!
//! Inputs are made when they are first read, from the test input's list or else from its fill. So a
//! run can use an array with no bound, and afterwards knows which inputs it needed. Where we cannot
//! be sure of a value, such as an overflow or a quantifier over too many values, the result is
//! tainted.

use dashu_int::IBig;
use dashu_int::ops::BitTest;
use smallvec::SmallVec;

use super::program::IdPart;
use super::ranges::Wanted;
use super::tables::Tables;
use super::test_input::fit;
use super::value::{Data, Marks, Rest, Value};
use super::{Key, Program, Source, Taint, TestInput, ThreadId, float};
use crate::ir::{
    Division, FillSize, FunctionId, Id, ObjectId, Op, Role, Sort, Space, Table, Term, eval,
};

/// How many inputs are remembered for a thread.
pub(super) const TRACE_LENGTH: usize = 24;
/// The most values that a quantifier's variable is given.
const MAX_INSTANCES: usize = 4096;

/// What is private to a thread.
#[derive(Clone, Debug, Default)]
pub(super) struct Frame {
    pub id: ThreadId,
    pub actor: Option<usize>,
    /// The first actor of its group.
    pub group_actor: Option<usize>,
    /// Numbers for the thread and its group, on which unlisted inputs may depend.
    pub number: u64,
    pub group_number: u64,
    /// Grows as variables are assigned.
    pub variables: Vec<Option<Value>>,
}

/// The threads that a term is about.
#[derive(Clone, Copy)]
pub(super) struct Pair<'f> {
    this: &'f Frame,
    /// The one that [`Op::Other`] means.
    other: Option<&'f Frame>,
}

impl<'f> Pair<'f> {
    pub fn new(this: &'f Frame, other: &'f Frame) -> Self {
        Pair { this, other: Some(other) }
    }

    pub fn alone(this: &'f Frame) -> Self {
        Pair { this, other: None }
    }
}

#[derive(Clone)]
struct Memo {
    stamp: u64,
    value: Value,
}

pub(super) struct Evaluator<'a> {
    pub program: &'a Program<'a>,
    pub test_input: &'a TestInput,
    pub steps: u64,
    pub step_limit: u64,
    /// Those that were read, and the current values of bound variables.
    pub constants: Table<FunctionId, Option<Value>>,
    /// The inputs other than constants that were read since this was last emptied.
    pub trace: Vec<(Key, IBig)>,
    pub tables: Tables,
    memo: Vec<Option<Memo>>,
    /// Memo entries with another stamp are stale.
    stamp: u64,
}

impl<'a> Evaluator<'a> {
    pub fn new(
        program: &'a Program<'a>,
        test_input: &'a TestInput,
        step_limit: u64,
    ) -> Evaluator<'a> {
        let constants = program.kernel.functions.map(|_| None);
        let steps = 50 + (program.memo.size + constants.len()) as u64 / 8;
        let memo = vec![None; program.memo.size];
        Evaluator {
            program,
            test_input,
            steps,
            step_limit,
            constants,
            trace: Vec::new(),
            tables: Tables::default(),
            memo,
            stamp: 0,
        }
    }

    pub fn value(&mut self, term: Term, frame: &Frame) -> Value {
        self.value_in(term, Pair::alone(frame))
    }

    /// Starts afresh, so that it may be called with other threads or bindings in the middle of a
    /// term.
    pub fn value_in(&mut self, term: Term, pair: Pair) -> Value {
        self.stamp += 1;
        let value = self.visit(term, pair);
        self.stamp += 1;
        value
    }

    fn visit(&mut self, term: Term, pair: Pair) -> Value {
        self.steps += 1;
        let terms = &self.program.kernel.terms;
        match terms.op(term) {
            Op::Constant(_) => Value::exact(terms.value(term).cloned().unwrap_or_default()),
            Op::Var(variable) => match pair.this.variables.get(variable.index()) {
                Some(Some(value)) => value.clone(),
                _ => self.own_input(
                    Source::Unassigned(variable),
                    Vec::new(),
                    terms.sort(term),
                    pair.this,
                ),
            },
            Op::Initial(object) => self.initial(object, pair.this),
            Op::Apply(function) if terms.operands(term).is_empty() => {
                match self.program.ids[function] {
                    Some(IdPart::Local(axis)) => Value::exact(pair.this.id.local[axis].clone()),
                    Some(IdPart::Group(axis)) => Value::exact(pair.this.id.group[axis].clone()),
                    None => self.constant(function),
                }
            }
            op => {
                let slot = self.program.memo.slots[term.index()].map(|slot| slot as usize);
                if let Some(Some(Memo { stamp, value })) = slot.map(|slot| &self.memo[slot])
                    && *stamp == self.stamp
                {
                    return value.clone();
                }
                let value = stacker::maybe_grow(1 << 16, 1 << 22, || {
                    self.operation(op, terms.sort(term), terms.operands(term), pair)
                });
                if let Some(slot) = slot {
                    self.memo[slot] = Some(Memo { stamp: self.stamp, value: value.clone() });
                }
                value
            }
        }
    }

    fn operation(&mut self, op: Op, sort: Sort, operands: &[Term], pair: Pair) -> Value {
        let terms = &self.program.kernel.terms;
        match (op, operands) {
            (Op::Apply(function), _) => self.call(function, operands, pair),
            (Op::Forall, [variables @ .., body]) => self.forall(variables, *body, pair),
            (Op::Other, &[term]) => match pair.other {
                Some(other) => self.value_in(term, Pair::new(other, pair.this)),
                None => Value::tainted(Taint::OtherThread),
            },
            (Op::And | Op::Or, &[left, right]) => self.connective(op, left, right, pair),
            (Op::Ite, &[condition, then, otherwise]) => {
                let condition = self.visit(condition, pair);
                self.visit(if condition.number().is_zero() { otherwise } else { then }, pair)
                    .marked(condition.marks)
            }
            (Op::Select, &[map, index]) => {
                let (map, index) = (self.visit(map, pair), self.visit(index, pair));
                self.select(&map, index.number(), sort).marked(index.marks)
            }
            (Op::Store, &[map, index, element]) => {
                let (mut map, index) = (self.visit(map, pair), self.visit(index, pair));
                let element = self.visit(element, pair);
                let entries = map.entries_mut();
                entries.insert(index.number().clone(), element);
                self.steps += entries.len() as u64 / 2;
                map.marked(index.marks)
            }
            (_, &[term]) => {
                let a = self.visit(term, pair);
                result(op, eval::apply(op, sort, &[(a.number(), terms.sort(term))]), a.marks)
            }
            (_, &[left, right]) if !matches!(terms.sort(left), Sort::Map(_)) => {
                let (a, b) = (self.visit(left, pair), self.visit(right, pair));
                let mut marks = a.marks | b.marks;
                if wraps(op, sort, a.number(), b.number()) {
                    marks.inputs |= Marks::WRAPPED;
                }
                let number = eval::apply(
                    op,
                    sort,
                    &[(a.number(), terms.sort(left)), (b.number(), terms.sort(right))],
                );
                self.steps += number.as_ref().map_or(0, |number| number.bit_len() as u64 / 256);
                result(op, number, marks)
            }
            _ => Value::tainted(Taint::Undefined),
        }
    }

    /// An operand that is surely false settles an `And`, whatever the other is, and likewise for
    /// `Or`.
    fn connective(&mut self, op: Op, left: Term, right: Term, pair: Pair) -> Value {
        let decisive = op == Op::Or;
        let a = self.visit(left, pair);
        if a.truth() == Ok(decisive) {
            return a;
        }
        let b = self.visit(right, pair);
        if b.truth() == Ok(decisive) {
            b
        } else if a.number().is_zero() != decisive {
            a.marked(b.marks)
        } else {
            b.marked(a.marks)
        }
    }

    /// True only if all the instances that might be false were tried.
    fn forall(&mut self, variables: &[Term], body: Term, pair: Pair) -> Value {
        let terms = &self.program.kernel.terms;
        let Some((&variable, inner)) = variables.split_first() else {
            return self.value_in(body, pair);
        };
        let (Op::Apply(function), sort) = (terms.op(variable), terms.sort(variable)) else {
            return Value::tainted(Taint::Quantifier);
        };
        if matches!(sort, Sort::Map(_) | Sort::Opaque(_)) {
            return Value::tainted(Taint::Quantifier);
        }
        let mut free = Vec::new();
        for &other in inner {
            if let Op::Apply(function) = terms.op(other) {
                free.push(function);
            }
        }
        let mut marks = Marks::default();
        let counterexample = [Wanted { condition: body, truth: false }];
        let instances = match self.candidates(function, &free, &counterexample, MAX_INSTANCES, pair)
        {
            Some(all_that_matter) => all_that_matter,
            None => {
                // A few likely values can still show that it is false.
                marks = Taint::Quantifier.into();
                let likely = (-1..8).map(IBig::from).chain([pair.this.id.local[0].clone()]);
                likely.map(|value| fit(value, sort)).collect()
            }
        };
        let outer = self.constants[function].take();
        let mut conjunction = Value::scalar(IBig::ONE, marks);
        for instance in instances {
            if self.steps > self.step_limit {
                conjunction = Value::tainted(Taint::Quantifier);
                break;
            }
            self.constants[function] = Some(Value::exact(instance));
            let value = self.forall(inner, body, pair);
            match value.truth() {
                Ok(true) => conjunction.marks |= value.marks,
                Err(_) => conjunction = Value::tainted(value.marks),
                Ok(false) => {
                    conjunction = value;
                    break;
                }
            }
        }
        self.constants[function] = outer;
        conjunction
    }

    fn call(&mut self, id: FunctionId, operands: &[Term], pair: Pair) -> Value {
        let function = &self.program.kernel.functions[id];
        let arguments: SmallVec<[Value; 3]> =
            operands.iter().map(|&term| self.visit(term, pair)).collect();
        let marks =
            arguments.iter().fold(Marks::default(), |marks, argument| marks | argument.marks);
        let value = match function.role {
            _ if function.parameters.iter().any(|sort| matches!(sort, Sort::Map(_))) => {
                Value::tainted(Taint::Undefined)
            }
            Role::Input { .. } | Role::Launch => {
                let at = arguments.iter().map(|argument| argument.number().clone()).collect();
                self.input(
                    Key { source: Source::Function(id), actor: None, at },
                    0,
                    function.result,
                )
            }
            Role::Float(op) => {
                let typed: SmallVec<[_; 3]> = arguments
                    .iter()
                    .map(Value::number)
                    .zip(function.parameters.iter().copied())
                    .collect();
                float::apply(op, function.result, &typed)
                    .map_or(Value::tainted(Taint::Inexact(id)), Value::exact)
            }
            Role::Subgroups(part) => 'usual: {
                let size = arguments[0].number().clone().max(IBig::ONE);
                let operand = arguments[1].number();
                let number = match part {
                    Division::Subgroup => operand / size,
                    Division::Lane => operand % size,
                    Division::Rank => operand * size + arguments[2].number(),
                    Division::Count => (operand + &size - 1) / size,
                    Division::Choice => break 'usual Value::tainted(Taint::Inexact(id)),
                };
                Value::exact(eval::wrap(number, function.result))
            }
            Role::CountOnes => {
                let bits =
                    dashu_int::UBig::try_from(arguments[0].number().clone()).unwrap_or_default();
                Value::exact(bits.count_ones())
            }
            // A run whose reads break it is refused when it ends.
            Role::Table(_) => Value::exact(1),
            Role::Inexact => Value::tainted(Taint::Inexact(id)),
            Role::Bound => Value::tainted(Taint::Quantifier),
        };
        value.marked(marks)
    }

    pub fn constant(&mut self, function: FunctionId) -> Value {
        if let Some(value) = &self.constants[function] {
            return value.clone();
        }
        let traced = self.trace.len();
        let value = self.call(function, &[], Pair::alone(&Frame::default()));
        self.trace.truncate(traced);
        self.constants[function].insert(value).clone()
    }

    /// The constants that have been read and have one of these bits.
    pub fn constants_in(&self, bits: u64) -> Vec<(Key, IBig)> {
        let mut found = Vec::new();
        for (function, value) in self.constants.iter() {
            let role = self.program.kernel.functions[function].role;
            if matches!(role, Role::Input { .. } | Role::Launch)
                && self.program.bit(Source::Function(function)) & bits != 0
                && let Some(number) = value.as_ref().and_then(Value::real)
            {
                found.push((Key::constant(function), number.clone()));
            }
        }
        found
    }

    /// An object's first contents, as one thread sees it.
    pub fn initial(&mut self, object: ObjectId, frame: &Frame) -> Value {
        let declared = &self.program.kernel.objects[object];
        let (actor, owner) = match declared.space {
            Space::Private => (frame.actor, frame.number),
            Space::Shared => (frame.group_actor, frame.group_number),
            Space::Global => (None, 0),
        };
        self.input(
            Key { source: Source::Initial(object), actor, at: Vec::new() },
            owner,
            declared.sort,
        )
    }

    pub fn own_input(&mut self, source: Source, at: Vec<IBig>, sort: Sort, frame: &Frame) -> Value {
        self.input(Key { source, actor: frame.actor, at }, frame.number, sort)
    }

    /// An element of an input, unless the host has filled it.
    fn first_value(&mut self, key: Key, owner: u64, sort: Sort) -> Value {
        let (Source::Initial(object), [index]) = (key.source, &key.at[..]) else {
            return self.input(key, owner, sort);
        };
        let object = &self.program.kernel.objects[object];
        let Some(fill) = &object.fill else { return self.input(key, owner, sort) };
        let size = match fill.size {
            FillSize::Bytes(bytes) => Value::exact(bytes),
            FillSize::Constant(bytes) => self.constant(bytes),
        };
        let is_filled = *index >= IBig::ZERO && index + object.stride <= *size.number();
        let value =
            if is_filled { Value::exact(fill.cell.clone()) } else { self.input(key, owner, sort) };
        value.marked(size.marks)
    }

    /// The same key and owner always give the same value.
    fn input(&mut self, mut key: Key, owner: u64, sort: Sort) -> Value {
        if let Sort::Map(_) = sort {
            return Value::map(Rest::Input { key, owner });
        }
        self.steps += 4;
        let (program, test_input) = (self.program, self.test_input);
        let number = match (test_input.listed(&mut key), key.source) {
            (Some(listed), _) => fit(listed.clone(), sort),
            _ if test_input.from_model
                && (program.is_quantified(key.source) || program.is_limited(sort)) =>
            {
                return Value::tainted(Taint::Quantifier);
            }
            (None, Source::Initial(object)) => {
                let stride = program.kernel.objects[object].stride;
                let usual = test_input.fill.value(&key, owner, stride, sort);
                match &key.at[..] {
                    [at] => self.tables.choose(object, at, usual, test_input),
                    _ => usual,
                }
            }
            (None, _) => test_input.fill.value(&key, owner, 1, sort),
        };
        let marks = Marks { taint: None, inputs: program.bit(key.source) };
        if self.trace.len() < TRACE_LENGTH {
            self.trace.push((key, number.clone()));
        }
        Value::scalar(number, marks)
    }

    /// `sort` is that of the element.
    pub fn select(&mut self, map: &Value, index: &IBig, sort: Sort) -> Value {
        let Data::Map(contents) = &map.data else { return Value::tainted(map.marks) };
        let element = match (contents.entries.get(index), &contents.rest) {
            (Some(element), _) => element.clone(),
            (None, Rest::Tainted(marks)) => Value::tainted(*marks),
            (None, Rest::Input { key, owner }) => {
                let at = key.at.iter().chain([index]).cloned().collect();
                let value = self.first_value(Key { at, ..*key }, *owner, sort);
                if let Source::Initial(object) = key.source {
                    self.tables.note_read(object, index, &value);
                }
                value
            }
        };
        element.marked(map.marks)
    }

    /// A cell or a row of a value of this sort.
    pub fn read(&mut self, whole: &Value, sort: Sort, index: &[IBig]) -> Value {
        let (Some((first, rest)), Sort::Map(map)) = (index.split_first(), sort) else {
            return whole.clone();
        };
        let element = self.select(whole, first, map.element());
        if rest.is_empty() { element } else { self.read(&element, map.element(), rest) }
    }

    pub fn write(&mut self, whole: &mut Value, sort: Sort, index: &[IBig], value: Value) {
        let (Some((first, rest)), Sort::Map(map)) = (index.split_first(), sort) else {
            *whole = value;
            return;
        };
        // A row is taken out while it is changed, so that it need not be copied.
        let mut element = match rest {
            [] => Value::exact(0),
            _ => whole
                .entries_mut()
                .remove(first)
                .unwrap_or_else(|| self.select(whole, first, map.element())),
        };
        self.write(&mut element, map.element(), rest, value);
        whole.entries_mut().insert(first.clone(), element);
    }
}

fn result(op: Op, number: Option<IBig>, marks: Marks) -> Value {
    match number {
        Some(number) => Value::scalar(number, marks),
        // A tainted operand is the better explanation.
        None if marks.taint.is_some() => Value::tainted(marks),
        None => {
            Value::tainted(if op == Op::NoSignedWrap { Taint::Overflow } else { Taint::Undefined })
                .marked(marks)
        }
    }
}

/// Whether the true result fits neither as an unsigned number nor as a signed one.
fn wraps(op: Op, sort: Sort, a: &IBig, b: &IBig) -> bool {
    let width = sort.width() as usize;
    let lost = |true_result: &dyn Fn(&IBig, &IBig) -> IBig| {
        let signed = true_result(&eval::signed(a, sort), &eval::signed(b, sort));
        true_result(a, b).bit_len() > width
            && eval::signed(&eval::wrap(signed.clone(), sort), sort) != signed
    };
    match op {
        _ if width < 8 => false,
        Op::Add => a.bit_len().min(b.bit_len()) == width && lost(&|a, b| a + b),
        Op::Mul => a.bit_len() + b.bit_len() > width && lost(&|a, b| a * b),
        Op::Shl => usize::try_from(b)
            .is_ok_and(|by| by < width && a.bit_len() + by > width && lost(&|a, _| a << by)),
        _ => false,
    }
}
