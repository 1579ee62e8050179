//! Puts a program together as its host would: from raw strings, after the files that it is joined
//! to, and for the version of the language that it needs.
//!
//! While clang's front end runs, the source map holds the program's text in place of each file that
//! has it in raw strings. The two have the same offsets, so spans are right for both.

use std::path::{Path, PathBuf};

use super::raw_strings::{self, Program, Wrapper};
use crate::base::deadline::Deadline;
use crate::base::files;
use crate::base::settings::Input;
use crate::base::source::{Diagnostic, FileId, SourceMap};
use crate::front::c_tokens::{tested_words, words};
use crate::front::llvm::Language;
use crate::front::{Failure, Lowered, clang, has_extension};
use crate::ir::Assumption;

/// The version for a program that does not compile as the default one.
const LATER_VERSION: &str = "2.0";

pub(super) fn wrapper(path: &Path) -> Wrapper {
    if has_extension(path, super::EXTENSIONS) { Wrapper::Bare } else { Wrapper::Host }
}

pub(super) fn lower(
    file: FileId,
    sources: &mut SourceMap,
    input: &Input,
    deadline: &Deadline,
) -> Result<Vec<Lowered>, Failure> {
    let own = files::located(&sources.file(file).path);
    let is_own = |path: &PathBuf| files::located(path) == own;
    let earlier =
        |list: &[PathBuf]| Vec::from_iter(list.iter().take_while(|it| !is_own(it)).cloned());
    let (preludes, joined) = (earlier(&input.preludes), earlier(&input.joined));
    let is_part = preludes.len() < input.preludes.len() || joined.len() < input.joined.len();

    let mut assembly = Assembly { file, others: Vec::new(), joined: Vec::new(), is_part };
    for path in preludes.iter().chain(&joined) {
        // Clang reports a file that cannot be read.
        let Some(id) = load(path, sources) else { continue };
        let source = sources.file(id);
        assembly.others.extend(raw_strings::whole(&source.text, wrapper(path)).map(|it| (id, it)));
        assembly.joined.extend(joined.contains(path).then_some(id));
    }
    let input = Input { preludes: [preludes, joined].concat(), ..input.clone() };
    let main = sources.file(file);
    let programs = raw_strings::programs(&main.text, wrapper(&main.path));
    if programs.is_empty() {
        return assembly.lower(None, sources, &input, deadline);
    }
    let (mut kernels, mut why_none) = (Vec::new(), Failure::NoKernel);
    for program in &programs {
        match assembly.lower(Some(program), sources, &input, deadline) {
            Ok(more) => kernels.extend(more),
            Err(failure @ (Failure::NoKernel | Failure::LeftOut(_))) => why_none = failure,
            Err(Failure::Rejected(errors)) if programs.len() > 1 => {
                let start = program.places(file).pop().map_or(0, |it| sources.line(it));
                kernels
                    .push(Lowered::Rejected { name: format!("program at line {start}"), errors });
            }
            Err(failure) => return Err(failure),
        }
    }
    if kernels.is_empty() { Err(why_none) } else { Ok(kernels) }
}

fn load(path: &Path, sources: &mut SourceMap) -> Option<FileId> {
    let bytes = path.is_file().then(|| files::read(path).ok())??;
    let is_usable = files::refusal(&bytes).is_none();
    sources.find(path).or_else(|| is_usable.then(|| sources.add(path, &bytes)))
}

struct Assembly {
    file: FileId,
    /// The files before it that have their code in raw strings.
    others: Vec<(FileId, Program)>,
    /// The files before it whose kernels are reported when they are checked themselves.
    joined: Vec<FileId>,
    /// The options name it as a part of other files' programs.
    is_part: bool,
}

impl Assembly {
    /// `own` is the program in the file's raw strings, if it has it there.
    fn lower(
        &self,
        own: Option<&Program>,
        sources: &mut SourceMap,
        input: &Input,
        deadline: &Deadline,
    ) -> Result<Vec<Lowered>, Failure> {
        let others = self.others.iter().map(|(file, program)| (*file, program));
        let (mut texts, mut strings) = (Vec::new(), Vec::new());
        for (file, program) in others.chain(own.map(|it| (self.file, it))) {
            let (source, places) = (sources.file(file), program.places(file));
            let text = program.text(file, &source.text);
            texts.push((file, text.map_err(|error| Failure::Rejected(vec![error]))?));
            if places.len() > 1 || wrapper(&source.path) == Wrapper::Host {
                strings.extend(places);
            }
        }
        texts.iter_mut().for_each(|(file, text)| sources.swap_text(*file, text));
        let mut result = self.compile(sources, input, deadline);
        texts.iter_mut().rev().for_each(|(file, text)| sources.swap_text(*file, text));
        if !strings.is_empty() {
            assume(&mut result, Assumption::ProgramIsInStrings(strings));
        }
        result
    }

    fn compile(
        &self,
        sources: &mut SourceMap,
        input: &Input,
        deadline: &Deadline,
    ) -> Result<Vec<Lowered>, Failure> {
        let lower = |sources: &mut SourceMap, input: &Input| {
            clang::lower(Language::OpenCl, self.file, &self.joined, sources, input, deadline)
        };
        let mut result = lower(sources, input);
        let text = &sources.file(self.file).text;
        let names_kernel = || words(text).any(|word| matches!(word, "kernel" | "__kernel"));
        match &result {
            Ok(kernels) if kernels.iter().all(|it| matches!(it, Lowered::Ready(_))) => {
                return result;
            }
            // It need not compile until the file that has its macros comes after it.
            Err(Failure::Rejected(_)) if self.is_part && !names_kernel() => {
                return Err(Failure::NoKernel);
            }
            Ok(_) | Err(Failure::Rejected(_)) => {}
            Err(Failure::NoKernel) if input.kernel.is_none() && input.kernel_args.is_empty() => {
                return Err(why_no_kernel(text));
            }
            Err(_) => return result,
        }
        let mut lacks = clang::lacks(self.file, sources, input, deadline)?;
        if lacks.errors > 0 && input.cl_std.is_none() {
            let later = Input { cl_std: Some(format!("CL{LATER_VERSION}")), ..input.clone() };
            let lacks_then = clang::lacks(self.file, sources, &later, deadline)?;
            if lacks_then.errors < lacks.errors {
                (result, lacks) = (lower(sources, &later), lacks_then);
                assume(&mut result, Assumption::OpenClVersion(LATER_VERSION.to_owned()));
            }
        }
        if !lacks.names.is_empty() {
            advise(&mut result, &how_to_define(&lacks.names));
        }
        result
    }
}

fn assume(result: &mut Result<Vec<Lowered>, Failure>, assumption: Assumption) {
    for lowered in result.iter_mut().flatten() {
        if let Lowered::Ready(kernel) = lowered
            && !kernel.assumptions.contains(&assumption)
        {
            kernel.assumptions.push(assumption.clone());
        }
    }
}

/// Adds help to the first error of all that does not compile.
fn advise(result: &mut Result<Vec<Lowered>, Failure>, help: &str) {
    let add = |errors: &mut [Diagnostic]| {
        if let Some(first) = errors.first_mut() {
            first.help.get_or_insert_with(|| help.to_owned());
        }
    };
    if let Err(Failure::Rejected(errors)) = result {
        add(errors);
    }
    for lowered in result.iter_mut().flatten() {
        match lowered {
            Lowered::Rejected { errors, .. } => add(errors),
            Lowered::Unsupported { reason, .. } => *reason += &format!("; {help}"),
            Lowered::Ready(_) | Lowered::Launched { .. } => {}
        }
    }
}

fn how_to_define(names: &[String]) -> String {
    let quoted = names.join("`, `");
    let settings = Vec::from_iter(names.iter().map(|name| format!("\"{name}=...\""))).join(", ");
    format!(
        "nothing defines `{quoted}`. Give the host's macros with -D, or in racefree.toml as \
         `define = [{settings}]`, and the files that it puts first as `join = [...]`"
    )
}

/// A file may have kernels in its text, and none that the preprocessor keeps.
fn why_no_kernel(text: &str) -> Failure {
    let mut tested = Vec::from_iter(tested_words(text).filter(|&word| word != "defined"));
    tested.sort_unstable();
    tested.dedup();
    if tested.is_empty() || !raw_strings::has_kernel(text) {
        return Failure::NoKernel;
    }
    let names = tested.join("`, `");
    Failure::LeftOut(Diagnostic::new("the preprocessor leaves out every kernel of the file").help(
        format!(
            "it tests `{names}`. Give the host's macros with -D, or in racefree.toml as \
             `define = [...]`"
        ),
    ))
}
