//! Applies a file's checked fixes to a copy of its bytes, until none is left.
//!
//! Each fix was proved alone, for one kernel under its own options. So the whole file is verified
//! again after each edit, and an edit is kept only if no kernel is the worse for it.

use std::collections::HashSet;
use std::sync::Arc;

use rayon::ThreadPool;

use super::options::Options;
use super::{Driver, Source};
use crate::report::{Entry, FileReport, Fix, Location};
use crate::verdict::Kind;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// A text, and what is known of it.
pub(crate) struct Repaired {
    pub bytes: Vec<u8>,
    report: FileReport,
    /// The edits that led to it, in the order of their places.
    pub insertions: Vec<Insertion>,
}

#[derive(Clone)]
pub(crate) struct Insertion {
    /// In the repaired bytes.
    pub offset: usize,
    pub text: String,
}

impl Driver {
    /// `report` is the one for `bytes`.
    pub fn repair(
        &self,
        workers: &ThreadPool,
        source: &Source,
        bytes: Vec<u8>,
        report: FileReport,
    ) -> Repaired {
        let verify = |driver: &Driver, bytes: &[u8]| {
            let text = Some(String::from_utf8_lossy(bytes).into_owned());
            driver.analyse(workers, &Source { text, ..source.clone() }, &Arc::default())
        };
        // The kernels that were not asked for must not suffer either.
        let options = Options { kernel: None, kernel_args: Vec::new(), ..self.options.clone() };
        let for_all = (options != self.options).then(|| Driver { options, ..self.clone() });
        let before = for_all.map(|driver| (verify(&driver, &bytes), driver));

        let mut state = Repaired { bytes, report, insertions: Vec::new() };
        // Each round lowers the number of findings, so this ends.
        loop {
            let attempt = |fixes: Vec<&Fix>| {
                let (bytes, insertions) = patched(&state, fixes)?;
                let report = verify(self, &bytes);
                let is_good = findings(&report) < findings(&state.report)
                    && is_no_worse(&report, &state.report)
                    && before.iter().all(|(old, all)| is_no_worse(&verify(all, &bytes), old));
                is_good.then_some(Repaired { bytes, report, insertions })
            };
            let Some(next) = choices(&state.report).into_iter().find_map(attempt) else {
                return state;
            };
            state = next;
        }
    }
}

/// Sets of fixes to try, in order. The first has one for each kernel that shares no line with an
/// earlier one, which saves reading a file once for each of its kernels. The rest have one each.
fn choices(report: &FileReport) -> Vec<Vec<&Fix>> {
    let (mut together, mut alone) = (Vec::new(), Vec::<Vec<&Fix>>::new());
    let mut taken: HashSet<(&str, u32)> = HashSet::new();
    for entry in &report.entries {
        let fixes = Vec::from_iter(entry.open_findings().filter_map(|it| it.fix.as_ref()));
        // The one that ends the most races may make the others needless.
        let races = |fix: &&&Fix| fixes.iter().filter(|other| other == fix).count();
        let Some(&best) = fixes.iter().rev().max_by_key(races) else { continue };
        let places = entry.findings.iter().flat_map(|it| &it.spans).chain([&best.range]);
        let lines: HashSet<_> = places.map(|at| (at.file.as_str(), at.line)).collect();
        if taken.is_disjoint(&lines) {
            together.push(best);
            taken.extend(lines);
        }
        for fix in std::iter::once(best).chain(fixes) {
            if !alone.contains(&vec![fix]) {
                alone.push(vec![fix]);
            }
        }
    }
    (together.len() > 1).then_some(together).into_iter().chain(alone).collect()
}

/// The bytes with these fixes, and all the insertions so far.
fn patched(state: &Repaired, fixes: Vec<&Fix>) -> Option<(Vec<u8>, Vec<Insertion>)> {
    let mut new = Vec::new();
    for fix in fixes {
        new.push(Insertion { offset: offset(&state.bytes, &fix.range)?, text: fix.text.clone() });
    }
    new.sort_by_key(|it| std::cmp::Reverse(it.offset));
    let (mut bytes, mut all) = (state.bytes.clone(), state.insertions.clone());
    for insertion in new {
        let Insertion { offset, text } = &insertion;
        bytes.splice(*offset..*offset, text.bytes());
        all.iter_mut().filter(|it| it.offset >= *offset).for_each(|it| it.offset += text.len());
        all.push(insertion);
    }
    all.sort_by_key(|it| it.offset);
    Some((bytes, all))
}

/// The byte at which a location starts. Its column counts a broken UTF-8 sequence as one character,
/// and a byte-order mark as none.
fn offset(bytes: &[u8], at: &Location) -> Option<usize> {
    let start = if bytes.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    let lines = bytes[start..].split_inclusive(|&byte| byte == b'\n');
    let line = start + lines.take(at.line as usize - 1).map(<[u8]>::len).sum::<usize>();
    let widths = bytes[line..].utf8_chunks().flat_map(|chunk| {
        let broken = Some(chunk.invalid().len()).filter(|&width| width > 0);
        chunk.valid().chars().map(char::len_utf8).chain(broken)
    });
    let offset = line + widths.take(at.column as usize - 1).sum::<usize>();
    (offset < bytes.len()).then_some(offset)
}

fn findings(report: &FileReport) -> usize {
    report.entries.iter().map(|entry| entry.findings.len()).sum()
}

/// Whether no kernel has lost its proof or gained a fault.
fn is_no_worse(new: &FileReport, old: &FileReport) -> bool {
    let holds_up = |(new, old): (&Entry, &Entry)| {
        let has_no_more = |kind: Kind| {
            let number = |it: &Entry| it.findings.iter().filter(|it| it.kind == kind).count();
            number(new) <= number(old)
        };
        // A verified kernel has no finding, and any other has one.
        new.title() == old.title()
            && new.findings.len() <= old.findings.len()
            && [Kind::BarrierDivergence, Kind::Input, Kind::Timeout].into_iter().all(has_no_more)
    };
    new.error.is_none()
        && new.entries.len() == old.entries.len()
        && new.entries.iter().zip(&old.entries).all(holds_up)
}
