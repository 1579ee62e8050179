//! Has clang compile the instances of templates that the user names.
//!
//! A few lines after the main file take the address of each. That of a kernel is taken only on the
//! device's side, so the host is not seen to launch it. A function of the host becomes an entry,
//! which other files may call with any arguments.

use std::fmt::Write;

use super::files::Files;
use crate::base::settings::Input;
use crate::front::c_tokens::tokens;
use crate::front::llvm::names;

/// The start of the lines for each instance, by which an error in them is known.
const MARK: &str = "__racefree_bind_instance";

/// The instances that belong to a unit, since it declares a function of their name. One list serves
/// all the files of a repository.
pub(super) fn of_unit<'a>(input: &'a Input, files: &Files) -> Vec<&'a str> {
    let is_declared = |name: &str| {
        files.ids().map(|file| files.text(file)).filter(|text| text.contains(name)).any(|text| {
            let all: Vec<&str> = tokens(text).map(|token| token.text).collect();
            all.array_windows().any(|&[word, next]| (word, next) == (name, "("))
        })
    };
    let all = input.instances.iter().map(String::as_str);
    all.filter(|instance| is_declared(names::unqualified(instance))).collect()
}

/// One line for each. `kernels` are the names of those in the text.
pub(super) fn lines(instances: &[&str], kernels: &[&str]) -> String {
    let mut text = String::new();
    for (number, instance) in instances.iter().enumerate() {
        let line = format!("void {MARK}{number}() {{ auto __f = &{instance}; }}");
        let _ = match kernels.contains(&names::unqualified(instance)) {
            true => write!(text, "\n#ifdef __CUDA_ARCH__\n{line}\n#endif\n"),
            false => write!(text, "\n{line}\n"),
        };
    }
    text
}

/// The position of the instance that a line is for.
pub(super) fn number(line: &str) -> Option<usize> {
    line.strip_prefix("void ")?.strip_prefix(MARK)?.split('(').next()?.parse().ok()
}

/// Whether the user has named some instances of a kernel's template.
pub(super) fn are_named(input: &Input, kernel: &str) -> bool {
    input.instances.iter().any(|it| names::unqualified(it) == names::unqualified(kernel))
}
