//! A kernel as one control-flow graph in SSA form, whose values are blocks of elements.
//!
//! It depends on the code alone, so all launches with the same constants share it.

use std::collections::BTreeSet;
use std::sync::Arc;

use dashu_int::IBig;

use super::integers::Arithmetic;
use super::types::Type;
use crate::ir::{Order, Scope, SourceLocation, Table, define_id};

define_id!(NodeId, "node");
define_id!(NodeBlock, "basic block");
define_id!(AccessId, "access");

#[derive(Default)]
pub(super) struct Graph {
    pub parameters: Vec<Type>,
    pub nodes: Table<NodeId, Node>,
    /// The first is the entry.
    pub blocks: Table<NodeBlock, Block>,
    pub accesses: Table<AccessId, Access>,
}

pub(super) struct Node {
    pub value: Value,
    pub operands: Vec<NodeId>,
    pub of: Type,
    /// The counters of the loops around it, which tell its executions apart.
    pub counters: Arc<[NodeId]>,
}

#[derive(Clone, Debug)]
pub(super) enum Value {
    Parameter(usize),
    /// Every element has this value. A float has no value that we follow.
    Constant(IBig),
    ProgramId {
        axis: usize,
    },
    Programs {
        axis: usize,
    },
    /// Whether this is the thread that makes the program's scalar accesses.
    IsLeader,
    Range {
        start: i64,
    },
    Elementwise(Arithmetic),
    /// A pointer and a number of elements.
    Advance,
    /// The operand's elements, repeated along the axes where it has one.
    Broadcast,
    /// The operand's elements, in the same row-major order.
    Reshape,
    /// Axis `i` of the result is axis `order[i]` of the operand.
    Transpose {
        order: Vec<usize>,
    },
    /// Two blocks side by side, along a new last axis.
    Join,
    Split {
        half: u32,
    },
    Gather {
        axis: usize,
    },
    /// A reduction or a scan of integers.
    Fold {
        with: Arithmetic,
        axis: usize,
        over: Extent,
    },
    /// Operand `i` is its value on coming from block `i` of these, which ends in a jump.
    Phi(Vec<NodeBlock>),
    /// What the access read. Its operands are those of the access.
    Read(AccessId),
    /// Any value, with the name of what computed it.
    Opaque(Arc<str>),
}

/// The elements of an axis that one result combines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Extent {
    All,
    UpToOwn,
    FromOwn,
}

pub(super) struct Block {
    pub steps: Vec<(Step, SourceLocation)>,
    pub exit: Exit,
    pub location: SourceLocation,
}

#[derive(Clone, Debug)]
pub(super) enum Step {
    Access(AccessId),
    Barrier,
    /// Threads hand elements to each other, as for a product of matrices or a transposition.
    Exchange,
    /// One that combines this many elements into a scalar.
    Reduction {
        elements: u64,
    },
    Assert {
        condition: NodeId,
        message: String,
    },
    Unsupported(String),
}

#[derive(Clone, Copy)]
pub(super) enum Exit {
    Jump(NodeBlock),
    Branch { condition: NodeId, then: NodeBlock, otherwise: NodeBlock },
    Return,
}

pub(super) struct Access {
    pub kind: AccessKind,
    pub pointer: NodeId,
    pub mask: Option<NodeId>,
    pub result: Option<NodeId>,
    /// Only the leader gets here, so an atomic's result goes to no other thread.
    pub is_for_leader: bool,
}

#[derive(Clone, Copy)]
pub(super) enum AccessKind {
    /// `other` is the result where the mask is false.
    Load {
        other: Option<NodeId>,
    },
    Store {
        value: NodeId,
    },
    Atomic {
        change: Change,
        order: Order,
        scope: Scope,
    },
}

/// What an atomic does to its element.
#[derive(Clone, Copy)]
pub(super) enum Change {
    None,
    /// It reads until it finds this value.
    Await(NodeId),
    Replace(NodeId),
    Combine(Arithmetic, NodeId),
    CompareAndSwap {
        expected: NodeId,
        new: NodeId,
    },
    /// Arithmetic on floats.
    Opaque(NodeId),
}

impl Access {
    pub fn writes(&self) -> bool {
        !matches!(
            self.kind,
            AccessKind::Load { .. }
                | AccessKind::Atomic { change: Change::None | Change::Await(_), .. }
        )
    }

    pub fn is_atomic(&self) -> bool {
        matches!(self.kind, AccessKind::Atomic { .. })
    }

    pub fn operands(&self) -> Vec<NodeId> {
        let values = match self.kind {
            AccessKind::Load { other } => Vec::from_iter(other),
            AccessKind::Store { value } => vec![value],
            AccessKind::Atomic { change, .. } => match change {
                Change::None => Vec::new(),
                Change::CompareAndSwap { expected, new } => vec![expected, new],
                Change::Await(it)
                | Change::Replace(it)
                | Change::Combine(_, it)
                | Change::Opaque(it) => vec![it],
            },
        };
        [self.pointer].into_iter().chain(self.mask).chain(values).collect()
    }
}

impl Exit {
    pub fn successors(self) -> Vec<NodeBlock> {
        match self {
            Exit::Jump(target) => vec![target],
            Exit::Branch { then, otherwise, .. } => vec![then, otherwise],
            Exit::Return => Vec::new(),
        }
    }
}

impl Graph {
    /// For each pointer, the parameters that it may be derived from.
    pub fn roots(&self) -> Table<NodeId, BTreeSet<usize>> {
        let mut roots = self.nodes.map(|node| match node.value {
            Value::Parameter(position) if node.of.is_pointer() => BTreeSet::from([position]),
            _ => BTreeSet::new(),
        });
        loop {
            let mut has_grown = false;
            for (id, node) in self.nodes.iter().filter(|(_, node)| node.of.is_pointer()) {
                let inherited =
                    Vec::from_iter(node.operands.iter().flat_map(|&it| &roots[it]).copied());
                inherited.into_iter().for_each(|root| has_grown |= roots[id].insert(root));
            }
            if !has_grown {
                return roots;
            }
        }
    }

    /// The type of an access's pointers.
    pub fn pointers(&self, access: AccessId) -> &Type {
        &self.nodes[self.accesses[access].pointer].of
    }
}
