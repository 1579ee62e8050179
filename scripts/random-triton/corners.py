"""Pieces for the corners of the model: scalars, reductions, long loops and distant programs."""

from draft import Draft
from integers import loop_header, scramble
from pieces import BARRIER, lanes


def scalars(d: Draft) -> None:
    """Scalars and blocks of one element, next to a wider block."""
    size = lanes(d, 2, 4, 32)
    d.emit(f"p$ = {d.tensor()} + pid * {d.slip(size + 1, size)}")
    for _ in range(d.pick(2, 3)):
        place = d.slip(size, size - 1, 0)
        one = d.pick("", " + tl.arange(0, 1)", " + tl.arange(0, 1)[:, None]")
        if d.chance(0.4):
            d.read(f"p$ + {place}{one}", scalar=not one)
        else:
            d.write(f"p$ + {place}{one}")
    d.pick(d.read, d.write)("p$ + lane$")


def in_place(d: Draft) -> None:
    """A load and a store of one tile, with a reduction, a scan, a dot or a transpose between."""
    d.emit("r$ = tl.arange(0, 16)", f"p$ = {d.tensor('float32')} + pid * {d.slip(256, 255)}")
    d.emit("o$ = r$[:, None] * 16 + r$[None, :]", "v$ = tl.load(p$ + o$)")
    forms = ("v$ - tl.max(v$, 1)[:, None]", "tl.cumsum(v$, 1)", "tl.dot(v$, v$)", "tl.trans(v$)")
    d.emit(f"w$ = {d.pick(*forms, 'v$ * 2', 'v$ + 1')}")
    moved = d.chance(0.6)
    d.emit(d.slip(BARRIER, "") if moved else "")
    d.emit(f"tl.store(p$ + {'255 - o$' if moved else 'o$'}, w$)")
    if d.chance(0.4):
        d.emit(d.slip(BARRIER, ""))
        d.read("p$ + r$ * 17")


def long_loop(d: Draft) -> None:
    """A loop of many turns, in which only a late turn goes wrong."""
    size, out, turns = lanes(d, 1, 2), d.tensor(), d.pick(20, 70, 130)
    late = d.number(turns - d.pick(1, 2, 5))
    d.emit(f"c$ = pid * {turns * size}", f"for j$ in range({d.number(turns)}):")
    d.emit(f"    tl.store({out} + c$ + lane$, 1)")
    advance = d.slip(size, size + 1, size - 1, 3 * size)
    match d.rng.randrange(3):
        case 0:
            d.emit(f"c$ += tl.where(j$ + pid * 0 == {late}, {advance}, {size})", depth=1)
        case 1:
            d.emit(f"if j$ >= {late}:", f"    c$ += {advance}", "else:", depth=1)
            d.emit(f"c$ += {size}", depth=2)
        case _:
            d.emit(f"c$ += {size}", f"if j$ == {late}:", depth=1)
            d.emit(f"tl.store({out} + c$ + lane$ - {d.slip(size, size + 1, size * 2)}, 2)", depth=2)


def wrapping(d: Draft) -> None:
    """Offsets that overflow on the way, or in a loop's carried value."""
    size, out = lanes(d, 1, 4, 8), d.tensor()
    dtype, bits = d.pick(("int8", 8), ("uint8", 8), ("int16", 16), ("int32", 32), ("uint32", 32))
    if d.chance(0.5):
        shift = bits - d.slip(3, 2)
        d.emit(f"x$ = pid.to(tl.{dtype}) * {2**shift}")
        d.write(f"{out} + (x$.to(tl.int64) >> {bits - 3}) * {size} + lane$")
        return
    dtype = d.pick("int8", "uint8")
    d.emit(f"x$ = (lane$ + {d.rng.randrange(256)}).to(tl.{dtype})")
    d.emit(f"for j$ in range({d.number(d.slip(4, 5))}):")
    d.write(f"{out} + pid * {d.slip(256, 192)} + x$", depth=1)
    d.emit(f"    x$ += {d.slip(64, 85, 127)}")


def library(d: Draft) -> None:
    """Places that come from Triton's standard functions, with hints that are true."""
    size, out = lanes(d, 4, 8), d.tensor()
    match d.rng.randrange(4):
        case 0:
            rows, group = d.programs, d.pick(2, 3)
            d.emit(f"i$, j$ = tl.swizzle2d(pid + lane$ * 0, lane$, {rows}, {size}, {group})")
            place = f"i$ * {d.slip(size, size - 1)} + j$"
        case 1:
            pair = f"lane$, lane$ + {d.slip(size, size - 1)}"
            place = f"pid * {2 * size} + tl.interleave({pair})"
        case 2:
            start = d.pick(3, size, 100)
            d.emit(f"b$ = tl.multiple_of(pid * {size}, {size})", "tl.assume(pid >= 0)")
            d.write(f"{out} + b$ + tl.arange({start}, {start + size})")
            place = f"b$ + lane$ + {d.slip(start, start + 1, start - 1)}"
        case _:
            n = d.number(size * 3 - d.slip(d.rng.randrange(3), 3))
            place = f"pid * tl.cdiv({n}, 3) + lane$"
    d.write(f"{out} + {place}")


def fences(d: Draft) -> None:
    """A barrier that runs only under a condition, in a loop, or in a function."""
    size = lanes(d, 4, 16)
    d.emit(f"p$ = {d.tensor()} + pid * {size}")
    d.write("p$ + lane$")
    match d.rng.randrange(4):
        case 0:
            d.emit(loop_header(d, "j$"), f"    {BARRIER}")
        case 1:
            callee = d.helper("c", ["if c:", "    return", BARRIER], d.chance(0.5))
            d.emit(f"{callee}(pid >= npr - {d.slip(0, 1)})")
        case 2:
            other = d.slip(BARRIER, "tl.store(p$ + lane$, 3)")
            d.emit("if pid % 2 == 0:", f"    {BARRIER}", "else:", f"    {other}")
        case _:
            d.emit(f"j$ = pid + {d.slip(1, 0)}", "while j$ > 0:", f"    {BARRIER}", "    j$ -= 3")
    d.pick(d.read, d.write)(f"p$ + (lane$ ^ {d.pick(1, 3)})")


def crowd(d: Draft) -> None:
    """One element for each program of a large grid, in which few programs meet, if any."""
    d.emit(f"i$ = pid % {d.number(d.slip(d.programs, d.programs - 1))}")
    d.write(f"{d.tensor()} + {scramble(d, 'i$', d.programs)}")
