//! The options that choose among a file's kernels, or add to one: `--kernel`, `--kernel-args` and
//! `--requires`.

use rustc_hash::FxHashMap;

use super::{Dialect, syntax};
use crate::base::settings::Input;
use crate::base::source::{Diagnostic, SourceMap};
use crate::boogie_ast::{self, ProcedureId, Program};
use crate::front::Failure;

/// Whether the user means this procedure, by its name in the source or in Boogie.
pub(super) fn is_named(program: &Program, dialect: Dialect, id: ProcedureId, wanted: &str) -> bool {
    let declared = &program[program[id].name.symbol];
    [syntax::procedure_name(program, dialect, id), declared, declared.trim_start_matches('$')]
        .contains(&wanted)
}

pub(super) fn select(program: &Program, dialect: Dialect, input: &Input) -> Vec<ProcedureId> {
    let is_wanted = |&id: &ProcedureId| {
        let named = |name: &str| is_named(program, dialect, id, name);
        let mut with_arguments = input.kernel_args.iter().map(|(name, _)| name.as_str());
        input.kernel.as_deref().is_none_or(named)
            && (input.kernel_args.is_empty() || with_arguments.any(named))
    };
    syntax::procedures_marked(program, "kernel").filter(is_wanted).collect()
}

/// Why [`select`] found no kernel.
pub(super) fn nothing_selected(program: &Program, dialect: Dialect, input: &Input) -> Failure {
    let kernels = syntax::procedures_marked(program, "kernel");
    let present: Vec<&str> =
        kernels.map(|id| syntax::procedure_name(program, dialect, id)).collect();
    if present.is_empty() {
        return Failure::NoKernel;
    }
    let wanted = input.kernel.iter().chain(input.kernel_args.iter().map(|(name, _)| name));
    let wanted: Vec<String> = wanted.map(|name| format!("`{name}`")).collect();
    let error = Diagnostic::new(format!(
        "the options ask for kernel {}, and select none here",
        wanted.join(" and ")
    ));
    Failure::NoSuchKernel(error.help(format!("the file's kernels are: {}", present.join(", "))))
}

/// Declares each `--requires` condition, for each kernel, as the contract of a new procedure with
/// the kernel's parameters. Those are followed by a second list in which Bugle's `$n` is called
/// `n`.
pub(super) fn add_requires(
    program: &mut Program,
    sources: &mut SourceMap,
    kernels: &[ProcedureId],
    input: &Input,
) -> Result<FxHashMap<ProcedureId, Vec<ProcedureId>>, Vec<Diagnostic>> {
    let mut added: FxHashMap<ProcedureId, Vec<ProcedureId>> = FxHashMap::default();
    for &kernel in kernels {
        for condition in &input.requires {
            let (id, declarations) =
                (ProcedureId(program.procedures.len() as u32), program.decls.len());
            let parameters = parameter_list(program, sources, kernel);
            let text =
                format!("procedure requires#{}({parameters}); requires\n{condition}\n;\n", id.0);
            let file = sources.add("--requires", text.as_bytes());
            boogie_ast::parse_into(program, file, &text)?;
            let carrier = &program[id];
            let clauses = carrier.requires.len() + carrier.ensures.len() + carrier.modifies.len();
            if program.decls.len() != declarations + 1 || clauses != 1 {
                return Err(vec![Diagnostic::new(format!(
                    "--requires takes one expression, not `{condition}`"
                ))]);
            }
            added.entry(kernel).or_default().push(id);
        }
    }
    Ok(added)
}

fn parameter_list(program: &Program, sources: &SourceMap, kernel: ProcedureId) -> String {
    let parameters = || program[kernel].parameters.iter().map(|&id| &program[id]);
    let names: Vec<&str> = parameters().map(|parameter| &program[parameter.name.symbol]).collect();
    // The backslash lets a name be a keyword.
    let aliases = names.iter().enumerate().map(|(index, name)| match name.strip_prefix('$') {
        Some(plain)
            if plain.starts_with(|c: char| c.is_ascii_alphabetic()) && !names.contains(&plain) =>
        {
            format!("\\{plain}")
        }
        _ => format!("alias#{index}"),
    });
    let written = parameters().map(|parameter| sources.text(parameter.name.span).to_owned());
    let types =
        parameters().chain(parameters()).map(|parameter| sources.text(program[parameter.ty].span));
    written
        .chain(aliases)
        .zip(types)
        .map(|(name, ty)| format!("{name}: {ty}"))
        .collect::<Vec<_>>()
        .join(", ")
}
