//! A file's results, complete without its source: they can be cached, compared and written in any
//! format.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::baseline::Statement;
use super::{FailOn, Listed, Status, wording};
use crate::base::source::{Diagnostic, SourceMap, Span};
use crate::ir::{Assumption, Kernel};
use crate::verdict::{Judgement, Kind, Verdict};

/// Longer lines are not quoted.
const MAX_QUOTED_BYTES: usize = 400;

/// Everything that there is to say about one input.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct FileReport {
    pub file: String,
    /// Empty if the file was skipped, or could not be looked at.
    pub entries: Vec<Entry>,
    /// The kernels, if they are only to be named.
    pub listing: Vec<Listed>,
    /// Its errors are breaches of the kernel dialect's rules.
    pub ill_formed: bool,
    /// Each of the file's kernels has an entry with its name.
    pub names_every_kernel: bool,
    /// Remarks that do not fail the run.
    pub warnings: Vec<Warning>,
    /// What is wrong with the machine or the configuration.
    pub error: Option<Message>,
    pub test: Option<TestResult>,
    pub cached: bool,
    pub fail_on: FailOn,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum TestResult {
    Met,
    Unmet(Message),
}

/// The result for one kernel, or for a file that gave none.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// The file's path, as it was given.
    pub file: String,
    /// The kernel's name.
    pub kernel: Option<String>,
    /// The answer.
    pub verdict: Verdict,
    /// Why the kernel is not verified.
    pub findings: Vec<Finding>,
    /// What a proof takes on trust.
    pub assumptions: Vec<String>,
    pub(crate) variant: Option<String>,
    /// Set if the file is compiled for several, and this one gives other code than the first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) architecture: Option<String>,
    /// Where the kernel is declared.
    pub(crate) location: Option<Location>,
    pub(crate) notes: Vec<String>,
    /// If they were recorded. No two have the same accesses.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) launches: Vec<LaunchResult>,
    pub(crate) seconds: f64,
    pub(crate) stats: Option<Stats>,
    /// The file has changed since the cache got its results, but this kernel has not.
    #[serde(skip)]
    pub(crate) cached: bool,
    /// What `--dump` asked for.
    #[serde(skip)]
    pub(crate) dump: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LaunchResult {
    /// Its grid, its integers and its constants.
    pub launch: String,
    pub verdict: Verdict,
    pub seconds: f64,
    /// The other sizes for which it is proved.
    pub claim: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Stats {
    pub seconds: Vec<(String, f64)>,
    pub counts: Vec<(String, u64)>,
}

/// One reason why a kernel is not verified.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    /// What it is about.
    pub kind: Kind,
    /// A witness was replayed, and the fault happened.
    pub confirmed: bool,
    /// One line of description.
    pub message: String,
    /// Where it is: one place, or the two of a pair.
    pub spans: Vec<Location>,
    /// The precondition that is proved to remove it, as `--requires` takes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) condition: Option<String>,
    /// The array or variable that a race is on.
    pub(crate) object: Option<String>,
    /// Why a possible fault is not confirmed, in fewer words than its note has.
    pub(crate) reason: Option<String>,
    /// Places that explain it.
    pub(crate) context: Vec<Location>,
    pub(crate) notes: Vec<String>,
    pub(crate) help: Option<String>,
    pub(crate) fix: Option<Fix>,
    pub(crate) excuse: Option<Excuse>,
    /// Another instance of the kernel's template shows it.
    #[serde(skip)]
    pub(crate) folded: bool,
}

/// An edit that removes a finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Fix {
    pub message: String,
    /// What to replace. An empty range inserts.
    pub range: Location,
    pub text: String,
}

/// Why a finding does not fail the run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Excuse {
    /// By a comment, for this reason.
    Allowed(String),
    Baseline,
    /// By the file's test header.
    Expected,
    /// This run records its condition in the configuration.
    Recorded,
}

/// A range of source text. Lines and columns count characters from 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    /// The path of its file.
    pub file: String,
    /// The line on which it starts.
    pub line: u32,
    /// The column at which it starts.
    pub column: u32,
    /// What happens here.
    pub label: String,
    pub(crate) end_line: u32,
    /// The column after its last character.
    pub(crate) end_column: u32,
    /// The text of its first line, and of the one after that.
    pub(crate) quoted: [Option<String>; 2],
    /// What a baseline knows it by, if it is the place of a finding.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) statement: Option<Box<Statement>>,
}

/// A remark that belongs to no kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Message {
    pub text: String,
    pub location: Option<Box<Location>>,
    pub help: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Warning {
    pub rule: Rule,
    pub message: Message,
}

/// What a remark on a file is about, where a [`Kind`] is about a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Rule {
    UnusedAllow,
    Expectation,
    UnknownAttribute,
    UnusedSetting,
    StaleBaseline,
}

impl FileReport {
    pub fn broken(file: String, error: Message) -> FileReport {
        FileReport { file, error: Some(error), ..FileReport::default() }
    }

    /// Whether it has no kernel, and no error in the input.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.listing.is_empty()
    }

    pub fn is_skipped(&self) -> bool {
        self.is_empty() && self.error.is_none()
    }

    /// Drops all that does not fail the run.
    pub fn keep_failures(&mut self) {
        for entry in &mut self.entries {
            entry.findings.retain(|finding| self.fail_on.fails(finding));
        }
        self.entries.retain(|entry| !entry.findings.is_empty());
        self.warnings.clear();
        if self.test.take_if(|it| matches!(it, TestResult::Met)).is_some() {
            self.entries.clear();
        }
    }

    pub fn unmet(&self) -> Option<&Message> {
        match &self.test {
            Some(TestResult::Unmet(message)) => Some(message),
            _ => None,
        }
    }

    pub fn status(&self) -> Status {
        match &self.test {
            _ if self.error.is_some() => Status::Broken,
            Some(TestResult::Met) => Status::Success,
            Some(TestResult::Unmet(_)) => Status::Failed,
            None => {
                self.entries.iter().map(|it| self.fail_on.status_of(it)).max().unwrap_or_default()
            }
        }
    }
}

impl Entry {
    /// `kernel` is the one that was judged, if the front end gave one.
    pub(crate) fn new(
        file: &str,
        judgement: Judgement,
        kernel: Option<&Kernel>,
        assumptions: &[Assumption],
        sources: &SourceMap,
    ) -> Entry {
        Entry {
            file: file.to_owned(),
            kernel: None,
            verdict: judgement.verdict,
            findings: wording::findings(judgement.rulings, kernel, sources),
            assumptions: wording::assumptions(assumptions, sources),
            variant: None,
            architecture: None,
            location: None,
            notes: Vec::new(),
            launches: Vec::new(),
            seconds: 0.0,
            stats: None,
            cached: false,
            dump: String::new(),
        }
    }

    /// The kernel's name with its variant's, and with its architecture.
    pub(crate) fn title(&self) -> Option<String> {
        let architecture = self.architecture.as_ref().map(|name| format!("[{name}]"));
        let parts = self.title_for_any_architecture().into_iter().chain(architecture);
        parts.reduce(|name, architecture| format!("{name} {architecture}"))
    }

    pub(crate) fn title_for_any_architecture(&self) -> Option<String> {
        match (&self.kernel, &self.variant) {
            (Some(kernel), Some(variant)) => Some(format!("{kernel} [{variant}]")),
            (None, Some(variant)) => Some(format!("[{variant}]")),
            (kernel, None) => kernel.clone(),
        }
    }

    /// As "scan in scan.cu".
    pub(crate) fn name_and_file(&self) -> String {
        self.title().map_or(self.file.clone(), |title| format!("{title} in {}", self.file))
    }

    /// The precondition that was inferred for it, unless comments accept all that it would remove.
    pub(crate) fn condition(&self) -> Option<&str> {
        let is_wanted = |it: &&Finding| !matches!(it.excuse, Some(Excuse::Allowed(_)));
        self.findings.iter().filter(is_wanted).find_map(|it| it.condition.as_deref())
    }

    pub(crate) fn has_fix(&self) -> bool {
        self.open_findings().any(|finding| finding.fix.is_some())
    }

    /// The findings that nothing excuses.
    pub(crate) fn open_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.excuse.is_none())
    }

    /// Those open findings that a reader has not seen already.
    pub(crate) fn shown_findings(&self) -> impl Iterator<Item = &Finding> {
        self.open_findings().filter(|finding| !finding.folded)
    }
}

impl Finding {
    /// Whether it is certain, where a warning is not.
    pub(crate) fn is_error(&self) -> bool {
        self.confirmed || self.kind == Kind::Input
    }

    /// The text of its lines, which identifies it when they move or are indented anew.
    pub(crate) fn code(&self) -> Vec<String> {
        let mut lines: Vec<String> = self.spans.iter().map(Location::squeezed_line).collect();
        lines.sort();
        lines
    }

    /// Where it is, in an order that does not depend on its witness.
    pub(super) fn places(&self) -> Vec<String> {
        let mut places = Vec::from_iter(self.spans.iter().map(Location::position));
        places.sort();
        places
    }

    /// Its lines, with their files.
    pub(crate) fn lines(&self) -> BTreeSet<(&str, u32)> {
        self.spans.iter().map(|at| (at.file.as_str(), at.line)).collect()
    }

    /// The message without its condition.
    pub(super) fn headline(&self) -> &str {
        let clause = self.condition.as_deref().map(wording::condition_clause);
        clause.and_then(|it| self.message.strip_suffix(&it)).unwrap_or(&self.message)
    }

    /// The message, then the witness and the advice, a line each.
    pub(super) fn in_full(&self) -> String {
        [vec![self.message.clone()], super::human::explanation(self)].concat().join("\n")
    }

    pub(crate) fn severity(&self) -> &'static str {
        if self.is_error() { "error" } else { "warning" }
    }
}

impl Stats {
    /// Adds the times and the counts of further work of the same kind.
    pub fn add(&mut self, more: Stats) {
        fn add<T: std::ops::AddAssign>(all: &mut Vec<(String, T)>, more: Vec<(String, T)>) {
            for (name, amount) in more {
                match all.iter_mut().find(|(known, _)| *known == name) {
                    Some((_, total)) => *total += amount,
                    None => all.push((name, amount)),
                }
            }
        }
        add(&mut self.seconds, more.seconds);
        add(&mut self.counts, more.counts);
    }

    /// Puts the times of an earlier stage first.
    pub fn add_earlier(&mut self, earlier: Stats) {
        for (stage, mut seconds) in earlier.seconds.into_iter().rev() {
            let same = self.seconds.extract_if(.., |(name, _)| *name == stage);
            seconds += same.map(|(_, later)| later).sum::<f64>();
            self.seconds.insert(0, (stage, seconds));
        }
    }
}

impl From<crate::base::stats::Stats> for Stats {
    fn from(stats: crate::base::stats::Stats) -> Stats {
        let seconds = stats.stages.iter().map(|&(name, time)| (name.into(), time.as_secs_f64()));
        let counts = stats.counts.iter().map(|&(name, count)| (name.into(), count));
        Stats { seconds: seconds.collect(), counts: counts.collect() }
    }
}

impl Location {
    pub(crate) fn new(span: Span, label: String, sources: &SourceMap) -> Location {
        let file = sources.file(span.file);
        let (line, column) = file.line_column(span.start);
        let (end_line, end_column) = file.line_column(span.end.max(span.start));
        let quote = |line| {
            file.line(line).map(|(_, text)| text).filter(|text| text.len() <= MAX_QUOTED_BYTES)
        };
        let quoted = [line, line + 1].map(|line| quote(line).map(str::to_owned));
        Location {
            file: file.path.display().to_string(),
            line,
            column,
            label,
            end_line,
            end_column,
            quoted,
            statement: None,
        }
    }

    /// The text of its first line, with single spaces between the words.
    pub(super) fn squeezed_line(&self) -> String {
        let words = self.quoted[0].iter().flat_map(|line| line.split_whitespace());
        words.collect::<Vec<_>>().join(" ")
    }

    /// As `file:line:column`.
    pub(crate) fn position(&self) -> String {
        format!("{}:{}:{}", self.file, self.line, self.column)
    }
}

impl Message {
    pub fn new(text: impl Into<String>) -> Message {
        Message { text: text.into(), location: None, help: None }
    }

    pub fn resolve(diagnostic: Diagnostic, sources: &SourceMap) -> Message {
        let first = diagnostic.labels.into_iter().next();
        let location = first.map(|(span, label)| Box::new(Location::new(span, label, sources)));
        Message { text: diagnostic.message, location, help: diagnostic.help }
    }
}
