//! Guesses at simple conditions, written as the user would give them to `--requires`.

use indexmap::IndexSet;

use super::mentions::Mentions;
use crate::front::c_tokens::words;
use crate::ir::{FunctionId, Grid, Kernel, Role};
use crate::summary::Summary;

/// The most arguments that get bounds, and the most that are compared with each other.
const MAX_ARGUMENTS: usize = 16;
const MAX_COMPARED: usize = 7;
const MAX_NUMBERS: usize = 6;
/// The sizes that groups usually have in x, and in y or z, whether or not the kernel names them.
const USUAL_SIZES: [[u64; 4]; 2] = [[512, 256, 128, 64], [32, 16, 8, 4]];
/// The cost of one thread or one group in a dimension that the addresses ignore.
const COLLAPSE: u32 = 10;
const DERIVED: u32 = 11;
/// What it adds to name an argument that a race has only in its guards.
const OUTSIDE_THE_ADDRESS: u32 = 12;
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
    pub kind: Kind,
    pub cost: u32,
    /// Nearly every host meets it, so it is tried with no counterexample.
    pub is_presumed: bool,
    /// Hosts meet it so often that a witness must, if nothing could be decided.
    pub customary: bool,
    /// The texts of no-overflow bounds that together imply it, so that it may take their place.
    pub weakens: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A number is positive, or is not negative.
    Sign,
    /// It only keeps a number from wrapping around.
    OverflowBound,
    /// It sets this size of the launch to a number.
    Fixes(FunctionId),
    /// It was read off an address.
    Derived,
    /// No two entries of a table are equal.
    Injective,
    Other,
}

impl Guess {
    pub fn new(cost: u32, text: String) -> Guess {
        let (is_presumed, customary, weakens) = Default::default();
        Guess { text, kind: Kind::Other, cost, is_presumed, customary, weakens }
    }

    /// That a size of the launch, which has this name, is this number.
    pub fn size(size: FunctionId, name: &str, number: u64) -> Guess {
        Guess { kind: Kind::Fixes(size), ..Guess::new(22, format!("{name} == {number}")) }
    }

    pub fn derived(text: String) -> Guess {
        Guess { kind: Kind::Derived, ..Guess::new(DERIVED, text) }
    }

    pub fn overflow_bound(text: String) -> Guess {
        Guess { kind: Kind::OverflowBound, ..Guess::new(5, text) }
    }

    pub fn prevents_overflow(&self) -> bool {
        self.kind == Kind::OverflowBound
    }

    pub fn is_bound(&self) -> bool {
        matches!(self.kind, Kind::Sign | Kind::OverflowBound)
    }

    /// The size that it sets to a number.
    pub fn fixes(&self) -> Option<FunctionId> {
        if let Kind::Fixes(size) = self.kind { Some(size) } else { None }
    }

    /// Whether it may remove a fault by leaving no threads to make it.
    pub fn may_be_trivial(&self) -> bool {
        !self.is_bound() && !self.is_presumed && self.kind != Kind::Derived
    }
}

struct Argument<'a> {
    name: &'a str,
    /// It is an `int` or narrower, and so would be converted if compared with an unsigned size.
    is_int: bool,
    /// The fault is a race whose addresses do not have it.
    is_remote: bool,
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
    for (id, function) in mentions.symbols.iter().map(|id| (id, &kernel.functions[*id])) {
        if let (Role::Input { signed }, width @ 8..) = (function.role, function.result.width())
            && !function.is_internal
        {
            arguments.push(Argument {
                name: &function.name,
                is_int: signed && width <= 32,
                is_remote: !mentions.addresses.is_empty()
                    && mentions.addresses.iter().all(|it| !it.contains(id)),
            });
        }
    }
    arguments.truncate(MAX_ARGUMENTS);
    let (arguments, further) = arguments.split_at(arguments.len().min(MAX_COMPARED));
    // Of two upper bounds that cost the same, the weaker is then tried first.
    let mut numbers: Vec<u64> = mentions.numbers.iter().copied().take(MAX_NUMBERS).collect();
    numbers.sort_unstable_by(|a, b| b.cmp(a));
    let is_open = |size| is_open(size, summary);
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
        // In x, the parallelism is likelier to be meant.
        let collapse = |size, name| Guess {
            is_presumed: axis > 0,
            cost: if axis > 0 { COLLAPSE } else { COLLAPSE + 2 },
            ..Guess::size(size, name, 1)
        };
        // A group that is numbered row by row is as parallel with one row.
        let is_flattened = |address: &IndexSet<FunctionId>| {
            !address.contains(&local)
                || (address.contains(&grid.group_size[0]) && !address.contains(&group))
        };
        let may_be_flat = axis > 0
            && !mentions.summed.contains(&local)
            && mentions.addresses.iter().all(is_flattened);
        if is_open(size) && (ignored(local) || may_be_flat) {
            guesses.0.push(collapse(size, names.group_size));
        }
        if is_open(count) && ignored(group) && mentions.spans_groups {
            guesses.0.push(collapse(count, names.num_groups));
        }
        if is_open(size) && mentioned([local, size]) {
            let warp_width = kernel.vocabulary.warp_width.filter(|_| axis == 0);
            guesses.about_group_size(names.group_size, warp_width, &numbers, arguments);
            // Of the sizes that have no fault, the largest is the one that a kernel is made for.
            let mut sizes = [&numbers[..], &USUAL_SIZES[axis.min(1)]].concat();
            sizes.sort_unstable_by(|a, b| b.cmp(a));
            for number in sizes.into_iter().filter(|&it| it <= MAX_TILE) {
                let (name, cost) =
                    (names.group_size, if numbers.contains(&number) { 15 } else { 17 });
                guesses.add(cost, format!("{name} <= {number}"));
                guesses.0.push(Guess::size(size, name, number));
            }
            for other in &used_sizes {
                guesses.add(22, format!("{other} == {}", names.group_size));
            }
            used_sizes.push(names.group_size);
        }
        if is_open(count) && mentioned([group, count]) {
            let start = guesses.0.len();
            if let Some(room) = mentions.folds[axis] {
                guesses.about_fold(names.num_groups, room);
            }
            guesses.about_grid(names.num_groups, names.global_size, &numbers, arguments);
            // If the host computes it from the arguments, a condition on those says more.
            if mentions.computed.contains(&count) {
                for guess in &mut guesses.0[start..] {
                    guess.cost += 10;
                    guess.is_presumed = false;
                }
            }
        }
    }
    for argument in arguments {
        guesses.about_argument(argument, &numbers, arguments);
    }
    // Bounds on its factors would have to be tiny to keep a counter from wrapping around.
    for end in &mentions.loop_ends {
        guesses.add_bounds([], at_most(5, end, BOUNDS[0]));
    }
    for product in &mentions.products {
        guesses.add_bounds([], at_most(5, product, i32::MAX.unsigned_abs()));
    }
    for argument in further {
        guesses.about_argument(argument, &[], &[]);
    }
    for guess in guesses.0.iter_mut().filter(|it| !it.is_bound()) {
        let names = |argument: &Argument| {
            words(&guess.text).any(|word| argument.name.split('.').next_back() == Some(word))
        };
        if arguments.iter().chain(further).any(|it| it.is_remote && names(it)) {
            guess.cost += OUTSIDE_THE_ADDRESS;
        }
    }
    guesses.0
}

/// Whether the preconditions leave a constant without a value.
pub(super) fn is_open(constant: FunctionId, summary: &Summary) -> bool {
    !summary.fixed.keys().any(|&term| summary.function_of(term) == Some(constant))
}

/// Seldom is anything a multiple of an odd number.
fn cost_of_multiple(usual: u32, number: u64) -> u32 {
    if number.is_multiple_of(2) { usual } else { 2 * usual }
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

    /// Adds a bound that is presumed, after the weaker bounds that may take its place.
    fn add_bounds(&mut self, weaker: impl IntoIterator<Item = Guess>, strongest: Guess) {
        for guess in weaker {
            self.0.push(Guess { weakens: vec![strongest.text.clone()], ..guess });
        }
        self.0.push(Guess { is_presumed: true, ..strongest });
    }

    /// That a product fits in an `int`, perhaps with room for a sum. `a` is presumed to be at most
    /// `bound`.
    fn add_product(&mut self, a: &str, bound: u32, b: &str) {
        for (cost, limit) in [(4, i32::MAX.unsigned_abs()), (5, BOUNDS[0])] {
            let weakens = vec![format!("{a} <= {bound}"), format!("{b} <= {SMALL}")];
            self.0.push(Guess { weakens, ..at_most(cost, &format!("(long){a} * {b}"), limit) });
        }
    }

    fn about_group_size(
        &mut self,
        size: &str,
        warp_width: Option<u64>,
        numbers: &[u64],
        arguments: &[Argument],
    ) {
        self.add(16, format!("__is_pow2({size})"));
        for number in numbers.iter().rev() {
            if *number <= MAX_GRANULE {
                // Code that divides by the width of a warp is written for whole warps.
                let is_presumed = warp_width.is_some() && *number == MAX_GRANULE;
                let is_multiple =
                    Guess::new(cost_of_multiple(16, *number), format!("{size} % {number} == 0"));
                self.0.push(Guess { is_presumed, ..is_multiple });
            }
            self.add(28, format!("{size} >= {number}"));
        }
        for argument in arguments {
            let (name, cast) = (argument.name, argument.beside(size));
            self.add(13, format!("{cast} <= {name}"));
            self.add(14, format!("{name} % {cast} == 0"));
            self.add(19, format!("{name} <= {cast}"));
            self.add(25, format!("{size} == {name}"));
        }
    }

    /// A dimension that is folded into another has room for so many groups, or for a half or a quarter
    /// of them if each does several steps.
    fn about_fold(&mut self, count: &str, room: u64) {
        for (step, most) in (0..).zip([room, room / 2, room / 4]).filter(|&(_, most)| most > 0) {
            let guess = Guess::derived(format!("{count} <= {most}"));
            self.0.push(Guess { is_presumed: step == 0, cost: guess.cost + step, ..guess });
        }
    }

    fn about_grid(&mut self, count: &str, total: &str, numbers: &[u64], arguments: &[Argument]) {
        for argument in arguments {
            self.add(17, format!("{} <= {}", argument.beside(total), argument.name));
            self.add(18, format!("{} <= {}", argument.beside(count), argument.name));
            for tile in numbers.iter().filter(|&&number| number <= MAX_TILE) {
                self.add(19, format!("(long){count} * {tile} <= {}", argument.name));
            }
            self.add_product(count, TINY, argument.name);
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
        let at_least = |least: u32| Guess {
            kind: Kind::Sign,
            ..Guess::new(3 + least, format!("{name} >= {least}"))
        };
        self.add_bounds(argument.is_int.then(|| at_least(0)), at_least(1));
        let weaker = [at_most(6, name, BOUNDS[0]), at_most(9, name, BOUNDS[1])];
        self.add_bounds(weaker, at_most(12, name, SMALL));
        self.add(21, format!("{name} <= {TINY}"));
        self.add(23, format!("__is_pow2({name})"));
        for number in numbers {
            self.add(25, format!("{name} <= {number}"));
        }
        let tile = numbers.iter().filter(|it| it.is_power_of_two() && **it <= MAX_TILE).max();
        for number in numbers.iter().rev().filter(|&&number| number <= MAX_TILE) {
            let is_multiple =
                Guess::new(cost_of_multiple(14, *number), format!("{name} % {number} == 0"));
            self.0.push(Guess { customary: Some(number) == tile, ..is_multiple });
            self.add(20, format!("{name} >= {number}"));
        }
        for other in arguments.iter().map(|other| other.name).filter(|&other| other != name) {
            self.add(13, format!("{name} <= {other}"));
            self.add(17, format!("{name} < {other}"));
            self.add(24, format!("{name} % {other} == 0"));
            if name < other {
                self.add_product(name, SMALL, other);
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
    Guess { cost, ..Guess::overflow_bound(format!("{name} <= {bound}")) }
}
