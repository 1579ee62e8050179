//! The front end for CUDA and OpenCL C: runs clang, and lowers the LLVM IR that it prints.
//!
//! ```text
//! prelude + files --invoke--> LLVM IR of the device --kernels--> one kernel in our IR
//!        ^           |        LLVM IR of the host ----launches--------^
//!        |         errors
//!        +--recovery-+-------> Losses --wording--> assumptions, notes and refusals
//! ```
//!
//! - [`invoke`] finds and runs clang, and reads its messages into typed values.
//! - [`prelude`] declares what the toolkit's headers would.
//! - [`recovery`] cuts out what clang refuses. It alone guesses at the structure of C++ from text,
//!   and it records all that is not read in [`Losses`].
//! - [`unit`] repeats those three until the file compiles.
//! - [`kernels`] has each kernel lowered, and constrains its launch by the user's options or by
//!   what the host code does.

mod attempts;
mod boogie_file;
mod boxes;
mod files;
mod first_values;
mod instances;
mod invoke;
mod kernels;
mod locator;
mod missing;
mod overlaps;
mod pointer_variables;
mod prelude;
mod recovery;
mod search;
mod unit;
mod wording;

use std::cell::OnceCell;

use rustc_hash::FxHashSet;

use crate::base::deadline::Deadline;
use crate::base::settings::Input;
use crate::base::source::{FileId, SourceMap, Span};
use crate::base::text::template_name;
use crate::front::llvm::host::Launches;
use crate::front::llvm::lower::{self, Entry};
use crate::front::llvm::parse::Module;
use crate::front::llvm::{Language, names};
use crate::front::{Failure, Lowered};
use invoke::{Side, toolkit};
use kernels::{Host, Reader};
use locator::Locator;
use recovery::{Cause, Includers, Loss, Losses, Lost, Recovery};
use unit::{Compiled, Unit};

pub(crate) use invoke::{identity, possible_includes};
pub(crate) use missing::lacks;
pub(crate) use recovery::{Statements, includers_of_source, nearest_includer};

/// The most kernels whose time limits add up while a file is read.
const MAX_TIME_LIMITS: usize = 4;

/// The kernels of a file, which [`attempts`] says how to compile. Those in the `joined` files are
/// left out.
///
/// The text in `sources` is compiled, whatever is on the disk. Every file that it includes, other
/// than the system's headers, is added to `sources`. Those files, `input` and [`identity`] decide
/// the result.
pub(crate) fn lower(
    language: Language,
    file: FileId,
    joined: &[FileId],
    sources: &mut SourceMap,
    input: &Input,
    deadline: &Deadline,
) -> Result<Vec<Lowered>, Failure> {
    let mut results = attempts::best(language, file, joined, sources, input, deadline)?;
    boogie_file::add_axioms(&mut results, sources, input, deadline)?;
    Ok(results)
}

/// The kernels that the user asks for.
struct Selection<'a> {
    input: &'a Input,
    joined: &'a [FileId],
    /// The header whose kernels are meant, if it is compiled through another file.
    header: Option<FileId>,
    /// The words of that file, if it defines no kernel. Those that it names are then meant.
    launched: FxHashSet<String>,
}

impl Selection<'_> {
    fn holds(&self, name: &str, span: Span) -> bool {
        let Input { kernel, kernel_args, .. } = self.input;
        let has_arguments = kernel_args.iter().any(|(wanted, _)| names::matches(wanted, name));
        kernel.as_ref().is_none_or(|wanted| names::matches(wanted, name))
            && (kernel_args.is_empty() || has_arguments)
            && !self.joined.contains(&span.file)
            && (self.header.is_none_or(|header| span.file == header)
                || self.launched.contains(names::unqualified(name)))
    }
}

/// In the order of the text.
fn lower_unit(
    unit: &mut Unit,
    selection: &Selection,
    includers: Option<&Includers>,
    deadline: &Deadline,
    is_retry: bool,
) -> Result<Vec<Lowered>, Failure> {
    // An earlier attempt may have used the time of several kernels.
    let least = if is_retry { MAX_TIME_LIMITS } else { 1 };
    let (of_one, deadline) = (deadline, &deadline.for_kernels(least as u32));
    let recovery = Recovery::new(unit.language, &unit.files, unit.input);
    let device = unit.compile(Side::Device, recovery, deadline)?;
    let mut losses = device.recovery.losses().clone();
    let mut module = Module::read(&device.ir);
    module.mutable_members = device.recovery.mutable_members(&unit.files);
    let entries = own_kernels(unit, &module, &mut losses);

    // The time limit is for one kernel.
    let deadline = &of_one.for_kernels(entries.len().clamp(least, MAX_TIME_LIMITS) as u32);
    let names: Vec<String> = entries.iter().map(|it| names::demangle(it.function.name)).collect();
    let mut host_ir = None;
    if unit.may_launch(&names) {
        host_ir = compile_host(unit, &device, &mut losses, deadline)?;
    }
    let host_module = host_ir.as_ref().map(|host| Module::read(&host.ir));
    let mut host = None;
    if let (Some(compiled), Some(module)) = (&host_ir, &host_module) {
        let locator = Locator::new(&unit.files, &compiled.recovery, module);
        losses.extend(compiled.recovery.affected_host_code(&unit.files, &locator.functions()));
        let launches = read_launches(module, &compiled.recovery, unit, &mut losses, deadline)?;
        losses.extend(compiled.recovery.misread_instances(&unit.files, launches.launchers()));
        host = Some(Host { launches, locator });
    }

    losses.extend(launches_in_missing_headers(unit, &device, &entries, host.as_ref()));
    let unqualified: Vec<&str> = names.iter().map(|name| names::unqualified(name)).collect();
    let recovery = &host_ir.as_ref().unwrap_or(&device).recovery;
    if !losses.missing_headers().is_empty() || !losses.refused_headers().is_empty() {
        losses.extend(recovery.effects_of_unknown_macros(&unit.files, &unqualified));
    }
    if unit.may_launch_unnamed(recovery) || losses.holds_unread_node() {
        let words = unqualified.iter().map(|&name| name.to_owned()).collect();
        losses
            .push(Loss { words, ..Loss::new(Lost::AffectedCode, Side::Host, Cause::NotFollowed) });
    }
    if let Some(includers) = includers.filter(|it| !it.other_words.is_empty()) {
        losses.push(recovery.uses_by_other_files(&unit.files, &includers.other_words));
    }

    let locator = Locator::new(&unit.files, &device.recovery, &module);
    let mut spans = Vec::new();
    for (entry, name) in entries.iter().zip(&names) {
        spans.push(locator.definition(entry.function, name));
    }
    losses.extend(device.recovery.templates_without_code(&unit.files, &device.kernels, &spans));
    losses.extend(recovery::macros_taken_for_functions(&unit.files, &device.untyped));
    for loss in losses.iter() {
        tracing::debug!("not read: {}", wording::describe(loss, unit.files.sources));
    }

    let mut assumptions = unit.tested_target();
    assumptions.extend(device.platform.clone());
    assumptions.extend(wording::disclosures(&losses, &device.recovery, &unit.files));
    if host.is_some() {
        assumptions.extend(recovery.trusted_names(&unit.files));
    }
    let mut elsewhere = Vec::new();
    for symbol in host.iter().flat_map(|host| host.launches.named_kernels()) {
        if entries.iter().all(|entry| entry.function.name != symbol) {
            elsewhere.push(names::demangle(symbol));
        }
    }
    let (losses, stores) = (&losses, OnceCell::new());
    let refusal = wording::refusal(unit, &device.recovery);
    let reader =
        Reader { unit, device: locator, host, losses, assumptions, refusal, deadline, stores };
    let mut results = Vec::new();
    for ((entry, name), &span) in entries.iter().zip(&names).zip(&spans) {
        if selection.holds(name, span) {
            results.extend(reader.read(entry, name, span)?.into_iter().map(|it| (span, it)));
        }
    }
    let mut lost = lost_kernels(unit, losses, &names, &spans, &elsewhere);
    if entries.is_empty() && lost.is_empty() && !losses.missing_headers().is_empty() {
        for span in device.recovery.kernels_in_text(&unit.files) {
            let name = unit.files.sources.text(span);
            lost.push(LostKernel {
                name,
                span,
                result: wording::hidden_kernel(losses, name, span),
            });
        }
    }
    lost.retain(|it| selection.holds(it.name, it.span));
    results.extend(lost.into_iter().map(|it| (it.span, it.result)));
    if results.is_empty() {
        // Code that is too broken to show its kernels is not a file without any.
        let is_broken =
            entries.is_empty() && !device.first_errors.is_empty() && unit.may_hold_kernels(losses);
        return Err(if is_broken {
            wording::rejected_file(&device.first_errors)
        } else {
            Failure::NoKernel
        });
    }
    results.sort_by_key(|(span, _)| *span);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

/// A missing header of the program's own may launch any kernel that is declared before it. If host
/// code calls into one, it may also hold the launch of a kernel that has none elsewhere.
fn launches_in_missing_headers(
    unit: &Unit,
    device: &Compiled,
    kernels: &[Entry],
    host: Option<&Host>,
) -> Option<Loss> {
    let files = &unit.files;
    // A name with no folder may only start like a library's, as `cublas_launchers.h` does.
    let may_be_own = |name: &String| !name.contains('/') || recovery::is_own_header(files, name);
    let is_late = device.late_headers.iter().any(may_be_own);
    if !is_late && !device.recovery.may_call_missing_header(files) {
        return None;
    }
    let mut loss = Loss::new(Lost::AffectedCode, Side::Host, Cause::NotFound);
    for symbol in kernels.iter().map(|kernel| kernel.function.name) {
        if is_late || host.is_none_or(|host| host.launches.of(symbol).is_empty()) {
            loss.words.insert(names::unqualified(&names::demangle(symbol)).to_owned());
        }
    }
    Some(loss)
}

/// A kernel, or some instances of one, for which there is no code.
struct LostKernel<'a> {
    name: &'a str,
    span: Span,
    result: Lowered,
}

/// `names` and `spans` are those of the kernels that have code. The host also launches those
/// that are compiled `elsewhere`, as an `extern template` is.
fn lost_kernels<'a>(
    unit: &'a Unit,
    losses: &'a Losses,
    names: &'a [String],
    spans: &[Span],
    elsewhere: &[String],
) -> Vec<LostKernel<'a>> {
    let mut lost = Vec::new();
    for loss in losses.on(Side::Device) {
        if let (Some(name), Some(span)) = (loss.kernel_name(), loss.span) {
            lost.push(LostKernel {
                name,
                span,
                result: wording::lost_kernel(unit, losses, loss, name, span),
            });
        }
    }
    for (instance, &span) in names.iter().zip(spans) {
        let name = template_name(instance);
        if name != instance
            && !instances::are_named(unit.input, name)
            && (losses.may_hide_instance(names::unqualified(name))
                || elsewhere.iter().any(|it| template_name(it) == name))
            && lost.iter().all(|other| other.name != name)
            && !names.iter().any(|it| template_name(it) == name && recovery::is_for_lost_type(it))
        {
            lost.push(LostKernel { name, span, result: wording::lost_instances(name, span) });
        }
    }
    for (instance, error) in &unit.refused_instances {
        let span = unit.files.span_at(unit.files.main(), 0);
        let result = wording::refused_instance(instance, error, span);
        lost.push(LostKernel { name: instance, span, result });
    }
    lost
}

/// The kernels of a module, but for those of NVIDIA's libraries.
fn own_kernels<'m, 't>(
    unit: &Unit,
    module: &'m Module<'t>,
    losses: &mut Losses,
) -> Vec<Entry<'m, 't>> {
    let is_library = toolkit::holds(unit.files.path(unit.files.main()));
    let mut own = Vec::new();
    for entry in lower::kernels(module) {
        if is_library || !toolkit::defines(module, entry.function) {
            own.push(entry);
        } else {
            let what = Lost::LibraryKernel { symbol: entry.function.name.to_owned() };
            losses.push(Loss::new(what, Side::Device, Cause::Skipped));
        }
    }
    own
}

/// The host's side, unless no cuts make it compile. It starts from the device's cuts, and its own
/// do not bear on the device's side. A limit or a failure of the machine ends the whole file, so
/// that neither can change what is proved.
fn compile_host(
    unit: &mut Unit,
    device: &Compiled,
    losses: &mut Losses,
    deadline: &Deadline,
) -> Result<Option<Compiled>, Failure> {
    let mut recovery = device.recovery.clone();
    recovery.keep_callees(&unit.files);
    match unit.compile(Side::Host, recovery, deadline) {
        Ok(host) => {
            losses.extend(host.recovery.losses().on(Side::Host).cloned());
            Ok(Some(host))
        }
        Err(Failure::Rejected(_)) => {
            losses.push(Loss::new(Lost::HostCode, Side::Host, Cause::BeyondRepair));
            Ok(None)
        }
        Err(failure) => Err(failure),
    }
}

fn read_launches<'t>(
    host: &Module<'t>,
    recovery: &Recovery,
    unit: &Unit,
    losses: &mut Losses,
    deadline: &Deadline,
) -> Result<Launches<'t>, Failure> {
    let mut gaps = losses.gaps();
    for number in recovery.gaps_of_own_macros(&unit.files) {
        gaps.by_number.entry(number).and_modify(|gap| gap.may_name_any = true);
    }
    gaps.overloaded = recovery.may_be_overloaded(&unit.files);
    gaps.const_parameters = recovery.const_parameters(&unit.files);
    gaps.may_call_other_files = recovery.may_call_other_files(&unit.files);
    for loss in losses.iter() {
        if let (&Lost::Code { gap, .. }, Some(span)) = (&loss.what, loss.span) {
            gaps.texts.insert(gap, unit.files.sources.text(span));
        }
    }
    let launches = Launches::read(host, &gaps, deadline).map_err(|_| Failure::TimedOut)?;
    // A walk that time cut short looks like one that was not followed.
    deadline.check().map_err(|_| Failure::TimedOut)?;
    for kernel in launches.unfollowed() {
        let what = Lost::Launches { symbol: kernel.to_owned() };
        losses.push(Loss::new(what, Side::Host, Cause::NotFollowed));
    }
    Ok(launches)
}
