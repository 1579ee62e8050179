//! The arguments, ids and numbers on which a fault's addresses and paths depend.

use indexmap::IndexSet;

use super::target::Target;
use crate::ir::{FunctionId, Id, Kernel, Mode, Op, Role, Scope, Sort, Term, Threads};
use crate::summary::{Access, ObligationKind, Site, Summary};

/// Larger numbers are limits or masks, not sizes.
const MAX_NUMBER: u64 = 1 << 16;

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
    /// Such a sum goes to a cell that a division by an argument picks, so many threads are meant to
    /// share it.
    pub sums_into_bins: bool,
    pub numbers: IndexSet<u64>,
    /// The sizes that follow from the arguments alone, and from no other variable of the host.
    pub computed: Vec<FunctionId>,
}

impl Mentions {
    pub fn new(target: &Target, kernel: &Kernel, summary: &Summary) -> Mentions {
        let (mut found, mut paths, points) = (Mentions::default(), Vec::new(), target.points());
        for access in points
            .iter()
            .filter_map(|&point| summary.accesses.iter().find(|access| access.point == point))
        {
            let object = &kernel.objects[access.object];
            let address =
                found.scan(access.footprint.index.to_vec(), object.stride.into(), kernel, summary);
            found.addresses.push(address);
            found.note_sum(access, summary);
            paths.extend(path(&access.site, summary));
            let length = object
                .length
                .as_ref()
                .and_then(|length| u64::try_from(length / object.stride).ok());
            object
                .layout
                .inner_dimensions
                .iter()
                .copied()
                .chain(length)
                .for_each(|number| found.note(number));
        }
        for barrier in &summary.barriers {
            if points.contains(&barrier.point) {
                paths.extend(path(&barrier.site, summary));
            }
            if let Scope::Warp(width) = barrier.scope {
                found.note(width.into());
            }
        }
        for obligation in &summary.obligations {
            if matches!(obligation.kind, ObligationKind::Statement(point) if points.contains(&point))
            {
                paths.extend(
                    [obligation.condition].into_iter().chain(path(&obligation.site, summary)),
                );
            }
        }
        found.scan(paths, 1, kernel, summary);
        // The host may compute a size from arguments that the kernel itself never looks at.
        let terms = &summary.terms;
        let mut mentioned = found.symbols.clone();
        if let Threads::Grid(grid) = &kernel.threads {
            let counts = grid
                .group_id
                .iter()
                .zip(grid.num_groups)
                .filter(|(id, _)| found.symbols.contains(*id));
            mentioned.extend(counts.map(|(_, count)| count));
        }
        let is_mentioned =
            |side: &Term| summary.function_of(*side).is_some_and(|id| mentioned.contains(&id));
        let equations = summary
            .preconditions
            .iter()
            .filter_map(|&condition| terms.parts::<2>(condition, Op::Eq));
        let sides: Vec<Term> =
            equations.filter(|sides| sides.iter().any(is_mentioned)).flatten().collect();
        let is_hidden = |op| match op {
            Op::Apply(id) => is_given(id, kernel) && kernel.functions[id].is_internal,
            _ => false,
        };
        let plain = sides
            .chunks(2)
            .filter(|sides| sides.iter().all(|&side| !terms.mentions(side, is_hidden)));
        found.computed = plain.flatten().filter_map(|&side| summary.function_of(side)).collect();
        found.scan(sides, 1, kernel, summary);
        found
    }

    fn note_sum(&mut self, write: &Access, summary: &Summary) {
        let (terms, Some(value), Mode::Write) = (&summary.terms, write.value, write.mode) else {
            return;
        };
        let is_before = |it: &&Access| {
            it.mode == Mode::Read && (it.object, &it.footprint) == (write.object, &write.footprint)
        };
        if summary
            .accesses
            .iter()
            .filter(is_before)
            .any(|read| read.value.is_some_and(|old| terms.contains(value, old)))
        {
            terms.walk([value], |term| {
                self.summed.extend(summary.function_of(term));
                true
            });
            terms.walk(write.footprint.index.iter().copied(), |term| {
                let divides =
                    matches!(terms.op(term), Op::Div | Op::SignedDiv | Op::Rem | Op::SignedRem);
                self.sums_into_bins |= divides && terms.value(terms.operands(term)[1]).is_none();
                true
            });
        }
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

/// Whether a symbol of the summary is one of the kernel's own functions.
fn is_given(symbol: FunctionId, kernel: &Kernel) -> bool {
    symbol.index() < kernel.functions.len()
}

/// The terms that decide whether and how often a thread gets to a site.
fn path(site: &Site, summary: &Summary) -> Vec<Term> {
    let mut terms = vec![site.guard];
    for the_loop in summary.nest(site).into_iter().map(|the_loop| &summary.loops[the_loop]) {
        let numbers = the_loop
            .carried
            .iter()
            .filter(|variable| summary.terms.sort(variable.value).width() > 0);
        terms.extend(
            [the_loop.continues]
                .into_iter()
                .chain(numbers.flat_map(|variable| [variable.first, variable.next])),
        );
    }
    terms
}
