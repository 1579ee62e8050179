//! Values, and what is known of where they came from.
//!
//! Each value carries [`Marks`], and an operation's result has the marks of the operands that it
//! used. So if `x` is the sine of something, which we do not compute, then `x + 1` is tainted too,
//! and a branch on it is not followed.

use std::ops::{BitOr, BitOrAssign};
use std::rc::Rc;

use dashu_int::IBig;
use rustc_hash::FxHashMap;

use super::Key;
use crate::ir::FunctionId;

/// Why no witness may rest on a value. Of two taints the later one in this list is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Taint {
    /// It was read in a race. Unlike the others, it is a value that some schedule really gives.
    Race,
    /// It was read or written at an address, or on a path, that a race decided.
    AfterRace,
    Overflow,
    /// An integer divided by zero, a comparison of whole maps, or the like.
    Undefined,
    Inexact(FunctionId),
    /// A quantifier decides or constrains it.
    Quantifier,
    Guess,
    Clobber,
    OtherThread,
}

/// What a value depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Marks {
    pub taint: Option<Taint>,
    /// A bit for each input, which several may share, and [`Marks::WRAPPED`]. It only shapes the
    /// report.
    pub inputs: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Value {
    pub data: Data,
    pub marks: Marks,
}

/// A tainted value of any sort may be just a scalar.
#[derive(Clone, Debug)]
pub(super) enum Data {
    Scalar(IBig),
    Map(Rc<Map>),
}

#[derive(Clone, Debug)]
pub(super) struct Map {
    pub entries: FxHashMap<IBig, Value>,
    /// What every other index holds.
    pub rest: Rest,
}

#[derive(Clone, Debug)]
pub(super) enum Rest {
    /// A part of an input, for the thread or group with the number `owner`.
    Input {
        key: Key,
        owner: u64,
    },
    Tainted(Marks),
}

impl Marks {
    /// Some arithmetic on the way wrapped around.
    pub const WRAPPED: u64 = 1 << 63;
}

impl From<Taint> for Marks {
    fn from(taint: Taint) -> Marks {
        Marks { taint: Some(taint), inputs: 0 }
    }
}

impl BitOr for Marks {
    type Output = Marks;
    fn bitor(self, other: Marks) -> Marks {
        Marks { taint: self.taint.max(other.taint), inputs: self.inputs | other.inputs }
    }
}

impl BitOrAssign for Marks {
    fn bitor_assign(&mut self, other: Marks) {
        *self = *self | other;
    }
}

static ZERO: IBig = IBig::ZERO;

impl Value {
    pub fn exact(number: impl Into<IBig>) -> Value {
        Value::scalar(number.into(), Marks::default())
    }

    pub fn scalar(number: IBig, marks: Marks) -> Value {
        Value { data: Data::Scalar(number), marks }
    }

    /// A value of any sort about which nothing is known. The marks must hold a taint.
    pub fn tainted(marks: impl Into<Marks>) -> Value {
        let marks = marks.into();
        // It is no longer a value that a schedule gives.
        Value::scalar(IBig::ZERO, marks | Taint::AfterRace.into())
    }

    pub fn map(rest: Rest) -> Value {
        Value {
            data: Data::Map(Rc::new(Map { entries: FxHashMap::default(), rest })),
            marks: Marks::default(),
        }
    }

    pub fn marked(mut self, marks: Marks) -> Value {
        self.marks |= marks;
        self
    }

    /// A scalar's number, tainted or not.
    pub fn number(&self) -> &IBig {
        if let Data::Scalar(number) = &self.data { number } else { &ZERO }
    }

    /// A boolean, or the reason not to believe it.
    pub fn truth(&self) -> Result<bool, Taint> {
        self.marks.taint.map_or(Ok(!self.number().is_zero()), Err)
    }

    /// The number that this execution really has here, if it is a scalar and known.
    pub fn real(&self) -> Option<&IBig> {
        match (&self.data, self.marks.taint) {
            (Data::Scalar(number), None | Some(Taint::Race)) => Some(number),
            _ => None,
        }
    }

    /// The entries of a map, to be changed.
    pub fn entries_mut(&mut self) -> &mut FxHashMap<IBig, Value> {
        if let Data::Scalar(_) = self.data {
            *self = Value::map(Rest::Tainted(self.marks));
        }
        match &mut self.data {
            Data::Map(map) => &mut Rc::make_mut(map).entries,
            Data::Scalar(_) => unreachable!("it was just made a map"),
        }
    }
}
