//! `compile_commands.json`: the flags of nvcc and clang that change what a file means. No command
//! is ever run.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Options, values};

/// Response files may name others, and so themselves.
const MAX_RESPONSE_FILES: usize = 32;

/// The first command for each file, by its canonical path.
#[derive(Debug)]
pub(crate) struct Database(HashMap<PathBuf, Compilation>);

#[derive(Debug, Deserialize)]
struct Compilation {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

#[derive(Clone, Copy)]
enum Flag {
    Define,
    Undefine,
    Include,
    Prelude,
    Standard,
    ClStandard,
    Architecture,
    Responses,
}

impl Flag {
    const ALL: [Flag; 8] = [
        Flag::Define,
        Flag::Undefine,
        Flag::Include,
        Flag::Prelude,
        Flag::Standard,
        Flag::ClStandard,
        Flag::Architecture,
        Flag::Responses,
    ];

    fn spellings(self) -> &'static [&'static str] {
        match self {
            Flag::Define => &["-D", "--define-macro"],
            Flag::Undefine => &["-U", "--undefine-macro"],
            Flag::Include => &["-I", "--include-path", "-isystem", "--system-include", "-iquote"],
            Flag::Prelude => &["-include", "--pre-include"],
            Flag::Standard => &["-std", "--std"],
            Flag::ClStandard => &["-cl-std"],
            Flag::Architecture => &[
                "-arch",
                "--gpu-architecture",
                "-gencode",
                "--generate-code",
                "--cuda-gpu-arch",
                "--offload-arch",
            ],
            Flag::Responses => &["-optf", "--options-file"],
        }
    }
}

/// A flag on a command line.
struct Argument {
    flag: Flag,
    value: String,
}

impl Database {
    /// Reads the database in a folder, or the one that `path` itself names.
    pub fn load(path: &Path) -> Result<Database, String> {
        let path =
            if path.is_file() { path.to_owned() } else { path.join("compile_commands.json") };
        let failed =
            |error: &dyn std::fmt::Display| format!("cannot read {}: {error}", path.display());
        let text = fs::read_to_string(&path).map_err(|error| failed(&error))?;
        let compilations: Vec<Compilation> =
            serde_json::from_str(text.trim_start_matches('\u{feff}'))
                .map_err(|error| failed(&error))?;
        let mut files = HashMap::new();
        for mut compilation in compilations {
            compilation.directory =
                path.parent().unwrap_or(Path::new("")).join(&compilation.directory);
            if let Ok(file) = compilation.directory.join(&compilation.file).canonicalize() {
                files.entry(file).or_insert(compilation);
            }
        }
        Ok(Database(files))
    }

    pub fn options(&self, file: &Path) -> Result<Option<Options>, String> {
        let Some(compilation) = file.canonicalize().ok().and_then(|file| self.0.get(&file)) else {
            return Ok(None);
        };
        let words =
            compilation.arguments.clone().or_else(|| shlex::split(compilation.command.as_deref()?));
        let options = words
            .ok_or("it is not a command line".into())
            .and_then(|words| read(words, &compilation.directory));
        options.map(Some).map_err(|reason| {
            format!("cannot use the compile command for {}: {reason}", file.display())
        })
    }
}

fn read(mut words: Vec<String>, directory: &Path) -> Result<Options, String> {
    let is_nvcc = words
        .iter()
        .take(2)
        .any(|word| Path::new(word).file_stem().is_some_and(|name| name == "nvcc"));
    let (mut options, mut responses) = (Options::default(), 0);
    words.reverse();
    while let Some(word) = words.pop() {
        if word == "-fwrapv" {
            options.wrapv = Some(true);
        }
        let Some(Argument { flag, value }) = argument(&word, || words.pop()) else { continue };
        let is_list = is_nvcc && !matches!(flag, Flag::Architecture);
        for value in if is_list { nvcc_list(&value) } else { vec![value] } {
            match flag {
                Flag::Define | Flag::Undefine => {
                    options
                        .define
                        .retain(|old| values::macro_name(old) != values::macro_name(&value));
                    if matches!(flag, Flag::Define) {
                        options.define.extend(values::define(&value).ok());
                    }
                }
                Flag::Include => options.include.push(value.into()),
                Flag::Prelude => options.prelude.push(value.into()),
                Flag::Standard => options.cuda_std = values::cuda_std(&value).ok(),
                Flag::ClStandard => options.cl_std = values::cl_std(&value).ok(),
                Flag::Architecture => options.arch = options.arch.or(architecture(&value)),
                Flag::Responses => {
                    responses += 1;
                    if responses > MAX_RESPONSE_FILES {
                        return Err(format!(
                            "it has more than {MAX_RESPONSE_FILES} response files"
                        ));
                    }
                    let text = fs::read_to_string(directory.join(&value))
                        .map_err(|error| format!("{value}: {error}"))?;
                    let more = shlex::split(&text).ok_or(format!("{value} has an open quote"))?;
                    words.extend(more.into_iter().rev());
                }
            }
        }
    }
    Ok(options.anchored_at(directory))
}

/// A value follows as the next word, after `=`, or directly after a flag that allows that.
fn argument(word: &str, next: impl FnOnce() -> Option<String>) -> Option<Argument> {
    if let Some(file) = word.strip_prefix('@') {
        return Some(Argument { flag: Flag::Responses, value: file.to_owned() });
    }
    for flag in Flag::ALL {
        for &name in flag.spellings() {
            let Some(rest) = word.strip_prefix(name) else { continue };
            let may_be_joined = name.len() == 2 || matches!(name, "-isystem" | "-iquote");
            let value = match rest.strip_prefix('=') {
                Some(value) => value.to_owned(),
                None if rest.is_empty() => next()?,
                None if may_be_joined => rest.to_owned(),
                None => continue,
            };
            return Some(Argument { flag, value });
        }
    }
    None
}

/// nvcc splits values at commas, except after a backslash or inside double quotes.
fn nvcc_list(value: &str) -> Vec<String> {
    let (mut items, mut item, mut quoted) = (Vec::new(), String::new(), false);
    for c in value.chars() {
        quoted ^= c == '"';
        match c {
            ',' if item.ends_with('\\') => item.replace_range(item.len() - 1.., ","),
            ',' if !quoted => items.push(std::mem::take(&mut item)),
            _ => item.push(c),
        }
    }
    items.push(item);
    items
}

/// The first architecture in `sm_80` or `arch=compute_80,code=[sm_80]`.
fn architecture(value: &str) -> Option<String> {
    let mut names = value.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    names.find_map(|name| values::arch(&name.replace("compute_", "sm_")).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(command: &str, directory: &Path) -> Result<Options, String> {
        read(shlex::split(command).unwrap(), directory)
    }

    #[test]
    fn reads_what_cmake_writes_for_nvcc() {
        let build = tempfile::tempdir().unwrap();
        fs::write(build.path().join("includes.rsp"), "-I\"my dir\" -isystem=/sys\n").unwrap();
        let command = r"/cuda/bin/nvcc -DA=1,B -D 'C=f(1\,2)' -DGONE -U GONE
            --options-file includes.rsp -std=c++17
            '--generate-code=arch=compute_80,code=[compute_80,sm_80]'
            -ccbin cc -Xcompiler=-fPIC -x cu -c k.cu -o k.o";
        let options = options(command, build.path()).unwrap();
        assert_eq!(options.define, ["A=1", "B", "C=f(1,2)"]);
        assert_eq!(options.include, [build.path().join("my dir"), "/sys".into()]);
        assert_eq!(
            (options.arch.unwrap(), options.cuda_std.unwrap()),
            ("sm_80".into(), "c++17".into())
        );
    }

    #[test]
    fn clang_keeps_its_commas() {
        let command = "clang++ -DP=1,2 -include p.h -stdlib=libc++ --cuda-gpu-arch=sm_90a \
            -fwrapv -include-pch x";
        let options = options(command, Path::new("/b")).unwrap();
        assert_eq!(
            (options.define, options.prelude),
            (vec!["P=1,2".to_owned()], vec![PathBuf::from("/b/p.h")])
        );
        assert_eq!((options.arch.unwrap(), options.wrapv), ("sm_90a".into(), Some(true)));
    }

    #[test]
    fn a_response_file_that_names_itself_is_an_error() {
        let build = tempfile::tempdir().unwrap();
        fs::write(build.path().join("r"), "@r").unwrap();
        assert!(options("clang @r", build.path()).unwrap_err().contains("response files"));
    }
}
