//! The variables that carry the slots' values round a loop.
//!
//! A loop's body is walked once, so at its head we must already know which parts of the slots it
//! changes. We guess, and check the guess at each back edge:
//!
//! ```text
//! for (p = A; p < end; p++)     walk 1: `p` is `A` at the head, but `A + 1` at the back edge
//!     *p = 0;                   walk 2: `p` is `A + p.offset` at both, with a variable `p.offset`
//! ```
//!
//! Why it is sound: a walk is kept only if, at every back edge, each part either holds the very
//! term that it held at the head, or has a carrier whose form can hold its new value. By induction,
//! what the slots hold at the head is then right on every iteration.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::memories::Context;
use super::merge::{Carrier, Form, gather, jump};
use super::points_to::ADDRESS;
use super::slots::{Difference, Part, differences};
use super::thread::{Path, Thread};
use super::value::{MemoryId, Scalar, Target, union};
use crate::front::llvm::parse::Label;
use crate::ir::Sort;

/// One inlined copy of a loop.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct LoopId {
    pub context: Context,
    pub head: Label,
}

/// What the walks have learned of each loop. It only grows.
#[derive(Default)]
pub(super) struct Loops {
    carried: FxHashMap<LoopId, BTreeMap<Part, Form>>,
    /// The parts that a loop changes otherwise than by adding to them.
    replaced: FxHashSet<(LoopId, Part)>,
    is_stale: bool,
}

/// The head of a loop, as its back edges need to know it.
pub(super) struct Head {
    id: LoopId,
    /// On arrival, with the carriers in place.
    path: Path,
    carriers: Vec<Carrier>,
}

impl Loops {
    /// Whether the walk that has ended lacked a carrier.
    pub fn take_stale(&mut self) -> bool {
        std::mem::take(&mut self.is_stale)
    }

    /// Starts a loop on the current path. `assigned` are slots that it is likely to change, which
    /// saves a walk.
    pub fn enter(&mut self, thread: &mut Thread, id: LoopId, assigned: &[MemoryId]) -> Head {
        for &slot in assigned {
            for cell in thread.slots.cells(slot).iter().filter(|cell| !cell.value.is_pointer()) {
                let part = Part { slot, range: cell.range };
                self.learn(thread, id, part, &[Some(cell.value.clone())]);
            }
        }
        let mut carriers = Vec::new();
        for (&part, form) in self.carried.get(&id).into_iter().flatten() {
            if thread.memories().is_promoted(part.slot) {
                let first = thread.read_slot(part);
                let form = widen(thread, form.clone(), first.as_ref());
                carriers.push(match (&form, &first) {
                    // Such as a descriptor for `wgmma`, which the loop moves on.
                    (Form::Bits(Sort::Bv(64)), &Some(Scalar::Bits(origin)))
                        if thread.points_to.holds_shared_address(&thread.ir, origin)
                            && !self.replaced.contains(&(id, part)) =>
                    {
                        Carrier::relative_to(thread, part, origin)
                    }
                    _ => Carrier::new(thread, part, form, first.as_ref()),
                });
            }
        }
        let before = thread.take_path();
        gather(thread, vec![before], &carriers);
        Head { id, path: thread.path(), carriers }
    }

    /// Takes the current path back to the head of a loop.
    pub fn repeat(&mut self, thread: &mut Thread, head: &Head) {
        let versions = [&head.path.slots, &thread.slots];
        let changes = differences(&mut thread.ir, &mut thread.points_to, &versions);
        for Difference { part, mut values } in changes {
            let carrier = head.carriers.iter().find(|carrier| carrier.part == part);
            if carrier.is_some_and(|carrier| carrier.loses_origin(thread, values[1].as_ref())) {
                self.is_stale |= self.replaced.insert((head.id, part));
            }
            if carrier.is_some_and(|carrier| carrier.value.is_pointer())
                && let [_, Some(at_back_edge)] = &mut values[..]
            {
                *at_back_edge = Scalar::Pointer(thread.pointer(at_back_edge));
            }
            let form = Form::of(thread, &values);
            if !carrier.zip(form).is_some_and(|(carrier, form)| can_hold(thread, carrier, &form)) {
                let is_news = self.learn(thread, head.id, part, &values);
                self.is_stale |= is_news || carrier.is_none();
            }
        }
        jump(thread, head.path.block(), &head.carriers);
    }

    /// Records that a part takes these values in a loop, and says whether that is news.
    fn learn(
        &mut self,
        thread: &mut Thread,
        id: LoopId,
        part: Part,
        values: &[Option<Scalar>],
    ) -> bool {
        let Some(mut form) = Form::of(thread, values) else { return false };
        let carried = self.carried.entry(id).or_default();
        match (carried.get(&part), &mut form) {
            (Some(Form::Address(known)), Form::Address(new)) if known == new => return false,
            (Some(Form::Address(_)), Form::Address(_) | Form::Bits(_)) => {
                form = Form::Bits(ADDRESS)
            }
            (Some(_), Form::Address(_) | Form::Bits(_)) => return false,
            (
                Some(Form::Pointer { targets: known, offset_varies: has_varied }),
                Form::Pointer { targets, offset_varies },
            ) => {
                *targets = union(targets.iter().chain(known).copied());
                *offset_varies |= has_varied;
            }
            _ => {}
        }
        carried.insert(part, form.clone()) != Some(form)
    }
}

/// `form` is one that can hold both the carrier's own value and a new one.
fn can_hold(thread: &Thread, carrier: &Carrier, form: &Form) -> bool {
    if let Some(memory) = carrier.addressed(thread) {
        return *form == Form::Address(memory);
    }
    match (&carrier.value, form) {
        (Scalar::Bits(_), Form::Bits(_) | Form::Address(_)) => true,
        (Scalar::Pointer(held), Form::Pointer { targets, offset_varies }) => {
            held.targets == *targets && (carrier.offset_varies || !offset_varies)
        }
        _ => false,
    }
}

/// A form that can hold one more value.
fn widen(thread: &mut Thread, form: Form, value: Option<&Scalar>) -> Form {
    if matches!(form, Form::Address(_)) && Form::of(thread, &[value.cloned()]) != Some(form.clone())
    {
        return Form::Bits(ADDRESS);
    }
    let Form::Pointer { mut targets, offset_varies } = form else { return form };
    match value {
        Some(value) => targets.extend(thread.pointer(value).targets),
        None => targets.push(Target::Invalid),
    }
    Form::Pointer { targets: union(targets), offset_varies }
}
