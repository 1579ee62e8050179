//! Finds NVIDIA's headers, for the libraries that the prelude lacks.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use indexmap::IndexSet;

use super::wheel;
use crate::front::clang::files::absolute;
use crate::front::llvm::parse::{Function, Module};

/// The include folders of a CUDA toolkit, or else those of NVIDIA's wheels in the active Python
/// environment. If they lack CUB, the headers that came with racefree's wheel follow them, or else
/// those that `scripts/setup` installs.
pub(crate) fn folders() -> &'static [PathBuf] {
    static FOLDERS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
        let mut toolkits = named(["CUDA_HOME", "CUDA_PATH"]).chain(["/usr/local/cuda".into()]);
        let roots = match toolkits.find(|root| root.join("include").is_dir()) {
            Some(root) => vec![root],
            None => wheels(),
        };
        let mut folders: IndexSet<PathBuf> = roots.iter().flat_map(|root| includes(root)).collect();
        let from_setup = std::env::home_dir().map(|home| home.join(".local/share/racefree/cuda"));
        for roots in [wheel::toolkits(), Vec::from_iter(from_setup)] {
            if !folders.iter().any(|folder| folder.join("cub").is_dir()) {
                folders.extend(roots.iter().flat_map(|root| includes(root)));
            }
        }
        folders.into_iter().collect()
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
    let packages = environments.flat_map(|environment| wheel::package_folders(&environment));
    // `lib64` is often a link to `lib`.
    let mut roots = packages.map(|folder| wheel::entries(&folder.join("nvidia")));
    roots.find(|roots| !roots.is_empty()).unwrap_or_default()
}
