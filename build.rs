//! Generates the parsers, finds a Z3 that is recent enough, and hashes the source.

use std::env::consts::{ARCH, DLL_EXTENSION};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io, process};

/// The oldest Z3 whose interface the `z3` crate matches.
const OLDEST_Z3: [u32; 3] = [4, 13, 3];

/// The release that the wheel bundles, and that `scripts/setup` installs.
const TESTED_Z3: &str = "5.5.0.0";

fn main() {
    link_z3();
    lalrpop::Configuration::new()
        .set_in_dir("grammar")
        .emit_rerun_directives(true)
        .process()
        .expect("the grammar is valid");
    let mut hasher = DefaultHasher::new();
    for part in ["src", "grammar", "include", "Cargo.toml", "Cargo.lock"].map(Path::new) {
        if part.exists() {
            println!("cargo:rerun-if-changed={}", part.display());
            hash_tree(part, &mut hasher).expect("the source is readable");
        }
    }
    println!("cargo:rustc-env=RACEFREE_SOURCE_HASH={:016x}", hasher.finish());
}

/// Cached results belong to one state of the source, which a version number does not identify.
fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_file() {
        (path, fs::read(path)?).hash(hasher);
    } else if path.is_dir() {
        let mut children =
            fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        children.sort();
        children.iter().try_for_each(|child| hash_tree(child, hasher))?;
    }
    Ok(())
}

fn link_z3() {
    let name = format!("libz3.{DLL_EXTENSION}");
    let mut refused = String::new();
    for folder in z3_folders() {
        let library = folder.join(&name);
        match z3_version(&library) {
            Ok(version) if version >= OLDEST_Z3 => return link(&folder, &name),
            Ok(version) => {
                refused += &format!("\n  {} is Z3 {}", library.display(), dotted(version))
            }
            Err(error) if library.exists() => {
                refused += &format!("\n  {}: {error}", library.display())
            }
            Err(_) => {}
        }
    }
    eprintln!(
        "racefree needs Z3 {} or later, and found none.{refused}\n\n\
         To install one for this user, run this, and then build again:\n\n    \
         python3 -m pip install --upgrade --no-deps --target ~/.local/share/racefree \
         z3-solver=={TESTED_Z3}\n\n\
         If you have one already, set RACEFREE_Z3_DIR to the folder that holds {name}.\n\
         Or install racefree with pip instead of cargo, which also brings clang and CUB.",
        dotted(OLDEST_Z3)
    );
    process::exit(1);
}

fn variable(name: &str) -> Option<PathBuf> {
    println!("cargo:rerun-if-env-changed={name}");
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// Where to look, best first.
fn z3_folders() -> Vec<PathBuf> {
    if let Some(chosen) = variable("RACEFREE_Z3_DIR") {
        return vec![chosen];
    }
    let own = variable("HOME").map(|home| home.join(".local/share/racefree/z3/lib"));
    let prefixes = ["CONDA_PREFIX", "HOMEBREW_PREFIX"]
        .into_iter()
        .filter_map(variable)
        .map(|path| path.join("lib"));
    let multiarch = format!("/usr/lib/{ARCH}-linux-gnu");
    let system = ["/opt/homebrew/lib", "/usr/local/lib", &multiarch, "/usr/lib64", "/usr/lib"]
        .map(PathBuf::from);
    own.into_iter().chain(prefixes).chain(system).collect()
}

/// Asks the library itself, since the headers or the program beside it may belong to another.
fn z3_version(library: &Path) -> Result<[u32; 3], libloading::Error> {
    type GetVersion = unsafe extern "C" fn(&mut u32, &mut u32, &mut u32, &mut u32);
    let [mut major, mut minor, mut patch, mut revision] = [0; 4];
    // SAFETY: this is the signature of `Z3_get_version` in every release of Z3.
    unsafe {
        let library = libloading::Library::new(library)?;
        library.get::<GetVersion>(b"Z3_get_version")?(
            &mut major,
            &mut minor,
            &mut patch,
            &mut revision,
        );
    }
    Ok([major, minor, patch])
}

/// `z3-sys` asks the linker for `-lz3`, and may name the system's folder. Cargo searches its own
/// folders before any other, so a link placed there decides which library is meant.
fn link(folder: &Path, name: &str) {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")).join("z3");
    let _ = fs::remove_dir_all(&out);
    fs::create_dir_all(&out).expect("OUT_DIR is writable");
    std::os::unix::fs::symlink(folder.join(name), out.join(name)).expect("OUT_DIR is writable");
    println!("cargo:rerun-if-changed={}", folder.join(name).display());
    println!("cargo:rustc-link-search=native={}", out.display());
    // A wheel has its own copy, at a path from the program.
    let at_run_time = variable("RACEFREE_Z3_RPATH").unwrap_or_else(|| folder.to_owned());
    println!("cargo:rustc-link-arg=-Wl,-rpath,{}", at_run_time.display());
}

fn dotted(version: [u32; 3]) -> String {
    version.map(|part| part.to_string()).join(".")
}
