# Races inside one program.
import torch
import triton
import triton.language as tl


@triton.jit
def in_place(x, N: tl.constexpr):  # verified
    row = x + tl.arange(0, N)
    values = tl.load(row)
    tl.store(row, values / tl.sum(values))


@triton.jit
def shifted_in_place(x, N: tl.constexpr):  # defect
    row = x + tl.arange(0, N)
    values = tl.load(row + 1)  # here
    tl.store(row, values)  # here


@triton.jit
def transposed_through_memory(x, out):  # verified
    i, j = tl.arange(0, 16)[:, None], tl.arange(0, 16)[None, :]
    tl.store(x + 16 * i + j, 1.0)
    tl.debug_barrier()
    tl.store(out + 16 * i + j, tl.load(x + 16 * j + i))


@triton.jit
def transposed_with_no_barrier(x, out):  # defect
    i, j = tl.arange(0, 16)[:, None], tl.arange(0, 16)[None, :]
    tl.store(x + 16 * i + j, 1.0)  # here
    tl.store(out + 16 * i + j, tl.load(x + 16 * j + i))  # here


@triton.jit
def scalar_sum(x, out):  # verified
    for i in range(4):
        tl.store(x, tl.load(x) + tl.load(out + i))


@triton.jit
def scalar_read_by_every_thread(x, out):  # defect
    tl.store(x, 2.0)  # here
    tl.store(out + tl.arange(0, 256), tl.load(x))  # here


@triton.jit
def total_into_row(x, out):  # verified
    tl.store(x + 3, tl.sum(tl.load(x + tl.arange(0, 256))))


@triton.jit
def reduction_orders_no_store(x, out):  # defect
    tl.store(x + tl.arange(0, 256), 1.0)  # here
    total = tl.sum(tl.load(out + tl.arange(0, 256)))
    tl.store(x + 3, total)  # here


@triton.jit
def row_totals_into_tile(x, out):  # unknown
    i = tl.arange(0, 16)
    tl.store(x + i, tl.sum(tl.load(x + 16 * i[:, None] + i[None, :]), 1))


@triton.jit
def pairs(x, out):  # verified
    low, high = tl.split(tl.reshape(tl.arange(0, 256), (128, 2)))
    tl.store(x + tl.join(high, low), 1.0)


@triton.jit
def equal_pairs(x, out):  # defect
    low, _ = tl.split(tl.reshape(tl.arange(0, 256), (128, 2)))
    tl.store(x + tl.join(low, low), 1.0)  # here


@triton.jit
def compacted(x, out):  # verified
    is_kept = tl.arange(0, 8) % 3 == 0
    tl.store(x + tl.cumsum(is_kept.to(tl.int32), 0), 1.0, mask=is_kept)


@triton.jit
def compacted_with_no_mask(x, out):  # defect
    is_kept = tl.arange(0, 8) % 3 == 0
    tl.store(x + tl.cumsum(is_kept.to(tl.int32), 0), 1.0)  # here


@triton.jit
def carried_block_at_a_varying_index(x, out):  # unknown
    at, before = tl.arange(0, 32), tl.zeros([32], tl.int32)
    offsets = at
    for step in range(2):
        now = tl.gather(offsets, at + step // 2, 0)
        tl.store(x + tl.where((step == 1) & (now != before), 0, at), 1.0)
        before, offsets = now, offsets + 1


def floats():
    return torch.ones(1024, device="cuda")


for size in (16, 512):
    in_place[(1,)](floats(), size)
shifted_in_place[(1,)](floats(), 512)
for kernel in (
    *(transposed_through_memory, transposed_with_no_barrier),
    *(scalar_sum, scalar_read_by_every_thread),
    *(total_into_row, reduction_orders_no_store, row_totals_into_tile),
    *(pairs, equal_pairs, compacted, compacted_with_no_mask),
    carried_block_at_a_varying_index,
):
    kernel[(1,)](floats(), floats())
