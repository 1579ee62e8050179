//! The instructions whose results depend on their operands alone.
//!
//! Moves, and the common ones on integers and predicates, are exact. Any other is an inexact
//! function of its operands.

use super::machine::{Machine, sort};
use super::unknown;
use crate::front::llvm::Sign;
use crate::front::llvm::intrinsics::Integer;
use crate::front::llvm::intrinsics::ptx::{Format, Instruction, Operand};
use crate::front::llvm::lower::arithmetic::{Overflow, on_integers};
use crate::front::llvm::lower::builtins::integers;
use crate::front::llvm::lower::emitter::{Emitter, Symbol};
use crate::front::llvm::lower::stop::Step;
use crate::front::llvm::lower::thread::Thread;
use crate::front::llvm::lower::value::Scalar;
use crate::ir::{Op, Role, Sort, Term};

const PURE: &str = "abs add and bfe bfi bfind bmsk brev clz cnot copysign cos cvt div dp2a dp4a \
    ex2 fma fns lg2 lop3 mad mad24 max min mov mul mul24 neg not or popc prmt rcp rem rsqrt sad \
    selp set setp shf shl shr sin slct sqrt sub szext tanh testp vabsdiff vabsdiff2 vabsdiff4 vadd \
    vadd2 vadd4 vavrg2 vavrg4 vmad vmax vmax2 vmax4 vmin vmin2 vmin4 vset vset2 vset4 vshl vshr \
    vsub vsub2 vsub4 xor";

pub(super) fn compute(machine: &mut Machine, it: &Instruction) -> Step<()> {
    let words = it.words();
    let is_known = words[0] == "cvta" || PURE.split(' ').any(|name| name == words[0]);
    let Some((result, sources)) = it.operands.split_first().filter(|_| is_known) else {
        return unknown(it);
    };
    let Some((format, name)) =
        words.split_last().and_then(|(ty, name)| Some((Format::named(ty)?, name)))
    else {
        return inexact(machine, it, result, sources);
    };
    let own = sort(format.bits);
    match (name, sources, format.sign) {
        (["mov"], [source], _) => return move_bits(machine, format, result, source),
        // A pointer is the same in every state space.
        (["cvta", ..], [source], _) => {
            let address = machine.scalar(source, own)?;
            machine.write(result, address);
        }
        (["selp"], [a, b, condition], _) => {
            let (a, b) = (machine.scalar(a, own)?, machine.scalar(b, own)?);
            let condition = machine.predicate(condition);
            let chosen = machine.thread.choose(condition, &a, &b);
            machine.write(result, chosen);
        }
        (["cvt", to], [source], Some(sign))
            if let Some(Format { bits, sign: Some(to_sign) }) = Format::named(to) =>
        {
            let source = machine.term(source, own)?;
            let Thread { ir, points_to, .. } = machine.thread;
            let converted = ir.fit_as(source, sort(bits), sign);
            points_to.note_resized(ir, source, converted);
            machine.write_extended(result, converted, to_sign);
        }
        (["setp", test, logic @ ..], [a, b, third @ ..], Some(sign)) => {
            let (a, b) = (machine.term(a, own)?, machine.term(b, own)?);
            let third: Vec<Term> = third.iter().map(|it| machine.predicate(it)).collect();
            let ir = &mut machine.thread.ir;
            let Some(holds) = compare(ir, test, sign, a, b) else { return unknown(it) };
            let fails = ir.terms.not(holds);
            let (first, second) = result.results();
            for (result, outcome) in std::iter::once((first, holds)).chain(second.zip(Some(fails)))
            {
                let outcome = match (logic, &third[..]) {
                    ([], []) => Some(outcome),
                    ([logic], &[c]) => on_predicates(&mut machine.thread.ir, logic, &[outcome, c]),
                    _ => None,
                };
                let Some(outcome) = outcome else { return unknown(it) };
                machine.write_term(result, outcome);
            }
        }
        ([logic], _, _) if own == Sort::Bool => {
            let inputs: Vec<Term> = sources.iter().map(|it| machine.predicate(it)).collect();
            let Some(value) = on_predicates(&mut machine.thread.ir, logic, &inputs) else {
                return unknown(it);
            };
            machine.write_term(result, value);
        }
        (_, _, Some(sign)) if let Some(value) = integer(machine, name, own, sign, sources)? => {
            machine.write_term(result, value);
        }
        _ => return inexact(machine, it, result, sources),
    }
    Ok(())
}

/// `mov`, which also packs a vector into a register, and unpacks it.
fn move_bits(machine: &mut Machine, format: Format, to: &Operand, from: &Operand) -> Step<()> {
    let share = |vector: &Operand| {
        let count = vector.elements().len() as u32;
        (format.bits.is_multiple_of(8 * count)).then_some(format.bits / count)
    };
    match (to, from) {
        (Operand::Vector(pieces), _) if let Some(bits) = share(to) => {
            let whole = machine.term(from, Sort::Bv(format.bits))?;
            for (position, piece) in (0..).zip(pieces) {
                let value = machine.thread.ir.terms.extract(whole, position * bits, bits);
                machine.write_term(piece, value);
            }
        }
        (_, Operand::Vector(pieces)) if let Some(bits) = share(from) => {
            let pieces = pieces.iter().map(|piece| machine.term(piece, Sort::Bv(bits)));
            let pieces = pieces.collect::<Step<Vec<Term>>>()?;
            let whole = machine.thread.ir.concatenate(pieces).expect("a vector is not empty");
            machine.write_term(to, whole);
        }
        _ => {
            let value = machine.scalar(from, sort(format.bits))?;
            machine.write(to, value);
        }
    }
    Ok(())
}

fn compare(ir: &mut Emitter, test: &str, sign: Sign, a: Term, b: Term) -> Option<Term> {
    let sign = if matches!(test, "lo" | "ls" | "hi" | "hs") { Sign::Unsigned } else { sign };
    let holds = match test {
        "eq" | "ne" => ir.terms.eq(a, b),
        _ if ir.terms.sort(a) == Sort::Bool => return None,
        "lt" | "lo" | "ge" | "hs" => ir.less(sign, a, b),
        "gt" | "hi" | "le" | "ls" => ir.less(sign, b, a),
        _ => return None,
    };
    Some(if matches!(test, "ne" | "ge" | "hs" | "le" | "ls") { ir.terms.not(holds) } else { holds })
}

fn on_predicates(ir: &mut Emitter, name: &str, inputs: &[Term]) -> Option<Term> {
    Some(match (name, inputs) {
        ("not", &[a]) => ir.terms.not(a),
        ("and", &[a, b]) => ir.terms.and(a, b),
        ("or", &[a, b]) => ir.terms.or(a, b),
        ("xor", &[a, b]) => {
            let are_equal = ir.terms.eq(a, b);
            ir.terms.not(are_equal)
        }
        _ => return None,
    })
}

/// The result of an instruction on integers of the sort `own`, if we compute it.
fn integer(
    machine: &mut Machine,
    name: &[&str],
    own: Sort,
    sign: Sign,
    sources: &[Operand],
) -> Step<Option<Term>> {
    if own == Sort::Bool {
        return Ok(None);
    }
    let wide = Sort::Bv(2 * own.width());
    let mut inputs = Vec::new();
    for (position, source) in sources.iter().enumerate() {
        let sort = match (name, position) {
            (["shl" | "shr"], 1) | (["bfe"], 1..) => Sort::Bv(32),
            (["mad", "wide"], 2) => wide,
            _ => own,
        };
        inputs.push(machine.term(source, sort)?);
    }
    let thread = &mut *machine.thread;
    let by_sign = |signed, unsigned| if sign.is_signed() { signed } else { unsigned };
    let function = match (name, &inputs[..]) {
        (["min"], [_, _]) => Some(Integer::Min),
        (["max"], [_, _]) => Some(Integer::Max),
        (["abs"], [_]) => Some(Integer::Abs),
        (["popc"], [_]) => Some(Integer::PopCount),
        (["clz"], [_]) => Some(Integer::LeadingZeros),
        (["brev"], [_]) => Some(Integer::Reverse(1)),
        (["mul", "hi"], [_, _]) | (["mad", "hi"], [_, _, _]) => Some(Integer::MulHigh),
        _ => None,
    };
    if let Some(function) = function {
        return integers::compute(thread, function, sign, &inputs).map(Some);
    }
    let Thread { ir, points_to, .. } = thread;
    let mut binary =
        |ir: &mut Emitter, op, a, b| on_integers(ir, points_to, op, Overflow::Wraps, a, b);
    Ok(Some(match (name, &inputs[..]) {
        (["add"] | ["add", "cc"], &[a, b]) => binary(ir, Op::Add, a, b),
        (["sub"] | ["sub", "cc"], &[a, b]) => binary(ir, Op::Sub, a, b),
        (["div"], &[a, b]) => binary(ir, by_sign(Op::SignedDiv, Op::Div), a, b),
        // What a negative operand gives depends on the machine.
        (["rem"], &[a, b]) if !sign.is_signed() => binary(ir, Op::Rem, a, b),
        (["and"], &[a, b]) => binary(ir, Op::BitAnd, a, b),
        (["or"], &[a, b]) => binary(ir, Op::BitOr, a, b),
        (["xor"], &[a, b]) => binary(ir, Op::BitXor, a, b),
        (["mul", half @ ("lo" | "wide")], &[a, b, ref addend @ ..])
        | (["mad", half @ ("lo" | "wide")], &[a, b, ref addend @ ..]) => {
            let sort = if *half == "wide" { wide } else { own };
            let [a, b] = [a, b].map(|factor| ir.fit_as(factor, sort, sign));
            let product = binary(ir, Op::Mul, a, b);
            match (name[0], addend) {
                ("mul", []) => product,
                ("mad", &[addend]) => binary(ir, Op::Add, product, addend),
                _ => return Ok(None),
            }
        }
        (["neg"], &[a]) => {
            let zero = ir.like(a, 0);
            ir.terms.binary(Op::Sub, zero, a)
        }
        (["not"], &[a]) => {
            let ones = ir.like(a, -1);
            ir.terms.binary(Op::BitXor, a, ones)
        }
        (["shl"], &[a, amount]) => shift(ir, Op::Shl, a, amount),
        (["shr"], &[a, amount]) => shift(ir, by_sign(Op::SignedShr, Op::Shr), a, amount),
        (["bfe"], &[a, start, length]) if !sign.is_signed() => {
            let [start, length] = [start, length].map(|term| ir.terms.extract(term, 0, 8));
            let (field, one) = (shift(ir, Op::Shr, a, start), ir.like(a, 1));
            let past = shift(ir, Op::Shl, one, length);
            let mask = ir.terms.offset(past, -1);
            ir.terms.binary(Op::BitAnd, field, mask)
        }
        _ => return Ok(None),
    }))
}

/// To shift by more than the width is to shift by the width, in PTX as in the IR.
fn shift(ir: &mut Emitter, op: Op, value: Term, mut amount: Term) -> Term {
    if ir.width(amount) > ir.width(value) {
        let width = ir.like(amount, ir.width(value));
        amount = ir.min(Sign::Unsigned, amount, width);
    }
    let amount = ir.fit(amount, ir.terms.sort(value));
    ir.terms.binary(op, value, amount)
}

fn inexact(
    machine: &mut Machine,
    it: &Instruction,
    results: &Operand,
    sources: &[Operand],
) -> Step<()> {
    let mut inputs = Vec::new();
    for source in sources.iter().flat_map(Operand::elements) {
        let sort = machine.sort_of(source).unwrap_or(Sort::Bv(64));
        inputs.push(machine.term(source, sort)?);
    }
    let Some(sort) = machine.sort_of(results) else {
        machine.write_guess(results);
        return Ok(());
    };
    let symbol = Symbol::described(&it.opcode, Role::Inexact);
    let value = machine.thread.ir.apply_symbol(symbol, &inputs, sort);
    machine.write(results, Scalar::Bits(value));
    Ok(())
}
