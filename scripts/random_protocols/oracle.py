"""Says whether a program is `safe` or `faulty`, or that the rules leave it `doubtful`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .execution import Blocking, Execution, Fault, Launch, Undefined
from .program import Program
from .threads import Block, Cluster, Thread

# Takes the thread, its number, its block's number and the kernel's input.
Model = Callable[[Thread, int, int, int], Blocking[None]]


@dataclass(frozen=True)
class Truth:
    kind: str
    reason: str = ""

    def __str__(self) -> str:
        return f"{self.kind} ({self.reason})" if self.reason else self.kind


def judge(program: Program) -> Truth:
    """A program is safe by the strict reading of the rules, and faulty by the lenient one."""
    names: dict[str, Any] = {}
    exec(program.model(), names)  # noqa: S102 (the generator wrote it)
    launch = program.launch
    schedules = 60 if launch.threads * launch.blocks <= 16 else 12
    doubt = None
    for n in program.inputs:
        schedule = 0
        while schedule < schedules:
            execution = Execution(program.arrays, schedule + schedules * n, doubt is not None)
            try:
                execute(execution, names["kernel"], launch, n)
            except Fault as fault:
                if execution.lenient:
                    return Truth("faulty", f"{fault}, with n = {n}")
                doubt = f"{fault}, by the strict reading alone"
                continue
            except Undefined as undefined:
                execution.doubt = str(undefined)
            doubt = doubt or execution.doubt
            if not execution.has_choices:
                break
            schedule += 1
    return Truth("doubtful", doubt) if doubt else Truth("safe")


def execute(execution: Execution, model: Model, launch: Launch, n: int) -> None:
    def life(thread: Thread) -> Blocking[None]:
        yield from model(thread, thread.number, thread.block.number, n)
        thread.leave()

    threads = []
    blocks = []
    for first in range(0, launch.blocks, launch.cluster):
        cluster = Cluster(execution, launch, first)
        blocks += cluster.blocks
        for rank in range(launch.cluster):
            threads += [Thread(execution, cluster, rank, t) for t in range(launch.threads)]
    # Neighbours often run together, so that a whole warp or block can fall behind.
    spread = execution.random.choice([0.01, 1])
    for thread in threads:
        if thread.lane == 0:
            shared = execution.random.random() * (1 - spread)
        execution.start(life(thread), shared + execution.random.random() * spread)
    execution.run()
    if any(block.live for block in blocks):
        judge_hang(threads, blocks)
    for block in blocks:
        judge_end(execution, block)


def judge_hang(threads: list[Thread], blocks: list[Block]) -> None:
    """To spin for ever is no fault, but to wait at a barrier for ever is."""
    spinning = sum(thread.is_spinning for thread in threads)
    if spinning == sum(block.live for block in blocks):
        return
    if spinning:
        raise Undefined("a barrier waits while a thread spins for ever")
    for block in blocks:
        waiting = [len(barrier.phase.waiters) for barrier in block.named.values()]
        if 0 < block.live < block.size and block.live in waiting:
            raise Undefined("a named barrier waits only for threads that have returned")
    raise Fault("a wait never ends")


def judge_end(execution: Execution, block: Block) -> None:
    if not block.live and block.visits & block.known_at_end != block.visits:
        raise Fault("a block's memory is used when it may have ended")
    if any(barrier.phase.values for barrier in block.named.values()):
        execution.irregular("a named barrier is left with arrivals")
    if any(barrier.bytes for barrier in block.barriers.values()):
        execution.irregular("an mbarrier is left with bytes")
    for number, warp in enumerate(block.warps):
        if warp.multiplications != block.warps[number // 4 * 4].multiplications:
            execution.doubt = "part of a warpgroup runs a wgmma"
