//! `--boogie-file`: gives kernels the axioms of a Boogie file, which may mention their
//! uninterpreted functions.
//!
//! The Boogie front end reads the file beside an empty kernel that declares those functions. That
//! kernel's preconditions are the axioms.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use crate::base::deadline::Deadline;
use crate::base::settings::Input;
use crate::base::source::SourceMap;
use crate::front::{Failure, FrontEnd, Lowered, boogie};
use crate::ir::{Assumption, Function, FunctionId, Kernel, Op, Precondition, Role, Sort, Term};

const KERNEL_HEAD: &str = "procedure {:barrier} racefree$barrier();
type {:thread_id} racefree$Id = int;
procedure {:kernel} racefree$kernel(id: racefree$Id)";

/// The front end expands a function that an axiom defines. So each has a twin with this prefix,
/// which the kernel requires to be equal to it, and both stand for ours.
const TWIN: &str = "twin$";

pub(super) fn add(
    kernels: &mut [Lowered],
    sources: &mut SourceMap,
    input: &Input,
    deadline: &Deadline,
) -> Result<(), Failure> {
    if input.boogie_files.is_empty() {
        return Ok(());
    }
    let file = sources.add("<uninterpreted functions>", declarations(kernels).as_bytes());
    let input = Input { boogie_files: input.boogie_files.clone(), ..Input::default() };
    let holder =
        match boogie::Boogie.translate(file, sources, &input, deadline).map(|mut all| all.pop()) {
            Ok(Some(Lowered::Ready(holder))) => Ok(holder),
            Ok(Some(Lowered::Unsupported { reason, .. })) => Err(reason),
            // The file may well be valid for GPUVerify, which declares more than we do.
            Ok(Some(Lowered::Rejected { errors, .. }))
            | Err(Failure::Rejected(errors) | Failure::IllFormed(errors)) => {
                Err(errors.into_iter().next().map(|error| error.message).unwrap_or_default())
            }
            Ok(None) => return Err(Failure::NoKernel),
            Err(failure) => return Err(failure),
        };
    for lowered in kernels {
        let Lowered::Ready(kernel) = lowered else { continue };
        match &holder {
            Ok(holder) => Import {
                from: holder,
                functions: FxHashMap::default(),
                terms: FxHashMap::default(),
            }
            .run(kernel),
            Err(reason) => {
                let reason = format!("racefree cannot use --boogie-file: {reason}");
                *lowered =
                    Lowered::Unsupported { name: kernel.name.clone(), span: kernel.span, reason };
            }
        }
    }
    Ok(())
}

fn is_uninterpreted(function: &Function) -> bool {
    let is_name = function.name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    matches!(function.role, Role::Input { .. }) && !function.parameters.is_empty() && is_name
}

fn declarations(kernels: &[Lowered]) -> String {
    let ready = kernels.iter().filter_map(|lowered| {
        if let Lowered::Ready(kernel) = lowered { Some(kernel) } else { None }
    });
    let functions = ready
        .flat_map(|kernel| kernel.functions.iter())
        .filter(|(_, function)| is_uninterpreted(function));
    let by_name: IndexMap<&str, &Function> =
        functions.map(|(_, function)| (function.name.as_str(), function)).collect();
    let type_name = |&sort: &Sort| {
        if sort == Sort::Bool { "bool".into() } else { format!("bv{}", sort.width()) }
    };
    let (mut head, mut functions) = (KERNEL_HEAD.to_owned(), String::new());
    for (name, function) in by_name {
        let parameters = function.parameters.iter().enumerate();
        let (names, typed): (Vec<_>, Vec<_>) = parameters
            .map(|(at, sort)| (format!("x${at}"), format!("x${at}: {}", type_name(sort))))
            .unzip();
        let (names, typed, result) =
            (names.join(", "), typed.join(", "), type_name(&function.result));
        functions += &format!(
            "function {name}({typed}): {result};\nfunction {TWIN}{name}({typed}): {result};\n"
        );
        head +=
            &format!("\n  requires (forall {typed} :: {TWIN}{name}({names}) == {name}({names}));");
    }
    format!("{head}\n{{}}\n{functions}")
}

/// Copies one kernel's preconditions to another.
struct Import<'a> {
    from: &'a Kernel,
    functions: FxHashMap<FunctionId, FunctionId>,
    terms: FxHashMap<Term, Term>,
}

impl Import<'_> {
    fn run(mut self, to: &mut Kernel) {
        for precondition in &self.from.preconditions {
            let condition = self.term(precondition.condition, to);
            if !to.terms.is(condition, 1) {
                to.preconditions.push(Precondition { condition, origin: precondition.origin });
            }
        }
        to.assumptions.push(Assumption::BoogieFile);
    }

    fn function(&mut self, id: FunctionId, to: &mut Kernel) -> FunctionId {
        let function = &self.from.functions[id];
        let name = function.name.strip_prefix(TWIN).unwrap_or(&function.name);
        let is_it = |own: &Function| {
            (own.name.as_str(), &own.parameters, own.result)
                == (name, &function.parameters, function.result)
                && is_uninterpreted(own)
        };
        *self.functions.entry(id).or_insert_with(|| {
            let own = to.functions.iter().find(|(_, own)| is_it(own)).map(|(own, _)| own);
            own.unwrap_or_else(|| {
                to.functions.push(Function { name: name.to_owned(), ..function.clone() })
            })
        })
    }

    fn term(&mut self, term: Term, to: &mut Kernel) -> Term {
        let (pool, sort) = (&self.from.terms, self.from.terms.sort(term));
        if let Some(value) = pool.value(term) {
            return to.terms.constant(sort, value.clone());
        }
        if let Some(&known) = self.terms.get(&term) {
            return known;
        }
        let copy = || pool.operands(term).iter().map(|&operand| self.term(operand, to)).collect();
        let operands: Vec<Term> = stacker::maybe_grow(1 << 16, 1 << 20, copy);
        let op = if let Op::Apply(id) = pool.op(term) {
            Op::Apply(self.function(id, to))
        } else {
            pool.op(term)
        };
        *self.terms.entry(term).or_insert(to.terms.make(op, sort, &operands))
    }
}
