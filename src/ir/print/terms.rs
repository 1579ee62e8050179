//! Terms as text.
//!
//! A term is a graph, and written out as a tree it can be exponentially long. So a long or shared
//! subterm is written once, as `%1 = ...`, and is `%1` from then on. Such a name only abbreviates
//! text: the variables in it are read wherever the name is used, not where it is defined.

use std::fmt;

use rustc_hash::FxHashMap;

use crate::ir::{FunctionId, ObjectId, Op, Pool, Sort, Term, VarId};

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

    pub(super) fn name(&self, leaf: Leaf) -> String {
        (self.name)(leaf)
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Id;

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
