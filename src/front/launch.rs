//! Turns the launch and `--requires` into preconditions.

use crate::base::settings::Launch;
use crate::front::requires as condition;
use crate::ir::{
    Assumption, FunctionId, Grid, Kernel, Op, Pool, Precondition, PreconditionOrigin, Term, Threads,
};

const MAX_GROUP_THREADS: u64 = 1024;
const MAX_CUDA_GROUP_SIZE: [u64; 3] = [1024, 1024, 64];
const MAX_CUDA_GROUPS: [u64; 3] = [(1 << 31) - 1, 65535, 65535];

/// A launch that leaves a size open has fewer threads than this.
const THREAD_LIMIT: u64 = 1 << 31;

/// What a kernel's own text, and its hardware, say of its launch.
pub(crate) struct Declared {
    /// NVIDIA's limits on each dimension hold.
    pub has_cuda_limits: bool,
    pub group_size: [Option<u64>; 3],
    pub max_threads: Option<u64>,
    pub reads: IdsRead,
}

/// The dimensions in which the kernel reads each id, or the size that bounds it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct IdsRead {
    pub local: [bool; 3],
    pub group: [bool; 3],
}

/// Collects conditions on the sizes. A size that is fixed becomes a constant in later conditions.
pub(crate) struct Sizes<'a> {
    kernel: &'a mut Kernel,
    has_cuda_limits: bool,
    pub group_size: [Term; 3],
    pub num_groups: [Term; 3],
    pub conditions: Vec<Term>,
}

#[derive(Clone, Copy)]
enum Size {
    Group(usize),
    Count(usize),
}

fn grid(kernel: &Kernel) -> Grid {
    let Threads::Grid(grid) = &kernel.threads else {
        unreachable!("only Boogie has kernels with no grid")
    };
    grid.clone()
}

impl<'a> Sizes<'a> {
    pub fn new(kernel: &'a mut Kernel, has_cuda_limits: bool) -> Self {
        let grid = grid(kernel);
        let group_size = grid.group_size.map(|function| kernel.apply(function, &[]));
        let num_groups = grid.num_groups.map(|function| kernel.apply(function, &[]));
        Sizes { kernel, has_cuda_limits, group_size, num_groups, conditions: Vec::new() }
    }

    fn slot(&mut self, size: Size) -> &mut Term {
        match size {
            Size::Group(axis) => &mut self.group_size[axis],
            Size::Count(axis) => &mut self.num_groups[axis],
        }
    }

    fn is_fixed(&mut self, size: Size) -> bool {
        let term = *self.slot(size);
        self.kernel.terms.value(term).is_some()
    }

    /// Leaves a size alone if it is fixed already. No launch has a size that its type cannot hold.
    fn fix(&mut self, size: Size, value: u64) {
        let term = *self.slot(size);
        if !self.is_fixed(size) {
            let pool = &mut self.kernel.terms;
            let constant = pool.constant(pool.sort(term), value);
            let fits = pool.bool(pool.value(constant) == Some(&value.into()));
            self.conditions.extend([pool.eq(term, constant), fits]);
            *self.slot(size) = constant;
        }
    }

    /// Says that a size or an argument has a value.
    pub fn equate(&mut self, own: Term, value: Term) {
        self.conditions.push(self.kernel.terms.eq(own, value));
        if self.kernel.terms.value(value).is_some() {
            let mut sizes = self.group_size.iter_mut().chain(&mut self.num_groups);
            if let Some(size) = sizes.find(|size| **size == own) {
                *size = value;
                self.conditions.push(self.kernel.terms.bool(!self.kernel.terms.is(value, 0)));
            }
        }
    }

    fn product(&mut self, factors: &[Term]) -> Term {
        let pool = &mut self.kernel.terms;
        let one = pool.int(1);
        factors.iter().fold(one, |product, &factor| {
            let factor = pool.as_unsigned(factor);
            pool.binary(Op::Mul, product, factor)
        })
    }

    fn at_most(&mut self, factors: &[Term], limit: u64) {
        let (product, limit) = (self.product(factors), self.kernel.terms.int(limit));
        self.conditions.push(self.kernel.terms.at_most(Op::Less, product, limit));
    }

    /// Bounds each open size too, which spares the prover a product.
    fn limit_product(&mut self, factors: &[Term], limit: u64) {
        for &factor in factors {
            self.at_most(&[factor], limit);
        }
        self.at_most(factors, limit);
    }

    pub fn limit_groups(&mut self, max_threads: Option<u64>) {
        let (sizes, limit) = (self.group_size, max_threads.unwrap_or(MAX_GROUP_THREADS));
        self.limit_product(&sizes, limit.min(MAX_GROUP_THREADS));
        if self.has_cuda_limits {
            self.at_most(&[sizes[2]], MAX_CUDA_GROUP_SIZE[2]);
        }
    }

    pub fn limit_grid(&mut self) {
        if self.has_cuda_limits {
            for (count, limit) in self.num_groups.into_iter().zip(MAX_CUDA_GROUPS) {
                self.at_most(&[count], limit);
            }
        }
    }

    /// Whether there was an open size to limit.
    pub fn limit_threads(&mut self) -> bool {
        let all = [self.group_size, self.num_groups].concat();
        let (fixed, open): (Vec<Term>, Vec<Term>) =
            all.iter().partition(|&&size| self.kernel.terms.value(size).is_some());
        let known = self.product(&fixed);
        let has_room =
            self.kernel.terms.value(known).is_some_and(|known| *known < THREAD_LIMIT.into());
        if has_room && !open.is_empty() {
            for &size in &open {
                self.at_most(&[size], THREAD_LIMIT - 1);
            }
            // It follows from the next, but says at once that no global id wraps around.
            for axis in 0..3 {
                self.at_most(&[self.group_size[axis], self.num_groups[axis]], THREAD_LIMIT - 1);
            }
            self.at_most(&all, THREAD_LIMIT - 1);
        }
        has_room && !open.is_empty()
    }

    fn fix_total(&mut self, axis: usize, total: u64) {
        let size = self
            .kernel
            .terms
            .value(self.group_size[axis])
            .and_then(|size| u64::try_from(size).ok());
        if let Some(size) = size.filter(|&size| size > 0 && total.is_multiple_of(size)) {
            return self.fix(Size::Count(axis), total / size);
        }
        let factors = [self.group_size[axis], self.num_groups[axis]];
        for factor in factors {
            self.at_most(&[factor], total);
        }
        let (product, total) = (self.product(&factors), self.kernel.terms.int(total));
        self.conditions.push(self.kernel.terms.eq(product, total));
    }
}

/// What becomes of the sizes that the user did not give.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OtherSizes {
    /// Nothing is said of them here, since the host's launches give them.
    FromHost,
    /// Any that the attributes and the hardware allow, but 1 where the kernel ignores a dimension.
    Flat,
    /// Any that the attributes and the hardware allow.
    Open,
}

/// The kernel's constants for the sizes that the user gave, even as `*`.
pub(crate) fn given_sizes(kernel: &mut Kernel, launch: &Launch) -> Vec<Term> {
    let (sizes, mut given) = (Sizes::new(kernel, false), Vec::new());
    if launch.local_size.is_some() {
        given.extend(sizes.group_size);
    }
    if launch.has_count() {
        given.extend(sizes.num_groups);
    }
    given
}

/// The conditions for the sizes that the user gave, and for the others.
pub(crate) fn from_options(
    kernel: &mut Kernel,
    declared: &Declared,
    launch: &Launch,
    others: OtherSizes,
) -> Vec<Term> {
    // A dimension that a list leaves out is 1, and a `*` is open.
    let given = |list: &Option<Vec<Option<u64>>>, axis: usize| {
        list.as_ref()?.get(axis).copied().unwrap_or(Some(1))
    };
    let (has_count, is_flat) = (launch.has_count(), others == OtherSizes::Flat);
    let mut sizes = Sizes::new(kernel, declared.has_cuda_limits);
    for axis in 0..3 {
        let unread =
            is_flat && launch.local_size.is_none() && axis > 0 && !declared.reads.local[axis];
        let required = declared.group_size[axis];
        if let Some(size) = given(&launch.local_size, axis).or(required).or(unread.then_some(1)) {
            sizes.fix(Size::Group(axis), size);
        }
        if let Some(total) = given(&launch.global_size, axis) {
            sizes.fix_total(axis, total);
        }
        let unread = is_flat && !has_count && !declared.reads.group[axis];
        if let Some(count) = given(&launch.num_groups, axis).or(unread.then_some(1)) {
            sizes.fix(Size::Count(axis), count);
        }
    }
    if others == OtherSizes::FromHost {
        return sizes.conditions;
    }
    let mut assumptions = Vec::new();
    if launch.local_size.is_none() && declared.group_size.contains(&None) {
        sizes.limit_groups(declared.max_threads);
        let limit = declared.max_threads.unwrap_or(MAX_GROUP_THREADS).min(MAX_GROUP_THREADS);
        assumptions.extend(is_flat.then_some(Assumption::GroupIsBounded { threads: limit }));
    }
    if !has_count {
        sizes.limit_grid();
        assumptions.extend(is_flat.then_some(Assumption::GridIsFlat));
    }
    if sizes.limit_threads() {
        assumptions.push(Assumption::LaunchIsBounded);
    }
    let conditions = sizes.conditions;
    kernel.assumptions.extend(assumptions);
    conditions
}

/// Every launch of the host keeps to these. Stated apart, they can be used without going through
/// the launches.
pub(crate) fn require_hardware_limits(kernel: &mut Kernel, declared: &Declared) {
    let mut sizes = Sizes::new(kernel, declared.has_cuda_limits);
    sizes.limit_groups(declared.max_threads);
    sizes.limit_grid();
    let conditions = sizes.conditions;
    require(kernel, conditions, PreconditionOrigin::Launch);
}

/// A launch fails unless its grid is made of whole clusters.
pub(crate) fn require_whole_clusters(kernel: &mut Kernel) {
    let mut conditions = Vec::new();
    for (count, size) in grid(kernel).num_groups.into_iter().zip(kernel.cluster.unwrap_or([1; 3])) {
        if size > 1 {
            let (count, pool) = (kernel.apply(count, &[]), &mut kernel.terms);
            let [size, zero] = [size, 0].map(|it| pool.constant(pool.sort(count), it));
            let rest = pool.binary(Op::Rem, count, size);
            conditions.push(pool.eq(rest, zero));
        }
    }
    require(kernel, conditions, PreconditionOrigin::Launch);
}

/// All that one of the cases says. What they share is stated apart, where it is easier to use.
pub(crate) fn one_of(kernel: &mut Kernel, mut cases: Vec<Vec<Term>>) -> Vec<Precondition> {
    cases.sort_by_key(Vec::len);
    let mut weakest: Vec<Vec<Term>> = Vec::new();
    for case in cases {
        if !weakest.iter().any(|weaker| weaker.iter().all(|condition| case.contains(condition))) {
            weakest.push(case);
        }
    }
    let mut shared = weakest.first().cloned().unwrap_or_default();
    shared.retain(|condition| weakest.iter().all(|case| case.contains(condition)));
    let own = |case: Vec<Term>| {
        kernel.terms.all(case.into_iter().filter(|condition| !shared.contains(condition)))
    };
    let rests: Vec<Term> = weakest.into_iter().map(own).collect();
    shared.push(kernel.terms.any(rests));
    preconditions(&kernel.terms, shared, PreconditionOrigin::Launch)
}

fn preconditions(
    pool: &Pool,
    conditions: Vec<Term>,
    origin: PreconditionOrigin,
) -> Vec<Precondition> {
    let conditions = conditions.into_iter().filter(|&condition| !pool.is(condition, 1));
    let conditions: indexmap::IndexSet<Term> = conditions.collect();
    conditions.into_iter().map(|condition| Precondition { condition, origin }).collect()
}

pub(crate) fn require(kernel: &mut Kernel, conditions: Vec<Term>, origin: PreconditionOrigin) {
    kernel.preconditions.extend(preconditions(&kernel.terms, conditions, origin));
}

/// `--requires`. One that names something that this kernel lacks is meant for another.
pub(crate) fn require_text(
    kernel: &mut Kernel,
    text: &str,
    floats: &[FunctionId],
    pointer_bits: u32,
) -> Result<(), String> {
    match condition::parse(text, kernel, floats, pointer_bits) {
        Ok(term) => {
            // What the user says of a buffer replaces a fill, which could contradict it unnoticed.
            for object in kernel.objects.ids() {
                if kernel.terms.mentions(term, |op| op == Op::Initial(object)) {
                    kernel.objects[object].fill = None;
                }
            }
            require(kernel, vec![term], PreconditionOrigin::Requires);
            let unwrapped = condition::parse_unwrapped(text, kernel, pointer_bits);
            kernel.unwrapped.extend(unwrapped.map(|term| (text.to_owned(), term)));
            kernel.assumptions.push(Assumption::Requires(text.to_owned()));
        }
        Err(condition::Error::UnknownName(name)) => {
            kernel.notes.push(format!(
                "`{text}` is not assumed, since the kernel has no scalar argument `{name}`"
            ));
        }
        Err(condition::Error::Malformed(why)) => {
            return Err(format!("cannot read the precondition `{text}`: {why}"));
        }
    }
    Ok(())
}
