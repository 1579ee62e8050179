"""Put pieces together into a kernel, size its tensors, and have the oracle judge it."""

import random
from collections.abc import Callable
from dataclasses import dataclass

import corners
import faults
import oracle
import pieces
from draft import Descriptor, Draft, View, width
from integers import probe

GRIDS = ((1,), (2,), (3,), (4,), (5,), (7,), (2, 2), (3, 2), (1, 3), (2, 2, 2), (2, 1, 3))
LARGE_GRIDS = ((129,), (257,), (17, 9), (5, 6, 7))
PIECES: list[Callable[[Draft], None]] = [
    *[probe] * 7,
    *[pieces.flat, pieces.sweep] * 3,
    *[pieces.tile, pieces.exchange, pieces.tables, pieces.scatter] * 2,
    *[pieces.rounds, corners.fences] * 2,
    corners.scalars,
    corners.in_place,
    corners.long_loop,
    corners.wrapping,
    corners.library,
    pieces.branch,
    pieces.leader,
    pieces.compact,
    pieces.views,
    pieces.widths,
    pieces.atomics,
    pieces.descriptor,
    pieces.block_pointer if oracle.HAS_BLOCK_POINTERS else pieces.descriptor,
]


@dataclass
class Case:
    """A kernel with the oracle's judgement of it."""

    draft: Draft
    check_bounds: bool
    faults: faults.Faults


def number_programs(d: Draft, grid: tuple[int, ...]) -> None:
    d.grid = grid
    d.warps = d.pick(1, 2, 4, 4, 8)
    pid = ""
    for axis in d.rng.sample(range(len(d.grid)), len(d.grid)):
        count = d.pick(f"tl.num_programs({axis})", str(d.grid[axis]))
        pid = (f"({pid}) * {count} + " if pid else "") + f"tl.program_id({axis})"
    counts = " * ".join(f"tl.num_programs({axis})" for axis in range(len(d.grid)))
    d.emit(f"pid = {pid}", f"npr = {counts}")


def add_piece(d: Draft) -> None:
    """Add a piece as it is, under a condition, or as a function of its own."""
    start, known = len(d.lines), len(d.arguments)
    piece = d.pick(*PIECES)
    piece(d)
    body, names = d.lines[start:], list(d.arguments)[known:]
    skipped = d.pick(f"pid == {d.rng.randrange(d.programs)}", "pid % 3 == 1", "pid >= npr - 1")
    if d.chance(0.15):
        body = [f"if {skipped}:", "    return", *body]
    elif d.chance(0.15):
        body = [f"if not ({skipped}):", *(f"    {line}" for line in body)]
    if d.chance(0.25):
        noinline = d.chance(0.4) and piece is not pieces.descriptor
        callee = d.helper(d.declare(["pid", "npr", *names]), body, noinline)
        body = [f"{callee}({', '.join(['pid', 'npr', *names])})"]
    d.lines[start:] = body
    d.piece += 1


def compose(d: Draft) -> Draft:
    if d.chance(0.04):
        number_programs(d, d.pick(*LARGE_GRIDS))
        corners.crowd(d)
        return d
    number_programs(d, d.pick(*GRIDS))
    for _ in range(d.pick(1, 1, 1, 2)):
        add_piece(d)
    return d


def fit(d: Draft, log: list[oracle.Access]) -> None:
    """Make each storage just large enough for the accesses to it and the views of it."""
    spans = [(s, offset, a.width) for a in log for _, s, offset in a.elements]
    for view in d.arguments.values():
        if isinstance(view, View):
            size = width(d.storages[view.storage].dtype)
            spans.append((view.storage, view.offset * size, size))
    for index, offset, length in spans:
        s = d.storages[index]
        size = width(s.dtype)
        align = max(s.align, size)
        s.start = min(s.start, offset // align * align // size)
        s.stop = max(s.stop, -(-(offset + length) // size))


def shrink(d: Draft, rng: random.Random) -> None:
    """Take one element from an end of a storage, leaving the first element of each view."""
    described = {a.base.storage for a in d.arguments.values() if isinstance(a, Descriptor)}
    views = [a for a in d.arguments.values() if isinstance(a, View)]
    choices = [
        s
        for index, s in enumerate(d.storages)
        if s.table is None and index not in described
        if s.start < 0 or all(v.offset < s.stop - 1 for v in views if v.storage == index)
    ]
    if choices:
        s = rng.choice(choices)
        if s.start < 0 and s.align == 1:
            s.start += 1
        elif s.stop > 1:
            s.stop -= 1


def attempt(name: str, rng: random.Random, check_bounds: bool, spoil: bool) -> Case:
    seed = rng.getrandbits(64)
    first = compose(Draft(name, random.Random(seed), measuring=True))
    cut = spoil and check_bounds and rng.random() < 0.6
    slip_at = rng.randrange(first.slips) if spoil and not cut and first.slips else -1
    measured = oracle.run(first)[1] if first.measured else {}
    d = compose(Draft(name, random.Random(seed), slip_at, measured=measured))
    log = oracle.run(d)[0]
    fit(d, log)
    if cut:
        shrink(d, rng)
    return Case(d, check_bounds, faults.find(log, d.storages))


def generate(number: int) -> Case:
    """The kernel with this number. Some slips are harmless, and some of those are kept."""
    rng = random.Random(number)
    check_bounds, spoil = rng.random() < 0.3, rng.random() < 0.55
    while True:
        try:
            case = attempt(f"kernel_{number}", rng, check_bounds, spoil)
        except oracle.Unusable:
            continue
        if not spoil or case.faults.status == "faulty" or rng.random() < 0.3:
            return case
