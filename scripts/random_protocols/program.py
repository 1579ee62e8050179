"""A kernel as a tree of statements, each written twice: in CUDA, and as a model in Python.

Expressions are written once, in the part of C that Python reads alike after `python`. So none may
go below zero or above 32 bits, and a comparison inside a bitwise operation needs brackets.
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .execution import Array, Launch

ARCH = "sm_90a"
INCLUDES = {
    "cooperative_groups::": "cooperative_groups.h",
    "cuda::atomic": "cuda/atomic",
    "cuda::barrier": "cuda/barrier",
    "cuda::pipeline": "cuda/pipeline",
    "__pipeline_": "cuda_pipeline.h",
}
HELPERS = Path(__file__).with_name("helpers.h").read_text().split("\n\n")[1:]
# The kernel's variables, which start at zero. Since all are declared first, a step can be moved
# anywhere. `i` and `j` count the turns of loops.
COUNTERS = ["i", "j"]
VARIABLES = ["x", "y", "mask", "stage", "phase"]
MODEL_PRELUDE = """
def __popc(bits): return bits.bit_count()
def __ffs(bits): return (bits & -bits).bit_length()
def kernel(me, t, b, n):
  yield from ()
  lane = t % 32
"""


@dataclass(eq=False)
class Statement:
    """In the model, `SITE` stands for the statement and the turns of the loops around it. The texts
    of a compound one have a line `BODY`, and may have a line `OTHERWISE`."""

    cuda: str
    model: str
    body: list["Statement"] = field(default_factory=list)
    otherwise: list["Statement"] = field(default_factory=list)
    # That of a loop.
    counter: str = ""
    # Whether a mutation must leave it where it is.
    is_fixed: bool = False

    def parts(self) -> dict[str, list["Statement"]]:
        parts = {"BODY": self.body, "OTHERWISE": self.otherwise}
        return {line: part for line, part in parts.items() if line in self.cuda}


def python(expression: object) -> str:
    text = re.sub(r"\b(0x[0-9a-f]+|\d+)u\b", r"\1", str(expression))
    text = text.replace("/", "//").replace("&&", "and").replace("||", "or")
    return re.sub(r"^(.*) \? (.*) : (.*)$", r"(\2 if \1 else \3)", text)


def render(
    body: list[Statement], is_model: bool, counters: str, sites: Iterator[int]
) -> Iterator[str]:
    if is_model and not body:
        yield "pass"
    for statement in body:
        text = statement.model if is_model else statement.cuda
        for line in text.replace("SITE", f"({next(sites)}, {counters})").splitlines():
            if (inner := statement.parts().get(line.strip())) is not None:
                around = f"{counters}{statement.counter}, " if statement.counter else counters
                indent = line.removesuffix(line.strip())
                yield from (indent + it for it in render(inner, is_model, around, sites))
            else:
                yield line


@dataclass
class Program:
    """Its arrays are among `s` and `g` for data, `flags` and `marks` for atomics, `full` and
    `empty` for mbarriers, and `bar` for `cuda::barrier`. Nothing writes `in`."""

    launch: Launch
    body: list[Statement]
    arrays: dict[str, Array]
    # The values of the argument `n`.
    inputs: range = range(1)
    # The type of a cell of data: `int` or `int4`.
    cell: str = "int"
    counter_type: str = "unsigned"
    family: str = ""
    mutations: int = 0

    def model(self) -> str:
        lines = [" = ".join([*COUNTERS, *VARIABLES, "0"])]
        lines += render(self.body, True, "", itertools.count())
        return MODEL_PRELUDE + "".join(f"  {line}\n" for line in lines)

    def cuda(self, name: str) -> str:
        body = list(render(self.body, False, "", itertools.count()))
        words = set(re.findall(r"\w+", "\n".join(body)))
        types = {"flags": "unsigned", "marks": "unsigned", "bar": "Barrier"}
        types |= {"full": "unsigned long long", "empty": "unsigned long long"}
        first, last = self.inputs[0], self.inputs[-1]
        lines = [f"__requires(n >= {first} && n <= {last});"]
        parameters = {"out": "int *out", "n": f"{self.counter_type} n"}
        for array, shape in self.arrays.items():
            kind = types.get(array, self.cell)
            if array not in words:
                continue
            if shape.is_shared:
                aligned = "__align__(128) " if kind == "int4" else ""
                lines.append(f"__shared__ {aligned}{kind} {array}[{shape.size}];")
                continue
            parameters[array] = f"{kind} *{array}"
            if shape.initial is not None:
                cells = (f"{array}[{index}]" for index in range(shape.size))
                lines += [f"__requires({cell} == {shape.initial});" for cell in cells]
        lines.append("const unsigned t = threadIdx.x, b = blockIdx.x, lane = t % 32;")
        for kind, names in [(self.counter_type, COUNTERS), ("unsigned", VARIABLES)]:
            lines += [f"{kind} {it} = 0;" for it in names if it in words]
        lines += ["unsigned sum = 0;", *(["float4 d = {0, 0, 0, 0};"] if "d" in words else [])]
        lines += [*body, f"out[b * {self.launch.threads} + t] = sum;"]
        signature = ", ".join(parameters.values())
        size = self.launch.cluster
        cluster = f"__cluster_dims__({size}, 1, 1) " if size > 1 else ""
        sizes = f"{self.launch.blocks}, {self.launch.threads}"
        return (
            f"__global__ void {cluster}{name}({signature}) {{\n"
            + "".join(f"  {line}\n" for line in lines).replace("CELL", self.cell)
            + f"}}\nvoid launch_{name}({signature}) {{\n"
            + f"  {name}<<<{sizes}>>>({', '.join(parameters)});\n}}\n"
        )


def source_file(programs: dict[str, Program]) -> str:
    """The kernels, with the headers and the helpers that they use."""
    text = "\n".join(program.cuda(name) for name, program in programs.items())
    for helper in reversed(HELPERS):
        name = re.findall(r"(\w+)(?:\(| =)", helper)[0]
        if re.search(rf"\b{name}\b", text):
            text = f"{helper.strip()}\n{text}"
    includes = "".join(f"#include <{file}>\n" for use, file in INCLUDES.items() if use in text)
    return f"//pass\n//--arch={ARCH}\n{includes}{text}"
