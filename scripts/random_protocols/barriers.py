"""The state of the barriers at which threads meet.

One execution stands for all if each step falls in the same phase under every schedule. So a step
must know that the phase before is complete, and a phase must not be able to complete without it.
Anything else is `irregular`.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field

from .execution import Domains, Execution, Fault, Scoped, Waiters


@dataclass
class Meeting:
    """One phase of a barrier that is not in memory, or one operation of a warp."""

    # Who has come, with the value that each has brought.
    values: dict[int, int] = field(default_factory=dict)
    sites: set[Hashable] = field(default_factory=set)
    known: dict[int, int] = field(default_factory=dict)
    known_to_any: int = 0
    known_to_all: int = -1
    is_over: bool = False
    waiters: Waiters = field(default_factory=list)
    # What the lanes that went on first have done for their whole warp.
    phase: "Meeting | None" = None
    transfer: int = 0

    def join(self, who: int, known: int, site: Hashable, value: int = 0) -> None:
        self.values[who] = value
        self.known[who] = known
        self.sites.add(site)
        self.known_to_any |= known
        self.known_to_all &= known

    def end(self, execution: Execution) -> int:
        """Returns the milestone that its waiters get."""
        milestone = execution.milestone()
        self.known_to_any |= milestone
        self.is_over = True
        execution.wake(self.waiters)
        return milestone


class Warp:
    def __init__(self, execution: Execution, lanes: int) -> None:
        self.execution = execution
        self.present = self.live = (1 << lanes) - 1
        # By mask and kind of operation, with the lanes that have come.
        self.meetings: dict[tuple[int, Hashable], tuple[Meeting, int]] = {}
        self.history: list[tuple[int, int]] = []
        self.multiplications: list[Hashable] = []

    def join(self, lane: int, mask: int, kind: Hashable) -> Meeting:
        if not mask >> lane & 1:
            raise Fault("a lane is not in its own mask")
        meeting, lanes = self.meetings.get((mask, kind)) or (Meeting(), 0)
        self.meetings[mask, kind] = meeting, lanes | 1 << lane
        return meeting

    def end_meetings(self) -> None:
        for (mask, kind), (meeting, lanes) in list(self.meetings.items()):
            if mask & self.live & ~lanes:
                continue
            del self.meetings[mask, kind]
            absent = mask & self.present & ~lanes
            if absent and any(
                others & absent and not milestone & meeting.known_to_any
                for others, milestone in self.history
            ):
                self.execution.doubt = "a lane of the mask goes to another operation, and returns"
            self.history.append((lanes, meeting.end(self.execution)))


class NamedBarrier:
    def __init__(self, execution: Execution) -> None:
        self.execution = execution
        self.phase = Meeting()
        self.last_end = 0

    def arrive(self, warp: int, threads: int, known: int) -> Meeting:
        phase = self.phase
        if warp in phase.values:
            raise Fault("a warp arrives twice in one phase of a named barrier")
        if self.last_end & known != self.last_end:
            self.execution.irregular("a named barrier's last phase may still be open")
        phase.join(warp, known, threads)
        if len(phase.sites) > 1:
            self.execution.irregular("the arrivals at a named barrier give different counts")
        if 32 * len(phase.values) >= threads:
            self.last_end = phase.end(self.execution)
            self.phase = Meeting()
        return phase


class MemoryBarrier:
    """An `mbarrier` or a `cuda::barrier`."""

    def __init__(self, execution: Execution, count: int, initialisation: int) -> None:
        self.execution = execution
        self.initialisation = initialisation
        self.expected = self.pending = count
        self.bytes = 0
        # A milestone for each complete phase, which only a wait hands out.
        self.ends: list[int] = []
        self.steps = self.last_steps = 0
        self.is_last_seen = True
        # The milestones that this phase follows, and those that it has to follow.
        self.follows = self.must_follow = 0
        self.releasing = Scoped()
        self.released = Scoped()
        self.passed = 0
        self.waiters: Waiters = []

    def step(self, known: int) -> int:
        """Counts a step towards the present phase, and returns its milestone."""
        if self.ends and not self.ends[-1] & known:
            if not self.is_last_seen and self.last_steps & known != self.last_steps:
                raise Fault("a step at an mbarrier whose last phase may still be open")
            self.execution.irregular("no wait for an mbarrier's last phase precedes a step")
        milestone = self.execution.milestone()
        self.steps |= milestone
        return milestone

    def expect(self, known: int, arrivals: int, size: int) -> int:
        milestone = self.step(known)
        self.must_follow |= milestone
        self.pending += arrivals
        self.bytes += size
        self.advance()
        return milestone

    def arrive(self, known: int, count: int, domains: Domains, released: int) -> int:
        milestone = self.step(known)
        if count > self.pending:
            raise Fault("more arrivals than an mbarrier's phase has room for")
        self.pending -= count
        self.finish(known | milestone, domains, released)
        return milestone

    def land(self, known: int, size: int, domains: Domains, released: int) -> None:
        self.bytes -= size
        self.finish(known | self.step(known), domains, released)

    def finish(self, known: int, domains: Domains, released: int) -> None:
        self.follows |= known & self.execution.milestones
        self.releasing.put(domains, released)
        self.advance()

    def advance(self) -> None:
        if self.pending or self.bytes:
            return
        if self.must_follow & self.follows != self.must_follow:
            self.execution.irregular("an mbarrier's phase may end before a wait or an expectation")
        self.ends.append(self.execution.milestone())
        self.passed = self.follows = self.follows | self.ends[-1]
        self.released = Scoped(self.releasing)
        self.pending = self.expected
        self.last_steps, self.steps, self.must_follow = self.steps, 0, 0
        self.is_last_seen = False
        self.execution.wake(self.waiters)

    def see(self, known: int, domains: Domains) -> int:
        """What a wait that succeeds now acquires."""
        if len(self.ends) >= 2 and not self.ends[-2] & known:
            self.execution.irregular("an earlier phase of an mbarrier may answer a wait")
        self.is_last_seen = True
        milestone = self.execution.milestone()
        self.must_follow |= milestone
        return milestone | self.passed | self.released.take(domains)
