"""Describes the arguments of a launch: one for each parameter of the kernel's IR."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from . import garbage


@dataclass
class _Storage:
    """A range of addresses. Tensors that overlap have the same one."""

    start: int
    end: int
    positions: list[int]


class Arguments:
    def __init__(self, source: Any, values: Sequence[object], types: Sequence[str]) -> None:
        self._types = types
        self._values: list[tuple[str, object]] = []
        for (name, kind), value in zip(source.signature.items(), values):
            if name not in source.constants:
                self._add(name, kind, value)

    def _add(self, name: str, kind: Any, value: Any) -> None:
        """Triton passes no constants, and passes tuples and tensor descriptors piece by piece."""
        if isinstance(kind, (tuple, list)):
            for position, (inner, part) in enumerate(zip(kind, value)):
                self._add(f"{name}[{position}]", inner, part)
        elif kind.startswith("tensordesc"):
            self._add(name, "*", value.base)
            sizes = [
                *((f"{name}.shape[{axis}]", size) for axis, size in enumerate(value.shape)),
                *((f"{name}.strides[{axis}]", step) for axis, step in enumerate(value.strides)),
            ]
            self._values += sizes
            # The sizes come twice. Between them are flags that say how values are converted.
            while self._types[len(self._values) : len(self._values) + 1] == ["i1"]:
                self._values.append((name, None))
            self._values += sizes
        elif kind.startswith("*"):
            # `triton.reinterpret` wraps a tensor.
            is_wrapped = not isinstance(value, torch.Tensor)
            self._values.append((name, getattr(value, "base", None) if is_wrapped else value))
        elif kind != "constexpr":
            self._values.append((name, int(value) if kind[0] in "iu" else None))

    def tensors_at(self, positions: Container[int]) -> Iterator[torch.Tensor]:
        for position, (_, value) in enumerate(self._values):
            if position in positions and isinstance(value, torch.Tensor):
                yield value

    def describe(self, read: Container[int]) -> dict[str, object]:
        """Contents are recorded only for the parameters at the positions in `read`."""
        arguments: list[dict[str, object]] = [
            {"name": name, "integer": value} if isinstance(value, int) else {"name": name}
            for name, value in self._values
        ]
        storages: list[dict[str, object]] = []
        for storage in self._storages():
            tensors = list(self.tensors_at(storage.positions))
            for position, tensor in zip(storage.positions, tensors):
                # An empty view has no address of its own.
                offset = tensor.untyped_storage().data_ptr() - storage.start
                offset += int(tensor.storage_offset()) * tensor.element_size()
                arguments[position]["pointer"] = {"storage": len(storages), "offset": offset}
            is_one = all(garbage.notes_on(it) is garbage.notes_on(tensors[0]) for it in tensors)
            is_read = any(position in read for position in storage.positions)
            data = garbage.contents(tensors[0]) if is_one and is_read else None
            storages.append({"bytes": storage.end - storage.start, "contents": data and [*data]})
        return {"arguments": arguments, "storages": storages}

    def _storages(self) -> list[_Storage]:
        ranges = []
        for position, (_, value) in enumerate(self._values):
            if isinstance(value, torch.Tensor):
                own = value.untyped_storage()
                ranges.append((own.data_ptr(), own.data_ptr() + own.nbytes(), position))
        merged: list[_Storage] = []
        for start, end, position in sorted(ranges):
            if merged and start < merged[-1].end:
                merged[-1].end = max(merged[-1].end, end)
                merged[-1].positions = sorted([*merged[-1].positions, position])
            else:
                merged.append(_Storage(start, end, [position]))
        return sorted(merged, key=lambda storage: storage.positions)
