//! Refuses an access that the distance between two objects may lead from the one into the other.
//!
//! ```text
//! d = (size_t)B - (size_t)A; A[d] = 0;      the offset into A rests on the addresses of A and B
//! ```
//!
//! Addresses are followed through every term, variable and object, in any order of the statements.

use rustc_hash::{FxHashMap, FxHashSet};

use super::coherence::points;
use crate::front::cannot_model;
use crate::ir::{Action, Completion, CountingBarrier, Kernel, ObjectId, Op, Place, Term, VarId};

/// What can hold a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Variable(VarId),
    Object(ObjectId),
}

/// The constants for addresses that the value in each holder may be computed from.
struct Flow<'a> {
    addresses: &'a FxHashSet<Term>,
    held: FxHashMap<Holder, FxHashSet<Term>>,
}

/// `addresses` are the constants that stand for where memories start, and `own` has each object's.
pub(super) fn refuse(
    kernel: &mut Kernel,
    addresses: &FxHashSet<Term>,
    own: &FxHashMap<ObjectId, Term>,
) {
    if addresses.len() < 2 {
        return;
    }
    let mut flow = Flow { addresses, held: FxHashMap::default() };
    while flow.spread(kernel) {}
    for point in points(kernel) {
        let leaves = |object: ObjectId, index: &[Term]| {
            let used = flow.addresses_in(kernel, index);
            used.len() > 1 && own.get(&object).is_some_and(|own| used.contains(own))
        };
        let leaves_its_object = |place: &Place| leaves(place.object, &place.index);
        let is_refused = match &kernel.statement(point).action {
            Action::Load { place, .. }
            | Action::Store { place, .. }
            | Action::Atomic { place, .. } => leaves_its_object(place),
            Action::Copy(copy) => leaves_its_object(&copy.to) || leaves_its_object(&copy.from),
            Action::Counting(counting) => {
                matches!(&counting.barrier, CountingBarrier::Memory(it) if leaves_its_object(it))
            }
            Action::Transfer(transfer) => {
                transfer.extents().any(|(extent, _)| leaves(extent.object, &[extent.start]))
                    || matches!(&transfer.completion, Completion::Barrier(it) if leaves_its_object(it))
            }
            _ => false,
        };
        if is_refused {
            let message =
                cannot_model("a pointer that is moved by the distance between two buffers");
            kernel.blocks[point.block].statements[point.index as usize].action =
                Action::Unsupported { message };
        }
    }
}

impl Flow<'_> {
    /// Takes the addresses through each statement once, and says whether any got somewhere new.
    fn spread(&mut self, kernel: &Kernel) -> bool {
        let mut has_grown = false;
        for point in points(kernel) {
            let action = &kernel.statement(point).action;
            let (mut flowing, mut receivers) = (FxHashSet::default(), Vec::new());
            match action {
                Action::Assign { value, .. } | Action::Store { value, .. } => {
                    flowing = self.addresses_in(kernel, &[*value]);
                }
                Action::Atomic { .. } | Action::Collective(_) => {
                    flowing = self.addresses_in(kernel, &action.operands())
                }
                _ => {}
            }
            match action {
                Action::Load { place, .. } => flowing.extend(self.in_object(place)),
                Action::Store { place, .. } => receivers.push(Holder::Object(place.object)),
                Action::Atomic { place, .. } => {
                    flowing.extend(self.in_object(place));
                    receivers.push(Holder::Object(place.object));
                }
                Action::Copy(copy) => {
                    flowing.extend(self.in_object(&copy.from));
                    receivers.push(Holder::Object(copy.to.object));
                }
                Action::Transfer(transfer) => {
                    let source = transfer.source.map(|extent| Holder::Object(extent.object));
                    flowing.extend(source.and_then(|it| self.held.get(&it)).into_iter().flatten());
                    receivers.extend(transfer.target.map(|extent| Holder::Object(extent.object)));
                }
                _ => {}
            }
            receivers.extend(action.target().map(Holder::Variable));
            for receiver in receivers {
                for &address in &flowing {
                    has_grown |= self.held.entry(receiver).or_default().insert(address);
                }
            }
        }
        has_grown
    }

    fn in_object(&self, place: &Place) -> impl Iterator<Item = Term> {
        self.held.get(&Holder::Object(place.object)).into_iter().flatten().copied()
    }

    fn addresses_in(&self, kernel: &Kernel, terms: &[Term]) -> FxHashSet<Term> {
        let mut found = FxHashSet::default();
        kernel.terms.walk(terms.iter().copied(), |term| {
            if let Op::Var(variable) = kernel.terms.op(term) {
                found.extend(self.held.get(&Holder::Variable(variable)).into_iter().flatten());
            } else if self.addresses.contains(&term) {
                found.insert(term);
            }
            true
        });
        found
    }
}
