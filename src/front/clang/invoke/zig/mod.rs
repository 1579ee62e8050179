//! Makes `zig clang` behave as an installed clang does.
//!
//! It is a whole clang, but it knows of no headers. Zig ships most of clang's own, and those of
//! glibc and libc++. The files beside this one supply what is left out for OpenCL C and CUDA.

use std::env::consts::ARCH;
use std::io;
use std::path::Path;
use std::process::Command;

use super::scratch::{self, Scratch};
use crate::front::llvm::Language;

const OPENCL_HEADERS: &[(&str, &str)] = &[("opencl-c-base.h", include_str!("opencl-c-base.h"))];

/// Each includes libc++'s header of its name, and makes that usable on the device.
const CUDA_HEADERS: &[(&str, &str)] =
    &[("new", include_str!("new.h")), ("complex", include_str!("complex.h"))];

/// The choices that an installed libc++ has in `__config_site`, and the release of glibc, whose
/// headers Zig keeps in one copy for all releases. NVIDIA's headers would refuse libc++,
/// and Thrust uses `_VSTD`, which libc++ has dropped.
const LIBRARY_MACROS: &str = "__GLIBC_MINOR__=35 _ALLOW_UNSUPPORTED_LIBCPP _VSTD=std \
    _LIBCPP_ABI_VERSION=1 _LIBCPP_ABI_NAMESPACE=__1 _LIBCPP_HAS_THREADS=1 \
    _LIBCPP_HAS_MONOTONIC_CLOCK=1 _LIBCPP_HAS_TERMINAL=1 _LIBCPP_HAS_MUSL_LIBC=0 \
    _LIBCPP_HAS_FILESYSTEM=1 _LIBCPP_HAS_RANDOM_DEVICE=1 _LIBCPP_HAS_LOCALIZATION=1 \
    _LIBCPP_HAS_UNICODE=1 _LIBCPP_HAS_WIDE_CHARACTERS=1 _LIBCPP_HAS_TIME_ZONE_DATABASE=1 \
    _LIBCPP_HAS_VENDOR_AVAILABILITY_ANNOTATIONS=0 _LIBCPP_DISABLE_VISIBILITY_ANNOTATIONS \
    _LIBCPP_NO_ABI_TAG _LIBCPP_PSTL_BACKEND_SERIAL \
    _LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE \
    _LIBCPP_ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE";

pub(super) fn write_headers(language: Language, scratch: &Scratch) -> io::Result<()> {
    let headers = match language {
        Language::Cuda => CUDA_HEADERS,
        Language::OpenCl => OPENCL_HEADERS,
    };
    let folder = scratch.compiler_headers();
    headers.iter().try_for_each(|(name, text)| scratch::write_header(&folder, name, text))
}

/// A command that takes clang's options.
pub(super) fn command(zig: &Path, language: Language, scratch: &Scratch) -> Command {
    let mut command = Command::new(zig);
    command.args(["clang", "-nostdinc", "-isystem"]).arg(scratch.compiler_headers());
    let folders = match language {
        Language::OpenCl => vec!["include".to_owned()],
        Language::Cuda => {
            command.arg(format!("--target={ARCH}-linux-gnu"));
            command.args(LIBRARY_MACROS.split(' ').map(|it| format!("-D{it}")));
            standard_folders()
        }
    };
    for folder in folders {
        command.arg("-isystem").arg(zig.with_file_name("lib").join(folder));
    }
    command
}

/// In the order in which `zig c++` searches them.
fn standard_folders() -> Vec<String> {
    let family = if ARCH == "x86_64" { "x86" } else { ARCH };
    vec![
        "libcxx/include".to_owned(),
        "libcxxabi/include".to_owned(),
        "include".to_owned(),
        format!("libc/include/{family}-linux-gnu"),
        "libc/include/generic-glibc".to_owned(),
        format!("libc/include/{family}-linux-any"),
        "libc/include/any-linux-any".to_owned(),
    ]
}

/// Lets a file include a library that is installed on the machine, such as Boost. These folders
/// come after Zig's and NVIDIA's, so they supply no header that those have.
pub(super) fn add_installed_libraries(command: &mut Command) {
    for folder in ["/usr/local/include", &format!("/usr/include/{ARCH}-linux-gnu"), "/usr/include"]
    {
        command.args(["-idirafter", folder]);
    }
}
