"""Programs in which the lanes of a warp meet."""

from . import steps as do
from .choices import Choices
from .execution import Array, Launch, Scope
from .program import Program, Statement

ALL = "0xffffffffu"
ARRAYS = {"s": Array(256, is_shared=True), "g": Array(1024, is_shared=False)}


def lowest(lanes: int) -> str:
    return f"{(1 << min(lanes, 32)) - 1:#x}u"


def team_mask(c: Choices, width: int) -> str:
    def mask(size: int) -> str:
        return ALL if size >= 32 else f"{lowest(size)} << (lane / {size} * {size})"

    return c.right(mask(width), mask(width // 2), mask(2 * width), lowest(width), "1u << lane")


def masks(c: Choices) -> Program:
    """Lanes exchange cells under `__syncwarp`."""
    threads = c.among(8, 16, 32, 32, 64)
    width = min(threads, c.among(2, 4, 8, 16, 32))
    data = c.among("s", "g")
    partner = c.among(f"t ^ {width // 2}", "t ^ 1", f"t / {width} * {width} + (t + 1) % {width}")
    partner = c.right(partner, f"t ^ {width}", f"(t + 1) % {threads}")

    def exchange(first: str, second: str) -> Statement:
        fence = do.Atomics("classic", Scope.BLOCK).fence()
        meet = c.right(do.sync_warp(first), do.shuffle("y", "_xor", first, "t", 1), fence)
        steps = [do.write(f"{data}[t]"), meet, do.read(f"{data}[{partner}]"), do.sync_warp(second)]
        return do.loop(c.among("n", "n", "2"), *steps)

    match c.among("teams", "teams", "some", "ballot", "returns", "skew", "sites", "tree"):
        case "teams":
            body = [exchange(team_mask(c, width), team_mask(c, width))]
        case "some":
            both = [c.right(lowest(width), lowest(width + 1), lowest(width - 1), ALL) for _ in "12"]
            body = [do.when(f"lane < {c.count(width)}", exchange(*both)), do.sync_block()]
        case "ballot":
            vote = c.among(f"lane < {width}", f"(lane / {width} + n) % 2 == 0")
            body = [
                do.collect("mask", "ballot", ALL, c.right(vote, f"lane <= {width}", "lane > 0")),
                do.when(vote, exchange("mask", c.right("mask", ALL))),
                c.among(do.sync_block(), do.sync_warp(), do.NOTHING),
            ]
        case "returns":
            gone = do.when(f"lane >= {c.count(width)}", do.leave())
            body = [gone, exchange(ALL, c.among(ALL, lowest(width)))]
            body.insert(0, c.right(do.NOTHING, do.write(f"{data}[t ^ {width}]")))
        case "skew":
            # Lanes that miss the first meeting are one behind at all the others.
            some = c.right("n < 9", "t % 2 == 0", f"lane < {width // 2}", "lane != n")
            swap = [do.write(f"{data}[t]"), do.sync_warp(), do.read(f"{data}[{partner}]")]
            permute = [do.shuffle("x", "_xor", ALL, "t", 1), do.write(f"{data}[x]")]
            body = c.among(
                [do.when(some, do.sync_warp()), *swap],
                [do.when(some, do.shuffle("y", "_xor", ALL, "0", 1)), *permute],
            )
        case "sites":
            body = [
                do.when(
                    "t % 2 == 0",
                    do.write(f"{data}[t]"),
                    do.sync_warp(team_mask(c, width)),
                    otherwise=[
                        do.sync_warp(team_mask(c, width)),
                        do.read(f"{data}[{c.right('t - 1', f'(t - 1) ^ {width}')}]"),
                    ],
                )
            ]
        case _:
            half = f"({width // 2} >> i)"
            add = [do.read(f"{data}[t + {half}]"), do.write(f"{data}[t]")]
            level = do.when(f"t % {width} {c.right('<', '<=')} {half}", *add)
            levels = do.loop(width.bit_length() - 1, do.sync_warp(team_mask(c, width)), level)
            body = [do.write(f"{data}[t]"), levels]
    return Program(Launch(threads), body, ARRAYS, range(3))


def shuffles(c: Choices) -> Program:
    """What a shuffle, a vote or a reduction returns decides who writes where."""
    threads = c.among(32, 32, 64)
    width = c.among(4, 8, 16, 32)
    vote = c.among("(n >> lane % 2) & 1", "(lane + n) % 3 == 0", "lane < 8 * n + 3")
    below = c.right("((1u << lane) - 1)", "((1u << lane) - 1) / 2", "(((1u << lane) - 1) | 1)")
    row = c.right("t / 32 * 32", "t / 32 * 2", "0")
    arrays = ARRAYS | {"flags": Array(1, is_shared=False, initial=0)}
    match c.among("team", "permute", "slide", "rank", "elect", "match", "reduce", "reserve"):
        case "team":
            value = c.right(f"t / {width}", f"t % {width}", f"lane / {width}")
            source = c.among(0, 1, width - 1)
            body = [
                do.shuffle("x", "", ALL, value, source, c.right(width, min(32, 2 * width), 2)),
                do.write(f"g[x * {c.count(width)} + t % {width}]"),
            ]
        case "permute":
            lanes = c.among(width, 32)
            mask = c.right(lowest(lanes), lowest(lanes // 2), ALL)
            way, operand = c.among(("_xor", "1"), ("_xor", "n"), ("", f"(lane + n) % {lanes}"))
            way, operand = c.right((way, operand), ("_down", "1"), ("_up", "n"), ("", "lane / 2"))
            permute = do.shuffle("x", way, mask, "t", operand, c.among(width, lanes))
            body = [do.when(f"lane < {c.count(lanes)}", permute, do.write("g[x]")), do.sync_block()]
        case "slide":
            gap = c.among(1, 2, 3)
            way, inside = c.among(
                ("_up", f"t % {width} >= {c.count(gap, least=0)}"),
                ("_down", f"t % {width} + {c.count(gap, least=0)} < {width}"),
            )
            slide = do.shuffle("x", way, ALL, "t", gap, c.right(width, width // 2))
            body = [slide, do.when(inside, do.write("g[x]"))]
        case "rank":
            body = [
                do.collect("mask", "ballot", ALL, vote),
                do.when(c.right(vote, "lane < 20"), do.write(f"g[{row} + __popc(mask & {below})]")),
            ]
        case "elect":
            leader = c.right("lane + 1 == __ffs(mask)", "lane <= __ffs(mask)", "(mask >> lane) & 1")
            body = [do.collect("mask", "ballot", ALL, vote), do.when(leader, do.write(f"g[{row}]"))]
        case "match":
            key = c.among(f"(lane + n) % {width}", f"lane / {width}")
            body = [
                do.collect("mask", "match_any", ALL, c.right(key, "lane % 3", "lane / 2")),
                do.when(f"(mask & {below}) == 0", do.write(f"g[{row} + {key}]")),
            ]
        case "reduce":
            value = c.right("(lane + n) % 32", "(lane + n) % 16", "lane / 2")
            body = [
                do.collect("x", c.among("reduce_min", "reduce_max"), team_mask(c, 32), value),
                do.when(f"x == {value}", do.write(f"g[{row}]")),
            ]
        case _:
            size = c.right("__popc(mask)", "1", "__popc(mask >> 1)")
            reserve = do.Atomics("classic", Scope.GRID).access("add", "flags[0]", size)
            body = [
                do.collect("mask", "ballot", ALL, vote),
                do.when("lane == 0", reserve),
                do.shuffle("x", "", ALL, "x", c.right(0, 1)),
                do.when(vote, do.write(f"g[x + __popc(mask & {below})]")),
            ]
    return Program(Launch(threads), body, arrays, range(4))


def fragments(c: Choices) -> Program:
    """Warps load rows with `ldmatrix`, and store others in their place with `stmatrix`."""
    is_private = c.flip()
    own = f"t / 32 * {c.right(32, 8)}"
    theirs = c.right(own, "0") if is_private else "(t / 32 ^ 1) * 32"

    def meet() -> Statement:
        if is_private:
            return c.right(do.sync_warp(), do.sync_warp("0xffffu << (lane & 16)"))
        return c.right(do.sync_block(), do.sync_warp())

    turn = [do.write("s[t]"), meet(), do.load_rows(f"s[{theirs} + lane]"), meet()]
    turn += [do.store_rows(f"s[{own} + lane % {c.right(16, 8)}]"), meet(), do.read("s[t]"), meet()]
    return Program(Launch(64), [do.loop("n", *turn)], ARRAYS, range(2, 3), "int4")
