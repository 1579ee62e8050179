//! One recorded launch, and the ways to read it. Each is lowered only when it is asked for, since
//! an autotuner makes thousands of launches that differ in nothing that matters.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::graph::{Graph, NodeId};
use super::lanes::Lanes;
use super::lower::{Sizes, Subject, lower};
use super::recording::{Code, Launch};
use super::relations::{self, Generalisation};
use super::tables::Contents;
use crate::base::source::Span;
use crate::ir::{Assumption, Kernel, Table};

/// What the launches of one piece of code share.
pub(super) struct Program {
    pub code: Arc<Code>,
    pub graph: Graph,
    /// For each pointer, the parameters that it may be derived from.
    pub roots: Table<NodeId, std::collections::BTreeSet<usize>>,
    pub span: Span,
    pub checks_bounds: bool,
}

pub(crate) struct RecordedLaunch {
    program: Arc<Program>,
    launch: Arc<Launch>,
    lanes: OnceLock<Lanes>,
}

/// A kernel that has every execution of the launch, so that its proof will do.
pub(crate) struct Reading {
    pub kernel: Kernel,
    /// It uses all that was recorded, so its faults are the launch's.
    pub is_exact: bool,
}

impl fmt::Debug for RecordedLaunch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.description())
    }
}

impl RecordedLaunch {
    pub(super) fn new(program: &Arc<Program>, launch: &Arc<Launch>) -> Result<Self, String> {
        let parameters = &program.graph.parameters;
        if parameters.len() != launch.arguments.len() {
            return Err("its arguments do not match the parameters of Triton's IR".to_owned());
        }
        if launch.grid.iter().any(|&size| size > i32::MAX.into()) {
            return Err("its grid is larger than any GPU allows".to_owned());
        }
        for (of, argument) in parameters.iter().zip(&launch.arguments) {
            let is_known = argument.pointer.is_some_and(|it| it.storage < launch.storages.len());
            if of.is_pointer() != is_known || argument.pointer.is_some() != is_known {
                return Err(format!("the argument `{}` is not a tensor of torch", argument.name));
            }
        }
        Ok(RecordedLaunch {
            program: program.clone(),
            launch: launch.clone(),
            lanes: OnceLock::new(),
        })
    }

    /// As `grid (4, 2, 1), n = 100, BLOCK = 64`.
    pub fn description(&self) -> String {
        self.launch.describe(&self.program.code)
    }

    fn subject(&self) -> Subject<'_> {
        let (Program { code, graph, roots, span, checks_bounds }, launch) =
            (&*self.program, &*self.launch);
        let lanes = self.lanes.get_or_init(|| {
            let storage = |&root: &usize| Some(launch.arguments[root].pointer?.storage);
            let storages =
                graph.accesses.map(|it| roots[it.pointer].iter().filter_map(storage).collect());
            Lanes::new(graph, storages, launch.threads, *checks_bounds)
        });
        Subject { code, launch, graph, lanes, span: *span }
    }

    /// The one that assumes least comes first, and the exact one last.
    pub fn readings(&self) -> impl Iterator<Item = Reading> {
        let mut next = Some(Contents::Any);
        std::iter::from_fn(move || {
            let contents = next?;
            let (mut kernel, tables) = lower(self.subject(), Sizes::Recorded, contents);
            next = match contents {
                Contents::Any => tables.are_needed.then_some(Contents::Alike),
                Contents::Alike => tables.are_irregular.then_some(Contents::Recorded),
                Contents::Recorded => None,
            };
            let is_unchecked = !self.program.checks_bounds;
            kernel.assumptions.extend(is_unchecked.then_some(Assumption::AccessesStayInTensors));
            Some(Reading { kernel, is_exact: next.is_none() })
        })
    }

    /// There is none for bounds, for which the sizes of the tensors would have to be open too.
    pub fn generalisation(&self) -> Option<Generalisation> {
        if self.program.checks_bounds {
            return None;
        }
        let (kernel, _) = lower(self.subject(), Sizes::Open, Contents::Any);
        relations::generalisation(kernel, &self.program.code, &self.launch)
    }
}
