# Tensor descriptors, block pointers, and what is not read.
import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def described(out):  # verified
    out.store([tl.program_id(0) * 16, 16], tl.zeros([16, 16], tl.float32))


@triton.jit
def described_overlap(out):  # defect
    out.store([tl.program_id(0) * 8, 16], tl.zeros([16, 16], tl.float32))  # here


@triton.jit
def described_in_kernel(out, width):  # verified
    tiles = tl.make_tensor_descriptor(out, [64, width], [40, 1], [16, 64])
    tiles.store([tl.program_id(0) * 16, 0], tl.zeros([16, 64], tl.float32))


@triton.jit
def described_too_wide(out, width):  # defect
    tiles = tl.make_tensor_descriptor(out, [64, width + 4], [40, 1], [16, 64])
    tiles.store([tl.program_id(0) * 16, 0], tl.zeros([16, 64], tl.float32))  # here


@triton.jit
def block_pointer(out, width):  # verified, before Triton 3.9
    top = tl.program_id(0) * 16
    tile = tl.make_block_ptr(out, (64, width), (40, 1), (top, 0), (16, 16), (1, 0))
    for _ in range(3):
        tl.store(tile, tl.zeros([16, 16], tl.float32), boundary_check=(1,))
        tile = tl.advance(tile, (0, 16))


@triton.jit
def unchecked_block_pointer(out, width):  # defect, before Triton 3.9
    top = tl.program_id(0) * 16
    tile = tl.make_block_ptr(out, (64, width), (40, 1), (top, 0), (16, 16), (1, 0))
    for _ in range(3):
        tl.store(tile, tl.zeros([16, 16], tl.float32), boundary_check=(0,))  # here
        tile = tl.advance(tile, (0, 16))


@triton.jit
def pure_assembly(out, width):  # verified
    at = tl.program_id(0) * 16 + tl.arange(0, 16)
    bits = tl.inline_asm_elementwise("not.b32 $0, $1;", "=r,r", [at], tl.int32, True, 1)
    tl.store(out + at, bits)


@triton.jit
def assembly_that_stores(out, width):  # unknown: tt.elementwise_inline_asm
    tl.inline_asm_elementwise("st.global.b32 [$1], $2;", "=r,l,r", [out, width], tl.int32, False, 1)


@triton.jit
def pointer_from_a_table(table):  # unknown: tt.int_to_ptr
    tl.store(tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32)), 1.0)


def matrix():
    return torch.zeros(64, 40, device="cuda")


for kernel in (described, described_overlap):
    kernel[(4,)](TensorDescriptor.from_tensor(matrix(), [16, 16]))
for kernel in (described_in_kernel, described_too_wide, pure_assembly, assembly_that_stores):
    kernel[(4,)](matrix(), 40)
if tuple(map(int, triton.__version__.split(".")[:2])) < (3, 9):
    for kernel in (block_pointer, unchecked_block_pointer):
        kernel[(4,)](matrix(), 40)
pointer_from_a_table[(2,)](torch.tensor([matrix().data_ptr()] * 2, device="cuda"))
