//! The calls in host code: launches, gaps, functions that are followed, and unknown code.
//!
//! The limits here only trade precision for time. A call that is not followed is unknown code: its
//! arguments escape, and so does the callee, which makes a root of it if it may launch.

use super::evaluate::sort_of;
use super::library;
use super::memory::{Cell, Cells, FrameId, MAX_BYTES, Object, Offset, Source, State, Value};
use super::program::LAUNCH;
use super::runtime::Extent;
use super::sites::LaunchCall;
use super::tensor_maps::{ENCODE, fits_encoder};
use super::tensors::{TensorCall, is_short_for_tensors};
use super::walk::{Frame, Returned, Walk};
use crate::front::llvm::gaps::GAP;
use crate::front::llvm::parse::{
    self as llvm, Body, Call, Label, NodeId, Passing, Type, base_name,
};
use crate::ir::{Sort, Term};

/// Past this many instructions in one walk, no more calls are followed.
const MAX_STEPS: usize = 400_000;
const MAX_DEPTH: usize = 40;

/// A function that launches nothing is followed only if it is this short, and this near to one that
/// does.
const MAX_HELPER_INSTRUCTIONS: usize = 200;
const MAX_HELPER_DEPTH: usize = 5;

/// One that allocates device memory, takes a tensor or reads an input may be longer, since its
/// buffers or its numbers would otherwise be in doubt.
const MAX_ALLOCATOR_INSTRUCTIONS: usize = 2000;

pub(super) const MAX_ARGUMENTS: u64 = 1024;

/// What the prelude's runtime functions call. It writes through its arguments, and keeps none.
const RUNTIME: &str = "__racefree_runtime";

/// The same for a plain copy or fill, whose extent comes first.
const WRITE: &str = "__racefree_write";

/// The prelude's name for storing a new buffer through a pointer.
const ALLOCATE: &str = "__racefree_allocate";

/// The prelude's name for storing some bytes that depend on the machine.
const INPUT: &str = "__racefree_input";

/// The functions of the C and C++ libraries that give a new buffer.
const ALLOCATORS: &str = "malloc calloc aligned_alloc _Znwm _Znam";

/// Those that change none of the program's variables, and keep no pointer.
const HARMLESS: &str = "printf fprintf puts putchar fputs fflush perror free srand strcmp strlen \
    sqrt sqrtf floor floorf pow powf log logf log2 log2f exp expf sin sinf cos cosf abs \
    exit abort __assert_fail";

/// The same, with a result that is up to the user.
const INPUTS: &str = "atoi atol atoll atof rand clock";

/// A call whose arguments have been evaluated.
struct Evaluated<'a, 't> {
    site: CallSite,
    location: Option<NodeId>,
    arguments: Vec<Value<'t>>,
    result: &'a Type,
    /// A missing header may hold an overload that fits better, since an argument is converted.
    is_overloaded: bool,
}

/// A call instruction in one frame.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct CallSite {
    pub caller: FrameId,
    pub block: Label,
    pub index: usize,
}

pub(super) struct Running<'t> {
    pub function: &'t str,
    pub called_at: Option<NodeId>,
}

/// A call that has a meaning of its own.
enum BuiltIn<'a, 't> {
    Launch(LaunchCall<'a, 't>),
    Gap {
        number: Option<u64>,
    },
    /// Unknown writes through these pointers.
    Overwrite(&'a [Value<'t>]),
    Write(Extent<'a, 't>, &'a [Value<'t>]),
    EncodeMap(&'a [Value<'t>]),
    Copy {
        to: &'a Value<'t>,
        from: &'a Value<'t>,
        size: u64,
    },
    Fill {
        to: &'a Value<'t>,
        size: u64,
        byte: Option<u64>,
    },
    Allocate(&'a Value<'t>),
    Input {
        to: &'a Value<'t>,
        size: u64,
    },
    /// It gives a new buffer, which starts with this many zero bytes, or throws.
    NewBuffer {
        zeros: u64,
    },
    Ceiling(&'a Value<'t>),
    Power {
        base: &'a Value<'t>,
        exponent: &'a Value<'t>,
    },
    /// It does nothing but give an unknown.
    Gives(Source),
    /// It gives the number of the type that a handler catches.
    HandlerType,
}

fn is_function(value: &Value) -> bool {
    match value {
        Value::Either(choice) => is_function(&choice.then) && is_function(&choice.otherwise),
        _ => matches!(value, Value::Function(_)),
    }
}

impl<'m, 't> Walk<'m, 't> {
    /// `None` if the call never returns.
    pub fn call(
        &mut self,
        frame: &Frame<'m, 't>,
        mut state: State<'t>,
        call: &Call<'t>,
        site: CallSite,
        location: Option<NodeId>,
    ) -> Option<Returned<'t>> {
        let callee = match call.callee {
            llvm::Value::Register(register) => frame.values[register].clone(),
            ref constant => constant.global().map(|name| self.global(&mut state, name)),
        };
        let arguments: Vec<Value> =
            call.arguments.iter().map(|it| self.operand(frame, &mut state, it)).collect();
        let converts = call.arguments.iter().any(|it| match it.register() {
            Some(register) => frame.body.registers[register].starts_with("conv"),
            None => matches!(it.ty, Type::Int(8 | 16 | 64)),
        });
        let is_overloaded = converts
            && matches!(callee, Some(Value::Function(it)) if self.program.may_be_overloaded(it));
        if is_overloaded {
            // The better overload may take a reference to each variable.
            for object in frame.objects_behind(&call.arguments, &self.world) {
                self.world.escape(&object.at(0));
            }
        }
        let mut callee = callee.unwrap_or_else(|| self.unknown(&Type::Int(64)));
        if !matches!(callee, Value::Function(_))
            && self.program.looks_up_encoder
            && fits_encoder(call.arguments.iter().map(|it| &it.ty))
        {
            self.world.escape(&callee);
            callee = Value::Function(ENCODE);
        }
        let call = Evaluated { site, location, arguments, result: &call.result, is_overloaded };
        match callee {
            Value::Function(function) if library::may_duplicate_pointers(function) => {
                // If a part of the call is not followed, that part may get any of these.
                let given = self.terms_behind(&state, &call.arguments);
                let (path, before) = (state.path.clone(), self.world.escapes.progress());
                let returned = self.dispatch(frame, state, &callee, &call);
                self.world.duplicate_escapes(before, function, path, given);
                returned
            }
            _ => self.dispatch(frame, state, &callee, &call),
        }
    }

    fn dispatch(
        &mut self,
        frame: &Frame<'m, 't>,
        mut state: State<'t>,
        callee: &Value<'t>,
        call: &Evaluated<'_, 't>,
    ) -> Option<Returned<'t>> {
        let arguments = &call.arguments;
        if let Value::Either(choice) = callee {
            let mut other = state.clone();
            state.path.push(choice.condition);
            other.path.push(self.world.pool.not(choice.condition));
            let then = self.dispatch(frame, state, &choice.then, call);
            let otherwise = self.dispatch(frame, other, &choice.otherwise, call);
            return then.into_iter().chain(otherwise).reduce(|a, b| self.merge_returns(a, b));
        }
        if let Value::Function(function) = *callee {
            if let Some(pointer) = self.through_lost_type(&state, function, arguments, call.result)
            {
                return Some(Returned { state, result: Some(pointer) });
            }
            if let Some(tensor_call) = TensorCall::named(function) {
                let result = self.tensor_call(&mut state, tensor_call, arguments, call.result);
                return Some(Returned { state, result: Some(result) });
            }
            if let Some(reading) = self.reading(function, arguments) {
                let result = self.read(&mut state, reading, call.result);
                return Some(Returned { state, result: Some(result) });
            }
            if let Some(built_in) = self.built_in(function, arguments) {
                let result = self.result_of(&built_in, call.result);
                self.world.tensors.are_kept =
                    !matches!(built_in, BuiltIn::Gap { .. } | BuiltIn::Copy { .. });
                self.run_built_in(frame, &mut state, built_in, &result);
                self.world.tensors.are_kept = false;
                return Some(Returned { state, result: Some(result) });
            }
            if matches!(&arguments[..], [only] if is_function(only))
                && !call.is_overloaded
                && self.program.is_sealed(function, call.result)
            {
                let result = self.unknown_call(&mut state, callee, &[], call.result);
                return Some(Returned { state, result: Some(result) });
            }
            if !call.is_overloaded
                && let Some(body) = self.body_to_follow(function, arguments)
            {
                self.note_bound(&state, function, arguments);
                let unused = self.frames.len() + 1;
                let id = *self.frames.entry((call.site, function)).or_insert(unused);
                self.stack.push(Running { function, called_at: call.location });
                let returned = self.follow(id, body, arguments.clone(), state);
                self.stack.pop();
                return returned;
            }
        }
        let result = self.unknown_call(&mut state, callee, arguments, call.result);
        Some(Returned { state, result: Some(result) })
    }

    fn result_of(&mut self, call: &BuiltIn, ty: &Type) -> Value<'t> {
        Value::Bits(match *call {
            BuiltIn::NewBuffer { .. } => self.new_buffer(),
            BuiltIn::Gives(source) => self.world.unknown(sort_of(ty), "", source),
            BuiltIn::HandlerType => {
                let number = self.world.unknown(sort_of(ty), "", Source::Unread);
                self.world
                    .guesses
                    .handlers
                    .extend(self.program.throws_several_types().then_some(number));
                number
            }
            BuiltIn::Gap { .. } | BuiltIn::Ceiling(_) | BuiltIn::Power { .. } => {
                self.world.unknown(sort_of(ty), "", Source::Unread)
            }
            _ => self.world.unknown(sort_of(ty), "", Source::Input),
        })
    }

    pub fn new_buffer(&mut self) -> Term {
        let buffer = self.world.unknown(Sort::Bv(self.module.pointer_bits(0)), "", Source::Input);
        self.world.lineage.pointers.insert(buffer);
        self.world.lineage.allocations.insert(buffer);
        buffer
    }

    fn body_to_follow(&self, function: &'t str, arguments: &[Value]) -> Option<&'m Body<'t>> {
        let program = self.program;
        let is_recursive = self.stack.iter().any(|running| running.function == function);
        if is_recursive || self.stack.len() > MAX_DEPTH || self.steps > MAX_STEPS {
            return None;
        }
        let body =
            program.walkable(self.module.function(function).filter(|it| !it.is_replaceable())?)?;
        if body.parameters.len() != arguments.len() {
            return None;
        }
        let is_launcher = |it: &Value| matches!(it, Value::Function(it) if program.may_launch(it));
        if program.may_launch(function)
            || program.may_encode(function)
            || arguments.iter().any(is_launcher)
        {
            return Some(body);
        }
        let helpers =
            self.stack.iter().rev().take_while(|it| {
                !program.may_launch(it.function) && !program.may_encode(it.function)
            });
        let length: usize = body.blocks.iter().map(|(_, block)| block.instructions.len()).sum();
        let allocates = || {
            let mut callees =
                self.module.function(function).into_iter().flat_map(|it| it.mentions());
            callees.any(|name| base_name(name).0.starts_with("cudaMalloc"))
        };
        // The end of its loop would look like a check of the vector's size.
        if library::is_library(function) && function.contains(library::FILLS_VECTOR) {
            return None;
        }
        if library::writes_stream(function) {
            return None;
        }
        if is_short_for_tensors(function) && length <= MAX_ALLOCATOR_INSTRUCTIONS {
            return Some(body);
        }
        let helpers = helpers.filter(|it| !is_short_for_tensors(it.function));
        let is_short = length <= MAX_HELPER_INSTRUCTIONS
            || (length <= MAX_ALLOCATOR_INSTRUCTIONS
                && (allocates() || self.reads_input(function)));
        // A new vector compares its size with a limit, which is a constant.
        let is_inside = |part| self.stack.iter().any(|it| it.function.contains(part));
        let is_limit = library::is_library(function)
            && (function.contains("max_size") || is_inside("max_size"))
            && library::VECTOR_SIZE_CHECKS.into_iter().any(is_inside);
        let is_part_of_call = base_name(function).0 == "__rf_number" || is_limit;
        ((helpers.count() < MAX_HELPER_DEPTH || is_part_of_call) && is_short).then_some(body)
    }

    fn follow(
        &mut self,
        id: FrameId,
        body: &'m Body<'t>,
        mut arguments: Vec<Value<'t>>,
        mut state: State<'t>,
    ) -> Option<Returned<'t>> {
        for (parameter, argument) in body.parameters.iter().zip(&mut arguments) {
            if let Passing::Copy(ty) = &parameter.passing {
                if self.name_fields(&mut state, argument, ty).is_empty() {
                    let copy = Object::Local(id, parameter.register).at(0);
                    self.world.note_copied(&copy, argument, self.pointer_sort());
                }
                let cells = self.world.read_cells(&state, argument, ty.size());
                self.world.types.insert(Object::Local(id, parameter.register), ty.clone());
                *argument = Object::Local(id, parameter.register).at(0);
                self.world.write_cells(&mut state, argument, ty.size(), cells);
            }
        }
        stacker::maybe_grow(1 << 17, 1 << 22, || self.function(id, body, arguments, state))
    }

    pub fn constant(&self, value: &Value) -> Option<u64> {
        let &Value::Bits(term) = value else { return None };
        self.world.pool.value(term)?.try_into().ok()
    }

    pub fn is_number(&self, value: &Value) -> bool {
        let pointer = Sort::Bv(self.module.pointer_bits(0));
        value.term().is_some_and(|it| self.world.pool.sort(it) != pointer)
    }

    /// The prelude's functions and LLVM's intrinsics, whose names go on with their types.
    fn built_in<'a>(&self, name: &str, arguments: &'a [Value<'t>]) -> Option<BuiltIn<'a, 't>> {
        let is_one_of = |stems: &[&str]| stems.iter().any(|stem| name.starts_with(stem));
        let is_in_library = |names: &str| {
            names.split(' ').any(|it| it == name)
                && self.module.function(name).is_some_and(|it| !it.is_defined())
        };
        Some(match (name, arguments) {
            (LAUNCH, [stub, grid, block, arguments, shared_bytes, attributes, attribute_count]) => {
                BuiltIn::Launch(LaunchCall {
                    stub,
                    grid,
                    block,
                    arguments,
                    shared_bytes,
                    attributes,
                    attribute_count,
                })
            }
            (WRITE, [offset, size, detail, pointers @ ..]) => {
                BuiltIn::Write(Extent { offset, size, detail }, pointers)
            }
            (ENCODE, [_, _, ..])
                if self.module.function(name).is_none_or(|it| !it.is_defined()) =>
            {
                BuiltIn::EncodeMap(arguments)
            }
            _ if is_one_of(&["llvm.eh.typeid.for"]) => BuiltIn::HandlerType,
            (GAP, [number]) => BuiltIn::Gap { number: self.constant(number) },
            (RUNTIME, _) => BuiltIn::Overwrite(arguments),
            (ALLOCATE, [to]) => BuiltIn::Allocate(to),
            (INPUT, [to, size]) => BuiltIn::Input { to, size: self.constant(size)? },
            (_, [to, from, size, _]) if is_one_of(&["llvm.memcpy", "llvm.memmove"]) => {
                BuiltIn::Copy { to, from, size: self.constant(size)? }
            }
            (_, [to, byte, size, _]) if is_one_of(&["llvm.memset"]) => match self.constant(size) {
                Some(size) => BuiltIn::Fill { to, size, byte: self.constant(byte) },
                None => BuiltIn::Overwrite(&arguments[..1]),
            },
            ("calloc", [count, size]) if is_in_library(ALLOCATORS) => {
                let factors = self.constant(count).zip(self.constant(size));
                BuiltIn::NewBuffer {
                    zeros: factors.map_or(0, |(count, size)| count.saturating_mul(size)),
                }
            }
            _ if is_in_library(ALLOCATORS) => BuiltIn::NewBuffer { zeros: 0 },
            (_, [number]) if is_in_library("ceil ceilf") || is_one_of(&["llvm.ceil.f"]) => {
                BuiltIn::Ceiling(number)
            }
            (_, [base, exponent]) if is_in_library("pow") || name == "llvm.pow.f64" => {
                BuiltIn::Power { base, exponent }
            }
            _ if is_in_library(INPUTS) => BuiltIn::Gives(Source::Input),
            _ if is_in_library(HARMLESS)
                || is_one_of(&["llvm.lifetime", "llvm.dbg", "llvm.stack"]) =>
            {
                BuiltIn::Gives(Source::Unread)
            }
            (_, []) if base_name(name).0 == "__racefree_guess" => BuiltIn::Gives(Source::Unread),
            // An intrinsic can reach memory only through its arguments.
            _ if is_one_of(&["llvm."]) && arguments.iter().all(|it| self.is_number(it)) => {
                BuiltIn::Gives(Source::Unread)
            }
            _ => return None,
        })
    }

    fn run_built_in(
        &mut self,
        frame: &Frame<'m, 't>,
        state: &mut State<'t>,
        call: BuiltIn<'_, 't>,
        result: &Value<'t>,
    ) {
        match call {
            BuiltIn::Launch(call) => self.launch(state, &call),
            BuiltIn::Gap { number } => self.gap(frame, state, number),
            BuiltIn::Overwrite(pointers) => self.overwrite(state, pointers),
            BuiltIn::Write(extent, pointers) => self.write(state, &extent, pointers),
            BuiltIn::EncodeMap(arguments) => self.encode_map(state, arguments),
            BuiltIn::Copy { to, from, size } => {
                let ty = self.type_at(to, size).or_else(|| self.type_at(from, size));
                let fields = ty.map(|ty| self.name_fields(state, from, &ty)).unwrap_or_default();
                let mut cells = self.world.read_cells(state, from, size);
                if fields.is_empty() && cells.values().map(|it| it.size).sum::<u64>() < size {
                    self.world.note_copied(to, from, self.pointer_sort());
                }
                // Memory keeps no names for what is read at a variable offset.
                if cells.is_empty() {
                    cells = fields;
                }
                self.world.write_cells(state, to, size, cells);
            }
            BuiltIn::Fill { to, size, byte: Some(0) } => self.clear(state, to, size),
            BuiltIn::Fill { to, size, .. } => self.world.write_cells(state, to, size, Cells::new()),
            BuiltIn::Allocate(to) => {
                let buffer = self.new_buffer();
                self.world.escapes.device_buffers.insert(buffer);
                self.store_term(state, to, buffer);
            }
            BuiltIn::Input { to, size: size @ 1..=MAX_BYTES } => {
                let input = self.world.unknown(Sort::Bv(size as u32 * 8), "", Source::Input);
                self.store_term(state, to, input);
            }
            BuiltIn::Input { to, size } => self.world.write_cells(state, to, size, Cells::new()),
            BuiltIn::NewBuffer { zeros } => {
                if zeros > 0 {
                    self.clear(state, result, zeros);
                }
                let throws = self.may_throw(state);
                self.world.guesses.exceptions.extend(throws);
            }
            BuiltIn::Ceiling(number) => {
                if let Value::Bits(ceiling) = *result {
                    self.world.note_ceiling(ceiling, number);
                }
            }
            BuiltIn::Power { base, exponent } => {
                if let [Some(power), Some(base), Some(exponent)] =
                    [result, base, exponent].map(Value::term)
                {
                    self.world.note_power(power, base, exponent);
                }
            }
            BuiltIn::Gives(_) | BuiltIn::HandlerType => {}
        }
    }

    fn store_term(&mut self, state: &mut State<'t>, to: &Value<'t>, term: Term) {
        let size = u64::from(self.world.pool.sort(term).width() / 8);
        let cell = Cell { size, value: Value::Bits(term) };
        self.world.write_cells(state, to, size, Cells::from([(0, cell)]));
    }

    /// The type of the part of a variable that has this address and size.
    pub fn type_at(&self, pointer: &Value<'t>, size: u64) -> Option<Type> {
        let &Value::Address { object, offset: Offset::Constant(mut offset) } = pointer else {
            return None;
        };
        let mut ty = self.world.types.get(&object)?;
        while offset != 0 || ty.size() != size {
            let elements = (0..MAX_ARGUMENTS).map_while(|index| ty.element(index));
            let (start, inner) = elements.take_while(|&(start, _)| start <= offset).last()?;
            (offset, ty) = (offset - start, inner);
        }
        Some(ty.clone())
    }
}
