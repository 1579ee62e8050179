//! Asynchronous transfers, each of which is a thread of its own.
//!
//! A transfer moves all its bytes when it is issued, which is one of the orders that a device may
//! choose. Its accesses come after what its issuer knows at that moment. They come before another
//! access only if one of the transfer's *ends* does: a wait that covers it, or its landing on a
//! barrier.

use dashu_int::IBig;
use dashu_int::ops::DivEuclid;
use smallvec::{SmallVec, smallvec};

use super::Taint;
use super::clocks::{Agent, Epoch, Strength, View};
use super::machine::Machine;
use super::mbarriers::Effect;
use super::memory::Address;
use super::races::Access;
use super::threads::{Blocked, State};
use super::value::Value;
use super::warps::Warp;
use crate::ir::{Completion, Drain, Extent, Mode, Point, Queue, Space, Term, Transfer};

/// The most bytes that are watched cell by cell. More are watched as one range.
const MAX_CELLWISE: u32 = 16;
/// A write of more bytes than this taints its whole object.
const MAX_MOVED: u32 = 1 << 18;
const WARP_WIDTH: u32 = 32;
const WARPS_IN_WARPGROUP: u32 = 4;

pub(super) struct Issued {
    pub thread: usize,
    pub uses_proxy: bool,
    time: u64,
    queue: Option<Queue>,
    ends: SmallVec<[End; 1]>,
    /// In [`Queue::Matrices`]: its place among those of its warp, and how many lanes have issued it.
    ordinal: usize,
    issuers: u32,
}

struct End {
    epoch: Epoch,
    wait: Option<Point>,
    reads_only: bool,
}

/// A thread's transfers in one queue.
#[derive(Default)]
pub(super) struct Backlog {
    transfers: Vec<usize>,
    /// How many transfers there were at each commit.
    commits: Vec<usize>,
    /// How many have ended, and how many have at least ended their reads.
    ended: usize,
    read: usize,
}

/// Some whole cells of an object.
struct Cells {
    first: Address,
    bytes: IBig,
}

impl Issued {
    pub fn end(&mut self, epoch: Epoch, wait: Option<Point>, reads_only: bool) {
        self.ends.push(End { epoch, wait, reads_only });
    }

    fn ends(&self, mode: Mode) -> impl Iterator<Item = &End> {
        self.ends.iter().filter(move |end| mode == Mode::Read || !end.reads_only)
    }

    /// The first wait that covered its reads, or its writes.
    pub fn first_wait(&self, mode: Mode) -> Option<Point> {
        self.ends(mode).find_map(|end| end.wait)
    }
}

impl Machine<'_> {
    /// `None` if the thread has halted instead.
    pub fn transfer(&mut self, thread: usize, transfer: &Transfer) -> Option<()> {
        let (queue, landing) = match &transfer.completion {
            Completion::Queue(queue) => (Some(*queue), None),
            Completion::Barrier(place) => {
                let bytes = match transfer.target {
                    Some(target) => self.decisive(thread, target.bytes)?,
                    None => IBig::ZERO,
                };
                (None, Some((self.mbarrier(thread, place, Mode::Write)?, bytes)))
            }
        };
        let (index, mut ordinal) = (self.transfers.len(), 0);
        if let Some(queue) = queue {
            let mut own = index;
            if queue == Queue::Matrices {
                // The first lane to come issues it for its warp.
                ordinal = self.backlog(thread, queue).transfers.len();
                let warp = self.warp(thread, WARP_WIDTH);
                own = *self.matrices.entry((warp, ordinal)).or_insert(index);
            }
            self.backlog(thread, queue).transfers.push(own);
            if own != index {
                self.transfers[own].issuers += 1;
                return Some(());
            }
        }
        let (time, uses_proxy, ends) = (self.tick(), transfer.uses_proxy(), SmallVec::new());
        self.transfers.push(Issued { thread, uses_proxy, time, queue, ends, ordinal, issuers: 1 });
        self.move_bytes(thread, transfer, index)?;
        if let Some((barrier, bytes)) = landing {
            self.send(thread, barrier, Effect::Bytes { transfer: index, bytes });
        }
        Some(())
    }

    fn backlog(&mut self, thread: usize, queue: Queue) -> &mut Backlog {
        self.threads[thread].backlogs.entry(queue).or_default()
    }

    /// The cells that lie wholly inside some bytes of an extent's object.
    fn cells_in(&mut self, thread: usize, extent: Extent, part: [Term; 2]) -> Option<Cells> {
        let [start, bytes] = part.map(|term| self.value(thread, term));
        let (instance, marks) = (self.instance(thread, extent.object), start.marks | bytes.marks);
        let stride = IBig::from(self.kernel.objects[extent.object].stride.max(1));
        let round_down = |at: IBig| at.div_euclid(&stride) * &stride;
        let first = round_down(start.number() + &stride - 1);
        let bytes = (round_down(start.number() + bytes.number()) - &first).max(IBig::ZERO);
        let first = Address { instance, index: smallvec![first], size: 0, marks };
        if self.kernel.objects[extent.object].is_distributed && !bytes.is_zero() {
            return Some(Cells { first: self.in_peer(thread, first)?, bytes });
        }
        Some(Cells { first, bytes })
    }

    /// What an extent surely touches, if there is any such part and we can tell where.
    fn sure_cells(&mut self, thread: usize, extent: Option<Extent>) -> Option<Option<Cells>> {
        let Some(extent) = extent else { return Some(None) };
        let part = extent.surely.unwrap_or([extent.start, extent.bytes]);
        if self.value(thread, part[1]).real().is_some_and(IBig::is_zero) {
            return Some(None);
        }
        let cells = self.cells_in(thread, extent, part)?;
        if let Some(taint) = cells.first.marks.taint {
            self.note_taint(thread, taint);
            return Some(None);
        }
        Some(Some(cells))
    }

    fn move_bytes(&mut self, thread: usize, transfer: &Transfer, index: usize) -> Option<()> {
        let source = self.sure_cells(thread, transfer.source)?;
        let target = self.sure_cells(thread, transfer.target)?;
        for (cells, mode) in [(&source, Mode::Read), (&target, Mode::Write)] {
            if let Some(cells) = cells {
                let access = Access { transfer: Some(index), ..Access::plain(mode) };
                self.watch_cells(thread, cells, access);
            }
        }
        let Some(extent) = transfer.target.filter(|it| self.program.uses.is_read(it.object)) else {
            return Some(());
        };
        let is_exact = transfer.extents().all(|(extent, _)| extent.surely.is_none());
        match (source, target) {
            (Some(source), Some(target)) if is_exact && target.bytes <= MAX_MOVED.into() => {
                self.copy_cells(thread, &source, &target);
            }
            _ => self.scramble(thread, extent)?,
        }
        Some(())
    }

    fn watch_cells(&mut self, thread: usize, cells: &Cells, access: Access) {
        match u32::try_from(&cells.bytes) {
            Ok(0) => {}
            Ok(size) if size <= MAX_CELLWISE => {
                let address = Address { size, ..cells.first.clone() };
                for index in self.cells(&address) {
                    self.watch(thread, &address, &index, &Value::tainted(Taint::Guess), access);
                }
            }
            _ => self.watch_range(thread, &cells.first, &cells.bytes, access),
        }
    }

    /// Takes the bytes in pieces that are whole cells of both objects.
    fn copy_cells(&mut self, thread: usize, source: &Cells, target: &Cells) {
        let stride = |cells: &Cells| self.kernel.objects[cells.first.instance.object].stride.max(1);
        let (size, step) = (stride(source).max(stride(target)), stride(source).min(stride(target)));
        let piece = |cells: &Cells, offset: u32, size: u32| Address {
            index: smallvec![&cells.first.index[0] + offset],
            size,
            ..cells.first.clone()
        };
        let [given, wanted] =
            [source, target].map(|it| u32::try_from(&it.bytes).unwrap_or(u32::MAX));
        for offset in (0..wanted).step_by(size as usize) {
            let value = if size % step != 0 || (offset < given && given < offset + size) {
                Value::tainted(Taint::Guess)
            } else if offset < given {
                self.load(thread, &piece(source, offset, size), None)
            } else {
                Value::exact(0)
            };
            self.store(thread, &piece(target, offset, size.min(wanted - offset)), value, None);
        }
    }

    /// Makes a guess of every byte that an extent may touch.
    fn scramble(&mut self, thread: usize, extent: Extent) -> Option<()> {
        let Cells { first, bytes } = self.cells_in(thread, extent, [extent.start, extent.bytes])?;
        match u32::try_from(bytes) {
            _ if first.marks.taint.is_some() => self.clobber(thread, extent.object, first.marks),
            Ok(0) => {}
            Ok(size) if size <= MAX_MOVED => {
                self.store(thread, &Address { size, ..first }, Value::tainted(Taint::Guess), None);
            }
            _ => self.clobber(thread, extent.object, Taint::Guess.into()),
        }
        Some(())
    }

    pub fn commit(&mut self, thread: usize, queue: Queue) {
        let backlog = self.backlog(thread, queue);
        backlog.commits.push(backlog.transfers.len());
    }

    pub fn drain(&mut self, thread: usize, Drain { queue, pending, reads_only }: Drain) {
        let backlog = self.backlog(thread, queue);
        let newest_ended = backlog.commits.iter().rev().nth(pending as usize);
        let count = newest_ended.copied().unwrap_or(0);
        if queue == Queue::Matrices && !self.has_warpgroup_issued(thread, count) {
            self.threads[thread].state = State::Blocked(Blocked::Warpgroup { count });
            return;
        }
        let epoch = Epoch { agent: Agent::Thread(thread), time: self.tick() };
        let this = &mut self.threads[thread];
        this.waits += 1;
        let backlog = this.backlogs.entry(queue).or_default();
        let done = if reads_only { backlog.read } else { backlog.ended };
        for &transfer in backlog.transfers.get(done..count).unwrap_or_default() {
            self.transfers[transfer].end(epoch, Some(this.at), reads_only);
        }
        backlog.read = backlog.read.max(count);
        if !reads_only {
            backlog.ended = backlog.ended.max(count);
        }
    }

    /// The warps of a thread's warpgroup that the group is large enough to have.
    fn warpgroup(&self, thread: usize) -> impl Iterator<Item = Warp> {
        let own = self.warp(thread, WARP_WIDTH);
        let first = &own.number / WARPS_IN_WARPGROUP * WARPS_IN_WARPGROUP;
        let size = IBig::from(self.sizes().threads_in_group());
        let warps = (0..WARPS_IN_WARPGROUP).map(move |it| Warp { number: &first + it, ..own });
        warps.filter(move |warp| &warp.number * WARP_WIDTH < size)
    }

    /// Whether all the threads of a warpgroup have issued so many matrix operations. A device may
    /// not finish one before that, so nor does a run.
    pub fn has_warpgroup_issued(&self, thread: usize, count: usize) -> bool {
        let Some(ordinal) = count.checked_sub(1) else { return true };
        self.warpgroup(thread).all(|warp| {
            let lanes = self.lanes_in(&warp);
            let transfer = self.matrices.get(&(warp, ordinal));
            transfer.is_some_and(|&transfer| self.transfers[transfer].issuers == lanes)
        })
    }

    /// Whether the reads, or the writes, of a transfer are over at the moment of a view.
    pub fn is_over(&self, transfer: usize, mode: Mode, view: &View, strength: Strength) -> bool {
        let issued = &self.transfers[transfer];
        let as_copy = Epoch { agent: Agent::Copies(issued.thread), time: issued.time };
        issued.ends(mode).any(|end| self.knows(view, end.epoch, strength))
            || (issued.queue == Some(Queue::Copies) && self.knows(view, as_copy, strength))
    }

    /// Whether it is a matrix operation that another warp of its warpgroup has waited for, and has
    /// told a thread outside about. PTX does not say whether that is enough, and libraries rely on it.
    pub fn is_over_for_warpgroup(&self, transfer: usize, thread: usize, space: Space) -> bool {
        let (issued, view) = (&self.transfers[transfer], self.view(thread, space));
        let own = self.warp(thread, WARP_WIDTH);
        issued.queue == Some(Queue::Matrices)
            && self.warpgroup(issued.thread).all(|warp| warp != own)
            && self.warpgroup(issued.thread).any(|warp| {
                let twin = self.matrices.get(&(warp, issued.ordinal));
                twin.is_some_and(|&twin| self.is_over(twin, Mode::Read, &view, Strength::Acquired))
            })
    }
}
