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

impl Guess {
    fn new(cost: u32, text: String) -> Guess {
        Guess { text, cost, prevents_overflow: false, customary: false, weakens: Vec::new() }
    }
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
        let (local, group) = (grid.local_id[axis], grid.group_id[axis]);
        let (size, count) = (grid.group_size[axis], grid.num_groups[axis]);
        let cost_of_collapse = if axis == 0 { 11 } else { 10 };
        if is_open(size) && ignored(local) {
            guesses.add(cost_of_collapse, format!("{} == 1", names.group_size));
        }
        if is_open(count) && ignored(group) {
            guesses.add(cost_of_collapse, format!("{} == 1", names.num_groups));
        }
        if is_open(size) && mentioned([local, size]) {
            let warp_width = kernel.vocabulary.warp_width.filter(|_| axis == 0);
            guesses.about_group_size(names.group_size, warp_width, &numbers, &arguments);
            for other in &used_sizes {
                guesses.add(18, format!("{other} == {}", names.group_size));
            }
            used_sizes.push(names.group_size);
        }
        if is_open(count) && mentioned([group, count]) {
            let start = guesses.0.len();
            let limits = if mentions.sums_into_bins { &[] } else { &arguments[..] };
            guesses.about_grid(names.num_groups, names.global_size, &numbers, limits);
            // If the host computes it from the arguments, a condition on those says more.
            if mentions.computed.contains(&count) {
                for guess in &mut guesses.0[start..] {
                    guess.cost += 10;
                    guess.prevents_overflow = false;
                }
            }
        }
    }
    for argument in &arguments {
        guesses.about_argument(argument, &numbers, &arguments);
    }
    guesses.0
}

impl Argument<'_> {
    /// A size in a type that keeps this argument's sign.
    fn beside(&self, size: &str) -> String {
        let is_compound = size.contains(' ');
        match (self.is_int, is_compound) {
            (true, true) => format!("(int)({size})"),
            (true, false) => format!("(int){size}"),
            (false, _) => size.to_owned(),
        }
    }
}

impl Guesses {
    fn add(&mut self, cost: u32, text: String) {
        self.0.push(Guess::new(cost, text));
    }

    /// Adds a no-overflow bound, after the weaker bounds that may take its place.
    fn add_bounds(&mut self, weaker: impl IntoIterator<Item = Guess>, strongest: Guess) {
        for guess in weaker {
            self.0.push(Guess { weakens: vec![strongest.text.clone()], ..guess });
        }
        self.0.push(Guess { prevents_overflow: true, ..strongest });
    }

    /// That a product fits in an `int`.
    fn add_product(&mut self, a: &str, b: &str) {
        let fits = Guess::new(5, format!("(long){a} * {b} <= {}", i32::MAX));
        let weakens = vec![format!("{a} <= {SMALL}"), format!("{b} <= {SMALL}")];
        self.0.push(Guess { weakens, ..fits });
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
                let prevents_overflow = warp_width.is_some() && *number == MAX_GRANULE;
                let is_multiple = Guess::new(16, format!("{size} % {number} == 0"));
                self.0.push(Guess { prevents_overflow, ..is_multiple });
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
        let weaker = [
            at_most(6, total, THREAD_BOUNDS[0]),
            at_most(9, total, THREAD_BOUNDS[1]),
            at_most(12, count, SMALL),
        ];
        self.add_bounds(weaker, at_most(16, count, TINY));
    }

    fn about_argument(&mut self, argument: &Argument, numbers: &[u64], arguments: &[Argument]) {
        let name = argument.name;
        let not_negative = argument.is_int.then(|| Guess::new(3, format!("{name} >= 0")));
        self.add_bounds(not_negative, Guess::new(4, format!("{name} >= 1")));
        let weaker = [at_most(6, name, BOUNDS[0]), at_most(9, name, BOUNDS[1])];
        self.add_bounds(weaker, at_most(12, name, SMALL));
        self.add(21, format!("{name} <= {TINY}"));
        self.add(23, format!("__is_pow2({name})"));
        for number in numbers {
            self.add(25, format!("{name} <= {number}"));
        }
        let tile = numbers.iter().filter(|it| it.is_power_of_two() && **it <= MAX_TILE).max();
        for number in numbers.iter().rev() {
            let is_multiple = Guess::new(14, format!("{name} % {number} == 0"));
            self.0.push(Guess { customary: Some(number) == tile, ..is_multiple });
            self.add(20, format!("{name} >= {number}"));
        }
        for other in arguments.iter().map(|other| other.name).filter(|&other| other != name) {
            self.add(13, format!("{name} <= {other}"));
            self.add(17, format!("{name} < {other}"));
            self.add(24, format!("{name} % {other} == 0"));
            if name < other {
                self.add_product(name, other);
                for stride in arguments.iter().map(|third| third.name) {
                    if stride != name && stride != other {
                        self.add(22, format!("(long){name} * {other} <= {stride}"));
                    }
                }
            }
            for factor in numbers.iter().filter(|&&factor| factor <= 4) {
                self.add(24, format!("{factor} * (long){name} <= {other}"));
            }
            self.add(26, format!("2 * (long){name} < {other}"));
        }
    }
}

fn at_most(cost: u32, name: &str, bound: u32) -> Guess {
    Guess::new(cost, format!("{name} <= {bound}"))
}
