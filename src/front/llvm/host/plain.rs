//! Restates a launch in the kernel's own terms, and drops what would only burden the prover.
//!
//! Hosts compute their sizes through long chains, such as `rows = batch * steps`, of which the
//! kernel sees the ends. Each step here keeps every launch that the host can make.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::front::llvm::lower::divisor;
use crate::ir::{Function, Kernel, Op, Pool, Role, Sort, Term, eval};

/// One launch, in the kernel's pool.
pub(super) struct Case<'a> {
    pub kernel: &'a mut Kernel,
    /// The three sizes of a group, the three counts of groups, then each argument and distance,
    /// with its value.
    pub values: Vec<(Term, Term)>,
    pub guards: Vec<Term>,
    /// The constants that stand for the host's variables.
    hidden: FxHashSet<Term>,
}

impl<'a> Case<'a> {
    pub fn new(kernel: &'a mut Kernel) -> Self {
        Case { kernel, values: Vec::new(), guards: Vec::new(), hidden: FxHashSet::default() }
    }

    /// A constant that this case has not used. Only one case holds at a time, so cases share them,
    /// and alike ones merge.
    pub fn variable(&mut self, name: &str, sort: Sort) -> Term {
        let (kernel, name) = (&mut *self.kernel, format!("the host's {name}"));
        let known = kernel
            .functions
            .iter()
            .filter(|(_, it)| it.name == name && it.result == sort)
            .map(|(id, _)| id);
        let mut known = known.collect::<Vec<_>>().into_iter().map(|id| kernel.apply(id, &[]));
        let term = known.find(|term| !self.hidden.contains(term)).unwrap_or_else(|| {
            let role = Role::Input { signed: true };
            let function = kernel.functions.push(Function {
                is_internal: true,
                name,
                parameters: Vec::new(),
                result: sort,
                role,
            });
            kernel.apply(function, &[])
        });
        self.hidden.insert(term);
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
        let used = self.hidden_in(self.values.iter().map(|value| value.1), None);
        let mut guards = std::mem::take(&mut self.guards);
        guards.retain(|&guard| self.hidden_in([guard], None).is_subset(&used));
        self.guards = guards;
        self.rule_out_overflow();
    }

    /// A `switch` on the size of a group says what it is, and how that was computed no longer
    /// matters.
    fn fix_sizes(&mut self) {
        for at in 0..3 {
            let (pool, size) = (&self.kernel.terms, self.values[at].1);
            let mut tests = self.guards.iter().filter_map(|&guard| pool.parts::<2>(guard, Op::Eq));
            if let Some([_, constant]) =
                tests.find(|&[term, other]| term == size && pool.value(other).is_some())
                && !matches!(pool.op(size), Op::Apply(_))
            {
                self.replace(size, constant, None);
            }
        }
    }

    /// What an argument has been given goes by that argument's name elsewhere.
    fn name_arguments(&mut self) {
        for at in (0..self.values.len()).rev() {
            let (pool, (own, value)) = (&self.kernel.terms, self.values[at]);
            let Op::Apply(function) = pool.op(own) else { continue };
            let is_argument = self.kernel.functions[function].role != Role::Launch;
            if self.hidden.contains(&value) || (is_argument && !pool.operands(value).is_empty()) {
                self.replace(value, own, Some(at).filter(|_| !self.hidden.contains(&value)));
            }
        }
    }

    fn replace(&mut self, old: Term, new: Term, except: Option<usize>) {
        let mut forms = FxHashMap::from_iter([(old, new)]);
        let values = self
            .values
            .iter_mut()
            .enumerate()
            .filter(|(at, _)| Some(*at) != except)
            .map(|(_, it)| &mut it.1);
        values
            .chain(&mut self.guards)
            .for_each(|term| *term = self.kernel.terms.substitute(*term, &mut forms));
    }

    fn hidden_in(
        &self,
        roots: impl IntoIterator<Item = Term>,
        outside: Option<Term>,
    ) -> FxHashSet<Term> {
        let mut found = FxHashSet::default();
        self.kernel.terms.walk(roots, |term| {
            found.extend(self.hidden.get(&term));
            Some(term) != outside
        });
        found
    }

    /// An innermost product or quotient of the host's variables that may as well be unknown.
    fn private_product(&self) -> Option<Term> {
        let (pool, mut products) = (&self.kernel.terms, Vec::new());
        pool.walk(self.values.iter().map(|value| value.1), |term| {
            products.extend(is_product(pool, term).then_some(term));
            true
        });
        products.sort_unstable();
        products.into_iter().find(|&product| self.is_private(product))
    }

    /// Whether nothing else bounds its variables or depends on them. Less is asked of one that only
    /// counts groups, as for filling the device, since that hardly ever matters to a kernel.
    fn is_private(&self, product: Term) -> bool {
        let (pool, own) = (&self.kernel.terms, self.hidden_in([product], None));
        let values = |part: std::ops::Range<usize>| self.values[part].iter().map(|value| value.1);
        let (sizes, arguments) = (values(0..3), values(6..self.values.len()));
        let only_counts =
            !sizes.chain(arguments.clone()).any(|value| pool.contains(value, product));
        let users = if only_counts { arguments } else { values(0..self.values.len()) };
        let is_bound =
            |guard: &Term| pool.mentions(*guard, |op| matches!(op, Op::Less | Op::SignedLess));
        let others = self
            .hidden_in(users.chain(self.guards.iter().copied().filter(is_bound)), Some(product));
        let mut has_argument = false;
        pool.walk([product], |term| {
            has_argument |= matches!(pool.op(term), Op::Apply(_)) && !own.contains(&term);
            true
        });
        let stays_a_multiple =
            has_argument && !only_counts && !matches!(pool.op(product), Op::Div | Op::SignedDiv);
        !own.is_empty() && own.is_disjoint(&others) && !stays_a_multiple
    }

    /// An unknown that keeps what is known to divide a term.
    fn any_multiple(&mut self, term: Term) -> Term {
        let sort = self.kernel.terms.sort(term);
        let (unknown, pool) = (self.variable("size", sort), &mut self.kernel.terms);
        let exact = pool.parts(term, Op::NoSignedWrap).map(|[value]| value);
        let factor = pool.constant(sort, divisor(pool, exact.unwrap_or(term)));
        if exact.is_some() {
            pool.no_signed_wrap(Op::Mul, unknown, factor)
        } else {
            pool.binary(Op::Mul, unknown, factor)
        }
    }

    /// The host has computed each value, so the signed arithmetic on the way to it was in range.
    fn rule_out_overflow(&mut self) {
        let (pool, mut results) = (&mut self.kernel.terms, Vec::new());
        results.extend(self.values.iter().map(|value| value.1));
        pool.walk(results.clone(), |term| {
            let is_strict = !matches!(pool.op(term), Op::Ite | Op::And | Op::Or);
            if is_strict && pool.op(term) != Op::ToSignedInt {
                results.extend(pool.operands(term));
            }
            is_strict
        });
        for result in results {
            if let Some([value]) = pool.parts(result, Op::NoSignedWrap) {
                let half = eval::pow2(pool.sort(result).width() - 1);
                let (low, end) = (pool.int(-&half), pool.int(half));
                self.guards.extend([pool.at_most(Op::Less, low, value), pool.less(value, end)]);
            }
        }
    }
}

/// Whether it is a bit-vector that multiplies or divides two unknowns.
fn is_product(pool: &Pool, term: Term) -> bool {
    let inner = pool.parts(term, Op::NoSignedWrap).map_or(term, |[value]| value);
    pool.sort(term).width() > 0
        && matches!(pool.op(inner), Op::Mul | Op::Div | Op::SignedDiv)
        && pool.operands(inner).iter().all(|&operand| pool.value(operand).is_none())
}
