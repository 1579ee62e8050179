"""Puts the stand-ins for a GPU in place."""

from __future__ import annotations

import importlib
import os
import random
import sys

from .recording import Recording

_OLDEST_TRITON = (3, 2)


class MissingPackage(Exception):
    """Its text says what to install."""


def start(recording: Recording) -> None:
    """Must be called before the user's code imports Triton. It cannot be undone."""
    # No real GPU is touched, Triton compiles with line numbers, and torch compiles nothing.
    os.environ.update(CUDA_VISIBLE_DEVICES="", TORCHDYNAMO_DISABLE="1")
    for name in ("TRITON_INTERPRET", "TRITON_DISABLE_LINE_INFO"):
        os.environ.pop(name, None)
    # Triton would keep our made-up timings with the user's real ones.
    os.environ["TRITON_CACHE_DIR"] = str(recording.folder / "triton-cache")
    _require("torch")
    version = _require("triton")
    if tuple(int(part) for part in version.split(".")[:2]) < _OLDEST_TRITON:
        oldest = ".".join(map(str, _OLDEST_TRITON))
        raise MissingPackage(f"Triton {version} is too old: run `pip install 'triton>={oldest}'`")

    from . import stand_in_cuda, stand_in_triton

    stand_in_cuda.install()
    stand_in_triton.install(recording)
    start_afresh()


def start_afresh() -> None:
    """Makes what follows independent of chance, and of the launches so far."""
    import torch

    from .garbage import DOUBTS

    DOUBTS.has_reached_host = DOUBTS.may_be_anywhere = False
    random.seed(0)
    torch.default_generator.manual_seed(0)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(0)


def _require(package: str) -> str:
    try:
        return str(importlib.import_module(package).__version__)
    except (ImportError, OSError, AttributeError) as error:
        raise MissingPackage(
            f"{sys.executable} cannot import {package} ({error}): run `pip install {package}`"
        ) from error
