//! The limits past which a Boogie file is rejected.

use crate::base::source::{Diagnostic, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Limit {
    FileSize,
    Brackets,
    Blocks,
    Operations,
    Bits,
    Digits,
    TypeSize,
    /// Distinct uses of synonyms that take parameters.
    Expansions,
}

impl Limit {
    pub fn most(self) -> usize {
        match self {
            Limit::FileSize => 64 << 20,
            Limit::Brackets | Limit::TypeSize => 2_000,
            Limit::Blocks => 256,
            Limit::Operations | Limit::Expansions => 100_000,
            Limit::Bits => 65_536,
            Limit::Digits => 20_000,
        }
    }

    pub fn check(self, amount: usize) -> Result<(), Limit> {
        if amount > self.most() { Err(self) } else { Ok(()) }
    }

    pub fn passed_at(self, span: Span) -> Diagnostic {
        let message = match self {
            Limit::FileSize => "this file is larger than the limit of 64 MB",
            Limit::Brackets => "brackets nest deeper than the limit of 2,000",
            Limit::Blocks => "blocks nest deeper than the limit of 256",
            Limit::Operations => "this statement is longer than the limit of 100,000 operations",
            Limit::Bits => "this bit-vector is wider than the limit of 65,536 bits",
            Limit::Digits => "this literal is longer than the limit of 20,000 digits",
            Limit::TypeSize => {
                "written out in full, this type is larger than the limit of 2,000 parts"
            }
            Limit::Expansions => "type synonyms expand more often than the limit of 100,000 times",
        };
        Diagnostic::at(span, message)
    }
}
