//! Guesses the shape of a group before anything else.
//!
//! A kernel that uses barriers or shared memory is mostly made for one shape. With that fixed, its
//! queries are linear and its loops unroll. So the usual shapes are tried in turn, the largest
//! first, and the rest of the search works under the best. At the end it is made as general as it
//! can be proved.

use indexmap::IndexMap;

use super::{Search, Set, without};
use crate::base::budget::Effort;
use crate::base::deadline::TimedOut;
use crate::suggest::preconditions::candidates::{Guess, is_open};
use crate::suggest::preconditions::mentions::Mentions;
use crate::suggest::preconditions::target::Target;

const WIDTHS: [u64; 8] = [1024, 512, 256, 128, 64, 32, 16, 8];
const HEIGHTS: [u64; 6] = [32, 16, 8, 4, 2, 1];
/// From two warps to the most that any device has.
const THREADS: std::ops::RangeInclusive<u64> = 64..=1024;
/// The most faults by which a shape is judged.
const MAX_SAMPLES: usize = 4;

/// One size of the chosen shape.
pub(super) struct Side {
    candidate: usize,
    name: &'static str,
    size: u64,
}

impl Search<'_> {
    /// Chooses the first shape that removes the most of these faults, if any does and the shape
    /// matters.
    pub fn choose_shape(&mut self, targets: &[Target]) -> Result<(), TimedOut> {
        let (summary, Some(names)) = (&self.reach.summary, &self.kernel.vocabulary.sizes) else {
            return Ok(());
        };
        let open = self.grid.group_size.map(|size| is_open(size, summary));
        if !open[0] {
            return Ok(());
        }
        // The first and the last fault on each object stand for the rest.
        let mut ends: IndexMap<_, [&Target; 2]> = IndexMap::new();
        for target in targets {
            ends.entry(target.object(summary)).or_insert([target; 2])[1] = target;
        }
        let samples =
            Vec::from_iter(ends.values().take(MAX_SAMPLES).map(|it| it.map(Target::clone)));
        let (mut widths, mut bounds) = (WIDTHS.to_vec(), Set::new());
        for [first, _] in &samples {
            let mentions = Mentions::new(first, &self.kernel, summary);
            widths.extend(
                mentions.numbers.iter().filter(|&&it| it % 32 == 0 || (open[1] && it > 8)).take(2),
            );
            let choices = self.choices(&mentions).into_iter().map(|choice| choice.id);
            let is_bound = |it: &Guess| it.is_presumed && it.is_bound();
            bounds.extend(choices.filter(|&id| is_bound(&self.candidates[id])));
        }
        widths.sort_unstable_by(|a, b| b.cmp(a));
        widths.dedup();
        let heights = if open[1] { &HEIGHTS[..] } else { &[1] };
        let shapes = widths.iter().flat_map(|&x| heights.iter().map(move |&y| [x, y, 1]));

        let (mut best, mut most) = (Vec::new(), 0);
        for shape in shapes.filter(|[x, y, _]| THREADS.contains(&(x * y))) {
            let mut sides = Vec::new();
            for axis in (0..3).filter(|&axis| open[axis]) {
                let (name, size) = (names[axis].group_size, shape[axis]);
                let candidate = self.intern(Guess::size(name, size));
                sides.extend(candidate.map(|candidate| Side { candidate, name, size }));
            }
            let fixed = Set::from_iter(sides.iter().map(|side| side.candidate));
            let (mut removed, set) = (0, [&fixed[..], &bounds].concat());
            for (at, sample) in samples.iter().enumerate() {
                if removed + samples.len() - at > most {
                    removed += usize::from(self.removes(sample, &set, Effort::Quick)?);
                }
            }
            if removed > most && self.is_non_trivial_for(&samples.concat(), &fixed) {
                (best, most) = (sides, removed);
            }
            if most == samples.len() {
                break;
            }
        }
        // What works for the widest group most likely works for any.
        if best.first().is_some_and(|side| side.size < WIDTHS[0]) {
            self.chosen.extend(best.iter().map(|side| side.candidate));
            self.shape = best;
        }
        Ok(())
    }

    fn is_non_trivial_for(&mut self, targets: &[Target], set: &[usize]) -> bool {
        let marks = Vec::from_iter(targets.iter().map(|target| self.protect(target)));
        let passes = self.is_non_trivial(set);
        self.non_triviality.release(marks[0]);
        passes
    }

    /// Puts in the place of each side the weakest condition that still removes the same faults.
    pub fn generalise_shape(&mut self) -> Result<(), TimedOut> {
        let removed = self.removed.clone();
        for Side { candidate, name, size } in std::mem::take(&mut self.shape).into_iter().rev() {
            let [at_most, power, warps] = [
                format!("{name} <= {size}"),
                format!("__is_pow2({name})"),
                format!("{name} % 32 == 0"),
            ];
            let mut ways = vec![vec![]];
            ways.extend((size > 1).then(|| vec![&at_most]));
            if size > 32 {
                ways.extend([vec![&warps, &at_most], vec![&power, &at_most]]);
            }
            for texts in ways.into_iter().filter(|_| !removed.is_empty()) {
                let ids =
                    texts.into_iter().filter_map(|it| self.intern(Guess::derived(it.clone())));
                let ids = Set::from_iter(ids);
                let other = [without(&self.chosen, candidate), ids].concat();
                if !other.is_empty()
                    && self.chosen.contains(&candidate)
                    && self.removes(&removed, &other, Effort::Quick)?
                {
                    self.chosen = other;
                }
            }
        }
        Ok(())
    }
}
