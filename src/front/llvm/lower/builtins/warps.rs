//! The operations for which the lanes of a warp, a tile or a sub-group meet.

use smallvec::smallvec;

use crate::front::llvm::intrinsics::{Change, Poll, Shuffle, Team, Warp, numbered_change};
use crate::front::llvm::lower::emitter::{Emitter, Havoc};
use crate::front::llvm::lower::invocation::Invocation;
use crate::front::llvm::lower::stop::{Step, malformed};
use crate::front::llvm::lower::thread::Thread;
use crate::front::llvm::lower::value::{Pointer, Scalar, Value, count_leaves, of_term};
use crate::ir::{Action, Attendance, Barrier, Collective, Exchange, Op, Pool, Scope, Sort, Term};

/// The width of NVIDIA's warps, and so of a mask.
const WARP: u32 = 32;

/// Where a shuffle's control word keeps the bits that number a lane's segment of the warp.
const SEGMENT_SHIFT: u32 = 8;

/// Who meets for an operation.
#[derive(Clone, Copy)]
pub(super) struct Lanes {
    width: u32,
    mask: Option<Term>,
    attendance: Attendance,
}

impl Lanes {
    /// Those of the warp that are in a mask, as for CUDA's `*_sync` functions.
    pub fn of_mask(thread: &Thread, mask: Term) -> Lanes {
        Lanes::of_tile(&thread.ir, thread.launch.warp_width(), mask)
    }

    fn of_tile(ir: &Emitter, width: u32, mask: Term) -> Lanes {
        let is_full =
            ir.known(mask) == Some(u64::MAX >> (u64::BITS - ir.width(mask).clamp(WARP, u64::BITS)));
        Lanes { width, mask: (!is_full).then_some(mask), attendance: Attendance::Live }
    }

    /// Every lane, and at one statement.
    pub fn whole(width: u32) -> Lanes {
        Lanes { width, mask: None, attendance: Attendance::All }
    }

    /// They meet, and order all memory.
    pub fn barrier(self, ir: &mut Emitter) {
        let always = ir.terms.bool(true);
        ir.emit(Action::Barrier(Box::new(Barrier {
            id: None,
            scope: Scope::Warp(self.width),
            attendance: self.attendance,
            mask: self.mask,
            subgroup: None,
            orders_shared: always,
            orders_global: always,
            count: None,
        })));
    }

    /// They meet, and order no memory.
    pub fn meet(self, ir: &mut Emitter) {
        let Lanes { width, mask, attendance } = self;
        let collective = Collective { width, mask, attendance, exchange: None };
        ir.emit(Action::Collective(Box::new(collective)));
    }

    fn exchange(self, ir: &mut Emitter, sort: Sort, exchange: Exchange) -> Term {
        let Lanes { width, mask, attendance } = self;
        let result = ir.fresh(None, sort);
        let exchange = Some((result.variable, exchange));
        ir.emit(Action::Collective(Box::new(Collective { width, mask, attendance, exchange })));
        result.term
    }

    /// That of a set of lanes.
    fn set(self) -> Sort {
        Sort::Bv(self.width.max(WARP))
    }

    pub fn shuffle(self, ir: &mut Emitter, value: Term, source: Term) -> Term {
        let source = ir.fit(source, Sort::Bv(32));
        self.exchange(ir, ir.terms.sort(value), Exchange::Shuffle { value, source })
    }

    pub fn ballot(self, ir: &mut Emitter, vote: Term) -> Term {
        let vote = ir.truth(vote);
        self.exchange(ir, self.set(), Exchange::Ballot { vote })
    }

    /// Gives a boolean, except for a ballot.
    pub fn vote(self, ir: &mut Emitter, poll: Poll, vote: Term) -> Term {
        let is_for = ir.truth(vote);
        let is_against = ir.terms.not(is_for);
        let nobody = |ir: &mut Emitter, vote| {
            let voters = self.ballot(ir, vote);
            ir.equals(voters, 0)
        };
        match poll {
            Poll::Ballot => self.ballot(ir, is_for),
            Poll::All => nobody(ir, is_against),
            Poll::Any => {
                let all_are_against = nobody(ir, is_for);
                ir.terms.not(all_are_against)
            }
            Poll::Uniform => {
                let unanimous = [nobody(ir, is_for), nobody(ir, is_against)];
                ir.terms.any(unanimous)
            }
        }
    }

    pub fn match_any(self, ir: &mut Emitter, value: Term) -> Term {
        self.exchange(ir, self.set(), Exchange::Match { value })
    }

    /// Gives the lanes if they all have one value and otherwise none, and whether they do.
    pub fn match_all(self, ir: &mut Emitter, value: Term) -> [Term; 2] {
        let yes = ir.terms.bool(true);
        let present = self.ballot(ir, yes);
        let alike = self.match_any(ir, value);
        let agree = ir.terms.eq(alike, present);
        let none = ir.like(present, 0);
        [ir.terms.ite(agree, present, none), agree]
    }

    /// Combines integers as `change` does. With [`Change::Inexact`] the result is a guess, which
    /// all the lanes share.
    pub fn reduce(self, ir: &mut Emitter, change: Change, value: Term) -> Term {
        let value = ir.bit_vector(value);
        let sort = ir.terms.sort(value);
        let exchange = match change {
            Change::Combine(op @ (Op::Add | Op::BitAnd | Op::BitOr | Op::BitXor)) => {
                Exchange::Combine { op, value }
            }
            Change::Min(sign) | Change::Max(sign) => Exchange::Extreme {
                less: if sign.is_signed() { Op::SignedLess } else { Op::Less },
                is_greatest: matches!(change, Change::Max(_)),
                value,
            },
            _ => Exchange::Combine { op: Op::BitOr, value: ir.havoc(sort, Havoc::Guess) },
        };
        self.exchange(ir, sort, exchange)
    }
}

/// The lanes that happen to be here together.
pub(super) fn active(thread: &mut Thread) -> Term {
    let width = thread.launch.warp_width();
    let lanes = Lanes { width, mask: None, attendance: Attendance::Live };
    lanes.exchange(&mut thread.ir, lanes.set(), Exchange::Active)
}

/// The lane that a shuffle reads.
pub(super) struct Source {
    pub lane: Term,
    /// If it is not, the lane is the thread's own.
    pub is_in_range: Term,
}

/// Follows PTX's `shfl`, whose operands `b` and `c` these are. The warp is cut into segments, which
/// some bits of a lane's number tell apart. The control word has those bits, and a limit within the
/// segment: the lowest source for `Up`, and otherwise the highest.
pub(super) fn source_lane(
    thread: &mut Thread,
    shuffle: Shuffle,
    operand: Term,
    control: Term,
) -> Source {
    let Thread { ir, launch, .. } = thread;
    let word = Sort::Bv(32);
    if launch.warp_width() != WARP {
        let is_in_range = ir.havoc(Sort::Bool, Havoc::Guess);
        return Source { lane: ir.havoc(word, Havoc::Guess), is_in_range };
    }
    let own = launch.lane(ir);
    let [own, operand, control] = [own, operand, control].map(|term| ir.fit(term, word));
    let terms = &mut ir.terms;
    let [last, shift] = [WARP - 1, SEGMENT_SHIFT].map(|value| terms.constant(word, value));
    let shifted = terms.binary(Op::Shr, control, shift);
    let [operand, limit, segment_bits] =
        [operand, control, shifted].map(|term| terms.binary(Op::BitAnd, term, last));
    let other_bits = terms.binary(Op::BitXor, segment_bits, last);
    let first = terms.binary(Op::BitAnd, own, segment_bits);
    let in_segment = |terms: &mut Pool, position| {
        let position = terms.binary(Op::BitAnd, position, other_bits);
        // The two share no bit, and a sum is easier to reason about.
        terms.binary(Op::Add, first, position)
    };
    let bound = in_segment(terms, limit);
    let wanted = match shuffle {
        Shuffle::Index => in_segment(terms, operand),
        Shuffle::Up => terms.binary(Op::Sub, own, operand),
        Shuffle::Down => terms.binary(Op::Add, own, operand),
        Shuffle::Butterfly => terms.binary(Op::BitXor, own, operand),
    };
    let is_in_range = match shuffle {
        Shuffle::Up => {
            let lowest_reader = terms.binary(Op::Add, bound, operand);
            terms.at_most(Op::Less, lowest_reader, own)
        }
        Shuffle::Index if limit == last => terms.bool(true),
        Shuffle::Butterfly if bound == last => terms.bool(true),
        _ => terms.at_most(Op::Less, wanted, bound),
    };
    Source { lane: terms.ite(is_in_range, wanted, own), is_in_range }
}

pub(super) fn lower(
    thread: &mut Thread,
    function: Warp,
    team: Team,
    call: &Invocation,
) -> Step<Value> {
    let lanes = |thread: &mut Thread| match team {
        Team::Warp => call.term(thread, 0).map(|mask| Lanes::of_mask(thread, mask)),
        Team::Tile => {
            let width = u16::try_from(call.constant(thread, 0)?).map_err(|_| malformed())?;
            let mask = call.term(thread, 1)?;
            Ok(Lanes::of_tile(&thread.ir, width.max(1).into(), mask))
        }
    };
    // HIP asserts that the lanes of the mask are all at this very call.
    let attendance = if thread.ir.input.is_hip { Attendance::All } else { Attendance::Live };
    let lanes = |thread: &mut Thread| lanes(thread).map(|it| Lanes { attendance, ..it });
    let after_mask = if team == Team::Tile { 2 } else { 1 };
    let argument = |thread: &mut Thread, position: usize| call.term(thread, after_mask + position);
    // Some of LLVM's intrinsics give a flag beside their value.
    let with_flag = |[value, flag]: [Term; 2]| match count_leaves(call.result()) {
        2 => smallvec![Scalar::Bits(value), Scalar::Bits(flag)],
        _ => of_term(value),
    };
    Ok(of_term(match function {
        Warp::Meet => {
            lanes(thread)?.meet(&mut thread.ir);
            return Ok(Value::new());
        }
        Warp::Converge => {
            Lanes::whole(thread.launch.warp_width()).meet(&mut thread.ir);
            return Ok(Value::new());
        }
        Warp::Read => {
            let (value, source) = (argument(thread, 0)?, argument(thread, 1)?);
            let lanes = lanes(thread)?;
            let Thread { ir, points_to, .. } = thread;
            match points_to.shuffled_pointer(ir, value) {
                Some(pointer) => {
                    let sort = ir.terms.sort(value);
                    let own = ir.terms.make(Op::NoSignedWrap, sort, &[pointer.offset]);
                    let offset = lanes.shuffle(ir, own, source);
                    let pointer = Pointer { offset: ir.terms.as_signed(offset), ..pointer };
                    points_to.bits(ir, &Scalar::Pointer(pointer), sort)
                }
                None => lanes.shuffle(ir, value, source),
            }
        }
        Warp::SourceLane => {
            let shuffle = Shuffle::numbered(call.constant(thread, 0)?).ok_or_else(malformed)?;
            let (operand, control) = (call.term(thread, 1)?, call.term(thread, 2)?);
            source_lane(thread, shuffle, operand, control).lane
        }
        Warp::Shuffle(shuffle) => {
            let value = argument(thread, 0)?;
            let (operand, control) = (argument(thread, 1)?, argument(thread, 2)?);
            let source = source_lane(thread, shuffle, operand, control);
            let value = lanes(thread)?.shuffle(&mut thread.ir, value, source.lane);
            return Ok(with_flag([value, source.is_in_range]));
        }
        Warp::Vote(poll) => {
            let vote = argument(thread, 0)?;
            lanes(thread)?.vote(&mut thread.ir, poll, vote)
        }
        Warp::MatchAny => {
            let value = argument(thread, 0)?;
            lanes(thread)?.match_any(&mut thread.ir, value)
        }
        Warp::MatchAll => {
            let value = argument(thread, 0)?;
            return Ok(with_flag(lanes(thread)?.match_all(&mut thread.ir, value)));
        }
        Warp::Reduce(change) => {
            let (value, mask) = (call.term(thread, 0)?, call.term(thread, 1)?);
            Lanes::of_mask(thread, mask).reduce(&mut thread.ir, change, value)
        }
        Warp::NumberedReduce => {
            let change = numbered_change(call.constant(thread, after_mask)?);
            let value = argument(thread, 1)?;
            lanes(thread)?.reduce(&mut thread.ir, change.ok_or_else(malformed)?, value)
        }
        Warp::Active => active(thread),
    }))
}
