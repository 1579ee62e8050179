//! Holds the tables of trusted code in `docs/soundness.md` to the source.

use std::fs;
use std::path::Path;

use crate::layers::source_files;
use crate::support::repository;

/// By how much a size in the manual may be off, before it has to be brought up to date.
const TOLERANCE: f64 = 0.1;

struct Row {
    /// Files and folders, from `src/`.
    paths: Vec<String>,
    /// The table of untrusted code gives no sizes.
    lines: Option<usize>,
}

fn rows() -> Vec<Row> {
    let manual = fs::read_to_string(repository("docs/soundness.md")).unwrap();
    let (_, section) = manual.split_once("## What must be trusted").unwrap();
    let section = section.split("\n## ").next().unwrap();
    let mut rows = Vec::new();
    for line in section.lines().filter(|line| line.starts_with("| `")) {
        let cells: Vec<&str> = line.split('|').map(str::trim).collect();
        let paths = cells[1].split('`').skip(1).step_by(2).map(str::to_owned).collect();
        rows.push(Row { paths, lines: cells[2].replace(',', "").parse().ok() });
    }
    rows
}

/// The length of the longest path in a row that covers this file.
fn closeness(row: &Row, file: &Path) -> Option<usize> {
    row.paths.iter().filter(|path| file.starts_with(path)).map(String::len).max()
}

#[test]
fn the_manual_places_every_file_and_has_the_size_of_the_trusted_ones() {
    let rows = rows();
    let mut sizes = vec![0; rows.len()];
    for file in source_files() {
        let closest = (0..rows.len()).max_by_key(|&row| closeness(&rows[row], &file.path)).unwrap();
        assert!(closeness(&rows[closest], &file.path).is_some(), "{}", file.path.display());
        sizes[closest] += file.code.lines().filter(|line| !line.trim().is_empty()).count();
    }
    let mut outdated = Vec::new();
    for (row, size) in rows.iter().zip(sizes) {
        for path in &row.paths {
            assert!(repository("src").join(path).exists(), "there is no src/{path}");
        }
        if row.lines.is_some_and(|lines| lines.abs_diff(size) as f64 > TOLERANCE * size as f64) {
            outdated.push(format!("{} has {size} lines", row.paths[0]));
        }
    }
    assert!(outdated.is_empty(), "{outdated:#?}");
}
