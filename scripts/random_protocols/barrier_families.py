"""Programs with barriers that count arrivals."""

from . import steps as do
from .choices import Choices
from .execution import Array, Launch, Scope
from .program import Program, Statement


def arrays(cells: int) -> dict[str, Array]:
    barriers = Array(8, is_shared=True)
    buffer = Array(1 << 16, is_shared=False)
    shared = {"s": Array(cells, is_shared=True), "full": barriers, "empty": barriers}
    return shared | {"bar": barriers, "in": buffer, "g": buffer}


def named(c: Choices) -> Program:
    """Warps meet in teams, or hand buffers on, at named barriers."""
    is_aligned = c.among(True, True, False)

    def step(action: str, number: do.Expression, threads: int) -> Statement:
        action = c.right(action, "arrive" if action == "sync" else "sync")
        return do.named(action, number, c.count(threads, 32, least=32), is_aligned)

    match c.among("teams", "handoff", "handoff", "sites"):
        case "teams":
            size = c.among(32, 64)
            number = c.right(f"1 + t / {size}", "1", "1 + t / 32 % 2")
            partner = c.right(f"t ^ {size - 1}", f"t ^ {size}")
            turn = [do.write("s[t]"), step("sync", number, size), do.read(f"s[{partner}]")]
            body = do.loop("n", *turn, step("sync", number, size))
            return Program(Launch(2 * size), [body], arrays(128), range(1, 3))
        case "handoff":
            stages, threads = c.among(1, 2, 2), c.among(64, 64, 96)
            stage, slot = f"i % {stages}", f"s[i % {c.count(stages)} * 32"
            empty = f"{c.right(1 + stages, stages)} + {stage}"
            producer = do.loop(
                "n",
                do.when(f"i >= {c.count(stages)}", step("sync", empty, threads)),
                do.write(f"{slot} + lane]"),
                step("arrive", f"1 + {stage}", threads),
            )
            consumer = do.loop(
                "n",
                step("sync", f"1 + {stage}", threads),
                do.read(f"{slot} + 31 - lane]"),
                do.when(f"i + {c.count(stages)} < n", step("arrive", empty, threads)),
            )
            body = do.when("t < 32", producer, otherwise=[consumer])
            return Program(Launch(threads), [body], arrays(128), range(stages + 1, stages + 3))
        case _:
            gap = c.right(32, 1) if is_aligned else c.among(1, 32)
            reader = [step("sync", c.right(1, 2), 64), do.read(f"s[t - {gap}]")]
            writer = [do.write("s[t]"), step("sync", 1, 64)]
            body = do.when(f"t / {gap} % 2 == 0", *writer, otherwise=reader)
            return Program(Launch(64), [body], arrays(64))


class Ring:
    """Stages that a producer fills and consumers empty, with two mbarriers for each."""

    def __init__(self, c: Choices, stages: int, may_nest: bool = False) -> None:
        self.c = c
        self.stages = stages
        self.way = c.among("by_label", "by_loop")
        self.has_variables = c.flip()
        # As in a persistent kernel, where the ring goes on from one tile to the next.
        self.is_nested = may_nest and self.has_variables and c.flip()
        self.stage = "stage" if self.has_variables else f"i % {stages}"
        self.full, self.empty = f"full[{self.stage}]", f"empty[{self.stage}]"

    def set_up(self, producers: int, consumers: int, fence: Statement) -> Statement:
        full = do.init("full[j]", self.c.count(producers))
        empty = do.init("empty[j]", self.c.count(consumers))
        return do.when("t == 0", do.loop(self.stages, full, empty, counter="j"), fence)

    def parity(self) -> str:
        right = "phase" if self.has_variables else f"(i / {self.stages} & 1)"
        return self.c.right(right, "0", "(i & 1)", f"({right} ^ 1)")

    def wait_full(self) -> Statement:
        return do.wait(self.full, self.parity(), self.way)

    def wait_empty(self) -> Statement:
        wait = do.wait(self.empty, f"{self.parity()} ^ 1", self.way)
        first = self.c.count(self.stages)
        return wait if self.is_nested else self.c.among(wait, do.when(f"i >= {first}", wait))

    def loop(self, *body: Statement) -> Statement:
        wrap = do.when(f"stage == {self.stages}", do.let("stage", 0), do.let("phase", "phase ^ 1"))
        advance = [do.let("stage", "stage + 1"), wrap] if self.has_variables else []
        turns = self.c.right("n", "n + 1", "n / 2")
        if self.is_nested:
            return do.loop(2, do.loop(turns, *body, *advance), counter="j")
        return do.loop(turns, *body, *advance)

    def slot(self, cells: int) -> str:
        return f"{self.stage} * {self.c.right(cells, cells - 1, 0)}"


def rings(c: Choices) -> Program:
    """Producers fill a ring by stores, by `cp.async` or by bulk copies."""
    ring = Ring(c, c.among(1, 2, 2, 3), may_nest=True)
    way = c.among("stores", "stores", "copies", "bulk", "bulk")
    producers, consumers = 1 if way == "bulk" else c.among(1, 2, 4), c.among(1, 2, 4)
    cells = c.among(2, 4) if way == "bulk" else producers
    slot = ring.slot(cells)
    if way == "stores":
        arrive = do.arrive(ring.full, c.right(1, 2), releases=c.right(True, False))
        fill = [do.write(f"s[{slot} + t]"), arrive]
    elif way == "copies":
        fill = [do.copy(f"s[{slot} + t]", f"in[i * {cells} + t]")]
        increments = c.flip()
        waits = c.right(do.arrive_after_copies(ring.full, increments), do.arrive(ring.full))
        fill += c.among(
            [waits, do.arrive(ring.full)] if increments else [waits],
            [c.right(do.wait_all_copies(), do.wait_copies(0)), do.arrive(ring.full)],
        )
    else:
        part = cells // c.among(1, 2)
        size = c.right(16 * cells, 16 * (cells - 1), 8 * cells, 16 * (cells + 1))
        fill = [
            do.bulk_load(f"s[{slot} + {at}]", f"in[i * {cells}]", c.count(part), ring.full)
            for at in range(0, cells, part)
        ]
        fill = c.among(
            [do.arrive_and_expect(ring.full, size), *fill],
            [*fill, do.arrive_and_expect(ring.full, size)],
            [do.expect(ring.full, size), *fill, do.arrive(ring.full)],
        )
    use = [ring.wait_full(), do.read(f"s[{slot} + t % {cells}]")]
    if consumers <= cells and c.among(False, False, True):
        use[1] = do.write(f"s[{slot} + t % {cells}]")
        use.append(do.proxy_fence() if way == "bulk" else do.NOTHING)
    arrivals = consumers
    if consumers > 1 and c.flip():
        arrivals = 1
        use.append(do.sync_warp(f"{((1 << consumers) - 1) << producers:#x}u"))
        use.append(do.when(f"t == {producers}", do.arrive(ring.empty)))
    else:
        use.append(do.arrive(ring.empty, releases=c.right(True, False)))
    produce, role = [ring.wait_empty(), *fill], f"t < {producers}"
    body = [ring.set_up(producers, arrivals, do.proxy_fence() if way == "bulk" else do.NOTHING)]
    body.append(do.sync_block())
    if c.flip():
        body.append(ring.loop(do.when(role, *produce, otherwise=use)))
    else:
        body.append(do.when(role, ring.loop(*produce), otherwise=[ring.loop(*use)]))
    cell = "int4" if way == "bulk" else c.among("int", "int4")
    inputs = range(2 * ring.stages + 2)
    return Program(Launch(producers + consumers), body, arrays(32), inputs, cell)


def prefetch(c: Choices) -> Program:
    """Thread 0 keeps bulk copies some tiles ahead, and reads with the others."""
    threads, stages = c.among(2, 4), c.among(1, 2, 3)
    way, slots = c.among("by_label", "by_loop"), c.count(stages)
    has_empty = c.flip()

    def fetch(tile: str) -> Statement:
        full, to = f"full[({tile}) % {stages}]", f"s[({tile}) % {slots} * {threads}]"
        expect = do.arrive_and_expect(full, c.count(16 * threads, 16))
        load = do.bulk_load(to, f"in[({tile}) * {threads}]", threads, full)
        return do.when(f"t == 0 && {tile} < n", expect, load)

    def wait(name: str) -> Statement:
        parity = c.right(f"i / {stages} % 2", "i % 2", "0")
        return do.wait(f"{name}[i % {stages}]", parity, way)

    turn = [wait("full"), do.read(f"s[i % {slots} * {threads} + t]")]
    if has_empty:
        turn += [do.arrive(f"empty[i % {stages}]"), do.when("t == 0", wait("empty"))]
    else:
        turn.append(c.among(do.sync_block(), do.sync_warp()))
    body = [Ring(c, stages).set_up(1, threads, do.proxy_fence()), do.sync_block()]
    body.append(do.loop(c.count(stages), fetch("j"), counter="j"))
    body.append(do.loop("n", *turn, fetch(f"i + {c.count(stages)}")))
    return Program(Launch(threads), body, arrays(32), range(2 * stages + 2), "int4")


def lifetimes(c: Choices) -> Program:
    """An mbarrier serves one exchange, and is then invalidated and perhaps made anew."""
    threads, full = c.among(1, 2, 4), "full[0]"
    if c.flip():
        count, fill = threads, [do.write("s[t]"), do.arrive(full)]
    else:
        load = do.bulk_load("s[0]", "in[0]", threads, full)
        count, fill = 1, [do.when("t == 0", do.arrive_and_expect(full, 16 * threads), load)]
    use = [do.wait(full, c.right("0", "i % 2", "1")), c.among(do.read("s[0]"), do.NOTHING)]
    body = [do.when("t == 0", do.init(full, c.count(count)), do.proxy_fence()), do.sync_block()]
    body += [*fill, *c.among(use, [do.when(f"t == {threads - 1}", *use)]), do.sync_block()]
    body.append(do.when(c.right("t == 0", f"t == {threads - 1}"), do.invalidate(full)))
    body = c.among(body, [do.loop("n", *body)])
    return Program(Launch(threads), body, arrays(8), range(3), "int4")


def multicast(c: Choices) -> Program:
    """Each of two blocks loads half of a tile into the rings of both."""
    ring = Ring(c, c.among(1, 2))
    ring.way = "in_cluster"
    consumers, half = c.among(1, 2), c.right("b", "0")
    load = do.bulk_load(f"s[{ring.slot(2)} + {half}]", "in[i]", 1, ring.full, c.right(3, 1))
    produce = [ring.wait_empty(), do.arrive_and_expect(ring.full, c.right(32, 16)), load]
    use = [ring.wait_full(), do.read(f"s[{ring.stage} * 2 + t % 2]")]
    for rank in "01":
        use.append(do.arrive_remote(ring.empty, c.right(rank, "b"), Scope.CLUSTER))
    body = [ring.set_up(1, 2 * consumers, do.proxy_fence())]
    body.append(c.right(do.sync_cluster(), do.sync_block()))
    body += [do.when("t == 0", ring.loop(*produce), otherwise=[ring.loop(*use)]), do.sync_cluster()]
    return Program(Launch(1 + consumers, 2, 2), body, arrays(8), range(6), "int4")


def pipelines(c: Choices) -> Program:
    """A block's `cuda::pipeline` runs some tiles ahead of the reads."""
    pipe = do.Pipeline(stages=c.among(1, 2, 3), threads=c.among(2, 4))
    slots, ahead = c.count(pipe.stages), pipe.stages - 1

    def fetch(tile: str) -> Statement:
        copy = pipe.copy(f"s[({tile}) % {slots} * 4 + t]", f"in[({tile}) * 4 + t]")
        return do.when(f"{tile} < n", pipe.acquire(), copy, pipe.commit())

    use = do.read(f"s[{c.right('i', '(i + 1)')} % {slots} * 4 + (t ^ 1)]")
    turn = [fetch(f"i + {c.count(ahead, least=0)}"), pipe.wait(), use, pipe.release()]
    body = [pipe.make(), do.loop(ahead, fetch("j"), counter="j"), do.loop("n", *turn)]
    return Program(Launch(pipe.threads), body, arrays(32), range(2 * pipe.stages + 2))


def objects(c: Choices) -> Program:
    """The threads of a block meet at a `cuda::barrier`."""
    threads = c.among(2, 3, 4, 8)
    bar, other = "bar[0]", f"(t + 1) % {threads}"
    row = f"i % {c.right(2, 1, 3)} * {threads}"
    set_up = [do.init(bar, c.count(threads))]
    first = do.NOTHING
    match c.among("whole", "split", "sites", "drop", "copy", "parity"):
        case "whole":
            turn = [do.write("s[t]"), do.arrive_and_wait(bar), do.read(f"s[{other}]")]
            turn.append(c.among(do.arrive_and_wait(bar), do.sync_block()))
        case "split":
            between = do.between_arrive_and_wait(bar, c.right(do.read("in[t]"), do.write("s[t]")))
            turn = [do.write(f"s[{row} + t]"), between, do.read(f"s[{row} + {other}]")]
        case "sites":
            meet = c.right(do.arrive_and_wait(bar), do.arrive(bar))
            reader = [do.arrive_and_wait(bar), do.read(f"s[{row}]")]
            turn = [do.when("t == 0", do.write(f"s[{row}]"), meet, otherwise=reader)]
        case "drop":
            goes = c.right(do.arrive_and_drop(bar), do.arrive(bar))
            first = do.when("t == 0", do.write("g[0]"), goes, do.leave())
            turn = [do.write(f"s[{row} + t]"), do.arrive_and_wait(bar), do.read("g[0]")]
            turn.append(do.read(f"s[{row} + 1]"))
        case "copy":
            fetch = c.right(do.copy_on_barrier("s[t]", "in[t]", bar), do.copy("s[t]", "in[t]"))
            turn = [fetch, do.arrive_and_wait(bar), do.read(f"s[{other}]"), do.arrive_and_wait(bar)]
        case _:
            turn = [do.write(f"s[{row} + t]"), do.arrive(bar)]
            turn += [do.wait(bar, c.right("i % 2", "0", "1")), do.read(f"s[{row} + {other}]")]
    body = [do.when(c.right("t == 0", "t < 2"), *set_up), do.sync_block(), first]
    return Program(Launch(threads), [*body, do.loop("n", *turn)], arrays(32), range(5))


def clusters(c: Choices) -> Program:
    """Blocks use each other's shared memory."""
    size, threads = c.among(2, 2, 4), c.among(1, 2, 4)
    launch = Launch(threads, c.among(size, 4), size)
    rank = c.among(f"(b + 1) % {size}", f"(b % {size}) ^ 1")
    other = c.among("t", f"(t + 1) % {threads}")

    def meet() -> list[Statement]:
        split = [do.cluster_arrive(c.right(True, False)), do.cluster_wait()]
        return c.right(c.among([do.sync_cluster()], split), [do.sync_block()])

    match c.among("pull", "push", "double", "global", "signal"):
        case "pull":
            body = [do.loop("n", do.write("s[t]"), *meet(), do.read(f"s[{other}]", rank), *meet())]
        case "push":
            push = do.write(f"s[{other}]", c.right(rank, "0"))
            body = [*meet(), do.loop("n", push, *meet(), do.read("s[t]"), *meet())]
        case "double":
            row = f"i % {c.right(2, 1)} * {threads}"
            turn = [do.write(f"s[{row} + t]"), *meet(), do.read(f"s[{row} + {other}]", rank)]
            body = [do.loop("n", *turn), *meet()]
        case "global":
            theirs = do.read(f"g[(b ^ {c.right(1, size)}) * {threads} + {other}]")
            body = [do.loop("n", do.write(f"g[b * {threads} + t]"), *meet(), theirs, *meet())]
        case _:
            rank = f"(b % {size}) ^ 1"

            def signal(place: str) -> Statement:
                return do.arrive_remote(place, rank, c.right(Scope.CLUSTER, Scope.BLOCK))

            def wait(place: str) -> Statement:
                return do.wait(place, c.right("i % 2", "0"), c.right("in_cluster", "by_label"))

            set_up = [do.init(place, c.count(threads)) for place in ("full[0]", "empty[0]")]
            turn = [do.write("s[t]", rank), signal("full[0]"), wait("full[0]")]
            turn += [do.read(f"s[{other}]"), signal("empty[0]"), wait("empty[0]")]
            body = [do.when("t == 0", *set_up), *meet(), do.loop("n", *turn), *meet()]
    return Program(launch, body, arrays(16), range(4))
