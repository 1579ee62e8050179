//! Tells the functions of system libraries from those that another file of the program defines.
//!
//! A library calls none of the program's functions by name, makes no pointer into one of its
//! buffers, and does not check its sizes. A name that is missing here only costs precision.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use crate::front::llvm::names;
use crate::front::llvm::parse::base_name;

/// The names that C and C++ reserve, and those of libraries that mark theirs.
const PREFIXES: &str = "llvm. __ _Unwind_ _ZSt _ZNS _ZNKS _ZNRS _ZNKRS _ZNOS _ZN9__gnu_cxx \
    _ZNK9__gnu_cxx _Znw _Zna _Zdl _Zda _ZTV _ZTI _ZTT stdin stdout stderr optarg environ pthread_ omp_ MPI_ cudaGetError cublas cudnn cufft curand \
    cusolver cusparse cuGetError cuTensorMap nccl nvtx";

const C_LIBRARY: &str = "_Exit _exit abort abs access aligned_alloc atexit atof atoi atol atoll \
    basename bsearch bzero calloc clock clock_gettime close closedir ctime difftime div drand48 \
    exit fclose feof ferror fflush fgetc fgets fileno fopen fopen64 fprintf fputc fputs fread free \
    fscanf fseek fstat ftell fwrite getc getchar getenv getline getopt getopt_long getpid \
    getrusage gettimeofday gmtime isalnum isalpha isdigit islower isspace isupper labs llabs \
    localtime lrand48 lseek malloc memalign memchr memcmp memcpy memmove memset mkdir mmap munmap \
    nanosleep open opendir perror posix_memalign printf putc putchar puts qsort rand rand_r random \
    read readdir realloc remove rewind scanf setbuf setenv setlocale setvbuf signal sleep snprintf \
    sprintf srand srand48 srandom sscanf stat strcasecmp strcat strchr strcmp strcpy strdup \
    strerror strftime strlen strncasecmp strncat strncmp strncpy strrchr strstr strtod strtof \
    strtok strtol strtold strtoll strtoul strtoull sysconf system time tolower toupper ungetc \
    unlink usleep vfprintf vprintf vsnprintf vsprintf write";

/// Each also with `f` or `l` at its end.
const MATHEMATICS: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf \
    erfc exp exp2 expm1 fabs floor fma fmax fmin fmod frexp hypot ldexp lgamma llrint llround log \
    log10 log1p log2 lrint lround modf nan nearbyint nextafter pow remainder rint round scalbn sin \
    sincos sinh sqrt tan tanh tgamma trunc";

/// Those after which the caller does not go on.
pub(super) const STOPS: [&str; 6] =
    ["exit", "_exit", "_Exit", "abort", "__assert_fail", "__cxa_throw"];

/// The functions in which libstdc++ and libc++ compare the size of a new vector with their limit.
pub(super) const VECTOR_SIZE_CHECKS: [&str; 2] = ["_S_check_init_len", "__vallocate"];

/// The function in which libc++ gives the new elements of a vector their values.
pub(super) const FILLS_VECTOR: &str = "__construct_at_end";

pub(super) fn is_library(symbol: &str) -> bool {
    static STARTS: LazyLock<Vec<&str>> = LazyLock::new(|| PREFIXES.split(' ').collect());
    static OF_C: LazyLock<FxHashSet<&str>> = LazyLock::new(|| C_LIBRARY.split(' ').collect());
    static OF_MATHS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| MATHEMATICS.split(' ').collect());
    STARTS.iter().any(|prefix| symbol.starts_with(prefix))
        || base_name(symbol).0.starts_with("__")
        || OF_C.contains(symbol)
        || OF_MATHS.contains(symbol)
        || symbol.strip_suffix(['f', 'l']).is_some_and(|stem| OF_MATHS.contains(stem))
}

/// Whether it is one of libc++'s functions that write to a stream. They are taken as if they had no
/// body, as libstdc++'s have none. Their virtual calls would look like unknown code of the program.
pub(super) fn writes_stream(symbol: &str) -> bool {
    let starts = ["113basic_ostreamIc", "14endlIc", "124__put_character_sequenceIc"];
    symbol.strip_prefix("_ZNSt3__").is_some_and(|rest| starts.iter().any(|it| rest.starts_with(it)))
}

/// Whether a function's name says that it gives a new buffer, as `pool_alloc` and `Allocate` do.
pub(super) fn allocates(symbol: &str) -> bool {
    let name = names::demangle(symbol).to_ascii_lowercase();
    let name = name.rsplit("::").next().map_or("", names::unqualified);
    let before = name.strip_suffix("alloc").or_else(|| name.strip_suffix("allocate"));
    // Not `realloc` or `get_or_allocate`.
    let may_reuse =
        |before: &str| ["re", "or"].iter().any(|it| before.trim_end_matches('_').ends_with(it));
    !is_library(symbol) && before.is_some_and(|it| !may_reuse(it) && !it.starts_with("get"))
}

/// Whether a function of a library may put one pointer in several elements of an array.
pub(super) fn fills_arrays(symbol: &str) -> bool {
    let parts = ["copy", "fill", "memcpy", "memmove", "range_init", "relocate", FILLS_VECTOR];
    is_library(symbol) && parts.iter().any(|part| symbol.contains(part))
}

/// Whether a pointer that is lost in this function of a library may come back as two.
///
/// That goes for all of libc++. It reaches an element through more calls than are followed, so not
/// even `v.front()` and `v.back()` are seen to be one. Its streams and strings keep no pointers.
pub(super) fn may_duplicate_pointers(symbol: &str) -> bool {
    let scope = symbol.trim_start_matches("_ZN").trim_start_matches(['K', 'R', 'O']);
    match scope.strip_prefix("St3__1") {
        Some(rest) => {
            let name = rest.trim_start_matches(|c: char| c.is_ascii_digit());
            !name.starts_with("basic_") && !name.starts_with("ls")
        }
        None => keeps_pointers(symbol) && symbol.contains("fill"),
    }
}

/// Whether a template is instantiated for a pointer, as `std::vector<int *>` is.
pub(super) fn is_for_pointers(symbol: &str) -> bool {
    names::demangle(symbol).replace("char const*", "").replace("char*", "").contains('*')
}

/// Whether a function of a library may keep a pointer that it is given, and hand it out again.
pub(super) fn keeps_pointers(symbol: &str) -> bool {
    let prefixes = ["_ZSt", "_ZNSt", "_ZN9__gnu_cxx", "_ZN14__racefree_any", "pthread_create"];
    prefixes.iter().any(|prefix| symbol.starts_with(prefix))
}

/// Whether a word of the source names a function that copies, fills or frees device memory, or
/// computes on it. Those take their buffers by value.
pub(super) fn takes_buffers(word: &str) -> bool {
    let prefixes = "cudaMemcpy cudaMemset cudaMalloc cudaFree cublas cudnn \
        hipMemcpy hipMemset hipMalloc hipFree hipblas";
    prefixes.split(' ').any(|prefix| word.starts_with(prefix)) && !word.ends_with("_t")
}
