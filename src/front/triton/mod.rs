//! Triton. Its kernels have no meaning until Python code launches them, so this front end reads a
//! [`Recording`] of the launches, which has Triton's own IR for each.
//!
//! | module | job |
//! |---|---|
//! | [`recording`] | the launches, as the Python package wrote them down |
//! | [`syntax`], [`types`], [`places`] | the text of the IR, and the Python lines behind it |
//! | [`flow`], [`operations`], [`graph`] | the code, as a graph whose values are blocks |
//! | [`lanes`] | which threads make which accesses |
//! | [`lower`], [`accesses`], [`elements`], [`integers`], [`tables`] | one launch, as our IR |
//! | [`launch`] | the ways to read one launch |
//! | [`relations`] | guesses that may let a proof cover other sizes |

mod accesses;
mod elements;
mod flow;
mod graph;
mod integers;
mod lanes;
mod launch;
mod lower;
mod operations;
mod places;
mod recording;
mod relations;
mod syntax;
mod tables;
#[cfg(test)]
mod tests;
mod types;

use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;

use super::{BarrierSyntax, Failure, FileKind, FrontEnd, Lowered};
use crate::base::deadline::Deadline;
use crate::base::settings::Input;
use crate::base::source::{FileId, SourceMap};
use crate::ir::{Kernel, Vocabulary};
use launch::Program;
pub(crate) use launch::{Reading, RecordedLaunch};
use places::Places;
pub(crate) use places::shown_path;
pub(crate) use recording::{Cause, Recording, Stop};
use recording::{Code, Launch};
pub(crate) use relations::{Generalisation, Relation};

/// What a report calls a script that did not get to its end.
const SCRIPT: &str = "<script>";

/// The work on the lanes is quadratic in their number.
const MAX_ACCESSES: usize = 4_000;

const VOCABULARY: Vocabulary = Vocabulary {
    thread: "thread",
    group: "program",
    local_id: "element",
    group_id: "program",
    group_size: "lanes",
    num_groups: "grid",
    barrier: "`tl.debug_barrier()`",
    precondition: "a mask",
    shared_memory: "shared",
    global_memory: "global",
    shared_fence: "put a barrier between the two accesses",
    global_fence: "put a barrier between the two accesses",
    sizes: None,
    warp_width: None,
    subgroup: None,
    tolerates_early_exit: false,
};

/// The front end for one Python file, with the launches of the kernels that it defines.
#[derive(Debug, Default)]
pub(crate) struct Triton {
    launches: Vec<(Arc<Code>, Arc<Launch>)>,
    /// Why there may be launches that were not recorded.
    stop: Option<Stop>,
}

/// The launches of one kernel, by the code that they run.
type Codes<'a> = IndexMap<&'a str, (&'a Arc<Code>, Vec<&'a Arc<Launch>>)>;

impl Triton {
    /// By the path that reports show. A stop belongs to its script.
    pub fn by_file(recording: Recording, stop: Option<(PathBuf, Stop)>) -> Vec<(PathBuf, Triton)> {
        let mut files = IndexMap::<PathBuf, Triton>::new();
        for launch in recording.launches {
            files.entry(shown_path(&launch.0.place.file)).or_default().launches.push(launch);
        }
        if let Some((script, stop)) = stop {
            files.entry(script).or_default().stop = Some(stop);
        }
        files.sort_keys();
        files.into_iter().collect()
    }

    pub fn has_stopped(&self) -> bool {
        self.stop.is_some()
    }
}

impl FrontEnd for Triton {
    fn files(&self) -> FileKind {
        FileKind {
            language: "triton",
            extensions: &["py"],
            header_extensions: &[],
            is_compiled: false,
        }
    }

    fn architectures(&self, _: Vec<String>) -> Vec<String> {
        Vec::new()
    }

    fn translate(
        &self,
        file: FileId,
        sources: &mut SourceMap,
        input: &Input,
        deadline: &Deadline,
    ) -> Result<Vec<Lowered>, Failure> {
        let mut places = Places::new(sources, file);
        let whole = places.kernel;
        let mut kernels = IndexMap::<_, Codes>::new();
        for (code, launch) in &self.launches {
            if input.kernel.as_ref().is_none_or(|name| *name == code.name) {
                let own = kernels.entry((code.place.line, &code.name)).or_default();
                own.entry(&code.id).or_insert((code, Vec::new())).1.push(launch);
            }
        }
        kernels.sort_keys();
        let mut lowered = Vec::new();
        for codes in kernels.into_values() {
            deadline.check().map_err(|_| Failure::TimedOut)?;
            let first = codes[0].0;
            let span = places.line(&first.place).unwrap_or(whole);
            (places.kernel, places.library) = (span, first.library.clone());
            let name = first.name.clone();
            lowered.push(match read_launches(&codes, &mut places, input) {
                Ok(launches) if launches.is_empty() => continue,
                Ok(launches) => Lowered::Launched { name, span, launches },
                Err(reason) => Lowered::Unsupported { name, span, reason },
            });
        }
        if let Some(Stop { message, place, .. }) = &self.stop {
            let span = place.as_ref().and_then(|it| places.line(it)).unwrap_or(whole);
            let reason = format!("{message}, so any later launch was not checked");
            lowered.push(Lowered::Unsupported { name: SCRIPT.to_owned(), span, reason });
        }
        Ok(lowered)
    }

    fn tool_identity(&self, _: &Input) -> String {
        let launches = Vec::from_iter(self.launches.iter().map(|(_, launch)| &launch.id));
        format!("{launches:?} {:?}", self.stop)
    }

    fn possible_inputs(&self, _: &SourceMap, _: &Input) -> Option<Vec<PathBuf>> {
        Some(Vec::new())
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

fn read_launches(
    codes: &Codes,
    places: &mut Places,
    input: &Input,
) -> Result<Vec<RecordedLaunch>, String> {
    let mut read = Vec::new();
    for (code, launches) in codes.values() {
        let graph = flow::read(&syntax::parse(&code.ttir)?, places)?;
        if graph.accesses.len() > MAX_ACCESSES {
            return Err(format!("it has more than {MAX_ACCESSES} accesses after unrolling"));
        }
        let (code, roots, span) = (Arc::clone(code), graph.roots(), places.kernel);
        let program =
            Arc::new(Program { code, graph, roots, span, checks_bounds: input.checks_bounds });
        for launch in launches.iter().filter(|it| it.grid.iter().all(|&size| size > 0)) {
            read.push(RecordedLaunch::new(&program, launch)?);
        }
    }
    Ok(read)
}
