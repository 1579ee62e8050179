//! The IR as text, for people. Nothing reads it back.
//!
//! ```text
//! kernel shift
//!   threads tid
//!   function tid: int  // launch
//!   object A: global [int]int
//!   var _0: int
//! block0:
//!   _0 := load A[tid + 1]
//!   store A[tid] := _0
//!   return
//! ```
//!
//! A term is a graph, and written out as a tree it can be exponentially long. So a long or shared
//! subterm is written once, as `%1 = ...`, and is `%1` from then on. Such a name only abbreviates
//! text: the variables in it are read wherever the name is used, not where it is defined.

use std::fmt;

use rustc_hash::FxHashMap;

use super::{
    Action, Barrier, Block, Check, Count, Exit, FunctionId, Id, Kernel, ObjectId, Op, Place, Pool,
    PreconditionOrigin, Role, Scope, Sort, Term, Threads, Update, VarId,
};

/// A subterm with more bytes of text than this gets a name if it is used twice.
const MAX_REPEATED: usize = 32;
/// One with more than this always gets a name, so that lines stay short however deep a term is.
const MAX_INLINE: usize = 80;

/// What a term mentions, but its pool cannot name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Leaf {
    Variable(VarId),
    Function(FunctionId),
    Object(ObjectId),
}

/// Prints terms of one pool, with one set of abbreviations for all of them.
pub(crate) struct TermPrinter<'a> {
    pool: &'a Pool,
    name: Box<dyn Fn(Leaf) -> String + 'a>,
    /// How often each term is a root or an operand.
    uses: FxHashMap<Term, u32>,
    texts: FxHashMap<Term, Text>,
    abbreviations: usize,
    definitions: Vec<String>,
}

struct Text {
    text: String,
    /// It needs brackets as an operand of an infix operator.
    is_compound: bool,
}

impl<'a> TermPrinter<'a> {
    /// `roots` are the terms that will be printed. They only decide which subterms count as shared,
    /// so any other term of the pool can be printed too.
    pub fn new(
        pool: &'a Pool,
        roots: impl IntoIterator<Item = Term>,
        name: impl Fn(Leaf) -> String + 'a,
    ) -> Self {
        let roots: Vec<Term> = roots.into_iter().collect();
        let mut uses = FxHashMap::default();
        let mut count = |term: &Term| *uses.entry(*term).or_insert(0) += 1;
        roots.iter().for_each(&mut count);
        pool.walk(roots, |term| {
            pool.operands(term).iter().for_each(&mut count);
            true
        });
        TermPrinter {
            pool,
            name: Box::new(name),
            uses,
            texts: FxHashMap::default(),
            abbreviations: 0,
            definitions: Vec::new(),
        }
    }

    /// A term on one line. [`Self::take_definitions`] has the abbreviations that are new in it.
    pub fn term(&mut self, root: Term) -> String {
        let mut missing = Vec::new();
        self.pool.walk([root], |term| {
            let is_new = !self.texts.contains_key(&term);
            if is_new {
                missing.push(term);
            }
            is_new
        });
        // Operands have smaller handles than their terms, so this order needs no recursion.
        missing.sort_unstable();
        for term in missing {
            let mut text = self.compose(term);
            let is_shared = self.uses.get(&term).is_some_and(|&uses| uses > 1);
            let is_long = if is_shared {
                text.text.len() > MAX_REPEATED
            } else {
                term != root && text.text.len() > MAX_INLINE
            };
            if is_long && !self.pool.operands(term).is_empty() {
                text = self.abbreviate(&text);
            }
            self.texts.insert(term, text);
        }
        self.texts[&root].text.clone()
    }

    /// The lines `%1 = ...` that have not been taken yet. Each uses only earlier ones.
    pub fn take_definitions(&mut self) -> Vec<String> {
        std::mem::take(&mut self.definitions)
    }

    fn abbreviate(&mut self, long: &Text) -> Text {
        self.abbreviations += 1;
        let name = format!("%{}", self.abbreviations);
        self.definitions.push(format!("{name} = {}", long.text));
        Text { text: name, is_compound: false }
    }

    /// The text of a term whose operands have theirs.
    fn compose(&self, term: Term) -> Text {
        let (op, sort) = (self.pool.op(term), self.pool.sort(term));
        let operands: Vec<&Text> =
            self.pool.operands(term).iter().map(|operand| &self.texts[operand]).collect();
        let compound = |text| Text { text, is_compound: true };
        let text = match (op, &operands[..]) {
            (Op::Constant(_), _) => self.constant(term),
            (Op::Var(id), _) => (self.name)(Leaf::Variable(id)),
            (Op::Initial(id), _) => format!("initial({})", (self.name)(Leaf::Object(id))),
            (Op::Apply(id), []) => (self.name)(Leaf::Function(id)),
            (Op::Apply(id), _) => {
                format!("{}({})", (self.name)(Leaf::Function(id)), list(&operands))
            }
            (Op::Forall, [bound @ .., body]) => {
                return compound(format!("forall {} :: {}", list(bound), body.text));
            }
            (Op::Ite, [condition, then, otherwise]) => {
                return compound(format!("if {condition} then {then} else {otherwise}"));
            }
            (_, [left, right]) if let Some(symbol) = infix(op) => {
                return compound(format!("{left} {symbol} {right}"));
            }
            (Op::Not, [operand]) => format!("!{operand}"),
            (Op::Extract(low), [whole]) => format!("{whole}[{}:{low}]", low + sort.width()),
            (Op::Select, [map, index]) => format!("{map}[{}]", index.text),
            (Op::Store, [map, index, value]) => format!("{map}[{} := {}]", index.text, value.text),
            _ => format!("{}({})", prefix(op, sort), list(&operands)),
        };
        Text { text, is_compound: false }
    }

    fn constant(&self, term: Term) -> String {
        let value = self.pool.value(term).expect("a constant has a value");
        match self.pool.sort(term) {
            Sort::Bool => value.is_one().to_string(),
            Sort::Int => value.to_string(),
            sort => format!("{value}{sort}"),
        }
    }
}

/// As an operand: in brackets if it needs them.
impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_compound { write!(f, "({})", self.text) } else { f.write_str(&self.text) }
    }
}

fn list(items: &[&Text]) -> String {
    items.iter().map(|item| item.text.as_str()).collect::<Vec<_>>().join(", ")
}

/// An operator that ends in `s` takes bit-vectors as signed.
fn infix(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::And => "&&",
        Op::Or => "||",
        Op::Eq => "==",
        Op::Less => "<",
        Op::SignedLess => "<s",
        Op::Add => "+",
        Op::Sub => "-",
        Op::Mul => "*",
        Op::Div => "/",
        Op::Rem => "%",
        Op::SignedDiv => "/s",
        Op::SignedRem => "%s",
        Op::Shl => "<<",
        Op::Shr => ">>",
        Op::SignedShr => ">>s",
        Op::BitAnd => "&",
        Op::BitOr => "|",
        Op::BitXor => "^",
        Op::Concat => "++",
        _ => return None,
    })
}

fn prefix(op: Op, sort: Sort) -> String {
    match op {
        Op::Other => "other".into(),
        Op::ZeroExtend => format!("zext{}", sort.width()),
        Op::SignExtend => format!("sext{}", sort.width()),
        Op::ToInt => "unsigned".into(),
        Op::ToSignedInt => "signed".into(),
        Op::FromInt => sort.to_string(),
        Op::NoSignedWrap => format!("nsw{}", sort.width()),
        Op::Pow2 => "pow2".into(),
        // Only a term with the wrong number of operands gets here.
        _ => format!("{op:?}"),
    }
}

impl fmt::Display for Sort {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Sort::Bool => f.write_str("bool"),
            Sort::Int => f.write_str("int"),
            Sort::Bv(width) => write!(f, "bv{width}"),
            Sort::Opaque(number) => write!(f, "opaque{number}"),
            Sort::Map(map) => write!(f, "[{}]{}", map.index(), map.element()),
        }
    }
}

/// A whole kernel: its declarations, its preconditions, and its blocks.
pub(crate) fn kernel(kernel: &Kernel) -> String {
    let mut printer = KernelPrinter::new(kernel);
    printer.text = format!("kernel {}\n", kernel.name);
    printer.declarations();
    printer.premises();
    for (id, block) in kernel.blocks.iter() {
        let label = block.label.as_ref().map_or(String::new(), |label| format!("  // {label}"));
        printer.text += &format!("{id:?}:{label}\n");
        printer.block(block);
    }
    printer.text
}

/// The user's name for everything, with `#` and its number where two have one name. A variable with
/// no name is `_` and its number.
pub(crate) fn unique_names(kernel: &Kernel) -> FxHashMap<Leaf, String> {
    let mut given: Vec<(Leaf, &str)> = Vec::new();
    given.extend(kernel.functions.iter().map(|(id, it)| (Leaf::Function(id), &*it.name)));
    given.extend(kernel.objects.iter().map(|(id, it)| (Leaf::Object(id), &*it.name)));
    let mut names = FxHashMap::default();
    for (id, variable) in kernel.variables.iter() {
        if let Some(name) = &variable.name {
            given.push((Leaf::Variable(id), name));
        } else {
            names.insert(Leaf::Variable(id), format!("_{}", id.index()));
        }
    }
    let mut bearers: FxHashMap<&str, u32> = FxHashMap::default();
    for &(_, name) in &given {
        *bearers.entry(name).or_default() += 1;
    }
    for (leaf, name) in given {
        let mut text =
            if name.contains(char::is_whitespace) { format!("`{name}`") } else { name.to_owned() };
        if bearers[name] > 1 {
            text += &match leaf {
                Leaf::Variable(id) => format!("#{}", id.index()),
                Leaf::Function(id) => format!("#f{}", id.index()),
                Leaf::Object(id) => format!("#o{}", id.index()),
            };
        }
        names.insert(leaf, text);
    }
    names
}

/// Prints the parts of one kernel.
pub(crate) struct KernelPrinter<'a> {
    kernel: &'a Kernel,
    terms: TermPrinter<'a>,
    text: String,
}

impl<'a> KernelPrinter<'a> {
    pub fn new(kernel: &'a Kernel) -> Self {
        let mut roots: Vec<Term> = kernel.preconditions.iter().map(|it| it.condition).collect();
        for (_, block) in kernel.blocks.iter() {
            roots.extend(block.statements.iter().flat_map(|it| it.action.operands()));
            if let Exit::Branch { condition, .. } = block.exit {
                roots.push(condition);
            }
        }
        let names = unique_names(kernel);
        let terms = TermPrinter::new(&kernel.terms, roots, move |leaf| names[&leaf].clone());
        KernelPrinter { kernel, terms, text: String::new() }
    }

    pub fn term(&mut self, term: Term) -> String {
        self.terms.term(term)
    }

    fn name(&self, leaf: Leaf) -> String {
        (self.terms.name)(leaf)
    }

    /// Adds a line, after the definitions of the abbreviations that it is the first to use.
    fn line(&mut self, line: String) {
        for line in self.terms.take_definitions().into_iter().chain([line]) {
            self.text += &format!("  {line}\n");
        }
    }

    fn declarations(&mut self) {
        let kernel = self.kernel;
        self.line(format!("entry {:?}", kernel.entry));
        match &kernel.threads {
            Threads::Set { id } => self.line(format!("threads {}", self.name(Leaf::Function(*id)))),
            Threads::Grid(_) => self.line(format!("threads grid  // launch: {:?}", kernel.launch)),
        }
        for (id, function) in kernel.functions.iter() {
            let mut head = self.name(Leaf::Function(id));
            if !function.parameters.is_empty() {
                let sorts: Vec<String> = function.parameters.iter().map(Sort::to_string).collect();
                head += &format!("({})", sorts.join(", "));
            }
            let role = match function.role {
                Role::Launch => "launch".into(),
                Role::Input { .. } => "input".into(),
                Role::Float(op) => format!("float {op:?}"),
                Role::Inexact => "inexact".into(),
                Role::Bound => "bound".into(),
            };
            self.line(format!("function {head}: {}  // {role}", function.result));
        }
        for (id, object) in kernel.objects.iter() {
            let (name, space) = (self.name(Leaf::Object(id)), format!("{:?}", object.space));
            let mut line = format!("object {name}: {} {}", space.to_lowercase(), object.sort);
            if object.stride != 1 {
                line += &format!(" stride {}", object.stride);
            }
            if let Some(length) = &object.length {
                line += &format!(" length {length}");
            }
            self.line(line);
        }
        for (id, variable) in kernel.variables.iter() {
            self.line(format!("var {}: {}", self.name(Leaf::Variable(id)), variable.sort));
        }
    }

    fn premises(&mut self) {
        for precondition in &self.kernel.preconditions {
            let condition = self.term(precondition.condition);
            let origin = match precondition.origin {
                PreconditionOrigin::Source(_) => "  // source",
                PreconditionOrigin::Launch => "  // launch",
                PreconditionOrigin::Other => "",
            };
            self.line(format!("requires {condition}{origin}"));
        }
        for assumption in &self.kernel.assumptions {
            self.line(format!("// trusts {assumption:?}"));
        }
        for note in &self.kernel.notes {
            self.line(format!("// note: {note}"));
        }
    }

    fn block(&mut self, block: &Block) {
        for statement in &block.statements {
            let line = self.action(&statement.action);
            self.line(line);
        }
        let exit = match block.exit {
            Exit::Jump(target) => format!("jump {target:?}"),
            Exit::Branch { condition, then, otherwise } => {
                format!("branch {}, {then:?}, {otherwise:?}", self.term(condition))
            }
            Exit::Return => "return".into(),
            Exit::Block => "block".into(),
        };
        self.line(exit);
    }

    pub fn action(&mut self, action: &Action) -> String {
        let effect = match action {
            Action::Assign { value, .. } => self.term(*value),
            Action::Havoc { guess, .. } => if *guess { "guess" } else { "havoc" }.into(),
            Action::Load { place, ghost, .. } => {
                format!("{} {}", if *ghost { "ghost" } else { "load" }, self.place(place))
            }
            Action::Store { place, value } => {
                format!("store {} := {}", self.place(place), self.term(*value))
            }
            Action::Atomic { place, update, scope, .. } => {
                let place = self.place(place);
                let update = match *update {
                    Update::Keep => String::new(),
                    Update::Add(amount) => format!(" += {}", self.term(amount)),
                    Update::Set(value) => format!(" := {}", self.term(value)),
                };
                format!("atomic {} {place}{update}", scope_name(*scope))
            }
            Action::Clobber { object } => format!("clobber {}", self.name(Leaf::Object(*object))),
            Action::Copy(copy) => format!(
                "copy {} from {} step {} to {} step {} event {}",
                self.term(copy.count),
                self.place(&copy.from),
                self.term(copy.from_step),
                self.place(&copy.to),
                self.term(copy.to_step),
                self.term(copy.event),
            ),
            Action::Wait { event } => format!("wait {}", self.term(*event)),
            Action::Barrier(barrier) => self.barrier(barrier),
            Action::Fence => "fence".into(),
            Action::Assume { condition, precondition } => {
                let word = if *precondition { "requires" } else { "assume" };
                format!("{word} {}", self.term(*condition))
            }
            Action::Assert { condition, check, message } => {
                let word = match check {
                    Check::Assertion => "assert",
                    Check::Contract => "assert contract",
                    Check::InvalidAccess => "assert access",
                };
                format!("{word} {} else {message:?}", self.term(*condition))
            }
            Action::Unsupported { message } => format!("unsupported {message:?}"),
            Action::ThreadCopy(step) => format!("thread copy {step:?}"),
        };
        match action.target() {
            Some(target) => format!("{} := {effect}", self.name(Leaf::Variable(target))),
            None => effect,
        }
    }

    fn place(&mut self, place: &Place) -> String {
        let mut text = self.name(Leaf::Object(place.object));
        for &index in &place.index {
            text += &format!("[{}]", self.term(index));
        }
        if place.size != 1 {
            text += &format!(" size {}", place.size);
        }
        text
    }

    fn barrier(&mut self, barrier: &Barrier) -> String {
        let mut text = format!("barrier {}", scope_name(barrier.scope));
        if let Some(id) = barrier.id {
            text += &format!(" id {id}");
        }
        if let Some(mask) = barrier.mask {
            text += &format!(" mask {}", self.term(mask));
        }
        let (shared, global) = (self.term(barrier.orders_shared), self.term(barrier.orders_global));
        text += &format!(" shared {shared} global {global}");
        if let Some(Count { vote, .. }) = barrier.count {
            text += &format!(" count {}", self.term(vote));
        }
        text
    }
}

pub(crate) fn scope_name(scope: Scope) -> String {
    match scope {
        Scope::Warp(width) => format!("warp{width}"),
        Scope::Group => "group".into(),
        Scope::Grid => "grid".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variable(pool: &mut Pool, number: usize) -> Term {
        pool.make(Op::Var(VarId::new(number)), Sort::Int, &[])
    }

    /// The definitions, and then the term.
    fn lines(pool: &Pool, term: Term) -> Vec<String> {
        let name = |leaf| match leaf {
            Leaf::Variable(id) => ["x", "y"][id.index()].to_owned(),
            other => panic!("{other:?}"),
        };
        let mut printer = TermPrinter::new(pool, [term], name);
        let text = printer.term(term);
        printer.take_definitions().into_iter().chain([text]).collect()
    }

    #[test]
    fn a_short_term_is_written_out_with_brackets() {
        let mut pool = Pool::default();
        let (x, y) = (variable(&mut pool, 0), variable(&mut pool, 1));
        let sum = pool.binary(Op::Add, x, y);
        let square = pool.binary(Op::Mul, sum, sum);
        let at_most = pool.at_most(Op::Less, square, y);
        assert_eq!(lines(&pool, at_most), ["!(y < ((x + y) * (x + y)))"]);
    }

    #[test]
    fn a_shared_subterm_is_written_once() {
        let mut pool = Pool::default();
        let mut term = variable(&mut pool, 0);
        for _ in 0..7 {
            term = pool.binary(Op::Mul, term, term);
        }
        let expected = [
            "%1 = ((x * x) * (x * x)) * ((x * x) * (x * x))",
            "%2 = ((%1 * %1) * (%1 * %1)) * ((%1 * %1) * (%1 * %1))",
            "%2 * %2",
        ];
        assert_eq!(lines(&pool, term), expected);
    }

    #[test]
    fn a_deep_term_takes_short_lines_and_no_stack() {
        let mut pool = Pool::default();
        let (mut term, y) = (variable(&mut pool, 0), variable(&mut pool, 1));
        for _ in 0..100_000 {
            term = pool.binary(Op::Div, term, y);
        }
        let lines = lines(&pool, term);
        assert!(lines.iter().all(|line| line.len() <= 100));
        assert_eq!(lines.concat().matches('/').count(), 100_000);
    }
}
