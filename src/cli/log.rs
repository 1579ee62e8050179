//! The log of what the stages do, on standard error.

use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::report::Message;

/// Holds a level, such as `debug`, or levels by module, such as `info,racefree::solver=trace`.
const VARIABLE: &str = "RACEFREE_LOG";

/// Starts the log, if the user asked for one.
pub(super) fn start() -> Result<(), Message> {
    let Some(filter) = std::env::var(VARIABLE).ok().filter(|it| !it.is_empty()) else {
        return Ok(());
    };
    let targets: Targets =
        filter.parse().map_err(|error| Message::new(format!("invalid {VARIABLE}: {error}")))?;
    let timer = tracing_subscriber::fmt::time::uptime();
    let lines = tracing_subscriber::fmt::layer().with_timer(timer).with_writer(std::io::stderr);
    tracing_subscriber::registry().with(lines).with(targets).init();
    Ok(())
}
