//! `transform`: prints a file's kernels at one stage of the pipeline.

use std::sync::Arc;

use super::Stop;
use super::args::{Notation, Stage, Transform};
use super::terminal::Terminal;
use crate::driver::{self, Driver, Goal, Opened};
use crate::front::{Failure, Lowered};
use crate::ir::Language;
use crate::limits::Deadline;
use crate::report::{Format, Message, Status};
use crate::{boogie_ast, transform};

pub(super) fn run(args: &Transform) -> Result<Status, Stop> {
    let source = super::project(&args.setup)?.source(&args.file, true)?.unwrap_or_default();
    let driver = super::driver(&args.setup, Goal::Verify)?;
    let opened = driver::open(&source, &driver.options)?;
    if args.stage == Stage::Parsed
        && (opened.language != Language::Boogie || args.format == Notation::Dot)
    {
        return Err(
            Message::new("--stage parsed prints only Boogie files, and only as Boogie").into()
        );
    }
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
            let checker =
                Driver { goal: Goal::Check { boogie_only: args.stage == Stage::Parsed }, ..driver };
            let report = checker.analyse(workers, &source, &Arc::default());
            Terminal::new(args.setup.color).eprint(|out| Format::Human.writer().file(out, &report));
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
    let plan = opened.plan.map_err(|_| Unprinted::Invalid)?;
    if args.stage == Stage::Parsed {
        let program = boogie_ast::parse(opened.file, &opened.sources.file(opened.file).text);
        return program.map(|program| boogie_ast::print(&program)).map_err(|_| Unprinted::Invalid);
    }
    let options = plan.in_force(&plan.file_variants()[0]);
    let settings = driver.settings(&options).map_err(|_| Unprinted::Invalid)?;
    let deadline = Deadline::new(options.time_limit(), Arc::default());
    let stop = |text: String, status| Unprinted::Stopped(Message::new(text), status);
    let lowered = driver::lower(
        opened.language,
        opened.file,
        &mut opened.sources,
        &settings.input,
        &deadline,
    );
    let lowered = lowered.map_err(|failure| match failure {
        Failure::Environment(reason) => stop(reason, Status::Broken),
        Failure::TimedOut => {
            stop("the time limit passed while the file was read".into(), Status::Undecided)
        }
        Failure::NoKernel => {
            stop(format!("{} has no kernel to print", args.file.display()), Status::Failed)
        }
        Failure::NoSuchKernel(error) => {
            Unprinted::Stopped(Message::resolve(error, &opened.sources), Status::Failed)
        }
        Failure::Rejected(_) | Failure::IllFormed(_) => Unprinted::Invalid,
    })?;
    let mut kernels = Vec::new();
    for kernel in lowered {
        match kernel {
            Lowered::Ready(kernel) => kernels.push(*kernel),
            Lowered::Rejected { .. } => return Err(Unprinted::Invalid),
            Lowered::Unsupported { name, reason, .. } => {
                return Err(stop(
                    format!("cannot transform `{name}`: {reason}"),
                    Status::Undecided,
                ));
            }
        }
    }
    if settings.checks.array_bounds {
        kernels.iter_mut().for_each(transform::bounds::assert_bounds);
    }
    let printed = match args.format {
        Notation::Boogie => transform::print::boogie(&kernels, &opened.sources),
        Notation::Dot => transform::print::dot(&kernels, &opened.sources),
    };
    printed.map_err(|too_long| stop(too_long.to_string(), Status::Undecided))
}
