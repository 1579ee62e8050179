//! The macros by which the real compiler and device make themselves known.
//!
//! Those that clang's own headers and NVIDIA's libraries also test, such as `__NVCC__`, are not
//! defined here but respelt in the user's files: see `recovery::dialect`.

use std::fmt::Write;

use super::Needs;
use crate::base::settings::Input;
use crate::front::llvm::Language;
use crate::ir::Assumption;

const DEFAULT_ARCHITECTURE: &str = "sm_80";

/// The one whose version `cuda.h` gives.
const TOOLKIT: &str = "12.4";

/// The one whose version `cuda.h` gives, for `recovery::dialect`.
const HOST_COMPILER: &str = "GCC 11.4";

/// How the macros start that tell one target from another.
const ARCHITECTURE_MACROS: [&str; 1] = ["__CUDA_ARCH"];
const TOOLKIT_MACROS: [&str; 8] = [
    "__NVCC__",
    "__clang_",
    "__llvm__",
    "CUBLAS_VER",
    "__CUDACC_VER",
    "__CUDA_API_VER",
    "CUDA_VERSION",
    "CUDART_VERSION",
];
const OPENCL_MACROS: [&str; 4] =
    ["__OPENCL_VERSION__", "__OPENCL_C_VERSION__", "__IMAGE_SUPPORT__", "__opencl_c_"];

fn architecture(input: &Input) -> &str {
    input
        .arch
        .as_deref()
        .filter(|it| input.is_hip || it.starts_with("sm_"))
        .unwrap_or(DEFAULT_ARCHITECTURE)
}

/// As `1.2`.
fn opencl_version(input: &Input) -> &str {
    input.cl_std.as_deref().unwrap_or("1.2").trim_start_matches(char::is_alphabetic)
}

fn digits(text: &str) -> String {
    text.chars().filter(char::is_ascii_digit).collect()
}

pub(super) fn macros(language: Language, input: &Input) -> String {
    if language == Language::OpenCl {
        // A device's version is at least that of the language.
        let version = digits(opencl_version(input));
        return format!(
            "#define __OPENCL_VERSION__ {version}0\n\
             #ifndef __IMAGE_SUPPORT__\n#define __IMAGE_SUPPORT__ 1\n#endif\n"
        );
    }
    if input.is_hip {
        return super::hip::macros(input);
    }
    let (name, number) = (architecture(input), digits(architecture(input)));
    let mut text = format!(
        "#define __CUDA_ARCH_LIST__ {number}0\n\
         #ifdef __CUDA_ARCH__\n#undef __CUDA_ARCH__\n#define __CUDA_ARCH__ {number}0\n"
    );
    if name.ends_with('a') {
        let _ = writeln!(text, "#define __CUDA_ARCH_FEAT_SM{number}_ALL 1");
        let _ = writeln!(text, "#define __CUDA_ARCH_SPECIFIC__ {number}0");
    }
    if name.ends_with(['a', 'f']) && number.len() > 2 {
        let _ = writeln!(text, "#define __CUDA_ARCH_FAMILY_SPECIFIC__ {number}0");
    }
    text + "#endif\n"
}

impl Needs {
    /// The target that was checked, as far as the unit asks what it is.
    pub fn tested_target(&self, input: &Input) -> Vec<Assumption> {
        let tests = |starts: &[&str]| {
            self.words.iter().any(|word| starts.iter().any(|start| word.starts_with(start)))
        };
        let mut found = Vec::new();
        if self.language == Language::OpenCl {
            if tests(&OPENCL_MACROS) {
                found.push(Assumption::OpenClVersion(opencl_version(input).to_owned()));
            }
            return found;
        }
        if input.is_hip {
            found.push(Assumption::Architecture(architecture(input).to_owned()));
            if tests(&["HIP_VERSION", "__clang_"]) {
                found.push(Assumption::Rocm(super::hip::VERSION));
            }
            return found;
        }
        if tests(&ARCHITECTURE_MACROS) {
            found.push(Assumption::Architecture(architecture(input).to_owned()));
        }
        if tests(&TOOLKIT_MACROS) {
            found.push(Assumption::Toolkit(TOOLKIT));
        }
        if self.has_torch() {
            found.push(Assumption::PyTorch(super::torch::VERSION));
        }
        if tests(&["__GNUC_", "__GNUG__"]) {
            found.push(Assumption::HostCompiler(HOST_COMPILER));
        }
        found
    }
}
