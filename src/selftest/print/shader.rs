//! What GLSL and WGSL write alike: statements with no `goto`, and expressions over `u32`.

use std::ops::Range;

use super::{array_name, size_option, symbol, variable};
use crate::selftest::forms::{Layout, Variables};
use crate::selftest::model::{
    Array, Call, Cell, Expr, GENERAL, Keep, LENGTH, Model, Operator, Orders, Statement, Store,
    Target, any_statement,
};

pub(super) const ARRAYS: [Array; 3] = [Array::Global, Array::Table, Array::Local];

/// What they write differently.
pub(super) trait Syntax {
    /// What preconditions call the size of a group, and the number of groups.
    fn launch_names(&self) -> [&'static str; 2];
    /// All of the program but the statements of the model, which go in `body`.
    fn program(&self, body: &str) -> String;
    /// For the thread, the group, the size and the number of groups.
    fn built_in(&self, value: &Expr) -> &'static str;
    fn global_id(&self) -> &'static str;
    fn select(&self, condition: &str, then: &str, otherwise: &str) -> String;
    fn signed(&self, value: &str) -> String;
    /// The argument through which a function changes a variable, if there can be one.
    fn reference(&self, variable: &str) -> Option<String>;
    fn vector(&self) -> &'static str;
    fn atomic_add(&self, place: &str, amount: &str) -> String;
    fn barrier(&self, orders: Orders) -> &'static str;
    fn repeat(&self, parts: &Loop) -> String;
    fn switch(&self, selector: &str, label: &str, then: &str, otherwise: &str) -> String;
}

pub(super) struct Loop {
    /// This and `next` are assignments with no semicolon.
    pub first: String,
    pub condition: String,
    pub next: String,
    pub body: String,
}

pub(super) fn print(model: &Model, syntax: &dyn Syntax) -> String {
    indented(&syntax.program(&Writer { model, syntax }.block(&model.body, 0)))
}

/// The options that bound the launch and the inputs.
pub(super) fn options(model: &Model, syntax: &dyn Syntax) -> Vec<String> {
    let [size, groups] = syntax.launch_names();
    let mut options = vec![format!("--num-groups={}", size_option(&model.groups))];
    if model.sizes.start() != model.sizes.end() {
        // The size is an argument. A fault at only some of its values is then still a defect.
        options.push("--strict".into());
    }
    for (name, range) in [(size, &model.sizes), (groups, &model.groups)] {
        if range.start() != range.end() {
            options.push(format!("--requires={name}>={}&&{name}<={}", range.start(), range.end()));
        }
    }
    for (which, limit) in model.limits.iter().enumerate() {
        options.push(format!("--requires={}<={limit}", input(model, which)));
    }
    options
}

/// The functions that hold a barrier, by their names.
pub(super) fn barrier_functions(model: &Model) -> Vec<(&'static str, Orders)> {
    let is_called = |&orders: &Orders| {
        let call = Statement::Barrier { orders, call: Call::ThroughProcedure };
        any_statement(&model.body, &|statement| *statement == call)
    };
    let called = [Orders::Local, Orders::Global, Orders::Both].into_iter().filter(is_called);
    called.map(|orders| (barrier_function(orders), orders)).collect()
}

fn barrier_function(orders: Orders) -> &'static str {
    match orders {
        Orders::Local => "sync_group",
        Orders::Global => "sync_buffers",
        Orders::Both => "sync_both",
    }
}

fn input(model: &Model, which: usize) -> &'static str {
    let names = if model.forms.has_constant_inputs { ["p", "q"] } else { ["args.p", "args.q"] };
    names[which]
}

/// Indents each line by the braces around it, and drops empty lines.
fn indented(text: &str) -> String {
    let (mut result, mut depth) = (String::new(), 0);
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        depth -= usize::from(line.starts_with('}'));
        result += &format!("{}{line}\n", "  ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
    }
    result
}

fn jumps_to(block: &[Statement], targets: &[Target]) -> bool {
    any_statement(block, &|it| matches!(it, Statement::Leave { to, .. } if targets.contains(to)))
}

struct Writer<'a> {
    model: &'a Model,
    syntax: &'a dyn Syntax,
}

impl Writer<'_> {
    /// `depth` counts the loops around it.
    fn block(&self, statements: &[Statement], depth: usize) -> String {
        Vec::from_iter(statements.iter().map(|it| self.statement(it, depth))).join("\n")
    }

    fn statement(&self, statement: &Statement, depth: usize) -> String {
        let name = |into: Option<usize>| into.map_or("unused".into(), |it| self.variable(it));
        match statement {
            Statement::Assign(to, value) => {
                let (to, value) = (self.variable(*to), self.expression(value));
                match self.syntax.reference(&to).filter(|_| self.model.forms.assigns_by_reference) {
                    Some(reference) => format!("assign({reference}, {value});"),
                    None => format!("{to} = {value};"),
                }
            }
            Statement::Load { into, cell, keep } => {
                let mut value = self.place(cell);
                if self.model.is_atomic(cell.array) {
                    value = format!("atomicLoad(&{value})");
                }
                let low_bit = if *keep == Keep::Parity { " % 2u" } else { "" };
                format!("{} = {value}{low_bit};", name(*into))
            }
            Statement::Store(store) => self.store(store),
            Statement::AtomicAdd { into, cell, amount } => {
                let old = self.syntax.atomic_add(&self.place(cell), &self.expression(amount));
                format!("{} = {old};", name(*into))
            }
            Statement::Barrier { orders, call: Call::Direct } => {
                self.syntax.barrier(*orders).into()
            }
            Statement::Barrier { orders, .. } => format!("{}();", barrier_function(*orders)),
            Statement::If(condition, then, otherwise) => {
                self.branch(condition, then, otherwise, depth)
            }
            Statement::Loop { counter, first, condition, next, body } => {
                let assign = |value| format!("{} = {}", variable(*counter), self.expression(value));
                let text = self.syntax.repeat(&Loop {
                    first: assign(first),
                    condition: self.expression(condition),
                    next: assign(next),
                    body: self.block(body, depth + 1),
                });
                match depth {
                    _ if !jumps_to(body, &[Target::Out]) => text,
                    0 => format!("{text}\nleaving = false;"),
                    _ => format!("{text}\nif (leaving) {{ break; }}"),
                }
            }
            Statement::Leave { condition, store, to } => {
                let store = store.as_ref().map(|it| self.store(it)).unwrap_or_default();
                let jump = match to {
                    Target::Break => "break;",
                    Target::Continue => "continue;",
                    Target::Out => "leaving = true; break;",
                    Target::Return => "return;",
                };
                format!("if {} {{\n{store}\n{jump}\n}}", self.expression(condition))
            }
            Statement::Choose(_) | Statement::Assert(_) | Statement::Assume(_) => {
                unreachable!("a shader has no {statement:?}")
            }
        }
    }

    fn branch(
        &self,
        condition: &Expr,
        then: &[Statement],
        otherwise: &[Statement],
        depth: usize,
    ) -> String {
        // In a `switch`, `break` would not leave the loop.
        let breaks = [then, otherwise].iter().any(|it| jumps_to(it, &[Target::Break, Target::Out]));
        let (then, otherwise) = (self.block(then, depth), self.block(otherwise, depth));
        match condition {
            Expr::Binary(Operator::Equal, parts) if self.model.forms.has_switches && !breaks => {
                let (selector, label) = match (**parts).clone() {
                    [left, right @ Expr::Number(_)] => (left, right),
                    [left, right] => (Operator::Sub.of(left, right), 0.into()),
                };
                let (selector, label) = (self.expression(&selector), self.expression(&label));
                self.syntax.switch(&selector, &label, &then, &otherwise)
            }
            _ if otherwise.is_empty() => {
                format!("if {} {{\n{then}\n}}", self.expression(condition))
            }
            _ => {
                format!("if {} {{\n{then}\n}} else {{\n{otherwise}\n}}", self.expression(condition))
            }
        }
    }

    fn store(&self, Store { cell, value }: &Store) -> String {
        let (place, value) = (self.place(cell), self.expression(value));
        match self.model.layout(cell.array) {
            _ if self.model.is_atomic(cell.array) => format!("atomicStore(&{place}, {value});"),
            Layout::Vectors => {
                format!("{} = {}(0u, {value});", place.trim_end_matches(".y"), self.syntax.vector())
            }
            _ => format!("{place} = {value};"),
        }
    }

    fn place(&self, Cell { array, index }: &Cell) -> String {
        let (name, index) = (array_name(*array), self.checked(index, 0..LENGTH as i128));
        match self.model.layout(*array) {
            Layout::Scalars => format!("{name}[{index}]"),
            Layout::Members => format!("{name}[{index}].value"),
            Layout::Rows | Layout::Components => format!("{name}[{index} / 2u][{index} % 2u]"),
            Layout::Vectors => format!("{name}[{index}].y"),
        }
    }

    fn variable(&self, number: usize) -> String {
        match self.model.forms.variables {
            Variables::Vector | Variables::Struct if number < GENERAL => {
                format!("v.{}", variable(number))
            }
            Variables::Array if number < GENERAL => format!("v[{number}]"),
            _ => variable(number).into(),
        }
    }

    fn is_constant(&self, expression: &Expr) -> bool {
        match expression {
            Expr::Number(_) | Expr::Size => true,
            Expr::Input(_) => self.model.forms.has_constant_inputs,
            Expr::Binary(_, parts) => parts.iter().all(|part| self.is_constant(part)),
            Expr::Select(parts) => parts.iter().all(|part| self.is_constant(part)),
            Expr::Thread | Expr::Group | Expr::Groups | Expr::Variable(_) => false,
        }
    }

    /// An operand that a compiler refuses if it is a constant outside a range, even in dead code.
    /// A call hides it.
    fn checked(&self, operand: &Expr, allowed: Range<i128>) -> String {
        let is_allowed = matches!(operand, Expr::Number(number) if allowed.contains(number));
        let text = self.expression(operand);
        if self.is_constant(operand) && !is_allowed { format!("same({text})") } else { text }
    }

    /// A condition comes in brackets.
    fn expression(&self, expression: &Expr) -> String {
        let global_id = Operator::Add.of(Operator::Mul.of(Expr::Group, Expr::Size), Expr::Thread);
        match expression {
            _ if self.model.forms.has_derived_ids && *expression == global_id => {
                self.syntax.global_id().into()
            }
            Expr::Number(number) => format!("{}u", number.rem_euclid(1 << 32)),
            Expr::Thread | Expr::Group | Expr::Size | Expr::Groups => {
                self.syntax.built_in(expression).into()
            }
            Expr::Input(which) => input(self.model, *which).into(),
            Expr::Variable(number) => self.variable(*number),
            Expr::Select(parts) => {
                let [condition, then, otherwise] = parts.each_ref().map(|it| self.expression(it));
                self.syntax.select(&condition, &then, &otherwise)
            }
            Expr::Binary(operator, parts) => self.binary(*operator, parts),
        }
    }

    fn binary(&self, operator: Operator, [left, right]: &[Expr; 2]) -> String {
        let signed = |operand| self.syntax.signed(&self.expression(operand));
        let (left, right) = match operator {
            Operator::SignedLess => (signed(left), signed(right)),
            Operator::Div | Operator::Mod => {
                (self.expression(left), self.checked(right, 1..1 << 32))
            }
            Operator::Shl => (self.checked(left, 0..2), self.checked(right, 0..32)),
            Operator::Shr => (self.expression(left), self.checked(right, 0..32)),
            _ => (self.expression(left), self.expression(right)),
        };
        format!("({left} {} {right})", symbol(operator))
    }
}
