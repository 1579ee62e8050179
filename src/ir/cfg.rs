//! The shape of a kernel's graph: dominators and natural loops.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Block, BlockId, Id, Kernel, Table, define_id};

define_id!(LoopId, "loop");

/// The loops of a reducible graph. Blocks that the entry cannot reach are in none.
#[derive(Debug)]
pub(crate) struct Cfg {
    /// Reachable blocks, each before its successors except along a back edge.
    pub order: Vec<BlockId>,
    pub predecessors: Table<BlockId, SmallVec<[BlockId; 2]>>,
    /// A loop comes after those that enclose it.
    pub loops: Table<LoopId, Loop>,
    pub innermost: Table<BlockId, Option<LoopId>>,
}

#[derive(Debug)]
pub(crate) struct Loop {
    pub header: BlockId,
    pub parent: Option<LoopId>,
    /// Those of inner loops too.
    pub blocks: Vec<BlockId>,
}

impl Cfg {
    /// The error is a block at which a cycle is entered other than through its header.
    pub fn new(kernel: &Kernel) -> Result<Cfg, BlockId> {
        let tree = Dominators::of(kernel);
        let order = tree.blocks();
        let mut predecessors = kernel.blocks.map(|_| SmallVec::new());
        for &block in &order {
            for next in kernel.blocks[block].exit.successors() {
                predecessors[next].push(block);
            }
        }
        let mut cfg = Cfg {
            order,
            predecessors,
            loops: Table::default(),
            innermost: kernel.blocks.map(|_| None),
        };
        for header in cfg.order.clone() {
            // An edge that goes back in the order must be a back edge: one to a dominator.
            let retreats = |from: &BlockId| tree.rank[from.index()] >= tree.rank[header.index()];
            let latches: Vec<BlockId> =
                cfg.predecessors[header].iter().copied().filter(retreats).collect();
            if latches.iter().any(|latch| !tree.dominates(header.index(), latch.index())) {
                return Err(header);
            }
            if !latches.is_empty() {
                cfg.add_loop(header, latches);
            }
        }
        Ok(cfg)
    }

    /// `pending` starts as the latches. The loop is all that reaches one without passing the
    /// header. Outer loops are added first, so the last loop to claim a block is its innermost.
    fn add_loop(&mut self, header: BlockId, mut pending: Vec<BlockId>) {
        let id =
            self.loops.push(Loop { header, parent: self.innermost[header], blocks: vec![header] });
        self.innermost[header] = Some(id);
        while let Some(block) = pending.pop() {
            if self.innermost[block] != Some(id) {
                self.innermost[block] = Some(id);
                self.loops[id].blocks.push(block);
                pending.extend(&self.predecessors[block]);
            }
        }
    }

    /// The loops around a block, outermost first. Their iteration numbers, which count from 0 at
    /// each entry, tell one execution of a statement from another.
    pub fn nest(&self, block: BlockId) -> Vec<LoopId> {
        let mut nest: Vec<LoopId> =
            std::iter::successors(self.innermost[block], |&l| self.loops[l].parent).collect();
        nest.reverse();
        nest
    }

    /// The loop that a block heads.
    pub fn headed_by(&self, block: BlockId) -> Option<LoopId> {
        self.innermost[block].filter(|&l| self.loops[l].header == block)
    }

    pub fn contains(&self, outer: LoopId, block: BlockId) -> bool {
        std::iter::successors(self.innermost[block], |&l| self.loops[l].parent).any(|l| l == outer)
    }
}

/// For each block, the number of edges to it from reachable blocks. The kernel's start counts as an
/// edge to `entry`, so exactly the blocks that cannot be reached have none.
pub(crate) fn incoming_edges(
    blocks: &Table<BlockId, Block>,
    entry: BlockId,
) -> Table<BlockId, u32> {
    let mut counts = blocks.map(|_| 0);
    let mut pending = vec![entry];
    while let Some(block) = pending.pop() {
        counts[block] += 1;
        if counts[block] == 1 {
            pending.extend(blocks[block].exit.successors());
        }
    }
    counts
}

/// The blocks at which a depth-first search from `start` closes a cycle: the loop headers, if flow
/// is reducible. It serves for a graph that is still being built.
pub(crate) fn cycle_heads(blocks: &Table<BlockId, Block>, start: BlockId) -> FxHashSet<BlockId> {
    enum Visit {
        Enter(BlockId),
        Leave(BlockId),
    }
    let mut heads = FxHashSet::default();
    let mut seen = FxHashSet::default();
    let mut on_path = FxHashSet::default();
    let mut pending = vec![Visit::Enter(start)];
    while let Some(visit) = pending.pop() {
        match visit {
            Visit::Leave(block) => {
                on_path.remove(&block);
            }
            Visit::Enter(block) if seen.insert(block) => {
                on_path.insert(block);
                pending.push(Visit::Leave(block));
                pending.extend(blocks[block].exit.successors().into_iter().map(Visit::Enter));
            }
            Visit::Enter(block) if on_path.contains(&block) => {
                heads.insert(block);
            }
            Visit::Enter(_) => {}
        }
    }
    heads
}

/// The dominator tree of any graph whose nodes are numbered from 0, after Cooper, Harvey and
/// Kennedy.
pub(crate) struct Dominators {
    /// The reachable nodes in reverse postorder.
    pub order: Vec<usize>,
    /// Each node's position in `order`, or `usize::MAX`.
    pub rank: Vec<usize>,
    /// Each node's immediate dominator. The root has itself, and an unreachable node has
    /// `usize::MAX`.
    pub parent: Vec<usize>,
}

impl Dominators {
    /// The tree of a kernel's blocks, whose nodes are the blocks' numbers.
    pub fn of(kernel: &Kernel) -> Dominators {
        let mut successors = Vec::with_capacity(kernel.blocks.len());
        for (_, block) in kernel.blocks.iter() {
            successors.push(block.exit.successors().into_iter().map(BlockId::index).collect());
        }
        Dominators::new(&successors, kernel.entry.index())
    }

    /// `order`, for a tree that [`Dominators::of`] made.
    pub fn blocks(&self) -> Vec<BlockId> {
        self.order.iter().map(|&node| BlockId::new(node)).collect()
    }

    pub fn new(successors: &[SmallVec<[usize; 2]>], root: usize) -> Dominators {
        let order = reverse_postorder(successors, root);
        let unset = vec![usize::MAX; successors.len()];
        let mut tree = Dominators { order, rank: unset.clone(), parent: unset };
        for (rank, &node) in tree.order.iter().enumerate() {
            tree.rank[node] = rank;
        }
        tree.parent[root] = root;
        let mut changed = true;
        while changed {
            changed = false;
            for &node in &tree.order {
                for &next in &successors[node] {
                    let old = tree.parent[next];
                    tree.parent[next] = if old == usize::MAX { node } else { tree.meet(old, node) };
                    changed |= tree.parent[next] != old;
                }
            }
        }
        tree
    }

    /// The nearest node that dominates both.
    fn meet(&self, mut a: usize, mut b: usize) -> usize {
        while a != b {
            if self.rank[a] > self.rank[b] { a = self.parent[a] } else { b = self.parent[b] }
        }
        a
    }

    /// Both nodes must be reachable.
    pub fn dominates(&self, above: usize, below: usize) -> bool {
        self.meet(above, below) == above
    }
}

/// A node's first successor comes before its second, where the graph allows.
fn reverse_postorder(successors: &[SmallVec<[usize; 2]>], root: usize) -> Vec<usize> {
    let (mut order, mut seen) = (Vec::new(), vec![false; successors.len()]);
    let mut path = vec![(root, successors[root].iter().rev())];
    seen[root] = true;
    while let Some((node, rest)) = path.last_mut() {
        match rest.next() {
            Some(&next) if !seen[next] => {
                seen[next] = true;
                path.push((next, successors[next].iter().rev()));
            }
            Some(_) => {}
            None => {
                order.push(*node);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
