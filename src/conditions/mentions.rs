//! The arguments, ids and numbers on which a fault's addresses and paths depend.

use indexmap::IndexSet;

use super::target::Target;
use crate::ir::{FunctionId, Kernel, Op, Role, Scope, Sort, Term};
use crate::summary::{HazardKind, Site, Summary};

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

/// The terms that decide whether and how often a thread gets to a site.
fn path(site: &Site, summary: &Summary) -> Vec<Term> {
    let mut terms = vec![site.guard];
    for cycle in summary.nest(site).into_iter().map(|cycle| &summary.cycles[cycle]) {
        let numbers = cycle.carried.iter().filter(|variable| summary.terms.sort(variable.value).width() > 0);
        terms.extend([cycle.continues].into_iter().chain(numbers.flat_map(|variable| [variable.first, variable.next])));
    }
    terms
}
