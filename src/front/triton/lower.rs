//! Makes the IR of one launch. Trusted.
//!
//! A program is a group, and its threads are the [lanes](super::lanes). Each storage is one object,
//! so the views of a tensor overlap exactly as they did in the launch.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::VOCABULARY;
use super::accesses::Orders;
use super::elements::{Elements, Part, unknown};
use super::graph::{self, AccessId, Graph, NodeBlock, Step};
use super::integers::Overflow;
use super::lanes::{Lanes, Position};
use super::recording::{Code, Launch};
use super::tables::{Contents, Tables};
use super::types::Element;
use crate::base::source::Span;
use crate::ir::{
    Action, Assumption, BlockId, Builder, Check, Exit, Function, FunctionId, Grid, Kernel, Layout,
    Object, ObjectId, Op, PreconditionOrigin, Role, Sort, SourceLocation, Space, Table, Term,
    Threads, VarId, passes,
};

/// The sort of ids, and of indices into blocks.
pub(super) const ID: Sort = Sort::Bv(32);

/// From this version on, Triton puts a barrier before an atomic that releases.
const HIDDEN_BARRIERS: [u32; 2] = [3, 9];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sizes {
    Recorded,
    /// Each positive integer argument, and each size of the grid but 1, may be any positive number.
    Open,
}

/// One launch of one piece of code.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub code: &'a Code,
    pub launch: &'a Launch,
    pub graph: &'a Graph,
    pub lanes: &'a Lanes,
    pub span: Span,
}

pub(super) struct Lowering<'a> {
    code: &'a Code,
    pub launch: &'a Launch,
    pub graph: &'a Graph,
    pub lanes: &'a Lanes,
    sizes: Sizes,
    pub contents: Contents,
    pub ir: Builder,
    pub grid: Grid,
    /// By storage.
    pub objects: BTreeMap<usize, ObjectId>,
    /// The two blocks that follow a block of the graph, in which phi nodes get their values.
    pub edges: Table<NodeBlock, [BlockId; 2]>,
    /// The variable that holds what an atomic read.
    pub results: FxHashMap<AccessId, VarId>,
    pub elements: Elements,
    pub tables: Tables,
    /// The open arguments, by name.
    symbols: IndexMap<&'a str, FunctionId>,
}

pub(super) fn lower(subject: Subject, sizes: Sizes, contents: Contents) -> (Kernel, Tables) {
    let Subject { code, launch, graph, lanes, span } = subject;
    let mut ir = Builder::new(code.name.clone(), span, &VOCABULARY);
    let mut declare = |name: &str| {
        [0, 1, 2].map(|axis| {
            ir.declare(Function::new(format!("{name}[{axis}]"), Vec::new(), ID, Role::Launch))
        })
    };
    let grid = Grid {
        local_id: declare("lane"),
        group_id: declare("program"),
        group_size: declare("lanes"),
        num_groups: declare("grid"),
    };
    let mut lowering = Lowering {
        edges: graph.blocks.map(|block| [(); 2].map(|()| ir.new_block(block.location.span))),
        code,
        launch,
        graph,
        lanes,
        sizes,
        contents,
        ir,
        grid,
        objects: BTreeMap::new(),
        results: FxHashMap::default(),
        elements: Elements::default(),
        tables: Tables::default(),
        symbols: IndexMap::new(),
    };
    lowering.require_sizes();
    lowering.declare_storages(span);
    lowering.blocks(span);
    lowering.list_assumptions();
    let Lowering { ir, grid, tables, .. } = lowering;
    let mut kernel = ir.finish(Threads::Grid(grid));
    kernel.block_shapes = Some(lanes.classes.iter().map(|class| class.shape.clone()).collect());
    passes::tidy(&mut kernel);
    (kernel, tables)
}

impl Lowering<'_> {
    pub fn overflow(&self) -> Overflow {
        if self.sizes == Sizes::Open { Overflow::AssumedAbsent } else { Overflow::Wraps }
    }

    /// Whether barriers that the code does not have may make a lock work.
    pub fn may_hide_barriers(&self) -> bool {
        let acquires = !self.lanes.observers.is_empty();
        acquires && self.lanes.releases_early && self.code.version >= HIDDEN_BARRIERS
    }

    /// That of the first argument that points into it.
    pub fn name_of(&self, storage: usize) -> String {
        let mut arguments = self.launch.arguments.iter();
        let first = arguments.find(|it| it.pointer.is_some_and(|it| it.storage == storage));
        first.map(|it| it.name.clone()).unwrap_or_default()
    }

    pub fn programs(&mut self, axis: usize) -> Term {
        match self.sizes {
            Sizes::Open => self.ir.apply(self.grid.num_groups[axis], &[]),
            Sizes::Recorded => self.ir.terms.constant(ID, self.launch.grid[axis]),
        }
    }

    /// `None` for a float.
    pub fn argument(&mut self, position: usize, part: Part, sort: Sort) -> Option<Term> {
        let argument = &self.launch.arguments[position];
        if let Some(pointer) = argument.pointer {
            let number =
                if part == Part::Storage { pointer.storage as u64 } else { pointer.offset };
            return Some(self.ir.terms.int(number));
        }
        let value = argument.integer?;
        let is_positive = value > 0 && value >> (sort.width().max(1) - 1) == 0;
        if self.sizes == Sizes::Recorded || !is_positive || sort.width() < 32 {
            return Some(self.ir.terms.constant(sort, value));
        }
        // A tensor descriptor passes its sizes twice, with two widths.
        if let Some(&known) = self.symbols.get(argument.name.as_str()) {
            let known = self.ir.apply(known, &[]);
            return Some(self.ir.terms.resize_signed(known, sort.width()));
        }
        let symbol = Function::new(&argument.name, Vec::new(), sort, Role::Input { signed: true });
        let symbol = self.ir.declare(symbol);
        self.symbols.insert(&argument.name, symbol);
        let term = self.ir.apply(symbol, &[]);
        self.require_positive(term);
        Some(term)
    }

    fn require_positive(&mut self, term: Term) {
        let zero = self.ir.terms.constant(self.ir.terms.sort(term), 0);
        let is_positive = self.ir.terms.binary(Op::SignedLess, zero, term);
        self.ir.require(is_positive, PreconditionOrigin::Other);
    }

    fn require_sizes(&mut self) {
        let lanes = self.grid.group_size.into_iter().zip(self.lanes.sizes());
        let programs = self.grid.num_groups.into_iter().zip(self.launch.grid.map(|it| it as u64));
        for (at, (function, size)) in lanes.chain(programs).enumerate() {
            let term = self.ir.apply(function, &[]);
            if self.sizes == Sizes::Open && at >= 3 && size > 1 {
                self.require_positive(term);
            } else {
                let size = self.ir.terms.constant(ID, size);
                let is_size = self.ir.terms.eq(term, size);
                self.ir.require(is_size, PreconditionOrigin::Launch);
            }
        }
    }

    fn declare_storages(&mut self, span: Span) {
        // The hardware refuses an access whose address is no multiple of its size.
        let mut strides = BTreeMap::new();
        for (id, _) in self.lanes.class_of.iter().filter(|(_, class)| class.is_some()) {
            for &storage in &self.lanes.storages[id] {
                let stride = strides.entry(storage).or_insert(u32::MAX);
                *stride = self.bytes_of(id).min(*stride);
            }
        }
        for (storage, mut stride) in strides {
            let mut element_bytes = None;
            for (argument, of) in self.launch.arguments.iter().zip(&self.graph.parameters) {
                if let (Some(pointer), Element::Pointer { target_bytes }) =
                    (argument.pointer, of.element)
                    && pointer.storage == storage
                {
                    element_bytes.get_or_insert(target_bytes);
                    stride = stride.min(target_bytes);
                }
            }
            let is_sized = self.sizes == Sizes::Recorded;
            let element_bits = 8 * element_bytes.unwrap_or(stride);
            let object = Object {
                name: self.name_of(storage),
                span: Some(span),
                space: Space::Global,
                sort: Sort::map(Sort::Int, Sort::Bv(8 * stride)).expect("a flat map"),
                stride,
                length: is_sized.then(|| self.launch.storages[storage].bytes.into()),
                layout: Layout { unit_bits: 8, element_bits, ..Layout::default() },
                is_distributed: false,
                is_volatile: false,
                coherence: Some(crate::ir::Scope::Grid),
                fill: None,
            };
            self.objects.insert(storage, self.ir.object(object));
        }
    }

    /// A condition that no replay can vouch for keeps every fault of the launch unconfirmed.
    fn doubt(&mut self, what: String, span: Span) {
        let function = self.ir.declare(unknown(what, Vec::new(), Sort::Bool));
        let condition = self.ir.apply(function, &[]);
        self.ir.emit(SourceLocation::at(span), Action::Assume { condition, precondition: false });
    }

    fn blocks(&mut self, span: Span) {
        let (graph, lanes) = (self.graph, self.lanes);
        if self.launch.follows_garbage {
            let message = "before this launch the host read values from a kernel that was not run, or \
                from arithmetic that was skipped, so a real run may make another launch";
            let action = Action::Unsupported { message: message.to_owned() };
            self.ir.emit(SourceLocation::at(span), action);
        }
        let observed = |&storage: &usize| {
            lanes.observers.iter().any(|&id| lanes.storages[id].contains(&storage))
        };
        for (storage, object) in self.objects.clone().into_iter().filter(|(it, _)| observed(it)) {
            if !self.start_counters(storage, object) {
                self.doubt(format!("the first contents of `{}`", self.name_of(storage)), span);
            }
        }
        let starts = graph.blocks.map(|block| self.ir.new_block(block.location.span));
        let entry = *starts.iter().next().expect("a graph has an entry").1;
        self.ir.end_block(span, Exit::Jump(entry));
        for (id, block) in graph.blocks.iter() {
            self.ir.switch_to(starts[id]);
            for (index, (step, at)) in block.steps.iter().enumerate() {
                self.step(step, Position { block: id, index }, at);
            }
            let (span, [first, second]) = (block.location.span, self.edges[id]);
            let exit = match block.exit {
                graph::Exit::Jump(target) => {
                    self.ir.set_exit(first, span, Exit::Jump(second));
                    self.ir.set_exit(second, span, Exit::Jump(starts[target]));
                    Exit::Jump(first)
                }
                graph::Exit::Branch { condition, then, otherwise } => {
                    let condition = self.element(condition, &[]);
                    Exit::Branch { condition, then: starts[then], otherwise: starts[otherwise] }
                }
                graph::Exit::Return => Exit::Return,
            };
            self.ir.end_block(span, exit);
        }
    }

    fn step(&mut self, step: &Step, position: Position, at: &SourceLocation) {
        let is_barrier = self.lanes.barriers.contains(&position);
        match step {
            _ if is_barrier && self.launch.blocks > 1 => {
                let message = "a barrier is not supported where `num_ctas` is above 1".to_owned();
                self.ir.emit(at.clone(), Action::Unsupported { message });
            }
            _ if is_barrier => self.barrier(Orders::Tensors, at),
            Step::Reduction { .. } | Step::Exchange if self.lanes.reads_what_it_writes => {
                self.ir.emit(at.clone(), Action::MayEndLoads);
            }
            Step::Barrier | Step::Reduction { .. } | Step::Exchange => {}
            &Step::Access(id) => self.access(id, at),
            Step::Assert { condition, message } => self.assert(*condition, message, at),
            Step::Unsupported(message) => {
                self.ir.emit(at.clone(), Action::Unsupported { message: message.clone() });
            }
        }
    }

    /// Each lane checks an element of its own choice.
    fn assert(&mut self, condition: graph::NodeId, message: &str, at: &SourceLocation) {
        let mut index = Vec::new();
        for &size in &self.graph.nodes[condition].of.shape {
            let target = self.ir.temporary(ID);
            self.ir.emit(at.clone(), Action::Havoc { target, guess: false });
            let any = self.ir.read(target);
            index.push(self.ir.terms.remainder(any, size as u32));
        }
        let condition = self.element(condition, &index);
        let message = format!("assertion failed: {message}");
        self.ir.emit(at.clone(), Action::Assert { condition, check: Check::Assertion, message });
    }

    fn list_assumptions(&mut self) {
        let each = [
            (true, Assumption::RecordedLaunches),
            (self.lanes.relies_on_layouts, Assumption::BlocksHaveOneLayout),
            (self.lanes.relies_on_reductions, Assumption::ReductionsEndLoads),
            (self.code.has_descriptors, Assumption::DescriptorsAreSynchronous),
        ];
        for (_, assumption) in each.into_iter().filter(|(applies, _)| *applies) {
            self.ir.trust(assumption);
        }
    }
}
