//! Faults of synchronisation: that each is replayed, how it is explained, and how it is fixed.

use serde_json::Value;

use crate::fixes::apply;
use crate::support::{Tree, text};

const HELPERS: &str = r#"
#define PTX(code, ...) asm volatile(code :: __VA_ARGS__ : "memory")
#define AT(p) "r"((unsigned)__cvta_generic_to_shared(p))
#define INIT(b, n) PTX("mbarrier.init.shared.b64 [%0], %1;", AT(b), "r"(n))
#define ARRIVE(b) PTX("mbarrier.arrive.shared.b64 _, [%0];", AT(b))
#define WAIT(b, p) PTX("{ .reg .pred q; L: mbarrier.try_wait.parity.shared.b64 q, [%0], %1; @!q bra L; }", AT(b), "r"(p))
#define COPY(to, from) PTX("cp.async.ca.shared.global [%0], [%1], 4;", AT(to), "l"(from))
__global__ void k(int *flag, int *data, int *out, int n) {
  __requires(*flag == 0);
  __shared__ __align__(128) int s[128];
  __shared__ unsigned long long full, empty;
  unsigned t = threadIdx.x, b = blockIdx.x;
"#;

const BLOCK: &str = "--blockDim=64 --gridDim=1";
const TWO_THREADS: &str = "--blockDim=1 --gridDim=2";

/// The body starts on line 14.
fn source(launch: &str, body: &str) -> String {
    format!("//pass\n//--arch=sm_90a {launch}{HELPERS}{body}\n}}\n")
}

fn kernel(source: &str) -> Value {
    Tree::new(&[("k.cu", source)]).kernels("--timeout=1000 k.cu").remove(0)
}

/// The confirmed finding that says this, in its message or in a note.
#[track_caller]
fn finding(source: &str, words: &str) -> Value {
    let kernel = kernel(source);
    let says = |finding: &&Value| {
        let mut lines = finding["notes"].as_array().unwrap().iter().chain([&finding["message"]]);
        finding["confirmed"] == true && lines.any(|line| text(line).contains(words))
    };
    let found = kernel["findings"].as_array().unwrap().iter().find(says);
    found.unwrap_or_else(|| panic!("nothing says `{words}`: {kernel:#}")).clone()
}

/// With `wrong` for the `@` in its body the kernel has a fault, and with `right` it has none.
#[track_caller]
fn twins(launch: &str, body: &str, [wrong, right]: [&str; 2], words: &str) {
    finding(&source(launch, &body.replace('@', wrong)), words);
    let safe = kernel(&source(launch, &body.replace('@', right)));
    let findings = safe["findings"].as_array().unwrap();
    let is_open = |it: &Value| it["confirmed"] == false && it["kind"] != "unsupported";
    assert!(findings.iter().all(is_open), "{safe:#}");
}

#[track_caller]
fn is_fixed(launch: &str, body: &str, words: &str, statement: &str) {
    let racy = source(launch, body);
    let finding = finding(&racy, words);
    let fix = finding.get("fix").unwrap_or_else(|| panic!("no fix: {finding:#}"));
    assert!(text(&fix["text"]).contains(statement), "{fix:#}");
    assert_eq!(kernel(&apply(fix, &racy))["verdict"], "verified");
}

fn flag(release: &str, acquire: &str) -> String {
    format!(
        "if (b == 0) {{
           *data = 1; {release}
           atomicExch(flag, 1);
         }} else {{
           while (atomicAdd(flag, 0) == 0) {{}} {acquire}
           *out = *data;
         }}"
    )
}

#[test]
fn a_flag_needs_a_fence_on_each_side() {
    const FENCE: &str = "__threadfence();";
    let relaxed =
        "the atomic update on line 16 is relaxed, and no fence lies between line 15 and it";
    is_fixed(TWO_THREADS, &flag("", FENCE), relaxed, FENCE);
    let unacquired = "the release on line 15 has no acquire before line 19";
    is_fixed(TWO_THREADS, &flag(FENCE, ""), unacquired, FENCE);
    let steps = "this write (line 15), fence (line 15), atomic update (line 16)";
    finding(&source(TWO_THREADS, &flag(FENCE, "")), steps);
    let scopes = ["__threadfence_block();", FENCE];
    twins(TWO_THREADS, &flag("@", FENCE), scopes, "the scope of the fence on line 15 is the block");
    twins(TWO_THREADS, &flag(FENCE, "@"), scopes, "the scope of the fence on line 18 is the block");
}

#[test]
fn a_flag_that_is_raised_from_the_start_holds_nobody_back() {
    let body = flag("__threadfence();", "__threadfence();").replace("== 0) {}", "== @) {}");
    let words = "get past the atomic update on line 18 without the atomic update on line 16";
    twins(TWO_THREADS, &body, ["2", "0"], words);
}

#[test]
fn a_group_that_raises_the_flag_is_started() {
    let body = "if (b == 0) { atomicExch(flag, 1); return; }
                while (atomicAdd(flag, 0) == 0) {}
                if (b >= 1000) out[@] = b;";
    twins("--blockDim=1 --gridDim=100000", body, ["0", "b"], "write-write race");
}

#[test]
fn the_last_block_may_reset_the_tickets_that_it_has_seen() {
    let body = "data[b] = 1; __threadfence();
                if (atomicAdd(flag, 1) == @) *flag = 0;";
    twins("--blockDim=1 --gridDim=8", body, ["6", "7"], "race on `flag[0]`");
}

#[test]
fn a_copy_needs_a_wait_and_then_a_barrier() {
    let body = |between| format!("COPY(&s[t], data + t);\n{between}\nout[t] = s[63 - t];");
    let unwaited = "the copy on line 14 is not waited for before line 16";
    is_fixed(BLOCK, &body("__syncthreads();"), unwaited, "cp.async.wait_all");
    let untold = "the wait on line 15 ends the copy on line 14, but nothing orders that wait";
    is_fixed(BLOCK, &body(r#"PTX("cp.async.wait_all;");"#), untold, "__syncthreads");
}

#[test]
fn a_bulk_copy_needs_a_proxy_fence() {
    let body = r#"s[t] = t;
        __syncthreads();
        if (t == 0) {
          PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256;", "l"(out), AT(s));
          PTX("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;");
        }"#;
    let words = "no proxy fence lies between the write on line 14 and the copy on line 17";
    is_fixed(BLOCK, body, words, "fence.proxy.async");
}

#[test]
fn lanes_in_a_branch_get_a_barrier_for_their_warp() {
    let body = "if (t < 32) {\n s[t] = t;\n out[t] = s[t ^ 1];\n }";
    is_fixed(BLOCK, body, "read-write race", "__syncwarp");
}

#[test]
fn lanes_exchange_their_real_values() {
    let exchanges = [
        ["__shfl_down_sync(~0u, t, 1)", "__shfl_xor_sync(~0u, t, 1)"],
        ["t % __reduce_max_sync(~0u, t)", "t % __reduce_add_sync(~0u, t)"],
        ["t / __popc(__match_any_sync(~0u, t / 2))", "t / __popc(__match_any_sync(~0u, t))"],
        ["t & __ballot_sync(~0u, t < 4)", "t & __ballot_sync(~0u, t < 5)"],
    ];
    for indices in exchanges {
        twins("--blockDim=32 --gridDim=1", "out[@] = t;", indices, "write-write race");
    }
}

#[test]
fn a_mask_names_the_lanes_that_come() {
    let body = "if (t % 32 < 16) __syncwarp(@);\n__syncthreads();";
    twins(BLOCK, body, ["0xff", "0xffff"], "a lane is not in its own mask");
    twins(BLOCK, body, ["0x1ffff", "0xffff"], "another of its warp that never comes");
}

#[test]
fn an_mbarrier_is_held_to_its_count() {
    let body = "if (t == 0) INIT(&full, @);\n__syncthreads();\nARRIVE(&full);\nWAIT(&full, 0);";
    twins(BLOCK, body, ["65", "64"], "a wait can never end");
    twins(BLOCK, body, ["32", "64"], "while the phase before may still be open");
    let body = "if (t == 0) INIT(&@, 64);\n__syncthreads();\nARRIVE(&full);";
    twins(
        BLOCK,
        "if (t == 63) INIT(&full, 64);\n@\nARRIVE(&full);",
        ["", "__syncthreads();"],
        "race on `full`",
    );
    twins(BLOCK, body, ["empty", "full"], "while it is not initialised");
    let body = r#"if (t == 0) { INIT(&full, 2); PTX("mbarrier.arrive.shared.b64 _, [%0], @;", AT(&full)); }"#;
    twins(BLOCK, body, ["3", "2"], "more arrivals than it has room for");
}

#[test]
fn a_waiter_that_nobody_waits_for_is_overtaken() {
    let body = "if (t == 0) { INIT(&full, 1); INIT(&empty, @); }
        __syncthreads();
        for (int i = 0; i < n; i++) {
          if (t == 0) { WAIT(&empty, i % 2 ^ 1); ARRIVE(&full); }
          if (t >= 32) { WAIT(&full, i % 2); if (t < 32 + @) ARRIVE(&empty); }
        }";
    twins(BLOCK, body, ["31", "32"], "can move on by a whole phase");
}

#[test]
fn a_wait_does_not_hang_on_a_thread_that_could_not_be_followed() {
    let body = "if (t == 0) INIT(&full, 1);
        __syncthreads();
        if (t == 0 && @) ARRIVE(&full);
        WAIT(&full, 0);";
    twins(BLOCK, body, ["n > 5", "sinf(n) < 2"], "a wait can never end");
}

#[test]
fn a_named_barrier_is_held_to_its_count() {
    let body = r#"if (t < 32) PTX("bar.arrive 1, 64;"); else PTX("bar.sync @;");"#;
    twins(BLOCK, body, ["1, 96", "1, 64"], "disagree on its count");
    let body = r#"if (t < 32) PTX("bar.sync 1, 64;"); else PTX("bar.sync @;");"#;
    twins(BLOCK, body, ["2, 64", "1, 64"], "a wait can never end");
    twins(BLOCK, r#"if (t < 32) PTX("bar.sync 1, @;");"#, ["96", "64"], "a wait can never end");
}

#[test]
fn a_peer_must_be_running() {
    const MEET: &str = r#"PTX("barrier.cluster.arrive; barrier.cluster.wait;");"#;
    let launch = "--blockDim=32 --gridDim=4 --clusterDim=2";
    let store = r#"PTX("{ .reg .u32 a; mapa.shared::cluster.u32 a, %0, %1; st.shared::cluster.u32 [a], 1; }", AT(&s[t]), "r"(b % 2 ^ 1));"#;
    twins(launch, &format!("@\n{store}\n{MEET}"), ["", MEET], "a block that may not have started");
    twins(launch, &format!("{MEET}\n{store}\n@"), ["", MEET], "a block that may have ended");
}

#[test]
fn an_atomic_that_only_counts_is_not_taken_for_a_flag() {
    let racy = source(BLOCK, "s[t] = t;\natomicAdd(flag, 1);\nout[t] = s[63 - t];");
    let finding = finding(&racy, "read-write race");
    assert!(text(&finding["help"]).contains("__syncthreads"), "{finding:#}");
}

#[test]
fn no_witness_overflows_a_value_that_is_only_stored() {
    let adding = |amount: &str| {
        let body = format!("out[t] = n + {amount};\nout[n > 2147483000 ? 0 : t] = 1;");
        kernel(&source("--blockDim=2 --gridDim=1 --strict", &body))
    };
    assert_eq!(adding("1")["verdict"], "defect");
    assert_ne!(adding("1000")["verdict"], "defect");
}
