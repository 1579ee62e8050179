//! The syntax of options' values.

use std::str::FromStr;
use std::time::Duration;

use crate::base::settings::{Launch, MAX_CLUSTER_GROUPS, cluster_shape};
use crate::front::FRONT_ENDS;

/// One to three sizes, x first, with `None` for `*`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Sizes(pub Vec<Option<u64>>);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Offsets(pub Vec<u64>);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct KernelArgs {
    pub kernel: String,
    pub values: Vec<Option<u128>>,
}

fn items(text: &str) -> impl Iterator<Item = &str> {
    let inner = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    inner.split(',').map(str::trim)
}

fn dimensions<T>(
    text: &str,
    item: impl Fn(&str) -> Result<T, &'static str>,
) -> Result<Vec<T>, &'static str> {
    let values = items(text).map(item).collect::<Result<Vec<_>, _>>()?;
    if values.len() > 3 { Err("a launch has at most three dimensions") } else { Ok(values) }
}

impl FromStr for Sizes {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let size = |item: &str| match item.parse() {
            Ok(size @ 1..) => Ok(Some(size)),
            _ if item == "*" => Ok(None),
            _ => Err("each size is a positive number or `*`"),
        };
        dimensions(text, size).map(Sizes)
    }
}

impl FromStr for Offsets {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        dimensions(text, |item| item.parse().map_err(|_| "each offset is a number")).map(Offsets)
    }
}

impl FromStr for KernelArgs {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut items = items(text);
        let kernel =
            items.next().filter(|name| !name.is_empty()).ok_or("the kernel's name comes first")?;
        let value = |item: &str| match item
            .strip_prefix("0x")
            .map(|digits| u128::from_str_radix(digits, 16))
        {
            Some(Ok(bits)) => Ok(Some(bits)),
            _ if item == "*" => Ok(None),
            _ => Err("each argument is hexadecimal, as 0x1f, or `*`"),
        };
        Ok(KernelArgs {
            kernel: kernel.to_owned(),
            values: items.map(value).collect::<Result<_, _>>()?,
        })
    }
}

pub(super) fn cluster(sizes: &Sizes) -> Result<[u32; 3], String> {
    let sizes: Option<Vec<u64>> = sizes.0.iter().copied().collect();
    sizes.and_then(|it| cluster_shape(&it)).ok_or_else(|| {
        format!("a cluster has fixed sizes, and at most {MAX_CLUSTER_GROUPS} groups")
    })
}

pub(super) fn check_launch(launch: &Launch) -> Result<(), String> {
    if let (Some(cluster), Some(counts)) = (launch.cluster, &launch.num_groups) {
        let count = |axis: usize| counts.get(axis).copied().unwrap_or(Some(1));
        if (0..3).any(|axis| count(axis).is_some_and(|it| it % u64::from(cluster[axis]) != 0)) {
            return Err("the number of groups is not a multiple of the cluster's size".into());
        }
    }
    if launch.num_groups.is_some() && launch.global_size.is_some() {
        return Err("the launch has both --num-groups and --global-size; give one".into());
    }
    if let (Some(local), Some(global)) = (&launch.local_size, &launch.global_size) {
        if local.len() != global.len() {
            return Err(
                "--local-size and --global-size have different numbers of dimensions".into()
            );
        }
        let mut known = local.iter().zip(global).filter_map(|(local, global)| local.zip(*global));
        if let Some((local, global)) = known.find(|(local, global)| global % local != 0) {
            return Err(format!(
                "the global size {global} is not a multiple of the local size {local}"
            ));
        }
    }
    match (&launch.global_offset, launch.num_groups.as_ref().or(launch.global_size.as_ref())) {
        (Some(offset), Some(grid)) if offset.len() != grid.len() => {
            Err("--global-offset and the grid have different numbers of dimensions".into())
        }
        _ => Ok(()),
    }
}

pub(super) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a positive number of seconds")
}

/// A number with no unit is in megabytes.
pub(super) fn bytes(text: &str) -> Result<u64, &'static str> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = match text[number.len()..].to_ascii_uppercase().as_str() {
        "" | "M" | "MB" | "MIB" => Some(1.0),
        "G" | "GB" | "GIB" => Some(1024.0),
        _ => None,
    };
    let megabytes = number.trim_end().parse::<f64>().ok().zip(unit).map(|(n, unit)| n * unit);
    let megabytes = megabytes.filter(|&megabytes| megabytes >= 1.0);
    megabytes
        .map(|it| (it as u64).saturating_mul(1 << 20))
        .ok_or("expected a size such as 500M or 4G")
}

pub(super) fn width(text: &str) -> Result<u32, &'static str> {
    text.parse().ok().filter(|&width| width > 0).ok_or("expected a positive number of threads")
}

pub(super) fn pointer_bits(text: &str) -> Result<u32, &'static str> {
    text.parse().ok().filter(|bits| matches!(bits, 32 | 64)).ok_or("expected 32 or 64")
}

pub(super) fn macro_name(define: &str) -> &str {
    define.split(['=', '(']).next().unwrap_or(define)
}

pub(super) fn define(text: &str) -> Result<String, &'static str> {
    let name = macro_name(text);
    let is_name = name.starts_with(|c: char| !c.is_numeric())
        && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_name && !text.contains(['\n', '\0']) {
        Ok(text.to_owned())
    } else {
        Err("expected NAME or NAME=VALUE")
    }
}

pub(super) fn cl_std(text: &str) -> Result<String, &'static str> {
    match text.to_uppercase().trim_start_matches("CL") {
        version @ ("1.0" | "1.1" | "1.2" | "2.0" | "3.0") => Ok(format!("CL{version}")),
        _ => Err("expected CL1.0, CL1.1, CL1.2, CL2.0 or CL3.0"),
    }
}

pub(super) fn language(text: &str) -> Result<String, String> {
    let names = Vec::from_iter(FRONT_ENDS.iter().map(|front_end| front_end.files().language));
    let name = names.iter().find(|name| name.eq_ignore_ascii_case(text));
    name.map(|&name| name.to_owned()).ok_or_else(|| format!("expected one of {}", names.join(", ")))
}

pub(super) fn cuda_std(text: &str) -> Result<String, &'static str> {
    match text.strip_prefix("c++").or(text.strip_prefix("gnu++")) {
        Some("03" | "11" | "14" | "17" | "20" | "23") => Ok(text.to_owned()),
        _ => Err("expected a version of C++, such as c++17"),
    }
}

/// It is put into C++, so it may hold nothing that could end the name of one instance.
pub(super) fn instance(text: &str) -> Result<String, &'static str> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_:".contains(c);
    let (name, arguments) = text.trim().split_once('<').unwrap_or_default();
    let mut depth = 1;
    let is_inside = |c: char| {
        let was_open = depth > 0;
        depth += i32::from(c == '<') - i32::from(c == '>');
        was_open && (is_in_name(c) || "<>,*- ".contains(c))
    };
    let is_valid = !name.is_empty()
        && name.chars().all(is_in_name)
        && arguments.chars().all(is_inside)
        && depth == 0
        && !["<:", ":>", "<<", "->"].iter().any(|it| text.contains(it));
    match is_valid {
        true => Ok(text.trim().to_owned()),
        false => Err("expected a template with types and numbers, such as softmax<float, 128>"),
    }
}

/// What follows AMD's name, as in `gfx90a:xnack-`, changes nothing that is checked.
pub(super) fn arch(text: &str) -> Result<String, &'static str> {
    let name = text.split(':').next().unwrap_or(text);
    let is_nvidias = |number: &str| number.trim_end_matches(['a', 'f']).parse::<u16>().is_ok();
    let is_amds = |number: &str| {
        matches!(number.len(), 3 | 4) && number.bytes().all(|it| it.is_ascii_hexdigit())
    };
    if text.strip_prefix("sm_").is_some_and(is_nvidias)
        || name.strip_prefix("gfx").is_some_and(is_amds)
    {
        Ok(name.to_owned())
    } else {
        Err("expected an architecture, such as sm_80 or gfx942")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_instance_holds_no_other_code() {
        for text in ["softmax<float, 128>", "ns::k<Pair<const int *, -1>, true>", "k<>"] {
            assert_eq!(instance(text).as_deref(), Ok(text));
        }
        let others = ["k", "<int>", "k<int", "k<int>; void f() {}", "k<1>, j<2>", "k<f()>"];
        for text in others.into_iter().chain(["k<\n#include <a>>", "k<a<:0:>>", "k<\"a\">"]) {
            assert!(instance(text).is_err(), "{text}");
        }
    }
}
