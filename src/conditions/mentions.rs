//! The arguments, ids and numbers on which a fault's addresses and paths depend.

use indexmap::IndexSet;

use super::target::Target;
use crate::ir::{Action, FunctionId, Kernel, Op, Role, Scope, Sort, Space, Term, Threads};
use crate::summary::{Access, HazardKind, Level, Manner, Origin, Site, Summary};

/// Larger numbers are limits or masks, not sizes.
const MAX_NUMBER: u64 = 1 << 16;

/// Each set starts with what is nearest to the fault.
#[derive(Default)]
pub(super) struct Mentions {
    /// The kernel's constants, ids and sizes that the preconditions leave open.
    pub symbols: IndexSet<FunctionId>,
    /// For each access of a race, those in its address.
    pub addresses: Vec<IndexSet<FunctionId>>,
    pub numbers: IndexSet<u64>,
    /// The sizes that follow from the arguments. The host's other variables have a space in their names.
    pub computed: Vec<FunctionId>,
}

impl Mentions {
    pub fn new(target: &Target, kernel: &Kernel, summary: &Summary) -> Mentions {
        let (mut found, mut paths, points) = (Mentions::default(), Vec::new(), target.points());
        for access in points.iter().filter_map(|&point| summary.accesses.iter().find(|access| access.point == point)) {
            let object = &kernel.objects[access.object];
            let address = found.scan(access.footprint.index.to_vec(), object.stride.into(), kernel, summary);
            found.addresses.push(address);
            paths.extend(path(&access.site, summary));
            let length = object.length.as_ref().and_then(|length| u64::try_from(length / object.stride).ok());
            object.layout.inner_dimensions.iter().copied().chain(length).for_each(|number| found.note(number));
        }
        for barrier in &summary.barriers {
            if points.contains(&barrier.point) {
                paths.extend(path(&barrier.site, summary));
            }
            if let Scope::Warp(width) = barrier.scope {
                found.note(width.into());
            }
        }
        for hazard in &summary.hazards {
            if matches!(hazard.kind, HazardKind::Statement(point) if points.contains(&point)) {
                paths.extend([hazard.condition].into_iter().chain(path(&hazard.site, summary)));
            }
        }
        found.scan(paths, 1, kernel, summary);
        // The host may compute a size from arguments that the kernel itself never looks at.
        let terms = &summary.terms;
        let mut mentioned = found.symbols.clone();
        if let Threads::Grid(grid) = &kernel.threads {
            let counts = grid.group_id.iter().zip(grid.num_groups).filter(|(id, _)| found.symbols.contains(*id));
            mentioned.extend(counts.map(|(_, count)| count));
        }
        let is_mentioned = |side: &Term| summary.function_of(*side).is_some_and(|id| mentioned.contains(&id));
        let equations = summary.preconditions.iter().filter_map(|&condition| terms.parts::<2>(condition, Op::Eq));
        let sides: Vec<Term> = equations.filter(|sides| sides.iter().any(is_mentioned)).flatten().collect();
        let is_hidden = |op| matches!(op, Op::Apply(id) if kernel.functions.ids().any(|own| own == id && kernel.functions[id].name.contains(' ')));
        let plain = sides.chunks(2).filter(|sides| sides.iter().all(|&side| !terms.mentions(side, is_hidden)));
        found.computed = plain.flatten().filter_map(|&side| summary.function_of(side)).collect();
        found.scan(sides, 1, kernel, summary);
        found
    }

    fn note(&mut self, number: u64) {
        if (2..=MAX_NUMBER).contains(&number) {
            self.numbers.insert(number);
        }
    }

    /// Returns the symbols of these terms, in which integers may count bytes, `stride` to an element.
    fn scan(&mut self, roots: Vec<Term>, stride: u64, kernel: &Kernel, summary: &Summary) -> IndexSet<FunctionId> {
        let (terms, mut symbols) = (&summary.terms, IndexSet::new());
        terms.walk(roots, |term| {
            let (op, operands) = (terms.op(term), terms.operands(term));
            for &operand in operands {
                let Some(number) = terms.value(operand).and_then(|value| u64::try_from(value).ok()) else { continue };
                self.note(match op {
                    Op::Shl | Op::Shr | Op::SignedShr => 1 << number.min(32),
                    Op::BitAnd => number.saturating_add(1),
                    Op::Mul | Op::Add if terms.sort(operand) == Sort::Int && number % stride == 0 => number / stride,
                    _ => number,
                });
            }
            let given = summary.function_of(term).filter(|&id| kernel.functions.ids().any(|own| own == id));
            match given.map(|id| (id, kernel.functions[id].role)) {
                Some((id, Role::Launch | Role::Input { .. })) if operands.is_empty() => symbols.insert(id),
                Some(_) => false,
                None => op != Op::Select,
            }
        });
        self.symbols.extend(&symbols);
        symbols
    }
}

/// Whether an address of the fault is scaled by a number that every thread reads from one cell, such as
/// `image->width`. That is an argument in all but name, though no condition can speak of it.
pub(super) fn has_stride_in_memory(target: &Target, summary: &Summary) -> bool {
    let (terms, points, mut found) = (&summary.terms, target.points(), false);
    let is_fixed_cell = |mut term: Term| {
        while let (Op::ToInt | Op::ToSignedInt | Op::ZeroExtend | Op::SignExtend, &[inner]) =
            (terms.op(term), terms.operands(term))
        {
            term = inner;
        }
        terms.op(term) == Op::Select && summary.level(term) == Level::Launch
    };
    let accesses = summary.accesses.iter().filter(|access| points.contains(&access.point));
    terms.walk(accesses.flat_map(|access| access.footprint.index.iter().copied()), |term| {
        let factors = terms.parts::<2>(term, Op::Mul).filter(|both| both.iter().all(|&it| terms.value(it).is_none()));
        found |= factors.is_some_and(|both| both.into_iter().any(is_fixed_cell));
        !found
    });
    found
}

/// Whether the fault is a race that a flag from an atomic may order, as when the last group to finish sums the rest.
/// That rests on the counter's first value, which the host sets.
pub(super) fn may_be_ordered_by_a_counter(target: &Target, kernel: &Kernel, summary: &Summary) -> bool {
    let is_global = |access: &&Access| kernel.objects[access.object].space == Space::Global;
    let accesses = || summary.accesses.iter().filter(is_global);
    let is_learnt = |op| matches!(op, Op::Apply(id) if matches!(summary.symbols[id].origin, Origin::Returned(_) | Origin::Handed(..) | Origin::Choice(_)));
    let mut statements = kernel.blocks.iter().flat_map(|(_, block)| &block.statements);
    statements.any(|statement| matches!(statement.action, Action::Fence))
        && accesses().any(|access| matches!(access.manner, Manner::Atomic(_)))
        && accesses().any(|it| target.points().contains(&it.point) && summary.terms.mentions(it.site.guard, is_learnt))
}

/// The terms that decide whether and how often a thread gets to a site.
fn path(site: &Site, summary: &Summary) -> Vec<Term> {
    let mut terms = vec![site.guard];
    for cycle in summary.nest(site).into_iter().map(|cycle| &summary.cycles[cycle]) {
        let numbers = cycle.carried.iter().filter(|variable| summary.terms.sort(variable.value).width() > 0);
        terms.extend([cycle.continues].into_iter().chain(numbers.flat_map(|variable| [variable.first, variable.next])));
    }
    terms
}
