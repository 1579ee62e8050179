//! The only file that calls Z3. All but [`version`] runs in a [`process`](super::process) of its
//! own.

use serde::{Deserialize, Serialize};
use z3::{Params, SatResult, Tactic};

/// Z3 gives up on a query when it holds more than this, by its own count. Like `rlimit`, this is a
/// budget: the machine has no part in it.
const MAX_MEGABYTES: u32 = 700;

#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    /// In SMT-LIB.
    pub script: String,
    pub logic: Logic,
    pub rlimit: u32,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Logic {
    /// No integers, no quantifiers and no functions with arguments.
    QuantifierFreeBits,
    Any,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Reply {
    Unsat,
    /// The name and the value of each constant.
    Sat(Vec<(String, String)>),
    Unknown,
}

/// The version of the Z3 library in use.
pub(crate) fn version() -> String {
    z3::full_version().to_string()
}

pub(super) fn check(request: Request) -> Reply {
    let mut params = Params::new();
    // Otherwise Z3 catches Ctrl-C, and gives up one query where the user meant the whole run.
    params.set_bool("ctrl_c", false);
    params.set_u32("rlimit", request.rlimit);
    params.set_u32("max_memory", MAX_MEGABYTES);
    let tactic = match request.logic {
        Logic::QuantifierFreeBits => Tactic::new("qfbv"),
        Logic::Any => Tactic::new("simplify").and_then(&Tactic::new("smt")),
    };
    let solver = tactic.solver();
    solver.set_params(&params);
    // If Z3 refused the text, it would be left with fewer assertions: never `unsat` by mistake.
    solver.from_string(request.script);
    match solver.check() {
        SatResult::Unsat => Reply::Unsat,
        SatResult::Unknown => Reply::Unknown,
        SatResult::Sat => solver.get_model().map_or(Reply::Unknown, |it| Reply::Sat(values(&it))),
    }
}

/// The script declares a constant for each application, so only constants need to be read.
fn values(model: &z3::Model) -> Vec<(String, String)> {
    let mut values = Vec::new();
    for constant in model.iter().filter(|constant| constant.arity() == 0) {
        if let Some(value) = model.eval(&constant.apply(&[]), true) {
            values.push((constant.name(), value.to_string()));
        }
    }
    values
}
