//! Each format, on awkward names and text.

use serde_json::{Value, json};

use crate::support::{Tree, kernel, racy, safe, text};

const ODD: &str = "a<b>&\"c\", 50%é.bpl";

fn tree() -> Tree {
    Tree::new(&[(ODD, &racy()), ("bad.bpl", "var \u{1b}[2J"), ("safe.bpl", &safe())])
}

#[test]
fn json_counts_characters() {
    let tree = Tree::new(&[(
        "k.bpl",
        &format!("\u{feff}{}", kernel("/* é中 */\tx := y;").replace('\n', "\r\n")),
    )]);
    let report = tree.run("--format json k.bpl gone.bpl").json();
    let (entry, span) = (&report["kernels"][0], &report["kernels"][0]["findings"][0]["spans"][0]);
    assert_eq!(
        json!([report["version"], entry["kernel"], entry["verdict"]]),
        json!([1, null, "rejected"])
    );
    assert_eq!(
        json!([span["file"], span["line"], span["column"], span["end_column"]]),
        json!(["k.bpl", 7, 17, 18])
    );
    assert_eq!(report["errors"][0]["file"], "gone.bpl");
}

#[test]
fn the_terminal_gets_no_control_characters_and_no_endless_lines() {
    let tree = tree();
    tree.write("long.bpl", kernel(&format!("x := {}y;", "1 + ".repeat(500))));
    let run = tree.run(".");
    run.expect(1, &["at long.bpl:7:2008", "bad.bpl:1:5"]);
    assert!(
        !run.out.contains('\u{1b}') && run.out.lines().all(|line| line.len() < 300),
        "{}",
        run.out
    );
}

#[test]
fn short_gives_a_line_to_a_finding() {
    let out = tree().run("--format short .").out;
    let lines: Vec<_> = out.lines().collect();
    assert!(
        lines[0].starts_with(ODD)
            && lines[0].contains(": error[race]: ")
            && lines[0].contains("(in k; see "),
        "{out}"
    );
    assert!(lines[1].starts_with("bad.bpl:1:5: error[input]: "), "{out}");
    assert!(
        lines
            .last()
            .unwrap()
            .starts_with("3 kernels in 3 files: 1 verified, 1 with defects, 1 rejected"),
        "{out}"
    );
}

#[test]
fn sarif_relates_both_accesses() {
    let tree = tree();
    let run = |words: &str| tree.run(&format!("--format sarif {words}")).json()["runs"][0].clone();
    let first = run(".");
    let race = &first["results"][0];
    let at = |place: &Value| place["physicalLocation"]["region"]["startLine"].as_u64().unwrap();
    assert_eq!(json!([race["ruleId"], race["level"]]), json!(["race", "error"]));
    assert_eq!(at(&race["locations"][0]) + at(&race["relatedLocations"][0]), 6 + 7);
    let uri = &race["locations"][0]["physicalLocation"]["artifactLocation"]["uri"];
    assert_eq!(uri, "a%3Cb%3E%26%22c%22%2C%2050%25%C3%A9.bpl");
    let rules = first["tool"]["driver"]["rules"].as_array().unwrap();
    for result in first["results"].as_array().unwrap() {
        assert!(rules.iter().any(|rule| rule["id"] == result["ruleId"]));
    }
    tree.write(ODD, format!("\n\n{}", racy()));
    let moved = run(".");
    assert_eq!(moved["results"][0]["partialFingerprints"], race["partialFingerprints"]);
    assert!(text(&race["message"]["text"]).ends_with("](1)"));
    assert_eq!(run("--write-baseline known.json .")["results"], json!([]));
    // What GitHub requires of a rule.
    for rule in rules {
        let length = |part: &str| text(&rule[part]["text"]).len();
        assert!(
            ["shortDescription", "fullDescription"]
                .iter()
                .all(|it| (1..=1024).contains(&length(it)))
        );
        assert!(length("help") > 0);
    }
    assert_eq!(run("gone.bpl")["invocations"][0]["executionSuccessful"], false);
}

#[test]
fn junit_is_well_formed() {
    let tree = tree();
    let outcomes = |words: &str| -> Vec<String> {
        let xml = tree.run(words).out;
        let document = roxmltree::Document::parse(&xml).unwrap();
        let cases = document.descendants().filter(|node| node.has_tag_name("testcase"));
        let problem = |case: roxmltree::Node| {
            case.first_element_child().map(|it| it.tag_name().name().to_owned())
        };
        cases
            .map(|case| {
                format!(
                    "{} {}",
                    case.attribute("file").unwrap(),
                    problem(case).unwrap_or("ok".into())
                )
            })
            .collect()
    };
    let wanted = [&format!("{ODD} failure"), "bad.bpl failure", "safe.bpl ok", "gone.bpl error"];
    assert_eq!(outcomes("--format junit . gone.bpl"), wanted);
    tree.write("bad.bpl", "//xfail:input\n}");
    assert_eq!(outcomes("test --format junit bad.bpl"), ["bad.bpl ok"]);
}

#[test]
fn github_commands_stay_on_their_lines() {
    let out = tree().run("--format github .").out;
    assert!(out.starts_with("::error file=a<b>&\"c\"%2C 50%25é.bpl,line="), "{out}");
    assert!(out.contains("title=racefree%3A race in k::") && out.contains("%0A"), "{out}");
    assert_eq!(out.lines().filter(|line| !line.starts_with("::error ")).count(), 1, "{out}");
}
