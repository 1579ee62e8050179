//! Finds the packages that pip installed with racefree, if it came from a wheel.
//!
//! The program is in `PREFIX/bin`, and its dependencies are under `PREFIX/lib`. No variable is
//! read, as a hook or an editor runs the program without activating its environment.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

const OWN_RECORD: &str = concat!("racefree-", env!("CARGO_PKG_VERSION"), ".dist-info");

/// The folders under `nvidia` of the wheels that `pyproject.toml` depends on.
const HEADER_WHEELS: [&str; 3] = ["cuda_cccl", "cuda_nvcc", "cuda_runtime"];

/// The `site-packages` folder that this program was installed with.
fn packages() -> Option<&'static Path> {
    static PACKAGES: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        // pipx and uv put a symbolic link on the path.
        let program = std::env::current_exe().ok()?.canonicalize().ok()?;
        let prefix = program.parent()?.parent()?;
        // `pip install --target` puts the packages in the prefix itself.
        let mut folders = package_folders(prefix).chain([prefix.to_owned()]);
        folders.find(|folder| folder.join(OWN_RECORD).is_dir())
    });
    PACKAGES.as_deref()
}

/// Where a Python under a prefix may keep its packages.
pub(super) fn package_folders(prefix: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let pythons = ["lib", "lib64"].map(|name| entries(&prefix.join(name))).concat();
    let is_python = |it: &PathBuf| name(it).starts_with("python") || name(it).starts_with("pypy");
    let pythons = pythons.into_iter().filter(is_python);
    pythons.flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.join(name)))
}

/// The Zig compiler, which has clang in it.
pub(super) fn zig() -> Option<PathBuf> {
    Some(packages()?.join("ziglang/zig")).filter(|program| program.is_file())
}

/// The roots of NVIDIA's headers.
pub(super) fn toolkits() -> Vec<PathBuf> {
    let roots = |packages: &Path| HEADER_WHEELS.map(|name| packages.join("nvidia").join(name));
    packages().into_iter().flat_map(roots).collect()
}

/// The names, with their versions, of the packages that hold Zig and NVIDIA's headers.
pub(super) fn releases() -> &'static [String] {
    static RELEASES: LazyLock<Vec<String>> = LazyLock::new(|| {
        let names = packages().into_iter().flat_map(entries).map(|path| name(&path).to_owned());
        names.filter(|it| it.starts_with("ziglang-") || it.starts_with("nvidia_cuda_")).collect()
    });
    &RELEASES
}

pub(super) fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or("")
}
