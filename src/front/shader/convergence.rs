//! Finds the statements that all invocations of a subgroup reach together, and settles what the
//! subgroup's operations mean there and elsewhere.
//!
//! An operation of a subgroup involves only the lanes that are at it, and any may be missing.
//!
//! | operation | all lanes are there | otherwise |
//! |---|---|---|
//! | a barrier | it orders their accesses | no proof and no witness rests on it |
//! | an election | it picks lane 0 | it picks some one lane, and in a loop any |
//!
//! # Why it is sound
//!
//! This is the usual divergence analysis, and it can only mark too much. A value is *divergent* if
//! it may differ between the lanes of a subgroup. So is each block that a branch on such a value
//! leads to before its sides must meet again, and each variable that such a block assigns. Sides
//! that come to one block in different iterations have not met. The prover still shows that the
//! lanes meet at each barrier that is kept.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::invocation::{Invocation, WORD};
use super::subgroups::Subgroups;
use crate::ir::cfg::{Cfg, Dominators};
use crate::ir::{
    Action, Assumption, BlockId, Division, Exit, Id, Kernel, Mode, ObjectId, Op, Point, Role,
    Space, Table, Term, VarId,
};

/// The largest workgroup whose invocations are tried one by one.
const MAX_LISTED: u64 = 1024;

struct Divergence<'a> {
    kernel: &'a mut Kernel,
    local_ids: [Term; 3],
    /// The local ids in each subgroup, if those are known.
    members: Option<Vec<Vec<[u64; 3]>>>,
    /// For terms over the local ids alone, whether they differ within a subgroup.
    tried: FxHashMap<Term, Option<bool>>,
    /// What is known of terms, since a variable last became divergent.
    terms: FxHashMap<Term, bool>,
    variables: Table<VarId, bool>,
    blocks: Table<BlockId, bool>,
}

pub(super) fn resolve(kernel: &mut Kernel, subgroups: &Subgroups, invocation: &Invocation) {
    let Subgroups { elections, broadcasts, barriers, .. } = subgroups;
    if elections.is_empty() && broadcasts.is_empty() && barriers.is_empty() {
        return;
    }
    let cfg = Cfg::new(kernel).ok();
    let mut divergence = Divergence {
        local_ids: invocation.grid.local_id.map(|id| kernel.apply(id, &[])),
        members: members(invocation, subgroups),
        tried: FxHashMap::default(),
        terms: FxHashMap::default(),
        variables: kernel.variables.map(|_| cfg.is_none()),
        blocks: kernel.blocks.map(|_| cfg.is_none()),
        kernel,
    };
    if let Some(cfg) = &cfg {
        divergence.spread(cfg);
    }
    let Divergence { variables, blocks, .. } = divergence;

    for &point in barriers.iter().filter(|point| blocks[point.block]) {
        *action_at(kernel, point) = Action::MaybeBarrier;
    }
    for &point in broadcasts {
        if let Some(target) = action_at(kernel, point).target().filter(|&it| variables[it]) {
            *action_at(kernel, point) = Action::Havoc { target, guess: true };
        }
    }
    for election in elections {
        let block = election.point.block;
        let runs_once = cfg.as_ref().is_some_and(|cfg| cfg.innermost[block].is_none());
        let value = if blocks[block] { election.is_picked } else { election.is_first_lane };
        let action = action_at(kernel, election.point);
        if let Some(target) = action.target().filter(|_| runs_once || !blocks[block]) {
            *action = Action::Assign { target, value };
        }
    }
    if !elections.is_empty() || !barriers.is_empty() {
        kernel.assumptions.push(Assumption::SubgroupsReconverge);
    }
}

pub(super) fn action_at(kernel: &mut Kernel, point: Point) -> &mut Action {
    &mut kernel.blocks[point.block].statements[point.index as usize].action
}

fn members(invocation: &Invocation, subgroups: &Subgroups) -> Option<Vec<Vec<[u64; 3]>>> {
    let ([x, y, z], width) = (invocation.size, subgroups.fixed_size?);
    let (x, y, z) = (x?, y?, z?);
    let count = x.checked_mul(y)?.checked_mul(z).filter(|&count| count <= MAX_LISTED)?;
    let all = Vec::from_iter((0..count).map(|rank| [rank % x, rank / x % y, rank / x / y]));
    Some(all.chunks(width as usize).map(<[_]>::to_vec).collect())
}

impl Divergence<'_> {
    fn spread(&mut self, cfg: &Cfg) {
        let meetings = self.post_dominators();
        let accesses = self.kernel.actions().flat_map(|(_, action)| action.accesses());
        let written: FxHashSet<ObjectId> =
            accesses.filter_map(|(object, mode)| (mode == Mode::Write).then_some(object)).collect();
        let (mut has_changed, mut divided) = (true, FxHashSet::default());
        while std::mem::take(&mut has_changed) {
            // In this order, what a stale entry hides is found in the next round.
            self.terms.clear();
            for &block in &cfg.order {
                for index in 0..self.kernel.blocks[block].statements.len() {
                    let action = &self.kernel.blocks[block].statements[index].action;
                    let Some(target) = action.target().filter(|&it| !self.variables[it]) else {
                        continue;
                    };
                    let is_function = match action {
                        Action::Assign { .. } => true,
                        Action::Load { place, .. } => {
                            !written.contains(&place.object)
                                && self.kernel.objects[place.object].space == Space::Global
                        }
                        _ => false,
                    };
                    let operands = action.operands();
                    if self.blocks[block]
                        || !is_function
                        || operands.iter().any(|&it| self.differs(it))
                    {
                        (self.variables[target], has_changed) = (true, true);
                    }
                }
                if let Exit::Branch { condition, .. } = self.kernel.blocks[block].exit
                    && self.differs(condition)
                    && divided.insert(block)
                {
                    self.mark_sides(block, &meetings, cfg);
                    has_changed = true;
                }
            }
        }
    }

    /// For each block, the first that every way from it to the end must pass, if there is one.
    fn post_dominators(&self) -> Vec<usize> {
        let end = self.kernel.blocks.len();
        let mut reversed = vec![SmallVec::new(); end + 1];
        for (id, block) in self.kernel.blocks.iter() {
            block.exit.successors().iter().for_each(|next| reversed[next.index()].push(id.index()));
            if matches!(block.exit, Exit::Return | Exit::Block) {
                reversed[end].push(id.index());
            }
        }
        Dominators::new(&reversed, end).parent
    }

    fn mark_sides(&mut self, branch: BlockId, meetings: &[usize], cfg: &Cfg) {
        let (mut pending, mut seen) =
            (self.kernel.blocks[branch].exit.successors(), FxHashSet::default());
        let mut meeting = meetings[branch.index()];
        loop {
            let mut reached = None;
            while let Some(block) = pending.pop() {
                if block.index() == meeting {
                    reached = Some(block);
                } else if seen.insert(block) {
                    self.blocks[block] = true;
                    pending.extend(self.kernel.blocks[block].exit.successors());
                }
            }
            // A side that has passed the header of a loop around that block may be a turn ahead.
            let is_ahead = |&block: &BlockId| {
                cfg.nest(block).iter().any(|&it| seen.contains(&cfg.loops[it].header))
            };
            let Some(block) = reached.filter(is_ahead) else { return };
            pending.push(block);
            meeting = meetings[meeting];
        }
    }

    fn differs(&mut self, term: Term) -> bool {
        if let Some(&known) = self.terms.get(&term) {
            return known;
        }
        let role = |function| self.kernel.functions[function].role;
        let differs = match self.kernel.terms.op(term) {
            Op::Var(variable) => self.variables[variable],
            Op::Apply(it) if role(it) == Role::Subgroups(Division::Subgroup) => false,
            _ if self.local_ids.contains(&term) => self.try_members(term).unwrap_or(true),
            _ => {
                let operands = self.kernel.terms.operands(term).to_vec();
                let by_parts = || operands.into_iter().any(|it| self.differs(it));
                stacker::maybe_grow(64 << 10, 4 << 20, by_parts)
                    && self.try_members(term).unwrap_or(true)
            }
        };
        *self.terms.entry(term).or_insert(differs)
    }

    /// Whether a term differs within a subgroup, if the local ids alone decide it.
    fn try_members(&mut self, term: Term) -> Option<bool> {
        let (members, terms, local_ids) =
            (self.members.as_ref()?, &mut self.kernel.terms, self.local_ids);
        *self.tried.entry(term).or_insert_with(|| {
            for lanes in members {
                let mut values = lanes.iter().map(|ids| {
                    let ids = ids.map(|id| terms.constant(WORD, id));
                    let value =
                        terms.substitute(term, &mut local_ids.into_iter().zip(ids).collect());
                    terms.value(value).map(|_| value)
                });
                let first = values.next()??;
                if values.any(|value| value != Some(first)) {
                    return Some(true);
                }
            }
            Some(false)
        })
    }
}
