//! `transform`: prints a file's kernels at one stage of the pipeline.

use std::sync::Arc;

use super::Stop;
use super::args::{Notation, Stage, Transform};
use super::terminal::Terminal;
use crate::base::deadline::{Deadline, Interruption};
use crate::driver::{self, Driver, Opened, Purpose};
use crate::front::{Failure, Lowered, Rules};
use crate::report::{Detail, Format, Message, Status};
use crate::transform;

pub(super) fn run(args: &Transform) -> Result<Status, Stop> {
    let source = super::named_source(&mut super::project(&args.setup)?, &args.file)?;
    let driver = super::driver(&args.setup, Purpose::Verify)?;
    let opened = driver::open(&source, &driver.options)?;
    let workers = super::workers(Some(1))?;
    let printed = workers.install(|| driver::guarded(|| print(args, &driver, opened)));
    match printed
        .map_err(|cause| Message::new(format!("internal error, please report it: {cause}")))?
    {
        Ok(text) => super::print(&text),
        Err(Unprinted::Stopped(message, status)) => {
            Terminal::new(args.setup.color).error(&message);
            Ok(status)
        }
        Err(Unprinted::Invalid) => {
            let rules = if args.stage == Stage::Parsed { Rules::Language } else { Rules::Kernel };
            let checker = Driver { purpose: Purpose::Check(rules), ..driver };
            let report = checker.analyse(workers, &source, &Arc::default());
            Terminal::new(args.setup.color)
                .eprint(|out| Format::Human.writer_by_file(Detail::Normal).file(out, &report));
            Ok(Status::Failed)
        }
    }
}

enum Unprinted {
    /// The input has errors, which `check` reports.
    Invalid,
    Stopped(Message, Status),
}

fn print(args: &Transform, driver: &Driver, mut opened: Opened) -> Result<String, Unprinted> {
    if args.stage == Stage::Parsed {
        let text = &opened.sources.file(opened.file).text;
        let printed = opened.front_end.print_parsed(opened.file, text);
        let Some(printed) = printed.filter(|_| args.format == Notation::Boogie) else {
            let refusal = "--stage parsed prints only Boogie files, and only as Boogie";
            return Err(Unprinted::Stopped(Message::new(refusal), Status::Broken));
        };
        return printed.ok().filter(|_| opened.plan.is_ok()).ok_or(Unprinted::Invalid);
    }
    let plan = opened.plan.map_err(|_| Unprinted::Invalid)?;
    let options = plan.in_force(&plan.file_variants()[0]);
    let settings = driver.settings(&options).map_err(|_| Unprinted::Invalid)?;
    let deadline = Deadline::within(options.limits(), Arc::default());
    let stop = |text: String, status| Unprinted::Stopped(Message::new(text), status);
    let lowered =
        opened.front_end.lower(opened.file, &mut opened.sources, &settings.input, &deadline);
    let lowered = if deadline.interruption().is_some() { Err(Failure::TimedOut) } else { lowered };
    let lowered = lowered.map_err(|failure| match failure {
        Failure::Environment(reason) => stop(reason, Status::Broken),
        Failure::TimedOut => {
            let reason = deadline.interruption().unwrap_or(Interruption::Time);
            stop(format!("{reason} while the file was read"), Status::Undecided)
        }
        Failure::OtherLanguage(name) => {
            stop(format!("{} needs `--language {name}`", args.file.display()), Status::Broken)
        }
        Failure::NoKernel => {
            stop(format!("{} has no kernel to print", args.file.display()), Status::Failed)
        }
        Failure::NoSuchKernel(error) | Failure::LeftOut(error) => {
            Unprinted::Stopped(Message::resolve(error, &opened.sources), Status::Failed)
        }
        Failure::Rejected(_) | Failure::IllFormed(_) => Unprinted::Invalid,
    })?;
    let mut kernels = Vec::new();
    for kernel in lowered {
        match kernel {
            Lowered::Ready(kernel) => kernels.push(*kernel),
            Lowered::Rejected { .. } | Lowered::Launched { .. } => return Err(Unprinted::Invalid),
            Lowered::Unsupported { name, reason, .. } => {
                return Err(stop(
                    format!("cannot transform `{name}`: {reason}"),
                    Status::Undecided,
                ));
            }
        }
    }
    if settings.checks.array_bounds {
        kernels.iter_mut().for_each(crate::ir::passes::bounds::assert_bounds);
    }
    let printed = match args.format {
        Notation::Boogie => transform::print::boogie(&kernels, &opened.sources),
        Notation::Dot => transform::print::dot(&kernels, &opened.sources),
    };
    printed.map_err(|too_long| stop(too_long.to_string(), Status::Undecided))
}
