//! Spreads files and their kernels over the workers.
//!
//! Each worker takes whole tasks from one queue, and only when that is spent does it help with the
//! queries of other kernels. Were tasks rayon jobs, a worker that waits inside one kernel could
//! start another, and spend the first one's time limit on it.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Condvar, Mutex};

use rayon::ThreadPool;

use super::file::{Pending, Start};
use super::kernel::Task;
use super::{Driver, Source, UNPOISONED, guarded};
use crate::report::{Entry, FileReport, Message};

struct Queue {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    files: VecDeque<(usize, Source)>,
    kernels: VecDeque<(Arc<Progress>, usize, Task)>,
    /// Files in a front end, which may yet add kernels.
    starting: usize,
}

struct Progress {
    index: usize,
    file: Box<Pending>,
    entries: Mutex<Vec<Option<Entry>>>,
}

enum Job {
    File(usize, Source),
    Kernel(Arc<Progress>, usize, Task),
}

impl Driver {
    /// Starts on the files, and sends each one's report with its index when it is ready.
    pub fn spawn(
        self,
        workers: &ThreadPool,
        sources: Vec<(usize, Source)>,
    ) -> Receiver<(usize, FileReport)> {
        let state = State { files: sources.into(), kernels: VecDeque::new(), starting: 0 };
        let queue = Queue { state: Mutex::new(state), changed: Condvar::new() };
        let (sender, receiver) = channel();
        workers.spawn_broadcast(move |_| self.serve(&queue, &sender));
        receiver
    }

    fn serve(&self, queue: &Queue, reports: &Sender<(usize, FileReport)>) {
        let cancelled = Arc::new(AtomicBool::new(false));
        while let Some(job) = queue.next() {
            let done = match job {
                Job::File(index, source) => self.start_file(queue, index, &source, &cancelled),
                Job::Kernel(progress, slot, task) => {
                    self.run_kernel(&progress, slot, task, &cancelled)
                }
            };
            if done.is_some_and(|report| reports.send(report).is_err()) {
                return;
            }
        }
    }

    fn start_file(
        &self,
        queue: &Queue,
        index: usize,
        source: &Source,
        cancelled: &Arc<AtomicBool>,
    ) -> Option<(usize, FileReport)> {
        let name = source.path.display().to_string();
        let start = guarded(|| self.start(source, cancelled))
            .unwrap_or_else(|cause| Start::Done(crashed(&name, &cause)));
        let mut state = queue.state.lock().expect(UNPOISONED);
        state.starting -= 1;
        queue.changed.notify_all();
        match start {
            Start::Done(report) => Some((index, report)),
            Start::Pending(file, tasks) => {
                let progress = Arc::new(Progress {
                    index,
                    file,
                    entries: Mutex::new(vec![None; tasks.len()]),
                });
                state.kernels.extend(
                    tasks
                        .into_iter()
                        .enumerate()
                        .map(|(slot, task)| (progress.clone(), slot, task)),
                );
                None
            }
        }
    }

    fn run_kernel(
        &self,
        progress: &Progress,
        slot: usize,
        task: Task,
        cancelled: &Arc<AtomicBool>,
    ) -> Option<(usize, FileReport)> {
        let entry = task.run(cancelled);
        let mut entries = progress.entries.lock().expect(UNPOISONED);
        entries[slot] = Some(entry);
        let complete = entries.iter().all(Option::is_some);
        complete.then(|| {
            (
                progress.index,
                self.finish(&progress.file, entries.drain(..).flatten().collect(), cancelled),
            )
        })
    }
}

fn crashed(name: &str, cause: &str) -> FileReport {
    FileReport::broken(
        name.to_owned(),
        Message::new(format!("internal error on {name}, please report it: {cause}")),
    )
}

impl Queue {
    /// Kernels come before new files, so that few files are in memory at once.
    fn next(&self) -> Option<Job> {
        let idle = |state: &mut State| {
            state.kernels.is_empty() && state.files.is_empty() && state.starting > 0
        };
        let mut state =
            self.changed.wait_while(self.state.lock().expect(UNPOISONED), idle).expect(UNPOISONED);
        if let Some((progress, slot, task)) = state.kernels.pop_front() {
            return Some(Job::Kernel(progress, slot, task));
        }
        let (index, source) = state.files.pop_front()?;
        state.starting += 1;
        Some(Job::File(index, source))
    }
}
