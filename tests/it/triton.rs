//! `racefree triton` and `pytest --racefree`, with the Triton and the torch that `scripts/setup`
//! installs. Each start of Python takes seconds, so each test does as much as it can with one.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::{Run, Tree, repository, text};

/// The kernel races if `width` is below 64. Its store is on line 7.
const FILL: &str = "import sys, torch, triton
import triton.language as tl

@triton.jit
def fill(out, width):
    at = tl.program_id(0) * width + tl.arange(0, 64)
    tl.store(
        out + at, 1.0
    )

def launch(width, size=1024):
    fill[(4,)](torch.empty(size, device='cuda'), width)
";

fn installed(path: &str) -> PathBuf {
    dirs::home_dir().unwrap().join(".local/share/racefree").join(path)
}

fn python() -> PathBuf {
    installed("triton/bin/python")
}

fn triton(tree: &Tree, words: &[&str]) -> Command {
    tree.command(&[&["triton", "--python", python().to_str().unwrap()], words].concat())
}

fn kernels(run: &Run) -> Vec<Value> {
    run.json()["kernels"].as_array().unwrap().clone()
}

fn verdicts(run: &Run) -> Vec<String> {
    let each = |it: Value| format!("{} {}", text(&it["kernel"]), text(&it["verdict"]));
    kernels(run).into_iter().map(each).collect()
}

/// What the comment on a `def` expects, such as `unknown: tt.int_to_ptr`. `None` if the kernel is not
/// launched with this Triton.
fn expectation(comment: &str, is_old: bool) -> Option<&str> {
    match comment.split_once(", ") {
        Some((both, "before Triton 3.9")) => is_old.then_some(both),
        Some((both, "from Triton 3.9")) => (!is_old).then_some(both),
        Some((new, old)) => Some(if is_old { old.rsplit(' ').next()? } else { new }),
        None => Some(comment),
    }
}

/// A file either has a header, or a verdict on each kernel and `# here` on the lines at fault.
fn hold_suite_to_comments(is_old: bool) {
    let mut files = Vec::from_iter(
        repository("testsuite/triton").read_dir().unwrap().map(|it| it.unwrap().path()),
    );
    files.retain(|path| path.extension().is_some_and(|it| it == "py"));
    let all = "import runpy, sys\nfrom racefree import session\nfor path in sys.argv[1:]:
    session.start_afresh()\n    runpy.run_path(path, run_name='__main__')\n";
    let tree = Tree::new(&[("all.py", all)]);
    let mut command = triton(&tree, &["--format=json", "--timeout=600", "--cross-check", "all.py"]);
    if is_old {
        command.env("PYTHONPATH", installed("triton-old"));
    }
    let entries = kernels(Run::of(command.args(&files)).expect(1, &[]));
    assert!(entries.iter().all(|it| it["kernel"] != "<script>"), "{entries:#?}");
    for path in files {
        let source = fs::read_to_string(&path).unwrap();
        let own = Vec::from_iter(entries.iter().filter(|it| Path::new(text(&it["file"])) == path));
        if source.starts_with("#pass") || source.starts_with("#xfail:race") {
            let expected = if source.starts_with("#pass") { "verified" } else { "defect" };
            assert_eq!(Vec::from_iter(own.iter().map(|it| &it["verdict"])), [expected], "{path:?}");
            continue;
        }
        let lines = Vec::from_iter(source.lines());
        let (mut expected, mut confirmed) = (0, BTreeSet::new());
        for (head, comment) in
            lines.iter().filter_map(|it| it.strip_prefix("def ")?.split_once("  # "))
        {
            let Some(comment) = expectation(comment, is_old) else { continue };
            let (verdict, cause) = comment.split_once(": ").unwrap_or((comment, ""));
            let name = head.split('(').next().unwrap();
            let entry =
                own.iter().find(|it| it["kernel"] == name).unwrap_or_else(|| panic!("{name}"));
            assert!(entry["verdict"] == verdict && entry.to_string().contains(cause), "{entry:#}");
            let findings =
                entry["findings"].as_array().unwrap().iter().filter(|it| it["confirmed"] == true);
            let spans = findings.flat_map(|it| it["spans"].as_array().unwrap());
            confirmed.extend(spans.map(|it| it["line"].as_u64().unwrap() as usize));
            expected += 1;
        }
        assert!(expected > 0 && expected == own.len(), "{path:?}");
        let marked =
            BTreeSet::from_iter((1..=lines.len()).filter(|it| lines[it - 1].ends_with("# here")));
        assert!(confirmed.is_subset(&marked), "{path:?}: {confirmed:?}");
        // A line may be left over only in a kernel whose verdict depends on the version.
        for line in marked.difference(&confirmed) {
            let head = lines[..*line].iter().rfind(|it| it.starts_with("def ")).unwrap();
            assert!(head.contains("Triton 3.9"), "{path:?}: {line} is not confirmed");
        }
    }
}

#[test]
fn the_suite_gets_its_verdicts_with_the_new_triton() {
    hold_suite_to_comments(false);
}

#[test]
fn the_suite_gets_its_verdicts_with_the_old_triton() {
    hold_suite_to_comments(true);
}

#[test]
fn no_random_kernel_gets_a_wrong_verdict() {
    let mut command = Command::new(python());
    command.arg(repository("scripts/random-triton")).env("PYTHONDONTWRITEBYTECODE", "1");
    let run =
        Run::of(command.args(["--count", "40", "--racefree", env!("CARGO_BIN_EXE_racefree")]));
    run.expect(0, &["40 kernels", " 0 wrong"]);
    assert!(!run.out.contains("(0 verified") && !run.out.contains("(0 confirmed"), "{}", run.out);
}

#[test]
fn the_launches_before_an_exception_are_reported() {
    let script = format!("\u{feff}{FILL}print('said', sys.argv[1:])\nlaunch(64)\n1 / 0\n");
    let tree = Tree::new(&[("né w.py", &script.replace('\n', "\r\n"))]);
    let run = Run::of(&mut triton(&tree, &["--format=json", "né w.py", "--quiet", "x"]));
    run.expect(3, &["raised ZeroDivisionError: division by zero", r#""line":15"#]);
    assert_eq!(verdicts(&run), ["fill verified", "<script> unknown"]);
    assert!(run.err.contains("said ['--quiet', 'x']") && !run.out.contains("said"));
    let claim = &kernels(&run)[0]["launches"][0]["also_proved_for"];
    assert!(claim.is_null(), "no guess says that the width is at least 64, but {claim}");
}

#[test]
fn a_script_that_hangs_or_dies_keeps_its_launches() {
    for (ending, message) in [
        ("while True: launch(32)", "no new launch"),
        ("sys.exit(4)", "exited with 4"),
        ("__import__('os').abort()", "SIGABRT"),
    ] {
        let tree = Tree::new(&[("k.py", &format!("{FILL}launch(32)\n{ending}\n"))]);
        let limit = if message.contains("launch") { "20" } else { "600" };
        let run =
            Run::of(&mut triton(&tree, &["--format=json", "--script-timeout", limit, "k.py"]));
        assert_eq!(verdicts(run.expect(1, &[message])), ["fill defect", "<script> unknown"]);
    }
}

#[test]
fn a_missing_package_is_named_and_no_other_command_runs_python() {
    let bare = format!("#!/bin/sh\nexec '{}' -S \"$@\"\n", python().display());
    let tree = Tree::new(&[("k.py", "open('ran', 'w')"), ("bare", &bare)]);
    fs::set_permissions(tree.path("bare"), fs::Permissions::from_mode(0o755)).unwrap();
    tree.run("triton --python ./bare k.py").expect(2, &["pip install torch"]);
    tree.write("fake/torch.py", "__version__ = '2.0'");
    let mut command = tree.command(&["triton", "--python", "./bare", "k.py"]);
    Run::of(command.env("PYTHONPATH", "fake")).expect(2, &["pip install triton"]);
    tree.run("triton --python ./absent k.py").expect(2, &["cannot run ./absent"]);
    tree.run("triton absent.py").expect(2, &["cannot read absent.py"]);
    tree.run("k.py").expect(2, &["`racefree triton k.py` runs it"]);
    tree.run("test .").expect(2, &[]);
    assert!(!tree.path("ran").exists());
}

/// Records a script once, for `triton --recording recorded`.
fn record(tree: &Tree, script: &str) {
    fs::create_dir(tree.path("recorded")).unwrap();
    let mut command = Command::new(python());
    command.args(["-B", "-c", "from racefree.script import main; main()", "recorded", script]);
    Run::of(command.env("PYTHONPATH", repository("python")).current_dir(tree.path("")))
        .expect(0, &[]);
}

#[test]
fn findings_work_with_formats_comments_baselines_and_the_cache() {
    let tree = Tree::new(&[("k.py", &format!("{FILL}launch(48)\nlaunch(64)\nlaunch(32, 128)\n"))]);
    record(&tree, "k.py");
    let run = |words: &str| tree.run(&format!("triton --recording recorded {words}"));
    run("").expect(
        1,
        &["between programs", "program (1, 0, 0), element [0]", "width = 48", "`# racefree"],
    );
    let entry = kernels(&run("--format json")).remove(0);
    assert_eq!(entry["cached"], true);
    assert_eq!(entry["findings"].as_array().unwrap().len(), 1);
    let launches = entry["launches"].as_array().unwrap().iter().map(|it| &it["verdict"]);
    assert_eq!(Vec::from_iter(launches), ["defect", "verified", "defect"]);
    run("--format short").expect(1, &["k.py:7:5: error[race]"]);
    run("--format github").expect(1, &["::error file=k.py,line=7"]);
    run("--format sarif").expect(1, &[r#""uri":"k.py""#]);
    run("--format junit").expect(1, &["<failure"]);
    run("--warp-sync=32").expect(1, &["between programs"]);
    run("--allow-benign").expect(3, &[]);
    run("--only-intra-group --check-array-bounds")
        .expect(1, &["outside the bounds of `out`", "width = 32"]);
    run("--kernel other").expect(2, &[]);

    run("--write-baseline known.json").expect(0, &[]);
    let source = fs::read_to_string(tree.path("k.py")).unwrap();
    tree.write("k.py", source.replace("at, 1.0", "at,1.0,  # so"));
    run("--baseline known.json").expect(0, &[]);
    tree.write("k.py", source.replace("at, 1.0", "at, 2.0"));
    run("--baseline known.json").expect(1, &[]);
    tree.write(
        "k.py",
        source.replace("tl.store(", "tl.store(  # racefree: allow(race) equal values"),
    );
    run("").expect(0, &["1 accepted"]);
    tree.write("k.py", source.replace("tl.store(", "tl.store(*'# racefree: allow(race) no'[:0],"));
    run("").expect(1, &[]);
}

const TESTS: &str = "import pytest, torch, triton
import triton.language as tl

@triton.jit
def scale(x, out, width, stride, BLOCK: tl.constexpr):
    at = tl.program_id(0) * stride + tl.arange(0, BLOCK)
    inside = tl.arange(0, BLOCK) < width
    tl.store(out + at, 2 * tl.load(x + at, mask=inside), mask=inside)

@triton.jit
def scale_in_place(x, stride):
    at = tl.program_id(0) * stride + tl.arange(0, 128)
    tl.store(x + at, 2 * tl.load(x + at))

@torch.library.custom_op('ours::double', mutates_args=(), device_types='cuda')
def double(x: torch.Tensor) -> torch.Tensor:
    assert x.is_cuda
    out = torch.empty(x.shape, device='cuda')
    scale[(len(x),)](x, out, x.shape[1], x.stride(0), BLOCK=128)
    return out

class Double(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return double(x)

    @staticmethod
    def backward(context, gradient):
        assert gradient.is_cuda
        scale_in_place[(len(gradient),)](gradient, gradient.stride(0))
        return gradient

@pytest.mark.skipif(not torch.cuda.is_available(), reason='no GPU')
def test_both_ways():
    x = torch.randn(100_000, 100, device='cuda', requires_grad=True)
    y = Double.apply(x)
    torch.testing.assert_close(y, 2 * x)
    y.sum().backward()

def test_one_value():
    assert double(torch.ones(4, 100).cuda())[0, 0].item() == 2

def test_tensors_with_no_memory():
    with torch._subclasses.FakeTensorMode():
        from racefree.garbage import Garbage
        with Garbage():
            assert torch.empty(100).shape == (100,)

def test_gradients_of_torch_func():
    assert torch.func.grad(torch.sum)(torch.ones(4, device='cuda')).tolist() == [1] * 4
";

#[test]
fn pytest_goes_past_comparisons_and_into_the_backward_pass() {
    let tree = Tree::new(&[("test_double.py", TESTS)]);
    let programs = Path::new(env!("CARGO_BIN_EXE_racefree")).parent().unwrap();
    let mut command = Command::new(python());
    command.args(["-B", "-m", "pytest", "-p", "racefree.pytest_plugin", "--racefree"]);
    command.env("PYTHONPATH", repository("python")).env("RACEFREE_CACHE_DIR", tree.cache());
    command.env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
    Run::of(command.current_dir(tree.path(""))).expect(
        1,
        &[
            "3 passed, 1 skipped",
            "kernel: scale_in_place",
            "stride = 0",
            "verified scale in",
            "with width <= stride",
        ],
    );
}
