//! The matrix instructions that touch shared memory.

use super::copies::drain;
use super::descriptor::Descriptor;
use super::machine::Machine;
use super::unknown;
use super::warp::converge;
use crate::front::llvm::intrinsics::ptx::{Instruction, Operand};
use crate::front::llvm::lower::access::{load, store};
use crate::front::llvm::lower::merge::join;
use crate::front::llvm::lower::stop::{Step, unsupported};
use crate::front::llvm::lower::thread::Thread;
use crate::front::llvm::lower::value::Scalar;
use crate::front::llvm::parse::Type;
use crate::ir::{Action, Assumption, Completion, Extent, Op, Queue, Sort, Term, Transfer};

/// A *core matrix* has this many rows, of this many bytes.
const CORE_ROWS: u64 = 8;
const ROW_BYTES: u64 = 16;

/// Each dense `wgmma` takes this many bytes along K, whatever its types.
const K_BYTES: u64 = 32;

/// The rows of the operand A, and how many of them belong to each warp.
const A_ROWS: u64 = 64;
const WARP_ROWS: u64 = 16;

/// `ldmatrix` and `stmatrix`. Eight lanes for each matrix give the address of a row, whose data the
/// warp shares out. The access counts as that lane's.
pub(super) fn rows(machine: &mut Machine, it: &Instruction) -> Step<()> {
    let is_known =
        it.has_only("ldmatrix stmatrix sync aligned m8n8 x1 x2 x4 trans shared shared::cta b16");
    let matrices = it.words().iter().find_map(|word| word.strip_prefix('x')?.parse::<u64>().ok());
    let (Some(matrices), [first, second], true) = (matrices, &it.operands[..], is_known) else {
        return unknown(it);
    };
    let is_load = it.has("ldmatrix");
    let row = machine.pointer(if is_load { second } else { first })?;
    let ty = Type::Int(8 * ROW_BYTES as u32);
    let value = Scalar::Bits(machine.guess(Sort::Bv(ty.bits())));
    let thread = &mut *machine.thread;
    converge(thread);
    thread.ir.trust(Assumption::RowsBelongToTheirLanes);
    let gives_row = if CORE_ROWS * matrices >= thread.launch.warp_width().into() {
        thread.ir.terms.bool(true)
    } else {
        let lane = thread.launch.lane(&mut thread.ir);
        let rows = thread.ir.like(lane, CORE_ROWS * matrices);
        thread.ir.terms.less(lane, rows)
    };
    if let Some(giving) = thread.fork(gives_row) {
        let idle = thread.switch_path(giving);
        let result = if is_load {
            load(thread, &row, &ty).map(drop)
        } else {
            store(thread, &row, &ty, &[value])
        };
        thread.ir.tolerate(result)?;
        let giving = thread.take_path();
        join(thread, vec![giving, idle]);
    }
    if is_load {
        machine.write_guess(first);
    }
    Ok(())
}

/// `wgmma`.
pub(super) fn of_warpgroup(machine: &mut Machine, it: &Instruction) -> Step<()> {
    converge(machine.thread);
    match (&it.words()[1..], &it.operands[..]) {
        // It orders only registers.
        (["fence", "sync", "aligned"], []) => {}
        (["commit_group", "sync", "aligned"], []) => {
            machine.thread.ir.emit(Action::Commit(Queue::Matrices))
        }
        (["wait_group", "sync", "aligned"], [pending]) => {
            drain(machine, Queue::Matrices, pending, false)?
        }
        (["mma_async", "sync", "aligned", shape, ..], [results, a, b, options @ ..])
            if !it.has("sp") =>
        {
            let columns = shape.strip_prefix("m64n").and_then(|rest| rest.split_once('k'));
            let columns = columns.and_then(|(n, _)| n.parse::<u16>().ok()).map(u64::from);
            let Some(columns) = columns.filter(|&it| it > 0 && it.is_multiple_of(CORE_ROWS)) else {
                return unknown(it);
            };
            // Only types of 16 bits can be transposed. Those flags come after the three scales.
            let mut flags = options.iter().skip(3);
            if !matches!(a, Operand::Vector(_)) {
                read_operand(machine, a, flags.next(), A_ROWS, true)?;
            }
            read_operand(machine, b, flags.next(), columns, false)?;
            machine.write_guess(results);
        }
        _ => return unknown(it),
    }
    Ok(())
}

/// Starts the read of a matrix with `rows` along M or N. If they are `shared_out`, a warp need only
/// read its own.
fn read_operand(
    machine: &mut Machine,
    descriptor: &Operand,
    transposes: Option<&Operand>,
    rows: u64,
    shared_out: bool,
) -> Step<()> {
    let transposes = machine.word(transposes.unwrap_or(&Operand::Integer(0)))?;
    let Some(transposes) = machine.thread.ir.known(transposes) else {
        return unsupported("a `wgmma` that may or may not transpose");
    };
    let descriptor = machine.term(descriptor, Sort::Bv(64))?;
    let thread = &mut *machine.thread;
    let descriptor = Descriptor::decode(thread, descriptor)?;
    let matrix = Matrix { descriptor, rows, is_transposed: transposes != 0 };
    let source = Some(matrix.extent(thread, shared_out)?);
    let transfer =
        Transfer { source, target: None, completion: Completion::Queue(Queue::Matrices) };
    thread.ir.emit(Action::Transfer(Box::new(transfer)));
    Ok(())
}

/// An operand in shared memory.
///
/// It is made of *atoms* of eight lines, each as wide as the swizzle, or one row of a core matrix
/// if there is none. A line runs along K, or along M or N if the matrix is transposed. A swizzle
/// permutes the 16-byte pieces of each aligned line, so whole lines hold all that is read.
struct Matrix {
    descriptor: Descriptor,
    rows: u64,
    is_transposed: bool,
}

impl Matrix {
    fn is_swizzled(&self) -> bool {
        self.descriptor.line > ROW_BYTES
    }

    /// How far a row's first element is from the start, before any swizzle.
    fn row_offset(&self, row: u64) -> u64 {
        let Descriptor { line, leading, stride, .. } = self.descriptor;
        match (self.is_transposed, self.is_swizzled()) {
            (false, _) => row / CORE_ROWS * stride + row % CORE_ROWS * line,
            (true, false) => row / CORE_ROWS * stride + row % CORE_ROWS * 2,
            (true, true) => 2 * row / line * leading + 2 * row % line,
        }
    }

    /// The least run of whole lines that holds it.
    fn extent(&self, thread: &mut Thread, shared_out: bool) -> Step<Extent> {
        let Descriptor { memory, start, line, leading, stride, .. } = self.descriptor;
        let last_row = self.row_offset(self.rows - 1) / line * line;
        // How far the last line is from the first, and how many bytes of a line are used.
        let (last_line, used) = match (self.is_transposed, self.is_swizzled()) {
            (_, false) => {
                ((self.rows / CORE_ROWS - 1) * stride + leading + (CORE_ROWS - 1) * line, line)
            }
            (false, true) => (last_row, K_BYTES),
            (true, true) => (
                last_row + stride + (CORE_ROWS - 1) * line,
                (2 * self.rows).next_power_of_two().min(line),
            ),
        };
        let steps_by_leading = self.is_transposed && 2 * self.rows > line;
        let steps_by_stride = self.is_transposed || self.rows > CORE_ROWS;
        if (steps_by_stride && !stride.is_multiple_of(line))
            || (steps_by_leading && !leading.is_multiple_of(line))
        {
            return unsupported("a matrix descriptor whose strides are not whole lines");
        }
        let period = if self.is_swizzled() { CORE_ROWS * line } else { line };
        thread.points_to.align(&mut thread.ir, memory, period);
        let surely = Some(self.surely_read(thread, shared_out));
        let terms = &mut thread.ir.terms;
        let (zero, line_bytes, used) = (terms.int(0), terms.int(line), terms.int(used));
        let [within_line, within_used] =
            [line_bytes, used].map(|size| terms.binary(Op::Rem, start, size));
        let fits_line = terms.eq(within_used, zero);
        let spilled = terms.ite(fits_line, zero, line_bytes);
        let (start, bytes) =
            (terms.binary(Op::Sub, start, within_line), terms.offset(spilled, last_line + line));
        Ok(Extent { object: thread.objects.id(memory), start, bytes, surely })
    }

    /// The start and the size of the piece that holds the first element which this warp needs.
    fn surely_read(&self, thread: &mut Thread, shared_out: bool) -> [Term; 2] {
        let Descriptor { start, line, is_canonical, .. } = self.descriptor;
        let warp = thread.launch.warp(&mut thread.ir);
        let ir = &mut thread.ir;
        let mut offset = ir.terms.int(0);
        if shared_out {
            let warps = ir.like(warp, A_ROWS / WARP_ROWS);
            let position = ir.terms.binary(Op::Rem, warp, warps);
            for candidate in 1..A_ROWS / WARP_ROWS {
                let is_it = ir.equals(position, candidate);
                let then = ir.terms.int(self.row_offset(candidate * WARP_ROWS));
                offset = ir.terms.ite(is_it, then, offset);
            }
        }
        let mut piece = ir.terms.binary(Op::Add, start, offset);
        if self.is_swizzled() {
            // The bits of an address from the seventh up flip those from the fourth up.
            let plain = ir.terms.make(Op::FromInt, Sort::Bv(32), &[piece]);
            let (three, pieces) = (ir.like(plain, 3), ir.like(plain, line - ROW_BYTES));
            let lowered = ir.terms.binary(Op::Shr, plain, three);
            let flips = ir.terms.binary(Op::BitAnd, lowered, pieces);
            let swizzled = ir.terms.binary(Op::BitXor, plain, flips);
            piece = ir.terms.as_signed(swizzled);
        }
        [piece, ir.terms.int(if is_canonical { ROW_BYTES } else { 0 })]
    }
}
