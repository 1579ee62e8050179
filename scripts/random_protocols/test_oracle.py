"""Each rule of the oracle, with a program that keeps it and one that breaks it."""

import unittest

from . import steps as do
from .barrier_families import arrays
from .execution import Array, Launch, Scope
from .generator import generate
from .oracle import judge
from .program import Program, Statement

ARRAYS = arrays(256) | {"flags": Array(1, is_shared=False, initial=0)}
PAIR, BLOCKS, CLUSTER = Launch(2), Launch(1, 2), Launch(1, 2, 2)
RELAXED = do.Atomics("ptx", Scope.GRID)


def mirror(*between: Statement) -> list[Statement]:
    return [do.write("s[t]"), *between, do.read("s[t ^ 1]")]


def hand_over(release: list[Statement], acquire: list[Statement]) -> Statement:
    return do.when("t + b == 0", do.write("g[0]"), *release, otherwise=[*acquire, do.read("g[0]")])


def set_up(count: int) -> list[Statement]:
    return [do.when("t == 0", do.init("full[0]", count), do.proxy_fence()), do.sync_block()]


class Rules(unittest.TestCase):
    def expect(self, truth: str, launch: Launch, *body: Statement) -> None:
        self.assertIn(truth, str(judge(Program(launch, list(body), ARRAYS))))

    def test_masks(self) -> None:
        self.expect("safe", PAIR, *mirror(do.sync_warp("3u")))
        self.expect("faulty (a race", PAIR, *mirror(do.sync_warp("1u << t")))
        self.expect("faulty (a race", PAIR, *mirror(do.shuffle("x", "", "3u", "t", 0)))
        self.expect("faulty (a lane", PAIR, do.sync_warp("1u"))
        self.expect("safe", PAIR, do.when("t == 0", do.sync_warp()))
        self.expect("faulty (a wait", PAIR, do.when("t == 0", do.sync_warp()), do.sync_block())
        self.expect("doubtful", PAIR, do.sync_warp("3u << t"))

    def test_values_of_warp_operations(self) -> None:
        self.expect("safe", PAIR, do.shuffle("x", "_xor", "3u", "t", 1), do.write("s[x]"))
        self.expect("faulty", PAIR, do.shuffle("x", "_up", "3u", "t", 1), do.write("s[x]"))
        self.expect("doubtful", PAIR, do.shuffle("x", "_down", "3u", "t", 1))
        for truth, vote in [("safe", "t == 0"), ("faulty", "t == 1")]:
            ballot = do.collect("x", "ballot", "3u", vote)
            self.expect(truth, PAIR, ballot, do.write("s[t * (x & 1)]"))

    def test_release_and_acquire(self) -> None:
        post = RELAXED.access("store", "flags[0]", 1)
        take = RELAXED.spin("load", "flags[0]", 0, "x == 0")
        wide, narrow = RELAXED.fence(), do.Atomics("ptx", Scope.BLOCK).fence()
        self.expect("safe", BLOCKS, hand_over([wide, post], [take, wide]))
        self.expect("faulty", BLOCKS, hand_over([post, wide], [take, wide]))
        self.expect("faulty", BLOCKS, hand_over([wide, post], [wide, take]))
        self.expect("faulty", BLOCKS, hand_over([narrow, post], [take, wide]))
        self.expect("faulty", BLOCKS, hand_over([wide, post], [take, narrow]))
        self.expect("safe", PAIR, hand_over([narrow, post], [take, narrow]))
        self.expect("safe", BLOCKS, take)

    def test_scopes_of_atomics(self) -> None:
        add = do.Atomics("ptx", Scope.CLUSTER).access("red", "flags[0]", 1)
        self.expect("safe", CLUSTER, add)
        self.expect("faulty", Launch(1, 4, 2), add)

    def test_groups_of_copies(self) -> None:
        copy, commit, own = do.copy("s[t]", "in[t]"), do.commit_copies(), do.read("s[t]")
        self.expect("safe", PAIR, copy, commit, commit, do.wait_copies(1), own)
        self.expect("faulty", PAIR, copy, commit, do.wait_copies(1), own)
        self.expect("faulty", PAIR, copy, do.wait_copies(0), do.sync_block(), own)
        theirs = do.read("s[t ^ 1]")
        self.expect("safe", PAIR, copy, do.wait_all_copies(), do.sync_block(), theirs)
        self.expect("faulty", PAIR, copy, do.sync_block(), do.wait_all_copies(), theirs)

    def test_proxies(self) -> None:
        fill, send = do.write("s[0]"), [do.bulk_store("g[0]", "s[0]", 1), do.commit_bulk()]
        one, fence, wait = Launch(1), do.proxy_fence(), do.wait_bulk(0, reads_only=True)
        self.expect("safe", one, fill, fence, *send, wait, fill)
        self.expect("faulty (a race on g", one, fill, fence, *send, wait, do.read("g[0]"))
        self.expect("faulty (no proxy", one, fence, fill, *send)
        self.expect("faulty (no proxy", one, fill, do.proxy_fence(".global"), *send)

    def test_mbarriers(self) -> None:
        arrive, wait = do.arrive("full[0]"), do.wait("full[0]", 0)
        self.expect("safe", PAIR, *set_up(2), *mirror(arrive, wait))
        self.expect("faulty (a race", PAIR, *set_up(2), *mirror(arrive, do.wait("full[0]", 1)))
        self.expect("faulty (a race", PAIR, *set_up(2), arrive, *mirror(wait))
        relaxed = do.arrive("full[0]", releases=False)
        self.expect("faulty (a race", PAIR, *set_up(2), *mirror(relaxed, wait))
        self.expect("faulty (a wait", PAIR, *set_up(3), arrive, wait)
        self.expect("faulty (a step", PAIR, *set_up(1), arrive)
        self.expect("faulty", PAIR, set_up(2)[0], arrive)
        end = do.when("t == 0", do.invalidate("full[0]"))
        self.expect("safe", PAIR, *set_up(2), arrive, wait, do.sync_block(), end)
        self.expect("faulty", PAIR, *set_up(2), arrive, wait, end)
        lap = do.when("t == 0", arrive, wait, arrive, otherwise=[wait])
        self.expect("faulty", PAIR, *set_up(1), lap)

    def test_bytes(self) -> None:
        loads = [do.bulk_load(f"s[{i}]", "in[0]", 1, "full[0]") for i in range(2)]
        use = [do.wait("full[0]", 0), do.read("s[1]")]
        for truth, size in [("safe", 32), ("faulty", 16), ("faulty", 48)]:
            fill = do.when("t == 0", do.arrive_and_expect("full[0]", size), *loads)
            self.expect(truth, PAIR, *set_up(1), fill, *use)
        # The end of a copy does not release its issuer's stores.
        fill = do.when("t == 0", do.arrive_and_expect("full[0]", 32), do.write("g[0]"), *loads)
        self.expect("faulty (a race on g", PAIR, *set_up(1), fill, *use, do.read("g[0]"))

    def test_named_barriers(self) -> None:
        sync, arrive = do.named("sync", 1, 64), do.named("arrive", 1, 64)
        write, read, warps = do.write("s[lane]"), do.read("s[lane]"), Launch(64)
        self.expect("safe", warps, do.when("t < 32", write, arrive, otherwise=[sync, read]))
        self.expect("faulty", warps, do.when("t < 32", write, sync, otherwise=[arrive, read]))
        self.expect("faulty", Launch(128), do.write("s[t]"), sync, do.read("s[t ^ 32]"))
        for truth, is_aligned in [("safe", False), ("faulty", True)]:
            meet = do.named("sync", 1, 64, is_aligned)
            self.expect(truth, warps, do.when("t % 2 == 0", meet, otherwise=[meet]))

    def test_clusters(self) -> None:
        write, read, sync = do.write("s[0]"), do.read("s[0]", "b ^ 1"), do.sync_cluster()
        self.expect("safe", CLUSTER, write, sync, read, sync)
        self.expect("faulty (a block's memory", CLUSTER, write, sync, read)
        relaxed = [do.cluster_arrive(releases=False), do.cluster_wait()]
        self.expect("faulty (a race", CLUSTER, write, *relaxed, read, sync)

    def test_one_warp_does_not_wait_for_another_s_wgmma(self) -> None:
        product = [do.multiply("s[0]", "s[128]"), do.commit_matrices(), do.wait_matrices(0)]
        refill = do.when("t == 0", do.write("s[128]"))
        self.expect("safe", Launch(128), *product, do.sync_block(), refill)
        self.expect("faulty", Launch(128), *product, refill)

    def test_a_phase_waits_only_for_copies_bound_before_the_arrival(self) -> None:
        copy, arrive = do.copy("s[t]", "g[t]"), do.arrive("full[0]")
        bind = do.arrive_after_copies("full[0]", increments=True)
        rest = [do.wait("full[0]", 0), do.read("s[t ^ 1]")]
        self.expect("safe", PAIR, *set_up(2), copy, bind, arrive, *rest)
        self.expect("faulty", PAIR, *set_up(2), copy, arrive, bind, *rest)

    def test_rows_of_matrices(self) -> None:
        fill, warp = do.write("s[t]"), Launch(32)
        self.expect("safe", warp, fill, do.sync_warp(), do.load_rows("s[lane]"))
        self.expect("doubtful", warp, fill, do.load_rows("s[lane]"))
        self.expect("faulty", warp, fill, do.load_rows("s[lane + 1]"))
        self.expect("safe", warp, do.store_rows("s[lane]"))
        self.expect("faulty", Launch(64), do.store_rows("s[lane]"))

    def test_protocols_are_safe_until_they_are_mutated(self) -> None:
        for seed in range(1000):
            program = generate(seed)
            if program.family != "free" and not program.mutations:
                self.assertEqual(str(judge(program)), "safe", f"program {seed}")
