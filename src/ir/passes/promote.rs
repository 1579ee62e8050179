//! Turns a private array that is only ever indexed by constants into a variable for each cell.
//!
//! ```text
//! store s[0] := tid                s[0] := tid
//! x := load s[1]          =>       x := s[1]
//! clobber s                        s[0] := guess;  s[1] := guess
//! ```
//!
//! No other thread sees a private object, so no race is lost. Different constants name different
//! cells, and a variable starts with an arbitrary value, as a cell does. An array stays in memory
//! if a precondition speaks of its first contents, or if an index is past its end, which a check of
//! bounds must still see.

use indexmap::IndexMap;
use smallvec::SmallVec;

use crate::ir::{
    Action, Kernel, ObjectId, Op, Place, Space, Statement, Table, Term, VarId, Variable, validate,
};

/// The most cells of one array that become variables. Forgetting the array takes a statement for
/// each.
const MAX_CELLS: usize = 256;

type Index = SmallVec<[Term; 1]>;
type Cells = IndexMap<Index, VarId>;

pub(crate) fn promote_private_arrays(kernel: &mut Kernel) {
    let cells = declare_cells(kernel);
    if cells.iter().all(|(_, cells)| cells.is_empty()) {
        return;
    }
    for block in kernel.blocks.ids() {
        for statement in std::mem::take(&mut kernel.blocks[block].statements) {
            let cell = |place: &Place| cells[place.object].get(&place.index).copied();
            let actions: SmallVec<[Action; 1]> = match statement.action {
                Action::Load { target, ref place, .. } if let Some(cell) = cell(place) => {
                    [Action::Assign { target, value: kernel.read(cell) }].into()
                }
                Action::Store { ref place, value } if let Some(target) = cell(place) => {
                    [Action::Assign { target, value }].into()
                }
                Action::Clobber { object } if !cells[object].is_empty() => cells[object]
                    .values()
                    .map(|&target| Action::Havoc { target, guess: true })
                    .collect(),
                other => [other].into(),
            };
            let placed = |action| Statement {
                action,
                span: statement.span,
                callers: statement.callers.clone(),
            };
            kernel.blocks[block].statements.extend(actions.into_iter().map(placed));
        }
    }
    validate::after("promote_private_arrays", kernel);
}

/// The variables for the cells of each object. An object that has none stays as it is.
fn declare_cells(kernel: &mut Kernel) -> Table<ObjectId, Cells> {
    let mut cells = kernel.objects.map(|_| Cells::new());
    for (id, indices) in fixed_indices(kernel).iter() {
        let object = &kernel.objects[id];
        let sort = object.sort.cell();
        for index in indices.iter().flatten() {
            let mut name = object.name.clone();
            for value in index.iter().filter_map(|&at| kernel.terms.value(at)) {
                name += &format!("[{value}]");
            }
            let variable = kernel.variables.push(Variable { name: Some(name), sort });
            cells[id].insert(index.clone(), variable);
        }
    }
    cells
}

/// For each object that can become variables, the indices at which it is used.
fn fixed_indices(kernel: &Kernel) -> Table<ObjectId, Option<Vec<Index>>> {
    let mut indices = kernel.objects.map(|object| (object.space == Space::Private).then(Vec::new));
    if indices.iter().all(|(_, list)| list.is_none()) {
        return indices;
    }
    let preconditions = kernel.preconditions.iter().map(|precondition| precondition.condition);
    kernel.terms.walk(preconditions, |term| {
        if let Op::Initial(object) = kernel.terms.op(term) {
            indices[object] = None;
        }
        true
    });
    for statement in kernel.blocks.iter().flat_map(|(_, block)| &block.statements) {
        match &statement.action {
            Action::Load { place, .. } | Action::Store { place, .. } => {
                let is_fixed = is_fixed_cell(kernel, place);
                match &mut indices[place.object] {
                    Some(list) if is_fixed && list.contains(&place.index) => {}
                    Some(list) if is_fixed && list.len() < MAX_CELLS => {
                        list.push(place.index.clone())
                    }
                    other => *other = None,
                }
            }
            Action::Clobber { .. } => {}
            action => {
                for (object, _) in action.accesses() {
                    indices[object] = None;
                }
            }
        }
    }
    indices
}

/// Whether a place is one cell, always the same, and inside its object.
fn is_fixed_cell(kernel: &Kernel, place: &Place) -> bool {
    let object = &kernel.objects[place.object];
    let inside = |&at: &Term| {
        kernel.terms.value(at).is_some_and(|at| object.length.as_ref().is_none_or(|end| at < end))
    };
    let dimensions = object.sort.indices();
    place.index.len() == dimensions.len()
        && place.size == object.stride
        && place.index.iter().all(inside)
}
