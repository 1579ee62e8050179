//! Standard output, standard error and the progress bar, kept out of each other's way.

use std::cell::OnceCell;
use std::io::{self, IsTerminal};
use std::time::Duration;

use clap::ColorChoice;
use codespan_reporting::diagnostic::Severity;
use codespan_reporting::term::termcolor::{self, BufferWriter, WriteColor};
use indicatif::{ProgressBar, ProgressStyle};

use crate::report::{self, Message};

pub(super) struct Terminal {
    out: BufferWriter,
    err: BufferWriter,
    bar: OnceCell<ProgressBar>,
}

impl Terminal {
    pub fn new(color: ColorChoice) -> Terminal {
        let choose = |is_terminal| match color {
            ColorChoice::Always => termcolor::ColorChoice::Always,
            ColorChoice::Auto if is_terminal => termcolor::ColorChoice::Auto,
            _ => termcolor::ColorChoice::Never,
        };
        Terminal {
            out: BufferWriter::stdout(choose(io::stdout().is_terminal())),
            err: BufferWriter::stderr(choose(io::stderr().is_terminal())),
            bar: OnceCell::new(),
        }
    }

    /// Writes one piece to standard output.
    pub fn print(
        &self,
        write: impl FnOnce(&mut dyn WriteColor) -> io::Result<()>,
    ) -> io::Result<()> {
        self.write(&self.out, write)
    }

    /// Writes one piece to standard error. If that fails there is nowhere left to say so.
    pub fn eprint(&self, write: impl FnOnce(&mut dyn WriteColor) -> io::Result<()>) {
        let _ = self.write(&self.err, write);
    }

    pub fn error(&self, message: &Message) {
        self.eprint(|out| report::write_message(out, Severity::Error, message));
    }

    fn write(
        &self,
        to: &BufferWriter,
        write: impl FnOnce(&mut dyn WriteColor) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut buffer = to.buffer();
        write(&mut buffer)?;
        match self.bar.get() {
            Some(bar) if !buffer.is_empty() => bar.suspend(|| to.print(&buffer)),
            _ => to.print(&buffer),
        }
    }

    /// Shows the bar, if standard error is a terminal.
    pub fn progress(&self, done: usize, total: usize, elapsed: Duration) {
        let bar = self.bar.get_or_init(|| {
            let style =
                ProgressStyle::with_template("{spinner} [{bar:30}] {pos}/{len} files, {elapsed}");
            let style = style.expect("the template is valid").progress_chars("=> ");
            ProgressBar::new(total as u64).with_style(style).with_elapsed(elapsed)
        });
        bar.set_position(done as u64);
        bar.tick();
    }

    pub fn end_progress(&self) {
        if let Some(bar) = self.bar.get() {
            bar.finish_and_clear();
        }
    }
}
