//! Turns a private array that is only ever indexed by constants into a variable for each cell.
//!
//! Bugle keeps every struct, and every local whose address is taken, in such an array.

use indexmap::IndexMap;
use smallvec::SmallVec;

use crate::ir::{
    Action, Kernel, ObjectId, Op, Place, Space, Statement, Table, Term, VarId, Variable,
};

/// The most cells of one array that become variables. Forgetting the array takes a statement for
/// each.
const MAX_CELLS: usize = 256;

type Cells = IndexMap<SmallVec<[Term; 1]>, VarId>;

pub(super) fn promote(kernel: &mut Kernel) {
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
}

/// The variables for the cells of each object. An object that has none stays as it is.
fn declare_cells(kernel: &mut Kernel) -> Table<ObjectId, Cells> {
    let mut indices = kernel.objects.map(|object| (object.space == Space::Private).then(Vec::new));
    if indices.iter().all(|(_, list)| list.is_none()) {
        return kernel.objects.map(|_| Cells::new());
    }
    kernel.terms.walk(
        kernel.preconditions.iter().map(|precondition| precondition.condition),
        |term| {
            if let Op::Initial(object) = kernel.terms.op(term) {
                indices[object] = None;
            }
            true
        },
    );
    for statement in kernel.blocks.iter().flat_map(|(_, block)| &block.statements) {
        match &statement.action {
            Action::Load { place, .. } | Action::Store { place, .. } => {
                match &mut indices[place.object] {
                    Some(list) if list.contains(&place.index) => {}
                    Some(list) if list.len() < MAX_CELLS && is_fixed_cell(kernel, place) => {
                        list.push(place.index.clone())
                    }
                    other => *other = None,
                }
            }
            Action::Clobber { .. } => {}
            action => action.accesses().into_iter().for_each(|(object, _)| indices[object] = None),
        }
    }
    let mut declare = |object: ObjectId, index: &SmallVec<[Term; 1]>| {
        let subscripts: String = index
            .iter()
            .filter_map(|&at| kernel.terms.value(at))
            .map(|at| format!("[{at}]"))
            .collect();
        let object = &kernel.objects[object];
        let variable = Variable {
            name: Some(format!("{}{subscripts}", object.name)),
            sort: object.sort.flatten().1,
        };
        (index.clone(), kernel.variables.push(variable))
    };
    indices
        .iter()
        .map(|(object, list)| list.iter().flatten().map(|index| declare(object, index)).collect())
        .collect()
}

/// Whether a place is one cell, always the same, and inside its object.
fn is_fixed_cell(kernel: &Kernel, place: &Place) -> bool {
    let object = &kernel.objects[place.object];
    let inside = |&at: &Term| {
        kernel.terms.value(at).is_some_and(|at| object.length.as_ref().is_none_or(|end| at < end))
    };
    place.index.len() == object.sort.flatten().0.len() && place.index.iter().all(inside)
}
