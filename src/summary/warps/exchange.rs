//! The values of shuffles, ballots and their kin, given that the lanes meet. Trusted.
//!
//! A summary speaks of one thread, so it needs a name for what another lane gives. If the value
//! depends on the thread only through its ids, that is the same term with the other lane's ids.
//! Otherwise it is an unknown function of the warp and the lane, and a fact says what the function
//! is at the thread's own lane. In a query each thread brings its own fact.
//!
//! ```text
//! shuffle(tid / 32, 0)        (tid / 32 * 32 + 0) / 32
//! shuffle(x, 0)               given(warp, 0), where given(warp, lane) == x
//! ```
//!
//! What an atomic addition returned is named as a function of the thread's rank, so that the prover
//! can still tell which addition it came from.

use dashu_int::IBig;
use rustc_hash::FxHashMap;

use super::{Lane, Mask};
use crate::ir::{Exchange, Op, Sort, Term};
use crate::summary::execute::{Executor, State};
use crate::summary::{Claim, Origin, Uniformity};

/// A larger value is not copied for another lane, since each round of a reduction would double it.
const MAX_COPIED: usize = 40;

/// The lanes that meet.
#[derive(Clone, Copy)]
pub(super) struct Lanes {
    pub width: u32,
    pub own: Lane,
    pub mask: Option<Mask>,
}

impl Executor<'_> {
    pub(super) fn exchange(
        &mut self,
        state: &State,
        exchange: Exchange,
        lanes: Lanes,
        sort: Sort,
    ) -> Term {
        // Lanes of one warp that have different masks meet apart.
        let team = Vec::from_iter(lanes.mask.map(|mask| mask.bits));
        match exchange {
            Exchange::Shuffle { value, source } => {
                let [value, source] = [value, source].map(|term| self.evaluate(state, term));
                let source = self.summary.terms.as_unsigned(source);
                let takes_part = self.takes_part(lanes, source);
                let given = match self.ticket_of(value, lanes.own, source) {
                    Some(ticket) => ticket,
                    None => self.given_by(state, value, lanes.own, source),
                };
                let undefined = self.fresh(Origin::Other, Uniformity::Thread, sort);
                self.summary.terms.ite(takes_part, given, undefined)
            }
            Exchange::Ballot { vote } => {
                let vote = self.evaluate(state, vote);
                if let Some(known) = self.fixed_ballot(vote, lanes, sort) {
                    return known;
                }
                let set = self.shared_by_warp(lanes.own, sort, &team);
                let lane = self.any_lane();
                let votes = self.given_by(state, vote, lanes.own, lane);
                self.describe_set(state, set, lanes, votes, vote)
            }
            Exchange::Match { value } => {
                let value = self.evaluate(state, value);
                let set = self.shared_by_warp(lanes.own, sort, &[team, vec![value]].concat());
                let lane = self.any_lane();
                let given = self.given_by(state, value, lanes.own, lane);
                let terms = &mut self.summary.terms;
                let (matches, yes) = (terms.eq(given, value), terms.bool(true));
                self.describe_set(state, set, lanes, matches, yes)
            }
            Exchange::Combine { .. } | Exchange::Extreme { .. } => {
                self.shared_by_warp(lanes.own, sort, &team)
            }
            Exchange::Active => self.fresh(Origin::Other, Uniformity::Thread, sort),
        }
    }

    /// Whether the group has the lane with this number, and the mask holds it.
    fn takes_part(&mut self, lanes: Lanes, number: Term) -> Term {
        let geometry = self.geometry();
        let is_in_mask = lanes.mask.map(|mask| self.includes(mask, number));
        let terms = &mut self.summary.terms;
        let mut conditions = vec![terms.is_in_range(number, 0, lanes.width)];
        let is_whole = geometry.shape.is_some_and(|shape| shape.threads() % lanes.width == 0);
        if !is_whole && !terms.is(number, 0) {
            let rank = terms.binary(Op::Add, lanes.own.first_rank, number);
            conditions.push(match geometry.threads(terms) {
                Some(threads) => terms.less(rank, threads),
                None => terms.bool(false),
            });
        }
        terms.all(conditions.into_iter().chain(is_in_mask))
    }

    /// What `value` is in the lane with this number, if that lane takes part.
    fn given_by(&mut self, state: &State, value: Term, own: Lane, number: Term) -> Term {
        let geometry = self.geometry();
        let rank = self.summary.terms.binary(Op::Add, own.first_rank, number);
        if self.depends_on_ids_alone(value)
            && let Some(mut ids) = geometry.at_rank(&mut self.summary.terms, rank)
        {
            return self.summary.terms.substitute(value, &mut ids);
        }
        let lane = self.any_lane();
        let given = self.shared_by_warp(own, self.summary.terms.sort(value), &[lane]);
        let terms = &mut self.summary.terms;
        let [ours, theirs] = [own.number, number]
            .map(|at| terms.substitute(given, &mut FxHashMap::from_iter([(lane, at)])));
        let claim = Claim::Holds(terms.eq(ours, value));
        self.learn(self.paths.guard(state.path), claim, self.summary.function_of(given));
        theirs
    }

    /// The same for a value that is made of ids and of what atomic additions returned. A chain needs
    /// a lane to know that a value is the very one which it saw, and so goes without.
    fn ticket_of(&mut self, value: Term, own: Lane, number: Term) -> Option<Term> {
        let is_addition = |access: usize| self.summary.accesses[access].value.is_some();
        if !self.precision.chained.is_empty() || !self.is_made_of_ids_and(value, is_addition) {
            return None;
        }
        let geometry = self.geometry();
        let (summary, mut tickets) = (&mut self.summary, Vec::new());
        summary.terms.walk([value], |part| {
            if let Some(Origin::Returned(access)) = summary.origin(part) {
                tickets.push((part, Origin::ReturnedToRank(access)));
            }
            true
        });
        let rank = summary.terms.binary(Op::Add, own.first_rank, number);
        let mut names = geometry.at_rank(&mut summary.terms, rank)?;
        // A ticket's iterations are the other lane's too, and may mention older tickets.
        tickets.sort_by_key(|&(ticket, _)| ticket);
        for (ticket, origin) in tickets {
            let mut arguments = summary.terms.operands(ticket).to_vec();
            for argument in &mut arguments {
                *argument = summary.terms.substitute(*argument, &mut names);
            }
            arguments.push(rank);
            let sort = summary.terms.sort(ticket);
            names.insert(ticket, summary.symbol(origin, Uniformity::Group, sort, &arguments));
        }
        Some(summary.terms.substitute(value, &mut names))
    }

    fn depends_on_ids_alone(&self, term: Term) -> bool {
        self.is_made_of_ids_and(term, |_| false)
    }

    /// Whether a term is small, and every symbol in it is an id, the same in the whole group, or the
    /// result of such an atomic. The uniformity of a loop's symbols is not known yet.
    fn is_made_of_ids_and(&self, term: Term, is_ticket: impl Fn(usize) -> bool) -> bool {
        let (summary, mut size, mut is_pure) = (&self.summary, 0, true);
        summary.terms.walk([term], |part| {
            size += 1;
            is_pure &= size <= MAX_COPIED && summary.terms.op(part) != Op::Other;
            if let Some(function) = summary.function_of(part) {
                is_pure &= match summary.symbols[function].origin {
                    Origin::Given | Origin::Counter(_) => true,
                    Origin::Carried(_) | Origin::Exit(_) => false,
                    Origin::Returned(access) => is_ticket(access),
                    _ => summary.symbols[function].uniformity <= Uniformity::Group,
                };
            }
            is_pure
        });
        is_pure
    }

    /// Notes that `set` holds the lanes that take part and for which `includes` holds.
    fn describe_set(
        &mut self,
        state: &State,
        set: Term,
        lanes: Lanes,
        includes: Term,
        includes_own: Term,
    ) -> Term {
        let lane = self.any_lane();
        let takes_part = self.takes_part(lanes, lane);
        let own_bit = self.plain_bit(set, lanes.own.number);
        let terms = &mut self.summary.terms;
        self.lane_sets.insert(set, terms.and(takes_part, includes));
        let claim = Claim::Holds(terms.eq(own_bit, includes_own));
        self.learn(self.paths.guard(state.path), claim, self.summary.function_of(set));
        set
    }

    /// The ballot of whole warps on a vote that the local ids decide.
    fn fixed_ballot(&mut self, vote: Term, lanes: Lanes, sort: Sort) -> Option<Term> {
        if lanes.mask.is_some() || !self.depends_on_ids_alone(vote) {
            return None;
        }
        let votes = self.geometry().tabulate(&mut self.summary.terms, vote)?;
        let terms = &mut self.summary.terms;
        let mut ballot = None;
        for (warp, votes) in votes.chunks(lanes.width as usize).enumerate().rev() {
            let bits = votes.iter().rev().fold(IBig::ZERO, |bits, &vote| bits * 2 + vote);
            let (bits, warp) = (terms.constant(sort, bits), terms.int(warp));
            let is_up_to_here = terms.at_most(Op::Less, lanes.own.warp, warp);
            ballot = Some(terms.ite(is_up_to_here, bits, ballot.unwrap_or(bits)));
        }
        ballot
    }
}
