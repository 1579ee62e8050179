//! From the locations in TTIR to spans of Python source.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::recording::Place;
use super::syntax::{self, Module, Operation};
use crate::base::files;
use crate::base::source::{FileId, SourceMap, Span};
use crate::front::python;
use crate::ir::{Call, SourceLocation};

/// Locations refer to each other, and no real chain is this long.
const MAX_FRAMES: usize = 256;

pub(super) struct Places<'a> {
    sources: &'a mut SourceMap,
    /// By the path that Python gives. `None` if the file cannot be read.
    files: FxHashMap<PathBuf, Option<File>>,
    /// The kernel that is being read, and Triton's own folder, whose lines mean nothing to users.
    pub kernel: Span,
    pub library: PathBuf,
}

struct File {
    id: FileId,
    /// With no comments, and with blank strings.
    code: String,
    statements: Vec<Range<usize>>,
}

struct Frame {
    file: PathBuf,
    line: u32,
    column: usize,
}

/// As reports name a file: from the working folder, if it lies there.
pub(crate) fn shown_path(path: &Path) -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).to_owned()
}

impl<'a> Places<'a> {
    pub fn new(sources: &'a mut SourceMap, file: FileId) -> Places<'a> {
        let kernel = Span { file, start: 0, end: 0 };
        Places { sources, files: FxHashMap::default(), kernel, library: PathBuf::new() }
    }

    pub fn line(&mut self, Place { file, line }: &Place) -> Option<Span> {
        self.span(&Frame { file: file.clone(), line: *line, column: 0 }, "")
    }

    pub fn locate(
        &mut self,
        module: &Module,
        operation: &Operation,
        callers: Option<Arc<Call>>,
    ) -> SourceLocation {
        let (mut frames, mut budget) = (Vec::new(), MAX_FRAMES);
        add_frames(&operation.location, module, &mut frames, &mut budget);
        frames.retain(|frame| !frame.file.starts_with(&self.library));
        let mut function = match operation.name.as_str() {
            "tt.load" => "load",
            "tt.store" => "store",
            name if name.starts_with("tt.atomic") => "atomic_",
            _ => "",
        };
        let spans = frames.iter().filter_map(|it| self.span(it, std::mem::take(&mut function)));
        match (&Vec::from_iter(spans)[..], callers) {
            ([own, calls @ ..], callers) => SourceLocation::inlined(*own, calls, callers),
            ([], Some(call)) => SourceLocation { span: call.span, callers: call.callers.clone() },
            ([], None) => SourceLocation::at(self.kernel),
        }
    }

    /// The call of this function at the frame's position, or else the start of its statement. Some
    /// releases of Triton give the position of a call, and some that of its last argument.
    fn span(&mut self, frame: &Frame, function: &str) -> Option<Span> {
        let sources = &mut *self.sources;
        let file =
            self.files.entry(frame.file.clone()).or_insert_with(|| open(&frame.file, sources));
        let File { id, code, statements } = file.as_ref()?;
        let (start, line) = sources.file(*id).line(frame.line)?;
        let position = start as usize + frame.column.min(line.len().saturating_sub(1));
        let own = statements.get(statements.partition_point(|it| it.end <= position))?;
        let calls = python::calls(code, own.clone(), function).into_iter().rev();
        let mut around = calls.filter(|call| !function.is_empty() && call.contains(&position));
        let bytes = around.next().unwrap_or_else(|| {
            let first_line = code[own.clone()].lines().next().unwrap_or_default();
            own.start..own.start + first_line.trim_end().len()
        });
        Some(Span { file: *id, start: bytes.start as u32, end: bytes.end as u32 })
    }
}

fn open(path: &Path, sources: &mut SourceMap) -> Option<File> {
    let shown = shown_path(path);
    let id = match sources.find(&shown) {
        Some(id) => id,
        None => sources.add(shown, &files::read(path).ok()?),
    };
    let code = python::code_only(&sources.file(id).text);
    Some(File { id, statements: python::statements(&code), code })
}

/// Innermost first. A location is a position, a named location, a call site or a fusion of several.
fn add_frames(location: &str, module: &Module, frames: &mut Vec<Frame>, budget: &mut usize) {
    let Some(left) = budget.checked_sub(1) else { return };
    *budget = left;
    let inside = |text: &'_ str, open| Some(text.strip_prefix(open)?.strip_suffix(')')?.to_owned());
    let parts = if let Some(named) = module.locations.get(location) {
        vec![named.clone()]
    } else if let Some(both) = inside(location, "callsite(") {
        syntax::split(&both, " at ").into_iter().map(str::to_owned).collect()
    } else if let Some((text, rest)) = syntax::string(location) {
        let mut numbers = rest.split([':', ' ']).skip(1).map(|it| it.parse().ok());
        if let (Some(Some(line)), Some(Some(column))) = (numbers.next(), numbers.next())
            && rest.starts_with(':')
        {
            frames.push(Frame { file: text.into(), line, column: column as usize });
        }
        Vec::from_iter(inside(rest, "("))
    } else {
        let list = location.split_once('[').and_then(|(_, rest)| rest.strip_suffix(']'));
        Vec::from_iter(list.map(|list| syntax::split(list, ",")[0].to_owned()))
    };
    parts.iter().for_each(|part| add_frames(part, module, frames, budget));
}
