//! Finds NVIDIA's headers, for the libraries that the prelude lacks.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::front::clang::files::absolute;
use crate::front::llvm::parse::{Function, Module};

/// The include folders of a CUDA toolkit, or else those of NVIDIA's wheels in the active Python
/// environment. If they lack CUB, the headers that `scripts/setup` installs come after them.
pub(crate) fn folders() -> &'static [PathBuf] {
    static FOLDERS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
        let mut toolkits = named(["CUDA_HOME", "CUDA_PATH"]).chain(["/usr/local/cuda".into()]);
        let roots = match toolkits.find(|root| root.join("include").is_dir()) {
            Some(root) => vec![root],
            None => wheels(),
        };
        let mut folders: Vec<PathBuf> = roots.iter().flat_map(|root| includes(root)).collect();
        if !folders.iter().any(|folder| folder.join("cub").is_dir())
            && let Some(home) = std::env::home_dir()
        {
            folders.extend(includes(&home.join(".local/share/racefree/cuda")));
        }
        folders
    });
    &FOLDERS
}

/// CUDA 13 keeps Thrust, CUB and libcu++ in a folder of their own.
fn includes(root: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let folders = ["include", "include/cccl"].map(|name| absolute(&root.join(name)));
    folders.into_iter().filter(|folder| folder.is_dir())
}

/// Whether a function is one of its libraries', as the kernels behind `thrust::sort` are.
pub(crate) fn defines(module: &Module, function: &Function) -> bool {
    let file = || module.file(module.location(function.attachment("dbg")?)?.file);
    !folders().is_empty() && file().is_some_and(|(name, folder)| holds(&folder.join(name)))
}

pub(crate) fn has(header: &str) -> bool {
    folders().iter().any(|folder| folder.join(header).is_file())
}

pub(crate) fn holds(file: &Path) -> bool {
    folders().iter().any(|folder| file.starts_with(folder))
}

fn named(variables: [&str; 2]) -> impl Iterator<Item = PathBuf> {
    variables.into_iter().filter_map(std::env::var_os).map(PathBuf::from)
}

/// Each wheel unpacks to a folder under `nvidia`.
fn wheels() -> Vec<PathBuf> {
    let environments = named(["VIRTUAL_ENV", "CONDA_PREFIX"]).take(1);
    let pythons = environments.flat_map(|environment| entries(&environment.join("lib")));
    pythons.flat_map(|python| entries(&python.join("site-packages/nvidia"))).collect()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
