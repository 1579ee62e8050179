//! The plan of a proof: which summaries to make, in what order to work, and how hard to try.
//!
//! Nothing here is trusted. All that it can do to a condition is to ask a ledger to prove it, so a
//! mistake here costs time or gives `unknown`.
//!
//! 1. Summarise the kernel, and check that its preconditions can be met.
//! 2. Give every condition a quick query. Most kernels are proved here.
//! 3. For what is left, infer loop invariants and other lemmas, and try again.
//! 4. If the kernel releases and acquires, follow that for the objects that still have races.
//! 5. If loops with constant trip counts were kept, unroll them in a second summary.
//! 6. Raise the effort, on both summaries.
//! 7. Find scenarios for the faults that are still open.

pub(super) mod counterexample;
mod frugal;
pub(super) mod impossible;
mod open_faults;
pub(super) mod reach;
mod scenarios;
mod sweep;

use std::collections::BTreeSet;
use std::sync::Once;
use std::time::Instant;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::context::Problem;
use super::encode::builder::Facts;
use super::encode::conditions::{Values, encode};
use super::invariants::guesses::Guesses;
use super::ledger::{Ledger, NotVacuous, Selection};
use super::obligations::Vc;
use super::{AccessAt, Conclusion, Fault, Listener, OpenFault, Proof, Request};
use crate::base::budget::{Effort, MANY_FAILED_QUERIES, MANY_HARD_FAULTS};
use crate::base::deadline::{Deadline, TimedOut};
use crate::base::settings::Checks;
use crate::base::stats::Stats;
use crate::ir::cfg::Cfg;
use crate::ir::{Assumption, FunctionId, Kernel, LaunchOrigin, Mode, ObjectId};
use crate::summary::{ObligationKind, Origin, Precision, Summary, Unroll, may_have_chains};

/// Lemmas are sought for the symbols in this many conditions of each open fault, and in all.
const SAMPLES_FOR_A_FAULT: usize = 4;
const MAX_SAMPLES: usize = 200;
/// With no launch from the user, so many faults get a search for a witness before Z3 is asked.
const FAULTS_TO_RUN: usize = 2;
/// While failures are counted, so many rows of pairs are worked on side by side.
const ROWS_AT_ONCE: usize = 2;
/// A witness is sought for this many races when the first pass is slow.
const SAMPLE_RACES: usize = 20;

pub(crate) fn prove(
    kernel: &Kernel,
    checks: &Checks,
    request: Request,
    deadline: &Deadline,
) -> Proof {
    let mut proof = Proof {
        conclusion: Conclusion::Incomplete(Vec::new()),
        racy: Vec::new(),
        assumptions: Vec::new(),
        skipped_assertion: false,
        stats: Stats::default(),
        work: 0,
        transcript: Vec::new(),
    };
    let cfg = match Cfg::new(kernel) {
        Ok(cfg) => cfg,
        Err(block) => {
            let open = vec![OpenFault::without_scenarios(Fault::Irreducible(block))];
            return Proof { conclusion: Conclusion::Open(open), ..proof };
        }
    };
    let problem = Problem::new(kernel, &cfg, checks, request.dump, deadline);
    let listener = request.before_long_work.filter(|_| kernel.launch == LaunchOrigin::User);
    let mut prover = Prover { listener, ..Prover::new(&problem) };
    if let Ok(conclusion) = prover.run(request, &mut proof) {
        proof.conclusion = conclusion;
    }
    proof.stats = Stats { counts: problem.portfolio.counts(), ..prover.stats };
    proof.work = problem.portfolio.work();
    proof.transcript = problem.transcript.take_records();
    proof
}

struct Prover<'a> {
    problem: &'a Problem<'a>,
    stats: Stats,
    stage_start: Instant,
    listener: Option<Listener<'a>>,
    slow_first_pass: Once,
    /// The listener has seen a fault happen.
    has_seen_fault: bool,
    /// With no launch from the user, how many quick queries on one object may fail before the rest
    /// are put off.
    patience: Option<usize>,
}

impl<'a> Prover<'a> {
    fn new(problem: &'a Problem<'a>) -> Self {
        Prover {
            problem,
            stats: Stats::default(),
            stage_start: Instant::now(),
            listener: None,
            slow_first_pass: Once::new(),
            has_seen_fault: false,
            patience: (problem.kernel.launch != LaunchOrigin::User)
                .then(|| Effort::Quick.patience()),
        }
    }

    /// Fills in all of `proof` that does not depend on the conclusion.
    fn run(&mut self, request: Request, proof: &mut Proof) -> Result<Conclusion, TimedOut> {
        let Request { selection, racy, .. } = request;
        let mut precision = Precision { racy, ..Precision::FIRST };
        let mut main = self.new_ledger(precision, selection)?;
        let Some(not_vacuous) = main.check_vacuity() else { return Ok(Conclusion::Vacuous) };
        if not_vacuous.is_assumed() {
            proof.assumptions.push(Assumption::Consistency);
        }
        proof.skipped_assertion = main.summary().skipped_assertion;
        self.quick_passes(&mut main);
        if main.doubts_ghosts() {
            main.close(Effort::Normal, Selection::Everything);
        }
        if main.doubts_ghosts() {
            precision.trust_ghosts = false;
            main = self.new_ledger(precision, selection)?;
            self.quick_passes(&mut main);
        }

        let chained = racy_objects(self.problem.kernel, &main);
        if !chained.is_empty() && may_have_chains(self.problem.kernel) {
            let with_chains = Precision { chained: &chained, ..precision };
            let mut other = self.new_ledger(with_chains, selection)?;
            self.quick_passes(&mut other);
            other.close(Effort::Brief, Selection::Everything);
            if other.is_complete()
                && !other.doubts_ghosts()
                && other.open().len() < main.open().len()
            {
                (main, precision) = (other, with_chains);
            }
        }

        let is_open_launch = self.problem.kernel.launch != LaunchOrigin::User;
        if is_open_launch {
            let effort = request.effort.min(Effort::Arithmetic);
            frugal::close(&mut main, effort, effort.patience());
        }
        // An exact solution would only come back in the unrolled kernel.
        let is_hopeless = is_open_launch && has_solution(&main) && is_exact(&main);
        let left: FxHashSet<Fault> = main.open().keys().copied().collect();
        let is_left = |fault: &Fault| left.contains(fault);
        let mut ledgers = Ledgers { main, unrolled: None };
        let may_gain = ledgers.main.summary().can_unroll_more
            && !is_hopeless
            && !frugal::is_spent(&ledgers.main);
        if may_gain && ledgers.main.is_complete() && !left.is_empty() {
            let precision = Precision { unroll: Unroll::Constant, ..precision };
            let mut unrolled = self.new_ledger(precision, Selection::Only(&is_left))?;
            self.quick_passes(&mut unrolled);
            if unrolled.is_complete() && !unrolled.doubts_ghosts() {
                ledgers.unrolled = Some(unrolled);
            }
        }

        let efforts: &[Effort] = match request.effort {
            Effort::Full => &[Effort::Normal, Effort::Full],
            _ => std::slice::from_ref(&request.effort),
        };
        if is_open_launch {
            // A few runs of the interpreter cost less than one call to Z3, and may show that it is
            // of no use.
            let mut faults = self.bare_faults(&ledgers);
            faults.truncate(FAULTS_TO_RUN);
            let is_worth_runs = !faults.is_empty() && !has_solution(&ledgers.main);
            self.has_seen_fault =
                is_worth_runs && request.before_long_work.is_some_and(|it| it(&faults));
            let most = if self.has_seen_fault { Effort::Arithmetic } else { Effort::Normal };
            ledgers.close_while_hopeful(request.effort.min(most));
        } else {
            let mut listener = self.listener;
            for &effort in efforts {
                if let Some(listener) = listener.take_if(|_| ledgers.will_take_long(effort)) {
                    listener(&self.bare_faults(&ledgers));
                }
                match effort {
                    Effort::Full => ledgers.close_until_stuck(effort),
                    _ => ledgers.close(effort, Selection::Everything),
                }
            }
        }
        self.end_stage("hard queries");
        proof.racy = racy_objects(self.problem.kernel, &ledgers.main);
        Ok(self.conclude(&ledgers, not_vacuous, request, precision))
    }

    fn conclude(
        &mut self,
        ledgers: &Ledgers,
        not_vacuous: NotVacuous,
        request: Request,
        precision: Precision,
    ) -> Conclusion {
        if let Some(proved) = ledgers.main.proved(not_vacuous) {
            return Conclusion::Proved(proved);
        }
        let open = if request.wants_scenarios {
            self.open_faults(ledgers, precision)
        } else {
            ledgers.main.open().keys().copied().map(OpenFault::without_scenarios).collect()
        };
        if ledgers.main.is_complete() {
            Conclusion::Open(open)
        } else {
            Conclusion::Incomplete(open)
        }
    }

    /// Charges the time since the last call to a stage.
    fn end_stage(&mut self, stage: &'static str) {
        let elapsed = std::mem::replace(&mut self.stage_start, Instant::now()).elapsed();
        tracing::debug!(?elapsed, "{stage} done");
        self.stats.add_time(stage, elapsed);
    }

    fn new_ledger<'s>(
        &mut self,
        precision: Precision,
        selection: Selection<'s>,
    ) -> Result<Ledger<'s>, TimedOut>
    where
        'a: 's,
    {
        let ledger = Ledger::new(self.problem, precision, selection)?;
        let summary = ledger.summary();
        self.problem.transcript.summary(self.problem.kernel, summary);
        tracing::debug!(
            unroll = ?precision.unroll,
            accesses = summary.accesses.len(),
            barriers = summary.barriers.len(),
            loops = summary.loops.len(),
            "summary"
        );
        self.end_stage("summarise");
        Ok(ledger)
    }

    /// Closes what it can without Z3.
    fn quick_passes(&mut self, ledger: &mut Ledger) {
        self.first_pass(ledger);
        self.end_stage("first pass");
        if !ledger.open().is_empty() {
            self.find_lemmas(ledger);
            self.end_stage("invariants");
            match self.patience {
                Some(patience) => frugal::close(ledger, Effort::Quick, patience),
                None => ledger.close(Effort::Quick, Selection::Everything),
            }
            self.end_stage("second pass");
        }
        tracing::debug!(
            open = ledger.open().len(),
            complete = ledger.is_complete(),
            "quick passes"
        );
    }

    fn first_pass(&self, ledger: &mut Ledger) {
        if ledger.list().is_err() {
            return;
        }
        // That the loop counters in indices do not wrap around is cheap, and every query gains.
        let (summary, mut symbols) = (ledger.summary(), FxHashSet::default());
        summary.terms.walk(ledger.listed_indices(), |term| {
            symbols.extend(summary.function_of(term));
            true
        });
        ledger.infer_invariants(symbols, Guesses::NoWrapping);
        // No step at a gate can be placed without the invariants of the clocks.
        let symbols = symbols_of_clocks(ledger.summary());
        ledger.infer_invariants(symbols, Guesses::Everything);
        ledger.find_free_meetings();
        if !ledger.summary().chained.is_empty() {
            ledger.follow_values();
            ledger.find_chains();
        }
        let races = self.listener.map(|_| sample_races(ledger.summary()));
        let many = self.problem.portfolio.unproved() + MANY_FAILED_QUERIES;
        // Which faults are open at a moment depends on the threads, so the listener gets fixed
        // ones. A search for their witnesses keeps every fault that it sees.
        let report_if_slow = || {
            if let (Some(listener), Some(races)) = (self.listener, &races)
                && self.problem.portfolio.unproved() >= many
            {
                self.slow_first_pass.call_once(|| _ = listener(races));
            }
        };
        let rows_at_once = if self.patience.is_some() { ROWS_AT_ONCE } else { usize::MAX };
        ledger.settle(rows_at_once, |page, block| {
            sweep::sweep(page, block, self.patience.unwrap_or(usize::MAX), self.problem.deadline);
            report_if_slow();
        });
        report_if_slow();
    }

    /// Looks for the loop invariants and the ticket counters that the open conditions may need.
    fn find_lemmas(&self, ledger: &mut Ledger) {
        ledger.follow_values();
        let context = ledger.context();
        let conditions = ledger.open().values().map(|open| &open.conditions);
        let samples: Vec<&Vc> =
            conditions.flat_map(|all| all.iter().take(SAMPLES_FOR_A_FAULT)).collect();
        let symbols: FxHashSet<FunctionId> = samples
            .par_iter()
            .take(MAX_SAMPLES)
            .filter(|_| self.problem.deadline.check().is_ok())
            .flat_map_iter(|it| {
                encode(&context, it, Values::Ignored, Facts::Relevant).built.symbols()
            })
            .collect();
        let is_handed_over = |&symbol: &FunctionId| {
            matches!(ledger.summary().symbols[symbol].origin, Origin::Handed(..))
        };
        let values_may_matter = self.problem.checks.allow_benign
            || samples.len() > MAX_SAMPLES
            || symbols.iter().any(is_handed_over);
        let has_invariants = ledger.infer_invariants(symbols, Guesses::Everything);
        let has_counters = ledger.find_counters();
        if has_invariants || has_counters || values_may_matter {
            ledger.forget_solutions();
        }
    }
}

/// The ledgers of one kernel. After [`Ledgers::close`] the same faults are open in both.
struct Ledgers<'a> {
    main: Ledger<'a>,
    unrolled: Option<Ledger<'a>>,
}

impl<'a> Ledgers<'a> {
    fn iter(&self) -> impl DoubleEndedIterator<Item = &Ledger<'a>> {
        std::iter::once(&self.main).chain(&self.unrolled)
    }

    fn has_solution(&self, fault: &Fault) -> bool {
        self.iter().any(|it| it.open().get(fault).is_some_and(|open| open.is_satisfiable))
    }

    /// Whether some ledger has neither proved it nor found a solution.
    fn is_hard(&self, fault: &Fault) -> bool {
        self.iter().any(|it| it.open().get(fault).is_some_and(|open| !open.is_satisfiable))
    }

    fn will_take_long(&self, effort: Effort) -> bool {
        let hard = self.main.open().keys().filter(|fault| self.is_hard(fault)).count();
        hard >= if effort == Effort::Full { 1 } else { MANY_HARD_FAULTS }
    }

    fn close(&mut self, effort: Effort, faults: Selection) {
        let Some(unrolled) = &mut self.unrolled else { return self.main.close(effort, faults) };
        self.main.cite(unrolled);
        self.main.close(effort, faults);
        unrolled.cite(&self.main);
        unrolled.close(effort, faults);
        self.main.cite(unrolled);
    }

    /// Closes in each ledger what the other has proved.
    fn cite_each_other(&mut self) {
        if let Some(unrolled) = &mut self.unrolled {
            self.main.cite(unrolled);
            unrolled.cite(&self.main);
        }
    }

    /// Whether some fault has a solution in every ledger, so that the kernel cannot be verified.
    fn is_hopeless(&self) -> bool {
        self.main.open().keys().any(|fault| !self.is_hard(fault))
    }

    /// Once the kernel cannot be verified, spending this effort on each other fault would leave it
    /// to the time limit to end the proof. So the faults are taken in batches of 1, 2, 4 and so on,
    /// until one of them stays open.
    fn close_until_stuck(&mut self, effort: Effort) {
        let open = Vec::from_iter(self.main.open().keys().copied());
        let (mut rest, mut size) = (&open[..], 1);
        while !rest.is_empty() && !self.is_hopeless() {
            let batch;
            (batch, rest) = rest.split_at(size.min(rest.len()));
            self.close(effort, Selection::Only(&|fault| batch.contains(fault)));
            if batch.iter().any(|fault| self.main.open().contains_key(fault)) {
                return;
            }
            size *= 2;
        }
    }

    /// With no launch from the user, a hard query mostly lacks a precondition. So the long efforts
    /// go to one fault at a time, and only while the kernel may still be verified.
    fn close_while_hopeful(&mut self, most: Effort) {
        for effort in
            [most.min(Effort::Arithmetic), Effort::Brief].into_iter().filter(|&it| it <= most)
        {
            // The main ledger has had the first of these.
            let mut ledgers = Vec::from_iter(&mut self.unrolled);
            ledgers.extend((effort > Effort::Arithmetic).then_some(&mut self.main));
            for ledger in ledgers {
                frugal::close(ledger, effort, effort.patience());
            }
            self.cite_each_other();
        }
        // However much was wasted before, this ends at its first failure.
        while let Some(&first) = self.main.open().keys().next()
            && most >= Effort::Normal
            && !self.is_hopeless()
        {
            self.close(Effort::Normal, Selection::Only(&|fault| *fault == first));
            if self.main.open().contains_key(&first) {
                return;
            }
        }
    }
}

fn symbols_of_clocks(summary: &Summary) -> FxHashSet<FunctionId> {
    let sites =
        summary.accesses.iter().map(|it| &it.site).chain(summary.events.iter().map(|it| &it.site));
    let steps =
        summary.obligations.iter().filter(|it| matches!(it.kind, ObligationKind::Protocol(_)));
    let mut symbols = FxHashSet::default();
    let terms =
        sites.flat_map(|site| site.clock.iter().copied()).chain(steps.map(|it| it.condition));
    summary.terms.walk(terms, |term| {
        if matches!(summary.origin(term), Some(Origin::Carried(_))) {
            symbols.extend(summary.function_of(term));
        }
        true
    });
    symbols
}

/// The races of the first few writes with themselves.
fn sample_races(summary: &Summary) -> Vec<OpenFault> {
    let writes = summary.accesses.iter().filter(|access| access.mode == Mode::Write);
    let races = writes.take(SAMPLE_RACES).map(|write| Fault::Race([AccessAt::of(write); 2]));
    races.map(OpenFault::without_scenarios).collect()
}

fn has_solution(ledger: &Ledger) -> bool {
    ledger.open().values().any(|open| open.is_satisfiable)
}

/// Whether each loop variable in the open faults has a closed form, so that unrolling would tell
/// nothing new.
fn is_exact(ledger: &Ledger) -> bool {
    let is_inexact = |origin| matches!(origin, Origin::Carried(_) | Origin::Handed(..));
    faults_that_mention(ledger, ledger.open().keys().take(MAX_SAMPLES / 8), is_inexact).is_empty()
}

/// Those of these open faults whose first query has a symbol of such an origin.
fn faults_that_mention<'f>(
    ledger: &Ledger,
    faults: impl Iterator<Item = &'f Fault>,
    test: fn(Origin) -> bool,
) -> Vec<Fault> {
    let (context, mut found) = (ledger.context(), Vec::new());
    for fault in faults.take_while(|_| context.portfolio.deadline.check().is_ok()) {
        let condition = &ledger.open()[fault].conditions[0];
        let symbols = encode(&context, condition, Values::Differ, Facts::Relevant).built.symbols();
        if symbols.into_iter().any(|symbol| test(context.summary.symbols[symbol].origin)) {
            found.push(*fault);
        }
    }
    found
}

fn racy_objects(kernel: &Kernel, ledger: &Ledger) -> Vec<ObjectId> {
    let mut objects = BTreeSet::new();
    for fault in ledger.open().keys() {
        // All that the statement accesses, since it may race on more than one object.
        if let Fault::Race([first, _]) = fault {
            let accesses = kernel.statement(first.point).action.accesses();
            objects.extend(accesses.into_iter().map(|(object, _)| object));
        }
    }
    objects.into_iter().collect()
}
