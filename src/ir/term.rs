//! Sorts and terms. A pool interns them, so equal handles mean equal terms.

use dashu_int::IBig;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{FunctionId, Id, ObjectId, VarId, define_id, eval};

define_id!(Term, "term");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Sort {
    Bool,
    Int,
    /// At least one bit wide.
    Bv(u32),
    /// An uninterpreted type, by number. Its constants are written as integers, but have no
    /// arithmetic.
    Opaque(u32),
    Map(MapSort),
}

/// A map from one scalar index to a scalar or to another map, at most three deep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct MapSort {
    depth: u8,
    /// The cell, then the indices from the innermost out.
    scalars: [u32; 4],
}

impl Sort {
    /// `None` if the index is a map, or the result would be too deep.
    pub fn map(index: Sort, element: Sort) -> Option<Sort> {
        let mut map = match element {
            Sort::Map(map) => map,
            scalar => MapSort { depth: 0, scalars: [scalar.pack()?, 0, 0, 0] },
        };
        map.depth += 1;
        *map.scalars.get_mut(map.depth as usize)? = index.pack()?;
        Some(Sort::Map(map))
    }

    /// The number of bits of a bit-vector, and 0 for any other sort.
    pub fn width(self) -> u32 {
        if let Sort::Bv(width) = self { width } else { 0 }
    }

    /// The sorts of all a map's indices, outermost first. A scalar has none.
    pub fn indices(mut self) -> SmallVec<[Sort; 3]> {
        let mut indices = SmallVec::new();
        while let Sort::Map(map) = self {
            indices.push(map.index());
            self = map.element();
        }
        indices
    }

    /// The scalar that is left of a map after all its indices. A scalar is its own cell.
    pub fn cell(self) -> Sort {
        match self {
            Sort::Map(map) => Sort::unpack(map.scalars[0]),
            scalar => scalar,
        }
    }

    /// A scalar sort in one word: its kind in the two low bits, and its width or number above them.
    /// This keeps [`Sort`] small and `Copy`.
    fn pack(self) -> Option<u32> {
        match self {
            Sort::Bool => Some(0),
            Sort::Int => Some(1),
            Sort::Bv(width) => Some(width << 2 | 2),
            Sort::Opaque(number) => Some(number << 2 | 3),
            Sort::Map(_) => None,
        }
    }

    fn unpack(code: u32) -> Sort {
        match code & 3 {
            0 => Sort::Bool,
            1 => Sort::Int,
            2 => Sort::Bv(code >> 2),
            _ => Sort::Opaque(code >> 2),
        }
    }
}

impl MapSort {
    pub fn index(self) -> Sort {
        Sort::unpack(self.scalars[self.depth as usize])
    }

    pub fn element(mut self) -> Sort {
        self.scalars[self.depth as usize] = 0;
        self.depth -= 1;
        if self.depth == 0 { Sort::unpack(self.scalars[0]) } else { Sort::Map(self) }
    }
}

/// Operations mean what they mean in SMT-LIB; [`eval`] spells that out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    /// See [`Pool::value`].
    Constant(u32),
    Var(VarId),
    Apply(FunctionId),
    /// An object's contents when the kernel starts. Only preconditions mention it.
    Initial(ObjectId),
    /// Its operand's value in the other thread of a pair.
    Other,
    /// Its operands are the bound variables, then the body.
    Forall,
    Not,
    And,
    Or,
    Ite,
    Eq,
    /// On integers, or on bit-vectors as unsigned. So are `Div` and `Rem`, which are Euclidean on
    /// integers.
    Less,
    SignedLess,
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    SignedDiv,
    SignedRem,
    Shl,
    Shr,
    SignedShr,
    BitAnd,
    BitOr,
    BitXor,
    /// The bits from this one up, as many as the sort has.
    Extract(u32),
    /// High part first.
    Concat,
    ZeroExtend,
    SignExtend,
    /// A bit-vector as an unsigned or a signed integer.
    ToInt,
    ToSignedInt,
    /// An integer's low bits.
    FromInt,
    /// The bit-vector whose signed value is this integer. That it fits is assumed wherever it is
    /// really evaluated: this is C's signed arithmetic.
    NoSignedWrap,
    /// 2 to the power of an integer, or 1 if that is negative.
    Pow2,
    /// Map, index.
    Select,
    /// Map, index, element.
    Store,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Node {
    op: Op,
    sort: Sort,
    operands: SmallVec<[Term; 3]>,
}

/// Owns terms. A term's operands have smaller handles than it has.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pool {
    nodes: IndexSet<Node, FxBuildHasher>,
    numbers: IndexSet<IBig, FxBuildHasher>,
}

impl Pool {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn op(&self, term: Term) -> Op {
        self.nodes[term.index()].op
    }

    pub fn sort(&self, term: Term) -> Sort {
        self.nodes[term.index()].sort
    }

    pub fn operands(&self, term: Term) -> &[Term] {
        &self.nodes[term.index()].operands
    }

    /// A constant's value: 0 or 1 for a boolean, and unsigned for a bit-vector.
    pub fn value(&self, term: Term) -> Option<&IBig> {
        if let Op::Constant(number) = self.op(term) {
            Some(&self.numbers[number as usize])
        } else {
            None
        }
    }

    /// Whether a term is the constant with this value.
    pub fn is(&self, term: Term, value: u8) -> bool {
        self.value(term).is_some_and(|v| *v == IBig::from(value))
    }

    /// A constant. A bit-vector's value is wrapped into its range.
    pub fn constant(&mut self, sort: Sort, value: impl Into<IBig>) -> Term {
        let (number, _) = self.numbers.insert_full(eval::wrap(value.into(), sort));
        self.intern(Op::Constant(number as u32), sort, &[])
    }

    pub fn bool(&mut self, value: bool) -> Term {
        self.constant(Sort::Bool, u8::from(value))
    }

    pub fn int(&mut self, value: impl Into<IBig>) -> Term {
        self.constant(Sort::Int, value)
    }

    /// A term as it is, not simplified.
    pub(super) fn intern(&mut self, op: Op, sort: Sort, operands: &[Term]) -> Term {
        let node = Node { op, sort, operands: SmallVec::from_slice(operands) };
        let (index, _) = self.nodes.insert_full(node);
        Term::new(index)
    }

    /// A term, simplified. Not for constants.
    pub fn make(&mut self, op: Op, sort: Sort, operands: &[Term]) -> Term {
        with_stack(|| self.simplify(op, sort, operands))
            .unwrap_or_else(|| self.intern(op, sort, operands))
    }

    /// Any operation on two operands whose sort follows from theirs.
    pub fn binary(&mut self, op: Op, left: Term, right: Term) -> Term {
        let sort = match (op, self.sort(left)) {
            (Op::Eq | Op::Less | Op::SignedLess, _) => Sort::Bool,
            (Op::Concat, sort) => Sort::Bv(sort.width() + self.sort(right).width()),
            (Op::Select, Sort::Map(map)) => map.element(),
            (_, sort) => sort,
        };
        debug_assert!(
            matches!(op, Op::Concat | Op::Select) || self.sort(left) == self.sort(right),
            "{op:?}"
        );
        self.make(op, sort, &[left, right])
    }

    pub fn not(&mut self, term: Term) -> Term {
        self.make(Op::Not, Sort::Bool, &[term])
    }

    pub fn and(&mut self, left: Term, right: Term) -> Term {
        self.binary(Op::And, left, right)
    }

    pub fn or(&mut self, left: Term, right: Term) -> Term {
        self.binary(Op::Or, left, right)
    }

    pub fn all(&mut self, terms: impl IntoIterator<Item = Term>) -> Term {
        let start = self.bool(true);
        terms.into_iter().fold(start, |so_far, term| self.and(so_far, term))
    }

    pub fn any(&mut self, terms: impl IntoIterator<Item = Term>) -> Term {
        let start = self.bool(false);
        terms.into_iter().fold(start, |so_far, term| self.or(so_far, term))
    }

    pub fn implies(&mut self, premise: Term, conclusion: Term) -> Term {
        let fails = self.not(premise);
        self.or(fails, conclusion)
    }

    pub fn eq(&mut self, left: Term, right: Term) -> Term {
        self.binary(Op::Eq, left, right)
    }

    pub fn less(&mut self, left: Term, right: Term) -> Term {
        self.binary(Op::Less, left, right)
    }

    /// `left <= right`, in the order that `less` ([`Op::Less`] or [`Op::SignedLess`]) names.
    pub fn at_most(&mut self, less: Op, left: Term, right: Term) -> Term {
        let above = self.binary(less, right, left);
        self.not(above)
    }

    pub fn ite(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        debug_assert_eq!(self.sort(then), self.sort(otherwise));
        self.make(Op::Ite, self.sort(then), &[condition, then, otherwise])
    }

    /// `term + amount`.
    pub fn offset(&mut self, term: Term, amount: impl Into<IBig>) -> Term {
        let amount = self.constant(self.sort(term), amount);
        self.binary(Op::Add, term, amount)
    }

    /// `term * factor`.
    pub fn times(&mut self, term: Term, factor: impl Into<IBig>) -> Term {
        let factor = self.constant(self.sort(term), factor);
        self.binary(Op::Mul, term, factor)
    }

    /// `term div divisor`.
    pub fn quotient(&mut self, term: Term, divisor: u32) -> Term {
        let divisor = self.constant(self.sort(term), divisor);
        self.binary(Op::Div, term, divisor)
    }

    /// `term mod divisor`.
    pub fn remainder(&mut self, term: Term, divisor: u32) -> Term {
        if divisor == 1 {
            return self.constant(self.sort(term), 0);
        }
        let divisor = self.constant(self.sort(term), divisor);
        self.binary(Op::Rem, term, divisor)
    }

    /// `start <= term < end`.
    pub fn is_in_range(&mut self, term: Term, start: u32, end: u32) -> Term {
        let [start, end] = [start, end].map(|limit| self.constant(self.sort(term), limit));
        let sides = [self.at_most(Op::Less, start, term), self.less(term, end)];
        self.all(sides)
    }

    /// One step of a lexicographic order: `a < b`, or they are equal and `on_tie` holds.
    pub fn is_earlier(&mut self, a: Term, b: Term, on_tie: Term) -> Term {
        let (is_less, is_tie) = (self.less(a, b), self.eq(a, b));
        let by_tie = self.and(is_tie, on_tie);
        self.or(is_less, by_tie)
    }

    pub fn extract(&mut self, term: Term, low: u32, width: u32) -> Term {
        self.make(Op::Extract(low), Sort::Bv(width), &[term])
    }

    /// Truncates or extends a bit-vector.
    pub fn resize(&mut self, term: Term, width: u32, signed: bool) -> Term {
        if width <= self.sort(term).width() {
            return self.extract(term, 0, width);
        }
        self.make(if signed { Op::SignExtend } else { Op::ZeroExtend }, Sort::Bv(width), &[term])
    }

    pub fn resize_signed(&mut self, term: Term, width: u32) -> Term {
        self.resize(term, width, true)
    }

    pub fn resize_unsigned(&mut self, term: Term, width: u32) -> Term {
        self.resize(term, width, false)
    }

    pub fn as_signed(&mut self, term: Term) -> Term {
        self.as_int(term, true)
    }

    pub fn as_unsigned(&mut self, term: Term) -> Term {
        self.as_int(term, false)
    }

    /// The value of a bit-vector. An integer stays as it is.
    pub fn as_int(&mut self, term: Term, signed: bool) -> Term {
        if self.sort(term) == Sort::Int {
            return term;
        }
        self.make(if signed { Op::ToSignedInt } else { Op::ToInt }, Sort::Int, &[term])
    }

    /// C's signed `Add`, `Sub` or `Mul` on bit-vectors, which is assumed not to overflow.
    pub fn no_signed_wrap(&mut self, op: Op, left: Term, right: Term) -> Term {
        let (a, b) = (self.as_signed(left), self.as_signed(right));
        let result = self.binary(op, a, b);
        self.make(Op::NoSignedWrap, self.sort(left), &[result])
    }

    /// A map after storing at an index of any depth.
    pub fn store(&mut self, map: Term, index: &[Term], value: Term) -> Term {
        let Some((&first, rest)) = index.split_first() else { return value };
        let row = if rest.is_empty() { value } else { self.binary(Op::Select, map, first) };
        let row = self.store(row, rest, value);
        self.make(Op::Store, self.sort(map), &[map, first, row])
    }

    pub fn select(&mut self, map: Term, index: &[Term]) -> Term {
        index.iter().fold(map, |row, &at| self.binary(Op::Select, row, at))
    }

    /// The conjuncts of a boolean term.
    pub fn conjuncts(&self, term: Term) -> Vec<Term> {
        let mut found = Vec::new();
        self.walk([term], |t| {
            let conjunction = self.op(t) == Op::And;
            if !conjunction && !self.is(t, 1) {
                found.push(t);
            }
            conjunction
        });
        found
    }

    /// Visits each subterm once, parents first and left to right. `visit` says whether to go below
    /// a term.
    pub fn walk(&self, roots: impl IntoIterator<Item = Term>, mut visit: impl FnMut(Term) -> bool) {
        let mut pending: Vec<Term> = roots.into_iter().collect();
        pending.reverse();
        let mut seen = FxHashSet::default();
        while let Some(term) = pending.pop() {
            if seen.insert(term) && visit(term) {
                pending.extend(self.operands(term).iter().rev());
            }
        }
    }

    /// Whether some subterm has an operation that passes the test.
    pub fn mentions(&self, term: Term, mut test: impl FnMut(Op) -> bool) -> bool {
        let mut found = false;
        self.walk([term], |t| {
            found = found || test(self.op(t));
            !found
        });
        found
    }

    pub fn contains(&self, term: Term, part: Term) -> bool {
        let mut found = false;
        self.walk([term], |t| {
            found |= t == part;
            // A term cannot contain a younger one.
            !found && t > part
        });
        found
    }

    /// The subterms that contain `part`.
    pub fn parts_above(&self, term: Term, part: Term) -> FxHashSet<Term> {
        let (mut all, mut above) = (Vec::new(), FxHashSet::from_iter([part]));
        self.walk([term], |t| {
            all.push(t);
            t > part
        });
        // Operands come before their terms in this order.
        all.sort_unstable();
        for t in all {
            if self.operands(t).iter().any(|operand| above.contains(operand)) {
                above.insert(t);
            }
        }
        above
    }

    /// Replaces the keys of `replacements` at once. The map also serves as the memo, so it grows.
    pub fn substitute(&mut self, term: Term, replacements: &mut FxHashMap<Term, Term>) -> Term {
        self.substitute_from(Term::new(0), term, replacements)
    }

    /// The same, but quicker, when no key is older than `oldest`.
    pub fn substitute_from(
        &mut self,
        oldest: Term,
        term: Term,
        replacements: &mut FxHashMap<Term, Term>,
    ) -> Term {
        if term < oldest {
            return term;
        }
        if let Some(&done) = replacements.get(&term) {
            return done;
        }
        let old: SmallVec<[Term; 3]> = SmallVec::from_slice(self.operands(term));
        let new: SmallVec<[Term; 3]> = with_stack(|| {
            old.iter().map(|&operand| self.substitute_from(oldest, operand, replacements)).collect()
        });
        let result =
            if new == old { term } else { self.make(self.op(term), self.sort(term), &new) };
        replacements.insert(term, result);
        result
    }
}

/// Runs one level of a recursion whose depth the input decides, on a new stack if need be.
pub(super) fn with_stack<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(64 << 10, 4 << 20, level)
}
