"""Programs with asynchronous operations that are waited for in groups."""

from . import steps as do
from .barrier_families import Ring, arrays
from .choices import Choices
from .execution import Launch
from .program import Program, Statement


def stages(c: Choices) -> Program:
    """A pipeline of `cp.async`, some tiles ahead of the reads."""
    threads, count, by_library = c.among(2, 4), c.among(2, 2, 3, 4), c.among(False, False, True)
    slots = c.count(count)
    is_private = c.among(False, False, False, True)
    other = c.right("t", "t ^ 1") if is_private else f"{threads - 1} - t"

    def meet() -> Statement:
        return do.NOTHING if is_private else c.among(do.sync_block(), do.sync_warp())

    def fetch(tile: str) -> list[Statement]:
        to, source = f"s[({tile}) % {slots} * {threads} + t]", f"in[({tile}) * {threads} + t]"
        copy, commit = do.copy(to, source, by_library), do.commit_copies(by_library)
        guarded = [do.when(f"{tile} < n", copy), commit]
        return c.right(c.among(guarded, [copy, commit]), [do.when(f"{tile} < n", copy, commit)])

    def wait(pending: int) -> Statement:
        return do.wait_copies(c.right(pending, pending + 1, pending + 1, 0), by_library)

    use = do.read(f"s[{c.right('i', '(i + 1)')} % {slots} * {threads} + {other}]")
    ahead = f"i + {c.count(count - 1)}"
    match c.among("wait first", "fetch first", "last apart"):
        case "wait first":
            turn = [wait(count - 2), meet(), *fetch(ahead), use]
        case "fetch first":
            turn = [*fetch(ahead), wait(count - 1), meet(), use, meet()]
        case _:
            more = do.when(f"{ahead} < n", *fetch(ahead), wait(count - 1), otherwise=[wait(0)])
            turn = [more, meet(), use, meet()]
    body = [do.loop(c.count(count - 1), *fetch("j"), counter="j"), do.loop("n", *turn)]
    if c.flip():
        body += [do.when("n > 0", c.right(do.wait_all_copies(), wait(1)), meet(), do.write("s[t]"))]
    return Program(Launch(threads), body, arrays(32), range(count + 3), c.among("int", "int4"))


def stores(c: Choices) -> Program:
    """Threads fill a tile, and one of them sends it off with a bulk copy."""
    threads, count, blocks = c.among(1, 2, 4), c.among(1, 1, 2, 3), c.among(1, 2)
    slot = f"i % {c.count(count)} * {threads}"
    reads_back = count == 1 and c.flip()
    tile = f"({c.right('i', 'i / 2')} * {blocks} + b) * {threads}"
    fence = c.right(do.proxy_fence(c.among("", ".shared::cta")), do.proxy_fence(".global"))
    publish = c.among([fence, do.sync_block()], [do.sync_block(), do.when("t == 0", fence)])
    pending = c.right(count - 1, count)
    wait = do.wait_bulk(pending, c.right(False, True) if reads_back else c.flip())
    send = [
        do.bulk_store(f"g[{tile}]", f"s[{slot}]", c.count(threads)),
        c.right(do.commit_bulk(), do.commit_copies()),
    ]
    sender = c.right("t == 0", f"t == {threads - 1}", "t < 2")
    turn = [do.write(f"s[{slot} + t]"), *publish, do.when(sender, *send)]
    turn += [do.when("t == 0", c.right(wait, do.wait_copies(0))), do.sync_block()]
    turn.append(do.read(f"g[{tile} + t]") if reads_back else do.NOTHING)
    body = [do.loop("n", *turn), do.when("t == 0", do.wait_bulk(0, reads_only=False))]
    return Program(Launch(threads, blocks), body, arrays(32), range(count + 3), "int4")


def matrices(c: Choices) -> Program:
    """A warpgroup multiplies tiles that it has stored, or that a producer loads."""
    count = c.among(1, 2)
    pending = c.among(0, count - 1)
    wait = do.wait_matrices(c.right(pending, pending + 1))
    if c.flip():
        threads, slot = 128, f"i % {c.count(count)} * 144"
        fence = c.right(do.proxy_fence(".shared::cta"), do.proxy_fence(".global"), do.NOTHING)
        turn = [do.write(f"s[{slot} + t]"), do.when("t < 16", do.write(f"s[{slot} + 128 + t]"))]
        turn += [fence, c.right(do.sync_block(), do.sync_warp())]
        turn += [do.multiply(f"s[{slot}]", f"s[{slot} + 128]"), do.commit_matrices(), wait]
        body = [do.loop("n", *turn, c.right(do.sync_block(), do.sync_warp()))]
    else:
        ring = Ring(c, count)
        threads, slot = 129, f"{ring.stage} * {c.right(144, 0)}"
        expect = do.arrive_and_expect(ring.full, c.right(144 * 16, 128 * 16))
        loads = [
            do.bulk_load(f"s[{slot} + {first}]", f"in[i * 144 + {first}]", cells, ring.full)
            for first, cells in [(0, 128), (128, 16)]
        ]
        arrivals, who = c.right(c.among((4, "lane == 0"), (128, "t < 128")), (1, "t == 0"))
        done = f"empty[(i + {count - pending}) % {count}]"
        use = [ring.wait_full(), do.multiply(f"s[{slot}]", f"s[{slot} + 128]")]
        use += [do.commit_matrices(), wait, do.when(f"{who} && i >= {pending}", do.arrive(done))]
        produce = ring.loop(ring.wait_empty(), expect, *loads)
        body = [ring.set_up(1, arrivals, do.proxy_fence()), do.sync_block()]
        body.append(do.when("t == 128", produce, otherwise=[ring.loop(*use)]))
    return Program(Launch(threads), body, arrays(3 * 144), range(count + 1, count + 2), "int4")
