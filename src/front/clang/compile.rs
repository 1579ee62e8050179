//! Compiles a translation unit, working round what clang refuses for as long as that helps.

use std::path::PathBuf;

use indexmap::IndexSet;

use super::command::{Scratch, Side};
use super::files::{Files, absolute, included_name};
use super::messages::{self, Error, Messages, Position};
use super::prelude::{self, Extent, Needs};
use super::program;
use super::repair::Repairs;
use super::tokens::tokens;
use super::toolkit;
use crate::base::deadline::Deadline;
use crate::base::settings::Input;
use crate::base::source::{Diagnostic, FileId, SourceMap, Span};
use crate::front::Failure;
use crate::front::llvm::Language;

/// The most runs of clang for one side of a file.
const MAX_ROUNDS: usize = 16;

/// The most errors that a rejected file shows.
const MAX_ERRORS: usize = 20;

pub(super) struct Unit<'a> {
    pub language: Language,
    pub input: &'a Input,
    pub files: Files<'a>,
    pub needs: Needs,
    clang: PathBuf,
    scratch: Scratch,
    extent: Extent,
    pub repairs: Repairs,
    pub missing_headers: IndexSet<String>,
    /// Each `__global__` that survives preprocessing.
    pub kernel_marks: Vec<Span>,
    /// The errors that led to the first repair.
    pub first_errors: Vec<Diagnostic>,
}

fn no_scratch(error: std::io::Error) -> Failure {
    Failure::Environment(format!("cannot use the folder for temporary files: {error}"))
}

/// Clang stops at the first missing header, so all that may be missing get a stand-in at once.
fn write_headers(language: Language, files: &Files, scratch: &Scratch) -> std::io::Result<()> {
    let tested: Vec<&str> = files.ids().flat_map(|file| tested_headers(files.text(file))).collect();
    for name in &files.included {
        if prelude::replaces(language, name) {
            scratch.replace_header(name)?;
        } else if language == Language::Cuda
            && files.not_local.contains(name)
            && !tested.contains(&name.as_str())
        {
            scratch.stand_in_for(name)?;
        }
    }
    Ok(())
}

impl<'a> Unit<'a> {
    pub fn new(
        language: Language,
        main: FileId,
        sources: &'a mut SourceMap,
        input: &'a Input,
    ) -> Result<Self, Failure> {
        let clang = program::find(input)?;
        let folders: Vec<PathBuf> =
            input.include_dirs.iter().map(|folder| absolute(folder)).collect();
        let files = Files::scan(sources, main, &input.preludes, &folders, &|name| {
            prelude::replaces(language, name)
        });
        let mut needs = Needs::new(language, &files, input);
        if !toolkit::folders().is_empty() {
            needs.expect_libraries();
        }
        let scratch = Scratch::new().map_err(no_scratch)?;
        write_headers(language, &files, &scratch).map_err(no_scratch)?;
        Ok(Unit {
            repairs: Repairs::new(language, &files),
            extent: needs.first_extent(),
            language,
            input,
            files,
            needs,
            clang,
            scratch,
            missing_headers: IndexSet::new(),
            kernel_marks: Vec::new(),
            first_errors: Vec::new(),
        })
    }

    /// The LLVM IR of one side.
    pub fn compile(&mut self, side: Side, deadline: &Deadline) -> Result<String, Failure> {
        for _ in 0..MAX_ROUNDS {
            self.write_inputs().map_err(no_scratch)?;
            let main = self.files.path(self.files.main());
            let mut command =
                self.scratch.command(&self.clang, self.language, side, self.input, main);
            let (status, said) = program::run(&mut command, self.scratch.folder(), deadline)?;
            let messages = messages::read(&said);
            self.note(&messages);
            if status.success() {
                return self.scratch.output().map_err(|_| self.unusable("it wrote no LLVM IR"));
            }
            if messages.errors.iter().all(|error| error.position.is_none()) {
                return Err(self.failure_without_place(&messages, status.code() == Some(1)));
            }
            if !self.work_round(&messages) {
                break;
            }
        }
        Err(self.rejection())
    }

    /// The LLVM IR of the host's side, and the repairs that it took. Nothing here bears on the
    /// device's side.
    pub fn compile_host(&mut self, deadline: &Deadline) -> Option<(String, Repairs)> {
        let device =
            (self.repairs.clone(), self.missing_headers.clone(), self.kernel_marks.clone());
        let text = self.compile(Side::Host, deadline);
        let repairs = std::mem::replace(&mut self.repairs, device.0);
        (self.missing_headers, self.kernel_marks) = (device.1, device.2);
        Some((text.ok()?, repairs))
    }

    pub fn has_launches_to_read(&self) -> bool {
        let launches = ["<<<", "cudaLaunchKernel", "cudaLaunchCooperativeKernel"];
        self.language == Language::Cuda
            && launches.iter().any(|word| self.needs.mentions(word))
            && !self.input.launch.is_given()
    }

    pub fn may_hold_kernels(&self) -> bool {
        self.language == Language::OpenCl
            || (self.needs.mentions("__global__") && self.missing_headers.is_empty())
    }

    pub fn rejection(&self) -> Failure {
        Failure::Rejected(self.first_errors.iter().take(MAX_ERRORS).cloned().collect())
    }

    fn write_inputs(&self) -> std::io::Result<()> {
        self.scratch.write_prelude(&self.needs.prelude(self.extent, self.input))?;
        // A library's header may include the toolkit's own, which would declare the prelude's names
        // again.
        let folders = toolkit::folders().iter().filter(|_| self.language == Language::Cuda);
        let core = folders.flat_map(|folder| self.needs.replaced().map(|name| folder.join(name)));
        let core: Vec<PathBuf> = core.filter(|path| path.is_file()).collect();
        let blanks = core.iter().map(|path| (path.as_path(), String::new()));
        self.scratch.write_overlay(blanks.chain(self.files.ids().filter_map(|file| {
            let text = self.files.text(file);
            let edited = self.repairs.edits.get(&file).map(|edits| edits.apply(text));
            Some((
                self.files.path(file),
                edited.or_else(|| self.files.may_differ_from_disk(file).then(|| text.into()))?,
            ))
        })))
    }

    fn note(&mut self, messages: &Messages) {
        for header in self.scratch.headers_read() {
            self.files.read(&header);
        }
        self.missing_headers.extend(messages.missing_headers.iter().map(|&name| name.to_owned()));
        self.kernel_marks =
            messages.kernels.iter().filter_map(|&position| self.span(position)).collect();
    }

    fn unusable(&self, why: &str) -> Failure {
        Failure::Environment(format!(
            "{} cannot be used: {why}; racefree needs clang 14 to 22",
            self.clang.display()
        ))
    }

    /// Clang either refused its options, or crashed on the file.
    fn failure_without_place(&self, messages: &Messages, exited: bool) -> Failure {
        let crashed =
            messages.errors.iter().any(|error| error.text.contains("frontend command failed"));
        match messages.errors.first() {
            _ if crashed || !exited => {
                let start = self.files.span_at(self.files.main(), 0);
                Failure::Rejected(vec![Diagnostic::at(
                    start,
                    "clang crashed on this file, which may be past a limit",
                )])
            }
            Some(error) => self.unusable(error.text),
            None => self.unusable("it failed, and gave no reason"),
        }
    }

    /// Changes something that may get rid of the errors. False if there is nothing left to change.
    fn work_round(&mut self, messages: &Messages) -> bool {
        if std::mem::replace(&mut self.extent, Extent::Full) == Extent::Needed {
            return true;
        }
        if self.language == Language::Cuda {
            self.missing_headers.extend(
                messages.errors.iter().filter_map(Error::missing_header).map(str::to_owned),
            );
        }
        let errors: Vec<Diagnostic> =
            messages.errors.iter().map(|error| self.diagnostic(error)).collect();
        if self.first_errors.is_empty() {
            self.first_errors.clone_from(&errors);
        }
        self.repairs.cut(&self.files, &errors)
    }

    fn span(&self, position: Position) -> Option<Span> {
        self.span_in(self.files.find(position.path)?, position.line, position.column)
    }

    /// The token at a position in the repaired text.
    pub fn span_in(&self, file: FileId, line: u32, column: u32) -> Option<Span> {
        let source = self.files.sources.file(file);
        let (start, line) = source.line(line)?;
        let (start, column) = (start as usize, column.saturating_sub(1) as usize);
        let edits = self.repairs.edits.get(&file);
        let offset = edits
            .map_or(start + column, |edits| edits.original_offset(&source.text, start, column));
        Some(self.files.span_at(file, offset.min(start + line.len())))
    }

    /// An error outside the user's files is blamed on the code that instantiated or included it.
    fn diagnostic(&self, error: &Error) -> Diagnostic {
        let own = error.position.and_then(|position| self.span(position));
        let notes = error
            .notes
            .iter()
            .filter_map(|&(position, text)| Some((self.span(position)?, text.to_owned())));
        let mut labels: Vec<_> =
            own.map(|span| (span, String::new())).into_iter().chain(notes).take(4).collect();
        if labels.is_empty() {
            let includer = error.includers.iter().rev().find_map(|&position| self.span(position));
            labels.extend(
                includer.map(|span| (span, "in a header that is included here".to_owned())),
            );
        }
        let help = error.missing_header().map(|_| "name the header's folder with -I".to_owned());
        Diagnostic { message: error.text.to_owned(), labels, help }
    }
}

/// The headers whose absence a text asks about.
fn tested_headers(text: &str) -> impl Iterator<Item = &str> {
    let conditions = tokens(text)
        .filter_map(|token| token.directive())
        .flat_map(|(_, rest)| rest.split("__has_include").skip(1));
    conditions.filter_map(|operand| Some(included_name(operand.trim_start_matches([' ', '(']))?.0))
}
