//! The report of a fault that happened.

use std::collections::VecDeque;

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::topic::{Topic, span};
use super::words::{Words, race_name};
use crate::base::source::Span;
use crate::interp::{Collision, Event, Observed, Site, Visit};
use crate::ir::{Action, Kernel, Mode, Point, Scope, Space};
use crate::verdict::{Conflict, Finding, Kind};

/// The most inputs that are listed.
const MAX_INPUTS: usize = 12;

pub(super) fn describe(words: &Words, event: &Event) -> Finding {
    let mut event = event.clone();
    let key = |visit: &Visit| {
        (
            matches!(visit.site, Site::Exit(_)),
            span(words.kernel(), visit.site),
            visit.thread.clone(),
        )
    };
    if event.visits.len() == 2 && key(&event.visits[1]) < key(&event.visits[0]) {
        event.visits.reverse();
        if let Observed::Race(collision) = &mut event.what {
            collision.modes.reverse();
        }
    }
    let several_groups = event.launch.is_some_and(|[_, count]| count != [1; 3]);
    let names: Vec<String> =
        event.visits.iter().map(|visit| words.thread(&visit.thread, several_groups)).collect();
    let mut finding = Finding {
        kind: Topic::of_event(&event, words.kernel(), words.sources).kind,
        confirmed: true,
        message: String::new(),
        labels: Vec::new(),
        context: Vec::new(),
        notes: facts(words, &event, &names),
        help: None,
        conflict: None,
        fix: None,
    };
    match &event.what {
        Observed::Race(collision) => race(words, &event.visits, collision, &names, &mut finding),
        Observed::Divergence => divergence(words, &event.visits, &names, &mut finding),
        Observed::FailedAssert => failure(words, &event.visits[0], &names[0], &mut finding),
    }
    finding.context = finding.context.into_iter().collect::<IndexSet<_>>().into_iter().collect();
    finding
}

fn facts(words: &Words, event: &Event, names: &[String]) -> Vec<String> {
    let mut facts = Vec::new();
    let visits = || event.visits.iter().zip(names);
    match &event.visits.iter().map(|visit| words.iterations(visit)).collect::<Vec<_>>()[..] {
        [Some(first), Some(second)] if first == second => {
            facts.push(format!("both threads are in {first}"))
        }
        each => facts.extend(
            each.iter()
                .zip(names)
                .filter_map(|(at, name)| Some(format!("{name} is in {}", at.as_ref()?))),
        ),
    }
    let constants = event.constants.iter().filter_map(|(key, value)| words.input(key, value, ""));
    let read = visits().flat_map(|(visit, name)| {
        visit.inputs.iter().filter_map(|(key, value)| words.input(key, value, name)).take(4)
    });
    let inputs: IndexSet<String> = constants.chain(read).collect();
    if !inputs.is_empty() {
        let listed: Vec<&str> = inputs.iter().take(MAX_INPUTS).map(String::as_str).collect();
        facts.push(format!(
            "inputs: {}{}",
            listed.join(", "),
            if inputs.len() > MAX_INPUTS { ", ..." } else { "" }
        ));
    }
    facts.extend(event.launch.map(|launch| words.launch(launch)));
    facts.extend(event.wrapped.then(|| "this witness needs unsigned wrap-around".to_owned()));
    facts
}

fn race(
    words: &Words,
    visits: &[Visit],
    collision: &Collision,
    names: &[String],
    finding: &mut Finding,
) {
    let kernel = words.kernel();
    let element = words.element(collision.object, &collision.index);
    finding.message = format!("{} race on `{element}`", race_name(collision.modes));
    if collision.equal {
        finding.message += ": the values are equal, so `--allow-benign` accepts it";
    }
    let points: Vec<Point> = visits.iter().filter_map(|visit| visit.site.point()).collect();
    for ((&point, &mode), name) in points.iter().zip(&collision.modes).zip(names) {
        let (statement, access) = (kernel.statement(point), words.access(point, mode));
        let by =
            if matches!(statement.action, Action::Copy(_)) { "in a copy started by" } else { "by" };
        finding.labels.push((statement.span, format!("{access} {by} {name}")));
        finding.context.extend(words.callers(point, access));
    }
    let count = |test: fn(&Action) -> bool| {
        points.iter().filter(|&&point| test(&kernel.statement(point).action)).count()
    };
    let (atomics, copies) =
        (count(|a| matches!(a, Action::Atomic { .. })), count(|a| matches!(a, Action::Copy(_))));
    let (group, apart) = (words.group(), visits[0].thread.group != visits[1].thread.group);
    let weak = if apart { None } else { surrounding_barriers(words, visits, finding) };
    let across_iterations =
        visits[0].iterations.iter().zip(&visits[1].iterations).any(|(one, other)| one != other);
    let at_once = visits[0].site == visits[1].site && !across_iterations;
    if !apart && weak.is_none() && !at_once {
        finding.conflict =
            points[..].try_into().ok().map(|accesses| Conflict { accesses, across_iterations });
    }
    finding.help = Some(if atomics == 2 {
        "give both atomics a scope that holds both threads".to_owned()
    } else if apart {
        format!(
            "no barrier orders different {group}s: give each {group} its own elements, or make both accesses atomic"
        )
    } else if let Some(barrier) = weak {
        weak_barrier(kernel, kernel.objects[collision.object].space, barrier, finding)
    } else if copies > 0 {
        "put a barrier between earlier accesses and a copy, and wait for the copy before later ones"
            .to_owned()
    } else if atomics == 1 {
        format!("make both accesses atomic, or put {} between them", words.barrier())
    } else if finding.labels[0].0 == finding.labels[1].0 && collision.modes == [Mode::Write; 2] {
        "give each thread its own element, let only one thread write, or use an atomic".to_owned()
    } else {
        format!(
            "put {} between the two accesses, or give each thread its own elements",
            words.barrier()
        )
    });
}

/// Points out the barriers before and after two accesses of one group. Returns one that is between
/// them instead.
fn surrounding_barriers(words: &Words, visits: &[Visit], finding: &mut Finding) -> Option<Span> {
    let kernel = words.kernel();
    let span = |point| kernel.statement(point).span;
    let [first, second] = [0, 1].map(|at| visits[at].site.point());
    let copies = |point: Option<Point>| {
        point.is_some_and(|p| matches!(kernel.statement(p).action, Action::Copy(_)))
    };
    if visits[0].after != visits[1].after {
        let later = if next_barrier(kernel, first?) == visits[1].after {
            visits[1].after
        } else {
            visits[0].after
        };
        return later.or(visits[1].after).filter(|_| !copies(first) && !copies(second)).map(span);
    }
    let (before, after) = (visits[0].after.map(span), next_barrier(kernel, first?));
    match (
        before,
        after.filter(|_| after == second.and_then(|point| next_barrier(kernel, point))).map(span),
    ) {
        (Some(before), Some(after)) if before == after => {
            finding
                .context
                .push((before, "both accesses fall between two passes of this barrier".to_owned()));
        }
        (before, after) => {
            finding.context.extend(
                before.map(|span| (span, "both accesses come after this barrier".to_owned())),
            );
            finding.context.extend(
                after.map(|span| (span, "both accesses come before this barrier".to_owned())),
            );
        }
    }
    None
}

fn weak_barrier(kernel: &Kernel, space: Space, barrier: Span, finding: &mut Finding) -> String {
    let words = kernel.vocabulary;
    let (memory, flag) = match space {
        Space::Global => ("global", words.global_fence),
        _ => (words.shared_memory, words.shared_fence),
    };
    finding
        .context
        .push((barrier, format!("this barrier does not order {memory} memory for both threads")));
    format!("pass {flag} to the barrier, in every thread")
}

/// The nearest group or grid barrier that can follow a statement.
fn next_barrier(kernel: &Kernel, from: Point) -> Option<Point> {
    let (mut pending, mut seen) = (VecDeque::from([from]), FxHashSet::default());
    while let Some(start) = pending.pop_front() {
        let is_barrier = |action: &Action| matches!(action, Action::Barrier(barrier) if barrier.scope >= Scope::Group);
        let mut rest = kernel.statements(start.block).skip(start.index as usize);
        if let Some((point, _)) = rest.find(|(_, statement)| is_barrier(&statement.action)) {
            return Some(point);
        }
        let successors = kernel.blocks[start.block].exit.successors().into_iter();
        pending.extend(
            successors.filter(|&block| seen.insert(block)).map(|block| Point { block, index: 0 }),
        );
    }
    None
}

fn divergence(words: &Words, visits: &[Visit], names: &[String], finding: &mut Finding) {
    let spans = [0, 1].map(|at| span(words.kernel(), visits[at].site));
    let ends = visits[1].site.point().is_none();
    let (how, second) = if ends {
        ("one thread waits at a barrier that another never reaches", "leaves the kernel here")
    } else if visits[0].site == visits[1].site {
        (
            "two threads reach this barrier in different iterations",
            "waits here in another iteration",
        )
    } else if spans[0] == spans[1] {
        (
            "two threads reach this barrier through different calls",
            "waits here, through another call",
        )
    } else {
        ("two threads wait at different barriers", "waits here")
    };
    finding.message = format!("barrier divergence: {how}");
    finding.labels = vec![
        (spans[0], format!("{} waits here", names[0])),
        (spans[1], format!("{} {second}", names[1])),
    ];
    for (visit, name) in visits.iter().zip(names) {
        finding.context.extend(
            visit
                .site
                .point()
                .into_iter()
                .flat_map(|p| words.callers(p, &format!("barrier of {name}"))),
        );
    }
    let together = visits[0].after.filter(|_| visits[0].after == visits[1].after);
    let together = together
        .map(|point| words.kernel().statement(point).span)
        .filter(|span| !spans.contains(span));
    finding
        .context
        .extend(together.map(|span| (span, "both threads left this barrier together".to_owned())));
    let early = if ends && words.kernel().vocabulary.tolerates_early_exit {
        ", or pass `--allow-early-exit`"
    } else {
        ""
    };
    finding.help = Some(format!(
        "move the barrier out of every branch and loop on which the threads can disagree{early}"
    ));
}

fn failure(words: &Words, visit: &Visit, name: &str, finding: &mut Finding) {
    let Some(point) = visit.site.point() else { return };
    let statement = words.kernel().statement(point);
    if let Action::Assert { message, .. } = &statement.action {
        finding.message = message.clone();
    }
    let (label, what, mend) = match finding.kind {
        Kind::InvalidAccess => ("made by", "access", "guard the access"),
        _ => ("false in", "check", "correct the code or the condition"),
    };
    finding.labels.push((statement.span, format!("{label} {name}")));
    finding.context.extend(words.callers(point, what));
    finding.help = Some(format!("{mend}, or rule these inputs out with {}", words.precondition()));
}
