//! Says what a launch in host code means for a kernel's sizes and arguments.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Launch;
use super::memory::Value;
use crate::front::clang::launch::Sizes;
use crate::front::clang::lower::{Device, Entry};
use crate::front::llvm::{Body, Location};
use crate::ir::{Function, Kernel, Op, Pool, Role, Sort, Term};

/// A larger term would cost the prover more than it tells it, and is left out.
const MAX_TERM: usize = 150;

/// The unknowns of a term, unless it is too large.
fn symbols(pool: &Pool, term: Term) -> Option<Vec<Term>> {
    let (mut found, mut size) = (Vec::new(), 0);
    pool.walk([term], |part| {
        size += 1;
        found.extend(matches!(pool.op(part), Op::Apply(_)).then_some(part));
        size <= MAX_TERM
    });
    (size <= MAX_TERM).then_some(found)
}

impl Launch<'_, '_> {
    /// The calls that lead to it, innermost first.
    pub fn calls(&self) -> &[Location] {
        &self.site.calls
    }

    /// The pairs of a kernel's pointer parameters that get one address.
    pub fn same_buffer(&self, kernel: &Body) -> Vec<(usize, usize)> {
        let is_null = |value: &Value| matches!(*value, Value::Bits(term) if self.world.pool.value(term).is_some());
        let address = |position: usize| {
            let parameter = kernel.parameters.get(position)?;
            let is_pointer = parameter.ty.is_pointer() && parameter.passing == crate::front::llvm::Passing::Direct;
            let (_, value) = self.site.arguments[position].get(&0)?;
            (is_pointer && !is_null(value) && !matches!(value, Value::Address(_, None))).then_some(value)
        };
        let first_like = |later: usize| {
            let value = address(later)?;
            Some(((0..later).find(|&earlier| address(earlier) == Some(value))?, later))
        };
        (0..self.site.arguments.len()).filter_map(first_like).collect()
    }

    /// What holds of the kernel when it is launched here. Host variables that matter become its constants.
    pub fn conditions(&self, device: &mut Device, entry: &Entry) -> Vec<Term> {
        let mut pairs = self.pairs(device);
        pairs.retain(|&(_, host)| symbols(&self.world.pool, host).is_some());
        let (kernel, pool) = (&mut device.kernel, &self.world.pool);
        // An unknown that is passed as it is needs no name of its own.
        let mut copies: FxHashMap<Term, Term> = FxHashMap::default();
        for &(own, host) in pairs.iter().filter(|pair| matches!(pool.op(pair.1), Op::Apply(_))) {
            if kernel.terms.sort(own) == pool.sort(host) {
                copies.entry(host).or_insert(own);
            }
        }
        let relevant: FxHashSet<Term> = pairs.iter().flat_map(|pair| symbols(pool, pair.1)).flatten().collect();
        let mut conditions = Vec::new();
        for (own, host) in pairs {
            let value = self.copy(kernel, host, &mut copies);
            let value = kernel.terms.resize(value, kernel.terms.sort(own).width(), false);
            conditions.push((own, value));
        }
        let guards = self.site.path.iter().flat_map(|&guard| pool.conjuncts(guard));
        let bears = |guard: &Term| symbols(pool, *guard).is_some_and(|all| all.iter().all(|it| relevant.contains(it)));
        let guards: Vec<Term> = guards.filter(bears).map(|guard| self.copy(kernel, guard, &mut copies)).collect();
        let mut sizes = Sizes::new(kernel);
        conditions.into_iter().for_each(|(own, value)| sizes.equate(own, value));
        sizes.limit_groups(entry);
        sizes.limit_grid();
        sizes.limit_threads();
        [sizes.conditions, guards].concat()
    }

    /// Each size and scalar argument of the kernel, with the host's term for it if there is one.
    fn pairs(&self, device: &mut Device) -> Vec<(Term, Term)> {
        let sizes = Sizes::new(&mut device.kernel);
        let own = [sizes.group_size, sizes.num_groups].concat();
        let mut pairs: Vec<_> = own.into_iter().zip([self.site.group_size, self.site.num_groups].concat()).collect();
        for (argument, cells) in device.arguments.iter().zip(&self.site.arguments) {
            for (offset, function) in argument.scalars() {
                let own = device.kernel.apply(function, &[]);
                let width = device.kernel.terms.sort(own).width();
                if let Some(&(_, Value::Bits(host))) = cells.get(&offset)
                    && self.world.pool.sort(host) == Sort::Bv(width.next_multiple_of(8))
                {
                    pairs.push((own, host));
                }
            }
        }
        pairs
    }

    /// A host term in the kernel's pool.
    fn copy(&self, kernel: &mut Kernel, term: Term, copies: &mut FxHashMap<Term, Term>) -> Term {
        if let Some(&copy) = copies.get(&term) {
            return copy;
        }
        let (pool, sort) = (&self.world.pool, self.world.pool.sort(term));
        let copy = match (pool.value(term), pool.op(term)) {
            (Some(value), _) => kernel.terms.constant(sort, value.clone()),
            (_, Op::Apply(symbol)) => {
                let variable = self.world.symbols[symbol].trim_end_matches(".addr");
                let is_named = variable.starts_with(|c: char| !c.is_ascii_digit());
                let name = format!("the host's {}", if is_named { variable } else { "value" });
                let function =
                    Function { name, parameters: Vec::new(), result: sort, role: Role::Input { signed: true } };
                let function = kernel.functions.push(function);
                kernel.apply(function, &[])
            }
            (_, op) => {
                let operands: Vec<Term> = pool.operands(term).iter().map(|&it| self.copy(kernel, it, copies)).collect();
                kernel.terms.make(op, sort, &operands)
            }
        };
        copies.insert(term, copy);
        copy
    }
}
