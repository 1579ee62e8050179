//! Decides a model by running every thread for every launch, input and choice.
//!
//! A run takes the groups one after another, and within a group takes each thread as far as its
//! next barrier. Every cell keeps a log of its accesses. Two of them race if they come from
//! different threads, one writes, not both are atomic, and no barrier of their group orders them.
//!
//! ```text
//! A[t] := t; x := A[t + 1];    thread 0 writes A[0], and reads A[1]
//!                              thread 1 writes A[1], finds that read in the log: a race
//! ```
//!
//! Until the first race an execution does not depend on the schedule, so one schedule finds it.
//! Where that fails (tickets, tolerated races, a value of any size from memory), a fault is still
//! real, but finding none proves nothing.

use rustc_hash::FxHashMap;

use super::flat::{Step, flatten};
use super::forms::Layout;
use super::model::{
    Array, Cell, Dialect, Expr, GENERAL, Keep, LENGTH, Leniency, MAX_DEPTH, Model, Operator,
    Orders, Statement, Store,
};
use crate::verdict::Kind;

const MAX_RUNS: usize = 400;
/// How many runs each launch gets once the answer can no longer be `Safe`.
const UNSURE_RUNS: usize = 8;
const MAX_STEPS: usize = 4000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Truth {
    Safe,
    /// No fault was found, but not every execution was tried.
    Unsure,
    /// The first fault of some execution.
    Faulty(Kind, Launch),
    /// It does something that languages define differently, runs for too long, or is a shader
    /// that goes out of bounds.
    Unusable,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Launch {
    pub size: i128,
    pub groups: i128,
    pub inputs: [i128; 2],
}

/// Walks the tree of all decisions, one path for each run.
#[derive(Default)]
struct Decisions {
    path: Vec<Decision>,
    /// How many of them this run has met.
    used: usize,
}

struct Decision {
    taken: i128,
    options: i128,
}

impl Decisions {
    fn take(&mut self, options: i128) -> i128 {
        if self.used == self.path.len() {
            self.path.push(Decision { taken: 0, options });
        }
        self.used += 1;
        self.path[self.used - 1].taken
    }

    /// Moves on to the next path, if there is one.
    fn advance(&mut self) -> bool {
        self.used = 0;
        while let Some(Decision { taken, options }) = self.path.pop() {
            if taken + 1 < options {
                self.path.push(Decision { taken: taken + 1, options });
                return true;
            }
        }
        false
    }
}

/// The order in which groups, and the threads of each, take their turns.
#[derive(Clone, Copy)]
enum Schedule {
    Forwards,
    Backwards,
}

impl Schedule {
    fn order(self, count: i128) -> impl Iterator<Item = i128> {
        (0..count).map(move |at| match self {
            Schedule::Forwards => at,
            Schedule::Backwards => count - 1 - at,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Address {
    array: Array,
    /// For an array that each group has its own copy of.
    group: Option<i128>,
    index: i128,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Read,
    Write,
    Atomic,
}

impl Mode {
    fn conflicts_with(self, other: Mode) -> bool {
        self != other || self == Mode::Write
    }
}

/// How many barriers have ordered each kind of memory.
#[derive(Default)]
struct Phases {
    local: u32,
    global: u32,
}

#[derive(Clone, Copy)]
enum Contents {
    Known(i128),
    /// The first contents plus this. Their lowest bit may have been decided.
    Arbitrary {
        added: i128,
        parity: Option<i128>,
    },
}

#[derive(Clone, Copy)]
struct Access {
    group: i128,
    thread: i128,
    /// How many barriers had ordered this memory in the group.
    phase: u32,
    mode: Mode,
    value: Option<i128>,
}

#[derive(Default)]
struct Thread {
    id: i128,
    next: usize,
    variables: [i128; GENERAL + MAX_DEPTH],
    iterations: Vec<u32>,
}

#[derive(PartialEq)]
enum Arrival {
    Barrier { step: usize, iterations: Vec<u32>, orders: Orders },
    End,
    Blocked,
}

struct Execution<'a> {
    model: &'a Model,
    steps: &'a [Step],
    labels: &'a FxHashMap<usize, usize>,
    decisions: &'a mut Decisions,
    launch: Launch,
    group: i128,
    phases: Phases,
    memory: FxHashMap<Address, Contents>,
    logs: FxHashMap<Address, Vec<Access>>,
    fuel: usize,
    /// No other schedule or value in memory could have made this run go differently.
    exact: bool,
}

pub(super) fn decide(model: &Model) -> Truth {
    let Some(steps) = flatten(&model.body) else { return Truth::Unusable };
    let mut labels = FxHashMap::default();
    for (at, step) in steps.iter().enumerate() {
        if let Step::Label(label) = step {
            labels.insert(*label, at);
        }
    }
    let mut exact = true;
    for launch in launches(model) {
        for schedule in [Schedule::Forwards, Schedule::Backwards] {
            let mut decisions = Decisions::default();
            for runs in 0.. {
                let mut execution = Execution {
                    model,
                    steps: &steps,
                    labels: &labels,
                    decisions: &mut decisions,
                    launch,
                    group: 0,
                    phases: Phases::default(),
                    memory: FxHashMap::default(),
                    logs: FxHashMap::default(),
                    fuel: MAX_STEPS,
                    exact: true,
                };
                if let Err(truth) = execution.run(schedule) {
                    return truth;
                }
                exact &= execution.exact && runs < MAX_RUNS;
                if !decisions.advance() || (!exact && runs >= UNSURE_RUNS) {
                    break;
                }
            }
            if exact {
                break;
            }
        }
    }
    if exact { Truth::Safe } else { Truth::Unsure }
}

/// The largest first, since it is the likeliest to go wrong.
pub(super) fn launches(model: &Model) -> Vec<Launch> {
    let mut all = Vec::new();
    let [last_p, last_q] = model.limits;
    for size in model.sizes.clone() {
        for groups in model.groups.clone() {
            for p in 0..=last_p {
                all.extend((0..=last_q).map(|q| Launch { size, groups, inputs: [p, q] }));
            }
        }
    }
    all.reverse();
    all
}

impl Execution<'_> {
    fn run(&mut self, schedule: Schedule) -> Result<(), Truth> {
        for group in schedule.order(self.launch.groups) {
            self.group = group;
            let ids = schedule.order(self.launch.size);
            self.run_group(ids.map(|id| Thread { id, ..Thread::default() }).collect())?;
        }
        Ok(())
    }

    fn fault(&self, kind: Kind) -> Truth {
        Truth::Faulty(kind, self.launch)
    }

    fn run_group(&mut self, mut threads: Vec<Thread>) -> Result<(), Truth> {
        loop {
            let mut arrivals = threads
                .iter_mut()
                .map(|thread| self.advance(thread))
                .collect::<Result<Vec<_>, _>>()?;
            let blocked = arrivals.contains(&Arrival::Blocked);
            let excused = self.model.option == Some(Leniency::EarlyExit);
            arrivals.retain(|arrival| {
                *arrival != Arrival::Blocked && !(excused && *arrival == Arrival::End)
            });
            if arrivals.iter().any(|arrival| *arrival != arrivals[0]) {
                return Err(self.fault(Kind::BarrierDivergence));
            }
            match arrivals.first() {
                Some(Arrival::Barrier { orders, .. }) if !blocked => {
                    self.phases.local += u32::from(orders.local());
                    self.phases.global += u32::from(orders.global());
                }
                _ => return Ok(()),
            }
        }
    }

    fn advance(&mut self, thread: &mut Thread) -> Result<Arrival, Truth> {
        loop {
            self.fuel = self.fuel.checked_sub(1).ok_or(Truth::Unusable)?;
            let step = &self.steps[thread.next];
            thread.next += usize::from(!matches!(step, Step::Return));
            match step {
                Step::Return => return Ok(Arrival::End),
                Step::Unless(condition, _) | Step::Do(Statement::Assume(condition))
                    if self.value(condition, thread)? != 0 => {}
                Step::Do(Statement::Assume(_)) => return Ok(Arrival::Blocked),
                Step::Unless(_, label) | Step::Jump(label) => thread.next = self.labels[label],
                Step::Label(_) => {}
                Step::Enter(depth) => {
                    thread.iterations.truncate(*depth);
                    thread.iterations.push(0);
                }
                Step::Repeat(depth) => thread.iterations[*depth] += 1,
                Step::Depth(depth) => thread.iterations.truncate(*depth),
                Step::Do(Statement::Barrier { orders, .. }) => {
                    return Ok(Arrival::Barrier {
                        step: thread.next,
                        iterations: thread.iterations.clone(),
                        orders: *orders,
                    });
                }
                Step::Do(statement) => self.act(statement, thread)?,
            }
        }
    }

    fn act(&mut self, statement: &Statement, thread: &mut Thread) -> Result<(), Truth> {
        match statement {
            Statement::Assign(variable, value) => {
                thread.variables[*variable] = self.value(value, thread)?
            }
            Statement::Choose(variable) => thread.variables[*variable] = self.decisions.take(2),
            Statement::Assert(condition) if self.value(condition, thread)? == 0 => {
                return Err(self.fault(Kind::Assertion));
            }
            Statement::Load { into, cell, keep } => {
                let mut contents = self.contents(cell, thread)?;
                let loaded = into.map(|variable| (variable, self.reveal(&mut contents, *keep)));
                self.access(cell, thread, contents, Mode::Read)?;
                if let Some((variable, value)) = loaded {
                    thread.variables[variable] = value;
                }
            }
            Statement::Store(Store { cell, value }) => {
                let contents = Contents::Known(self.value(value, thread)?);
                self.access(cell, thread, contents, Mode::Write)?;
            }
            Statement::AtomicAdd { into, cell, amount } => {
                let mut contents = self.contents(cell, thread)?;
                let amount = self.value(amount, thread)?;
                let old = into.map(|variable| (variable, self.reveal(&mut contents, Keep::Whole)));
                let (Contents::Known(number) | Contents::Arbitrary { added: number, .. }) =
                    &mut contents;
                *number = self.wrap(*number + amount);
                self.access(cell, thread, contents, Mode::Atomic)?;
                if let Some((variable, old)) = old {
                    thread.variables[variable] = old;
                    self.exact = false;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Decides as much of a cell's first contents as the reader needs.
    fn reveal(&mut self, contents: &mut Contents, keep: Keep) -> i128 {
        let only_parity = keep == Keep::Parity;
        let number = match *contents {
            Contents::Known(number) => number,
            Contents::Arbitrary { added, parity } => {
                let first = parity.unwrap_or_else(|| self.decisions.take(2));
                let number = self.wrap(first + added);
                *contents = if only_parity {
                    Contents::Arbitrary { added, parity: Some(first) }
                } else {
                    Contents::Known(number)
                };
                self.exact &= only_parity;
                number
            }
        };
        if only_parity { number.rem_euclid(2) } else { number }
    }

    fn address(&self, cell: &Cell, thread: &Thread) -> Result<Address, Truth> {
        let group = (cell.array == Array::Local).then_some(self.group);
        let index = self.value(&cell.index, thread)?;
        if self.model.is_shader() && index >= LENGTH as i128 {
            return Err(Truth::Unusable);
        }
        Ok(Address { array: cell.array, group, index })
    }

    fn contents(&self, cell: &Cell, thread: &Thread) -> Result<Contents, Truth> {
        let first = match (self.model.dialect, cell.array) {
            (Dialect::Wgsl, Array::Local) => Contents::Known(0),
            _ => Contents::Arbitrary { added: 0, parity: None },
        };
        Ok(self.memory.get(&self.address(cell, thread)?).copied().unwrap_or(first))
    }

    /// Leaves `contents` in the cell. The index is evaluated here, so no variable may have changed.
    fn access(
        &mut self,
        cell: &Cell,
        thread: &Thread,
        contents: Contents,
        mode: Mode,
    ) -> Result<(), Truth> {
        let value = if let Contents::Known(number) = contents { Some(number) } else { None };
        let phase = if cell.array == Array::Local { self.phases.local } else { self.phases.global };
        let new = Access { group: self.group, thread: thread.id, phase, mode, value };
        let race = self.fault(Kind::Race);
        let mut address = self.address(cell, thread)?;
        self.memory.insert(address, contents);
        // In WGSL an access to one component of a vector may touch the other too.
        let is_paired = self.model.dialect == Dialect::Wgsl
            && self.model.layout(cell.array) == Layout::Components;
        if is_paired {
            address.index /= 2;
        }
        let log = self.logs.entry(address).or_default();
        for old in log.iter().filter(|old| old.mode.conflicts_with(mode)) {
            let same_group = old.group == new.group;
            if same_group && (old.thread == new.thread || old.phase != new.phase) {
                continue;
            }
            let is_tolerated = match self.model.option {
                _ if self.model.is_atomic(cell.array) => true,
                Some(Leniency::IntraGroup) => !same_group,
                Some(Leniency::Benign) if is_paired => true,
                Some(Leniency::Benign) => {
                    old.mode == Mode::Atomic || mode == Mode::Atomic || old.value == value
                }
                Some(Leniency::EarlyExit) | None => false,
            };
            if !is_tolerated {
                return Err(race);
            }
            self.exact = false;
        }
        log.push(new);
        Ok(())
    }

    fn wrap(&self, number: i128) -> i128 {
        self.model.bits.map_or(number, |bits| number.rem_euclid(1 << bits))
    }

    fn value(&self, expression: &Expr, thread: &Thread) -> Result<i128, Truth> {
        let number = match expression {
            Expr::Number(number) => *number,
            Expr::Thread => thread.id,
            Expr::Group => self.group,
            Expr::Size => self.launch.size,
            Expr::Groups => self.launch.groups,
            Expr::Input(which) => self.launch.inputs[*which],
            Expr::Variable(variable) => thread.variables[*variable],
            Expr::Select(parts) => {
                let [condition, then, otherwise] = &**parts;
                let chosen = if self.value(condition, thread)? != 0 { then } else { otherwise };
                self.value(chosen, thread)?
            }
            Expr::Binary(operator, parts) => {
                let [left, right] = &**parts;
                let (left, right) = (self.value(left, thread)?, self.value(right, thread)?);
                self.apply(*operator, left, right).ok_or(Truth::Unusable)?
            }
        };
        Some(self.wrap(number)).filter(|number| number.abs() < 1 << 60).ok_or(Truth::Unusable)
    }

    fn apply(&self, operator: Operator, a: i128, b: i128) -> Option<i128> {
        let bits = self.model.bits.unwrap_or(0);
        let signed = |n: i128| if bits > 0 && n >> (bits - 1) == 1 { n - (1 << bits) } else { n };
        let is_wgsl = self.model.dialect == Dialect::Wgsl;
        Some(match operator {
            Operator::Div if is_wgsl && b == 0 => a,
            Operator::Mod if is_wgsl && b == 0 => 0,
            Operator::Shl if is_wgsl => a << (b % 32),
            Operator::Shr if is_wgsl => a >> (b % 32),
            Operator::Add => a + b,
            Operator::Sub => a - b,
            Operator::Mul => a * b,
            Operator::Div => a.checked_div_euclid(b)?,
            Operator::Mod => a.checked_rem_euclid(b)?,
            Operator::Shl | Operator::Shr if !(0..bits.into()).contains(&b) => return None,
            Operator::Shl => a << b,
            Operator::Shr => a >> b,
            Operator::Xor => a ^ b,
            Operator::Mask | Operator::And => a & b,
            Operator::Or => a | b,
            Operator::Less => (a < b).into(),
            Operator::AtMost => (a <= b).into(),
            Operator::SignedLess => (signed(a) < signed(b)).into(),
            Operator::Equal => (a == b).into(),
            Operator::Differ => (a != b).into(),
        })
    }
}
