//! Runs glslc, which compiles GLSL and HLSL to SPIR-V.

use std::fs::File;
use std::path::{Path, PathBuf, absolute};
use std::process::Command;

use super::includes;
use super::places::whole_line;
use crate::base::cleanup::{self, TemporaryFolder};
use crate::base::deadline::Deadline;
use crate::base::files;
use crate::base::settings::Input;
use crate::base::source::{Diagnostic, FileId, SourceMap};
use crate::front::Failure;
use crate::front::process::{self, no_scratch};

const PROGRAM: &str = "glslc";

/// What glslc calls the text that it reads from its standard input.
const MAIN: &str = "<stdin>";

/// No optimiser runs on GLSL, and each instruction keeps its line.
const OPTIONS: [&str; 5] = ["-O0", "-g", "-w", "-fshader-stage=compute", "-fauto-bind-uniforms"];

/// A file that is ready to be compiled. The text in the sources is, whatever is on the disk.
pub(super) struct Job<'a> {
    program: PathBuf,
    scratch: TemporaryFolder,
    /// The file's own. glslc runs there, so that it finds the headers beside the file.
    folder: PathBuf,
    pub file: FileId,
    input: &'a Input,
    deadline: &'a Deadline,
}

fn find() -> Result<PathBuf, Failure> {
    which::which(PROGRAM).map_err(|_| {
        Failure::Environment(
            "GLSL and HLSL need glslc, which is not on the path: install it (on Debian and Ubuntu: \
             `apt-get install glslc`; it is also in the Vulkan SDK), or compile the shader \
             yourself and give racefree the .spv file"
                .into(),
        )
    })
}

/// For the cache: its real path, size and date, which cost no process.
pub(super) fn identity() -> Option<String> {
    let path = find().ok()?.canonicalize().ok()?;
    let metadata = path.metadata().ok()?;
    Some(format!("{} {} {:?}", path.display(), metadata.len(), metadata.modified().ok()?))
}

impl<'a> Job<'a> {
    pub fn new(
        file: FileId,
        sources: &SourceMap,
        input: &'a Input,
        deadline: &'a Deadline,
    ) -> Result<Self, Failure> {
        let (program, scratch) = (find()?, TemporaryFolder::new().map_err(no_scratch)?);
        let text =
            with_preludes(&without_line_directives(&sources.file(file).text), &input.preludes);
        cleanup::undisturbed(|| std::fs::write(scratch.path().join("input"), text))
            .map_err(no_scratch)?;
        let folder = files::folder_of(&sources.file(file).path);
        let folder = if folder.is_dir() { folder } else { scratch.path().to_owned() };
        Ok(Job { program, scratch, folder, file, input, deadline })
    }

    /// What glslc writes, given these further options.
    pub fn run(&self, options: &[&str], sources: &mut SourceMap) -> Result<Vec<u8>, Failure> {
        let path = |name| absolute(self.scratch.path().join(name)).map_err(no_scratch);
        let mut command = Command::new(&self.program);
        command.current_dir(&self.folder).args(OPTIONS).args(options);
        command.args(self.input.defines.iter().map(|define| format!("-D{define}")));
        for folder in &self.input.include_dirs {
            command.arg("-I").arg(absolute(folder).map_err(no_scratch)?);
        }
        command.arg("-o").arg(path("output")?).arg("-");
        let input = File::open(path("input")?).map_err(no_scratch)?;
        let exit = process::run(PROGRAM, &mut command, input.into(), &path("log")?, self.deadline)?;
        if exit.status.success() {
            return std::fs::read(path("output")?).map_err(no_scratch);
        }
        let errors = Vec::from_iter(exit.said.lines().filter_map(|line| self.error(line, sources)));
        if errors.is_empty() {
            self.deadline.note_failure();
            let said = exit.said.lines().next().unwrap_or("it gave no reason");
            return Err(Failure::Rejected(vec![Diagnostic::new(format!("glslc failed: {said}"))]));
        }
        Err(Failure::Rejected(errors))
    }

    /// From a line such as `a.comp:3: error: 'x' : undeclared identifier`.
    fn error(&self, line: &str, sources: &mut SourceMap) -> Option<Diagnostic> {
        let (place, message) =
            line.split_once(": error: ").filter(|(place, _)| *place != PROGRAM)?;
        let message = message.trim().trim_start_matches("'' :").trim();
        if message == "compilation terminated" {
            return None;
        }
        let span = place.rsplit_once(':').and_then(|(name, line)| {
            let file = self.file_named(name, sources)?;
            whole_line(sources, file, line.parse().ok()?)
        });
        let error =
            span.map_or_else(|| Diagnostic::new(message), |span| Diagnostic::at(span, message));
        Some(match message {
            _ if message.contains("extension not supported") => {
                error.help("a newer glslc may have it: the Vulkan SDK has the newest")
            }
            _ if message.contains("Cannot find or open include file") => {
                error.help("give its folder with -I")
            }
            _ if message.contains("undeclared identifier") => {
                error.help("if your build defines it, pass it with -D")
            }
            _ => error,
        })
    }

    /// The file that glslc calls by this name.
    pub fn file_named(&self, name: &str, sources: &mut SourceMap) -> Option<FileId> {
        if name == MAIN { Some(self.file) } else { includes::add(&self.folder.join(name), sources) }
    }
}

/// Reports point at the file's real lines.
fn without_line_directives(text: &str) -> String {
    let mut kept = text.to_owned();
    for (bytes, _) in includes::directives(text).filter(|(_, directive)| directive.name == "line") {
        let blanks = text[bytes.clone()].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' });
        kept.replace_range(bytes, &blanks.collect::<String>());
    }
    kept
}

/// Includes them after the `#version`, which must come first, and then restores the line's number.
fn with_preludes(text: &str, preludes: &[PathBuf]) -> String {
    if preludes.is_empty() {
        return text.to_owned();
    }
    let version = includes::directives(text).find(|(_, directive)| directive.name == "version");
    let (before, after) = text.split_at(version.map_or(0, |(bytes, _)| bytes.end));
    let include = |path: &PathBuf| {
        format!("#include \"{}\"\n", absolute(path).as_deref().unwrap_or(Path::new(path)).display())
    };
    let line = before.matches('\n').count() + 1;
    format!("{before}\n{}#line {line}\n{after}", preludes.iter().map(include).collect::<String>())
}
