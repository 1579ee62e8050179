//! The arguments, ids and numbers on which a fault's addresses and paths depend.

use dashu_int::IBig;
use indexmap::IndexSet;

use super::layouts;
use super::target::Target;
use crate::ir::polynomial::{Atom, Depth, Expander, Monomial};
use crate::ir::{FunctionId, Id, Kernel, Mode, Op, Point, Role, Scope, Sort, Space, Term, Threads};
use crate::summary::{Access, ObligationKind, Site, Summary};

/// Larger numbers are limits or masks, not sizes.
const MAX_NUMBER: u64 = 1 << 16;

/// A product of so many factors may wrap around even if each is small.
const LONG_PRODUCT: usize = 3;

/// Each set starts with what is nearest to the fault.
#[derive(Default)]
pub(super) struct Mentions {
    /// The kernel's constants, ids and sizes that the preconditions leave open.
    pub symbols: IndexSet<FunctionId>,
    /// For each access of a race, those in its address.
    pub addresses: Vec<IndexSet<FunctionId>>,
    /// Those in what an access adds to its cell. Threads that differ in these are meant to
    /// contribute.
    pub summed: IndexSet<FunctionId>,
    /// It is a race on memory that all groups share.
    pub spans_groups: bool,
    pub numbers: IndexSet<u64>,
    /// The sizes that follow from the arguments alone, and from no other variable of the host.
    pub computed: Vec<FunctionId>,
    /// The products of arguments that end a loop around the fault, as texts in 64 bits.
    pub loop_ends: IndexSet<String>,
    /// The same for the long products that an address or a guard divides by.
    pub products: IndexSet<String>,
    /// The arguments that stand in for a divisor in those.
    pub multipliers: Vec<FunctionId>,
    /// For each dimension whose group id is added to a multiple of another's: how many fit between.
    pub folds: [Option<u64>; 3],
}

impl Mentions {
    pub fn new(target: &Target, kernel: &Kernel, summary: &Summary) -> Mentions {
        let (mut found, points) = (Mentions::default(), target.points());
        // The terms that decide whether a thread gets to the fault.
        let mut conditions = Vec::new();
        for &point in &points {
            if let Some(access) = summary.accesses.iter().find(|access| access.point == point) {
                found.note_access(access, kernel, summary);
                conditions.extend(path(&access.site, summary));
            }
        }
        let starts = common_starts(&points, summary);
        found.symbols.retain(|symbol| !starts.contains(symbol));
        for barrier in &summary.barriers {
            if points.contains(&barrier.point) {
                conditions.extend(path(&barrier.site, summary));
            }
            if let Scope::Warp(width) = barrier.scope {
                found.note(width.into());
            }
        }
        for obligation in &summary.obligations {
            if let ObligationKind::Statement(point) = obligation.kind
                && points.contains(&point)
            {
                conditions.push(obligation.condition);
                conditions.extend(path(&obligation.site, summary));
            }
        }
        found.scan(conditions, 1, kernel, summary);
        found.note_host_equations(kernel, summary);
        for divider in super::dividers::find(kernel, summary) {
            if !found.symbols.contains(&divider.multiplier) {
                continue;
            }
            // A multiplier and a shift are no sizes.
            found.symbols.retain(|&it| !divider.has_helper(it, summary));
            found.multipliers.push(divider.multiplier);
            if divider.factors.len() >= LONG_PRODUCT {
                found.products.insert(format!("(long){}", divider.divisor(kernel)));
            }
        }
        found
    }

    fn note_access(&mut self, access: &Access, kernel: &Kernel, summary: &Summary) {
        let object = &kernel.objects[access.object];
        let mut index = access.footprint.index.to_vec();
        let loops = summary.nest(&access.site).into_iter().rev();
        for variable in loops.flat_map(|it| &summary.loops[it].carried) {
            if index.iter().any(|&it| summary.terms.contains(it, variable.value)) {
                index.push(variable.first);
            }
        }
        let address = self.scan(index.clone(), object.stride.into(), kernel, summary);
        self.addresses.push(address);
        index.push(access.site.guard);
        self.note_arithmetic(index, kernel, summary);
        self.spans_groups |= object.space == Space::Global;
        self.note_sum(access, summary);
        self.note_loop_ends(&access.site, kernel, summary);
        for &dimension in &object.layout.inner_dimensions {
            self.note(dimension);
        }
        if let Some(length) = &object.length
            && let Ok(elements) = u64::try_from(length / object.stride)
        {
            self.note(elements);
        }
    }

    /// Notes the long products that an address divides by, and the dimensions that it folds into one.
    fn note_arithmetic(&mut self, roots: Vec<Term>, kernel: &Kernel, summary: &Summary) {
        let terms = &summary.terms;
        terms.walk(roots, |term| {
            match (terms.op(term), terms.operands(term)) {
                (Op::Div | Op::Rem, &[_, divisor]) if summary.is_fixed(divisor) => {
                    let sum = layouts::flatten(divisor, summary);
                    if sum.iter().any(|(monomial, _)| monomial.len() >= LONG_PRODUCT) {
                        self.products.extend(layouts::product_in_64_bits(&sum, kernel, summary));
                    }
                }
                (Op::Add, _) if terms.sort(term) != Sort::Int => {
                    self.note_folds(term, kernel, summary)
                }
                _ => {}
            }
            terms.op(term) != Op::Select
        });
    }

    /// For a sum such as `blockIdx.y * 512 + blockIdx.x`.
    fn note_folds(&mut self, sum: Term, kernel: &Kernel, summary: &Summary) {
        let (Threads::Grid(grid), sum) = (&kernel.threads, layouts::flatten(sum, summary)) else {
            return;
        };
        let weight = |(monomial, by): (&Monomial, &IBig)| {
            let id = summary.function_of(<[Atom; 1]>::try_from(&monomial[..]).ok()?[0].term)?;
            Some((u64::try_from(by).ok()?, grid.group_id.iter().position(|&it| it == id)?))
        };
        let mut weights = Vec::from_iter(sum.iter().filter_map(weight));
        weights.sort_unstable();
        for &[(inner, axis), (outer, _)] in weights.array_windows() {
            let room = &mut self.folds[axis];
            *room = Some(room.unwrap_or(u64::MAX).min(outer / inner));
        }
    }

    fn note_loop_ends(&mut self, site: &Site, kernel: &Kernel, summary: &Summary) {
        let tests = summary.nest(site).into_iter().map(|it| summary.loops[it].continues);
        for test in tests.flat_map(|it| summary.terms.conjuncts(it)) {
            let sides = [Op::Less, Op::SignedLess].map(|less| summary.terms.parts(test, less));
            let ends = sides.into_iter().flatten().map(|[_, end]| end);
            let ends =
                ends.filter(|&end| summary.is_fixed(end) && summary.terms.op(end) != Op::Select);
            self.loop_ends.extend(ends.filter_map(|end| {
                layouts::product_in_64_bits(&layouts::flatten(end, summary), kernel, summary)
            }));
        }
    }

    /// The host may compute a size from arguments that the kernel itself never looks at.
    fn note_host_equations(&mut self, kernel: &Kernel, summary: &Summary) {
        let mut mentioned = self.symbols.clone();
        if let Threads::Grid(grid) = &kernel.threads {
            for (id, count) in grid.group_id.iter().zip(grid.num_groups) {
                if self.symbols.contains(id) {
                    mentioned.insert(count);
                }
            }
        }
        let is_mentioned =
            |side: &Term| summary.function_of(*side).is_some_and(|id| mentioned.contains(&id));
        let is_hidden = |op| match op {
            Op::Apply(id) => is_given(id, kernel) && kernel.functions[id].is_internal,
            _ => false,
        };
        let (terms, mut all_sides) = (&summary.terms, Vec::new());
        for &condition in &summary.preconditions {
            let Some(sides) = terms.parts::<2>(condition, Op::Eq) else { continue };
            if !sides.iter().any(is_mentioned) {
                continue;
            }
            all_sides.extend(sides);
            if !sides.iter().any(|&side| terms.mentions(side, is_hidden)) {
                self.computed.extend(sides.iter().filter_map(|&side| summary.function_of(side)));
            }
        }
        self.scan(all_sides, 1, kernel, summary);
    }

    /// Notes a write such as `a[i] += x`.
    fn note_sum(&mut self, write: &Access, summary: &Summary) {
        let (terms, Some(value), Mode::Write) = (&summary.terms, write.value, write.mode) else {
            return;
        };
        let reads_the_old_value = |read: &Access| {
            read.mode == Mode::Read
                && read.object == write.object
                && read.footprint == write.footprint
                && read.value.is_some_and(|old| terms.contains(value, old))
        };
        if !summary.accesses.iter().any(reads_the_old_value) {
            return;
        }
        terms.walk([value], |term| {
            self.summed.extend(summary.function_of(term));
            true
        });
    }

    fn note(&mut self, number: u64) {
        if (2..=MAX_NUMBER).contains(&number) {
            self.numbers.insert(number);
        }
    }

    /// Returns the symbols of these terms, in which integers may count bytes, `stride` to an
    /// element.
    fn scan(
        &mut self,
        roots: Vec<Term>,
        stride: u64,
        kernel: &Kernel,
        summary: &Summary,
    ) -> IndexSet<FunctionId> {
        let (terms, mut symbols) = (&summary.terms, IndexSet::new());
        terms.walk(roots, |term| {
            let (op, operands) = (terms.op(term), terms.operands(term));
            for &operand in operands {
                let Some(number) = terms.value(operand).and_then(|value| u64::try_from(value).ok())
                else {
                    continue;
                };
                self.note(match op {
                    Op::Shl | Op::Shr | Op::SignedShr => 1 << number.min(32),
                    Op::BitAnd => number.saturating_add(1),
                    Op::Mul | Op::Add
                        if terms.sort(operand) == Sort::Int && number % stride == 0 =>
                    {
                        number / stride
                    }
                    _ => number,
                });
            }
            let given = summary.function_of(term).filter(|&id| is_given(id, kernel));
            match given.map(|id| (id, kernel.functions[id].role)) {
                Some((id, Role::Launch | Role::Input { .. })) if operands.is_empty() => {
                    symbols.insert(id)
                }
                Some(_) => false,
                None => op != Op::Select,
            }
        });
        self.symbols.extend(&symbols);
        symbols
    }
}

/// The arguments that are only added to every address of a race alike, and so move it as a whole.
fn common_starts(points: &[Point], summary: &Summary) -> Vec<FunctionId> {
    let accesses =
        points.iter().filter_map(|&at| summary.accesses.iter().find(|it| it.point == at));
    let mut expander = Expander::new(&summary.terms, Depth::AllBut(&[]));
    let indices = accesses.flat_map(|access| &access.footprint.index);
    let sums = Vec::from_iter(indices.map(|&index| expander.expand(index).polynomial));
    let (mut common, mut others) = (Vec::new(), Vec::new());
    for (monomial, by) in sums.iter().flat_map(|sum| sum.iter()) {
        let is_common = monomial.iter().all(|it| summary.is_fixed(it.term))
            && sums.iter().all(|sum| sum.coefficient(monomial) == *by);
        if is_common { &mut common } else { &mut others }.extend(monomial.iter().map(|it| it.term));
    }
    let [common, others] = [common, others].map(|roots| {
        let mut symbols = Vec::new();
        summary.terms.walk(roots, |term| {
            symbols.extend(summary.function_of(term));
            true
        });
        symbols
    });
    common.into_iter().filter(|symbol| !others.contains(symbol)).collect()
}

/// Whether a symbol of the summary is one of the kernel's own functions.
fn is_given(symbol: FunctionId, kernel: &Kernel) -> bool {
    symbol.index() < kernel.functions.len()
}

/// The terms that decide whether and how often a thread gets to a site.
fn path(site: &Site, summary: &Summary) -> Vec<Term> {
    let mut terms = vec![site.guard];
    for the_loop in summary.nest(site).into_iter().map(|the_loop| &summary.loops[the_loop]) {
        terms.push(the_loop.continues);
        for variable in &the_loop.carried {
            if summary.terms.sort(variable.value).width() > 0 {
                terms.extend([variable.first, variable.next]);
            }
        }
    }
    terms
}
