//! Shows a finding once where several instances of a template have it.

use indexmap::{IndexMap, IndexSet};

use super::{FileReport, count};

/// The most instances that a note names.
const MAX_NAMED: usize = 3;

impl FileReport {
    /// Marks the repeats, and names their kernels in a note on the first. Verdicts stay as they
    /// are.
    pub fn fold_instances(&mut self) {
        let mut alike: IndexMap<_, Vec<(usize, usize)>> = IndexMap::new();
        for (at, entry) in self.entries.iter().enumerate() {
            let Some(declared) = &entry.location else { continue };
            for (index, finding) in
                entry.findings.iter().enumerate().filter(|(_, finding)| finding.excuse.is_none())
            {
                let key = (
                    declared.position(),
                    entry.variant.clone(),
                    finding.kind.name(),
                    finding.confirmed,
                    finding.places(),
                    (finding.help.clone(), finding.condition.clone()),
                );
                alike.entry(key).or_default().push((at, index));
            }
        }
        for mut repeats in alike.into_values() {
            let (first, index) = repeats[0];
            repeats.retain(|&(at, _)| at != first);
            let names = repeats.iter().map(|&(at, _)| &self.entries[at].kernel);
            let names: IndexSet<&String> =
                names.filter(|&name| *name != self.entries[first].kernel).flatten().collect();
            let names: Vec<String> = names.into_iter().cloned().collect();
            if !names.is_empty() {
                let rest = names.len().checked_sub(MAX_NAMED).filter(|&rest| rest > 0);
                let rest =
                    rest.map(|rest| format!(" and {}", count(rest, "other"))).unwrap_or_default();
                let note =
                    format!("also in {}{rest}", names[..names.len().min(MAX_NAMED)].join(", "));
                self.entries[first].findings[index].notes.push(note);
            }
            repeats
                .into_iter()
                .for_each(|(at, index)| self.entries[at].findings[index].folded = true);
        }
    }
}
