//! The declarations that a file's kernels share: types, the barrier, the logs and built-in
//! operations.

use rustc_hash::FxHashMap;

use super::names::Names;
use crate::ir::{Kernel, Mode, Op, Sort, Threads, eval};

const FIXED: &str = "\
type ArrayBase;

// The barrier at which each thread waits.
var AT_BARRIER: [ThreadId]int;

procedure {:barrier} BARRIER();
";

pub(super) struct Prelude {
    pub names: Names,
    /// From the name that a declaration wished for to the one that it got.
    declared: FxHashMap<String, String>,
    types: String,
    procedures: String,
    functions: String,
}

impl Default for Prelude {
    fn default() -> Self {
        let mut names = Names::default();
        for fixed in ["ThreadId", "ArrayBase", "AT_BARRIER", "BARRIER"] {
            names.fresh(fixed);
        }
        Prelude {
            names,
            declared: FxHashMap::default(),
            types: String::new(),
            procedures: String::new(),
            functions: String::new(),
        }
    }
}

impl Prelude {
    pub fn text(&self) -> String {
        let gap = if self.functions.is_empty() { "" } else { "\n" };
        format!("{}{FIXED}{}{gap}{}", self.types, self.procedures, self.functions)
    }

    /// A name, whose declaration `declare` adds the first time.
    fn once(&mut self, wish: &str, declare: impl FnOnce(&mut Self, &str)) -> String {
        if let Some(name) = self.declared.get(wish) {
            return name.clone();
        }
        let name = self.names.fresh(wish);
        self.declared.insert(wish.to_owned(), name.clone());
        declare(self, &name);
        name
    }

    /// Declares `ThreadId`, and returns the name of the parameter that has that type.
    pub fn declare_threads(&mut self, kernel: &Kernel) -> String {
        let (wish, definition) = match kernel.threads {
            Threads::Set { id } => (
                &*kernel.functions[id].name,
                format!(" = {}", self.sort(kernel.functions[id].result)),
            ),
            Threads::Grid(_) => ("tid", String::new()),
        };
        self.once(wish, |prelude, _| {
            prelude.types += &format!("type {{:thread_id}} ThreadId{definition};\n")
        })
    }

    pub fn sort(&mut self, sort: Sort) -> String {
        match sort {
            Sort::Bool => "bool".into(),
            Sort::Int => "int".into(),
            Sort::Bv(width) => format!("bv{width}"),
            Sort::Opaque(number) => self.once(&format!("Type{number}"), |prelude, name| {
                prelude.types += &format!("type {name};\n")
            }),
            Sort::Map(map) => format!("[{}]{}", self.sort(map.index()), self.sort(map.element())),
        }
    }

    /// A procedure with no body, which only marks an event.
    pub fn marker(&mut self, wish: &str, parameters: &str) -> String {
        self.once(wish, |prelude, name| {
            prelude.procedures += &format!("procedure {name}({parameters});\n")
        })
    }

    /// The log for indices of these sorts, `z` first.
    pub fn log(&mut self, mode: Mode, indices: [Sort; 3]) -> String {
        let [z, y, x] = indices.map(|sort| self.sort(sort));
        let suffix = match indices {
            [Sort::Int, Sort::Int, Sort::Int] => String::new(),
            _ if z == x && y == x => format!("_{x}"),
            _ => format!("_{z}_{y}_{x}"),
        };
        let stem = if mode == Mode::Read { "LOG_READ" } else { "LOG_WRITE" };
        let parameters = format!("array_base: ArrayBase, z: {z}, y: {y}, x: {x}, tid: ThreadId");
        self.marker(&format!("{stem}{suffix}"), &parameters)
    }

    /// `rest` follows the function's name in its declaration.
    fn function(&mut self, wish: &str, attribute: &str, rest: &str) -> String {
        self.once(wish, |prelude, name| {
            prelude.functions += &format!("function {attribute}{name}{rest}\n")
        })
    }

    fn builtin(&mut self, wish: &str, operation: &str, rest: &str) -> String {
        self.function(wish, &format!("{{:bvbuiltin \"{operation}\"}} "), rest)
    }

    /// An SMT-LIB operation on two bit-vectors, named with no `bv`.
    pub fn bit_vector(&mut self, operation: &str, width: u32, result: Sort) -> String {
        let rest = format!("(bv{width}, bv{width}): {};", self.sort(result));
        self.builtin(
            &format!("BV{width}_{}", operation.to_uppercase()),
            &format!("bv{operation}"),
            &rest,
        )
    }

    /// The function for an operation on one operand that Boogie has no operator for.
    pub fn unary(&mut self, op: Op, from: Sort, to: Sort) -> String {
        let (n, m) = (from.width(), to.width());
        let rest = format!("({}): {};", self.sort(from), self.sort(to));
        match op {
            Op::ZeroExtend => {
                self.builtin(&format!("BV{n}_ZEXT{m}"), &format!("zero_extend {}", m - n), &rest)
            }
            Op::SignExtend => {
                self.builtin(&format!("BV{n}_SEXT{m}"), &format!("sign_extend {}", m - n), &rest)
            }
            Op::ToInt => self.builtin(&format!("UNSIGNED{n}"), "bv2int", &rest),
            Op::FromInt => self.builtin(&format!("WRAP{m}"), &format!("(_ int2bv {m})"), &rest),
            Op::NoSignedWrap => {
                self.builtin(&format!("EXACT{m}"), &format!("(_ int2bv {m})"), &rest)
            }
            Op::ToSignedInt => {
                let (unsigned, top) = (self.unary(Op::ToInt, from, to), n - 1);
                let wrap = format!("if x[{n}:{top}] == 1bv1 then {} else 0", eval::pow2(n));
                self.function(
                    &format!("SIGNED{n}"),
                    "",
                    &format!("(x: bv{n}): int {{ {unsigned}(x) - ({wrap}) }}"),
                )
            }
            Op::Pow2 => self.once("POW2", |prelude, name| {
                let body = format!("if n <= 0 then 1 else 2 * {name}(n - 1)");
                prelude.functions += &format!("function {name}(n: int): int {{ {body} }}\n");
            }),
            _ => unreachable!("{op:?} is no conversion"),
        }
    }

    /// The function that numbers the values of an uninterpreted type.
    pub fn opaque_value(&mut self, sort: Sort) -> String {
        let sort = self.sort(sort);
        self.function(&format!("{sort}_value"), "", &format!("(int): {sort};"))
    }

    /// The function from a thread to the other one of its pair.
    pub fn other_thread(&mut self) -> String {
        self.function("other_thread", "", "(ThreadId): ThreadId;")
    }
}
