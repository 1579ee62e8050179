//! Each test summarises a small Boogie kernel, and looks at the terms that come out.

use std::time::Duration;

use dashu_int::IBig;
use rustc_hash::FxHashMap;

use super::reaching::{ReachingBarriers, Source};
use super::*;
use crate::base::deadline::Deadline;
use crate::base::settings::{Checks, Input};
use crate::base::source::SourceMap;
use crate::front::{self, Lowered};
use crate::ir::cfg::Cfg;
use crate::ir::{Id, Kernel};

struct Example {
    kernel: Kernel,
    summary: Summary,
}

#[derive(Default)]
struct Options {
    checks: Checks,
    /// The names of the objects that are taken to be racy.
    racy: &'static [&'static str],
    unroll: Option<Unroll>,
}

fn example(body: &str) -> Example {
    example_with(body, Options::default())
}

/// A kernel for 64 threads, whose id is `t`. `sync;` stands for a barrier.
fn example_with(body: &str, options: Options) -> Example {
    let mut body = body.to_owned();
    for id in 1..=body.matches("sync;").count() {
        body = body.replacen("sync;", &format!("call {{:barrier_id {id}}} barrier();"), 1);
    }
    let text = format!(
        "procedure {{:barrier}} barrier(); type {{:thread_id}} Id = int; function f(int): int;
         const N: int; var A: [int]int; var B: [int]int;
         procedure {{:kernel}} k(t: Id) requires 0 <= t && t < 64; modifies A, B;
         {{ var x: int; var y: int; var i: int; {body} }}"
    );
    let deadline = Deadline::new(Duration::from_secs(600), Default::default());
    let mut sources = SourceMap::default();
    let file = sources.add("k.bpl", text.as_bytes());
    let front_end = front::for_path("k.bpl".as_ref()).unwrap();
    let lowered = front_end.lower(file, &mut sources, &Input::default(), &deadline);
    let kernel = match lowered.unwrap().remove(0) {
        Lowered::Ready(kernel) => *kernel,
        other => panic!("{other:?}"),
    };
    let racy: Vec<ObjectId> = options.racy.iter().map(|name| object(&kernel, name)).collect();
    let unroll = options.unroll.unwrap_or(Unroll::Irregular);
    let precision = Precision { unroll, racy: &racy, ..Precision::FIRST };
    let cfg = Cfg::new(&kernel).unwrap();
    let summary = summarise(
        Subject { kernel: &kernel, cfg: &cfg, checks: &options.checks, deadline: &deadline },
        precision,
        &Default::default(),
    )
    .unwrap();
    Example { kernel, summary }
}

fn object(kernel: &Kernel, name: &str) -> ObjectId {
    kernel.objects.iter().find(|(_, object)| &*object.name == name).unwrap().0
}

impl Example {
    /// The tests store what they ask about to `B`, as an index.
    fn probes(&self) -> Vec<Access> {
        let b = object(&self.kernel, "B");
        self.summary.accesses.iter().filter(|access| access.object == b).cloned().collect()
    }

    fn probed(&self) -> Term {
        self.probes()[0].footprint.index[0]
    }

    fn name(&self, term: Term) -> Option<String> {
        Some(print::symbol(&self.kernel, &self.summary, self.summary.function_of(term)?))
    }

    /// The names of the symbols in a term, sorted.
    fn symbols(&self, term: Term) -> Vec<String> {
        let mut names = Vec::new();
        self.summary.terms.walk([term], |part| {
            names.extend(self.name(part));
            true
        });
        names.sort();
        names
    }

    /// A term's value when `t` is 3, `N` is 100 and the first loop is in iteration `k`. `None` if
    /// it depends on anything else.
    fn value(&mut self, term: Term, k: i32) -> Option<i32> {
        let mut values = FxHashMap::default();
        for symbol in (0..self.summary.terms.len()).map(Term::new) {
            let value = match self.name(symbol).as_deref() {
                Some("t") => 3,
                Some("N") => 100,
                Some("loop0.k") => k,
                _ => continue,
            };
            values.insert(symbol, self.summary.terms.int(value));
        }
        let value = self.summary.terms.substitute(term, &mut values);
        self.summary.terms.value(value).map(|value: &IBig| value.try_into().unwrap())
    }

    /// The barriers that can reach the first probe in iteration `k`, with their iterations.
    fn reaching(&mut self, ends_interval: &[bool], k: i32) -> Vec<(Source, Vec<Option<i32>>)> {
        let phase = self.probes()[0].site.phase;
        let cases = ReachingBarriers::new(ends_interval.to_vec()).of(&mut self.summary, phase);
        let mut possible = Vec::new();
        for case in cases.iter() {
            if self.value(case.condition, k) != Some(0) {
                let iterations = case.iterations.iter().map(|&it| self.value(it, k)).collect();
                possible.push((case.source, iterations));
            }
        }
        possible
    }
}

/// The values of `x` at the head of the first four iterations, if it has a closed form.
fn closed_form(start: &str, step: &str) -> Option<[i32; 4]> {
    let body = format!("i := 0; {start} while (i < N) {{ B[x] := 0; {step} i := i + 1; }}");
    let mut example = example(&body);
    let index = example.probed();
    let values: Option<Vec<i32>> = (0..4).map(|k| example.value(index, k)).collect();
    Some(values?.try_into().unwrap())
}

#[test]
fn each_shape_of_recurrence_has_its_closed_form() {
    assert_eq!(closed_form("x := t;", "x := x + N;"), Some([3, 103, 203, 303]));
    assert_eq!(closed_form("x := t;", "x := x - 2;"), Some([3, 1, -1, -3]));
    assert_eq!(closed_form("x := t;", "x := x * 4;"), Some([3, 12, 48, 192]));
    assert_eq!(closed_form("x := N;", "x := x div 2;"), Some([100, 50, 25, 12]));
    assert_eq!(closed_form("x := -1;", "x := 4 * i;"), Some([-1, 0, 4, 8]));
    assert_eq!(closed_form("x := t; y := N;", "x, y := y, x;"), Some([3, 100, 3, 100]));
}

#[test]
fn counts_and_stages_of_pipelines_have_closed_forms() {
    let counted =
        |condition: &str| closed_form("x := t;", &format!("if ({condition}) {{ x := x + 1; }}"));
    assert_eq!(counted("i > 1"), Some([3, 3, 3, 4]));
    assert_eq!(counted("2 * i <= t"), Some([3, 4, 5, 5]));
    assert_eq!(counted("i + N < t"), Some([3, 3, 3, 3]));
    assert_eq!(counted("i != 0"), Some([3, 3, 4, 5]));
    assert_eq!(counted("t < N"), Some([3, 4, 5, 6]));
    assert_eq!(closed_form("x := 1;", "x := (x + 1) mod 3;"), Some([1, 2, 0, 1]));
    assert_eq!(closed_form("x := 0;", "if (x == 2) { x := 0; } x := x + 1;"), Some([0, 1, 2, 1]));
}

#[test]
fn a_step_that_differs_between_iterations_has_no_closed_form() {
    assert_eq!(closed_form("x := t;", "x := x + i;"), None);
    assert_eq!(closed_form("x := t;", "if (i * i > 1) { x := x + 1; }"), None);
    assert_eq!(closed_form("x := t;", "if (i == 1) { x := x + 1; }"), None);
    assert_eq!(closed_form("x := t;", "havoc y; x := x + y;"), None);
    assert_eq!(closed_form("x := t;", "x := 3 * x;"), None);
}

#[test]
fn a_halving_loop_is_unrolled_and_a_counting_one_only_on_request() {
    let mut halving = example("x := 4; while (x > 0) { B[t + x] := 0; x := x div 2; }");
    let probes = halving.probes();
    let cells: Vec<_> = probes.iter().map(|it| halving.value(it.footprint.index[0], 0)).collect();
    assert_eq!(cells, [Some(7), Some(5), Some(4)]);

    let counting = "x := 0; while (x < 4) { B[x] := 0; x := x + 1; }";
    assert_eq!(example(counting).probes().len(), 1);
    assert!(example(counting).summary.can_unroll_more);
    let options = Options { unroll: Some(Unroll::Constant), ..Options::default() };
    assert_eq!(example_with(counting, options).probes().len(), 4);
}

#[test]
fn branches_that_meet_again_get_their_guard_back() {
    let joined = example("if (t < N) { x := 1; } else { x := 2; } B[x] := 0;");
    assert!(joined.summary.terms.is(joined.probes()[0].site.guard, 1));
    let returned = example("if (t < N) { return; } B[0] := 0;");
    assert_eq!(returned.symbols(returned.probes()[0].site.guard), ["N", "t"]);
}

#[test]
fn an_assumption_binds_only_the_accesses_after_it() {
    let probes = example("B[0] := 0; assume t > N; B[1] := 0;").probes();
    assert!(probes[0].site.facts.is_none());
    assert!(probes[1].site.facts.is_some());
}

#[test]
fn the_head_of_an_iteration_follows_the_barrier_of_the_one_before() {
    let mut example = example("i := 0; while (i < N) { B[t] := 0; sync; i := i + 1; }");
    assert_eq!(example.reaching(&[true], 0), [(Source::Start, vec![])]);
    assert_eq!(example.reaching(&[true], 5), [(Source::Barrier(0), vec![Some(4)])]);
}

#[test]
fn a_barrier_that_some_iterations_skip_may_lie_any_way_back() {
    let mut example =
        example("i := 0; while (i < N) { B[t] := 0; if (f(i) > 0) { sync; } i := i + 1; }");
    let expected = [(Source::Start, vec![]), (Source::Barrier(0), vec![None])];
    assert_eq!(example.reaching(&[true], 5), expected);
}

#[test]
fn a_barrier_that_is_skipped_or_ends_no_interval_is_passed_over() {
    let mut skipped = example("sync; if (N < 0) { sync; } B[t] := 0;");
    assert_eq!(skipped.reaching(&[true, true], 0), [(Source::Barrier(0), vec![])]);
    let mut both = example("sync; sync; B[t] := 0;");
    assert_eq!(both.reaching(&[true, true], 0), [(Source::Barrier(1), vec![])]);
    assert_eq!(both.reaching(&[true, false], 0), [(Source::Barrier(0), vec![])]);
}

fn is_uniform(body: &str) -> bool {
    let example = example(body);
    example.summary.uniformity(example.probed()) < Uniformity::Thread
}

#[test]
fn a_value_is_uniform_unless_a_threads_own_choice_reaches_it() {
    assert!(is_uniform("if (N > 0) { x := 1; } else { x := f(N); } B[x] := 0;"));
    assert!(!is_uniform("if (t > 0) { x := 1; } else { x := 2; } B[x] := 0;"));
    assert!(!is_uniform("havoc x; B[x] := 0;"));
}

#[test]
fn a_loop_keeps_a_value_uniform_only_if_its_steps_and_its_exit_are() {
    assert!(is_uniform("x := 0; while (x < N) { x := f(x); } B[x] := 0;"));
    assert!(is_uniform("x := 0; while (x < t) { B[x] := 0; x := f(x); }"));
    assert!(!is_uniform("x := 0; while (x < t) { x := f(x); } B[x] := 0;"));
    // The id gets to `x` only in the second iteration.
    assert!(!is_uniform(
        "x := 0; y := 0; while (x < N) { B[x] := 0; x := f(x) + y; y := f(y) + t; }"
    ));
}

/// Whether a thread is taken to read back what it stored.
fn trusts_own_store(options: Options) -> bool {
    let mut example = example_with("A[t] := 7; x := A[t]; B[x] := 0;", options);
    example.value(example.probed(), 0) == Some(7)
}

fn checking(checks: Checks) -> Options {
    Options { checks, ..Options::default() }
}

fn with_racy(racy: &'static [&'static str]) -> Options {
    Options { racy, ..Options::default() }
}

#[test]
fn a_load_is_unknown_where_no_fault_would_stop_another_threads_write() {
    assert!(trusts_own_store(Options::default()));
    assert!(trusts_own_store(with_racy(&["B"])));
    assert!(!trusts_own_store(with_racy(&["A"])));
    assert!(!trusts_own_store(checking(Checks { only_divergence: true, ..Checks::default() })));
    assert!(!trusts_own_store(checking(Checks { warp_sync: Some(32), ..Checks::default() })));
}

#[test]
fn plain_writes_count_as_ordered_only_if_every_race_fails_the_proof() {
    let are_ordered = |options| {
        let example = example_with("A[t] := 0; B[t] := 0;", options);
        example.summary.interference.plain_writes_are_ordered(object(&example.kernel, "A"))
    };
    assert!(are_ordered(Options::default()));
    assert!(!are_ordered(with_racy(&["A"])));
    assert!(!are_ordered(with_racy(&["B"])));
    assert!(!are_ordered(checking(Checks { only_divergence: true, ..Checks::default() })));
    assert!(!are_ordered(checking(Checks { warp_sync: Some(32), ..Checks::default() })));
}

#[test]
fn a_barrier_refreshes_the_view_of_what_was_written_before_it() {
    let reads_from = |body| {
        let example = example(body);
        example.symbols(example.probed())
    };
    assert_eq!(reads_from("A[t] := 7; sync; x := A[t]; B[x] := 0;"), ["A@barrier0", "t"]);
    assert_eq!(reads_from("sync; x := A[0]; B[x] := 0; sync; A[t] := 7;"), ["A@start"]);
    // This thread may have skipped the store, but another need not have.
    assert_eq!(
        reads_from("if (t == 0) { A[0] := 7; } sync; x := A[0]; B[x] := 0;"),
        ["A@barrier0"]
    );
}

#[test]
fn a_barrier_in_a_loop_lets_in_what_was_written_before_the_loop() {
    let mut example =
        example("A[t] := 7; i := 0; while (i < N) { x := A[t]; B[x] := 0; sync; i := i + 1; }");
    assert_ne!(example.value(example.probed(), 1), Some(7));
}

#[test]
fn a_barrier_hands_over_written_values_only_if_each_has_one_writer_that_gets_there() {
    let hands_over = |options| {
        let example = example_with("A[t] := 7; sync; x := A[t]; B[x] := 0;", options);
        !example.summary.barriers[0].views.is_empty()
    };
    assert!(hands_over(Options::default()));
    assert!(!hands_over(with_racy(&["A"])));
    assert!(!hands_over(checking(Checks { allow_early_exit: true, ..Checks::default() })));
    assert!(!hands_over(checking(Checks { warp_sync: Some(32), ..Checks::default() })));
}

#[test]
fn a_summary_prints_each_of_its_parts() {
    let example = example(
        "i := t; while (i < N) { A[i] := 0; i := i + 64; }
         sync; if (t == 0) { x := A[5]; assert x == 0; }",
    );
    insta::assert_snapshot!(print::summary(&example.kernel, &example.summary), @r"
    requires !(t < 0)
    requires t < 64
    fact0: was at the head of loop0 in loop0.k
    fact1: was at the head of loop0 in loop0.last(t, N)
    fact2: !((t + (loop0.last(t, N) * 64)) < N)
      knows fact1
    loop0:
      after @start
      continues if (t + (loop0.k * 64)) < N
      loop0.var#6(loop0.k): first A@start, next loop0.var#6(loop0.k)[t + (loop0.k * 64) := 0]
      at its head !(loop0.k < 0)
      at its head (((t + ((loop0.k + -1) * 64)) < N) && (t < N)) || !(0 < loop0.k)
    access0: write A[t + (loop0.k * 64)] value 0  // block2.0
      if (t + (loop0.k * 64)) < N
      in iteration loop0.k
      after @start
      knows fact0
    access1: read A[5] value A@barrier0[5]  // block4.0
      if t == 0
      after @barrier0
      knows fact2
    barrier0: group shared true global true  // block3.0
      after @start
      knows fact2
      hands over A as loop0.var#6(loop0.last(t, N))
    obligation0: never !(A@barrier0[5] == 0)  // block4.1
      if t == 0
      after @barrier0
      knows fact2
    ");
}
