//! Removing a header of host code, or breaking a host statement, never turns a faulty program into
//! `verified`, nor a safe one into `defect`. `RACEFREE_SEED` gives other programs.

use serde_json::Value;

use crate::support::Tree;

/// Safe in one block of at most 32 threads.
const FOLD: &str = "__global__ void fold(int *a) { a[threadIdx.x % 32] = threadIdx.x; }\n";

/// The header of host code that the generated programs include.
const HEADER: &str = "#define CHECK(call) do { if (call) return 1; } while (0)
    #define THREADS SIZE
    typedef int Count;
    inline void set(int *to, int value) { *to = value; }\n";

/// Declarations, and statements of `main`, that launch `fold` with `SIZE` threads. An `@` marks
/// where an operand can go that does not compile.
const LAUNCHES: [(&str, &str); 12] = [
    ("", "fold<<<1, SIZE @>>>(d);"),
    ("", "int n = 32; n = SIZE @; fold<<<1, n>>>(d);"),
    ("", "int n = 64; set(&n, SIZE @); fold<<<1, n>>>(d);"),
    ("const int n = 96 - SIZE;", "int n(SIZE @); fold<<<1, n>>>(d);"),
    ("const int n = 96 - SIZE;", "for (Count n = SIZE @;;) { fold<<<1, n>>>(d); break; }"),
    ("#ifndef THREADS\n#define THREADS (96 - SIZE)\n#endif", "fold<<<1, THREADS @>>>(d);"),
    ("static int go(int *d, int n) { fold<<<1, n>>>(d); return 0; }", "CHECK(go(d, SIZE @));"),
    ("template <int N> int go(int *d) { fold<<<1, N>>>(d); return 0; }", "CHECK(go<SIZE @>(d));"),
    (
        "struct Runner { int go(int *d) { fold<<<1, SIZE>>>(d); return 0; } };",
        "Runner runner; CHECK(runner.go(d) @);",
    ),
    ("", "auto go = [&] { fold<<<1, SIZE>>>(d); return 0; }; CHECK(go() @);"),
    (
        "int size(long) { return 96 - SIZE; } int size(Count) { return SIZE @; }",
        "fold<<<1, size(1)>>>(d);",
    ),
    ("#define JOIN(a, b) a##b", "JOIN(fo, ld)<<<1, SIZE @>>>(d);"),
];

/// Statements that may stand before the launch, and change nothing.
const BYSTANDERS: [&str; 4] = [
    "",
    "fold<<<1, 32>>>(d);",
    "CHECK(cudaMemset(d, 0, 128));",
    "Count spare = 0; set(&spare, 1);",
];

/// A linear congruential generator, so that every run sees the same programs.
struct Random(u64);

impl Random {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        choices[(self.0 >> 33) as usize % choices.len()]
    }
}

fn is_verified(kernels: &[Value]) -> bool {
    kernels.iter().all(|kernel| kernel["verdict"] == "verified")
}

#[test]
fn damage_to_host_code_never_turns_a_verdict_round() {
    let seed = std::env::var("RACEFREE_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = Random(seed);
    for (declarations, launch) in LAUNCHES {
        for (size, is_safe) in [(32, true), (64, false)] {
            let before = [random.pick(&BYSTANDERS), random.pick(&BYSTANDERS[..3])].join(" ");
            let program = format!(
                "#define SIZE {size}\n#include \"host.h\"\n{FOLD}{declarations}\n\
                 int main() {{ int *d; cudaMalloc(&d, 128); {before} {launch} }}\n"
            );
            let whole = program.replace('@', "");
            let broken = program.replace('@', random.pick(&["+ nowhere", "+ Missing::zero()"]));
            let tree = Tree::new(&[
                ("whole/k.cu", &whole),
                ("whole/host.h", HEADER),
                ("broken/k.cu", &broken),
                ("broken/host.h", HEADER),
                ("headless/k.cu", &whole),
            ]);
            assert_eq!(is_verified(&tree.kernels("whole")), is_safe, "{whole}");
            for (folder, source) in [("broken", &broken), ("headless", &whole)] {
                let kernels = tree.kernels(folder);
                let is_defect = kernels.iter().any(|kernel| kernel["verdict"] == "defect");
                let is_wrong = if is_safe { is_defect } else { is_verified(&kernels) };
                assert!(!is_wrong, "{folder}, with seed {seed}:\n{source}");
            }
        }
    }
}
