//! Loads, stores and atomics.
//!
//! Each instance of an object has one value, which every thread sees at once. That is one of the
//! orders that a device may choose. An access is taken apart into cells, and each cell goes to the
//! race detector.
//!
//! An access at a tainted address is not watched. A load then gives a tainted value, and a store
//! taints the whole object, since it may have hit any cell.

use dashu_int::IBig;

use super::Taint;
use super::machine::{Index, Instance, Machine};
use super::races::Access;
use super::value::{Data, Marks, Value};
use crate::ir::{Mode, ObjectId, Place, Scope, Space, Update, VarId, eval};

/// A place whose indices have been evaluated.
#[derive(Clone)]
pub(super) struct Address {
    pub instance: Instance,
    pub index: Index,
    pub size: u32,
    pub marks: Marks,
}

impl Machine<'_> {
    pub fn atomic(
        &mut self,
        thread: usize,
        target: VarId,
        place: &Place,
        update: &Update,
        scope: Scope,
    ) {
        let address = self.address(thread, place);
        let access = |mode| Access { scope: Some(scope), ..Access::plain(mode) };
        let new = match *update {
            Update::Keep => {
                let old = self.load(thread, &address, Some(access(Mode::Read)));
                self.assign(thread, target, old);
                return self.note_atomic(thread, Mode::Read);
            }
            // An update is watched once, as a write.
            Update::Add(amount) => {
                let amount = self.value(thread, amount);
                let old = self.load(thread, &address, None);
                self.assign(thread, target, old.clone());
                let sort = self.kernel.variables[target].sort;
                let sum = eval::wrap(old.number() + amount.number(), sort);
                Value::scalar(sum, old.marks | amount.marks)
            }
            // The new value may be computed from the old one, in `target`.
            Update::Set(value) => {
                let old = self.load(thread, &address, None);
                self.assign(thread, target, old);
                self.value(thread, value)
            }
        };
        self.store(thread, &address, new, access(Mode::Write));
        self.note_atomic(thread, Mode::Write);
    }

    pub fn address(&mut self, thread: usize, place: &Place) -> Address {
        let mut address = Address {
            instance: self.instance(thread, place.object),
            index: Index::new(),
            size: place.size,
            marks: Marks::default(),
        };
        for &term in &place.index {
            let value = self.value(thread, term);
            address.index.push(value.number().clone());
            address.marks |= value.marks;
        }
        address
    }

    /// The index of each cell at an address, lowest first.
    fn cells(&self, address: &Address) -> impl Iterator<Item = Index> + use<> {
        let (stride, first) =
            (self.kernel.objects[address.instance.object].stride.max(1), address.index.clone());
        let count = if first.is_empty() { 1 } else { (address.size / stride).max(1) };
        (0..count).map(move |cell| {
            let mut index = first.clone();
            if cell > 0
                && let Some(last) = index.last_mut()
            {
                *last += cell * stride;
            }
            index
        })
    }

    fn ensure_contents(&mut self, thread: usize, instance: Instance) {
        let frame = &self.threads[thread].frame;
        self.memory.entry(instance).or_insert_with(|| self.eval.initial(instance.object, frame));
    }

    /// It is watched only if `access` says how. The lowest address goes into the lowest bits.
    pub fn load(&mut self, thread: usize, address: &Address, access: Option<Access>) -> Value {
        if let Some(taint) = address.marks.taint {
            self.note_taint(thread, taint);
            return Value::tainted(address.marks);
        }
        let (instance, sort) =
            (address.instance, self.kernel.objects[address.instance.object].sort);
        self.ensure_contents(thread, instance);
        let mut whole: Option<Value> = None;
        for (number, index) in self.cells(address).enumerate() {
            let mut cell = self.eval.read(&self.memory[&instance], sort, &index);
            self.keep_trace(thread);
            if self.is_distrusted(instance, &index) {
                cell.marks |= Taint::Race.into();
            }
            if let Some(access) = access {
                self.watch(thread, address, &index, &cell, access);
            }
            whole = Some(match whole {
                None => cell,
                Some(low) => {
                    let shift = number * sort.cell().width() as usize;
                    Value::scalar(cell.number() << shift | low.number(), cell.marks | low.marks)
                }
            });
        }
        whole.unwrap_or(Value::tainted(Taint::Undefined)).marked(address.marks)
    }

    pub fn store(&mut self, thread: usize, address: &Address, value: Value, access: Access) {
        let (instance, object) = (address.instance, &self.kernel.objects[address.instance.object]);
        if self.rehearsal && object.space != Space::Private {
            return;
        }
        if let Some(taint) = address.marks.taint {
            self.note_taint(thread, taint);
            return self.clobber(thread, instance.object, address.marks);
        }
        self.ensure_contents(thread, instance);
        for (number, index) in self.cells(address).enumerate() {
            let cell = match &value.data {
                Data::Scalar(bits) if address.size > object.stride => {
                    let sort = object.sort.cell();
                    Value::scalar(
                        eval::wrap(bits >> (number * sort.width() as usize), sort),
                        value.marks,
                    )
                }
                _ => value.clone(),
            };
            self.eval.steps += 6;
            self.watch(thread, address, &index, &cell, access);
            if let Some(contents) = self.memory.get_mut(&instance) {
                self.eval.write(contents, object.sort, &index, cell);
            }
        }
    }

    pub fn clobber(&mut self, thread: usize, object: ObjectId, marks: Marks) {
        self.memory.insert(self.instance(thread, object), Value::tainted(marks));
    }

    /// Whether an earlier run saw a race on this cell, or on a row that has it.
    fn is_distrusted(&self, instance: Instance, index: &[IBig]) -> bool {
        let has = |length: usize| self.distrusted.contains(&(instance, index[..length].into()));
        !self.distrusted.is_empty() && (0..=index.len()).any(has)
    }
}
