//! What the user asked for, after the command line, the header and the configuration have been
//! merged.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Settings {
    pub checks: Checks,
    pub input: Input,
}

/// What to prove of a kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Checks {
    pub allow_benign: bool,
    pub only_intra_group: bool,
    pub only_divergence: bool,
    /// The lanes of a warp of this width run in lock step.
    pub warp_sync: Option<u32>,
    pub array_bounds: bool,
    pub allow_early_exit: bool,
    pub strict: bool,
    pub assume_layouts: bool,
    /// Z3 repeats every proof that was made without it.
    pub cross_check: bool,
    /// A folder for the queries, as SMT-LIB.
    pub dump_smt: Option<PathBuf>,
}

/// A stage of the pipeline that `--dump` prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Dump {
    /// The kernel as the front end read it
    Ir,
    /// What one symbolic thread does
    Summary,
    /// Each verification condition that was put to a solver, with its answer
    Conditions,
}

/// How to read a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Input {
    pub kernel: Option<String>,
    pub only_requires: bool,
    pub boogie_files: Vec<PathBuf>,
    pub launch: Launch,
    /// For each named kernel, the bits of its scalar arguments. `None` leaves one free.
    pub kernel_args: Vec<(String, Vec<Option<u128>>)>,
    /// Further preconditions, in the file's language.
    pub requires: Vec<String>,
    /// `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    pub include_dirs: Vec<PathBuf>,
    /// Included before the file.
    pub preludes: Vec<PathBuf>,
    /// The files that an OpenCL host makes one program of, in order.
    pub joined: Vec<PathBuf>,
    /// As `opencl`, in place of what the file's extension says.
    pub language: Option<String>,
    /// Default 64.
    pub pointer_bits: Option<u32>,
    pub wrapv: bool,
    /// Bounds are checked, so even an access that cannot race must be kept.
    pub checks_bounds: bool,
    /// A thread that has returned counts as arrived, so a barrier must order its accesses too.
    pub allows_early_exit: bool,
    pub clang: Option<PathBuf>,
    /// As `CL1.2` or `c++17`.
    pub cl_std: Option<String>,
    pub cuda_std: Option<String>,
    /// Instances of templates to compile, as `softmax<float, 128>`. Each is names and numbers alone.
    pub instances: Vec<String>,
    /// The front end for HIP sets it, for the code that it shares with CUDA's.
    pub is_hip: bool,
    /// As `sm_80` or `gfx942`.
    pub arch: Option<String>,
    pub sub_group_size: Option<u32>,
}

/// The sizes that the user gave: one to three dimensions each, x first, with `None` for `*`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Launch {
    pub local_size: Option<Vec<Option<u64>>>,
    pub num_groups: Option<Vec<Option<u64>>>,
    pub global_size: Option<Vec<Option<u64>>>,
    pub global_offset: Option<Vec<u64>>,
    pub cluster: Option<[u32; 3]>,
}

impl Launch {
    pub fn is_given(&self) -> bool {
        self.local_size.is_some() || self.has_count()
    }

    /// Whether it says how many groups there are, directly or not.
    pub fn has_count(&self) -> bool {
        self.num_groups.is_some() || self.global_size.is_some()
    }

    /// Whether it leaves no size to the host code or the hardware.
    pub fn is_complete(&self) -> bool {
        self.local_size.is_some() && self.has_count()
    }
}

/// No device has larger clusters.
pub(crate) const MAX_CLUSTER_GROUPS: u64 = 32;

/// A dimension that is left out is 1. `None` if no cluster has these sizes.
pub(crate) fn cluster_shape(sizes: &[u64]) -> Option<[u32; 3]> {
    let groups = sizes.iter().try_fold(1, |product: u64, &size| product.checked_mul(size))?;
    let is_valid = (1..=3).contains(&sizes.len()) && (1..=MAX_CLUSTER_GROUPS).contains(&groups);
    is_valid.then(|| [0, 1, 2].map(|axis| sizes.get(axis).map_or(1, |&size| size as u32)))
}
