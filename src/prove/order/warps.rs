//! How the lanes of one warp are ordered inside an interval: by lock step, or by warp barriers.
//! Trusted.
//!
//! Warp barriers cut a warp's execution as group barriers cut a group's. Two lanes' accesses are
//! unordered only if the same execution of a barrier reaches both.
//!
//! ```text
//! s[t] = 1;  __syncwarp();  x = s[t ^ 1];
//! ```
//!
//! Here the write is reached by the start and the read by the warp barrier. The race's query gets
//! the fact "if the threads are in one warp, then false". As `t` and `t ^ 1` always are, it has no
//! solution. With `s[t + 1]`, threads 31 and 32 still give one.
//!
//! This is sound because only those warp barriers count at which the lanes are proved to meet, and
//! lock step counts only if the user asked for it.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::ir::cfg::{Cfg, Dominators};
use crate::ir::{BlockId, Exit, Id, Kernel, Term};
use crate::prove::encode::builder::{Builder, Frame};
use crate::prove::encode::conditions::{is_in_mask, same_warp};
use crate::summary::reaching::ReachingBarrier;
use crate::summary::{Manner, Mask};

#[derive(Debug)]
pub(in crate::prove) struct Warps {
    pub lock_step: Option<LockStep>,
    pub barriers: Vec<WarpBarriers>,
}

/// The barriers that order at least this many lanes.
#[derive(Debug)]
pub(in crate::prove) struct WarpBarriers {
    pub width: u32,
    /// With a mask, they order only lanes that have each other in it.
    pub mask: Option<Mask>,
    /// For each access, those that may be the last before it.
    pub reaching: Vec<Vec<ReachingBarrier>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Arm {
    branch: BlockId,
    is_then: bool,
}

/// Lanes in lock step can meet only in one statement, or in the two arms of a branch.
#[derive(Debug)]
pub(in crate::prove) struct LockStep {
    width: u32,
    /// For each block, the arms in which it lies.
    arms: FxHashMap<BlockId, FxHashSet<Arm>>,
}

impl LockStep {
    /// An arm is what one side reaches, within an iteration, before the block that all ways on must
    /// pass.
    pub fn new(kernel: &Kernel, cfg: &Cfg, width: u32) -> LockStep {
        let before = cfg
            .predecessors
            .iter()
            .map(|(_, blocks)| blocks.iter().map(|block| block.index()).collect());
        let ends =
            cfg.order.iter().filter(|&&block| matches!(kernel.blocks[block].exit, Exit::Return));
        let reversed: Vec<SmallVec<[usize; 2]>> =
            before.chain([ends.map(|block| block.index()).collect()]).collect();
        let post_dominators = Dominators::new(&reversed, kernel.blocks.len()).parent;
        let mut arms: FxHashMap<BlockId, FxHashSet<Arm>> = FxHashMap::default();
        for &branch in &cfg.order {
            let Exit::Branch { then, otherwise, .. } = kernel.blocks[branch].exit else { continue };
            for (is_then, start) in [(true, then), (false, otherwise)] {
                let mut pending = vec![start];
                while let Some(block) = pending.pop() {
                    let next_turn =
                        cfg.headed_by(block).is_some_and(|around| cfg.contains(around, branch));
                    let inside = !next_turn && block.index() != post_dominators[branch.index()];
                    if inside && arms.entry(block).or_default().insert(Arm { branch, is_then }) {
                        pending.extend(kernel.blocks[block].exit.successors());
                    }
                }
            }
        }
        LockStep { width, arms }
    }

    fn in_opposite_arms(&self, a: BlockId, b: BlockId) -> bool {
        let both = self.arms.get(&a).zip(self.arms.get(&b)).filter(|_| a != b);
        both.is_some_and(|(a, b)| {
            a.iter().any(|arm| b.contains(&Arm { is_then: !arm.is_then, ..*arm }))
        })
    }
}

impl Warps {
    /// If the threads are lanes of one warp, nothing orders the accesses all the same.
    pub fn assume_unordered(
        &self,
        builder: &mut Builder,
        accesses: [usize; 2],
        frames: [Frame; 2],
    ) {
        let equal = |builder: &mut Builder, a: &[Term], b: &[Term]| {
            let pairs: Vec<_> = a
                .iter()
                .zip(b)
                .map(|(&a, &b)| (builder.term(frames[0], a), builder.term(frames[1], b)))
                .collect();
            let parts: Vec<Term> = pairs.into_iter().map(|(a, b)| builder.terms.eq(a, b)).collect();
            builder.terms.all(parts)
        };
        let [a, b] = accesses.map(|access| &builder.context.summary.accesses[access]);
        let mut conditions = Vec::new();
        if let Some(lock_step) =
            self.lock_step.as_ref().filter(|_| a.manner != Manner::Copy && b.manner != Manner::Copy)
        {
            let together =
                a.point == b.point || lock_step.in_opposite_arms(a.point.block, b.point.block);
            let [p, q] = [a, b].map(|access| builder.context.cfg.nest(access.point.block));
            let common = p.iter().zip(&q).take_while(|(x, y)| x == y).count();
            let same_turn =
                equal(builder, &a.site.iterations[..common], &b.site.iterations[..common]);
            conditions.push((
                lock_step.width,
                if together { same_turn } else { builder.terms.bool(false) },
            ));
        }
        for WarpBarriers { width, mask, reaching } in &self.barriers {
            let mut ways = Vec::new();
            for x in &reaching[accesses[0]] {
                for y in reaching[accesses[1]].iter().filter(|y| y.source == x.source) {
                    let parts = [
                        builder.term(frames[0], x.condition),
                        builder.term(frames[1], y.condition),
                        equal(builder, &x.iterations, &y.iterations),
                    ];
                    ways.push(builder.terms.all(parts));
                }
            }
            for (frame, &mask) in
                frames.into_iter().flat_map(|frame| Some(frame).zip(mask.as_ref()))
            {
                let is_in_mask = is_in_mask(builder, frame, mask, *width);
                ways.push(builder.terms.not(is_in_mask));
            }
            conditions.push((*width, builder.terms.any(ways)));
        }
        for (width, unordered) in conditions {
            let lanes = same_warp(builder, width);
            let fact = builder.terms.implies(lanes, unordered);
            builder.assert(fact);
        }
    }
}
