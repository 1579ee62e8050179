//! Writes options in the syntax of `racefree.toml`.

use std::path::PathBuf;

use super::Options;
use super::values::{KernelArgs, Offsets, Sizes};

/// The options that are set, as lines of this file's syntax.
pub(crate) fn to_toml(options: &Options) -> String {
    let sizes = |sizes: &Sizes| -> toml::Value {
        Vec::from_iter(sizes.0.iter().map(|size| size.map_or("*".into(), number))).into()
    };
    let offsets = |offsets: &Offsets| -> toml::Value {
        Vec::from_iter(offsets.0.iter().copied().map(number)).into()
    };
    let list = |items: Vec<String>| (!items.is_empty()).then(|| toml::Value::from(items));
    let paths =
        |paths: &[PathBuf]| list(paths.iter().map(|path| path.display().to_string()).collect());

    let mut text = String::new();
    let mut put = |key: &str, value: Option<toml::Value>| {
        if let Some(value) = value {
            text += &format!("{key} = {value}\n");
        }
    };
    put("timeout", Some(options.limits().time.as_secs_f64().into()));
    put("max-memory", options.max_memory.map(|bytes| format!("{}M", bytes >> 20).into()));
    put("local-size", options.local_size.as_ref().map(sizes));
    put("num-groups", options.num_groups.as_ref().map(sizes));
    put("global-size", options.global_size.as_ref().map(sizes));
    put("global-offset", options.global_offset.as_ref().map(offsets));
    put("cluster-size", options.cluster_size.as_ref().map(sizes));
    put("kernel-args", list(options.kernel_args.iter().map(as_typed).collect()));
    put("requires", list(options.requires.clone()));
    put("define", list(options.define.clone()));
    put("instances", list(options.instances.clone()));
    put("include", paths(&options.include));
    put("prelude", paths(&options.prelude));
    put("join", paths(&options.join));
    put("language", options.language.clone().map(Into::into));
    put("boogie-file", paths(&options.boogie_file));
    macro_rules! put_plain {
        ($($field:ident)*) => {
            $(put(&stringify!($field).replace('_', "-"), options.$field.clone().map(Into::into));)*
        };
    }
    put_plain!(pointer_bitwidth wrapv cl_std cuda_std arch sub_group_size warp_sync);
    put_plain!(allow_benign allow_early_exit only_intra_group only_divergence only_requires);
    put_plain!(check_array_bounds assume_layouts strict);
    if !options.other_archs.is_empty() {
        text += &format!("# also compiled for {}\n", options.other_archs.join(", "));
    }
    text
}

/// As `scan,0x1f,*`.
fn as_typed(args: &KernelArgs) -> String {
    let mut text = args.kernel.clone();
    for value in &args.values {
        match value {
            Some(bits) => text += &format!(",{bits:#x}"),
            None => text += ",*",
        }
    }
    text
}

fn number(number: u64) -> toml::Value {
    i64::try_from(number).map_or_else(|_| number.to_string().into(), Into::into)
}
