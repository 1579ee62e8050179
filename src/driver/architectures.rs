//! Puts together the kernels of a file that is compiled for several architectures.
//!
//! The front end runs for each, since any header may test `__CUDA_ARCH__`. A kernel that comes out the
//! same as for an earlier architecture is checked once, as its [`Fingerprint`] decides its result.

use super::kernel::{Task, Work};
use crate::ir::fingerprint::Fingerprint;
use crate::ir::{Assumption, Kernel};

/// Adds the tasks of one more architecture, but for those that are there already.
pub(super) fn merge(tasks: &mut Vec<Task>, more: Vec<Task>) {
    let known: Vec<String> = tasks.iter().map(identity).collect();
    for task in more {
        let own = identity(&task);
        match (known.iter().position(|it| *it == own), &task.context.architecture) {
            (Some(index), Some(name)) => widen(&mut tasks[index].work, name),
            _ => tasks.push(task),
        }
    }
}

/// All that a task's entry depends on, other than the name of the architecture.
fn identity(task: &Task) -> String {
    let paths = Vec::from_iter(task.context.sources.files().iter().map(|file| &file.path));
    match &task.work {
        Work::Settled { name, span, alarms } => format!("{:?}", (paths, name, span, alarms)),
        Work::Launches { name, span, .. } => format!("{:?}", (paths, name, span)),
        Work::Prove(kernel) => {
            let Kernel { name, assumptions, notes, .. } = &**kernel;
            let Fingerprint { hash, spans } = Fingerprint::of(kernel);
            let others = assumptions.iter().filter(|it| !matches!(it, Assumption::Architecture(_)));
            let all = format!("{:?}", (paths, name, hash, spans, Vec::from_iter(others), notes));
            blake3::hash(all.as_bytes()).to_string()
        }
    }
}

/// Makes the report say that the result holds for this architecture too.
fn widen(work: &mut Work, architecture: &str) {
    let Work::Prove(kernel) = work else { return };
    for assumption in &mut kernel.assumptions {
        if let Assumption::Architecture(names) = assumption {
            *names += &format!(" or {architecture}");
        }
    }
}
