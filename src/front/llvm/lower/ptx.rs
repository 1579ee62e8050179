//! Inline PTX: code that only computes, and single instructions that touch memory or synchronise.

use std::sync::Arc;

use super::atomics::{Atomic, Change};
use super::builtins::{Invocation, is_in};
use super::emit::{Lowering, Step, Stop, malformed, unsupported};
use super::value::{Pointer, Scalar, Value, leaves, of_pointer, of_term};
use crate::front::llvm::parse::{Type, unescape};
use crate::ir::{Action, Check, CopyStep, Exit, Op, Scope, Sort, Term};

/// Their results depend on their operands alone.
const PURE: &str = "abs add and bfe bfi bfind bmsk brev clz cnot copysign cos cvt div dp2a dp4a ex2 fma fns lg2 lop3 mad \
    mad24 max min mov mul mul24 neg not or popc prmt rcp rem rsqrt sad selp set setp shf shl shr sin slct sqrt sub szext \
    tanh testp vabsdiff vabsdiff2 vabsdiff4 vadd vadd2 vadd4 vavrg2 vavrg4 vmad vmax vmax2 vmax4 vmin vmin2 vmin4 vset \
    vset2 vset4 vshl vshr vsub vsub2 vsub4 xor";

/// They access no memory, but their results depend on other threads or on the machine's state.
const IMPURE: &str = "activemask addc createpolicy cvta elect isspacep madc match mma movmatrix nanosleep prefetch \
    prefetchu redux shfl subc vote";

/// One instruction.
struct Statement<'a> {
    /// The opcode and its modifiers.
    words: Vec<&'a str>,
    operands: Vec<&'a str>,
    predicated: bool,
}

impl<'a> Statement<'a> {
    /// `None` for a declaration, or for nothing.
    fn parse(text: &'a str) -> Option<Statement<'a>> {
        let text = text.trim_matches(|c: char| c.is_whitespace() || "{}".contains(c));
        let predicated = text.starts_with('@');
        let text = if predicated {
            text.split_once(char::is_whitespace).map_or(text, |rest| rest.1.trim())
        } else {
            text
        };
        let (opcode, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let operands = rest
            .split([',', '{', '}'])
            .map(str::trim)
            .filter(|operand| !operand.is_empty())
            .collect();
        let is_code = !opcode.is_empty() && !opcode.starts_with(".reg");
        is_code.then(|| Statement { words: opcode.split('.').collect(), operands, predicated })
    }

    fn has(&self, modifiers: &str) -> bool {
        self.words.iter().any(|word| is_in(modifiers, word))
    }

    /// The type that it moves: its last modifier, with any `v2` or `v4`.
    fn data_type(&self) -> Option<Type> {
        let last = self.words.last()?;
        let bits =
            last.get(1..)?.parse().ok().filter(|bits| [8, 16, 32, 64, 128].contains(bits))?;
        let lane = if last.starts_with('f') { Type::Float(bits) } else { Type::Int(bits) };
        let lanes = self
            .words
            .iter()
            .find_map(|word| word.strip_prefix('v')?.parse().ok().filter(|n| (2..=8).contains(n)));
        Some(lanes.map_or(lane.clone(), |lanes| Type::Vector(lanes, Arc::new(lane))))
    }

    fn scope(&self) -> Scope {
        if self.has("cta cluster") { Scope::Group } else { Scope::Grid }
    }
}

/// The words of the `.reg` declarations in some code.
fn declared_registers(code: &str) -> Vec<&str> {
    let declarations =
        code.split(';').filter_map(|statement| Some(statement.split_once(".reg")?.1));
    declarations.flat_map(|names| names.split([',', ' ', '\t'])).collect()
}

/// Whether an operand may have another value in each thread, whatever the inputs: a special
/// register, a variable, or a register that other code has set.
fn comes_from_outside(operand: &str, declared: &[&str]) -> bool {
    let name = operand.trim_start_matches(['-', '!', '$']);
    name.contains('%')
        || !(name.starts_with(|c: char| c.is_ascii_digit()) || declared.contains(&name))
}

/// The operands `$0`, `$1` and so on: the outputs, then the call's arguments.
struct Operands<'a> {
    call: &'a Invocation<'a>,
    outputs: usize,
}

impl Operands<'_> {
    /// The position among the arguments of an input.
    fn input(&self, operand: &str) -> Option<usize> {
        operand.strip_prefix('$')?.parse::<usize>().ok()?.checked_sub(self.outputs)
    }

    /// Whether these are all the outputs, in order.
    fn are_outputs(&self, operands: &[&str]) -> bool {
        operands.len() == self.outputs
            && operands.iter().enumerate().all(|(at, operand)| *operand == format!("${at}"))
    }
}

impl Lowering<'_, '_> {
    pub fn assembly(&mut self, text: &str, constraints: &str, call: &Invocation) -> Step<Value> {
        let text = String::from_utf8_lossy(&unescape(text)).replace("$(", "{").replace("$)", "}");
        let code: Vec<&str> = text
            .lines()
            .map(|line| line.split_once("//").map_or(line, |halves| halves.0))
            .collect();
        let code = code.join(" ");
        let statements: Vec<Statement> = code.split(';').filter_map(Statement::parse).collect();
        let operands = Operands {
            call,
            outputs: constraints.split(',').filter(|c| c.starts_with('=')).count(),
        };
        let refuse = || {
            unsupported(format!(
                "the assembly `{}`",
                code.split_whitespace().collect::<Vec<_>>().join(" ")
            ))
        };
        if constraints.contains('*') {
            return refuse();
        }
        if let Some(value) = self.moved_value(&statements, &operands) {
            return Ok(value);
        }
        if statements
            .iter()
            .all(|found| is_in(PURE, found.words[0]) || is_in(IMPURE, found.words[0]))
        {
            let declared = declared_registers(&code);
            let named = |operand: &&str| comes_from_outside(operand, &declared);
            let own = |found: &Statement| {
                is_in(PURE, found.words[0])
                    && !found.predicated
                    && !found.operands.iter().any(named)
            };
            let pure =
                statements.iter().all(own) && !call.has_pointers() && !call.arguments.is_empty();
            return if pure && !statements.is_empty() {
                self.pure(code.trim(), call)
            } else {
                self.guess(call)
            };
        }
        let [statement @ Statement { predicated: false, .. }] = &statements[..] else {
            return refuse();
        };
        match self.ptx_instruction(statement, &operands) {
            Err(Stop::Unsupported(_)) => refuse(),
            other => other,
        }
    }

    /// The result of code that only reads a special register, or changes the address space of a
    /// pointer.
    fn moved_value(&mut self, statements: &[Statement], operands: &Operands) -> Option<Value> {
        let (first, last) = (statements.first()?, statements.last()?);
        let moves = |found: &Statement| {
            let is_move = matches!(
                found.words[..],
                ["mov", _] | ["cvta", ..] | ["cvt", "u32", "u64"] | ["cvt", "u64", "u32"]
            );
            is_move && found.operands.len() == 2 && !found.predicated
        };
        let chained =
            || statements.windows(2).all(|pair| pair[0].operands[0] == pair[1].operands[1]);
        (statements.iter().all(moves) && chained() && operands.are_outputs(&last.operands[..1]))
            .then_some(())?;
        if let Some(register) = first.operands[1].strip_prefix('%') {
            return self.special_register(register).map(of_term);
        }
        let input = operands.call.arguments.get(operands.input(first.operands[1])?)?;
        let is_address = matches!(&input[..], [Scalar::Pointer(_)])
            || matches!(&input[..], [Scalar::Bits(term)] if self.provenance.contains_key(term));
        if is_address {
            return self.single_pointer(input).ok().map(of_pointer);
        }
        (statements.len() == 1 && first.words[0] == "mov").then(|| input.clone())
    }

    /// An input or a decimal constant.
    fn ptx_term(&mut self, operand: &str, operands: &Operands, ty: &Type) -> Step<Term> {
        let sort = Sort::Bv(ty.bits());
        match operands.input(operand) {
            Some(position) => {
                self.term_at(operands.call, position).map(|term| self.fit(term, sort, false))
            }
            None => operand
                .parse::<i64>()
                .map(|value| self.terms.constant(sort, value))
                .map_err(|_| malformed()),
        }
    }

    /// `[$n]` or `[$n + bytes]`.
    fn ptx_address(&mut self, operand: &str, operands: &Operands) -> Step<Pointer> {
        let inside = operand
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'))
            .ok_or_else(malformed)?;
        let (base, bytes) = inside.split_once('+').unwrap_or((inside, "0"));
        let pointer =
            self.pointer_at(operands.call, operands.input(base.trim()).ok_or_else(malformed)?)?;
        let bytes = self.ptx_term(bytes.trim(), operands, &Type::Int(32))?;
        Ok(self.index(&pointer, bytes, 1))
    }

    fn ptx_instruction(&mut self, statement: &Statement, operands: &Operands) -> Step<Value> {
        match (&statement.words[..], &statement.operands[..]) {
            (["ld" | "ldu" | "st" | "atom" | "red", ..], _) => {
                return self.ptx_access(statement, operands);
            }
            (["ldmatrix", ..], [.., address]) => {
                return self.load_matrices(statement, address, operands);
            }
            (["bar", "warp", "sync"], [mask]) => {
                let mask = if is_in("0xffffffff 0xFFFFFFFF", mask) { "-1" } else { mask };
                let mask = self.ptx_term(mask, operands, &Type::Int(32))?;
                self.full_barrier(Scope::Warp(self.warp_width()), Some(mask));
            }
            (["bar" | "barrier", ..], [id])
                if statement.has("sync") && id.parse::<u8>().is_ok() =>
            {
                self.full_barrier(Scope::Group, None)
            }
            (["cp", "async", "ca" | "cg", ..], [to, from, sizes @ ..])
                if !statement.has("L2::cache_hint") =>
            {
                self.thread_copy([to, from], sizes, operands)?
            }
            (["cp", "async", "commit_group"], []) => {
                self.emit(Action::ThreadCopy(CopyStep::Commit))
            }
            (["cp", "async", "wait_all"], []) => {
                self.emit(Action::ThreadCopy(CopyStep::Commit));
                self.emit(Action::ThreadCopy(CopyStep::Wait));
            }
            (["cp", "async", "wait_group"], [pending]) => {
                let pending = self.ptx_term(pending, operands, &Type::Int(32))?;
                if self.terms.is(pending, 0) {
                    self.emit(Action::ThreadCopy(CopyStep::Wait));
                }
            }
            (["membar" | "fence", ..], _) => self.emit(Action::Fence),
            (["trap" | "brkpt"], _) => return Ok(self.abort(Check::Contract, "the kernel traps")),
            (["exit"], _) => self.end_path(Exit::Return),
            _ => return Err(malformed()),
        }
        Ok(Value::new())
    }

    fn ptx_access(&mut self, statement: &Statement, operands: &Operands) -> Step<Value> {
        let at = statement
            .operands
            .iter()
            .position(|operand| operand.starts_with('['))
            .ok_or_else(malformed)?;
        let ty = statement
            .data_type()
            .filter(|_| !statement.has("async param"))
            .ok_or_else(malformed)?;
        if !operands.are_outputs(&statement.operands[..at]) {
            return Err(malformed());
        }
        let pointer = self.ptx_address(statement.operands[at], operands)?;
        let inputs = statement.operands[at + 1..]
            .iter()
            .map(|operand| self.ptx_term(operand, operands, ty.lane()));
        let inputs = inputs.collect::<Step<Vec<Term>>>()?;
        let signed = statement.words.last().is_some_and(|last| last.starts_with('s'));
        let change = match statement.words[0] {
            "atom" | "red" => Some(
                statement
                    .words
                    .iter()
                    .find_map(|word| Change::named(word, signed))
                    .ok_or_else(malformed)?,
            ),
            _ if !statement.has("relaxed acquire release") => None,
            "st" => Some(Change::Exchange),
            _ => Some(Change::Load),
        };
        let value = match change {
            Some(change) => {
                let zero = self.terms.constant(Sort::Bv(8), 0);
                let (expected, operand) = (
                    *inputs.first().unwrap_or(&zero),
                    *inputs.get(usize::from(change == Change::Compare)).unwrap_or(&zero),
                );
                let (acquires, releases) =
                    (statement.has("acquire acq_rel"), statement.has("release acq_rel"));
                let atomic = Atomic {
                    change,
                    ty: &ty,
                    operand,
                    expected,
                    scope: statement.scope(),
                    acquires,
                    releases,
                };
                of_term(self.atomic(&pointer, atomic)?)
            }
            None if statement.words[0] == "st" && inputs.len() as u64 >= ty.length().max(1) => {
                self.store(
                    &pointer,
                    &ty,
                    &inputs.into_iter().map(Scalar::Bits).collect::<Value>(),
                )?;
                Value::new()
            }
            None if statement.words[0] == "st" => return Err(malformed()),
            None => self.load(&pointer, &ty)?,
        };
        let registers = leaves(operands.call.result)?;
        let widen = |(scalar, (_, register)): (&Scalar, &(u64, &Type))| {
            let term = self.bits(scalar, Sort::Bv(ty.lane().bits()));
            Scalar::Bits(self.fit(term, Sort::Bv(register.bits()), signed))
        };
        Ok(value.iter().zip(&registers).map(widen).collect())
    }

    /// `cp.async`. A second size says how many bytes are read; the rest are set to zero.
    fn thread_copy(&mut self, ends: [&str; 2], sizes: &[&str], operands: &Operands) -> Step<()> {
        let (to, from) =
            (self.ptx_address(ends[0], operands)?, self.ptx_address(ends[1], operands)?);
        let (&[size] | &[size, _]) = sizes else { return Err(malformed()) };
        let mut bytes = |operand: &str| {
            self.ptx_term(operand, operands, &Type::Int(32))
                .map(|term| self.terms.as_unsigned(term))
        };
        let (size, read) = (bytes(size)?, bytes(sizes[sizes.len() - 1])?);
        self.emit(Action::ThreadCopy(CopyStep::Start));
        self.copy(&to, &from, read)?;
        let (rest, zeros) = (self.advance(&to, read), self.terms.binary(Op::Sub, size, read));
        let zero = self.terms.constant(Sort::Bv(8), 0);
        self.fill(&rest, zero, zeros)
    }

    /// Eight lanes for each matrix give the address of a row of 16 bytes, which the warp shares
    /// out.
    fn load_matrices(
        &mut self,
        statement: &Statement,
        address: &str,
        operands: &Operands,
    ) -> Step<Value> {
        let matrices =
            statement.words.iter().find_map(|word| word.strip_prefix('x')?.parse::<u8>().ok());
        let matrices = matrices.filter(|_| statement.has("m8n8")).ok_or_else(malformed)?;
        let (pointer, lane) = (self.ptx_address(address, operands)?, self.in_warps(Op::Rem));
        let rows = self.like(lane, 8 * u32::from(matrices));
        let gives_row = self.terms.less(lane, rows);
        if let Some(reading) = self.fork(gives_row) {
            let idle = std::mem::replace(&mut self.path, reading);
            let loaded = self.load(&pointer, &Type::Int(128));
            self.tolerate(loaded)?;
            let reading = self.take_path();
            self.join(vec![reading, idle]);
        }
        self.guess(operands.call)
    }
}
