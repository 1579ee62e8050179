//! What `--dump summary` and `--dump conditions` print. It only watches the proof.

use std::sync::Mutex;

use super::Fault;
use crate::base::settings::Dump;

/// One summary, or one query with its answer.
#[derive(Debug)]
pub(crate) struct Record {
    /// What the query is about. For a block of pairs, it is the first of them.
    pub fault: Option<Fault>,
    pub text: String,
}

pub(super) struct Transcript {
    dump: Option<Dump>,
    records: Mutex<Vec<Record>>,
}

impl Transcript {
    pub fn new(dump: Option<Dump>) -> Transcript {
        Transcript { dump, records: Mutex::default() }
    }

    /// The queries of one fault stand together, in the order in which they were asked.
    pub fn take_records(&self) -> Vec<Record> {
        let mut records = std::mem::take(&mut *self.records.lock().expect(UNPOISONED));
        records.sort_by_key(|record| record.fault);
        records
    }

    fn push(&self, fault: Option<Fault>, text: String) {
        self.records.lock().expect(UNPOISONED).push(Record { fault, text });
    }

}

const UNPOISONED: &str = "nothing panics while it holds the lock";
