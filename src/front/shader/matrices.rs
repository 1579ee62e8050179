//! Loads and stores of cooperative matrices, which all lanes of a subgroup make together.
//!
//! The device decides which lane moves which element. So an invocation is taken to access one
//! arbitrary element, which a proof must allow for. Any lane may load an element, and one unknown
//! lane stores it. No race that rests on this is confirmed.

use dashu_int::IBig;

use super::invocation::WORD;
use super::{Machine, Pointer, Scalar, Step, Type, Value};
use crate::ir::Op;

/// Some runs of elements in memory: the rows of a matrix, or its columns.
pub(in crate::front) struct Tile {
    pub start: Pointer,
    pub element: Scalar,
    pub runs: Value,
    pub run_length: Value,
    /// How far apart two runs are, in units of what `start` points to.
    pub stride: Value,
}

impl Machine<'_> {
    pub fn load_tile(&mut self, tile: &Tile) -> Step<()> {
        self.at_some_element(tile, false, |machine, element| machine.load(element).map(drop))
    }

    pub fn store_tile(&mut self, tile: &Tile) -> Step<()> {
        self.at_some_element(tile, true, |machine, element| machine.store(element, &Value::Unknown))
    }

    fn at_some_element(
        &mut self,
        tile: &Tile,
        has_one_owner: bool,
        access: impl FnOnce(&mut Self, &Pointer) -> Step<()>,
    ) -> Step<()> {
        let (run, position) = (self.guess(WORD), self.guess(WORD));
        let mut conditions = Vec::new();
        for (index, limit) in [(run, &tile.runs), (position, &tile.run_length)] {
            let limit = self.term(limit, Scalar::U32)?;
            conditions.push(self.ir.terms.less(index, limit));
        }
        if has_one_owner {
            conditions
                .push(self.is_picked_lane("the owner of a matrix's element", &[run, position]));
        }
        let (inside, after) = (self.new_block(), self.new_block());
        let is_accessed = self.ir.terms.all(conditions);
        self.branch(&Value::Scalar(is_accessed), inside, after)?;
        self.ir.switch_to(inside);

        let stride = self.integer(&tile.stride)?;
        let [run, stride] = [run, stride].map(|term| self.ir.terms.as_unsigned(term));
        let first = self.ir.terms.binary(Op::Mul, run, stride);
        let mut element =
            Pointer { ty: Type::scalar(tile.element), within: None, ..tile.start.clone() };
        self.advance(&mut element.offset, first, &tile.start.ty.size, None);
        self.advance(&mut element.offset, position, &IBig::from(tile.element.bytes()), None);
        let result = access(self, &element);
        self.enter(after);
        result
    }
}
