//! Restates a launch in the kernel's own terms, and drops what would only burden the prover.
//!
//! Hosts compute their sizes through long chains, of which the kernel sees the ends:
//!
//! ```text
//! rows == batch * steps                            (nothing)
//! gridDim.x == (batch * steps + 31) / 32    -->    gridDim.x == (rows + 31) / 32
//! ```
//!
//! # Why it is sound
//!
//! Each step keeps every launch that the host can make. It replaces a term by one that is known to
//! equal it, or by a new unknown that can take all its values, or it drops a guard. Only the last
//! step adds anything: that the host's signed arithmetic, whose overflow is undefined, was in
//! range.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::front::llvm::lower::divisor;
use crate::ir::{Function, Kernel, Op, Pool, Role, Sort, Term, eval};

/// The bindings of a group's three sizes. The three counts of groups follow.
const GROUP_SIZE: Range<usize> = 0..3;
const FIRST_ARGUMENT: usize = 6;

/// A size, an argument or a distance of the kernel, and the value that the host gives it.
#[derive(Clone, Copy)]
pub(super) struct Binding {
    pub own: Term,
    pub value: Term,
}

/// One launch, in the kernel's pool.
pub(super) struct Case<'a> {
    pub kernel: &'a mut Kernel,
    /// The six sizes first.
    pub bindings: Vec<Binding>,
    pub guards: Vec<Term>,
    /// The constants that stand for the host's variables.
    variables: FxHashSet<Term>,
}

fn values(bindings: &[Binding]) -> impl Iterator<Item = Term> {
    bindings.iter().map(|binding| binding.value)
}

impl<'a> Case<'a> {
    pub fn new(kernel: &'a mut Kernel) -> Self {
        Case { kernel, bindings: Vec::new(), guards: Vec::new(), variables: FxHashSet::default() }
    }

    /// A constant that this case has not used. Only one case holds at a time, so cases share them,
    /// and alike ones merge.
    pub fn variable(&mut self, name: &str, sort: Sort) -> Term {
        let name = format!("the host's {name}");
        let functions = self.kernel.functions.iter();
        let namesakes = functions.filter(|(_, it)| it.name == name && it.result == sort);
        for id in namesakes.map(|(id, _)| id).collect::<Vec<_>>() {
            let term = self.kernel.apply(id, &[]);
            if self.variables.insert(term) {
                return term;
            }
        }
        let id = self.kernel.functions.push(Function {
            is_internal: true,
            name,
            parameters: Vec::new(),
            result: sort,
            role: Role::Input { signed: true },
        });
        let term = self.kernel.apply(id, &[]);
        self.variables.insert(term);
        term
    }

    pub fn simplify(&mut self) {
        self.fix_sizes();
        self.name_arguments();
        while let Some(product) = self.private_product() {
            let unknown = self.any_multiple(product);
            self.replace(product, unknown, None);
        }
        self.name_arguments();
        self.drop_idle_guards();
        self.narrow_signs();
        self.rule_out_overflow();
    }

    /// A `switch` on the size of a group says what it is, and how that was computed no longer
    /// matters.
    fn fix_sizes(&mut self) {
        for at in GROUP_SIZE {
            let (pool, size) = (&self.kernel.terms, self.bindings[at].value);
            let mut tests = self.guards.iter().filter_map(|&guard| pool.parts::<2>(guard, Op::Eq));
            let test = tests.find(|&[term, other]| term == size && pool.value(other).is_some());
            if let Some([_, constant]) = test
                && !matches!(pool.op(size), Op::Apply(_))
            {
                self.replace(size, constant, None);
            }
        }
    }

    /// What an argument has been given goes by that argument's name elsewhere.
    fn name_arguments(&mut self) {
        for at in (0..self.bindings.len()).rev() {
            let (pool, Binding { own, value }) = (&self.kernel.terms, self.bindings[at]);
            let Op::Apply(function) = pool.op(own) else { continue };
            let is_argument = self.kernel.functions[function].role != Role::Launch;
            if self.variables.contains(&value) {
                self.replace(value, own, None);
            } else if is_argument && !pool.operands(value).is_empty() {
                self.replace(value, own, Some(at));
            }
        }
    }

    /// Substitutes in the guards, and in every binding but the one to `keep`.
    fn replace(&mut self, old: Term, new: Term, keep: Option<usize>) {
        let (pool, mut replacements) = (&mut self.kernel.terms, FxHashMap::from_iter([(old, new)]));
        for (at, binding) in self.bindings.iter_mut().enumerate() {
            if keep != Some(at) {
                binding.value = pool.substitute(binding.value, &mut replacements);
            }
        }
        for guard in &mut self.guards {
            *guard = pool.substitute(*guard, &mut replacements);
        }
    }

    /// The host's variables in some terms, not counting where they stand inside `skipped`.
    fn variables_in(
        &self,
        terms: impl IntoIterator<Item = Term>,
        skipped: Option<Term>,
    ) -> FxHashSet<Term> {
        let mut found = FxHashSet::default();
        self.kernel.terms.walk(terms, |term| {
            found.extend(self.variables.get(&term));
            Some(term) != skipped
        });
        found
    }

    /// An innermost product or quotient of the host's variables that may as well be unknown.
    fn private_product(&self) -> Option<Term> {
        let (pool, mut products) = (&self.kernel.terms, Vec::new());
        pool.walk(values(&self.bindings), |term| {
            if is_product(pool, term) {
                products.push(term);
            }
            true
        });
        // A term is made after its operands.
        products.sort_unstable();
        products.into_iter().find(|&product| self.is_private(product))
    }

    /// Whether nothing else bounds its variables or depends on them. Less is asked of one that only
    /// counts groups, as for filling the device, since that hardly ever matters to a kernel.
    fn is_private(&self, product: Term) -> bool {
        let (pool, own) = (&self.kernel.terms, self.variables_in([product], None));
        let (group_size, arguments) =
            (&self.bindings[GROUP_SIZE], &self.bindings[FIRST_ARGUMENT..]);
        let only_counts =
            !values(group_size).chain(values(arguments)).any(|it| pool.contains(it, product));

        let users = if only_counts { arguments } else { &self.bindings };
        let is_order = |op: Op| matches!(op, Op::Less | Op::SignedLess);
        let bounds = self.guards.iter().copied().filter(|&guard| pool.mentions(guard, is_order));
        let elsewhere = self.variables_in(values(users).chain(bounds), Some(product));

        // That one argument is a multiple of another is worth keeping.
        let mut has_argument = false;
        pool.walk([product], |term| {
            has_argument |= matches!(pool.op(term), Op::Apply(_)) && !own.contains(&term);
            true
        });
        let is_quotient = matches!(pool.op(product), Op::Div | Op::SignedDiv);
        let stays_a_multiple = has_argument && !only_counts && !is_quotient;
        !own.is_empty() && own.is_disjoint(&elsewhere) && !stays_a_multiple
    }

    /// An unknown that keeps what is known to divide a term.
    fn any_multiple(&mut self, term: Term) -> Term {
        let sort = self.kernel.terms.sort(term);
        let (unknown, pool) = (self.variable("size", sort), &mut self.kernel.terms);
        if let Some([integer]) = pool.parts(term, Op::NoSignedWrap) {
            let factor = pool.constant(sort, divisor(pool, integer));
            pool.no_signed_wrap(Op::Mul, unknown, factor)
        } else {
            let factor = pool.constant(sort, divisor(pool, term));
            pool.binary(Op::Mul, unknown, factor)
        }
    }

    /// Drops each guard with a variable on which nothing that the kernel gets depends.
    fn drop_idle_guards(&mut self) {
        let used = self.variables_in(values(&self.bindings), None);
        let mut guards = std::mem::take(&mut self.guards);
        guards.retain(|&guard| self.variables_in([guard], None).is_subset(&used));
        self.guards = guards;
    }

    /// A tensor's size is not negative, which is best said of the `int` that the kernel gets.
    fn narrow_signs(&mut self) {
        let pool = &mut self.kernel.terms;
        for guard in &mut self.guards {
            if let Some([is_negative]) = pool.parts(*guard, Op::Not)
                && let Some([wide, zero]) = pool.parts(is_negative, Op::SignedLess)
                && let Some([narrow]) = pool.parts(wide, Op::SignExtend)
                && pool.is(zero, 0)
            {
                let zero = pool.constant(pool.sort(narrow), 0);
                *guard = pool.at_most(Op::SignedLess, zero, narrow);
            }
        }
    }

    /// The host has computed each value, so the signed arithmetic on the way to it was in range. An
    /// operand of a choice may not have been computed, and is left out.
    fn rule_out_overflow(&mut self) {
        let pool = &mut self.kernel.terms;
        let mut computed: Vec<Term> = values(&self.bindings).collect();
        pool.walk(values(&self.bindings), |term| {
            let is_strict = !matches!(pool.op(term), Op::Ite | Op::And | Op::Or);
            if is_strict && pool.op(term) != Op::ToSignedInt {
                computed.extend(pool.operands(term));
            }
            is_strict
        });
        for result in computed {
            if let Some([value]) = pool.parts(result, Op::NoSignedWrap) {
                let half = eval::pow2(pool.sort(result).width() - 1);
                let (low, end) = (pool.int(-&half), pool.int(half));
                self.guards.extend([pool.at_most(Op::Less, low, value), pool.less(value, end)]);
            }
        }
    }
}

/// Whether it is a bit-vector that multiplies or divides two unknowns.
pub(super) fn is_product(pool: &Pool, term: Term) -> bool {
    let inner = pool.parts(term, Op::NoSignedWrap).map_or(term, |[value]| value);
    pool.sort(term).width() > 0
        && matches!(pool.op(inner), Op::Mul | Op::Div | Op::SignedDiv)
        && pool.operands(inner).iter().all(|&operand| pool.value(operand).is_none())
}
