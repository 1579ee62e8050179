//! `--check-array-bounds`: asserts that each access to an object of known size stays inside it.

use smallvec::smallvec;

use crate::ir::{
    Action, Check, Completion, CountingBarrier, Kernel, Op, Place, Statement, Term, WINDOW,
    validate,
};

pub(crate) fn assert_bounds(kernel: &mut Kernel) {
    for block in kernel.blocks.ids() {
        for statement in std::mem::take(&mut kernel.blocks[block].statements) {
            for action in checks(kernel, &statement.action) {
                kernel.blocks[block].statements.push(Statement { action, ..statement.clone() });
            }
            kernel.blocks[block].statements.push(statement);
        }
    }
    validate::after("assert_bounds", kernel);
}

/// The elements that a copy goes through, starting at its place.
#[derive(Clone, Copy)]
struct Repeat {
    count: Term,
    step: Term,
}

fn checks(kernel: &mut Kernel, action: &Action) -> Vec<Action> {
    match action {
        Action::Load { place, ghost: false, .. }
        | Action::Store { place, .. }
        | Action::Atomic { place, .. } => check(kernel, place, None).into_iter().collect(),
        Action::Copy(copy) => {
            let repeat = |step| Some(Repeat { count: copy.count, step });
            let from = check(kernel, &copy.from, repeat(copy.from_step));
            let to = check(kernel, &copy.to, repeat(copy.to_step));
            from.into_iter().chain(to).collect()
        }
        Action::Counting(counting) if let CountingBarrier::Memory(place) = &counting.barrier => {
            check(kernel, place, None).into_iter().collect()
        }
        Action::Transfer(transfer) => {
            let mut checks = Vec::new();
            for (extent, _) in transfer.extents() {
                let (start, count) = (extent.start, extent.bytes);
                let first = Place { object: extent.object, index: smallvec![start], size: 1 };
                let step = kernel.terms.int(1);
                checks.extend(check(kernel, &first, Some(Repeat { count, step })));
            }
            if let Completion::Barrier(place) = &transfer.completion {
                checks.extend(check(kernel, place, None));
            }
            checks
        }
        _ => Vec::new(),
    }
}

/// The assertion for one place, unless its object's size is unknown.
fn check(kernel: &mut Kernel, place: &Place, repeat: Option<Repeat>) -> Option<Action> {
    let (object, terms) = (&kernel.objects[place.object], &mut kernel.terms);
    let (&[index], Some(length)) = (&place.index[..], &object.length) else { return None };
    let mut first = terms.as_signed(index);
    if object.is_distributed {
        let window = terms.int(WINDOW);
        first = terms.binary(Op::Rem, first, window);
    }
    let (zero, highest) = (terms.int(0), terms.int(length - place.size));
    let (mut last, mut empty) = (first, terms.bool(false));
    if let Some(Repeat { count, step }) = repeat {
        let (count, step) = (terms.as_unsigned(count), terms.as_unsigned(step));
        let steps = terms.offset(count, -1);
        let distance = terms.binary(Op::Mul, steps, step);
        last = terms.binary(Op::Add, first, distance);
        empty = terms.eq(count, zero);
    }
    let above = terms.at_most(Op::Less, zero, first);
    let below = terms.at_most(Op::Less, last, highest);
    let inside = terms.and(above, below);
    let message = format!("access outside the bounds of `{}`", object.name);
    Some(Action::Assert {
        condition: terms.or(empty, inside),
        check: Check::InvalidAccess,
        message,
    })
}
