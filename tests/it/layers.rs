//! Holds the source to the rules in `docs/architecture.md`.

use std::fs;
use std::path::PathBuf;

use crate::support::repository;

/// The modules of `src/`. Each may import only those before it.
const ORDER: [&str; 18] = [
    "base",
    "ir",
    "boogie_ast",
    "front",
    "transform",
    "summary",
    "solver",
    "prove",
    "interp",
    "witness",
    "suggest",
    "verdict",
    "report",
    "driver",
    "lsp",
    "cli",
    "api",
    "selftest",
];

/// Imports that the order would allow, and that would undo a separation on which trust rests.
const FORBIDDEN: [(&str, &str); 6] = [
    ("summary", "front"),
    ("solver", "summary"),
    ("prove", "front"),
    // The interpreter judges the prover, so it shares none of its reasoning.
    ("interp", "summary"),
    ("interp", "solver"),
    ("interp", "prove"),
];

/// The same inside one module: a folder, and a sibling that it may not name.
const FORBIDDEN_SIBLINGS: [(&str, &str); 8] = [
    ("front/llvm", "clang"),
    ("front/boogie", "llvm"),
    ("prove/encode", "strategy"),
    ("prove/invariants", "strategy"),
    ("prove/ledger", "strategy"),
    ("prove/lemmas", "strategy"),
    ("prove/obligations", "strategy"),
    ("prove/order", "strategy"),
];

pub struct SourceFile {
    /// From `src/`.
    pub path: PathBuf,
    module: String,
    /// Without its comments and its tests.
    pub code: String,
}

pub fn source_files() -> Vec<SourceFile> {
    let root = repository("src");
    let mut files = Vec::new();
    for entry in ignore::Walk::new(&root) {
        let path = entry.unwrap().path().strip_prefix(&root).unwrap().to_owned();
        let is_test = path.with_extension("").iter().any(|part| part == "tests");
        if is_test || path.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let text = fs::read_to_string(root.join(&path)).unwrap();
        let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let lines = product.lines().filter(|line| !line.trim_start().starts_with("//"));
        let code = lines.collect::<Vec<_>>().join("\n");
        let module = path.with_extension("").iter().next().unwrap().to_str().unwrap().to_owned();
        files.push(SourceFile { path, module, code });
    }
    files.retain(|file| file.module != "lib" && file.module != "main");
    files
}

/// The first segment of each path that starts at the crate's root.
fn imports(file: &SourceFile) -> Vec<&str> {
    let name = |text: &'_ str| text.find(|c: char| !c.is_alphanumeric() && c != '_');
    let depth = file.path.iter().count() - usize::from(file.path.ends_with("mod.rs"));
    let upwards = "super::".repeat(depth);
    let mut found = Vec::new();
    for rest in file.code.split("crate::").skip(1).chain(file.code.split(&upwards).skip(1)) {
        let paths = match rest.strip_prefix('{') {
            Some(list) => list.split(';').next().unwrap().split(',').map(str::trim).collect(),
            None => vec![rest],
        };
        found.extend(paths.into_iter().map(|path| &path[..name(path).unwrap_or(path.len())]));
    }
    found.retain(|name| !name.is_empty());
    found
}

#[test]
fn imports_follow_the_pipeline() {
    let rank = |module: &str| ORDER.iter().position(|it| *it == module);
    let files = source_files();
    assert!(files.iter().any(|file| file.module == "prove" && imports(file).contains(&"summary")));
    for file in &files {
        let path = file.path.display();
        let own = rank(&file.module).unwrap_or_else(|| panic!("{path} has no place in the order"));
        for import in imports(file) {
            // What is not a module is one of the library's own exports, which come last.
            let is_earlier = rank(import).unwrap_or(ORDER.len() - 1) <= own;
            let is_forbidden = FORBIDDEN.contains(&(file.module.as_str(), import));
            assert!(is_earlier && !is_forbidden, "{path} imports `{import}`");
        }
    }
}

#[test]
fn the_parts_of_a_module_keep_to_their_order() {
    for file in source_files() {
        for (folder, sibling) in FORBIDDEN_SIBLINGS {
            let names_it = file.code.contains(&format!("{sibling}::"));
            assert!(!(file.path.starts_with(folder) && names_it), "{}", file.path.display());
        }
    }
}

/// The files whose code has this text, once for each time.
fn files_with(text: &str) -> Vec<String> {
    let mut found = Vec::new();
    for file in source_files().iter().filter(|file| file.module != "selftest") {
        found.extend(file.code.matches(text).map(|_| file.path.display().to_string()));
    }
    found.sort();
    found
}

#[test]
fn one_function_gives_the_verdict_verified() {
    let mut makers = Vec::new();
    for file in source_files().iter().filter(|file| file.module != "selftest") {
        assert!(!file.code.contains("Verdict::*"), "{}", file.path.display());
        for (at, name) in file.code.match_indices("Verdict::Verified") {
            let (before, after) = (file.code[..at].trim_end(), &file.code[at + name.len()..]);
            let is_test = before.ends_with("==") || before.ends_with("!=");
            if !is_test && !after.starts_with(" =>") {
                makers.push(file.path.display().to_string());
            }
        }
    }
    assert_eq!(makers, ["verdict/mod.rs"]);
}

#[test]
fn one_function_makes_a_proof() {
    // The type's definition, and `Ledger::proved`.
    assert_eq!(files_with("Proved(())"), ["prove/ledger/mod.rs"; 2]);
}
