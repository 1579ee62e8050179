//! The standard headers that a program may get through a header which is replaced or missing.

/// Each with the names that ask for it.
const HEADERS: [(&str, &str); 29] = [
    ("algorithm", "min max clamp sort copy fill find max_element min_element reverse transform"),
    ("array", "array"),
    ("atomic", "atomic"),
    ("chrono", "chrono"),
    ("cmath", "abs ceil exp floor isinf isnan log log2 pow round sqrt"),
    ("complex", "complex"),
    ("cstddef", "size_t ptrdiff_t byte nullptr_t"),
    ("cstdint", "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t uintptr_t"),
    ("cstdio", "printf fprintf snprintf"),
    ("cstdlib", "abort exit getenv atoi"),
    ("cstring", "memcpy memset memcmp strcmp"),
    ("functional", "function greater less multiplies plus"),
    ("iomanip", "setw setprecision"),
    ("iostream", "cout cerr endl ostream"),
    ("limits", "numeric_limits"),
    ("map", "map"),
    ("memory", "unique_ptr shared_ptr make_unique make_shared"),
    ("mutex", "mutex lock_guard unique_lock call_once once_flag"),
    ("numeric", "accumulate iota gcd lcm partial_sum"),
    ("optional", "optional nullopt"),
    ("set", "set"),
    ("sstream", "stringstream ostringstream istringstream"),
    ("stdexcept", "exception runtime_error logic_error invalid_argument out_of_range"),
    ("string", "string to_string stoi"),
    ("tuple", "tuple make_tuple tie pair make_pair move forward swap"),
    (
        "type_traits",
        "is_same is_same_v conditional conditional_t enable_if enable_if_t integral_constant \
         true_type false_type decay_t is_integral is_floating_point",
    ),
    ("unordered_map", "unordered_map"),
    ("unordered_set", "unordered_set"),
    ("vector", "vector"),
];

/// The `#include` lines for the names that pass a test.
pub(super) fn includes(is_used: impl Fn(&str) -> bool) -> String {
    let needed = HEADERS.iter().filter(|(_, names)| names.split_whitespace().any(&is_used));
    needed.map(|(header, _)| format!("#include <{header}>\n")).collect()
}
