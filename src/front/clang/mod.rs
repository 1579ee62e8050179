//! The front end for CUDA and OpenCL C: runs clang, and lowers the LLVM IR that it prints.
//!
//! [`compile`] runs clang on the file after a [`prelude`], and has [`repair`] cut out what clang
//! refuses. [`kernels`] has each kernel lowered, and constrains its [`launch`] by the user's
//! options or by what [`host`] code does.

mod axioms;
mod command;
mod compile;
mod dependencies;
mod dialect;
mod edits;
mod files;
mod includer;
mod kernels;
mod messages;
mod outline;
mod prelude;
mod program;
pub(super) mod repair;
mod statements;
pub(super) mod tokens;
mod toolkit;

use crate::base::budget;
use crate::base::deadline::Deadline;
use crate::base::settings::Input;
use crate::base::source::{FileId, SourceMap, Span};
use crate::front::llvm::Language;
use crate::front::llvm::host::Launches;
use crate::front::llvm::parse::Module;
use crate::front::llvm::{lower, names};
use crate::front::{Failure, Lowered};
use command::Side;
use compile::Unit;
use kernels::{Host, Locator, Reader};

pub(crate) use dependencies::{identity, possible_includes};
pub(crate) use statements::Statements;

/// The kernels of a file. A header is compiled through a file nearby that includes it, if there is
/// one.
///
/// The text in `sources` is compiled, whatever is on the disk. Every file that it includes, other
/// than the system's headers, is added to `sources`. Those files, `input` and [`identity`] decide
/// the result.
pub(crate) fn lower(
    language: Language,
    file: FileId,
    sources: &mut SourceMap,
    input: &Input,
    deadline: &Deadline,
) -> Result<Vec<Lowered>, Failure> {
    let is_header = super::is_header(&sources.file(file).path);
    let includer = is_header.then(|| includer::find(file, sources, input)).flatten();
    let is_wanted = |name: &str, span: Span| {
        let has_arguments =
            input.kernel_args.iter().any(|(wanted, _)| names::matches(wanted, name));
        input.kernel.as_ref().is_none_or(|wanted| names::matches(wanted, name))
            && (input.kernel_args.is_empty() || has_arguments)
            && (includer.is_none() || span.file == file)
    };

    let mut unit = Unit::new(language, includer.unwrap_or(file), sources, input)?;
    let device_text = unit.compile(Side::Device, deadline)?;
    let device = Module::read(&device_text);
    let mut entries = lower::kernels(&device);
    if !toolkit::holds(unit.files.path(unit.files.main())) {
        entries.retain(|entry| !toolkit::defines(&device, entry.function));
    }
    let (has_host, host_deadline) = (
        !entries.is_empty() && unit.has_launches_to_read(),
        deadline.share(budget::HOST_CODE_SHARE),
    );
    let host_text = has_host.then(|| unit.compile_host(&host_deadline)).flatten();
    let host = host_text.as_ref().map(|(text, repairs)| (Module::read(text), repairs));
    let host = host.as_ref().and_then(|(module, repairs)| {
        let launches = Launches::read(module, repairs, &host_deadline)?;
        Some(Host { launches, locator: Locator::new(&unit, module) })
    });
    let host_is_late = has_host && host.is_none() && host_deadline.check().is_err();
    let reader = Reader { device: Locator::new(&unit, &device), host, host_is_late, deadline };

    let (mut results, mut with_code) = (Vec::new(), Vec::new());
    for entry in &entries {
        let name = names::demangle(entry.function.name);
        let span = reader.device.definition(entry.function, &name);
        with_code.push(span);
        if is_wanted(&name, span) {
            results
                .extend(reader.read(entry, &name, span)?.into_iter().map(|result| (span, result)));
        }
    }
    for (name, span, errors) in
        unit.repairs.lost_kernels.iter().filter(|lost| is_wanted(&lost.0, lost.1))
    {
        results.push((*span, kernels::refused(&unit, name.clone(), errors.clone())));
    }
    for (name, span) in
        kernels::without_code(&unit, &with_code).into_iter().filter(|it| is_wanted(&it.0, it.1))
    {
        results.push((span, kernels::uninstantiated(&unit, name, span)));
    }
    if results.is_empty() {
        // Code that is too broken to show its kernels is not a file without any.
        let is_broken =
            entries.is_empty() && !unit.first_errors.is_empty() && unit.may_hold_kernels();
        return Err(if is_broken { unit.rejection() } else { Failure::NoKernel });
    }
    results.sort_by_key(|(span, _)| *span);
    let mut results: Vec<Lowered> = results.into_iter().map(|(_, result)| result).collect();
    axioms::add(&mut results, unit.files.sources, input, deadline)?;
    Ok(results)
}
