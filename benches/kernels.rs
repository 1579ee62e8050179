//! The CPU time and the memory of one whole run of `racefree` on each kernel file, clang included.
//!
//!     cargo bench --bench kernels [-- FOLDER [OPTION]...]

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

struct Run {
    path: PathBuf,
    milliseconds: f64,
    megabytes: f64,
    verified: bool,
}

fn measure(path: PathBuf, options: &[String]) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_racefree"));
    command.args(["verify", "--no-cache", "-j1"]).args(options).arg("--").arg(&path);
    let id = command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .map(|child| child.id())
        .expect("racefree starts");
    let mut status = 0;
    // SAFETY: `rusage` is plain numbers, and both pointers outlive the call.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        assert!(libc::wait4(id as libc::pid_t, &mut status, 0, &mut usage) > 0, "racefree ends");
        usage
    };
    let time = [usage.ru_utime, usage.ru_stime]
        .map(|time| time.tv_sec as f64 * 1e3 + time.tv_usec as f64 / 1e3);
    let unit = if cfg!(target_os = "macos") { 1 << 20 } else { 1 << 10 };
    Run {
        path,
        milliseconds: time[0] + time[1],
        megabytes: usage.ru_maxrss as f64 / f64::from(unit),
        verified: status == 0,
    }
}

fn report(kind: &str, mut runs: Vec<Run>) {
    runs.sort_by(|a, b| a.milliseconds.total_cmp(&b.milliseconds));
    let Some(slowest) = runs.last() else { return };
    let percentile = |share: usize| runs[runs.len() * share / 100].milliseconds;
    println!(
        "{kind}: {} files, {} verified; CPU median {:.1} ms, 90th percentile {:.1} ms; \
         peak memory {:.0} MB; slowest {} ({:.0} ms)",
        runs.len(),
        runs.iter().filter(|run| run.verified).count(),
        percentile(50),
        percentile(90),
        runs.iter().map(|run| run.megabytes).fold(0.0, f64::max),
        slowest.path.display(),
        slowest.milliseconds,
    );
}

fn main() {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let own = Path::new(env!("CARGO_MANIFEST_DIR")).join("testsuite");
    let (folder, options) =
        arguments.split_first().map_or((own, &[][..]), |(folder, rest)| (folder.into(), rest));
    let files: Vec<PathBuf> = ignore::Walk::new(folder)
        .map(|entry| entry.expect("the folder is readable").into_path())
        .collect();
    for kind in ["bpl", "gbpl", "cl", "cu"] {
        let of_kind =
            files.iter().filter(|path| path.extension().is_some_and(|extension| extension == kind));
        report(kind, of_kind.map(|path| measure(path.clone(), options)).collect());
    }
}
