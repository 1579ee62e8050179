//! Times the language server's answer to an edit, and watches its memory.
//!
//! `cargo bench --bench editor` drives the binary that it builds, or the one that `RACEFREE_BIN`
//! names.

#[path = "../tests/it/editor/client.rs"]
mod client;

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use client::Client;

const EDITS: usize = 1000;

/// The edits go round these kernels, and remove and restore the fault in each.
const KERNELS: [&str; 5] = [
    "reduction-sequential",
    "scan-hillis-steele",
    "stencil-halo",
    "transpose-tile-static",
    "grid-stride",
];

fn main() {
    let binary =
        std::env::var_os("RACEFREE_BIN").unwrap_or_else(|| env!("CARGO_BIN_EXE_racefree").into());
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("testsuite/dialect");
    let read = |name, twin| {
        std::fs::read_to_string(folder.join(format!("{name}.{twin}.bpl"))).expect("a test kernel")
    };
    let texts: Vec<String> =
        KERNELS.iter().flat_map(|name| [read(name, "safe"), read(name, "racy")]).collect();

    let scratch = tempfile::tempdir().expect("a temporary folder");
    let uri = format!("file://{}/edited.bpl", scratch.path().display());
    let mut client = Client::start(Command::new(binary).arg("lsp"));
    client.open(&uri, &texts[0]);
    client.published();

    let mut times = Vec::new();
    for edit in 1..=EDITS {
        // No two texts are the same, so that remembering an answer would not help.
        let text = format!("{}const edit_{edit}: int;\n", texts[edit % texts.len()]);
        let start = Instant::now();
        client.change(&uri, edit, &text);
        let answer = client.published();
        times.push(start.elapsed());
        assert_eq!(answer["version"], edit);
        assert_eq!(answer["diagnostics"][0]["code"] == "race", edit % 2 == 1, "{answer}");
        if edit % (EDITS / 10) == 0 {
            println!(
                "memory after {edit:4} edits: {:.1} MB",
                resident_megabytes(client.server.id())
            );
        }
    }
    client.stop();

    times.sort();
    let percentile =
        |percent: usize| Duration::as_secs_f64(&times[(EDITS - 1) * percent / 100]) * 1000.0;
    println!(
        "time to answer: median {:.1} ms, 95th percentile {:.1} ms",
        percentile(50),
        percentile(95)
    );
}

fn resident_megabytes(process: u32) -> f64 {
    let output = Command::new("ps")
        .args(["-o", "rss=", "-p", &process.to_string()])
        .output()
        .expect("ps runs");
    String::from_utf8_lossy(&output.stdout).trim().parse::<f64>().expect("ps prints kilobytes")
        / 1024.0
}
