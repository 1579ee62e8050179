# Locks, flags and tickets.
import torch
import triton
import triton.language as tl


@triton.jit
def locked(lock, total):  # verified
    row = total + tl.arange(0, 128)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(row, tl.load(row) + 1.0)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


@triton.jit
def locked_with_no_order(lock, total):  # defect
    row = total + tl.arange(0, 128)
    while tl.atomic_cas(lock, 0, 1, sem="relaxed") == 1:
        pass
    tl.store(row, tl.load(row) + 1.0)  # here
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0, sem="relaxed")


@triton.jit
def unlocked_early(lock, total):  # unknown, or before Triton 3.9 defect
    row = total + tl.arange(0, 128)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(row, tl.load(row) + 1.0)  # here
    tl.atomic_xchg(lock, 0)


@triton.jit
def locks_of_their_own(lock, total):  # defect
    row = total + tl.arange(0, 128)
    while tl.atomic_cas(lock + tl.program_id(0), 0, 1) == 1:
        pass
    tl.store(row, tl.load(row) + 1.0)  # here
    tl.debug_barrier()
    tl.atomic_xchg(lock + tl.program_id(0), 0)


@triton.jit
def handed_over(flag, data):  # verified
    at = tl.arange(0, 128)
    if tl.program_id(0) == 0:
        tl.store(data + at, 1.0)
        tl.debug_barrier()
        tl.atomic_xchg(flag, 1)
    else:
        while tl.atomic_add(flag, 0) == 0:
            pass
        tl.store(data + 128 * tl.program_id(0) + at, tl.load(data + at))


@triton.jit
def handed_over_too_soon(flag, data):  # defect
    at = tl.arange(0, 128)
    if tl.program_id(0) == 0:
        tl.atomic_xchg(flag, 1)
        tl.debug_barrier()
        tl.store(data + at, 1.0)  # here
    else:
        while tl.atomic_add(flag, 0) == 0:
            pass
        tl.store(data + 128 * tl.program_id(0) + at, tl.load(data + at))  # here


@triton.jit
def tickets(counter, out):  # verified
    tl.store(out + tl.atomic_add(counter, 32) + tl.arange(0, 32), 1.0)


@triton.jit
def short_tickets(counter, out):  # defect
    tl.store(out + tl.atomic_add(counter, 31) + tl.arange(0, 32), 1.0)  # here


@triton.jit
def tickets_for_elements(counter, out):  # verified
    tl.store(out + tl.atomic_add(counter + tl.zeros([32], tl.int32), 1), 1.0)


@triton.jit
def tickets_from_two_counters(counter, out):  # defect
    tl.store(out + tl.atomic_add(counter + tl.arange(0, 32) % 2, 1), 1.0)  # here


@triton.jit
def last_adds_up(counter, parts):  # verified
    at = tl.arange(0, 4)
    tl.store(parts + tl.program_id(0), 1.0)
    tl.debug_barrier()
    if tl.atomic_add(counter, 1) == tl.num_programs(0) - 1:
        tl.store(parts + 4, tl.sum(tl.load(parts + at)))


@triton.jit
def second_adds_up(counter, parts):  # defect
    at = tl.arange(0, 4)
    tl.store(parts + tl.program_id(0), 1.0)  # here
    tl.debug_barrier()
    if tl.atomic_add(counter, 1) == 1:
        tl.store(parts + 4, tl.sum(tl.load(parts + at)))  # here


@triton.jit
def polled(flag, data):  # verified, from Triton 3.9
    if tl.program_id(0) == 0:
        tl.store(data, 1.0)
        tl.atomic_store(flag, 1)
    else:
        tl.atomic_poll(flag, 1)
        tl.store(data + tl.program_id(0), tl.load(data))


@triton.jit
def polled_for_the_first_value(flag, data):  # defect, from Triton 3.9
    if tl.program_id(0) == 0:
        tl.store(data, 1.0)  # here
        tl.atomic_store(flag, 1)
    else:
        tl.atomic_poll(flag, 0)
        tl.store(data + tl.program_id(0), tl.load(data))  # here


for kernel in (
    *((polled, polled_for_the_first_value) if hasattr(tl, "atomic_poll") else ()),
    *(locked, locked_with_no_order, unlocked_early, locks_of_their_own),
    *(handed_over, handed_over_too_soon, last_adds_up, second_adds_up),
    *(tickets, short_tickets, tickets_for_elements, tickets_from_two_counters),
):
    counters = torch.zeros(4, dtype=torch.int32, device="cuda")
    kernel[(4,)](counters, torch.zeros(1024, device="cuda"))
