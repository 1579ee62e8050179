//! Joins the values and the states of two paths that meet.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::memory::{Cell, Cells, Choice, Source, State, Value, World};
use crate::ir::{Op, Sort, Term};

/// The most values that a choice is among.
const MAX_CHOICES: usize = 32;

impl<'t> World<'t> {
    pub fn choose(
        &mut self,
        condition: Term,
        then: &Value<'t>,
        otherwise: &Value<'t>,
    ) -> Value<'t> {
        match (then, otherwise) {
            _ if then == otherwise || self.pool.is(condition, 1) => then.clone(),
            _ if self.pool.is(condition, 0) => otherwise.clone(),
            (&Value::Bits(a), &Value::Bits(b)) if self.pool.sort(a) == self.pool.sort(b) => {
                Value::Bits(self.choose_bits(condition, a, b))
            }
            _ if then.choices() + otherwise.choices() > MAX_CHOICES => {
                self.escape(then);
                self.escape(otherwise);
                Value::Bits(self.unknown(Sort::Bv(64), "", Source::Unread))
            }
            _ => {
                let (then, otherwise) = (then.clone(), otherwise.clone());
                Value::Either(Rc::new(Choice { condition, then, otherwise }))
            }
        }
    }

    /// Whether one of a path's conditions is plainly false, given another that is among `known`.
    pub fn is_closed(&mut self, path: &[Term], known: &[Term]) -> bool {
        let facts: Vec<Term> = known.iter().flat_map(|&it| self.pool.conjuncts(it)).collect();
        facts.into_iter().any(|fact| {
            if self.pool.value(fact).is_some() {
                return self.pool.is(fact, 0);
            }
            let (atom, holds) =
                self.pool.parts(fact, Op::Not).map_or((fact, true), |[it]| (it, false));
            let mut values = FxHashMap::from_iter([(atom, self.pool.bool(holds))]);
            path.iter().any(|&condition| {
                let fixed = self.pool.substitute_from(atom, condition, &mut values);
                self.pool.is(fixed, 0)
            })
        })
    }

    /// Joins two states that exclude each other, and returns the condition under which the first is
    /// the one.
    pub fn merge(&mut self, first: &mut State<'t>, mut second: State<'t>) -> Term {
        let common = first.path.iter().zip(&second.path).take_while(|(a, b)| a == b).count();
        let condition = self.pool.all(first.path.drain(common..));
        let other = self.pool.all(second.path.drain(common..));
        let either = self.pool.or(condition, other);
        if !self.pool.is(either, 1) {
            first.path.push(either);
        }
        for (object, cells) in &mut first.memory {
            let others = second.memory.remove(object).unwrap_or_default();
            if !Rc::ptr_eq(cells, &others) {
                *cells = Rc::new(self.merge_cells(condition, cells, &others));
            }
        }
        for (object, cells) in second.memory {
            first.memory.insert(object, Rc::new(self.fade_cells(&cells)));
        }
        condition
    }

    /// A cell stays known only if both sides have it.
    fn merge_cells(&mut self, condition: Term, first: &Cells<'t>, second: &Cells<'t>) -> Cells<'t> {
        let mut merged = Cells::new();
        for (&offset, cell) in first {
            match second.get(&offset) {
                Some(other) if other.size == cell.size => {
                    let value = self.choose(condition, &cell.value, &other.value);
                    merged.insert(offset, Cell { size: cell.size, value });
                }
                _ => merged.extend(self.fade_cell(cell).map(|cell| (offset, cell))),
            }
        }
        for (&offset, cell) in second {
            let faded = if merged.contains_key(&offset) {
                if first[&offset].size == cell.size {
                    continue;
                }
                self.escape(&cell.value);
                None
            } else {
                self.fade_cell(cell)
            };
            let last = merged.range(..offset + cell.size).next_back();
            if last.is_none_or(|(start, other)| start + other.size <= offset) {
                merged.extend(faded.map(|cell| (offset, cell)));
            }
        }
        merged
    }

    /// What is left of a cell that may have been overwritten. An address may still be there, so it
    /// escapes.
    fn fade_cell(&mut self, cell: &Cell<'t>) -> Option<Cell<'t>> {
        self.escape(&cell.value);
        let faded = self.untracked(cell).or_else(|| self.fade(cell.value.term()?))?;
        Some(Cell { size: cell.size, value: Value::Bits(faded) })
    }

    pub fn fade_cells(&mut self, cells: &Cells<'t>) -> Cells<'t> {
        let mut faded = Cells::new();
        for (&offset, cell) in cells {
            let is_kept = self.tensors.keeps(cell.value.term());
            let left = if is_kept { Some(cell.clone()) } else { self.fade_cell(cell) };
            faded.extend(left.map(|cell| (offset, cell)));
        }
        faded
    }
}
