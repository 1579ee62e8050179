"""Makes the program of a seed: one that is right by construction, with up to two mutations."""

import copy
import random
from collections.abc import Callable, Iterator

from . import atomic_families, barrier_families, transfer_families, warp_families
from . import steps as do
from .choices import Choices
from .execution import Array, Launch, Scope
from .program import Program, Statement


def free(c: Choices) -> Program:
    """Any sequence of a few accesses and ways to order them, which nothing makes right."""
    threads = c.among(2, 2, 4)
    uses = c.among("warp", "warp", "copies", "bulk", "mbarrier", "atomics", "cluster")
    data = c.among("s", "g") if uses in ("warp", "atomics", "cluster") else "s"
    launch = Launch(threads, 2, 2) if uses == "cluster" else Launch(threads)
    arrays = barrier_families.arrays(16) | {"flags": Array(2, is_shared=False, initial=0)}

    def some() -> str:
        return c.among("t == 0", "t == 1", "t < 2", "t % 2 == 1", "n > 1", "i == 0", "t == n")

    def place() -> str:
        base = f"b * {threads} + " if data == "g" else ""
        return f"{data}[{base}{c.among('t', 't', 't ^ 1', f'(t + i) % {threads}')}]"

    def ordering() -> list[Statement]:
        number, sender = c.among(0, 1), some()
        full, flag = f"full[{number}]", f"flags[{number}]"
        match uses:
            case "warp":
                pairs = do.sync_warp("3u << (t & 2)")
                options = [[do.sync_warp()], [pairs], [do.when("t < 2", do.sync_warp("3u"))]]
                # Those who miss this one meet the others at their next.
                options.append([do.when(sender, do.sync_warp())])
                options.append([do.when(sender, do.sync_warp(), otherwise=[do.sync_warp()])])
            case "copies":
                fetch, commit = do.copy(place(), "in[t]"), do.commit_copies()
                options = [[fetch, commit], [fetch, commit, do.wait_copies(number)]]
                options += [[commit, do.wait_copies(number)], [do.wait_all_copies()]]
            case "bulk":
                target = c.among("g[t]", "g[i * 4 + t]")
                send = [do.bulk_store(target, place(), 1), do.commit_bulk()]
                wait = do.wait_bulk(c.among(0, 0, 1), c.flip())
                options = [[do.proxy_fence()], [*send, wait], [do.proxy_fence(), *send], [wait]]
            case "mbarrier":
                wait = do.wait(full, c.among("0", "i % 2", "i % 2", "1"))
                options = [[do.arrive(full), wait], [do.arrive(full), do.when(sender, wait)]]
                options += [[do.arrive(full)], [do.arrive(full), do.read(place()), wait]]
            case "atomics":
                atomics = do.Atomics("classic", Scope.GRID)
                post = [atomics.fence(), atomics.access(c.among("add", "exch"), flag, 1)]
                again = f"x < {c.among(1, threads)}"
                take = [atomics.spin("load", flag, 0, again), atomics.fence()]
                options = [[*post, *take], [do.when(sender, *post, otherwise=take)], post]
            case _:
                remote = c.among(do.read, do.write)(place(), "b ^ 1" if data == "s" else None)
                options = [[do.sync_cluster()], [do.sync_cluster(), remote]]
                options.append([do.cluster_arrive(), remote, do.cluster_wait()])
        return c.among([do.sync_block()], *options)

    def sequence(length: int) -> list[Statement]:
        body: list[Statement] = []
        for _ in range(length):
            access = c.among(do.read, do.write)(place())
            body += [c.among(access, access, do.when(some(), access)), *ordering()]
        return body

    body = [*sequence(c.among(0, 1)), do.loop(c.among("n", "1"), *sequence(c.among(1, 2, 3)))]
    body += sequence(c.among(0, 1))
    if uses == "mbarrier":
        set_up = do.loop(2, do.init("full[j]", threads), counter="j")
        body = [do.when("t == 0", set_up), do.sync_block(), *body]
    if uses == "cluster":
        body = [do.sync_cluster(), *body, do.sync_cluster()]
    return Program(launch, body, arrays, range(4), "int4" if uses == "bulk" else "int")


# With how often each is drawn. Those with large launches cost the oracle most.
FAMILIES: dict[Callable[[Choices], Program], int] = {
    warp_families.masks: 3,
    warp_families.shuffles: 3,
    warp_families.fragments: 1,
    atomic_families.flags: 3,
    atomic_families.locks: 2,
    atomic_families.tickets: 2,
    transfer_families.stages: 3,
    transfer_families.stores: 2,
    transfer_families.matrices: 1,
    barrier_families.named: 2,
    barrier_families.rings: 5,
    barrier_families.prefetch: 2,
    barrier_families.multicast: 1,
    barrier_families.lifetimes: 1,
    barrier_families.objects: 2,
    barrier_families.pipelines: 1,
    barrier_families.clusters: 3,
    free: 4,
}


def gaps(body: list[Statement]) -> Iterator[tuple[list[Statement], int]]:
    """Each place where a statement could go, in the order of the text."""
    for index, statement in enumerate(body):
        yield body, index
        for part in statement.parts().values():
            yield from gaps(part)
    yield body, len(body)


def tidied(body: list[Statement]) -> list[Statement]:
    """A copy with no empty steps, in which no statement occurs twice."""
    copies = [copy.copy(statement) for statement in body if statement is not do.NOTHING]
    for statement in copies:
        statement.body = tidied(statement.body)
        statement.otherwise = tidied(statement.otherwise)
    return copies


def mutate(program: Program, rng: random.Random) -> None:
    """Drops, moves, repeats or narrows one step."""
    steps = [
        (position, body, index)
        for position, (body, index) in enumerate(gaps(program.body))
        if index < len(body) and not body[index].is_fixed and not body[index].parts()
    ]
    if not steps:
        return
    position, body, index = rng.choice(steps)
    way = rng.choice(
        ["drop", "drop", "move", "move", "move", "repeat", "repeat", "narrow", "narrow"]
    )
    if way == "narrow" or (way == "repeat" and rng.random() < 0.5):
        conditions = ["t == 0", "t != 0", "t % 2 == 0", "i > 0", "i != 2", "i + 1 < n", "n != 2"]
        conditions += ["b == 0"] * (program.launch.blocks > 1)
        conditions += ["t < 32", "t >= 32"] * (program.launch.threads > 32)
        if way == "repeat":
            body.insert(index, copy.copy(body[index]))
        body[index] = do.when(rng.choice(conditions), body[index])
        return
    step = body[index] if way == "repeat" else body.pop(index)
    if way != "drop":
        places = list(gaps(program.body))
        near = [position + distance for distance in (-3, -2, -1, -1, 1, 1, 2, 3)]
        body, index = places[min(max(rng.choice(near), 0), len(places) - 1)]
        # The first statement may declare what the step uses.
        is_first = body is program.body and index == 0 and body and body[0].is_fixed
        body.insert(1 if is_first else index, step)


def generate(seed: int) -> Program:
    rng = random.Random(seed)
    [family] = rng.choices(list(FAMILIES), list(FAMILIES.values()))
    [mutations] = rng.choices([0, 1, 2], [1, 0, 0] if family is free else [2, 5, 3])
    trial = Choices(f"choices {seed}")
    family(trial)
    slips = min(trial.chances, sum(rng.random() < 0.5 for _ in range(mutations)))
    program = family(Choices(f"choices {seed}", rng.sample(range(trial.chances), slips)))
    program.body = tidied(program.body)
    for _ in range(mutations - slips):
        mutate(program, rng)
    program.family, program.mutations = family.__name__, mutations
    program.counter_type = rng.choice(["int", "unsigned"])
    return program
