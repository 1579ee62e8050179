//! Loads, stores and atomics.
//!
//! Each instance of an object has one value, which every thread sees at once. That is one of the
//! orders that a device may choose. An access is taken apart into cells, and each cell goes to the
//! race detector.
//!
//! An access at a tainted address is not watched. A load then gives a tainted value, and a store
//! taints the whole object, since it may have hit any cell.

use dashu_int::IBig;
use smallvec::SmallVec;

use super::Taint;
use super::machine::{Index, Instance, Machine};
use super::races::Access;
use super::releases::{Channel, Released};
use super::value::{Data, Marks, Value};
use crate::ir::{Mode, ObjectId, Place, Space, Update, VarId, eval};

/// A place whose indices have been evaluated.
#[derive(Clone)]
pub(super) struct Address {
    pub instance: Instance,
    pub index: Index,
    pub size: u32,
    pub marks: Marks,
}

impl Machine<'_> {
    /// `None` if the thread has halted instead.
    pub fn atomic(
        &mut self,
        thread: usize,
        target: VarId,
        place: &Place,
        update: &Update,
        channel: Channel,
    ) -> Option<()> {
        let address = self.address(thread, place)?;
        let access = |mode| Access { scope: Some(channel.scope), ..Access::plain(mode) };
        let flags = self.flags_at(thread, &address);
        for &flag in &flags {
            let released = std::mem::take(&mut self.flags[flag]);
            self.acquire(thread, channel, &released);
            self.flags[flag] = released;
            if self.program.uses.variables.contains(&target) {
                self.observe(thread, channel.space, flag);
            }
        }
        let is_read = matches!(update, Update::Keep);
        // An update is watched once, as a write.
        let amount = match *update {
            Update::Add(amount) => Some(self.computed(thread, amount)?),
            _ => None,
        };
        let old = self.load(thread, &address, is_read.then_some(access(Mode::Read)));
        self.assign(thread, target, old.clone());
        let new = match (update, amount) {
            (_, Some(amount)) => {
                let sort = self.kernel.variables[target].sort;
                let sum = eval::wrap(old.number() + amount.number(), sort);
                Value::scalar(sum, old.marks | amount.marks)
            }
            // The new value may be computed from the old one, in `target`.
            (Update::Set(value), _) => self.value(thread, *value),
            _ => return Some(()),
        };
        self.signals += u64::from(new.real().is_none() || new.real() != old.real());
        self.store(thread, &address, new, Some(access(Mode::Write)));
        for flag in flags {
            let mut released = std::mem::take(&mut self.flags[flag]);
            self.release(thread, channel, &mut released);
            self.flags[flag] = released;
        }
        Some(())
    }

    /// The cells of an atomic, as indices of flags, if it can order anything.
    fn flags_at(&mut self, thread: usize, address: &Address) -> SmallVec<[usize; 4]> {
        let mut flags = SmallVec::new();
        if !self.program.uses.orders || self.rehearsal {
            return flags;
        }
        if address.marks.taint.is_some() {
            self.threads[thread].may_have_waited = true;
            return flags;
        }
        for index in self.cells(address) {
            let entry = self.flags.entry((address.instance, index));
            flags.push(entry.index());
            entry.or_default();
        }
        flags
    }

    /// `None` if the thread has halted instead.
    pub fn address(&mut self, thread: usize, place: &Place) -> Option<Address> {
        let mut address = Address {
            instance: self.instance(thread, place.object),
            index: Index::new(),
            size: place.size,
            marks: Marks::default(),
        };
        for &term in &place.index {
            let value = self.computed(thread, term)?;
            address.index.push(value.number().clone());
            address.marks |= value.marks;
        }
        if self.kernel.objects[place.object].is_distributed {
            return self.in_peer(thread, address);
        }
        Some(address)
    }

    /// The index of each cell at an address, lowest first.
    pub fn cells(&self, address: &Address) -> impl Iterator<Item = Index> + use<> {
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
        // A peer's shared memory starts as its own threads see it.
        let is_distributed = self.kernel.objects[instance.object].is_distributed;
        let owner = if is_distributed { self.groups[instance.owner].threads[0] } else { thread };
        let frame = &self.threads[owner].frame;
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

    pub fn store(
        &mut self,
        thread: usize,
        address: &Address,
        value: Value,
        access: Option<Access>,
    ) {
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
            if let Some(access) = access {
                self.watch(thread, address, &index, &cell, access);
            }
            // A later atomic read sees this value, and not one that was released.
            if access.is_some_and(|it| it.scope.is_none())
                && !self.flags.is_empty()
                && let Some(released) = self.flags.get_mut(&(instance, index.clone()))
            {
                *released = Released::default();
            }
            if let Some(contents) = self.memory.get_mut(&instance) {
                self.eval.write(contents, object.sort, &index, cell);
            }
        }
    }

    pub fn clobber(&mut self, thread: usize, object: ObjectId, marks: Marks) {
        self.memory.insert(self.instance(thread, object), Value::tainted(marks));
        if self.kernel.objects[object].is_distributed && !self.rehearsal {
            let cluster = self.groups[self.threads[thread].group].cluster;
            for owner in self.groups_in(cluster) {
                self.memory.insert(Instance { object, owner }, Value::tainted(marks));
            }
        }
    }

    /// Whether an earlier run saw a race on this cell, or on a row that has it.
    fn is_distrusted(&self, instance: Instance, index: &[IBig]) -> bool {
        let has = |length: usize| self.distrusted.contains(&(instance, index[..length].into()));
        !self.distrusted.is_empty() && (0..=index.len()).any(has)
    }
}
