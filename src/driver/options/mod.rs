//! The options that can change a verdict, as the command line, a file's header and `racefree.toml`
//! all spell them.

pub(crate) mod compile_db;
pub(crate) mod config;
mod gpuverify;
pub(crate) mod header;
pub(crate) mod plan;
pub(crate) mod print;
pub(crate) mod record;
mod values;

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, Command, FromArgMatches};

use crate::base::deadline::Limits;
use crate::base::settings::{Checks, Input, Launch, Settings};
use values::{KernelArgs, Offsets, Sizes};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const DEFAULT_MAX_MEMORY: u64 = 2 << 30;

// One layer of options. These are data: none of them runs a program or writes a file.
#[derive(Args, Clone, Debug, Default, PartialEq)]
pub(crate) struct Options {
    /// Time limit for each kernel [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds, help_heading = "Checks")]
    pub timeout: Option<Duration>,
    /// Memory limit for each kernel, as 500M or 4G [default: 2G]
    #[arg(long, value_name = "SIZE", value_parser = values::bytes, help_heading = "Checks")]
    pub max_memory: Option<u64>,
    /// Check only this kernel
    #[arg(long, value_name = "NAME", help_heading = "Checks")]
    pub kernel: Option<String>,
    /// Accept races in which both threads see the same value
    #[arg(long, switch = (), help_heading = "Checks")]
    pub allow_benign: Option<bool>,
    /// Look for races only between threads of one group
    #[arg(long, switch = (), help_heading = "Checks")]
    pub only_intra_group: Option<bool>,
    /// Do not look for races
    #[arg(long, switch = (), help_heading = "Checks")]
    pub only_divergence: Option<bool>,
    /// Ignore invariants and postconditions, keep preconditions
    #[arg(long, switch = (), help_heading = "Checks")]
    pub only_requires: Option<bool>,
    /// Take the lanes of each warp of N threads to run in lock step
    #[arg(long, value_name = "N", value_parser = values::width, help_heading = "Checks")]
    pub warp_sync: Option<u32>,
    /// Also prove that accesses stay inside arrays of known size
    #[arg(long, switch = (), help_heading = "Checks")]
    pub check_array_bounds: Option<bool>,
    /// Count a thread that has returned as arrived at every barrier
    #[arg(long, switch = (), help_heading = "Checks")]
    pub allow_early_exit: Option<bool>,
    /// Take the strides of a tensor not to overlap, and list each use
    #[arg(long, switch = (), help_heading = "Checks")]
    pub assume_layouts: Option<bool>,
    /// Report `needs-precondition` findings as defects
    #[arg(long, switch = (), help_heading = "Checks")]
    pub strict: Option<bool>,

    /// Threads in a group, as 64 or [16,16], with * for any [also: --blockDim]
    #[arg(
        long,
        aliases = ["local_size", "blockDim", "block-dim"],
        value_name = "SIZES",
        help_heading = "Launch"
    )]
    pub local_size: Option<Sizes>,
    /// Number of groups [also: --gridDim]
    #[arg(
        long,
        aliases = ["num_groups", "gridDim", "grid-dim"],
        value_name = "SIZES",
        help_heading = "Launch"
    )]
    pub num_groups: Option<Sizes>,
    /// Total number of threads, in place of --num-groups
    #[arg(long, alias = "global_size", value_name = "SIZES", help_heading = "Launch")]
    pub global_size: Option<Sizes>,
    /// Added to get_global_id in OpenCL
    #[arg(long, alias = "global_offset", value_name = "OFFSETS", help_heading = "Launch")]
    pub global_offset: Option<Offsets>,
    /// Groups in a cluster, as 2 or [2,2] [also: --clusterDim]
    #[arg(
        long,
        aliases = ["cluster_size", "clusterDim", "cluster-dim"],
        value_name = "SIZES",
        help_heading = "Launch"
    )]
    pub cluster_size: Option<Sizes>,
    /// Fix a kernel's scalar arguments, as KERNEL,0x1f,*
    #[arg(long, value_name = "KERNEL,BITS...", help_heading = "Launch")]
    pub kernel_args: Vec<KernelArgs>,
    /// A precondition on the kernel's arguments and launch sizes
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true, help_heading = "Launch")]
    pub requires: Vec<String>,

    /// Define a macro
    #[arg(
        short = 'D',
        long,
        value_name = "NAME[=VALUE]",
        value_parser = values::define,
        help_heading = "Source"
    )]
    pub define: Vec<String>,
    /// Search this folder for headers
    #[arg(short = 'I', long, value_name = "DIR", help_heading = "Source")]
    pub include: Vec<PathBuf>,
    /// Include this file before the source
    #[arg(long, value_name = "FILE", help_heading = "Source")]
    pub prelude: Vec<PathBuf>,
    /// The files of one OpenCL program, in order: a file is compiled after those before it
    #[arg(long, value_name = "FILE", help_heading = "Source")]
    pub join: Vec<PathBuf>,
    /// Read files as cuda, hip, opencl, glsl, hlsl, spirv, wgsl or boogie, whatever their names
    #[arg(long, value_name = "NAME", value_parser = values::language, help_heading = "Source")]
    pub language: Option<String>,
    /// Add these Boogie declarations, such as axioms
    #[arg(long, value_name = "FILE", help_heading = "Source")]
    pub boogie_file: Vec<PathBuf>,
    /// Width of size_t and pointers [default: 64]
    #[arg(long, value_name = "32|64", value_parser = values::pointer_bits, help_heading = "Source")]
    pub pointer_bitwidth: Option<u32>,
    /// Let signed overflow wrap, where by default it is assumed absent
    #[arg(long, switch = (), help_heading = "Source")]
    pub wrapv: Option<bool>,
    /// Version of OpenCL C, as CL2.0
    #[arg(long, value_name = "VERSION", value_parser = values::cl_std, help_heading = "Source")]
    pub cl_std: Option<String>,
    /// Version of C++ for CUDA, as c++17
    #[arg(long, value_name = "VERSION", value_parser = values::cuda_std, help_heading = "Source")]
    pub cuda_std: Option<String>,
    /// Check this instance of a template, as 'softmax<float, 128>'
    #[arg(long, value_name = "NAME<ARGS>", value_parser = values::instance, help_heading = "Source")]
    pub instances: Vec<String>,
    /// The GPU, as sm_80 or gfx942
    #[arg(long, value_name = "ARCH", value_parser = values::arch, help_heading = "Source")]
    pub arch: Option<String>,
    /// The further architectures that a compile command names.
    #[arg(skip)]
    pub other_archs: Vec<String>,
    /// Threads in a sub-group or warp
    #[arg(long, value_name = "N", value_parser = values::width, help_heading = "Source")]
    pub sub_group_size: Option<u32>,

    #[command(flatten)]
    pub ignored: gpuverify::Ignored,
}

/// A flag that a higher layer can turn off again, as `--flag=false`.
trait Switch {
    fn switch(self, _: ()) -> Self;
}

impl Switch for clap::Arg {
    fn switch(self, _: ()) -> Self {
        self.num_args(0..=1)
            .require_equals(true)
            .default_missing_value("true")
            .value_name("BOOL")
            .hide_possible_values(true)
    }
}

impl Options {
    /// A parser for these options alone.
    pub fn command() -> Command {
        let bare = Command::new("racefree").no_binary_name(true).disable_help_flag(true);
        let bare = bare.arg(gpuverify::verbose());
        Options::augment_args(bare.infer_long_args(true).args_override_self(true))
    }

    pub fn parse(command: &mut Command, words: &[impl AsRef<str>]) -> Result<Options, clap::Error> {
        Options::from_arg_matches(
            &command.try_get_matches_from_mut(words.iter().map(AsRef::as_ref))?,
        )
    }

    /// Makes relative paths start at `folder`, for which `${KERNEL_DIR}` may also stand.
    pub fn anchored_at(mut self, folder: &Path) -> Options {
        let lists = [&mut self.include, &mut self.prelude, &mut self.join, &mut self.boogie_file];
        for path in lists.into_iter().flatten() {
            *path = folder.join(path.strip_prefix("${KERNEL_DIR}").unwrap_or(path));
            if path.as_os_str().is_empty() {
                *path = ".".into();
            }
        }
        self
    }

    /// Lays `upper` over these options: its values replace ours, and its lists add to ours.
    pub fn overlay(&mut self, upper: &Options) {
        if upper.num_groups.is_some() || upper.global_size.is_some() {
            self.num_groups = upper.num_groups.clone();
            self.global_size = upper.global_size.clone();
        }
        if upper.arch.is_some() {
            self.other_archs = upper.other_archs.clone();
        }
        macro_rules! replace {
            ($($field:ident)*) => {$(
                if upper.$field.is_some() {
                    self.$field = upper.$field.clone();
                }
            )*};
        }
        replace!(timeout kernel allow_benign only_intra_group only_divergence only_requires);
        replace!(warp_sync check_array_bounds allow_early_exit strict local_size global_offset);
        replace!(assume_layouts);
        replace!(max_memory pointer_bitwidth wrapv cl_std cuda_std arch sub_group_size cluster_size);
        replace!(language);
        let file = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
        extend(&mut self.kernel_args, &upper.kernel_args, |args| args.kernel.clone());
        extend(&mut self.requires, &upper.requires, String::clone);
        extend(&mut self.define, &upper.define, |define| values::macro_name(define).to_owned());
        extend(&mut self.instances, &upper.instances, String::clone);
        extend(&mut self.prelude, &upper.prelude, file);
        extend(&mut self.join, &upper.join, file);
        extend(&mut self.boogie_file, &upper.boogie_file, file);
        self.include.splice(0..0, upper.include.iter().cloned());
        self.ignored.extend(&upper.ignored);
    }

    pub fn limits(&self) -> Limits {
        Limits {
            work: u64::MAX,
            time: self.timeout.unwrap_or(DEFAULT_TIMEOUT),
            bytes: self.max_memory.unwrap_or(DEFAULT_MAX_MEMORY),
        }
    }

    /// Fails if the launch contradicts itself.
    pub fn settings(&self) -> Result<Settings, String> {
        let on = |flag: Option<bool>| flag == Some(true);
        let sizes = |sizes: &Option<Sizes>| sizes.clone().map(|sizes| sizes.0);
        let launch = Launch {
            local_size: sizes(&self.local_size),
            num_groups: sizes(&self.num_groups),
            global_size: sizes(&self.global_size),
            global_offset: self.global_offset.clone().map(|offsets| offsets.0),
            cluster: self.cluster_size.as_ref().map(values::cluster).transpose()?,
        };
        values::check_launch(&launch)?;
        let checks = Checks {
            allow_benign: on(self.allow_benign),
            only_intra_group: on(self.only_intra_group),
            only_divergence: on(self.only_divergence),
            warp_sync: self.warp_sync,
            array_bounds: on(self.check_array_bounds),
            allow_early_exit: on(self.allow_early_exit),
            strict: on(self.strict),
            assume_layouts: on(self.assume_layouts),
            ..Checks::default()
        };
        let input = Input {
            kernel: self.kernel.clone(),
            only_requires: on(self.only_requires),
            boogie_files: self.boogie_file.clone(),
            launch,
            kernel_args: self
                .kernel_args
                .iter()
                .map(|args| (args.kernel.clone(), args.values.clone()))
                .collect(),
            requires: self.requires.clone(),
            defines: self.define.clone(),
            include_dirs: self.include.clone(),
            preludes: self.prelude.clone(),
            joined: self.join.clone(),
            language: self.language.clone(),
            pointer_bits: self.pointer_bitwidth,
            wrapv: on(self.wrapv),
            checks_bounds: checks.array_bounds,
            allows_early_exit: checks.allow_early_exit,
            cl_std: self.cl_std.clone(),
            cuda_std: self.cuda_std.clone(),
            instances: self.instances.clone(),
            arch: self.arch.clone(),
            sub_group_size: self.sub_group_size.or(self.warp_sync),
            ..Input::default()
        };
        Ok(Settings { checks, input })
    }
}

/// Appends each item, in place of an earlier one with the same key.
fn extend<T: Clone, K: PartialEq>(list: &mut Vec<T>, items: &[T], key: impl Fn(&T) -> K) {
    for item in items {
        list.retain(|old| key(old) != key(item));
        list.push(item.clone());
    }
}

/// The first line of a parser's complaint.
pub(crate) fn complaint(error: &clap::Error) -> String {
    error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ").to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layered(layers: &[&str]) -> Result<Settings, String> {
        let mut all = Options::default();
        for layer in layers {
            let words: Vec<_> = layer.split_whitespace().collect();
            all.overlay(
                &Options::parse(&mut Options::command(), &words)
                    .map_err(|error| complaint(&error))?,
            );
        }
        all.settings()
    }

    #[test]
    fn the_upper_layer_wins() {
        let lower = "--blockDim=[4,*] --gridDim=2 --strict -DN=1 -DM -Ia";
        let Settings { checks, input } =
            layered(&[lower, "--global_size=8,8 --strict=false -D N=2 -Ib"]).unwrap();
        assert_eq!(input.launch.local_size, Some(vec![Some(4), None]));
        assert_eq!(
            (input.launch.num_groups, input.launch.global_size),
            (None, Some(vec![Some(8); 2]))
        );
        assert_eq!(input.defines, ["M", "N=2"]);
        assert_eq!(input.include_dirs, [Path::new("b"), Path::new("a")]);
        assert!(!checks.strict);
    }

    #[test]
    fn invalid_launches_are_named() {
        for (words, message) in [
            ("--local_size=0", "positive"),
            ("--local_size=[1,2,3,4]", "three"),
            ("--local_size=[1,2", "positive"),
            ("--num_groups=2 --global_size=4", "both"),
            ("--local_size=3 --global_size=4", "multiple"),
            ("--local_size=2,2 --global_size=4", "dimensions"),
            ("--num_groups=2,2 --global_offset=4", "dimensions"),
            ("--global_offset=*", "offset"),
            ("--clusterDim=*", "cluster"),
            ("--clusterDim=8,8", "cluster"),
            ("--clusterDim=2 --gridDim=3", "multiple"),
            ("--kernel-args=k,zz", "hexadecimal"),
        ] {
            assert!(layered(&[words]).unwrap_err().contains(message), "{words}");
        }
    }
}
