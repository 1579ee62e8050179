//! Functions, blocks and phis. Every call is inlined.

use rspirv::spirv::{Decoration, Op};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::binary::{Id, Instruction};
use super::module::{Block, Function};
use super::reader::Reader;
use crate::front::shader::{Step, Value, Variable, invalid, unsupported};
use crate::ir::cfg::Dominators;
use crate::ir::{BlockId, Exit};

const MAX_LOOP_DEPTH: usize = 256;

/// One inlined copy of a function. Its blocks go by their positions.
pub(super) struct Frame {
    dominators: Dominators,
    current: usize,
    /// Each with the block that defines it.
    values: FxHashMap<Id, (usize, Value)>,
}

impl Frame {
    /// The machine relies on it that a definition dominates its uses, so that is checked here.
    pub fn value(&self, id: Id) -> Option<&Value> {
        let (block, value) = self.values.get(&id)?;
        self.dominators.dominates(*block, self.current).then_some(value)
    }
}

#[derive(Clone)]
struct Loop {
    header: BlockId,
    merge: Id,
}

/// Where the blocks of one copy of a function go.
struct Targets<'f> {
    function: &'f Function<'f>,
    positions: FxHashMap<Id, usize>,
    blocks: Vec<BlockId>,
    phis: FxHashMap<Id, Variable>,
    /// A return leads here, and in the entry point ends the invocation.
    after: Option<(BlockId, &'f Variable)>,
}

impl Reader<'_, '_> {
    pub fn call(&mut self, instruction: &Instruction) -> Step<Value> {
        let (function, arguments) =
            (&self.module.functions[&instruction.words[0]], self.values(instruction.rest(1))?);
        let result = self.machine.variable(&self.result_type(instruction)?);
        let (after, call) = (self.machine.new_block(), self.machine.enter_call()?);
        let outer = self.frame.take();
        stacker::maybe_grow(256 << 10, 8 << 20, || {
            self.run_function(function, arguments, Some((after, &result)))
        })?;
        self.frame = outer;
        self.machine.leave_call(call);
        self.machine.ir.switch_to(after);
        self.machine.read(&result)
    }

    pub fn run_function(
        &mut self,
        function: &Function,
        arguments: Vec<Value>,
        after: Option<(BlockId, &Variable)>,
    ) -> Step<()> {
        if function.blocks.is_empty() {
            return invalid("a function that is called has no body");
        }
        let positions: FxHashMap<Id, usize> =
            function.blocks.iter().map(|it| it.label).zip(0..).collect();
        let mut successors = Vec::new();
        for block in &function.blocks {
            let labels = self.exits(block.instructions[block.instructions.len() - 1])?;
            let Some(next) = labels
                .iter()
                .map(|(_, label)| positions.get(label).copied().filter(|&it| it > 0))
                .collect()
            else {
                return invalid("a branch leads to no block of its function");
            };
            successors.push(next);
        }
        let dominators = Dominators::new(&successors, 0);
        let (order, parents) = (dominators.order.clone(), dominators.parent.clone());
        let values = function
            .parameters
            .iter()
            .copied()
            .zip(arguments.into_iter().map(|it| (0, it)))
            .collect();
        self.frame = Some(Frame { dominators, current: 0, values });

        let blocks = function.blocks.iter().map(|_| self.machine.new_block()).collect();
        let mut targets =
            Targets { function, positions, blocks, phis: FxHashMap::default(), after };
        for phi in function.blocks.iter().flat_map(phis) {
            targets.phis.insert(
                phi.result.unwrap_or_default(),
                self.machine.variable(&self.result_type(phi)?),
            );
        }
        self.machine.jump(targets.blocks[0]);
        let (outside, mut nests) =
            (self.machine.loops.enclosing.clone(), vec![Vec::new(); function.blocks.len()]);
        for position in order {
            // A loop holds the blocks that its header dominates and its merge block does not.
            let (block, mut nest) = (&function.blocks[position], nests[parents[position]].clone());
            nest.truncate(
                nest.iter().position(|it: &Loop| it.merge == block.label).unwrap_or(nest.len()),
            );
            let merge = block.instructions.iter().find(|it| it.op == Some(Op::LoopMerge));
            nest.extend(
                merge.map(|it| Loop { header: targets.blocks[position], merge: it.words[0] }),
            );
            if nest.len() > MAX_LOOP_DEPTH {
                return invalid(format!(
                    "loops are nested deeper than the limit of {MAX_LOOP_DEPTH}"
                ));
            }
            self.machine.loops.enclosing =
                outside.iter().copied().chain(nest.iter().map(|it| it.header)).collect();
            nests[position] = nest;
            self.machine.ir.switch_to(targets.blocks[position]);
            self.run_block(position, &targets)?;
        }
        self.machine.loops.enclosing = outside;
        Ok(())
    }

    fn run_block(&mut self, position: usize, targets: &Targets) -> Step<()> {
        let block = &targets.function.blocks[position];
        let Some((last, rest)) = block.instructions.split_last() else { return Ok(()) };
        self.frame.iter_mut().for_each(|frame| frame.current = position);
        for instruction in rest {
            self.go_to(instruction)?;
            let value = match instruction.result.and_then(|id| targets.phis.get(&id)) {
                Some(phi) => self.machine.read(phi),
                None => self.execute(instruction),
            };
            let mut value = self.machine.tolerate(value)?;
            if let Some(id) = instruction
                .result
                .filter(|&id| self.module.has(id, None, Decoration::RelaxedPrecision))
                && let Some(scalar) = self.component(id)?.filter(|it| it.class.is_integer())
            {
                value = self.machine.relax(scalar.class, &value)?;
            }
            if let (Some(id), Some(frame)) = (instruction.result, &mut self.frame) {
                frame.values.insert(id, (position, value));
            }
            // It may have had a result, which the rest of the function would lack.
            if instruction.op.is_none() {
                return unsupported(format!("the instruction with {}", instruction.name()));
            }
        }
        self.go_to(last)?;
        self.end_block(block.label, last, targets)
    }

    /// The labels that an instruction may lead to, each with its case. A default comes first.
    fn exits(&self, last: &Instruction) -> Step<SmallVec<[(u64, Id); 2]>> {
        let words = &last.words;
        Ok(match last.op {
            Some(Op::Branch) => [(0, words[0])].into_iter().collect(),
            Some(Op::BranchConditional) => [(1, words[1]), (0, words[2])].into(),
            Some(Op::Switch) => {
                let is_wide = self.component(words[0])?.is_some_and(|it| it.bits > 32);
                let mut exits = SmallVec::from_iter([(0, words[1])]);
                for case in words[2..].chunks(if is_wide { 3 } else { 2 }) {
                    exits.push(match *case {
                        [low, high, label] => (u64::from(high) << 32 | u64::from(low), label),
                        [value, label] if !is_wide => (value.into(), label),
                        _ => return invalid("a case of `OpSwitch` has no label"),
                    });
                }
                exits
            }
            _ => SmallVec::new(),
        })
    }

    fn end_block(&mut self, label: Id, last: &Instruction, targets: &Targets) -> Step<()> {
        let (here, mut edges) = (self.machine.ir.current_block(), Vec::new());
        for (case, to) in self.exits(last)? {
            edges.push((case, self.edge(label, targets.positions[&to], targets)?));
        }
        self.machine.ir.switch_to(here);
        match (last.op, targets.after) {
            (Some(Op::Branch), _) => self.machine.jump(edges[0].1),
            (Some(Op::BranchConditional), _) => {
                self.machine.branch(&self.operand(last, 0)?, edges[0].1, edges[1].1)?
            }
            (Some(Op::Switch), _) => {
                self.machine.switch(&self.operand(last, 0)?, &edges[1..], edges[0].1)?
            }
            (Some(Op::Return | Op::ReturnValue), None) => self.machine.exit(Exit::Return),
            (Some(Op::Return | Op::ReturnValue), Some((after, result))) => {
                let value = last.words.first().map_or(Ok(Value::Unknown), |&id| self.value(id))?;
                self.machine.assign(result, &value)?;
                self.machine.jump(after);
            }
            // To reach even `OpUnreachable` has no defined meaning, so a proof must rule it out.
            _ => {
                self.machine.tolerate(unsupported(format!("reaching `{}`", last.name())))?;
                self.machine.exit(Exit::Block);
            }
        }
        Ok(())
    }

    /// The block that a branch from `from` is to lead to. On the way, the target's phis are assigned.
    fn edge(&mut self, from: Id, to: usize, targets: &Targets) -> Step<BlockId> {
        let phis = Vec::from_iter(phis(&targets.function.blocks[to]));
        if phis.is_empty() {
            return Ok(targets.blocks[to]);
        }
        let edge = self.machine.new_block();
        self.machine.ir.switch_to(edge);
        for phi in phis {
            let Some(&[value, _]) =
                phi.words.as_chunks().0.iter().find(|[_, label]| *label == from)
            else {
                return invalid("`OpPhi` has no value for one of its block's predecessors");
            };
            self.machine
                .assign(&targets.phis[&phi.result.unwrap_or_default()], &self.value(value)?)?;
        }
        self.machine.jump(targets.blocks[to]);
        Ok(edge)
    }
}

fn phis<'b>(block: &Block<'b>) -> impl Iterator<Item = &'b Instruction> {
    block.instructions.iter().copied().filter(|it| it.op == Some(Op::Phi))
}
