//! What a call that is not followed, or code that was cut, may do with what it is given.
//!
//! It may change every exposed object, which [`super::memory`] sees to. Beyond that:
//!
//! ```text
//! b = view(a);   view(&b, a);     b may point into the buffer of a
//! check(n);                       it may not return for some n, so no witness may choose n
//! configure(job);                 the fields of job are no longer up to the caller
//! ```
//!
//! Three things are taken on trust of code that is given no known buffer, and are listed. A function
//! whose parameters all lead to something `const` moves no pointer, what an allocator gives is
//! related to no other pointer, and no argument is left in a global pointer.

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::Site;
use super::escapes::{Receiver, Route};
use super::evaluate::{scalars, sort_of, tracked_size};
use super::library;
use super::lineage::{Makings, Use};
use super::memory::{Cell, Cells, MAX_BYTES, Object, Source, State, Value};
use super::tensors::Effect;
use super::walk::Walk;
use super::writes::Change;
use crate::front::llvm::parse::Type;
use crate::ir::{Sort, Term};

/// All that can be reached from one argument.
#[derive(Default)]
pub(super) struct Reach<'t> {
    pub objects: IndexSet<Object<'t>>,
    terms: IndexSet<Term>,
    /// The callee's declaration promises not to write there.
    is_const: bool,
}

/// Between which places unknown code may copy pointers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mixing {
    AmongArguments,
    AmongFields,
}

impl Mixing {
    pub fn when(may_copy_field: bool) -> Mixing {
        if may_copy_field { Mixing::AmongFields } else { Mixing::AmongArguments }
    }
}

/// A call of a `const` method that was not followed, and the pointer that it gave.
pub(super) struct Getter<'t> {
    method: &'t str,
    arguments: Vec<Value<'t>>,
    result: Term,
}

impl<'m, 't> Walk<'m, 't> {
    /// Runs a call that is not followed, and gives its result.
    pub fn unknown_call(
        &mut self,
        state: &mut State<'t>,
        callee: &Value<'t>,
        arguments: &[Value<'t>],
        result: &Type,
    ) -> Value<'t> {
        let name = if let Value::Function(name) = *callee { Some(name) } else { None };
        let mut given: Vec<Reach> = arguments.iter().map(|it| self.reach(state, it)).collect();
        let is_query = self.is_query(name, &given);
        given.iter_mut().for_each(|it| it.is_const = is_query);
        let receiver = match name.filter(|name| library::is_library(name)) {
            None => Some(Receiver::Code),
            Some(name) => library::keeps_pointers(name).then_some(Receiver::Memory),
        };
        if let Some(receiver) = receiver {
            self.world.escapes.unfollowed_calls += 1;
            for value in arguments {
                self.world.note_escape(state, value, Route { receiver, place: None });
            }
            self.note_escapes(state, &given, receiver);
        }
        for value in arguments.iter().chain([callee]) {
            self.world.escape(value);
        }
        let effect = self.effect_on_tensors(callee, arguments);
        self.world.tensors.are_kept = effect == Effect::None;
        if name.is_some_and(library::is_library) {
            self.world.forget_exposed_but_nulls(state);
        } else {
            self.world.forget_exposed(state);
            self.world.log.push(state, Change::AnyBuffer);
        }
        self.note_overwritten(state, &given);
        if name.is_none_or(|name| self.program.may_stop(name)) {
            self.restrict(state, &given);
        }
        // The standard library's templates and a copy of unknown length do move pointers.
        let moves_no_pointer = |name: &str| {
            library::is_library(name)
                && !name.starts_with("llvm.")
                && !self.module.function(name).is_some_and(|it| it.is_defined())
        };
        let value = if name.is_some_and(moves_no_pointer) {
            self.unknown(result)
        } else if self.is_allocation(name, arguments, result) && !self.has_known_buffer(&given) {
            self.world.lineage.trusts_unread_code = true;
            let buffer = self.world.made_from(Makings::default(), self.pointer_sort());
            self.world.lineage.from_pools.insert(buffer);
            Value::Bits(buffer)
        } else {
            let value = self.made_result(&given, result);
            // Code of this file that was too long to follow may also copy one field to another.
            let mixing = Mixing::when(name.is_some_and(|it| self.program.stores_pointers(it)));
            self.exchange_pointers(state, &given, name, mixing);
            if !name.is_some_and(library::is_library) && !is_query {
                self.leave_in_published(state, name, &given);
            }
            value
        };
        self.world.tensors.are_kept = false;
        if effect == Effect::Reshapes {
            self.world.tensors.change_all(&state.path);
        }
        if !name.is_some_and(library::is_library) && !result.is_pointer() {
            self.world.guesses.answers.extend(value.term());
        }
        let throws = self.may_throw(state);
        if name != Some("__cxa_throw") {
            self.world.guesses.exceptions.extend(throws);
        }
        match name.filter(|name| {
            (name.starts_with("_ZNK") || arguments.is_empty()) && result.is_pointer()
        }) {
            Some(method) => self.getter_result(method, arguments, value),
            None => value,
        }
    }

    /// Whether a function is declared to take only numbers and pointers to `const`, and is taken to
    /// move no pointer. That `const` is shallow, so it is not trusted with a buffer that is known.
    fn is_query(&mut self, callee: Option<&str>, given: &[Reach<'t>]) -> bool {
        let declared = callee.map_or(&[][..], |it| self.program.const_parameters(it));
        let is_query = declared.len() == given.len()
            && declared.contains(&true)
            && given.iter().zip(declared).all(|(own, &is_const)| is_const || own.objects.is_empty())
            && !self.has_known_buffer(given)
            // A `const` tensor can be given another's buffer.
            && !self.program.has_tensors;
        self.world.lineage.trusts_unread_code |= is_query;
        is_query
    }

    fn has_known_buffer(&self, given: &[Reach<'t>]) -> bool {
        let base = |&pointer: &Term| self.world.base(self.world.unfaded(pointer));
        let mut pointers = given.iter().flat_map(|it| &it.terms);
        pointers.any(|it| self.world.escapes.device_buffers.contains(&base(it)))
    }

    /// The program's own code may store its arguments in a global variable, or in a local one whose
    /// address is in a global one.
    fn leave_in_published(
        &mut self,
        state: &mut State<'t>,
        callee: Option<&str>,
        given: &[Reach<'t>],
    ) {
        let mut targets = self.world.lineage.published.clone();
        let globals = self.program.pointer_variables_open_to(callee);
        if targets.is_empty() && globals.is_empty() {
            return;
        }
        let makings = self.makings(given.iter());
        if makings.pointers.is_empty() {
            return;
        }
        if self.has_known_buffer(given) {
            targets.extend(globals.into_iter().map(Object::Global));
        } else {
            // Else any call with a pointer to host memory would make all global buffers overlap.
            self.world.lineage.trusts_unread_code |= !globals.is_empty();
        }
        if !targets.is_empty() {
            let made = self.world.made_from(makings, self.pointer_sort());
            for object in targets {
                self.world.leave_in(state, object, made, Use::Unknown);
            }
        }
    }

    /// Whether a call asks for a buffer of some size. A virtual method has no name here, so it goes
    /// by that of its caller.
    fn is_allocation(&self, callee: Option<&str>, arguments: &[Value<'t>], result: &Type) -> bool {
        let name = callee.or(self.stack.last().map(|it| it.function));
        let is_size = |it: &Value| it.term().is_some_and(|it| !self.world.may_be_pointer(it));
        result.is_pointer() && arguments.iter().any(is_size) && name.is_some_and(library::allocates)
    }

    /// All that some arguments are or lead to.
    pub fn terms_behind(&self, state: &State<'t>, arguments: &[Value<'t>]) -> Vec<Term> {
        arguments.iter().flat_map(|it| self.reach(state, it).terms).collect()
    }

    pub fn reach(&self, state: &State<'t>, argument: &Value<'t>) -> Reach<'t> {
        let (mut reach, mut pending) = (Reach::default(), vec![argument]);
        while let Some(value) = pending.pop() {
            let object = match *value {
                Value::Address { object: Object::Global(name), .. }
                    if self.program.is_constant(name) =>
                {
                    continue;
                }
                Value::Address { object, .. } => object,
                Value::Bits(term) if self.world.pool.value(term).is_none() => {
                    reach.terms.insert(term);
                    if !self.world.may_be_pointer(term) {
                        continue;
                    }
                    Object::Pointee(self.world.base(term))
                }
                Value::Either(ref choice) => {
                    pending.extend([&choice.then, &choice.otherwise]);
                    continue;
                }
                Value::Bits(_) | Value::Function(_) => continue,
            };
            if reach.objects.insert(object) {
                let cells = state.memory.get(&object).into_iter().flat_map(|it| it.values());
                pending.extend(cells.map(|cell| &cell.value));
            }
        }
        reach
    }

    /// A library that is given a launching function, as `std::thread` is, calls it with the other
    /// arguments. A buffer that is among them twice escapes twice, however far they are followed.
    pub fn note_bound(&mut self, state: &State<'t>, function: &str, arguments: &[Value<'t>]) {
        let launches =
            |it: &Value| matches!(it, Value::Function(it) if self.program.may_launch(it));
        if !arguments.iter().any(launches) || !library::keeps_pointers(function) {
            return;
        }
        let mut seen = Vec::new();
        for argument in arguments {
            for term in self.reach(state, argument).terms {
                let (value, base) = (Value::Bits(term), self.world.base(self.world.unfaded(term)));
                let route = Route { receiver: Receiver::Memory, place: None };
                if seen.contains(&base) {
                    self.world.note_escape(state, &value, route);
                    self.world.note_escape(state, &value, route);
                }
                seen.push(base);
            }
        }
    }

    pub fn has_pointer_type(&self, object: Object<'t>) -> bool {
        match object {
            Object::Global(name) => {
                self.module.global(name).is_some_and(|it| it.ty.holds_pointer())
            }
            _ => self.world.types.get(&object).is_none_or(Type::holds_pointer),
        }
    }

    /// The runtime may copy one variable to another.
    pub fn copy_unseen(&mut self, state: &mut State<'t>, to: &Value<'t>, from: &Value<'t>) {
        let Some((object, _)) = self.world.locate(to) else { return };
        let given = self.reach(state, from);
        let makings = self.makings([&given].into_iter());
        if self.has_pointer_type(object) && !makings.pointers.is_empty() {
            let made = self.world.made_from(makings, self.pointer_sort());
            self.world.leave_in(state, object, made, Use::Store);
        }
    }

    /// A plain variable is read afresh by each call. Any other place holds its pointer once,
    /// however often it is shown.
    pub fn note_escapes(&mut self, state: &State<'t>, given: &[Reach<'t>], receiver: Receiver) {
        for &object in given.iter().flat_map(|it| &it.objects) {
            let is_plain = self.world.types.get(&object).is_some_and(Type::is_pointer);
            for (&offset, cell) in state.memory.get(&object).into_iter().flat_map(|it| it.iter()) {
                let is_once = !is_plain && receiver != Receiver::LostLaunch;
                let place = is_once.then(|| (self.world.ancestor(object), offset));
                self.world.note_escape(state, &cell.value, Route { receiver, place });
            }
        }
    }

    /// The unknowns that decide whether code is called, on the way to a launch, which may not return.
    pub fn deciding_stops(&mut self, Site { path, stops, .. }: &Site) -> Vec<Term> {
        // The calls of a large function share most of their paths.
        let on_path: FxHashSet<Term> = path.iter().copied().collect();
        let denied: FxHashSet<Term> = path.iter().map(|&it| self.world.pool.not(it)).collect();
        let mut deciding = FxHashSet::default();
        for stop in &self.stops[..*stops] {
            let own = &stop[stop.iter().zip(path).take_while(|(a, b)| a == b).count()..];
            if !own.iter().any(|it| denied.contains(it)) {
                deciding.extend(own.iter().filter(|it| !on_path.contains(it)));
            }
        }
        self.world.unknowns_in(deciding)
    }

    pub fn note_overwritten(&mut self, state: &State<'t>, given: &[Reach<'t>]) {
        for &object in given.iter().filter(|it| !it.is_const).flat_map(|it| &it.objects) {
            self.world.note_handed(object);
        }
        for &object in given.iter().flat_map(|it| &it.objects) {
            self.world.note_overwritten(object);
            self.world.note_assigned(state, object);
            let start = match object {
                Object::Pointee(pointer) => Value::Bits(pointer),
                _ => object.at(0),
            };
            self.world.log_unknown_write(state, &start);
        }
    }

    pub fn restrict(&mut self, state: &State<'t>, given: &[Reach<'t>]) {
        if self.stops.last() != Some(&state.path) {
            self.stops.push(state.path.clone());
        }
        let mut terms: Vec<Term> = given.iter().flat_map(|it| &it.terms).copied().collect();
        terms.extend(self.doubt_tensors(&terms, &state.path));
        self.restricted.extend(self.world.unknowns_in(terms));
    }

    /// The pointers that some arguments lead to, and the objects that may hold unseen ones.
    pub fn makings<'a>(&mut self, given: impl Iterator<Item = &'a Reach<'t>>) -> Makings<'t>
    where
        't: 'a,
    {
        let mut makings = Makings::default();
        for Reach { objects, terms, .. } in given {
            makings.pointers.extend(terms.iter().filter(|&&it| self.world.may_be_pointer(it)));
            for &object in objects {
                makings.pointers.extend(self.world.stored_anywhere_in(object));
                if matches!(object, Object::Global(_)) {
                    makings.pointers.insert(self.world.owned_by(object, self.pointer_sort()));
                }
                if !matches!(object, Object::Local(..)) {
                    makings.holders.push(object);
                }
            }
        }
        makings
    }

    /// Each pointer in it may be made from any of the arguments.
    fn made_result(&mut self, given: &[Reach<'t>], ty: &Type) -> Value<'t> {
        let mut fields = scalars(ty);
        fields.retain(|(_, field)| field.is_pointer());
        if fields.is_empty() || ty.size() > MAX_BYTES {
            return self.unknown(ty);
        }
        let mut makings = self.makings(given.iter());
        for &object in given.iter().flat_map(|it| &it.objects) {
            // A structure may own a buffer that no field of it has shown.
            let is_number = matches!(self.world.types.get(&object), Some(Type::Int(_)));
            if !is_number && matches!(object, Object::Local(..)) {
                makings.pointers.insert(self.world.owned_by(object, self.pointer_sort()));
                makings.holders.push(object);
            }
        }
        let mut cells = Cells::new();
        for (offset, field) in fields {
            let value = Value::Bits(self.world.made_from(makings.clone(), sort_of(field)));
            cells.extend(tracked_size(field).map(|size| (offset, Cell { size, value })));
        }
        Value::Bits(self.world.concatenate(&cells, ty.size(), ""))
    }

    /// What one argument leads to may have been given a pointer that is made from the others.
    pub fn exchange_pointers(
        &mut self,
        state: &mut State<'t>,
        given: &[Reach<'t>],
        callee: Option<&'t str>,
        mixing: Mixing,
    ) {
        let mixes = mixing == Mixing::AmongFields;
        let others =
            |at| given.iter().enumerate().filter(move |it| mixes || it.0 != at).map(|it| it.1);
        let all: Vec<Makings> = (0..given.len()).map(|at| self.makings(others(at))).collect();
        let sort = self.pointer_sort();
        let by = if mixes || callee.is_some_and(library::fills_arrays) {
            Use::Store
        } else {
            Use::Unknown
        };
        for (own, mut makings) in given.iter().zip(all).filter(|it| !it.0.is_const) {
            // A container's pointers to its own storage do not end up among its elements.
            if callee.is_some_and(library::is_library) {
                let ancestor = |object| self.world.ancestor(object);
                let storage: Vec<Object> = own.objects.iter().map(|&it| ancestor(it)).collect();
                let is_other = |object| !storage.contains(&ancestor(object));
                makings.pointers.retain(|&it| is_other(Object::Pointee(self.world.base(it))));
                makings.holders.retain(|&it| is_other(it));
            }
            let has_none = makings.pointers.is_empty() && makings.holders.is_empty();
            if own.objects.is_empty() || (has_none && !mixes) {
                continue;
            }
            let made = self.world.made_from(makings, sort);
            for &object in &own.objects {
                self.world.leave_in(state, object, made, by);
            }
        }
    }

    pub fn pointer_sort(&self) -> Sort {
        Sort::Bv(self.module.pointer_bits(0))
    }

    /// A `const` method, or a function with no arguments, most likely gives the pointer that it gave before.
    fn getter_result(
        &mut self,
        method: &'t str,
        arguments: &[Value<'t>],
        value: Value<'t>,
    ) -> Value<'t> {
        let Some(result) = value.term() else { return value };
        let is_same = |it: &&Getter| it.method == method && it.arguments == arguments;
        if let Some(again) =
            self.getters.iter().find(is_same).and_then(|it| self.world.fade(it.result))
        {
            self.world.lineage.unobserved.remove(&again);
            return Value::Bits(again);
        }
        self.world.lineage.pointers.insert(result);
        self.getters.push(Getter { method, arguments: arguments.to_vec(), result });
        value
    }

    /// Notes that unknown code, which has had its effect on the state, may throw an exception.
    /// Gives the condition under which it does, if exceptions are followed here.
    pub fn may_throw(&mut self, state: &mut State<'t>) -> Option<Term> {
        let thrown = self.thrown.last_mut()?;
        let throws = self.world.unknown(Sort::Bool, "exception", Source::Input);
        let mut unwinding = state.clone();
        unwinding.path.push(throws);
        thrown.push(unwinding);
        state.path.push(self.world.pool.not(throws));
        Some(throws)
    }
}
