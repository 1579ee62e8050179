# Addresses that depend on the contents of tensors.
import torch
import triton
import triton.language as tl


@triton.jit
def scatter(index, out):
    at = tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.store(out + tl.load(index + at), 1.0)  # here


@triton.jit
def permutation(index, out):  # verified
    scatter(index, out)


@triton.jit
def almost_a_permutation(index, out):  # defect
    scatter(index, out)


@triton.jit
def write_indices(index):  # verified
    at = tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.store(index + at, at // 2)


@triton.jit
def indices_from_a_kernel(index, out):  # unknown
    scatter(index, out)


@triton.jit
def indices_computed_from_a_kernel(index, out):  # unknown
    scatter(index, out)


@triton.jit
def uninitialised_indices(index, out):  # unknown
    scatter(index, out)


@triton.jit
def fill_segment(ends, out):
    start, end = tl.load(ends + tl.program_id(0)), tl.load(ends + tl.program_id(0) + 1)
    for first in range(start, end, 32):
        at = first + tl.arange(0, 32)
        tl.store(out + at, 1.0, mask=at < end)  # here


@triton.jit
def segments(ends, out):  # verified
    fill_segment(ends, out)


@triton.jit
def unsorted_segments(ends, out):  # defect
    fill_segment(ends, out)


@triton.jit
def address_from_floats(x, out):  # unknown
    tl.store(out + tl.load(x + tl.program_id(0)).to(tl.int32), 1.0)


@triton.jit
def size_from_a_kernel(out, width):  # unknown
    tl.store(out + tl.program_id(0) * width + tl.arange(0, 32), 1.0)


@triton.jit
def clear_both(first, second, steps):  # verified
    target = first
    for _ in range(steps):
        tl.store(target + tl.arange(0, 512), 0)
        target = second


@triton.jit
def indices_cleared_in_a_loop(index, out):  # unknown
    scatter(index, out)


@triton.jit
def indices_added_to_junk(index, out):  # unknown
    scatter(index, out)


@triton.jit
def indices_copied_in_parts(index, out):  # verified
    scatter(index, out)


@triton.jit
def harmless_size_from_a_kernel(out, width):  # unknown: a real run may make
    tl.store(out + tl.program_id(0) * width + tl.arange(0, 2), 1.0)


def floats():
    return torch.zeros(1024, device="cuda")


order = torch.randperm(512, device="cuda")
permutation[(4,)](order, floats())
order[300] = order[7]
almost_a_permutation[(4,)](order, floats())

order = torch.arange(512, device="cuda")
write_indices[(4,)](order)
indices_from_a_kernel[(4,)](order, floats())
indices_computed_from_a_kernel[(4,)](order.flip(0) + 1, floats())
uninitialised_indices[(4,)](torch.empty_like(order), floats())

cleared = torch.arange(512, device="cuda")
indices_added_to_junk[(4,)](torch.empty_like(cleared) + cleared, floats())
parts = torch.empty_like(cleared)
parts[:100], parts[100:] = cleared[412:], cleared[:412]
indices_copied_in_parts[(4,)](parts, floats())
clear_both[(1,)](torch.empty_like(cleared), cleared, 2)
indices_cleared_in_a_loop[(4,)](cleared, floats())

segments[(3,)](torch.tensor([0, 15, 100, 300], device="cuda"), floats())
unsorted_segments[(3,)](torch.tensor([0, 100, 15, 300], device="cuda"), floats())
address_from_floats[(4,)](floats(), floats())
size_from_a_kernel[(4,)](floats(), order[2].item())
harmless_size_from_a_kernel[(4,)](floats(), order[2].item())
