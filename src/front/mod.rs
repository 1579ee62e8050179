//! Front ends. Each checks that a file is well-formed, and turns its kernels into IR.
//!
//! A language is a folder and a line in [`FRONT_ENDS`]. The folder implements [`FrontEnd`], makes
//! its kernels with [`ir::Builder`](crate::ir::Builder), and gives them a
//! [`Vocabulary`](crate::ir::Vocabulary): the words in which reports speak to its users. No later
//! stage asks which language a kernel came from.

mod boogie;
pub(crate) mod c_tokens;
mod clang;
mod cuda;
pub(crate) mod hip;
mod launch;
mod llvm;
mod opencl;
mod process;
pub(crate) mod python;
pub(crate) mod requires;
mod shader;
mod spirv;
pub(crate) mod triton;
mod wgsl;

use std::path::{Path, PathBuf};

use crate::base::deadline::Deadline;
use crate::base::settings::Input;
use crate::base::source::{Diagnostic, FileId, SourceFile, SourceMap, Span};
use crate::ir::{Kernel, Queue, Scope, Space, validate};
pub(crate) use clang::nearest_includer;

pub(crate) const FRONT_ENDS: &[&dyn FrontEnd] = &[
    &cuda::Cuda,
    &hip::Hip,
    &opencl::OpenCl,
    &spirv::Glsl,
    &spirv::Hlsl,
    &spirv::Spirv,
    &wgsl::Wgsl,
    &boogie::Boogie,
];

/// All that the rest of racefree knows of a source language.
pub(crate) trait FrontEnd: Sync {
    fn files(&self) -> FileKind;

    /// Whether a file in some other language holds kernels of this one.
    fn is_embedded_in(&self, _file: &SourceFile) -> bool {
        false
    }

    /// For a file that is not text, the text that reports show in its place.
    fn listing(&self, _bytes: &[u8]) -> Option<String> {
        None
    }

    /// The architectures to compile a file for, given those that the user names.
    fn architectures(&self, named: Vec<String>) -> Vec<String> {
        named
    }

    /// The kernels of a file that `input` asks for, of which there is at least one. The text in
    /// `sources` is read, whatever is on the disk, and every other file that is read is added
    /// there.
    fn translate(
        &self,
        file: FileId,
        sources: &mut SourceMap,
        input: &Input,
        deadline: &Deadline,
    ) -> Result<Vec<Lowered>, Failure>;

    /// For `racefree check`. It may leave out the kernels that have no errors.
    fn check(
        &self,
        file: FileId,
        sources: &mut SourceMap,
        input: &Input,
        _rules: Rules,
        deadline: &Deadline,
    ) -> Result<Vec<Lowered>, Failure> {
        self.translate(file, sources, input, deadline)
    }

    /// For the cache: a text that changes whenever the programs that it runs do.
    fn tool_identity(&self, _input: &Input) -> String {
        String::new()
    }

    /// For the cache: the files whose appearance would change what it read into `sources`.
    /// `None` if they cannot be listed.
    fn possible_inputs(&self, sources: &SourceMap, input: &Input) -> Option<Vec<PathBuf>>;

    /// For checked fixes. `None` if this kernel's text is not one that people edit.
    fn barrier_syntax<'a>(
        &self,
        kernel: &Kernel,
        file: FileId,
        text: &'a str,
    ) -> Option<Box<dyn BarrierSyntax + 'a>>;

    /// Warnings of attributes that have no effect, but look like one that has.
    fn misspelt_attributes(&self, _file: FileId, _text: &str) -> Vec<Diagnostic> {
        Vec::new()
    }

    /// The program as it was parsed, or `None` if the language has no printer.
    fn print_parsed(&self, _file: FileId, _text: &str) -> Option<Result<String, Vec<Diagnostic>>> {
        None
    }
}

impl dyn FrontEnd + '_ {
    /// What the later stages call: [`FrontEnd::translate`], and then the validator.
    pub fn lower(
        &self,
        file: FileId,
        sources: &mut SourceMap,
        input: &Input,
        deadline: &Deadline,
    ) -> Result<Vec<Lowered>, Failure> {
        let kernels = self.translate(file, sources, input, deadline)?;
        for lowered in &kernels {
            if let Lowered::Ready(kernel) = lowered {
                validate::after("the front end", kernel);
            }
        }
        Ok(kernels)
    }
}

/// The files of a language.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FileKind {
    /// As `--language` names it.
    pub language: &'static str,
    /// Folders are searched for these, in any letter case.
    pub extensions: &'static [&'static str],
    /// A header is checked only when it is named, through a file nearby that includes it.
    pub header_extensions: &'static [&'static str],
    /// A compiler reads them. So they have compile commands, many hold no kernel, and they take
    /// too long to check at each keystroke.
    pub is_compiled: bool,
}

/// Which rules `racefree check` holds a file to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rules {
    /// Those of the language alone, as with `--boogie-only`.
    Language,
    /// Those that make a program a kernel too.
    Kernel,
}

/// What it takes to add a barrier, or another [`Remedy`], to a source text.
pub(crate) trait BarrierSyntax {
    /// The statements that hold a position, outermost first.
    fn statements_around(&self, offset: usize) -> Vec<Enclosing>;

    /// The statement for these kinds of memory, if the language has one.
    fn statement(&self, remedy: Remedy, spaces: &[Space]) -> Option<String>;
}

/// A kind of statement that orders accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Remedy {
    Barrier,
    WarpBarrier,
    ClusterBarrier,
    Fence(Scope),
    ProxyFence,
    /// For all of the thread's transfers in this queue.
    Wait(Queue),
}

/// The front end that a file's extension names.
pub(crate) fn for_path(path: &Path) -> Option<&'static dyn FrontEnd> {
    FRONT_ENDS.iter().copied().find(|front_end| {
        let files = front_end.files();
        has_extension(path, files.extensions) || has_extension(path, files.header_extensions)
    })
}

/// The front end for the language that the user names, or else for the file's extension or text.
pub(crate) fn for_file(file: &SourceFile, language: Option<&str>) -> Option<&'static dyn FrontEnd> {
    let mut all = FRONT_ENDS.iter().copied();
    match language {
        Some(name) => all.find(|front_end| front_end.files().language == name),
        None => for_path(&file.path).or_else(|| all.find(|it| it.is_embedded_in(file))),
    }
}

/// The extensions of all kernel files, for a message: `.cu, .cl or .bpl`.
pub(crate) fn extensions_in_words() -> String {
    let extensions = FRONT_ENDS.iter().flat_map(|front_end| front_end.files().extensions);
    let mut extensions: Vec<String> = extensions.map(|extension| format!(".{extension}")).collect();
    let last = extensions.pop().unwrap_or_default();
    format!("{} or {last}", extensions.join(", "))
}

pub(crate) fn is_header(path: &Path) -> bool {
    FRONT_ENDS.iter().any(|front_end| has_extension(path, front_end.files().header_extensions))
}

/// Whether a file with this text may be compiled through another that includes it.
pub(crate) fn may_be_included(path: &Path, text: &str) -> bool {
    is_header(path) || !clang::includers_of_source(path, text).is_empty()
}

pub(crate) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|it| own.eq_ignore_ascii_case(it)))
}

/// The message for a construct that has no meaning in the IR.
fn cannot_model(what: &str) -> String {
    format!("racefree cannot model {what}")
}

/// One kernel of a file. Its spans refer to the [`SourceMap`] that the front end was given.
#[derive(Debug)]
pub(crate) enum Lowered {
    Ready(Box<Kernel>),
    /// A running program has launched it, at least once.
    Launched {
        name: String,
        span: Span,
        launches: Vec<triton::RecordedLaunch>,
    },
    /// It has no IR, and is `unknown`: too large, a template that nothing instantiates, or the
    /// like.
    Unsupported {
        name: String,
        span: Span,
        reason: String,
    },
    /// It has errors that the file's other kernels do not share.
    Rejected {
        name: String,
        errors: Vec<Diagnostic>,
    },
}

impl Lowered {
    pub fn name(&self) -> &str {
        match self {
            Lowered::Ready(kernel) => &kernel.name,
            Lowered::Launched { name, .. }
            | Lowered::Unsupported { name, .. }
            | Lowered::Rejected { name, .. } => name,
        }
    }
}

/// A statement of the source that stands directly between braces, so that another can go beside it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Enclosing {
    pub bytes: std::ops::Range<usize>,
    /// Those braces are the body of a loop.
    pub in_loop: bool,
}

/// Why a whole file gave no kernels.
#[derive(Debug)]
pub(crate) enum Failure {
    Rejected(Vec<Diagnostic>),
    /// It breaks the kernel dialect's rules, which a report counts as format errors.
    IllFormed(Vec<Diagnostic>),
    /// It is valid, but holds no kernel.
    NoKernel,
    /// The same, since the preprocessor leaves its kernels out.
    LeftOut(Diagnostic),
    /// It has kernels, and the options select none of them.
    NoSuchKernel(Diagnostic),
    /// What it includes shows that it is in the language of this name, and the user has named none.
    OtherLanguage(&'static str),
    /// The machine lacks something, such as clang.
    Environment(String),
    /// The work was stopped, and its [`Deadline`] knows why.
    TimedOut,
}
