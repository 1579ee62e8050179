//! Says what a launch in host code means for a kernel's sizes and arguments.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Launch;
use super::memory::Value;
use crate::front::clang::launch::Sizes;
use crate::front::clang::lower::{Device, Entry, SameBuffer};
use crate::front::llvm::{Body, Location, Passing};
use crate::ir::{Function, Kernel, Op, Pool, Role, Sort, Term};

/// A larger term would cost the prover more than it tells it, and is left out.
const MAX_TERM: usize = 150;

const MAX_CASES: usize = 32;

/// An unknown and the constants that it may equal, if that is all that a condition says.
fn few_values(pool: &Pool, condition: Term) -> Option<(Term, Vec<Term>)> {
    let (mut unknowns, mut values, mut is_plain) = (FxHashSet::default(), Vec::new(), true);
    pool.walk([condition], |part| {
        match (pool.op(part), pool.operands(part)) {
            (Op::Or, _) => return true,
            (Op::Eq, &[a, b]) if pool.value(a).is_some() != pool.value(b).is_some() => {
                let (unknown, value) = if pool.value(b).is_some() { (a, b) } else { (b, a) };
                is_plain &= matches!(pool.op(unknown), Op::Apply(_));
                unknowns.insert(unknown);
                values.push(value);
            }
            _ => is_plain = false,
        }
        false
    });
    let unknown = unknowns.iter().next().filter(|_| is_plain && unknowns.len() == 1)?;
    Some((*unknown, values))
}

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

/// An address as a base and a constant number of bytes.
fn split_address<'t>(pool: &Pool, address: &Value<'t>) -> (Value<'t>, i64) {
    match *address {
        Value::Address(object, Some(offset)) => (Value::Address(object, Some(0)), offset.cast_signed()),
        Value::Bits(mut base) => {
            let (mut offset, unused) = (0_u64, 64_u32.saturating_sub(pool.sort(base).width()).min(63));
            while let Some([rest, step]) = pool.parts(base, Op::Add)
                && let Some(step) = pool.value(step).and_then(|step| u64::try_from(step).ok())
            {
                (base, offset) = (rest, offset.wrapping_add(step));
            }
            (Value::Bits(base), (offset << unused).cast_signed() >> unused)
        }
        _ => (address.clone(), 0),
    }
}

impl Launch<'_, '_> {
    /// The calls that lead to it, innermost first.
    pub fn calls(&self) -> &[Location] {
        &self.site.calls
    }

    /// The pairs of a kernel's pointer parameters whose addresses are a constant apart.
    pub fn same_buffer(&self, kernel: &Body) -> Vec<SameBuffer> {
        let is_null = |value: &Value| matches!(*value, Value::Bits(term) if self.world.pool.value(term).is_some());
        let address = |position: usize| {
            let parameter = kernel.parameters.get(position)?;
            let is_pointer = parameter.ty.is_pointer() && parameter.passing == Passing::Direct;
            let (_, value) = self.site.arguments[position].get(&0)?;
            (is_pointer && !is_null(value) && !matches!(value, Value::Address(_, None)))
                .then(|| split_address(&self.world.pool, value))
        };
        let first_like = |later: usize| {
            let (buffer, offset) = address(later)?;
            (0..later).find_map(|earlier| {
                let (_, start) = address(earlier).filter(|other| other.0 == buffer)?;
                Some(SameBuffer { earlier, later, distance: offset.wrapping_sub(start) })
            })
        };
        (0..self.site.arguments.len()).filter_map(first_like).collect()
    }

    /// What holds of the kernel when it is launched here, in one case or another. Host variables that matter become
    /// its constants, unless they take only a few values: then each value makes a case, in which much is constant.
    pub fn cases(&self, device: &mut Device, entry: &Entry) -> Vec<Vec<Term>> {
        let (pool, mut pairs) = (&self.world.pool, self.pairs(device));
        pairs.retain(|&(_, host)| symbols(pool, host).is_some());
        let relevant: FxHashSet<Term> = pairs.iter().flat_map(|pair| symbols(pool, pair.1)).flatten().collect();
        let bears = |guard: &Term| symbols(pool, *guard).is_some_and(|all| all.iter().all(|it| relevant.contains(it)));
        let guards: Vec<Term> = self.site.path.iter().flat_map(|&guard| pool.conjuncts(guard)).filter(bears).collect();
        let mut cases = vec![FxHashMap::default()];
        for (symbol, values) in guards.iter().filter_map(|&guard| few_values(pool, guard)) {
            if cases.len() * values.len() <= MAX_CASES && !cases[0].contains_key(&symbol) {
                let values: Vec<Term> = values
                    .iter()
                    .map(|&value| self.copy(&mut device.kernel, value, &mut FxHashMap::default()))
                    .collect();
                let with = |case: &FxHashMap<_, _>, value| case.clone().into_iter().chain([(symbol, value)]).collect();
                cases = cases.iter().flat_map(|case| values.iter().map(|&value| with(case, value))).collect();
            }
        }
        cases.into_iter().map(|fixed| self.conditions(device, entry, &pairs, &guards, fixed)).collect()
    }

    fn conditions(
        &self,
        device: &mut Device,
        entry: &Entry,
        pairs: &[(Term, Term)],
        guards: &[Term],
        mut copies: FxHashMap<Term, Term>,
    ) -> Vec<Term> {
        let (kernel, pool) = (&mut device.kernel, &self.world.pool);
        // An unknown that is passed as it is needs no name of its own.
        for &(own, host) in pairs.iter().filter(|pair| matches!(pool.op(pair.1), Op::Apply(_))) {
            if kernel.terms.sort(own) == pool.sort(host) {
                copies.entry(host).or_insert(own);
            }
        }
        let mut conditions = Vec::new();
        for &(own, host) in pairs {
            let value = self.copy(kernel, host, &mut copies);
            let value = kernel.terms.resize(value, kernel.terms.sort(own).width(), false);
            conditions.push((own, value));
        }
        let guards: Vec<Term> = guards.iter().map(|&guard| self.copy(kernel, guard, &mut copies)).collect();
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
