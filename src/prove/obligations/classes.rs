//! Arranges the pairs of a set in blocks, so that the cost of a proof need not be quadratic in the
//! number of accesses. Trusted.
//!
//! Accesses whose indices differ only in some coefficients, as in an unrolled loop, form a class:
//!
//! ```text
//! a[4 * t], a[4 * t + 1], a[4 * t + 2], a[4 * t + 3]
//!
//! template: 4 * t + h        coefficients: h = 0, 1, 2, 3
//! ```
//!
//! A [`PairBlock`] is every pair between two runs of members. One query on the runs' hulls may
//! clear it (see [`crate::prove::encode::hull`]). Otherwise it is split, down to single pairs.
//!
//! This is sound because a member's index is its template with its coefficients filled in, and
//! because the parts of a block hold each of its pairs exactly once. A block cannot be copied or
//! made up, so the ledger can count the pairs that it is shown.

use dashu_int::IBig;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::parallel::{ParallelSet, conflict, pairs_among};
use super::{Member, Relation, Vc};
use crate::ir::{Mode, Op, Sort, Term};
use crate::prove::{AccessAt, Fault};
use crate::summary::linear::{Linear, convert};
use crate::summary::{Footprint, LoopSummaryId, Manner, Origin, Summary, Uniformity};

/// Conversions are looked into only while a template has fewer holes than this.
const MAX_HOLES: usize = 4;

/// A set with its members sorted into classes.
pub(in crate::prove) struct ClassifiedSet {
    pub set: ParallelSet,
    classes: Vec<Class>,
}

struct Class {
    template: Footprint,
    /// Sorted by their coefficients.
    instances: Vec<Instance>,
}

/// A member whose last index is its class's template, once the holes are filled.
pub(in crate::prove) struct Instance {
    pub member: Member,
    pub coefficients: Vec<IBig>,
}

/// What the members of a class share. Whether two members conflict must depend on this alone.
#[derive(PartialEq, Eq, Hash)]
struct ClassKey {
    template: Footprint,
    mode: Mode,
    manner: Manner,
    /// Conflicts with a copy depend on the order of the two, so there each access stands alone.
    access: Option<usize>,
    /// Those in which the interval's barrier was passed.
    iterations: SmallVec<[Term; 2]>,
    is_left_over: bool,
    /// The clock and the loop around it, if the kernel has ghosts.
    time: Option<(Vec<Term>, Option<LoopSummaryId>)>,
}

#[derive(Clone)]
struct Shape {
    template: Term,
    coefficients: Vec<IBig>,
}

#[derive(Default)]
pub(in crate::prove) struct Templates {
    /// The integer symbols that stand for the first coefficient, the second, and so on.
    pub holes: Vec<Term>,
    shapes: FxHashMap<Term, Shape>,
}

impl Templates {
    pub fn classify(&mut self, summary: &mut Summary, set: ParallelSet) -> ClassifiedSet {
        let mut classes: IndexMap<ClassKey, Vec<Instance>, FxBuildHasher> = IndexMap::default();
        let has_copies =
            set.members.iter().any(|member| summary.accesses[member.access].manner == Manner::Copy);
        for member in &set.members {
            let access = &summary.accesses[member.access];
            let mut key = ClassKey {
                template: access.footprint.clone(),
                mode: access.mode,
                manner: access.manner,
                access: has_copies.then_some(member.access),
                iterations: member.reaching.iterations.clone(),
                is_left_over: member.is_left_over,
                time: (!summary.ghosts.is_empty())
                    .then(|| (access.site.clock.clone(), access.site.innermost_loop)),
            };
            let mut coefficients = Vec::new();
            if let Some(last) = key.template.index.last_mut().filter(|_| set.members.len() > 2) {
                Shape { template: *last, coefficients } = self.shape(summary, *last);
            }
            classes.entry(key).or_default().push(Instance { member: member.clone(), coefficients });
        }
        let class = |(key, mut instances): (ClassKey, Vec<Instance>)| {
            instances.sort_by(|a, b| a.coefficients.cmp(&b.coefficients));
            Class { template: key.template, instances }
        };
        ClassifiedSet { set, classes: classes.into_iter().map(class).collect() }
    }

    fn shape(&mut self, summary: &mut Summary, index: Term) -> Shape {
        if !self.shapes.contains_key(&index) {
            let mut coefficients = Vec::new();
            let template = self.template(summary, index, &mut coefficients);
            self.shapes.insert(index, Shape { template, coefficients });
        }
        self.shapes[&index].clone()
    }

    /// The term with a hole for its constant and for the coefficient of each launch-wide constant.
    fn template(
        &mut self,
        summary: &mut Summary,
        term: Term,
        coefficients: &mut Vec<IBig>,
    ) -> Term {
        let sort = summary.terms.sort(term);
        if !matches!(sort, Sort::Int | Sort::Bv(_)) {
            return term;
        }
        let sum = Linear::of(&summary.terms, term);
        let mut total = self.hole(summary, sum.constant, sort, coefficients);
        for (mut leaf, factor) in sum.leaves {
            let converted = operand_of_conversion(summary, leaf);
            let is_given = summary.origin(converted.unwrap_or(leaf)) == Some(Origin::Given)
                && summary.uniformity(leaf) == Uniformity::Launch;
            if let Some(inner) = converted
                && coefficients.len() < MAX_HOLES
                && matches!(summary.terms.op(inner), Op::Add | Op::Sub)
            {
                let inner = self.template(summary, inner, coefficients);
                let terms = &mut summary.terms;
                leaf = terms.make(terms.op(leaf), terms.sort(leaf), &[inner]);
            }
            let factor = if is_given {
                self.hole(summary, factor, sort, coefficients)
            } else {
                summary.terms.constant(sort, factor)
            };
            let leaf = convert(&mut summary.terms, leaf, sort);
            let product = summary.terms.binary(Op::Mul, leaf, factor);
            total = summary.terms.binary(Op::Add, total, product);
        }
        total
    }

    fn hole(
        &mut self,
        summary: &mut Summary,
        value: IBig,
        sort: Sort,
        coefficients: &mut Vec<IBig>,
    ) -> Term {
        let position = coefficients.len();
        if self.holes.len() == position {
            self.holes.push(summary.symbol(Origin::Other, Uniformity::Thread, Sort::Int, &[]));
        }
        coefficients.push(value);
        convert(&mut summary.terms, self.holes[position], sort)
    }
}

fn operand_of_conversion(summary: &Summary, term: Term) -> Option<Term> {
    match (summary.terms.op(term), summary.terms.operands(term)) {
        (Op::ToInt | Op::ToSignedInt | Op::ZeroExtend | Op::SignExtend, &[inner]) => Some(inner),
        _ => None,
    }
}

impl ClassifiedSet {
    /// For each class, its blocks with itself and with each later class.
    pub fn rows(&self) -> impl Iterator<Item = impl Iterator<Item = PairBlock<'_>>> {
        self.classes.iter().enumerate().map(move |(position, class)| {
            let block =
                move |other| PairBlock { set: &self.set, runs: [class, other].map(Run::of) };
            self.classes[position..].iter().map(block)
        })
    }
}

/// Some neighbouring members of a class. It is never empty.
#[derive(Clone, Copy)]
pub(in crate::prove) struct Run<'a> {
    pub template: &'a Footprint,
    pub instances: &'a [Instance],
}

impl<'a> Run<'a> {
    fn of(class: &'a Class) -> Self {
        Run { template: &class.template, instances: &class.instances }
    }

    pub fn first(self) -> &'a Member {
        &self.instances[0].member
    }

    fn statements(self, summary: &Summary) -> SmallVec<[AccessAt; 4]> {
        let mut seen = FxHashSet::default();
        let accesses = self.instances.iter().map(|it| &summary.accesses[it.member.access]);
        accesses.map(AccessAt::of).filter(|&access| seen.insert(access)).collect()
    }

    fn halves(self) -> [Self; 2] {
        let (low, high) = self.instances.split_at(self.instances.len() / 2);
        [low, high].map(|instances| Run { instances, ..self })
    }
}

/// Every pair with one member from each of two runs. The runs are the same, or share no member.
#[must_use = "the pairs of a block that is dropped stay owed, so that nothing is proved"]
pub(in crate::prove) struct PairBlock<'a> {
    set: &'a ParallelSet,
    runs: [Run<'a>; 2],
}

impl<'a> PairBlock<'a> {
    pub fn relation(&self) -> Relation {
        self.set.relation
    }

    pub fn runs(&self) -> [Run<'a>; 2] {
        self.runs
    }

    fn is_diagonal(&self) -> bool {
        std::ptr::eq(self.runs[0].instances, self.runs[1].instances)
    }

    pub fn pairs(&self) -> usize {
        let [rows, columns] = self.runs.map(|run| run.instances.len());
        if self.is_diagonal() { pairs_among(rows) } else { rows * columns }
    }

    /// Whether its pairs are races if they overlap. That is the same for all of them.
    pub fn conflicts(&self, summary: &Summary) -> bool {
        let [a, b] = self.runs.map(|run| &summary.accesses[run.first().access]);
        // Two that are left over were compared in the interval in which the later one started.
        conflict(a, b, self.set.relation) && !self.runs.iter().all(|run| run.first().is_left_over)
    }

    /// See [`Vc::is_about_a_ghost`]. That is the same for all of its pairs too.
    pub fn is_about_a_ghost(&self, summary: &Summary) -> bool {
        self.runs.iter().any(|run| summary.accesses[run.first().access].manner == Manner::Ghost)
    }

    /// Whether the fault of any of its pairs passes a test.
    pub fn has_fault(&self, summary: &Summary, test: impl Fn(&Fault) -> bool) -> bool {
        let [rows, columns] = self.runs.map(|run| run.statements(summary));
        rows.iter().any(|&a| columns.iter().any(|&b| test(&Fault::Race([a.min(b), a.max(b)]))))
    }

    /// The condition of its only pair.
    pub fn into_condition(self, summary: &Summary) -> Vc {
        assert_eq!(self.pairs(), 1);
        let mut members = self.runs.map(|run| run.first().clone());
        members.sort_by_key(|member| AccessAt::of(&summary.accesses[member.access]));
        Vc::Race { members, relation: self.set.relation, warps: self.set.warps.clone() }
    }

    /// Halves the longer run. The block must hold more than one pair.
    pub fn split(self) -> Vec<PairBlock<'a>> {
        assert!(self.pairs() > 1);
        let [a, b] = self.runs;
        let ([a_low, a_high], [b_low, b_high]) = (a.halves(), b.halves());
        let parts = if self.is_diagonal() {
            vec![[a_low, a_low], [a_low, a_high], [a_high, a_high]]
        } else if a.instances.len() >= b.instances.len() {
            vec![[a_low, b], [a_high, b]]
        } else {
            vec![[a, b_low], [a, b_high]]
        };
        parts.into_iter().map(|runs| PairBlock { set: self.set, runs }).collect()
    }
}
