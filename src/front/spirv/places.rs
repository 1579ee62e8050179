//! The place in the user's text of each instruction, from the module's debugging information.
//!
//! SPIR-V has lines and no usable columns, so a place is a whole line. An instruction with no line
//! has that of the one before it. If its function has none, it is shown in the module's listing.

use rspirv::spirv::Op;
use rustc_hash::FxHashMap;

use super::binary::{Id, Instruction};
use super::module::Module;
use crate::base::source::{FileId, SourceMap, Span};

/// The numbers of two instructions in `NonSemantic.Shader.DebugInfo.100`.
const DEBUG_SOURCE: u32 = 35;
const DEBUG_LINE: u32 = 103;
const DEBUG_SOURCE_CONTINUED: u32 = 102;
const DEBUG_SET: &str = "NonSemantic.Shader.DebugInfo.100";

/// Finds or adds the file with this name. The module may hold its text.
pub(super) type Opener<'a> = dyn FnMut(&mut SourceMap, &str, Option<&[u8]>) -> Option<FileId> + 'a;

/// A line without its indentation. Lines count from 1.
pub(super) fn whole_line(sources: &SourceMap, file: FileId, line: u32) -> Option<Span> {
    let (start, text) = sources.file(file).line(line)?;
    let start = start + (text.len() - text.trim_start().len()) as u32;
    Some(Span { file, start, end: start + text.trim().len() as u32 })
}

/// `fallback` gives the place of an instruction that has no line.
pub(super) fn locate(
    module: &Module,
    sources: &mut SourceMap,
    open: &mut Opener,
    fallback: impl Fn(&SourceMap, &Instruction) -> Span,
) -> Vec<Span> {
    let texts = embedded_texts(module);
    let (mut files, mut places, mut current) = (FxHashMap::default(), Vec::new(), None);
    for instruction in module.all {
        if let Some((name, line)) = line_of(module, instruction) {
            let file = *files.entry(name).or_insert_with(|| {
                let text = texts.get(&name).map(|text| without_preamble(text));
                open(sources, &module.defined_as(name, Op::String)?.text(0), text)
            });
            current = file
                .and_then(|file| whole_line(sources, file, line))
                .or(current.filter(|_| line == 0));
        }
        places.push(current.unwrap_or_else(|| fallback(sources, instruction)));
        if instruction.op == Some(Op::FunctionEnd) {
            current = None;
        }
    }
    places
}

/// The string that names a file, and a line in it.
fn line_of(module: &Module, instruction: &Instruction) -> Option<(Id, u32)> {
    match (instruction.op?, &instruction.words[..]) {
        (Op::Line, &[name, line, ..]) => Some((name, line)),
        (Op::ExtInst, &[_, DEBUG_LINE, source, line, ..])
            if module.set_of(instruction) == DEBUG_SET =>
        {
            Some((*module.defined_as(source, Op::ExtInst)?.words.get(2)?, module.number(line)?))
        }
        _ => None,
    }
}

/// By the strings that name their files.
fn embedded_texts(module: &Module) -> FxHashMap<Id, Vec<u8>> {
    let (mut texts, mut last) = (FxHashMap::<Id, Vec<u8>>::default(), None);
    let string = |id| module.defined_as(id, Op::String).map(|it| it.bytes(0)).unwrap_or_default();
    for instruction in module.all {
        let is_debug = || module.set_of(instruction) == DEBUG_SET;
        let (name, text) = match (instruction.op, &instruction.words[..]) {
            (Some(Op::Source), &[_, _, name, _, ..]) => (Some(name), instruction.bytes(3)),
            (Some(Op::SourceContinued), _) => (None, instruction.bytes(0)),
            (Some(Op::ExtInst), &[_, DEBUG_SOURCE, name, text]) if is_debug() => {
                (Some(name), string(text))
            }
            (Some(Op::ExtInst), &[_, DEBUG_SOURCE_CONTINUED, text]) if is_debug() => {
                (None, string(text))
            }
            _ => continue,
        };
        if let Some(name) = name {
            texts.remove(&name);
        }
        last = name.or(last);
        if let Some(name) = last.filter(|_| !text.is_empty()) {
            texts.entry(name).or_default().extend(text);
        }
    }
    texts
}

/// For SPIR-V 1.0, glslang puts its options before the text, and then starts the lines afresh.
fn without_preamble(text: &[u8]) -> &[u8] {
    let marker = b"#line 1\n";
    let end = text.windows(marker.len()).position(|it| it == marker);
    end.filter(|_| text.starts_with(b"// OpModuleProcessed"))
        .map_or(text, |at| &text[at + marker.len()..])
}
