//! The shape of a kernel's graph: dominators and natural loops.

use smallvec::SmallVec;

use super::{BlockId, Id, Kernel, Table, define_id};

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
        let successors: Vec<SmallVec<[usize; 2]>> = kernel
            .blocks
            .iter()
            .map(|(_, b)| b.exit.successors().iter().map(|s| s.index()).collect())
            .collect();
        let tree = Dominators::new(&successors, kernel.entry.index());
        let order: Vec<BlockId> = tree.order.iter().map(|&node| BlockId::new(node)).collect();
        let mut predecessors = kernel.blocks.map(|_| SmallVec::new());
        for &block in &order {
            kernel.blocks[block]
                .exit
                .successors()
                .into_iter()
                .for_each(|next| predecessors[next].push(block));
        }
        let mut cfg = Cfg {
            order,
            predecessors,
            loops: Table::default(),
            innermost: kernel.blocks.map(|_| None),
        };
        for header in cfg.order.clone() {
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

    fn add_loop(&mut self, header: BlockId, mut pending: Vec<BlockId>) {
        let id =
            self.loops.push(Loop { header, parent: self.innermost[header], blocks: vec![header] });
        self.innermost[header] = Some(id);
        while let Some(block) = pending.pop() {
            if self.innermost[block].replace(id) != Some(id) {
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
    pub fn new(successors: &[SmallVec<[usize; 2]>], root: usize) -> Dominators {
        let order = reverse_postorder(successors, root);
        let unset = vec![usize::MAX; successors.len()];
        let mut tree = Dominators { order, rank: unset.clone(), parent: unset };
        tree.order.iter().enumerate().for_each(|(rank, &node)| tree.rank[node] = rank);
        tree.parent[root] = root;
        let mut changed = true;
        while std::mem::take(&mut changed) {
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
            Some(&next) if !std::mem::replace(&mut seen[next], true) => {
                path.push((next, successors[next].iter().rev()))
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
