//! What the searches for a precondition and for a fix add to a finding.

use super::Text;
use crate::suggest::barriers::{Effect, Remedy};
use crate::suggest::preconditions::Reservation;

/// The end of the message of a finding that has a condition.
pub(crate) fn condition_clause(condition: &str) -> String {
    format!("; it cannot happen if `{condition}`")
}

pub(super) fn sufficient_precondition(condition: &str, text: &mut Text) {
    text.message += &condition_clause(condition);
    text.condition = Some(condition.to_owned());
    if condition.contains("__no_overlap") {
        text.notes.push(
            "`__no_overlap({sizes}, {strides})` says that a tensor's elements are distinct; \
             `--assume-layouts` takes that for granted"
                .to_owned(),
        );
    }
    text.help = Some(
        "if the host ensures that, record it in racefree.toml with `--write-conditions`, or pass \
         it as `--requires`"
            .to_owned(),
    );
}

/// Why a fault that was reproduced is not called a defect.
pub(super) fn reservation(reservation: &Reservation, text: &mut Text) {
    let undecided;
    let (why, help) = match reservation {
        Reservation::HostUnread => (
            "the code that launches it could not be read",
            "give the launch, or the missing headers",
        ),
        Reservation::NotFollowed(Some(name)) => {
            undecided = format!("it depends on `{name}`, which was not followed in the host code");
            (undecided.as_str(), "give the launch, and the arguments with `--requires`")
        }
        Reservation::NotFollowed(None) => (
            "two arguments were one buffer before host code that was not followed",
            "if they are apart by then, accept it with `// racefree: allow(race) REASON`",
        ),
        Reservation::NeverLaunched => (
            "its launches in this file are in code that never runs",
            "give the launch that it is meant for",
        ),
        Reservation::UnknownCluster => {
            ("the size of its clusters could not be read", "give that with `--clusterDim`")
        }
        Reservation::UnknownBox(name) => {
            undecided = format!("`{name}`, the size of a tensor map's box, is not known");
            (undecided.as_str(), "give that size in bytes with `--requires`")
        }
        Reservation::OutOfTime => (
            "time ran out in the search for a precondition",
            "raise `--timeout`, or give the launch",
        ),
        Reservation::Stride => (
            "it depends on a stride for which no layout was found",
            "state the layout with `__no_overlap` in `--requires`, or the stride's least value",
        ),
        Reservation::Offset(name) => {
            undecided =
                format!("it depends on `{name}`, which moves only one of the two addresses");
            (undecided.as_str(), "state the least value of that with `--requires`")
        }
        Reservation::Tickets => (
            "it may need the places that two counters hand out to overlap",
            "if the host rules that out, accept it with `// racefree: allow(race) REASON`",
        ),
        Reservation::Scatter => (
            "it may need two entries of a table to lead to one place",
            "if the host rules that out, accept it with `// racefree: allow(race) REASON`",
        ),
        Reservation::Counter => (
            "a fence and an atomic counter may order it",
            "state the counter's first value with `__requires` or `--requires`",
        ),
        Reservation::UndecidedUnder(condition) => {
            undecided = format!("it was neither replayed nor ruled out where `{condition}`");
            (undecided.as_str(), "give the launch, and the arguments with `--requires`")
        }
    };
    text.notes.push(format!(
        "not confirmed: this happens for some launches and inputs, which the host may rule out; \
         {why}"
    ));
    text.reason = Some(why.to_owned());
    let strict = if reservation.is_unread() { "" } else { "; `--strict` reports it as a defect" };
    text.help = Some(format!("{help}{strict}"));
}

pub(super) fn fix(remedy: Remedy, effect: Effect) -> String {
    let effect = match effect {
        Effect::Verifies => "the kernel is verified",
        Effect::EndsRace => "this race is gone, and no finding is added",
    };
    let what = match remedy {
        Remedy::Barrier => "a barrier",
        Remedy::WarpBarrier => "a barrier for the warp",
        Remedy::ClusterBarrier => "a barrier for the cluster",
        Remedy::Fence(_) => "a fence",
        Remedy::ProxyFence => "a proxy fence",
        Remedy::Wait(_) => "a wait",
    };
    format!("add {what}: with it, {effect}")
}
