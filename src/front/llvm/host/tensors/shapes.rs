//! The sizes and the strides of tensors. Neither ever changes: a tensor that is reshaped gets others.
//!
//! What the host has not given is an unknown, which gets its name when it is first read:
//!
//! ```text
//! x.size(1)                        s1, for which s1 >= 0
//! x.dim() == 3, x.numel()          s0 * s1 * s2
//! x.is_contiguous(), x.stride(1)   s1 > 1 ? s2 : any stride
//! ```
//!
//! # Why it is sound
//!
//! All paths share those names, so a fact about one must hold on every path. Where a tensor lacks a
//! dimension, read its size as 1. What holds only on some paths, as a rank that was tested does, is
//! looked up in the path at each read.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::front::llvm::host::memory::{Source, World};
use crate::ir::{Op, Sort, Term};

pub(super) const LONG: Sort = Sort::Bv(64);

/// A longer list of sizes is not read.
pub(super) const MAX_RANK: i64 = 16;

/// How many sizes are equated when two shapes of unknown rank are found equal.
const COMPARED_SIZES: i64 = 4;

pub(super) type ShapeId = usize;
pub(super) type LayoutId = usize;

#[derive(Clone, Debug)]
pub(super) enum Shape {
    Listed { sizes: Vec<Term>, numel: Option<Term> },
    Open(OpenShape),
    Either { condition: Term, sides: [ShapeId; 2] },
}

#[derive(Clone, Debug)]
pub(super) struct OpenShape {
    source: Source,
    /// Of 8 bits.
    rank: Term,
    /// By dimension, which counts from the end if it is negative.
    sizes: BTreeMap<i64, Term>,
    /// By a dimension that is not constant.
    chosen: FxHashMap<Term, Term>,
    /// How many dimensions from the start the host has asked about.
    asked: i64,
    /// The product of the sizes from a dimension on.
    tails: BTreeMap<i64, Term>,
    numel: Option<Term>,
}

#[derive(Clone, Debug)]
pub(super) enum Layout {
    /// That of a new tensor: each stride is the product of the later sizes.
    Dense,
    /// A contiguous tensor is dense but for its dimensions of size 1, which may have any stride.
    Open {
        is_contiguous: Term,
        source: Source,
        strides: BTreeMap<i64, Term>,
    },
    Either {
        condition: Term,
        sides: [LayoutId; 2],
    },
}

impl World<'_> {
    pub(super) fn add_shape(&mut self, shape: Shape) -> ShapeId {
        self.tensors.shapes.push(shape);
        self.tensors.shapes.len() - 1
    }

    pub(super) fn add_layout(&mut self, layout: Layout) -> LayoutId {
        self.tensors.layouts.push(layout);
        self.tensors.layouts.len() - 1
    }

    pub(super) fn open_shape(&mut self, source: Source, numel: Option<Term>) -> ShapeId {
        let rank = self.unknown(Sort::Bv(8), "rank", source);
        let (sizes, chosen, tails) = Default::default();
        self.add_shape(Shape::Open(OpenShape {
            source,
            rank,
            sizes,
            chosen,
            asked: 0,
            tails,
            numel,
        }))
    }

    pub(super) fn open_layout(&mut self, is_contiguous: Term, source: Source) -> LayoutId {
        self.add_layout(Layout::Open { is_contiguous, source, strides: BTreeMap::new() })
    }

    /// An unknown size, stride or count.
    pub(super) fn extent(&mut self, name: &'static str, least: u8, source: Source) -> Term {
        let (extent, least) = (self.unknown(LONG, name, source), self.pool.constant(LONG, least));
        let fact = self.pool.at_most(Op::SignedLess, least, extent);
        self.tensors.facts.push(fact);
        self.tensors.extents.insert(extent);
        extent
    }

    pub(super) fn signed_constant(&mut self, term: Term) -> Option<i64> {
        let number = self.pool.as_signed(term);
        i64::try_from(self.pool.value(number)?).ok()
    }

    pub(super) fn product(&mut self, factors: &[Term]) -> Term {
        let mut factors = factors.to_vec();
        factors.retain(|&it| !self.pool.is(it, 1));
        let product = factors.into_iter().reduce(|a, b| self.pool.no_signed_wrap(Op::Mul, a, b));
        product.unwrap_or_else(|| self.pool.constant(LONG, 1))
    }

    /// Whether it is plainly among some conditions.
    pub(super) fn is_known(&self, condition: Term, known: &[Term]) -> bool {
        let is_among = |it| known.iter().any(|&fact| self.pool.conjuncts(fact).contains(&it));
        self.pool.is(condition, 1)
            || is_among(condition)
            || self
                .pool
                .parts::<2>(condition, Op::Or)
                .is_some_and(|it| it.into_iter().any(is_among))
    }

    /// Reads both sides of a choice, each with what leads to it.
    fn either(
        &mut self,
        condition: Term,
        sides: [usize; 2],
        known: &[Term],
        mut read: impl FnMut(&mut Self, usize, &[Term]) -> Term,
    ) -> Term {
        let fails = self.pool.not(condition);
        for (side, taken) in sides.into_iter().zip([condition, fails]) {
            if self.is_known(taken, known) {
                return read(self, side, known);
            }
        }
        let then = read(self, sides[0], &[known, &[condition]].concat());
        let otherwise = read(self, sides[1], &[known, &[fails]].concat());
        self.pool.ite(condition, then, otherwise)
    }

    pub(super) fn rank(&mut self, shape: ShapeId, known: &[Term]) -> Term {
        if let Some(rank) = self.known_rank(shape, known) {
            return self.pool.constant(LONG, rank);
        }
        match self.tensors.shapes[shape] {
            Shape::Listed { ref sizes, .. } => self.pool.constant(LONG, sizes.len()),
            Shape::Open(OpenShape { rank, .. }) => self.pool.resize_unsigned(rank, 64),
            Shape::Either { condition, sides } => self.either(condition, sides, known, Self::rank),
        }
    }

    fn known_rank(&self, shape: ShapeId, known: &[Term]) -> Option<i64> {
        let rank = match self.tensors.shapes[shape] {
            Shape::Listed { ref sizes, .. } => return Some(sizes.len() as i64),
            Shape::Open(OpenShape { rank, .. }) => rank,
            Shape::Either { sides, .. } => {
                let [then, otherwise] = sides.map(|it| self.known_rank(it, known));
                return then.filter(|_| then == otherwise);
            }
        };
        let facts = known.iter().flat_map(|&it| self.pool.conjuncts(it));
        facts.filter_map(|it| self.pool.parts(it, Op::Eq)).find_map(|[tested, value]| {
            let tested = self.pool.parts(tested, Op::ZeroExtend).map_or(tested, |[it]| it);
            let value = i64::try_from(self.pool.value(value)?).ok()?;
            (tested == rank && (0..=MAX_RANK).contains(&value)).then_some(value)
        })
    }

    fn open(&mut self, shape: ShapeId) -> Option<&mut OpenShape> {
        if let Shape::Open(open) = &mut self.tensors.shapes[shape] { Some(open) } else { None }
    }

    /// A dimension as counted from the start, if the rank is known.
    fn dimension(&mut self, shape: ShapeId, index: Term, known: &[Term]) -> Option<i64> {
        let index = self.signed_constant(index).filter(|it| (-MAX_RANK..MAX_RANK).contains(it))?;
        if let Some(open) = self.open(shape) {
            open.asked = open.asked.max(index + 1);
        }
        match self.known_rank(shape, known) {
            Some(rank) => (-rank..rank).contains(&index).then(|| index.rem_euclid(rank)),
            None => Some(index),
        }
    }

    pub(super) fn size(&mut self, shape: ShapeId, index: Term, known: &[Term]) -> Term {
        if let Some(dimension) = self.dimension(shape, index, known) {
            return self.size_at(shape, dimension, known);
        }
        if let Some(&mut size) = self.open(shape).and_then(|it| it.chosen.get_mut(&index)) {
            return size;
        }
        // It is one of the other sizes, so no witness may choose it freely.
        let size = self.extent("size", 0, Source::Unread);
        if let Some(open) = self.open(shape) {
            open.chosen.insert(index, size);
        }
        size
    }

    fn size_at(&mut self, shape: ShapeId, dimension: i64, known: &[Term]) -> Term {
        let rank = self.known_rank(shape, known);
        let (source, named) = match self.tensors.shapes[shape] {
            Shape::Listed { ref sizes, .. } => {
                let at = if dimension < 0 { dimension + sizes.len() as i64 } else { dimension };
                let size = usize::try_from(at).ok().and_then(|at| sizes.get(at).copied());
                return size.unwrap_or_else(|| self.pool.constant(LONG, 1));
            }
            Shape::Either { condition, sides } => {
                let read = |it: &mut Self, side, known: &[Term]| it.size_at(side, dimension, known);
                return self.either(condition, sides, known, read);
            }
            Shape::Open(ref open) => {
                let from_end = rank.filter(|&it| (0..it).contains(&dimension));
                let from_end = from_end.and_then(|rank| open.sizes.get(&(dimension - rank)));
                (open.source, open.sizes.get(&dimension).or(from_end).copied())
            }
        };
        named.unwrap_or_else(|| {
            let size = self.extent("size", 0, source);
            self.open(shape).map(|it| it.sizes.insert(dimension, size));
            size
        })
    }

    /// All the sizes, if the rank is known.
    pub(super) fn sizes(&mut self, shape: ShapeId, known: &[Term]) -> Option<Vec<Term>> {
        Some((0..self.known_rank(shape, known)?).map(|it| self.size_at(shape, it, known)).collect())
    }

    pub(super) fn numel(&mut self, shape: ShapeId, known: &[Term]) -> Term {
        let open = match self.tensors.shapes[shape].clone() {
            Shape::Listed { sizes, numel } => return numel.unwrap_or_else(|| self.product(&sizes)),
            Shape::Either { condition, sides } => {
                return self.either(condition, sides, known, Self::numel);
            }
            Shape::Open(open) => open,
        };
        if let Some(numel) = open.numel {
            return numel;
        }
        if let Some(sizes) = self.sizes(shape, known) {
            return self.product(&sizes);
        }
        // A size from the end may be one of those from the start.
        let counts = |&(&dimension, _): &(&i64, &Term)| (dimension >= 0) == (open.asked > 0);
        let mut factors: Vec<Term> = open.sizes.iter().filter(counts).map(|it| *it.1).collect();
        factors.push(self.extent("number of elements", 0, open.source));
        let numel = self.product(&factors);
        self.open(shape).map(|it| it.numel.insert(numel));
        numel
    }

    /// The product of the sizes after a dimension. Those that the host has not asked about are taken
    /// to be positive, which is part of the model's assumption on empty tensors.
    fn dense_stride(&mut self, shape: ShapeId, dimension: i64, known: &[Term]) -> Term {
        let (end, tail) = match (self.known_rank(shape, known), self.tensors.shapes[shape].clone())
        {
            _ if dimension < 0 => (0, None),
            (Some(rank), _) => (rank, None),
            (None, Shape::Open(OpenShape { asked, tails, source, .. })) => {
                let end = asked.max(dimension + 1);
                let tail = tails.get(&end).copied();
                let tail = tail.unwrap_or_else(|| self.extent("stride", 1, source));
                self.open(shape).map(|it| it.tails.insert(end, tail));
                (end, Some(tail))
            }
            (None, _) => return self.extent("stride", 0, Source::Unread),
        };
        // From the last one on, so that each stride is a part of the one before.
        let later = (dimension + 1..end).rev().map(|it| self.size_at(shape, it, known));
        let factors: Vec<Term> = tail.into_iter().chain(later).collect();
        self.product(&factors)
    }

    pub(super) fn is_contiguous(&mut self, layout: LayoutId, known: &[Term]) -> Term {
        match self.tensors.layouts[layout] {
            Layout::Open { is_contiguous, .. } if !self.is_known(is_contiguous, known) => {
                is_contiguous
            }
            Layout::Dense | Layout::Open { .. } => self.pool.bool(true),
            Layout::Either { condition, sides } => {
                self.either(condition, sides, known, Self::is_contiguous)
            }
        }
    }

    pub(super) fn stride(
        &mut self,
        shape: ShapeId,
        layout: LayoutId,
        index: Term,
        known: &[Term],
    ) -> Term {
        let Some(dimension) = self.dimension(shape, index, known) else {
            return self.extent("stride", 0, Source::Unread);
        };
        let (is_contiguous, source, named) = match self.tensors.layouts[layout] {
            Layout::Dense => return self.dense_stride(shape, dimension, known),
            Layout::Either { condition, sides } => {
                let read =
                    |it: &mut Self, side, known: &[Term]| it.stride(shape, side, index, known);
                return self.either(condition, sides, known, read);
            }
            Layout::Open { is_contiguous, source, ref strides } => {
                (is_contiguous, source, strides.get(&dimension).copied())
            }
        };
        let any = named.unwrap_or_else(|| self.extent("stride", 0, source));
        if let Layout::Open { strides, .. } = &mut self.tensors.layouts[layout] {
            strides.insert(dimension, any);
        }
        if !self.is_known(is_contiguous, known) {
            return any;
        }
        let (size, one) = (self.size_at(shape, dimension, known), self.pool.constant(LONG, 1));
        let (counts, dense) = (
            self.pool.binary(Op::SignedLess, one, size),
            self.dense_stride(shape, dimension, known),
        );
        self.pool.ite(counts, dense, any)
    }

    pub(super) fn have_same_sizes(&mut self, shapes: [ShapeId; 2], known: &[Term]) -> Term {
        if shapes[0] == shapes[1] {
            return self.pool.bool(true);
        }
        let [first, second] = shapes.map(|it| self.rank(it, known));
        let mut conditions = vec![self.pool.eq(first, second)];
        let rank = shapes.iter().find_map(|&it| self.known_rank(it, known));
        for dimension in 0..rank.unwrap_or(COMPARED_SIZES) {
            let [first, second] = shapes.map(|it| self.size_at(it, dimension, known));
            conditions.push(self.pool.eq(first, second));
        }
        if rank.is_none() {
            conditions.push(self.unknown(Sort::Bool, "the other sizes agree", Source::Input));
        }
        self.pool.all(conditions)
    }

    /// Keeps the sizes that a shape has yet to name from confirming a fault. Gives those it has named.
    pub(super) fn doubt_shape(&mut self, shape: ShapeId) -> Vec<Term> {
        match &mut self.tensors.shapes[shape] {
            Shape::Listed { sizes, .. } => sizes.clone(),
            &mut Shape::Either { sides, .. } => sides.map(|it| self.doubt_shape(it)).concat(),
            Shape::Open(open) => {
                open.source = Source::Unread;
                let named = open.sizes.values().chain(open.tails.values()).chain(&open.numel);
                named.copied().chain([open.rank]).collect()
            }
        }
    }

    /// The same for strides.
    pub(super) fn doubt_layout(&mut self, layout: LayoutId) -> Vec<Term> {
        match &mut self.tensors.layouts[layout] {
            Layout::Dense => Vec::new(),
            &mut Layout::Either { sides, .. } => sides.map(|it| self.doubt_layout(it)).concat(),
            Layout::Open { source, strides, .. } => {
                *source = Source::Unread;
                strides.values().copied().collect()
            }
        }
    }
}
