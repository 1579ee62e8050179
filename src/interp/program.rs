//! What every run of a kernel needs to know about it, worked out once.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Source;
use crate::base::settings::Checks;
use crate::ir::cfg::Cfg;
use crate::ir::{
    Action, BlockId, Exit, FunctionId, Id, Kernel, Op, Point, Role, Sort, Space, Table, Term,
    Threads,
};

/// The most blocks that a thread skips when it cannot tell which way a branch goes.
const MAX_DETOUR: usize = 200;
/// In the prologue, the index for a block that leads on to another precondition: past all its
/// statements.
const LEADS_ON: u32 = u32::MAX - 1;

pub(crate) struct Program<'a> {
    pub kernel: &'a Kernel,
    pub checks: &'a Checks,
    /// `None` if the graph is irreducible. Iterations are then not counted.
    pub cfg: Option<Cfg>,
    pub(super) shapes: Table<BlockId, Shape>,
    /// For each term with several users, its place in the evaluator's memo.
    pub(super) memo_slots: Vec<Option<u32>>,
    pub(super) memo_size: usize,
    pub(super) ids: Table<FunctionId, Option<IdPart>>,
    pub(super) clauses: Vec<Clause>,
    /// The blocks from which a precondition in the body can be reached, with the index of their
    /// last one.
    pub(super) prologue: Table<BlockId, Option<u32>>,
    /// Whether the actors can satisfy the preconditions while other threads do not.
    pub(super) preconditions_vary: bool,
    input_bits: Table<FunctionId, u8>,
    quantified: FxHashSet<Source>,
    quantified_sorts: FxHashSet<Sort>,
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
    pub paired: bool,
    pub quantified: bool,
}

impl<'a> Program<'a> {
    pub fn new(kernel: &'a Kernel, checks: &'a Checks) -> Program<'a> {
        let cfg = Cfg::new(kernel).ok();
        let (memo_slots, memo_size) = memo_slots(kernel);
        let mut program = Program {
            kernel,
            checks,
            shapes: shapes(kernel, cfg.as_ref()),
            cfg,
            memo_slots,
            memo_size,
            ids: id_parts(kernel),
            clauses: Vec::new(),
            prologue: prologue(kernel),
            preconditions_vary: false,
            input_bits: input_bits(kernel),
            quantified: FxHashSet::default(),
            quantified_sorts: FxHashSet::default(),
        };
        for precondition in &kernel.preconditions {
            kernel
                .terms
                .conjuncts(precondition.condition)
                .into_iter()
                .for_each(|term| program.add_clause(term));
        }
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
        terms.walk(quantified.then_some(condition), |term| {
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

    /// Whether threads may disagree on a precondition in the body, or on the way to one.
    fn prologue_varies(&self) -> bool {
        let kernel = self.kernel;
        let blocks = || {
            self.prologue.iter().filter_map(|(block, last)| Some((&kernel.blocks[block], (*last)?)))
        };
        let actions = || {
            blocks()
                .flat_map(|(b, last)| b.statements.iter().take(last as usize + 1))
                .map(|s| &s.action)
        };
        let (mut variables, mut objects) = (FxHashSet::default(), FxHashSet::default());
        loop {
            let before = variables.len() + objects.len();
            for action in actions() {
                let varies =
                    |op| self.varies(op) || matches!(op, Op::Var(v) if variables.contains(&v));
                let fed =
                    action.operands().into_iter().any(|term| kernel.terms.mentions(term, varies));
                match action {
                    Action::Assume { precondition: true, .. } if fed => return true,
                    Action::Store { place, .. } if fed => objects.extend([place.object]),
                    Action::Load { target, place, .. } => {
                        let own = objects.contains(&place.object)
                            || kernel.objects[place.object].space == Space::Shared;
                        variables.extend((fed || own).then_some(*target));
                    }
                    _ => variables.extend(action.target().filter(|_| fed)),
                }
            }
            if variables.len() + objects.len() == before {
                break;
            }
        }
        let varies = |op| self.varies(op) || matches!(op, Op::Var(v) if variables.contains(&v));
        blocks().any(|(block, last)| match block.exit {
            Exit::Branch { condition, .. } => {
                last == LEADS_ON && kernel.terms.mentions(condition, varies)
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
        1 << match source {
            Source::Function(function) => usize::from(self.input_bits[function]),
            Source::Initial(object) => 36 + object.index() % 18,
            Source::Choice(point) => 54 + (point.block.index() + point.index as usize) % 6,
            Source::Unassigned(variable) => 60 + variable.index() % 3,
        }
    }

    /// Whether a precondition in the body may still come.
    pub(super) fn in_prologue(&self, at: Point) -> bool {
        self.prologue[at.block].is_some_and(|last| at.index <= last)
    }

    /// The blocks between a branch and the block at which its arms meet, and that block, if every
    /// thread surely gets there and nothing on the way synchronises.
    pub(super) fn detour(&self, from: BlockId) -> Option<(Vec<BlockId>, BlockId)> {
        self.cfg.as_ref()?;
        let (mut between, mut frontier, mut block) = (Vec::new(), BTreeSet::new(), from);
        while between.len() < MAX_DETOUR {
            let successors = self.kernel.blocks[block].exit.successors();
            if successors.is_empty()
                || successors.iter().any(|&next| self.shapes[next].rank <= self.shapes[block].rank)
            {
                return None;
            }
            frontier.extend(successors.into_iter().map(|next| (self.shapes[next].rank, next)));
            block = frontier.pop_first()?.1;
            if frontier.is_empty() {
                return Some((between, block));
            }
            if !self.kernel.blocks[block]
                .statements
                .iter()
                .all(|statement| self.can_skip(&statement.action))
            {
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

fn memo_slots(kernel: &Kernel) -> (Vec<Option<u32>>, usize) {
    let terms = &kernel.terms;
    let (mut used, mut slots, mut size) = (vec![false; terms.len()], vec![None; terms.len()], 0);
    for &operand in (0..terms.len()).flat_map(|index| terms.operands(Term::new(index))) {
        let again = std::mem::replace(&mut used[operand.index()], true);
        if again && slots[operand.index()].is_none() && !terms.operands(operand).is_empty() {
            slots[operand.index()] = Some(size);
            size += 1;
        }
    }
    (slots, size as usize)
}

fn id_parts(kernel: &Kernel) -> Table<FunctionId, Option<IdPart>> {
    let mut parts = kernel.functions.map(|_| None);
    match &kernel.threads {
        Threads::Set { id } => parts[*id] = Some(IdPart::Local(0)),
        Threads::Grid(grid) => (0..3).for_each(|axis| {
            parts[grid.local_id[axis]] = Some(IdPart::Local(axis));
            parts[grid.group_id[axis]] = Some(IdPart::Group(axis));
        }),
    }
    parts
}

fn input_bits(kernel: &Kernel) -> Table<FunctionId, u8> {
    let mut next = (0..36).cycle();
    let open = |role| matches!(role, Role::Input { .. } | Role::Launch);
    kernel.functions.map(|function| if open(function.role) { next.next().unwrap_or(0) } else { 0 })
}

fn prologue(kernel: &Kernel) -> Table<BlockId, Option<u32>> {
    let binds = |action: &Action| matches!(action, Action::Assume { precondition: true, .. });
    let mut last = kernel
        .blocks
        .map(|b| b.statements.iter().rposition(|s| binds(&s.action)).map(|at| at as u32));
    let mut predecessors = kernel.blocks.map(|_| Vec::new());
    for (id, block) in kernel.blocks.iter() {
        block.exit.successors().into_iter().for_each(|next| predecessors[next].push(id));
    }
    let mut pending: Vec<BlockId> = last.ids().filter(|&block| last[block].is_some()).collect();
    while let Some(block) = pending.pop() {
        pending.extend(
            predecessors[block].iter().filter(|&&before| last[before].replace(LEADS_ON).is_none()),
        );
    }
    last
}
