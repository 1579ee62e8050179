"""Makes torch act as if it had one H100, while every tensor stays in main memory."""

from __future__ import annotations

import contextlib
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import torch
import torch.utils._device
from torch.overrides import TorchFunctionMode

from .garbage import Garbage, note_read, notes_on, tensors_in

PROPERTIES = SimpleNamespace(
    name="NVIDIA H100 80GB HBM3",
    major=9,
    minor=0,
    multi_processor_count=132,
    max_threads_per_multi_processor=2048,
    regs_per_multiprocessor=65536,
    shared_memory_per_block=49152,
    shared_memory_per_block_optin=232448,
    shared_memory_per_multiprocessor=233472,
    L2_cache_size=50 << 20,
    total_memory=80 << 30,
    warp_size=32,
)

_GPU, _CPU = torch.device("cuda", 0), torch.device("cpu")
_Tensor: Any = torch.Tensor
# What a tensor on the GPU answers.
_ANSWERS = {
    _Tensor.device.__get__: _GPU,
    _Tensor.is_cuda.__get__: True,
    _Tensor.is_cpu.__get__: False,
    _Tensor.get_device: 0,
    _Tensor.record_stream: None,
}
_MOVES = {_Tensor.to, _Tensor.type_as, _Tensor.cuda, _Tensor.cpu}
_READS = {
    _Tensor.tolist,
    _Tensor.numpy,
    _Tensor.__array__,
    _Tensor.__dlpack__,
    _Tensor.__reduce_ex__,
}
# These read the tensors in a list where no mode sees it.
_CONSTRUCTORS = {torch.tensor, torch.as_tensor, torch.asarray, _Tensor.new_tensor}


def _names_gpu(device: Any) -> bool:
    return isinstance(device, int) or torch.device(device).type == "cuda"


def _is_on_host(tensor: torch.Tensor) -> bool:
    """In doubt a tensor is on the GPU. Moving it there then copies nothing, and hides no alias."""
    return tensor.is_meta or "racefree_on_host" in notes_on(tensor)


class _Devices(TorchFunctionMode):
    """Replaces the GPU by the CPU in each call, and remembers which was meant."""

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        options = dict(kwargs or {})
        if func in _ANSWERS and not _is_on_host(args[0]):
            return _ANSWERS[func]
        if func in _MOVES:
            return _move(func, args[0], args[1:], options)
        if func is _Tensor.pin_memory:
            return args[0]
        if func in _READS:
            note_read(args[0])
        if func in _CONSTRUCTORS:
            lists = (it for it in [*args, *options.values()] if isinstance(it, (list, tuple)))
            for element in tensors_in(lists):
                note_read(element)
        if isinstance(func, (torch._ops.OpOverload, torch._ops.OpOverloadPacket)):
            # Leaves this mode in force inside an operator of the user's.
            with _Devices(), torch._C.DisableTorchFunction():
                return func(*args, **options)

        options.pop("pin_memory", None)
        device = options.get("device")
        if device is None and func in torch.utils._device._device_constructors():
            device = torch.utils._device.CURRENT_DEVICE
        if device is not None and _names_gpu(device) and func is not torch.device:
            options["device"] = _CPU
        result = func(*args, **options)
        if func in (torch.as_tensor, torch.asarray) and device is not None and args:
            was_on_gpu = isinstance(args[0], torch.Tensor) and not _is_on_host(args[0])
            result = result if was_on_gpu == _names_gpu(device) else result.clone()
        if isinstance(result, torch.Tensor):
            inputs = list(tensors_in([*args, *options.values()]))
            is_for_host = (
                all(map(_is_on_host, inputs)) if device is None else not _names_gpu(device)
            )
            if is_for_host:
                _put_on_host(result, inputs)
        return result


def _put_on_host(result: torch.Tensor, inputs: Sequence[torch.Tensor]) -> None:
    """A view stays where its storage is."""
    if result.layout == torch.strided and all(
        notes_on(it) is not notes_on(result) for it in inputs
    ):
        notes_on(result)["racefree_on_host"] = True


def _move(func: object, tensor: torch.Tensor, args: Sequence[Any], options: dict[str, Any]) -> Any:
    if func in (_Tensor.cuda, _Tensor.cpu):
        args, options = [_GPU if func is _Tensor.cuda else _CPU], {}
    if args and isinstance(args[0], torch.Tensor):
        args = [args[0].device if _is_on_host(args[0]) else _GPU, args[0].dtype, *args[1:]]
    if args and isinstance(args[0], (str, int, torch.device)):
        options.update(zip(("device", "dtype", "non_blocking", "copy"), args))
        args = []
    device = options.get("device")
    is_for_host = _is_on_host(tensor) if device is None else not _names_gpu(device)
    if device is not None and not is_for_host:
        options["device"] = _CPU
    if is_for_host != _is_on_host(tensor):
        options["copy"] = True
    result = tensor.to(*args, **options)
    if is_for_host:
        _put_on_host(result, [tensor])
    return result


class _Idle(contextlib.nullcontext[None]):
    """A stream, an event, a graph or a choice of device. There is never anything to wait for."""

    cuda_stream = 0
    device = _GPU

    def __init__(self, *args: object, **kwargs: object) -> None:
        super().__init__()

    def _wait(self, *args: object) -> None:
        pass

    synchronize = record = wait = wait_event = wait_stream = _wait
    capture_begin = capture_end = replay = reset = pool = _wait

    def elapsed_time(self, end: object) -> float:
        return 1.0


def _returning(value: object) -> Callable[..., object]:
    return lambda *args, **kwargs: value


class _Generator(torch.Generator):
    def __new__(cls, device: object = None) -> Any:
        return torch._C.Generator()


def install() -> None:
    answers = {
        "is_available": True,
        "is_initialized": True,
        "is_bf16_supported": True,
        "is_current_stream_capturing": False,
        "device_count": 1,
        "current_device": 0,
        "get_device_properties": PROPERTIES,
        "get_device_name": PROPERTIES.name,
        "get_device_capability": (PROPERTIES.major, PROPERTIES.minor),
        "mem_get_info": (PROPERTIES.total_memory, PROPERTIES.total_memory),
        "get_rng_state": torch.zeros(16, dtype=torch.uint8),
        **dict.fromkeys(["current_stream", "default_stream"], _Idle()),
        **dict.fromkeys(["memory_allocated", "max_memory_allocated", "memory_reserved"], 0),
        **dict.fromkeys(["init", "synchronize", "set_device", "set_stream", "empty_cache"]),
        **dict.fromkeys(["manual_seed", "manual_seed_all", "set_rng_state"]),
        **dict.fromkeys(["reset_peak_memory_stats", "reset_max_memory_allocated"]),
    }
    for name, answer in answers.items():
        setattr(torch.cuda, name, _returning(answer))
    for name in (
        "device",
        "device_of",
        "_DeviceGuard",
        "stream",
        "Stream",
        "Event",
        "graph",
        "CUDAGraph",
    ):
        setattr(torch.cuda, name, _Idle)
    vars(torch)["Generator"] = _Generator
    # The code that `torch.compile` writes calls these two.
    vars(torch._C)["_cuda_getCurrentRawStream"] = _returning(0)
    vars(torch._C._dynamo.guards)["_empty_strided_cuda"] = lambda size, stride, dtype: (
        torch.empty_strided(size, stride, dtype=dtype, device=_GPU)
    )
    # A build of torch for the CPU alone has none.
    torch.version.cuda = torch.version.cuda or "12.4"
    warnings.filterwarnings("ignore", "CUDA initialization")

    # A mode is suspended while it handles a call, and so for the whole of `backward()`.
    node: Any = torch.autograd.function.BackwardCFunction
    for name in {"apply", "apply_boxed"} & set(vars(node)):
        setattr(node, name, _with_devices(getattr(node, name)))
    _enter_modes()

    # Each thread has modes of its own.
    thread: Any = threading.Thread
    bootstrap, from_numpy = thread._bootstrap_inner, torch.from_numpy

    def start_with_modes(self: threading.Thread) -> None:
        _enter_modes()
        bootstrap(self)

    def share_on_host(array: Any) -> torch.Tensor:
        tensor = from_numpy(array)
        _put_on_host(tensor, [])
        return tensor

    thread._bootstrap_inner, vars(torch)["from_numpy"] = start_with_modes, share_on_host


def _enter_modes() -> None:
    _Devices().__enter__()  # type: ignore[no-untyped-call]
    Garbage().__enter__()  # type: ignore[no-untyped-call]


def _with_devices(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: object) -> Any:
        with _Devices():
            return function(*args)

    return call
