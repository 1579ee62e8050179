"""Run a kernel in Triton's interpreter, and log its accesses and barriers.

Pointers are invented addresses, far apart for different storages. Loads and stores are replaced,
so no real memory is touched: tables live in Python lists, and all other memory reads as zero.
"""

import importlib
import inspect
import linecache
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from draft import Argument, Constant, Descriptor, Draft, View, width

# Triton reads the variable as it is imported. The scripts that racefree runs must not see it.
ENVIRONMENT = {key: value for key, value in os.environ.items() if key != "TRITON_INTERPRET"}
os.environ["TRITON_INTERPRET"] = "1"
triton: Any = importlib.import_module("triton")
tl: Any = importlib.import_module("triton.language")
interpreter: Any = importlib.import_module("triton.runtime.interpreter")
descriptors: Any = importlib.import_module("triton.tools.tensor_descriptor")

HAS_BLOCK_POINTERS = hasattr(interpreter.InterpreterBuilder, "create_make_block_ptr")
SPACING = 1 << 48
REACH = 1 << 20
MOST_ACCESSES = 3000


class Unusable(Exception):
    """The kernel does something undefined, or is too large to judge."""


@dataclass(frozen=True)
class Access:
    """One load, store or atomic, by one program."""

    program: tuple[int, ...]
    line: int
    kind: str
    # Whether it is an atomic that other programs see as one.
    device_wide: bool
    # The shape of the block, without its axes of size 1.
    shape: tuple[int, ...]
    width: int
    # The counts of the barriers, and of the operations that move data between threads, so far.
    barriers: int
    shuffles: int
    # The position in the block, the storage and the byte offset of each unmasked element.
    elements: tuple[tuple[int, int, int], ...]


class Recorder:
    """Takes the place of the interpreter's memory operations."""

    def __init__(self) -> None:
        self.builder = builder = interpreter.interpreter_builder
        self.log: list[Access] = []
        self.tables: dict[int, list[int]] = {}
        self.file = ""
        self.barriers = self.shuffles = 0
        builder.create_masked_load = self.load
        builder.create_masked_store = self.store
        builder.create_atomic_rmw = lambda op, p, v, mask, sem, scope: self.atomic(p, mask, scope)
        builder.create_atomic_cas = lambda p, old, new, sem, scope: self.atomic(p, None, scope)
        builder.create_barrier = self.barrier
        for name in ("dot", "trans", "reshape", "join", "split", "gather"):
            self.watch(builder, f"create_{name}", self.shuffle)
        self.watch(interpreter.ReduceOps, "apply_impl", self.shuffle)
        self.watch(interpreter.ScanOps, "apply_impl", self.shuffle)
        for name in ("sdiv", "udiv", "srem", "urem"):
            self.watch(builder, f"create_{name}", check_division)
        # The arguments are not tensors of torch, so there is nothing to copy to and from the host.
        interpreter.GridExecutor._init_args_hst = lambda _, args, kwargs: (args, kwargs)
        interpreter.GridExecutor._restore_args_dev = lambda *_: None

    @staticmethod
    def watch(owner: Any, name: str, before: Callable[..., None]) -> None:
        original = getattr(owner, name)

        def watched(*args: Any, **kwargs: Any) -> Any:
            before(*args)
            return original(*args, **kwargs)

        setattr(owner, name, watched)

    def barrier(self, *_: Any) -> None:
        self.barriers += 1

    def shuffle(self, *_: Any) -> None:
        self.shuffles += 1

    def line(self) -> int:
        frame = inspect.currentframe()
        while frame is not None and frame.f_code.co_filename != self.file:
            frame = frame.f_back
        assert frame is not None
        return frame.f_lineno

    def record(self, kind: str, pointers: Any, mask: Any, device_wide: bool = False) -> Access:
        addresses = pointers.data
        # Block pointers pass a bare array as their mask.
        active = mask.data if isinstance(mask, interpreter.TensorHandle) else mask
        active = np.broadcast_to(True if active is None else active, addresses.shape).ravel()
        elements = []
        for position, address in enumerate(addresses.ravel().tolist()):
            if active[position]:
                storage, offset = address // SPACING, address % SPACING - SPACING // 2
                if abs(offset) > REACH:
                    raise Unusable
                elements.append((position, storage, offset))
        if len(self.log) > MOST_ACCESSES:
            raise Unusable
        access = Access(
            self.builder.grid_idx,
            self.line(),
            kind,
            device_wide,
            tuple(size for size in addresses.shape if size != 1),
            pointers.get_element_ty().primitive_bitwidth // 8,
            self.barriers,
            self.shuffles,
            tuple(elements),
        )
        self.log.append(access)
        return access

    def cells(self, access: Access) -> list[tuple[int, list[int], int]]:
        """The position, the table and the index of each element that is in a table."""
        found = [
            (position, self.tables[storage], offset // access.width)
            for position, storage, offset in access.elements
            if storage in self.tables
        ]
        if any(not 0 <= index < len(table) for _, table, index in found):
            raise Unusable
        return found

    @staticmethod
    def zeros(pointers: Any) -> Any:
        dtype = pointers.get_element_ty()
        data = np.zeros(pointers.data.shape, interpreter._get_np_dtype(dtype))
        return interpreter.TensorHandle(data, dtype)

    def load(self, pointers: Any, mask: Any, other: Any = None, *_: Any, **__: Any) -> Any:
        result = self.zeros(pointers)
        if other is not None:
            result.data[...] = other.data
        for position, table, index in self.cells(self.record("load", pointers, mask)):
            result.data.flat[position] = table[index]
        return result

    def store(self, pointers: Any, value: Any, mask: Any, *_: Any) -> None:
        for position, table, index in self.cells(self.record("store", pointers, mask)):
            table[index] = int(value.data.flat[position])

    def atomic(self, pointers: Any, mask: Any, scope: Any) -> Any:
        self.record("atomic", pointers, mask, scope.name != "CTA")
        return self.zeros(pointers)


def check_division(left: Any, right: Any) -> None:
    overflows = (right.data == -1) & (left.data == np.iinfo(left.data.dtype).min)
    if (right.data == 0).any() or overflows.any():
        raise Unusable


def convert(draft: Draft, argument: Argument) -> Any:
    if isinstance(argument, View):
        dtype = draft.storages[argument.storage].dtype
        address = argument.storage * SPACING + SPACING // 2 + argument.offset * width(dtype)
        pointer = tl.pointer_type(getattr(tl, dtype))
        return tl.tensor(interpreter.TensorHandle(np.array([address], np.uint64), pointer), pointer)
    if isinstance(argument, Descriptor):
        descriptor = object.__new__(descriptors.TensorDescriptor)
        descriptor.base, descriptor.block_shape = convert(draft, argument.base), argument.block
        descriptor.shape, descriptor.strides = argument.shape, argument.strides
        return descriptor
    return argument.value if isinstance(argument, Constant) else argument


def mend_interpreter() -> None:
    """Correct two errors of the interpreter of Triton 3.4.

    It converts a loop's bounds in a way that recent numpy refuses, and it checks the alignment of
    a descriptor's strides in elements where bytes are meant.
    """
    patch = interpreter._patch_lang_tensor

    def patch_tensor(tensor: Any, *rest: Any) -> None:
        patch(tensor, *rest)
        tensor.__index__ = lambda self: int(self.handle.data.item())

    interpreter._patch_lang_tensor = patch_tensor
    interpreter.TensorDescHandle.validate = lambda _: None


mend_interpreter()
RECORDER = Recorder()


def run(draft: Draft) -> tuple[list[Access], dict[int, list[int]]]:
    """The log, with lines counted in `draft.source()`, and the final contents of the tables."""
    source, file = draft.source(), f"/{draft.name}.py"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    scope = {"triton": triton, "tl": tl, "__name__": draft.name}
    exec(compile(source, file, "exec"), scope)  # noqa: S102
    RECORDER.log, RECORDER.file = [], file
    RECORDER.tables = {i: list(s.table) for i, s in enumerate(draft.storages) if s.table}
    try:
        with np.errstate(all="ignore"):
            scope[draft.name][draft.grid](*(convert(draft, a) for a in draft.arguments.values()))
    except Exception as error:
        cause: BaseException | None = error
        while cause is not None and not isinstance(cause, Unusable):
            cause = cause.__cause__
        # Triton refuses to compare an unsigned table with a negative marker.
        if cause is not None or "unsigned tensor and a negative scalar" in str(error):
            raise Unusable from None
        raise RuntimeError(f"the interpreter failed on this kernel:\n{source}") from error
    finally:
        del linecache.cache[file]
    return RECORDER.log, RECORDER.tables
