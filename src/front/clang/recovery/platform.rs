//! What the user's conditionals ask of the compiler, the device or the system, and the answers.
//!
//! Clang gives the answers itself, to some lines that follow the main file.

use indexmap::IndexSet;

use super::Recovery;
use super::conditionals;
use super::dialect::{self, is_library};
use crate::front::c_tokens::tested_words;
use crate::front::clang::files::{Files, tested_headers};
use crate::front::clang::invoke::probe;
use crate::front::clang::prelude;
use crate::front::llvm::Language;
use crate::ir::Assumption;

/// How the names start that a compiler, a device or a system may define.
const RESERVED: &str = "_ cl_ CL_ CLK_ cles_ FP_ CCCL CU cuda NV HIP WIN linux unix i386 \
    AT_ C10_ TORCH_";

/// How the names start that are the same everywhere, or that another assumption covers.
const SETTLED: &str = "__CUDA_ARCH __CUDACC__ __CUDACC_VER __NVCC__ __clang_ __CUDA__ __NVPTX__ \
    __PTX__ __llvm__ __LITTLE_ENDIAN__ \
    __GNUC__ __GNUC_MINOR__ __GNUC_PATCHLEVEL__ __GNUG__ CUDART_VERSION __VA_ \
    __has_ __OPENCL_VERSION__ __OPENCL_C_VERSION__";

/// How the names start that the toolkit's headers may define, where their stand-ins do not.
const TOOLKITS: &str = "CU_ CUDA_ CUDART_ CUBLAS_ CURAND_ NVTX_ __CUDA __NV cuda";

fn starts_like(list: &str, name: &str) -> bool {
    list.split(' ').any(|start| name.starts_with(start))
}

impl Recovery {
    /// The macros that conditions test and the user does not define, and each `__has_include(...)`.
    fn questions(&self, files: &Files) -> IndexSet<String> {
        let (mut tested, mut headers) = (Vec::new(), Vec::new());
        for file in files.ids().filter(|&file| !is_library(files, file)) {
            let text = files.text(file);
            tested.extend(tested_words(text));
            headers.extend(
                dialect::feature_tests(text).map(|it| format!("{}({})", it.test, it.name.text)),
            );
            for name in tested_headers(text)
                .filter(|it| !it.is_empty() && !it.contains(['"', '\\', '>', '\n']))
            {
                let is_quoted = text.contains(&format!("\"{name}\""));
                let operand = if is_quoted { format!("\"{name}\"") } else { format!("<{name}>") };
                headers.push(format!("__has_include({operand})"));
            }
        }
        let mut names = Vec::from_iter(self.macros.expand(tested));
        names.retain(|name| {
            name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                && !"defined and or not xor bitand bitor compl not_eq true false"
                    .split(' ')
                    .any(|it| it == name)
                && !self.macros.is_defined(name)
                && !starts_like(SETTLED, name)
                && !headers.iter().any(|it| {
                    it.split(|c: char| c != '_' && !c.is_alphanumeric()).any(|word| word == name)
                })
        });
        if self.is_hip {
            // Those are respelt, and clang would answer for another name.
            names.retain(|name| !dialect::is_cudas_macro(name));
            headers.retain(|it| !it.split(['(', ')']).nth(1).is_some_and(dialect::is_modelled_amd));
        }
        names.sort();
        names.into_iter().chain(headers).collect()
    }

    /// The lines that make clang answer. Empty if nothing is asked.
    pub fn probes(&self, files: &Files) -> String {
        let condition =
            |it: &str| if it.contains('(') { it.into() } else { format!("defined({it})") };
        let mut questions = self.questions(files);
        // Those are respelt, and so the answer is no.
        questions.retain(|it| {
            let name = it.split(['(', ')']).nth(1);
            self.language != Language::Cuda
                || self.is_hip
                || !name.is_some_and(dialect::is_clangs_own)
        });
        questions.iter().map(|it| probe(&condition(it), it)).collect()
    }

    /// `affirmed` are the questions to which clang said yes.
    pub fn tested_platform(&self, files: &Files, affirmed: &[String]) -> Option<Assumption> {
        let is_affirmed = |question: &String| affirmed.contains(&question.replace('"', "'"));
        let (present, mut absent): (Vec<_>, Vec<_>) =
            self.questions(files).into_iter().partition(is_affirmed);
        absent.retain(|name| starts_like(RESERVED, name));
        for conditional in conditionals::open(files, &self.macros) {
            let is_taken = |name: &String| {
                starts_like(TOOLKITS, name) && !prelude::defines(name) && !absent.contains(name)
            };
            if conditional.may_configure() && !is_library(files, conditional.span.file) {
                absent.extend(Vec::from_iter(conditional.defaults.into_iter().filter(is_taken)));
            }
        }
        (!present.is_empty() || !absent.is_empty())
            .then_some(Assumption::Platform { present, absent })
    }
}
