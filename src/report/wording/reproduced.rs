//! The report of a fault that happened.

use indexmap::IndexSet;

use super::words::{Words, race_name};
use super::{Text, blocks, links, misuse};
use crate::base::source::Span;
use crate::interp::{Collision, Event, Observed, Visit};
use crate::ir::{Action, Kernel, Mode, Point, Scope, Space};
use crate::witness::{FaultKind, MissingLink, Separation, common_scope, span};

pub(super) const INPUTS: &str = "inputs: ";

/// The most inputs that are listed.
const MAX_INPUTS: usize = 12;

pub(super) fn describe(words: &Words, event: &Event, kind: FaultKind) -> Text {
    let names: Vec<String> =
        event.visits.iter().map(|visit| words.thread(&visit.thread, event)).collect();
    let mut text = Text { notes: facts(words, event, &names), ..Text::default() };
    match &event.what {
        Observed::Race(collision) => race(words, &event.visits, collision, &names, &mut text),
        Observed::Divergence => divergence(words, &event.visits, &names, &mut text),
        Observed::FailedAssert => failure(words, &event.visits[0], &names[0], kind, &mut text),
        Observed::Misuse(what) => misuse::describe(words, what, &event.visits, &names, &mut text),
        Observed::AbsentPeer { rank, absence } => {
            misuse::absent_peer(words, rank, *absence, &event.visits[0], &names[0], &mut text);
        }
    }
    text.context = text.context.into_iter().collect::<IndexSet<_>>().into_iter().collect();
    text
}

fn facts(words: &Words, event: &Event, names: &[String]) -> Vec<String> {
    let mut facts = Vec::new();
    let visits = || event.visits.iter().zip(names);
    match &event.visits.iter().map(|visit| words.iterations(visit)).collect::<Vec<_>>()[..] {
        [Some(first), Some(second)] if first == second => {
            let both = if words.has_blocks() { "accesses" } else { "threads" };
            facts.push(format!("both {both} are in {first}"))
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
    let read: IndexSet<String> = read.collect();
    let arguments: IndexSet<String> = constants.filter(|input| !read.contains(input)).collect();
    // The user may have fixed every argument, so those must not crowd out what was read.
    let room = MAX_INPUTS.saturating_sub(read.len());
    let listed: Vec<&str> = arguments.iter().take(room).chain(&read).map(String::as_str).collect();
    if !listed.is_empty() {
        facts.push(format!(
            "{INPUTS}{}{}",
            listed.join(", "),
            if arguments.len() > room { ", ..." } else { "" }
        ));
    }
    if words.has_blocks() {
        return facts;
    }
    facts.extend(event.launch.map(|launch| words.launch(launch)));
    facts.extend(event.wrapped.then(|| "this witness needs unsigned wrap-around".to_owned()));
    facts.extend(event.wrapped_condition.map(|position| {
        let (text, _) = &words.kernel.unwrapped[position];
        format!(
            "this witness meets `{text}` only because a number in it wraps around; a cast to \
             `long` may say what you meant"
        )
    }));
    facts
}

fn race(words: &Words, visits: &[Visit], collision: &Collision, names: &[String], text: &mut Text) {
    let kernel = words.kernel;
    let element = words.element(collision.object, &collision.index);
    text.message = format!("{} race on `{element}`", race_name(collision.modes));
    text.object = Some(kernel.objects[collision.object].name.clone());
    let points: Vec<Point> = visits.iter().filter_map(|visit| visit.site.point()).collect();
    for ((&point, &mode), name) in points.iter().zip(&collision.modes).zip(names) {
        let (statement, access) = (kernel.statement(point), words.access(point, mode));
        let by = match statement.action {
            Action::Copy(_) => "in a copy started by".to_owned(),
            Action::Transfer(_) => format!("in a {} started by", words.step(point)),
            _ => "by".to_owned(),
        };
        text.labels.push((statement.span, format!("{access} {by} {name}")));
        text.context.extend(words.callers(point, access));
    }
    let order = [collision.earlier, 1 - collision.earlier];
    for at in order {
        let own = words.access(points[at], collision.modes[at]);
        text.notes.extend(links::steps(words, &visits[at], own, &names[at]));
    }
    if words.has_blocks() {
        return blocks::race(kernel, visits, &points, text);
    }
    // Atomics order nothing in most shaders, and cannot in WGSL.
    let has_protocol =
        kernel.actions().any(|(_, it)| it.order().is_some_and(|it| it.releases || it.acquires));
    let applies = |link: &MissingLink| {
        !words.is_shader() || has_protocol || matches!(link, MissingLink::Mask { .. })
    };
    if let Some(link) = MissingLink::of(visits, collision, kernel).filter(applies) {
        return links::explain(words, link, order.map(|at| points[at]), text);
    }
    let count = |test: fn(&Action) -> bool| {
        points.iter().filter(|&&point| test(&kernel.statement(point).action)).count()
    };
    let atomics = count(|action| matches!(action, Action::Atomic { .. }));
    let copies = count(|action| matches!(action, Action::Copy(_) | Action::Transfer(_)));
    let (group, separation) = (words.group(), Separation::of(visits, kernel));
    if let Separation::Unseparated { before, after } = separation {
        let [before, after] = [before, after].map(|it| Some(kernel.statement(it?).span));
        surrounding_barriers(before, after, text);
    }
    text.help = Some(if atomics == 2 {
        "give both atomics a scope that holds both threads".to_owned()
    } else if common_scope(&visits[0].thread, &visits[1].thread, kernel) == Scope::Cluster {
        "put a barrier for the cluster between the two accesses".to_owned()
    } else if separation == Separation::OtherGroups {
        format!(
            "no barrier orders different {group}s: give each {group} its own elements, or make \
             both accesses atomic"
        )
    } else if let Separation::WeakBarrier(barrier) = separation {
        let barrier = kernel.statement(barrier).span;
        weak_barrier(kernel, kernel.objects[collision.object].space, barrier, text)
    } else if copies > 0 {
        "put a barrier between earlier accesses and a copy, and wait for the copy before later ones"
            .to_owned()
    } else if atomics == 1 {
        format!("make both accesses atomic, or put {} between them", words.barrier())
    } else if text.labels[0].0 == text.labels[1].0 && collision.modes == [Mode::Write; 2] {
        "give each thread its own element, let only one thread write, or use an atomic".to_owned()
    } else {
        format!(
            "put {} between the two accesses, or give each thread its own elements",
            words.barrier()
        )
    });
}

/// Points out the barriers before and after two accesses of one group.
fn surrounding_barriers(before: Option<Span>, after: Option<Span>, text: &mut Text) {
    let mut point_out = |barrier: Option<Span>, label: &str| {
        text.context.extend(barrier.map(|span| (span, label.to_owned())));
    };
    if before == after {
        point_out(before, "both accesses fall between two passes of this barrier");
    } else {
        point_out(before, "both accesses come after this barrier");
        point_out(after, "both accesses come before this barrier");
    }
}

fn weak_barrier(kernel: &Kernel, space: Space, barrier: Span, text: &mut Text) -> String {
    let words = kernel.vocabulary;
    let (memory, advice) = match space {
        Space::Global => (words.global_memory, words.global_fence),
        _ => (words.shared_memory, words.shared_fence),
    };
    text.context
        .push((barrier, format!("this barrier does not order {memory} memory for both threads")));
    advice.to_owned()
}

fn divergence(words: &Words, visits: &[Visit], names: &[String], text: &mut Text) {
    let spans = [0, 1].map(|at| span(words.kernel, visits[at].site));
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
    text.message = format!("barrier divergence: {how}");
    text.labels = vec![
        (spans[0], format!("{} waits here", names[0])),
        (spans[1], format!("{} {second}", names[1])),
    ];
    for (visit, name) in visits.iter().zip(names) {
        text.context.extend(
            visit
                .site
                .point()
                .into_iter()
                .flat_map(|p| words.callers(p, &format!("barrier of {name}"))),
        );
    }
    let together = visits[0].after.filter(|_| visits[0].after == visits[1].after);
    let together = together
        .map(|point| words.kernel.statement(point).span)
        .filter(|span| !spans.contains(span));
    text.context
        .extend(together.map(|span| (span, "both threads left this barrier together".to_owned())));
    let early = if ends && words.kernel.vocabulary.tolerates_early_exit {
        ", or pass `--allow-early-exit`"
    } else {
        ""
    };
    text.help = Some(format!(
        "move the barrier out of every branch and loop on which the threads can disagree{early}"
    ));
}

fn failure(words: &Words, visit: &Visit, name: &str, kind: FaultKind, text: &mut Text) {
    let Some(point) = visit.site.point() else { return };
    let statement = words.kernel.statement(point);
    if let Action::Assert { message, .. } = &statement.action {
        text.message = message.clone();
    }
    let (label, what, remedy) = match kind {
        FaultKind::Race => ("read by", "read", "use a plain load"),
        FaultKind::InvalidAccess => ("made by", "access", "guard the access"),
        _ => ("false in", "check", "correct the code or the condition"),
    };
    text.labels.push((statement.span, format!("{label} {name}")));
    text.context.extend(words.callers(point, what));
    if words.has_blocks() && kind == FaultKind::InvalidAccess {
        return text.help = Some("give the access a mask that leaves this element out".to_owned());
    }
    text.help = Some(format!("{remedy}, or rule these inputs out with {}", words.precondition()));
}
