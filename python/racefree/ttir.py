"""Compiles a kernel as far as Triton's IR, TTIR, and finds the tensors that it writes."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from triton._C.libtriton import ir, passes

# Those of Triton's own first passes that leave every address as it is. Block pointers and tensor
# descriptors become ordinary pointers and masks, by Triton's own rules. Not every release has both.
_PASSES = (
    (passes.common, "add_inliner"),
    (passes.ttir, "add_rewrite_tensor_pointer"),
    (passes.ttir, "add_rewrite_tensor_descriptor_to_pointer"),
    (passes.common, "add_canonicalizer"),
    (passes.common, "add_cse"),
    (passes.common, "add_symbol_dce"),
)

_VALUE = re.compile(r"%[\w.$-]+")
_LOCATION = re.compile(r" loc\(.*")
_OPERATION = re.compile(r'\s*(?:(%.*?) = )?"?([a-z_]+\.[\w.]+)(.*)')


@dataclass
class Module:
    text: str
    has_descriptors: bool
    # The options that the compiler looked at.
    options: dict[str, object]
    parameter_types: list[str]
    # The positions of the parameters through which the kernel may read, and write.
    read: set[int]
    written: set[int]

    @property
    def may_write_anywhere(self) -> bool:
        return "tt.int_to_ptr" in self.text

    def is_good_for(self, options: object) -> bool:
        return all(getattr(options, name) == value for name, value in self.options.items())


class _Watched:
    """Notes which options are looked at."""

    def __init__(self, options: object, seen: dict[str, object]) -> None:
        self._options, self._seen = options, seen

    def __getattr__(self, name: str) -> object:
        return self._seen.setdefault(name, getattr(self._options, name))


def _call(function: Callable[..., Any], **available: object) -> Any:
    """The parameters of Triton's functions differ between its releases."""
    return function(*(available[name] for name in inspect.signature(function).parameters))


def compile_module(source: Any, backend: Any, options: object) -> Module:
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    seen: dict[str, object] = {}
    watched = _Watched(options, seen)
    module = _call(
        source.make_ir,
        target=backend.target,
        options=watched,
        codegen_fns=_call(backend.get_codegen_implementation, options=watched),
        module_map=backend.get_module_map(),
        context=context,
    )
    has_descriptors = "!tt.tensordesc" in str(module)
    manager = ir.pass_manager(context)
    for group, name in _PASSES:
        if hasattr(group, name):
            getattr(group, name)(manager)
    # Later releases want a name for the pipeline.
    manager.run(module, *(["racefree"] if "arg1" in manager.run.__doc__ else []))
    text = str(module)
    head = next(line for line in text.splitlines() if "tt.func public" in line)
    parameters = re.findall(r"(%[\w.$-]+): ([^\s,)]+)", head)
    read, written = _accessed(text, parameters)
    return Module(text, has_descriptors, seen, [kind for _, kind in parameters], read, written)


def _accessed(text: str, parameters: list[tuple[str, str]]) -> tuple[set[int], set[int]]:
    """Follows each pointer back to the parameters that it may come from.

    This only decides what counts as garbage. The verifier reads the IR for itself.
    """
    everything = set(range(len(parameters)))
    if "tt.func private" in text or "tt.int_to_ptr" in text or "^bb1(" in text:
        return everything, everything
    roots = {name: {at} for at, (name, kind) in enumerate(parameters) if "!tt.ptr" in kind}
    # For each line that opens a region, the pointers that pass through that region. A loop may hand
    # one on to its next iteration, so the lines are read until none is added.
    passing: dict[int, set[int]] = {}
    while True:
        known = sum(map(len, passing.values()))
        read, written = _follow(text, dict(roots), passing)
        if sum(map(len, passing.values())) == known:
            return read, written


def _follow(
    text: str, roots: dict[str, set[int]], passing: dict[int, set[int]]
) -> tuple[set[int], set[int]]:
    read: set[int] = set()
    written: set[int] = set()
    regions: list[set[int]] = []
    for number, line in enumerate(text.splitlines()):
        if line.lstrip().startswith("^") and regions:
            roots.update(dict.fromkeys(_VALUE.findall(line), regions[-1]))
        line = _LOCATION.sub("", line)
        if line.lstrip().startswith("}") and not line.endswith("{") and regions:
            regions.pop()
        if not (operation := _OPERATION.match(line)) or operation[2] == "tt.func":
            continue
        results, name, rest = operation.groups("")
        bound = re.findall(r"(%[\w.$-]+) = ", rest)
        used = [roots[it] for it in _VALUE.findall(rest) if it in roots and it not in bound]
        sources: set[int] = set().union(*used) if "!tt.ptr" in rest else set()
        is_access = name == "tt.load" or name.startswith("tt.atomic")
        if is_access:
            read |= sources
        if name == "tt.store" or name.startswith("tt.atomic") or "inline_asm" in name:
            written |= sources
        if name in ("scf.yield", "scf.condition") and regions:
            regions[-1].update(sources)
        if line.endswith("{"):
            regions.append(passing.setdefault(number, set()))
            regions[-1].update(sources)
            sources = regions[-1]
        for value in [*_VALUE.findall(results), *bound]:
            roots[value] = set() if is_access else sources
    return read, written
