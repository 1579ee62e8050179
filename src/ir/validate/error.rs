//! The ways in which a kernel can be ill-formed.

use std::fmt;

use crate::ir::{BlockId, FunctionId, ObjectId, Op, Point, Sort, VarId};

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Invalid {
    pub location: Location,
    pub problem: Problem,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Location {
    Threads,
    Function(FunctionId),
    Variable(VarId),
    Object(ObjectId),
    Precondition(usize),
    Entry,
    Statement(Point),
    Exit(BlockId),
}

/// The messages below say what each means.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Problem {
    Undeclared { id: String },
    NoBits,
    WrongSort { found: Sort, expected: Sort },
    NotBitVector { found: Sort },

    LaunchSort,
    LaunchRepeats,
    LaunchRole,
    Signature,
    Stride,
    Length,

    IllSorted { op: Op, operands: Vec<Sort>, result: Sort },
    Unbound(FunctionId),
    VariableInPrecondition,
    InitialInCode,
    JumpToEntry,

    TooManyIndices,
    Size { size: u32 },
    Misaligned,
    NotAnElement,
    NoLanes,
    MaskWithoutWarp,
}

impl Problem {
    pub fn undeclared(id: impl fmt::Debug) -> Problem {
        Problem::Undeclared { id: format!("{id:?}") }
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let location = match self.location {
            Location::Threads => "the threads".to_owned(),
            Location::Function(id) => format!("{id:?}"),
            Location::Variable(id) => format!("{id:?}"),
            Location::Object(id) => format!("{id:?}"),
            Location::Precondition(index) => format!("precondition {index}"),
            Location::Entry => "the entry".to_owned(),
            Location::Statement(Point { block, index }) => {
                format!("statement {index} of {block:?}")
            }
            Location::Exit(block) => format!("the exit of {block:?}"),
        };
        write!(f, "{location}: {}", self.problem)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Problem::Undeclared { id } => write!(f, "the kernel has no {id}"),
            Problem::NoBits => write!(f, "a bit-vector has no bits"),
            Problem::WrongSort { found, expected } => write!(f, "{found} is used as {expected}"),
            Problem::NotBitVector { found } => write!(f, "{found} is used as a bit-vector"),
            Problem::LaunchSort => {
                write!(f, "an id must be a scalar, and a grid must have one bit-vector sort")
            }
            Problem::LaunchRepeats => write!(f, "two ids or sizes are one function"),
            Problem::LaunchRole => write!(f, "exactly the ids and sizes have the launch's role"),
            Problem::Signature => write!(f, "its sorts do not suit its role"),
            Problem::Stride => write!(f, "its stride is neither 1 nor the bytes of a cell"),
            Problem::Length => write!(f, "it has a length, but not one dimension"),
            Problem::IllSorted { op, operands, result } => {
                let operands: Vec<String> = operands.iter().map(Sort::to_string).collect();
                write!(f, "{op:?} cannot make {result} from ({})", operands.join(", "))
            }
            Problem::Unbound(id) => write!(f, "{id:?} is used outside its quantifier"),
            Problem::VariableInPrecondition => write!(f, "it mentions a variable"),
            Problem::InitialInCode => write!(f, "only a precondition may mention first contents"),
            Problem::JumpToEntry => write!(f, "it leads to the entry"),
            Problem::TooManyIndices => write!(f, "a place has more indices than its object"),
            Problem::Size { size } => write!(f, "a place of this object cannot have size {size}"),
            Problem::Misaligned => write!(f, "an offset is no multiple of the stride"),
            Problem::NotAnElement => write!(f, "an atomic or a copy has too few indices"),
            Problem::NoLanes => write!(f, "a warp has no lanes"),
            Problem::MaskWithoutWarp => write!(f, "only a warp's barrier may have a mask"),
        }
    }
}
