//! What each pass makes of a small kernel.

use super::*;
use crate::ir::cfg::Cfg;
use crate::ir::fixture::{Fixture, WORD};
use crate::ir::{Action, Check, Exit, Fence, Place, Sort, Space, print};

/// The lines of a kernel's blocks.
fn code(kernel: &Kernel) -> Vec<String> {
    let text = print::kernel(kernel);
    let lines = text.lines().skip_while(|&line| line != "block0:");
    lines.map(|line| line.trim().to_owned()).collect()
}

#[test]
fn tidy_keeps_an_access_whose_value_is_dead() {
    let mut fixture = Fixture::new();
    let array = fixture.array("A", Space::Global);
    for ghost in [true, false] {
        let (target, place) = (fixture.ir.temporary(WORD), fixture.word_at(array, 8));
        fixture.emit(Action::Load { target, place, ghost });
        let (copy, value) = (fixture.ir.temporary(WORD), fixture.ir.read(target));
        fixture.emit(Action::Assign { target: copy, value });
    }
    let mut kernel = fixture.finish();
    tidy(&mut kernel);
    assert_eq!(code(&kernel), ["block0:", "_0 := load A[8] size 4", "return"]);
}

#[test]
fn tidy_makes_one_branch_of_an_or() {
    let mut fixture = Fixture::new();
    let (a, b) = (fixture.input("a", Sort::Bool), fixture.input("b", Sort::Bool));
    let [second, body, end] = [(); 3].map(|()| fixture.new_block());
    fixture.end(Exit::Branch { condition: a, then: body, otherwise: second }, second);
    fixture.end(Exit::Branch { condition: b, then: body, otherwise: end }, body);
    fixture.emit(Action::Fence(Fence::VAGUE));
    fixture.end(Exit::Jump(end), end);
    let mut kernel = fixture.finish();
    tidy(&mut kernel);
    let branch = "branch !b && !a, block2, block1";
    assert_eq!(
        code(&kernel),
        ["block0:", branch, "block1:", "fence", "jump block2", "block2:", "return"]
    );
}

#[test]
fn tidy_keeps_two_loops_apart() {
    let mut fixture = Fixture::new();
    let condition = fixture.input("again", Sort::Bool);
    let [outer, inner, latch, end] = [(); 4].map(|()| fixture.new_block());
    fixture.end(Exit::Jump(outer), outer);
    fixture.end(Exit::Jump(inner), inner);
    fixture.end(Exit::Branch { condition, then: inner, otherwise: latch }, latch);
    fixture.end(Exit::Branch { condition, then: outer, otherwise: end }, end);
    let mut kernel = fixture.finish();
    tidy(&mut kernel);
    assert_eq!(Cfg::new(&kernel).unwrap().loops.len(), 2);
}

#[test]
fn merging_drops_only_what_cannot_be_reached() {
    let mut fixture = Fixture::new();
    let array = fixture.array("A", Space::Global);
    let [unreached, end] = [(); 2].map(|()| fixture.new_block());
    fixture.emit(Action::Fence(Fence::VAGUE));
    fixture.end(Exit::Jump(end), unreached);
    fixture.emit(Action::Fence(Fence::VAGUE));
    fixture.end(Exit::Jump(end), end);
    fixture.emit(Action::Clobber { object: array });
    let mut kernel = fixture.finish();
    merge_blocks::merge_blocks(&mut kernel);
    assert_eq!(code(&kernel), ["block0:", "fence", "clobber A", "return"]);
}

#[test]
fn an_array_is_promoted_only_if_it_is_private_and_used_cell_by_cell() {
    let mut fixture = Fixture::new();
    let (word, double) = (fixture.input("n", WORD), fixture.input("m", Sort::Bv(64)));
    let mut store = |name, space| {
        let array = fixture.array(name, space);
        let place = fixture.word_at(array, 0);
        fixture.emit(Action::Store { place: place.clone(), value: word });
        place
    };
    store("own", Space::Private);
    store("tile", Space::Shared);
    let place = Place { size: 8, ..store("pair", Space::Private) };
    fixture.emit(Action::Store { place, value: double });
    let mut kernel = fixture.finish();
    promote::promote_private_arrays(&mut kernel);
    let expected = [
        "own[0] := n",
        "store tile[0] size 4 := n",
        "store pair[0] size 4 := n",
        "store pair[0] size 8 := m",
    ];
    assert_eq!(code(&kernel)[1..5], expected);
}

#[test]
fn only_an_assertion_about_the_launch_is_assumed() {
    let mut fixture = Fixture::new();
    let n = fixture.input("n", WORD);
    let (size, id) = (fixture.grid.group_size[0], fixture.grid.local_id[0]);
    for (left, check) in [(size, Check::Assertion), (size, Check::Contract), (id, Check::Assertion)]
    {
        let left = fixture.ir.apply(left, &[]);
        let condition = fixture.ir.terms.less(left, n);
        fixture.emit(Action::Assert { condition, check, message: "fails".into() });
    }
    let mut kernel = fixture.finish();
    assert_eq!(launch_assertions::assume(&mut kernel).len(), 1);
    let expected = [
        "requires size.x < n",
        "assert contract size.x < n else \"fails\"",
        "assert thread.x < n else \"fails\"",
    ];
    assert_eq!(code(&kernel)[1..4], expected);
}
