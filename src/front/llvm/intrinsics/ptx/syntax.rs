//! The syntax tree of inline PTX.

use crate::front::llvm::intrinsics::is_in;

pub(super) enum Statement<'text> {
    Block(Vec<Statement<'text>>),
    Label(&'text str),
    /// `words` are the directives before the names, such as `.reg` and `.b32`.
    Declaration {
        words: Vec<&'text str>,
        names: Vec<Declared<'text>>,
    },
    Instruction(Instruction),
}

pub(super) struct Declared<'text> {
    pub name: &'text str,
    /// `r<2>` declares `r0` and `r1`.
    pub count: Option<i64>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Instruction {
    /// The predicate under which it runs.
    pub guard: Option<Operand>,
    /// With its modifiers, as in `ld.global.u32`.
    pub opcode: String,
    pub operands: Vec<Operand>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Operand {
    /// Once names are resolved, it is one that this `asm` statement does not declare: a special
    /// register, the sink `_`, a variable, or a register of another statement.
    Name(String),
    /// By its number in [`super::Program::registers`].
    Register(usize),
    /// Some of a register, as in `r.b0`.
    Part(usize),
    /// The position of the instruction that follows the label.
    Label(usize),
    Integer(i64),
    /// A float in decimal.
    Real(String),
    Not(Box<Operand>),
    /// One that is no constant: an address with an offset, or two results as in `d|p`.
    Binary(Operator, Box<[Operand; 2]>),
    /// In braces.
    Vector(Vec<Operand>),
    /// In square brackets. That of a tensor has the map and the coordinates.
    Address(Vec<Operand>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Or,
    Xor,
    And,
    ShiftLeft,
    ShiftRight,
    Add,
    Sub,
    Mul,
    Div,
}

impl Operand {
    /// Folds constants, which have 64 bits.
    pub(super) fn binary(operator: Operator, left: Operand, right: Operand) -> Operand {
        let folded = match (&left, &right) {
            (&Operand::Integer(a), &Operand::Integer(b)) => operator.apply(a, b),
            _ => None,
        };
        folded.map_or_else(|| Operand::Binary(operator, Box::new([left, right])), Operand::Integer)
    }

    /// The two results of `d|p`, or the only one.
    pub fn results(&self) -> (&Operand, Option<&Operand>) {
        match self {
            Operand::Binary(Operator::Or, both) => (&both[0], Some(&both[1])),
            only => (only, None),
        }
    }

    /// The elements of a vector. Anything else is its own only element.
    pub fn elements(&self) -> &[Operand] {
        if let Operand::Vector(elements) = self { elements } else { std::slice::from_ref(self) }
    }
}

impl Operator {
    /// `None` also where the result would depend on whether a constant is signed.
    fn apply(self, a: i64, b: i64) -> Option<i64> {
        match self {
            Operator::Or => Some(a | b),
            Operator::Xor => Some(a ^ b),
            Operator::And => Some(a & b),
            Operator::Add => Some(a.wrapping_add(b)),
            Operator::Sub => Some(a.wrapping_sub(b)),
            Operator::Mul => Some(a.wrapping_mul(b)),
            Operator::ShiftLeft => a.checked_shl(b.try_into().ok()?),
            Operator::ShiftRight | Operator::Div if a < 0 || b < 0 => None,
            Operator::ShiftRight => a.checked_shr(b.try_into().ok()?),
            Operator::Div => a.checked_div(b),
        }
    }
}

impl Instruction {
    /// The opcode's name, and then its modifiers.
    pub fn words(&self) -> Vec<&str> {
        self.opcode.split('.').collect()
    }

    /// Whether it has any of these words, which spaces separate.
    pub fn has(&self, words: &str) -> bool {
        self.opcode.split('.').any(|word| is_in(words, word))
    }

    /// Whether it has no words but these, and hints for the caches.
    pub fn has_only(&self, words: &str) -> bool {
        let is_hint = |word: &str| word.starts_with("L1::") || word.starts_with("L2::");
        self.opcode.split('.').all(|word| is_in(words, word) || is_hint(word))
    }

    /// Where it leads, if it is a branch.
    pub fn branch_target(&self) -> Option<usize> {
        match self.operands[..] {
            [Operand::Label(target)] if self.has_only("bra uni") => Some(target),
            _ => None,
        }
    }
}
