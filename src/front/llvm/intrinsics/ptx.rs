//! Reads inline PTX. We understand code that only computes, and single instructions that touch
//! memory or synchronise. Anything else is refused.

use super::{Change, LaunchValue, is_in, nvvm};
use crate::front::llvm::Sign;
use crate::front::llvm::parse::{Type, unescape};
use crate::ir::Scope;

/// Their results depend on their operands alone.
const PURE: &str = "abs add and bfe bfi bfind bmsk brev clz cnot copysign cos cvt div dp2a dp4a \
    ex2 fma fns lg2 lop3 mad mad24 max min mov mul mul24 neg not or popc prmt rcp rem rsqrt sad \
    selp set setp shf shl shr sin slct sqrt sub szext tanh testp vabsdiff vabsdiff2 vabsdiff4 vadd \
    vadd2 vadd4 vavrg2 vavrg4 vmad vmax vmax2 vmax4 vmin vmin2 vmin4 vset vset2 vset4 vshl vshr \
    vsub vsub2 vsub4 xor";

/// They access no memory, but their results depend on other threads or on the machine's state.
const IMPURE: &str = "activemask addc createpolicy cvta elect isspacep madc match mma movmatrix \
    nanosleep prefetch prefetchu redux shfl subc vote";

/// One `asm` statement.
pub(crate) struct Assembly {
    /// On one line, with no escapes or comments.
    pub code: String,
    /// Set if it only moves one value to its output.
    pub moved: Option<Moved>,
    /// What it does, for where `moved` is no help. `None` if we do not understand it.
    pub effect: Option<Effect>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Moved {
    Register(LaunchValue),
    /// This argument, as it is.
    Argument(usize),
    /// This argument, in another address space or width. That leaves a pointer the same.
    ConvertedArgument(usize),
}

#[derive(Debug, PartialEq)]
pub(crate) enum Effect {
    /// Its results depend on its arguments alone.
    Pure,
    /// It touches no memory, but its results depend on more than its arguments.
    Impure,
    Access(Access),
    /// `ldmatrix`.
    LoadMatrices {
        address: Address,
        matrices: u8,
    },
    WarpBarrier {
        mask: Operand,
    },
    GroupBarrier,
    /// `cp.async`: `size` bytes are written, of which the first `read` are copied and the rest are
    /// zero.
    StartCopy {
        to: Address,
        from: Address,
        size: Operand,
        read: Operand,
    },
    CommitCopies,
    CommitAndWait,
    /// Waits until at most this many commits are pending.
    WaitForCopies {
        pending: Operand,
    },
    Fence,
    Trap,
    Exit,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Access {
    pub kind: AccessKind,
    pub address: Address,
    pub ty: Type,
    /// How a result is widened to its register.
    pub sign: Sign,
    /// The operands after the address.
    pub inputs: Vec<Operand>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum AccessKind {
    Load,
    /// Through a cache that is not coherent.
    CachedLoad,
    Store,
    Atomic {
        change: Change,
        scope: Scope,
        acquires: bool,
        releases: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Operand {
    /// The call's argument at this position.
    Argument(usize),
    Constant(i64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Address {
    /// The position of the pointer among the call's arguments.
    pub argument: usize,
    pub bytes: Operand,
}

/// `text` and `constraints` are as LLVM prints them.
pub(crate) fn read(text: &str, constraints: &str) -> Assembly {
    let text = String::from_utf8_lossy(&unescape(text)).replace("$(", "{").replace("$)", "}");
    let without_comment = |line| str::split_once(line, "//").map_or(line, |(code, _)| code);
    let code = text.lines().map(without_comment).collect::<Vec<_>>().join(" ");
    let has_operand_in_memory = constraints.contains('*');
    if has_operand_in_memory {
        return Assembly { code, moved: None, effect: None };
    }
    let outputs = constraints.split(',').filter(|constraint| constraint.starts_with('=')).count();
    let numbering = Numbering { outputs };
    let statements: Vec<Statement> = code.split(';').filter_map(Statement::parse).collect();
    let moved = moved(&statements, numbering);
    let effect = effect(&code, &statements, numbering, constraints);
    Assembly { code, moved, effect }
}

/// One instruction.
struct Statement<'a> {
    /// The opcode and its modifiers.
    words: Vec<&'a str>,
    operands: Vec<&'a str>,
    /// How many of the operands it sets, if it only computes.
    destinations: usize,
    is_predicated: bool,
}

impl<'a> Statement<'a> {
    /// `None` for a declaration, or for nothing.
    fn parse(text: &'a str) -> Option<Statement<'a>> {
        let mut text = text.trim_matches(|c: char| c.is_whitespace() || "{}".contains(c));
        let is_predicated = text.starts_with('@');
        if is_predicated && let Some((_, rest)) = text.split_once(char::is_whitespace) {
            text = rest.trim();
        }
        let (opcode, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        if opcode.is_empty() || opcode.starts_with(".reg") {
            return None;
        }
        let operands = rest.split([',', '{', '}']).map(str::trim);
        let operands = operands.filter(|operand| !operand.is_empty()).collect();
        let vector = rest.trim().strip_prefix('{').and_then(|rest| rest.split_once('}'));
        let destinations = vector.map_or(1, |(lanes, _)| lanes.split(',').count());
        let words = opcode.split('.').collect();
        Some(Statement { words, operands, destinations, is_predicated })
    }

    fn opcode(&self) -> &'a str {
        self.words[0]
    }

    /// Whether it has any of these modifiers.
    fn has(&self, modifiers: &str) -> bool {
        self.words.iter().any(|word| is_in(modifiers, word))
    }

    /// The type that it moves: its last modifier, with any `v2` or `v4`.
    fn data_type(&self) -> Option<Type> {
        let last = self.words.last()?;
        let bits =
            last.get(1..)?.parse().ok().filter(|bits| [8, 16, 32, 64, 128].contains(bits))?;
        let lane = if last.starts_with('f') { Type::Float(bits) } else { Type::Int(bits) };
        let mut counts = self.words.iter().filter_map(|word| word.strip_prefix('v')?.parse().ok());
        Some(lane.with_lanes(counts.find(|lanes| (2..=8).contains(lanes)).unwrap_or(1)))
    }

    fn is_move(&self) -> bool {
        let keeps_value = matches!(
            self.words[..],
            ["mov", _] | ["cvta", ..] | ["cvt", "u32", "u64"] | ["cvt", "u64", "u32"]
        );
        keeps_value && self.operands.len() == 2 && !self.is_predicated
    }
}

/// The operands `$0`, `$1` and so on are the outputs, and then the call's arguments.
#[derive(Clone, Copy)]
struct Numbering {
    outputs: usize,
}

impl Numbering {
    fn argument(self, operand: &str) -> Option<usize> {
        operand.strip_prefix('$')?.parse::<usize>().ok()?.checked_sub(self.outputs)
    }

    /// Whether these are all the outputs, in order.
    fn are_outputs(self, operands: &[&str]) -> bool {
        operands.len() == self.outputs
            && operands.iter().enumerate().all(|(at, operand)| *operand == format!("${at}"))
    }

    /// An argument or a decimal constant.
    fn operand(self, text: &str) -> Option<Operand> {
        match self.argument(text) {
            Some(position) => Some(Operand::Argument(position)),
            None => text.parse().ok().map(Operand::Constant),
        }
    }

    /// `[$n]` or `[$n + bytes]`.
    fn address(self, text: &str) -> Option<Address> {
        let inside = text.strip_prefix('[')?.strip_suffix(']')?;
        let (base, bytes) = inside.split_once('+').unwrap_or((inside, "0"));
        Some(Address { argument: self.argument(base.trim())?, bytes: self.operand(bytes.trim())? })
    }
}

/// Recognises a chain of moves, each from the register that the one before it set.
fn moved(statements: &[Statement], numbering: Numbering) -> Option<Moved> {
    let (first, last) = (statements.first()?, statements.last()?);
    let is_chain = statements.iter().all(Statement::is_move)
        && statements.windows(2).all(|pair| pair[0].operands[0] == pair[1].operands[1])
        && numbering.are_outputs(&last.operands[..1]);
    if !is_chain {
        return None;
    }
    let source = first.operands[1];
    if let Some(register) = source.strip_prefix('%') {
        return nvvm::special_register(register).map(Moved::Register);
    }
    let position = numbering.argument(source)?;
    let is_plain = statements.len() == 1 && first.opcode() == "mov";
    Some(if is_plain { Moved::Argument(position) } else { Moved::ConvertedArgument(position) })
}

fn effect(
    code: &str,
    statements: &[Statement],
    numbering: Numbering,
    constraints: &str,
) -> Option<Effect> {
    let only_computes = |statement: &Statement| {
        is_in(PURE, statement.opcode()) || is_in(IMPURE, statement.opcode())
    };
    if statements.iter().all(only_computes) {
        let declared = declared_registers(code);
        let is_pure = |statement: &Statement| {
            is_in(PURE, statement.opcode())
                && !statement.is_predicated
                && !statement.operands.iter().any(|operand| comes_from_outside(operand, &declared))
        };
        let is_pure = !statements.is_empty()
            && statements.iter().all(is_pure)
            && !reads_unset_register(statements, numbering, constraints);
        return Some(if is_pure { Effect::Pure } else { Effect::Impure });
    }
    match statements {
        [only] if !only.is_predicated => instruction(only, numbering),
        _ => None,
    }
}

/// Whether it reads a register of its own, or an output, before it has set that.
fn reads_unset_register(statements: &[Statement], numbering: Numbering, constraints: &str) -> bool {
    let mut set = Vec::new();
    for statement in statements {
        for (position, operand) in statement.operands.iter().enumerate().rev() {
            let name = operand.trim_start_matches(['-', '!']);
            // A constraint that is a number gives that output a first value, as `"+r"` does.
            let is_tied = |number| constraints.split(',').any(|constraint| constraint == number);
            let is_given = name.starts_with(|c: char| c.is_ascii_digit())
                || numbering.argument(name).is_some()
                || name.strip_prefix('$').is_some_and(is_tied);
            if position < statement.destinations {
                set.push(name);
            } else if !is_given && !set.contains(&name) {
                return true;
            }
        }
    }
    false
}

/// The words of the `.reg` declarations in some code.
fn declared_registers(code: &str) -> Vec<&str> {
    let declarations = code.split(';').filter_map(|statement| statement.split_once(".reg"));
    declarations.flat_map(|(_, names)| names.split([',', ' ', '\t'])).collect()
}

/// Whether an operand may have another value in each thread, whatever the arguments: a special
/// register, a variable, or a register that other code has set.
fn comes_from_outside(operand: &str, declared: &[&str]) -> bool {
    let name = operand.trim_start_matches(['-', '!', '$']);
    let is_own = name.starts_with(|c: char| c.is_ascii_digit()) || declared.contains(&name);
    name.contains('%') || !is_own
}

fn instruction(statement: &Statement, numbering: Numbering) -> Option<Effect> {
    Some(match (&statement.words[..], &statement.operands[..]) {
        (["ld" | "ldu" | "st" | "atom" | "red", ..], _) => {
            Effect::Access(access(statement, numbering)?)
        }
        (["ldmatrix", modifiers @ ..], [.., address]) if statement.has("m8n8") => {
            let matrices =
                modifiers.iter().find_map(|word| word.strip_prefix('x')?.parse().ok())?;
            Effect::LoadMatrices { address: numbering.address(address)?, matrices }
        }
        (["bar", "warp", "sync"], ["0xffffffff" | "0xFFFFFFFF"]) => {
            Effect::WarpBarrier { mask: Operand::Constant(-1) }
        }
        (["bar", "warp", "sync"], [mask]) => Effect::WarpBarrier { mask: numbering.operand(mask)? },
        (["bar" | "barrier", ..], [id]) if statement.has("sync") && id.parse::<u8>().is_ok() => {
            Effect::GroupBarrier
        }
        (["cp", "async", "ca" | "cg", ..], [to, from, sizes @ ..])
            if !statement.has("L2::cache_hint") =>
        {
            let (&[size @ read] | &[size, read]) = sizes else { return None };
            Effect::StartCopy {
                to: numbering.address(to)?,
                from: numbering.address(from)?,
                size: numbering.operand(size)?,
                read: numbering.operand(read)?,
            }
        }
        (["cp", "async", "commit_group"], []) => Effect::CommitCopies,
        (["cp", "async", "wait_all"], []) => Effect::CommitAndWait,
        (["cp", "async", "wait_group"], [pending]) => {
            Effect::WaitForCopies { pending: numbering.operand(pending)? }
        }
        (["membar" | "fence", ..], _) => Effect::Fence,
        (["trap" | "brkpt"], _) => Effect::Trap,
        (["exit"], _) => Effect::Exit,
        _ => return None,
    })
}

fn access(statement: &Statement, numbering: Numbering) -> Option<Access> {
    let at = statement.operands.iter().position(|operand| operand.starts_with('['))?;
    let (outputs, inputs) = (&statement.operands[..at], &statement.operands[at + 1..]);
    if statement.has("async param") || !numbering.are_outputs(outputs) {
        return None;
    }
    let ty = statement.data_type()?;
    let sign = Sign::signed_if(statement.words.last()?.starts_with('s'));
    let atomic = |change| AccessKind::Atomic {
        change,
        scope: if statement.has("cta cluster") { Scope::Group } else { Scope::Grid },
        acquires: statement.has("acquire acq_rel"),
        releases: statement.has("release acq_rel"),
    };
    let has_order = statement.has("relaxed acquire release");
    let kind = match statement.opcode() {
        "atom" | "red" => atomic(statement.words.iter().find_map(|op| Change::named(op, sign))?),
        "st" if has_order => atomic(Change::Exchange),
        "st" if inputs.len() as u64 >= ty.length().max(1) => AccessKind::Store,
        "st" => return None,
        _ if has_order => atomic(Change::Load),
        _ if statement.has("ldu nc") => AccessKind::CachedLoad,
        _ => AccessKind::Load,
    };
    let address = numbering.address(statement.operands[at])?;
    let inputs = inputs.iter().map(|input| numbering.operand(input)).collect::<Option<_>>()?;
    Some(Access { kind, address, ty, sign, inputs })
}
