//! Tells whether two kernels are the same but for their names and the numbers of their parts.
//!
//! The kernel is written out in full, with each term, variable, function and object numbered and
//! described where it is first met, and that text is hashed. What nothing mentions is left out. So
//! are the kernel's own name, its assumptions and its notes, on which no analysis depends.
//!
//! Results are shared by this hash, so it is trusted. Structures are taken apart field by field, so
//! that a new field cannot be forgotten.

use std::collections::BTreeSet;
use std::fmt::{Arguments, Write};
use std::hash::Hash;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::term::with_stack;
use super::{
    Action, Block, Completion, Counting, CountingBarrier, Exit, FillSize, Function, FunctionId,
    Grid, HostLaunch, Id, Kernel, Object, ObjectId, Op, Precondition, PreconditionOrigin, Role,
    Statement, Term, Threads, Unread, VarId,
};
use crate::base::source::Span;

pub(crate) struct Fingerprint {
    /// Of all but the places in the source.
    pub hash: blake3::Hash,
    /// Those places, in an order that the hash fixes.
    pub spans: Vec<Span>,
}

/// Numbers things in the order in which they are met.
struct Numbering<I>(IndexSet<I, FxBuildHasher>);

impl<I: Id + Eq + Hash> Numbering<I> {
    fn new() -> Self {
        Numbering(IndexSet::default())
    }

    fn get(&self, id: I) -> Option<I> {
        self.0.get_index_of(&id).map(I::new)
    }

    fn add(&mut self, id: I) -> I {
        I::new(self.0.insert_full(id).0)
    }
}

struct Writer<'a> {
    kernel: &'a Kernel,
    text: String,
    spans: Vec<Span>,
    terms: Numbering<Term>,
    variables: Numbering<VarId>,
    functions: Numbering<FunctionId>,
    objects: Numbering<ObjectId>,
}

impl Fingerprint {
    pub fn of(kernel: &Kernel) -> Fingerprint {
        let Kernel {
            name: _,
            assumptions: _,
            notes: _,
            terms: _,
            functions: _,
            variables: _,
            objects: _,
            span,
            vocabulary,
            blocks,
            entry,
            threads,
            block_shapes,
            cluster,
            launch,
            host_launches,
            read_launches,
            unread,
            preconditions,
            views,
            unwrapped,
            tested_before_slicing,
        } = kernel;
        let mut writer = Writer {
            kernel,
            text: String::new(),
            spans: vec![*span],
            terms: Numbering::new(),
            variables: Numbering::new(),
            functions: Numbering::new(),
            objects: Numbering::new(),
        };
        writer
            .line(format_args!("{vocabulary:?} {entry:?} {block_shapes:?} {cluster:?} {launch:?}"));
        writer.threads(threads);
        blocks.iter().for_each(|(_, block)| writer.block(block));
        writer.preconditions(preconditions);
        read_launches.iter().for_each(|read| writer.preconditions(read));
        host_launches.iter().for_each(|launch| writer.host_launch(launch));
        for view in views {
            let view = view.map(|term| writer.term(term));
            writer.line(format_args!("{view:?}"));
        }
        for (text, condition) in unwrapped {
            let condition = writer.term(*condition);
            writer.line(format_args!("unwrapped {text:?} {condition:?}"));
        }
        writer.unread(unread);
        let tested = tested_before_slicing.iter().filter_map(|&it| writer.functions.get(it));
        let tested = BTreeSet::from_iter(tested.map(FunctionId::index));
        writer.line(format_args!("tested {tested:?}"));
        Fingerprint { hash: blake3::hash(writer.text.as_bytes()), spans: writer.spans }
    }
}

impl Writer<'_> {
    fn line(&mut self, text: Arguments) {
        _ = writeln!(self.text, "{text}");
    }

    fn span(&mut self, span: Option<Span>) {
        self.text.extend(span.map(|_| '@'));
        self.spans.extend(span);
    }

    fn threads(&mut self, threads: &Threads) {
        let ids = match *threads {
            Threads::Set { id } => vec![id],
            Threads::Grid(Grid { local_id, group_id, group_size, num_groups }) => {
                [local_id, group_id, group_size, num_groups].concat()
            }
        };
        let ids: Vec<FunctionId> = ids.into_iter().map(|id| self.function(id)).collect();
        self.line(format_args!("threads {ids:?}"));
    }

    fn block(&mut self, &Block { ref label, ref statements, mut exit, span }: &Block) {
        statements.iter().for_each(|statement| self.statement(statement));
        if let Exit::Branch { condition, .. } = &mut exit {
            *condition = self.term(*condition);
        }
        self.span(Some(span));
        self.line(format_args!("block {label:?} {exit:?}"));
    }

    fn statement(&mut self, Statement { action, span, callers }: &Statement) {
        let mut action = action.clone();
        action.operands_mut().into_iter().for_each(|term| *term = self.term(*term));
        action.target_mut().into_iter().for_each(|target| *target = self.variable(*target));
        objects_mut(&mut action).into_iter().for_each(|object| *object = self.object(*object));
        self.span(Some(*span));
        for call in std::iter::successors(callers.as_ref(), |call| call.callers.as_ref()) {
            self.span(Some(call.span));
        }
        self.line(format_args!("{action:?}"));
    }

    fn preconditions(&mut self, all: &[Precondition]) {
        self.line(format_args!("preconditions"));
        for &Precondition { condition, origin } in all {
            let condition = self.term(condition);
            if let PreconditionOrigin::Source(span) = origin {
                self.span(Some(span));
                self.line(format_args!("requires {condition:?}"));
            } else {
                self.line(format_args!("requires {condition:?} {origin:?}"));
            }
        }
    }

    fn host_launch(&mut self, HostLaunch { place, cases }: &HostLaunch) {
        self.span(*place);
        self.line(format_args!("launch"));
        for case in cases {
            let case: Vec<Term> = case.iter().map(|&term| self.term(term)).collect();
            self.line(format_args!("case {case:?}"));
        }
    }

    /// It comes last, and leaves out the values that nothing mentions.
    fn unread(&mut self, all: &[Unread]) {
        let renumber = |&unread: &Unread| match unread {
            Unread::Value(value) => self.functions.get(value).map(Unread::Value),
            Unread::TensorMap(size) => Some(Unread::TensorMap(self.function(size))),
            Unread::SharedBuffer | Unread::DeadLaunch | Unread::Cluster => Some(unread),
        };
        let all: Vec<Unread> = all.iter().filter_map(renumber).collect();
        self.line(format_args!("unread {all:?}"));
    }

    fn term(&mut self, term: Term) -> Term {
        if let Some(known) = self.terms.get(term) {
            return known;
        }
        let pool = &self.kernel.terms;
        let operands: Vec<Term> =
            with_stack(|| pool.operands(term).iter().map(|&it| self.term(it)).collect());
        let op = match pool.op(term) {
            Op::Constant(_) => Op::Constant(0),
            Op::Var(variable) => Op::Var(self.variable(variable)),
            Op::Apply(function) => Op::Apply(self.function(function)),
            Op::Initial(object) => Op::Initial(self.object(object)),
            op => op,
        };
        // The `Debug` of a long number leaves out the digits in its middle.
        let value = pool.value(term).map(ToString::to_string);
        self.line(format_args!("{op:?} {:?} {value:?} {operands:?}", pool.sort(term)));
        self.terms.add(term)
    }

    fn variable(&mut self, id: VarId) -> VarId {
        if self.variables.get(id).is_none() {
            self.line(format_args!("{:?}", self.kernel.variables[id]));
        }
        self.variables.add(id)
    }

    fn function(&mut self, id: FunctionId) -> FunctionId {
        if self.functions.get(id).is_none() {
            let Function { name, parameters, result, mut role, is_internal } =
                self.kernel.functions[id].clone();
            if let Role::Table(fact) = &mut role {
                for table in std::iter::once(&mut fact.table).chain(&mut fact.lengths) {
                    table.object = self.object(table.object);
                }
            }
            self.line(format_args!("function {:?}", (name, parameters, result, role, is_internal)));
        }
        self.functions.add(id)
    }

    fn object(&mut self, id: ObjectId) -> ObjectId {
        if self.objects.get(id).is_none() {
            let Object {
                name,
                span,
                space,
                sort,
                stride,
                length,
                layout,
                is_distributed,
                is_volatile,
                coherence,
                mut fill,
            } = self.kernel.objects[id].clone();
            if let Some(FillSize::Constant(size)) = fill.as_mut().map(|fill| &mut fill.size) {
                *size = self.function(*size);
            }
            self.span(span);
            let all =
                (name, space, sort, stride, length, layout, is_distributed, is_volatile, fill);
            self.line(format_args!("object {all:?} {coherence:?}"));
        }
        self.objects.add(id)
    }
}

/// Every object that a statement names.
fn objects_mut(action: &mut Action) -> Vec<&mut ObjectId> {
    match action {
        Action::Load { place, .. } | Action::Store { place, .. } | Action::Atomic { place, .. } => {
            vec![&mut place.object]
        }
        Action::Clobber { object } => vec![object],
        Action::Copy(copy) => vec![&mut copy.to.object, &mut copy.from.object],
        Action::Counting(counting) => match &mut **counting {
            Counting { barrier: CountingBarrier::Memory(place), .. } => vec![&mut place.object],
            _ => Vec::new(),
        },
        Action::Transfer(transfer) => {
            let extents = transfer.source.iter_mut().chain(&mut transfer.target);
            let mut objects = Vec::from_iter(extents.map(|extent| &mut extent.object));
            if let Completion::Barrier(place) = &mut transfer.completion {
                objects.push(&mut place.object);
            }
            objects
        }
        Action::Assign { .. }
        | Action::Havoc { .. }
        | Action::Wait { .. }
        | Action::Barrier(_)
        | Action::Collective(_)
        | Action::Fence(_)
        | Action::ProxyFence(_)
        | Action::Commit(_)
        | Action::Drain(_)
        | Action::MaybeBarrier
        | Action::MayEndLoads
        | Action::Assume { .. }
        | Action::Assert { .. }
        | Action::Unsupported { .. } => Vec::new(),
    }
}
