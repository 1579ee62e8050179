"""Pieces of kernels. Each is meant to be safe unless it slips; the oracle has the last word."""

import itertools
import math

from draft import Descriptor, Draft, View, width
from integers import condition, expression, loop_header, scramble, shuffle

BARRIER = "tl.debug_barrier()"


def lanes(d: Draft, *sizes: int) -> int:
    size = d.pick(*(sizes or (1, 2, 4, 8, 16, 32, 64)))
    d.emit(f"lane$ = tl.arange(0, {size})")
    return size


def flat(d: Draft) -> None:
    """A masked range of elements, in scrambled places, and perhaps a neighbour after its end."""
    size, out = lanes(d, 1, 4, 8, 16, 64, 256), d.tensor()
    n = max(size * d.programs - d.rng.randrange(size), 2)
    blocked = f"pid * {d.number(d.slip(size, size - 1))} + lane$"
    d.emit(f"i$ = {d.pick(blocked, 'lane$ * npr + pid')}")
    limit = d.number(n)
    mask = d.slip(f"i$ < {limit}", f"i$ <= {limit}", "")
    if d.chance(0.3):
        d.write(f"{out} + i$", mask)
        d.read(f"{out} + {d.slip(n, n - 1)} + lane$")
    else:
        d.write(f"{out} + {scramble(d, 'i$', n)}", mask)


def tile(d: Draft) -> None:
    """Tiles of a strided array of two or three dimensions."""
    rank, out = d.pick(2, 2, 3), d.tensor()
    grid = (*d.grid, 1, 1)
    counts = [*grid[: rank - 1], math.prod(grid[rank - 1 :])]
    blocks = [d.pick(1, 2, 4, 8 if rank == 2 else 2) for _ in counts]
    sizes = [c * b - d.rng.randrange(b) for c, b in zip(counts, blocks, strict=True)]
    stride, terms, masks = d.pick(1, 1, 2), [], []
    for axis in d.rng.sample(range(rank), rank):
        program = f"pid // {math.prod(counts[:axis])} % {counts[axis]}"
        spread = ", ".join(":" if a == axis else "None" for a in range(rank))
        d.emit(f"a$_{axis} = ({program} * {blocks[axis]} + tl.arange(0, {blocks[axis]}))[{spread}]")
        terms.append(f"a$_{axis} * {d.number(d.slip(stride, stride - 1))}")
        size = d.number(sizes[axis])
        masks.append(d.slip(f"(a$_{axis} < {size})", f"(a$_{axis} <= {size})", f"(a$_{axis} >= 0)"))
        stride = stride * sizes[axis] + d.pick(0, 0, 0, 1)
    d.emit(f"p$ = {out} + {' + '.join(terms)}", f"m$ = {' & '.join(masks)}")
    d.write("p$", "m$")
    if d.chance(0.4):
        order = tuple(d.rng.sample(range(rank), rank))
        d.emit(d.slip(BARRIER, ""))
        d.read(f"tl.permute(p$, {order})", f"tl.permute(m$, {order})")


def exchange(d: Draft) -> None:
    """Phases over a program's own elements, in different orders and shapes."""
    size = lanes(d, 8, 16, 32, 128)
    d.emit(f"own$ = {d.tensor()} + pid * {d.slip(size, size - 1)}")
    for phase in range(d.pick(2, 2, 3)):
        order, mask, scalar = "lane$", "", False
        match d.rng.randrange(7):
            case 0:
                order = shuffle(d, "lane$", size)
            case 1:
                order = d.pick(f"{size - 1} - lane$", "lane$ ^ 1", f"(lane$ + 1) % {size}")
            case 2:
                order, mask = "lane$ + 1", d.slip(f"lane$ < {size - 1}", "")
            case 3:
                order, scalar = str(d.rng.randrange(size)), True
            case 4:
                order = f"tl.arange(0, 2)[:, None] * {size // 2} + tl.arange(0, {size // 2})[None]"
            case 5:
                order = d.pick("lane$[:, None]", "lane$[None, :]", f"tl.arange(0, {size // 2})")
        d.emit(f"o$_{phase} = {order}")
        if phase:
            some = f"if pid != {d.rng.randrange(d.programs)}:"
            d.emit(*d.slip([BARRIER], [], [], [some, f"    {BARRIER}"]))
        if d.chance(0.4):
            d.read(f"own$ + o$_{phase}", mask, scalar=scalar)
        else:
            d.write(f"own$ + o$_{phase}", mask)


def rounds(d: Draft) -> None:
    """A loop whose turns exchange data through one buffer, or through two that swap."""
    size = lanes(d, 4, 8, 32)
    double, dtype = d.chance(0.5), d.pick("float32", "int32")
    d.emit(f"a$ = {d.tensor(dtype)} + pid * {size}")
    other = f"{d.tensor(dtype)} + pid * {size}"
    d.emit(f"b$ = {d.slip(other, 'a$') if double else 'a$'}", loop_header(d, "j$"))
    d.emit(f"    v$ = tl.load(a$ + (lane$ + {d.pick('1', '3', '8 + j$')}) % {size})")
    d.emit("" if double else d.slip(BARRIER, ""), "tl.store(b$ + lane$, v$)", depth=1)
    d.emit(*d.slip([BARRIER], [], ["if j$ % 2 == 0:", f"    {BARRIER}"]), depth=1)
    d.emit(*d.pick(["a$, b$ = b$, a$"], ["t$ = a$", "a$ = b$", "b$ = t$"]), depth=1)
    if d.chance(0.4):
        d.write("b$ + lane$")


def sweep(d: Draft) -> None:
    """Loops that walk through memory."""
    size, out, turns = lanes(d, 1, 2, 4, 16), d.tensor(), d.pick(2, 3, 5)
    span = size * turns
    match d.rng.randrange(5):
        case 0:
            n = d.number(span * d.programs - d.rng.randrange(span))
            stride = d.slip(f"npr * {size}", f"npr * {size} - 1", str(size))
            d.emit(f"for j$ in range(pid * {size}, {n}, {stride}):", "    i$ = j$ + lane$")
            d.write(f"{out} + {scramble(d, 'i$', span * d.programs, 1)}", f"i$ < {n}", 1)
        case 1:
            row = d.number(span - d.rng.randrange(size))
            d.emit(f"for j$ in range({span - size}, {d.slip(-1, -size - 1)}, {-size}):")
            mask = f"j$ + lane$ {d.slip('<', '<=')} {row}"
            d.write(f"{out} + pid * {row} + j$ + lane$", mask, 1)
        case 2:
            pointer, sign = d.chance(0.5), d.pick("+", "-")
            base = f"{out} + " if pointer else ""
            d.emit(f"c$ = {base}pid * {span} + lane$")
            d.emit(f"for j$ in range({d.number(d.slip(turns, turns + 1) - 1)}):")
            place = "c$" if pointer else f"{out} + c$"
            d.write(place, depth=1)
            d.emit(f"    c$ {sign}= {d.number(d.slip(size, size - 1, size + 1))}")
            d.write(place)
        case 3:
            d.emit(f"j$ = pid * {span}", f"while j$ {d.slip('<', '<=')} (pid + 1) * {span}:")
            d.write(f"{out} + j$ + lane$", depth=1)
            d.emit(f"    j$ += {d.pick(str(size), f'{size} * (1 + pid % 2)')}")
        case _:
            d.emit(f"c$ = {out} + pid * {size * turns * (turns + 1) // 2}")
            d.emit(f"for j$ in range({d.number(turns)}):")
            d.emit(f"    for k$ in range({d.slip('j$ + 1', 'j$ + 2', str(turns))}):")
            d.write(f"c$ + k$ * {size} + lane$", depth=2)
            d.emit(f"    c$ += (j$ + {d.slip(1, 0)}) * {size}")


def branch(d: Draft) -> None:
    """Programs that share an offset and choose different tensors."""
    size, storage = lanes(d), d.storage()
    first = d.argument("ptr", View(storage))
    apart = d.storage(d.storages[storage].dtype)
    span = (d.programs + 1) // 2 * size
    second = d.argument("ptr", d.slip(d.pick(View(apart), View(storage, span)), View(storage, 0)))
    test = d.slip("pid % 2 == 0", "pid % 3 == 0", "(pid % 2 == 0) | (pid == npr - 1)")
    match d.rng.randrange(4):
        case 0:
            d.emit(f"if {test}:", f"    p$ = {first}", "else:", f"    p$ = {second}")
        case 1:
            d.emit(f"p$ = {second} + lane$ * 0", f"if {test}:", f"    p$ = {first} + lane$ * 0")
        case 2:
            d.emit(f"p$ = tl.where({test}, {first}, {second})")
        case _:
            callee = d.helper("c, a, b", ["if c:", "    return a", "return b"], d.chance(0.3))
            d.emit(f"p$ = {callee}({test}, {first}, {second})")
    d.write(f"p$ + pid // 2 * {size} + lane$")


def leader(d: Draft) -> None:
    """One program, or one element, writes what all could."""
    size, out, who = lanes(d), d.tensor(), d.number(d.rng.randrange(d.programs))
    test = d.slip(f"pid == {who}", f"pid <= {who}", f"tl.program_id(0) == {who}")
    match d.rng.randrange(3):
        case 0:
            d.emit(f"if {test}:")
            d.write(out + d.pick("", " + lane$"), depth=1)
        case 1:
            d.emit(f"if not ({test}):", "    return")
            d.write(f"{out} + lane$")
        case _:
            d.write(f"{out} + lane$ * 0", f"({test}) & (lane$ {d.slip('==', '<=')} {size // 2})")


def tables(d: Draft) -> None:
    """Places that come from index tables."""
    size, out = lanes(d, 2, 4, 8), d.tensor()
    if d.chance(0.35):
        ends = [0, *itertools.accumulate(d.rng.randrange(2 * size) for _ in range(d.programs))]
        ends[d.rng.randrange(d.programs)] -= d.slip(0, 2 * size)
        table = d.table(ends)
        d.emit(f"lo$ = tl.load({table} + pid).to(tl.int32)")
        d.emit(f"hi$ = tl.load({table} + pid + 1).to(tl.int32)")
        d.emit(f"for j$ in range(lo$, hi$, {size}):")
        d.write(f"{out} + j$ + lane$", d.slip("j$ + lane$ < hi$", "j$ + lane$ <= hi$", ""), 1)
        return
    rows = d.chance(0.5)
    count = d.programs * (1 if rows else size)
    values = d.rng.sample(range(count + 2), count)
    holes = d.pick(0, 0, min(2, count))
    for index in d.rng.sample(range(count), holes):
        values[index] = -1
    values[d.rng.randrange(count)] = d.slip(count + 2, d.pick(*values))
    d.emit(f"t$ = tl.load({d.table(values)} + {'pid' if rows else f'pid * {size} + lane$'})")
    place = f"t$.to(tl.int32) * {d.slip(size, size - 1)} + lane$" if rows else "t$"
    d.write(f"{out} + {place}", d.slip("t$ >= 0", "t$ >= -1") if holes else "")


def compact(d: Draft) -> None:
    """Places that come from a scan or a reduction."""
    size, out = lanes(d, 4, 8, 16), d.tensor()
    table = d.table([d.pick(0, 1, 1) for _ in range(size * d.programs)], "int32")
    d.emit(f"t$ = tl.load({table} + pid * {size} + lane$)")
    if d.chance(0.5):
        d.write(f"{out} + pid * {size} + tl.cumsum(t$, 0)", d.slip("t$ != 0", "t$ >= 0"))
        return
    total = d.pick("tl.sum(t$, 0)", "tl.max(t$ * lane$, 0)")
    d.emit(f"n$ = {total}")
    d.write(f"{out} + pid * {size} + lane$", "lane$ < n$")
    d.write(f"{out} + pid * {size} + {size - 1} - lane$", f"lane$ < {size + d.slip(0, 1)} - n$")


def views(d: Draft) -> None:
    """Two arguments in one storage, side by side or interleaved."""
    size, storage, stride = lanes(d), d.storage(), d.pick(1, 1, 2, 3)
    n = size * d.programs
    gap = d.slip(n, n - 1, 1) if stride == 1 else d.slip(stride + 1, stride)
    starts = d.rng.sample([0, gap], 2)
    first, second = (d.argument("ptr", View(storage, start)) for start in starts)
    d.emit(f"i$ = (pid * {size} + lane$) * {d.number(stride)}")
    d.pick(d.read, d.write)(f"{first} + i$")
    d.write(f"{second} + i$")


def widths(d: Draft) -> None:
    """One storage through pointers to elements of two widths."""
    size, dtype = lanes(d, 8, 16), d.pick("int8", "float16", "int32", "int64")
    other, out = d.pick("int8", "int16", "float32", "int64"), d.tensor(dtype, 8)
    first, second = size * width(dtype), size * width(other)
    d.emit(f"p$ = {out} + pid * {(first + second) // width(dtype)}")
    target = f"tl.pointer_type(tl.{other})"
    d.emit(f"q$ = p${d.pick('', '', '.to(tl.int64)')}.to({target})")
    d.write("p$ + lane$")
    d.pick(d.read, d.write)(f"q$ + {first // width(other) + d.slip(0, -1, 1)} + lane$")


def atomics(d: Draft) -> None:
    """Atomics that meet each other, next to plain accesses."""
    size, out, private = lanes(d, 2, 8, 32), d.tensor("int32"), d.chance(0.4)
    bins = d.pick(1, 2, size)
    d.emit(f"p$ = {out}" + (f" + pid * {bins + size}" if private else ""))
    if private and d.chance(0.6):
        d.write("p$ + lane$")
        d.emit(d.slip(BARRIER, ""))
    for _ in range(d.pick(1, 2)):
        scope = d.slip(d.pick("gpu", "sys", "cta" if private else "gpu"), "cta")
        options = d.pick("", ', sem="relaxed"') + f', scope="{scope}"'
        place = d.pick(f"p$ + (lane$ + pid) % {bins}", "p$")
        mask = d.pick("", f", mask=pid != {d.pick(0, 1)}")
        name = d.pick("add", "add", "max", "min", "and", "or", "xor", "xchg")
        atomic = f"tl.atomic_{name}({place}, 1{mask}{options})"
        atomic = d.pick(atomic, atomic, atomic, f"tl.atomic_cas(p$, 0, 1{options})")
        d.emit(d.slip(atomic, f"tl.store({place}, 1)"))
    if d.chance(0.5):
        d.read(f"p$ + {d.slip(bins, bins - 1)} + lane$")


def window(d: Draft, unit: int) -> tuple[list[int], list[int], list[int], str]:
    """The shape, strides, block and offsets of a tiling whose rows are multiples of `unit`."""
    block = [d.pick(1, 2, 4), unit * d.pick(1, 2, 2)]
    across = d.pick(*(c for c in (1, 2, 3) if d.programs % c == 0))
    shape = [d.programs // across * block[0], across * block[1]]
    shape = [shape[0] - d.rng.randrange(block[0]), shape[1] - d.pick(0, block[1] - unit)]
    strides = [max(unit, shape[1] + d.slip(d.pick(0, 0, unit), -unit)), 1]
    row = f"pid // {across} * {d.slip(block[0], block[0] - 1)}"
    return shape, strides, block, f"{row}, pid % {across} * {d.slip(block[1], block[1] - unit)}"


def descriptor(d: Draft) -> None:
    """Tiles through a tensor descriptor, which clips them to its shape."""
    dtype = d.pick("float32", "float16", "int32")
    shape, strides, block, offsets = window(d, 16 // width(dtype))
    storage = d.storage(dtype, 16)
    out, end = d.argument("ptr", View(storage)), (shape[0] - 1) * strides[0] + shape[1]
    if d.chance(0.4):
        d.storages[storage].stop = end
        name = d.argument("desc", Descriptor(View(storage), shape, strides, block))
    else:
        name, sizes = "desc$", ", ".join(d.number(size) for size in shape)
        layout = f"[{sizes}], [{d.number(strides[0])}, 1], {block}"
        d.emit(f"desc$ = tl.make_tensor_descriptor({out}, {layout})")
    value = d.pick(f"tl.full({block}, 1, tl.{dtype})", f"{name}.load([{offsets}]) + 1")
    d.emit(f"{name}.store([{offsets}], {value})")
    if d.chance(0.5):
        d.write(f"{out} + {d.slip(end, end - 1)} + pid")


def block_pointer(d: Draft) -> None:
    """Tiles through a block pointer, which may advance."""
    shape, strides, block, offsets = window(d, d.pick(1, 2, 4))
    out, turns, height = d.tensor("float32"), d.pick(1, 2, 3), d.programs * block[0]
    shape[0] += (turns - 1) * height
    sizes = ", ".join(d.number(size) for size in shape)
    layout = f"({sizes}), ({d.number(strides[0])}, 1), ({offsets}), {tuple(block)}, (1, 0)"
    d.emit(f"p$ = tl.make_block_ptr({out}, {layout})", f"for j$ in range({d.number(turns)}):")
    check = f"boundary_check={d.slip((0, 1), (0,), (1,), ())}"
    value = d.pick(f"tl.full({block}, 1, tl.float32)", f"tl.load(p$, {check}) + 1")
    d.emit(f"tl.store(p$, {value}, {check})", depth=1)
    d.emit(f"p$ = tl.advance(p$, ({d.slip(height, block[0])}, {d.pick(0, 0, -1)}))", depth=1)
    if d.chance(0.5):
        d.write(f"{out} + {(shape[0] - 1) * strides[0] + shape[1]} + pid")


def scatter(d: Draft) -> None:
    """A few accesses with no plan, which meet or miss by chance."""
    out, leaves = d.tensor(), ["pid", "lane$", "lane$"]
    lanes(d, 2, 4)
    d.emit(f"own$ = {out} + pid * {d.slip(64, 32, 8)}")
    for _ in range(d.pick(2, 3)):
        place, depth = d.fresh("o"), d.pick(0, 0, 1, 1)
        if depth:
            d.emit(d.pick(loop_header(d, f"{place}j"), f"if {condition(d, ['pid', 'npr'], 1)}:"))
        offset = expression(d, d.pick("int32", "int8", "int64"), leaves, 2)
        d.emit(f"{place} = ({offset} % 8) * 4 + lane$", depth=depth)
        mask = d.pick("", condition(d, leaves, 1))
        d.pick(d.read, d.write, d.write)(f"own$ + {place}", mask, depth)
        d.emit(d.slip(d.pick(BARRIER, BARRIER, ""), ""), depth=d.pick(0, depth))
