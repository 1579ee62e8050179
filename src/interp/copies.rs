//! Copies that a whole group makes.
//!
//! The first thread to reach a copy moves all its elements at once, which is one of the orders that
//! a device may choose. Those accesses are logged as the copy's own. They count as unordered with
//! what a thread does until it has waited for the copy: see [`super::races`].

use dashu_int::IBig;

use super::Taint;
use super::clocks::{Agent, Epoch};
use super::machine::Machine;
use super::memory::Address;
use super::races::Access;
use super::value::Value;
use crate::ir::{GroupCopy, Mode, Point, Term, eval};

/// Far from the small numbers that an uninitialised event is likely to hold.
const FIRST_HANDLE: usize = 0x4000_0001;

pub(super) struct StartedCopy {
    point: Point,
    arguments: Arguments,
    handle: IBig,
    /// Each thread's first wait for it.
    pub waits: Vec<Epoch>,
}

/// All threads must give the same.
#[derive(Clone, PartialEq, Eq)]
struct Arguments {
    count: IBig,
    from_step: IBig,
    to_step: IBig,
    event: IBig,
    /// Those of the source, and then those of the target.
    indices: Vec<IBig>,
}

impl Machine<'_> {
    /// `None` if the thread has halted instead.
    fn copy_arguments(&mut self, thread: usize, copy: &GroupCopy) -> Option<Arguments> {
        let indices = copy.from.index.iter().chain(&copy.to.index);
        Some(Arguments {
            count: self.decisive(thread, copy.count)?,
            from_step: self.decisive(thread, copy.from_step)?,
            to_step: self.decisive(thread, copy.to_step)?,
            event: self.decisive(thread, copy.event)?,
            indices: indices.map(|&term| self.decisive(thread, term)).collect::<Option<_>>()?,
        })
    }

    pub fn start_copy(&mut self, thread: usize, copy: &GroupCopy) {
        if self.rehearsal {
            self.assign(thread, copy.handle, Value::tainted(Taint::Guess));
            return;
        }
        let Some(arguments) = self.copy_arguments(thread, copy) else { return };
        let this = &self.threads[thread];
        let (group, number, point) = (this.group, this.has_waited.len(), this.at);
        let is_first_here = number == self.groups[group].copies.len();
        if is_first_here {
            let handle = if arguments.event.is_zero() {
                let sort = self.kernel.variables[copy.handle].sort;
                eval::wrap(IBig::from(FIRST_HANDLE + number), sort)
            } else {
                arguments.event.clone()
            };
            let started =
                StartedCopy { point, arguments: arguments.clone(), handle, waits: Vec::new() };
            self.groups[group].copies.push(started);
            self.move_elements(thread, copy, number, &arguments);
        }
        let started = &self.groups[group].copies[number];
        if started.point != point || started.arguments != arguments {
            return self.halt(thread, Taint::Undefined);
        }
        self.assign(thread, copy.handle, Value::exact(started.handle.clone()));
        self.threads[thread].has_waited.push(false);
    }

    fn move_elements(
        &mut self,
        thread: usize,
        copy: &GroupCopy,
        number: usize,
        arguments: &Arguments,
    ) {
        let Some(mut from) = self.address(thread, &copy.from) else { return };
        let Some(mut to) = self.address(thread, &copy.to) else { return };
        let access = |mode| Access { copy: Some(number), ..Access::plain(mode) };
        let sort = self.kernel.terms.sort(copy.count);
        let advance = |address: &mut Address, step: &IBig| {
            if let Some(last) = address.index.last_mut() {
                *last = eval::wrap(&*last + step, sort);
            }
        };
        let mut left = arguments.count.clone();
        while left > IBig::ZERO && !self.exhausted() {
            let value = self.load(thread, &from, Some(access(Mode::Read)));
            self.store(thread, &to, value, Some(access(Mode::Write)));
            advance(&mut from, &arguments.from_step);
            advance(&mut to, &arguments.to_step);
            left -= 1;
        }
    }

    pub fn wait(&mut self, thread: usize, event: Term) {
        if self.rehearsal {
            return;
        }
        let Some(event) = self.decisive(thread, event) else { return };
        let wait = Epoch { agent: Agent::Thread(thread), time: self.tick() };
        let thread = &mut self.threads[thread];
        self.eval.steps += thread.has_waited.len() as u64 / 4;
        let copies = &mut self.groups[thread.group].copies;
        for (has_waited, copy) in thread.has_waited.iter_mut().zip(copies) {
            if copy.handle == event && !std::mem::replace(has_waited, true) {
                copy.waits.push(wait);
            }
        }
    }
}
