//! Intervals of integers. Trusted.
//!
//! The result of each operation contains every value that its operands can give. A bound that is
//! too large to hold is weakened: an upper bound above [`LIMIT`] becomes infinite, and a lower
//! bound above it becomes `LIMIT`. Infinity is a number well past `LIMIT`, so it stays past it when
//! any finite bound is added, and [`Interval::new`] then makes it infinity again.

use smallvec::SmallVec;

/// Finite bounds and coefficients stay within this, so that adding two never overflows.
pub(super) const LIMIT: i128 = 1 << 120;
pub(super) const INFINITY: i128 = 1 << 125;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Interval {
    pub low: i128,
    pub high: i128,
}

pub(super) fn gcd(a: i128, b: i128) -> i128 {
    let (mut a, mut b) = (a.unsigned_abs(), b.unsigned_abs());
    while b > 1 {
        (a, b) = (b, a % b);
    }
    if b == 1 { 1 } else { a as i128 }
}

/// Zero if there are no numbers.
pub(super) fn gcd_of_all(numbers: impl Iterator<Item = i128>) -> i128 {
    numbers.fold(0, |common, number| if common == 1 { 1 } else { gcd(number, common) })
}

/// The number that is congruent to `value` and nearest to zero.
pub(super) fn nearest_residue(value: i128, modulus: i128) -> i128 {
    let half = modulus / 2;
    if value.abs() <= half { value } else { (value + half).rem_euclid(modulus) - half }
}

/// The least number of the form `2^n - 1` that is at least `value`, and at least 1.
pub(super) fn all_ones_above(value: i128) -> i128 {
    (2 << value.max(1).ilog2()) - 1
}

fn times(a: i128, b: i128) -> i128 {
    a.saturating_mul(b).clamp(-INFINITY, INFINITY)
}

impl Interval {
    pub const ALL: Interval = Interval { low: -INFINITY, high: INFINITY };

    pub fn new(low: i128, high: i128) -> Interval {
        Interval {
            low: if low < -LIMIT { -INFINITY } else { low.min(LIMIT) },
            high: if high > LIMIT { INFINITY } else { high.max(-LIMIT) },
        }
    }

    pub fn point(value: i128) -> Interval {
        Interval::new(value, value)
    }

    pub fn from(low: i128) -> Interval {
        Interval::new(low, INFINITY)
    }

    pub fn up_to(high: i128) -> Interval {
        Interval::new(-INFINITY, high)
    }

    pub fn has_low(self) -> bool {
        self.low > -INFINITY
    }

    pub fn has_high(self) -> bool {
        self.high < INFINITY
    }

    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub fn as_point(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    /// One less than the number of values; huge if there is no end to them.
    pub fn width(self) -> i128 {
        self.high - self.low
    }

    pub fn contains(self, value: i128) -> bool {
        self.low <= value && value <= self.high
    }

    pub fn within(self, other: Interval) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    /// The value that is nearest to zero.
    pub fn smallest(self) -> i128 {
        0.max(self.low).min(self.high)
    }

    pub fn meet(self, other: Interval) -> Interval {
        Interval { low: self.low.max(other.low), high: self.high.min(other.high) }
    }

    pub fn hull(self, other: Interval) -> Interval {
        Interval { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub fn plus(self, other: Interval) -> Interval {
        Interval::new(self.low + other.low, self.high + other.high)
    }

    pub fn shift(self, amount: i128) -> Interval {
        self.plus(Interval::point(amount))
    }

    pub fn scale(self, factor: i128) -> Interval {
        let (a, b) = match factor {
            1 => return self,
            -1 => (-self.low, -self.high),
            _ => (times(self.low, factor), times(self.high, factor)),
        };
        Interval::new(a.min(b), a.max(b))
    }

    pub fn times(self, other: Interval) -> Interval {
        let (mut low, mut high) = (INFINITY, -INFINITY);
        for a in [self.low, self.high] {
            for b in [other.low, other.high] {
                let corner = times(a, b);
                (low, high) = (low.min(corner), high.max(corner));
            }
        }
        Interval::new(low, high)
    }

    /// The values whose product with `factor`, which is not zero, lies in this interval.
    pub fn unscale(self, factor: i128) -> Interval {
        match factor {
            1 => self,
            _ if factor < 0 => self.scale(-1).unscale(-factor),
            _ => self.map(|low| -(-low).div_euclid(factor), |high| high.div_euclid(factor)),
        }
    }

    /// The quotients, rounded down, by a positive divisor.
    pub fn floor_div(self, divisor: i128) -> Interval {
        self.map(|low| low.div_euclid(divisor), |high| high.div_euclid(divisor))
    }

    /// The Euclidean quotients by these divisors. Nothing is said unless they are all positive.
    pub fn quotients(self, divisors: Interval) -> Interval {
        if divisors.low <= 0 {
            return Interval::ALL;
        }
        // For one dividend the quotient is monotonic in the divisor, so the two ends are enough. As
        // the divisor grows without bound, it tends to -1 or 0.
        let limit = |dividend: i128| if dividend < 0 { -1 } else { 0 };
        let by_largest = if divisors.has_high() {
            self.floor_div(divisors.high)
        } else {
            Interval::point(limit(self.low)).hull(Interval::point(limit(self.high)))
        };
        self.floor_div(divisors.low).hull(by_largest)
    }

    /// The Euclidean remainders, likewise.
    pub fn remainders(self, divisors: Interval) -> Interval {
        if divisors.low <= 0 {
            return Interval::ALL;
        }
        let largest = divisors.high - 1;
        Interval::new(0, if self.low >= 0 { self.high.min(largest) } else { largest })
    }

    fn map(self, low: impl Fn(i128) -> i128, high: impl Fn(i128) -> i128) -> Interval {
        Interval {
            low: if self.has_low() { low(self.low) } else { self.low },
            high: if self.has_high() { high(self.high) } else { self.high },
        }
    }
}

/// For `sum of parts` in `total`: what that leaves for each part, given the range of all the
/// others.
pub(super) fn leftovers(total: Interval, parts: &[Interval]) -> SmallVec<[Interval; 6]> {
    let mut left: SmallVec<[Interval; 6]> = smallvec::smallvec![total; parts.len()];
    // One pass from each end subtracts the parts before it, and those after it.
    let (mut before, mut after) = (Interval::point(0), Interval::point(0));
    for (forwards, backwards) in (0..parts.len()).zip((0..parts.len()).rev()) {
        left[forwards] = left[forwards].plus(before.scale(-1));
        left[backwards] = left[backwards].plus(after.scale(-1));
        (before, after) = (before.plus(parts[forwards]), after.plus(parts[backwards]));
    }
    left
}
