//! Spreads files and their kernels over the workers.
//!
//! Each worker takes whole templates from one queue, and only when that is spent does it help with the
//! queries of other kernels. Were templates rayon jobs, a worker that waits inside one kernel could
//! start another, and spend the first one's time limit on it.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Condvar, Mutex};

use rayon::ThreadPool;

use super::file::{Pending, Start};
use super::template::Template;
use super::{Driver, Source, UNPOISONED, guarded};
use crate::report::{Entry, FileReport, Message};

/// News of one file.
pub(crate) enum Update {
    /// The entries that follow those of its earlier updates. The final report has them too.
    Entries(FileReport),
    Finished(FileReport),
}

type Updates = Sender<(usize, Update)>;

struct Queue {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    files: VecDeque<(usize, Source)>,
    kernels: VecDeque<(Arc<Progress>, usize, Template)>,
    /// Files in a front end, which may yet add kernels.
    starting: usize,
}

struct Progress {
    index: usize,
    file: Box<Pending>,
    entries: Mutex<Entries>,
}

struct Entries {
    by_template: Vec<Option<Vec<Entry>>>,
    /// How many templates, from the first on, have been sent.
    sent: usize,
}

enum Job {
    File(usize, Source),
    Kernel(Arc<Progress>, usize, Template),
}

impl Driver {
    /// Starts on the files, and sends the updates of each with its index.
    pub fn spawn(
        self: Arc<Self>,
        workers: &ThreadPool,
        sources: Vec<(usize, Source)>,
    ) -> Receiver<(usize, Update)> {
        let state = State { files: sources.into(), kernels: VecDeque::new(), starting: 0 };
        let queue = Queue { state: Mutex::new(state), changed: Condvar::new() };
        let (sender, receiver) = channel();
        workers.spawn_broadcast(move |_| self.serve(&queue, &sender));
        receiver
    }

    fn serve(&self, queue: &Queue, updates: &Updates) {
        let cancelled = Arc::new(AtomicBool::new(false));
        while let Some(job) = queue.next() {
            let done = match job {
                Job::File(index, source) => self.start_file(queue, index, &source, &cancelled),
                Job::Kernel(progress, slot, template) => {
                    self.run_template(&progress, slot, template, updates, &cancelled)
                }
            };
            if done.is_some_and(|(index, report)| {
                updates.send((index, Update::Finished(report))).is_err()
            }) {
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
            Start::Pending(file, templates) => {
                let entries = Entries { by_template: vec![None; templates.len()], sent: 0 };
                let progress = Arc::new(Progress { index, file, entries: Mutex::new(entries) });
                for (slot, template) in templates.into_iter().enumerate() {
                    state.kernels.push_back((progress.clone(), slot, template));
                }
                None
            }
        }
    }

    /// Gives the file's report, if this was the last of its templates.
    fn run_template(
        &self,
        progress: &Progress,
        slot: usize,
        template: Template,
        updates: &Updates,
        cancelled: &Arc<AtomicBool>,
    ) -> Option<(usize, FileReport)> {
        let own = template.run(cancelled);
        let Entries { by_template, sent } = &mut *progress.entries.lock().expect(UNPOISONED);
        by_template[slot] = Some(own);
        while let Some(ready) = by_template.get(*sent) {
            if let Some(report) = self.preview(&progress.file, ready.clone()?) {
                _ = updates.send((progress.index, Update::Entries(report)));
            }
            *sent += 1;
        }
        let entries = by_template.drain(..).flatten().flatten().collect();
        Some((progress.index, self.finish(&progress.file, entries, cancelled)))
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
        if let Some((progress, slot, template)) = state.kernels.pop_front() {
            return Some(Job::Kernel(progress, slot, template));
        }
        let (index, source) = state.files.pop_front()?;
        state.starting += 1;
        Some(Job::File(index, source))
    }
}
