//! What the host knows of its pointers reaches the kernel: which are null, and which share a buffer.

use crate::host::{FOLD, SHIFT, check, check_main};

#[test]
fn unknown_code_may_make_one_pointer_from_another() {
    let doubtful = [
        "int *view(int *); void run(int *a) { k<<<1, 64>>>(a, view(a)); }",
        "void view(int **, int *); void run(int *a) { int *b; view(&b, a); k<<<1, 64>>>(a, b); }",
        "void view(int *&, int *); void run(int *a, int *b) { view(b, a); k<<<1, 64>>>(a, b); }",
        "struct S { int *p; long n; }; S view(int *); void run(int *a) { k<<<1, 64>>>(a, view(a).p); }",
        "struct S { int *p; long n[4]; }; S view(int *);
         void run(int *a) { S s = view(a); k<<<1, 64>>>(a, s.p); }",
        "struct S { int *p; int *get(); }; void run(S *s) { int *a = s->get(); k<<<1, 64>>>(a, s->p); }",
        "struct S { long h; int *get(); }; void run() { S s; k<<<1, 64>>>(s.get(), s.get()); }",
        "void run(int *a, int *b) { LIB_COPY(b, a); k<<<1, 64>>>(a, b); }",
        "void run(int *a, int *b) { b = lib_view(a); k<<<1, 64>>>(a, b); }",
        "int *a, *b; void run() { b = lib_view(a); k<<<1, 64>>>(a, b); }",
        "struct S { int *p; long n; }; void run(S *s, S *t) { *t = *s; k<<<1, 64>>>(s->p, t->p); }",
        "__managed__ int a[99]; int *view(int *); void run() { k<<<1, 64>>>(a, view(a)); }",
        "__managed__ int a[99]; void run() { int *b = a;
         for (int i = 0; i < 9; i++, b++) k<<<1, 64>>>(a, b); }",
        "#include <vector>\nvoid run(int *a) { std::vector<int *> v{a, a}; k<<<1, 64>>>(v[0], v[1]); }",
        "void run(int *a) { Missing b = a; k<<<1, 64>>>(a, b); }",
        "void keep(int *); int *get(); void run(int *a) { keep(a); k<<<1, 64>>>(a, get()); }",
        "void keep(int *); int *get(int); int main() { int *a; CHECK(cudaMalloc(&a, 999));
         keep(a); keep(a); k<<<1, 64>>>(get(0), get(1)); }",
        "void run(Missing a) { k<<<1, 64>>>(a, a); }",
        "struct M { int *d; }; M *current; void bind(int *); int main() { int *p; M m;
         cudaMalloc(&p, 999); cudaMalloc(&m.d, 999); current = &m; bind(p); k<<<1, 64>>>(m.d, p); }",
        "struct M { int *d; }; M *current; void keep(M *); int main() { int *p; M m;
         cudaMalloc(&p, 999); cudaMalloc(&m.d, 999); keep(&m); current->d = p; k<<<1, 64>>>(m.d, p); }",
        "struct M { int *d; }; struct W { M *m; }; void set(const W *, int *);
         void run(int *a, M *m) { W w{m}; set(&w, a); k<<<1, 64>>>(a, m->d); }",
        "int *current; void bind(int *); int main() { int *p;
         cudaMalloc(&p, 999); cudaMalloc(&current, 999); bind(p); k<<<1, 64>>>(current, p); }",
        "struct M { long n; int *d; } m; void bind(int *); int main() { int *p;
         cudaMalloc(&p, 999); cudaMalloc(&m.d, 999); bind(p); k<<<1, 64>>>(m.d, p); }",
        "int main() { int *a; cudaMalloc(&a, 999); int *all[2] = {a, a}, *copy[2];
         for (int **to = copy, **from = all; from != all + 2;) *to++ = *from++;
         k<<<1, 64>>>(copy[0], copy[1]); }",
        "#include <algorithm>\nvoid run(int *a) { int *all[2] = {a, a}, *copy[2];
         std::reverse_copy(all, all + 2, copy); k<<<1, 64>>>(copy[0], copy[1]); }",
        "int main() { int *a; cudaMalloc(&a, 999); int **all = new int *[2]{a, a}, *copy[2];
         for (int **to = copy, **from = all; from != all + 2;) *to++ = *from++;
         k<<<1, 64>>>(copy[0], copy[1]); }",
        "struct Arena { int *start; }; int *arena_alloc(Arena *, long); int main() { Arena a;
         cudaMalloc(&a.start, 999); k<<<1, 64>>>(arena_alloc(&a, 65), arena_alloc(&a, 65)); }",
    ];
    check(SHIFT, "unknown", &doubtful);
    let apart = [
        "int *view(int *); void run(int *a, int *b) { k<<<1, 64>>>(view(a), view(b)); }",
        "int *make(int, const char *); void run() { k<<<1, 64>>>(make(9, \"\"), make(9, \"\")); }",
        "void make(int **, int **); void run() { int *a, *b; make(&a, &b); k<<<1, 64>>>(a, b); }",
        "void use(int *, int *); void run(int *a, int *b) { use(a, b); k<<<1, 64>>>(a, b); }",
        "struct S { int *p, *q; }; void load(S *, char *);
         void run(char *path) { S s; load(&s, path); k<<<1, 64>>>(s.p, s.q); }",
        "void run(int *a, int *b) { CHECK(cudaMemcpy(a, b, 4, cudaMemcpyDefault)); k<<<1, 64>>>(a, b); }",
        "static int *current; void bind(int *); int main() { int *p;
         cudaMalloc(&p, 999); cudaMalloc(&current, 999); bind(p); k<<<1, 64>>>(current, p); }",
        "int *a, *b; void load(char *); int main(int, char **v) {
         cudaMalloc(&a, 999); cudaMalloc(&b, 999); load(v[1]); k<<<1, 64>>>(a, b); }",
        "void run(int *a, int *b) { int *all[2] = {a, b}, *copy[2];
         for (int **to = copy, **from = all; from != all + 2;) *to++ = *from++;
         k<<<1, 64>>>(copy[0], copy[1]); }",
        "void run(int *a, int *b) { Missing c = b; k<<<1, 64>>>(a, c); }",
    ];
    check(SHIFT, "verified", &apart);
}

#[test]
fn the_runtime_gives_second_pointers_to_a_buffer() {
    let hosts = [
        "void run(int *a) { int *b; cudaHostGetDevicePointer(&b, a, 0); k<<<1, 64>>>(a, b); }",
        "__device__ int cells[99]; void run() { int *a, *b; cudaGetSymbolAddress((void **)&a, cells);
         cudaGetSymbolAddress((void **)&b, cells); k<<<1, 64>>>(a, b); }",
    ];
    check(SHIFT, "defect", &hosts);
}

#[test]
fn two_elements_are_apart_only_if_their_indices_certainly_differ() {
    let check_indices = |expected, pairs: &[(&str, &str)]| {
        for (first, second) in pairs {
            let launch = format!("k<<<1, 64>>>(a[{first}], a[{second}]);");
            let given = format!("void run(int **a, int i, int j, unsigned u) {{ {launch} }}");
            let own = format!(
                "void run(int *p, int *q, int *r, int i, int j, unsigned u) {{
                   int *a[] = {{p, q, r}}; {launch} }}"
            );
            check(SHIFT, expected, &[&given, &own]);
        }
    };
    let may_meet = [("i", "j"), ("i", "0"), ("i", "2 - i"), ("u % 3", "(u + 1) % 3")];
    check_indices("unknown", &may_meet);
    let differ = [
        ("i", "1 - i"),
        ("i", "i + 1"),
        ("i", "!i"),
        ("u", "u + 1"),
        ("i % 2", "(i + 1) % 2"),
        ("u % 2", "(u + 1) % 2"),
        ("i % 3", "(i + 1) % 3"),
        ("i & 1", "(i & 1) ^ 1"),
    ];
    check_indices("verified", &differ);
    let hosts = [
        "void run(int **a, int *last) { for (int i = 0; i < 9; i++) {
         k<<<1, 64>>>(last, a[i]); last = a[i + 1]; } }",
        "void run(int **a, int *b) { for (int i = 0; i < 9; i++) {
         k<<<1, 64>>>(a[i], b); a[i + 1] = b; } }",
        "struct S { int *p; long n; }; void run(int *a, int *b, int i) {
         S all[] = {{a, 1}, {b, 2}}; S s = all[i]; k<<<1, 64>>>(a, s.p); }",
    ];
    check(SHIFT, "unknown", &hosts);
}

#[test]
fn a_buffer_that_has_escaped_may_come_back() {
    let unknown = [
        (
            "#include <vector>\n",
            "std::vector<int *> v; for (int i = 0; i < 2; i++) v.push_back(d); k<<<1, 32>>>(v[0],
             v[1]);",
        ),
        ("void keep(int *); int *get();", "keep(d); k<<<1, 32>>>(d, get());"),
        ("void keep(int *); int *get(int);", "keep(d); keep(d + 1); k<<<1, 32>>>(get(0), get(1));"),
        (
            "struct J { int *o, *in; }; static void setup(J *j, int n) { if (n) setup(j, n - 1);
             else j->o = j->in; }",
            "J j{d, e}; setup(&j, 3); k<<<1, 32>>>(j.o, j.in);",
        ),
        ("", "{ CHECK(cudaMemset(d, 0, 4)), e = d; } k<<<1, 32>>>(d, e);"),
        ("", "CHECK(cudaMemcpy(&e, &d, 8, cudaMemcpyHostToHost)); k<<<1, 32>>>(d, e);"),
        ("", "cudaMemcpy(&e, &d, 8, cudaMemcpyHostToHost); k<<<1, 32>>>(d, e);"),
        ("", "k<<<1, 32>>>(d, d + LIB_N);"),
        (
            "#include <vector>\n",
            "std::vector<int *> v; v.push_back(d); v.push_back(d); k<<<1, 32>>>(v[0], v[1]);",
        ),
        (
            "struct Op { virtual void run(int *a, int *b) { k<<<1, 32>>>(a, b); } };",
            "Op *o = new Op; o->run(d, d);",
        ),
        (
            "#include <thread>\nstatic void go(int *a, int *b) { k<<<1, 32>>>(a, b); }",
            "std::thread t(go, d, d); t.join();",
        ),
        ("", "DevPtr q = d; k<<<1, 32>>>(d, q);"),
        ("#include <vector>\n", "std::vector<int *> v; v.resize(2, d); k<<<1, 32>>>(v[0], v[1]);"),
        ("#include <atomic>\n", "std::atomic<int *> p(d); k<<<1, 32>>>(d, p.load());"),
    ];
    check_main(SHIFT, "unknown", &unknown);
    let verified = [
        (
            "#include <vector>\n",
            "std::vector<int *> v; v.push_back(d); v.push_back(e); k<<<1, 32>>>(v[0], v[1]);",
        ),
        ("void keep(int *); int *get(int);", "keep(d); keep(e); k<<<1, 32>>>(get(0), get(1));"),
        (
            "void show(int *);",
            "for (int i = 0; i < 9; i++) { show(d); k<<<1, 32>>>(d, e); int *t = d; d = e; e = t; }",
        ),
        (
            "struct Op { virtual void run(int *a, int *b) { k<<<1, 32>>>(a, b); } };",
            "Op *o = new Op; o->run(d, e);",
        ),
        (
            "struct B { int *p = nullptr; B() { cudaMalloc(&p, 999); } ~B() { cudaFree(p); } };",
            "B a, b; for (int i = 0; i < 9; i++) k<<<1, 32>>>(a.p, b.p);",
        ),
        ("", "CHECK(cudaMemcpy(e, d, 8, cudaMemcpyDeviceToDevice)); k<<<1, 32>>>(d, e);"),
        (
            "#include <thread>\nstatic void go(int *a, int *b) { k<<<1, 32>>>(a, b); }",
            "std::thread t(go, d, e); t.join();",
        ),
        (
            "",
            "cudaError_t s; CHECK(s = cudaMemcpy(e, d, 8, cudaMemcpyDeviceToDevice)); k<<<1,
             32>>>(d, e);",
        ),
    ];
    check_main(SHIFT, "verified", &verified);
}

#[test]
fn a_structure_on_the_device_may_hold_one_buffer_twice() {
    let kernel = "struct P { int *o, *in; }; __global__ void k(P *p, int *x) { p->o[threadIdx.x] =
        p->in[threadIdx.x + 1] + x[threadIdx.x + 1]; }";
    let unknown = [
        (
            "",
            "P h{d, e}; P *p; cudaMalloc(&p, 16); cudaMemcpy(p, &h, 16, cudaMemcpyHostToDevice);
             k<<<1, 32>>>(p, d);",
        ),
        ("", "P *p; cudaMallocManaged(&p, 16); p->o = d; p->in = d; k<<<1, 32>>>(p, f);"),
        (
            "",
            "P h{d, d}; P *p; cudaMalloc(&p, 16); cudaMemcpy(p, &h, 16, cudaMemcpyHostToDevice);
             k<<<1, 32>>>(p, f);",
        ),
        (
            "",
            "P h{d, d}, *p; CHECK(cudaMalloc(&p, 16)); CHECK(cudaMemcpy(p, &h, sizeof(h),
             cudaMemcpyHostToDevice)); k<<<1, 32>>>(p, f);",
        ),
    ];
    check_main(kernel, "unknown", &unknown);
    let verified = [
        (
            "",
            "P h{d, e}; P *p; cudaMalloc(&p, 16); cudaMemcpy(p, &h, 16, cudaMemcpyHostToDevice);
             k<<<1, 32>>>(p, f);",
        ),
        ("", "P *p; cudaMallocManaged(&p, 16); p->o = d; p->in = e; k<<<1, 32>>>(p, f);"),
        (
            "",
            "P h{d, e}, *p; CHECK(cudaMalloc(&p, 16)); CHECK(cudaMemcpy(p, &h, sizeof(h),
             cudaMemcpyHostToDevice)); k<<<1, 32>>>(p, f);",
        ),
    ];
    check_main(kernel, "verified", &verified);
}

#[test]
fn a_table_on_the_device_may_hold_one_buffer_twice() {
    let kernel = "__global__ void k(int **t, int *x) { t[0][threadIdx.x] = t[1][threadIdx.x + 1] +
        x[threadIdx.x + 1]; }";
    let unknown = [
        (
            "",
            "int *h[] = {d, e}; int **t; cudaMalloc(&t, 16); cudaMemcpy(t, h, 16,
             cudaMemcpyHostToDevice); k<<<1, 32>>>(t, d);",
        ),
        (
            "",
            "int *h[2]; for (int i = 0; i < 2; i++) h[i] = d; int **t; cudaMalloc(&t, 16);
             cudaMemcpy(t, h, 16, cudaMemcpyHostToDevice); k<<<1, 32>>>(t, f);",
        ),
    ];
    check_main(kernel, "unknown", &unknown);
    let verified = [
        (
            "",
            "int *h[] = {d, e}; int **t; cudaMalloc(&t, 16); cudaMemcpy(t, h, 16,
             cudaMemcpyHostToDevice); k<<<1, 32>>>(t, f);",
        ),
        (
            "",
            "int *h[2]; for (int i = 0; i < 2; i++) cudaMalloc(&h[i], 999); int **t; cudaMalloc(&t,
             16); cudaMemcpy(t, h, 16, cudaMemcpyHostToDevice); k<<<1, 32>>>(t, f);",
        ),
    ];
    check_main(kernel, "verified", &verified);
}

#[test]
fn an_argument_may_be_a_variable_that_the_kernel_names() {
    let kernel = "__managed__ int cells[99]; __global__ void k(int *o) { o[threadIdx.x] =
        cells[threadIdx.x + 1]; }";
    let unknown = [
        ("", "k<<<1, 32>>>(cells);"),
        ("", "cudaGetSymbolAddress((void **)&d, cells); k<<<1, 32>>>(d);"),
    ];
    check_main(kernel, "unknown", &unknown);
    let verified = [("", "k<<<1, 32>>>(d);")];
    check_main(kernel, "verified", &verified);
}

#[test]
fn nulls_are_followed_and_unread_conditions_confirm_nothing() {
    let kernel = "__global__ void k(int *a) { a[threadIdx.x] = blockIdx.x; }";
    let unknown = [
        ("int flag();", "if (flag()) k<<<2, 32>>>(d);"),
        ("", "int *p = nullptr; for (int i = 0; i < argc; i++) { k<<<1, 32>>>(p); p = d; }"),
        ("", "int *v[] = {d, nullptr}; for (int i = 0; i < 2; i++) k<<<1, 32>>>(v[i]);"),
        ("void usage();", "if (argc != 1) usage(); k<<<argc, 32>>>(d);"),
        (
            "",
            "const int a[] = {1, 2}, b[] = {1, 2}; for (int i = 0; i < 2; i++) k<<<1 + a[i] - b[i],
             32>>>(d);",
        ),
    ];
    check_main(kernel, "unknown", &unknown);
    let verified = [
        ("", "int *p = nullptr; CHECK(cudaMalloc(&p, 999)); k<<<1, 32>>>(p);"),
        (
            "",
            "int *p = nullptr; for (int i = 0; i < argc; i++) { CHECK(cudaMalloc(&p, 999)); k<<<1,
             32>>>(p); }",
        ),
        (
            "",
            "int *p = nullptr; for (int i = 0; i < argc; i++) { if (!p) cudaMalloc(&p, 999); k<<<1,
             32>>>(p); }",
        ),
        (
            "static int *p;",
            "for (int i = 0; i < argc; i++) { if (!p) cudaMalloc(&p, 999); k<<<1, 32>>>(p); }",
        ),
        (
            "",
            "int *v[2] = {}; for (int i = 0; i < 2; i++) cudaMalloc(&v[i], 999); for (int i = 0; i
             < 2; i++) k<<<1, 32>>>(v[i]); k<<<1, 32>>>(v[0]);",
        ),
        ("static int *p;", "CHECK(cudaMalloc(&p, 999)); k<<<1, 32>>>(p);"),
    ];
    check_main(kernel, "verified", &verified);
    let defect = [
        (
            "",
            "if (cudaMalloc(&d, 999) != cudaSuccess) return 1; CHECK(cudaMemset(d, 0, 4)); k<<<2,
             32>>>(d);",
        ),
        ("static int *p;", "if (argc > 1) cudaMalloc(&p, 999); k<<<1, 32>>>(p);"),
        ("", "int *p = nullptr; k<<<1, 32>>>(p + 32);"),
    ];
    check_main(kernel, "defect", &defect);
}

#[test]
fn cleared_memory_holds_null() {
    let host = |made: &str, then: &str| {
        format!(
            "#include <stdlib.h>\nstruct S {{ int *in, *out; }};
             int main() {{ S *s = {made}; cudaMalloc(&s->in, 999); {then} k<<<1, 64>>>(s->out, s->in); }}"
        )
    };
    for made in ["(S *)calloc(1, sizeof(S))", "new S()"] {
        check(SHIFT, "defect", &[&host(made, "")]);
        check(SHIFT, "verified", &[&host(made, "cudaMalloc(&s->out, 999);")]);
    }
}

#[test]
fn any_arithmetic_on_an_address_may_stay_in_its_buffer() {
    let hosts = [
        "void run(int *a) { k<<<1, 64>>>((int *)(((size_t)a + 255) / 256 * 256), a); }",
        "void run(int *a) { k<<<1, 64>>>((int *)((size_t)a >> 4 << 4), a); }",
        "void run(int *a, int *b) { k<<<1, 64>>>(b + (a - b), a); }",
    ];
    check(SHIFT, "unknown", &hosts);
    let apart = "void run(int *a, int *b) { k<<<1, 64>>>((int *)((size_t)b >> 4 << 4), a); }";
    check(SHIFT, "verified", &[apart]);
}

#[test]
fn a_test_for_equal_pointers_rules_out_a_choice() {
    let host = |test: &str| {
        format!(
            "void run(int *a, int *b, bool c) {{ int *p = c ? a : b; if ({test}) k<<<1, 64>>>(p, a); }}"
        )
    };
    check(SHIFT, "verified", &[&host("p != a")]);
    check(SHIFT, "defect", &[&host("true")]);
}

#[test]
fn an_offset_from_null_passes_a_test_for_null() {
    let kernel = "__global__ void k(int *a, int *b) { if (b) a[threadIdx.x] = b[threadIdx.x]; }";
    let host = |passed: &str| {
        format!(
            "void run(int *a, bool c) {{ int *b = 0; if (c) cudaMalloc(&b, 999); k<<<1, 64>>>(a, {passed}); }}"
        )
    };
    check(kernel, "unknown", &[&host("b + 64")]);
    check(kernel, "verified", &[&host("b"), &host("b ? b + 64 : b")]);
    let pair = "__global__ void k(int *a, int *b) { if (a) atomicAdd(b, 1); }";
    check(pair, "verified", &["void run(int *a) { k<<<1, 64>>>(a, a ? a + 1 : 0); }"]);
}

#[test]
fn pointers_in_device_memory_are_held_against_the_rest_of_the_file() {
    let kernel = "struct S { int *out, *in; };
        __global__ void k(S *s) { s->out[threadIdx.x] = s->in[threadIdx.x + 1]; }";
    let host = |before: &str, then: &str| {
        format!(
            "{before} int main() {{ S h, *s; cudaMalloc(&h.out, 999); cudaMalloc(&h.in, 999);
             cudaMallocManaged(&s, sizeof h); {then} k<<<1, 64>>>(s); }}"
        )
    };
    let upload = "cudaMemcpy(s, &h, sizeof h, cudaMemcpyDefault);";
    let aim = "__global__ void aim(S *s, int *p) { s->out = s->in = p; }";
    let doubtful = [
        host(aim, "aim<<<1, 1>>>(s, h.in);"),
        host("", "*s = h; s->in = nullptr;"),
        host("", &format!("h.in = nullptr; {upload}")),
    ];
    check(kernel, "unknown", &doubtful.each_ref().map(String::as_str));
    check(kernel, "verified", &[&host("", upload), &host("", "s->in = nullptr; *s = h;")]);
    let unset = "__device__ int *p; __global__ void k() { p[threadIdx.x] = 1; }";
    check(unset, "unknown", &["int main() { k<<<1, 64>>>(); }"]);
}

#[test]
fn another_entry_may_leave_one_buffer_in_two_places() {
    let hosts = |second: &str| {
        [
            format!("static int *p, *q; void start() {{ cudaMalloc(&p, 999); {second}; }}
                     void run() {{ k<<<1, 64>>>(p, q); }}"),
            format!("class C {{ int *p, *q; public: C(); void run(); }};
                     C::C() {{ cudaMalloc(&p, 999); {second}; }} void C::run() {{ k<<<1, 64>>>(p, q); }}"),
        ]
    };
    check(SHIFT, "unknown", &hosts("q = p").each_ref().map(String::as_str));
    check(SHIFT, "verified", &hosts("cudaMalloc(&q, 999)").each_ref().map(String::as_str));
}

#[test]
fn pointers_that_the_host_relates_may_be_in_one_buffer() {
    let hosts = [
        "void run(int *a, int *b) { if (a - b == 2) k<<<1, 64>>>(a, b); }",
        "void run(int *a, int *b) { if (a > b && a < b + 32) k<<<1, 64>>>(a, b); }",
        "void run(int *a, int n) { if (a + n >= a + 99) k<<<1, 64>>>(a + n, a); }",
        "int *scratch(); void run() { k<<<1, 64>>>(scratch(), scratch()); }",
        "void run() { int *a, *all[2]; cudaMalloc(&a, 999); for (int i = 0; i < 2; i++) all[i] = a;
         k<<<1, 64>>>(all[0], all[1]); }",
    ];
    check(SHIFT, "unknown", &hosts);
    check(SHIFT, "verified", &["void run(int *a, int *b) { if (a != b) k<<<1, 64>>>(a, b); }"]);
}

#[test]
fn a_null_that_nothing_replaces_stays() {
    let filled = |count: u32| {
        format!("int main() {{ int *p[2] = {{}}; for (int i = 0; i < {count}; i++) cudaMalloc(&p[i], 999);
                 k<<<1, 64>>>(p[0], p[1]); }}")
    };
    let after_launch = "__global__ void other() {} static struct { int *p, *q; } s;
        int main() { cudaMalloc(&s.p, 999); other<<<1, 1>>>(); k<<<1, 64>>>(s.p, s.q); }";
    check(SHIFT, "unknown", &[&filled(1), after_launch]);
    check(SHIFT, "verified", &[&filled(2)]);
    let picked = |count| filled(count).replace("p[0], p[1]", "new int[64], p[rand() & 1]");
    check(SHIFT, "unknown", &[&format!("#include <stdlib.h>\n{}", picked(1))]);
    check(SHIFT, "verified", &[&format!("#include <stdlib.h>\n{}", picked(2))]);
    let kernel = "struct S { int *p[4]; }; __global__ void k(S s) { s.p[3][threadIdx.x] = 1; }";
    check(kernel, "defect", &["void run(int *a, int *b) { S s = {{a, b}}; k<<<1, 64>>>(s); }"]);
    let kernel =
        "struct S { int *p, *q; }; __constant__ S s; __global__ void k() { s.q[threadIdx.x] = 1; }";
    let host = |q: &str| {
        format!(
            "void run(int *a) {{ S h = {{0, {q}}}; cudaMemcpyToSymbol(s, &h, 16); k<<<1, 64>>>(); }}"
        )
    };
    check(kernel, "unknown", &[&host("0")]);
    check(kernel, "verified", &[&host("a")]);
}

#[test]
fn code_of_another_file_may_hide_behind_a_pointer_or_a_missing_header() {
    let program = |before: &str, call: &str| {
        format!(
            "{before}\nvoid go(int *a, int n) {{ k<<<1, n>>>(a); }} int main() {{ go(new int[32], 32); {call}; }}"
        )
    };
    let hosts = [
        program("extern void (*hook)();", "hook()"),
        program("#include \"more.h\"", "more()"),
        program("#include <project/launches.cuh>", ""),
    ];
    check(FOLD, "unknown", &hosts.each_ref().map(String::as_str));
    check(FOLD, "verified", &[&program("#include <glog/logging.h>", "google::start()")]);
}

#[test]
fn a_pointer_that_the_host_expects_to_be_null_may_be() {
    let host = |body: &str| {
        format!("void warn(); struct S {{ int *p; void run(); }}; void S::run() {{ {body} }}")
    };
    let launch = "k<<<1, 32>>>(p);";
    check(FOLD, "unknown", &[&host(&format!("if (!p) {launch}"))]);
    let checked = [
        format!("if (p) {launch}"),
        format!("if (!p) cudaMalloc(&p, 999); {launch}"),
        format!("{launch} if (p) warn();"),
    ];
    check(FOLD, "verified", &checked.map(|it| host(&it)).each_ref().map(String::as_str));
}

#[test]
fn one_launch_with_null_does_not_keep_another_from_it() {
    let kernel = "__global__ void k(int *a, int *b) { if (!b) a[threadIdx.x % 32] = threadIdx.x; }";
    check(
        kernel,
        "defect",
        &["void run(int *a, int *b) { k<<<1, 32>>>(a, 0); k<<<1, 64>>>(a, b); }"],
    );
}

#[test]
fn a_slot_that_was_not_followed_may_repeat_another_argument() {
    let host = |change: &str| {
        format!("void run(int *a, int *b) {{ void *all[] = {{&a, &b}};
                 for (int i = 0; i < 2; i++) {{ cudaLaunchKernel((void *)k, 1, 64, all); {change}; }} }}")
    };
    check(SHIFT, "unknown", &[&host("all[1] = all[0]")]);
    check(SHIFT, "verified", &[&host("")]);
}

#[test]
fn the_runtime_clears_pointers_and_copies_late() {
    let kernel = "__global__ void k(int **rows, int i) { atomicAdd(rows[i], 1); }";
    let host = |then: &str| {
        format!(
            "void run(int **h) {{ int **t; cudaMalloc(&t, 64); cudaMemset(t, 0, 64); {then}; k<<<1, 64>>>(t, 0); }}"
        )
    };
    check(kernel, "unknown", &[&host("")]);
    check(kernel, "verified", &[&host("cudaMemcpy(t, h, 64, cudaMemcpyDefault)")]);
    let late = "void run(int *a) { int n; cudaMemcpyAsync(&n, a, 4, cudaMemcpyDefault); n = 32;
        cudaDeviceSynchronize(); k<<<1, n>>>(a); }";
    let callback = late
        .replace("cudaMemcpyAsync(&n, a, 4, cudaMemcpyDefault)", "cudaLaunchHostFunc(0, grow, &n)");
    check(FOLD, "unknown", &[late, &format!("void grow(void *); {callback}")]);
}

#[test]
fn code_that_was_cut_may_copy_one_field_to_another() {
    let host = |statement: &str| {
        format!("struct S {{ int *out, *in, n; void run() {{ cudaMalloc(&out, 999); cudaMalloc(&in, 999);
                 {statement}; k<<<1, 64>>>(out, in); }} }}; int main() {{ S().run(); }}")
    };
    check(
        SHIFT,
        "unknown",
        &[&host("out = cudnnGetVersion() ? in : out"), &host("missing(&out, in)")],
    );
    check(SHIFT, "verified", &[&host("n = missing()"), &host("missing(in, n)")]);
}

#[test]
fn an_allocation_that_fails_confirms_no_fault() {
    let host = "void run(int *a) { int *b; cudaMalloc(&b, 999); k<<<1, 64>>>(b ? b : a, a); }";
    check(SHIFT, "unknown", &[host]);
}
