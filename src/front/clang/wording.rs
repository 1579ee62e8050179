//! What a report says of the code that was not read.

use super::files::Files;
use super::invoke::{ErrorKind, Side};
use super::recovery::{Cause, CompileError, Loss, Losses, Lost, Recovery};
use super::unit::Unit;
use crate::base::source::{Diagnostic, SourceMap, Span};
use crate::base::text::listed;
use crate::front::llvm::Language;
use crate::front::{Failure, Lowered};
use crate::ir::Assumption;

/// The most errors that a rejected file or kernel shows.
const MAX_ERRORS: usize = 20;

/// The most files that are named for the headers that are missing.
const MAX_RIVALS: usize = 4;

pub(super) const UNREAD_LAUNCH: &str =
    "host code that could not be read may launch this kernel, so it is checked for any launch";

fn shown(errors: &[CompileError]) -> Vec<Diagnostic> {
    errors.iter().take(MAX_ERRORS).map(|error| error.diagnostic.clone()).collect()
}

pub(super) fn rejected_file(errors: &[CompileError]) -> Failure {
    Failure::Rejected(shown(errors))
}

pub(super) fn crash(start_of_file: Span) -> Failure {
    let message = "clang crashed on this file, which may be past a limit";
    Failure::Rejected(vec![Diagnostic::at(start_of_file, message)])
}

/// What every kernel of a unit rests on, since it was not read.
pub(super) fn disclosures(losses: &Losses, device: &Recovery, files: &Files) -> Vec<Assumption> {
    let mut found = Vec::new();
    let (headers, declarations) = (losses.missing_headers(), losses.declarations());
    for name in &files.not_local {
        if let Some(file) = files.found(name) {
            let path = files.sources.file(file).path.display().to_string();
            found.push(Assumption::FoundHeader { name: name.clone(), path });
        }
    }
    if !headers.is_empty() {
        found.push(Assumption::MissingHeaders(headers));
        let macros = device.undefined_macros(files);
        if !macros.is_empty() {
            found.push(Assumption::UndefinedMacros(macros));
        }
    }
    if !declarations.is_empty() {
        found.push(Assumption::LostDeclarations(declarations));
    }
    found
}

/// Why no kernel of a unit is checked, if it asks something that the real compiler may answer otherwise.
pub(super) fn refusal(unit: &Unit, device: &Recovery) -> Option<String> {
    if unit.language == Language::OpenCl {
        let name = ["FP_ILOGB0", "FP_ILOGBNAN"].into_iter().find(|name| unit.mentions(name))?;
        return Some(format!("the value of `{name}` is up to the device"));
    }
    let pairs = ["half2", "__half2", "nv_bfloat162", "__nv_bfloat162"];
    if unit.asks_if_trivial()
        && let Some(pair) = pairs.into_iter().find(|name| unit.mentions(name))
    {
        return Some(format!(
            "the code asks whether a type is trivial, which racefree's `{pair}` is and the real \
             one is not"
        ));
    }
    let function = device.tested_built_in(&unit.files)?;
    Some(format!(
        "a template asks which types `{function}` takes, and racefree's model of it takes more \
         than the real one"
    ))
}

/// The result for the instances of a template that only lost code uses.
pub(super) fn lost_instances(template: &str, span: Span) -> Lowered {
    let reason = "code that could not be read may use further instances of this template";
    Lowered::Unsupported { name: template.to_owned(), span, reason: reason.to_owned() }
}

/// The result for an instance that the user names, and clang does not take.
pub(super) fn refused_instance(instance: &str, error: &str, span: Span) -> Lowered {
    let reason = format!("this entry of --instances does not compile: {error}");
    Lowered::Unsupported { name: instance.to_owned(), span, reason }
}

/// The result for a kernel that the preprocessor leaves out, as it does all others.
pub(super) fn hidden_kernel(losses: &Losses, name: &str, span: Span) -> Lowered {
    let headers = listed(losses.missing_headers());
    let reason = format!(
        "the preprocessor leaves this kernel out, perhaps for want of a header that was not found \
         ({headers}); give its folder with -I"
    );
    Lowered::Unsupported { name: name.to_owned(), span, reason }
}

/// The result for a kernel that has no code at all.
pub(super) fn lost_kernel(
    unit: &Unit,
    losses: &Losses,
    loss: &Loss,
    name: &str,
    span: Span,
) -> Lowered {
    match (&loss.what, &loss.why) {
        (_, Cause::NotInstantiated) => uninstantiated(losses, name, span),
        (Lost::PossibleKernel { .. }, Cause::NotFound) => {
            let reason = format!(
                "this may make a kernel, but the macro `{name}` has no definition; give it with -D, or its header with --prelude"
            );
            Lowered::Unsupported { name: name.to_owned(), span, reason }
        }
        (Lost::PossibleKernel { .. }, _) => {
            let reason = "this may be a kernel, but a macro before its name has no definition";
            Lowered::Unsupported { name: name.to_owned(), span, reason: reason.to_owned() }
        }
        _ => refused_kernel(unit, losses, name, loss.errors()),
    }
}

/// The result for a kernel that does not compile. With a header missing, it may well be valid.
pub(super) fn refused_kernel(
    unit: &Unit,
    losses: &Losses,
    name: &str,
    errors: &[CompileError],
) -> Lowered {
    let name = name.to_owned();
    if let Some(error) = errors.iter().find(|error| error.kind.is_undeclared_name())
        && let Some(span) = error.span()
        && let Some(lack) = lacking_headers(losses)
    {
        let message = &error.diagnostic.message;
        let reason = format!("{message}: the kernel may need a header that {lack}");
        return Lowered::Unsupported { name, span, reason };
    }
    // A declaration that lacks a name spoils its uses, with errors of any kind.
    let mut cut = losses
        .on(Side::Device)
        .filter(|loss| loss.what == Lost::Declaration || loss.what == Lost::HostDeclaration);
    if cut.any(|loss| loss.errors().iter().any(|error| error.kind.is_undeclared_name()))
        && let Some(error) = errors.iter().find(|error| error.kind == ErrorKind::Mismatch)
        && let Some(span) = error.span()
        && let Some(lack) = lacking_headers(losses)
    {
        let message = &error.diagnostic.message;
        let reason = format!("{message}: a declaration may need a header that {lack}");
        return Lowered::Unsupported { name, span, reason };
    }
    if unit.has_torch()
        && let Some(error) = errors
            .first()
            .filter(|it| it.kind.is_undeclared_name() || it.kind == ErrorKind::Mismatch)
        && let Some(span) = error.span()
    {
        let message = &error.diagnostic.message;
        let reason =
            format!("{message}: racefree's model of PyTorch may lack what the kernel needs");
        return Lowered::Unsupported { name, span, reason };
    }
    if errors.first().is_some_and(|error| error.kind.may_be_valid())
        && let Some(span) = errors[0].span()
    {
        let message = &errors[0].diagnostic.message;
        let reason =
            format!("{message}: if your compiler accepts this, racefree has no model of it");
        return Lowered::Unsupported { name, span, reason };
    }
    let is_exposed = |error: &&CompileError| error.kind == ErrorKind::Exposed;
    let lacks_a_name = errors.iter().any(|error| error.kind.is_undeclared_name());
    if let Some(error) =
        errors.iter().find(is_exposed).or(losses.namesake().filter(|_| lacks_a_name))
        && let Some(span) = errors.iter().find_map(CompileError::span)
    {
        return Lowered::Unsupported { name, span, reason: error.diagnostic.message.clone() };
    }
    Lowered::Rejected { name, errors: shown(errors) }
}

fn lacking_headers(losses: &Losses) -> Option<String> {
    let (missing, refused) = (listed(losses.missing_headers()), listed(losses.refused_headers()));
    if !missing.is_empty() {
        let rivals = losses.iter().flat_map(|loss| match &loss.why {
            Cause::Ambiguous(paths) => &paths[..],
            _ => &[],
        });
        let mut rivals: Vec<String> = rivals.map(|path| path.display().to_string()).collect();
        rivals.truncate(MAX_RIVALS);
        let hint = if rivals.is_empty() {
            String::new()
        } else {
            format!(": it may be {}", rivals.join(" or "))
        };
        Some(format!("was not found ({missing}); give its folder with -I{hint}"))
    } else if !refused.is_empty() {
        Some(format!("racefree cannot compile ({refused})"))
    } else {
        None
    }
}

fn uninstantiated(losses: &Losses, name: &str, span: Span) -> Lowered {
    let lost_use = losses.gap_that_names(name).and_then(|gap| gap.errors().first());
    let reason = match lost_use {
        Some(error) => format!(
            "the code that instantiates this template does not compile: {}",
            error.diagnostic.message
        ),
        None => {
            "nothing instantiates this template: launch it, or name an instance with --instances"
                .to_owned()
        }
    };
    Lowered::Unsupported { name: name.to_owned(), span, reason }
}

/// One line for the log.
pub(super) fn describe(loss: &Loss, sources: &SourceMap) -> String {
    let what = match &loss.what {
        Lost::Code { part, gap } => format!("code ({part:?}, gap {gap})"),
        Lost::HostType => "a type".to_owned(),
        Lost::HostDeclaration => "a declaration of the host".to_owned(),
        Lost::Declaration => "a declaration".to_owned(),
        Lost::Include { .. } => "an #include".to_owned(),
        Lost::Header { name } => format!("the header {name}"),
        Lost::Kernel { name } | Lost::PossibleKernel { name } => format!("the kernel {name}"),
        Lost::LibraryKernel { symbol } => format!("the library's kernel {symbol}"),
        Lost::HostCode => "the host code".to_owned(),
        Lost::AffectedCode => "host code that other losses bear on".to_owned(),
        Lost::Configuration => "the configuration of host code".to_owned(),
        Lost::Launches { symbol } => format!("some launches of {symbol}"),
    };
    let place = loss.span.map(|span| format!(" at {}", sources.place(span))).unwrap_or_default();
    let side = match loss.side {
        Side::Device => "device",
        Side::Host => "host",
    };
    let why = match &loss.why {
        Cause::Refused(errors) => errors.first().map_or("", |error| &error.diagnostic.message),
        Cause::BeyondRepair => "it does not compile",
        Cause::NotFound => "it was not found",
        Cause::Ambiguous(_) => "several files have its name",
        Cause::NotInstantiated => "nothing instantiates it",
        Cause::NotFollowed => "the calls that lead there were not followed",
        Cause::Skipped => "it was not asked for",
    };
    format!("{what}{place}, on the {side}'s side: {why}")
}
