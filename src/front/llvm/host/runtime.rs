//! What a call of the CUDA runtime does to memory: it may write through each of its pointers.

use super::memory::{Cells, Offset, State, Value};
use super::walk::Walk;
use super::writes::{Change, Contents, Size};
use crate::front::llvm::parse::base_name;

/// The functions that have a stream run host code. The prelude lacks them, so their calls are cut.
const CALLBACKS: [&str; 3] =
    ["cudaLaunchHostFunc", "cudaStreamAddCallback", "cudaGraphAddHostNode"];

const HOST_TO_DEVICE: u64 = 1;

/// What the prelude says of a plain copy or fill, beside its pointers.
pub(super) struct Extent<'a, 't> {
    /// Into the destination.
    pub offset: &'a Value<'t>,
    pub size: &'a Value<'t>,
    /// The kind of a copy, or the byte of a fill.
    pub detail: &'a Value<'t>,
}

impl<'t> Walk<'_, 't> {
    fn running(&self) -> &'t str {
        self.stack.last().map_or("", |it| base_name(it.function).0)
    }

    /// A call of which only the pointers are known.
    pub fn overwrite(&mut self, state: &mut State<'t>, arguments: &[Value<'t>]) {
        let function = self.running();
        let is_runtime =
            function.starts_with("cuda") && arguments.first().is_some_and(|it| self.is_number(it));
        if ["cudaMemcpy", "cudaMemset"].iter().any(|it| is_runtime && function.starts_with(it)) {
            match arguments.get(1).filter(|it| !self.is_number(it) && !function.contains("3D")) {
                Some(to) => self.world.log_unknown_write(state, to),
                None => self.world.log.push(state, Change::AnyBuffer),
            }
        } else if function == "cudaGraphLaunch" {
            self.world.log.push(state, Change::AnyBuffer);
        }
        for target in arguments {
            // Other functions of the runtime write their results, and leave buffers as they are.
            let is_result = target.term().is_none() && !function.starts_with("cudaMem");
            if !self.is_number(target) && (!is_runtime || is_result) {
                self.world.log_unknown_write(state, target);
            }
        }
        self.forget_targets(state, arguments, None);
    }

    pub fn write(
        &mut self,
        state: &mut State<'t>,
        extent: &Extent<'_, 't>,
        arguments: &[Value<'t>],
    ) {
        let [_, to, from, others @ ..] = arguments else { return };
        let size = match (self.constant(extent.size), extent.size.term()) {
            (Some(size), _) => Size::Constant(size),
            (None, term) => term.map_or(Size::Unknown, Size::Variable),
        };
        let (is_fill, detail) =
            (self.running().starts_with("cudaMemset"), self.constant(extent.detail));
        let is_upload = !is_fill && detail == Some(HOST_TO_DEVICE);
        let contents = match size {
            _ if is_fill => detail.map_or(Contents::Unknown, |byte| Contents::Filled(byte as u8)),
            Size::Constant(size) if matches!(from, Value::Address { .. }) && is_upload => {
                Contents::Copied(self.world.read_cells(state, from, size))
            }
            _ => Contents::Unknown,
        };
        for other in others.iter().filter(|&it| it != to) {
            self.world.log_unknown_write(state, other);
        }
        match self.constant(extent.offset) {
            _ if self.is_number(to) => self.world.log.push(state, Change::AnyBuffer),
            Some(offset) => {
                let offset = self.world.pool.int(offset);
                let to = self.advance(to, offset);
                self.world.log_write(state, &to, size, contents);
            }
            None => self.world.log_unknown_write(state, to),
        }
        self.world.log.keeps_pointers = (is_fill || is_upload) && to.term().is_some();
        // What is uploaded from a variable is still there for the next copy.
        let source = Some(from).filter(|it| is_upload && it.term().is_none() && *it != to);
        self.forget_targets(state, arguments, source);
        self.world.log.keeps_pointers = false;
    }

    /// The first of the `arguments` is the prelude's own. A copy's destination and source follow.
    fn forget_targets(
        &mut self,
        state: &mut State<'t>,
        arguments: &[Value<'t>],
        spared: Option<&Value<'t>>,
    ) {
        let function = self.running();
        let mut copied = Cells::new();
        if let [_, to, from, ..] = arguments {
            self.world.note_upload(state, to, from);
            if let Value::Address { offset: Offset::Constant(_), .. } = from {
                copied = self.world.read_cells(state, from, u64::MAX);
            }
        }
        let mut targets = arguments.to_vec();
        targets.retain(|it| !self.is_number(it) && Some(it) != spared);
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
