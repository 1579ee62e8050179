# Races between programs.
# The comment on each `def` is its verdict, and `# here` marks a confirmed fault.
import threading

import torch
import triton
import triton.language as tl


@triton.jit
def tile_offsets(n, BLOCK: tl.constexpr, STEP: tl.constexpr):
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    columns = tl.program_id(1) * STEP + tl.arange(0, BLOCK)
    return rows[:, None] * n + columns[None, :], (rows[:, None] < n) & (columns[None, :] < n)


@triton.jit
def tiles(out, n, BLOCK: tl.constexpr):  # verified
    at, inside = tile_offsets(n, BLOCK, BLOCK)
    tl.store(out + tl.trans(at), 1.0, mask=tl.trans(inside))


@triton.jit
def overlapping_tiles(out, n, BLOCK: tl.constexpr):  # defect
    at, inside = tile_offsets(n, BLOCK, BLOCK - 1)
    tl.store(out + tl.trans(at), 1.0, mask=tl.trans(inside))  # here


@triton.jit
def carried(out, n, BLOCK: tl.constexpr):  # verified
    pointers = out + tl.program_id(0) * n + tl.arange(0, BLOCK)
    for _ in range(n // BLOCK):
        tl.store(pointers, 1.0)
        pointers += BLOCK


@triton.jit
def carried_too_far(out, n, BLOCK: tl.constexpr):  # defect
    pointers = out + tl.program_id(0) * n + tl.arange(0, BLOCK)
    for _ in range(tl.cdiv(n, BLOCK)):
        tl.store(pointers, 1.0)  # here
        pointers += BLOCK


@triton.jit
def swapped(first, second, steps):  # verified
    own, other = tl.program_id(0), tl.program_id(0) + 8
    for _ in range(steps):
        tl.store(first + own, 1.0)
        tl.store(second + other, 1.0)
        own, other = other, own


@triton.jit
def swapped_onto_neighbour(first, second, steps):  # defect
    own, other = tl.program_id(0), tl.program_id(0) + 1
    for _ in range(steps):
        tl.store(first + own, 1.0)  # here
        own, other = other, own


@triton.jit
def chosen_tensor(first, second):  # verified
    target = first
    if tl.program_id(0) % 2 == 1:
        target = second
    tl.store(target + tl.program_id(0) // 2, 1.0)


@triton.jit
def wrongly_chosen_tensor(first, second):  # defect
    target = first
    if tl.program_id(0) % 4 == 1:
        target = second
    tl.store(target + tl.program_id(0) // 2, 1.0)  # here


@triton.jit(noinline=True)
def store_unless(out, at, limit):
    if at >= limit:
        return
    tl.store(out + at % 4, 1.0)  # here


@triton.jit
def early_return(out):  # verified
    store_unless(out, tl.program_id(0), 4)


@triton.jit
def late_return(out):  # defect
    store_unless(out, tl.program_id(0), 5)


@triton.jit
def narrow_offsets(out):  # verified
    tl.store(out + (tl.program_id(0) * 16).to(tl.int8), 1.0)


@triton.jit
def wrapped_offsets(out):  # defect
    tl.store(out + tl.program_id(0) * (1 << 30) * 4, 1.0)  # here


@triton.jit
def halves(source, target):  # verified
    at = tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.store(target + at, tl.load(source + at))


@triton.jit
def overlapping_views(source, target):  # defect
    at = tl.program_id(0) * 128 + tl.arange(0, 128)
    values = tl.load(source + at)  # here
    tl.store(target + at, values)  # here


@triton.jit
def wider_elements(out):  # verified
    tl.store((out + 2 * tl.program_id(0)).to(tl.pointer_type(tl.int64)), 1)
    tl.store(out + 64 + tl.program_id(0), 1.0)


@triton.jit
def wider_elements_overlap(out):  # defect
    tl.store((out + 2 * tl.program_id(0)).to(tl.pointer_type(tl.int64)), 1)  # here
    tl.store(out + 15 + tl.program_id(0), 1.0)  # here


@triton.jit
def atomic_sums(out):  # verified
    tl.atomic_add(out + tl.arange(0, 64), 1.0, sem="relaxed")


@triton.jit
def atomic_sums_of_one_program(out):  # defect
    tl.atomic_add(out + tl.arange(0, 64), 1.0, sem="relaxed", scope="cta")  # here


@triton.heuristics({"IS_EVEN": lambda arguments: arguments["n"] % arguments["BLOCK"] == 0})
@triton.jit
def heuristic(out, n, BLOCK: tl.constexpr, IS_EVEN: tl.constexpr):  # verified
    at = tl.arange(0, BLOCK)
    tl.store(out + tl.program_id(0) * n + at, 1.0, mask=None if IS_EVEN else at < n)


CONFIGS = [triton.Config({"BLOCK": size}, num_warps=2) for size in (32, 64)]


@triton.autotune(CONFIGS, key=[])
@triton.jit
def tuned(out, n, BLOCK: tl.constexpr):  # verified
    tl.store(out + tl.program_id(0) * n + tl.arange(0, BLOCK), 1.0)


@triton.autotune(CONFIGS, key=[])
@triton.jit
def tuned_for_earlier_sizes(out, n, BLOCK: tl.constexpr):  # defect
    tl.store(out + tl.program_id(0) * n + tl.arange(0, BLOCK), 1.0)  # here


@triton.jit
def large_tiles_after_a_barrier(out, sums):  # defect
    tl.debug_barrier()
    at = tl.arange(0, 128)
    tl.store(out + (tl.program_id(0) * 128 + at[:, None]) * 128 + at[None, :], 1.0)
    tl.store(sums + at, 1.0)  # here


def fitting(configs, arguments, **_):
    return [config for config in configs if config.kwargs["BLOCK"] <= arguments["n"]]


@triton.autotune(CONFIGS, key=["n"], prune_configs_by={"early_config_prune": fitting})
@triton.jit
def pruned(out, n, BLOCK: tl.constexpr):  # verified
    tl.store(out + tl.program_id(0) * n + tl.arange(0, BLOCK), 1.0)


@triton.autotune(CONFIGS, key=[], prune_configs_by={"early_config_prune": fitting})
@triton.jit
def pruned_only_once(out, n, BLOCK: tl.constexpr):  # defect
    tl.store(out + tl.program_id(0) * n + tl.arange(0, BLOCK), 1.0)  # here


@triton.jit
def launched_by_a_thread(out):  # defect
    tl.store(out, 1.0)  # here


def floats():
    return torch.empty(4096, device="cuda")


for kernel in (tiles, overlapping_tiles):
    kernel[(3, 3)](floats(), 40, BLOCK=16)
for kernel in (carried, carried_too_far):
    kernel[(4,)](floats(), 300, BLOCK=128)
for kernel in (swapped, swapped_onto_neighbour):
    kernel[(8,)](floats(), floats(), 3)
for kernel in (chosen_tensor, wrongly_chosen_tensor):
    kernel[(8,)](floats(), floats())
for kernel in (early_return, late_return, narrow_offsets, wrapped_offsets):
    kernel[(8,)](floats())
for kernel in (wider_elements, wider_elements_overlap, atomic_sums, atomic_sums_of_one_program):
    kernel[(8,)](floats())
whole, on_host = floats(), torch.ones(4096)
halves[(4,)](whole[:512], whole[512:])
halves[(4,)](on_host.cuda(), on_host.cuda()[128:])
halves[(4,)](on_host.type_as(whole), on_host.type_as(whole)[128:])
halves[(4,)](*(torch.as_tensor(on_host, device="cuda")[start:] for start in (0, 128)))
overlapping_views[(4,)](whole[:512], whole.cuda()[384:])
large_tiles_after_a_barrier[(2,)](torch.empty(256, 128, device="cuda"), floats())
heuristic[(4,)](floats(), 100, BLOCK=128)
tuned[(4,)](floats(), 64)
for width in (64, 48):
    for kernel in (tuned_for_earlier_sizes, pruned, pruned_only_once):
        kernel[(4,)](floats(), width)
thread = threading.Thread(target=lambda: launched_by_a_thread[(2,)](floats()))
thread.start()
thread.join()
