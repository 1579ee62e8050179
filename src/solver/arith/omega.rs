//! Linear constraints over the integers, decided by Pugh's Omega test. Trusted when it finds no
//! solution.
//!
//! Equalities go by substitution, and inequalities by Fourier-Motzkin elimination with rounding.
//! Where a solution of the projection leaves no integer for the eliminated column, the search
//! splits a column's range.

use smallvec::SmallVec;

use super::interval::{Interval, LIMIT, gcd, leftovers};

/// Columns with their coefficients: sorted, and none is zero.
pub(super) type Sum = SmallVec<[(u32, i128); 4]>;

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

/// The part of an equality that a modulus leaves over. It is the row's constant plus
/// `carry * modulus`.
struct Digit {
    row: usize,
    low: Sum,
    modulus: i128,
    carries: Interval,
}

fn product(a: i128, b: i128) -> Result<i128, GaveUp> {
    a.checked_mul(b).filter(|value| value.unsigned_abs() < LIMIT as u128 / 4).ok_or(GaveUp)
}

/// `p * a + q * b`.
fn combine(p: i128, a: &Sum, q: i128, b: &Sum) -> Result<Sum, GaveUp> {
    let mut sum = Sum::new();
    for &(column, coefficient) in a {
        sum.push((column, product(p, coefficient)?));
    }
    for &(column, coefficient) in b {
        match sum.binary_search_by_key(&column, |term| term.0) {
            Ok(at) => sum[at].1 += product(q, coefficient)?,
            Err(at) => sum.insert(at, (column, product(q, coefficient)?)),
        }
    }
    sum.retain(|term| term.1 != 0);
    Ok(sum)
}

fn coefficient(sum: &Sum, column: u32) -> i128 {
    sum.iter().find(|term| term.0 == column).map_or(0, |term| term.1)
}

fn value(sum: &Sum, values: &[i128]) -> Result<i128, GaveUp> {
    sum.iter()
        .try_fold(0, |total, &(column, a)| product(1, total + product(a, values[column as usize])?))
}

impl System {
    /// A solution with small values, or `None` if there is none. Each row that is handled costs one
    /// unit of `work`.
    pub fn solve(mut self, work: &mut i64) -> Solved {
        *work -= 1 + self.rows.len() as i64;
        if *work < 0 || self.rows.len() > MAX_ROWS {
            return Err(GaveUp);
        }
        if !self.tidy() {
            return Ok(None);
        }
        if self.rows.is_empty() {
            return Ok(Some(self.bounds.iter().map(|range| range.smallest()).collect()));
        }
        stacker::maybe_grow(1 << 16, 1 << 22, || match self.pick_equality() {
            Some(_) if let Some(digit) = self.find_digit() => self.peel(digit, work),
            Some((row, column)) => self.substitute(row, column, work),
            None => self.eliminate(work),
        })
    }

    /// Rounds, merges and drops rows, and tightens bounds. False if that shows a contradiction.
    fn tidy(&mut self) -> bool {
        for round in 0.. {
            let (bounds, mut possible, mut tightened) = (&mut self.bounds, true, false);
            self.rows.retain_mut(|row| {
                possible = possible && row.tighten(bounds, round < 2, &mut tightened);
                !row.sum.is_empty()
            });
            if !possible {
                return false;
            }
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
    fn pick_equality(&self) -> Option<(usize, u32)> {
        let equalities =
            self.rows.iter().enumerate().filter(|(_, row)| row.range.as_point().is_some());
        let choices = equalities.flat_map(|(at, row)| {
            row.sum
                .iter()
                .map(move |&(c, a)| ((a.abs(), -self.bounds[c as usize].width()), (at, c)))
        });
        choices.min().map(|(_, choice)| choice)
    }

    /// The mixed-radix test: an equality, and a modulus by which its remainder has the fewest
    /// possible values.
    fn find_digit(&self) -> Option<Digit> {
        let mut best: Option<Digit> = None;
        for (at, row) in self
            .rows
            .iter()
            .enumerate()
            .filter(|(_, row)| row.range.width() == 0 && row.sum.len() > 2)
        {
            let mut moduli: SmallVec<[i128; 8]> =
                row.sum.iter().map(|term| term.1.abs()).filter(|&a| a > 1).collect();
            moduli.sort_unstable();
            moduli.dedup();
            for modulus in moduli {
                let small = |a: i128| {
                    if 2 * a.abs() <= modulus {
                        a
                    } else {
                        (a + modulus / 2).rem_euclid(modulus) - modulus / 2
                    }
                };
                let low: Sum = row
                    .sum
                    .iter()
                    .map(|&(column, a)| (column, small(a)))
                    .filter(|term| term.1 != 0)
                    .collect();
                let reach = low.iter().fold(Interval::point(0), |sum, &(c, a)| {
                    sum.plus(self.bounds[c as usize].scale(a))
                });
                let carries = reach.shift(-row.range.low).unscale(modulus);
                if carries.width()
                    < best.as_ref().map_or(MAX_CARRIES, |digit| digit.carries.width())
                {
                    best = Some(Digit { row: at, low, modulus, carries });
                }
            }
        }
        best
    }

    /// Replaces the equality by one for its low digit and one for the rest, for each carry in turn.
    fn peel(self, Digit { row, low, modulus, carries }: Digit, work: &mut i64) -> Solved {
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
        self.rows.push(Row { sum: smallvec::smallvec![(column, 1)], range });
    }

    /// Changes variable from `x` to `x - change`, which shrinks the equality's other coefficients
    /// as in Euclid's algorithm. With a coefficient of 1 they vanish, and the new `x` is a
    /// constant.
    fn substitute(mut self, row: usize, column: u32, work: &mut i64) -> Solved {
        let pivot = coefficient(&self.rows[row].sum, column);
        let nearest = |a: i128| (2 * a * pivot.signum() + pivot.abs()).div_euclid(2 * pivot.abs());
        let others = self.rows[row].sum.iter().filter(|term| term.0 != column);
        let change: Sum =
            others.map(|&(c, a)| (c, -nearest(a))).filter(|term| term.1 != 0).collect();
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
        // For each column: its lower and upper bounds, and the largest coefficient among each.
        let mut uses: Vec<[(i128, i128); 2]> = self
            .bounds
            .iter()
            .map(|range| [(range.has_low().into(), 0), (range.has_high().into(), 0)])
            .collect();
        for row in &self.rows {
            for &(column, a) in &row.sum {
                let sides = [(row.range.has_low(), a < 0), (row.range.has_high(), a > 0)];
                for (_, side) in sides.into_iter().filter(|side| side.0) {
                    let (count, largest) = &mut uses[column as usize][usize::from(side)];
                    (*count, *largest) = (*count + 1, a.abs().max(*largest));
                }
            }
        }
        let used = (0..).zip(uses).filter(|(_, [lower, upper])| lower.1 + upper.1 > 0);
        let cost = |[lower, upper]: [(i128, i128); 2]| {
            (lower.1.min(upper.1).max(1), lower.0 * upper.0 - lower.0 - upper.0)
        };
        used.min_by_key(|&(_, sides)| cost(sides)).map_or(0, |(column, _)| column)
    }

    fn eliminate(self, work: &mut i64) -> Solved {
        let column = self.pick_column();
        let mut rest = self.clone();
        rest.unbind(column);
        let limits: Vec<Row> =
            rest.rows.extract_if(.., |row| coefficient(&row.sum, column) != 0).collect();
        let mut suggestion = Vec::new();
        for dark in [false, true] {
            match rest.shadow(&limits, column, dark)?.solve(work)? {
                None if !dark => return Ok(None),
                None => {}
                Some(mut values) => {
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
            }
        }
        self.split(&limits, &suggestion, work)
    }

    /// These rows, and what `limits` imply without the column. Over a solution of the `dark` shadow
    /// there is certainly room for an integer.
    fn shadow(&self, limits: &[Row], column: u32, dark: bool) -> Result<System, GaveUp> {
        let mut shadow = self.clone();
        for (i, lower) in limits.iter().enumerate() {
            let a = coefficient(&lower.sum, column);
            let low = lower.range.scale(a.signum());
            for (j, upper) in limits.iter().enumerate() {
                let b = coefficient(&upper.sum, column);
                let high = upper.range.scale(-b.signum());
                if low.has_low() && high.has_low() && i != j {
                    let sum = combine(
                        b.abs() * a.signum(),
                        &lower.sum,
                        -a.abs() * b.signum(),
                        &upper.sum,
                    )?;
                    let slack = if dark { product(a.abs() - 1, b.abs() - 1)? } else { 0 };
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
        let columns = limits.iter().flat_map(|row| &row.sum);
        let columns = columns.map(|&(c, _)| Row {
            sum: smallvec::smallvec![(c, 1)],
            range: self.bounds[c as usize],
        });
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

impl Row {
    /// Normalises the row, and empties it if the bounds now imply it. False if it cannot hold.
    fn tighten(&mut self, bounds: &mut [Interval], propagate: bool, tightened: &mut bool) -> bool {
        let range = &mut self.range;
        self.sum.retain(|&mut (column, a)| {
            let fixed = bounds[column as usize].as_point().is_some();
            if fixed {
                *range = range.plus(bounds[column as usize].scale(-a));
            }
            !fixed
        });
        let Some(&(_, first)) = self.sum.first() else { return self.range.contains(0) };
        let factor = first.signum()
            * self.sum.iter().fold(0, |g, term| if g == 1 { 1 } else { gcd(term.1, g) });
        if factor != 1 {
            self.sum.iter_mut().for_each(|term| term.1 /= factor);
            self.range = self.range.unscale(factor);
        }
        let parts: SmallVec<[Interval; 6]> =
            self.sum.iter().map(|&(c, a)| bounds[c as usize].scale(a)).collect();
        let reach = parts.iter().fold(Interval::point(0), |sum, &part| sum.plus(part));
        if self.range.meet(reach).is_empty() {
            return false;
        }
        if reach.within(self.range) {
            self.sum.clear();
        } else if propagate || parts.len() == 1 {
            for (&(column, a), left) in self.sum.iter().zip(leftovers(self.range, &parts)) {
                let old = bounds[column as usize];
                let new = old.meet(left.unscale(a));
                if new.is_empty() {
                    return false;
                }
                *tightened |= new != old;
                bounds[column as usize] = new;
            }
            if parts.len() == 1 {
                self.sum.clear();
            }
        }
        true
    }
}
