use std::time::Duration;

use super::context::Problem;
use super::ledger::{Ledger, Page};
use super::obligations::classes::PairBlock;
use super::*;
use crate::base::deadline::Deadline;
use crate::base::settings::{Checks, Input};
use crate::base::source::SourceMap;
use crate::front::{self, Lowered};
use crate::ir::cfg::Cfg;
use crate::summary::{Precision, Unroll};

const PRECISION: Precision = Precision::FIRST;

/// Safe, with several barrier intervals, classes and members.
const SAFE: &str = "
    A[4 * t] := 0; A[4 * t + 1] := 0; A[4 * t + 2] := 0; B[t] := 0;
    call {:barrier_id 1} barrier();
    x := A[4 * t + 5]; x := B[t + 1]; A[4 * t + 3] := x; assert t >= 0;
    if (N > 0) { call {:barrier_id 2} barrier(); A[4 * t + 3] := 1; }";

fn deadline() -> Deadline {
    Deadline::new(Duration::from_secs(600), Default::default())
}

/// A kernel for 64 threads, whose id is `t`.
fn kernel(body: &str) -> Kernel {
    let text = format!(
        "procedure {{:barrier}} barrier(); type {{:thread_id}} Id = int;
         const N: int; var A: [int]int; var B: [int]int;
         procedure {{:kernel}} k(t: Id) requires 0 <= t && t < 64; modifies A, B;
         {{ var x: int; var i: int; {body} }}"
    );
    let mut sources = SourceMap::default();
    let file = sources.add("k.bpl", text.as_bytes());
    let front_end = front::for_path("k.bpl".as_ref()).unwrap();
    match front_end.lower(file, &mut sources, &Input::default(), &deadline()).unwrap().remove(0) {
        Lowered::Ready(kernel) => *kernel,
        other => panic!("{other:?}"),
    }
}

fn conclude(body: &str, request: Request) -> Conclusion {
    prove(&kernel(body), &Checks::default(), request, &deadline()).conclusion
}

fn open_faults(body: &str) -> Vec<Fault> {
    let conclusion = conclude(body, Request::default());
    conclusion.all_open().unwrap().iter().map(|open| open.fault).collect()
}

fn with_problem(body: &str, test: impl FnOnce(&Problem)) {
    let (kernel, checks, deadline) = (kernel(body), Checks::default(), deadline());
    test(&Problem::new(&kernel, &Cfg::new(&kernel).unwrap(), &checks, None, &deadline));
}

/// Puts every pair to the page by itself, but for those that `drops` picks.
fn one_by_one(page: &mut Page, block: PairBlock, drops: &(impl Fn() -> bool + Sync)) {
    let Some(block) = page.screen(block) else { return };
    if block.pairs() > 1 {
        block.split().into_iter().for_each(|part| one_by_one(page, part, drops));
    } else if !drops() {
        page.attempt_pair(block);
    }
}

fn settled<'a>(problem: &'a Problem, precision: Precision, selection: Selection<'a>) -> Ledger<'a> {
    let mut ledger = Ledger::new(problem, precision, selection).unwrap();
    ledger.list().unwrap();
    ledger.settle(usize::MAX, |page, block| one_by_one(page, block, &|| false));
    ledger
}

fn is_proved(ledger: &Ledger) -> bool {
    ledger.proved(ledger.check_vacuity().unwrap()).is_some()
}

#[test]
fn a_safe_kernel_is_proved() {
    assert!(matches!(conclude(SAFE, Request::default()), Conclusion::Proved(_)));
}

#[test]
fn each_kind_of_fault_stays_open() {
    assert!(matches!(open_faults("A[t div 2] := t;")[..], [Fault::Race([a, b])] if a == b));
    let guarded = "if (t < N) { call {:barrier_id 1} barrier(); }";
    assert!(matches!(open_faults(guarded)[..], [Fault::Divergence(_)]));
    assert!(matches!(open_faults("assert t != 63;")[..], [Fault::Reaches(_)]));
}

#[test]
fn the_tail_of_an_iteration_meets_the_head_of_the_next() {
    let body = |end| {
        format!(
            "i := 0; while (i < N) {{
                 A[t] := i; call {{:barrier_id 1}} barrier(); x := A[t + 1]; {end} i := i + 1; }}"
        )
    };
    assert!(matches!(open_faults(&body(""))[..], [Fault::Race([a, b])] if a.mode != b.mode));
    assert_eq!(open_faults(&body("call {:barrier_id 2} barrier();")), []);
}

#[test]
fn a_guessed_invariant_is_used_only_if_it_is_inductive() {
    let body = |step| {
        format!(
            "i := t; while (i < N) {{
                 A[i] := 0; havoc x; if (x > 0) {{ i := i + 64; }} else {{ i := i + {step}; }} }}"
        )
    };
    assert_eq!(open_faults(&body(128)), []);
    assert_eq!(open_faults(&body(96)).len(), 1);
}

#[test]
fn a_value_is_followed_across_a_barrier() {
    let body =
        |value| format!("B[t] := {value}; call {{:barrier_id 1}} barrier(); A[B[63 - t]] := t;");
    assert_eq!(open_faults(&body("t")), []);
    assert_eq!(open_faults(&body("t div 2")).len(), 1);
}

#[test]
fn a_hull_covers_each_of_its_members() {
    let body = |last| format!("A[8 * t] := t; A[8 * t + 2] := t; A[8 * t + {last}] := t;");
    let proof = prove(&kernel(&body(6)), &Checks::default(), Request::default(), &deadline());
    assert!(matches!(proof.conclusion, Conclusion::Proved(_)));
    assert!(proof.stats.counts.contains(&("pairs decided in groups", 6)), "{:?}", proof.stats);
    assert_eq!(open_faults(&body(10)).len(), 1);
}

#[test]
fn an_accepted_race_does_not_hide_the_faults_that_it_leads_to() {
    let body = "A[0] := t; B[A[0]] := t;";
    let first = prove(&kernel(body), &Checks::default(), Request::default(), &deadline());
    assert_eq!(first.racy.len(), 1);
    let request = Request { racy: &first.racy, ..Request::default() };
    assert_eq!(prove(&kernel(body), &Checks::default(), request, &deadline()).racy.len(), 2);
}

#[test]
fn a_proof_of_some_faults_is_not_a_proof_of_the_kernel() {
    let request = Request { selection: Selection::Only(&|_| true), ..Request::default() };
    assert!(matches!(conclude(SAFE, request), Conclusion::Open(open) if open.is_empty()));
}

#[test]
fn a_ledger_proves_nothing_until_it_is_settled() {
    with_problem(SAFE, |problem| {
        let mut ledger = Ledger::new(problem, PRECISION, Selection::Everything).unwrap();
        assert!(!is_proved(&ledger));
        ledger.list().unwrap();
        assert!(!is_proved(&ledger));
        ledger.settle(usize::MAX, |page, block| one_by_one(page, block, &|| false));
        assert!(is_proved(&ledger));
    });
}

#[test]
fn dropping_any_one_pair_loses_the_proof() {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    with_problem(SAFE, |problem| {
        for dropped in 0.. {
            let mut ledger = Ledger::new(problem, PRECISION, Selection::Everything).unwrap();
            let seen = AtomicUsize::new(0);
            ledger.list().unwrap();
            let drops = || seen.fetch_add(1, Relaxed) == dropped;
            ledger.settle(usize::MAX, |page, block| one_by_one(page, block, &drops));
            assert!(ledger.open().is_empty());
            if dropped == seen.into_inner() {
                assert!(is_proved(&ledger) && dropped > 8);
                break;
            }
            assert!(!is_proved(&ledger), "pair {dropped}");
        }
    });
}

/// Every enumeration returns early when its deadline has passed. Here the deadline passes for one
/// check alone, so that no later check can notice what was left out.
#[test]
fn returning_early_from_any_enumeration_never_gives_a_proof() {
    let racy = [
        SAFE.replace("A[4 * t + 2]", "A[4 * t + 4]"),
        SAFE.replace("A[4 * t + 5]", "A[4 * t + 7]"),
        SAFE.replace("A[4 * t + 3] := 1", "A[0] := t"),
        SAFE.replace("N > 0", "N > t"),
    ];
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let request = Request { wants_scenarios: false, ..Request::default() };
    for body in racy {
        let (kernel, mut cut_short) = (kernel(&body), 0);
        for lapse in 0.. {
            let deadline = deadline().lapsing_at(lapse);
            let proof =
                one_thread.install(|| prove(&kernel, &Checks::default(), request, &deadline));
            match proof.conclusion {
                Conclusion::Incomplete(_) => cut_short += 1,
                Conclusion::Open(open) => assert!(!open.is_empty(), "check {lapse} of {body}"),
                other => panic!("{other:?} at check {lapse} of {body}"),
            }
            if !deadline.has_lapsed() {
                break;
            }
        }
        assert!(cut_short > 8, "{cut_short}");
    }
}

#[test]
fn only_a_complete_ledger_of_every_execution_can_be_cited() {
    let late_race = "i := 0; while (i < N) { if (i == 9) { A[0] := t; } i := i + 1; }";
    with_problem(late_race, |problem| {
        let mut ledger = settled(problem, PRECISION, Selection::Everything);
        let bounded = Precision { unroll: Unroll::UpTo(3), ..PRECISION };
        let others = [
            settled(problem, bounded, Selection::Everything),
            settled(problem, PRECISION, Selection::Only(&|_| false)),
            Ledger::new(problem, PRECISION, Selection::Everything).unwrap(),
        ];
        for other in others {
            assert!(other.open().is_empty() && !is_proved(&other));
            ledger.cite(&other);
            assert_eq!(ledger.open().len(), 1);
        }
    });
}
