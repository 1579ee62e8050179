//! The commands that print something about racefree or its settings, and check nothing.

use std::io::Write;

use clap::CommandFactory;
use clap_complete::Shell;

use super::args::{Cli, Settings};
use super::{Stop, print};
use crate::driver::options::print::to_toml;
use crate::driver::{self, BaselineChoice};
use crate::report::{Message, Status};
use crate::verdict::Kind;

pub(super) fn version() -> Result<Status, Stop> {
    print(&format!(
        "racefree {} (Z3 {})\n",
        env!("CARGO_PKG_VERSION"),
        crate::solver::smt::version()
    ))
}

pub(super) fn explain(kind: Option<Kind>) -> Result<Status, Stop> {
    print(&match kind {
        Some(kind) => format!("# {}\n\n{}", kind.title(), kind.explanation()),
        None => Kind::ALL.map(|kind| format!("{kind:20}{}\n", kind.title())).concat(),
    })
}

pub(super) fn completions(shell: Shell) -> Result<Status, Stop> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "racefree", &mut script);
    print(&String::from_utf8_lossy(&script))
}

/// One page, with the commands and the options of `verify`.
pub(super) fn man() -> Result<Status, Stop> {
    let whole = clap_mangen::Man::new(Cli::command())
        .source(concat!("racefree ", env!("CARGO_PKG_VERSION")));
    let mut verify =
        Cli::command().find_subcommand("verify").cloned().expect("verify is a command");
    verify.build();
    let verify = clap_mangen::Man::new(verify.name("racefree"));
    let mut page = Vec::new();
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    verify.render_synopsis_section(&mut page)?;
    writeln!(page, ".SH COMMANDS")?;
    for command in Cli::command().get_subcommands() {
        let about = command.get_about().unwrap_or_default();
        writeln!(page, ".TP\n\\fB{}\\fR\n{about}", command.get_name())?;
    }
    verify.render_options_section(&mut page)?;
    whole.render_extra_section(&mut page)?;
    print(&String::from_utf8_lossy(&page))
}

/// Prints each variant of the file, or of the kernel that `--kernel` names.
pub(super) fn settings(args: &Settings) -> Result<Status, Stop> {
    let mut project = super::project(&args.setup)?;
    let source = super::named_source(&mut project, &args.file)?;
    let opened = driver::open(&source, &args.setup.options)?;
    let plan = opened.plan.map_err(|error| Message::resolve(error, &opened.sources))?;
    // The baseline is named, and need not exist yet.
    let around = project.surroundings(&args.file, &args.gate.gate(BaselineChoice::Configured))?;
    let mut text = format!(
        "# configuration: {}\n",
        around.config.map_or("none".into(), |it| it.path.display().to_string())
    );
    for (key, path) in
        [("baseline", around.baseline), ("compile-commands", around.compile_commands)]
    {
        let value = path.map(|path| toml::Value::from(path.display().to_string()));
        text.extend(value.map(|value| format!("{key} = {value}\n")));
    }
    text += &format!("fail-on = \"{}\"\n", around.fail_on.name());
    let mut variants = plan.file_variants();
    if let Some(kernel) = &plan.top.kernel {
        variants = variants.iter().flat_map(|file| plan.kernel_variants(file, kernel)).collect();
    } else if plan.sections.iter().any(|section| !section.kernels.is_empty()) {
        text += "# some kernels have settings of their own; name one with --kernel to see them\n";
    }
    for variant in variants {
        if let Some(name) = &variant.name {
            text += &format!("\n[[variant]]\nname = {}\n", toml::Value::from(name.as_str()));
        }
        text += &to_toml(&plan.in_force(&variant));
    }
    print(&text)
}
