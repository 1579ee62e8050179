//! Follows the README and the tutorial as a reader would, and checks the manual's links.
//!
//! A block of code that opens with a file's name in a comment is saved as that file. In a `console`
//! block, each line with `$` is run and must print what follows it, where `...` stands for any
//! lines.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Run, Tree, repository};

const MARK: &str = "=== end of command ===\n";

/// The page as a shell script, and each command with the lines that the page shows after it.
fn script(page: &str) -> (String, Vec<(&str, Vec<&str>)>) {
    let (mut script, mut commands) = (String::from("exec 2>&1\n"), Vec::<(_, Vec<_>)>::new());
    for block in page.split("```").skip(1).step_by(2) {
        let (language, text) = block.split_once('\n').unwrap();
        let first = text.lines().next().unwrap_or_default();
        let name = first.strip_prefix("// ").or(first.strip_prefix("# "));
        if language == "console" {
            for line in text.lines() {
                match line.strip_prefix("$ ") {
                    Some(command) => {
                        script += &format!("{command}\ns=$?; printf '{MARK}'; (exit $s)\n");
                        commands.push((command, Vec::new()));
                    }
                    None => commands.last_mut().unwrap().1.push(line),
                }
            }
        } else if let Some(name) = name.filter(|it| !it.contains(' ')) {
            script += &format!("cat > {name} <<'END'\n{text}END\n");
        }
    }
    (script, commands)
}

/// Leaves out the time that ends the totals, as in `(0.25 s)`.
fn without_time(line: &str) -> &str {
    let is_time = |text: &str| text.split(" s").next().unwrap().parse::<f64>().is_ok();
    line.rsplit_once(" (").filter(|(_, rest)| is_time(rest)).map_or(line, |it| it.0).trim_end()
}

fn matches(shown: &[&str], printed: &[&str]) -> bool {
    match (shown, printed) {
        ([first, rest @ ..], _) if first.trim() == "..." => {
            (0..=printed.len()).any(|skipped| matches(rest, &printed[skipped..]))
        }
        ([first, rest @ ..], [line, more @ ..]) => {
            without_time(first) == without_time(line) && matches(rest, more)
        }
        _ => shown.is_empty() && printed.is_empty(),
    }
}

fn follow(name: &str) {
    let page = fs::read_to_string(repository(name)).unwrap();
    let (script, commands) = script(&page);
    assert!(!commands.is_empty());
    let tree = Tree::new(&[]);
    let kernel = "examples/transpose.cu";
    tree.write(kernel, fs::read(repository(kernel)).unwrap());
    let programs = Path::new(env!("CARGO_BIN_EXE_racefree")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("bash");
    shell.args(["-c", &script]).current_dir(tree.path("")).env("PATH", path);
    let run = Run::of(shell.env("RACEFREE_CACHE_DIR", tree.cache()));
    let outputs = Vec::from_iter(run.out.split_terminator(MARK));
    assert_eq!(outputs.len(), commands.len(), "{}", run.out);
    for ((command, shown), printed) in commands.iter().zip(outputs) {
        let lines = Vec::from_iter(printed.lines());
        assert!(matches(shown, &lines), "in {name}, `{command}` printed:\n{printed}");
    }
}

#[test]
fn the_readme_shows_what_its_commands_print() {
    follow("README.md");
}

#[test]
fn the_tutorial_shows_what_its_commands_print() {
    follow("docs/tutorial.md");
}

#[test]
fn the_page_on_triton_shows_what_its_commands_print() {
    follow("docs/triton.md");
}

#[test]
fn the_pages_on_edits_and_reports_show_what_their_commands_print() {
    for page in ["fixes", "hip", "inferred-conditions", "reports", "shaders"] {
        follow(&format!("docs/{page}.md"));
    }
}

/// The text of a page, without its blocks of code.
fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

/// As GitHub makes them from headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let title = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_link_leads_somewhere_and_the_readme_names_every_page() {
    let docs = fs::read_dir(repository("docs")).unwrap().map(|it| it.unwrap().path());
    let docs: Vec<PathBuf> = docs.filter(|it| it.extension().unwrap() == "md").collect();
    let top = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md"].map(repository);
    let mut broken = Vec::new();
    for page in docs.iter().chain(&top) {
        for link in prose(page).split("](").skip(1).map(|it| it.split(')').next().unwrap()) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let is_good = link.starts_with("https://")
                || target.exists()
                    && (anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor));
            broken.extend((!is_good).then(|| format!("{}: {link}", page.display())));
        }
    }
    let readme = prose(&top[0]);
    for name in docs.iter().map(|it| format!("(docs/{})", it.file_name().unwrap().display())) {
        broken.extend((!readme.contains(&name)).then(|| format!("the README lacks {name}")));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
