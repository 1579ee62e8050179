//! Decides a model by running every thread for every launch, input and choice.
//!
//! Until the first race an execution does not depend on the schedule, so one schedule finds it.
//! Where that fails (tickets, tolerated races, a value of any size from memory), a fault is still
//! real, but finding none proves nothing.

use rustc_hash::FxHashMap;

use super::flat::{Step, flatten};
use super::model::{Array, Cell, Expr, GENERAL, Leniency, MAX_DEPTH, Model, Operator, Statement};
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
    /// It does something that languages define differently, or runs for too long.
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
    /// The option taken at each, and how many there are.
    path: Vec<(i128, i128)>,
    used: usize,
}

impl Decisions {
    fn take(&mut self, options: i128) -> i128 {
        if self.used == self.path.len() {
            self.path.push((0, options));
        }
        self.used += 1;
        self.path[self.used - 1].0
    }

    fn advance(&mut self) -> bool {
        self.used = 0;
        while let Some((taken, options)) = self.path.pop() {
            if taken + 1 < options {
                self.path.push((taken + 1, options));
                return true;
            }
        }
        false
    }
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
    writes: bool,
    atomic: bool,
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
    Barrier { step: usize, iterations: Vec<u32>, orders: [bool; 2] },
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
    phases: [u32; 2],
    memory: FxHashMap<(Array, i128, i128), (Contents, Vec<Access>)>,
    fuel: usize,
    exact: bool,
}

pub(super) fn decide(model: &Model) -> Truth {
    let Some(steps) = flatten(&model.body) else { return Truth::Unusable };
    let label = |(at, step): (usize, &Step)| {
        if let Step::Label(label) = step { Some((*label, at)) } else { None }
    };
    let labels = steps.iter().enumerate().filter_map(label).collect();
    let mut exact = true;
    for launch in launches(model) {
        for backwards in [false, true] {
            let mut decisions = Decisions::default();
            for runs in 0.. {
                let mut execution = Execution {
                    model,
                    steps: &steps,
                    labels: &labels,
                    decisions: &mut decisions,
                    launch,
                    group: 0,
                    phases: [0; 2],
                    memory: FxHashMap::default(),
                    fuel: MAX_STEPS,
                    exact: true,
                };
                if let Err(truth) = execution.run(backwards) {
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
    for (size, groups) in
        model.sizes.clone().flat_map(|size| model.groups.clone().map(move |groups| (size, groups)))
    {
        let inputs = (0..=model.limits[0]).flat_map(|p| (0..=model.limits[1]).map(move |q| [p, q]));
        all.extend(inputs.map(|inputs| Launch { size, groups, inputs }));
    }
    all.reverse();
    all
}

impl Execution<'_> {
    fn run(&mut self, backwards: bool) -> Result<(), Truth> {
        let ordered =
            |count: i128| (0..count).map(move |at| if backwards { count - 1 - at } else { at });
        for group in ordered(self.launch.groups) {
            self.group = group;
            self.run_group(
                ordered(self.launch.size).map(|id| Thread { id, ..Thread::default() }).collect(),
            )?;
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
            let (Some(Arrival::Barrier { orders, .. }), false) = (arrivals.first(), blocked) else {
                return Ok(());
            };
            (0..2).for_each(|space| self.phases[space] += u32::from(orders[space]));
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
            Statement::Load { into, cell, parity } => {
                let mut contents = self.contents(cell, thread)?;
                let loaded = into.map(|variable| (variable, self.reveal(&mut contents, *parity)));
                self.access(cell, thread, contents, false, false)?;
                loaded.into_iter().for_each(|(variable, value)| thread.variables[variable] = value);
            }
            Statement::Store(cell, value) => {
                self.access(cell, thread, Contents::Known(self.value(value, thread)?), true, false)?
            }
            Statement::AtomicAdd { into, cell, amount } => {
                let (mut contents, amount) =
                    (self.contents(cell, thread)?, self.value(amount, thread)?);
                let old = into.map(|variable| (variable, self.reveal(&mut contents, false)));
                let (Contents::Known(number) | Contents::Arbitrary { added: number, .. }) =
                    &mut contents;
                *number = self.wrap(*number + amount);
                self.access(cell, thread, contents, true, true)?;
                if let Some((variable, old)) = old {
                    (thread.variables[variable], self.exact) = (old, false);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Decides as much of a cell's first contents as the reader needs.
    fn reveal(&mut self, contents: &mut Contents, only_parity: bool) -> i128 {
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

    fn key(
        &self,
        Cell(array, index): &Cell,
        thread: &Thread,
    ) -> Result<(Array, i128, i128), Truth> {
        Ok((
            *array,
            if *array == Array::Local { self.group } else { 0 },
            self.value(index, thread)?,
        ))
    }

    fn contents(&self, cell: &Cell, thread: &Thread) -> Result<Contents, Truth> {
        Ok(self
            .memory
            .get(&self.key(cell, thread)?)
            .map_or(Contents::Arbitrary { added: 0, parity: None }, |cell| cell.0))
    }

    /// Leaves `contents` in the cell. The index is evaluated here, so no variable may have changed.
    fn access(
        &mut self,
        cell: &Cell,
        thread: &Thread,
        contents: Contents,
        writes: bool,
        atomic: bool,
    ) -> Result<(), Truth> {
        let value = if let Contents::Known(number) = contents { Some(number) } else { None };
        let phase = self.phases[usize::from(cell.0 != Array::Local)];
        let new = Access { group: self.group, thread: thread.id, phase, writes, atomic, value };
        let (race, key) = (self.fault(Kind::Race), self.key(cell, thread)?);
        let (held, log) = self.memory.entry(key).or_insert((contents, Vec::new()));
        *held = contents;
        for old in log.iter().filter(|old| (old.writes || writes) && !(old.atomic && atomic)) {
            match self.model.option {
                _ if old.group == new.group && (old.thread == new.thread || old.phase != phase) => {
                }
                Some(Leniency::IntraGroup) if old.group != new.group => self.exact = false,
                Some(Leniency::Benign) if old.atomic || atomic || old.value == value => {
                    self.exact = false
                }
                _ => return Err(race),
            }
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
                self.value(&parts[if self.value(&parts[0], thread)? != 0 { 1 } else { 2 }], thread)?
            }
            Expr::Binary(operator, parts) => self
                .apply(*operator, self.value(&parts[0], thread)?, self.value(&parts[1], thread)?)
                .ok_or(Truth::Unusable)?,
        };
        Some(self.wrap(number)).filter(|number| number.abs() < 1 << 60).ok_or(Truth::Unusable)
    }

    fn apply(&self, operator: Operator, a: i128, b: i128) -> Option<i128> {
        let bits = self.model.bits.unwrap_or(0);
        let signed = |n: i128| if bits > 0 && n >> (bits - 1) == 1 { n - (1 << bits) } else { n };
        Some(match operator {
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
