//! Launches that lie outside the unit: in a macro of a missing header, or in another file that
//! includes the same header.

use rustc_hash::FxHashSet;

use super::Recovery;
use super::jumps::missing_macros;
use super::losses::{Cause, Loss, Lost, Part};
use super::outline::{Outline, is_in_capitals};
use super::survey::Survey;
use crate::base::source::Span;
use crate::front::c_tokens::Kind;
use crate::front::clang::files::Files;
use crate::front::clang::invoke::Side;
use crate::ir::Assumption;

/// A macro with one of these in its name is taken to test or to print, and to do no more.
const DIAGNOSTIC: &str = "ASSERT CHECK DEBUG ENFORCE ERR EXPECT FAIL FATAL INFO LOG PRINT RAISE \
    RANGE REQUIRE THROW TRACE UNUSED VERIFY WARN";

/// A statement `NAME(...);` that was cut, since nothing defines the macro.
struct UnknownMacro<'a> {
    span: Span,
    /// Those that are one word.
    arguments: Vec<&'a str>,
}

impl Recovery {
    /// The statements `NAME(...);` and `NAME;` that were cut since nothing defines the macro, each
    /// with the number of its gap.
    fn uses_of_missing_macros<'a>(
        &self,
        files: &'a Files,
    ) -> impl Iterator<Item = (&Loss, Span, usize, Outline<'a>)> {
        self.losses.iter().filter_map(|loss| {
            let (&Lost::Code { part: Part::Statement, gap }, Some(span)) = (&loss.what, loss.span)
            else {
                return None;
            };
            let outline = Outline::new(files.sources.text(span));
            let is_undeclared = loss.errors().iter().any(|error| {
                error.kind.is_undeclared_name()
                    && error.span().is_some_and(|it| it.start == span.start)
            });
            let is_missing = is_undeclared
                && is_in_capitals(outline.text(0))
                && matches!(outline.text(1), "(" | ";")
                && !self.macros.is_defined(outline.text(0));
            is_missing.then_some((loss, span, gap, outline))
        })
    }

    /// The uses in host code of a missing macro that may do anything. One that is handed code or a
    /// kernel, as in `CALL(f(x))`, is taken to run that, and the words of the cut allow for it.
    fn unknown_macros<'a>(&self, files: &'a Files, kernels: &[&str]) -> Vec<UnknownMacro<'a>> {
        let mut found = Vec::new();
        for (loss, span, _, outline) in self.uses_of_missing_macros(files) {
            let (name, count) = (outline.text(0), outline.tokens.len());
            let is_handed_code = (2..count).any(|at| matches!(outline.text(at), "(" | "{"));
            if DIAGNOSTIC.split(' ').any(|word| name.contains(word))
                || (is_handed_code && !name.contains("LAUNCH"))
                || kernels.iter().any(|&kernel| loss.words.contains(kernel))
            {
                continue;
            }
            let is_whole = |&at: &usize| {
                outline.tokens[at].kind == Kind::Word && matches!(outline.text(at + 1), "," | ")")
            };
            let arguments = (2..count).filter(is_whole).map(|at| outline.text(at)).collect();
            found.push(UnknownMacro { span, arguments });
        }
        found
    }

    /// Such a macro may launch any of these kernels. It may also declare a variable that hides an
    /// outer one, so that the launches of its function were misread.
    pub fn effects_of_unknown_macros(&self, files: &Files, kernels: &[&str]) -> Vec<Loss> {
        let uses = self.unknown_macros(files, kernels);
        if uses.is_empty() {
            return Vec::new();
        }
        let survey = Survey::new(files, &self.macros);
        let mut misread = FxHashSet::default();
        for UnknownMacro { span, arguments } in uses {
            let holds = |it: Span| it.file == span.file && (it.start..it.end).contains(&span.start);
            if arguments.iter().any(|name| survey.is_outer_variable(name))
                && let Some(function) = survey.host_functions().find(|it| holds(it.span))
            {
                misread.extend(function.words(&survey.outlines[&span.file], &self.macros));
            }
        }
        if !misread.is_empty() {
            let named = misread.iter().map(String::as_str).collect();
            let callees = survey.unread_callees(&named, &[]);
            misread.extend(callees);
        }
        let all = kernels.iter().map(|&name| name.to_owned()).collect();
        let loss = |what, words| Loss { words, ..Loss::new(what, Side::Host, Cause::NotFound) };
        vec![loss(Lost::AffectedCode, all), loss(Lost::Configuration, misread)]
    }

    /// The numbers of the gaps that stand for a missing macro of the program's own, which may know the
    /// variables round it. One that checks a call of one of NVIDIA's libraries is taken not to.
    pub fn gaps_of_own_macros(&self, files: &Files) -> Vec<usize> {
        let mut found = Vec::new();
        for (_, _, gap, outline) in self.uses_of_missing_macros(files) {
            let checks_call =
                ["cu", "hip", "nccl"].iter().any(|it| outline.text(2).starts_with(it))
                    && outline.text(3) == "(";
            found.extend((!checks_call).then_some(gap));
        }
        if found.is_empty() || self.lacks_own_header(files) { found } else { Vec::new() }
    }

    /// The host's functions of which a missing header may hold an overload. A library's header has
    /// the usual helpers, and the function that it is named after.
    pub fn may_be_overloaded(&self, files: &Files) -> FxHashSet<String> {
        let missing = self.losses.missing_headers();
        if missing.is_empty() {
            return FxHashSet::default();
        }
        let (survey, lacks_own_header) =
            (Survey::new(files, &self.macros), self.lacks_own_header(files));
        let in_library = |name: &str| {
            ["abs", "clamp", "max", "min", "swap"].contains(&name)
                || missing.iter().any(|header| header.split(['/', '.']).any(|part| part == name))
        };
        let names = survey.host_functions().filter(|it| !it.is_member()).flat_map(|it| &it.names);
        names.filter(|name| lacks_own_header || in_library(name)).cloned().collect()
    }

    /// The missing macros and functions that host code runs as statements.
    pub fn trusted_names(&self, files: &Files) -> Option<Assumption> {
        let is_statement = |it: &&Loss| matches!(it.what, Lost::Code { part: Part::Statement, .. });
        let mut spans = self.losses.iter().filter(is_statement).filter_map(|it| it.span).peekable();
        spans.peek()?;
        let survey = Survey::new(files, &self.macros);
        let used = |span| missing_macros(&survey, &self.macros, files.sources.text(span));
        let mut names: Vec<String> = spans.flat_map(used).collect();
        names.sort();
        names.dedup();
        (!names.is_empty()).then_some(Assumption::MissingNames(names))
    }

    /// What other files with these words may launch or instantiate, directly or through this
    /// unit's functions.
    pub fn uses_by_other_files(&self, files: &Files, words: &FxHashSet<String>) -> Loss {
        // Their `main` is not this unit's.
        let own = words.iter().map(String::as_str).filter(|&word| word != "main");
        let mut words = self.macros.expand(own.collect());
        let named = words.iter().map(String::as_str).collect();
        let callees = Survey::new(files, &self.macros).unread_callees(&named, &[]);
        words.extend(callees);
        Loss { words, ..Loss::new(Lost::AffectedCode, Side::Host, Cause::NotFollowed) }
    }
}
