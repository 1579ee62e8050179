//! Assignments and `havoc`.

use rustc_hash::FxHashSet;

use super::Dialect;
use super::expressions::{MemoryPath, Reading, place};
use super::lowering::{Fresh, Lower, Lowering, unsupported};
use super::symbols::Binding;
use crate::base::source::Span;
use crate::boogie_ast::{ExprId, ExprKind};
use crate::ir::{Action, Check, ObjectId, Op, Place, Sort, Space, Term, VarId};

/// One part of a parallel assignment, evaluated but not yet carried out.
struct Assignment {
    target: VarId,
    value: Term,
}

/// The same, to memory.
struct Store {
    span: Span,
    place: Place,
    value: Term,
}

impl Lowering<'_, '_> {
    pub fn assignment(&mut self, span: Span, targets: &[ExprId], values: &[ExprId]) -> Lower<()> {
        // `x := A[i]` is one load, with no temporary.
        if let (&[target], &[value]) = (targets, values)
            && let Some(variable) = self.unit.as_variable(target)
            && let Some(MemoryPath { object, indices }) = self.memory_path(value)?
        {
            match self.binding(variable)? {
                Binding::Variable(target) => {
                    let index = self.evaluate_all(&indices, Reading::Access)?;
                    let ghost = self.depends_on_other(&index);
                    self.emit(
                        self.program[value].span,
                        Action::Load { target, place: place(object, &index), ghost },
                    );
                    return Ok(());
                }
                Binding::Object(copy)
                    if self.unit.dialect == Dialect::Bugle && self.is_shared_array(copy) =>
                {
                    return unsupported(span, "a snapshot of a whole array is not modelled");
                }
                _ => {}
            }
        }
        let values = self.evaluate_all(values, Reading::Access)?;
        self.write(span, targets, &values)
    }

    fn is_shared_array(&self, object: ObjectId) -> bool {
        let object = &self.ir.objects[object];
        object.space != Space::Private && matches!(object.sort, Sort::Map(_))
    }

    /// Assigns to all the targets at once.
    pub fn write(&mut self, span: Span, targets: &[ExprId], values: &[Term]) -> Lower<()> {
        let (mut stores, mut assignments) = (Vec::new(), Vec::new());
        for (&target, &value) in targets.iter().zip(values) {
            match self.memory_path(target)? {
                Some(MemoryPath { object, indices }) => {
                    let index = self.evaluate_all(&indices, Reading::Access)?;
                    let span = self.program[target].span;
                    stores.push(Store { span, place: place(object, &index), value });
                }
                None => self.add_assignment(target, value, &mut assignments)?,
            }
        }
        for Store { span, place, value } in stores {
            self.store(span, place, value);
        }
        self.assign_together(span, assignments);
        Ok(())
    }

    /// For a variable `m`, `m[i] := v` is `m := m[i := v]`.
    fn add_assignment(
        &mut self,
        mut target: ExprId,
        mut value: Term,
        list: &mut Vec<Assignment>,
    ) -> Lower<()> {
        while let ExprKind::Select(map, indices) = &self.program[target].kind {
            let old = self.evaluate(*map, Reading::Access)?;
            let index = self.evaluate_all(indices, Reading::Access)?;
            value = self.updated(old, &index, value);
            target = *map;
        }
        match self.symbols.bound(self.unit.checked.var(target)) {
            Some(Binding::Variable(target)) => list.push(Assignment { target, value }),
            Some(Binding::Pointer { base, offset }) => {
                let [base_bits, offset_bits] =
                    [base, offset].map(|part| self.ir.variables[part].sort.width());
                let low = self.ir.terms.extract(value, 0, offset_bits);
                let high = self.ir.terms.extract(value, offset_bits, base_bits);
                list.push(Assignment { target: offset, value: low });
                list.push(Assignment { target: base, value: high });
            }
            _ => {
                return unsupported(
                    self.program[target].span,
                    "an assignment to this is not modelled",
                );
            }
        }
        Ok(())
    }

    /// A value that mentions an earlier target is kept in a temporary first.
    fn assign_together(&mut self, span: Span, mut assignments: Vec<Assignment>) {
        if assignments.len() > 1 {
            let mut earlier = FxHashSet::default();
            for Assignment { target, value } in &mut assignments {
                let is_earlier = |op| matches!(op, Op::Var(id) if earlier.contains(&id));
                if self.ir.terms.mentions(*value, is_earlier) {
                    let kept = self.ir.temporary(self.ir.terms.sort(*value));
                    self.emit(span, Action::Assign { target: kept, value: *value });
                    *value = self.ir.read(kept);
                }
                earlier.insert(*target);
            }
        }
        for Assignment { target, value } in assignments {
            self.emit(span, Action::Assign { target, value });
        }
    }

    fn store(&mut self, span: Span, place: Place, value: Term) {
        if self.check_writable(span, place.object) {
            self.emit(span, Action::Store { place, value });
        }
    }

    /// Whether an object may be written. If not, a thread that gets here fails.
    pub fn check_writable(&mut self, span: Span, object: ObjectId) -> bool {
        let read_only = self.symbols.read_only.contains(&object);
        if read_only {
            let message = format!("write to the constant array `{}`", self.ir.objects[object].name);
            let condition = self.ir.terms.bool(false);
            self.emit(span, Action::Assert { condition, check: Check::InvalidAccess, message });
        }
        !read_only
    }

    pub fn havoc(&mut self, span: Span, targets: &[ExprId]) -> Lower<()> {
        for &target in targets {
            match self.binding(self.unit.checked.var(target))? {
                Binding::Object(object) if self.ir.objects[object].space != Space::Private => {
                    let value = self.fresh(span, self.ir.objects[object].sort, Fresh::Arbitrary);
                    self.store(self.program[target].span, place(object, &[]), value);
                }
                binding => self.forget(span, binding, Fresh::Arbitrary),
            }
        }
        for &target in targets {
            self.assume_where(self.unit.checked.var(target))?;
        }
        Ok(())
    }

    /// Gives private storage arbitrary contents.
    pub fn forget(&mut self, span: Span, binding: Binding, fresh: Fresh) {
        match binding {
            Binding::Variable(target) => self.havoc_variable(span, target, fresh),
            Binding::Pointer { base, offset } => {
                self.havoc_variable(span, base, fresh);
                self.havoc_variable(span, offset, fresh);
            }
            Binding::Object(object) => self.emit(span, Action::Clobber { object }),
            Binding::Value(_) => {}
        }
    }
}
