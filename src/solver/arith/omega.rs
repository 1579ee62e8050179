//! Linear constraints over the integers, decided by Pugh's Omega test. Trusted when it finds no
//! solution.
//!
//! Unknowns, called columns, are removed one at a time: by substitution if there is an equality,
//! and otherwise by Fourier-Motzkin elimination. Each row is divided by its common factor and its
//! bounds are rounded inwards, which is what makes this a test for integers.
//!
//! ```text
//! 2 * x - 2 * y == 1             x - y is at least 1 and at most 0, so there is no solution
//!
//! y <= 2 * x,  3 * x <= z        the real shadow     3 * y <= 2 * z
//!                                the dark shadow     3 * y <= 2 * z - 2
//! ```
//!
//! If the real shadow has no solution, the system has none. Over a solution of the dark shadow
//! there is certainly an integer `x`. Where only the real shadow has solutions, Pugh tries a list
//! of equalities. We split a range in two, which also uses the bounds that nearly all our columns
//! have.
//!
//! One step is added for flat indices. `64 * a + b == 0`, with `b` in `-63..=63`, is split into its
//! digits `a == 0` and `b == 0` at once.
//!
//! # Why it is sound
//!
//! `None` comes from an empty range, from a real shadow with no solution, or from a split of which
//! no part has one. Rounding, substitution and the real shadow lose no integer solution, and each
//! split covers all values. The dark shadow is used only to find solutions. Arithmetic is checked,
//! and an overflow is [`GaveUp`].

use smallvec::SmallVec;

use super::interval::{Interval, LIMIT, gcd_of_all, leftovers, nearest_residue};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry {
    pub column: u32,
    pub coefficient: i128,
}

/// Sorted by column, and no coefficient is zero.
pub(super) type Sum = SmallVec<[Entry; 4]>;

/// That a sum lies in a range.
#[derive(Clone, Debug)]
pub(super) struct Row {
    pub sum: Sum,
    pub range: Interval,
}

#[derive(Clone, Debug, Default)]
pub(super) struct System {
    pub bounds: Vec<Interval>,
    pub rows: Vec<Row>,
}

/// The work ran out, or a number grew too large.
pub(super) struct GaveUp;

type Solved = Result<Option<Vec<i128>>, GaveUp>;

const MAX_ROWS: usize = 400;
const MAX_CARRIES: i128 = 3;
/// For how many rounds rows with several columns tighten the bounds, which could go on for ever.
const PROPAGATION_ROUNDS: u32 = 2;

/// An entry of an equality, by which its column is to be substituted.
#[derive(Clone, Copy)]
struct Pivot {
    row: usize,
    column: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shadow {
    /// It has every solution of the system, without the column.
    Real,
    /// Each of its solutions extends to one of the system.
    Dark,
}

/// A column's lower bounds, or its upper ones.
#[derive(Clone, Copy)]
struct Limits {
    count: i128,
    /// Among those that are rows, and 0 if none is.
    largest_coefficient: i128,
}

/// What a row does to the bounds of the columns.
#[derive(PartialEq, Eq)]
enum Effect {
    None,
    Tightened,
    Contradiction,
}

/// The part of an equality that a modulus leaves over. It is the row's constant plus
/// `carry * modulus`.
struct Digit {
    row: usize,
    low: Sum,
    modulus: i128,
    carries: Interval,
}

fn checked(value: i128) -> Result<i128, GaveUp> {
    if value.unsigned_abs() < LIMIT as u128 / 4 { Ok(value) } else { Err(GaveUp) }
}

fn product(a: i128, b: i128) -> Result<i128, GaveUp> {
    checked(a.checked_mul(b).ok_or(GaveUp)?)
}

/// `p * a + q * b`.
fn combine(p: i128, a: &Sum, q: i128, b: &Sum) -> Result<Sum, GaveUp> {
    let mut sum = Sum::new();
    for &Entry { column, coefficient } in a {
        sum.push(Entry { column, coefficient: product(p, coefficient)? });
    }
    for &Entry { column, coefficient } in b {
        let coefficient = product(q, coefficient)?;
        match sum.binary_search_by_key(&column, |entry| entry.column) {
            Ok(at) => sum[at].coefficient += coefficient,
            Err(at) => sum.insert(at, Entry { column, coefficient }),
        }
    }
    sum.retain(|entry| entry.coefficient != 0);
    Ok(sum)
}

fn coefficient(sum: &Sum, column: u32) -> i128 {
    sum.iter().find(|entry| entry.column == column).map_or(0, |entry| entry.coefficient)
}

/// The sum with each coefficient changed, and without those that become zero.
fn map_coefficients(sum: &Sum, change: impl Fn(i128) -> i128) -> Sum {
    let changed =
        sum.iter().map(|&entry| Entry { coefficient: change(entry.coefficient), ..entry });
    changed.filter(|entry| entry.coefficient != 0).collect()
}

fn value(sum: &Sum, values: &[i128]) -> Result<i128, GaveUp> {
    let mut total = 0;
    for entry in sum {
        total = checked(total + product(entry.coefficient, values[entry.column as usize])?)?;
    }
    Ok(total)
}

impl Entry {
    fn range(self, bounds: &[Interval]) -> Interval {
        bounds[self.column as usize].scale(self.coefficient)
    }
}

impl System {
    /// A solution with small values, or `None` if there is none. Each row that is handled costs one
    /// unit of `work`.
    pub fn solve(mut self, work: &mut i64) -> Solved {
        *work -= 1 + self.rows.len() as i64;
        if *work < 0 || self.rows.len() > MAX_ROWS {
            return Err(GaveUp);
        }
        if !self.normalise() {
            return Ok(None);
        }
        if self.rows.is_empty() {
            return Ok(Some(self.bounds.iter().map(|range| range.smallest()).collect()));
        }
        stacker::maybe_grow(1 << 16, 1 << 22, || match self.pick_equality() {
            Some(_) if let Some(digit) = self.find_digit() => self.split_off_digit(digit, work),
            Some(pivot) => self.substitute(pivot, work),
            None => self.eliminate(work),
        })
    }

    /// Rounds, merges and drops rows, and tightens bounds. False if that shows a contradiction.
    fn normalise(&mut self) -> bool {
        for round in 0.. {
            let mut tightened = false;
            for row in &mut self.rows {
                match row.tighten(&mut self.bounds, round) {
                    Effect::None => {}
                    Effect::Tightened => tightened = true,
                    Effect::Contradiction => return false,
                }
            }
            self.rows.retain(|row| !row.sum.is_empty());
            if !tightened {
                break;
            }
        }
        self.rows.sort_unstable_by(|a, b| a.sum.cmp(&b.sum));
        self.rows.dedup_by(|later, kept| {
            let parallel = later.sum == kept.sum;
            if parallel {
                kept.range = kept.range.meet(later.range);
            }
            parallel
        });
        self.rows.iter().all(|row| !row.range.is_empty())
            && self.bounds.iter().all(|range| !range.is_empty())
    }

    /// The smallest coefficient of any equality, preferring a column whose bounds say little.
    fn pick_equality(&self) -> Option<Pivot> {
        let equalities = self.rows.iter().enumerate().filter(|(_, row)| row.is_equality());
        let entries = equalities.flat_map(|(at, row)| row.sum.iter().map(move |entry| (at, entry)));
        let (row, entry) = entries.min_by_key(|(_, entry)| {
            (entry.coefficient.abs(), -self.bounds[entry.column as usize].width())
        })?;
        Some(Pivot { row, column: entry.column })
    }

    /// The mixed-radix test: an equality, and a modulus by which its remainder has the fewest
    /// possible values.
    fn find_digit(&self) -> Option<Digit> {
        let mut best: Option<Digit> = None;
        for (at, row) in self.rows.iter().enumerate() {
            if !row.is_equality() || row.sum.len() <= 2 {
                continue;
            }
            let mut moduli: SmallVec<[i128; 8]> =
                row.sum.iter().map(|entry| entry.coefficient.abs()).filter(|&a| a > 1).collect();
            moduli.sort_unstable();
            moduli.dedup();
            for modulus in moduli {
                let low = map_coefficients(&row.sum, |a| nearest_residue(a, modulus));
                let mut reach = Interval::point(0);
                for entry in &low {
                    reach = reach.plus(entry.range(&self.bounds));
                }
                let carries = reach.shift(-row.range.low).unscale(modulus);
                let fewest = best.as_ref().map_or(MAX_CARRIES, |digit| digit.carries.width());
                if carries.width() < fewest {
                    best = Some(Digit { row: at, low, modulus, carries });
                }
            }
        }
        best
    }

    /// Replaces the equality by one for its low digit and one for the rest, for each carry in turn.
    fn split_off_digit(
        self,
        Digit { row, low, modulus, carries }: Digit,
        work: &mut i64,
    ) -> Solved {
        let (high, total) = (combine(1, &self.rows[row].sum, -1, &low)?, self.rows[row].range.low);
        for carry in carries.low..=carries.high {
            let (mut system, moved) = (self.clone(), product(carry, modulus)?);
            system.rows[row] = Row { sum: high.clone(), range: Interval::point(-moved) };
            system.rows.push(Row { sum: low.clone(), range: Interval::point(total + moved) });
            if let Some(values) = system.solve(work)? {
                return Ok(Some(values));
            }
        }
        Ok(None)
    }

    /// Moves a column's bounds into the rows.
    fn unbind(&mut self, column: u32) {
        let range = std::mem::replace(&mut self.bounds[column as usize], Interval::ALL);
        self.rows.push(Row::bounding(column, range));
    }

    /// Changes variable from `x` to `x - change`, which shrinks the equality's other coefficients
    /// as in Euclid's algorithm. With a coefficient of 1 they vanish, and the new `x` is a
    /// constant.
    fn substitute(mut self, Pivot { row, column }: Pivot, work: &mut i64) -> Solved {
        let pivot = coefficient(&self.rows[row].sum, column);
        let nearest = |a: i128| (2 * a * pivot.signum() + pivot.abs()).div_euclid(2 * pivot.abs());
        let mut change = map_coefficients(&self.rows[row].sum, |a| -nearest(a));
        change.retain(|entry| entry.column != column);
        self.unbind(column);
        for row in &mut self.rows {
            let factor = coefficient(&row.sum, column);
            if factor != 0 {
                row.sum = combine(1, &row.sum, factor, &change)?;
            }
        }
        let Some(mut values) = self.solve(work)? else { return Ok(None) };
        values[column as usize] += value(&change, &values)?;
        Ok(Some(values))
    }

    /// The column whose elimination is exact, if there is one, and makes the fewest rows.
    fn pick_column(&self) -> u32 {
        let limits = |is_bounded: bool| Limits { count: is_bounded.into(), largest_coefficient: 0 };
        let mut sides: Vec<[Limits; 2]> =
            self.bounds.iter().map(|it| [limits(it.has_low()), limits(it.has_high())]).collect();
        for row in &self.rows {
            for entry in &row.sum {
                let [lower, upper] = &mut sides[entry.column as usize];
                let (from_low, from_high) =
                    if entry.coefficient > 0 { (lower, upper) } else { (upper, lower) };
                if row.range.has_low() {
                    from_low.add(entry.coefficient);
                }
                if row.range.has_high() {
                    from_high.add(entry.coefficient);
                }
            }
        }
        let in_rows = (0..).zip(sides).filter(|(_, [lower, upper])| {
            lower.largest_coefficient > 0 || upper.largest_coefficient > 0
        });
        let cheapest = in_rows.min_by_key(|(_, [lower, upper])| {
            // The two shadows are the same if all coefficients on one side are 1.
            let inexactness = lower.largest_coefficient.min(upper.largest_coefficient).max(1);
            let added_rows = lower.count * upper.count - lower.count - upper.count;
            (inexactness, added_rows)
        });
        cheapest.map_or(0, |(column, _)| column)
    }

    fn eliminate(self, work: &mut i64) -> Solved {
        let column = self.pick_column();
        let mut rest = self.clone();
        rest.unbind(column);
        let limits: Vec<Row> =
            rest.rows.extract_if(.., |row| coefficient(&row.sum, column) != 0).collect();
        let mut suggestion = Vec::new();
        for shadow in [Shadow::Real, Shadow::Dark] {
            let mut values = match rest.shadow(&limits, column, shadow)?.solve(work)? {
                Some(values) => values,
                None if shadow == Shadow::Real => return Ok(None),
                None => break,
            };
            values[column as usize] = 0;
            let mut room = Interval::ALL;
            for row in &limits {
                let left = row.range.shift(-value(&row.sum, &values)?);
                room = room.meet(left.unscale(coefficient(&row.sum, column)));
            }
            values[column as usize] = room.smallest();
            if !room.is_empty() {
                return Ok(Some(values));
            }
            suggestion = values;
        }
        self.split(&limits, &suggestion, work)
    }

    /// These rows, and one for each pair of a lower and an upper limit on the column, scaled so
    /// that the column cancels. A row with two ends is a limit of both kinds.
    fn shadow(&self, limits: &[Row], column: u32, kind: Shadow) -> Result<System, GaveUp> {
        let mut shadow = self.clone();
        for (i, lower) in limits.iter().enumerate() {
            let a = coefficient(&lower.sum, column);
            let low = lower.range.scale(a.signum());
            for (j, upper) in limits.iter().enumerate() {
                let b = coefficient(&upper.sum, column);
                let high = upper.range.scale(-b.signum());
                if low.has_low() && high.has_low() && i != j {
                    let (p, q) = (b.abs() * a.signum(), -a.abs() * b.signum());
                    let sum = combine(p, &lower.sum, q, &upper.sum)?;
                    let slack = match kind {
                        Shadow::Real => 0,
                        Shadow::Dark => product(a.abs() - 1, b.abs() - 1)?,
                    };
                    let least = product(b.abs(), low.low)? + product(a.abs(), high.low)? + slack;
                    shadow.rows.push(Row { sum, range: Interval::from(least) });
                }
            }
            if shadow.rows.len() > MAX_ROWS {
                return Err(GaveUp);
            }
        }
        Ok(shadow)
    }

    /// Tries both halves of the narrowest range among these rows and their columns.
    fn split(self, limits: &[Row], suggestion: &[i128], work: &mut i64) -> Solved {
        let columns = limits.iter().flat_map(|row| &row.sum).map(|entry| entry.column);
        let columns = columns.map(|column| Row::bounding(column, self.bounds[column as usize]));
        let open = columns.chain(limits.iter().cloned()).filter(|row| row.range.width() > 0);
        let Row { sum, range } = open.min_by_key(|row| row.range.width()).ok_or(GaveUp)?;
        let middle = if range.has_low() && range.has_high() {
            range.low + range.width() / 2
        } else {
            value(&sum, suggestion)?.clamp(range.low, range.high - 1)
        };
        for range in [Interval::up_to(middle), Interval::from(middle + 1)] {
            let mut half = self.clone();
            half.rows.push(Row { sum: sum.clone(), range });
            if let Some(values) = half.solve(work)? {
                return Ok(Some(values));
            }
        }
        Ok(None)
    }
}

impl Limits {
    fn add(&mut self, coefficient: i128) {
        self.count += 1;
        self.largest_coefficient = self.largest_coefficient.max(coefficient.abs());
    }
}

impl Row {
    fn bounding(column: u32, range: Interval) -> Row {
        Row { sum: smallvec::smallvec![Entry { column, coefficient: 1 }], range }
    }

    fn is_equality(&self) -> bool {
        self.range.width() == 0
    }

    /// Moves the columns that have only one value into the range, and divides by the common factor.
    fn simplify(&mut self, bounds: &[Interval]) {
        self.sum.retain(|entry| {
            let own = bounds[entry.column as usize];
            if own.width() == 0 {
                self.range = self.range.plus(own.scale(-entry.coefficient));
            }
            own.width() != 0
        });
        let Some(first) = self.sum.first() else { return };
        let common = gcd_of_all(self.sum.iter().map(|entry| entry.coefficient));
        let factor = first.coefficient.signum() * common;
        if factor != 1 {
            for entry in &mut self.sum {
                entry.coefficient /= factor;
            }
            self.range = self.range.unscale(factor);
        }
    }

    /// Simplifies the row and tightens the bounds with it. It is emptied if they now imply it.
    fn tighten(&mut self, bounds: &mut [Interval], round: u32) -> Effect {
        self.simplify(bounds);
        let parts: SmallVec<[Interval; 6]> = self.sum.iter().map(|it| it.range(bounds)).collect();
        let reach = parts.iter().fold(Interval::point(0), |sum, &part| sum.plus(part));
        if self.range.meet(reach).is_empty() {
            return Effect::Contradiction;
        }
        if reach.within(self.range) {
            self.sum.clear();
            return Effect::None;
        }
        let is_bound = parts.len() == 1;
        if !is_bound && round >= PROPAGATION_ROUNDS {
            return Effect::None;
        }
        let mut effect = Effect::None;
        for (entry, left) in self.sum.iter().zip(leftovers(self.range, &parts)) {
            let own = &mut bounds[entry.column as usize];
            let new = own.meet(left.unscale(entry.coefficient));
            if new.is_empty() {
                return Effect::Contradiction;
            }
            if new != *own {
                *own = new;
                effect = Effect::Tightened;
            }
        }
        if is_bound {
            self.sum.clear();
        }
        effect
    }
}
