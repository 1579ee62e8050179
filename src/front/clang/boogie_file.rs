//! `--boogie-file`: gives kernels the axioms of a Boogie file, which may mention their
//! uninterpreted functions.
//!
//! The Boogie front end reads the file beside an empty kernel that declares those functions. That
//! kernel's preconditions are the axioms.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use crate::base::deadline::Deadline;
use crate::base::settings::Input;
use crate::base::source::{Diagnostic, SourceMap};
use crate::front::{Failure, FrontEnd, Lowered, boogie};
use crate::ir::{Assumption, Function, FunctionId, Kernel, Op, Precondition, Role, Sort, Term};

const KERNEL_HEAD: &str = "procedure {:barrier} racefree$barrier();
type {:thread_id} racefree$Id = int;
procedure {:kernel} racefree$kernel(id: racefree$Id)";

/// The Boogie text of the empty kernel, and of the functions of the kernels.
struct Declarations {
    text: String,
    /// The front end expands a function that an axiom defines. So each has a twin, which the empty
    /// kernel requires to be equal to it. This gives the function that each twin stands for.
    originals: FxHashMap<String, String>,
}

pub(super) fn add_axioms(
    kernels: &mut [Lowered],
    sources: &mut SourceMap,
    input: &Input,
    deadline: &Deadline,
) -> Result<(), Failure> {
    if input.boogie_files.is_empty() {
        return Ok(());
    }
    let Declarations { text, originals } = declarations(kernels);
    let file = sources.add("<uninterpreted functions>", text.as_bytes());
    let input = Input { boogie_files: input.boogie_files.clone(), ..Input::default() };
    let holder = match boogie::Boogie.translate(file, sources, &input, deadline) {
        Ok(mut results) => match results.pop().ok_or(Failure::NoKernel)? {
            Lowered::Ready(holder) => Ok(holder),
            Lowered::Launched { .. } => return Err(Failure::NoKernel),
            Lowered::Unsupported { reason, .. } => Err(reason),
            Lowered::Rejected { errors, .. } => Err(first_message(errors)),
        },
        // The file may well be valid for GPUVerify, which declares more than we do.
        Err(Failure::Rejected(errors) | Failure::IllFormed(errors)) => Err(first_message(errors)),
        Err(failure) => return Err(failure),
    };
    for lowered in kernels {
        let Lowered::Ready(kernel) = lowered else { continue };
        match &holder {
            Ok(holder) => Import::new(holder, &originals).run(kernel),
            Err(reason) => {
                let reason = format!("racefree cannot use --boogie-file: {reason}");
                *lowered =
                    Lowered::Unsupported { name: kernel.name.clone(), span: kernel.span, reason };
            }
        }
    }
    Ok(())
}

fn first_message(errors: Vec<Diagnostic>) -> String {
    errors.into_iter().next().map(|error| error.message).unwrap_or_default()
}

/// Whether a Boogie file may speak of it.
fn is_uninterpreted(function: &Function) -> bool {
    let is_name = function.name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    matches!(function.role, Role::Input { .. }) && !function.parameters.is_empty() && is_name
}

fn type_name(sort: Sort) -> String {
    if sort == Sort::Bool { "bool".to_owned() } else { format!("bv{}", sort.width()) }
}

fn declarations(kernels: &[Lowered]) -> Declarations {
    let mut by_name: IndexMap<&str, &Function> = IndexMap::new();
    for lowered in kernels {
        let Lowered::Ready(kernel) = lowered else { continue };
        for (_, function) in kernel.functions.iter().filter(|(_, it)| is_uninterpreted(it)) {
            by_name.insert(&function.name, function);
        }
    }
    let (mut head, mut functions) = (KERNEL_HEAD.to_owned(), String::new());
    let mut originals = FxHashMap::default();
    for (name, function) in by_name {
        let twin = format!("twin${name}");
        let (mut names, mut typed) = (Vec::new(), Vec::new());
        for (at, &sort) in function.parameters.iter().enumerate() {
            names.push(format!("x${at}"));
            typed.push(format!("x${at}: {}", type_name(sort)));
        }
        let (names, typed) = (names.join(", "), typed.join(", "));
        let result = type_name(function.result);
        functions += &format!("function {name}({typed}): {result};\n");
        functions += &format!("function {twin}({typed}): {result};\n");
        head += &format!("\n  requires (forall {typed} :: {twin}({names}) == {name}({names}));");
        originals.insert(twin, name.to_owned());
    }
    Declarations { text: format!("{head}\n{{}}\n{functions}"), originals }
}

/// Copies one kernel's preconditions to another.
struct Import<'a> {
    from: &'a Kernel,
    originals: &'a FxHashMap<String, String>,
    functions: FxHashMap<FunctionId, FunctionId>,
    terms: FxHashMap<Term, Term>,
}

impl<'a> Import<'a> {
    fn new(from: &'a Kernel, originals: &'a FxHashMap<String, String>) -> Self {
        Import { from, originals, functions: FxHashMap::default(), terms: FxHashMap::default() }
    }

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
        let name = self.originals.get(&function.name).unwrap_or(&function.name).as_str();
        let is_it = |own: &Function| {
            is_uninterpreted(own)
                && own.name == name
                && own.parameters == function.parameters
                && own.result == function.result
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
        let op = match pool.op(term) {
            Op::Apply(id) => Op::Apply(self.function(id, to)),
            op => op,
        };
        *self.terms.entry(term).or_insert(to.terms.make(op, sort, &operands))
    }
}
