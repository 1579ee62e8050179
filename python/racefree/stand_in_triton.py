"""Gives Triton a driver with no GPU, and a compiler whose kernels record their launches.

Triton's own code still binds and specialises the arguments, runs the heuristics and works out the
grid. Only the last two steps are ours: `compile` stops at Triton's IR, and `run` writes a record.
"""

from __future__ import annotations

import contextlib
import inspect
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import torch
import triton
import triton.testing
from triton.backends.compiler import GPUTarget
from triton.runtime.autotuner import Autotuner

from . import garbage, ttir
from .arguments import Arguments
from .recording import Recording
from .stand_in_cuda import PROPERTIES

_TARGET = GPUTarget("cuda", 10 * PROPERTIES.major + PROPERTIES.minor, PROPERTIES.warp_size)


def _run_once(function: Callable[[], object], *args: object, **options: Any) -> object:
    """Stands for a benchmark."""
    function()
    return [1.0] * len(options["quantiles"]) if options.get("quantiles") else 1.0


class _Driver:
    utils = SimpleNamespace(
        get_device_properties=lambda device: {
            "max_shared_mem": PROPERTIES.shared_memory_per_block_optin,
            "max_num_regs": PROPERTIES.regs_per_multiprocessor,
            "multiprocessor_count": PROPERTIES.multi_processor_count,
            "warpSize": PROPERTIES.warp_size,
            "sm_clock_rate": 1_980_000,
            "mem_clock_rate": 2_619_000,
            "mem_bus_width": 5120,
        }
    )

    def get_current_target(self) -> object:
        return _TARGET

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_active_torch_device(self) -> torch.device:
        return torch.device("cuda", 0)

    def get_device_interface(self) -> object:
        return torch.cuda

    def get_benchmarker(self) -> object:
        return _run_once


@dataclass
class _Code:
    """A kernel that is compiled for one set of constants."""

    module: ttir.Module
    record: str


class _Recorder:
    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        # The configurations of an autotuner all start from the same tensors.
        self.is_tuning = False
        self._compiled: dict[object, list[_Code]] = {}

    def compile(self, source: Any, target: Any = None, options: Any = None, **_: object) -> _Kernel:
        backend = triton.compiler.make_backend(_TARGET)
        options = backend.parse_options(dict(options or {}))
        # Most configurations differ only in options that the IR does not depend on.
        known = self._compiled.setdefault((id(source.fn), source.hash()), [])
        code = next((it for it in known if it.module.is_good_for(options)), None)
        if code is None:
            module = ttir.compile_module(source, backend, options)
            code = _Code(module, self._record_code(source, module))
            known.append(code)
        return _Kernel(self, source, options, code)

    def _record_code(self, source: Any, module: ttir.Module) -> str:
        function = source.fn.fn
        lines, first = inspect.getsourcelines(function)
        head = next((at for at, line in enumerate(lines) if line.lstrip().startswith("def ")), 0)
        place = {"file": os.path.abspath(function.__code__.co_filename), "line": first + head}
        record = {
            "name": function.__name__,
            "place": place,
            "library": os.path.dirname(triton.__file__),
            "version": [int(part) for part in triton.__version__.split(".")[:2]],
            "constants": _constants(source),
            "has_descriptors": module.has_descriptors,
            "ttir": module.text,
        }
        return self.recording.write("code", record)

    def launch(self, kernel: _Kernel, grid: Sequence[Any], values: Sequence[object]) -> None:
        sizes = [int(size) for size in grid]
        with torch._C.DisableTorchFunction():
            arguments = Arguments(kernel.src, values, kernel.code.module.parameter_types)
            record = {
                "code": kernel.code.record,
                "grid": sizes,
                "threads": kernel.metadata.num_warps * PROPERTIES.warp_size,
                "blocks": kernel.metadata.num_ctas,
                "follows_garbage": garbage.DOUBTS.has_reached_host,
                **arguments.describe(kernel.code.module.read),
            }
            self.recording.write("launch", record)
            self.recording.launches += 1
            if not self.is_tuning and min(sizes) > 0:
                garbage.DOUBTS.may_be_anywhere |= kernel.code.module.may_write_anywhere
                for tensor in arguments.tensors_at(kernel.code.module.written):
                    garbage.spoil(tensor)

    @contextlib.contextmanager
    def tuning(self) -> Iterator[None]:
        before, self.is_tuning = self.is_tuning, True
        try:
            yield
        finally:
            self.is_tuning = before


def _constants(source: Any) -> list[dict[str, object]]:
    """Those that are numbers. Triton makes a constant of any integer argument that is 1, too."""
    found: list[dict[str, object]] = []
    for key, constant in source.constants.items():
        position = source.fn.arg_names.index(key) if isinstance(key, str) else key[0]
        parameter, value = source.fn.params[position], getattr(constant, "value", constant)
        if isinstance(value, int) and not isinstance(value, bool):
            is_declared = parameter.is_constexpr
            found.append({"name": parameter.name, "value": value, "is_declared": is_declared})
    return found


class _Kernel:
    """What Triton and its users expect of a `CompiledKernel`."""

    function = packed_metadata = None
    n_regs, n_spills = 32, 0

    def __init__(self, recorder: _Recorder, source: Any, options: Any, code: _Code) -> None:
        self._recorder, self.src, self.code = recorder, source, code
        self.name, self.hash = source.name, code.record
        self.metadata = SimpleNamespace(**vars(options), name=source.name, shared=1024)
        self.asm: Mapping[str, str] = {"ttir": code.module.text}

    def _init_handles(self) -> None:
        pass

    def launch_metadata(self, *args: object) -> None:
        pass

    def run(self, *args: Any) -> None:
        # The grid is followed by a stream, a function, two kinds of metadata and two hooks.
        self._recorder.launch(self, args[:3], args[9:])

    def __getitem__(self, grid: Sequence[int]) -> Callable[..., None]:
        return lambda *args, stream=None: self._recorder.launch(self, [*grid, 1, 1][:3], args)


class _Forgetful(dict[object, object]):
    """The cache of an autotuner. It never has a winner, since on a GPU any candidate may win."""

    def __init__(self) -> None:
        super().__init__()
        self.last_key: object = None
        self.candidates: dict[object, list[object]] = {}

    def __contains__(self, key: object) -> bool:
        self.last_key = key
        return False


def install(recording: Recording) -> None:
    recorder = _Recorder(recording)
    triton.runtime.driver.set_active(_Driver())
    for module in (triton, triton.compiler, triton.compiler.compiler):
        vars(module)["compile"] = recorder.compile
    vars(triton.testing).update(do_bench=_run_once, do_bench_cudagraph=_run_once)

    tuner: Any = Autotuner
    run, bench, prune = tuner.run, tuner._bench, tuner.prune_configs

    def run_every_configuration(self: Any, *args: object, **kwargs: object) -> object:
        if not isinstance(self.cache, _Forgetful):
            self.cache = _Forgetful()
        self.cache_results, self.do_bench = False, _run_once
        return run(self, *args, **kwargs)

    def keep_earlier_candidates(self: Any, kwargs: object) -> list[object]:
        if not isinstance(self.cache, _Forgetful):
            return list(prune(self, kwargs))
        # On a GPU, the winner for earlier arguments with the same key is used unpruned.
        candidates: list[object] = self.cache.candidates.setdefault(self.cache.last_key, [])
        candidates += [it for it in prune(self, kwargs) if it not in candidates]
        return candidates.copy()

    def try_configuration(self: Any, *args: object, **kwargs: object) -> object:
        with recorder.tuning():
            return bench(self, *args, **kwargs)

    tuner.run, tuner._bench = run_every_configuration, try_configuration
    tuner.prune_configs = keep_earlier_candidates
