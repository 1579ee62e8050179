//! Updates that arrive from the workers in any order, and leave in the order of their files.

use std::collections::{BTreeMap, VecDeque};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::terminal::Terminal;
use crate::driver::Update;
use crate::report::{FileReport, Message};

/// A run shows its progress once it has taken this long.
const LONG_RUN: Duration = Duration::from_millis(700);
const TICK: Duration = Duration::from_millis(100);

pub(super) struct Results {
    ready: BTreeMap<usize, VecDeque<Update>>,
    coming: Receiver<(usize, Update)>,
    finished: usize,
    total: usize,
    start: Instant,
}

impl Results {
    /// `broken` has the reports of the files that no worker was given.
    pub fn new(
        broken: Vec<(usize, FileReport)>,
        coming: Receiver<(usize, Update)>,
        total: usize,
    ) -> Results {
        let finished = broken.len();
        let ready = broken.into_iter().map(|(index, it)| (index, [Update::Finished(it)].into()));
        Results { ready: ready.collect(), coming, finished, total, start: Instant::now() }
    }

    pub fn wait_for(&mut self, index: usize, terminal: &Terminal) -> Result<Update, Message> {
        loop {
            if let Some(update) = self.ready.get_mut(&index).and_then(VecDeque::pop_front) {
                return Ok(update);
            }
            self.receive(terminal)?;
        }
    }

    /// The report on each file. After this the workers are free.
    pub fn wait_for_all(
        &mut self,
        terminal: &Terminal,
    ) -> Result<Vec<(usize, &FileReport)>, Message> {
        while self.finished < self.total {
            self.receive(terminal)?;
        }
        let last = self.ready.iter().filter_map(|(&index, updates)| match updates.back()? {
            Update::Finished(report) => Some((index, report)),
            Update::Entries(_) => None,
        });
        Ok(last.collect())
    }

    fn receive(&mut self, terminal: &Terminal) -> Result<(), Message> {
        match self.coming.recv_timeout(TICK) {
            Ok((index, update)) => {
                self.finished += usize::from(matches!(update, Update::Finished(_)));
                self.ready.entry(index).or_default().push_back(update);
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                return Err(Message::new("the workers stopped early"));
            }
        }
        if self.start.elapsed() > LONG_RUN {
            terminal.progress(self.finished, self.total, self.start.elapsed());
        }
        Ok(())
    }
}
