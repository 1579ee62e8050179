//! Finds the cheapest few candidates that between them rule out every counterexample.

/// The most candidates in a cover, and the most partial covers that are looked at.
const MAX_SIZE: usize = 5;
const MAX_STEPS: u32 = 50_000;

#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub id: usize,
    pub cost: u32,
    /// A bit for each counterexample that it rules out.
    pub excludes: u128,
}

fn has_bit(set: u128, counterexample: u32) -> bool {
    (set >> counterexample) & 1 == 1
}

struct Cover<'a> {
    choices: &'a [Choice],
    allowed: &'a dyn Fn(&[usize]) -> bool,
    /// The counterexamples, those that the fewest choices rule out first.
    order: Vec<u32>,
    best: Option<Vec<usize>>,
    bound: u32,
    steps: u32,
}

/// The ids of choices that cost least together. They must be sorted by cost. No set that `allowed`
/// refuses is extended.
pub(super) fn cheapest(
    choices: &[Choice],
    counterexamples: u32,
    allowed: &dyn Fn(&[usize]) -> bool,
) -> Option<Vec<usize>> {
    let mut order: Vec<u32> = (0..counterexamples).collect();
    order.sort_by_cached_key(|&counterexample| {
        choices.iter().filter(|choice| has_bit(choice.excludes, counterexample)).count()
    });
    let mut cover = Cover { choices, allowed, order, best: None, bound: u32::MAX, steps: 0 };
    // Short covers come first, so that they are found before the steps run out.
    for size in 0..=MAX_SIZE {
        cover.extend(&mut Vec::new(), 0, 0, size);
    }
    cover.best
}

impl Cover<'_> {
    fn extend(&mut self, chosen: &mut Vec<usize>, cost: u32, excluded: u128, size: usize) {
        self.steps += 1;
        let next =
            self.order.iter().copied().find(|&counterexample| !has_bit(excluded, counterexample));
        if (next.is_some() && (chosen.len() == size || self.steps > MAX_STEPS))
            || !(self.allowed)(chosen)
        {
            return;
        }
        let Some(counterexample) = next else {
            (self.best, self.bound) = (Some(chosen.clone()), cost);
            return;
        };
        for choice in self.choices.iter().filter(|choice| has_bit(choice.excludes, counterexample))
        {
            if cost + choice.cost >= self.bound {
                break;
            }
            chosen.push(choice.id);
            self.extend(chosen, cost + choice.cost, excluded | choice.excludes, size);
            chosen.pop();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cheapest_allowed_cover_wins() {
        let table = [(2, 0b001), (2, 0b010), (3, 0b110), (9, 0b111)];
        let choices: Vec<Choice> = table
            .into_iter()
            .enumerate()
            .map(|(id, (cost, excludes))| Choice { id, cost, excludes })
            .collect();
        assert_eq!(cheapest(&choices, 3, &|_| true), Some(vec![0, 2]));
        assert_eq!(cheapest(&choices, 3, &|ids| !ids.contains(&2)), Some(vec![3]));
        assert_eq!(cheapest(&choices, 4, &|_| true), None);
    }
}
