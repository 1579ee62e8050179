//! What every run of a kernel needs to know about it, worked out once.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Source;
use super::polling::{PollingLoop, polling_loops};
use super::uses::Uses;
use crate::base::settings::Checks;
use crate::ir::cfg::Cfg;
use crate::ir::{
    Action, BlockId, Exit, FunctionId, Id, Kernel, ObjectId, Op, Point, Role, Sort, Space,
    StatedFact, Table, Term, Threads, VarId,
};

/// The most blocks that a thread skips when it cannot tell which way a branch goes.
const MAX_DETOUR: usize = 200;
/// How the 63 bits of [`super::value::Marks::inputs`] are shared out among the kinds of input.
const FUNCTION_BITS: Range<usize> = 0..36;
const OBJECT_BITS: Range<usize> = 36..54;
const CHOICE_BITS: Range<usize> = 54..60;
const VARIABLE_BITS: Range<usize> = 60..63;

pub(crate) struct Program<'a> {
    pub kernel: &'a Kernel,
    pub checks: &'a Checks,
    /// `None` if the graph is irreducible. Iterations are then not counted.
    pub cfg: Option<Cfg>,
    pub uses: Uses,
    pub(super) polling: FxHashMap<BlockId, PollingLoop>,
    pub(super) shapes: Table<BlockId, Shape>,
    pub(super) memo: MemoLayout,
    pub(super) ids: Table<FunctionId, Option<IdPart>>,
    pub(super) clauses: Vec<Clause>,
    pub(super) table_facts: Vec<StatedFact>,
    /// The code from which a precondition in the body can still be reached.
    prologue: Table<BlockId, Prologue>,
    /// Whether the actors can satisfy the preconditions while other threads do not.
    pub(super) preconditions_vary: bool,
    /// Numbers the functions that are inputs.
    input_numbers: Table<FunctionId, usize>,
    quantified: FxHashSet<Source>,
    quantified_sorts: FxHashSet<Sort>,
}

pub(super) struct MemoLayout {
    /// For each term with several users, its place in the evaluator's memo.
    pub slots: Vec<Option<u32>>,
    pub size: usize,
}

/// How much of a block is in the prologue.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Prologue {
    Nothing,
    /// Up to and including the statement with this index, which is a precondition.
    UpTo(usize),
    /// All, with its exit, since it leads on to a precondition.
    Whole,
}

/// The two arms of a branch.
pub(super) struct Detour {
    pub between: Vec<BlockId>,
    /// Where they meet.
    pub join: BlockId,
}

/// What may differ from thread to thread in the prologue.
#[derive(Default)]
struct Varying {
    variables: FxHashSet<VarId>,
    objects: FxHashSet<ObjectId>,
}

#[derive(Clone, Default)]
pub(super) struct Shape {
    /// The position in reverse postorder.
    pub rank: u32,
    /// The ranks of the headers of the loops around it, outermost first.
    pub headers: SmallVec<[u32; 4]>,
}

#[derive(Clone, Copy)]
pub(super) enum IdPart {
    Local(usize),
    Group(usize),
}

/// One conjunct of the preconditions.
pub(super) struct Clause {
    pub condition: Term,
    /// It may differ from thread to thread.
    pub varies: bool,
    /// It mentions the other thread of a pair.
    pub paired: bool,
    pub quantified: bool,
}

impl<'a> Program<'a> {
    pub fn new(kernel: &'a Kernel, checks: &'a Checks) -> Program<'a> {
        let cfg = Cfg::new(kernel).ok();
        let uses = Uses::of(kernel);
        let polling = cfg.as_ref().map(|cfg| polling_loops(kernel, cfg, &uses.variables));
        let mut program = Program {
            uses,
            polling: polling.unwrap_or_default(),
            kernel,
            checks,
            shapes: shapes(kernel, cfg.as_ref()),
            cfg,
            memo: memo_layout(kernel),
            ids: id_parts(kernel),
            clauses: Vec::new(),
            table_facts: kernel.table_facts(),
            prologue: prologue(kernel),
            preconditions_vary: false,
            input_numbers: input_numbers(kernel),
            quantified: FxHashSet::default(),
            quantified_sorts: FxHashSet::default(),
        };
        for precondition in &kernel.preconditions {
            for conjunct in kernel.terms.conjuncts(precondition.condition) {
                program.add_clause(conjunct);
            }
        }
        // With no grid, a condition on one id only says which threads there are.
        let grid = matches!(kernel.threads, Threads::Grid(_));
        program.preconditions_vary =
            program.clauses.iter().any(|clause| clause.varies && (grid || clause.paired))
                || program.prologue_varies();
        program
    }

    fn add_clause(&mut self, condition: Term) {
        let terms = &self.kernel.terms;
        let varies = terms.mentions(condition, |op| self.varies(op));
        let quantified = terms.mentions(condition, |op| op == Op::Forall);
        let paired = terms.mentions(condition, |op| op == Op::Other);
        self.clauses.push(Clause { condition, varies, paired, quantified });
        if !quantified {
            return;
        }
        terms.walk([condition], |term| {
            match terms.op(term) {
                Op::Apply(f) if self.kernel.functions[f].role == Role::Bound => {
                    self.quantified_sorts.insert(terms.sort(term))
                }
                Op::Apply(function) => self.quantified.insert(Source::Function(function)),
                Op::Initial(object) => self.quantified.insert(Source::Initial(object)),
                _ => false,
            };
            true
        });
    }

    fn varies(&self, op: Op) -> bool {
        match op {
            Op::Apply(function) => self.ids[function].is_some(),
            Op::Initial(object) => self.kernel.objects[object].space != Space::Global,
            _ => false,
        }
    }

    fn term_varies(&self, term: Term, varying: &Varying) -> bool {
        self.kernel.terms.mentions(term, |op| match op {
            Op::Var(variable) => varying.variables.contains(&variable),
            _ => self.varies(op),
        })
    }

    fn prologue_actions(&self) -> impl Iterator<Item = &Action> {
        let statements = self.kernel.blocks.ids().flat_map(|block| self.kernel.statements(block));
        statements.filter(|&(at, _)| self.in_prologue(at)).map(|(_, statement)| &statement.action)
    }

    /// Whether threads may disagree on a precondition in the body, or on the way to one.
    fn prologue_varies(&self) -> bool {
        let (kernel, mut varying) = (self.kernel, Varying::default());
        loop {
            let before = varying.variables.len() + varying.objects.len();
            for action in self.prologue_actions() {
                let mut varies = action.operands().iter().any(|&it| self.term_varies(it, &varying));
                match action {
                    Action::Assume { precondition: true, .. } if varies => return true,
                    Action::Store { place, .. } if varies => {
                        varying.objects.insert(place.object);
                    }
                    Action::Load { place, .. } => {
                        varies |= varying.objects.contains(&place.object)
                            || kernel.objects[place.object].space == Space::Shared;
                    }
                    _ => {}
                }
                if varies {
                    varying.variables.extend(action.target());
                }
            }
            if varying.variables.len() + varying.objects.len() == before {
                break;
            }
        }
        kernel.blocks.iter().any(|(id, block)| match block.exit {
            Exit::Branch { condition, .. } => {
                self.prologue[id] == Prologue::Whole && self.term_varies(condition, &varying)
            }
            _ => false,
        })
    }

    /// Whether a quantified precondition mentions it.
    pub fn is_quantified(&self, source: Source) -> bool {
        self.quantified.contains(&source)
    }

    /// Whether a quantified precondition may limit which values of an uninterpreted type exist.
    pub(super) fn is_limited(&self, sort: Sort) -> bool {
        matches!(sort, Sort::Opaque(_)) && self.quantified_sorts.contains(&sort)
    }

    /// The bit that stands for an input in [`super::value::Marks`].
    pub(super) fn bit(&self, source: Source) -> u64 {
        let (bits, number) = match source {
            Source::Function(function) => (FUNCTION_BITS, self.input_numbers[function]),
            Source::Initial(object) => (OBJECT_BITS, object.index()),
            Source::Choice(point) => (CHOICE_BITS, point.block.index() + point.index as usize),
            Source::Unassigned(variable) => (VARIABLE_BITS, variable.index()),
        };
        1 << (bits.start + number % bits.len())
    }

    /// Whether a statement is in a loop that does nothing but poll.
    pub(super) fn spins_at(&self, at: Point) -> bool {
        let header =
            self.cfg.as_ref().and_then(|it| Some(it.loops[it.innermost[at.block]?].header));
        header.and_then(|header| self.polling.get(&header)).is_some_and(|it| it.only_polls)
    }

    /// Whether a precondition in the body may still come.
    pub(super) fn in_prologue(&self, at: Point) -> bool {
        match self.prologue[at.block] {
            Prologue::Nothing => false,
            Prologue::UpTo(last) => at.index as usize <= last,
            Prologue::Whole => true,
        }
    }

    /// The arms of a block's branch, if every thread surely gets to where they meet, and nothing on
    /// the way synchronises.
    pub(super) fn detour(&self, from: BlockId) -> Option<Detour> {
        self.cfg.as_ref()?;
        let rank = |block: BlockId| self.shapes[block].rank;
        // Blocks are taken in the order of their ranks. When only one is left, all paths lead to
        // it.
        let (mut between, mut frontier, mut block) = (Vec::new(), BTreeSet::new(), from);
        while between.len() < MAX_DETOUR {
            let successors = self.kernel.blocks[block].exit.successors();
            let goes_back = successors.iter().any(|&next| rank(next) <= rank(block));
            if successors.is_empty() || goes_back {
                return None;
            }
            frontier.extend(successors.into_iter().map(|next| (rank(next), next)));
            (_, block) = frontier.pop_first()?;
            if frontier.is_empty() {
                return Some(Detour { between, join: block });
            }
            let statements = &self.kernel.blocks[block].statements;
            if !statements.iter().all(|statement| self.can_skip(&statement.action)) {
                return None;
            }
            between.push(block);
        }
        None
    }

    fn can_skip(&self, action: &Action) -> bool {
        match action {
            Action::Assign { .. }
            | Action::Havoc { .. }
            | Action::Load { .. }
            | Action::Assert { .. } => true,
            Action::Store { .. } => self.checks.warp_sync.is_none(),
            _ => false,
        }
    }
}

fn shapes(kernel: &Kernel, cfg: Option<&Cfg>) -> Table<BlockId, Shape> {
    let mut shapes = kernel.blocks.map(|_| Shape::default());
    let Some(cfg) = cfg else { return shapes };
    for (rank, &block) in (0..).zip(&cfg.order) {
        shapes[block].rank = rank;
        shapes[block].headers =
            cfg.nest(block).into_iter().map(|l| shapes[cfg.loops[l].header].rank).collect();
    }
    shapes
}

fn memo_layout(kernel: &Kernel) -> MemoLayout {
    let terms = &kernel.terms;
    let (mut used, mut slots, mut size) = (vec![false; terms.len()], vec![None; terms.len()], 0);
    for &operand in (0..terms.len()).flat_map(|index| terms.operands(Term::new(index))) {
        let again = std::mem::replace(&mut used[operand.index()], true);
        if again && slots[operand.index()].is_none() && !terms.operands(operand).is_empty() {
            slots[operand.index()] = Some(size);
            size += 1;
        }
    }
    MemoLayout { slots, size: size as usize }
}

fn id_parts(kernel: &Kernel) -> Table<FunctionId, Option<IdPart>> {
    let mut parts = kernel.functions.map(|_| None);
    match &kernel.threads {
        Threads::Set { id } => parts[*id] = Some(IdPart::Local(0)),
        Threads::Grid(grid) => {
            for axis in 0..3 {
                parts[grid.local_id[axis]] = Some(IdPart::Local(axis));
                parts[grid.group_id[axis]] = Some(IdPart::Group(axis));
            }
        }
    }
    parts
}

fn input_numbers(kernel: &Kernel) -> Table<FunctionId, usize> {
    let (mut numbers, mut count) = (kernel.functions.map(|_| 0), 0);
    for (id, function) in kernel.functions.iter() {
        if matches!(function.role, Role::Input { .. } | Role::Launch) {
            numbers[id] = count;
            count += 1;
        }
    }
    numbers
}

fn prologue(kernel: &Kernel) -> Table<BlockId, Prologue> {
    let is_precondition =
        |action: &Action| matches!(action, Action::Assume { precondition: true, .. });
    let mut prologue = kernel.blocks.map(|block| {
        let last = block.statements.iter().rposition(|it| is_precondition(&it.action));
        last.map_or(Prologue::Nothing, Prologue::UpTo)
    });
    let mut predecessors = kernel.blocks.map(|_| Vec::new());
    for (id, block) in kernel.blocks.iter() {
        for next in block.exit.successors() {
            predecessors[next].push(id);
        }
    }
    let mut pending: Vec<BlockId> =
        prologue.ids().filter(|&block| prologue[block] != Prologue::Nothing).collect();
    while let Some(block) = pending.pop() {
        for &before in &predecessors[block] {
            if prologue[before] == Prologue::Nothing {
                pending.push(before);
            }
            prologue[before] = Prologue::Whole;
        }
    }
    prologue
}
