//! Reads a tensor's layout off the addresses of a race, in one step.
//!
//! ```text
//! out[start + blockIdx.x * r + x * c], if x < n
//!
//! strides        r, c                            see `strides`
//! coordinates    blockIdx.x, x
//! sizes          gridDim.x, n                    see `ranges`
//! condition      __no_overlap({gridDim.x, n}, {r, c})
//! ```
//!
//! Nothing here is trusted: the result is a text, which is then parsed and put to the prover.

mod ranges;
mod spelling;
mod strides;

use dashu_int::IBig;
use indexmap::IndexSet;

use crate::ir::polynomial::{Atom, Depth, Expander, Polynomial, tests_divisor};
use crate::ir::{FunctionId, IndexRange, Kernel, Op, Point, Role, Term, Threads};
use crate::summary::{Access, Summary};
use ranges::{Range, Ranges};
use spelling::{Arithmetic, Speller};
use strides::Strides;

/// The most accesses that one layout is fitted to.
const MAX_ACCESSES: usize = 160;

#[derive(Clone)]
pub(super) struct Layout {
    /// A call of `__no_overlap`.
    pub condition: String,
    /// What its sizes take for granted, such as `n % 4 == 0` or `count[0] >= 0`.
    pub premises: Vec<String>,
    /// The same as comparisons, if each stride is a multiple of the one before.
    pub nested: Option<Nested>,
    /// The arguments that are in its strides and in none of its sizes.
    pub arguments: Vec<FunctionId>,
    /// Whether those are all that its strides are made of.
    pub is_in_strides_alone: bool,
    /// Whether the size of some axis has a number of groups in it.
    pub counts_groups: bool,
}

#[derive(Clone)]
pub(super) struct Nested {
    pub comparisons: Vec<String>,
    /// That the last index fits in an `int`.
    pub bound: Option<String>,
}

struct Axis {
    size: Polynomial,
    stride: Polynomial,
}

fn is_size_of_launch(term: Term, kernel: &Kernel, summary: &Summary) -> bool {
    let role = summary.function_of(term).and_then(|it| kernel.functions.get(it)).map(|it| it.role);
    role == Some(Role::Launch) && summary.is_fixed(term)
}

/// A division or a shift, less the case in which the language leaves its result open or gives it by
/// a rule of its own. Any other term stays.
fn if_defined(term: Term, kernel: &Kernel, summary: &Summary) -> Term {
    let terms = &summary.terms;
    let is_open = |side| {
        let function = summary.function_of(side).and_then(|it| kernel.functions.get(it));
        function.is_some_and(|it| it.role == Role::Inexact)
    };
    match terms.parts(term, Op::Ite) {
        Some([_, open, defined] | [_, defined, open]) if is_open(open) => defined,
        Some([test, _, defined]) if tests_divisor(terms, test, defined) => defined,
        _ => term,
    }
}

/// A term down to its smallest parts, as if nothing wrapped around and nothing were negative.
pub(super) fn flatten(term: Term, summary: &Summary) -> Polynomial {
    let sum = Expander::new(&summary.terms, Depth::AllBut(&[])).expand(term).polynomial;
    let unsigned = |it: &Atom| Atom { is_signed: true, ..*it };
    sum.iter().map(|(atoms, by)| (atoms.iter().map(unsigned).collect(), by.clone())).collect()
}

/// A sum of arguments, as a precondition has it. `None` if the user has no words for it.
pub(super) fn spell(sum: &Polynomial, kernel: &Kernel, summary: &Summary) -> Option<String> {
    Speller { kernel, summary }.sum(sum, Arithmetic::Unbounded)
}

/// `None` unless the sum multiplies arguments with each other.
pub(super) fn product_in_64_bits(
    sum: &Polynomial,
    kernel: &Kernel,
    summary: &Summary,
) -> Option<String> {
    let is_product = sum.iter().any(|(monomial, _)| monomial.len() > 1);
    Speller { kernel, summary }.sum(sum, Arithmetic::Long).filter(|_| is_product)
}

/// The layout in which the statements at these points access their object, if it has a stride that
/// is not constant.
pub(super) fn derive(points: &[Point], kernel: &Kernel, summary: &mut Summary) -> Option<Layout> {
    let is_own = |access: &Access| points.contains(&access.point);
    let object = summary.accesses.iter().find(|it| is_own(it))?.object;
    let alike = summary.accesses.iter().filter(|it| it.object == object);
    let (mut accesses, others): (Vec<Access>, Vec<_>) = alike.cloned().partition(is_own);
    accesses.truncate(MAX_ACCESSES);
    let (own, strides) = (accesses.len(), Strides::of(&accesses, kernel, summary)?);
    accesses.extend(others.into_iter().take(MAX_ACCESSES - own));

    // The other accesses mostly belong to the same tensor, and one layout should cover them too.
    let (mut extents, mut multiples): (Vec<Option<Range>>, _) = (Vec::new(), IndexSet::new());
    for (at, access) in accesses.iter().enumerate() {
        let Some(coordinates) = strides.coordinates(access, summary) else {
            if at < own { return None } else { continue }
        };
        let mut ranges = Ranges::new(access.site.guard, &strides.atoms, kernel, summary);
        let mut found = Vec::from_iter(coordinates.iter().map(|it| ranges.of(it)));
        multiples.extend(ranges.multiples.into_iter().filter(|_| at < own));
        if let Some(bytes) = &mut found[0] {
            bytes.high = bytes.high.offset(summary.terms.value(access.footprint.extent)? - 1);
        }
        let is_near = |(a, b): (&Option<Range>, &Option<Range>)| match (a, b) {
            (Some(a), Some(b)) => a.is_near(b),
            _ => a.is_none(),
        };
        if at == 0 {
            extents = found;
        } else if at < own || extents.iter().zip(&found).all(is_near) {
            let both = extents.into_iter().zip(found);
            extents = both.map(|(a, b)| Some(a?.hull(&b?))).collect();
        }
    }

    let mut sizes = extents.iter().map(|it| it.as_ref().map(Range::size));
    let row = ranges::round_up(&sizes.next()??, &strides.unit, summary);
    let mut axes = vec![Axis { size: row, stride: Polynomial::constant(1) }];
    for (size, stride) in sizes.zip(&strides.strides) {
        // A coordinate that is looked up has no bound but that of its type.
        let any = (strides.range == IndexRange::Wide).then(|| Polynomial::constant(1_u64 << 32));
        axes.push(Axis { size: size.or(any)?, stride: stride.clone() });
    }
    let speller = Speller { kernel, summary };
    let multiple = |(size, of): (Polynomial, IBig)| {
        Some(format!("{} % {of} == 0", speller.operand(&size, Arithmetic::Unbounded)?))
    };
    let is_in_size = |atom: &Atom| {
        axes.iter()
            .flat_map(|it| it.size.atoms())
            .any(|it| summary.terms.contains(it.term, atom.term))
    };
    let pure = Vec::from_iter(
        strides
            .atoms
            .iter()
            .filter(|it| !is_in_size(it))
            .filter_map(|it| summary.function_of(it.term)),
    );
    // An argument gets its sign from the search, which knows nothing of memory.
    let is_cell = |it: &Atom| summary.terms.op(it.term) == Op::Select;
    let cells: IndexSet<Atom> =
        axes.iter().flat_map(|it| it.size.atoms()).filter(is_cell).collect();
    let sign = |cell| {
        Some(format!("{} >= 0", speller.sum(&Polynomial::atom(cell), Arithmetic::Unbounded)?))
    };
    let is_count = |op| match (&kernel.threads, op) {
        (Threads::Grid(grid), Op::Apply(id)) => grid.num_groups.contains(&id),
        _ => false,
    };
    let mut atoms_of_sizes = axes.iter().flat_map(|it| it.size.atoms());
    Some(Layout {
        counts_groups: atoms_of_sizes.any(|it| summary.terms.mentions(it.term, is_count)),
        condition: no_overlap(&axes, strides.range, &speller)?,
        premises: multiples
            .into_iter()
            .filter_map(multiple)
            .chain(cells.into_iter().filter_map(sign))
            .collect(),
        nested: nested(&axes, strides.range, &speller),
        is_in_strides_alone: pure.len() == strides.atoms.len(),
        arguments: pure,
    })
}

fn no_overlap(axes: &[Axis], range: IndexRange, speller: &Speller) -> Option<String> {
    let (mut sizes, mut strides) = (Vec::new(), Vec::new());
    for axis in axes.iter().filter(|it| it.size != Polynomial::constant(1)) {
        sizes.push(speller.sum(&axis.size, Arithmetic::Unbounded)?);
        strides.push(speller.sum(&axis.stride, Arithmetic::Unbounded)?);
    }
    let suffix = if range == IndexRange::Narrow { "_32" } else { "" };
    Some(format!("__no_overlap{suffix}({{{}}}, {{{}}})", sizes.join(", "), strides.join(", ")))
}

fn nested(axes: &[Axis], range: IndexRange, speller: &Speller) -> Option<Nested> {
    let flat = |it: &Polynomial| ranges::flatten_sum(it, speller.summary);
    let mut comparisons = Vec::new();
    for [inner, outer] in axes.array_windows() {
        let (ratio, rest) = outer.stride.divide(&inner.stride);
        if !rest.is_zero() {
            return None;
        }
        // `n / 4 * 4` is spelt as `n`.
        let [size, limit] =
            [&inner.size, &flat(&ratio)].map(|it| speller.sum(it, Arithmetic::Unbounded));
        if size != limit && flat(&ratio).minus(&inner.size).iter().any(|(_, by)| *by < IBig::ZERO) {
            comparisons.push(speller.at_most(&inner.size, &flat(&ratio))?);
        }
    }
    let last = axes.last()?;
    let span = speller.sum(&last.size.times(&flat(&last.stride)), Arithmetic::Long);
    let bound =
        span.filter(|_| range == IndexRange::Narrow).map(|it| format!("{it} <= {}", i32::MAX));
    Some(Nested { comparisons, bound })
}
