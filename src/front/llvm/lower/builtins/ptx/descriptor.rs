//! Decodes the descriptor that tells `wgmma` where a matrix lies in shared memory.
//!
//! Code builds one from an address with masks, shifts and ors, and moves it on by adding to it. We
//! take each field back out of that term:
//!
//! ```text
//! (((a & 0x3ffff) >> 4) | 64 << 32) + 2 * k      starts 32 * k bytes past `a`, with a stride of 1024
//! ```
//!
//! Why it is sound: [`Slicer::bits`] keeps the value of the bits that it is asked for. The start is
//! accepted only as exactly the bits 4 to 17 of a shared address, and the other fields only as
//! constants. What is added must fit the start's field, or the thread meets `Unsupported`. That the
//! sum stays in the address's object is taken on trust, as for any pointer.

use crate::front::llvm::lower::merge::join;
use crate::front::llvm::lower::stop::{Step, unsupported};
use crate::front::llvm::lower::thread::Thread;
use crate::front::llvm::lower::value::{MemoryId, Scalar};
use crate::ir::{Op, Sort, Term};

/// The start and both strides count units of 16 bytes, in fields of this width.
const UNIT_BITS: u32 = 4;
const FIELD_BITS: u32 = 14;

/// The lowest bit of each field but the start.
const LEADING: u32 = 16;
const STRIDE: u32 = 32;
const BASE_OFFSET: u32 = 49;
const SWIZZLE: u32 = 62;

/// How many steps the search through one descriptor may take.
const MAX_STEPS: u32 = 4096;

/// All sizes are in bytes.
#[derive(Clone, Copy)]
pub(super) struct Descriptor {
    pub memory: MemoryId,
    /// An integer: the offset in that memory.
    pub start: Term,
    pub leading: u64,
    pub stride: u64,
    /// The width of the swizzle, or 16 if there is none.
    pub line: u64,
    /// Its base offset is zero, so the swizzle's pattern starts at an aligned address.
    pub is_canonical: bool,
}

impl Descriptor {
    pub fn decode(thread: &mut Thread, term: Term) -> Step<Descriptor> {
        let mut slicer = Slicer { thread, steps: 0, addends: Vec::new() };
        let Some(mut descriptor) = slicer.fields(term) else {
            return unsupported(
                "a matrix descriptor that is not a shared address with constant strides",
            );
        };
        let ir = &mut slicer.thread.ir;
        let mut units = ir.terms.int(0);
        for addend in slicer.addends {
            let addend = ir.terms.as_unsigned(addend);
            units = ir.terms.binary(Op::Add, units, addend);
        }
        let (unit, limit) = (ir.terms.int(1 << UNIT_BITS), ir.terms.int(1 << FIELD_BITS));
        let bytes = ir.terms.binary(Op::Mul, units, unit);
        descriptor.start = ir.terms.binary(Op::Add, descriptor.start, bytes);
        let overflows = ir.terms.at_most(Op::Less, limit, units);
        if let Some(arm) = thread.fork(overflows) {
            let others = thread.switch_path(arm);
            thread
                .ir
                .tolerate(unsupported::<()>("a sum that overflows a matrix descriptor's start"))?;
            let done = thread.take_path();
            join(thread, vec![done, others]);
        }
        Ok(descriptor)
    }
}

struct Slicer<'a, 'm, 't> {
    thread: &'a mut Thread<'m, 't>,
    steps: u32,
    /// What was added to the start's field.
    addends: Vec<Term>,
}

impl Slicer<'_, '_, '_> {
    /// The descriptor before anything was added to it.
    fn fields(&mut self, term: Term) -> Option<Descriptor> {
        let term = self.without_addends(term)?;
        let start = self.bits(term, 0, FIELD_BITS)?;
        let [address] = self.thread.ir.terms.parts(start, Op::Extract(UNIT_BITS))?;
        let memory = self.thread.points_to.shared_memory(address)?;
        let start = self.thread.pointer(&Scalar::Bits(address)).offset;
        // The two spare bits take the carry of a sum.
        let spare = self.constant(term, FIELD_BITS, LEADING - FIELD_BITS)?;
        (spare == 0).then_some(Descriptor {
            memory,
            start,
            leading: self.constant(term, LEADING, FIELD_BITS)? << UNIT_BITS,
            stride: self.constant(term, STRIDE, FIELD_BITS)? << UNIT_BITS,
            line: [16, 128, 64, 32][self.constant(term, SWIZZLE, 2)? as usize],
            is_canonical: self.constant(term, BASE_OFFSET, 3)? == 0,
        })
    }

    fn constant(&mut self, term: Term, low: u32, width: u32) -> Option<u64> {
        let bits = self.bits(term, low, width)?;
        self.thread.ir.known(bits)
    }

    /// What a term stands for, with its operands. `None` once the search has gone on too long.
    fn open(&mut self, term: Term) -> Option<(Term, Op, Vec<Term>)> {
        self.steps += 1;
        let (term, terms) = (self.thread.points_to.definition(term), &self.thread.ir.terms);
        (self.steps < MAX_STEPS).then(|| (term, terms.op(term), terms.operands(term).to_vec()))
    }

    fn has_address(&mut self, term: Term) -> bool {
        self.thread.points_to.shared_memory(term).is_some()
            || self.open(term).is_some_and(|(_, _, operands)| {
                stacker::maybe_grow(1 << 16, 1 << 20, || {
                    operands.iter().any(|&it| self.has_address(it))
                })
            })
    }

    /// Takes out the sums that move the start, under the operations that leave its field in place.
    /// A constant that is added to the other fields stays.
    fn without_addends(&mut self, term: Term) -> Option<Term> {
        if self.thread.points_to.is_address(term) {
            return Some(term);
        }
        let (term, op, mut operands) = self.open(term)?;
        let terms = &self.thread.ir.terms;
        let low_bits = |term| terms.value(term).map(|value| value & ((1_u32 << LEADING) - 1));
        let inner = match (op, &operands[..]) {
            (Op::ZeroExtend | Op::Extract(0), _) => 0,
            (Op::Concat, &[_, low]) if terms.sort(low).width() >= LEADING => 1,
            (Op::BitOr | Op::Add, &[_, constant]) if low_bits(constant) == Some(0) => 0,
            (Op::Add, &[a, b]) => {
                let (own, addend) = match (self.has_address(a), self.has_address(b)) {
                    (true, false) => (a, b),
                    (false, true) => (b, a),
                    _ => return None,
                };
                let ir = &mut self.thread.ir;
                let upper = ir.known(addend).map_or(0, |value| value >> LEADING << LEADING);
                let upper = ir.like(addend, upper);
                self.addends.push(ir.terms.binary(Op::Sub, addend, upper));
                let own = stacker::maybe_grow(1 << 16, 1 << 20, || self.without_addends(own))?;
                return Some(self.thread.ir.terms.binary(Op::Add, own, upper));
            }
            _ => return Some(term),
        };
        let (sort, inside) = (terms.sort(term), operands[inner]);
        if sort.width() < LEADING {
            return Some(term);
        }
        operands[inner] = stacker::maybe_grow(1 << 16, 1 << 20, || self.without_addends(inside))?;
        Some(self.thread.ir.terms.make(op, sort, &operands))
    }

    /// `width` bits of a term from `low` up, as if it had zeros above its own.
    fn bits(&mut self, term: Term, low: u32, width: u32) -> Option<Term> {
        let mut own = self.thread.ir.width(term);
        let is_address = self.thread.points_to.shared_memory(term).is_some();
        // Outside a cluster, a shared address of 32 bits has no more than the descriptor keeps.
        if is_address && own == 32 && self.thread.launch.cluster().is_none_or(|it| it == [1; 3]) {
            own = UNIT_BITS + FIELD_BITS;
        }
        if low >= own {
            return Some(self.thread.ir.terms.constant(Sort::Bv(width), 0));
        }
        let within = width.min(own - low);
        let bits = if is_address {
            self.thread.ir.terms.extract(term, low, within)
        } else {
            stacker::maybe_grow(1 << 16, 1 << 20, || self.bits_within(term, low, within))?
        };
        Some(self.thread.ir.terms.resize_unsigned(bits, width))
    }

    fn bits_within(&mut self, term: Term, low: u32, width: u32) -> Option<Term> {
        let (term, op, operands) = self.open(term)?;
        let ir = &mut self.thread.ir;
        let constant = operands.get(1).and_then(|&it| ir.known(it));
        let amount = constant.and_then(|value| match op {
            Op::Shl | Op::Shr => (value < 64).then_some(value as u32),
            _ => value.is_power_of_two().then(|| value.trailing_zeros()),
        });
        match (op, &operands[..], amount) {
            (Op::ZeroExtend, &[a], _) => self.bits(a, low, width),
            (Op::Extract(from), &[a], _) => self.bits(a, from + low, width),
            (Op::Shr | Op::Div, &[a, _], Some(amount)) => self.bits(a, low + amount, width),
            (Op::Shl | Op::Mul, &[a, _], Some(amount)) => {
                let zeros = ir.terms.constant(Sort::Bv(amount.max(1)), 0);
                self.joined(a, zeros, amount, low, width)
            }
            (Op::Concat, &[high, rest], _) => {
                let boundary = ir.width(rest);
                self.joined(high, rest, boundary, low, width)
            }
            (Op::BitAnd | Op::BitOr | Op::BitXor, &[a, b], _) => {
                let (a, b) = (self.bits(a, low, width)?, self.bits(b, low, width)?);
                Some(self.thread.ir.terms.binary(op, a, b))
            }
            (Op::Add, &[a, b], _) if self.has_no_carry(a, b, low)? => {
                let (a, b) = (self.bits(a, low, width)?, self.bits(b, low, width)?);
                Some(self.thread.ir.terms.binary(op, a, b))
            }
            _ => Some(self.thread.ir.terms.extract(term, low, width)),
        }
    }

    /// Whether a sum carries nothing into this bit, since its operands share no bit below it.
    fn has_no_carry(&mut self, a: Term, b: Term, bit: u32) -> Option<bool> {
        if bit == 0 {
            return Some(true);
        }
        let (a, b) = (self.bits(a, 0, bit)?, self.bits(b, 0, bit)?);
        let terms = &self.thread.ir.terms;
        let is_disjoint = self.thread.points_to.possible_ones(terms, a)
            & self.thread.points_to.possible_ones(terms, b)
            == 0;
        Some(is_disjoint)
    }

    /// Some bits of `high` above the `boundary` lowest bits of `rest`.
    fn joined(
        &mut self,
        high: Term,
        rest: Term,
        boundary: u32,
        low: u32,
        width: u32,
    ) -> Option<Term> {
        if low >= boundary {
            return self.bits(high, low - boundary, width);
        }
        let below = width.min(boundary - low);
        let lower = self.bits(rest, low, below)?;
        if below == width {
            return Some(lower);
        }
        let upper = self.bits(high, 0, width - below)?;
        Some(self.thread.ir.terms.binary(Op::Concat, upper, lower))
    }
}
