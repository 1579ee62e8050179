//! Intervals of integers. A bound too large to hold is weakened, so every result contains the true
//! one.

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
        let ends = [self.low, self.high].map(|a| [times(a, other.low), times(a, other.high)]);
        let (low, high) = ends
            .as_flattened()
            .iter()
            .fold((INFINITY, -INFINITY), |(l, h), &v| (l.min(v), h.max(v)));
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

    fn map(self, low: impl Fn(i128) -> i128, high: impl Fn(i128) -> i128) -> Interval {
        Interval {
            low: if self.has_low() { low(self.low) } else { self.low },
            high: if self.has_high() { high(self.high) } else { self.high },
        }
    }
}

/// For `sum of parts` in `total`: what that leaves for each part, given the range of all the
/// others.
pub(super) fn leftovers(total: Interval, parts: &[Interval]) -> smallvec::SmallVec<[Interval; 6]> {
    let mut left: smallvec::SmallVec<[Interval; 6]> = smallvec::smallvec![total; parts.len()];
    let (mut before, mut after) = (Interval::point(0), Interval::point(0));
    for (forwards, backwards) in (0..parts.len()).zip((0..parts.len()).rev()) {
        left[forwards] = left[forwards].plus(before.scale(-1));
        left[backwards] = left[backwards].plus(after.scale(-1));
        (before, after) = (before.plus(parts[forwards]), after.plus(parts[backwards]));
    }
    left
}
