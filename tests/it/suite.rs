//! Every kernel that the project ships does what its header says.

use std::fs;

use crate::support::{Run, Tree, repository};

fn hold_to_headers(folder: &str) {
    let path = repository(folder);
    let run = Run::of(&mut Tree::new(&[]).command(&[
        "test",
        "--no-cache",
        "--format=short",
        path.to_str().unwrap(),
    ]));
    run.expect(0, &["as expected, 0 not"]);
    assert!(!run.out.contains("unused-allow"), "{}", run.out);
}

#[test]
fn testsuite() {
    hold_to_headers("testsuite");
}

#[test]
fn examples() {
    hold_to_headers("examples");
}

#[test]
fn safe_kernels_expect_a_proof_and_have_a_racy_twin() {
    let files = ignore::Walk::new(repository("testsuite")).map(|entry| entry.unwrap().into_path());
    let safe: Vec<_> = files
        .filter(|path| path.file_name().unwrap().to_str().unwrap().contains(".safe."))
        .collect();
    assert!(!safe.is_empty());
    for path in safe {
        let twin = path.with_file_name(
            path.file_name().unwrap().to_str().unwrap().replace(".safe.", ".racy."),
        );
        assert!(!fs::read_to_string(&path).unwrap().starts_with("//xfail"), "{}", path.display());
        assert!(
            fs::read_to_string(&twin).is_ok_and(|text| text.starts_with("//xfail:")),
            "{}",
            twin.display()
        );
    }
}

#[test]
fn the_examples_in_explanations() {
    let tree = Tree::new(&[]);
    for kind in tree.run("explain").out.lines().map(|line| line.split(' ').next().unwrap()) {
        let lesson = tree.run(&format!("explain {kind}")).out;
        let blocks: Vec<_> = lesson
            .split("```cuda\n")
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap())
            .collect();
        assert!(!blocks.is_empty(), "{kind} has no example");
        for (index, block) in blocks.iter().enumerate() {
            let folder = if block.starts_with("//") { "headed" } else { "bare" };
            tree.write(&format!("{folder}/{kind}-{index}.cu"), block);
        }
    }
    tree.run("test headed").expect(0, &[]);
    tree.run("check bare").expect(0, &[]);
}
