//! SPIR-V, and GLSL and HLSL, which glslc compiles to it.
//!
//! ```text
//! .comp, .hlsl --glslc--> bytes --binary--> instructions --module--> sections --reader--> machine
//!                  .spv ----^
//! ```
//!
//! The reader is spread over [`types`], [`globals`], [`flow`], [`effects`], [`images`], [`compute`]
//! and [`extended`]. An instruction that none of them knows is `unknown` where it can be reached.

mod binary;
mod compute;
mod effects;
mod extended;
mod flow;
mod globals;
mod glslc;
mod hlsl;
mod images;
mod includes;
mod module;
mod places;
mod reader;
mod types;
mod words;

use std::path::{Path, PathBuf};

use rspirv::spirv::{ExecutionModel, SourceLanguage};

use super::{BarrierSyntax, Failure, FileKind, FrontEnd, Lowered, cannot_model, clang, shader};
use crate::base::deadline::Deadline;
use crate::base::files;
use crate::base::settings::Input;
use crate::base::source::{Diagnostic, FileId, SourceMap, Span};
use crate::ir::{Assumption, Kernel};
use binary::Instruction;
use glslc::Job;
use module::Module;
use reader::Entry;

pub(super) struct Glsl;
pub(super) struct Hlsl;
pub(super) struct Spirv;

fn file_kind(language: &'static str, extensions: &'static [&'static str]) -> FileKind {
    FileKind { language, extensions, header_extensions: &[], is_compiled: true }
}

impl FrontEnd for Glsl {
    fn files(&self) -> FileKind {
        file_kind("glsl", &["comp"])
    }

    fn translate(
        &self,
        file: FileId,
        sources: &mut SourceMap,
        input: &Input,
        deadline: &Deadline,
    ) -> Result<Vec<Lowered>, Failure> {
        includes::add_all(sources, input);
        if !sources.files().iter().any(|it| it.text.contains("main"))
            && !input.defines.iter().any(|it| it.contains("main"))
        {
            return Err(shader::no_entry_point(0));
        }
        let job = Job::new(file, sources, input, deadline)?;
        let is_for_opengl =
            |error: &Diagnostic| error.message.contains("when using GLSL for Vulkan");
        let bytes = match job.run(&["-x", "glsl", "--target-env=vulkan1.3"], sources) {
            Err(Failure::Rejected(errors)) if errors.iter().any(is_for_opengl) => {
                job.run(&["-x", "glsl", "--target-env=opengl", "-fauto-map-locations"], sources)
            }
            Err(Failure::Rejected(errors))
                if errors.iter().all(|it| it.message.contains("Missing entry point")) =>
            {
                Err(shader::no_entry_point(0))
            }
            other => other,
        }?;
        lower(&bytes, Origin::Compiled(&job), sources, input, deadline)
    }

    fn tool_identity(&self, _: &Input) -> String {
        glslc::identity().unwrap_or_default()
    }

    fn possible_inputs(&self, sources: &SourceMap, input: &Input) -> Option<Vec<PathBuf>> {
        includes::possible_inputs(sources, input)
    }

    fn barrier_syntax<'a>(
        &self,
        _: &Kernel,
        _: FileId,
        text: &'a str,
    ) -> Option<Box<dyn BarrierSyntax + 'a>> {
        Some(Box::new(clang::Statements::new(text, words::glsl_statement)))
    }
}

impl FrontEnd for Hlsl {
    fn files(&self) -> FileKind {
        file_kind("hlsl", &["hlsl"])
    }

    fn translate(
        &self,
        file: FileId,
        sources: &mut SourceMap,
        input: &Input,
        deadline: &Deadline,
    ) -> Result<Vec<Lowered>, Failure> {
        includes::add_all(sources, input);
        let mentions = |text: &str| text.to_lowercase().contains("numthreads");
        if !sources.files().iter().any(|it| mentions(&it.text))
            && !input.defines.iter().any(|it| mentions(it))
        {
            return Err(shader::no_entry_point(0));
        }
        let job = Job::new(file, sources, input, deadline)?;
        let text = job.run(&["-x", "hlsl", "-E"], sources)?;
        let (text, mut kernels) = (String::from_utf8_lossy(&text), Vec::new());
        let has_bindings = text.split_whitespace().collect::<String>().contains("vk::binding");
        let bases: &[&str] = if has_bindings { &[] } else { &REGISTER_BASES };
        let mistranslation = hlsl::mistranslation(&text);
        for function in hlsl::compute_functions(&text) {
            if input.kernel.as_ref().is_some_and(|wanted| wanted != function.name) {
                continue;
            }
            let name = function.name.to_owned();
            if let Some(reason) = function.mistranslation().or_else(|| mistranslation.clone()) {
                kernels.push(Lowered::Unsupported {
                    name,
                    span: Span { file, start: 0, end: 0 },
                    reason,
                });
                continue;
            }
            let entry = format!("-fentry-point={name}");
            let options = [&["-x", "hlsl", "--target-env=vulkan1.1", &entry], bases].concat();
            match job.run(&options, sources) {
                Ok(bytes) => {
                    kernels.extend(lower(&bytes, Origin::Compiled(&job), sources, input, deadline)?)
                }
                Err(Failure::Rejected(errors)) => kernels.push(Lowered::Rejected { name, errors }),
                Err(failure) => return Err(failure),
            }
        }
        for lowered in &mut kernels {
            if let Lowered::Ready(kernel) = lowered {
                kernel.assumptions.push(Assumption::HlslIsAsGlslcCompilesIt);
            }
        }
        if kernels.is_empty() { Err(Failure::NoKernel) } else { Ok(kernels) }
    }

    fn tool_identity(&self, input: &Input) -> String {
        Glsl.tool_identity(input)
    }

    fn possible_inputs(&self, sources: &SourceMap, input: &Input) -> Option<Vec<PathBuf>> {
        includes::possible_inputs(sources, input)
    }

    fn barrier_syntax<'a>(
        &self,
        _: &Kernel,
        _: FileId,
        text: &'a str,
    ) -> Option<Box<dyn BarrierSyntax + 'a>> {
        Some(Box::new(clang::Statements::new(text, words::hlsl_statement)))
    }
}

/// The registers `t0`, `u0`, `b0` and `s0` are four, and glslc would make one binding of them.
const REGISTER_BASES: [&str; 9] = [
    "-fhlsl-iomap",
    "-ftexture-binding-base",
    "10000",
    "-fuav-binding-base",
    "20000",
    "-fubo-binding-base",
    "30000",
    "-fsampler-binding-base",
    "40000",
];

impl FrontEnd for Spirv {
    fn files(&self) -> FileKind {
        file_kind("spirv", &["spv"])
    }

    fn listing(&self, bytes: &[u8]) -> Option<String> {
        Some(binary::parse(bytes).map(|it| binary::listing(&it)).unwrap_or_default())
    }

    fn translate(
        &self,
        file: FileId,
        sources: &mut SourceMap,
        input: &Input,
        deadline: &Deadline,
    ) -> Result<Vec<Lowered>, Failure> {
        let path = &sources.file(file).path;
        let bytes = files::read(path).map_err(|error| {
            Failure::Environment(format!("cannot read {}: {error}", path.display()))
        })?;
        lower(&bytes, Origin::File(file), sources, input, deadline)
    }

    /// The listing is not all of the module, so it cannot stand for it.
    fn possible_inputs(&self, _: &SourceMap, _: &Input) -> Option<Vec<PathBuf>> {
        None
    }

    fn barrier_syntax<'a>(
        &self,
        _: &Kernel,
        _: FileId,
        _: &'a str,
    ) -> Option<Box<dyn BarrierSyntax + 'a>> {
        None
    }
}

#[derive(Clone, Copy)]
enum Origin<'a> {
    /// The sources hold its listing.
    File(FileId),
    Compiled(&'a Job<'a>),
}

impl Origin<'_> {
    /// The place of an instruction that has no line.
    fn place(self, sources: &SourceMap, instruction: &Instruction) -> Span {
        let (file, line) = match self {
            Origin::File(file) => {
                (file, places::whole_line(sources, file, instruction.index as u32 + 1))
            }
            Origin::Compiled(job) => (job.file, None),
        };
        line.unwrap_or(Span { file, start: 0, end: 0 })
    }

    /// A file that the module names. Only the module's own copy is sure to have the right lines.
    fn open(self, sources: &mut SourceMap, name: &str, text: Option<&[u8]>) -> Option<FileId> {
        match (self, text) {
            (Origin::Compiled(job), _) => job.file_named(name, sources),
            (Origin::File(_), Some(text)) => Some(sources.add(name, text)),
            (Origin::File(file), None) => {
                let beside = sources.file(file).path.with_file_name(Path::new(name).file_name()?);
                includes::add(&beside, sources).filter(|&found| found != file)
            }
        }
    }
}

fn lower(
    bytes: &[u8],
    origin: Origin,
    sources: &mut SourceMap,
    input: &Input,
    deadline: &Deadline,
) -> Result<Vec<Lowered>, Failure> {
    let invalid = |why| Diagnostic::new(format!("the file is not valid SPIR-V: {why}"));
    let instructions = binary::parse(bytes).map_err(|why| Failure::Rejected(vec![invalid(why)]))?;
    let module = Module::new(&instructions).map_err(|error| {
        let labels =
            error.at.map(|at| (origin.place(sources, at), String::new())).into_iter().collect();
        Failure::Rejected(vec![Diagnostic { labels, ..invalid(error.why) }])
    })?;
    let open = &mut |sources: &mut SourceMap, name: &str, text: Option<&[u8]>| {
        origin.open(sources, name, text)
    };
    let places = places::locate(&module, sources, open, |sources, it| origin.place(sources, it));

    let is_hlsl = matches!(module.language, Some(SourceLanguage::HLSL | SourceLanguage::Slang));
    let mut rules = if is_hlsl { words::HLSL } else { words::GLSL };
    rules.needs_acquiring_fence = module.has_vulkan_model;
    let (mut entries, mut opencl, mut others) = (Vec::new(), Vec::new(), 0);
    for entry in &module.entry_points {
        let (name, function) = (entry.text(2), entry.words[1]);
        match module::stage(entry) {
            Some(ExecutionModel::GLCompute) => {
                entries.push(Entry { module: &module, places: &places, name, function, rules });
            }
            Some(ExecutionModel::Kernel) if input.kernel.as_ref().is_none_or(|it| *it == name) => {
                let reason = cannot_model("SPIR-V for OpenCL; give it the OpenCL C source");
                opencl.push(Lowered::Unsupported { name, span: places[entry.index], reason });
            }
            _ => others += 1,
        }
    }
    if opencl.is_empty() || !entries.is_empty() {
        opencl.extend(shader::lower_all(&entries, others, input, deadline)?);
    }
    Ok(opencl)
}
