"""What each operation of a thread means. A model is Python code that calls these methods."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from functools import partial

from .barriers import Meeting, MemoryBarrier, NamedBarrier, Warp
from .execution import (
    Blocking,
    Cell,
    Domains,
    Execution,
    Fault,
    Launch,
    Scope,
    Scoped,
    Undefined,
)

FULL = 0xFFFFFFFF
# An array's name and an index.
Place = tuple[str, int]


class Cluster:
    def __init__(self, execution: Execution, launch: Launch, first: int) -> None:
        self.execution = execution
        self.blocks = [Block(execution, launch, first + rank) for rank in range(launch.cluster)]
        self.size = launch.cluster * launch.threads
        self.returned: set[int] = set()
        self.phase = Meeting()

    def advance(self) -> None:
        arrived = self.phase.values
        if arrived and len(self.returned.union(arrived)) == self.size:
            if len(arrived) < self.size:
                self.execution.doubt = "a thread returns, and others meet at the cluster's barrier"
            self.phase.end(self.execution)
            self.phase = Meeting()


class Block:
    def __init__(self, execution: Execution, launch: Launch, number: int) -> None:
        self.number = number
        self.size = self.live = launch.threads
        firsts = range(0, launch.threads, 32)
        self.warps = [Warp(execution, min(32, launch.threads - first)) for first in firsts]
        self.phase = Meeting()
        self.named: defaultdict[int, NamedBarrier] = defaultdict(lambda: NamedBarrier(execution))
        self.barriers: dict[Place, MemoryBarrier] = {}
        # Milestones. Other blocks must use this one's memory between its start and its end.
        self.start = execution.milestone()
        self.visits = self.known_at_end = 0


class Thread:
    def __init__(self, execution: Execution, cluster: Cluster, rank: int, number: int) -> None:
        self.execution = execution
        self.cluster = cluster
        self.block = cluster.blocks[rank]
        self.in_cluster = rank * self.block.size + number
        self.number = number
        self.warp = self.block.warps[number // 32]
        self.lane = number % 32
        self.domains: Domains = [(0, self.block.number), (1, cluster.blocks[0].number), (2, 0)]
        self.known = self.block.start
        # What its fences have released, and what a fence would acquire.
        self.fenced = Scoped()
        self.observed = Scoped()
        # For each queue, the reads and the writes of each group. The last group is open.
        self.groups: defaultdict[str, list[list[int]]] = defaultdict(lambda: [[0, 0]])
        self.copies = 0
        self.cluster_phase: Meeting | None = None
        self.is_spinning = False

    def leave(self) -> None:
        if self.cluster_phase:
            self.execution.doubt = "a thread arrives at the cluster's barrier and never waits"
        if any(reads & self.known != reads for reads, _ in self.groups.get("bulk", [])):
            self.execution.doubt = "a thread returns while its bulk copy reads shared memory"
        self.block.live -= 1
        self.block.known_at_end |= self.known
        self.warp.live &= ~(1 << self.lane)
        self.warp.end_meetings()
        self.cluster.returned.add(self.in_cluster)
        if self.cluster.phase.values:
            self.cluster.advance()

    def within(self, scope: int | None) -> Domains:
        return [] if scope is None else self.domains[: scope + 1]

    def visit(self, rank: int | None) -> Block:
        """The block of this rank in the cluster. `None` is the thread's own."""
        if rank is None:
            return self.block
        if rank >= len(self.cluster.blocks):
            raise Undefined("a rank is outside the cluster")
        block = self.cluster.blocks[rank]
        if block is not self.block:
            if not block.start & self.known:
                raise Fault("a block's memory is used before it has surely started")
            milestone = self.execution.milestone()
            block.visits |= milestone
            self.known |= milestone
        return block

    # Memory

    def cells(self, first: Place, count: int) -> list[Cell]:
        name, start = first
        return [self.execution.cell(name, self.block.number, start + i) for i in range(count)]

    def touch(self, place: Place, rank: int | None, writes: bool) -> Cell:
        execution = self.execution
        cell = execution.cell(place[0], self.visit(rank).number, place[1])
        event = execution.event()
        execution.access(cell, event, self.known, writes)
        self.known |= event
        if writes:
            execution.ordinary[cell.is_shared] |= event
        return cell

    def write(self, place: Place, value: int | None = None, rank: int | None = None) -> None:
        self.touch(place, rank, writes=True).value = value

    def read(self, place: Place, rank: int | None = None) -> None:
        self.touch(place, rank, writes=False)

    def load(self, place: Place) -> int:
        return value_of(self.touch(place, None, writes=False))

    def atomic(
        self, place: Place, kind: str, update: Callable[[int], int | None], scope: int, order: str
    ) -> Blocking[int]:
        """`kind` is `store`, `red` or any other. `update` gives `None` if nothing is written."""
        execution = self.execution
        execution.has_choices = True
        yield None
        [cell] = self.cells(place, 1)
        flag = execution.flags[id(cell)]
        domains = self.within(scope)
        old = value_of(cell)
        new = update(old)
        event = execution.event()
        execution.access(cell, event, self.known | flag.accesses.take(domains), new is not None)
        flag.accesses.put(domains, event)
        if kind not in ("store", "red"):
            for domain in domains:
                self.observed.put([domain], flag.released.take([domain]))
            if order in ("acquire", "acq_rel"):
                self.known |= flag.released.take(domains)
            if execution.lenient:
                # PTX orders an atomic after the writes that it has observed.
                self.known |= cell.writes
        if new is not None:
            if kind == "store" and not (execution.lenient and flag.last_writer is self):
                flag.released.clear()
            for domain in domains:
                flag.released.put([domain], self.fenced.take([domain]))
            if order in ("release", "acq_rel"):
                flag.released.put(domains, self.known)
            flag.last_writer = self
            cell.value = new & FULL
            if new != old:
                execution.wake(flag.spinners)
        self.known |= event
        return old

    def spin(self, place: Place) -> Blocking[None]:
        """Another turn of a spin loop is pointless until an atomic changes the cell."""
        self.is_spinning = True
        yield self.execution.flags[id(self.cells(place, 1)[0])].spinners
        self.is_spinning = False

    def fence(self, scope: int, order: str) -> Blocking[None]:
        domains = self.within(scope)
        lenient = self.execution.lenient
        yield None
        # PTX long had no fence that only acquires or only releases.
        if order != "release" or lenient:
            self.known |= self.observed.take(domains)
        if order == "seq_cst" and lenient:
            self.known |= self.execution.fences.take(domains)
            self.execution.fences.put(domains, self.known)
        if order != "acquire" or lenient:
            self.fenced.put(domains, self.known)

    # Warps

    def meet(self, mask: int, kind: Hashable, site: Hashable, value: int = 0) -> Blocking[Meeting]:
        meeting = self.warp.join(self.lane, mask & FULL, kind)
        meeting.join(self.lane, self.known, site, value)
        self.warp.end_meetings()
        if not meeting.is_over:
            yield meeting.waiters
        self.known |= meeting.known_to_any & self.execution.milestones
        return meeting

    def sync_warp(self, mask: int) -> Blocking[None]:
        meeting = yield from self.meet(mask, "sync", None)
        self.known |= meeting.known_to_any

    def shuffle(self, way: str, mask: int, value: int, operand: int, width: int) -> Blocking[int]:
        meeting = yield from self.meet(mask, "shuffle", way, value)
        if len(meeting.sites) > 1:
            raise Undefined("different shuffles meet")
        first = self.lane // width * width
        source = {
            "": first + operand % width,
            "_up": self.lane - operand % 32,
            "_down": self.lane + operand % 32,
            "_xor": self.lane ^ operand % 32,
        }[way]
        if source >= first + width or (way == "_up" and source < first):
            source = self.lane
        if source not in meeting.values:
            raise Undefined("a shuffle reads a lane that takes no part")
        return meeting.values[source]

    def collect(self, function: str, mask: int, value: int) -> Blocking[int]:
        meeting = yield from self.meet(mask, function.partition("_")[0], function, value)
        if len(meeting.sites) > 1:
            raise Undefined("different reductions meet")
        values = meeting.values
        if function == "ballot":
            return sum(1 << lane for lane in values if values[lane])
        if function == "match_any":
            return sum(1 << lane for lane in values if values[lane] == value)
        if function == "reduce_add":
            return sum(values.values()) & FULL
        return min(values.values()) if function == "reduce_min" else max(values.values())

    def converge(self, kind: Hashable, value: int = 0) -> Blocking[Meeting]:
        meeting = yield from self.meet(FULL, kind, None, value)
        if len(meeting.values) < 32:
            raise Undefined("part of a warp runs an instruction for whole warps")
        return meeting

    def move_rows(self, row: Place, count: int, writes: bool, site: Hashable) -> Blocking[None]:
        """An `ldmatrix` or `stmatrix`, in which the first `count` lanes each name a cell. Strictly,
        any lane may access it. Leniently, it is the lane that names it or the one that holds its
        first word, whichever is ordered."""
        lanes = yield from self.converge(site, row[1])
        cells = [self.cells((row[0], lanes.values[lane]), 1)[0] for lane in range(count)]
        if writes and len(set(map(id, cells))) < count:
            raise Undefined("one stmatrix names a row twice")
        if not self.execution.lenient:
            event = self.execution.event()
            for cell in cells:
                self.execution.access(cell, event, self.known | lanes.transfer, writes)
            lanes.transfer |= event
            self.known |= event
            return
        for lane, cell in enumerate(cells if not lanes.transfer else []):
            lanes.transfer = event = self.execution.event()
            holder = lane % 8 * 4
            self.execution.access(cell, event, lanes.known[lane] | lanes.known[holder], writes)
            lanes.known[lane] |= event
            lanes.known[holder] |= event
        self.known |= lanes.known[self.lane]

    # Barriers of blocks and clusters

    def sync_block(self, site: Hashable) -> Blocking[None]:
        phase = self.block.phase
        phase.join(self.number, self.known, site)
        if len(phase.sites) > 1:
            raise Fault("a block's threads are at different barriers")
        if len(phase.values) == self.block.size:
            phase.end(self.execution)
            self.block.phase = Meeting()
        else:
            yield phase.waiters
        self.known = phase.known_to_any

    def named(self, number: int, threads: int, waits: bool, site: Hashable) -> Blocking[None]:
        """An unaligned one has no `site`."""
        lanes = yield from self.converge((number, site), threads * 2 + waits)
        if lanes.phase is None and len(set(lanes.values.values())) > 1:
            raise Undefined("the lanes of a warp take different steps at a named barrier")
        if lanes.phase is None:
            barrier = self.block.named[number]
            lanes.phase = barrier.arrive(self.number // 32, threads, lanes.known_to_any)
        if waits:
            if not lanes.phase.is_over:
                yield lanes.phase.waiters
            self.known |= lanes.phase.known_to_any

    def cluster_arrive(self, releases: bool) -> None:
        if self.cluster_phase:
            raise Undefined("a thread arrives twice at the cluster's barrier")
        self.cluster_phase = self.cluster.phase
        known = self.known if releases else self.known & self.execution.milestones
        self.cluster_phase.join(self.in_cluster, known, None)
        self.cluster.advance()

    def cluster_wait(self) -> Blocking[None]:
        phase, self.cluster_phase = self.cluster_phase, None
        if phase is None:
            raise Undefined("a thread waits at the cluster's barrier and has not arrived")
        if not phase.is_over:
            yield phase.waiters
        self.known |= phase.known_to_any

    # Barriers in memory

    def init(self, place: Place, count: int) -> None:
        self.write(place)
        if place in self.block.barriers or count < 1:
            raise Undefined("an mbarrier is initialised twice, or for no arrivals")
        event = 1 << self.cells(place, 1)[0].writes.bit_length() - 1
        self.block.barriers[place] = MemoryBarrier(self.execution, count, event)

    def invalidate(self, place: Place) -> None:
        self.barrier(place)
        self.write(place)
        del self.block.barriers[place]

    def barrier(self, place: Place, rank: int | None = None) -> MemoryBarrier:
        """A step counts as a read, since it conflicts only with the barrier's start and end."""
        self.read(place, rank)
        barrier = self.visit(rank).barriers.get(place)
        if barrier is None:
            raise Fault("an mbarrier is used while it is not initialised")
        return barrier

    def later_step(self, place: Place, block: Block) -> int:
        """The event of a step that an asynchronous operation takes at its end."""
        cell = self.execution.cell(place[0], block.number, place[1])
        return self.execution.transfer([cell], self.known, writes=False, by_proxy=False)

    def arrive(
        self,
        place: Place,
        count: int = 1,
        size: int = 0,
        scope: int | None = Scope.BLOCK,
        rank: int | None = None,
        drops: bool = False,
    ) -> Blocking[int]:
        """Returns the parity of its phase."""
        yield None
        barrier = self.barrier(place, rank)
        if rank is not None and scope == Scope.BLOCK:
            self.execution.doubt = "an arrival's scope may not hold the mbarrier's block"
        parity = len(barrier.ends) % 2
        barrier.bytes += size
        barrier.expected -= count if drops else 0
        self.known |= barrier.arrive(self.known, count, self.within(scope), self.known)
        return parity

    def expect(self, place: Place, size: int) -> Blocking[None]:
        yield None
        self.known |= self.barrier(place).expect(self.known, 0, size)

    def wait(self, place: Place, parity: int, scope: int | None = Scope.BLOCK) -> Blocking[None]:
        yield None
        barrier = self.barrier(place)
        if parity > 1:
            raise Undefined("a parity is neither 0 nor 1")
        phase = len(barrier.ends)
        if phase % 2 == parity:
            yield barrier.waiters
            if len(barrier.ends) > phase + 1:
                raise Fault("an mbarrier overtakes a waiter")
        self.known |= barrier.see(self.known, self.within(scope))

    # Asynchronous operations

    def transfer(self, to: Place, source: Place, count: int, by_proxy: bool) -> tuple[int, int]:
        start = self.execution.transfer
        read = start(self.cells(source, count), self.known, writes=False, by_proxy=by_proxy)
        return read, start(self.cells(to, count), self.known, writes=True, by_proxy=by_proxy)

    def enqueue(self, queue: str, read: int, write: int) -> None:
        group = self.groups[queue][-1]
        group[0] |= read
        group[1] |= write

    def commit(self, queue: str) -> None:
        self.groups[queue].append([0, 0])

    def drain(self, queue: str, pending: int, reads_only: bool = False) -> None:
        for reads, writes in self.groups[queue][: -1 - pending]:
            self.known |= reads if reads_only else reads | writes

    def copy(self, to: Place, source: Place) -> None:
        read, write = self.transfer(to, source, 1, by_proxy=False)
        self.enqueue("copies", read, write)
        self.copies |= read | write

    def arrive_after_copies(self, place: Place, increments: bool) -> Blocking[None]:
        yield None
        barrier = self.barrier(place)
        # The arrival only undoes the increment, so it cannot show that the phase waits for that.
        before = self.known
        if increments:
            self.known |= barrier.expect(self.known, 1, 0)
        released = self.copies | self.later_step(place, self.block)
        arrive = partial(barrier.arrive, before, 1, self.domains, released)
        self.execution.defer(later(arrive))

    def bulk_load(
        self, to: Place, source: Place, count: int, place: Place, mask: int | None
    ) -> Blocking[None]:
        """With a `mask`, it goes to each of those blocks of the cluster."""
        yield None
        execution = self.execution
        read = execution.transfer(self.cells(source, count), self.known, False, by_proxy=True)
        for rank in [None] if mask is None else [rank for rank in range(16) if mask >> rank & 1]:
            barrier, block = self.barrier(place, rank), self.visit(rank)
            if not barrier.initialisation << 1 & self.known:
                execution.doubt = "no proxy fence follows an mbarrier's initialisation"
            cells = [execution.cell(to[0], block.number, to[1] + i) for i in range(count)]
            write = execution.transfer(cells, self.known, writes=True, by_proxy=True)
            # Production code waits for a multicast at the scope of its own block.
            domains = [*self.domains, *[(0, block.number)] * execution.lenient]
            released = read | write | self.later_step(place, block)
            land = partial(barrier.land, self.known, 16 * count, domains, released)
            execution.defer(later(land))

    def bulk_store(self, to: Place, source: Place, count: int) -> None:
        self.enqueue("bulk", *self.transfer(to, source, count, by_proxy=True))

    def proxy_fence(self, shared: bool, others: bool) -> None:
        in_others, in_shared = self.execution.ordinary
        self.known |= (self.known & (in_shared * shared | in_others * others)) << 1

    def multiply(self, left: Place, right: Place, site: Hashable) -> Blocking[None]:
        """A `wgmma` of 128 by 16 cells. Each warp surely needs a quarter of the left ones."""
        lanes = yield from self.converge(site)
        if not lanes.transfer:
            self.warp.multiplications.append(site)
            if self.execution.lenient:
                rows = self.cells((left[0], left[1] + self.number // 32 % 4 * 32), 32)
                known = lanes.known_to_any
            else:
                rows, known = self.cells(left, 128), lanes.known_to_all
            cells = rows + self.cells(right, 16)
            lanes.transfer = self.execution.transfer(cells, known, writes=False, by_proxy=True)
        self.enqueue("matrices", lanes.transfer, 0)


def value_of(cell: Cell) -> int:
    if cell.value is None:
        raise Undefined(f"a value in {cell.name} is not known")
    return cell.value


def later(action: Callable[[], object]) -> Iterator[None]:
    yield None
    action()
