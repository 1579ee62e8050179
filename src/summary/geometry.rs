//! A thread's place in the launch, as terms of a summary. Trusted.

use rustc_hash::FxHashMap;

use super::Summary;
use super::linear::convert;
use crate::ir::{FunctionId, Kernel, Op, Pool, Sort, Term, Threads};

/// The largest group whose threads are ever listed one by one.
const MAX_THREADS: u32 = 1024;

#[derive(Clone, Debug, Default)]
pub(crate) struct Geometry {
    pub local_ids: Vec<Term>,
    pub group_ids: Vec<Term>,
    /// Those of a group, then the numbers of groups.
    pub sizes: Vec<Term>,
    /// The thread's number in its group, as an integer.
    pub rank: Option<Term>,
    /// The sizes of a group, if they are fixed.
    pub shape: Option<Shape>,
    pub cluster: Option<Cluster>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    sizes: [u32; 3],
    sort: Sort,
}

#[derive(Clone, Debug)]
pub(crate) struct Cluster {
    /// Integers on which exactly the groups of one cluster agree.
    pub ids: Vec<Term>,
    /// The group's number in its cluster.
    pub rank: Term,
    pub groups: u32,
}

impl Geometry {
    pub fn new(kernel: &Kernel, summary: &mut Summary) -> Geometry {
        let mut terms = |functions: &[FunctionId]| -> Vec<Term> {
            functions
                .iter()
                .map(|&function| summary.constant(function, kernel.functions[function].result))
                .collect()
        };
        let (local_ids, group_ids, sizes) = match &kernel.threads {
            Threads::Set { id } => (terms(&[*id]), Vec::new(), Vec::new()),
            Threads::Grid(grid) => (
                terms(&grid.local_id),
                terms(&grid.group_id),
                terms(&[grid.group_size, grid.num_groups].concat()),
            ),
        };
        let terms = &mut summary.terms;
        let numeric = matches!(terms.sort(local_ids[0]), Sort::Int | Sort::Bv(_));
        let rank = numeric.then(|| number(terms, &local_ids, &sizes));
        let shape = Shape::new(terms, &sizes);
        let cluster = kernel.cluster.map(|sizes| Cluster::new(terms, &group_ids, sizes));
        Geometry { local_ids, group_ids, sizes, rank, shape, cluster }
    }

    /// How many threads a group has, as an integer.
    pub fn threads(&self, terms: &mut Pool) -> Option<Term> {
        let sizes = self.sizes.first_chunk::<3>()?.map(|size| terms.as_unsigned(size));
        sizes.into_iter().reduce(|a, b| terms.binary(Op::Mul, a, b))
    }

    /// The substitution that turns a term about a thread into one about the thread of this rank.
    pub fn at_rank(&self, terms: &mut Pool, rank: Term) -> Option<FxHashMap<Term, Term>> {
        let values = match self.shape {
            Some(shape) => shape.ids(terms, rank).to_vec(),
            None if self.local_ids[1..].iter().all(|&id| terms.is(id, 0)) => {
                vec![convert(terms, rank, terms.sort(self.local_ids[0]))]
            }
            None => return None,
        };
        let pairs = self.local_ids.iter().copied().zip(values);
        Some(pairs.filter(|&(id, _)| terms.value(id).is_none()).collect())
    }

    /// A term's value in each thread of a group of fixed size, by rank. `None` if it depends on
    /// more than the local ids.
    pub fn tabulate(&self, terms: &mut Pool, term: Term) -> Option<Vec<i64>> {
        let threads = self.shape?.threads();
        if let Some(value) = terms.value(term) {
            return Some(vec![i64::try_from(value).ok()?; threads as usize]);
        }
        let value = |rank: u32| {
            let rank = terms.int(rank);
            let mut ids = self.at_rank(terms, rank)?;
            let value = terms.substitute(term, &mut ids);
            i64::try_from(terms.value(value)?).ok()
        };
        (0..threads).map(value).collect()
    }
}

/// The number of the cell with these coordinates, where the first counts fastest.
fn number(terms: &mut Pool, ids: &[Term], sizes: &[Term]) -> Term {
    let outermost = terms.as_unsigned(ids[ids.len() - 1]);
    (0..ids.len() - 1).rev().fold(outermost, |outer, at| {
        let [id, size] = [ids[at], sizes[at]].map(|term| terms.as_unsigned(term));
        let rows = terms.binary(Op::Mul, outer, size);
        terms.binary(Op::Add, rows, id)
    })
}

impl Shape {
    fn new(terms: &Pool, sizes: &[Term]) -> Option<Shape> {
        let size = |at: usize| u32::try_from(terms.value(*sizes.get(at)?)?).ok();
        let (x, y, z) = (size(0)?, size(1)?, size(2)?);
        let threads = x.checked_mul(y)?.checked_mul(z)?;
        let sort = terms.sort(sizes[0]);
        (1..=MAX_THREADS).contains(&threads).then_some(Shape { sizes: [x, y, z], sort })
    }

    pub fn threads(self) -> u32 {
        self.sizes.iter().product()
    }

    /// The local ids of the thread with this rank, in any pool.
    pub fn ids(self, terms: &mut Pool, rank: Term) -> [Term; 3] {
        let mut below = 1;
        self.sizes.map(|size| {
            let mut id = terms.quotient(rank, below);
            below *= size;
            if below < self.threads() || size == 1 {
                id = terms.remainder(id, size);
            }
            convert(terms, id, self.sort)
        })
    }
}

impl Cluster {
    fn new(terms: &mut Pool, group_ids: &[Term], sizes: [u32; 3]) -> Cluster {
        let (mut ids, mut within) = (Vec::new(), Vec::new());
        for (&id, size) in group_ids.iter().zip(sizes) {
            let id = terms.as_unsigned(id);
            ids.push(terms.quotient(id, size));
            within.push(terms.remainder(id, size));
        }
        let (groups, sizes) = (sizes.iter().product(), sizes.map(|size| terms.int(size)));
        Cluster { ids, rank: number(terms, &within, &sizes), groups }
    }
}
