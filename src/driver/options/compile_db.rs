//! `compile_commands.json`: the flags of nvcc and clang that change what a file means. No command
//! is ever run.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use serde::Deserialize;

use super::{Options, values};
use crate::front::hip;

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

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flag {
    Define,
    Undefine,
    Include,
    Prelude,
    Standard,
    ClStandard,
    /// The last one counts.
    Architecture,
    /// Each one counts.
    Target,
    HostOptions,
    /// Options for a program that never sees the source.
    ToolOptions,
    Responses,
}

impl Flag {
    const ALL: [Flag; 11] = [
        Flag::Define,
        Flag::Undefine,
        Flag::Include,
        Flag::Prelude,
        Flag::Standard,
        Flag::ClStandard,
        Flag::Architecture,
        Flag::Target,
        Flag::HostOptions,
        Flag::ToolOptions,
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
            Flag::Architecture => &["-arch", "--gpu-architecture"],
            Flag::Target => &["-gencode", "--generate-code", "--cuda-gpu-arch", "--offload-arch"],
            Flag::HostOptions => &["-Xcompiler", "--compiler-options"],
            Flag::ToolOptions => &[
                "-Xptxas",
                "--ptxas-options",
                "-Xlinker",
                "--linker-options",
                "-Xnvlink",
                "--nvlink-options",
                "-Xcudafe",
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

/// What one command line says, with its response files.
#[derive(Default)]
struct Line {
    arguments: Vec<Argument>,
    wraps: bool,
    has_wide_waves: bool,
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

fn read(words: Vec<String>, directory: &Path) -> Result<Options, String> {
    let is_nvcc = words
        .iter()
        .take(2)
        .any(|word| Path::new(word).file_stem().is_some_and(|name| name == "nvcc"));
    let own = Line::read(words, is_nvcc, directory)?;
    // nvcc has the host compiler preprocess the device's code too. It passes the words of
    // `-Xcompiler` to a shell, ahead of its own macros and folders, wherever they stood.
    let for_host = own.values(Flag::HostOptions).collect::<Vec<_>>().join(" ");
    let for_host = shlex::split(&for_host).ok_or("-Xcompiler has an open quote")?;
    let mut host = Line::read(for_host, false, directory)?;
    host.arguments.retain(|it| {
        matches!(it.flag, Flag::Define | Flag::Undefine | Flag::Include | Flag::Prelude)
    });

    let mut options =
        Options { wrapv: (own.wraps || host.wraps).then_some(true), ..Options::default() };
    for Argument { flag, value } in host.arguments.iter().chain(&own.arguments) {
        match flag {
            Flag::Define | Flag::Undefine => {
                options.define.retain(|old| values::macro_name(old) != values::macro_name(value));
                options.define.extend(values::define(value).ok().filter(|_| *flag == Flag::Define));
            }
            Flag::Include => options.include.push(value.into()),
            Flag::Prelude => options.prelude.push(value.into()),
            Flag::Standard => options.cuda_std = values::cuda_std(value).ok(),
            Flag::ClStandard => options.cl_std = values::cl_std(value).ok(),
            _ => {}
        }
    }
    let mut architectures = own.architectures().into_iter();
    options.arch = architectures.next();
    options.other_archs = architectures.collect();
    if options.arch.as_deref().is_some_and(hip::is_amds) {
        options.language = Some(hip::LANGUAGE.to_owned());
        options.sub_group_size = own.has_wide_waves.then_some(64);
    }
    Ok(options.anchored_at(directory))
}

impl Line {
    fn read(mut words: Vec<String>, is_nvcc: bool, directory: &Path) -> Result<Line, String> {
        let (mut line, mut responses) = (Line::default(), 0);
        words.reverse();
        while let Some(word) = words.pop() {
            line.wraps |= word == "-fwrapv";
            line.has_wide_waves |= word == "-mwavefrontsize64";
            let Some(Argument { flag, value }) = argument(&word, || words.pop()) else { continue };
            let is_list = (is_nvcc && flag != Flag::Target) || flag == Flag::HostOptions;
            for value in if is_list { nvcc_list(&value) } else { vec![value] } {
                if flag != Flag::Responses {
                    line.arguments.push(Argument { flag, value });
                    continue;
                }
                responses += 1;
                if responses > MAX_RESPONSE_FILES {
                    return Err(format!("it has more than {MAX_RESPONSE_FILES} response files"));
                }
                let text = fs::read_to_string(directory.join(&value))
                    .map_err(|error| format!("{value}: {error}"))?;
                let more = shlex::split(&text).ok_or(format!("{value} has an open quote"))?;
                words.extend(more.into_iter().rev());
            }
        }
        Ok(line)
    }

    fn values(&self, flag: Flag) -> impl Iterator<Item = &str> {
        self.arguments.iter().filter(move |it| it.flag == flag).map(|it| it.value.as_str())
    }

    /// Each value that `__CUDA_ARCH__` and its kin take. In `arch=compute_80,code=sm_86` they are
    /// those of `arch`.
    fn architectures(&self) -> IndexSet<String> {
        let last = self.values(Flag::Architecture).last();
        // For `-arch=sm_90a`, nvcc also makes PTX for plain `compute_90`.
        let plain =
            last.filter(|it| it.starts_with("sm_")).map(|it| it.trim_end_matches(['a', 'f']));
        let mut names = Vec::from_iter(last.into_iter().chain(plain));
        for value in self.values(Flag::Target) {
            let parts = || value.split(',').map(|part| part.trim_matches('"'));
            match parts().find_map(|part| part.strip_prefix("arch=")) {
                Some(name) => names.push(name),
                None => names.extend(parts()),
            }
        }
        names
            .iter()
            .filter_map(|name| values::arch(&name.replace("compute_", "sm_")).ok())
            .collect()
    }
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

    /// As `nvcc --dryrun` shows them.
    #[test]
    fn options_for_the_host_compiler_reach_the_device_and_come_first() {
        let command = r#"nvcc -DA=own -Iown -Xcompiler -DA=host,-DB,-D,C=3 -Xcompiler=-UB
            --compiler-options '-Wall -DD=4 -Ihost -std=c++14' -Xcompiler '"-DE=1,2",-DF=3\,4'
            -Xptxas -DPTX -Xlinker -DLINK"#;
        let options = options(command, Path::new("/b")).unwrap();
        assert_eq!(options.define, ["C=3", "D=4", "E=1,2", "F=3,4", "A=own"]);
        assert_eq!(options.include, [Path::new("/b/host"), Path::new("/b/own")]);
        assert_eq!(options.cuda_std, None);
    }

    #[test]
    fn every_virtual_architecture_is_taken_once() {
        for (command, wanted) in [
            (
                "nvcc -gencode code=sm_86,arch=compute_80 -gencode=arch=compute_90a,code=sm_90a",
                "sm_80 sm_90a",
            ),
            (
                "nvcc -gencode arch=compute_80,code=sm_80 -gencode arch=compute_80,code=compute_80",
                "sm_80",
            ),
            (
                "nvcc -arch=sm_70 -arch=sm_90a -gencode arch=compute_75,code=sm_75",
                "sm_90a sm_90 sm_75",
            ),
            ("nvcc -arch=compute_80 -code=sm_86,sm_89", "sm_80"),
            ("nvcc -arch=native", ""),
            ("clang++ --offload-arch=sm_70,sm_80 --cuda-gpu-arch=sm_90", "sm_70 sm_80 sm_90"),
        ] {
            let Options { arch, other_archs, .. } = options(command, Path::new("/")).unwrap();
            assert_eq!(Vec::from_iter(arch.into_iter().chain(other_archs)).join(" "), wanted);
        }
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
