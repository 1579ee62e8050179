//! A model as source text.

mod glsl;
mod shader;
mod wgsl;

use std::ops::RangeInclusive;

use super::flat::{Step, flatten};
use super::model::{
    Array, Call, Cell, Dialect, Expr, GENERAL, Keep, LENGTH, Leniency, MAX_DEPTH, Model, Operator,
    Orders, Statement, Store, Target,
};
use glsl::Glsl;
use wgsl::Wgsl;

/// A function on bit-vectors, by its name in SMT-LIB with no `bv`.
struct Builtin {
    operator: Operator,
    name: &'static str,
}

const BUILTINS: [Builtin; 12] = [
    Builtin { operator: Operator::Add, name: "add" },
    Builtin { operator: Operator::Sub, name: "sub" },
    Builtin { operator: Operator::Mul, name: "mul" },
    Builtin { operator: Operator::Div, name: "udiv" },
    Builtin { operator: Operator::Mod, name: "urem" },
    Builtin { operator: Operator::Shl, name: "shl" },
    Builtin { operator: Operator::Shr, name: "lshr" },
    Builtin { operator: Operator::Xor, name: "xor" },
    Builtin { operator: Operator::Mask, name: "and" },
    Builtin { operator: Operator::Less, name: "ult" },
    Builtin { operator: Operator::AtMost, name: "ule" },
    Builtin { operator: Operator::SignedLess, name: "slt" },
];

struct Printer<'a> {
    model: &'a Model,
    text: String,
    indent: usize,
    /// Numbers barriers and labels.
    count: usize,
    /// The numbers of the loops that are open.
    loops: Vec<usize>,
}

pub(super) fn extension(model: &Model) -> &'static str {
    match model.dialect {
        Dialect::Structured | Dialect::Goto => "bpl",
        Dialect::Bugle => "gbpl",
        Dialect::OpenCl => "cl",
        Dialect::Glsl => "comp",
        Dialect::Wgsl => "wgsl",
    }
}

/// `expectation` is the first line of the header.
pub(super) fn print(model: &Model, expectation: &str) -> String {
    let mut printer =
        Printer { model, text: String::new(), indent: 0, count: 1, loops: Vec::new() };
    printer.line(format!("//{expectation}"));
    printer.line(format!("//{}", options(model).join(" ")));
    match model.dialect {
        Dialect::Structured | Dialect::Goto => printer.kernel_dialect(),
        Dialect::Bugle => printer.bugle(),
        Dialect::OpenCl => printer.opencl(),
        Dialect::Glsl => printer.text += &shader::print(model, &Glsl { model }),
        Dialect::Wgsl => printer.text += &shader::print(model, &Wgsl { model }),
    }
    printer.text
}

fn options(model: &Model) -> Vec<String> {
    let mut options = Vec::from_iter(model.option.map(|option| match option {
        Leniency::Benign => "--allow-benign".to_owned(),
        Leniency::IntraGroup => "--only-intra-group".to_owned(),
        Leniency::EarlyExit => "--allow-early-exit".to_owned(),
    }));
    match model.dialect {
        Dialect::OpenCl => options.extend([
            format!("--local_size={}", size_option(&model.sizes)),
            format!("--num_groups={}", size_option(&model.groups)),
        ]),
        Dialect::Glsl => options.extend(shader::options(model, &Glsl { model })),
        Dialect::Wgsl => options.extend(shader::options(model, &Wgsl { model })),
        Dialect::Structured | Dialect::Goto | Dialect::Bugle => {}
    }
    options
}

fn size_option(range: &RangeInclusive<i128>) -> String {
    if range.start() == range.end() { range.end().to_string() } else { "*".into() }
}

fn array_name(array: Array) -> &'static str {
    match array {
        Array::Global => "A",
        Array::Local => "S",
        Array::Table => "T",
    }
}

fn variable(number: usize) -> &'static str {
    ["x", "y", "z", "i", "j", "k"][number]
}

/// As C writes it.
fn symbol(operator: Operator) -> &'static str {
    match operator {
        Operator::Add => "+",
        Operator::Sub => "-",
        Operator::Mul => "*",
        Operator::Div => "/",
        Operator::Mod => "%",
        Operator::Shl => "<<",
        Operator::Shr => ">>",
        Operator::Xor => "^",
        Operator::Mask => "&",
        Operator::Less | Operator::SignedLess => "<",
        Operator::AtMost => "<=",
        Operator::Equal => "==",
        Operator::Differ => "!=",
        Operator::And => "&&",
        Operator::Or => "||",
    }
}

fn within(what: Expr, range: &RangeInclusive<i128>) -> Expr {
    if range.start() == range.end() {
        return Operator::Equal.of(what, *range.end());
    }
    Operator::And.of(
        Operator::AtMost.of(*range.start(), what.clone()),
        Operator::AtMost.of(what, *range.end()),
    )
}

impl Printer<'_> {
    fn line(&mut self, text: impl AsRef<str>) {
        self.text += &format!("{}{}\n", "  ".repeat(self.indent), text.as_ref());
    }

    fn fresh(&mut self) -> usize {
        self.count += 1;
        self.count
    }

    fn is_c(&self) -> bool {
        self.model.dialect == Dialect::OpenCl
    }

    fn sort(&self) -> String {
        self.model.bits.map_or("int".into(), |bits| format!("bv{bits}"))
    }

    fn launch_bounds(&self) -> Vec<String> {
        let mut bounds = vec![self.expression(&within(Expr::Size, &self.model.sizes))];
        if self.model.has_groups() {
            bounds.push(self.expression(&within(Expr::Groups, &self.model.groups)));
        }
        bounds
    }

    fn input_bounds(&self) -> Vec<String> {
        let bound = |(which, &limit)| self.expression(&within(Expr::Input(which), &(0..=limit)));
        self.model.limits.iter().enumerate().map(bound).collect()
    }

    fn builtins(&mut self) {
        if self.model.bits.is_none() {
            return;
        }
        let sort = self.sort();
        for Builtin { operator, name } in BUILTINS {
            let result = if operator.gives_condition() { "bool" } else { &sort };
            self.text += &format!(
                "function {{:bvbuiltin \"bv{name}\"}} {}({sort}, {sort}): {result};\n",
                name.to_uppercase()
            );
        }
    }

    fn kernel_dialect(&mut self) {
        let sort = self.sort();
        self.line(format!("procedure {{:barrier}} BARRIER();\ntype {{:thread_id}} Id = {sort};"));
        self.builtins();
        self.line(format!("const N, p, q: {sort};\nvar A, S, T: [{sort}]{sort};"));
        for bound in [self.launch_bounds(), self.input_bounds()].concat() {
            self.line(format!("axiom {bound};"));
        }
        self.line("procedure sync() { call {:barrier_id 1} BARRIER(); }");
        self.line("procedure {:kernel} kernel(t: Id)");
        let member = Operator::And
            .of(Operator::AtMost.of(0, Expr::Thread), Operator::Less.of(Expr::Thread, Expr::Size));
        self.line(format!("  requires {};\n  modifies A, S, T;", self.expression(&member)));
        self.boogie_body();
    }

    fn bugle(&mut self) {
        self.line("type _SIZE_T_TYPE = bv32;");
        self.line(
            "procedure _ATOMIC_OP32(x: [bv32]bv32, y: bv32) returns (z: bv32, A: [bv32]bv32);",
        );
        self.line("procedure {:barrier} barrier(local: bv1, global: bv1);");
        self.builtins();
        for (name, space) in [("A", "global"), ("S", "group_shared"), ("T", "global")] {
            self.line(format!("var {{:{space}}} $${name}: [bv32]bv32;"));
        }
        self.line("const {:local_id_x} t: bv32;\nconst {:group_id_x} g: bv32;");
        self.line("const {:group_size_x} N: bv32;\nconst {:num_groups_x} G: bv32;");
        for size in ["group_size_y", "group_size_z", "num_groups_y", "num_groups_z"] {
            self.line(format!("const {{:{size}}} {size}: bv32; axiom {size} == 1bv32;"));
        }
        for bound in self.launch_bounds() {
            self.line(format!("axiom {bound};"));
        }
        self.line("procedure sync(local: bv1, global: bv1) { call barrier(local, global); }");
        self.line("procedure {:kernel} kernel(p: bv32, q: bv32)");
        for bound in self.input_bounds() {
            self.line(format!("  requires {bound};"));
        }
        self.boogie_body();
    }

    fn boogie_body(&mut self) {
        self.line("{");
        self.indent = 1;
        self.line(format!("var x, y, z, i, j, k, unused: {};", self.sort()));
        let zeros: Vec<String> =
            (0..GENERAL + MAX_DEPTH).map(|at| self.assignment(at, &0.into())).collect();
        self.line(zeros.join(" "));
        match self.model.dialect {
            Dialect::Structured => self.block(&self.model.body),
            _ => flatten(&self.model.body).into_iter().flatten().for_each(|step| self.step(&step)),
        }
        self.indent = 0;
        self.line("}");
    }

    fn opencl(&mut self) {
        self.line("#define t ((uint)get_local_id(0))\n#define g ((uint)get_group_id(0))");
        self.line("#define N get_local_size(0)\n#define G get_num_groups(0)");
        self.line("void sync(cl_mem_fence_flags flags) { barrier(flags); }");
        self.line("kernel void random(global uint *A, global uint *T, uint p, uint q) {");
        self.indent = 1;
        self.line(format!("local uint S[{LENGTH}];"));
        // The sizes are bounded before they are narrowed.
        for bound in [self.launch_bounds(), self.input_bounds()].concat() {
            self.line(format!("__requires({});", bound.replace("(uint)", "")));
        }
        self.line("uint x = 0, y = 0, z = 0, i = 0, j = 0, k = 0, unused;");
        self.block(&self.model.body);
        self.indent = 0;
        self.line("}");
    }

    fn step(&mut self, step: &Step) {
        match step {
            Step::Do(statement) => self.statement(statement),
            Step::Unless(condition, label) => {
                let (condition, n) = (self.expression(condition), self.fresh());
                let assume = if self.model.dialect == Dialect::Bugle {
                    "assume {:partition}"
                } else {
                    "assume"
                };
                self.line(format!(
                    "goto yes{n}, no{n};\nno{n}: {assume} !{condition}; goto at{label};"
                ));
                self.text += &format!("yes{n}: {assume} {condition};\n");
            }
            Step::Jump(label) => self.line(format!("goto at{label};")),
            Step::Label(label) => self.text += &format!("at{label}:\n"),
            Step::Return => self.line("return;"),
            Step::Enter(_) | Step::Repeat(_) | Step::Depth(_) => {}
        }
    }

    fn block(&mut self, statements: &[Statement]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn nested(&mut self, opening: String, statements: &[Statement]) {
        self.line(opening + " {");
        self.indent += 1;
        self.block(statements);
        self.indent -= 1;
    }

    fn becomes(&self) -> &'static str {
        if self.is_c() { "=" } else { ":=" }
    }

    fn assignment(&self, to: usize, value: &Expr) -> String {
        format!("{} {} {};", variable(to), self.becomes(), self.expression(value))
    }

    fn array(&self, array: Array) -> String {
        let prefix = if self.model.dialect == Dialect::Bugle { "$$" } else { "" };
        format!("{prefix}{}", array_name(array))
    }

    fn cell(&self, Cell { array, index }: &Cell) -> String {
        format!("{}[{}]", self.array(*array), self.expression(index))
    }

    fn statement(&mut self, statement: &Statement) {
        let becomes = self.becomes();
        let name = |into: &Option<usize>| into.map_or("unused", variable);
        let text = match statement {
            Statement::Assign(to, value) => self.assignment(*to, value),
            Statement::Choose(to) => {
                format!(
                    "havoc {}; assume {};",
                    variable(*to),
                    self.expression(&within(Expr::Variable(*to), &(0..=1)))
                )
            }
            Statement::Load { into, cell, keep } => {
                let load = format!("{} {becomes} {};", name(into), self.cell(cell));
                match (*into, keep) {
                    (Some(to), Keep::Parity) => {
                        let low_bit = Operator::Mod.of(Expr::Variable(to), 2);
                        format!("{load} {}", self.assignment(to, &low_bit))
                    }
                    _ => load,
                }
            }
            Statement::Store(Store { cell, value }) => {
                format!("{} {becomes} {};", self.cell(cell), self.expression(value))
            }
            Statement::AtomicAdd { into, cell, amount } => self.atomic(name(into), cell, amount),
            Statement::Barrier { orders, call } => self.barrier(*orders, *call),
            Statement::Assert(condition) => format!("assert {};", self.expression(condition)),
            Statement::Assume(condition) => format!("assume {};", self.expression(condition)),
            Statement::If(condition, then, otherwise) => {
                self.nested(format!("if {}", self.expression(condition)), then);
                if !otherwise.is_empty() {
                    self.nested("} else".into(), otherwise);
                }
                "}".into()
            }
            Statement::Loop { counter, first, condition, next, body } => {
                let number = self.fresh();
                self.line(self.assignment(*counter, first));
                self.loops.push(number);
                self.nested(format!("while {}", self.expression(condition)), body);
                self.loops.pop();
                self.line(format!("  next{number}: {}", self.assignment(*counter, next)));
                format!("}} done{number}:{}", if self.is_c() { ";" } else { "" })
            }
            Statement::Leave { condition, store, to } => {
                let store = Vec::from_iter(store.clone().map(Statement::Store));
                self.nested(format!("if {}", self.expression(condition)), &store);
                match (to, self.loops.first(), self.loops.last()) {
                    (Target::Continue, _, Some(inner)) => self.line(format!("  goto next{inner};")),
                    (Target::Out, Some(outer), _) => self.line(format!("  goto done{outer};")),
                    (Target::Break, ..) => self.line("  break;"),
                    _ => self.line("  return;"),
                }
                "}".into()
            }
        };
        self.line(text);
    }

    fn atomic(&self, into: &str, cell: &Cell, amount: &Expr) -> String {
        let amount = self.expression(amount);
        let (array, index) = (self.array(cell.array), self.expression(&cell.index));
        if self.is_c() {
            return format!("{into} = atomic_add(&{array}[{index}], {amount});");
        }
        let attributes = format!(
            "{{:atomic_function \"__atomicAdd_unsigned_int\"}} {{:arg1 {amount}}} \
             {{:parts 1}} {{:part 1}}"
        );
        format!("call {{:atomic}} {attributes} {into}, {array} := _ATOMIC_OP32({array}, {index});")
    }

    fn barrier(&mut self, orders: Orders, call: Call) -> String {
        let callee = if call == Call::ThroughProcedure { "sync" } else { "barrier" };
        match self.model.dialect {
            Dialect::Bugle => {
                let (local, global) = (u8::from(orders.local()), u8::from(orders.global()));
                format!("call {callee}({local}bv1, {global}bv1);")
            }
            Dialect::OpenCl => {
                let flags = match orders {
                    Orders::Local => "CLK_LOCAL_MEM_FENCE",
                    Orders::Global => "CLK_GLOBAL_MEM_FENCE",
                    Orders::Both => "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE",
                };
                format!("{callee}({flags});")
            }
            _ if call == Call::ThroughProcedure => "call sync();".into(),
            _ => format!("call {{:barrier_id {}}} BARRIER();", self.fresh()),
        }
    }

    /// A condition comes in brackets.
    fn expression(&self, expression: &Expr) -> String {
        let narrow = if self.is_c() { "(uint)" } else { "" };
        match (expression, self.model.bits) {
            (Expr::Group, _) if !self.model.has_groups() => self.expression(&0.into()),
            (Expr::Number(number), None) => number.to_string(),
            (Expr::Number(number), Some(bits)) => {
                format!(
                    "{}{}",
                    number.rem_euclid(1 << bits),
                    if self.is_c() { "u".into() } else { self.sort() }
                )
            }
            (Expr::Thread, _) => "t".into(),
            (Expr::Group, _) => "g".into(),
            (Expr::Size, _) => format!("{narrow}N"),
            (Expr::Groups, _) => format!("{narrow}G"),
            (Expr::Input(which), _) => ["p", "q"][*which].into(),
            (Expr::Variable(number), _) => variable(*number).into(),
            (Expr::Select(parts), _) => match parts.each_ref().map(|part| self.expression(part)) {
                [condition, a, b] if self.is_c() => format!("({condition} ? {a} : {b})"),
                [condition, a, b] => format!("(if {condition} then {a} else {b})"),
            },
            (Expr::Binary(operator, parts), _) => {
                self.binary(*operator, parts.each_ref().map(|part| self.expression(part)))
            }
        }
    }

    fn binary(&self, operator: Operator, [a, b]: [String; 2]) -> String {
        let builtin = BUILTINS.iter().find(|builtin| builtin.operator == operator);
        if let Some(builtin) = builtin
            && self.model.bits.is_some()
            && !self.is_c()
        {
            let call = format!("{}({a}, {b})", builtin.name.to_uppercase());
            return if operator.gives_condition() { format!("({call})") } else { call };
        }
        match operator {
            Operator::SignedLess if self.is_c() => format!("((int){a} < (int){b})"),
            Operator::Div if !self.is_c() => format!("({a} div {b})"),
            Operator::Mod if !self.is_c() => format!("({a} mod {b})"),
            _ => format!("({a} {} {b})", symbol(operator)),
        }
    }
}
