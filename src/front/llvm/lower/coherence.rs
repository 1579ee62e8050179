//! Memory that an ordinary barrier does not order. The finished kernel is rewritten to say so.
//!
//! A *cached* load (`__ldg`, a surface) may find a value from before any write of the launch. So
//! wherever a write to its object can come first, we assert that it finds the first contents:
//!
//! ```text
//! A[t] = t; barrier; x = __ldg(&A[t ^ 1]);     x = load A[t ^ 1]; assert x == initial(A)[t ^ 1]
//! ```
//!
//! A write may put the first contents back. So such an object also gets a *tally*, which counts the
//! writes to each cell, and we assert the same of that. Only atomics and ghost loads access a tally,
//! so it has no races of its own.
//!
//! From OpenCL 2.0 on, *images* have a fence of their own. The IR has one flag for all global
//! objects, so each barrier gets the flag of the kind of object whose accesses it separates.
//!
//! An atomic or a fence orders no images, so beside a write to one it is taken to be weaker.
//!
//! Why it is sound: an access of one thread is ordered before that of another by a chain of links.
//! A link is a barrier that both pass, or it joins two statements, as a release and an acquire do.
//! So there is a path from the one access to the other, or else one from the first to such a
//! statement and one from such a statement to the second. Any other pair is unordered, and is
//! checked for a race as usual.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::front::cannot_model;
use crate::ir::{
    Action, Attendance, BlockId, Check, Fence, Kernel, Mode, Object, ObjectId, Op, Order, Place,
    Point, Scope, Sort, Space, Statement, Table, Term, Update, VarId, Variable,
};

/// What a walk has noted for this rewrite.
#[derive(Default)]
pub(super) struct Coherence {
    /// The loads that are now emitted are cached.
    pub is_cached: bool,
    /// The targets of the cached loads.
    pub cached_loads: FxHashSet<VarId>,
    /// Those that need the image fence.
    pub images: FxHashSet<ObjectId>,
    /// Whether a barrier has the image fence. Until the rewrite, its id is its position here.
    pub image_fences: Vec<Term>,
}

type Accesses = FxHashSet<(ObjectId, Mode)>;

impl Coherence {
    pub fn rewrite(&self, kernel: &mut Kernel) {
        let mut additions = Vec::new();
        if !self.cached_loads.is_empty() || !self.images.is_empty() {
            let entering = accesses_before_blocks(kernel);
            additions.extend(self.check_cached_loads(kernel, &entering));
            additions.extend(self.refuse_unfenced_pixels(kernel));
            additions.extend(self.apply_image_fences(kernel, &entering));
            additions.extend(self.weaken_orders(kernel));
        }
        for block in kernel.blocks.ids() {
            for statement in &mut kernel.blocks[block].statements {
                if let Action::Barrier(barrier) = &mut statement.action {
                    barrier.id = None;
                }
            }
        }
        insert_after(kernel, additions);
    }

    fn check_cached_loads(
        &self,
        kernel: &mut Kernel,
        entering: &Table<BlockId, Accesses>,
    ) -> Vec<(Point, Action)> {
        let (mut checks, mut tallies) = (Vec::new(), FxHashMap::default());
        let links = Links::new(kernel, entering);
        for point in points(kernel) {
            let Action::Load { target, place, ghost: false } = &kernel.statement(point).action
            else {
                continue;
            };
            if self.cached_loads.contains(target)
                && kernel.objects[place.object].space == Space::Global
                && (accesses_before(kernel, entering, point).contains(&(place.object, Mode::Write))
                    || links.may_bring_write(place.object, point))
            {
                let (target, place) = (*target, place.clone());
                let object = place.object;
                let tally = *tallies.entry(object).or_insert_with(|| new_tally(kernel, object));
                let actions = check_unwritten(kernel, target, &place, tally);
                checks.extend(actions.map(|action| (point, action)));
            }
        }
        for point in points(kernel) {
            if let Action::Store { place, .. } | Action::Atomic { place, .. } =
                &kernel.statement(point).action
                && let Some(&tally) = tallies.get(&place.object)
                && kernel.statement(point).action.accesses().contains(&(place.object, Mode::Write))
            {
                let place = Place { object: tally, ..place.clone() };
                checks.extend(count_write(kernel, &place).into_iter().map(|it| (point, it)));
            }
        }
        checks
    }

    /// A work-item needs a fence to read even a pixel that it has written itself.
    fn refuse_unfenced_pixels(&self, kernel: &Kernel) -> Vec<(Point, Action)> {
        let fences_images = |action: &Action| match action {
            Action::Barrier(barrier) => {
                barrier.id.is_some_and(|id| kernel.terms.is(self.image_fences[id as usize], 1))
            }
            other => matches!(other, Action::Fence(_)),
        };
        let mut reads = FxHashSet::default();
        for point in points(kernel) {
            if let Action::Store { place, .. } = &kernel.statement(point).action
                && self.images.contains(&place.object)
            {
                for later in kernel.points_after(point, fences_images) {
                    let accesses = kernel.statement(later).action.accesses();
                    if accesses.contains(&(place.object, Mode::Read)) {
                        reads.insert(later);
                    }
                }
            }
        }
        let message = cannot_model("a read of an image that follows a write with no image fence");
        let refuse = |read| (read, Action::Unsupported { message: message.clone() });
        reads.into_iter().map(refuse).collect()
    }

    fn apply_image_fences(
        &self,
        kernel: &mut Kernel,
        entering: &Table<BlockId, Accesses>,
    ) -> Vec<(Point, Action)> {
        let mut doubts = Vec::new();
        for point in points(kernel) {
            let Action::Barrier(barrier) = &kernel.statement(point).action else { continue };
            let Some(id) = barrier.id else { continue };
            let (global, image) = (barrier.orders_global, self.image_fences[id as usize]);
            let separated = separated_objects(kernel, entering, point);
            if global == image || separated.is_disjoint(&self.images) {
                continue;
            }
            let mut flag = image;
            if !separated.is_subset(&self.images) {
                // It orders one kind and not the other. A proof may count on neither.
                flag = kernel.terms.and(global, image);
                doubts.push((point, Action::MaybeBarrier));
            }
            let statement = &mut kernel.blocks[point.block].statements[point.index as usize];
            if let Action::Barrier(barrier) = &mut statement.action {
                barrier.orders_global = flag;
            }
        }
        doubts
    }

    /// Keeps any release and acquire from ordering the accesses to an image.
    fn weaken_orders(&self, kernel: &mut Kernel) -> Vec<(Point, Action)> {
        let all = points(kernel);
        let mut accesses = all.iter().flat_map(|&it| kernel.statement(it).action.accesses());
        let mut additions = Vec::new();
        if !accesses.any(|(object, mode)| mode == Mode::Write && self.images.contains(&object)) {
            return additions;
        }
        for point in all {
            let action = &mut kernel.blocks[point.block].statements[point.index as usize].action;
            match action {
                Action::Fence(fence) => fence.may_be_weaker = true,
                Action::Atomic { order, .. } if order.acquires || order.releases => {
                    *order = Order::RELAXED;
                    let atomic = std::mem::replace(action, Action::Fence(Fence::VAGUE));
                    additions.extend([(point, atomic), (point, Action::Fence(Fence::VAGUE))]);
                }
                _ => {}
            }
        }
        additions
    }
}

/// What surrounds the statements that may order one thread's accesses before those that another
/// makes elsewhere in the code.
#[derive(Default)]
struct Links {
    before: Accesses,
    after: FxHashSet<Point>,
}

impl Links {
    fn new(kernel: &Kernel, entering: &Table<BlockId, Accesses>) -> Links {
        let is_link = |action: &Action| match action {
            Action::Barrier(barrier) => barrier.attendance == Attendance::Live,
            Action::Atomic { order, .. } => order.acquires || order.releases,
            other => matches!(other, Action::Fence(_) | Action::Counting(_)),
        };
        let mut links = Links::default();
        for point in points(kernel) {
            let action = &kernel.statement(point).action;
            if is_link(action) || matches!(action, Action::Atomic { .. }) {
                links.before.extend(accesses_before(kernel, entering, point));
                links.before.extend(action.accesses());
            }
            if is_link(action) && !links.after.contains(&point) {
                links.after.extend(kernel.points_after(point, |_| false));
            }
        }
        links
    }

    fn may_bring_write(&self, object: ObjectId, point: Point) -> bool {
        self.before.contains(&(object, Mode::Write)) && self.after.contains(&point)
    }
}

fn new_tally(kernel: &mut Kernel, object: ObjectId) -> ObjectId {
    let counted = kernel.objects[object].clone();
    kernel.objects.push(Object { name: String::new(), length: None, ..counted })
}

fn new_variable(kernel: &mut Kernel, bytes: u32) -> VarId {
    kernel.variables.push(Variable { name: None, sort: Sort::Bv(8 * bytes) })
}

/// Adds one to each cell of a place in a tally.
fn count_write(kernel: &mut Kernel, place: &Place) -> Vec<Action> {
    let stride = kernel.objects[place.object].stride;
    let one = kernel.terms.constant(Sort::Bv(8 * stride), 1);
    let count = |start: u32| {
        let index = smallvec::smallvec![kernel.terms.offset(place.index[0], start)];
        Action::Atomic {
            order: Order::RELAXED,
            target: new_variable(kernel, stride),
            place: Place { object: place.object, index, size: stride },
            update: Update::Add(one),
            scope: Scope::Grid,
        }
    };
    (0..place.size).step_by(stride as usize).map(count).collect()
}

/// Asserts that nothing has written the cells of a load.
fn check_unwritten(
    kernel: &mut Kernel,
    loaded: VarId,
    place: &Place,
    tally: ObjectId,
) -> [Action; 2] {
    let counts = new_variable(kernel, place.size);
    let in_tally = Place { object: tally, ..place.clone() };
    let same_contents = is_initial(kernel, loaded, place);
    let same_counts = is_initial(kernel, counts, &in_tally);
    let message = format!(
        "race on `{}`: a read through a cache that is not coherent follows a write",
        kernel.objects[place.object].name
    );
    let condition = kernel.terms.and(same_contents, same_counts);
    [
        Action::Load { target: counts, place: in_tally, ghost: true },
        Action::Assert { condition, check: Check::CachedRead, message },
    ]
}

/// Whether a load has found the first contents of its cells.
fn is_initial(kernel: &mut Kernel, loaded: VarId, place: &Place) -> Term {
    let loaded = kernel.read(loaded);
    let (object, terms) = (&kernel.objects[place.object], &mut kernel.terms);
    let initial = terms.make(Op::Initial(place.object), object.sort, &[]);
    let mut cells = Vec::new();
    for start in (0..place.size).step_by(object.stride as usize) {
        let index = terms.offset(place.index[0], start);
        let first = terms.select(initial, &[index]);
        let found = terms.extract(loaded, 8 * start, 8 * object.stride);
        cells.push(terms.eq(found, first));
    }
    terms.all(cells)
}

/// The global objects that are accessed on both sides of a point, on one side by a write.
fn separated_objects(
    kernel: &Kernel,
    entering: &Table<BlockId, Accesses>,
    point: Point,
) -> FxHashSet<ObjectId> {
    let before = accesses_before(kernel, entering, point);
    let mut separated = FxHashSet::default();
    for later in kernel.points_after(point, |_| false) {
        for (object, mode) in kernel.statement(later).action.accesses() {
            let conflicts = before.contains(&(object, Mode::Write))
                || (mode == Mode::Write && before.contains(&(object, Mode::Read)));
            if conflicts && kernel.objects[object].space == Space::Global {
                separated.insert(object);
            }
        }
    }
    separated
}

/// The accesses on the paths to the start of each block.
fn accesses_before_blocks(kernel: &Kernel) -> Table<BlockId, Accesses> {
    let mut entering = kernel.blocks.map(|_| Accesses::default());
    let mut pending: Vec<BlockId> = kernel.blocks.ids().collect();
    pending.reverse();
    while let Some(block) = pending.pop() {
        let end = Point { block, index: kernel.blocks[block].statements.len() as u32 };
        let leaving = accesses_before(kernel, &entering, end);
        for next in kernel.blocks[block].exit.successors() {
            if !leaving.is_subset(&entering[next]) {
                entering[next].extend(&leaving);
                pending.push(next);
            }
        }
    }
    entering
}

fn accesses_before(kernel: &Kernel, entering: &Table<BlockId, Accesses>, point: Point) -> Accesses {
    let mut accesses = entering[point.block].clone();
    for statement in &kernel.blocks[point.block].statements[..point.index as usize] {
        accesses.extend(statement.action.accesses());
    }
    accesses
}

pub(super) fn points(kernel: &Kernel) -> Vec<Point> {
    let statements = kernel.blocks.ids().flat_map(|block| kernel.statements(block));
    statements.map(|(point, _)| point).collect()
}

/// Puts each action after the statement at its point, and at the same place in the source.
fn insert_after(kernel: &mut Kernel, mut additions: Vec<(Point, Action)>) {
    additions.sort_by_key(|&(point, _)| point);
    for (point, action) in additions.into_iter().rev() {
        let statement = Statement { action, ..kernel.statement(point).clone() };
        kernel.blocks[point.block].statements.insert(point.index as usize + 1, statement);
    }
}
