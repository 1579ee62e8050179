//! Finds the operands whose values depend on the order in which they are evaluated.
//!
//! C++ leaves that order open. Clang takes arguments from the left, and GCC from the right:
//!
//! ```text
//! run(next(), next());      both arguments are unknown, and so is what `next` changes
//! ```
//!
//! Unoptimised code evaluates each operand in one piece. So the accesses that led to a register are
//! one range of a log of all accesses, its *footprint*.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::memory::{Object, Offset, Source, State, Value, World};
use super::walk::{Frame, Walk};
use crate::front::llvm::parse::{Instruction, Operand, Operation, Register};
use crate::ir::Sort;

#[derive(Clone, Copy, Debug)]
pub(super) struct Access<'t> {
    object: Object<'t>,
    offset: Offset,
    is_write: bool,
}

/// For the registers of one frame.
#[derive(Default)]
pub(super) struct Footprints {
    /// That of a temporary's address is for what the temporary holds.
    ranges: FxHashMap<Register, Range<usize>>,
    last_loaded: Option<Register>,
}

impl Footprints {
    fn extend(&mut self, register: Register, more: Range<usize>) {
        if !more.is_empty() {
            let known = self.ranges.entry(register).or_insert(more.clone());
            *known = known.start.min(more.start)..known.end.max(more.end);
        }
    }
}

fn operands<'a, 't>(operation: &'a Operation<'t>) -> Vec<&'a Operand<'t>> {
    match operation {
        Operation::Load { pointer: only, .. }
        | Operation::Cast { value: only, .. }
        | Operation::ExtractValue { aggregate: only, .. } => vec![only],
        Operation::Store { value: first, pointer: second, .. }
        | Operation::Binary { left: first, right: second, .. }
        | Operation::Compare { left: first, right: second, .. } => vec![first, second],
        Operation::Select { condition, then, otherwise } => vec![condition, then, otherwise],
        Operation::Address { base, indices, .. } => indices.iter().chain([base]).collect(),
        Operation::Phi(inputs) => inputs.iter().map(|(_, input)| input).collect(),
        Operation::Call(call) => call.arguments.iter().collect(),
        _ => Vec::new(),
    }
}

impl<'t> World<'t> {
    pub fn note_read(&mut self, pointer: &Value<'t>) {
        let access =
            self.locate(pointer).map(|(object, offset)| Access { object, offset, is_write: false });
        self.accesses.extend(access);
    }

    pub fn note_write(&mut self, pointer: &Value<'t>) {
        let access =
            self.locate(pointer).map(|(object, offset)| Access { object, offset, is_write: true });
        self.accesses.extend(access);
    }

    /// The objects that one range of the log writes and the other accesses.
    fn conflicts(&self, writer: &Range<usize>, other: &Range<usize>) -> Vec<Object<'t>> {
        let only_in = |own: &Range<usize>, not: &Range<usize>| {
            Vec::from_iter(own.clone().filter(|at| !not.contains(at)).map(|at| self.accesses[at]))
        };
        let mut written = FxHashMap::<Object, Vec<Offset>>::default();
        for write in only_in(writer, other).into_iter().filter(|it| it.is_write) {
            written.entry(write.object).or_default().push(write.offset);
        }
        let may_meet = |a: Offset, b: Offset| {
            a == b || !matches!((a, b), (Offset::Constant(_), Offset::Constant(_)))
        };
        let mut found = if written.is_empty() { Vec::new() } else { only_in(other, writer) };
        found.retain(|it| {
            written.get(&it.object).is_some_and(|all| all.iter().any(|&at| may_meet(at, it.offset)))
        });
        found.into_iter().map(|it| it.object).collect()
    }
}

impl<'t> Frame<'_, 't> {
    /// The slot of the compiler's own that an operand points into.
    fn temporary(&self, operand: &Operand) -> Option<Register> {
        let Some(Value::Address { object: Object::Local(frame, slot), .. }) =
            self.values[operand.register()?]
        else {
            return None;
        };
        let is_temporary = |name: &str| name.contains(".tmp") || name.contains("coerce");
        (frame == self.id && is_temporary(self.body.registers[slot])).then_some(slot)
    }

    fn footprint(&self, operand: &Operand) -> Option<Range<usize>> {
        self.footprints.ranges.get(&self.temporary(operand).or(operand.register())?).cloned()
    }

    /// The objects that were accessed to compute some operands.
    pub fn objects_behind(&self, operands: &[Operand], world: &World<'t>) -> Vec<Object<'t>> {
        let ranges = operands.iter().filter_map(|it| self.footprint(it));
        ranges.flatten().map(|at| world.accesses[at].object).collect()
    }

    /// `own` is the range of the log that the instruction itself has added.
    pub fn note_footprint(&mut self, instruction: &Instruction<'t>, mut own: Range<usize>) {
        let (operation, mut filled) = (&instruction.operation, None);
        let used = operands(operation);
        match (operation, &used[..]) {
            (Operation::Load { .. }, [from]) => {
                self.footprints.last_loaded = instruction.result;
                // One load of `this` serves the whole function.
                let is_this =
                    from.register().is_some_and(|it| self.body.registers[it] == "this.addr");
                if is_this || self.temporary(from).is_some() {
                    own = 0..0;
                }
            }
            (Operation::Store { .. }, [value, to]) => {
                filled = self.temporary(to);
                // The value of `i++` is the register that was loaded, and that of `++i` the one stored.
                for register in value.register().into_iter().chain(self.footprints.last_loaded) {
                    if self.footprints.ranges.get(&register).is_some_and(|it| it.end == own.start) {
                        self.footprints.extend(register, own.clone());
                    }
                }
            }
            (Operation::Call(call), [first, rest @ ..]) => {
                filled = self.temporary(first);
                let is_copy = call.callee.global().is_some_and(|it| it.starts_with("llvm.memcpy"));
                if is_copy && rest.first().is_some_and(|from| self.temporary(from).is_some()) {
                    own = 0..0;
                }
            }
            _ => {}
        }
        let parts: Vec<_> = used.iter().filter_map(|it| self.footprint(it)).chain([own]).collect();
        for register in instruction.result.into_iter().chain(filled) {
            for part in &parts {
                self.footprints.extend(register, part.clone());
            }
        }
    }
}

impl<'m, 't> Walk<'m, 't> {
    /// Makes unknown the operands whose order matters, and what they both access.
    pub fn allow_any_order(
        &mut self,
        frame: &mut Frame<'m, 't>,
        state: &mut State<'t>,
        operation: &Operation<'t>,
    ) {
        if !matches!(
            operation,
            Operation::Call(_) | Operation::Binary { .. } | Operation::Compare { .. }
        ) {
            return;
        }
        let used: Vec<_> = operands(operation)
            .into_iter()
            .filter_map(|it| Some((it, frame.footprint(it)?)))
            .collect();
        let (mut objects, mut unordered) = (Vec::new(), FxHashSet::default());
        for (first, (_, writer)) in used.iter().enumerate() {
            for (second, (_, other)) in used.iter().enumerate().filter(|&(at, _)| at != first) {
                let found = self.world.conflicts(writer, other);
                unordered.extend([first, second].into_iter().filter(|_| !found.is_empty()));
                objects.extend(found);
            }
        }
        for (_, &(operand, _)) in used.iter().enumerate().filter(|(at, _)| unordered.contains(at)) {
            let temporary = frame.temporary(operand);
            objects.extend(temporary.map(|slot| Object::Local(frame.id, slot)));
            let Some(register) = operand.register() else { continue };
            frame.values[register] = match frame.values[register].take() {
                Some(Value::Bits(it)) if self.world.may_be_pointer(it) => {
                    Some(Value::Bits(self.world.anywhere_in_buffer(it)))
                }
                Some(Value::Bits(it)) => Some(Value::Bits(self.world.unknown(
                    self.world.pool.sort(it),
                    "",
                    Source::Unread,
                ))),
                Some(Value::Address { object, .. }) if temporary.is_none() => {
                    let anywhere = self.world.unknown(Sort::Int, "", Source::Unread);
                    Some(Value::Address { object, offset: Offset::Variable(anywhere) })
                }
                other => other,
            };
        }
        for object in objects {
            self.world.note_overwritten(object);
            self.world.forget(state, object);
        }
    }
}
