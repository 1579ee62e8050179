"""Decide from a log of accesses whether a kernel has a fault."""

import itertools
import math
from collections import defaultdict
from dataclasses import dataclass, field

from draft import Storage, width
from oracle import Access


@dataclass
class Faults:
    """The lines of the faults of one launch. A race is the set of its one or two lines."""

    races: set[frozenset[int]] = field(default_factory=set)
    # A load and a later store with data moved between threads in between. Either verdict is right.
    grey: set[frozenset[int]] = field(default_factory=set)
    out_of_bounds: set[int] = field(default_factory=set)

    @property
    def status(self) -> str:
        if self.races or self.out_of_bounds:
            return "faulty"
        return "grey" if self.grey else "safe"


def relation(first: Access, second: Access, same_position: bool) -> str:
    """How two accesses to one byte, in the order of the log, stand: safe, grey or race."""
    if first.kind == second.kind == "load":
        return "safe"
    if first.program != second.program:
        return "safe" if first.device_wide and second.device_wide else "race"
    if first.kind == second.kind == "atomic" or first.barriers != second.barriers:
        return "safe"
    if same_position and first.shape == second.shape:
        return "safe"
    return "grey" if first.kind == "load" and first.shuffles != second.shuffles else "race"


def find(log: list[Access], storages: list[Storage]) -> Faults:
    faults = Faults()
    # Memory is cut into the largest cells that no access covers only in part.
    grain: dict[int, int] = defaultdict(int)
    for access in log:
        for _, storage, offset in access.elements:
            grain[storage] = math.gcd(grain[storage], access.width, offset)
    cells: dict[tuple[int, int], list[tuple[Access, int]]] = defaultdict(list)
    for access in log:
        for position, storage, offset in access.elements:
            s = storages[storage]
            size = width(s.dtype)
            if offset < s.start * size or offset + access.width > s.stop * size:
                faults.out_of_bounds.add(access.line)
            for byte in range(offset, offset + access.width, grain[storage]):
                cells[storage, byte].append((access, position))
    for users in cells.values():
        if all(a.kind == "load" for a, _ in users) or all(a.device_wide for a, _ in users):
            continue
        for (first, i), (second, j) in itertools.combinations(users, 2):
            found = relation(first, second, i == j)
            if found != "safe":
                pairs = faults.races if found == "race" else faults.grey
                pairs.add(frozenset((first.line, second.line)))
    return faults
