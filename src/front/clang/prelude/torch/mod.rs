//! The model of PyTorch, which takes the place of its headers and of pybind11's.
//!
//! The real ones take clang minutes, and hide each size behind a pointer. Here a tensor is a handle,
//! whose sizes, strides and buffer `llvm::host::tensors` keeps. Each header stands for the whole
//! model, but for the sections of `cuda.h` that start with `//@` and the headers that they are for:
//! those define names that programs often define themselves.
//!
//! The model is trusted. An operation may say less of its result than is true, and never more: one
//! that may give a view must not give a new tensor. For those that it lacks, see [`missing`].

mod dispatch;
mod missing;

use std::fmt::Write;

use rustc_hash::FxHashSet;

use super::{Needs, standard_headers};
use crate::front::c_tokens::words;
use crate::front::clang::files::Files;
use missing::Missing;

/// The one whose version `core.h` gives.
pub(in crate::front::clang) const VERSION: &str = "2.5";

/// How the names of the headers start that it replaces. A program may have a `torch` folder too.
const HEADERS: &str = "ATen/ c10/ THC/ TH/ pybind11/ torch/csrc/ torch/headeronly/ torch/nn/ \
    torch/serialize torch/all.h torch/autograd.h torch/cuda.h torch/custom_class.h \
    torch/extension.h torch/library.h torch/nn.h torch/python.h torch/script.h torch/torch.h \
    torch/types.h torch/version.h";

/// The toolkit's headers that PyTorch's include.
pub(super) const NEEDS: [&str; 4] = ["cuda.h", "cuda_fp16.h", "cuda_bf16.h", "cublas_v2.h"];

/// The standard headers that the model itself uses.
const USES: &str = "algorithm array cassert cfloat climits cmath cstddef cstdint cstring exception \
    initializer_list iosfwd limits optional stdexcept string string_view tuple type_traits utility \
    vector";

const PARTS: [&str; 5] = [
    include_str!("core.h"),
    include_str!("numbers.h"),
    include_str!("accessors.h"),
    include_str!("tensor.h"),
    include_str!("library.h"),
];

const CUDA: &str = include_str!("cuda.h");

/// The operations of which little is known, by the list that `tensor.h` takes them from. A unit gets
/// those that it mentions.
const OPERATIONS: [(&str, &str); 7] = [
    // A new tensor of the same sizes.
    (
        "UNARY",
        "abs acos asin atan bitwise_not ceil cos cosh erf exp exp2 expm1 floor gelu isfinite isinf \
         isnan log log10 log1p log2 logical_not neg reciprocal relu round rsqrt sigmoid sign silu \
         sin sinh sqrt square tan tanh trunc",
    ),
    // A new tensor. In place, the sizes stay.
    (
        "",
        "add addbmm addcdiv addcmul addmm addmv all amax amin any argmax argmin argsort atan2 \
         baddbmm bernoulli bincount bitwise_and bitwise_or bitwise_xor bmm clamp clamp_max \
         clamp_min clip count_nonzero cross cumprod cumsum diag diff div dot eq flip floor_divide \
         fmod gather ge gt index_add index_copy index_fill index_put index_select inverse le lerp \
         log_softmax logical_and logical_or logsumexp lt masked_fill masked_scatter masked_select \
         matmul maximum mean minimum mm mul mv ne nonzero norm outer pow prod remainder repeat \
         repeat_interleave roll scatter scatter_add softmax sub sum take tile tril triu \
         true_divide var",
    ),
    // Two new tensors.
    ("PAIR", "aminmax cummax cummin kthvalue mode sort topk"),
    // A new tensor, from any arguments.
    (
        "MAKING",
        "arange cat concat constant_pad_nd conv1d conv2d conv3d eye hstack linear linspace randint \
         randperm scalar_tensor searchsorted stack tensor vstack where",
    ),
    // A view that starts where the tensor does.
    (
        "VIEW",
        "broadcast_to expand movedim swapaxes t transpose unfold view_as_complex view_as_real",
    ),
    // The same, which is contiguous if the tensor is.
    ("REGROUPING", "squeeze unflatten unsqueeze"),
    // A view of any part of the buffer.
    ("PART", "as_strided diagonal index narrow select slice"),
];

/// The operations that the model itself calls.
const ALWAYS_DECLARED: [&str; 5] = ["transpose", "t", "swapaxes", "squeeze", "unsqueeze"];

pub(in crate::front::clang) fn replaces(header: &str) -> bool {
    starts_like(HEADERS, header)
}

fn starts_like(starts: &str, header: &str) -> bool {
    starts.split_whitespace().any(|start| header.starts_with(start))
}

impl Needs {
    pub fn has_torch(&self) -> bool {
        self.headers.iter().any(|name| replaces(name))
    }

    /// What takes the place of one of PyTorch's headers.
    pub fn torch_header(&self, header: &str, files: &Files) -> String {
        let mut sections = CUDA.split("\n//@");
        let mut text =
            "#pragma clang system_header\n#ifndef __RF_TORCH\n#define __RF_TORCH\n".to_owned();
        text.extend(USES.split_whitespace().map(|name| format!("#include <{name}>\n")));
        text += &standard_headers(files);
        let texts = PARTS.into_iter().chain([CUDA]).chain(OPERATIONS.map(|(_, names)| names));
        let mut known: FxHashSet<String> = texts.flat_map(words).map(str::to_owned).collect();
        let forms = |name: &String| ["_", "_out", "_like"].map(|end| format!("{name}{end}"));
        known.extend(Vec::from_iter(known.iter().flat_map(forms)));
        let missing = Missing::find(files, &known);
        for (list, names) in [("METHODS", missing.methods), ("FUNCTIONS", missing.functions)] {
            let uses: String = names.iter().map(|it| format!(" F({it})")).collect();
            let _ = writeln!(text, "#define __RF_MISSING_{list}(F){uses}");
        }
        for (list, names) in OPERATIONS {
            let is_used = |name: &&str| {
                ALWAYS_DECLARED.contains(name)
                    || ["", "_", "_out"].iter().any(|end| self.mentions(&format!("{name}{end}")))
            };
            let uses: String =
                names.split_whitespace().filter(is_used).map(|it| format!(" F({it})")).collect();
            let joint = if list.is_empty() { "" } else { "_" };
            let _ = writeln!(text, "#define __RF_{list}{joint}OPERATIONS(F){uses}");
        }
        text.extend(PARTS.into_iter().chain(sections.next()));
        text = text + &dispatch::macros() + "#endif\n";
        for (number, section) in sections.enumerate() {
            let (headers, body) = section.split_once('\n').unwrap_or_default();
            if starts_like(headers, header) {
                let guard = format!("__RF_TORCH_{number}");
                let _ = writeln!(text, "#ifndef {guard}\n#define {guard}\n{body}\n#endif");
            }
        }
        text
    }
}
