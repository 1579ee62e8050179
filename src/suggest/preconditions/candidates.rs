//! Guesses at simple conditions, written as the user would give them to `--requires`.

use super::mentions::Mentions;
use crate::ir::{FunctionId, Grid, Kernel, Role};
use crate::summary::Summary;

const MAX_ARGUMENTS: usize = 7;
const MAX_NUMBERS: usize = 6;
/// The most elements in one dimension that a group is taken to work on.
const MAX_TILE: u64 = 1024;
/// A size that is a multiple of more than this only squeezes the other dimensions.
const MAX_GRANULE: u64 = 32;
/// A product of two such numbers does not wrap around.
const SMALL: u32 = 1 << 15;
/// Nor does one of three such numbers.
const TINY: u32 = 1 << 10;
/// Upper bounds under which a sum does not wrap around, nor a small multiple.
const BOUNDS: [u32; 2] = [1 << 30, 1 << 24];
/// Bounds on the threads in a dimension, for an index that is a small multiple of the global id.
const THREAD_BOUNDS: [u32; 2] = [1 << 28, 1 << 26];

/// The less it costs, the likelier a host is to meet it, and the sooner it is tried.
#[derive(Clone, Debug)]
pub(super) struct Guess {
    pub text: String,
    pub cost: u32,
    /// It is a no-overflow bound: it only keeps a number in the range where arithmetic is plain. So
    /// it is tried with no counterexample.
    pub prevents_overflow: bool,
    /// Hosts meet it so often that a witness must, if nothing could be decided.
    pub customary: bool,
    /// The texts of no-overflow bounds that together imply it, so that it may take their place.
    pub weakens: Vec<String>,
}

struct Argument<'a> {
    name: &'a str,
    /// It is an `int` or narrower, and so would be converted if compared with an unsigned size.
    is_int: bool,
}

#[derive(Default)]
struct Guesses(Vec<Guess>);

pub(super) fn guess(
    mentions: &Mentions,
    kernel: &Kernel,
    grid: &Grid,
    summary: &Summary,
) -> Vec<Guess> {
    let (mut guesses, mut arguments) = (Guesses::default(), Vec::new());
    for function in mentions.symbols.iter().map(|&id| &kernel.functions[id]) {
        if let (Role::Input { signed }, width @ 8..) = (function.role, function.result.width())
            && !function.is_internal
        {
            arguments.push(Argument { name: &function.name, is_int: signed && width <= 32 });
        }
    }
    arguments.truncate(MAX_ARGUMENTS);
    // Of two upper bounds that cost the same, the weaker is then tried first.
    let mut numbers: Vec<u64> = mentions.numbers.iter().copied().take(MAX_NUMBERS).collect();
    numbers.sort_unstable_by(|a, b| b.cmp(a));
    let is_open =
        |id: FunctionId| !summary.fixed.keys().any(|&term| summary.function_of(term) == Some(id));
    let mentioned = |ids: [FunctionId; 2]| ids.iter().any(|id| mentions.symbols.contains(id));
    // To collapse any other dimension would hide a missing barrier or a missing atomic.
    let ignored = |id: FunctionId| {
        !mentions.addresses.is_empty()
            && mentions.addresses.iter().chain([&mentions.summed]).all(|it| !it.contains(&id))
    };
    let mut used_sizes = Vec::new();
    for (axis, names) in kernel.vocabulary.sizes.iter().flatten().enumerate() {
        let [size, count, total] =
            [names.group_size, names.num_groups, names.global_size].map(str::to_owned);
        let (local, group) = (grid.local_id[axis], grid.group_id[axis]);
        let (size_is_open, count_is_open) =
            (is_open(grid.group_size[axis]), is_open(grid.num_groups[axis]));
        for (name, id, open) in [(&size, local, size_is_open), (&count, group, count_is_open)] {
            if open && ignored(id) {
                guesses.add(10 + u32::from(axis == 0), format!("{name} == 1"));
            }
        }
        if size_is_open && mentioned([local, grid.group_size[axis]]) {
            guesses.about_group_size(
                &size,
                kernel.vocabulary.warp_width.filter(|_| axis == 0),
                &numbers,
                &arguments,
            );
            used_sizes.iter().for_each(|other| guesses.add(18, format!("{other} == {size}")));
            used_sizes.push(size);
        }
        if count_is_open && mentioned([group, grid.num_groups[axis]]) {
            let start = guesses.0.len();
            guesses.about_grid(
                &count,
                &total,
                &numbers,
                if mentions.sums_into_bins { &[] } else { &arguments },
            );
            // If the host computes it from the arguments, a condition on those says more.
            if mentions.computed.contains(&grid.num_groups[axis]) {
                guesses.0[start..].iter_mut().for_each(|guess| {
                    (guess.cost, guess.prevents_overflow) = (guess.cost + 10, false)
                });
            }
        }
    }
    arguments.iter().for_each(|argument| guesses.about_argument(argument, &numbers, &arguments));
    guesses.0
}

impl Argument<'_> {
    /// A size in a type that keeps this argument's sign.
    fn beside(&self, size: &str) -> String {
        match self.is_int {
            true if size.contains(' ') => format!("(int)({size})"),
            true => format!("(int){size}"),
            false => size.to_owned(),
        }
    }
}

impl Guesses {
    fn add(&mut self, cost: u32, text: String) {
        self.0.push(Guess {
            text,
            cost,
            prevents_overflow: false,
            customary: false,
            weakens: Vec::new(),
        });
    }

    /// Each guess implies those before it, and the last one is a no-overflow bound.
    fn add_bounds(&mut self, mut chain: Vec<(u32, String)>) {
        let Some((cost, strongest)) = chain.pop() else { return };
        let weaker = |(cost, text)| Guess {
            text,
            cost,
            prevents_overflow: false,
            customary: false,
            weakens: vec![strongest.clone()],
        };
        self.0.extend(chain.into_iter().map(weaker));
        self.0.push(Guess {
            text: strongest,
            cost,
            prevents_overflow: true,
            customary: false,
            weakens: Vec::new(),
        });
    }

    /// That a product fits in an `int`.
    fn add_product(&mut self, a: &str, b: &str) {
        let (text, weakens) = (
            format!("(long){a} * {b} <= {}", i32::MAX),
            [a, b].map(|it| format!("{it} <= {SMALL}")),
        );
        self.0.push(Guess {
            text,
            cost: 5,
            prevents_overflow: false,
            customary: false,
            weakens: weakens.into(),
        });
    }

    fn about_group_size(
        &mut self,
        size: &str,
        warp_width: Option<u64>,
        numbers: &[u64],
        arguments: &[Argument],
    ) {
        self.add(16, format!("__is_pow2({size})"));
        for number in numbers {
            self.add(15, format!("{size} <= {number}"));
            self.add(22, format!("{size} == {number}"));
        }
        for number in numbers.iter().rev() {
            if *number <= MAX_GRANULE {
                // Code that divides by the width of a warp is written for whole warps.
                let (text, prevents_overflow) = (
                    format!("{size} % {number} == 0"),
                    warp_width.is_some() && *number == MAX_GRANULE,
                );
                self.0.push(Guess {
                    text,
                    cost: 16,
                    prevents_overflow,
                    customary: false,
                    weakens: Vec::new(),
                });
            }
            self.add(21, format!("{size} >= {number}"));
        }
        for argument in arguments {
            let (name, cast) = (argument.name, argument.beside(size));
            self.add(13, format!("{cast} <= {name}"));
            self.add(14, format!("{name} % {cast} == 0"));
            self.add(19, format!("{name} <= {cast}"));
            self.add(25, format!("{size} == {name}"));
        }
    }

    fn about_grid(&mut self, count: &str, total: &str, numbers: &[u64], arguments: &[Argument]) {
        for argument in arguments {
            self.add(17, format!("{} <= {}", argument.beside(total), argument.name));
            self.add(18, format!("{} <= {}", argument.beside(count), argument.name));
            for tile in numbers.iter().filter(|&&number| number <= MAX_TILE) {
                self.add(19, format!("(long){count} * {tile} <= {}", argument.name));
            }
            self.add(7, format!("(long){count} * {} <= {}", argument.name, i32::MAX));
        }
        for number in numbers {
            self.add(26, format!("{total} <= {number}"));
            self.add(27, format!("{count} <= {number}"));
        }
        let totals =
            [6, 9].into_iter().zip(THREAD_BOUNDS.map(|bound| format!("{total} <= {bound}")));
        self.add_bounds(
            totals
                .chain([(12, format!("{count} <= {SMALL}")), (16, format!("{count} <= {TINY}"))])
                .collect(),
        );
    }

    fn about_argument(&mut self, argument: &Argument, numbers: &[u64], arguments: &[Argument]) {
        let name = argument.name;
        let signs = [(3, format!("{name} >= 0")), (4, format!("{name} >= 1"))];
        self.add_bounds(signs.into_iter().skip(usize::from(!argument.is_int)).collect());
        self.add_bounds(
            [6, 9, 12]
                .into_iter()
                .zip([BOUNDS[0], BOUNDS[1], SMALL].map(|bound| format!("{name} <= {bound}")))
                .collect(),
        );
        self.add(21, format!("{name} <= {TINY}"));
        self.add(23, format!("__is_pow2({name})"));
        numbers.iter().for_each(|number| self.add(25, format!("{name} <= {number}")));
        for number in numbers.iter().rev() {
            let customary = Some(number)
                == numbers.iter().filter(|it| it.is_power_of_two() && **it <= MAX_TILE).max();
            self.0.push(Guess {
                text: format!("{name} % {number} == 0"),
                cost: 14,
                prevents_overflow: false,
                customary,
                weakens: Vec::new(),
            });
            self.add(20, format!("{name} >= {number}"));
        }
        for other in arguments.iter().map(|other| other.name).filter(|&other| other != name) {
            self.add(13, format!("{name} <= {other}"));
            self.add(17, format!("{name} < {other}"));
            self.add(24, format!("{name} % {other} == 0"));
            if name < other {
                self.add_product(name, other);
                for stride in arguments
                    .iter()
                    .map(|third| third.name)
                    .filter(|&third| third != name && third != other)
                {
                    self.add(22, format!("(long){name} * {other} <= {stride}"));
                }
            }
            for factor in numbers.iter().filter(|&&factor| factor <= 4) {
                self.add(24, format!("{factor} * (long){name} <= {other}"));
            }
            self.add(26, format!("2 * (long){name} < {other}"));
        }
    }
}
