//! Writes a query in SMT-LIB. Trusted.
//!
//! Each term is defined once, under its handle, so the text is as small as the graph. For
//! `x + 1 < x` on 32 bits:
//!
//! ```text
//! (declare-fun f0 () (_ BitVec 32))
//! (declare-const t0 (_ BitVec 32))
//! (assert (= t0 f0))
//! (define-fun t2 () (_ BitVec 32) (bvadd t0 (_ bv1 32)))
//! (define-fun t3 () Bool (bvult t2 t0))
//! (assert t3)
//! ```
//!
//! A term with a bound variable in it cannot be defined at the top, so it gets a `let` inside its
//! quantifier.
//!
//! # Why it is sound
//!
//! Our operations mean what SMT-LIB's do, division by zero and long shifts included, so nearly all
//! are written one for one. Three things are written more weakly, which can only add solutions: a
//! very large power of two is just some large number, the constants of an uninterpreted sort need
//! not differ, and [`Op::NoSignedWrap`] is a plain conversion, with no claim that its operand fits.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use dashu_int::IBig;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Id, Op, Pool, Sort, Term, eval};
use crate::solver::query::Query;

/// Powers of two are spelled out up to this exponent. Of larger ones it is only said that they are
/// larger.
const EXACT_POWERS: u32 = 64;

/// The declarations and assertions. Each application outside a quantifier is named by a constant,
/// `t` and its number.
pub(super) fn script(query: &Query) -> String {
    let terms = &query.terms;
    let (mut all, mut bound) = (BTreeSet::new(), FxHashSet::default());
    terms.walk(query.facts.iter().copied(), |term| {
        if let (Op::Forall, [variables @ .., _]) = (terms.op(term), terms.operands(term)) {
            bound.extend(variables);
        }
        all.insert(term)
    });
    let mut writer = Writer {
        terms,
        free: bound.iter().map(|&variable| (variable, BTreeSet::from([variable]))).collect(),
        text: String::from("(set-logic ALL)\n"),
    };
    writer.declare(&all, &bound);
    for &term in &all {
        writer.define(term);
    }
    for &fact in &query.facts {
        let fact = writer.reference(fact);
        writer.line(format_args!("(assert {fact})"));
    }
    writer.text
}

fn name(term: Term) -> String {
    format!("t{}", term.index())
}

/// The term that one of the script's constants stands for.
pub(super) fn term_named(name: &str) -> Option<Term> {
    Some(Term::new(name.strip_prefix('t')?.parse().ok()?))
}

struct Writer<'a> {
    terms: &'a Pool,
    /// For each term that has a bound variable outside its quantifier, those variables. It is named
    /// by a `let` there.
    free: FxHashMap<Term, BTreeSet<Term>>,
    text: String,
}

fn sort_name(sort: Sort) -> String {
    match sort {
        Sort::Bool => "Bool".into(),
        Sort::Int => "Int".into(),
        Sort::Bv(width) => format!("(_ BitVec {width})"),
        Sort::Opaque(number) => format!("S{number}"),
        Sort::Map(map) => {
            format!("(Array {} {})", sort_name(map.index()), sort_name(map.element()))
        }
    }
}

fn integer(value: &IBig) -> String {
    if *value < IBig::ZERO { format!("(- {})", -value) } else { value.to_string() }
}

impl Writer<'_> {
    fn line(&mut self, line: std::fmt::Arguments) {
        writeln!(self.text, "{line}").expect("a string takes any text");
    }

    fn declare(&mut self, all: &BTreeSet<Term>, bound: &FxHashSet<Term>) {
        let terms = self.terms;
        let (mut opaque_sorts, mut functions) = (BTreeSet::new(), BTreeMap::new());
        for &term in all {
            if let Sort::Opaque(number) = terms.sort(term) {
                opaque_sorts.insert(number);
            }
            if let Op::Apply(function) = terms.op(term)
                && !bound.contains(&term)
            {
                functions.insert(function, term);
            }
        }
        for number in opaque_sorts {
            self.line(format_args!("(declare-sort S{number} 0)"));
            self.line(format_args!("(declare-fun value{number} (Int) S{number})"));
        }
        for (function, application) in functions {
            let operands = terms.operands(application).iter();
            let parameters: Vec<String> = operands.map(|&it| sort_name(terms.sort(it))).collect();
            let (parameters, result) = (parameters.join(" "), sort_name(terms.sort(application)));
            self.line(format_args!("(declare-fun f{} ({parameters}) {result})", function.index()));
        }
        if all.iter().any(|&term| terms.op(term) == Op::Pow2) {
            self.define_power_of_two();
        }
    }

    fn define_power_of_two(&mut self) {
        let mut table = format!("(+ {} (abs (beyond e)))", eval::pow2(EXACT_POWERS));
        for exponent in (0..EXACT_POWERS).rev() {
            table = format!("(ite (<= e {exponent}) {} {table})", eval::pow2(exponent));
        }
        self.line(format_args!("(declare-fun beyond (Int) Int)"));
        self.line(format_args!("(define-fun power-of-two ((e Int)) Int {table})"));
    }

    fn define(&mut self, term: Term) {
        let terms = self.terms;
        let operands = terms.operands(term);
        let mut free: BTreeSet<Term> = operands
            .iter()
            .filter_map(|operand| self.free.get(operand))
            .flatten()
            .copied()
            .collect();
        if let (Op::Forall, [variables @ .., _]) = (terms.op(term), operands) {
            free.retain(|variable| !variables.contains(variable));
        }
        if !free.is_empty() {
            self.free.insert(term, free);
        }
        if self.free.contains_key(&term) || terms.value(term).is_some() {
            return;
        }
        let (name, sort, body) = (name(term), sort_name(terms.sort(term)), self.expression(term));
        match terms.op(term) {
            Op::Apply(_) => {
                self.line(format_args!("(declare-const {name} {sort})\n(assert (= {name} {body}))"))
            }
            _ => self.line(format_args!("(define-fun {name} () {sort} {body})")),
        }
    }

    fn reference(&self, term: Term) -> String {
        match (self.terms.value(term), self.terms.sort(term)) {
            (Some(value), Sort::Bool) => value.is_one().to_string(),
            (Some(value), Sort::Bv(width)) => format!("(_ bv{value} {width})"),
            (Some(value), Sort::Opaque(number)) => format!("(value{number} {})", integer(value)),
            (Some(value), _) => integer(value),
            _ => name(term),
        }
    }

    /// The start of a `let` for each part of a quantifier's body that depends on a bound variable.
    fn lets(&self, body: Term) -> Vec<String> {
        let (terms, mut parts) = (self.terms, BTreeSet::new());
        terms.walk([body], |part| {
            let is_open = self.free.contains_key(&part) && !terms.operands(part).is_empty();
            is_open && parts.insert(part) && terms.op(part) != Op::Forall
        });
        let bind = |part: Term| format!("(let (({} {})) ", name(part), self.expression(part));
        stacker::maybe_grow(1 << 16, 1 << 22, || parts.into_iter().map(bind).collect())
    }

    fn quantifier(&self, operands: &[Term]) -> String {
        let (&body, variables) = operands.split_last().expect("a quantifier has a body");
        let mut declarations = String::new();
        for &variable in variables {
            declarations +=
                &format!("({} {})", name(variable), sort_name(self.terms.sort(variable)));
        }
        let lets = self.lets(body);
        let (opened, closed) = (lets.concat(), ")".repeat(lets.len()));
        format!("(forall ({declarations}) {opened}{}{closed})", self.reference(body))
    }

    fn expression(&self, term: Term) -> String {
        let (terms, operands) = (self.terms, self.terms.operands(term));
        let texts: Vec<String> = operands.iter().map(|&operand| self.reference(operand)).collect();
        let (width, from) =
            (terms.sort(term).width(), operands.first().map_or(0, |&t| terms.sort(t).width()));
        let either =
            |integers: &str, bits: &str| if from == 0 { integers } else { bits }.to_string();
        let head = match terms.op(term) {
            Op::Apply(function) if operands.is_empty() => return format!("f{}", function.index()),
            Op::Apply(function) => format!("f{}", function.index()),
            Op::Forall => return self.quantifier(operands),
            Op::ToSignedInt => {
                let negative = format!("(bvslt {} (_ bv0 {from}))", texts[0]);
                return format!(
                    "(- (bv2nat {}) (ite {negative} {} 0))",
                    texts[0],
                    eval::pow2(from)
                );
            }
            Op::Not => "not".into(),
            Op::And => "and".into(),
            Op::Or => "or".into(),
            Op::Ite => "ite".into(),
            Op::Eq => "=".into(),
            Op::Less => either("<", "bvult"),
            Op::Add => either("+", "bvadd"),
            Op::Sub => either("-", "bvsub"),
            Op::Mul => either("*", "bvmul"),
            Op::Div => either("div", "bvudiv"),
            Op::Rem => either("mod", "bvurem"),
            Op::SignedLess => "bvslt".into(),
            Op::SignedDiv => "bvsdiv".into(),
            Op::SignedRem => "bvsrem".into(),
            Op::Shl => "bvshl".into(),
            Op::Shr => "bvlshr".into(),
            Op::SignedShr => "bvashr".into(),
            Op::BitAnd => "bvand".into(),
            Op::BitOr => "bvor".into(),
            Op::BitXor => "bvxor".into(),
            Op::Concat => "concat".into(),
            Op::Extract(low) => format!("(_ extract {} {low})", low + width - 1),
            Op::ZeroExtend => format!("(_ zero_extend {})", width - from),
            Op::SignExtend => format!("(_ sign_extend {})", width - from),
            Op::ToInt => "bv2nat".into(),
            Op::FromInt | Op::NoSignedWrap => format!("(_ int2bv {width})"),
            Op::Pow2 => "power-of-two".into(),
            op @ (Op::Constant(_)
            | Op::Var(_)
            | Op::Initial(_)
            | Op::Other
            | Op::Select
            | Op::Store) => {
                unreachable!("a query has no {op:?} to write")
            }
        };
        format!("({head} {})", texts.join(" "))
    }
}
