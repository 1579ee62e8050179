//! Reads the diagnostics that clang prints into typed values.
//!
//! ```text
//! In file included from k.cu:3:
//! h.h:4:5: error: unknown type name 'Handle'
//! k.cu:9:1: note: in instantiation of ...
//! ```
//!
//! This is the one place that reads clang's English. The errors that we tell apart have no `-W`
//! option, and their category is shared with hundreds of others, so only their text identifies
//! them. One that another version words differently is [`ErrorKind::Other`], and the code that
//! holds it is cut like any other that does not compile.
//!
//! The preprocessor reports to us through the same stream, by `#pragma message`.

use std::path::PathBuf;

/// What the prelude has clang say at each `__global__` that survives preprocessing.
const KERNEL_MARK: &str = "racefree: kernel";

/// What the stand-in for a missing header has clang say, before the header's name.
const STAND_IN_MARK: &str = "racefree: missing ";

/// What a probe has clang say, before its question, if the answer is yes.
const PROBE_MARK: &str = "racefree: yes ";

/// Parts of the errors that say that a name has no declaration.
const UNDECLARED: [&str; 6] = [
    "unknown type",
    "undeclared",
    "no member",
    "no template",
    "no type named",
    "undefined template",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Position {
    pub path: PathBuf,
    pub line: u32,
    /// In bytes, from 1.
    pub column: u32,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Error {
    pub kind: ErrorKind,
    /// Only for showing.
    pub text: String,
    pub position: Option<Position>,
    pub notes: Vec<Note>,
    /// The `#include` lines that lead to it, outermost first. Clang leaves them out if the last
    /// message had them.
    pub includers: Vec<Position>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Note {
    pub position: Position,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ErrorKind {
    /// With the name that the `#include` gives.
    HeaderNotFound(String),
    /// This name stands where a type must, and has no declaration.
    UnknownType(String),
    /// Any other use of a name, a member or a template that has no declaration.
    Undeclared,
    /// The same for a name that the real compiler or its toolkit may well declare.
    UndeclaredBuiltIn,
    /// Clang refuses it and nvcc may not, as with a launch from the device.
    BeyondClang,
    /// A `__shared__` variable has an initialiser, or a constructor that nvcc would skip.
    InitialisedShared,
    /// A register such as `%laneid` in inline assembly, with a single `%`.
    UnescapedRegister,
    /// `__device__` on a local variable.
    QualifiedLocal,
    /// `extern __shared__` on anything but an array of unknown size.
    SizedExternShared,
    /// `#pragma unroll` where clang allows none, or with a count that it does not take.
    MisplacedUnroll,
    /// A lane of a vector that OpenCL C has no name for, as in Qualcomm's `v.sg`.
    UnknownLane,
    /// `threadIdx` or one of its kin is used as a whole value.
    IdAsValue,
    /// Not clang's: the code compiles, but may take a namesake for a declaration that was cut.
    Exposed,
    /// No declaration fits this use.
    Mismatch,
    Crash,
    Other,
}

#[derive(Debug, Default)]
pub(crate) struct Messages {
    pub errors: Vec<Error>,
    /// Each `__global__` that survives preprocessing.
    pub kernels: Vec<Position>,
    /// The names that are declared with no type.
    pub untyped: Vec<Position>,
    /// The headers whose stand-in was read, since they are nowhere else.
    pub stand_ins: Vec<String>,
    /// Those of them that were read after a `__global__`.
    pub late_stand_ins: Vec<String>,
    /// The questions of the probes whose condition holds, with `'` for each `"`.
    pub affirmed: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Error,
    Warning,
    Note,
}

/// Parts of errors for which nvcc gives a warning at most.
const NVCC_ONLY_WARNS: [&str; 7] = [
    "'template' keyword",
    "missing 'typename'",
    "type support, but target",
    "arithmetic on a pointer to void",
    "arithmetic on pointers to void",
    "cast from pointer to smaller type",
    "'sizeof' to an incomplete type 'void'",
];

const LEVELS: [(&str, Level); 4] = [
    ("fatal error: ", Level::Error),
    ("error: ", Level::Error),
    ("warning: ", Level::Warning),
    ("note: ", Level::Note),
];

struct Line<'a> {
    position: Option<Position>,
    level: Level,
    text: &'a str,
}

impl ErrorKind {
    fn of(text: &str) -> ErrorKind {
        let header = text.strip_prefix('\'').and_then(|it| it.split_once("' file not found"));
        let ty = text.strip_prefix("unknown type name '").and_then(|it| it.strip_suffix('\''));
        let quoted = text.split('\'').nth(1).unwrap_or("");
        if let Some((name, _)) = header {
            ErrorKind::HeaderNotFound(name.to_owned())
        } else if let Some(name) = ty {
            ErrorKind::UnknownType(name.to_owned())
        } else if text.starts_with("use of undeclared identifier") && is_built_in(quoted) {
            ErrorKind::UndeclaredBuiltIn
        } else if text.starts_with("reference to __global__ function")
            || text.starts_with("kernel launch from")
            // AMD's registers.
            || (text.contains(" constraint '") && quoted.ends_with(['v', 's', 'a']))
            || NVCC_ONLY_WARNS.iter().any(|phrase| text.contains(phrase))
            || (text.starts_with("no matching function")
                && (quoted.starts_with("cuda") || quoted.starts_with("__h")))
            || (text.starts_with("reference to __host__ function") && quoted.starts_with("cuda"))
        {
            ErrorKind::BeyondClang
        } else if text.starts_with("initialization is not supported for __shared__") {
            ErrorKind::InitialisedShared
        } else if UNDECLARED.iter().any(|phrase| text.contains(phrase)) {
            ErrorKind::Undeclared
        } else if text.contains("#pragma unroll")
            || text.contains("#pragma nounroll")
            || (text.starts_with("invalid value") && text.ends_with("must be positive"))
        {
            ErrorKind::MisplacedUnroll
        } else if text.starts_with("no setter defined") || names_id_type(text) {
            ErrorKind::IdAsValue
        } else if text.starts_with("illegal vector component name") {
            ErrorKind::UnknownLane
        } else if text.starts_with("invalid % escape") {
            ErrorKind::UnescapedRegister
        } else if text.contains("not allowed on non-static local variables") {
            ErrorKind::QualifiedLocal
        } else if text.starts_with("__shared__ variable") && text.ends_with("cannot be 'extern'") {
            ErrorKind::SizedExternShared
        } else if [
            "no viable",
            "no matching",
            "invalid operands",
            "use of overloaded",
            "reference to __host__ variable",
        ]
        .iter()
        .any(|it| text.starts_with(it))
        {
            ErrorKind::Mismatch
        } else if text.contains("frontend command failed") {
            ErrorKind::Crash
        } else {
            ErrorKind::Other
        }
    }

    /// Whether a header that was not read could be the cure.
    pub fn is_undeclared_name(&self) -> bool {
        matches!(
            self,
            ErrorKind::UnknownType(_) | ErrorKind::Undeclared | ErrorKind::UndeclaredBuiltIn
        )
    }

    /// Whether the real compiler may accept the code, with no further header.
    pub fn may_be_valid(&self) -> bool {
        match self {
            ErrorKind::UnknownType(name) => is_built_in(name),
            _ => matches!(
                self,
                ErrorKind::UndeclaredBuiltIn | ErrorKind::BeyondClang | ErrorKind::IdAsValue
            ),
        }
    }
}

impl Error {
    /// The name that has no declaration, unless it is spelt like a built-in one.
    pub fn undeclared_name(&self) -> Option<&str> {
        let starts =
            ["unknown type name", "use of undeclared identifier", "implicit declaration of"];
        let is_undeclared = starts.iter().any(|start| self.text.starts_with(start));
        self.text.split('\'').nth(1).filter(|name| is_undeclared && !is_built_in(name))
    }

    /// Its kind, once its notes are read.
    pub fn full_kind(&self) -> ErrorKind {
        let notes = || self.notes.iter().map(|note| note.text.as_str());
        match self.kind {
            ErrorKind::Mismatch
                if notes().any(|it| it.contains("call to __global__ function from")) =>
            {
                ErrorKind::BeyondClang
            }
            ErrorKind::Mismatch
                if notes().any(|it| it.contains("conflicting types") && names_id_type(it)) =>
            {
                ErrorKind::IdAsValue
            }
            _ => self.kind.clone(),
        }
    }
}

/// Whether it names one of the types that the prelude gives `threadIdx` and its kin.
fn names_id_type(text: &str) -> bool {
    ["__rf_threadIdx", "__rf_block", "__rf_gridDim"].iter().any(|name| text.contains(name))
}

/// Whether a name is reserved for the compiler, or spelt as the toolkit's are.
fn is_built_in(name: &str) -> bool {
    let is_family = |start| {
        name.strip_prefix(start).is_some_and(|rest| rest.starts_with(|c: char| !c.is_lowercase()))
    };
    name.starts_with("__")
        || ["norm", "normf", "rnorm", "rnormf", "fdivide"].contains(&name)
        || ["cuda", "CUDA", "CUDART", "hip", "HIP", "atomic", "tex", "surf"]
            .into_iter()
            .any(is_family)
        || ["amd", "arm", "intel", "qcom", "sub_group", "work_group"].into_iter().any(is_family)
}

/// Lines that make clang repeat a question if a condition of the preprocessor holds.
pub(crate) fn probe(condition: &str, question: &str) -> String {
    let question = question.replace('"', "'");
    format!("\n\n#if {condition}\n#pragma message \"{PROBE_MARK}{question}\"\n#endif\n")
}

/// The text of a header that says nothing but its name.
pub(super) fn stand_in(name: &str) -> String {
    format!("#pragma message \"{STAND_IN_MARK}{name}\"\n")
}

fn position(text: &str) -> Option<Position> {
    let (rest, column) = text.rsplit_once(':')?;
    let (path, line) = rest.rsplit_once(':')?;
    Some(Position { path: path.into(), line: line.parse().ok()?, column: column.parse().ok()? })
}

fn includer(line: &str) -> Option<Position> {
    let place = line.strip_prefix("In file included from ")?.strip_suffix(':')?;
    let (path, line) = place.rsplit_once(':')?;
    Some(Position { path: path.into(), line: line.parse().ok()?, column: 1 })
}

/// The level is the first that starts the line or follows a colon, since a path may hold colons.
fn split(line: &str) -> Option<Line<'_>> {
    let after_colons = line.match_indices(": ").map(|(at, _)| at + 2);
    for start in std::iter::once(0).chain(after_colons) {
        for (word, level) in LEVELS {
            if let Some(text) = line[start..].strip_prefix(word) {
                let position = position(&line[..start.saturating_sub(2)]);
                return Some(Line { position, level, text });
            }
        }
    }
    None
}

pub(super) fn read(output: &str) -> Messages {
    let mut messages = Messages::default();
    let (mut includers, mut after_error) = (Vec::new(), false);
    for line in output.lines() {
        if let Some(position) = includer(line) {
            includers.push(position);
            continue;
        }
        let Some(Line { position, level, text }) = split(line) else { continue };
        let includers = std::mem::take(&mut includers);
        match level {
            Level::Note => {
                if after_error
                    && let Some(error) = messages.errors.last_mut()
                    && let Some(position) = position
                {
                    error.notes.push(Note { position, text: text.to_owned() });
                }
                continue;
            }
            Level::Warning if text == KERNEL_MARK => messages.kernels.extend(position),
            Level::Warning if text.starts_with("type specifier missing") => {
                messages.untyped.extend(position);
            }
            Level::Warning => {
                let name = text.strip_prefix(STAND_IN_MARK).map(str::to_owned);
                if !messages.kernels.is_empty() {
                    messages.late_stand_ins.extend(name.clone());
                }
                messages.stand_ins.extend(name);
                messages.affirmed.extend(text.strip_prefix(PROBE_MARK).map(str::to_owned));
            }
            Level::Error if text.starts_with("too many errors") => {}
            Level::Error => messages.errors.push(Error {
                kind: ErrorKind::of(text),
                text: text.to_owned(),
                position,
                notes: Vec::new(),
                includers,
            }),
        }
        after_error = level == Level::Error;
    }
    messages
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_keep_their_notes_and_includers() {
        let output = "In file included from /a b/k.cu:3:\n\
                      /x: y/h.h:4:5: fatal error: 'q.h' file not found\n\
                      /a b/k.cu:9:1: note: error: here\n\
                      /a b/k.cu:11:2: warning: racefree: kernel\n\
                      /a b/k.cu:1:1: note: of the warning\n\
                      clang: error: unknown argument\n\
                      2 errors generated.";
        let messages = read(output);
        let at = |path: &str, line, column| Position { path: path.into(), line, column };
        let [first, second] = &messages.errors[..] else { panic!("{messages:?}") };
        assert_eq!(first.position, Some(at("/x: y/h.h", 4, 5)));
        assert_eq!(first.kind, ErrorKind::HeaderNotFound("q.h".into()));
        let note = Note { position: at("/a b/k.cu", 9, 1), text: "error: here".into() };
        assert_eq!(first.notes, [note]);
        assert_eq!(first.includers, [at("/a b/k.cu", 3, 1)]);
        assert_eq!((&second.position, &*second.text), (&None, "unknown argument"));
        assert_eq!(messages.kernels, [at("/a b/k.cu", 11, 2)]);
    }

    #[test]
    fn errors_are_told_apart_by_their_text() {
        for (text, kind) in [
            ("unknown type name 'Handle'", ErrorKind::UnknownType("Handle".into())),
            ("use of undeclared identifier 'n'", ErrorKind::Undeclared),
            ("no member named 'sort' in namespace 'std'", ErrorKind::Undeclared),
            ("invalid % escape in inline assembly string", ErrorKind::UnescapedRegister),
            ("clang frontend command failed with exit code 139", ErrorKind::Crash),
            ("expected expression", ErrorKind::Other),
        ] {
            assert_eq!(ErrorKind::of(text), kind);
        }
    }
}
