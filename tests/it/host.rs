//! Host code that is not followed neither helps a proof nor confirms a fault.

use crate::support::{Tree, text};

/// Safe unless its arguments are one buffer.
pub const SHIFT: &str =
    "__global__ void k(int *out, const int *in) { out[threadIdx.x] = in[threadIdx.x + 1]; }";

/// Safe in one block of at most 32 threads.
pub const FOLD: &str = "__global__ void k(int *a) { a[threadIdx.x % 32] = threadIdx.x; }";

/// Holds each piece of host code to the worst verdict of the kernel's results.
pub fn check(kernel: &str, expected: &str, hosts: &[&str]) {
    let mut wrong = Vec::new();
    for host in hosts {
        let results = Tree::new(&[("k.cu", &format!("{kernel}\n{host}"))]).kernels("k.cu");
        let has = |verdict: &&str| results.iter().any(|it| text(&it["verdict"]) == *verdict);
        let worst = ["rejected", "defect", "unknown", "verified"].into_iter().find(has);
        if worst != Some(expected) {
            wrong.push((worst, host));
        }
    }
    assert!(wrong.is_empty(), "not {expected}: {wrong:#?}");
}

#[test]
fn main_is_not_the_only_caller() {
    let with_main = |expected, others: &[&str]| {
        for other in others {
            let host = format!(
                "#include <stdlib.h>\n#include <pthread.h>\nextern int *a; static int n = 64;
                 static void go() {{ k<<<1, n>>>(a); }}
                 {other}
                 int main() {{ n = 32; go(); n = 64; more(); }}"
            );
            check(FOLD, expected, &[&host]);
        }
    };
    let others = [
        "void more() { atexit(go); }",
        "struct S { ~S() { go(); } } s; void more() {}",
        "void (*hook)() = go; void more() {}",
        "void *entry(void *) { go(); return 0; } void more() { pthread_t t; pthread_create(&t, 0, entry, 0); }",
        "void ping(int); void pong(int i) { go(); ping(i); } void ping(int i) { if (i) pong(i - 1); }
         void more() {}",
    ];
    with_main("unknown", &others);
    with_main("verified", &["void more() {}"]);
    for attribute in ["constructor", "destructor"] {
        let host = format!(
            "int *a, n = 64; __attribute__(({attribute})) void go() {{ k<<<1, n>>>(a); }}
             int main() {{ n = 32; go(); n = 64; }}"
        );
        check(FOLD, "unknown", &[&host]);
    }
}

#[test]
fn another_file_may_call_back() {
    let program = |linkage: &str, call: &str, threads: u32| {
        format!(
            "#include <stdio.h>\nvoid other(); {linkage} void go(int *a, int n) {{ k<<<1, n>>>(a); }}
             int main() {{ {call}; go(new int[32], {threads}); }}"
        )
    };
    check(FOLD, "unknown", &[&program("", "other()", 32)]);
    check(FOLD, "defect", &[&program("", "other()", 64)]);
    check(FOLD, "verified", &[&program("static", "other()", 32), &program("", "getchar()", 32)]);
}

#[test]
fn a_binding_of_a_texture_counts_though_it_was_cut() {
    let kernel = "texture<int> t;
        __global__ void k(int *a) { a[threadIdx.x] = tex1Dfetch(t, threadIdx.x + 1); }";
    let cut = "void run(int *a) { CHECK(cudaBindTexture(0, t, a)); k<<<1, 64>>>(a); }";
    check(kernel, "unknown", &[cut]);
    check(kernel, "verified", &["void run(int *a) { k<<<1, 64>>>(a); }"]);
}

#[test]
fn a_fault_is_confirmed_only_in_a_case_that_was_seen_to_occur() {
    let unseen = [
        "void check(int); void run(int *a, int n) { check(n); k<<<1, n>>>(a); }",
        "void run(int *a, int n) { int m = n; CHECK(n <= 32); k<<<1, m>>>(a); }",
        "struct S { int n; }; void set(S *); void run(int *a, S *s) { set(s); k<<<1, s->n>>>(a); }",
        "void run(int *a) { int t[] = {16, 32, 64}; for (int i = 0; i < 2; i++) k<<<1, t[i]>>>(a); }",
        "void run(int *a, int i) { int t[] = {16, 32, 64}; int n = t[i]; if (i < 2) k<<<1, n>>>(a); }",
        "void f(); void run(int *a) { try { f(); } catch (...) { k<<<1, 64>>>(a); } }",
        "void f(); void run(int *a) { int n = 32; try { f(); } catch (...) { n = 64; } k<<<1, n>>>(a); }",
    ];
    check(FOLD, "unknown", &unseen);
    let seen = [
        "void check(int); void run(int *a, int n) { check(n); k<<<1, 64>>>(a); }",
        "void check(int); void run(int *a) { int n = 64; check(n); k<<<1, n>>>(a); }",
        "void run(int *a) { int t[] = {16, 32, 64}; for (int i = 0; i < 3; i++) k<<<1, t[i]>>>(a); }",
        "void run(int *a) { try { throw 1; } catch (...) { k<<<1, 64>>>(a); } }",
    ];
    check(FOLD, "defect", &seen);
    let swaps = |turns: u32| {
        format!(
            "void run(int *pool) {{ int *a = pool, *b = pool + 64; for (int i = 0; i < {turns}; i++) {{
               k<<<1, 64>>>(a, b); int *old = a; a = b; b = old; }} }}"
        )
    };
    check(SHIFT, "unknown", &[&swaps(1)]);
    check(SHIFT, "defect", &[&swaps(2)]);
}

#[test]
fn a_loop_confirms_no_value_that_it_keeps_from_a_launch() {
    let kernel =
        "__global__ void k(int *a, int n, int m) { if (n == 40 && m != 40) *a = threadIdx.x; }";
    let bodies = [
        "int n = atoi(argv[1]); for (int i = 0; i < n; i++) if (i == 8) return 1; k<<<1, 32>>>(d, n, 0);",
        "int n = atoi(argv[1]); for (int i = 0; i < n; i++) if (i == 99) k<<<1, 32>>>(d, n, 0);",
        "int n = atoi(argv[1]); for (int i = 0; i < n % 8; i++) k<<<1, 32>>>(d, i, 0);",
        "for (int i = 0; i < 99; i++) { k<<<1, 32>>>(d, i, 0); if (i == 8) break; }",
        "int n = 0, m = 0; for (int i = 1; i < argc; i++) n = m = atoi(argv[i]); k<<<1, 32>>>(d, n, m);",
        "int n = 0; for (int i = 1; i < argc; i++) { n = atoi(argv[i]); n |= 1; } k<<<1, 32>>>(d, n, 0);",
    ];
    check_main(kernel, "unknown", &bodies.map(|body| ("#include <stdlib.h>\n", body)));
}

/// As [`check`], for the declarations before a `main` that has three buffers, and the rest of it.
pub fn check_main(kernel: &str, expected: &str, parts: &[(&str, &str)]) {
    let start = "int main(int argc, char **argv) { int *d, *e, *f;
        cudaMalloc(&d, 999); cudaMalloc(&e, 999); cudaMalloc(&f, 999);";
    let hosts = parts.iter().map(|(before, body)| format!("{before} {start} {body} }}"));
    let hosts: Vec<String> = hosts.collect();
    check(kernel, expected, &Vec::from_iter(hosts.iter().map(String::as_str)));
}

#[test]
fn the_linker_may_replace_a_weak_definition() {
    let hosts = [
        "__attribute__((weak)) int size() { return 32; } void run(int *a) { k<<<1, size()>>>(a); }",
        "extern const int n __attribute__((weak)) = 32;
         void run(int *a) { k<<<1, *(const volatile int *)&n>>>(a); }",
    ];
    check(FOLD, "unknown", &hosts);
    let kernel = "__device__ __attribute__((weak)) int size() { return 64; }
        __global__ void k(int *a) { a[threadIdx.x % size()] = 1; }";
    check(kernel, "unknown", &["void run(int *a) { k<<<1, 64>>>(a); }"]);
}

#[test]
fn a_team_of_host_threads_runs_its_statement_many_times() {
    let hosts = [
        "void run(int *a) { int n = 0;\n#pragma omp parallel reduction(+ : n)\n n += 32; k<<<1, n>>>(a); }",
        "void run(int *a) { int n = 32;\n#pragma omp parallel reduction(* : n)\n k<<<1, 64 / n>>>(a); }",
        "#define TEAM _Pragma(\"omp parallel\")
         void run(int *a) { int n = 0; TEAM { n += 32; k<<<1, n>>>(a); } }",
    ];
    check(FOLD, "unknown", &hosts);
    check(FOLD, "verified", &["void run(int *a) {\n#pragma omp parallel\n k<<<1, 32>>>(a); }"]);
}

#[test]
fn what_a_class_keeps_to_itself_confirms_no_fault() {
    let hosts = [
        "class C { int n = 32; public: void run(int *a); }; void C::run(int *a) { k<<<1, n>>>(a); }",
        "class C { void go(int *a, int n); public: void run(int *a); };
         void C::go(int *a, int n) { k<<<1, n>>>(a); } void C::run(int *a) { go(a, 32); }",
    ];
    check(FOLD, "unknown", &hosts);
}

#[test]
fn a_node_whose_parameters_are_replaced_confirms_no_fault() {
    let host = |then: &str| {
        format!(
            "void run(int *a, cudaGraph_t g) {{ void *all[] = {{&a}}; cudaGraphNode_t n;
             cudaKernelNodeParams p = {{(void *)k, 1, 64, 0, all}};
             cudaGraphAddKernelNode(&n, g, 0, 0, &p); p.blockDim = 32; {then} }}"
        )
    };
    check(FOLD, "defect", &[&host("")]);
    check(FOLD, "unknown", &[&host("cudaGraphKernelNodeSetParams(n, &p);")]);
}

#[test]
fn a_branch_that_no_input_takes_confirms_no_fault() {
    let host = |size: u32| {
        format!("void run(int *a, int c) {{ if (1 + (c & 1) == {size}) k<<<1, 64>>>(a); }}")
    };
    check(FOLD, "unknown", &[&host(0)]);
    check(FOLD, "defect", &[&host(2)]);
}

#[test]
fn arguments_may_be_evaluated_in_any_order() {
    let host = |call: &str| {
        format!(
            "static void go(int *a, int n, int) {{ k<<<1, n>>>(a); }}
                 static void go(int *a, dim3 n, dim3) {{ k<<<1, n>>>(a); }}
                 static int take(int &n) {{ return n += 32; }}
                 void run(int *a) {{ int n = 0, m = 0; {call}; }}"
        )
    };
    let unordered = [
        "go(a, take(n), take(n))",
        "go(a, dim3(take(n)), dim3(take(n)))",
        "m = 32; go(a, m, take(m))",
        "go(a, 32 + 32 * n++, n++)",
        "go(a, n + take(n), 0)",
    ];
    check(FOLD, "unknown", &unordered.map(host).each_ref().map(String::as_str));
    let ordered =
        ["go(a, take(n), take(m))", "go(a, dim3(take(n)), dim3(take(m)))", "take(n); go(a, n, n)"];
    check(FOLD, "verified", &ordered.map(host).each_ref().map(String::as_str));
}

#[test]
fn a_loop_may_change_a_global_variable_or_a_field() {
    let hosts = [
        "static int n; void run(int *a) { n = 32; for (int i = 0; i < 2; i++) n += 16; k<<<1, n>>>(a); }",
        "void run(int *a, int *n) { *n = 32; for (int i = 0; i < 2; i++) *n += 16; k<<<1, *n>>>(a); }",
    ];
    check(FOLD, "unknown", &hosts);
}

#[test]
fn a_missing_header_may_hold_a_better_overload() {
    let host = |ty: &str| {
        format!(
            "#include \"sizes.h\"\nstatic int size({ty} n) {{ return n; }}
                 void run(int *a) {{ int n = 32; k<<<1, size(n)>>>(a); }}"
        )
    };
    let before_kernel = |ty| host(ty).replacen('\n', &format!("\n{FOLD}\n"), 1);
    check("", "unknown", &[&before_kernel("long")]);
    check("", "verified", &[&before_kernel("int")]);
    let by_reference = "#include <absl/swap.h>\nstatic void swap(long, long) {}
        void run(int *a) { int n = 32, m = 64; swap(n, m); k<<<1, n>>>(a); }";
    check(FOLD, "unknown", &[by_reference]);
}

#[test]
fn a_handler_for_a_type_that_is_not_thrown_confirms_no_fault() {
    let host = |ty: &str| {
        format!(
            "void run(int *a, int n) {{ try {{ if (n) throw 1; }} catch ({ty}) {{ k<<<1, 64>>>(a); }} }}"
        )
    };
    check(FOLD, "unknown", &[&host("char")]);
    check(FOLD, "defect", &[&host("int")]);
}

#[test]
fn code_that_was_cut_may_call_an_operator() {
    let host = "struct Q { int *a; }; static void operator<<(Q q, int n) { k<<<1, n>>>(q.a); }
        int main() { Q q{new int[32]}; q << 32; q << missing(); }";
    check(FOLD, "unknown", &[host]);
}

#[test]
fn a_template_may_look_for_a_member_that_was_cut() {
    let host = "struct Op { Missing handle() { return {}; } };
        template <class T> int size(decltype(&T::handle)) { return 64; }
        template <class T> int size(...) { return 32; }
        void run(int *a) { k<<<1, size<Op>(nullptr)>>>(a); }";
    check(FOLD, "unknown", &[host]);
}

#[test]
fn an_object_that_was_cut_has_a_constructor_and_a_destructor() {
    let hosts = [
        "static int n; struct S { Missing m; ~S() { n = 64; } }; void run(int *a) { { S s; n = 32; } k<<<1, n>>>(a); }",
        "void run(int *a) { int n; { auto guard = later([&] { n = 64; }); n = 32; } k<<<1, n>>>(a); }",
        "void run(int *a) { int n; { DEFER(n = 64); n = 32; } k<<<1, n>>>(a); }",
        "void run(int *a) { int n = 32; Missing reader(n); k<<<1, n>>>(a); }",
    ];
    check(FOLD, "unknown", &hosts);
    check(
        FOLD,
        "verified",
        &["void run(int *a) { int n = 32, m; { Missing reader(m); } k<<<1, n>>>(a); }"],
    );
}

#[test]
fn a_missing_macro_of_the_programs_own_may_change_any_variable() {
    let program = |statement: &str| {
        format!(
            "#include \"common.h\"\n{FOLD} void run(int *a) {{ int n = 32; {statement}; k<<<1, n>>>(a); }}"
        )
    };
    check("", "unknown", &[&program("LOG_STEP()")]);
    check("", "verified", &[&program("CHECK(cudaMemset(a, 0, 128))")]);
}

#[test]
fn a_function_that_is_only_stored_confirms_no_fault() {
    let host = "struct Op { virtual void wide(int *a) { k<<<1, 64>>>(a); } };
        int main() { Op op; k<<<1, 32>>>(new int[32]); }";
    check(FOLD, "unknown", &[host]);
}
