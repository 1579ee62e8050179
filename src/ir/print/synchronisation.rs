//! Prints warp operations, counting barriers and transfers.

use super::{KernelPrinter, Leaf, scope_name};
use crate::ir::{
    Collective, Completion, Counting, CountingBarrier, Exchange, Mode, Order, Scope, Step, Transfer,
};

/// With a blank before each word.
pub(super) fn order_name(order: Order) -> String {
    let only = order.only.map(|space| format!(" {space:?} only").to_lowercase());
    let acquire = if order.acquires { " acquire" } else { "" };
    let release = if order.releases { " release" } else { "" };
    format!("{acquire}{release}{}", only.unwrap_or_default())
}

fn reach(scope: Option<Scope>) -> String {
    scope.map_or("relaxed".into(), scope_name)
}

impl KernelPrinter<'_> {
    pub(super) fn collective(&mut self, collective: &Collective) -> String {
        let what = match collective.exchange.map(|(_, exchange)| exchange) {
            None => "meet".into(),
            Some(Exchange::Shuffle { value, source }) => {
                format!("shuffle {} from {}", self.term(value), self.term(source))
            }
            Some(Exchange::Ballot { vote }) => format!("ballot {}", self.term(vote)),
            Some(Exchange::Match { value }) => format!("match {}", self.term(value)),
            Some(Exchange::Combine { op, value }) => format!("combine {op:?} {}", self.term(value)),
            Some(Exchange::Extreme { is_greatest, value, .. }) => {
                format!("{} {}", if is_greatest { "greatest" } else { "least" }, self.term(value))
            }
            Some(Exchange::Active) => "active lanes".into(),
        };
        let mask = collective.mask.map(|mask| format!(" mask {}", self.term(mask)));
        format!("{what} in warp{}{}", collective.width, mask.unwrap_or_default())
    }

    pub(super) fn counting(&mut self, counting: &Counting) -> String {
        let barrier = match &counting.barrier {
            CountingBarrier::Memory(place) => self.place(place),
            CountingBarrier::Named { id, threads } => {
                format!("barrier {} for {}", self.term(*id), self.term(*threads))
            }
            CountingBarrier::Cluster => "the cluster's barrier".into(),
        };
        let step = match counting.step {
            Step::Init { count } => format!("init {}", self.term(count)),
            Step::Invalidate => "invalidate".into(),
            Step::Arrive(arrive) => format!(
                "{}{} {} {}",
                if arrive.is_deferred { "deferred " } else { "" },
                if arrive.drops { "drop" } else { "arrive" },
                self.term(arrive.count),
                reach(arrive.scope)
            ),
            Step::Expect { bytes } => format!("expect {}", self.term(bytes)),
            Step::AwaitCopies => "await copies".into(),
            Step::Wait { parity, scope, target } => {
                let word = if target.is_some() { "test" } else { "wait" };
                format!("{word} {} {}", self.term(parity), reach(scope))
            }
            Step::WaitForOwn => "wait".into(),
        };
        format!("{step} at {barrier}")
    }

    pub(super) fn transfer(&mut self, transfer: &Transfer) -> String {
        let mut text = String::from("transfer");
        for (extent, mode) in transfer.extents() {
            text += &format!(
                " {} {}[{}] size {}",
                if mode == Mode::Read { "from" } else { "to" },
                self.name(Leaf::Object(extent.object)),
                self.term(extent.start),
                self.term(extent.bytes)
            );
        }
        match &transfer.completion {
            Completion::Queue(queue) => text + &format!(" in {queue:?}").to_lowercase(),
            Completion::Barrier(place) => text + " on " + &self.place(place),
        }
    }
}
