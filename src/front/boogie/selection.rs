//! The options that choose among a file's kernels, or add to one: `--kernel`, `--kernel-args` and
//! `--requires`.

use rustc_hash::FxHashMap;

use super::syntax::{self, Unit};
use super::{Dialect, bugle};
use crate::base::settings::Input;
use crate::base::source::{Diagnostic, SourceMap};
use crate::boogie_ast::{self, ProcedureId, Program, Type, VarId};
use crate::front::Failure;

/// Whether the user means this procedure, by its name in the source or in Boogie.
fn is_named(program: &Program, dialect: Dialect, id: ProcedureId, wanted: &str) -> bool {
    let declared = &program[program[id].name.symbol];
    [syntax::procedure_name(program, dialect, id), declared, bugle::without_sigil(declared)]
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

/// A parameter whose value `--kernel-args` gives.
pub(super) struct FixedArgument {
    pub parameter: VarId,
    pub bits: u128,
}

pub(super) fn fixed_arguments(
    unit: &Unit,
    id: ProcedureId,
    input: &Input,
) -> Result<Vec<FixedArgument>, Diagnostic> {
    let procedure = &unit.program[id];
    let is_this = |name: &str| is_named(&unit.program, unit.dialect, id, name);
    let Some((_, values)) = input.kernel_args.iter().rfind(|(name, _)| is_this(name)) else {
        return Ok(Vec::new());
    };
    let is_scalar = |&parameter: &VarId| {
        unit.dialect == Dialect::Bugle
            && !unit.declared_as(parameter, bugle::POINTER_TYPE)
            && !unit.declared_as(parameter, bugle::FUNCTION_POINTER_TYPE)
    };
    let scalars: Vec<VarId> = procedure.parameters.iter().copied().filter(is_scalar).collect();
    if values.len() > scalars.len() {
        let (given, wanted) = (values.len(), scalars.len());
        let message = format!("--kernel-args gives {given} values for {wanted} scalar arguments");
        return Err(Diagnostic::at(procedure.span, message));
    }
    let mut fixed = Vec::new();
    for (parameter, &value) in scalars.into_iter().zip(values) {
        let Some(bits) = value else { continue };
        let bits_needed = u128::BITS - bits.leading_zeros();
        let fits = match unit.checked.types[unit.checked.var_type(parameter)] {
            Type::Bool => bits_needed <= 1,
            Type::BitVector(width @ 1..) => bits_needed <= width,
            Type::Int => true,
            _ => false,
        };
        if !fits {
            let message =
                format!("the value {bits:#x} of --kernel-args does not fit this argument");
            return Err(Diagnostic::at(unit.program[parameter].span, message));
        }
        fixed.push(FixedArgument { parameter, bits });
    }
    Ok(fixed)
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
            let id = ProcedureId(program.procedures.len() as u32);
            let declarations = program.decls.len();
            let parameters = parameter_list(program, sources, kernel);
            let text =
                format!("procedure requires#{}({parameters}); requires\n{condition}\n;\n", id.0);
            let file = sources.add("--requires", text.as_bytes());
            boogie_ast::parse_into(program, file, &text)?;
            // A text such as `true; ensures false` parses too.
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

/// `$n: bv32, \n: bv32`, for a kernel with the one parameter `$n`.
fn parameter_list(program: &Program, sources: &SourceMap, kernel: ProcedureId) -> String {
    let parameters = || program[kernel].parameters.iter().map(|&id| &program[id]);
    let names: Vec<&str> = parameters().map(|parameter| &program[parameter.name.symbol]).collect();
    let is_usable = |plain: &&str| {
        plain.starts_with(|c: char| c.is_ascii_alphabetic()) && !names.contains(plain)
    };
    let (mut written, mut aliases) = (Vec::new(), Vec::new());
    for (index, parameter) in parameters().enumerate() {
        let ty = sources.text(program[parameter.ty].span);
        written.push(format!("{}: {ty}", sources.text(parameter.name.span)));
        aliases.push(match names[index].strip_prefix('$').filter(is_usable) {
            // The backslash lets a name be a keyword.
            Some(plain) => format!("\\{plain}: {ty}"),
            None => format!("alias#{index}: {ty}"),
        });
    }
    [written, aliases].concat().join(", ")
}
