//! Decides which of a CUDA kernel's hardware barriers are ordinary ones, and which count arrivals.
//!
//! An ordinary barrier is easier to reason about, but stands for the hardware's only if nothing
//! else uses that one. `__syncthreads` is the named barrier 0, and any other ordinary barrier of a
//! group has its number for an id until this pass has run.
//!
//! ```text
//! barrier 0;  sync 1, 64            stays as it is
//! barrier 0;  sync 0, 64            the first counts arrivals too
//! barrier 0;  sync n, 64            `Unsupported` where n is 0
//! cluster arrive; cluster wait      an ordinary barrier for the cluster, if all of them are so
//! ```

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{
    Action, Arrive, Attendance, Barrier, Block, Collective, Counting, CountingBarrier, Exit, Fence,
    Kernel, Mode, Op, Order, Point, Scope, Sort, Space, Statement, Step, Term, Threads, validate,
};

const SHARED_NUMBER: &str = "racefree cannot model a named barrier whose number may be that of a barrier for the whole block";

/// `fence.mbarrier_init`, which releases the thread's earlier `Init`s and nothing else.
pub(crate) fn init_fence(scope: Scope) -> Fence {
    let order = Order { acquires: false, releases: true, only: Some(Space::Shared) };
    Fence { scope, order, may_be_weaker: true, is_sequential: false }
}

pub(crate) fn resolve(kernel: &mut Kernel, warp_width: u32) {
    share_numbers(kernel, warp_width);
    let relaxed = find(kernel, |action| {
        is_on_cluster(action)
            && matches!(step(action), Some(Step::Arrive(Arrive { scope: None, .. })))
    });
    for point in relaxed.into_iter().rev() {
        combine_with_fences(kernel, point);
    }
    merge_cluster_steps(kernel);
    validate::after("hardware_barriers", kernel);
}

/// In order. So changes from the last to the first leave the other points right.
fn find(kernel: &Kernel, test: impl Fn(&Action) -> bool) -> Vec<Point> {
    let statements = kernel.blocks.ids().flat_map(|block| kernel.statements(block));
    statements.filter(|(_, statement)| test(&statement.action)).map(|(point, _)| point).collect()
}

fn replace(kernel: &mut Kernel, point: Point, actions: impl IntoIterator<Item = Action>) {
    let (old, index) = (kernel.statement(point).clone(), point.index as usize);
    let new = actions.into_iter().map(|action| Statement { action, ..old.clone() });
    kernel.blocks[point.block].statements.splice(index..=index, new);
}

fn counting(barrier: CountingBarrier, step: Step) -> Action {
    Action::Counting(Box::new(Counting { barrier, step }))
}

fn step(action: &Action) -> Option<Step> {
    if let Action::Counting(counting) = action { Some(counting.step) } else { None }
}

fn is_on_cluster(action: &Action) -> bool {
    matches!(action, Action::Counting(it) if matches!(it.barrier, CountingBarrier::Cluster))
}

/// The number of the named barrier at which a statement arrives.
fn arrival_number(action: &Action) -> Option<Term> {
    let Action::Counting(counting) = action else { return None };
    match **counting {
        Counting { barrier: CountingBarrier::Named { id, .. }, step: Step::Arrive(_) } => Some(id),
        _ => None,
    }
}

fn share_numbers(kernel: &mut Kernel, warp_width: u32) {
    let arrivals = |kernel: &Kernel| find(kernel, |action| arrival_number(action).is_some());
    let mut counted = FxHashSet::default();
    for point in arrivals(kernel) {
        let id = arrival_number(&kernel.statement(point).action);
        counted.extend(id.map(|id| sample(kernel, id)));
    }
    let mut ordinary = BTreeSet::new();
    let barriers = find(kernel, |it| matches!(it, Action::Barrier(it) if it.scope == Scope::Group));
    for point in barriers.into_iter().rev() {
        let Action::Barrier(barrier) = &kernel.statement(point).action else { continue };
        let barrier = Barrier::clone(barrier);
        let id = kernel.terms.int(barrier.id.unwrap_or(0));
        let actions = if counted.contains(&id) {
            as_counting(kernel, &barrier, id, warp_width)
        } else {
            ordinary.insert(id);
            vec![Action::Barrier(Box::new(Barrier { id: None, ..barrier }))]
        };
        replace(kernel, point, actions);
    }
    for point in arrivals(kernel).into_iter().rev() {
        let Some(id) = arrival_number(&kernel.statement(point).action) else { continue };
        let clashes: Vec<Term> = ordinary.iter().map(|&it| kernel.terms.eq(id, it)).collect();
        let clashes = kernel.terms.any(clashes);
        if !kernel.terms.is(clashes, 0) {
            refuse_if(kernel, point, clashes);
        }
    }
}

/// A term's value where all that it rests on is zero, as for the first thread. It only guesses
/// which numbers are shared: a clash that it misses is refused.
fn sample(kernel: &mut Kernel, term: Term) -> Term {
    let mut leaves = Vec::new();
    kernel.terms.walk([term], |it| {
        let is_leaf = matches!(kernel.terms.op(it), Op::Var(_) | Op::Apply(_));
        leaves.extend(is_leaf.then_some(it));
        !is_leaf
    });
    let mut zeros = FxHashMap::default();
    for leaf in leaves {
        let sort = kernel.terms.sort(leaf);
        if matches!(sort, Sort::Bool | Sort::Int | Sort::Bv(_)) {
            zeros.insert(leaf, kernel.terms.constant(sort, 0));
        }
    }
    kernel.terms.substitute(term, &mut zeros)
}

fn as_counting(kernel: &mut Kernel, barrier: &Barrier, id: Term, width: u32) -> Vec<Action> {
    let orders_all =
        kernel.terms.is(barrier.orders_shared, 1) && kernel.terms.is(barrier.orders_global, 1);
    let (Threads::Grid(grid), true, None) = (kernel.threads.clone(), orders_all, barrier.count)
    else {
        return vec![Action::Unsupported { message: SHARED_NUMBER.to_owned() }];
    };
    let [x, y, z] = grid.group_size.map(|size| kernel.apply(size, &[]));
    let plane = kernel.terms.binary(Op::Mul, x, y);
    let threads = kernel.terms.binary(Op::Mul, plane, z);
    let named = CountingBarrier::Named { id, threads: kernel.terms.as_unsigned(threads) };
    let (count, scope) = (kernel.terms.int(1), Some(Scope::Group));
    let arrive = Arrive { count, scope, parity: None, drops: false, is_deferred: false };
    let aligned = Collective { width, mask: None, attendance: Attendance::All, exchange: None };
    vec![
        Action::Collective(Box::new(aligned)),
        counting(named.clone(), Step::Arrive(arrive)),
        counting(named, Step::WaitForOwn),
    ]
}

/// Has a thread meet `Unsupported` before a statement if a condition holds.
fn refuse_if(kernel: &mut Kernel, point: Point, condition: Term) {
    let action = Action::Unsupported { message: SHARED_NUMBER.to_owned() };
    let refusal = Statement { action, ..kernel.statement(point).clone() };
    let first = &mut kernel.blocks[point.block];
    let statements = first.statements.split_off(point.index as usize);
    let rest = Block { label: None, statements, exit: first.exit, span: first.span };
    let (otherwise, span) = (kernel.blocks.push(rest), refusal.span);
    let exit = Exit::Jump(otherwise);
    let then = kernel.blocks.push(Block { label: None, statements: vec![refusal], exit, span });
    kernel.blocks[point.block].exit = Exit::Branch { condition, then, otherwise };
    kernel.blocks[point.block].span = span;
}

/// A relaxed arrival at the cluster's barrier may release what came before a fence, which the IR
/// cannot say. So it casts doubt on a race, unless there is nothing but fenced `Init`s to release.
fn combine_with_fences(kernel: &mut Kernel, point: Point) {
    if find(kernel, |action| matches!(action, Action::Fence(_))).is_empty() {
        return;
    }
    let action = kernel.statement(point).action.clone();
    match step(&action) {
        Some(Step::Arrive(arrive)) if follows_only_inits(kernel, point) => {
            let releasing = Step::Arrive(Arrive { scope: Some(Scope::Cluster), ..arrive });
            replace(kernel, point, [counting(CountingBarrier::Cluster, releasing)]);
        }
        _ => replace(kernel, point, [action, Action::MaybeBarrier]),
    }
}

/// Whether all that may come before a point, and may conflict with anything, is an `Init` with its
/// fence after it.
fn follows_only_inits(kernel: &Kernel, point: Point) -> bool {
    let accesses = |at: Point| kernel.statement(at).action.accesses();
    let all = find(kernel, |action| !action.accesses().is_empty());
    let mut written = FxHashSet::default();
    for (object, mode) in all.iter().flat_map(|&at| accesses(at)) {
        if mode == Mode::Write && kernel.objects[object].space != Space::Private {
            written.insert(object);
        }
    }
    let is_fence =
        |it: &Action| matches!(it, Action::Fence(it) if *it == init_fence(Scope::Cluster));
    all.into_iter().filter(|&at| accesses(at).iter().any(|it| written.contains(&it.0))).all(|at| {
        let is_init = matches!(step(&kernel.statement(at).action), Some(Step::Init { .. }));
        !kernel.points_after(at, |action| is_init && is_fence(action)).contains(&point)
    })
}

/// Threads may arrive at the cluster's barrier from different places. So two that are alternatives
/// to each other keep counting.
fn merge_cluster_steps(kernel: &mut Kernel) {
    let steps = find(kernel, is_on_cluster);
    let (pairs, []) = steps.as_chunks::<2>() else { return };
    let is_pair = |&[arrive, wait]: &[Point; 2]| {
        let mut between = (arrive.index + 1..wait.index).map(|index| Point { index, ..arrive });
        arrive.block == wait.block
            && matches!(
                step(&kernel.statement(arrive).action),
                Some(Step::Arrive(Arrive { scope: Some(_), .. }))
            )
            && matches!(step(&kernel.statement(wait).action), Some(Step::WaitForOwn))
            && between.all(|at| match &kernel.statement(at).action {
                Action::Collective(collective) => collective.exchange.is_none(),
                other => matches!(other, Action::Assign { .. } | Action::Havoc { .. }),
            })
    };
    if !pairs.iter().all(is_pair) {
        return;
    }
    let later: Vec<FxHashSet<Point>> = pairs
        .iter()
        .map(|pair| kernel.points_after(pair[0], |_| false).into_iter().collect())
        .collect();
    let leads_to = |a: usize, b: usize| later[a].contains(&pairs[b][1]);
    if !(0..pairs.len()).all(|a| (0..a).all(|b| leads_to(a, b) || leads_to(b, a))) {
        return;
    }
    let always = kernel.terms.bool(true);
    let barrier = Barrier {
        id: None,
        scope: Scope::Cluster,
        attendance: Attendance::All,
        mask: None,
        subgroup: None,
        orders_shared: always,
        orders_global: always,
        count: None,
    };
    for &[arrive, wait] in pairs.iter().rev() {
        replace(kernel, wait, []);
        replace(kernel, arrive, [Action::Barrier(Box::new(barrier.clone()))]);
    }
}
