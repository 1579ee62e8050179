//! Says what a launch in host code means for a kernel's sizes and arguments.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Launch;
use super::memory::Value;
use super::plain::Case;
use crate::front::llvm::launch::Sizes;
use crate::front::llvm::lower::{Device, Distance, Entry};
use crate::front::llvm::parse::Location;
use crate::ir::{Op, Pool, Sort, Term};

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

impl Launch<'_, '_> {
    /// The calls that lead to it, innermost first.
    pub fn calls(&self) -> &[Location] {
        &self.site.calls
    }

    /// What holds of the kernel when it is launched here, in one case or another. Host variables
    /// that matter become its constants, unless they take only a few values: then each value makes
    /// a case, in which much is constant.
    pub fn cases(&self, device: &mut Device, entry: &Entry) -> Vec<Vec<Term>> {
        let (pool, mut pairs) = (&self.world.pool, self.pairs(device));
        pairs.retain(|&(_, host)| symbols(pool, host).is_some());
        let relevant: FxHashSet<Term> =
            pairs.iter().flat_map(|pair| symbols(pool, pair.1)).flatten().collect();
        let bears = |guard: &Term| {
            symbols(pool, *guard).is_some_and(|all| all.iter().all(|it| relevant.contains(it)))
        };
        let guards: Vec<Term> =
            self.site.path.iter().flat_map(|&guard| pool.conjuncts(guard)).filter(bears).collect();
        let mut cases = vec![FxHashMap::default()];
        for (symbol, values) in guards.iter().filter_map(|&guard| few_values(pool, guard)) {
            if cases.len() * values.len() <= MAX_CASES && !cases[0].contains_key(&symbol) {
                let values: Vec<Term> = values
                    .iter()
                    .map(|&value| {
                        self.copy(
                            &mut Case::new(&mut device.kernel),
                            value,
                            &mut FxHashMap::default(),
                        )
                    })
                    .collect();
                let with = |case: &FxHashMap<_, _>, value| {
                    case.clone().into_iter().chain([(symbol, value)]).collect()
                };
                cases = cases
                    .iter()
                    .flat_map(|case| values.iter().map(|&value| with(case, value)))
                    .collect();
            }
        }
        cases
            .into_iter()
            .map(|fixed| self.conditions(device, entry, &pairs, &guards, fixed))
            .collect()
    }

    fn conditions(
        &self,
        device: &mut Device,
        entry: &Entry,
        pairs: &[(Term, Term)],
        guards: &[Term],
        mut copies: FxHashMap<Term, Term>,
    ) -> Vec<Term> {
        let language = device.language;
        let (mut case, pool) = (Case::new(&mut device.kernel), &self.world.pool);
        // An unknown that is passed as it is needs no name of its own.
        for &(own, host) in
            pairs.iter().rev().filter(|pair| matches!(pool.op(pair.1), Op::Apply(_)))
        {
            if case.kernel.terms.sort(own) == pool.sort(host) {
                copies.entry(host).or_insert(own);
            }
        }
        for &(own, host) in pairs {
            let (value, width) =
                (self.copy(&mut case, host, &mut copies), case.kernel.terms.sort(own).width());
            let value =
                if width > 0 { case.kernel.terms.resize_unsigned(value, width) } else { value };
            case.values.push((own, value));
        }
        // The six sizes are found by their place, so one whose term was left out stands for itself.
        let sizes = Sizes::new(case.kernel, language);
        for (at, own) in [sizes.group_size, sizes.num_groups].concat().into_iter().enumerate() {
            if case.values.get(at).is_none_or(|value| value.0 != own) {
                case.values.insert(at, (own, own));
            }
        }
        case.guards =
            guards.iter().map(|&guard| self.copy(&mut case, guard, &mut copies)).collect();
        case.simplify();
        let Case { kernel, values, guards, .. } = case;
        let mut sizes = Sizes::new(kernel, language);
        values.into_iter().for_each(|(own, value)| sizes.equate(own, value));
        sizes.limit_groups(entry);
        sizes.limit_grid();
        sizes.limit_threads();
        [sizes.conditions, guards].concat()
    }

    /// Each size, scalar argument and distance between pointers of the kernel, with the host's term
    /// for it if there is one.
    fn pairs(&self, device: &mut Device) -> Vec<(Term, Term)> {
        let sizes = Sizes::new(&mut device.kernel, device.language);
        let own = [sizes.group_size, sizes.num_groups].concat();
        let mut pairs: Vec<_> =
            own.into_iter().zip([self.site.group_size, self.site.num_groups].concat()).collect();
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
        for &(pair, steps) in &device.distances {
            if let (Distance::MultipleOf(unit), Some(host)) = (pair.distance, self.distance(&pair))
            {
                let (steps, pool) = (device.kernel.apply(steps, &[]), &mut device.kernel.terms);
                let (steps, unit) = (pool.as_signed(steps), pool.int(unit));
                pairs.push((pool.binary(Op::Mul, steps, unit), host));
            }
        }
        pairs
    }

    /// A host term in the kernel's pool.
    fn copy(&self, case: &mut Case, term: Term, copies: &mut FxHashMap<Term, Term>) -> Term {
        if let Some(&copy) = copies.get(&term) {
            return copy;
        }
        let (pool, sort) = (&self.world.pool, self.world.pool.sort(term));
        let copy = match (pool.value(term), pool.op(term)) {
            (Some(value), _) => case.kernel.terms.constant(sort, value.clone()),
            (_, Op::Apply(symbol)) => {
                let variable = self.world.symbols[symbol].trim_end_matches(".addr");
                let is_named = variable.starts_with(|c: char| !c.is_ascii_digit());
                case.variable(if is_named { variable } else { "value" }, sort)
            }
            (_, op) => {
                let operands: Vec<Term> =
                    pool.operands(term).iter().map(|&it| self.copy(case, it, copies)).collect();
                case.kernel.terms.make(op, sort, &operands)
            }
        };
        copies.insert(term, copy);
        copy
    }
}
