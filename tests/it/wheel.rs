//! The program in the layout that pip gives it, beside the real Zig that `scripts/setup --tests`
//! installs. `scripts/check-wheel` tests a real wheel.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::support::{Run, Tree, repository, text};

const PACKAGES: &str = "lib/python3.12/site-packages";
const RECORD: &str = concat!("racefree-", env!("CARGO_PKG_VERSION"), ".dist-info");

/// Verified by the wheel's clang, which has libc++, and racy by any other.
const TELLS_COMPILERS_APART: &str = "#include <cstddef>
    __global__ void k(int *a) {
    #ifdef _LIBCPP_VERSION
      a[threadIdx.x] = 1;
    #else
      a[0] = threadIdx.x;
    #endif
    }
    void run(int *a) { k<<<1, 64>>>(a); }";

fn ziglang() -> PathBuf {
    let folder = std::env::home_dir().unwrap().join(".local/share/racefree/ziglang");
    assert!(folder.is_dir(), "Zig is missing; scripts/setup --tests installs it");
    folder
}

/// A virtual environment with a space in its name, and a link to its program, as pipx makes.
struct Installed(TempDir);

impl Installed {
    fn new() -> Installed {
        // A hard link needs the file system that the program is on.
        let installed = Installed(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        let program = installed.0.path().join("my env/bin/racefree");
        fs::create_dir_all(program.parent().unwrap()).unwrap();
        fs::hard_link(env!("CARGO_BIN_EXE_racefree"), &program).unwrap();
        symlink(program, installed.0.path().join("racefree")).unwrap();
        fs::create_dir_all(installed.package(RECORD)).unwrap();
        symlink(ziglang(), installed.package("ziglang")).unwrap();
        installed
    }

    fn package(&self, name: &str) -> PathBuf {
        self.0.path().join("my env").join(PACKAGES).join(name)
    }

    /// It has no path, and an empty home.
    fn command(&self, tree: &Tree, words: &[&str]) -> Command {
        let mut command = Command::new(self.0.path().join("racefree"));
        command
            .arg("--timeout=600")
            .args(words)
            .current_dir(tree.path(""))
            .env_clear()
            .env("PATH", "");
        command.env("HOME", self.0.path()).env("RACEFREE_CACHE_DIR", tree.cache());
        command
    }
}

#[test]
fn the_wheels_clang_comes_after_the_named_one_and_before_the_paths() {
    let (installed, tree) = (Installed::new(), Tree::new(&[("k.cu", TELLS_COMPILERS_APART)]));
    // These runs share a cache.
    let run = |words| Run::of(installed.command(&tree, words).env("PATH", env!("PATH")));
    run(&["k.cu"]).expect(0, &[]);
    run(&["k.cu", "--clang", "clang-19"]).expect(1, &["race"]);
    run(&["k.cu"]).expect(0, &[]);
    // A Zig that was not installed with racefree may be of any version.
    fs::remove_dir(installed.package(RECORD)).unwrap();
    run(&["k.cu"]).expect(1, &["race"]);
}

#[test]
fn nvidias_headers_are_found_beside_the_wheel() {
    let source = "#include <only_here.h>
        __global__ void k(int *a) { a[threadIdx.x * STEP] = threadIdx.x; }";
    let (installed, tree) = (Installed::new(), Tree::new(&[("k.cu", source)]));
    let include = installed.package("nvidia/cuda_runtime/include");
    fs::create_dir_all(&include).unwrap();
    let words = ["k.cu", "--blockDim=64", "--gridDim=1"];
    // A toolkit with no headers hides any that this machine has.
    let toolkit = installed.package("toolkit");
    fs::create_dir_all(toolkit.join("include")).unwrap();
    for (release, step, status) in [("12.4", 1, 0), ("12.9", 0, 1)] {
        fs::write(include.join("only_here.h"), format!("#define STEP {step}")).unwrap();
        let record = format!("nvidia_cuda_runtime_cu12-{release}.dist-info");
        fs::create_dir(installed.package(&record)).unwrap();
        Run::of(installed.command(&tree, &words).env("CUDA_HOME", &toolkit)).expect(status, &[]);
    }
}

#[test]
fn kernels_can_use_what_zig_has_no_headers_for() {
    let cuda = "#include <algorithm>
        #include <complex>
        #include <new>
        __global__ void k(std::complex<float> *z, int *a) {
          int *own = new int[2];
          own[0] = std::min<int>(threadIdx.x, 63);
          new (a + own[0]) int(1);
          delete[] own;
          z[threadIdx.x] += std::complex<float>(0, 1) + z[threadIdx.x];
        }
        void run(std::complex<float> *z, int *a) { k<<<1, THREADS>>>(z, a); }";
    let opencl = "//pass\n//--local_size=64 --num_groups=1
        kernel void k(global uint4 *a) {
          a[get_local_id(0)] = as_uint4((float4)M_PI_F);
          barrier(CLK_GLOBAL_MEM_FENCE);
          a[63 - get_local_id(0)].x = UINT_MAX;
        }";
    let (installed, tree) = (Installed::new(), Tree::new(&[("k.cu", cuda), ("k.cl", opencl)]));
    Run::of(&mut installed.command(&tree, &["-DTHREADS=64", "."])).expect(0, &[]);
    Run::of(&mut installed.command(&tree, &["-DTHREADS=65", "k.cu"])).expect(1, &["race"]);
}

/// These use all of CUB, a name from a header that they do not include, and a stream.
#[test]
fn kernels_that_depend_on_the_cxx_library_are_verified() {
    let sum = "#include <cub/cub.cuh>
        __global__ void k(int *a) {
          __shared__ cub::WarpReduce<int>::TempStorage storage;
          a[threadIdx.x] = cub::WarpReduce<int>(storage).Sum(1);
        }
        void run(int *a) { k<<<1, 32>>>(a); }";
    let (installed, tree) = (Installed::new(), Tree::new(&[("k.cu", sum)]));
    let mut command = installed.command(&tree, &["k.cu"]);
    let files = ["library/bulk-copy.safe.cu", "torch/facts.safe.cu"];
    command.args(files.map(|it| repository("testsuite").join(it)));
    // NVIDIA's headers are those that `scripts/setup` found or installed.
    let variables = ["HOME", "CUDA_HOME", "CUDA_PATH"];
    command.envs(variables.into_iter().filter_map(|it| Some((it, std::env::var_os(it)?))));
    Run::of(&mut command).expect(0, &[]);
}

#[test]
fn host_code_is_read_through_libcxx() {
    let fold = "__global__ void K(int *a, int *) { a[threadIdx.x % 32] = threadIdx.x; }";
    let shift = "__global__ void K(int *a, int *b) { a[threadIdx.x] = b[threadIdx.x + 1]; }";
    let cases = [
        (fold, "K<<<1, std::min(n, 32)>>>(d, e);", "verified"),
        (fold, "K<<<1, std::stoi(argv[1])>>>(d, e);", "defect"),
        (fold, "int t = 32; std::cin >> t; K<<<1, t>>>(d, e);", "defect"),
        (fold, "std::vector<float> v(n); K<<<1, n>>>(d, e);", "defect"),
        (shift, "std::vector<int> v(n); std::cout << d; K<<<1, 32>>>(d, e);", "verified"),
        (shift, "Buffers v; v.push_back(d); K<<<1, 32>>>(v[0], d);", "unknown"),
        (shift, "Buffers v; v.push_back(d); K<<<1, 32>>>(v.front(), v.back());", "unknown"),
        (
            shift,
            "int *v[2]; std::generate(v, v + 2, [=] { return d; }); K<<<1, 32>>>(v[0], v[1]);",
            "unknown",
        ),
        (shift, "Buffers v; v.push_back(d); v.push_back(d); K<<<1, 32>>>(v[0], v[1]);", "unknown"),
        (shift, "Buffers v(n, d); K<<<1, 32>>>(v[0], v[1]);", "unknown"),
        (shift, "Buffers v; v.resize(2, d); K<<<1, 32>>>(v[0], v[1]);", "unknown"),
        (shift, "Buffers v; v.assign(2, d); K<<<1, 32>>>(v[0], v[1]);", "unknown"),
    ];
    let mut source =
        "#include <algorithm>\n#include <iostream>\n#include <string>\n#include <vector>
        using Buffers = std::vector<int *>;\n"
            .to_owned();
    for (index, (kernel, host, _)) in cases.iter().enumerate() {
        let text = format!(
            "static {kernel}\nvoid run_K(int n, char **argv) {{
             int *d, *e; cudaMalloc(&d, 256); cudaMalloc(&e, 256); {host} }}\n"
        );
        source += &text.replace('K', &format!("k{index}"));
    }
    let (installed, tree) = (Installed::new(), Tree::new(&[("k.cu", &source)]));
    let words = ["--format=json", "k.cu"];
    let report = Run::of(&mut installed.command(&tree, &words)).json();
    let results = report["kernels"].as_array().unwrap();
    for (index, (_, host, expected)) in cases.into_iter().enumerate() {
        let own = results.iter().filter(|it| text(&it["kernel"]) == format!("k{index}"));
        let verdicts = Vec::from_iter(own.map(|it| text(&it["verdict"])));
        let worst = ["defect", "unknown", "verified"].into_iter().find(|it| verdicts.contains(it));
        assert_eq!(worst, Some(expected), "{host}");
    }
}

/// What clang 22 prints for this OpenCL C. `headers` stands in for its own.
fn clang(tree: &Tree, standard: &str, headers: Option<&Path>, flags: &str, text: &str) -> String {
    tree.write("probe.cl", text);
    let mut command = Command::new("clang-22");
    command.args(["--target=spir64", standard, "-o", "-", "probe.cl"]).args(flags.split(' '));
    if let Some(folder) = headers {
        command.args(["-nostdinc", "-isystem"]).arg(folder);
    }
    Run::of(command.current_dir(tree.path(""))).expect(0, &[]).out.clone()
}

/// A missing macro would change what `#ifdef` selects, and a wrong one an index or a fence.
#[test]
fn our_opencl_header_has_the_macros_and_values_of_clangs() {
    let (tree, ours) = (Tree::new(&[]), repository("src/front/clang/invoke/zig"));
    for standard in ["-cl-std=CL1.2", "-cl-std=CL2.0", "-cl-std=CL3.0"] {
        let macros = |headers, flags| -> BTreeSet<String> {
            let listing = clang(&tree, standard, headers, flags, "");
            let names = listing.lines().map(|line| line.split(' ').nth(1).unwrap());
            // Intel's extension for video is left out.
            let names = names.filter(|it| !it.starts_with("CLK_AVC_") && *it != "_OPENCL_BASE_H_");
            names.map(|it| it.split_inclusive('(').next().unwrap().to_owned()).collect()
        };
        let theirs = macros(None, "-E -dM");
        assert_eq!(macros(Some(&ours), "-E -dM"), theirs, "{standard}");

        let mut text = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n".to_owned();
        for name in theirs.difference(&macros(None, "-E -dM -cl-no-stdinc")) {
            if !name.ends_with('(') && !name.contains("NULL") && name != "__half" {
                text += &format!("__typeof__({name}) of_{name}(void) {{ return {name}; }}\n");
            }
        }
        let code = |headers| clang(&tree, standard, headers, "-S -emit-llvm -O1", &text);
        assert!(text.contains("CLK_LOCAL_MEM_FENCE"));
        assert_eq!(code(Some(&ours)), code(None), "{standard}");
    }
}
