"""A kernel under construction, with its arguments, and the text that launches it."""

import math
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

T = TypeVar("T")

HEADER = """\
import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

triton.set_allocator(lambda size, align, stream: torch.empty(size, dtype=torch.int8))
"""


def width(dtype: str) -> int:
    """The bytes in one element."""
    return int(re.sub(r"\D", "", dtype)) // 8


@dataclass
class Storage:
    """An allocation of the elements from `start` to `stop`, counted from an origin.

    A table has fixed contents. Any other storage gets its extent from the accesses to it.
    """

    dtype: str
    table: list[int] | None = None
    align: int = 1
    start: int = 0
    stop: int = 1


@dataclass
class View:
    """A tensor that begins `offset` elements after the origin of a storage."""

    storage: int
    offset: int = 0


@dataclass
class Descriptor:
    """A tensor descriptor that the host makes."""

    base: View
    shape: list[int]
    strides: list[int]
    block: list[int]


@dataclass
class Constant:
    """A `tl.constexpr` argument."""

    value: int


Argument = View | Descriptor | Constant | int


@dataclass
class Draft:
    """The text and arguments of one kernel.

    A kernel is a sequence of pieces. A `$` in a name stands for the number of the piece, which
    keeps their variables apart. Every piece may use `pid` and `npr`, the linear number of the
    program and the count of programs.
    """

    name: str
    rng: random.Random
    slip_at: int = -1
    slips: int = 0
    piece: int = 0
    grid: tuple[int, ...] = (1,)
    warps: int = 4
    lines: list[str] = field(default_factory=list)
    helpers: list[str] = field(default_factory=list)
    arguments: dict[str, Argument] = field(default_factory=dict)
    storages: list[Storage] = field(default_factory=list)
    # The values of the probes, by table, and whether this draft is the run that measures them.
    measured: dict[int, list[int]] = field(default_factory=dict)
    measuring: bool = False

    @property
    def programs(self) -> int:
        return math.prod(self.grid)

    def pick(self, *options: T) -> T:
        return self.rng.choice(options)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def slip(self, right: T, *wrong: T) -> T:
        """The right choice, unless this is the one place at which the kernel makes a mistake."""
        mistake = self.rng.choice(wrong)
        self.slips += 1
        return mistake if self.slips - 1 == self.slip_at else right

    def emit(self, *lines: str, depth: int = 0) -> None:
        self.lines += ["    " * depth + s.replace("$", str(self.piece)) for s in lines if s.strip()]

    def fresh(self, stem: str) -> str:
        return f"{stem}{self.piece}_{len(self.lines)}"

    def argument(self, stem: str, value: Argument) -> str:
        name = f"{stem}_{len(self.arguments)}"
        self.arguments[name] = value
        return name

    def storage(self, dtype: str = "", align: int = 1) -> int:
        dtype = dtype or self.pick("float32", "float32", "float16", "int32", "int8", "int64")
        self.storages.append(Storage(dtype, align=align))
        return len(self.storages) - 1

    def tensor(self, dtype: str = "", align: int = 1) -> str:
        return self.argument("ptr", View(self.storage(dtype, align)))

    def table(self, values: Sequence[int], dtype: str = "") -> str:
        fits = {"int32": True, "int64": True, "int16": all(abs(v) < 2**15 for v in values)}
        fits["uint8"] = all(0 <= v < 256 for v in values)
        dtype = dtype or self.pick(*(name for name in fits if fits[name]))
        skip = self.pick(0, 0, 3)
        contents = [0] * skip + list(values)
        self.storages.append(Storage(dtype, contents, stop=len(contents)))
        return self.argument("table", View(len(self.storages) - 1, skip))

    def number(self, value: int) -> str:
        """The value as a literal, a scalar argument or a constant argument."""
        form = self.pick("literal", "scalar", "scalar", "constant")
        if form == "literal":
            return str(value) if value >= 0 else f"({value})"
        if form == "scalar":
            return self.argument("n", value)
        return self.argument("C", Constant(value))

    def helper(self, parameters: str, body: Sequence[str], noinline: bool = False) -> str:
        name = f"{self.name}_helper{len(self.helpers)}"
        decorator = "@triton.jit(noinline=True)" if noinline else "@triton.jit"
        text = [decorator, f"def {name}({parameters}):", *(f"    {line}" for line in body)]
        self.helpers.append("\n".join(text))
        return name

    def read(self, pointer: str, mask: str = "", depth: int = 0, scalar: bool = False) -> None:
        """Load in a way that the compiler cannot drop as unused."""
        mask = f", mask={mask}" if mask else ""
        if self.chance(0.5):
            self.emit(f"tl.load({pointer}{mask}, volatile=True)", depth=depth)
            return
        value, sink = self.fresh("v"), self.tensor("float32")
        if not scalar:
            sink += f" + tl.full({value}.shape, 0, tl.int32)"
        self.emit(
            f"{value} = tl.load({pointer}{mask})",
            f'tl.atomic_add({sink}, {value}.to(tl.float32), sem="relaxed")',
            depth=depth,
        )

    def write(self, pointer: str, mask: str = "", depth: int = 0) -> None:
        """Store a constant, or update in place."""
        mask = f", mask={mask}" if mask else ""
        value = "1"
        if self.chance(0.3):
            value = self.fresh("v")
            self.emit(f"{value} = tl.load({pointer}{mask}) + 1", depth=depth)
        self.emit(f"tl.store({pointer}, {value}{mask})", depth=depth)

    def declare(self, names: Sequence[str]) -> str:
        constants = {name for name, a in self.arguments.items() if isinstance(a, Constant)}
        return ", ".join(f"{n}: tl.constexpr" if n in constants else n for n in names)

    def source(self) -> str:
        head = f"@triton.jit\ndef {self.name}({self.declare(list(self.arguments))}):\n"
        kernel = head + "".join(f"    {line}\n" for line in self.lines)
        return "\n\n\n".join([*self.helpers, kernel])

    def launch(self) -> str:
        lines = []
        for index, s in enumerate(self.storages):
            make = f"zeros({s.stop - s.start}" if s.table is None else f"tensor({s.table}"
            lines.append(f's{index} = torch.{make}, dtype=torch.{s.dtype}, device="cuda")')
        values = ", ".join(self.spell(a) for a in self.arguments.values())
        lines.append(f"{self.name}[{self.grid}]({values}, num_warps={self.warps})")
        return "\n".join(lines) + "\n"

    def spell(self, a: Argument) -> str:
        if isinstance(a, View):
            skip = a.offset - self.storages[a.storage].start
            return f"s{a.storage}[{skip}:]" if skip else f"s{a.storage}"
        if isinstance(a, Descriptor):
            base = f"{self.spell(a.base)}.as_strided({a.shape}, {a.strides})"
            return f"TensorDescriptor({base}, {a.shape}, {a.strides}, {a.block})"
        return str(a.value if isinstance(a, Constant) else a)
