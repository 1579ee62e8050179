//! Lists the names that an OpenCL program uses and nothing defines, which its host most likely
//! passes as macros. It is for messages: no kernel is read with the values that are tried here.
//!
//! A missing type hides the rest of its statement, and makes errors of the variables that it
//! declares. So each such name is defined as `int`, and clang is asked again.

use indexmap::IndexSet;

use super::files::Files;
use super::invoke::{self, ErrorKind};
use super::unit::Unit;
use crate::base::deadline::Deadline;
use crate::base::settings::Input;
use crate::base::source::{FileId, SourceMap};
use crate::front::Failure;
use crate::front::c_tokens::{Kind, Token, tokens};
use crate::front::llvm::Language;

const MAX_ROUNDS: usize = 4;

pub(crate) struct Lacks {
    /// How many errors clang gives.
    pub errors: usize,
    /// The types first.
    pub names: Vec<String>,
}

pub(crate) fn lacks(
    file: FileId,
    sources: &mut SourceMap,
    input: &Input,
    deadline: &Deadline,
) -> Result<Lacks, Failure> {
    let (mut input, mut names, mut count) = (input.clone(), IndexSet::new(), None);
    for _ in 0..MAX_ROUNDS {
        let unit = Unit::new(Language::OpenCl, file, sources, &input)?;
        let errors = unit.errors(deadline)?;
        count.get_or_insert(errors.len());
        let undeclared: IndexSet<&str> =
            errors.iter().filter_map(invoke::Error::undeclared_name).collect();
        let is_type = |name: &&str| {
            errors.iter().any(|it| matches!(&it.kind, ErrorKind::UnknownType(ty) if ty == name))
                || starts_declaration(&unit.files, name)
        };
        let types: Vec<&str> = undeclared.iter().copied().filter(is_type).collect();
        if types.is_empty() {
            names.extend(undeclared.into_iter().map(str::to_owned));
            break;
        }
        input.defines.extend(types.iter().map(|name| format!("{name}=int")));
        names.extend(types.into_iter().map(str::to_owned));
    }
    Ok(Lacks { errors: count.unwrap_or(0), names: names.into_iter().collect() })
}

/// Whether a name stands as `T` does in `T x` or `; T *p`.
fn starts_declaration(files: &Files, name: &str) -> bool {
    let declares = |it: &[Token]| {
        let is_pointer = it[2].text == "*" && matches!(it[0].text, ";" | "{" | "}");
        it[1].text == name && (it[2].kind == Kind::Word || is_pointer)
    };
    files.ids().any(|file| Vec::from_iter(tokens(files.text(file))).windows(3).any(declares))
}
