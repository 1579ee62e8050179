//! Function bodies: blocks, instructions and operands.

use super::{NodeId, Type};
use crate::ir::{Id, Op, Table, define_id};

define_id!(Register, "register");
define_id!(Label, "label");

#[derive(Debug)]
pub(crate) struct Body<'t> {
    pub parameters: Vec<Parameter>,
    /// The name of each register, with no `%`.
    pub registers: Table<Register, &'t str>,
    /// The first is the entry.
    pub blocks: Table<Label, Block<'t>>,
}

impl Body<'_> {
    pub fn entry() -> Label {
        Label::new(0)
    }
}

#[derive(Debug)]
pub(crate) struct Parameter {
    pub register: Register,
    pub ty: Type,
    pub passing: Passing,
}

/// What a pointer argument stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Passing {
    Direct,
    /// `byval`: the callee gets a copy of what it points to.
    Copy(Type),
    /// `sret`: it points to where the result goes.
    Result(Type),
}

#[derive(Debug, Default)]
pub(crate) struct Block<'t> {
    /// The last is a terminator, unless the text is malformed.
    pub instructions: Vec<Instruction<'t>>,
}

#[derive(Debug)]
pub(crate) struct Instruction<'t> {
    pub result: Option<Register>,
    pub operation: Operation<'t>,
    /// Its `DILocation`.
    pub location: Option<NodeId>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Operand<'t> {
    pub ty: Type,
    pub value: Value<'t>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value<'t> {
    Register(Register),
    /// The address of a function or a variable.
    Global(&'t str),
    /// An integer, sign-extended but for `true`, which is 1; or the bits of a float.
    Bits(i128),
    /// `null` or `zeroinitializer`.
    Zero,
    /// `undef` or `poison`.
    Undefined,
    /// The elements of a structure, an array or a vector.
    Aggregate(Vec<Operand<'t>>),
    Bytes(Vec<u8>),
    Expression(Box<Operation<'t>>),
    Node(NodeId),
    /// Only a callee. The texts still have their escapes.
    Assembly {
        text: &'t str,
        constraints: &'t str,
    },
}

/// An `invoke` is read as a [`Operation::Call`] and a jump to its normal destination.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Operation<'t> {
    /// `count` is `None` for one element.
    Alloca {
        ty: Type,
        count: Option<Operand<'t>>,
    },
    Load {
        ty: Type,
        pointer: Operand<'t>,
        atomic: Option<Atomicity<'t>>,
        is_volatile: bool,
    },
    Store {
        value: Operand<'t>,
        pointer: Operand<'t>,
        atomic: Option<Atomicity<'t>>,
        is_volatile: bool,
    },
    /// `getelementptr`.
    Address {
        element: Type,
        base: Operand<'t>,
        indices: Vec<Operand<'t>>,
    },
    Binary {
        op: BinaryOp,
        no_signed_wrap: bool,
        left: Operand<'t>,
        right: Operand<'t>,
    },
    /// `fneg`.
    Negate(Operand<'t>),
    Compare {
        predicate: Predicate,
        left: Operand<'t>,
        right: Operand<'t>,
    },
    /// `freeze` is read as a cast of [`CastOp::Bits`].
    Cast {
        op: CastOp,
        value: Operand<'t>,
        to: Type,
    },
    Select {
        condition: Operand<'t>,
        then: Operand<'t>,
        otherwise: Operand<'t>,
    },
    Phi(Vec<(Label, Operand<'t>)>),
    Call(Call<'t>),
    ExtractValue {
        aggregate: Operand<'t>,
        path: Vec<u64>,
    },
    InsertValue {
        aggregate: Operand<'t>,
        element: Operand<'t>,
        path: Vec<u64>,
    },
    ExtractElement {
        vector: Operand<'t>,
        index: Operand<'t>,
    },
    InsertElement {
        vector: Operand<'t>,
        element: Operand<'t>,
        index: Operand<'t>,
    },
    /// A lane of the mask is `None` where the result is undefined.
    Shuffle {
        left: Operand<'t>,
        right: Operand<'t>,
        mask: Vec<Option<u32>>,
    },
    /// `atomicrmw`, with its operation's keyword.
    Modify {
        op: &'t str,
        pointer: Operand<'t>,
        value: Operand<'t>,
        atomic: Atomicity<'t>,
    },
    CompareExchange {
        pointer: Operand<'t>,
        expected: Operand<'t>,
        new: Operand<'t>,
        weak: bool,
        atomic: Atomicity<'t>,
    },
    Fence(Atomicity<'t>),
    /// `dbg.declare`: a source variable lives at this address.
    Declare {
        address: Operand<'t>,
        variable: NodeId,
    },
    Jump(Label),
    Branch {
        condition: Operand<'t>,
        then: Label,
        otherwise: Label,
    },
    Switch {
        value: Operand<'t>,
        default: Label,
        cases: Vec<(i128, Label)>,
    },
    Return(Option<Operand<'t>>),
    Unreachable,
    /// The text of an instruction that the reader does not know.
    Unknown(&'t str),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Call<'t> {
    pub result: Type,
    pub callee: Value<'t>,
    pub arguments: Vec<Operand<'t>>,
    /// One for each argument.
    pub passing: Vec<Passing>,
    /// Where an `invoke` goes on if the callee throws.
    pub unwind: Option<Label>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Atomicity<'t> {
    /// Its `syncscope`, which is empty for the whole system.
    pub scope: &'t str,
    pub is_sequential: bool,
    pub acquires: bool,
    pub releases: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BinaryOp {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
    FAdd,
    FSub,
    FMul,
    FDiv,
    FRem,
}

impl BinaryOp {
    /// Our operation on bit-vectors, unless it is one on floats.
    pub fn on_integers(self) -> Option<Op> {
        Some(match self {
            BinaryOp::Add => Op::Add,
            BinaryOp::Sub => Op::Sub,
            BinaryOp::Mul => Op::Mul,
            BinaryOp::UDiv => Op::Div,
            BinaryOp::SDiv => Op::SignedDiv,
            BinaryOp::URem => Op::Rem,
            BinaryOp::SRem => Op::SignedRem,
            BinaryOp::Shl => Op::Shl,
            BinaryOp::LShr => Op::Shr,
            BinaryOp::AShr => Op::SignedShr,
            BinaryOp::And => Op::BitAnd,
            BinaryOp::Or => Op::BitOr,
            BinaryOp::Xor => Op::BitXor,
            BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul | BinaryOp::FDiv | BinaryOp::FRem => {
                return None;
            }
        })
    }
}

/// The outcomes for which a comparison is true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Predicate {
    pub order: Order,
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Unsigned,
    Signed,
    Float { true_if_unordered: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CastOp {
    /// `trunc`, `zext` or `sext`.
    Integer {
        signed: bool,
    },
    /// `fptrunc` or `fpext`.
    Float,
    FloatToInt {
        signed: bool,
    },
    IntToFloat {
        signed: bool,
    },
    PointerToInt,
    IntToPointer,
    /// `bitcast` or `addrspacecast`.
    Bits,
}

impl<'t> Operand<'t> {
    pub fn register(&self) -> Option<Register> {
        if let Value::Register(register) = self.value { Some(register) } else { None }
    }

    pub fn integer(&self) -> Option<i128> {
        match self.value {
            Value::Bits(bits) => Some(bits),
            Value::Zero => Some(0),
            _ => None,
        }
    }
}

impl<'t> Value<'t> {
    /// The function or variable whose address this is, through any constant casts.
    pub fn global(&self) -> Option<&'t str> {
        match self {
            Value::Global(name) => Some(name),
            Value::Expression(inner)
                if let Operation::Cast { op: CastOp::Bits, value, .. } = &**inner =>
            {
                value.value.global()
            }
            _ => None,
        }
    }
}

impl Block<'_> {
    pub fn successors(&self) -> Vec<Label> {
        match self.instructions.last().map(|last| &last.operation) {
            Some(Operation::Jump(target)) => vec![*target],
            Some(Operation::Branch { then, otherwise, .. }) => vec![*then, *otherwise],
            Some(Operation::Switch { default, cases, .. }) => {
                cases.iter().map(|&(_, target)| target).chain([*default]).collect()
            }
            _ => Vec::new(),
        }
    }
}
