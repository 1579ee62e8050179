//! Operations for which the lanes of a warp meet: barriers, shuffles, votes and their kin, and
//! arrivals at named barriers.
//!
//! A lane that gets to one waits, and the rest of its warp is started. After each round, the lanes
//! whose partners have all come go on together. If a partner never can come,
//! [`super::deadlocks`] finds that.

use std::rc::Rc;

use dashu_int::IBig;
use dashu_int::ops::{BitTest, RemEuclid};

use super::machine::{COMMON_SPACES, Machine};
use super::threads::{State, ids_below};
use super::value::{Marks, Value};
use super::{Misuse, Taint, ThreadId};
use crate::ir::{Action, Attendance, Collective, Exchange, Sort, Term, eval};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Warp {
    pub group: usize,
    pub width: u32,
    pub number: IBig,
}

/// What a lane waits in its warp to do.
#[derive(Clone, Debug)]
pub(super) enum Purpose {
    /// It orders the spaces that [`super::barriers::Arrival`] names.
    Barrier(super::barriers::Arrival),
    Collective {
        exchange: Option<Exchange>,
        value: Value,
        source: Value,
    },
    /// To arrive at the named barrier with this index, which waits for so many threads.
    Named {
        barrier: usize,
        threads: IBig,
    },
}

#[derive(Clone, Debug)]
pub(super) struct Attendee {
    pub warp: Warp,
    /// A bit for each lane that it waits for.
    mask: IBig,
    attendance: Attendance,
    pub purpose: Purpose,
}

impl Purpose {
    fn is_like(&self, other: &Purpose) -> bool {
        match (self, other) {
            (Purpose::Barrier(_), Purpose::Barrier(_)) => true,
            (Purpose::Collective { exchange: a, .. }, Purpose::Collective { exchange: b, .. }) => {
                a.map(Exchange::kind) == b.map(Exchange::kind)
            }
            (Purpose::Named { barrier: a, .. }, Purpose::Named { barrier: b, .. }) => a == b,
            _ => false,
        }
    }

    fn waits_for_nobody(&self) -> bool {
        matches!(self, Purpose::Collective { exchange: Some(Exchange::Active), .. })
    }
}

impl Machine<'_> {
    pub fn collective(&mut self, thread: usize, collective: &Collective) {
        let exchange = collective.exchange.map(|(_, exchange)| exchange);
        let (mut value, mut source) = (Value::exact(0), Value::exact(0));
        match exchange {
            Some(Exchange::Shuffle { value: given, source: lane }) => {
                (value, source) = (self.value(thread, given), self.value(thread, lane));
            }
            Some(
                Exchange::Ballot { vote: given }
                | Exchange::Match { value: given }
                | Exchange::Combine { value: given, .. }
                | Exchange::Extreme { value: given, .. },
            ) => value = self.value(thread, given),
            Some(Exchange::Active) | None => {}
        }
        let purpose = Purpose::Collective { exchange, value, source };
        self.attend(thread, collective.width, collective.mask, collective.attendance, purpose);
    }

    /// Makes the thread wait for the lanes of the mask.
    pub fn attend(
        &mut self,
        thread: usize,
        width: u32,
        mask: Option<Term>,
        attendance: Attendance,
        purpose: Purpose,
    ) {
        let warp = self.warp(thread, width);
        let mut lanes = eval::pow2(self.lanes_in(&warp)) - IBig::ONE;
        if let Some(mask) = mask {
            let Some(mask) = self.decisive(thread, mask) else { return };
            if !mask.bit(self.lane(thread, warp.width)) {
                return self.misuse(thread, Misuse::OutsideMask { mask }, None);
            }
            lanes &= mask;
        }
        let time = self.tick();
        self.meetings.insert(warp.clone(), time);
        let attendee = Attendee { warp, mask: lanes, attendance, purpose };
        self.threads[thread].attendee = Some(Box::new(attendee));
        self.threads[thread].state = State::InWarp;
    }

    fn lane(&self, thread: usize, width: u32) -> usize {
        usize::try_from((&self.threads[thread].linear).rem_euclid(IBig::from(width))).unwrap_or(0)
    }

    /// The last warp of a group may have fewer than its width.
    pub fn lanes_in(&self, warp: &Warp) -> u32 {
        let Some(launch) = self.launch else { return warp.width };
        let left = IBig::from(launch.threads_in_group()) - &warp.number * warp.width;
        u32::try_from(left).map_or(warp.width, |left| left.min(warp.width))
    }

    /// All the threads of a warp, which are started if need be. `None` if they cannot be.
    fn lanes(&mut self, warp: &Warp) -> Option<Rc<[usize]>> {
        if let Some(known) = self.lanes.get(warp) {
            return Some(known.clone());
        }
        let first = &warp.number * warp.width;
        let range = first.clone()..&first + self.lanes_in(warp);
        let started = |machine: &Machine| -> Vec<usize> {
            let threads = machine.groups[warp.group].threads.iter().copied();
            threads.filter(|&it| range.contains(&machine.threads[it].linear)).collect()
        };
        let ids = self.launch.and_then(|launch| ids_below(launch.group_size, self.room()));
        if let (Some(ids), Ok(first)) = (ids, usize::try_from(&first)) {
            let present = started(self);
            for local in ids.skip(first).take(warp.width as usize) {
                if present.iter().all(|&it| self.threads[it].frame.id.local != local) {
                    self.spawn(ThreadId { group: self.groups[warp.group].id.clone(), local });
                }
            }
        } else if !self.complete(warp.group) {
            return None;
        }
        let mut lanes = started(self);
        lanes.sort_by_key(|&lane| self.lane(lane, warp.width));
        self.eval.steps += self.groups[warp.group].threads.len() as u64;
        Some(self.lanes.entry(warp.clone()).or_insert(lanes.into()).clone())
    }

    pub fn attendee(&self, thread: usize) -> Option<&Attendee> {
        self.threads[thread].attendee.as_deref()
    }

    /// The lanes that a waiting lane's mask names. None while its warp has not been started.
    fn partners(&self, attendee: &Attendee) -> Vec<usize> {
        let lanes = self.lanes.get(&attendee.warp).map_or(&[][..], |lanes| lanes).iter().copied();
        lanes.filter(|&lane| attendee.mask.bit(self.lane(lane, attendee.warp.width))).collect()
    }

    /// Whether a lane that waits has all that it needs of this partner.
    fn has_come(&self, thread: usize, own: &Attendee, partner: usize) -> bool {
        let (this, that) = (&self.threads[thread], &self.threads[partner]);
        let Some(other) = self.attendee(partner) else {
            let may_leave =
                own.attendance == Attendance::Live || self.program.checks.allow_early_exit;
            return may_leave && that.state == State::Returned;
        };
        let may_be_apart = (own.attendance, other.attendance)
            == (Attendance::Live, Attendance::Live)
            && !own.purpose.waits_for_nobody();
        own.warp.width == other.warp.width
            && own.mask == other.mask
            && own.purpose.is_like(&other.purpose)
            && (may_be_apart || (this.at == that.at && this.iterations == that.iterations))
    }

    /// The partners that a lane still waits for.
    pub fn absentees(&self, thread: usize) -> Vec<usize> {
        let Some(own) = self.attendee(thread) else { return Vec::new() };
        let mut partners = self.partners(own);
        partners.retain(|&partner| !self.has_come(thread, own, partner));
        partners
    }

    /// Lets the lanes go on that have their partners, the earliest warp first. Whether any did.
    pub fn open_warps(&mut self) -> bool {
        let mut warps = Vec::from_iter(std::mem::take(&mut self.meetings));
        warps.sort_by_key(|&(_, time)| time);
        let mut opened = false;
        for (warp, time) in warps {
            let before = self.threads.len();
            let Some(lanes) = self.lanes(&warp) else { continue };
            // Lanes that have just started get a turn first.
            if self.threads.len() == before {
                opened |= self.open_in_warp(&warp, &lanes);
            }
            if lanes.iter().any(|&lane| self.attendee(lane).is_some()) {
                self.meetings.insert(warp, time);
            }
        }
        opened
    }

    fn open_in_warp(&mut self, warp: &Warp, lanes: &[usize]) -> bool {
        let (mut opened, mut tried) = (false, Vec::new());
        for &lane in lanes {
            let Some(own) = self.attendee(lane).filter(|it| it.warp == *warp) else { continue };
            if tried.contains(&lane) {
                continue;
            }
            let (come, absent): (Vec<usize>, Vec<usize>) =
                self.partners(own).into_iter().partition(|&it| self.has_come(lane, own, it));
            if absent.is_empty() || own.purpose.waits_for_nobody() {
                self.finish_meeting(&come, warp.width);
                opened = true;
            }
            self.eval.steps += lanes.len() as u64;
            tried.extend(come);
        }
        opened
    }

    /// Some of the partners may have returned.
    fn finish_meeting(&mut self, partners: &[usize], width: u32) {
        let mut present = Vec::new();
        for &lane in partners {
            if let Some(attendee) = self.threads[lane].attendee.take() {
                self.threads[lane].state = State::Running;
                present.push((lane, attendee.purpose));
            }
        }
        let lanes: Vec<usize> = present.iter().map(|&(lane, _)| lane).collect();
        match &present[0].1 {
            Purpose::Barrier(_) => {
                for (lane, purpose) in present {
                    if let Purpose::Barrier(arrival) = purpose {
                        self.threads[lane].state = State::Waiting(arrival);
                    }
                }
                for space in COMMON_SPACES {
                    self.meet(&self.covered(partners, space), space);
                }
                return self.pass_barrier(partners);
            }
            Purpose::Collective { .. } => self.exchange(&present, width),
            Purpose::Named { barrier, threads } => self.arrive_as_warp(&lanes, *barrier, threads),
        }
        for lane in lanes {
            if self.threads[lane].state == State::Running {
                self.threads[lane].at.index += 1;
            }
        }
    }

    fn exchange(&mut self, present: &[(usize, Purpose)], width: u32) {
        let mut given = Vec::new();
        for (thread, purpose) in present {
            if let Purpose::Collective { value, .. } = purpose {
                given.push((self.lane(*thread, width), value));
            }
        }
        let mut common = None;
        for (thread, purpose) in present {
            let at = self.threads[*thread].at;
            let (Purpose::Collective { value, source, .. }, Action::Collective(collective)) =
                (purpose, &self.kernel.statement(at).action)
            else {
                continue;
            };
            let Some((target, exchange)) = collective.exchange else { continue };
            let sort = self.kernel.variables[target].sort;
            let result = match (exchange, common.take()) {
                (Exchange::Shuffle { .. }, _) => shuffle(&given, source, sort),
                (Exchange::Match { .. }, _) => lanes_where(&given, |it| it == value.number(), sort),
                (_, Some((point, result))) if point == at => result,
                (Exchange::Ballot { .. }, _) => lanes_where(&given, IBig::is_one, sort),
                (Exchange::Active, _) => lanes_where(&given, |_| true, sort),
                (Exchange::Combine { op, .. }, _) => {
                    reduce(&given, |a, b| eval::apply(op, sort, &[(a, sort), (b, sort)]))
                }
                (Exchange::Extreme { less, is_greatest, .. }, _) => reduce(&given, |a, b| {
                    let is_less = eval::apply(less, Sort::Bool, &[(a, sort), (b, sort)])?.is_one();
                    Some(if is_less == is_greatest { b } else { a }.clone())
                }),
            };
            common = Some((at, result.clone()));
            self.eval.steps += 4;
            self.assign(*thread, target, result);
        }
    }
}

/// The number of each lane that takes part, and its value.
type Given<'v> = [(usize, &'v Value)];

fn shuffle(given: &Given, source: &Value, sort: Sort) -> Value {
    let wanted = usize::try_from(source.number()).ok();
    let value = match given.iter().find(|&&(lane, _)| Some(lane) == wanted) {
        // A lane at another statement may give a wider value.
        Some((_, value)) => Value::scalar(eval::wrap(value.number().clone(), sort), value.marks),
        None => Value::tainted(Taint::Guess),
    };
    value.marked(source.marks)
}

fn lanes_where(given: &Given, test: impl Fn(&IBig) -> bool, sort: Sort) -> Value {
    let (mut set, mut marks) = (IBig::ZERO, Marks::default());
    for &(lane, value) in given {
        marks |= value.marks;
        if test(value.number()) {
            set |= IBig::ONE << lane;
        }
    }
    Value::scalar(eval::wrap(set, sort), marks)
}

fn reduce(given: &Given, combine: impl Fn(&IBig, &IBig) -> Option<IBig>) -> Value {
    let combined = given.iter().map(|&(_, value)| value.clone()).reduce(|a, b| {
        let number = combine(a.number(), b.number());
        number.map_or(Value::tainted(Taint::Undefined), Value::exact).marked(a.marks | b.marks)
    });
    combined.unwrap_or(Value::tainted(Taint::Undefined))
}
