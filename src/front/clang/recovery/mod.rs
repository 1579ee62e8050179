//! Gets a file through clang although parts of it do not compile, and says what that lost.
//!
//! Real files need headers that the machine lacks, and one error anywhere makes clang print no code
//! at all. So we cut out the smallest piece of text round each error, and compile again:
//!
//! ```text
//! void run(Handle h, int *a) {          void run(__racefree_any h, int *a) {
//!   if (start(h) != OK) fail();   -->     if (__racefree_gap(0)) __racefree_gap(1);
//!   k<<<2, 64>>>(a);                      k<<<2, 64>>>(a);
//! }                                     }
//! ```
//!
//! Executable code gives way to a *gap*: a numbered call, which shows in the LLVM IR. A kernel that
//! can reach a gap is never checked, and the reader of host code takes a gap to change whatever the
//! lost text named. A declaration is blanked, which makes errors of its uses in turn.
//!
//! # How far this can be trusted
//!
//! All of this folder guesses: it finds declarations and statements by their brackets, and knows
//! macros only as bags of words. Clang judges each guess, but only in that the rest must compile.
//! It cannot tell whether the rest still *means* what it did. A blanked overload may leave a call
//! to another one, so [`survey`] looks for such uses, and they are cut as well.
//!
//! So nothing leaves this folder but edited text, positions, and [`Losses`], which has one record
//! for each thing that was not read. The rest of the front end decides from those records what can
//! still be checked, and what a report must disclose.

mod conditionals;
mod cuts;
mod decided;
mod declared;
mod dialect;
mod edits;
mod elsewhere;
mod ids;
mod includer;
mod jumps;
mod losses;
mod macros;
mod openmp;
mod outline;
mod platform;
mod salvage;
mod signatures;
mod statements;
mod survey;
#[cfg(test)]
mod tests;
mod variables;

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};

use super::files::Files;
use super::invoke::{ErrorKind, Side};
use super::prelude;
use crate::base::settings::Input;
use crate::base::source::{Diagnostic, FileId, Span};
use crate::front::c_tokens::{Kind, tokens, words};
use crate::front::llvm::{Language, names};
use cuts::{ANY_TYPE, Cut, Cutter};
use edits::Edits;
use jumps::Jumps;
use losses::Part;
use macros::Macros;
use outline::Outline;
use salvage::{Instance, Salvaged};
use survey::{Exposed, Role, Survey};

pub(super) use includer::{Includers, find as find_includers};
pub(crate) use includer::{includers_of_source, nearest_includer};
pub(super) use losses::{Cause, CompileError, Loss, Losses, Lost};
pub(super) use signatures::macros_taken_for_functions;
pub(crate) use statements::Statements;
pub(super) use variables::HostMentions;

/// The edits to a unit's files so far, and what they lost.
#[derive(Clone, Debug)]
pub(super) struct Recovery {
    language: Language,
    is_hip: bool,
    macros: Rc<Macros>,
    edits: FxHashMap<FileId, Edits>,
    losses: Losses,
    /// For how many of the losses it is known that they expose nothing.
    surveyed: usize,
    salvaged: Vec<Salvaged>,
}

/// How the names of some well-known libraries' headers start.
const LIBRARIES: &str = "ATen/ CL/ Eigen/ GL/ GLFW/ Python.h SDL absl/ benchmark/ boost/ c10/ cblas \
    cub/ cublas cuda.h cuda/ cudaEGL cudaGL cudaProfiler cudaTypedefs cuda_awbarrier cuda_bf16 \
    cuda_device_runtime_api cuda_egl_interop cuda_fp cuda_gl_interop cuda_occupancy cuda_pipeline \
    cuda_profiler_api cuda_runtime cuda_surface_types cuda_texture_types cudnn cufft cufile curand \
    cusolver cusparse cute/ cutensor cutlass/ fftw fmt/ gflags/ glm/ glog/ gtest/ hdf5 \
    hip/ hipblas hipcub/ hipfft hiprand hipsolver hipsparse rccl rocblas rocprim/ rocrand rocwmma/ \
    jpeglib mkl mpi.h nccl nlohmann/ npp numpy/ nv/ nvJitLink nvToolsExt nvbench/ nvcomp nvcuvid nvfunctional \
    nvjpeg nvml nvrtc nvshmem nvtx3/ omp.h opencv png.h pybind11/ spdlog/ tensorflow/ thrust/ torch/ \
    windows.h zlib.h";

/// Whether a header may be the program's own. A library's does not configure the program, launch
/// its kernels or call its functions by name.
pub(super) fn is_own_header(files: &Files, name: &str) -> bool {
    !is_of_library(name, files.is_quoted(name))
}

pub(super) fn is_of_library(name: &str, is_quoted: bool) -> bool {
    // Programs have folders named `cuda` too. The headers in libcu++'s have no extension.
    let may_be_own = !name.contains('/') || (name.starts_with("cuda/") && name.contains('.'));
    LIBRARIES.split(' ').any(|start| name.starts_with(start)) && !(is_quoted && may_be_own)
}

/// Whether a demangled name has the type that stands for a lost one among its template arguments.
pub(super) fn is_for_lost_type(name: &str) -> bool {
    name.split_once('<').is_some_and(|(_, arguments)| arguments.contains(ANY_TYPE))
        && !name.starts_with(ANY_TYPE)
}

impl Recovery {
    pub fn new(language: Language, files: &Files, input: &Input) -> Self {
        let (macros, is_hip) =
            (Rc::new(Macros::new(language, files, &input.defines)), input.is_hip);
        let mut edits = FxHashMap::default();
        for file in files.ids().filter(|_| language == Language::Cuda) {
            let mut own = if is_hip {
                dialect::pose_as_hipcc(files, file)
            } else {
                dialect::pose_as_nvcc(files, file).unwrap_or_default()
            };
            openmp::respell(files.text(file), &mut own);
            if !dialect::is_library(files, file) {
                ids::respell(files.text(file), &macros, &mut own);
            }
            edits.extend((!own.is_empty()).then_some((file, own)));
        }
        let (losses, salvaged) = Default::default();
        Recovery { language, is_hip, macros, edits, losses, surveyed: 0, salvaged }
    }

    pub fn losses(&self) -> &Losses {
        &self.losses
    }

    /// `None` if clang may read the file as it is.
    pub fn edited_text(&self, files: &Files, file: FileId) -> Option<String> {
        Some(self.edits.get(&file)?.apply(files.text(file)))
    }

    /// The token of the user's text that is at a position in the edited text.
    pub fn original_span(
        &self,
        files: &Files,
        file: FileId,
        line: u32,
        column: u32,
    ) -> Option<Span> {
        let source = files.sources.file(file);
        let Some((start, line)) = source.line(line) else {
            // It is in the probes that follow the text.
            let (last, _) = source.text.trim_end().char_indices().next_back()?;
            return Some(files.span_at(file, last));
        };
        let (start, column) = (start as usize, column.saturating_sub(1) as usize);
        let offset = match self.edits.get(&file) {
            Some(edits) => edits.original_offset(&source.text, start, column),
            None => start + column,
        };
        Some(files.span_at(file, offset.min(start + line.len())))
    }

    pub fn note_missing_header(&mut self, files: &Files, name: &str, side: Side) {
        let what = Lost::Header { name: name.to_owned() };
        if self.losses.iter().all(|loss| loss.what != what) {
            let why = match files.rivals(name) {
                [] => Cause::NotFound,
                rivals => Cause::Ambiguous(rivals.to_vec()),
            };
            self.losses.push(Loss::new(what, side, why));
        }
    }

    /// Respells or cuts out the code at each error. False if there is nothing left to change.
    pub fn repair(&mut self, files: &Files, errors: &[CompileError], side: Side) -> bool {
        if self.give_up_instances(errors) {
            return true;
        }
        let (mut outlines, mut has_respelt) = (FxHashMap::default(), false);
        let mut cuts: IndexMap<Cut, Vec<CompileError>> = IndexMap::new();
        for error in errors {
            if let (Language::Cuda, ErrorKind::HeaderNotFound(name)) = (self.language, &error.kind)
            {
                self.note_missing_header(files, name, side);
            }
            let Some(Span { file, start, .. }) = error.span() else { continue };
            let (text, offset) = (files.text(file), start as usize);
            let edits = self.edits.entry(file).or_default();
            if dialect::respell(&error.kind, text, offset, edits) {
                has_respelt = true;
                continue;
            }
            let outline = outlines.entry(file).or_insert_with(|| Outline::new(text));
            let cutter = Cutter { language: self.language, macros: &self.macros, file, outline };
            let choices = cutter.choices(text, offset, &error.kind);
            if let Some(cut) = choices.into_iter().find(|cut| !edits.covers(&cut.bytes())) {
                let mut error = error.clone();
                if cutter.starts_with_unknown_macro(&cut) {
                    // Whatever clang makes of it, the cause is that name.
                    error.kind = ErrorKind::Undeclared;
                }
                cuts.entry(cut).or_default().push(error);
            }
        }
        if has_respelt {
            // The other errors may follow from one that is now cured.
            return true;
        }
        if cuts.keys().any(Cut::is_stray_macro) {
            // Clang skips the declaration after it, and the other errors may follow from that.
            cuts.retain(|cut, _| cut.is_stray_macro());
        }
        let has_changed = !cuts.is_empty();
        self.apply_all(files, cuts, side);
        has_changed
    }

    /// Puts a plain gap where an instance that was kept has an error. False if none has.
    fn give_up_instances(&mut self, errors: &[CompileError]) -> bool {
        let fails = |it: &mut Salvaged| {
            errors.iter().filter_map(CompileError::span).any(|error| survey::holds(it.span, error))
        };
        let failed: Vec<Salvaged> = self.salvaged.extract_if(.., fails).collect();
        for Salvaged { span, plain } in &failed {
            let bytes = span.start as usize..span.end as usize;
            self.edits.entry(span.file).or_default().replace(bytes, plain.clone());
            self.losses.lose_kept_instance(*span);
        }
        !failed.is_empty()
    }

    /// Cuts the code that compiles only because a namesake has taken the place of a declaration
    /// that was cut. False if there is none.
    pub fn cut_exposed(&mut self, files: &Files, side: Side) -> bool {
        let mut new: Vec<&Loss> = self.losses.iter().skip(self.surveyed).collect();
        self.surveyed += new.len();
        new.retain(|loss| loss.what.may_expose());
        if new.is_empty() {
            return false;
        }
        let macros = Rc::clone(&self.macros);
        let (survey, mut exposed) = (Survey::new(files, &macros), Vec::new());
        for (loss, span) in new.into_iter().filter_map(|loss| Some((loss, loss.span?))) {
            exposed.extend(match loss.what {
                Lost::HostType => survey.exposed_by_type(span),
                _ => survey.exposed_by_cut(span),
            });
        }
        let mut cuts: IndexMap<Cut, Vec<CompileError>> = IndexMap::new();
        for Exposed { name, span, role } in exposed {
            let (file, bytes) = (span.file, span.start as usize..span.end as usize);
            if self.edits.get(&file).is_some_and(|edits| edits.covers(&bytes)) {
                continue;
            }
            let outline = &survey.outlines[&file];
            let cutter = Cutter { language: self.language, macros: &macros, file, outline };
            let mut choices = cutter.choices(files.text(file), bytes.start, &ErrorKind::Exposed);
            let cut =
                if role == Role::Namesake { choices.pop() } else { choices.into_iter().next() };
            let message = format!("`{name}` may mean a declaration that does not compile");
            let diagnostic = Diagnostic::at(span, message);
            if let Some(cut) = cut {
                let error = CompileError { kind: ErrorKind::Exposed, diagnostic };
                cuts.entry(cut).or_default().push(error);
            }
        }
        let has_changed = !cuts.is_empty();
        self.apply_all(files, cuts, side);
        has_changed
    }

    /// Has clang print the functions that lost code names, even if nothing else calls them.
    pub fn keep_callees(&mut self, files: &Files) {
        let named = self.losses.gaps().all_words;
        if named.is_empty() {
            return;
        }
        for keyword in Survey::new(files, &self.macros).linkage_of(&named) {
            let edits = self.edits.entry(keyword.file).or_default();
            let bytes = keyword.start as usize..keyword.end as usize;
            if !edits.covers(&bytes) {
                let kept = format!("__attribute__((used)) {}", files.sources.text(keyword));
                edits.replace(bytes, kept);
            }
        }
    }

    /// The host code that the losses may bear on, though it compiles. `with_code` has a place in
    /// each function of the host's module.
    pub fn affected_host_code(&self, files: &Files, with_code: &[Span]) -> Vec<Loss> {
        let (lost, mut found) = (self.losses.gaps().all_words, Vec::new());
        let (missing, lacks_own_header) =
            (self.losses.missing_headers(), self.lacks_own_header(files));
        let may_test_calls = files.ids().any(|file| files.text(file).contains("decltype"));
        if lost.is_empty() && missing.is_empty() && !lacks_own_header && !may_test_calls {
            return found;
        }
        let survey = Survey::new(files, &self.macros);
        if !lost.is_empty() {
            let words = survey.unread_callees(&lost, with_code);
            found.push(Loss {
                words,
                ..Loss::new(Lost::AffectedCode, Side::Host, Cause::NotFollowed)
            });
        }
        let mut open = conditionals::open(files, &self.macros);
        open.retain(|it| it.may_configure() && (lacks_own_header || it.tests_one_of(&missing)));
        let cut: Vec<Span> = self.losses.iter().filter_map(|loss| loss.span).collect();
        let mut words = survey.decided_by(&open);
        words.extend(survey.decided_by_overloads(&cut, |name| {
            (!missing.is_empty() || name.starts_with("cu") || name.starts_with("hip"))
                && !prelude::names(name)
        }));
        if !words.is_empty() {
            // All its callees count, since they may have been given the wrong values.
            words.extend(survey.unread_callees(&words.iter().map(String::as_str).collect(), &[]));
            found.push(Loss {
                words,
                ..Loss::new(Lost::Configuration, Side::Host, Cause::NotFound)
            });
        }
        found
    }

    /// A template's instance for the type that stands for a lost one is not the real instance. So
    /// its launches may be misread, and it may lack some. `symbols` are those of the host's functions.
    pub fn misread_instances<'a>(
        &self,
        files: &Files,
        symbols: impl Iterator<Item = &'a str>,
    ) -> Option<Loss> {
        let instances: Vec<String> = symbols
            .filter(|symbol| symbol.contains(ANY_TYPE))
            .map(names::demangle)
            .filter(|name| is_for_lost_type(name))
            .collect();
        if instances.is_empty() {
            return None;
        }
        let templates = instances.iter().flat_map(|name| words(name)).collect();
        let words = Survey::new(files, &self.macros).unread_callees(&templates, &[]);
        Some(Loss { words, ..Loss::new(Lost::Configuration, Side::Host, Cause::NotFound) })
    }

    fn lacks_own_header(&self, files: &Files) -> bool {
        let mut missing = self.losses.missing_headers();
        missing.extend(self.losses.refused_headers());
        missing.iter().any(|name| is_own_header(files, name))
    }

    /// Whether host code may have called a function or a macro of a missing header of its own.
    pub fn may_call_missing_header(&self, files: &Files) -> bool {
        let lacks_a_name = |loss: &Loss| {
            matches!(loss.what, Lost::Code { part, .. } if part != Part::Body)
                && loss.errors().iter().any(|error| error.kind.is_undeclared_name())
        };
        self.losses.iter().any(lacks_a_name) && self.lacks_own_header(files)
    }

    /// The same for a function or a class, whose code in another file may call this one's.
    pub fn may_call_other_files(&self, files: &Files) -> bool {
        let lacks_code = |error: &CompileError| {
            let name = error.span().map(|span| files.sources.text(span));
            error.kind.is_undeclared_name() && !name.is_some_and(outline::is_in_capitals)
        };
        self.losses.iter().flat_map(Loss::errors).any(lacks_code) && self.lacks_own_header(files)
    }

    /// The macros that the user's files test, and that nothing defines but a default.
    pub fn undefined_macros(&self, files: &Files) -> Vec<String> {
        let open = conditionals::open(files, &self.macros).into_iter();
        let names: IndexSet<String> =
            open.flat_map(|it| [it.undefined, it.defaults].concat()).collect();
        names.into_iter().collect()
    }

    /// The words of the code, and of the macros that it uses. A macro that nothing uses, as in a
    /// header that renames the runtime's functions for another platform, does nothing.
    pub fn words_in_use(&self, files: &Files) -> FxHashSet<String> {
        let all = files.ids().flat_map(|file| tokens(files.text(file)));
        let pieces = all.filter(|token| matches!(token.kind, Kind::Word | Kind::Number));
        self.macros.expand(pieces.map(|token| token.text).collect())
    }

    /// The name of each kernel in the text, even if the preprocessor leaves it out.
    pub fn kernels_in_text(&self, files: &Files) -> Vec<Span> {
        Survey::new(files, &self.macros).kernels()
    }

    fn apply_all(&mut self, files: &Files, mut cuts: IndexMap<Cut, Vec<CompileError>>, side: Side) {
        // A cut overrides those that it holds.
        cuts.sort_by_key(|cut, _| cut.bytes().len());
        let macros = Rc::clone(&self.macros);
        let survey = cuts.keys().any(Cut::is_statement).then(|| Survey::new(files, &macros));
        for (cut, errors) in cuts {
            let jumps = match survey.as_ref().filter(|_| cut.is_statement()) {
                Some(survey) => jumps::of(survey, &macros, cut.span, files.sources.text(cut.span)),
                None => Jumps::NONE,
            };
            let survey = survey.as_ref().filter(|_| cut.is_statement());
            let instance =
                survey.and_then(|it| salvage::instance(it, files.sources.text(cut.span)));
            self.apply(files, cut, &jumps, instance, errors, side);
        }
    }

    fn apply(
        &mut self,
        files: &Files,
        cut: Cut,
        jumps: &Jumps,
        instance: Option<Instance>,
        errors: Vec<CompileError>,
        side: Side,
    ) {
        let (span, text, gap) = (cut.span, files.sources.text(cut.span), self.losses.next_gap());
        // A cut overrides those that it holds.
        for inner in self.salvaged.extract_if(.., |it| survey::holds(span, it.span)) {
            self.losses.lose_kept_instance(inner.span);
        }
        let mut replacement = cut.replacement(text, gap, None, jumps, &self.macros);
        if let Some(Instance { text: instance, .. }) = &instance {
            let keeping = cut.replacement(text, gap, Some(instance), jumps, &self.macros);
            self.salvaged
                .push(Salvaged { span, plain: std::mem::replace(&mut replacement, keeping) });
        }
        let mut words = self.macros.expanded_words(text);
        if matches!(jumps, Jumps::Anywhere) {
            words.insert("goto".to_owned());
        }
        self.edits.entry(span.file).or_default().replace(cut.bytes(), replacement);
        self.losses.push(Loss {
            what: cut.lost(text, gap),
            span: Some(span),
            side,
            why: Cause::Refused(errors),
            words,
            kept: instance.map(|it| it.name),
        });
    }

    /// The kernels that have a body in the text but no code, as a template has if nothing
    /// instantiates it. `marks` has each `__global__`, and `with_code` each kernel that has code.
    pub fn templates_without_code(
        &self,
        files: &Files,
        marks: &[Span],
        with_code: &[Span],
    ) -> Vec<Loss> {
        let (mut outlines, mut found) = (FxHashMap::default(), Vec::<Loss>::new());
        for &Span { file, start, .. } in marks {
            let outline = outlines.entry(file).or_insert_with(|| Outline::new(files.text(file)));
            let Some(token) = outline.token_at(start as usize) else { continue };
            let Some(declaration) = outline.declaration_at(token) else { continue };
            let is_macro =
                outline.text(token + 1) == "(" && self.macros.makes_template(outline.text(token));
            let bytes = outline.bytes(&declaration.range);
            let has_code =
                with_code.iter().any(|it| it.file == file && bytes.contains(&(it.start as usize)));
            if has_code || (declaration.body.is_none() && !is_macro) {
                continue;
            }
            let name = outline.tokens[outline.name(&declaration).unwrap_or(token)];
            let span = Some(files.span_at(file, name.start));
            if found.last().is_none_or(|last| last.span != span) {
                let what = Lost::Kernel { name: name.text.to_owned() };
                found.push(Loss { span, ..Loss::new(what, Side::Device, Cause::NotInstantiated) });
            }
        }
        found
    }
}
