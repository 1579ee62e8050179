//! What a call of the CUDA runtime does to memory: it may write through each of its pointers.

use super::memory::{Cells, Offset, State, Value};
use super::walk::Walk;
use crate::front::llvm::parse::base_name;

/// The functions that have a stream run host code. The prelude lacks them, so their calls are cut.
const CALLBACKS: [&str; 3] =
    ["cudaLaunchHostFunc", "cudaStreamAddCallback", "cudaGraphAddHostNode"];

impl<'t> Walk<'_, 't> {
    /// The first of the `arguments` is the prelude's own. A copy's destination and source follow.
    pub fn overwrite(&mut self, state: &mut State<'t>, arguments: &[Value<'t>]) {
        let function = self.stack.last().map_or("", |it| base_name(it.function).0);
        let mut copied = Cells::new();
        if let [_, to, from, ..] = arguments {
            self.world.note_upload(state, to, from);
            if let Value::Address { offset: Offset::Constant(_), .. } = from {
                copied = self.world.read_cells(state, from, u64::MAX);
            }
        }
        let mut targets = arguments.to_vec();
        targets.retain(|it| !self.is_number(it));
        // An asynchronous copy may arrive, and a callback may run, as late as the call that waits.
        if function.starts_with("cudaMemcpy") && function.ends_with("Async") {
            self.in_flight.extend(targets.first().cloned());
        } else if function.ends_with("Synchronize") || function.ends_with("Query") {
            for target in self.in_flight.clone() {
                self.world.forget_object_at(state, &target);
            }
            if CALLBACKS.iter().any(|name| self.program.gaps.all_words.contains(name)) {
                self.world.forget_exposed(state);
            }
        }
        for target in &targets {
            self.world.forget_target(state, target);
        }
        let [_, to, from, ..] = arguments else { return };
        for (offset, cell) in &copied {
            self.world.note_device_cell(to, *offset, cell);
        }
        if function.starts_with("cudaMemset") {
            self.world.note_device_filled(to);
        }
        if matches!((to, from), (Value::Address { .. }, Value::Address { .. })) {
            self.copy_unseen(state, to, from);
        }
    }
}
