//! Chooses how to compile a file that the build may not compile alone, or with no flags.
//!
//! A header is compiled through a file nearby that includes it, if there is one. So is a `.cu` file
//! that does not launch all its kernels. Where that leaves kernels unread, the other way is tried,
//! and then the macros of the makefile. A later attempt counts only if it reads more kernels.

use rustc_hash::FxHashSet;

use super::recovery::{self, Includers};
use super::search::{Search, macro_name};
use super::unit::Unit;
use super::{Selection, lower_unit};
use crate::base::deadline::Deadline;
use crate::base::settings::Input;
use crate::base::source::{FileId, SourceMap};
use crate::base::text::template_name;
use crate::front::c_tokens::{has_launch, tokens, words};
use crate::front::llvm::Language;
use crate::front::{Failure, Lowered, is_header};
use crate::ir::{Assumption, LaunchOrigin};

type Attempt = Result<Vec<Lowered>, Failure>;

struct Attempts<'a> {
    language: Language,
    file: FileId,
    joined: &'a [FileId],
    sources: &'a mut SourceMap,
    deadline: &'a Deadline,
    is_retry: bool,
}

pub(super) fn best(
    language: Language,
    file: FileId,
    joined: &[FileId],
    sources: &mut SourceMap,
    input: &Input,
    deadline: &Deadline,
) -> Attempt {
    let is_header = is_header(&sources.file(file).path);
    let is_alone_first = !is_header && has_launch(&sources.file(file).text);
    let mut includers = None;
    if !is_alone_first {
        includers = recovery::find_includers(file, sources, input);
    }
    let mut attempts = Attempts { language, file, joined, sources, deadline, is_retry: false };
    let mut best = attempts.through(includers.as_ref(), input);
    let mut is_included = includers.is_some();
    let mut alone = None;
    let lacks_launch = best.iter().flatten().any(has_no_launch);
    if is_alone_first && (may_improve(&best) || lacks_launch) {
        includers = recovery::find_includers(file, attempts.sources, input);
        if includers.is_some() {
            let through = attempts.through(includers.as_ref(), input);
            let (own, theirs) = (count(&best), count(&through));
            if has_stopped(&through) || theirs > own || (lacks_launch && theirs == own) {
                (alone, is_included) = (Some(std::mem::replace(&mut best, through)), true);
            }
        }
    } else if !is_header && includers.is_some() && may_improve(&best) && count(&best) == 0 {
        (best, is_included) = (better(best, attempts.through(None, input)), false);
    }
    if is_included && !is_header && has_conditional_code(&attempts.sources.file(file).text) {
        let alone = alone.unwrap_or_else(|| attempts.through(None, input));
        best = with_own_kernels(best, alone, file);
    }
    if language == Language::Cuda && may_improve(&best) {
        let macros = attempts.macros_of_build(input);
        if !macros.is_empty() {
            let input = Input { defines: [&input.defines[..], &macros].concat(), ..input.clone() };
            let mut other = attempts.through(includers.as_ref(), &input);
            for result in other.iter_mut().flatten() {
                if let Lowered::Ready(kernel) = result {
                    kernel.assumptions.push(Assumption::FoundMacros(macros.clone()));
                }
            }
            best = better(best, other);
        }
    }
    best
}

impl Attempts<'_> {
    fn through(&mut self, includers: Option<&Includers>, input: &Input) -> Attempt {
        let includer = includers.map(|it| it.nearest);
        let (text, mut launched) = (&self.sources.file(self.file).text, FxHashSet::default());
        if includer.is_some() && has_launch(text) && !text.contains("__global__") {
            launched.extend(words(text).map(str::to_owned));
        }
        let selection =
            Selection { input, joined: self.joined, header: includer.map(|_| self.file), launched };
        let mut unit =
            Unit::new(self.language, includer.unwrap_or(self.file), self.sources, input)?;
        let is_retry = std::mem::replace(&mut self.is_retry, true);
        lower_unit(&mut unit, &selection, includers, self.deadline, is_retry)
    }

    /// Those that the files mention, and on which the user's options are silent.
    fn macros_of_build(&self, input: &Input) -> Vec<String> {
        let mut macros = Search::new(&self.sources.file(self.file).path).macros();
        macros.retain(|definition| {
            let name = macro_name(definition);
            input.defines.iter().all(|it| macro_name(it) != name)
                && self.sources.files().iter().any(|file| words(&file.text).any(|it| it == name))
        });
        macros
    }
}

fn has_conditional_code(text: &str) -> bool {
    tokens(text).any(|it| it.directive().is_some_and(|it| it.name.starts_with("if")))
}

/// An includer's macros may switch off kernels and launches that the file has when it is compiled
/// alone. Those are added, as unknown if they do not compile without the includer.
fn with_own_kernels(included: Attempt, alone: Attempt, file: FileId) -> Attempt {
    if has_stopped(&alone) {
        return alone;
    }
    let mut all = included?;
    let names = |is_wanted: fn(&&Lowered) -> bool| -> FxHashSet<String> {
        all.iter().filter(is_wanted).map(|it| template_name(it.name()).to_owned()).collect()
    };
    let (listed, read) = (names(|_| true), names(|it| matches!(it, Lowered::Ready(_))));
    for result in alone.unwrap_or_default() {
        let name = template_name(result.name());
        let place = match &result {
            Lowered::Ready(_) if has_no_launch(&result) && read.contains(name) => continue,
            Lowered::Ready(_) | Lowered::Launched { .. } => {
                all.push(result);
                continue;
            }
            Lowered::Unsupported { span, .. } => Some(*span),
            Lowered::Rejected { errors, .. } => {
                errors.iter().flat_map(|it| &it.labels).map(|label| label.0).next()
            }
        };
        if let Some(span) = place.filter(|it| it.file == file && !listed.contains(name)) {
            let reason = "the file that includes this one switches the kernel off, and it does \
                          not compile without that file";
            let name = result.name().to_owned();
            all.push(Lowered::Unsupported { name, span, reason: reason.to_owned() });
        }
    }
    Ok(all)
}

fn has_no_launch(result: &Lowered) -> bool {
    matches!(result, Lowered::Ready(kernel) if kernel.launch == LaunchOrigin::Hardware)
}

/// How many kernels were read. One may have several results.
fn count(attempt: &Attempt) -> usize {
    let read = attempt.iter().flatten().filter_map(|result| match result {
        Lowered::Ready(kernel) => Some(&kernel.name),
        _ => None,
    });
    FxHashSet::from_iter(read).len()
}

/// A limit or a failure of the machine ends the whole file, so that neither can change the choice.
fn has_stopped(attempt: &Attempt) -> bool {
    matches!(attempt, Err(Failure::TimedOut | Failure::Environment(_) | Failure::OtherLanguage(_)))
}

fn may_improve(attempt: &Attempt) -> bool {
    let is_read = |result: &Lowered| matches!(result, Lowered::Ready(_));
    !has_stopped(attempt) && !attempt.as_ref().is_ok_and(|all| all.iter().all(is_read))
}

fn better(first: Attempt, second: Attempt) -> Attempt {
    if has_stopped(&second) || count(&second) > count(&first) { second } else { first }
}
