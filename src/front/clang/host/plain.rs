//! Restates a launch in the kernel's own terms, and drops what would only burden the prover.
//!
//! Hosts compute their sizes through long chains, such as `rows = batch * steps`, of which the kernel sees the ends.
//! Each step here keeps every launch that the host can make.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::front::clang::lower::divisor;
use crate::ir::{Function, Kernel, Op, Pool, Role, Sort, Term, eval};

/// One launch, in the kernel's pool.
pub(super) struct Case<'a> {
    pub kernel: &'a mut Kernel,
    /// Each size, then each argument and distance, with its value.
    pub values: Vec<(Term, Term)>,
    pub guards: Vec<Term>,
    /// The constants that stand for the host's variables.
    hidden: FxHashSet<Term>,
}

impl<'a> Case<'a> {
    pub fn new(kernel: &'a mut Kernel) -> Self {
        Case { kernel, values: Vec::new(), guards: Vec::new(), hidden: FxHashSet::default() }
    }

    /// A constant that this case has not used. Only one case holds at a time, so cases share them, and alike ones merge.
    pub fn variable(&mut self, name: &str, sort: Sort) -> Term {
        let (kernel, name) = (&mut *self.kernel, format!("the host's {name}"));
        let known = kernel.functions.iter().filter(|(_, it)| it.name == name && it.result == sort).map(|(id, _)| id);
        let mut known = known.collect::<Vec<_>>().into_iter().map(|id| kernel.apply(id, &[]));
        let term = known.find(|term| !self.hidden.contains(term)).unwrap_or_else(|| {
            let role = Role::Input { signed: true };
            let function = kernel.functions.push(Function { name, parameters: Vec::new(), result: sort, role });
            kernel.apply(function, &[])
        });
        self.hidden.insert(term);
        term
    }

    pub fn simplify(&mut self) {
        self.name_arguments();
        // How many groups fill the device, say, hardly ever matters to a kernel.
        let is_size = |kernel: &Kernel, own| matches!(kernel.terms.op(own), Op::Apply(id) if kernel.functions[id].role == Role::Launch);
        let sizes = self.values.iter().take_while(|value| is_size(self.kernel, value.0)).count();
        for at in 0..sizes {
            while let Some(&product) = self.products([self.values[at].1]).first() {
                let mut forms = FxHashMap::from_iter([(product, self.any_multiple(product))]);
                let terms = self.values[..sizes].iter_mut().map(|value| &mut value.1).chain(&mut self.guards);
                terms.for_each(|term| *term = self.kernel.terms.substitute(*term, &mut forms));
            }
        }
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
        let values = self.values.iter_mut().enumerate().filter(|(at, _)| Some(*at) != except).map(|(_, it)| &mut it.1);
        values.chain(&mut self.guards).for_each(|term| *term = self.kernel.terms.substitute(*term, &mut forms));
    }

    fn hidden_in(&self, roots: impl IntoIterator<Item = Term>, outside: Option<Term>) -> FxHashSet<Term> {
        let mut found = FxHashSet::default();
        self.kernel.terms.walk(roots, |term| {
            found.extend(self.hidden.get(&term));
            Some(term) != outside
        });
        found
    }

    /// The products and quotients that rest on the host's variables, innermost first.
    fn products(&self, roots: impl IntoIterator<Item = Term>) -> Vec<Term> {
        let (pool, mut products) = (&self.kernel.terms, Vec::new());
        pool.walk(roots, |term| {
            products.extend((is_product(pool, term) && !self.hidden_in([term], None).is_empty()).then_some(term));
            true
        });
        products.sort_unstable();
        products
    }

    /// One whose variables no value has another use for. A product with an argument stays, as a multiple of that.
    fn private_product(&self) -> Option<Term> {
        let (pool, roots) = (&self.kernel.terms, || self.values.iter().map(|value| value.1));
        self.products(roots()).into_iter().find(|&product| {
            let mut has_argument = false;
            pool.walk([product], |term| {
                has_argument |= matches!(pool.op(term), Op::Apply(_)) && !self.hidden.contains(&term);
                true
            });
            (!has_argument || matches!(pool.op(product), Op::Div | Op::SignedDiv))
                && self.hidden_in([product], None).is_disjoint(&self.hidden_in(roots(), Some(product)))
        })
    }

    /// An unknown that keeps what is known to divide a term.
    fn any_multiple(&mut self, term: Term) -> Term {
        let sort = self.kernel.terms.sort(term);
        let (unknown, pool) = (self.variable("size", sort), &mut self.kernel.terms);
        let exact = pool.parts(term, Op::Exact).map(|[value]| value);
        let factor = pool.constant(sort, divisor(pool, exact.unwrap_or(term)));
        if exact.is_some() { pool.exact(Op::Mul, unknown, factor) } else { pool.binary(Op::Mul, unknown, factor) }
    }

    /// The host has computed each value, so the signed arithmetic on the way to it was in range.
    fn rule_out_overflow(&mut self) {
        let (pool, mut results) = (&mut self.kernel.terms, Vec::new());
        results.extend(self.values.iter().map(|value| value.1));
        pool.walk(results.clone(), |term| {
            if !matches!(pool.op(term), Op::Ite | Op::ToSignedInt) {
                results.extend(pool.operands(term));
            }
            pool.op(term) != Op::Ite
        });
        for result in results {
            if let Some([value]) = pool.parts(result, Op::Exact) {
                let half = eval::pow2(pool.sort(result).width() - 1);
                let (low, end) = (pool.int(-&half), pool.int(half));
                self.guards.extend([pool.at_most(Op::Less, low, value), pool.less(value, end)]);
            }
        }
    }
}

/// Whether it is a bit-vector that multiplies or divides two unknowns.
fn is_product(pool: &Pool, term: Term) -> bool {
    let inner = pool.parts(term, Op::Exact).map_or(term, |[value]| value);
    pool.sort(term).width() > 0
        && matches!(pool.op(inner), Op::Mul | Op::Div | Op::SignedDiv)
        && pool.operands(inner).iter().all(|&operand| pool.value(operand).is_none())
}
