//! Statements as Boogie, with a log call before each access to shared memory.

use indexmap::IndexSet;
use smallvec::SmallVec;

use super::graph::barrier_at;
use super::{Printer, Role, Scratch, TooLong, check_length, one_line, position};
use crate::base::source::Span;
use crate::ir::{
    Action, Barrier, GroupCopy, Kernel, Mode, ObjectId, Op, Place, Point, Scope, Sort, Space,
    Statement, Term, Update, VarId, Variable,
};
use crate::transform::intervals::Piece;

/// Lines of a procedure's body, and what the procedure must declare for them.
#[derive(Default)]
pub(super) struct Code {
    pub text: String,
    pub modifies: IndexSet<String>,
    pub locals: IndexSet<String>,
}

impl Code {
    pub fn line(&mut self, line: &str) {
        self.text.extend(["  ", line, "\n"]);
    }

    pub fn append(&mut self, more: &Code) {
        self.text += &more.text;
        self.modifies.extend(more.modifies.iter().cloned());
        self.locals.extend(more.locals.iter().cloned());
    }
}

/// An access for the log.
#[derive(Clone, Copy)]
struct Access {
    mode: Mode,
    /// The attribute that says what kind it is, with a blank after it, or nothing.
    mark: &'static str,
    span: Span,
}

impl Printer<'_> {
    /// A piece's statements, with neither its barrier nor its exit.
    pub(super) fn piece(&mut self, piece: Piece) -> Result<Code, TooLong> {
        let mut code = Code::default();
        let before = piece.first.index.checked_sub(1).map(|index| Point { index, ..piece.first });
        if let Some(count) = before.and_then(|point| barrier_at(&self.kernel, point)?.count) {
            self.havoc(count.target, &mut code);
        }
        let statements = &self.kernel.blocks[piece.first.block].statements;
        let end = piece.barrier.map_or(statements.len() as u32, |barrier| barrier.index);
        for index in piece.first.index..end {
            self.statement(
                &self.kernel.statement(Point { index, ..piece.first }).clone(),
                &mut code,
            );
            check_length(&code.text)?;
        }
        Ok(code)
    }

    fn statement(&mut self, statement: &Statement, code: &mut Code) {
        let access = |mode, mark| Access { mode, mark, span: statement.span };
        match &statement.action {
            Action::Assign { target, value } => {
                let value = self.term(*value);
                self.assign(*target, &value, code);
            }
            Action::Havoc { target, .. } => self.havoc(*target, code),
            Action::Load { target, place, ghost } => {
                if !ghost {
                    self.log(place, access(Mode::Read, ""), code);
                }
                self.load(*target, place, code);
            }
            Action::Store { place, value } => {
                self.log(place, access(Mode::Write, ""), code);
                self.store(place, *value, code);
            }
            Action::Atomic { target, place, update, .. } => {
                let mode = if matches!(update, Update::Keep) { Mode::Read } else { Mode::Write };
                self.log(place, access(mode, "{:atomic} "), code);
                self.atomic(*target, place, update, code);
            }
            Action::Clobber { object } => {
                self.log(&self.whole(*object), access(Mode::Write, "{:unknown_code} "), code);
                self.clobber(*object, code);
            }
            Action::Copy(copy) => self.copy(copy, access(Mode::Read, "{:group_copy} "), code),
            Action::Wait { event } => {
                let event = self.term(*event);
                code.line(&format!(
                    "call {{:event {event}}} {}();",
                    self.prelude.marker("WAIT_FOR_COPIES", "")
                ));
            }
            Action::Barrier(barrier) => {
                let attributes = self.barrier_attributes(barrier);
                code.line(&format!(
                    "call {attributes}{}();",
                    self.prelude.marker("WARP_BARRIER", "")
                ));
                if let Some(count) = barrier.count {
                    self.havoc(count.target, code);
                }
            }
            Action::Transfer(transfer) => {
                for (extent, mode) in transfer.extents() {
                    let first = Place { index: [extent.start].into(), ..self.whole(extent.object) };
                    self.log(&first, access(mode, "{:asynchronous} "), code);
                }
                if let Some(extent) = transfer.target {
                    self.clobber(extent.object, code);
                }
            }
            Action::Collective(_) => self.marked("WARP_OPERATION", statement, code),
            Action::Counting(_) => self.marked("COUNTING_BARRIER", statement, code),
            Action::ProxyFence(_) => self.marked("PROXY_FENCE", statement, code),
            Action::Commit(_) => self.marked("COMMIT_TRANSFERS", statement, code),
            Action::Drain(_) => self.marked("WAIT_FOR_TRANSFERS", statement, code),
            Action::MaybeBarrier | Action::MayEndLoads => {
                code.line(&format!("call {}();", self.prelude.marker("MAYBE_BARRIER", "")));
            }
            Action::Fence(_) => code.line(&format!("call {}();", self.prelude.marker("FENCE", ""))),
            Action::Assume { condition, precondition } => {
                let mark = if *precondition { "{:precondition} " } else { "" };
                code.line(&format!("assume {mark}{};", self.term(*condition)));
            }
            Action::Assert { condition, .. } => {
                code.line(&format!("assert {};", self.term(*condition)))
            }
            Action::Unsupported { message } => {
                code.line(&format!("assert {{:unsupported}} false;  // {}", one_line(message)));
            }
        }
    }

    /// A call that only names what the statement does. Its result is unknown.
    fn marked(&mut self, name: &'static str, statement: &Statement, code: &mut Code) {
        code.line(&format!("call {}();", self.prelude.marker(name, "")));
        if let Some(target) = statement.action.target() {
            self.havoc(target, code);
        }
    }

    /// Says how a barrier differs from one for the whole group and all memory.
    pub(super) fn barrier_attributes(&mut self, barrier: &Barrier) -> String {
        let mut text = String::from(if barrier.scope == Scope::Grid { "{:grid} " } else { "" });
        let flags =
            [("orders_shared", barrier.orders_shared), ("orders_global", barrier.orders_global)];
        let flags: Vec<_> =
            flags.into_iter().filter(|&(_, flag)| !self.kernel.terms.is(flag, 1)).collect();
        let votes = barrier.count.map(|count| ("counts", count.vote));
        for (name, value) in
            flags.into_iter().chain(barrier.mask.map(|mask| ("mask", mask))).chain(votes)
        {
            text += &format!("{{:{name} {}}} ", self.term(value));
        }
        text
    }

    fn assign(&mut self, target: VarId, value: &str, code: &mut Code) {
        let name = self.variable_name(target);
        if self.is_scratch(target) {
            return code.line(&format!("{name} := {value};"));
        }
        code.line(&format!("{name}[{}] := {value};", self.tid));
        code.modifies.insert(name);
    }

    /// A local of the procedure.
    fn scratch(&mut self, role: Role, sort: Sort, code: &mut Code) -> VarId {
        let variables = &mut self.kernel.variables;
        let add = || variables.push(Variable { name: Some(role.name().into()), sort });
        let variable = *self.scratch.entry(Scratch { role, sort }).or_insert_with(add);
        code.locals.insert(format!(
            "{}: {}",
            self.variable_name(variable),
            self.prelude.sort(sort)
        ));
        variable
    }

    /// An arbitrary value.
    fn choose(&mut self, role: Role, sort: Sort, code: &mut Code) -> Term {
        let variable = self.scratch(role, sort, code);
        code.line(&format!("havoc {};", self.variable_name(variable)));
        self.kernel.read(variable)
    }

    fn havoc(&mut self, target: VarId, code: &mut Code) {
        let value = self.choose(Role::AnyValue, self.kernel.variables[target].sort, code);
        let value = self.term(value);
        self.assign(target, &value, code);
    }

    fn whole(&self, object: ObjectId) -> Place {
        Place { object, index: SmallVec::new(), size: self.kernel.objects[object].stride }
    }

    fn clobber(&mut self, object: ObjectId, code: &mut Code) {
        let contents = self.choose(Role::AnyValue, self.kernel.objects[object].sort, code);
        self.store(&self.whole(object), contents, code);
    }

    /// The indices of each cell of a place, lowest address first.
    fn cells(&mut self, place: &Place) -> Vec<Vec<Term>> {
        let stride = self.kernel.objects[place.object].stride;
        let Some((&last, outer)) = place.index.split_last() else { return vec![Vec::new()] };
        let offsets = (stride..place.size).step_by(stride as usize);
        let further =
            offsets.map(|offset| [outer, &[self.kernel.terms.offset(last, offset)]].concat());
        std::iter::once(place.index.to_vec()).chain(further).collect()
    }

    fn cell(&mut self, object: ObjectId, indices: &[Term]) -> String {
        let contents = self.contents(object, &self.tid.clone());
        indices.iter().fold(contents, |text, &index| format!("{text}[{}]", self.term(index)))
    }

    fn load(&mut self, target: VarId, place: &Place, code: &mut Code) {
        let Kernel { variables, objects, .. } = &mut self.kernel;
        variables[target]
            .name
            .get_or_insert_with(|| format!("{}_value", objects[place.object].name));
        let cells: Vec<String> =
            self.cells(place).iter().rev().map(|cell| self.cell(place.object, cell)).collect();
        self.assign(target, &cells.join(" ++ "), code);
    }

    fn store(&mut self, place: &Place, value: Term, code: &mut Code) {
        let cells = self.cells(place);
        let width = self.kernel.terms.sort(value).width() / cells.len() as u32;
        for (number, cell) in (0..).zip(&cells) {
            let part = if cells.len() == 1 {
                value
            } else {
                self.kernel.terms.extract(value, number * width, width)
            };
            code.line(&format!("{} := {};", self.cell(place.object, cell), self.term(part)));
        }
        code.modifies.insert(self.object_name(place.object));
    }

    /// The target is assigned last, since the index and an addend may mention its earlier value.
    fn atomic(&mut self, target: VarId, place: &Place, update: &Update, code: &mut Code) {
        let holder = self.scratch(Role::Found, self.kernel.variables[target].sort, code);
        self.load(holder, place, code);
        let (found, as_target) = (self.kernel.read(holder), self.kernel.read(target));
        let new = match *update {
            Update::Keep => None,
            Update::Add(amount) => Some(self.kernel.terms.binary(Op::Add, found, amount)),
            Update::Set(value) => Some(
                self.kernel
                    .terms
                    .substitute(value, &mut [(as_target, found)].into_iter().collect()),
            ),
        };
        if let Some(value) = new {
            self.store(place, value, code);
        }
        let found = self.term(found);
        self.assign(target, &found, code);
    }

    /// Any thread may move any element, so each logs an arbitrary one.
    fn copy(&mut self, copy: &GroupCopy, access: Access, code: &mut Code) {
        let sort = self.kernel.terms.sort(copy.count);
        let element = self.choose(Role::Element, sort, code);
        let terms = &mut self.kernel.terms;
        let zero = terms.constant(sort, 0);
        let (above, below) =
            (terms.at_most(Op::Less, zero, element), terms.less(element, copy.count));
        let inside = terms.and(above, below);
        code.line(&format!("if ({}) {{", self.term(inside)));
        for (first, step, mode) in
            [(&copy.from, copy.from_step, Mode::Read), (&copy.to, copy.to_step, Mode::Write)]
        {
            let distance = self.kernel.terms.binary(Op::Mul, element, step);
            let index =
                smallvec::smallvec![self.kernel.terms.binary(Op::Add, first.index[0], distance)];
            let mut inner = Code::default();
            self.log(&Place { index, ..first.clone() }, Access { mode, ..access }, &mut inner);
            inner.text.lines().for_each(|line| code.line(line));
        }
        code.line("}");
        self.clobber(copy.to.object, code);
        let sort = self.kernel.variables[copy.handle].sort;
        let (fresh, terms) = (self.choose(Role::AnyValue, sort, code), &mut self.kernel.terms);
        let none = terms.constant(sort, 0);
        let is_new = terms.eq(copy.event, none);
        let handle = terms.ite(is_new, fresh, copy.event);
        let handle = self.term(handle);
        self.assign(copy.handle, &handle, code);
    }

    /// Logs each cell of a place. An index that the place leaves open is arbitrary, and one that
    /// the object lacks is 0.
    fn log(&mut self, place: &Place, access: Access, code: &mut Code) {
        let object = &self.kernel.objects[place.object];
        if object.space == Space::Private {
            return;
        }
        let sorts = object.sort.indices();
        let roles = &[Role::AnyZ, Role::AnyY, Role::AnyX][3 - sorts.len()..];
        let mut open = Vec::new();
        for (&sort, &role) in sorts.iter().zip(roles).skip(place.index.len()) {
            open.push(self.choose(role, sort, code));
        }
        let unused =
            sorts.last().copied().filter(|sort| matches!(sort, Sort::Bv(_))).unwrap_or(Sort::Int);
        let padding = vec![self.kernel.terms.constant(unused, 0); 3 - sorts.len()];
        let base = self.base_name(place.object);
        let at = position(access.span, &self.kernel, self.sources);
        for cell in self.cells(place) {
            let indices = [&padding[..], &cell, &open].concat();
            let indices = [indices[0], indices[1], indices[2]];
            let log =
                self.prelude.log(access.mode, indices.map(|index| self.kernel.terms.sort(index)));
            let [z, y, x] = indices.map(|index| self.term(index));
            code.line(&format!(
                "call {}{log}({base}, {z}, {y}, {x}, {});  // {at}",
                access.mark, self.tid
            ));
        }
    }
}
