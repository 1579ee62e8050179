//! Finds each object's stride: the greatest number that provably divides the offset and the size of
//! all its accesses. The object is then a map to cells of that many bytes, so an array of `float`
//! that is only accessed as one has cells of 4 bytes, and one `char` access makes them 1 byte.
//!
//! Why it is sound: no alignment is taken on trust. Each rule below gives a divisor of every value
//! of a term, and a term that no rule covers gets 1.

use rustc_hash::FxHashMap;

use crate::ir::{
    Action, Block, BlockId, Completion, CountingBarrier, ObjectId, Op, Pool, Sort, Table, Term,
    VarId,
};

/// The largest cell that a transfer, which has no size of an element, asks for.
const MAX_TRANSFER_STRIDE: u32 = 16;

pub(super) fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// A number that divides every value of a term. It is 0 only if the term is.
pub(crate) fn divisor(terms: &Pool, term: Term) -> u64 {
    Divisors::new(terms, &FxHashMap::default()).of(term)
}

/// The bytes that an access may touch: `size` of them, at `start` plus any multiple of `step`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Pattern {
    start: i128,
    /// 0 if the offset is a constant.
    step: u64,
    size: u32,
}

impl Pattern {
    /// `offset` is an integer.
    pub fn new(terms: &Pool, offset: Term, size: u32) -> Pattern {
        let mut pattern = Pattern { start: 0, step: 0, size };
        let mut addends = vec![offset];
        while let Some(addend) = addends.pop() {
            if let Some(constant) = terms.value(addend).and_then(|it| i64::try_from(it).ok()) {
                pattern.start += i128::from(constant);
            } else if terms.op(addend) == Op::Add {
                addends.extend(terms.operands(addend));
            } else {
                pattern.step = gcd(pattern.step, divisor(terms, addend));
            }
        }
        pattern
    }

    pub fn is_fixed(self) -> bool {
        self.step == 0
    }

    pub fn may_overlap(self, other: Pattern) -> bool {
        let (size, other_size) = (i128::from(self.size), i128::from(other.size));
        let (distance, step) = (other.start - self.start, i128::from(gcd(self.step, other.step)));
        if step == 0 {
            return -other_size < distance && distance < size;
        }
        let past_start = distance.rem_euclid(step);
        past_start < size || step - past_start < other_size
    }

    /// Whether it is a member that lies before the array in which the other is.
    pub fn precedes(self, other: Pattern) -> bool {
        self.is_fixed() && self.start + i128::from(self.size) <= other.start
    }
}

struct Divisors<'a> {
    terms: &'a Pool,
    /// A divisor of each variable. Any other has 1.
    variables: &'a FxHashMap<VarId, u64>,
    memo: FxHashMap<Term, u64>,
}

impl<'a> Divisors<'a> {
    fn new(terms: &'a Pool, variables: &'a FxHashMap<VarId, u64>) -> Self {
        Divisors { terms, variables, memo: FxHashMap::default() }
    }

    fn of(&mut self, term: Term) -> u64 {
        if let Some(&known) = self.memo.get(&term) {
            return known;
        }
        let mut found = stacker::maybe_grow(1 << 16, 1 << 20, || self.compute(term));
        // Only the powers of two below its range survive a bit-vector's wrapping and signs.
        if let Sort::Bv(width) = self.terms.sort(term)
            && found != 0
        {
            found = 1 << found.trailing_zeros().min(width - 1);
        }
        self.memo.insert(term, found);
        found
    }

    fn compute(&mut self, term: Term) -> u64 {
        let terms = self.terms;
        if let Some(value) = terms.value(term) {
            return match i64::try_from(value) {
                Ok(small) => small.unsigned_abs(),
                Err(_) => 1 << value.trailing_zeros().unwrap_or(0).min(32),
            };
        }
        // Either factor divides a product that is too large to hold.
        let product = |a: u64, b: u64| a.checked_mul(b).unwrap_or(a.max(b));
        match (terms.op(term), terms.operands(term)) {
            (Op::Var(variable), _) => self.variables.get(&variable).copied().unwrap_or(1),
            (Op::Add | Op::Sub | Op::BitOr | Op::BitXor, &[a, b]) | (Op::Ite, &[_, a, b]) => {
                gcd(self.of(a), self.of(b))
            }
            (Op::Rem, &[a, b]) if terms.sort(term) == Sort::Int => gcd(self.of(a), self.of(b)),
            (Op::BitAnd, &[a, b]) => self.of(a).max(self.of(b)),
            (Op::Mul, &[a, b]) => product(self.of(a), self.of(b)),
            (Op::Shl, &[a, b]) => {
                let shift = terms.value(b).and_then(|amount| u32::try_from(amount).ok());
                product(self.of(a), 1 << shift.unwrap_or(0).min(32))
            }
            (Op::ToSignedInt, &[a]) if let Some([exact]) = terms.parts(a, Op::NoSignedWrap) => {
                self.of(exact)
            }
            (Op::ToInt | Op::ToSignedInt | Op::FromInt | Op::NoSignedWrap, &[a])
            | (Op::ZeroExtend | Op::SignExtend | Op::Extract(0), &[a]) => self.of(a),
            _ => 1,
        }
    }
}

/// A divisor of each integer variable, which are those that hold offsets. They are only ever
/// assigned, and before they are read, so each can start from 0 and fall to a fixed point.
fn variable_divisors(terms: &Pool, actions: &[&Action]) -> FxHashMap<VarId, u64> {
    let mut assignments = Vec::new();
    let mut divisors = FxHashMap::default();
    for &action in actions {
        if let Action::Assign { target, value } = *action
            && terms.sort(value) == Sort::Int
        {
            assignments.push((target, value));
            divisors.insert(target, 0);
        }
    }
    loop {
        let mut has_changed = false;
        for &(target, value) in &assignments {
            let old = divisors[&target];
            let new = gcd(old, Divisors::new(terms, &divisors).of(value));
            divisors.insert(target, new);
            has_changed |= new != old;
        }
        if !has_changed {
            return divisors;
        }
    }
}

pub(super) fn strides(terms: &Pool, blocks: &Table<BlockId, Block>) -> FxHashMap<ObjectId, u32> {
    let statements = blocks.iter().flat_map(|(_, block)| &block.statements);
    let actions: Vec<&Action> = statements.map(|statement| &statement.action).collect();
    let variables = variable_divisors(terms, &actions);
    let mut divisors = Divisors::new(terms, &variables);
    let mut strides = FxHashMap::default();
    let mut account = |object: ObjectId, size: u32, multiples: &[Term]| {
        let stride: &mut u32 = strides.entry(object).or_insert(size);
        let multiples = multiples.iter().map(|&multiple| divisors.of(multiple));
        *stride = multiples.fold(gcd((*stride).into(), size.into()), gcd) as u32;
    };
    for action in actions {
        match action {
            Action::Load { place, .. }
            | Action::Store { place, .. }
            | Action::Atomic { place, .. } => account(place.object, place.size, &place.index),
            Action::Counting(counting)
                if let CountingBarrier::Memory(place) = &counting.barrier =>
            {
                account(place.object, place.size, &place.index);
            }
            Action::Copy(copy) => {
                for (place, step) in [(&copy.to, copy.to_step), (&copy.from, copy.from_step)] {
                    account(place.object, place.size, &[place.index[0], step]);
                }
            }
            Action::Transfer(transfer) => {
                for (extent, _) in transfer.extents() {
                    account(extent.object, MAX_TRANSFER_STRIDE, &[extent.start, extent.bytes]);
                    account(
                        extent.object,
                        MAX_TRANSFER_STRIDE,
                        extent.surely.as_slice().as_flattened(),
                    );
                }
                if let Completion::Barrier(place) = &transfer.completion {
                    account(place.object, place.size, &place.index);
                }
            }
            _ => {}
        }
    }
    strides
}

/// Takes the multiples of `K` out of each `x mod K` in a transfer. Its extent may be rounded to
/// whole lines, and only now is it known what divides the offsets in variables.
pub(super) fn simplify_remainders(terms: &mut Pool, blocks: &mut Table<BlockId, Block>) {
    let statements = blocks.iter().flat_map(|(_, block)| &block.statements);
    let actions: Vec<&Action> = statements.map(|statement| &statement.action).collect();
    let transfers = actions.iter().filter(|action| matches!(action, Action::Transfer(_)));
    let mut remainders = Vec::new();
    terms.walk(transfers.flat_map(|action| action.operands()), |term| {
        let is_integer = terms.sort(term) == Sort::Int;
        remainders
            .extend(terms.parts::<2>(term, Op::Rem).filter(|_| is_integer).map(|it| (term, it)));
        true
    });
    if remainders.is_empty() {
        return;
    }
    let variables = variable_divisors(terms, &actions);
    let mut replacements = FxHashMap::default();
    for (term, [dividend, modulus]) in remainders {
        if let Some(value @ 1..) = terms.value(modulus).and_then(|it| u64::try_from(it).ok()) {
            let dividend = residue(terms, &variables, dividend, value);
            replacements.insert(term, terms.binary(Op::Rem, dividend, modulus));
        }
    }
    for block in blocks.ids() {
        for statement in &mut blocks[block].statements {
            if matches!(statement.action, Action::Transfer(_)) {
                for operand in statement.action.operands_mut() {
                    *operand = terms.substitute(*operand, &mut replacements);
                }
            }
        }
    }
}

/// An integer that is congruent to this one.
fn residue(terms: &mut Pool, variables: &FxHashMap<VarId, u64>, term: Term, modulus: u64) -> Term {
    if Divisors::new(terms, variables).of(term).is_multiple_of(modulus) {
        return terms.int(0);
    }
    let inner = |terms: &mut Pool, term, modulus| {
        stacker::maybe_grow(1 << 16, 1 << 20, || residue(terms, variables, term, modulus))
    };
    match (terms.op(term), terms.operands(term)) {
        (op @ (Op::Add | Op::Sub), &[a, b]) => {
            let (a, b) = (inner(terms, a, modulus), inner(terms, b, modulus));
            terms.binary(op, a, b)
        }
        (Op::Mul, &[a, b])
            if let Some(factor) = terms.value(b).and_then(|it| it.try_into().ok()) =>
        {
            let a = inner(terms, a, modulus / gcd(modulus, factor));
            terms.binary(Op::Mul, a, b)
        }
        (Op::ToSignedInt, &[a]) if let Some([exact]) = terms.parts(a, Op::NoSignedWrap) => {
            inner(terms, exact, modulus)
        }
        _ => term,
    }
}
