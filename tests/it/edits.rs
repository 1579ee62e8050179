//! `--fix`, `--diff` and `--write-conditions`.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use crate::support::{Run, Tree, racy, repository, text};

/// Each `@` stands where a barrier is missing.
const TWO_KERNELS: &str = "__global__ void twice(int *out) {
\t__shared__ int a[64], b[64];
\ta[threadIdx.x] = 1;
@\tb[threadIdx.x] = a[63 - threadIdx.x];
@\tout[threadIdx.x] = b[63 - threadIdx.x];
}
__global__ void once(int *out) {
\t__shared__ int a[64];
\ta[threadIdx.x] = 1;
@\tout[threadIdx.x] = a[63 - threadIdx.x];
}
void run(int *out) { twice<<<1, 64>>>(out); once<<<1, 64>>>(out); }";

const PITCHED: &str = "__global__ void clear(float *x, int width, int pitch) {
  if (threadIdx.x < width) x[blockIdx.x * pitch + threadIdx.x] = 0;
}
";

fn read(tree: &Tree, name: &str) -> String {
    fs::read_to_string(tree.path(name)).unwrap()
}

#[test]
fn fixes_are_applied_until_none_is_left_and_no_other_byte_changes() {
    let saved = |barrier: &str| {
        let code = TWO_KERNELS.replace('@', barrier).replace('\n', "\r\n");
        [b"\xEF\xBB\xBF// caf\xE9 \xC3\xA9\r\n", code.as_bytes()].concat()
    };
    let tree = Tree::new(&[]);
    tree.write("real/k é.cu", saved(""));
    fs::set_permissions(tree.path("real/k é.cu"), Permissions::from_mode(0o750)).unwrap();
    symlink("real/k é.cu", tree.path("k.cu")).unwrap();

    tree.run("--fix k.cu")
        .expect(0, &["fixed k.cu:5: added `__syncthreads();`", "k.cu:7:", "2 verified"]);
    assert_eq!(fs::read(tree.path("real/k é.cu")).unwrap(), saved("\t__syncthreads();\n"));
    assert!(tree.path("k.cu").is_symlink());
    assert_eq!(tree.path("k.cu").metadata().unwrap().permissions().mode() & 0o777, 0o750);
    assert_eq!(tree.run("--fix k.cu").expect(0, &[]).err, "");
}

#[test]
fn a_fix_inside_a_line_goes_after_the_right_byte() {
    let saved = |barrier: &str| {
        let start: &[u8] =
            b"\xEF\xBB\xBF/* \xE9\xFF\xE2\x82 \xC3\xA9 */ __kernel void k(__local int *a) { ";
        let rest = format!("int i = get_local_id(0); a[i] = 1; {barrier}int x = a[63 - i]; }}");
        [start, rest.as_bytes()].concat()
    };
    let tree = Tree::new(&[]);
    tree.write("k.cl", saved(""));
    tree.run("--fix --local-size=64 --num-groups=1 k.cl").expect(0, &[]);
    assert_eq!(fs::read(tree.path("k.cl")).unwrap(), saved("barrier(CLK_LOCAL_MEM_FENCE); "));
}

#[test]
fn diff_prints_a_patch_that_git_applies_and_changes_nothing() {
    let before = TWO_KERNELS.replace('@', "");
    let tree = Tree::new(&[("my src/k.cu", &before)]);
    let run = tree.run("--diff .");
    run.expect(1, &["would change 1 file"]);
    assert!(run.out.starts_with("--- a/my src/k.cu"), "{}", run.out);
    assert_eq!(read(&tree, "my src/k.cu"), before);

    tree.write("patch", &run.out);
    Run::of(Command::new("git").args(["apply", "patch"]).current_dir(tree.path(""))).expect(0, &[]);
    assert_eq!(read(&tree, "my src/k.cu"), TWO_KERNELS.replace('@', "\t__syncthreads();\n"));
}

#[test]
fn a_fix_that_breaks_another_variant_is_not_applied() {
    let kernel = "__global__ void k(int *out) {
  __shared__ int a[64];
  if (threadIdx.x < ACTIVE) {
    a[threadIdx.x] = 1;
    out[threadIdx.x] = a[threadIdx.x ^ FLIP];
  }
}
";
    let configuration = "blockDim = 64\ngridDim = 1
[[variant]]\nname = 'all'\ndefine = ['ACTIVE=64', 'FLIP=1']
[[variant]]\nname = 'half'\ndefine = ['ACTIVE=32', 'FLIP=0']";
    let tree = Tree::new(&[("k.cu", kernel), ("racefree.toml", configuration)]);
    tree.run("--fix k.cu").expect(1, &["left k.cu as it is", "1 verified", "1 defect"]);
    assert_eq!(read(&tree, "k.cu"), kernel);
}

#[test]
fn a_fix_in_a_helper_does_not_break_the_other_kernels_that_call_it() {
    let racy = "__device__ void swap(int *out, int flip) {
  __shared__ int a[64];
  a[threadIdx.x] = 1;
  out[threadIdx.x] = a[threadIdx.x ^ flip];
}
__global__ void k(int *out) { swap(out, 1); }
";
    let other = "__global__ void j(int *out) { if (threadIdx.x < ACTIVE) swap(out, 0); }\n";
    let launch = "blockDim = 64\ngridDim = 1\ndefine = 'ACTIVE=64'\n";
    let own_options = format!("{launch}[[override]]\nkernel = 'j'\ndefine = 'ACTIVE=32'");
    let both = [racy, other].concat();
    let tree = Tree::new(&[("k.cu", &both), ("racefree.toml", &own_options)]);
    let run = tree.run("--fix --kernel k k.cu");
    assert!(!run.expect(1, &["left k.cu as it is"]).out.contains("`--fix`"));
    assert_eq!(read(&tree, "k.cu"), both);

    let includer = format!("#include \"k.cu\"\n{}", other.replace("ACTIVE", "32"));
    let tree = Tree::new(&[("k.cu", racy), ("j.cu", &includer), ("racefree.toml", launch)]);
    tree.run("--fix .").expect(1, &["verified j"]);
    assert_eq!(read(&tree, "k.cu"), racy);
}

#[test]
fn the_report_after_a_fix_is_new_for_the_files_that_include_it_too() {
    let header = TWO_KERNELS.replace('@', "");
    let tree = Tree::new(&[("a.cu", "#include \"k.cuh\"\n"), ("k.cuh", &header)]);
    tree.run("--fix a.cu k.cuh").expect(0, &["fixed k.cuh:4", "4 verified"]);
}

#[test]
fn what_cannot_or_should_not_be_changed_is_left_alone() {
    let allowed = racy().replace("+ 1];", "+ 1]; // racefree: allow(race) on purpose");
    let tree = Tree::new(&[("a.bpl", &racy()), ("b.bpl", &racy()), ("c.bpl", &allowed)]);
    fs::set_permissions(tree.path("a.bpl"), Permissions::from_mode(0o444)).unwrap();
    let run = tree.run("--fix --format json .");
    run.expect(2, &["cannot change a.bpl: it is read-only", "fixed b.bpl:7"]);
    let verdicts = [0, 1, 2].map(|at| text(&run.json()["kernels"][at]["verdict"]).to_owned());
    assert_eq!(verdicts, ["defect", "verified", "unknown"]);
    assert_eq!([read(&tree, "a.bpl"), read(&tree, "c.bpl")], [racy(), allowed]);
    tree.run("--fix --language boogie -").expect(2, &["standard input cannot be edited"]);
}

#[test]
fn each_fix_in_the_field_kernels_gives_a_verified_kernel_and_only_adds_text() {
    let tree = Tree::new(&[]);
    for file in fs::read_dir(repository("testsuite/field")).unwrap().map(Result::unwrap) {
        let name = file.file_name().into_string().unwrap();
        if !name.contains(".fixed.") {
            tree.write(&name, fs::read(file.path()).unwrap());
        }
    }
    let has_fix = |entry: &&serde_json::Value| {
        entry["findings"].as_array().unwrap().iter().any(|it| it.get("fix").is_some())
    };
    let before = tree.kernels(".");
    let fixable = Vec::from_iter(before.iter().filter(has_fix).map(|it| text(&it["file"])));
    assert!(fixable.len() >= 3, "{fixable:?}");
    tree.run("--fix .");
    for entry in tree.kernels(".") {
        let name = text(&entry["file"]);
        let old = fs::read_to_string(repository("testsuite/field").join(name)).unwrap();
        if fixable.contains(&name) {
            assert_eq!(entry["verdict"], "verified", "{name}");
            let new = read(&tree, name);
            let mut rest = new.bytes();
            assert!(old.bytes().all(|byte| rest.any(|it| it == byte)), "{name}");
        } else {
            assert_eq!(read(&tree, name), old);
        }
    }
}

#[test]
fn conditions_are_added_to_the_configuration_and_then_the_kernels_verify() {
    let configuration = "\u{FEFF}# ours\r\nblockDim   = 64 # always";
    let other = PITCHED.replace("pitch", "stride");
    let tree =
        Tree::new(&[("racefree.toml", configuration), ("k.cu", PITCHED), ("[a]/k.cu", &other)]);
    tree.run("--write-conditions --diff .").expect(3, &["+++ b/racefree.toml", "+[[override]]"]);
    assert_eq!(read(&tree, "racefree.toml"), configuration);

    let run = tree.run("--write-conditions .");
    run.expect(0, &["recorded 2 conditions in racefree.toml", "2 conditional"]);
    let written = read(&tree, "racefree.toml");
    assert!(written.starts_with(configuration), "{written}");
    assert_eq!(written.matches('\n').count(), written.matches("\r\n").count());

    let run = tree.run("--write-conditions .");
    run.expect(0, &["2 verified", "pitch", "stride"]);
    assert!(!run.out.contains("warning"), "{}", run.out);
    assert_eq!(read(&tree, "racefree.toml"), written);
}

#[test]
fn each_instance_and_variant_gets_its_own_condition() {
    let kernel = "template <int N> __global__ void k(float *x, int pitch) {
  if (threadIdx.x < N * WIDTH) x[blockIdx.x * pitch + threadIdx.x] = 0;
}
template __global__ void k<1>(float *, int);
template __global__ void k<2>(float *, int);
";
    let variants = "blockDim = 256
[[variant]]\nname = 'narrow'\ndefine = 'WIDTH=32'
[[variant]]\nname = 'wide'\ndefine = 'WIDTH=96'";
    let tree = Tree::new(&[("k.cu", kernel), ("racefree.toml", variants)]);
    let conditions = Vec::from_iter(
        tree.kernels("k.cu").iter().map(|it| text(&it["findings"][0]["condition"]).to_owned()),
    );
    tree.run("--write-conditions k.cu").expect(0, &["recorded 4 conditions"]);
    for (entry, condition) in tree.kernels("k.cu").iter().zip(conditions) {
        assert_eq!(entry["verdict"], "verified");
        let all = entry["assumptions"].as_array().unwrap().iter().map(text);
        let stated = Vec::from_iter(all.filter(|it| it.ends_with("` holds")));
        assert_eq!(stated, [format!("`{condition}` holds")]);
    }
}

#[test]
fn a_star_in_the_name_of_an_instance_is_no_wildcard() {
    let template = format!("template <class T> {PITCHED}");
    let instances = ["float *", "float **"]
        .map(|it| format!("template __global__ void clear<{it}>(float *, int, int);\n"));
    let tree = Tree::new(&[("k.cu", &(template + &instances.concat()))]);
    tree.run("--write-conditions --kernel 'clear<float*>' k.cu").expect(0, &[]);
    assert_eq!(tree.verdicts("k.cu"), ["k.cu verified", "k.cu unknown"]);
}

#[test]
fn a_launch_that_breaks_a_recorded_condition_is_a_defect() {
    let tree = Tree::new(&[("k.cu", PITCHED), ("own/x.toml", "")]);
    tree.run("--config own/x.toml --write-conditions k.cu").expect(0, &[]);
    assert!(read(&tree, "own/x.toml").contains("path = \"../k.cu\""));
    tree.write("k.cu", [PITCHED, "void run(float *x) { clear<<<2, 64>>>(x, 64, 1); }"].concat());
    let run = tree.run("--config own/x.toml k.cu");
    assert!(!run.expect(1, &["breaks a precondition"]).out.contains("wraps around"));
}

#[test]
fn a_condition_is_not_recorded_for_an_overload_that_lacks_its_arguments() {
    let overload = "__global__ void clear(int *x) { x[blockIdx.x * 64 + threadIdx.x] = 0; }\n";
    let tree = Tree::new(&[("k.cu", &[PITCHED, overload].concat())]);
    tree.run("--write-conditions --blockDim=64 k.cu").expect(3, &["another kernel has its name"]);
    assert!(!tree.path("racefree.toml").exists());
}

#[test]
fn a_new_configuration_goes_where_the_next_run_finds_it() {
    let tree = Tree::new(&[("here/src/k.cu", PITCHED), ("there/src/k.cu", PITCHED)]);
    let run = |words: &[&str]| Run::of(tree.command(words).current_dir(tree.path("here")));
    run(&["--write-conditions", "src", "../there"]).expect(0, &["in ../there/racefree.toml"]);
    assert!(read(&tree, "here/racefree.toml").contains("path = \"src/k.cu\""));
    run(&["src", "../there"]).expect(0, &["2 verified"]);
}
