//! Numbers a kernel's barriers, and puts its intervals in reading order.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::ir::cfg::Dominators;
use crate::ir::{Action, Barrier, Block, BlockId, Exit, Kernel, Point, Scope};
use crate::transform::intervals::{Cut, Interval, Piece, intervals};

const MAX_SKIPPED_BLOCKS: usize = 15;

pub(super) struct BarrierGraph {
    /// By the number of the barrier at which they start. In each, the first piece comes first.
    pub intervals: Vec<Interval>,
    /// Every piece of the kernel, each before its successors except along a back edge.
    pub pieces: Vec<Piece>,
    numbers: FxHashMap<Cut, u128>,
}

/// Where control goes after a piece.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Target {
    Piece(Point),
    Cut(Cut),
}

pub(super) fn barrier_at(kernel: &Kernel, point: Point) -> Option<&Barrier> {
    if let Action::Barrier(barrier) = &kernel.statement(point).action {
        Some(barrier)
    } else {
        None
    }
}

/// For a branch, `then` comes first.
pub(super) fn successors(kernel: &Kernel, piece: Piece) -> SmallVec<[Target; 2]> {
    match (piece.barrier, kernel.blocks[piece.first.block].exit) {
        (Some(point), _) => smallvec::smallvec![Target::Cut(Cut::Barrier(point))],
        (None, Exit::Return) => smallvec::smallvec![Target::Cut(Cut::End)],
        (None, exit) => exit
            .successors()
            .into_iter()
            .map(|block| Target::Piece(landing(kernel, block)))
            .collect(),
    }
}

/// Where a jump to a block leads, past a few that have no label and do nothing. They may form a
/// cycle.
fn landing(kernel: &Kernel, first: BlockId) -> Point {
    let mut block = first;
    for _ in 0..MAX_SKIPPED_BLOCKS {
        match &kernel.blocks[block] {
            Block { label: None, statements, exit: Exit::Jump(next), .. }
                if statements.is_empty() =>
            {
                block = *next
            }
            _ => break,
        }
    }
    Point { block, index: 0 }
}

/// The pieces that the first one reaches, each before its successors except along a back edge.
fn reading_order(pieces: &[Piece], next: impl Fn(Piece) -> SmallVec<[Target; 2]>) -> Vec<Piece> {
    let nodes: FxHashMap<Target, usize> =
        pieces.iter().map(|piece| Target::Piece(piece.first)).zip(0..).collect();
    let edges = |&piece: &Piece| {
        next(piece).iter().filter_map(|target| nodes.get(target).copied()).collect()
    };
    let order = Dominators::new(&pieces.iter().map(edges).collect::<Vec<_>>(), 0).order;
    order.into_iter().map(|node| pieces[node]).collect()
}

impl BarrierGraph {
    pub fn new(kernel: &Kernel) -> BarrierGraph {
        let mut intervals =
            intervals(kernel, |_, barrier| !matches!(barrier.scope, Scope::Warp(_)));
        let all: IndexSet<Piece> =
            intervals.iter().flat_map(|interval| interval.pieces.iter().copied()).collect();
        let pieces = reading_order(&Vec::from_iter(all), |piece| match piece.barrier {
            Some(point) => {
                smallvec::smallvec![Target::Piece(Point { index: point.index + 1, ..point })]
            }
            None => successors(kernel, piece),
        });
        let numbers = number_barriers(kernel, &pieces);
        for interval in &mut intervals {
            interval.pieces = reading_order(&interval.pieces, |piece| successors(kernel, piece));
            interval.next.sort_by_key(|cut| numbers[cut]);
        }
        intervals.sort_by_key(|interval| numbers[&interval.from]);
        BarrierGraph { intervals, pieces, numbers }
    }

    pub fn number(&self, cut: Cut) -> u128 {
        self.numbers[&cut]
    }
}

/// The first barrier with a `{:barrier_id}` keeps it. The others, and then the end, count on from
/// the largest.
fn number_barriers(kernel: &Kernel, pieces: &[Piece]) -> FxHashMap<Cut, u128> {
    let points = pieces.iter().filter_map(|piece| piece.barrier);
    let ids: IndexMap<Point, Option<u64>> = points
        .map(|point| (point, barrier_at(kernel, point).and_then(|barrier| barrier.id)))
        .collect();
    let mut largest = u128::from(ids.values().flatten().copied().max().unwrap_or(0));
    let mut taken = FxHashSet::from_iter([0]);
    let mut numbers = FxHashMap::from_iter([(Cut::Start, 0)]);
    for (point, id) in ids {
        let number = match id {
            Some(id) if taken.insert(id) => u128::from(id),
            _ => {
                largest += 1;
                largest
            }
        };
        numbers.insert(Cut::Barrier(point), number);
    }
    numbers.insert(Cut::End, largest + 1);
    numbers
}

/// The pieces of an interval that lie on a path to one of its ends.
pub(super) fn leading_to(kernel: &Kernel, interval: &Interval, end: Cut) -> Vec<Piece> {
    let mut predecessors: FxHashMap<Target, Vec<Point>> = FxHashMap::default();
    for &piece in &interval.pieces {
        for next in successors(kernel, piece) {
            predecessors.entry(next).or_default().push(piece.first);
        }
    }
    let (mut pending, mut reached) = (vec![Target::Cut(end)], FxHashSet::default());
    while let Some(target) = pending.pop() {
        let earlier = predecessors.remove(&target).unwrap_or_default();
        reached.extend(earlier.iter().copied());
        pending.extend(earlier.into_iter().map(Target::Piece));
    }
    interval.pieces.iter().copied().filter(|piece| reached.contains(&piece.first)).collect()
}
