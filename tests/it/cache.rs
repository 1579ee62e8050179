//! Cached results are used when nothing has changed, and only then.

use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Run, Tree, racy, safe, text};

/// Each entry as `verdict`, or as `verdict cached`.
fn run(tree: &Tree, words: &str) -> Vec<String> {
    let cached = |entry: &Value| if entry["cached"] == true { " cached" } else { "" };
    tree.kernels(words)
        .iter()
        .map(|entry| format!("{}{}", text(&entry["verdict"]), cached(entry)))
        .collect()
}

#[test]
fn the_text_and_the_options_are_in_the_key() {
    let tree = Tree::new(&[("k.bpl", &racy())]);
    assert_eq!(run(&tree, "--no-cache k.bpl"), ["defect"]);
    assert!(!tree.cache().exists());
    let findings = |tree: &Tree| tree.kernels("k.bpl")[0]["findings"].clone();
    assert_eq!(findings(&tree), findings(&tree));
    assert_eq!(run(&tree, "k.bpl"), ["defect cached"]);
    assert_eq!(run(&tree, "--no-cache k.bpl"), ["defect"]);
    assert_eq!(run(&tree, "--timeout 29 k.bpl"), ["defect"]);
    tree.write("racefree.toml", "only-divergence = true");
    assert_eq!(run(&tree, "k.bpl"), ["verified"]);
    tree.write("racefree.toml", "");
    assert_eq!(run(&tree, "k.bpl"), ["defect"]);
    tree.write("k.bpl", safe());
    assert_eq!(run(&tree, "k.bpl"), ["verified"]);
}

#[test]
fn a_header_concerns_only_the_files_that_include_it() {
    let source = "//--blockDim=32 --gridDim=1\n\
        __global__ void k(int *a) { a[threadIdx.x * STEP] = threadIdx.x; }";
    let with = |line: &str| source.replacen('\n', &format!("\n{line}\n"), 1);
    let tree =
        Tree::new(&[("a.cu", &with("#include \"step.h\"")), ("b.cu", &with("#define STEP 1"))]);
    tree.write("inc/step.h", "#define STEP 1");
    assert_eq!(run(&tree, "-I inc ."), ["verified", "verified"]);
    assert_eq!(run(&tree, "-I inc ."), ["verified cached", "verified cached"]);
    tree.write("inc/step.h", "#define STEP 0");
    assert_eq!(run(&tree, "-I inc ."), ["defect", "verified cached"]);
    tree.write("step.h", "#define STEP 2");
    assert_eq!(
        run(&tree, "-I inc ."),
        ["verified", "verified cached"],
        "a nearer header hides the first"
    );
}

#[test]
fn added_declarations_are_followed() {
    let tree = Tree::new(&[("k.bpl", &racy().replace("tid + 1", "tid + N"))]);
    assert_eq!(run(&tree, "--boogie-file n.txt k.bpl"), ["rejected"]);
    for (axiom, verdict) in [("axiom N == 0;", "verified"), ("axiom N == 1;", "defect")] {
        tree.write("n.txt", axiom);
        assert_eq!(run(&tree, "--boogie-file n.txt k.bpl"), [verdict]);
    }
}

#[test]
fn damage_and_concurrent_runs_change_no_verdict() {
    let tree = Tree::new(&[("k.bpl", &racy())]);
    let children =
        [(); 4].map(|()| tree.command(&["k.bpl"]).stdout(Stdio::null()).spawn().unwrap());
    assert_eq!(children.map(|mut child| child.wait().unwrap().code()), [Some(1); 4]);
    let slot = fs::read_dir(tree.cache()).unwrap().next().unwrap().unwrap().path();
    let good = fs::read_to_string(&slot).unwrap();
    for damaged in
        [good.replace("defect", "verified"), good[..good.len() / 2].to_owned(), String::new()]
    {
        fs::write(&slot, damaged).unwrap();
        assert_eq!(run(&tree, "k.bpl"), ["defect"]);
    }
    fs::remove_dir_all(tree.cache()).unwrap();
    fs::write(tree.cache(), "not a folder").unwrap();
    assert_eq!(run(&tree, "k.bpl"), ["defect"]);
}

/// A tree whose build names its headers by absolute paths.
fn clone(source: &str) -> Tree {
    let tree = Tree::new(&[("src/k.cu", source), (".git/HEAD", ""), ("inc/put.h", PUT)]);
    tree.write("racefree.toml", "compile-commands = '.'\nblockDim = 32\ngridDim = 1");
    let command = format!("nvcc -I{} -c src/k.cu", tree.path("inc").display());
    let database = json!([{"directory": tree.path(""), "file": "src/k.cu", "command": command}]);
    tree.write("compile_commands.json", database.to_string());
    tree
}

const PUT: &str = "__device__ void put(int *a, int n) { a[threadIdx.x * n] = threadIdx.x; }";

/// The only entry for a tree, with the cache of another, and whether clang was spared.
fn with_cache_of(first: &Tree, tree: &Tree) -> (Value, bool) {
    let source = tree.path("src").display().to_string();
    let run = |format| {
        let mut command = tree.command(&["--format", format, &source]);
        Run::of(command.env("RACEFREE_CACHE_DIR", first.cache()))
    };
    let is_whole = run("short").out.contains("1 file cached");
    (run("json").json()["kernels"][0].take(), is_whole)
}

#[test]
fn another_clone_gets_the_results_with_its_own_paths() {
    let source = "#include <put.h>\n__global__ void k(int *a) { put(a, 0); }";
    let [first, second] = [(); 2].map(|()| clone(source));
    assert!(!with_cache_of(&first, &first).1);
    let (entry, is_whole) = with_cache_of(&first, &second);
    assert!(is_whole && !entry.to_string().contains(first.path("").to_str().unwrap()), "{entry}");
    assert_eq!(entry["findings"][0]["spans"][0]["file"], json!(second.path("inc/put.h")));
    let from_root =
        |tree: &Tree| Run::of(tree.command(&["src"]).env("RACEFREE_CACHE_DIR", first.cache()));
    from_root(&first);
    from_root(&second).expect(1, &["1 file cached"]);
    second.write("inc/put.h", PUT.replace("* n", "+ n"));
    assert_eq!(with_cache_of(&first, &second).0["verdict"], "verified");
}

#[test]
fn code_that_sees_its_own_path_is_compiled_again_in_another_clone() {
    let source = "#include <put.h>\n__global__ void k(int *a) { put(a, sizeof(__FILE__)); }";
    let [first, second] = [(); 2].map(|()| clone(source));
    with_cache_of(&first, &first);
    assert!(with_cache_of(&first, &first).1);
    assert!(!with_cache_of(&first, &second).1);
}

#[test]
fn a_header_beside_a_clone_is_not_taken_for_that_beside_another() {
    let source =
        "#include \"../../outer.h\"\n__global__ void k(int *a) { a[threadIdx.x * N] = 1; }";
    let [first, second] = [1, 0].map(|stride| {
        let tree = clone(source);
        tree.write("../outer.h", "#include \"inner.h\"");
        tree.write("../inner.h", format!("#define N {stride}"));
        tree
    });
    assert_eq!(with_cache_of(&first, &first).0["verdict"], "verified");
    assert_eq!(with_cache_of(&first, &second).0["verdict"], "defect");
}
