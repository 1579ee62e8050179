//! Holds the verdicts on random kernels to the oracle.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;

use super::generate::{Sample, generate};
use super::model::{Dialect, Model};
use super::oracle::{self, Truth};
use super::{edit, mutants, print, search_blindly, setting};
use crate::driver::Source;
use crate::{Entry, Verdict, Verifier};

const BOOGIE: [Dialect; 5] =
    [Dialect::Structured, Dialect::Structured, Dialect::Goto, Dialect::Bugle, Dialect::Bugle];

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Grade {
    Verified,
    Confirmed,
    /// A defect where the oracle could not try every execution.
    UnjudgedDefect,
    UnknownButSafe,
    UnknownButFaulty,
    WrongVerified,
    WrongDefect,
    /// There are findings, but none of the kind of the first fault.
    Hidden,
    /// Rejected, or not understood.
    Refused,
}

pub(super) fn verifier() -> Verifier {
    Verifier::new(&[&format!("--timeout={}", setting("TIMEOUT", 10))]).unwrap()
}

pub(super) fn verify(verifier: &Verifier, model: &Model) -> Entry {
    let (folder, text) = (tempfile::tempdir().unwrap(), print::print(model, "pass"));
    let path = folder.path().join(format!("random.{}", print::extension(model)));
    std::fs::write(&path, &text).unwrap();
    verifier.verify(path, &text).unwrap().remove(0)
}

pub(super) fn grade(entry: &Entry, truth: Truth) -> Grade {
    let has = |kind| entry.findings.iter().any(|finding| finding.kind == kind);
    match (entry.verdict, truth) {
        _ if has(crate::Kind::Input) || has(crate::Kind::Unsupported) => Grade::Refused,
        (Verdict::Verified, Truth::Faulty(..)) => Grade::WrongVerified,
        (Verdict::Verified, _) => Grade::Verified,
        (_, Truth::Faulty(kind, _)) if !has(kind) && !has(crate::Kind::Timeout) => Grade::Hidden,
        (Verdict::Defect, Truth::Faulty(..)) => Grade::Confirmed,
        (Verdict::Defect, Truth::Safe) => Grade::WrongDefect,
        (Verdict::Defect, _) => Grade::UnjudgedDefect,
        (_, Truth::Faulty(..)) => Grade::UnknownButFaulty,
        _ => Grade::UnknownButSafe,
    }
}

/// Writes a kernel as a file for the test suite.
pub(super) fn save(name: &str, model: &Model) -> PathBuf {
    let folder =
        setting("OUT", PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/target/selftest")));
    let (twin, expectation) = match oracle::decide(model) {
        Truth::Faulty(kind, _) => ("racy", format!("xfail:{}", kind.name())),
        _ => ("safe", "pass".to_owned()),
    };
    let path = folder.join(format!("{name}.{twin}.{}", print::extension(model)));
    std::fs::create_dir_all(folder).unwrap();
    std::fs::write(&path, print::print(model, &expectation)).unwrap();
    path
}

fn seeds(default_count: u64) -> std::ops::Range<u64> {
    let first = setting("SEED", 0);
    first..first + setting("COUNT", default_count)
}

/// Works on plain threads: a pool's would start more kernels while it waits for the verifier's.
pub(super) fn for_seeds<T: Send>(default_count: u64, work: impl Fn(u64) -> T + Sync) -> Vec<T> {
    let seeds = Mutex::new(seeds(default_count));
    let next = || seeds.lock().unwrap().next();
    std::thread::scope(|scope| {
        let start = |_| scope.spawn(|| std::iter::from_fn(next).map(&work).collect::<Vec<T>>());
        let threads: Vec<_> = (0..rayon::current_num_threads()).map(start).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    })
}

/// Grades a kernel. A wrong one is shrunk and saved, and so is an undecided one if the user asked
/// for that.
pub(super) fn examine(verifier: &Verifier, seed: u64, model: Model, truth: Truth) -> Grade {
    if setting("SAVE_ALL", false) {
        save(&format!("All-{seed}"), &model);
    }
    let found = grade(&verify(verifier, &model), truth);
    let best_saved =
        if setting("UNKNOWN", false) { Grade::UnjudgedDefect } else { Grade::WrongVerified };
    if found >= best_saved {
        let same = |model: &Model| match oracle::decide(model) {
            Truth::Unusable => false,
            truth => grade(&verify(verifier, model), truth) == found,
        };
        eprintln!("{}", save(&format!("{found:?}-{seed}"), &edit::shrink(model, same)).display());
    }
    found
}

/// Prints the figures, and fails on a wrong verdict. Returns the share that was decided.
pub(super) fn conclude(grades: &[Grade]) -> f64 {
    let mut counts = BTreeMap::new();
    grades.iter().for_each(|&grade| *counts.entry(grade).or_insert(0) += 1);
    let decided = grades.iter().filter(|&&grade| grade <= Grade::UnjudgedDefect).count() as f64
        / grades.len() as f64;
    eprintln!("{} kernels, {:.1}% decided: {counts:?}", grades.len(), 100.0 * decided);
    assert!(
        grades.iter().all(|&grade| grade < Grade::WrongVerified),
        "wrong verdicts; see the saved kernels"
    );
    decided
}

/// Fails on a wrong verdict.
fn share_decided(dialects: &[Dialect], default_count: u64) -> f64 {
    let verifier = verifier();
    let examine = |seed| {
        let Sample { model, truth } = generate(seed, dialects);
        examine(&verifier, seed, model, truth)
    };
    conclude(&for_seeds(default_count, examine))
}

#[test]
fn verdicts_agree_with_the_oracle() {
    assert!(share_decided(&BOOGIE, 200) >= 0.9);
}

#[test]
fn verdicts_on_glsl_agree_with_the_oracle() {
    assert!(share_decided(&[Dialect::Glsl], 10) >= 0.8);
}

#[test]
fn verdicts_on_wgsl_agree_with_the_oracle() {
    assert!(share_decided(&[Dialect::Wgsl], 100) >= 0.9);
}

#[test]
fn the_interpreter_agrees_with_the_oracle() {
    let (mut faulty, mut found) = (0, 0);
    for seed in seeds(24) {
        let Sample { model, truth } = generate(!seed, &BOOGIE);
        let (path, text) =
            (format!("random.{}", print::extension(&model)), print::print(&model, "pass"));
        let file = mutants::lower(
            &Source { path: path.into(), text: Some(text.clone()), ..Source::default() },
            &[],
        );
        let file = file.unwrap_or_else(|| panic!("refused:\n{text}"));
        let findings = search_blindly(&file.kernels[0], &file.checks, &file.sources);
        let defect = !findings.is_empty();
        assert!(!(defect && truth == Truth::Safe), "{findings:#?} in\n{text}");
        if let Truth::Faulty(..) = truth {
            (faulty, found) = (faulty + 1, found + u32::from(defect));
        }
    }
    eprintln!("the interpreter found {found} of {faulty} faults on its own");
    assert!(faulty > 0 && found * 10 >= faulty * 9);
}
