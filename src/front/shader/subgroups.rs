//! Subgroups.
//!
//! Neither Vulkan nor WebGPU says how large a subgroup is, or which invocations share one. So an
//! invocation's subgroup and lane are unknown functions of its ids, of which a proof knows only:
//!
//! ```text
//! size is a power of two, up to 128        lane < size        subgroup < count <= invocations
//! no two invocations of a workgroup have the same subgroup and the same lane
//! ```
//!
//! With `--sub-group-size`, a subgroup is that many consecutive invocations, and this is listed.
//!
//! What lanes give each other is not followed. Such an operation orders no memory, and need not be
//! reached by every lane, so it has no other effect.

use super::invocation::WORD;
use super::{Machine, Step, Type, Value};
use crate::ir::{
    Action, Assumption, Division, Function, Op, Point, PreconditionOrigin, Role, Sort, Term,
};

pub(super) const LARGEST_SUBGROUP: u32 = 128;

#[derive(Clone, Copy)]
pub(super) struct Membership {
    pub id: Term,
    pub lane: Term,
    pub size: Term,
    pub count: Term,
}

/// The statements whose meaning depends on which lanes are at them. See [`super::convergence`].
#[derive(Default)]
pub(super) struct Subgroups {
    pub membership: Option<Membership>,
    /// The value of `--sub-group-size`.
    pub fixed_size: Option<u32>,
    pub elections: Vec<Election>,
    /// Each assigns the invocation's own value, which is right only if all lanes have that value.
    pub broadcasts: Vec<Point>,
    pub barriers: Vec<Point>,
}

/// So far it is a guess.
pub(super) struct Election {
    pub point: Point,
    pub is_first_lane: Term,
    /// That the invocation has the one lane of its subgroup which this statement picks.
    pub is_picked: Term,
}

impl Machine<'_> {
    pub(super) fn subgroup(&mut self) -> Membership {
        if let Some(known) = self.subgroups.membership {
            return known;
        }
        let (index, threads) = (self.local_index(), self.group_threads());
        self.subgroups.fixed_size = self.input.sub_group_size;
        let membership = if let Some(width) = self.input.sub_group_size {
            self.ir.trust(Assumption::SubgroupsAreConsecutive(width));
            let terms = &mut self.ir.terms;
            let rounded_up = terms.offset(threads, width - 1);
            let [id, count] = [index, rounded_up].map(|it| terms.quotient(it, width));
            let (lane, size) = (terms.remainder(index, width), terms.constant(WORD, width));
            Membership { id, lane, size, count }
        } else {
            self.ir.trust(Assumption::SubgroupsAreAlike);
            let role = Role::Input { signed: false };
            let size = self.ir.declare(Function::new(self.rules.subgroup_size, vec![], WORD, role));
            let size = self.ir.apply(size, &[]);
            let count = Role::Subgroups(Division::Count);
            Membership {
                id: self.in_group(
                    "the subgroup",
                    Role::Subgroups(Division::Subgroup),
                    &[size, index],
                ),
                lane: self.in_group("the lane", Role::Subgroups(Division::Lane), &[size, index]),
                count: self.apply("the number of subgroups", count, &[size, threads], WORD),
                size,
            }
        };
        *self.subgroups.membership.insert(membership)
    }

    /// A function that may be another in each workgroup.
    fn in_group(&mut self, name: &str, role: Role, operands: &[Term]) -> Term {
        let group = self.ids(self.invocation.grid.group_id);
        self.apply(name, role, &[operands, &group].concat(), WORD)
    }

    /// A lane that the device picks for this statement, given the subgroup and these operands.
    pub(super) fn is_picked_lane(&mut self, name: &str, operands: &[Term]) -> Term {
        let Membership { id, lane, size, .. } = self.subgroup();
        let (role, group) =
            (Role::Subgroups(Division::Choice), self.ids(self.invocation.grid.group_id));
        let picked = self.apply_new(name, role, &[&[size, id], operands, &group].concat(), WORD);
        self.ir.terms.eq(lane, picked)
    }

    pub(super) fn require_layout_of_subgroups(&mut self) {
        let open = self.subgroups.membership.filter(|_| self.subgroups.fixed_size.is_none());
        let Some(Membership { id, lane, size, count }) = open else { return };
        let (index, threads) = (self.local_index(), self.group_threads());
        // That the pair has an inverse makes it differ between any two invocations.
        let rank = self.in_group("the rank", Role::Subgroups(Division::Rank), &[size, id, lane]);
        let (terms, least) = (&mut self.ir.terms, self.rules.least_subgroup);
        let sizes = (least.ilog2()..=LARGEST_SUBGROUP.ilog2()).map(|power| {
            let power = terms.constant(WORD, 1u32 << power);
            terms.eq(size, power)
        });
        let sizes = Vec::from_iter(sizes);
        let conditions = [
            terms.any(sizes),
            terms.is_in_range(size, least, LARGEST_SUBGROUP + 1),
            terms.less(lane, size),
            terms.less(id, count),
            terms.at_most(Op::Less, count, threads),
            terms.eq(rank, index),
        ];
        for condition in conditions {
            self.ir.require(condition, PreconditionOrigin::Other);
        }
    }

    /// True in one of the subgroup's invocations that are here.
    pub fn elect(&mut self) -> Value {
        let (lane, zero) = (self.subgroup().lane, self.ir.terms.constant(WORD, 0));
        let is_first_lane = self.ir.terms.eq(lane, zero);
        let is_picked = self.is_picked_lane("the election of a lane", &[]);
        let (target, is_elected) = self.temporary(Sort::Bool);
        let point = self.emit(Action::Havoc { target, guess: true });
        self.subgroups.elections.push(Election { point, is_first_lane, is_picked });
        self.stay_in_loops();
        Value::Scalar(is_elected)
    }

    /// The value that one of the subgroup's invocations that are here has.
    pub fn broadcast_first(&mut self, value: &Value, ty: &Type) -> Step<Value> {
        self.subgroup();
        let mut results = Vec::new();
        for value in self.flatten(value, ty)? {
            let (target, result) = self.temporary(self.ir.terms.sort(value));
            let point = self.emit(Action::Assign { target, value });
            self.subgroups.broadcasts.push(point);
            results.push(result);
        }
        Value::from_scalars(ty, results)
    }
}
