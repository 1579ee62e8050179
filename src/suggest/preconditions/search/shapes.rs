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
use crate::ir::SizeExpressions;
use crate::suggest::preconditions::candidates::{Guess, is_open};
use crate::suggest::preconditions::mentions::Mentions;
use crate::suggest::preconditions::target::Target;

const WIDTHS: [u64; 8] = [1024, 512, 256, 128, 64, 32, 16, 8];
/// Two rows are left out, since they hide too many faults between rows.
const HEIGHTS: [u64; 5] = [1, 4, 8, 16, 32];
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

/// Some faults on one object, and what nearly every host meets that bears on them.
struct Sample {
    targets: [Target; 2],
    presumed: Set,
}

fn candidates(sides: &[Side]) -> Set {
    sides.iter().map(|side| side.candidate).collect()
}

impl Search<'_> {
    /// Chooses the first shape that removes the most of these faults, if any does and the shape
    /// matters.
    pub fn choose_shape(&mut self, targets: &[Target]) -> Result<(), TimedOut> {
        let summary = &self.reach.summary;
        let open = self.grid.group_size.map(|size| is_open(size, summary));
        if !open[0] {
            return Ok(());
        }
        // The first and the last fault on each object stand for the rest.
        let mut ends: IndexMap<_, [&Target; 2]> = IndexMap::new();
        for target in targets {
            ends.entry(target.fault.object(&self.kernel)).or_insert([target; 2])[1] = target;
        }
        let (mut samples, mut widths) = (Vec::new(), WIDTHS.to_vec());
        for targets in ends.values().take(MAX_SAMPLES) {
            let mentions = Mentions::new(targets[0], &self.kernel, summary);
            let is_width = |&&it: &&u64| it % 32 == 0 || (open[1] && it > 8);
            widths.extend(mentions.numbers.iter().filter(is_width).take(2));
            let choices = self.choices(&mentions).into_iter().map(|choice| choice.id);
            let is_plain = |it: &Guess| it.is_presumed && (it.is_bound() || it.fixes().is_some());
            let mut presumed = Set::from_iter(choices.filter(|&id| is_plain(&self.candidates[id])));
            presumed.retain(|&id| !self.is_side(id));
            samples.push(Sample { targets: targets.map(Target::clone), presumed });
        }
        widths.sort_unstable_by(|a, b| b.cmp(a));
        widths.dedup();
        let all = Vec::from_iter(samples.iter().map(|it| it.targets[0].clone()));
        let heights = if open[1] { &HEIGHTS[..] } else { &[1] };
        let has_rows_enough = |&&height: &&u64| {
            let sides = self.sides([0, height, 1], [false, open[1], open[2]]);
            self.is_non_trivial_for(&all, &candidates(&sides))
        };
        let least = heights.iter().find(has_rows_enough).copied().unwrap_or(u64::MAX);

        // A shape that fails with few rows fails with more, so only the best width gets those.
        let (mut best, mut most) = ([0; 3], 0);
        for width in widths {
            let fits = |&&height: &&u64| height >= least && THREADS.contains(&(width * height));
            let Some(&height) = heights.iter().find(fits) else { continue };
            let shape = [width, height, 1];
            let fixed = candidates(&self.sides(shape, open));
            let removed = self.count_removed(&samples, &fixed, most + 1)?;
            if removed > most && self.is_non_trivial_for(&all, &fixed) {
                (best, most) = (shape, removed);
            }
            if most == samples.len() {
                break;
            }
        }
        // What works for the widest group most likely works for any.
        if most == 0 || best[0] == WIDTHS[0] {
            return Ok(());
        }
        while best[1] > 1 && THREADS.contains(&(2 * best[0] * best[1])) {
            let taller = [best[0], 2 * best[1], 1];
            let fixed = candidates(&self.sides(taller, open));
            if self.count_removed(&samples, &fixed, most)? < most
                || !self.is_non_trivial_for(&all, &fixed)
            {
                break;
            }
            best = taller;
        }
        self.shape = self.sides(best, open);
        self.chosen.extend(candidates(&self.shape));
        Ok(())
    }

    fn is_side(&self, candidate: usize) -> bool {
        self.candidates[candidate].fixes().is_some_and(|it| self.grid.group_size.contains(&it))
    }

    fn sides(&mut self, shape: [u64; 3], wanted: [bool; 3]) -> Vec<Side> {
        let names = self.kernel.vocabulary.sizes.iter().flatten().enumerate();
        let side = |(axis, names): (usize, &SizeExpressions)| {
            let (name, size) = (names.group_size, shape[axis]);
            let candidate = self.intern(Guess::size(self.grid.group_size[axis], name, size))?;
            Some(Side { candidate, name, size })
        };
        names.filter(|(axis, _)| wanted[*axis]).filter_map(side).collect()
    }

    /// How many of the samples a shape removes, each with its layout. It stops once it cannot get
    /// to `enough`.
    fn count_removed(
        &mut self,
        samples: &[Sample],
        shape: &[usize],
        enough: usize,
    ) -> Result<usize, TimedOut> {
        let mut removed = 0;
        for (at, Sample { targets, presumed }) in samples.iter().enumerate() {
            if removed + samples.len() - at < enough {
                break;
            }
            let mut set = [shape, presumed].concat();
            let layout = self.layout(&targets[0], &set)?;
            set.extend(layout.and_then(|it| self.intern(Guess::derived(it.condition))));
            removed += usize::from(self.removes(targets, &set, Effort::Quick)?);
        }
        Ok(removed)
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
