//! Checks that a kernel keeps the rules that the IR's types state.
//!
//! Later stages take those rules for granted. A store whose value is narrower than its place, for
//! example, would be cut into cells wrongly, and a proof might rest on that. So builds with debug
//! assertions, which include every test, check each kernel when it is built, after each pass, and
//! when its front end is done. Release builds check nothing.
//!
//! Two things are not checked. The graph may be irreducible, which [`Cfg`](super::cfg::Cfg) finds
//! out. And that an offset is a multiple of its object's stride is checked only for constants.

mod error;
mod statements;
mod terms;
#[cfg(test)]
mod tests;

use self::error::{Invalid, Location, Problem};
use self::terms::Mentions;
use super::{
    Division, Exit, FloatOp, Function, FunctionId, Id, Kernel, Object, Role, Sort, Table, Term,
    Threads,
};

/// With debug assertions on, panics if `stage` has left the kernel ill-formed.
#[track_caller]
pub(crate) fn after(stage: &str, kernel: &Kernel) {
    if cfg!(debug_assertions)
        && let Err(invalid) = validate(kernel)
    {
        panic!("the IR of `{}` is ill-formed after {stage}: {invalid}", kernel.name);
    }
}

/// The first rule that a kernel breaks. Terms that nothing mentions are not looked at.
fn validate(kernel: &Kernel) -> Result<(), Invalid> {
    let mut validator = Validator { kernel, checked: vec![None; kernel.terms.len()] };
    validator.declarations()?;
    for (index, precondition) in kernel.preconditions.iter().enumerate() {
        validator
            .precondition(precondition.condition)
            .map_err(at(Location::Precondition(index)))?;
    }
    find(&kernel.blocks, kernel.entry).map_err(at(Location::Entry))?;
    for (id, block) in kernel.blocks.iter() {
        for (point, statement) in kernel.statements(id) {
            validator.action(&statement.action).map_err(at(Location::Statement(point)))?;
        }
        validator.exit(block.exit).map_err(at(Location::Exit(id)))?;
    }
    Ok(())
}

type Checked<T = ()> = Result<T, Problem>;

struct Validator<'a> {
    kernel: &'a Kernel,
    /// By the term's number: what it mentions, once it is known to be well-formed.
    checked: Vec<Option<Mentions>>,
}

impl Validator<'_> {
    fn declarations(&self) -> Result<(), Invalid> {
        let kernel = self.kernel;
        let launch = self.launch().map_err(at(Location::Threads))?;
        for (id, function) in kernel.functions.iter() {
            let is_named = (function.role == Role::Launch) == launch.contains(&id);
            require(is_named, Problem::LaunchRole)
                .and_then(|()| signature(function))
                .map_err(at(Location::Function(id)))?;
        }
        for (id, variable) in kernel.variables.iter() {
            well_formed(variable.sort).map_err(at(Location::Variable(id)))?;
        }
        for (id, object) in kernel.objects.iter() {
            shape(object).map_err(at(Location::Object(id)))?;
        }
        Ok(())
    }

    /// The functions that [`Threads`] names.
    fn launch(&self) -> Checked<Vec<FunctionId>> {
        let functions = &self.kernel.functions;
        match &self.kernel.threads {
            Threads::Set { id } => {
                let is_map = matches!(find(functions, *id)?.result, Sort::Map(_));
                require(!is_map, Problem::LaunchSort)?;
                Ok(vec![*id])
            }
            Threads::Grid(grid) => {
                let all = [grid.local_id, grid.group_id, grid.group_size, grid.num_groups].concat();
                let sort = find(functions, grid.local_id[0])?.result;
                for (position, &id) in all.iter().enumerate() {
                    let fits = find(functions, id)?.result == sort && is_bit_vector(sort);
                    require(fits, Problem::LaunchSort)?;
                    require(!all[..position].contains(&id), Problem::LaunchRepeats)?;
                }
                Ok(all)
            }
        }
    }

    fn precondition(&mut self, condition: Term) -> Checked {
        require(!self.closed_term(condition)?.variable, Problem::VariableInPrecondition)?;
        self.has_sort(condition, Sort::Bool)
    }

    /// A term that a statement or a branch evaluates.
    fn operand(&mut self, term: Term) -> Checked {
        require(!self.closed_term(term)?.initial, Problem::InitialInCode)
    }

    fn exit(&mut self, exit: Exit) -> Checked {
        for next in exit.successors() {
            find(&self.kernel.blocks, next)?;
            require(next != self.kernel.entry, Problem::JumpToEntry)?;
        }
        if let Exit::Branch { condition, .. } = exit {
            self.operand(condition)?;
            self.has_sort(condition, Sort::Bool)?;
        }
        Ok(())
    }

    fn has_sort(&self, term: Term, expected: Sort) -> Checked {
        same_sort(self.kernel.terms.sort(term), expected)
    }
}

fn signature(function: &Function) -> Checked {
    let Function { parameters, result, role, .. } = function;
    parameters.iter().chain([result]).try_for_each(|&sort| well_formed(sort))?;
    let fits = match *role {
        Role::CountOnes => parameters.len() == 1,
        Role::Subgroups(part) => parameters.len() >= if part == Division::Rank { 3 } else { 2 },
        Role::Table(fact) => {
            let count = fact.property.operands();
            (count..=count + 1).contains(&parameters.len())
                && *result == Sort::Bool
                && fact.lengths.is_some() == (fact.property == super::Property::Disjoint)
        }
        Role::Launch | Role::Bound => parameters.is_empty(),
        Role::Float(op) => float_takes(op, parameters, *result),
        Role::Input { .. } | Role::Inexact => true,
    };
    require(fits, Problem::Signature)
}

fn float_takes(op: FloatOp, parameters: &[Sort], result: Sort) -> bool {
    use FloatOp::*;
    match (op, parameters) {
        (Add | Sub | Mul | Div | Min | Max, &[a @ Sort::Bv(_), b]) => a == b && a == result,
        (MulAdd, [Sort::Bv(_), _, _] | [Sort::Bv(_), _, _, _]) => {
            parameters.iter().all(|&sort| sort == result)
        }
        (Less | Equal | Unordered, &[a @ Sort::Bv(_), b]) => a == b && result == Sort::Bool,
        (Sqrt | Abs | Floor | Ceil, &[a @ Sort::Bv(_)]) => a == result,
        (FromSigned | FromUnsigned | ToSigned | ToUnsigned | Resize, [Sort::Bv(_)]) => {
            is_bit_vector(result)
        }
        _ => false,
    }
}

fn shape(object: &Object) -> Checked {
    well_formed(object.sort)?;
    let (indices, cell) = (object.sort.indices(), object.sort.cell());
    let counts_bytes =
        indices[..] == [Sort::Int] && Some(cell.width()) == object.stride.checked_mul(8);
    require(object.stride == 1 || (object.stride > 1 && counts_bytes), Problem::Stride)?;
    require(object.length.is_none() || indices.len() == 1, Problem::Length)
}

fn well_formed(sort: Sort) -> Checked {
    let (indices, cell) = (sort.indices(), sort.cell());
    require(cell != Sort::Bv(0) && !indices.contains(&Sort::Bv(0)), Problem::NoBits)
}

fn is_bit_vector(sort: Sort) -> bool {
    matches!(sort, Sort::Bv(_))
}

fn same_sort(found: Sort, expected: Sort) -> Checked {
    require(found == expected, Problem::WrongSort { found, expected })
}

fn find<I: Id + std::fmt::Debug, T>(table: &Table<I, T>, id: I) -> Checked<&T> {
    if id.index() < table.len() { Ok(&table[id]) } else { Err(Problem::undeclared(id)) }
}

fn require(holds: bool, problem: Problem) -> Checked {
    if holds { Ok(()) } else { Err(problem) }
}

fn at(location: Location) -> impl FnOnce(Problem) -> Invalid {
    move |problem| Invalid { location, problem }
}
