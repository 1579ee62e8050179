//! Copies that a whole group makes. The first thread to reach one moves its elements, for all.

use dashu_int::IBig;

use super::Taint;
use super::machine::Machine;
use super::races::Access;
use super::step::Address;
use super::value::Value;
use crate::ir::{GroupCopy, Mode, Point, Term, eval};

pub(super) struct Transfer {
    point: Point,
    /// All threads must give the same.
    arguments: Vec<IBig>,
    handle: IBig,
    /// When a thread first waited for it.
    pub waited: Option<u64>,
}

impl Machine<'_> {
    pub fn start_copy(&mut self, thread: usize, copy: &GroupCopy) {
        if self.rehearsal {
            self.assign(thread, copy.handle, Value::doubtful(Taint::Guess));
            return;
        }
        let terms = [copy.count, copy.from_step, copy.to_step, copy.event];
        let terms = terms.iter().chain(&copy.from.index).chain(&copy.to.index);
        let Some(arguments) =
            terms.map(|&term| self.decisive(thread, term)).collect::<Option<Vec<_>>>()
        else {
            return;
        };
        let this = &self.threads[thread];
        let (group, number, point) = (this.group, this.transfers.len(), this.at);
        if number == self.groups[group].transfers.len() {
            // Far from the small numbers that an uninitialised event is likely to hold.
            let fresh = eval::wrap(
                IBig::from(0x4000_0001 + number),
                self.kernel.variables[copy.handle].sort,
            );
            let handle = if arguments[3].is_zero() { fresh } else { arguments[3].clone() };
            self.groups[group].transfers.push(Transfer {
                point,
                arguments: arguments.clone(),
                handle,
                waited: None,
            });
            self.move_elements(thread, copy, number, &arguments);
        }
        let transfer = &self.groups[group].transfers[number];
        if transfer.point != point || transfer.arguments != arguments {
            return self.halt(thread, Taint::Undefined);
        }
        self.assign(thread, copy.handle, Value::exact(transfer.handle.clone()));
        self.threads[thread].transfers.push(false);
    }

    fn move_elements(
        &mut self,
        thread: usize,
        copy: &GroupCopy,
        number: usize,
        arguments: &[IBig],
    ) {
        let (mut from, mut to) = (self.address(thread, &copy.from), self.address(thread, &copy.to));
        let access = |mode| Access { transfer: Some(number), ..Access::plain(mode) };
        let sort = self.kernel.terms.sort(copy.count);
        let advance = |address: &mut Address, step: &IBig| {
            address
                .index
                .last_mut()
                .into_iter()
                .for_each(|last| *last = eval::wrap(&*last + step, sort));
        };
        let mut left = arguments[0].clone();
        while left > IBig::ZERO && !self.exhausted() {
            let value = self.load(thread, &from, Some(access(Mode::Read)));
            self.store(thread, &to, value, access(Mode::Write));
            advance(&mut from, &arguments[1]);
            advance(&mut to, &arguments[2]);
            left -= 1;
        }
    }

    pub fn wait(&mut self, thread: usize, event: Term) {
        let Some(event) = (!self.rehearsal).then(|| self.decisive(thread, event)).flatten() else {
            return;
        };
        self.now += 1;
        let thread = &mut self.threads[thread];
        self.eval.steps += thread.transfers.len() as u64 / 4;
        for (waited, transfer) in
            thread.transfers.iter_mut().zip(&mut self.groups[thread.group].transfers)
        {
            if transfer.handle == event {
                *waited = true;
                transfer.waited.get_or_insert(self.now);
            }
        }
    }
}
