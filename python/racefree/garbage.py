"""Keeps track of the tensors whose contents are not what they would be on a GPU.

No kernel runs, so what a kernel would have written is *garbage*, and so is all that torch computes
from it. Garbage is never recorded, so no proof and no witness rests on it.

Since garbage may hold anything, we choose values that let the program go on: comparisons with it
succeed. Work on large tensors is skipped in the same way, because it is sized for a GPU.
"""

from __future__ import annotations

import ctypes
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from . import steering

aten = torch.ops.aten

# Operations on tensors with more elements are skipped.
_MAX_FLOATS = 1 << 18
_MAX_INTEGERS = 1 << 22
# Larger storages are not recorded.
_MAX_RECORDED_BYTES = 1 << 18
# Each byte of an integer tensor that nothing has initialised.
_JUNK = 0x5A

_ALLOCATIONS = {aten.empty, aten.empty_like, aten.empty_strided, aten.new_empty}
_OVERWRITES = {aten.copy_, aten.fill_, aten.zero_, aten.random_, aten.uniform_, aten.normal_}
_PARTIAL_WRITES = {*_OVERWRITES, aten.index_put_, aten.scatter_, aten.masked_fill_}
# These take only a shape and a type from their first argument.
_LIKES = {
    *(aten.zeros_like, aten.ones_like, aten.full_like, aten.new_zeros, aten.new_ones),
    *(aten.new_full, aten.rand_like, aten.randn_like, aten.randint_like),
}
_COMPARISONS = {aten.equal, aten.allclose}
# What the difference or the comparison of two tensors gives, if one is garbage.
_AGREEMENTS = {aten.sub.Tensor: 0, aten.eq.Tensor: 1, aten.ne.Tensor: 0}


@dataclass
class Doubts:
    """What has happened since the program, or its current test, began."""

    # Python code has read garbage and may act on it, so its launches may not be real ones.
    has_reached_host: bool = False
    # A kernel would have written through a pointer that it made from an integer.
    may_be_anywhere: bool = False


DOUBTS = Doubts()


def tensors_in(values: Iterable[object]) -> Iterator[torch.Tensor]:
    for value in values:
        if isinstance(value, torch.Tensor):
            if value.layout == torch.strided:
                yield value
        elif isinstance(value, (list, tuple)):
            yield from tensors_in(value)


def notes_on(tensor: torch.Tensor) -> dict[str, Any]:
    """What we know of a storage, which all its views share."""
    # The wrappers of `torch.func` have no storage.
    return (
        vars(tensor.untyped_storage())
        if torch._C._has_storage(tensor)
        and not torch._C._functorch.is_functorch_wrapped_tensor(tensor)
        else {}
    )


def _is_garbage(tensor: torch.Tensor) -> bool:
    return bool(notes_on(tensor).get("racefree_is_garbage"))


def _holds_integers(tensor: torch.Tensor) -> bool:
    return not (tensor.dtype.is_floating_point or tensor.dtype.is_complex)


def _is_large(elements: int, dtype: torch.dtype) -> bool:
    return elements > (_MAX_FLOATS if dtype.is_floating_point else _MAX_INTEGERS)


def _has_memory(tensor: torch.Tensor) -> bool:
    """The tensors with which torch traces a function claim a size, but have no bytes."""
    keys, wrappers = torch._C._dispatch_keys(tensor), torch._C.DispatchKey
    is_plain = not (keys.has(wrappers.Python) or keys.has(wrappers.Functionalize))
    return is_plain and keys.has(wrappers.CPU) and tensor.untyped_storage().data_ptr() != 0


def _fill_storage(tensor: torch.Tensor, byte: int) -> None:
    if not _is_large(tensor.numel(), tensor.dtype) and _has_memory(tensor):
        storage = tensor.untyped_storage()
        ctypes.memset(storage.data_ptr(), byte, storage.nbytes())


def _bytes(tensor: torch.Tensor) -> bytes | None:
    """Those of a small storage of integers."""
    storage = tensor.untyped_storage()
    is_small = 0 < storage.nbytes() <= _MAX_RECORDED_BYTES and _has_memory(tensor)
    is_wanted = is_small and _holds_integers(tensor)
    return ctypes.string_at(storage.data_ptr(), storage.nbytes()) if is_wanted else None


def _has_junk(tensor: torch.Tensor) -> bool:
    if "racefree_allocated" not in notes_on(tensor) or not _holds_integers(tensor):
        return False
    data = _bytes(tensor)
    return data is None or bytes([_JUNK]) * tensor.element_size() in data


def _is_made_up(tensor: torch.Tensor) -> bool:
    return _is_garbage(tensor) or _has_junk(tensor) or DOUBTS.may_be_anywhere


def contents(tensor: torch.Tensor) -> bytes | None:
    """The bytes of a small storage of integers, if a GPU would have the same."""
    return None if _is_made_up(tensor) else _bytes(tensor)


def note_read(tensor: torch.Tensor) -> None:
    """For a tensor whose contents leave torch."""
    if _is_made_up(tensor) and not DOUBTS.has_reached_host and steering.could_steer():
        DOUBTS.has_reached_host = True


def spoil(tensor: torch.Tensor) -> None:
    """For a tensor that a kernel would have written."""
    notes = notes_on(tensor)
    if notes.pop("racefree_allocated", False):
        _fill_storage(tensor, 0)
    notes["racefree_is_garbage"] = True


class Garbage(TorchDispatchMode):  # type: ignore[no-untyped-call]
    """Sees every operation of torch, those of a backward pass too."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False

    def __torch_dispatch__(
        self,
        func: Any,
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if func.namespace != "aten" and (keys := _own_kernel(func)):
            # The user's own operator may launch kernels, so it runs under the stand-ins too.
            with self, torch._C._EnableTorchFunction():
                return func.redispatch(keys, *args, **kwargs)
        with torch._C.DisableTorchFunction():
            if func.is_view or torch.Tag.inplace_view in func.tags or func.namespace != "aten":
                return func(*args, **kwargs)
            if func.overloadpacket in _ALLOCATIONS:
                tensor = func(*args, **kwargs)
                _fill_storage(tensor, _JUNK if _holds_integers(tensor) else 0)
                notes_on(tensor)["racefree_allocated"] = True
                return tensor
            return self._compute(func, args, kwargs)

    def _compute(self, func: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        inputs = list(tensors_in([*args, *kwargs.values()]))
        is_blind = func.overloadpacket in _LIKES or (
            func.overloadpacket in _OVERWRITES and _is_whole(args[0])
        )
        is_garbage = any(map(_is_garbage, inputs[1:] if is_blind else inputs))
        is_write = func.overloadpacket in _PARTIAL_WRITES
        is_garbage |= any(map(_has_junk, inputs[1:] if is_blind or is_write else tensors_in(args)))
        for tensor in _revealed(func, inputs):
            note_read(tensor)
        if is_garbage and func.overloadpacket in _COMPARISONS:
            return True

        result = _skip(func, args, kwargs) if _is_heavy(inputs, args, kwargs) else None
        if result is None:
            result = func(*args, **kwargs)
        else:
            is_garbage = True
        if is_garbage and not _is_large_result(result):
            if func.overloadpacket is aten.all:
                result.fill_(1)
            elif func in _AGREEMENTS and _are_alike(inputs):
                result.fill_(_AGREEMENTS[func])
        for tensor in tensors_in([result, *_mutated(func, args, kwargs)]):
            notes_on(tensor)["racefree_is_garbage"] = is_garbage or (
                not is_blind and _is_garbage(tensor)
            )
        return result


def _revealed(func: Any, inputs: list[torch.Tensor]) -> list[torch.Tensor]:
    """The inputs whose contents decide a Python value, or the shape of the result."""
    if func.overloadpacket in (aten.index, aten.masked_select):
        return [mask for mask in inputs[1:] if mask.dtype in (torch.bool, torch.uint8)]
    tags = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
    return inputs if tags & set(func.tags) or func.overloadpacket in _COMPARISONS else []


def _own_kernel(func: Any) -> torch.DispatchKeySet | None:
    """Selects the code that an operator has for a GPU, or for every device."""
    keys = torch._C.DispatchKey
    for key in (keys.CUDA, keys.CompositeExplicitAutograd):
        if func.namespace not in ("prim", "prims", "profiler") and func.has_kernel_for_dispatch_key(
            key
        ):
            return torch._C.DispatchKeySet(keys.CUDA)
    return None


def _is_whole(tensor: torch.Tensor) -> bool:
    size = tensor.numel() * tensor.element_size()
    return tensor.is_contiguous() and size == tensor.untyped_storage().nbytes()


def _are_alike(tensors: Sequence[torch.Tensor]) -> bool:
    return len(tensors) == 2 and tensors[0].shape == tensors[1].shape


def _is_large_result(result: object) -> bool:
    return isinstance(result, torch.Tensor) and _is_large(result.numel(), result.dtype)


def _mutated(func: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Iterator[object]:
    for position, parameter in enumerate(func._schema.arguments if func._schema.is_mutable else ()):
        if parameter.alias_info and parameter.alias_info.is_write:
            yield args[position] if position < len(args) else kwargs.get(parameter.name)


def _is_heavy(inputs: list[torch.Tensor], args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    if inputs:
        return any(map(_is_large_result, inputs)) and not any(it.is_meta for it in inputs)
    dtype = kwargs.get("dtype") or torch.get_default_dtype()
    shapes = (arg for arg in args if isinstance(arg, (list, tuple)))
    is_real = kwargs.get("device") != torch.device("meta")
    return is_real and any(_is_large(math.prod(shape), dtype) for shape in shapes)


def _skip(func: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """A result of the right shape. `None` if only running the operation tells the shape."""
    if func._schema.is_mutable:
        return args[0] if func._schema.name.endswith("_") and func._schema.returns else None

    def without_data(tensor: torch.Tensor) -> torch.Tensor:
        return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")

    def with_data(meta: torch.Tensor) -> torch.Tensor:
        tensor = torch.empty_strided(meta.shape, meta.stride(), dtype=meta.dtype, device="cpu")
        _fill_storage(tensor, 0)
        return tensor

    args, options = tree_map_only(torch.Tensor, without_data, (args, dict(kwargs)))
    if "device" in options:
        options["device"] = torch.device("meta")
    try:
        return tree_map_only(torch.Tensor, with_data, func(*args, **options))
    except (NotImplementedError, RuntimeError):
        return None
