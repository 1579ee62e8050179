"""One execution of a model: its schedule, its memory, and what happens before what.

Each event is a bit of an integer, and a thread *knows* the set of events that happen before its
next step. To release is to hand that set on, and to acquire is to join one. An access races if it
does not know every earlier access that conflicts with it.

Two kinds of bit are not accesses. A *milestone* is a step at a barrier. Milestones pass along
even where no memory is ordered, and show whether the barriers pair up in one way only. And the bit
above that of an ordinary write stands for a proxy fence after it.
"""

import heapq
import random
from collections import defaultdict
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TypeVar


class Fault(Exception):
    """A race, or a misuse of a barrier."""


class Undefined(Exception):
    """The rules do not say how the execution goes on."""


class Scope(IntEnum):
    BLOCK = 0
    CLUSTER = 1
    GRID = 2


@dataclass(frozen=True)
class Launch:
    threads: int
    blocks: int = 1
    cluster: int = 1


@dataclass(frozen=True)
class Array:
    size: int
    is_shared: bool
    # The first value of every cell, if the kernel can rely on it.
    initial: int | None = None


# One block, one cluster or the grid. Two threads are in each other's scope if they share one.
Domain = tuple[int, int]
Domains = list[Domain]
# A task yields the list on which it waits to be woken, or None to let others run.
Waiters = list["Task"]
T = TypeVar("T")
Blocking = Generator[Waiters | None, None, T]


@dataclass
class Task:
    """A thread, or the end of an asynchronous operation. The lowest priority runs first."""

    steps: Iterator[Waiters | None]
    priority: float

    def __lt__(self, other: "Task") -> bool:
        return self.priority < other.priority


class Scoped(dict[Domain, int]):
    """Events that only the threads of some scope can get."""

    def put(self, domains: Domains, events: int) -> None:
        for domain in domains:
            self[domain] = self.get(domain, 0) | events

    def take(self, domains: Domains) -> int:
        events = 0
        for domain in domains:
            events |= self.get(domain, 0)
        return events


@dataclass(slots=True)
class Cell:
    name: str
    is_shared: bool
    value: int | None
    reads: int = 0
    writes: int = 0


@dataclass
class Flag:
    """What only a cell with atomic accesses needs."""

    accesses: Scoped = field(default_factory=Scoped)
    released: Scoped = field(default_factory=Scoped)
    last_writer: object = None
    spinners: Waiters = field(default_factory=list)


class Execution:
    """Where the rules can be read in two ways, a `lenient` one orders more than a strict one."""

    def __init__(self, arrays: dict[str, Array], schedule: int, lenient: bool) -> None:
        self.arrays = arrays
        self.lenient = lenient
        self.random = random.Random(schedule)
        # Fixed priorities starve some threads, and fresh ones interleave them finely.
        self.restlessness = [0, 0, 0.1, 0.5][schedule % 4]
        self.lateness = [2, -2, 0][schedule % 3]
        self.ready: list[Task] = []
        self.cells: dict[tuple[str, int, int], Cell] = {}
        self.flags: defaultdict[int, Flag] = defaultdict(Flag)
        self.fences = Scoped()
        self.next_event = 1
        self.milestones = 0
        # The writes that need a proxy fence, by whether they are to shared memory.
        self.ordinary = [0, 0]
        self.doubt: str | None = None
        # Whether another schedule may order other things.
        self.has_choices = False

    def event(self) -> int:
        event = self.next_event
        self.next_event = event << 2
        return event

    def milestone(self) -> int:
        event = self.event()
        self.milestones |= event
        return event

    def irregular(self, why: str) -> None:
        """A barrier's steps may pair up otherwise. Another schedule may show what comes of it."""
        self.doubt = why
        self.has_choices = True

    def cell(self, name: str, block: int, index: int) -> Cell:
        array = self.arrays[name]
        key = (name, block if array.is_shared else 0, index)
        cell = self.cells.get(key)
        if cell is None:
            if not 0 <= index < array.size:
                raise Undefined(f"an index is outside {name}")
            cell = self.cells[key] = Cell(name, array.is_shared, array.initial)
        return cell

    def access(self, cell: Cell, event: int, known: int, writes: bool) -> None:
        conflicts = cell.writes | cell.reads if writes else cell.writes
        if conflicts & known != conflicts:
            raise Fault(f"a race on {cell.name}")
        if writes:
            cell.writes |= event
        else:
            cell.reads |= event

    def transfer(self, cells: list[Cell], known: int, writes: bool, by_proxy: bool) -> int:
        """Starts one side of an asynchronous operation, and returns what its end releases."""
        event = self.event()
        earlier = 0
        for cell in cells:
            earlier |= cell.writes | cell.reads if writes else cell.writes
            self.access(cell, event, known, writes)
        is_shared = cells[0].is_shared
        fenced = (earlier & self.ordinary[is_shared]) << 1
        if by_proxy and fenced & known != fenced:
            raise Fault(f"no proxy fence after a write to {cells[0].name}")
        if writes and not by_proxy and not self.lenient:
            self.ordinary[is_shared] |= event
        # An end releases nothing but its own accesses. Yet what came before them, at the same
        # cells, can hardly race with what comes after.
        return event | earlier | fenced & known if self.lenient else event

    def start(self, steps: Iterator[Waiters | None], priority: float) -> None:
        heapq.heappush(self.ready, Task(steps, priority))

    def defer(self, steps: Iterator[Waiters | None]) -> None:
        self.start(steps, self.lateness + self.random.random())

    def wake(self, waiters: Waiters) -> None:
        for task in waiters:
            heapq.heappush(self.ready, task)
        waiters.clear()

    def run(self) -> None:
        """Until every task has ended or is blocked."""
        while self.ready:
            task = heapq.heappop(self.ready)
            for waiters in task.steps:
                if waiters is not None:
                    waiters.append(task)
                    break
                if self.restlessness and self.random.random() < self.restlessness:
                    task.priority = self.random.random()
                if self.ready and self.ready[0].priority < task.priority:
                    heapq.heappush(self.ready, task)
                    break
