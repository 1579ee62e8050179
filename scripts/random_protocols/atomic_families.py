"""Programs that release and acquire."""

from dataclasses import replace

from . import steps as do
from .choices import Choices
from .execution import Array, Launch, Scope
from .program import Program, Statement


class Parties:
    """Those who synchronise: the threads of one block, or blocks, each through its thread 0."""

    def __init__(self, c: Choices) -> None:
        self.c = c
        self.count = c.among(2, 2, 3, 4)
        self.spelling = c.among("classic", "classic", "library", "ptx")
        self.are_blocks = c.among(True, True, False)
        self.me = "b" if self.are_blocks else "t"
        self.size = c.among(1, 2, 3) if self.are_blocks else 1
        self.member = "t" if self.are_blocks else "0"
        self.scope = Scope.GRID if self.are_blocks else c.among(Scope.BLOCK, Scope.GRID)
        self.launch = Launch(self.size, self.count) if self.are_blocks else Launch(self.count)
        if self.are_blocks and self.spelling == "ptx" and c.flip():
            self.launch = replace(self.launch, cluster=2 if self.count == 4 else self.count)
            self.scope = Scope.GRID if self.count == 4 else Scope.CLUSTER
        self.flags = "flags" if self.are_blocks else c.among("flags", "marks")

    def atomics(self, order: str) -> do.Atomics:
        narrow = Scope.CLUSTER if self.launch.cluster > 1 and self.c.flip() else Scope.BLOCK
        return do.Atomics(self.spelling, self.c.right(self.scope, narrow), order)

    def ordered(self, order: str) -> tuple[do.Atomics, Statement, Statement]:
        """Atomics with this order, given the fences that go before and after them."""
        if self.spelling != "classic" and self.c.flip():
            weaker = ["relaxed", "acquire", "release"] if order == "acq_rel" else ["relaxed"]
            return self.atomics(self.c.right(order, *weaker)), do.NOTHING, do.NOTHING
        before, after = do.NOTHING, do.NOTHING
        if order != "acquire":
            fence = self.atomics(self.c.among("release", "acq_rel", "seq_cst")).fence()
            before = self.c.right(fence, do.NOTHING)
        if order != "release":
            fence = self.atomics(self.c.among("acquire", "acq_rel", "seq_cst")).fence()
            after = self.c.right(fence, do.NOTHING)
        return self.atomics("relaxed"), before, after

    def lead(self, *steps: Statement) -> list[Statement]:
        return [do.when("t == 0", *steps)] if self.size > 1 else list(steps)

    def gather(self) -> Statement:
        return do.sync_block() if self.size > 1 else do.NOTHING

    def release(self, kind: str, place: str, value: do.Expression) -> list[Statement]:
        atomics, fence, _ = self.ordered("release")
        raises = atomics.access(kind, place, value)
        early = [fence, self.gather(), *self.lead(raises)]
        return self.c.right([self.gather(), *self.lead(fence, raises)], early)

    def acquire(self, kind: str, place: str, value: int, again: str) -> list[Statement]:
        atomics, _, fence = self.ordered("acquire")
        return [*self.lead(atomics.spin(kind, place, value, again), fence), self.gather()]

    def cell(self, party: do.Expression) -> str:
        return f"g[({party}) * {self.size} + {self.member}]"

    def program(self, body: list[Statement], flags: int, inputs: range = range(1)) -> Program:
        first = self.c.right(0, 1)
        arrays = {
            "g": Array(256, is_shared=False),
            "s": Array(1, is_shared=True),
            "flags": Array(flags, is_shared=False, initial=first),
            "marks": Array(flags, is_shared=True),
        }
        if self.flags == "marks":
            clear = [do.store(f"marks[{index}]", first) for index in range(flags)]
            body = [do.when("t == 0", *clear), do.sync_block(), *body]
        return Program(self.launch, body, arrays, inputs)


def flags(c: Choices) -> Program:
    """A party writes and raises a flag, and others wait for it."""
    p = Parties(c)
    me, flag = p.me, f"{p.flags}[0]"
    raises = c.among("store", "exch", "red")
    match c.among("broadcast", "chain", "count", "rounds", "look back", "poll"):
        case "broadcast":
            again = c.right(c.among("x == 0", "x != 1"), "x > 1")
            reader = [*p.acquire("load", flag, 0, again), do.read(p.cell(0))]
            writer = [do.write(p.cell(0)), *p.release(raises, flag, 1)]
            return p.program([do.when(f"{me} == 0", *writer, otherwise=reader)], 1)
        case "chain":
            before = c.right(f"{me} - 1", "0")
            wait = p.acquire("load", f"{p.flags}[{before}]", 0, "x == 0")
            source = c.right(c.among(f"{me} - 1", "0"), f"{me} + 1")
            body = [do.when(f"{me} > 0", *wait, do.read(p.cell(source)))]
            body += [do.write(p.cell(me)), *p.release(raises, f"{p.flags}[{me}]", 1)]
            return p.program(body, p.count)
        case "count":
            body = [do.write(p.cell(me)), *p.release(c.right("red", "store"), flag, 1)]
            body += p.acquire("load", flag, 0, f"x < {c.count(p.count)}")
            return p.program([*body, do.read(p.cell(f"({me} + 1) % {p.count}"))], 1)
        case "rounds":
            back = f"{p.flags}[1]"
            writer = [*p.acquire("load", back, 0, c.right("x < i", "x + 1 < i"))]
            writer += [do.write(p.cell(0)), *p.release("store", flag, c.right("i + 1", "i + 2"))]
            reader = [*p.acquire("load", flag, 0, c.right("x <= i", "x < i", "x == 0"))]
            reader += [do.read(p.cell(0)), *p.release("store", back, "i + 1")]
            body = [do.when(f"{me} == 0", do.loop("n", *writer))]
            return p.program([*body, do.when(f"{me} == 1", do.loop("n", *reader))], 2, range(1, 3))
        case "look back":
            # The first state announces a party's own sum, and the second the sum so far.
            p.size, p.launch = 1, replace(p.launch, threads=1) if p.are_blocks else p.launch
            own, total = p.cell(me), c.right(p.cell(f"{me} + 8"), p.cell(me))
            other, state = f"{me} - 1 - j", f"{p.flags}[{me}]"
            found = [do.read(p.cell(f"{other} + 8")), do.let("y", 1)]
            look = p.acquire("load", f"{p.flags}[{other}]", 0, "x == 0")
            look.append(
                do.when(c.right("x == 2", "x >= 1"), *found, otherwise=[do.read(p.cell(other))])
            )
            body = [do.write(own), *p.release("store", state, c.right(1, 2))]
            body.append(do.loop(me, do.when(f"y == 0 && j < {me}", *look), counter="j"))
            return p.program([*body, do.write(total), *p.release("store", state, 2)], p.count)
        case _:
            atomics, _, fence = p.ordered("acquire")
            seen = do.when(c.right("x == 1", "x <= 1"), fence, do.read(p.cell(0)))
            writer = [do.write(p.cell(0)), *p.release(raises, flag, 1)]
            reader = [atomics.access("load", flag), seen]
            return p.program([do.when(f"{me} == 0", *writer, otherwise=reader)], 1)


def locks(c: Choices) -> Program:
    """A spin lock guards each of one or two rows."""
    p = Parties(c)
    rows = c.among(1, 1, 2)
    row = c.among(f"{p.me} % 2", f"({p.me} + i) % 2") if rows == 2 else "0"
    lock = f"{p.flags}[{row}]"
    guarded = p.cell(c.right(row, "0", f"{p.me} / 2"))
    takes = c.right(c.among("cas", "cas", "exch"), "load")
    body = p.acquire(takes, lock, c.right(1, 0) * (takes != "load"), c.right("x != 0", "x > 1"))
    body += [do.read(guarded), do.write(guarded)]
    body += p.release(c.among("store", "exch"), c.right(lock, f"{p.flags}[0]"), 0)
    body.append(c.right(do.NOTHING, do.read(guarded), *p.release("store", lock, 0)[-1:]))
    if c.flip():
        return p.program([do.loop("n", *body)], rows, range(2, 3))
    return p.program(body, rows)


def tickets(c: Choices) -> Program:
    """The party that draws the last ticket reads what all have written."""
    p = Parties(c)
    counter = f"{p.flags}[0]"
    atomics, before, after = p.ordered("acq_rel")
    draw = atomics.access("add", counter, c.right(1, 2))
    is_last = c.right(f"x == {c.count(p.count - 1, least=0)}", f"x + 2 >= {p.count}")
    total = [do.loop(p.count, do.read(p.cell("j")), counter="j")]
    total.append(c.among(do.NOTHING, do.write(p.cell(p.count)), do.write(p.cell(0))))
    total += p.lead(c.among(do.NOTHING, p.atomics("relaxed").access("store", counter, 0)))
    body = [do.write(p.cell(p.me)), p.gather()]
    if p.size == 1:
        body += [before, draw, do.when(is_last, after, *total)]
    else:
        body += [*p.lead(before, draw, after, do.store("s[0]", is_last)), do.sync_block()]
        body += [do.load("y", "s[0]"), do.when("y != 0", *total)]
    return p.program(body, 1)
