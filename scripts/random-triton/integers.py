"""Random integer arithmetic, and the probe that makes a verdict depend on its exact value."""

import math

from draft import Draft, width

TYPES = ("int32", "int32", "int64", "int16", "int8", "uint8", "uint16", "uint32", "uint64")


def ceil_power(n: int) -> int:
    return 1 << max(n - 1, 1).bit_length()


def scramble(d: Draft, x: str, n: int, depth: int = 0) -> str:
    """A new variable that maps the int32 values 0 to n - 1 of `x` one to one, bar a slip."""
    for _ in range(d.pick(0, 1, 1, 2)):
        text, n = injection(d, x, n)
        x = d.fresh("x")
        d.emit(f"{x} = {text}", depth=depth)
    result = d.fresh("y")
    last = d.pick(x, x, f"-{x}", f"{x} - {n // 2}", f"{x}.to(tl.{d.pick('int64', 'uint32')})")
    if n <= 256 and d.chance(0.3):
        last = f"({x} + {d.rng.randrange(256)}).to(tl.{d.pick('int8', 'uint8')})"
    d.emit(f"{result} = {last}", depth=depth)
    return result


def injection(d: Draft, x: str, n: int) -> tuple[str, int]:
    """An int32 expression that is one to one on 0 to n - 1, and a bound on its values."""
    n = max(n, 4)
    power, half, k = ceil_power(n), d.rng.randrange(1, n - 1), d.rng.randrange(2, 8)
    rows, y = -(-n // k), f"({x} - {half})"
    match d.rng.randrange(13):
        case 0:
            return f"{x} {d.slip('^', '|', '&')} {d.rng.randrange(1, power)}", power
        case 1:
            factor = d.pick(*(a for a in range(2, 40) if math.gcd(a, n) == 1))
            return f"({x} * {factor} + {half}) % {d.number(d.slip(n, n - 1))}", n
        case 2:
            return f"{x} % {k} * {d.number(d.slip(rows, rows - 1))} + {x} // {k}", rows * k
        case 3:
            rest = d.slip(f"{y} % {k}", f"({y} % {k} + {k}) % {k}", f"tl.abs({y} % {k})")
            return f"{y} // {k} * {k} + {rest} + {half}", n
        case 4:
            return f"{x} {d.slip('^', '|')} ({x} >> {k // 2})", power
        case 5:
            return f"tl.where({x} < {half}, {x} + {n - half}, {y} + {d.slip(0, 1)})", n
        case 6:
            return f"tl.where({y} < 0, 2 * tl.abs({y}) - {d.slip(1, 0, 2)}, {y} << 1)", 2 * n
        case 7:
            return f"tl.minimum(tl.maximum({x}, {d.slip(0, 1)}), {d.slip(n - 1, n - 2)})", n
        case 8:
            factor = d.slip(2654435761, 2654435762)
            return f"(({x}.to(tl.uint32) * {factor}) & {power - 1}).to(tl.int32)", power
        case 9:
            bits = power.bit_length() - 1
            shift = d.slip(32 - bits, 33 - bits)
            return f"(({x} << {shift}) >> {shift}) + {power // 2}", power
        case 10:
            shift = d.slip(0, 1) + max(0, 17 - power.bit_length())
            return f"({x} << {shift}).to(tl.uint16).to(tl.int32) >> {shift}", power
        case 11:
            return f"({x} + {2**31 - half}) & {d.slip(power, power // 2) - 1}", power
    return f"{d.number(n)} + ~{x} {d.slip('', '// 2')}", n


def shuffle(d: Draft, x: str, size: int) -> str:
    """The block `x` of `size` elements, at least 8, in another order."""
    rows = d.pick(2, 4)
    match d.rng.randrange(6):
        case 0:
            return f"tl.reshape(tl.trans(tl.reshape({x}, ({rows}, {size // rows}))), ({size},))"
        case 1:
            order = tuple(d.rng.sample(range(3), 3))
            cube = f"tl.reshape({x}, (2, {size // 4}, 2))"
            return f"tl.reshape(tl.permute({cube}, {order}), ({size},))"
        case 2:
            even, odd = d.fresh("even"), d.fresh("odd")
            d.emit(f"{even}, {odd} = tl.split(tl.reshape({x}, ({size // 2}, 2)))")
            pair = d.pick(f"{even}, {odd}", f"{odd}, {even}")
            return f"tl.reshape({d.pick('', 'tl.trans')}(tl.join({pair})), ({size},))"
        case 3:
            index = f"(tl.arange(0, {size}) * {d.pick(1, 3, 5)} + {d.pick(0, 1, 2)}) % {size}"
            return f"tl.gather({x}, {index}, 0)"
        case 4:
            axis = d.pick(0, 1)
            extent = (rows, size // rows)[axis]
            index = f"tl.reshape(tl.arange(0, {size}), ({rows}, {size // rows}))"
            index = f"({index} // {(size // rows, 1)[axis]} + {index} // {(1, size // rows)[axis]})"
            source = f"tl.reshape({x}, ({rows}, {size // rows}))"
            return f"tl.reshape(tl.gather({source}, {index} % {extent}, {axis}), ({size},))"
    return f"tl.reshape(tl.reshape({x}, ({rows}, {size // rows})), ({size},))"


def literal(d: Draft, dtype: str) -> int:
    bits = 8 * width(dtype)
    low, high = (0, 2**bits - 1) if dtype[0] == "u" else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    near = d.rng.randint(0, 9)
    small = d.rng.randint(max(low, -20), 20)
    return d.pick(small, small, small, low + near, high - near, d.rng.randint(low, high))


def expression(d: Draft, dtype: str, leaves: list[str], depth: int) -> str:
    """An expression of type `dtype`. Its leftmost operand is always a tensor."""
    cast = f".to(tl.{dtype})"
    if depth <= 0:
        leaf = d.pick(*leaves)
        return d.pick(leaf, f"({leaf} - 3)" if leaf in ("pid", "npr") else leaf) + cast

    def sub(kind: str = dtype) -> str:
        return expression(d, kind, leaves, depth - d.pick(1, 1, 2))

    def operand() -> str:
        return f"({literal(d, dtype)})" if d.chance(0.5) else sub()

    bits = 8 * width(dtype)
    match d.rng.randrange(12):
        case 0 | 1 | 2:
            return f"({sub()} {d.pick(*'++--**&|^')} {operand()})"
        case 3 | 4:
            divisor = d.pick(f"({literal(d, dtype) or 3})", f"({sub()} | 1)")
            return f"({sub()} {d.pick('//', '%')} {divisor})"
        case 5:
            amount = d.pick(str(d.rng.randrange(bits)), f"({sub()} & {bits - 1})")
            return f"({sub()} {d.pick('<<', '>>', '>>')} {amount})"
        case 6:
            return sub(d.pick(*TYPES)) + cast
        case 7:
            return f"({sub()} {d.pick(*'+-*&|^')} {sub(d.pick(*TYPES))}){cast}"
        case 8:
            return f"tl.{d.pick('minimum', 'maximum')}({sub()}, {sub(d.pick(dtype, *TYPES))}){cast}"
        case 9:
            return f"tl.where({condition(d, leaves, depth - 1)}, {sub()}, {sub()})"
        case 10:
            return condition(d, leaves, depth - 1) + cast
    if dtype[0] != "u":
        return f"({d.pick('-', '~', 'tl.abs')}({sub()}))"
    if bits >= 32 and d.chance(0.3):
        return f"tl.umulhi({sub()}, {sub()})"
    return d.pick(f"(-{sub()})", f"{sub(dtype[1:])}.to(tl.{dtype}, bitcast=True)")


def condition(d: Draft, leaves: list[str], depth: int) -> str:
    dtype = d.pick(*TYPES)
    left = expression(d, dtype, leaves, depth)
    right = expression(d, d.pick(dtype, dtype, d.pick(*TYPES)), leaves, depth - 1)
    test = f"({left} {d.pick('<', '<=', '>', '>=', '==', '!=')} {right})"
    if d.chance(0.2):
        return f"({d.pick('', '~')}{test} {d.pick(*'&|^')} {condition(d, leaves, depth - 1)})"
    return test


def loop_header(d: Draft, counter: str) -> str:
    """A loop of a few turns, perhaps none, whose bounds may depend on the program."""
    low, step = d.rng.randint(-5, 4), d.pick(1, 2, 3)
    high = low + d.rng.randint(0, 4 * step)
    if d.chance(0.15):
        return f"for {counter} in tl.static_range({low}, {high + 1}, {step}):"
    first = d.number(low) + d.pick("", "", " + pid % 3", " - pid % 2")
    last = d.number(high) + d.pick("", "", " + pid % 4")
    iterator = d.pick("range", "range", "tl.range")
    if d.chance(0.35):
        return f"for {counter} in {iterator}({last}, {first}, {-step}):"
    stride = d.pick(d.number(step), f"{step} + pid % 2")
    return f"for {counter} in {iterator}({first}, {last}, {stride}):"


def step(d: Draft, scalars: list[str], blocks: list[str], size: int) -> None:
    """Define one more variable from those so far."""
    name, dtype = d.fresh("e"), d.pick(*TYPES)
    is_block = d.chance(0.7)
    leaves = scalars + blocks + blocks[-1:] * 3 if is_block else scalars + scalars[-1:]

    def value(*extra: str, depth: int = 2) -> str:
        text = expression(d, dtype, leaves + list(extra) * 4, depth)
        return f"{text} + tl.full(({size},), 0, tl.{dtype})" if is_block else text

    match d.rng.randrange(10):
        case 0:
            d.emit(f"if {condition(d, scalars, 1)}:", f"    {name} = {value()}")
            d.emit("else:", f"    {name} = {value()}")
        case 1 | 2:
            other, turn = f"{name}b", f"{name}i"
            d.emit(f"{name} = {value(depth=1)}", f"{other} = {value(depth=0)}")
            if d.chance(0.7):
                # The interpreter's counter is a Python int until it is assigned.
                d.emit(loop_header(d, f"{name}j"), f"    {turn} = {name}j")
            else:
                d.emit(f"{turn} = pid % 5", f"while {turn} > {d.number(d.rng.randint(-2, 2))}:")
                d.emit(f"    {turn} -= {d.pick(1, 2)}")
            update = f"{name} {d.pick(*'++-^')} ({value(turn, other, depth=1)})"
            swap = f"{name}, {other} = {other}, {update}"
            guarded = [f"if {condition(d, [*scalars, turn], 0)}:", f"    {name} = {update}"]
            d.emit(*d.pick([f"{name} = {update}"], [swap], guarded), depth=1)
        case 3:
            is_block = True
            d.emit(f"{name} = {shuffle(d, blocks[-1], size)}")
        case 4:
            x, kind = f"{blocks[-1]}.to(tl.{dtype})", d.pick("sum", "max", "min")
            square = f"tl.reshape({x}, (2, {size // 2}))"
            partial = f"tl.{kind}({square}, {d.pick(0, 1)}, keep_dims=True)"
            forms = (
                f"tl.cumsum({x}, 0, reverse={d.chance(0.3)})",
                f"tl.reshape(tl.cumsum({square}, {d.pick(0, 1)}), ({size},))",
                f"tl.reshape(tl.broadcast_to({partial}, (2, {size // 2})), ({size},))",
            )
            d.emit(f"{name} = {d.pick(*forms) if is_block else f'tl.{kind}({x}, 0)'}")
        case 5:
            early = f"    return {expression(d, dtype, ['a', 'b'], 1)}"
            late = f"return {expression(d, dtype, ['a', 'b'], 2)}"
            body = [f"if {condition(d, ['a', 'b'], 1)}:", early, late]
            callee, is_block = d.helper("a, b", body, d.chance(0.4)), False
            d.emit(f"{name} = {callee}({scalars[-1]}, {d.pick(*scalars)})")
        case 6:
            dtype = d.pick("int8", "uint8", "int16", "int32", "int64")
            table = d.table([literal(d, dtype) for _ in range(8)], dtype)
            index = f"({blocks[-1] if is_block else scalars[-1]} & 7)"
            mask = d.pick("", f", mask={index} != {d.pick(0, 1, 2)}, other={d.pick(0, 5, 77)}")
            d.emit(f"{name} = tl.load({table} + {index}{mask})")
        case _:
            d.emit(f"{name} = {value(depth=3)}")
    (blocks if is_block else scalars).append(name)


def probe(d: Draft) -> None:
    """Compute at random, and race only if the result is not the one that was measured."""
    size = d.pick(8, 8, 16)
    # Triton makes a constant of an argument that is 1, and its interpreter does not.
    given = d.pick(-7, 2, 16, 100, -(2**31), 2**31 - 1, 2**40 + 3, -(2**33))
    scalars, blocks = [d.argument("n", given), "npr", "pid"], ["lane$"]
    d.emit(f"lane$ = tl.arange(0, {size})", f"slot$ = pid * {size} + lane$")
    for _ in range(d.pick(1, 2, 2, 3)):
        step(d, scalars, blocks, size)
    d.emit(f"got$ = {blocks[-1]}.to(tl.int64) + {scalars[-1]}.to(tl.int64)")
    count, key = d.programs * size, len(d.storages)
    values = d.measured.get(key, [0] * count)[-count:]
    at, whole = d.rng.randrange(count), d.chance(0.5)
    values[at] ^= d.slip(0, 1) | d.slip(0, 1 << d.rng.randrange(40))
    table, test = d.table(values, "int64"), d.slip("!=", "==")
    flag = d.tensor("int32")
    if d.measuring:
        d.emit(f"tl.store({table} + slot$, got$)")
        d.measured[key] = values
        return
    one = f"(slot$ == {at}) & (got$ {test} tl.full((), {values[at]}, tl.int64))"
    mask = f"got$ != tl.load({table} + slot$)" if whole and test == "!=" else one
    d.emit(f"tl.store({flag} + pid, 1)", f"tl.store({flag} + pid + lane$ * 0, 2, mask={mask})")
