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
//! | [`relations`] | guesses that may let a proof cover other sizes |

mod accesses;
mod elements;
mod flow;
mod graph;
mod integers;
mod lanes;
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

use indexmap::{IndexMap, IndexSet};

use super::{BarrierSyntax, Failure, FileKind, FrontEnd, Lowered, RecordedLaunch};
use crate::base::deadline::Deadline;
use crate::base::settings::Input;
use crate::base::source::{FileId, SourceMap};
use crate::ir::fingerprint::Fingerprint;
use crate::ir::{Assumption, Kernel, Vocabulary};
use graph::Graph;
use lanes::Lanes;
use lower::{Reading, Sizes, Subject, lower};
use places::Places;
pub(crate) use places::shown_path;
pub(crate) use recording::{Cause, Recording, Stop};
use recording::{Code, Launch};
use tables::Contents;

/// What a report calls a script that did not get to its end.
const SCRIPT: &str = "<script>";

/// The work on the lanes is quadratic in their number.
const MAX_ACCESSES: usize = 4_000;

const VOCABULARY: Vocabulary = Vocabulary {
    group: "program",
    local_id: "element",
    group_id: "program",
    group_size: "lanes",
    num_groups: "grid",
    barrier: "`tl.debug_barrier()`",
    precondition: "a mask",
    shared_memory: "shared",
    shared_fence: "a barrier",
    global_fence: "a barrier",
    sizes: None,
    warp_width: None,
    tolerates_early_exit: false,
};

/// The front end for one Python file, with the launches of the kernels that it defines.
#[derive(Debug, Default)]
pub(crate) struct Triton {
    launches: Vec<(Arc<Code>, Launch)>,
    /// Why there may be launches that were not recorded.
    stop: Option<Stop>,
}

/// The launches of one kernel, by the code that they run.
type Codes<'a> = IndexMap<&'a str, (&'a Code, Vec<&'a Launch>)>;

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

/// Of the launches that have the same accesses, only the first is kept.
fn read_launches(
    codes: &Codes,
    places: &mut Places,
    input: &Input,
) -> Result<Vec<RecordedLaunch>, String> {
    let (mut read, mut seen) = (Vec::new(), IndexSet::new());
    for (code, launches) in codes.values() {
        let graph = flow::read(&syntax::parse(&code.ttir)?, places)?;
        if graph.accesses.len() > MAX_ACCESSES {
            return Err(format!("it has more than {MAX_ACCESSES} accesses after unrolling"));
        }
        let roots = graph.roots();
        for launch in launches.iter().filter(|it| it.grid.iter().all(|&size| size > 0)) {
            check_arguments(&graph, launch)?;
            let storage = |&root: &usize| Some(launch.arguments[root].pointer?.storage);
            let storages =
                graph.accesses.map(|it| roots[it.pointer].iter().filter_map(storage).collect());
            let lanes = &Lanes::new(&graph, storages, launch.threads, input.checks_bounds);
            let subject = Subject { code, launch, graph: &graph, lanes, span: places.kernel };
            let exact = lower(subject, Sizes::Recorded, Contents::Recorded);
            let Fingerprint { hash, spans } = Fingerprint::of(&exact.kernel);
            let tables = exact.tables.are_irregular.then_some(&launch.id);
            if seen.insert((hash, spans, exact.kernel.assumptions.clone(), tables)) {
                read.push(with_wider_readings(subject, exact, input));
            }
        }
    }
    Ok(read)
}

fn check_arguments(graph: &Graph, launch: &Launch) -> Result<(), String> {
    if graph.parameters.len() != launch.arguments.len() {
        return Err("its arguments do not match the parameters of Triton's IR".to_owned());
    }
    if launch.grid.iter().any(|&size| size > i32::MAX.into()) {
        return Err("its grid is larger than any GPU allows".to_owned());
    }
    for (of, argument) in graph.parameters.iter().zip(&launch.arguments) {
        let is_known = argument.pointer.is_some_and(|it| it.storage < launch.storages.len());
        if of.is_pointer() != is_known || argument.pointer.is_some() != is_known {
            return Err(format!("the argument `{}` is not a tensor of torch", argument.name));
        }
    }
    Ok(())
}

fn with_wider_readings(subject: Subject, exact: Reading, input: &Input) -> RecordedLaunch {
    let Reading { kernel, tables } = exact;
    let wider = [(tables.are_needed, Contents::Any), (tables.are_irregular, Contents::Alike)];
    let wider = wider.into_iter().filter(|(is_useful, _)| *is_useful);
    let mut kernels =
        Vec::from_iter(wider.map(|(_, it)| lower(subject, Sizes::Recorded, it).kernel));
    kernels.push(kernel);
    for kernel in &mut kernels {
        kernel
            .assumptions
            .extend((!input.checks_bounds).then_some(Assumption::AccessesStayInTensors));
    }
    let kernel = kernels.pop().expect("the exact reading is there");
    // The sizes of the tensors would have to be open too.
    let open = (!input.checks_bounds).then(|| lower(subject, Sizes::Open, Contents::Any).kernel);
    RecordedLaunch {
        description: subject.launch.describe(subject.code),
        kernel,
        wider: kernels,
        general: open.and_then(|it| relations::generalisation(it, subject.code, subject.launch)),
    }
}
