//! The report of one run on standard output, in the form and the detail that were asked for.

use std::io;

use super::args::{Batch, Edits};
use super::terminal::Terminal;
use crate::driver::{Driver, Purpose};
use crate::report::{Detail, FileReport, Format, Message, Summary, Writer, count};

pub(super) struct Output<'a> {
    terminal: &'a Terminal,
    /// `None` if a patch takes the report's place.
    writer: Option<Box<dyn Writer>>,
    keeps_only_failures: bool,
    /// It ends with the number of files that were checked, and not with the verdicts.
    counts_files: bool,
}

impl<'a> Output<'a> {
    pub fn new(
        args: &Batch,
        driver: &Driver,
        edits: Edits,
        terminal: &'a Terminal,
    ) -> Result<Self, Message> {
        let (format, is_for_people) = (args.format, args.format.is_by_kernel());
        // Each kernel's figures go under its own verdict.
        let detail = if driver.stats && !args.quiet { Detail::Verbose } else { args.detail() };
        let writer = match driver.purpose {
            Purpose::Verify => format.writer(detail),
            Purpose::Test => format.writer_by_file(detail),
            // A valid file has no entries, but was not skipped.
            Purpose::Check(_) => format.writer_by_file(Detail::Normal),
            Purpose::List => format
                .list_writer()
                .ok_or_else(|| Message::new("`list` has the formats `human` and `json`"))?,
        };
        let is_quiet = detail == Detail::Quiet;
        Ok(Output {
            terminal,
            writer: Some(writer).filter(|_| !edits.diff),
            keeps_only_failures: is_quiet && (is_for_people || format == Format::Github),
            counts_files: is_for_people && matches!(driver.purpose, Purpose::Check(_)),
        })
    }

    pub fn start(&mut self) -> io::Result<()> {
        self.terminal.print(|out| self.writer.iter_mut().try_for_each(|it| it.start(out)))
    }

    pub fn file(&mut self, mut report: FileReport) -> io::Result<()> {
        if self.keeps_only_failures {
            report.keep_failures();
        }
        self.terminal.print(|out| self.writer.iter_mut().try_for_each(|it| it.file(out, &report)))
    }

    /// `checked` is the number of files, or `None` if some could not be looked at.
    pub fn finish(&mut self, summary: &Summary, checked: Option<usize>) -> io::Result<()> {
        self.terminal.print(|out| match (self.counts_files, checked) {
            (false, _) => self.writer.iter_mut().try_for_each(|it| it.finish(out, summary)),
            (true, Some(files)) if !self.keeps_only_failures => {
                writeln!(out, "{} checked, {} with errors", count(files, "file"), summary.files)
            }
            (true, _) => Ok(()),
        })
    }
}
