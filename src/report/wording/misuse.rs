//! The report of a wrong use of a warp's operation, a counting barrier or a peer's memory.

use dashu_int::IBig;

use super::words::Words;
use super::{Text, links};
use crate::interp::{Absence, Misuse, Visit};
use crate::witness::span;

pub(super) fn describe(
    words: &Words,
    misuse: &Misuse,
    visits: &[Visit],
    names: &[String],
    text: &mut Text,
) {
    let deed;
    let (how, deed, help) = match misuse {
        Misuse::OutsideMask { mask } => {
            deed = format!("comes here with the mask {mask:#x}");
            (
                "a lane is not in its own mask",
                deed.as_str(),
                "name every lane that gets here in the mask, or keep the others away with a branch",
            )
        }
        Misuse::AbsentLane => (
            "a lane waits for another of its warp that never comes",
            "waits here",
            "move the operation out of every branch and loop on which the lanes can disagree, or \
             name only the lanes that come in its mask",
        ),
        Misuse::Uninitialised => (
            "a barrier is used while it is not initialised",
            "uses it here",
            "initialise it first, and let all threads meet between that and its first use",
        ),
        Misuse::TooManyArrivals => (
            "a phase gets more arrivals than it has room for",
            "arrives here",
            "initialise the barrier with the number of arrivals that each phase gets",
        ),
        Misuse::EarlyArrival => (
            "a thread arrives while the phase before may still be open",
            "arrives here",
            "check the barrier's count, and that a wait for each phase comes before the arrivals \
             of the next",
        ),
        Misuse::UnequalCounts { counts: [earlier, own] } => {
            deed = format!("expects {own} threads here, where others expect {earlier}");
            (
                "the arrivals at a named barrier disagree on its count",
                deed.as_str(),
                "give each set of threads a barrier of its own, with one count",
            )
        }
        Misuse::Overtaken => (
            "a barrier can move on by a whole phase while a thread waits for it",
            "misses its phase here",
            "make the next phase depend on an arrival that this thread makes after its wait",
        ),
        Misuse::EndlessWait => (
            "a wait can never end",
            "waits here for ever",
            "check the parity, and that the phase gets as many arrivals and bytes as it expects",
        ),
    };
    text.message = format!("barrier divergence: {how}");
    text.help = Some(help.to_owned());
    for (index, (visit, name)) in visits.iter().zip(names).enumerate() {
        let deed = match (index, visit.site.point()) {
            (0, _) => deed,
            (_, Some(_)) if visit.site == visits[0].site => {
                "waits here in another iteration, or with another mask"
            }
            (_, Some(_)) => "waits here",
            (_, None) => "leaves the kernel here",
        };
        text.labels.push((span(words.kernel, visit.site), format!("{name} {deed}")));
        let callers = visit.site.point().map(|it| words.callers(it, &format!("step of {name}")));
        text.context.extend(callers.unwrap_or_default());
        let own = visit.site.point().map(|point| words.step(point));
        text.notes.extend(own.and_then(|own| links::steps(words, visit, own, name)));
    }
}

pub(super) fn absent_peer(
    words: &Words,
    rank: &IBig,
    absence: Absence,
    visit: &Visit,
    name: &str,
    text: &mut Text,
) {
    let group = words.group();
    let (how, help) = match absence {
        Absence::NoSuchRank => ("is not in the cluster", "keep the rank below the cluster's size"),
        Absence::NotStarted => {
            ("may not have started", "put a barrier for the cluster before the first such access")
        }
        Absence::Ended => {
            ("may have ended", "put a barrier for the cluster after the last such access")
        }
    };
    text.message = format!("access to the shared memory of a {group} that {how}");
    let label = format!("{name} reaches into the {group} of rank {rank}");
    text.labels.push((span(words.kernel, visit.site), label));
    text.context.extend(visit.site.point().into_iter().flat_map(|it| words.callers(it, "access")));
    text.help = Some(help.to_owned());
}
