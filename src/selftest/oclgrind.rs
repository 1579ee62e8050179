//! Random OpenCL C kernels, with Oclgrind as a judge from outside: what it flags is never verified.

use std::process::Command;

use super::generate::{Sample, generate};
use super::model::{Dialect, LENGTH, Model};
use super::oracle::{self, Launch, Truth};
use super::print::print;
use super::random::{Grade, conclude, examine, for_seeds, save, verifier};

/// Whether Oclgrind reports a race or a divergence in one launch, on memory that holds zeros.
fn flags(model: &Model, Launch { size, groups, inputs: [p, q] }: Launch) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let buffer = format!("<size={} fill=0 uint>", 4 * LENGTH);
    let arguments = format!("{buffer}\n{buffer}\n<size=4 uint> {p}\n<size=4 uint> {q}");
    let simulation = format!("random.cl\nrandom\n{} 1 1\n{size} 1 1\n{arguments}\n", size * groups);
    std::fs::write(folder.path().join("random.sim"), simulation).unwrap();
    std::fs::write(
        folder.path().join("random.cl"),
        format!("#define __requires(e)\n{}", print(model, "pass")),
    )
    .unwrap();
    let options = [
        "--data-races",
        "--uniform-writes",
        "--num-threads",
        "1",
        "--build-options",
        "-cl-opt-disable",
    ];
    let output = Command::new("oclgrind-kernel")
        .args(options)
        .arg("random.sim")
        .current_dir(&folder)
        .output();
    let output = output.expect("Oclgrind is missing; scripts/setup --tests installs it");
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(!log.contains("error:") && !log.contains("Build failure"), "{log}");
    log.contains("data race") || log.contains("divergence detected")
}

struct Judged {
    grade: Grade,
    flagged: bool,
}

#[test]
fn what_oclgrind_flags_is_never_verified() {
    let verifier = verifier();
    let judge = |seed| {
        let Sample { model, truth } = generate(seed, &[Dialect::OpenCl]);
        let launch =
            if let Truth::Faulty(_, launch) = truth { launch } else { oracle::launches(&model)[0] };
        // Oclgrind has none of the options that accept a fault.
        let flagged = model.option.is_none() && flags(&model, launch);
        let grade = examine(&verifier, seed, model.clone(), truth);
        if flagged && (grade == Grade::Verified || truth == Truth::Safe) {
            eprintln!("{}", save(&format!("Flagged-{seed}"), &model).display());
            return Judged { grade: Grade::WrongVerified, flagged };
        }
        Judged { grade, flagged }
    };
    let judged = for_seeds(12, judge);
    let flagged = judged.iter().filter(|it| it.flagged).count();
    eprintln!("Oclgrind flagged {flagged}");
    conclude(&Vec::from_iter(judged.iter().map(|it| it.grade)));
    assert!(flagged > 0, "Oclgrind flagged nothing, so it may not have run");
}
