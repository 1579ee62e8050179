//! The registers of one `asm` statement, and how an instruction reads and writes its operands.

use super::{special, unknown};
use crate::front::llvm::Sign;
use crate::front::llvm::intrinsics::ptx::{Instruction, Operand, Operator};
use crate::front::llvm::lower::emitter::Havoc;
use crate::front::llvm::lower::memories::Origin;
use crate::front::llvm::lower::slots::Part;
use crate::front::llvm::lower::stop::{Step, unsupported};
use crate::front::llvm::lower::thread::Thread;
use crate::front::llvm::lower::value::{MemoryId, Pointer, Range, Scalar};
use crate::ir::{Op, Sort, Term};

pub(super) struct Machine<'a, 'm, 't> {
    pub thread: &'a mut Thread<'m, 't>,
    /// That of each register, or 0 if we do not follow its value.
    widths: &'a [u32],
    slot: MemoryId,
}

/// The sort of a value with this many bits.
pub(super) fn sort(bits: u32) -> Sort {
    if bits <= 1 { Sort::Bool } else { Sort::Bv(bits) }
}

/// Registers.
impl<'a, 'm, 't> Machine<'a, 'm, 't> {
    pub fn new(thread: &'a mut Thread<'m, 't>, widths: &'a [u32]) -> Self {
        let slot = thread.points_to.memories.intern(Origin::Assembly);
        Machine { thread, widths, slot }
    }

    pub fn finish(self) {
        self.thread.slots.forget(self.slot);
    }

    /// The size of the cells means nothing, since each register always has the same one.
    pub fn part(&self, register: usize) -> Part {
        Part { slot: self.slot, range: Range::new(8 * register as u64, 8) }
    }

    pub fn sort(&self, register: usize) -> Sort {
        sort(self.widths[register])
    }

    /// One that was never set is a guess, since an earlier `asm` statement may have set it.
    pub fn get(&mut self, register: usize) -> Scalar {
        let held = self.thread.read_slot(self.part(register));
        held.unwrap_or_else(|| Scalar::Bits(self.guess(self.sort(register))))
    }

    pub fn put(&mut self, register: usize, value: Scalar) {
        let Thread { ir, points_to, .. } = self.thread;
        let is_whole =
            value.is_pointer() && self.widths[register] == points_to.memories.pointer_bits();
        let mut value = match value {
            _ if is_whole => value,
            Scalar::Bits(term) => {
                let fitted = ir.fit(term, sort(self.widths[register]));
                points_to.note_resized(ir, term, fitted);
                Scalar::Bits(fitted)
            }
            _ => Scalar::Bits(points_to.bits(ir, &value, sort(self.widths[register]))),
        };
        points_to.shorten(ir, &mut value);
        self.thread.write_slot(self.part(register), value);
    }

    pub fn guess(&mut self, sort: Sort) -> Term {
        self.thread.ir.havoc(sort, Havoc::Guess)
    }
}

/// Reading operands.
impl Machine<'_, '_, '_> {
    /// An operand of this sort, which may be a pointer.
    pub fn scalar(&mut self, operand: &Operand, sort: Sort) -> Step<Scalar> {
        let term = match *operand {
            Operand::Register(register) if self.widths[register] > 0 => match self.get(register) {
                Scalar::Bits(term) => term,
                pointer if self.sort(register) == sort => return Ok(pointer),
                pointer => self.thread.bits(&pointer, sort),
            },
            Operand::Integer(value) if sort == Sort::Bool => self.thread.ir.terms.bool(value != 0),
            Operand::Integer(value) => self.thread.ir.terms.constant(sort, value),
            Operand::Real(ref text) => self.thread.ir.inexact(text, &[], sort),
            Operand::Not(ref inner) if sort == Sort::Bool => {
                let inner = self.term(inner, sort)?;
                self.thread.ir.terms.not(inner)
            }
            Operand::Name(ref name) if let Some(value) = special::register(self.thread, name)? => {
                value
            }
            _ => self.guess(sort),
        };
        // Only an immediate can be narrower than its instruction, and that is signed.
        let Thread { ir, points_to, .. } = self.thread;
        let fitted = ir.fit_as(term, sort, Sign::signed_if(ir.width(term) > 0));
        points_to.note_resized(ir, term, fitted);
        Ok(Scalar::Bits(fitted))
    }

    pub fn term(&mut self, operand: &Operand, sort: Sort) -> Step<Term> {
        let scalar = self.scalar(operand, sort)?;
        Ok(self.thread.bits(&scalar, sort))
    }

    pub fn word(&mut self, operand: &Operand) -> Step<Term> {
        self.term(operand, Sort::Bv(32))
    }

    /// An operand of 32 or 64 bits as an unsigned integer.
    pub fn count(&mut self, operand: &Operand) -> Step<Term> {
        let width = self.sort_of(operand).map_or(0, Sort::width).max(32);
        let bits = self.term(operand, Sort::Bv(width))?;
        Ok(self.thread.ir.terms.as_unsigned(bits))
    }

    pub fn predicate(&mut self, operand: &Operand) -> Term {
        self.term(operand, Sort::Bool).unwrap_or_else(|_| self.guess(Sort::Bool))
    }

    /// The sort of an operand that is a register.
    pub fn sort_of(&self, operand: &Operand) -> Option<Sort> {
        match *operand {
            Operand::Register(register) if self.widths[register] > 0 => Some(self.sort(register)),
            _ => None,
        }
    }

    /// An address, with or without its brackets.
    pub fn pointer(&mut self, operand: &Operand) -> Step<Pointer> {
        match operand {
            Operand::Address(inside) if let [only] = &inside[..] => self.pointer(only),
            &Operand::Register(register) if self.widths[register] > 1 => {
                let scalar = self.get(register);
                Ok(self.thread.pointer(&scalar))
            }
            Operand::Binary(operator @ (Operator::Add | Operator::Sub), both) => {
                let (base, bytes) = (self.pointer(&both[0])?, self.word(&both[1])?);
                let terms = &mut self.thread.ir.terms;
                let op = if *operator == Operator::Add { Op::Add } else { Op::Sub };
                let bytes = terms.as_signed(bytes);
                Ok(Pointer { offset: terms.binary(op, base.offset, bytes), ..base })
            }
            _ => unsupported("an address in PTX that is in no register of its `asm` statement"),
        }
    }
}

/// Writing results.
impl Machine<'_, '_, '_> {
    /// A name that the statement does not declare gets nothing, since to read one gives a guess.
    pub fn write(&mut self, result: &Operand, value: Scalar) {
        match *result {
            Operand::Register(register) if self.widths[register] > 0 => self.put(register, value),
            _ => self.write_guess(result),
        }
    }

    pub fn write_term(&mut self, result: &Operand, term: Term) {
        self.write(result, Scalar::Bits(term));
    }

    /// A register may be wider than what is loaded or converted into it.
    pub fn write_extended(&mut self, result: &Operand, mut term: Term, sign: Sign) {
        if let Some(sort) = self.sort_of(result).filter(|_| sign.is_signed()) {
            term = self.thread.ir.fit_as(term, sort, sign);
        }
        self.write_term(result, term);
    }

    pub fn write_guess(&mut self, result: &Operand) {
        match result {
            &(Operand::Register(register) | Operand::Part(register)) => {
                let guess = self.guess(self.sort(register));
                self.put(register, Scalar::Bits(guess));
            }
            Operand::Vector(inner) => inner.iter().for_each(|it| self.write_guess(it)),
            Operand::Binary(_, both) => both.iter().for_each(|it| self.write_guess(it)),
            _ => {}
        }
    }

    pub fn guess_results(&mut self, instruction: &Instruction) -> Step<()> {
        let Some(results) = instruction.operands.first() else { return unknown(instruction) };
        self.write_guess(results);
        Ok(())
    }
}
