//! One well-formed kernel, broken in one way after another.

use super::*;
use crate::ir::fixture::{Fixture, WORD};
use crate::ir::{
    Action, Attendance, Barrier, BlockId, Grid, GroupCopy, ObjectId, Op, Order, Place,
    Precondition, PreconditionOrigin, Scope, Space, Update, VarId,
};

/// A kernel that only loads `x` from `A[0]`, with terms to break it with.
struct Sample {
    kernel: Kernel,
    grid: Grid,
    x: VarId,
    array: ObjectId,
    place: Place,
    word: Term,
    flag: Term,
    bound: FunctionId,
}

impl Sample {
    fn new() -> Sample {
        let mut fixture = Fixture::new();
        let array = fixture.array("A", Space::Global);
        let (x, place) = (fixture.ir.temporary(WORD), fixture.word_at(array, 0));
        let (word, flag) = (fixture.input("n", WORD), fixture.input("flag", Sort::Bool));
        let bound = fixture.function("i", Sort::Bool, Role::Bound);
        fixture.emit(Action::Load { target: x, place: place.clone(), ghost: false });
        let grid = fixture.grid.clone();
        Sample { kernel: fixture.finish(), grid, x, array, place, word, flag, bound }
    }

    fn run(&mut self, action: Action) {
        let entry = self.kernel.entry;
        self.kernel.blocks[entry].statements[0].action = action;
    }

    fn exit(&mut self, exit: Exit) {
        let entry = self.kernel.entry;
        self.kernel.blocks[entry].exit = exit;
    }

    fn assume(&mut self, condition: Term) {
        self.run(Action::Assume { condition, precondition: false });
    }

    fn require(&mut self, condition: Term) {
        let origin = PreconditionOrigin::Other;
        self.kernel.preconditions.push(Precondition { condition, origin });
    }

    fn load(&mut self, change: impl FnOnce(&mut Place)) {
        let mut place = self.place.clone();
        change(&mut place);
        self.run(Action::Load { target: self.x, place, ghost: false });
    }

    fn barrier(&mut self, scope: Scope, mask: Option<Term>) {
        let (orders_shared, orders_global) = (self.flag, self.flag);
        let barrier = Barrier {
            id: None,
            scope,
            attendance: Attendance::All,
            mask,
            subgroup: None,
            orders_shared,
            orders_global,
            count: None,
        };
        self.run(Action::Barrier(Box::new(barrier)));
    }

    /// That the array starts with `n`.
    fn about_first_contents(&mut self) -> Term {
        let terms = &mut self.kernel.terms;
        let sort = self.kernel.objects[self.array].sort;
        let contents = terms.make(Op::Initial(self.array), sort, &[]);
        let cell = terms.select(contents, &self.place.index);
        terms.eq(cell, self.word)
    }
}

fn problem(change: impl FnOnce(&mut Sample)) -> Option<Problem> {
    let mut sample = Sample::new();
    change(&mut sample);
    validate(&sample.kernel).err().map(|invalid| invalid.problem)
}

fn wrong_sort(found: Sort, expected: Sort) -> Option<Problem> {
    Some(Problem::WrongSort { found, expected })
}

#[test]
fn every_id_is_in_range() {
    let undeclared = |id: &str| Some(Problem::Undeclared { id: id.into() });
    let havoc = Action::Havoc { target: VarId::new(7), guess: false };
    assert_eq!(problem(|it| it.run(havoc)), undeclared("var7"));
    assert_eq!(problem(|it| it.load(|at| at.object = ObjectId::new(1))), undeclared("object1"));
    assert_eq!(problem(|it| it.assume(Term::new(99))), undeclared("term99"));
    assert_eq!(problem(|it| it.exit(Exit::Jump(BlockId::new(1)))), undeclared("block1"));
    assert_eq!(problem(|it| it.kernel.entry = BlockId::new(2)), undeclared("block2"));
    let unknown_function = |it: &mut Sample| {
        let call = it.kernel.terms.make(Op::Apply(FunctionId::new(50)), Sort::Bool, &[]);
        it.assume(call);
    };
    assert_eq!(problem(unknown_function), undeclared("function50"));
}

#[test]
fn operations_take_their_own_sorts() {
    let made = |op: Op, result: Sort, operands: &[Sort]| {
        problem(|it| {
            let mut declare = |sort| {
                let id = it.kernel.functions.push(Function::new("c", vec![], sort, Role::Inexact));
                it.kernel.apply(id, &[])
            };
            let operands: Vec<Term> = operands.iter().map(|&sort| declare(sort)).collect();
            let term = it.kernel.terms.intern(op, result, &operands);
            let condition = it.kernel.terms.intern(Op::Eq, Sort::Bool, &[term, term]);
            it.assume(condition);
        })
    };
    let map = Sort::map(Sort::Int, WORD).unwrap();
    assert_eq!(made(Op::Extract(24), Sort::Bv(8), &[WORD]), None);
    assert_eq!(made(Op::Select, WORD, &[map, Sort::Int]), None);
    let broken: [(Op, Sort, &[Sort]); 9] = [
        (Op::Add, WORD, &[WORD, Sort::Bv(64)]),
        (Op::Shl, Sort::Int, &[Sort::Int, Sort::Int]),
        (Op::Not, Sort::Bool, &[Sort::Bool, Sort::Bool]),
        (Op::Extract(25), Sort::Bv(8), &[WORD]),
        (Op::ZeroExtend, Sort::Bv(8), &[WORD]),
        (Op::Ite, WORD, &[WORD, WORD, WORD]),
        (Op::Select, WORD, &[map, WORD]),
        (Op::Forall, Sort::Bool, &[WORD, Sort::Bool]),
        (Op::Var(VarId::new(0)), Sort::Int, &[]),
    ];
    for (op, result, operands) in broken {
        let expected = Problem::IllSorted { op, operands: operands.to_vec(), result };
        assert_eq!(made(op, result, operands), Some(expected));
    }
}

#[test]
fn a_bound_variable_stays_inside_its_quantifier() {
    let quantified = |it: &mut Sample| {
        let variable = it.kernel.apply(it.bound, &[]);
        let always = it.kernel.terms.make(Op::Forall, Sort::Bool, &[variable, variable]);
        it.require(always);
        variable
    };
    assert_eq!(problem(|it| _ = quantified(it)), None);
    let escaped = problem(|it| {
        let variable = quantified(it);
        it.assume(variable);
    });
    assert_eq!(escaped, Some(Problem::Unbound(Sample::new().bound)));
}

#[test]
fn preconditions_and_code_each_have_their_own_leaves() {
    let on_a_variable = problem(|it| {
        let x = it.kernel.read(it.x);
        let condition = it.kernel.terms.eq(x, it.word);
        it.require(condition);
    });
    assert_eq!(on_a_variable, Some(Problem::VariableInPrecondition));
    let with_first_contents = |add: fn(&mut Sample, Term)| {
        problem(|it| {
            let condition = it.about_first_contents();
            add(it, condition);
        })
    };
    assert_eq!(with_first_contents(Sample::require), None);
    assert_eq!(with_first_contents(Sample::assume), Some(Problem::InitialInCode));
    assert_eq!(problem(|it| it.require(it.word)), wrong_sort(WORD, Sort::Bool));
}

#[test]
fn a_place_fits_its_object() {
    let sized = |size| problem(|it| it.load(|place| place.size = size));
    assert_eq!(sized(4), None);
    assert_eq!(sized(8), wrong_sort(Sort::Bv(64), WORD));
    assert_eq!(sized(2), Some(Problem::Size { size: 2 }));
    assert_eq!(sized(0), Some(Problem::Size { size: 0 }));
    let indexed = |index: fn(&mut Sample) -> Vec<Term>| {
        problem(|it| {
            let index = index(it);
            it.load(|place| place.index = index.into());
        })
    };
    assert_eq!(indexed(|it| vec![it.kernel.terms.int(6)]), Some(Problem::Misaligned));
    assert_eq!(indexed(|it| vec![it.word]), wrong_sort(WORD, Sort::Int));
    assert_eq!(indexed(|it| it.place.index.repeat(2)), Some(Problem::TooManyIndices));
}

#[test]
fn statements_take_their_own_sorts() {
    let of = |action: fn(&Sample) -> Action| problem(|it| it.run(action(it)));
    let flag_for_word = wrong_sort(Sort::Bool, WORD);
    assert_eq!(of(|it| Action::Assign { target: it.x, value: it.flag }), flag_for_word);
    assert_eq!(of(|it| Action::Store { place: it.place.clone(), value: it.flag }), flag_for_word);
    let atomic = |it: &Sample| {
        let (place, update) = (it.place.clone(), Update::Add(it.flag));
        Action::Atomic { target: it.x, place, update, scope: Scope::Grid, order: Order::RELAXED }
    };
    assert_eq!(of(atomic), flag_for_word);
    let copy = |it: &Sample| {
        let (to, from, step) = (it.place.clone(), it.place.clone(), it.place.index[0]);
        let (count, event, handle) = (it.word, it.word, it.x);
        let copy = GroupCopy { to, from, count, to_step: step, from_step: step, event, handle };
        Action::Copy(Box::new(copy))
    };
    assert_eq!(of(copy), wrong_sort(WORD, Sort::Int));
    let not_bits = Some(Problem::NotBitVector { found: Sort::Bool });
    assert_eq!(of(|it| Action::Wait { event: it.flag }), not_bits);
}

#[test]
fn only_a_warp_has_a_mask() {
    let masked = |scope| problem(|it| it.barrier(scope, Some(it.word)));
    assert_eq!(masked(Scope::Warp(32)), None);
    assert_eq!(masked(Scope::Warp(0)), Some(Problem::NoLanes));
    assert_eq!(masked(Scope::Group), Some(Problem::MaskWithoutWarp));
}

#[test]
fn nothing_jumps_to_the_entry() {
    assert_eq!(problem(|it| it.exit(Exit::Jump(it.kernel.entry))), Some(Problem::JumpToEntry));
}

#[test]
fn the_launch_has_twelve_constants_of_one_sort() {
    let size = |change: fn(&mut Function)| {
        problem(|it| change(&mut it.kernel.functions[it.grid.group_size[1]]))
    };
    assert_eq!(size(|it| it.result = Sort::Bv(64)), Some(Problem::LaunchSort));
    assert_eq!(size(|it| it.role = Role::Inexact), Some(Problem::LaunchRole));
    assert_eq!(size(|it| it.parameters.push(WORD)), Some(Problem::Signature));
    let repeated = |it: &mut Sample| {
        it.kernel.threads = Threads::Grid(Grid { group_id: it.grid.local_id, ..it.grid.clone() });
    };
    assert_eq!(problem(repeated), Some(Problem::LaunchRepeats));
}

#[test]
fn declarations_agree_with_themselves() {
    let array = |change: fn(&mut Object)| problem(|it| change(&mut it.kernel.objects[it.array]));
    assert_eq!(array(|it| it.stride = 2), Some(Problem::Stride));
    let scalar_with_length = |it: &mut Object| {
        *it = Object { sort: WORD, stride: 1, length: Some(4.into()), ..it.clone() };
    };
    assert_eq!(array(scalar_with_length), Some(Problem::Length));
    assert_eq!(problem(|it| it.kernel.variables[it.x].sort = Sort::Bv(0)), Some(Problem::NoBits));
    let comparison = Function::new("less", vec![WORD, WORD], WORD, Role::Float(FloatOp::Less));
    assert_eq!(problem(|it| _ = it.kernel.functions.push(comparison)), Some(Problem::Signature));
}

#[test]
#[cfg(debug_assertions)]
#[should_panic = "`k` is ill-formed after my_pass: statement 0 of block0: bv32 is used as bool"]
fn a_failure_names_the_pass() {
    let mut sample = Sample::new();
    sample.assume(sample.word);
    after("my_pass", &sample.kernel);
}
