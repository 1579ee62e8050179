//! Says what a launch in host code means for a kernel's sizes and arguments.
//!
//! Each size and scalar argument is equated with the host's term for it, and the conditions on the
//! way to the launch are kept if they speak only of those terms' unknowns:
//!
//! ```text
//! if (verbose && (b == 32 || b == 64))       blockDim.x == 32 && n == 128
//!   k<<<1, b>>>(4 * b);                 or   blockDim.x == 64 && n == 256
//! ```
//!
//! # Why it is sound
//!
//! The result is a precondition, so it may say less than is true and never more. Leaving out an
//! equation or a condition says less. The host's unknowns become constants of the kernel about
//! which nothing else is assumed, and a split into cases lists every value that a condition allows.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Launch;
use super::buffers::Certainty;
use super::case::{Binding, Case};
use super::memory::Value;
use super::sites::MAX_SHARED_KIB;
use super::writes::Size;
use crate::front::launch::Sizes;
use crate::front::llvm::lower::{Device, Distance, Entry};
use crate::ir::{Assumption, Kernel, Op, Pool, Sort, Term, Unread};

/// A larger term would cost the prover more than it tells it, and is left out.
const MAX_TERM: usize = 150;

const MAX_CASES: usize = 32;

/// A size, a scalar argument, a distance between pointers, or whether a pointer is null.
#[derive(Clone, Copy)]
struct Passed {
    /// In the kernel's pool.
    own: Term,
    /// Its value, in the host's pool.
    host: Term,
    /// How many of that term's low bits belong to other fields.
    shift: u32,
}

/// For terms of the host's pool, the same in the kernel's.
type Copies = FxHashMap<Term, Term>;

/// An unknown, and the constants that it may equal.
struct FewValues {
    unknown: Term,
    values: Vec<Term>,
}

/// Matches `x == 1 || x == 2 || ...`.
fn few_values(pool: &Pool, condition: Term) -> Option<FewValues> {
    let (mut unknowns, mut values, mut is_plain) = (FxHashSet::default(), Vec::new(), true);
    pool.walk([condition], |part| {
        match (pool.op(part), pool.operands(part)) {
            (Op::Or, _) => return true,
            (Op::Eq, &[a, b]) if pool.value(a).is_some() != pool.value(b).is_some() => {
                let (unknown, value) = if pool.value(b).is_some() { (a, b) } else { (b, a) };
                is_plain &= is_unknown(pool, unknown);
                unknowns.insert(unknown);
                values.push(value);
            }
            _ => is_plain = false,
        }
        false
    });
    if !is_plain || unknowns.len() != 1 {
        return None;
    }
    Some(FewValues { unknown: unknowns.into_iter().next()?, values })
}

fn is_unknown(pool: &Pool, term: Term) -> bool {
    matches!(pool.op(term), Op::Apply(_))
}

/// The unknowns of a term, unless it is too large.
fn unknowns(pool: &Pool, term: Term) -> Option<Vec<Term>> {
    let (mut found, mut size) = (Vec::new(), 0);
    pool.walk([term], |part| {
        size += 1;
        if is_unknown(pool, part) {
            found.push(part);
        }
        size <= MAX_TERM
    });
    (size <= MAX_TERM).then_some(found)
}

impl Launch<'_, '_> {
    /// What holds of the kernel when it is launched here, in one case or another. Host variables
    /// that matter become its constants, unless they take only a few values: then each value makes
    /// a case, in which much is constant.
    /// The sizes that the user has `given` are left out.
    pub fn cases(&self, device: &mut Device, entry: &Entry, given: &[Term]) -> Vec<Vec<Term>> {
        let mut passed = self.passed(device);
        passed.retain(|it| !given.contains(&it.own));
        passed.retain(|it| unknowns(&self.world.pool, it.host).is_some());
        let guards = self.guards(&passed);
        self.list_assumptions(&mut device.kernel, &passed, &guards);
        let mut unread = self.unread(device, &passed, &guards);
        let is_given = |it| given.iter().any(|&size| device.kernel.terms.op(size) == Op::Apply(it));
        unread.retain(|&it| !matches!(it, Unread::Value(constant) if is_given(constant)));
        let mut boxes = Vec::new();
        for map in &device.tensor_maps {
            let Some(size) = self.box_bytes(&map.place) else { continue };
            let own = device.kernel.apply(map.box_bytes, &[]);
            let size = device.kernel.terms.constant(Sort::Bv(32), size);
            boxes.push(device.kernel.terms.eq(own, size));
            unread.retain(|&it| it != Unread::Value(map.box_bytes));
        }
        // With sizes of the host's, a supposed launch confirms nothing, and must not keep the others
        // from doing so.
        if !self.is_supposed() || given.len() == 6 {
            device.kernel.unread.extend(unread);
        }
        let mut cases = Vec::new();
        for fixed in self.split(&mut device.kernel, &guards) {
            cases.push(
                [self.conditions(device, entry, &passed, &guards, fixed), boxes.clone()].concat(),
            );
        }
        cases
    }

    /// Whether it was not seen to happen. A proof must cover it, but it confirms no fault.
    pub fn is_supposed(&self) -> bool {
        self.site.is_supposed
    }

    /// What the host's terms take on trust.
    fn list_assumptions(&self, kernel: &mut Kernel, passed: &[Passed], guards: &[Term]) {
        let terms = passed.iter().map(|it| it.host).chain(guards.iter().copied());
        let mut needed = Vec::new();
        let mut rests_on_overflow = false;
        self.world.pool.walk(terms, |term| {
            rests_on_overflow |= self.world.pool.op(term) == Op::NoSignedWrap
                || self.world.without_overflow.contains(&term);
            !rests_on_overflow
        });
        if rests_on_overflow {
            needed.push(Assumption::NoSignedOverflow);
        }
        if guards.iter().any(|guard| self.world.in_range.contains(guard)) {
            needed.push(Assumption::HostIndicesAreInRange);
        }
        if self.world.lineage.trusts_unread_code {
            needed.push(Assumption::HostCodeKeepsBuffersApart);
        }
        if self.site.shared_fits.is_some_and(|fits| guards.contains(&fits)) {
            needed.push(Assumption::SharedMemoryIsBounded { kibibytes: MAX_SHARED_KIB });
        }
        needed.retain(|it| !kernel.assumptions.contains(it));
        kernel.assumptions.extend(needed);
    }

    /// What the kernel is checked for though the host may never do it.
    fn unread(&self, device: &mut Device, passed: &[Passed], guards: &[Term]) -> Vec<Unread> {
        let (pool, counting) = (&self.world.pool, &self.site.counting);
        // A guard that is left out may have bounded an input by something that was not followed, or
        // by where a buffer lies.
        let mut bounded = self.site.restricted.clone();
        for guard in self.site.path.iter().flat_map(|&condition| pool.conjuncts(condition)) {
            if let Some(&residue) = counting.residues.get(&guard) {
                if !guards.contains(&guard) {
                    bounded.extend(unknowns(pool, residue).unwrap_or_default());
                }
                continue;
            }
            let own = unknowns(pool, guard).unwrap_or_default();
            let has_address = own.iter().any(|&it| self.world.may_be_pointer(it));
            if !guards.contains(&guard) && (self.world.is_unread(guard) || has_address) {
                bounded.extend(
                    own.into_iter().filter(|&it| {
                        self.world.is_unread(guard) || !self.world.may_be_pointer(it)
                    }),
                );
            }
        }
        let is_free = |unknown: &Term| {
            !bounded.contains(unknown)
                && match counting.counters.get(unknown) {
                    Some(needed) => !needed.iter().any(|it| bounded.contains(it)),
                    None => !self.world.is_unread(*unknown),
                }
        };
        let is_read = |it: &&Passed| self.world.unknowns_in([it.host]).iter().all(is_free);
        let mut read = FxHashSet::default();
        device.kernel.terms.walk(passed.iter().filter(is_read).map(|it| it.own), |term| {
            read.insert(device.kernel.terms.op(term));
            true
        });
        let sizes = Sizes::new(&mut device.kernel, device.has_cuda_limits);
        let sizes = [sizes.group_size, sizes.num_groups].concat();
        let mut all: Vec<Op> = sizes.into_iter().map(|it| device.kernel.terms.op(it)).collect();
        all.extend(device.inputs.iter().map(|&input| Op::Apply(input)));

        let mut found = Vec::new();
        for op in all.into_iter().filter(|op| !read.contains(op)) {
            if let Op::Apply(constant) = op {
                found.push(Unread::Value(constant));
            }
        }
        let pointers = |it| device.shared.iter().any(|pair| (pair.earlier, pair.later) == it);
        let mut pairs = self.site.sharing.iter().filter(|it| pointers((it.earlier, it.later)));
        let is_supposed = !self.site.lost_slots.is_empty() && !device.shared.is_empty();
        if is_supposed || pairs.any(|it| it.certainty == Certainty::Doubtful) {
            found.push(Unread::SharedBuffer);
        }
        found
    }

    /// All for which the host has a term, the six sizes first.
    fn passed(&self, device: &mut Device) -> Vec<Passed> {
        let sizes = Sizes::new(&mut device.kernel, device.has_cuda_limits);
        let own = [sizes.group_size, sizes.num_groups].concat();
        let host = [self.site.group_size, self.site.num_groups].concat();
        let mut passed: Vec<Passed> =
            own.into_iter().zip(host).map(|(own, host)| Passed { own, host, shift: 0 }).collect();
        for (argument, cells) in device.arguments.iter().zip(&self.site.arguments) {
            for scalar in argument.scalars() {
                // The first word of a map that was made elsewhere is not the size of its box.
                let mut maps = device.tensor_maps.iter();
                if maps.any(|it| it.box_bytes == scalar.constant && !self.is_made_here(&it.place)) {
                    continue;
                }
                let own = device.kernel.apply(scalar.constant, &[]);
                let width = device.kernel.terms.sort(own).width();
                if let Some((&start, cell)) = cells.range(..=scalar.offset).next_back()
                    && let Value::Bits(host) = cell.value
                    && scalar.offset + u64::from(width.div_ceil(8)) <= start + cell.size
                {
                    passed.push(Passed { own, host, shift: (scalar.offset - start) as u32 * 8 });
                }
            }
        }
        for &(pair, steps) in &device.distances {
            if let Distance::MultipleOf(unit) = pair.distance
                && let Some(host) = self.distance(&pair)
            {
                let steps = device.kernel.apply(steps, &[]);
                let pool = &mut device.kernel.terms;
                let (steps, unit) = (pool.as_signed(steps), pool.int(unit));
                passed.push(Passed { own: pool.binary(Op::Mul, steps, unit), host, shift: 0 });
            }
        }
        for &(argument, size) in &device.fills {
            if let Some(Size::Variable(host)) =
                self.first_values(argument).and_then(|it| Some(it.fill?.size))
            {
                passed.push(Passed { own: device.kernel.apply(size, &[]), host, shift: 0 });
            }
        }
        for null in &device.nulls {
            if let Some(known) = self.site.nulls.iter().find(|it| it.argument == null.argument) {
                // A pointer that the kernel does not test is assumed not to arrive as null.
                let host = if null.is_tested { known.is_null } else { known.is_made_null };
                passed.push(Passed {
                    own: device.kernel.apply(null.constant, &[]),
                    host,
                    shift: 0,
                });
            }
        }
        passed
    }

    /// The conditions on the way here that speak only of what is passed.
    fn guards(&self, passed: &[Passed]) -> Vec<Term> {
        let pool = &self.world.pool;
        let relevant: FxHashSet<Term> =
            passed.iter().filter_map(|it| unknowns(pool, it.host)).flatten().collect();
        let mut guards = Vec::new();
        let conditions = self.site.path.iter().chain(&self.world.tensors.facts);
        for guard in conditions.flat_map(|&condition| pool.conjuncts(condition)) {
            if unknowns(pool, guard).is_some_and(|all| all.iter().all(|it| relevant.contains(it))) {
                guards.push(guard);
            }
        }
        guards
    }

    /// Each way to give values to the unknowns for which the guards allow only a few.
    fn split(&self, kernel: &mut Kernel, guards: &[Term]) -> Vec<Copies> {
        let mut cases = vec![Copies::default()];
        for &guard in guards {
            let Some(FewValues { unknown, values }) = few_values(&self.world.pool, guard) else {
                continue;
            };
            if cases.len() * values.len() > MAX_CASES || cases[0].contains_key(&unknown) {
                continue;
            }
            let mut finer = Vec::new();
            for case in &cases {
                for &value in &values {
                    let value = self.copy(&mut Case::new(kernel), value, &mut Copies::default());
                    let mut case = case.clone();
                    case.insert(unknown, value);
                    finer.push(case);
                }
            }
            cases = finer;
        }
        cases
    }

    fn conditions(
        &self,
        device: &mut Device,
        entry: &Entry,
        passed: &[Passed],
        guards: &[Term],
        mut copies: Copies,
    ) -> Vec<Term> {
        let has_cuda_limits = device.has_cuda_limits;
        let (mut case, pool) = (Case::new(&mut device.kernel), &self.world.pool);
        // An unknown that is passed as it is needs no name of its own.
        for &Passed { own, host, .. } in passed.iter().rev() {
            let is_null_test = pool.sort(host) == Sort::Bool && pool.op(host) == Op::Eq;
            if (is_unknown(pool, host) || (is_null_test && self.tests_a_pointer(host)))
                && case.kernel.terms.sort(own) == pool.sort(host)
            {
                copies.entry(host).or_insert(own);
            }
        }
        // Nor does a tensor's size that is passed as an `int`.
        for &Passed { own, host, shift } in passed.iter().rev() {
            if let Some(size) = self.world.narrowed_extent(host)
                && (shift, case.kernel.terms.sort(own)) == (0, pool.sort(host))
            {
                copies.entry(size).or_insert(case.kernel.terms.resize_signed(own, 64));
            }
        }
        for &Passed { own, host, shift } in passed {
            let mut value = self.copy(&mut case, host, &mut copies);
            let width = case.kernel.terms.sort(own).width();
            if width > 0 {
                value = case.kernel.terms.extract(value, shift, width);
            }
            case.bindings.push(Binding { own, value });
        }
        // The six sizes are found by their place, so one whose term was left out stands for itself.
        let sizes = Sizes::new(case.kernel, has_cuda_limits);
        for (at, own) in [sizes.group_size, sizes.num_groups].concat().into_iter().enumerate() {
            if case.bindings.get(at).is_none_or(|binding| binding.own != own) {
                case.bindings.insert(at, Binding { own, value: own });
            }
        }
        case.guards = guards.iter().map(|&it| self.copy(&mut case, it, &mut copies)).collect();
        case.simplify();

        let Case { kernel, bindings, guards, .. } = case;
        let mut sizes = Sizes::new(kernel, has_cuda_limits);
        for Binding { own, value } in bindings {
            sizes.equate(own, value);
        }
        sizes.limit_groups(entry.max_threads);
        sizes.limit_grid();
        sizes.limit_threads();
        [sizes.conditions, guards].concat()
    }

    fn tests_a_pointer(&self, comparison: Term) -> bool {
        self.world
            .pool
            .operands(comparison)
            .iter()
            .any(|&it| is_unknown(&self.world.pool, it) && self.world.may_be_pointer(it))
    }

    /// A host term in the kernel's pool.
    fn copy(&self, case: &mut Case, term: Term, copies: &mut Copies) -> Term {
        if let Some(&copy) = copies.get(&term) {
            return copy;
        }
        let (pool, sort) = (&self.world.pool, self.world.pool.sort(term));
        let copy = match (pool.value(term), pool.op(term)) {
            (Some(value), _) => case.kernel.terms.constant(sort, value.clone()),
            (_, Op::Apply(symbol)) => {
                case.variable(shown_name(self.world.symbols[symbol].name), sort)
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

/// What a report calls the value of a register. Clang numbers those that have no name.
fn shown_name(register: &str) -> &str {
    let variable = register.trim_end_matches(".addr");
    if variable.starts_with(|c: char| !c.is_ascii_digit()) { variable } else { "value" }
}
