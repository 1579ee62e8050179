//! The library functions that read what the user types, or what a file holds. Any value can come of
//! them, so a witness may choose it.

use super::evaluate::sort_of;
use super::memory::{Cell, Cells, Object, Offset, Source, State, Value, World};
use super::walk::Walk;
use crate::front::llvm::parse::Type;
use crate::ir::Sort;

/// Those that parse a number from a string. The second argument is told where it ended.
const PARSERS: &str = "strtol strtoul strtoll strtoull strtod strtof";

/// The others of the C library that read a number.
const READERS: &str = "atoi atol atoll scanf fscanf sscanf fread";

/// How the names start of `std::stoi` and its kin, which do the same, in libstdc++ and in libc++.
const STRING_PARSERS: [&str; 8] = [
    "_ZNSt7__cxx114stoiE",
    "_ZNSt7__cxx114stolE",
    "_ZNSt7__cxx115stoulE",
    "_ZNSt7__cxx115stollE",
    "_ZNSt3__14stoiE",
    "_ZNSt3__14stolE",
    "_ZNSt3__15stoulE",
    "_ZNSt3__15stollE",
];

/// How the name of `std::istream::operator>>` starts in each. The code of a type follows.
const EXTRACTORS: [&str; 2] = ["_ZNSirsER", "_ZNSt3__113basic_istreamIcNS_11char_traitsIcEEErsER"];

/// What a call reads.
#[derive(Default)]
pub(super) struct Reading<'t> {
    /// The places that get an input, with its size if the call says it.
    numbers: Vec<(Value<'t>, Option<u64>)>,
    /// Those that get something else.
    others: Vec<Value<'t>>,
    /// A string, into which one of those gets a pointer.
    shown: Option<Value<'t>>,
    gives: Gives<'t>,
}

#[derive(Default)]
enum Gives<'t> {
    /// An input, or a count of them.
    #[default]
    Input,
    Stream(Value<'t>),
}

impl<'t> Walk<'_, 't> {
    /// `None` if the function is none of these. They keep no pointer.
    pub fn reading(&self, function: &str, arguments: &[Value<'t>]) -> Option<Reading<'t>> {
        if STRING_PARSERS.iter().any(|it| function.starts_with(it)) {
            return Some(Reading { others: vec![arguments.get(1)?.clone()], ..Reading::default() });
        }
        if self.module.function(function)?.is_defined() {
            return None;
        }
        let name = plain_name(function);
        let scanned = |targets: &[Value<'t>]| targets.iter().map(|it| (it.clone(), None)).collect();
        let mut reading = Reading::default();
        match (name, arguments) {
            (_, [text, end, ..]) if PARSERS.split(' ').any(|it| it == name) => {
                reading.shown = Some(text.clone()).filter(|_| self.constant(end).is_none());
                reading.others.push(end.clone());
            }
            ("scanf", [_, targets @ ..]) | ("fscanf" | "sscanf", [_, _, targets @ ..]) => {
                reading.numbers = scanned(targets);
            }
            ("fread", [to, size, count, _]) => {
                let size = self.constant(size)?.checked_mul(self.constant(count)?)?;
                reading.numbers.push((to.clone(), Some(size)));
            }
            (_, [stream, to]) => {
                let size = match EXTRACTORS.iter().find_map(|it| name.strip_prefix(it))? {
                    "s" | "t" => 2,
                    "i" | "j" => 4,
                    "l" | "m" => u64::from(self.module.pointer_bits(0) / 8),
                    "x" | "y" => 8,
                    _ => return None,
                };
                reading.numbers.push((to.clone(), Some(size)));
                reading.others.push(stream.clone());
                reading.gives = Gives::Stream(stream.clone());
            }
            _ => return None,
        }
        Some(reading)
    }

    pub fn read(
        &mut self,
        state: &mut State<'t>,
        reading: Reading<'t>,
        result: &Type,
    ) -> Value<'t> {
        if let Some(text) = &reading.shown {
            self.world.escape(text);
        }
        self.world.tensors.are_kept = true;
        let (mut others, mut numbers) = (reading.others, Vec::new());
        for (to, size) in reading.numbers {
            match size.or_else(|| self.integer_size(&to)) {
                Some(size @ 1..=8) => numbers.push((to, size)),
                _ => others.push(to),
            }
        }
        for to in &others {
            self.world.log_unknown_write(state, to);
            self.world.forget_target(state, to);
        }
        for (to, size) in numbers {
            let input = self.world.unknown(Sort::Bv(size as u32 * 8), "input", Source::Input);
            let cell = Cell { size, value: Value::Bits(input) };
            self.world.write_cells(state, &to, size, Cells::from([(0, cell)]));
        }
        self.world.tensors.are_kept = false;
        let throws = self.may_throw(state);
        self.world.guesses.exceptions.extend(throws);
        match reading.gives {
            Gives::Input => Value::Bits(self.world.unknown(sort_of(result), "", Source::Input)),
            Gives::Stream(stream) => stream,
        }
    }

    /// The size of the integer at an address, if that is a variable or a field. An element of an
    /// array is none, since a call may fill them all.
    fn integer_size(&self, pointer: &Value<'t>) -> Option<u64> {
        let &Value::Address { object, offset: Offset::Constant(offset) } = pointer else {
            return None;
        };
        let global = match object {
            Object::Global(name) => self.module.global(name).map(|it| it.ty),
            _ => None,
        };
        integer_size_in(global.as_ref().or(self.world.types.get(&object))?, offset)
    }

    /// Whether a function calls one that reads an input.
    pub fn reads_input(&self, function: &str) -> bool {
        let mut callees = self.module.function(function).into_iter().flat_map(|it| it.mentions());
        callees.any(|callee| {
            PARSERS.split(' ').chain(READERS.split(' ')).any(|it| it == plain_name(callee))
                || STRING_PARSERS.iter().chain(&EXTRACTORS).any(|it| callee.starts_with(it))
        })
    }
}

impl<'t> World<'t> {
    /// Whether a local variable, or a field of one, is an integer.
    pub fn holds_integer(&self, object: Object<'t>, offset: u64) -> bool {
        self.types.get(&object).is_some_and(|ty| integer_size_in(ty, offset).is_some())
    }
}

fn integer_size_in(mut ty: &Type, mut offset: u64) -> Option<u64> {
    while let Type::Struct(_) = ty {
        let fields = (0..).map_while(|index| ty.element(index));
        let (start, field) = fields.take_while(|&(start, _)| start <= offset).last()?;
        (offset, ty) = (offset - start, field);
    }
    (offset == 0 && matches!(ty, Type::Int(16..))).then(|| ty.size())
}

/// The C library has a version of some functions for each standard.
fn plain_name(function: &str) -> &str {
    function.trim_start_matches("__isoc99_").trim_start_matches("__isoc23_")
}
