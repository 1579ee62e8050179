//! Grows random kernels that are only just safe, and breaks half of them with one small edit.

use fastrand::Rng;

use super::edit;
use super::forms::Forms;
use super::model::Operator::*;
use super::model::{
    Array, Call, Cell, Dialect, Expr, GENERAL, Keep, Leniency, MAX_DEPTH, Model, Orders, Statement,
    Store, Target,
};
use super::oracle::{self, Truth};

/// A kernel, and what the oracle says of it.
pub(super) struct Sample {
    pub model: Model,
    pub truth: Truth,
}

impl Sample {
    fn of(model: Model) -> Sample {
        Sample { truth: oracle::decide(&model), model }
    }

    fn is_faulty(&self) -> bool {
        matches!(self.truth, Truth::Faulty(..))
    }
}

pub(super) fn generate(seed: u64, dialects: &[Dialect]) -> Sample {
    let mut rng = Rng::with_seed(seed);
    let model = empty(dialects[rng.usize(..dialects.len())], &mut rng);
    let mut safe = Sample { model, truth: Truth::Safe };
    let wanted = rng.usize(4..14);
    let may_be_unsure = rng.u8(..4) == 0;
    let acceptable = |truth| truth == Truth::Safe || (may_be_unsure && truth == Truth::Unsure);

    // Keep each addition that leaves the kernel safe.
    let (mut added, mut broken) = (0, None);
    for _ in 0..4 * wanted {
        let mut model = safe.model.clone();
        insert(&mut model, &mut rng);
        let grown = Sample::of(model);
        if acceptable(grown.truth) {
            safe = grown;
            added += 1;
        } else if grown.is_faulty() {
            broken = Some(grown);
        }
        if added == wanted {
            break;
        }
    }

    let wants_fault = rng.bool();
    let attempts = if wants_fault { 25 } else { 2 };
    for _ in 0..attempts {
        let edited = Sample::of(edit::slip(&safe.model, &mut rng));
        let serves = if wants_fault { edited.is_faulty() } else { acceptable(edited.truth) };
        if serves {
            return edited;
        }
    }
    broken.filter(|_| wants_fault).unwrap_or(safe)
}

fn pick<T: Clone>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())].clone()
}

fn empty(dialect: Dialect, rng: &mut Rng) -> Model {
    let mut model = Model {
        dialect,
        bits: pick(rng, &[None, None, None, Some(8), Some(32)]),
        sizes: pick(rng, &[2..=2, 3..=3, 4..=4, 4..=4, 8..=8, 2..=4, 1..=5]),
        groups: 1..=1,
        limits: [rng.i128(1..4), rng.i128(0..2)],
        option: None,
        forms: Forms::default(),
        body: Vec::new(),
    };
    if rng.u8(..5) == 0 {
        model.option = Some(pick(
            rng,
            &[Leniency::Benign, Leniency::Benign, Leniency::IntraGroup, Leniency::EarlyExit],
        ));
    }
    if model.has_groups() {
        (model.bits, model.groups) = (Some(32), pick(rng, &[1..=1, 2..=2, 2..=2, 1..=2, 3..=3]));
    }
    if model.is_shader() {
        model.forms = Forms::random(rng);
    }
    model
}

/// Adds a few statements somewhere, or puts a branch or a loop around some.
fn insert(model: &mut Model, rng: &mut Rng) {
    let shape = Model { body: Vec::new(), ..model.clone() };
    let which = rng.usize(..edit::count_blocks(model));
    edit::with_block(model, which, &mut |block, depth| {
        let at = rng.usize(..=block.len());
        let end = if rng.u8(..8) == 0 { rng.usize(at..=block.len()) } else { at };
        let inside: Vec<Statement> = block.drain(at..end).collect();
        let mut maker = Maker { model: &shape, rng, depth };
        let new = if inside.is_empty() { maker.statements() } else { vec![maker.compound(inside)] };
        block.splice(at..at, new);
    });
}

/// The threads among which an index is meant to be unique.
#[derive(Clone, Copy, PartialEq)]
enum Among {
    Group,
    Grid,
}

impl Among {
    fn users_of(array: Array) -> Among {
        if array == Array::Global { Among::Grid } else { Among::Group }
    }
}

struct Maker<'a> {
    model: &'a Model,
    rng: &'a mut Rng,
    /// How many loops are around.
    depth: usize,
}

impl Maker<'_> {
    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        pick(self.rng, options)
    }

    fn general(&mut self) -> usize {
        self.rng.usize(..GENERAL)
    }

    fn statements(&mut self) -> Vec<Statement> {
        let variable = self.general();
        let single = match self.rng.u8(..40) {
            0..8 => self.access(),
            8..13 => return vec![self.barrier(), self.access()],
            13..15 => return vec![self.barrier(), self.access(), self.barrier()],
            15..17 => self.barrier(),
            17..21 => return vec![self.assignment(variable), self.access_at(variable)],
            21..24 => {
                let load = Statement::Load {
                    into: Some(variable),
                    cell: self.cell(),
                    keep: if self.rng.u8(..3) > 0 { Keep::Parity } else { Keep::Whole },
                };
                return vec![load, self.access_at(variable)];
            }
            24..32 => self.compound(Vec::new()),
            32..35 => self.leave(),
            35 | 36 if self.model.has_groups() => {
                let cell = self.cell();
                let amount = self.pick(&[1.into(), 1.into(), 2.into(), Expr::Thread]);
                let into = self.rng.bool().then_some(variable);
                let ticketed = self.array().at(Expr::Variable(variable));
                let mut statements = vec![Statement::AtomicAdd { into, cell, amount }];
                if into.is_some() {
                    statements.push(Statement::store(ticketed, Expr::Thread));
                }
                return statements;
            }
            37 if self.model.is_boogie() => {
                return vec![Statement::Choose(variable), self.access_at(variable)];
            }
            38 if self.model.is_boogie() => match self.rng.u8(..4) {
                0 => Statement::Assume(self.condition()),
                _ => Statement::Assert(self.condition()),
            },
            _ => self.assignment(variable),
        };
        vec![single]
    }

    fn assignment(&mut self, variable: usize) -> Statement {
        let value = match self.rng.u8(..6) {
            0 | 1 => Add.of(Expr::Variable(variable), self.uniform()),
            2 => Sub.of(1, Expr::Variable(variable)),
            3 => self.uniform(),
            _ => self.index(Among::Group),
        };
        Statement::Assign(variable, value)
    }

    fn barrier(&mut self) -> Statement {
        let partial = self.model.has_groups() && self.rng.u8(..3) == 0;
        let orders = match partial {
            true if self.model.dialect == Dialect::Glsl => Orders::Local,
            true => self.pick(&[Orders::Local, Orders::Global]),
            false => Orders::Both,
        };
        let call = if self.rng.u8(..6) == 0 { Call::ThroughProcedure } else { Call::Direct };
        Statement::Barrier { orders, call }
    }

    fn array(&mut self) -> Array {
        self.pick(&[Array::Global, Array::Local])
    }

    fn cell(&mut self) -> Cell {
        match self.rng.u8(..6) {
            0 => Array::Table.at(self.pick(&[
                0.into(),
                Mod.of(Expr::Thread, 2),
                Expr::Input(1),
                Expr::Group,
            ])),
            1 => self.array().at(self.uniform()),
            _ => {
                let array = self.array();
                array.at(self.index(Among::users_of(array)))
            }
        }
    }

    fn read_or_write(&mut self, cell: Cell) -> Statement {
        if self.rng.u8(..3) == 0 || cell.array == Array::Table {
            return Statement::Load { into: None, cell, keep: Keep::Whole };
        }
        let value = if self.rng.bool() { self.uniform() } else { self.index(Among::Group) };
        Statement::store(cell, value)
    }

    fn access(&mut self) -> Statement {
        let cell = self.cell();
        self.read_or_write(cell)
    }

    /// An access whose index depends on a variable.
    fn access_at(&mut self, variable: usize) -> Statement {
        let (array, variable) = (self.array(), Expr::Variable(variable));
        let id = self.id(Among::users_of(array));
        let index = match self.rng.u8(..4) {
            0 => variable,
            1 => Add.of(Mul.of(id, 2), variable),
            2 => Add.of(id, Mul.of(variable, self.total())),
            _ => Add.of(id, variable),
        };
        self.read_or_write(array.at(index))
    }

    fn leave(&mut self) -> Statement {
        let targets = [Target::Return, Target::Break, Target::Break, Target::Continue, Target::Out];
        let to = self.pick(&targets[..if self.depth == 0 { 1 } else { targets.len() }]);
        let store = (self.rng.u8(..3) == 0).then(|| Store {
            cell: Array::Local.at(self.index(Among::Group)),
            value: Expr::Thread,
        });
        Statement::Leave { condition: self.condition(), store, to }
    }

    fn compound(&mut self, mut inside: Vec<Statement>) -> Statement {
        let has_loop = inside.iter_mut().any(|statement| !statement.blocks().is_empty());
        if self.rng.bool() || self.depth >= MAX_DEPTH || has_loop {
            let condition = self.condition();
            let otherwise = if self.rng.u8(..3) == 0 { vec![self.access()] } else { Vec::new() };
            let then = if inside.is_empty() { self.statements() } else { inside };
            return Statement::If(condition, then, otherwise);
        }
        let counter = GENERAL + self.depth;
        let i = || Expr::Variable(counter);
        let bound = self.pick(&[2.into(), 3.into(), Expr::Size, Expr::Input(0), Expr::Input(0)]);
        let (first, condition, next) = match self.rng.u8(..10) {
            0..3 => (0.into(), Less.of(i(), bound), Add.of(i(), 1)),
            3 => (Expr::Thread, Less.of(i(), Mul.of(bound, 3)), Add.of(i(), Expr::Size)),
            4 => (Div.of(Expr::Size, 2), Less.of(0, i()), Div.of(i(), 2)),
            5 => (1.into(), Less.of(i(), Expr::Size), Mul.of(i(), 2)),
            6 => (bound, Differ.of(i(), 0), Sub.of(i(), 1)),
            7 => (0.into(), AtMost.of(i(), Mod.of(Expr::Thread, 3)), Add.of(i(), 1)),
            8 => (bound, SignedLess.of(-1, i()), Sub.of(i(), 2)),
            _ => (
                self.uniform(),
                Less.of(i(), Add.of(self.uniform(), 2)),
                Add.of(i(), self.pick(&[1, 2])),
            ),
        };
        self.depth += 1;
        let body = if inside.is_empty() { self.statements() } else { inside };
        self.depth -= 1;
        Statement::Loop { counter, first, condition, next, body }
    }

    fn condition(&mut self) -> Expr {
        let compare = self.pick(&[Less, Less, AtMost, SignedLess, Equal, Equal, Differ]);
        match self.rng.u8(..10) {
            0..3 => compare.of(Expr::Thread, self.uniform()),
            3 => Equal.of(Mod.of(Expr::Thread, 2), self.pick(&[0, 1])),
            4 => Equal.of(self.id(Among::Grid), 0),
            5 | 6 => compare.of(self.uniform(), self.uniform()),
            7 => compare.of(Expr::Variable(self.general()), self.uniform()),
            8 => compare.of(self.index(Among::Group), self.uniform()),
            _ => self.pick(&[And, Or]).of(self.condition(), self.condition()),
        }
    }

    /// Likely to be the same in all threads.
    fn uniform(&mut self) -> Expr {
        match self.rng.u8(..12) {
            0..4 if self.depth > 0 => Expr::Variable(GENERAL + self.rng.usize(..self.depth)),
            0..6 => self.rng.i128(0..4).into(),
            6 | 7 => Expr::Input(0),
            8 => Expr::Size,
            9 if self.model.has_groups() => Expr::Group,
            9 => Expr::Input(1),
            10 => Expr::Variable(self.rng.usize(..GENERAL + 1)),
            _ => self.pick(&[Add, Sub, Mul]).of(self.uniform(), self.uniform()),
        }
    }

    fn id(&self, among: Among) -> Expr {
        if among == Among::Grid && self.model.has_groups() {
            Add.of(Mul.of(Expr::Group, Expr::Size), Expr::Thread)
        } else {
            Expr::Thread
        }
    }

    fn total(&self) -> Expr {
        if self.model.has_groups() { Mul.of(Expr::Size, Expr::Groups) } else { Expr::Size }
    }

    /// Likely to differ from thread to thread.
    fn index(&mut self, among: Among) -> Expr {
        let (id, is_shader) = (self.id(among), self.model.is_shader());
        match (self.rng.u8(..20), self.model.bits) {
            (0..2, _) => Add.of(id, self.uniform()),
            (2, _) => Sub.of(id, self.uniform()),
            (3 | 4, _) => Add.of(Mul.of(id, self.pick(&[2, 3, 4])), self.uniform()),
            (5 | 6, _) => Add.of(Mul.of(self.uniform(), self.total()), id),
            (7, _) => Mod.of(
                Add.of(id, self.uniform()),
                if among == Among::Grid { self.total() } else { Expr::Size },
            ),
            (8, _) => Sub.of(Sub.of(Expr::Size, 1), id),
            (9, _) => Div.of(id, 2),
            (10, _) => Mul.of(id, self.uniform()),
            (11, _) => Expr::Select(Box::new([self.condition(), id, self.index(among)])),
            (12, Some(_)) => Xor.of(id, self.uniform()),
            // A shader's indices stay in bounds, so what has wrapped is made small again.
            (13, _) if is_shader => Shr.of(Shl.of(id, self.rng.i128(28..32)), 27),
            (15, _) if is_shader => {
                Mod.of(Add.of(Mul.of(id, (1 << 30) + self.rng.i128(0..2)), self.uniform()), 251)
            }
            (16, _) if is_shader => self.pick(&[Div, Mod]).of(id, self.uniform()),
            (17, _) if self.model.dialect == Dialect::Wgsl => {
                self.pick(&[Shl, Shr]).of(id, Add.of(self.uniform(), 32))
            }
            (13, Some(bits)) => Shl.of(id, i128::from(bits - self.rng.u32(1..5))),
            (14, Some(_)) => self.pick(&[Shl, Shr, Mask]).of(id, self.uniform()),
            (15, Some(bits)) => {
                Add.of(Mul.of(id, (1 << (bits - 2)) + self.rng.i128(0..2)), self.uniform())
            }
            _ => id,
        }
    }
}
