//! Clang's command line.

use std::path::Path;
use std::process::Command;

use super::program::Program;
use super::scratch::Scratch;
use super::{Job, Side, toolkit, zig};
use crate::front::clang::files::absolute;
use crate::front::llvm::Language;

/// No pass runs, since even the mildest can delete or invent an access.
const CODE: &str = "-S -emit-llvm -O0 -Xclang -disable-O0-optnone -Xclang -disable-llvm-passes \
    -fno-discard-value-names -fbracket-depth=2000 -fintegrated-cc1 -fdebug-compilation-dir=/";

/// One line for each error, at its real position, and no warning but `#pragma message`.
const MESSAGES: &str = "-Wno-everything -Wsystem-headers -W#pragma-messages -ferror-limit=1000 \
    -fno-spell-checking -fno-crash-diagnostics -fno-caret-diagnostics -fno-color-diagnostics \
    -fno-diagnostics-show-option -fno-diagnostics-fixit-info \
    -Xclang -fno-diagnostics-use-presumed-location";

/// The toolkit's version decides which functions a launch calls.
const CUDA: &str = "-x cuda --cuda-gpu-arch=sm_80 -nocudainc -nocudalib \
    -Xclang -target-feature -Xclang +ptx70 -Xclang -target-sdk-version=11.0 \
    -Xclang -fcuda-allow-variadic-functions";

/// A declaration with no type may be a use of a missing macro, so clang is to point it out.
const OPENCL: &str =
    "-x cl -fgnu89-inline -cl-kernel-arg-info -Wimplicit-int -Wno-error=implicit-int";

pub(super) fn command(program: &Program, job: &Job, scratch: &Scratch) -> Command {
    let mut command = match program {
        Program::Clang(path) => Command::new(path),
        Program::Zig(path) => zig::command(path, job.language, scratch),
    };
    command.args(CODE.split(' ')).args(MESSAGES.split(' '));
    command.arg(match job.side {
        Side::Device => "-g",
        Side::Host => "-gline-tables-only",
    });
    match job.language {
        Language::Cuda => add_cuda(&mut command, job, scratch),
        Language::OpenCl => add_opencl(&mut command, job),
    }
    if let Program::Zig(_) = program {
        zig::add_installed_libraries(&mut command);
    }
    if job.input.wrapv {
        command.arg("-fwrapv");
    }
    add_files(&mut command, job, scratch);
    command
}

fn add_cuda(command: &mut Command, job: &Job, scratch: &Scratch) {
    command.args(CUDA.split(' '));
    if job.input.pointer_bits == Some(32) {
        command.arg("-m32");
    } else if job.has_long_double && job.side == Side::Device {
        command.args(["-Xclang", "-mlong-double-128"]);
    }
    command.arg(match job.side {
        Side::Device => "--cuda-device-only",
        Side::Host => "--cuda-host-only",
    });
    command.arg(format!("-std={}", job.input.cuda_std.as_deref().unwrap_or("gnu++17")));
    command.arg(format!("--cuda-path={}", scratch.folder().display()));
    for folder in toolkit::folders() {
        command.arg("-idirafter").arg(folder);
    }
}

fn add_opencl(command: &mut Command, job: &Job) {
    let target = if job.input.pointer_bits == Some(32) { "spir" } else { "spir64" };
    command.args(OPENCL.split(' ')).arg(format!("--target={target}"));
    command.arg(format!("-cl-std={}", job.input.cl_std.as_deref().unwrap_or("CL1.2")));
}

fn add_files(command: &mut Command, job: &Job, scratch: &Scratch) {
    command.arg("-ivfsoverlay").arg(scratch.overlay());
    command.arg("-I").arg(scratch.first_headers());
    for folder in &job.input.include_dirs {
        command.arg("-I").arg(absolute(folder));
    }
    command.arg("-idirafter").arg(scratch.last_headers());
    command.arg("-include").arg(scratch.prelude());
    for header in &job.input.preludes {
        command.arg("-include").arg(absolute(header));
    }
    command.arg("-o").arg(scratch.output());
    command.args(["-Xclang", "-header-include-file", "-Xclang"]).arg(scratch.header_list());
    // Clang looks for its input on the disk before it reads the overlay, but not for a file to
    // include.
    let main = job.main.to_string_lossy();
    if Path::new(&*main).exists() {
        command.arg(&*main);
    } else {
        command.args(["-include", &main, "/dev/null"]);
    }
}
