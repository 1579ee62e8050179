//! Names the kernels that a front end gave, in place of checking them.

use super::kernel::{Task, Work};
use crate::report::{Launch, Listed, Location};
use crate::verdict::Alarm;

/// Takes the kernels out of `tasks`. What is left are errors.
pub(super) fn take(tasks: &mut Vec<Task>) -> Vec<Listed> {
    let mut listing: Vec<Listed> = Vec::new();
    tasks.retain(|task| {
        let Some(new) = listed(task) else { return true };
        // One kernel has a task for each architecture, and for each way in which its buffers overlap.
        let is_same = |old: &&mut Listed| {
            (&old.name, &old.variant, &old.location) == (&new.name, &new.variant, &new.location)
        };
        let old = match listing.iter_mut().rfind(is_same) {
            Some(old) => old,
            None => listing.push_mut(Listed { launches: Vec::new(), ..new.clone() }),
        };
        old.unsupported = old.unsupported.take().or(new.unsupported);
        for launch in new.launches {
            if !old.launches.contains(&launch) {
                old.launches.push(launch);
            }
        }
        false
    });
    listing
}

fn listed(Task { work, context }: &Task) -> Option<Listed> {
    let (launches, unsupported) = match work {
        Work::Prove(kernel) => (Launch::all_of(kernel, &context.sources), None),
        Work::Launches { .. } => return None,
        Work::Settled { alarms, .. } => match &alarms[..] {
            [Alarm::Unsupported(reason)] => (Vec::new(), Some(reason.message.clone())),
            _ => return None,
        },
    };
    Some(Listed {
        name: work.name()?.to_owned(),
        variant: context.variant.clone(),
        location: work.declaration().map(|it| Location::new(it, String::new(), &context.sources)),
        launches,
        unsupported,
    })
}
