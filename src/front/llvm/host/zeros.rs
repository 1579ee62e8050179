//! The ways in which host code clears memory. They matter since they leave null pointers there.

use super::evaluate::{scalars, sort_of, tracked_size};
use super::memory::{Cell, Cells, Offset, State, Value};
use super::walk::{Frame, Walk};
use crate::front::llvm::parse::{self as llvm, Label, Operation, Type};

/// Of memory whose type is not known.
const MAX_CLEARED_BYTES: u64 = 128;

/// What clang calls the cursor of its loop that fills the rest of an array, as in `int *p[4] = {a}`.
const FILLER: &str = "arrayinit.cur";

impl<'m, 't> Walk<'m, 't> {
    /// A cell for each field, by its offset.
    pub fn zeros<'a>(&mut self, fields: impl IntoIterator<Item = (u64, &'a Type)>) -> Cells<'t> {
        let mut cells = Cells::new();
        for (offset, ty) in fields {
            let zero = self.world.pool.constant(sort_of(ty), 0);
            self.world.lineage.pointers.extend(ty.is_pointer().then_some(zero));
            cells.extend(
                tracked_size(ty).map(|size| (offset, Cell { size, value: Value::Bits(zero) })),
            );
        }
        cells
    }

    /// Memory of no known type is cleared in words, if there is little of it.
    pub fn clear(&mut self, state: &mut State<'t>, to: &Value<'t>, size: u64) {
        let word = Type::Int(self.module.pointer_bits(0));
        let ty = self.type_at(to, size);
        let cells = match &ty {
            Some(ty) => self.zeros(scalars(ty)),
            None if size > MAX_CLEARED_BYTES => Cells::new(),
            None => self.zeros((0..size / word.size()).map(|index| (index * word.size(), &word))),
        };
        self.world.write_cells(state, to, size, cells);
    }

    /// Runs a whole loop at once, if it is clang's filler and stores zeros. Gives the block after it.
    pub fn run_filler(
        &mut self,
        frame: &Frame<'m, 't>,
        label: Label,
        state: &mut State<'t>,
    ) -> Option<Label> {
        let [cursor, store, _, test, branch] = &frame.body.blocks[label].instructions[..] else {
            return None;
        };
        let (
            Operation::Phi(inputs),
            Operation::Store { value, .. },
            Operation::Compare { right: end, .. },
            Operation::Branch { then: after, .. },
        ) = (&cursor.operation, &store.operation, &test.operation, &branch.operation)
        else {
            return None;
        };
        let is_zero = matches!(value.value, llvm::Value::Zero | llvm::Value::Bits(0));
        if !frame.body.registers[cursor.result?].starts_with(FILLER) || !is_zero {
            return None;
        }
        let (start, end) =
            (self.operand(frame, state, &inputs.first()?.1), self.operand(frame, state, end));
        let (Some((object, Offset::Constant(from))), Some((same, Offset::Constant(to)))) =
            (self.world.locate(&start), self.world.locate(&end))
        else {
            return None;
        };
        let (size, step) = (to.checked_sub(from)?, tracked_size(&value.ty)?);
        if object != same || size > MAX_CLEARED_BYTES * 4 {
            return None;
        }
        let cells = self.zeros((0..size / step).map(|index| (index * step, &value.ty)));
        self.world.write_cells(state, &start, size, cells);
        Some(*after)
    }
}
