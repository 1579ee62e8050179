//! SARIF 2.1.0, for code scanning services and editors.

use std::collections::HashMap;
use std::io;

use codespan_reporting::term::termcolor::WriteColor;
use serde_json::{Value, json};

use super::{Entry, FileReport, Finding, Level, Location, Message, Rule, Status, Summary, Writer};
use crate::verdict::Kind;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

#[derive(Default)]
pub(super) struct Sarif {
    results: usize,
    notifications: Vec<Value>,
}

impl Writer for Sarif {
    fn start(&mut self, out: &mut dyn WriteColor) -> io::Result<()> {
        let kinds = Kind::ALL.map(|it| rule(it.name(), it.title(), it.explanation()));
        let others = Rule::ALL.map(|it| rule(it.name(), it.title(), it.explanation()));
        let rules = [&kinds[..], &others].concat();
        let tool = json!({"driver": {"name": "racefree", "version": env!("CARGO_PKG_VERSION"), "rules": rules}});
        write!(out, r#"{{"$schema":"{SCHEMA}","version":"2.1.0","runs":[{{"tool":{tool},"#)?;
        write!(out, r#""columnKind":"unicodeCodePoints","results":["#)
    }

    fn file(&mut self, out: &mut dyn WriteColor, report: &FileReport) -> io::Result<()> {
        let mut seen = HashMap::new();
        // GitHub would show an accepted finding as an alert, whatever its `suppressions` said.
        let findings = report
            .entries
            .iter()
            .flat_map(|entry| entry.shown_findings().map(move |found| (entry, found)));
        let findings = findings
            .map(|(entry, found)| result(entry, found, report.fail_on.level(found), &mut seen));
        let warnings = report
            .warnings
            .iter()
            .map(|it| remark(it.rule.name(), "warning", &report.file, &it.message));
        let unmet = report
            .unmet()
            .map(|message| remark(Rule::Expectation.name(), "error", &report.file, message));
        for result in findings.chain(warnings).chain(unmet) {
            write!(out, "{}\n{result}", if self.results == 0 { "" } else { "," })?;
            self.results += 1;
        }
        self.notifications.extend(report.error.iter().map(|error| {
            let at = place(&report.file, error.location.as_deref());
            json!({"level": "error", "message": text(&error.text), "locations": [at]})
        }));
        Ok(())
    }

    fn finish(&mut self, out: &mut dyn WriteColor, summary: &Summary) -> io::Result<()> {
        let invocation = json!({
            "executionSuccessful": summary.status != Status::Broken,
            "toolExecutionNotifications": self.notifications,
        });
        writeln!(out, "\n],\"invocations\":[{invocation}]}}]}}")
    }
}

/// GitHub requires all three texts. The first paragraph of an explanation describes the rule.
fn rule(id: &str, title: &str, explanation: &str) -> Value {
    let description =
        explanation.split("\n\n").next().unwrap_or_default().trim().replace('\n', " ");
    json!({
        "id": id,
        "shortDescription": text(title),
        "fullDescription": text(&description),
        "help": {"text": escaped(explanation), "markdown": escaped(explanation)},
    })
}

/// `seen` counts the file's findings that look alike, to tell their fingerprints apart.
fn result(
    entry: &Entry,
    finding: &Finding,
    level: Level,
    seen: &mut HashMap<String, u32>,
) -> Value {
    let identity =
        json!([entry.file, entry.title(), finding.kind.name(), finding.code()]).to_string();
    let hash = blake3::hash(identity.as_bytes()).to_hex();
    let occurrence = seen.entry(identity).and_modify(|count| *count += 1).or_insert(1);
    let mut first = place(&entry.file, finding.spans.first().or(entry.location.as_ref()));
    if let Some(name) = entry.title() {
        first["logicalLocations"] = json!([{"name": name, "kind": "function"}]);
    }
    let related =
        finding.spans.iter().skip(1).chain(&finding.context).zip(1..).map(|(location, id)| {
            let mut related = place(&entry.file, Some(location));
            related["id"] = json!(id);
            related
        });
    let mut result = json!({
        "ruleId": finding.kind.name(),
        "level": match level {
            Level::Error => "error",
            Level::Warning => "warning",
            Level::Note => "note",
        },
        "message": text(&(finding.in_full() + &links(finding))),
        "locations": [first],
        "relatedLocations": Vec::from_iter(related),
        "partialFingerprints": {"racefree/v1": format!("{}:{occurrence}", &hash[..32])},
        "properties": {"confirmed": finding.confirmed},
    });
    if let Some(fix) = &finding.fix {
        let replacement =
            json!({"deletedRegion": region(&fix.range), "insertedContent": {"text": fix.text}});
        let change = json!({"artifactLocation": {"uri": uri(&fix.range.file)}, "replacements": [replacement]});
        result["fixes"] = json!([{"description": text(&fix.message), "artifactChanges": [change]}]);
    }
    result
}

/// GitHub shows a related location only where the message links to its id.
fn links(finding: &Finding) -> String {
    let link = |(at, id): (&Location, u32)| {
        let words = if at.label.is_empty() { at.position() } else { at.label.clone() };
        let words = words.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
        format!("\nsee also: [{words}]({id})")
    };
    finding.spans.iter().skip(1).zip(1..).map(link).collect()
}

fn remark(rule: &str, level: &str, file: &str, message: &Message) -> Value {
    let at = place(file, message.location.as_deref());
    json!({"ruleId": rule, "level": level, "message": text(&message.text), "locations": [at]})
}

fn place(file: &str, location: Option<&Location>) -> Value {
    let (file, region) = location.map_or(
        (file, json!({"startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 1})),
        |at| (&at.file, region(at)),
    );
    let mut place =
        json!({"physicalLocation": {"artifactLocation": {"uri": uri(file)}, "region": region}});
    if let Some(at) = location.filter(|at| !at.label.is_empty()) {
        place["message"] = text(&at.label);
    }
    place
}

fn region(at: &Location) -> Value {
    json!({"startLine": at.line, "startColumn": at.column, "endLine": at.end_line, "endColumn": at.end_column})
}

fn text(text: &str) -> Value {
    json!({"text": escaped(text)})
}

/// Single braces mark placeholders.
fn escaped(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

/// A `file:` URI for an absolute path, and a relative reference for any other.
pub(crate) fn uri(path: &str) -> String {
    let mut uri = String::from(if path.starts_with('/') { "file://" } else { "" });
    for byte in path.trim_start_matches("./").bytes() {
        if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
            uri.push(byte.into());
        } else {
            uri += &format!("%{byte:02X}");
        }
    }
    uri
}
