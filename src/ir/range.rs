//! Conditions that an integer is the value of some bit-vector.

use dashu_int::IBig;

use super::{Op, Pool, Term, eval};

impl Pool {
    /// That an integer is the signed value of some bit-vector of this width.
    pub fn fits_signed(&mut self, value: Term, width: u32) -> Term {
        self.fits_from(value, width, -eval::pow2(width - 1))
    }

    /// That an integer is the unsigned value of some bit-vector of this width.
    pub fn fits_unsigned(&mut self, value: Term, width: u32) -> Term {
        self.fits_from(value, width, IBig::ZERO)
    }

    /// `low <= value < low + 2^width`.
    fn fits_from(&mut self, value: Term, width: u32, low: IBig) -> Term {
        let (end, low) = (self.int(&low + eval::pow2(width)), self.int(low));
        let (above, below) = (self.at_most(Op::Less, low, value), self.less(value, end));
        self.and(above, below)
    }
}
