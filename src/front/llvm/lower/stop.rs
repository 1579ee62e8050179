//! Why the lowering of an instruction, or of a whole kernel, stops.

pub(super) enum Stop {
    /// What we cannot model. It spoils one instruction, which becomes `Action::Unsupported`.
    Unsupported(String),
    /// Why the kernel gets no IR.
    GiveUp(String),
    TimedOut,
}

pub(super) type Step<T> = Result<T, Stop>;

pub(super) fn unsupported<T>(what: impl Into<String>) -> Step<T> {
    Err(Stop::Unsupported(what.into()))
}

/// For code that clang does not print, or a built-in that is declared with the wrong types.
pub(super) fn malformed() -> Stop {
    Stop::Unsupported("an instruction with these operands".into())
}
