//! Compiles a translation unit, working round what clang refuses for as long as that helps.

use std::path::PathBuf;

use rustc_hash::FxHashSet;

use super::files::{Files, absolute, certain_includes, tested_headers};
use super::instances;
use super::invoke::{self, Clang, ErrorKind, Job, Outcome, Overlaid, Position, Side, toolkit};
use super::prelude::hip::is_its_header;
use super::prelude::{self, Extent, Needs};
use super::recovery::{CompileError, Losses, Recovery};
use super::wording;
use crate::base::deadline::Deadline;
use crate::base::settings::Input;
use crate::base::source::{Diagnostic, FileId, SourceMap, Span};
use crate::front::c_tokens::words;
use crate::front::llvm::{Language, names};
use crate::front::{Failure, hip};
use crate::ir::Assumption;

/// The most runs of clang for one side of a file.
const MAX_ROUNDS: usize = 24;

/// The most places that one error shows.
const MAX_LABELS: usize = 4;

/// Parts of the words with which host code launches a kernel.
const LAUNCH_WORDS: [&str; 3] = ["<<<", "Launch", "KernelNode"];

/// Parts of the names of the functions that hand out or launch a kernel by a handle.
const NAMELESS_WORDS: [&str; 11] = [
    "KernelNodeGetParams",
    "GraphNodeGetParams",
    "cuGraphAdd",
    "cuGraphExec",
    "cuGraphKernel",
    "cuLaunchKernel",
    "cuLaunchCooperative",
    "cuLaunchGrid",
    "cudaLibrary",
    "ModuleLaunch",
    "hipLibrary",
];

pub(super) struct Unit<'a> {
    pub language: Language,
    pub input: &'a Input,
    pub files: Files<'a>,
    needs: Needs,
    extent: Extent,
    clang: Clang,
    /// What the unit takes from the standard library, once a missing header seems to have given it.
    standard_headers: Option<String>,
    /// Those that the user names and the unit may have.
    instances: Vec<&'a str>,
    /// Those of them that clang refused, with its error.
    pub refused_instances: Vec<(&'a str, String)>,
}

/// One side of a unit, as clang accepted it.
pub(super) struct Compiled {
    pub ir: String,
    /// What it took.
    pub recovery: Recovery,
    /// Each `__global__` that survives preprocessing.
    pub kernels: Vec<Span>,
    /// The names that are declared with no type.
    pub untyped: Vec<Span>,
    /// The missing headers that are included after a `__global__`.
    pub late_headers: Vec<String>,
    /// What it took the compiler, the device and the system to have, where the unit asks.
    pub platform: Option<Assumption>,
    /// The errors that led to the first repair.
    pub first_errors: Vec<CompileError>,
}

impl<'a> Unit<'a> {
    pub fn new(
        language: Language,
        main: FileId,
        sources: &'a mut SourceMap,
        input: &'a Input,
    ) -> Result<Self, Failure> {
        let clang = Clang::find(input)?;
        let folders: Vec<PathBuf> = input.include_dirs.iter().map(|it| absolute(it)).collect();
        let is_replaced = |name: &str| prelude::replaces(language, name);
        let mut files = Files::scan(sources, main, &input.preludes, &folders, &is_replaced);
        if language == Language::Cuda {
            files.search(&folders, &is_replaced);
        }
        let mut needs = Needs::new(language, &files, input);
        if !toolkit::folders().is_empty() {
            needs.expect_libraries();
        }
        let is_cuda = language == Language::Cuda;
        let unit = Unit {
            extent: needs.first_extent(),
            instances: if is_cuda { instances::of_unit(input, &files) } else { Vec::new() },
            refused_instances: Vec::new(),
            standard_headers: None,
            language,
            input,
            files,
            needs,
            clang,
        };
        if unit.may_turn_out_hip() && certain_includes(unit.files.text(main)).any(is_its_header) {
            return Err(Failure::OtherLanguage(hip::LANGUAGE));
        }
        unit.supply_headers()?;
        Ok(unit)
    }

    /// Clang stops at the first missing header, so all that may be missing get a stand-in at once.
    fn supply_headers(&self) -> Result<(), Failure> {
        let files = &self.files;
        let tested: Vec<&str> = files.ids().flat_map(|it| tested_headers(files.text(it))).collect();
        for name in tested.iter().filter(|name| prelude::replaces(self.language, name)) {
            self.replace_header(name)?;
        }
        for name in &files.included {
            if prelude::replaces(self.language, name) {
                self.replace_header(name)?;
            } else if self.language == Language::Cuda
                && files.not_local.contains(name)
                && !tested.contains(&name.as_str())
            {
                self.clang.stand_in_for(name, files.found(name).map(|file| files.path(file)))?;
            }
        }
        Ok(())
    }

    /// The prelude declares what a header of the toolkit would, so its stand-in is empty.
    fn replace_header(&self, name: &str) -> Result<(), Failure> {
        if !self.input.is_hip && prelude::is_of_hip(name) {
            return self.clang.hide_header(name);
        }
        if !prelude::torch::replaces(name) {
            return self.clang.replace_header(name, "");
        }
        self.clang.replace_header(name, &self.needs.torch_header(name, &self.files))
    }

    /// After a failure, it first tries the whole prelude, and only then adds to `recovery`.
    pub fn compile(
        &mut self,
        side: Side,
        mut recovery: Recovery,
        deadline: &Deadline,
    ) -> Result<Compiled, Failure> {
        let mut first_errors = Vec::new();
        for _ in 0..MAX_ROUNDS {
            let run = self.clang.run(&self.job(side, &recovery), deadline)?;
            // Only the preprocessor can tell which side of an `#ifdef USE_HIP` counts.
            let not_found = run.messages.errors.iter().filter_map(|error| match &error.kind {
                ErrorKind::HeaderNotFound(name) => Some(name),
                _ => None,
            });
            let mut absent = run.messages.stand_ins.iter().chain(not_found);
            if self.may_turn_out_hip() && absent.any(|it| is_its_header(it)) {
                return Err(Failure::OtherLanguage(hip::LANGUAGE));
            }
            for header in &run.headers {
                self.files.read(header);
            }
            for name in &run.messages.stand_ins {
                recovery.note_missing_header(&self.files, name, side);
            }
            match run.outcome {
                Outcome::Compiled(_) if recovery.cut_exposed(&self.files, side) => continue,
                Outcome::Compiled(ir) => {
                    let [kernels, untyped] = [&run.messages.kernels, &run.messages.untyped]
                        .map(|all| all.iter().filter_map(|it| self.span(&recovery, it)).collect());
                    let late_headers = run.messages.late_stand_ins;
                    let platform = recovery.tested_platform(&self.files, &run.messages.affirmed);
                    return Ok(Compiled {
                        ir,
                        recovery,
                        kernels,
                        untyped,
                        late_headers,
                        platform,
                        first_errors,
                    });
                }
                Outcome::Crashed => {
                    return Err(wording::crash(self.files.span_at(self.files.main(), 0)));
                }
                Outcome::Refused => {}
            }
            if self.extent == Extent::Needed {
                self.extent = Extent::Full;
                continue;
            }
            if self.drop_instances(&recovery, side, &run.messages.errors) {
                continue;
            }
            let errors = run.messages.errors.iter();
            let errors: Vec<_> = errors.map(|error| self.place(&recovery, error)).collect();
            if side == Side::Device && self.add_standard_headers(&recovery, &errors) {
                continue;
            }
            if first_errors.is_empty() {
                first_errors.clone_from(&errors);
            }
            if !recovery.repair(&self.files, &errors, side) {
                break;
            }
        }
        Err(wording::rejected_file(&first_errors))
    }

    fn may_turn_out_hip(&self) -> bool {
        self.language == Language::Cuda && !self.input.is_hip && self.input.language.is_none()
    }

    /// A missing header is taken to include the standard headers that the unit turns out to need.
    /// They are added for libc++ too, whose headers include fewer others than libstdc++'s do.
    /// False if that is no cure for any of these errors.
    fn add_standard_headers(&mut self, recovery: &Recovery, errors: &[CompileError]) -> bool {
        let is_of_standard = |error: &CompileError| {
            let mut spans = error.diagnostic.labels.iter().map(|&(span, _)| span);
            error.kind.is_undeclared_name()
                && spans.any(|span| {
                    let before = &self.files.text(span.file)[..span.start as usize];
                    self.files.sources.text(span) == "std" || before.ends_with("std::")
                })
        };
        let is_cure = self.standard_headers.is_none()
            && (self.clang.has_libcxx() || !recovery.losses().missing_headers().is_empty())
            && errors.iter().any(is_of_standard);
        if is_cure {
            self.standard_headers = Some(prelude::standard_headers(&self.files));
        }
        is_cure
    }

    /// Sets aside the named instances whose own lines have errors. False if there are none.
    fn drop_instances(
        &mut self,
        recovery: &Recovery,
        side: Side,
        errors: &[invoke::Error],
    ) -> bool {
        if self.instances.is_empty() {
            return false;
        }
        let (job, main) = (self.job(side, recovery), self.files.path(self.files.main()));
        let text = job.overlay.iter().find(|it| it.path == main).map_or("", |it| &it.text);
        let mut refused = Vec::new();
        for error in errors {
            let position = error.position.as_ref().filter(|it| it.path == main);
            let line = position.and_then(|it| text.lines().nth((it.line as usize).checked_sub(1)?));
            let instance = line.and_then(instances::number).and_then(|it| self.instances.get(it));
            refused.extend(instance.map(|&it| (it, error.text.clone())));
        }
        refused.dedup_by_key(|(instance, _)| *instance);
        self.instances.retain(|it| refused.iter().all(|(instance, _)| instance != it));
        self.refused_instances.extend_from_slice(&refused);
        !refused.is_empty()
    }

    /// What follows the main file.
    fn epilogue(&self, recovery: &Recovery) -> String {
        let kernels = match self.instances.is_empty() {
            true => Vec::new(),
            false => recovery.kernels_in_text(&self.files),
        };
        let kernels: Vec<&str> =
            kernels.into_iter().map(|it| self.files.sources.text(it)).collect();
        recovery.probes(&self.files) + &instances::lines(&self.instances, &kernels)
    }

    pub fn has_torch(&self) -> bool {
        self.language == Language::Cuda && self.needs.has_torch()
    }

    /// All that clang refuses on the device's side, with nothing cut.
    pub fn errors(&self, deadline: &Deadline) -> Result<Vec<invoke::Error>, Failure> {
        let recovery = Recovery::new(self.language, &self.files, self.input);
        Ok(self.clang.run(&self.job(Side::Device, &recovery), deadline)?.messages.errors)
    }

    /// Whether the host code is worth reading for these kernels. Any second mention of one may be
    /// a launch, as through a macro of a missing header.
    pub fn may_launch(&self, kernels: &[String]) -> bool {
        if self.language != Language::Cuda || kernels.is_empty() {
            return false;
        }
        if LAUNCH_WORDS.iter().any(|part| self.needs.mentions_part(part)) {
            return true;
        }
        if self.input.launch.is_complete() {
            return false;
        }
        let (kernels, mut seen): (FxHashSet<&str>, _) =
            (kernels.iter().map(|name| names::unqualified(name)).collect(), FxHashSet::default());
        let all_words = self.files.ids().flat_map(|file| words(self.files.text(file)));
        all_words.filter(|word| kernels.contains(word)).any(|word| !seen.insert(word))
    }

    /// What is assumed of the compiler and the device, where the unit asks what they are.
    pub fn tested_target(&self) -> Vec<Assumption> {
        self.needs.tested_target(self.input)
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.needs.mentions(word)
    }

    pub fn asks_if_trivial(&self) -> bool {
        ["is_trivial", "is_pod"].iter().any(|it| self.needs.mentions_part(it))
    }

    /// Whether it can come by a kernel without naming it: from a graph's node, or from the driver.
    /// Every other way to launch starts from the kernel's name, which the reader of host code traces.
    pub fn may_launch_unnamed(&self, recovery: &Recovery) -> bool {
        let is_nameless = |word: &String| NAMELESS_WORDS.iter().any(|part| word.contains(part));
        self.language == Language::Cuda
            && NAMELESS_WORDS.iter().any(|it| self.needs.mentions_part(it))
            && recovery.words_in_use(&self.files).iter().any(is_nameless)
    }

    pub fn may_hold_kernels(&self, losses: &Losses) -> bool {
        self.language == Language::OpenCl
            || (self.needs.mentions("__global__") && losses.missing_headers().is_empty())
    }

    fn job(&self, side: Side, recovery: &Recovery) -> Job<'_> {
        let mut overlay = Vec::new();
        if self.language == Language::Cuda {
            // A library's header may include the toolkit's own, which would declare the prelude's
            // names again.
            for folder in toolkit::folders() {
                let paths = self.needs.replaced().map(|name| folder.join(name));
                let present = paths.filter(|path| path.is_file());
                overlay.extend(present.map(|path| Overlaid { path, text: String::new() }));
            }
        }
        for file in self.files.ids() {
            let is_main = file == self.files.main();
            let probes = if is_main { self.epilogue(recovery) } else { String::new() };
            let text = match recovery.edited_text(&self.files, file) {
                Some(edited) => edited,
                None if self.files.may_differ_from_disk(file) || !probes.is_empty() => {
                    self.files.text(file).to_owned()
                }
                None => continue,
            };
            overlay.push(Overlaid { path: self.files.path(file).to_owned(), text: text + &probes });
        }
        Job {
            language: self.language,
            side,
            input: self.input,
            main: self.files.path(self.files.main()),
            has_long_double: self.needs.has_long_double,
            prelude: self.needs.prelude(self.extent, self.input)
                + self.standard_headers.as_deref().unwrap_or(""),
            overlay,
        }
    }

    fn span(&self, recovery: &Recovery, position: &Position) -> Option<Span> {
        let file = self.files.find(&position.path)?;
        recovery.original_span(&self.files, file, position.line, position.column)
    }

    /// An error outside the user's files is blamed on the code that instantiated or included it.
    fn place(&self, recovery: &Recovery, error: &invoke::Error) -> CompileError {
        let span = |position| self.span(recovery, position);
        let mut diagnostic = Diagnostic::new(&error.text);
        if let Some(own) = error.position.as_ref().and_then(span) {
            diagnostic = diagnostic.label(own, "");
        }
        for note in &error.notes {
            if diagnostic.labels.len() < MAX_LABELS
                && let Some(span) = span(&note.position)
            {
                diagnostic = diagnostic.label(span, &note.text);
            }
        }
        if diagnostic.labels.is_empty()
            && let Some(includer) = error.includers.iter().rev().find_map(span)
        {
            diagnostic = diagnostic.label(includer, "in a header that is included here");
        }
        if matches!(error.kind, ErrorKind::HeaderNotFound(_)) {
            diagnostic = diagnostic.help("name the header's folder with -I");
        }
        let mut kind = error.full_kind();
        if kind == ErrorKind::InitialisedShared
            && let Some((span, _)) = diagnostic.labels.first()
            && let rest = &self.files.text(span.file)[span.start as usize..]
            && rest.split(';').next().is_some_and(|it| !it.contains(['=', '{', '(']))
        {
            kind = ErrorKind::BeyondClang;
        }
        CompileError { kind, diagnostic }
    }
}
