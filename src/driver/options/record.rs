//! Records inferred conditions in `racefree.toml`.
//!
//! Tables are only ever added at the end, so the user's comments and layout stay as they are.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};
use toml::Value;

use super::config::Config;
use super::plan::{literal, names_kernel};
use crate::base::files;
use crate::base::source::SourceMap;
use crate::base::text::template_name;
use crate::report::{Entry, FileReport};

const REMINDER: &str = "# Inferred by racefree. Check that the host code guarantees it.";
/// A list of kernels that is longer than this gets a line for each.
const MAX_LIST_WIDTH: usize = 88;

/// A condition, and the kernels of one file that need it.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Record {
    pub condition: String,
    pub kernels: IndexSet<String>,
    /// The variant that needs it, if the others do not.
    pub variant: Option<String>,
}

/// The conditions of one file.
#[derive(Debug, Default)]
pub(crate) struct Records {
    pub tables: Vec<Record>,
    /// The entries, by index, that share their name with a kernel which does not need their
    /// condition. No override can tell the two apart.
    pub overloaded: Vec<usize>,
}

impl Records {
    /// For those of the report's entries that are `wanted`.
    pub fn of(report: &FileReport, wanted: impl Fn(&Entry) -> bool) -> Records {
        let mut kernels: IndexMap<(&str, Option<&str>), IndexSet<String>> = IndexMap::new();
        let mut overloaded = Vec::new();
        for (index, entry) in report.entries.iter().enumerate().filter(|(_, it)| wanted(it)) {
            let Some(condition) = entry.condition() else { continue };
            match widest_scope(entry, report) {
                Some((name, variant)) => {
                    kernels.entry((condition, variant)).or_default().insert(literal(name));
                }
                None => overloaded.push(index),
            }
        }
        let record = |((condition, variant), kernels): ((&str, Option<&str>), _)| Record {
            condition: condition.to_owned(),
            kernels,
            variant: variant.map(str::to_owned),
        };
        Records { tables: kernels.into_iter().map(record).collect(), overloaded }
    }
}

/// The `kernel` and the `for-variant` that pick this entry, and no other that can do without its
/// condition. A condition on such a one would weaken its proof, or not even fit its arguments.
fn widest_scope<'a>(entry: &'a Entry, report: &FileReport) -> Option<(&'a str, Option<&'a str>)> {
    let name = entry.kernel.as_deref()?;
    let family = if report.names_every_kernel { template_name(name) } else { name };
    let own = entry.variant.as_deref();
    // One kernel has an entry for each architecture, and for each way in which its buffers overlap.
    let agrees = |other: &Entry| {
        other.condition() == entry.condition()
            || (&other.kernel, &other.variant, &other.location)
                == (&entry.kernel, &entry.variant, &entry.location)
    };
    [(family, None), (name, None), (family, own), (name, own)].into_iter().find(
        |&(name, variant)| {
            let pattern = &literal(name);
            let is_picked = |other: &&Entry| {
                other.kernel.as_ref().is_some_and(|name| names_kernel(pattern, name))
                    && variant.is_none_or(|it| other.variant.as_deref() == Some(it))
            };
            report.entries.iter().filter(is_picked).all(agrees)
        },
    )
}

/// The text to add to the end of a configuration, in its line endings. `root` is the canonical
/// folder of the configuration, and each file's path is canonical but for its name.
pub(crate) fn addition(
    configuration: &str,
    root: &Path,
    by_file: &[(PathBuf, Vec<Record>)],
) -> Result<String, String> {
    let mut text = String::new();
    if !configuration.is_empty() && !configuration.ends_with('\n') {
        text.push('\n');
    }
    for (file, records) in by_file {
        let path = pattern(root, file).ok_or_else(|| {
            format!("no pattern can name {}, as its path is not plain text", file.display())
        })?;
        for record in records {
            if !(configuration.is_empty() && text.is_empty()) {
                text.push('\n');
            }
            write_table(&mut text, &path, record).expect("a string takes any text");
        }
    }
    if configuration.contains("\r\n") {
        text = text.replace('\n', "\r\n");
    }
    let mut sources = SourceMap::default();
    let whole = sources.add("racefree.toml", [configuration, &text].concat().as_bytes());
    match Config::parse(whole, &sources, root.to_owned()) {
        Ok(_) => Ok(text),
        Err(error) => {
            Err(format!("no `[[override]]` table can be added at its end: {}", error.message))
        }
    }
}

fn write_table(text: &mut String, path: &str, record: &Record) -> std::fmt::Result {
    writeln!(text, "{REMINDER}\n[[override]]\npath = {}", Value::from(path))?;
    let names = Vec::from_iter(record.kernels.iter().map(|it| Value::from(&**it).to_string()));
    match &names[..] {
        [only] => writeln!(text, "kernel = {only}")?,
        _ if names.join(", ").len() <= MAX_LIST_WIDTH => {
            writeln!(text, "kernel = [{}]", names.join(", "))?;
        }
        _ => writeln!(text, "kernel = [\n    {},\n]", names.join(",\n    "))?,
    }
    if let Some(variant) = &record.variant {
        writeln!(text, "for-variant = {}", Value::from(&**variant))?;
    }
    writeln!(text, "requires = [{}]", Value::from(&*record.condition))
}

/// A pattern, as in `.gitignore`, that matches this file and no other.
fn pattern(root: &Path, file: &Path) -> Option<String> {
    file.to_str()?;
    let path = files::relative_to(root, file);
    // With no slash it would match in every folder, and some first characters have a meaning.
    let is_anchored =
        path.contains('/') && path.starts_with(|c: char| c.is_alphanumeric() || c == '.');
    let mut pattern = String::from(if is_anchored { "" } else { "./" });
    for character in path.chars() {
        if "\\*?[]{}".contains(character) {
            pattern.push('\\');
        }
        pattern.push(character);
    }
    (!path.contains(char::is_control)).then_some(pattern)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn added(configuration: &str, file: &str) -> Result<String, String> {
        let kernels = IndexSet::from(["k<'\"'>".to_owned()]);
        let record = Record { condition: "n > 0".into(), kernels, variant: None };
        addition(configuration, Path::new("/tree"), &[(file.into(), vec![record])])
    }

    #[test]
    fn a_path_matches_its_own_file_and_no_other() {
        let files = ["k.cu", "a/k.cu", "[ab]/k.cu", "!a/k.cu", "#a/k.cu", "{a,b}/*.cu", "é \\.cu"];
        let mut files = files.map(|name| format!("/tree/{name}")).to_vec();
        files.extend(["/k.cu".into(), "/beside/k.cu".into()]);
        for file in &files {
            let mut sources = SourceMap::default();
            let id = sources.add("racefree.toml", added("", file).unwrap().as_bytes());
            let config = Config::parse(id, &sources, "/tree".into()).unwrap();
            let has_override = |it: &&String| config.sections(Path::new(it)).count() == 2;
            assert_eq!(
                Vec::from_iter(files[..7].iter().filter(has_override)).len(),
                usize::from(file.starts_with("/tree"))
            );
            assert!(has_override(&file), "{file}");
        }
    }

    #[test]
    fn the_line_endings_are_those_of_the_configuration() {
        let text = added("strict = true\r\n# no line ending", "/tree/k.cu").unwrap();
        assert!(text.starts_with("\r\n\r\n# Inferred"), "{text:?}");
        assert_eq!(text.matches('\n').count(), text.matches("\r\n").count());
    }

    #[test]
    fn an_inline_list_of_overrides_is_left_alone() {
        let error = added("override = [{ strict = true }]\n", "/tree/k.cu").unwrap_err();
        assert!(error.contains("can be added"), "{error}");
    }
}
