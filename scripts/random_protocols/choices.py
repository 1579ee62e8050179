"""The random choices of one program."""

import random
from collections.abc import Collection
from typing import TypeVar

T = TypeVar("T")


class Choices:
    """With the same seed and other `slips`, a family makes the same program but for those."""

    def __init__(self, seed: str, slips: Collection[int] = ()) -> None:
        self.random = random.Random(seed)
        self.slips = slips
        self.chances = 0

    def among(self, *options: T) -> T:
        return options[int(self.random.random() * len(options))]

    def flip(self) -> bool:
        return self.among(False, True)

    def right(self, right: T, *wrong: T) -> T:
        """A chance to slip. A slip is usually a fault, but only the oracle can tell."""
        slip = self.among(*wrong)
        self.chances += 1
        return slip if self.chances - 1 in self.slips else right

    def count(self, right: int, step: int = 1, least: int = 1) -> int:
        return self.right(right, right + step, right - step if right - step >= least else right)
