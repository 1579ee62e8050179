"""The statements of which programs are made. A place is written as in C: `s[t + 1]`."""

from dataclasses import dataclass

from .execution import Scope
from .program import Statement, python

Expression = str | int
PTX_SCOPES = ["cta", "cluster", "gpu"]
NOTHING = Statement("", "pass", is_fixed=True)


def at(place: str) -> str:
    name, _, index = place.removesuffix("]").partition("[")
    return f"({name!r}, {python(index)})"


def asm(instruction: str, *operands: str, result: str = "") -> str:
    output = f' "=r"({result}) ' if result else ""
    return f'asm volatile("{instruction};" :{output}: {", ".join(operands)} : "memory");'


def shared(place: str) -> str:
    return f'"r"(address(&{place}))'


def word(value: Expression) -> str:
    return f'"r"((unsigned)({value}))'


# Control


def let(variable: str, value: Expression) -> Statement:
    return Statement(f"{variable} = {value};", f"{variable} = {python(value)}", is_fixed=True)


def leave() -> Statement:
    return Statement("return;", "return", is_fixed=True)


def when(condition: str, *body: Statement, otherwise: list[Statement] | None = None) -> Statement:
    cuda, model = f"if ({condition}) {{\n  BODY\n}}", f"if {python(condition)}:\n  BODY"
    if otherwise:
        cuda, model = cuda + " else {\n  OTHERWISE\n}", model + "\nelse:\n  OTHERWISE"
    return Statement(cuda, model, list(body), otherwise or [])


def loop(turns: Expression, *body: Statement, counter: str = "i") -> Statement:
    return Statement(
        f"for ({counter} = 0; {counter} < {turns}; {counter}++) {{\n  BODY\n}}",
        f"{counter} = 0\nwhile {counter} < {python(turns)}:\n  BODY\n  {counter} += 1",
        list(body),
        counter=counter,
    )


# Memory. With a `rank`, it is that of another block of the cluster.


def mapped(place: str, rank: str | None) -> str:
    return f"*peer(&{place}, {rank})" if rank else place


def write(place: str, rank: str | None = None) -> Statement:
    model = f"me.write({at(place)}, None, {python(rank)})"
    return Statement(f"{mapped(place, rank)} = CELL{{(int)sum}};", model)


def read(place: str, rank: str | None = None) -> Statement:
    model = f"me.read({at(place)}, {python(rank)})"
    return Statement(f"sum += *(int *)&{mapped(place, rank)};", model)


def store(place: str, value: Expression) -> Statement:
    return Statement(f"{place} = {value};", f"me.write({at(place)}, {python(value)})")


def load(variable: str, place: str) -> Statement:
    return Statement(f"{variable} = {place};", f"{variable} = me.load({at(place)})")


@dataclass(frozen=True)
class Atomics:
    """Atomics and fences in one `spelling`: `classic`, which is always relaxed, `library` or
    `ptx`. Only the last has the scope of a cluster."""

    spelling: str
    scope: Scope
    order: str = "relaxed"

    def library_scope(self) -> str:
        return "cuda::thread_scope_" + ("block" if self.scope == Scope.BLOCK else "device")

    def access(self, kind: str, place: str, value: Expression = 0) -> Statement:
        """`kind` is `load`, `store`, `exch`, `add`, `red`, or `cas` from 0. `x` gets the result."""
        if self.spelling == "classic":
            kind = {"load": "add", "store": "exch", "red": "add"}.get(kind, kind)
            name = {"add": "Add", "exch": "Exch", "cas": "CAS"}[kind]
            suffix = "_block" if self.scope == Scope.BLOCK else ""
            cuda = f"x = atomic{name}{suffix}(&{place}, {'0u, ' * (kind == 'cas')}{value});"
        elif self.spelling == "library":
            kind = "add" if kind == "red" else kind
            order = f"cuda::memory_order_{self.order}"
            cell = f"cuda::atomic_ref<unsigned, {self.library_scope()}>({place})"
            cuda = {
                "load": f"x = {cell}.load({order});",
                "store": f"{cell}.store({value}, {order});",
                "exch": f"x = {cell}.exchange({value}, {order});",
                "add": f"x = {cell}.fetch_add({value}, {order});",
                "cas": f"x = 0; {cell}.compare_exchange_strong(x, {value}, {order});",
            }[kind]
        else:
            how = f"{self.order}.{PTX_SCOPES[self.scope]}"
            instruction = {
                "load": f"ld.{how}.u32 %0, [%1]",
                "store": f"st.{how}.u32 [%0], %1",
                "red": f"red.{how}.add.u32 [%0], %1",
                "exch": f"atom.{how}.exch.b32 %0, [%1], %2",
                "add": f"atom.{how}.add.u32 %0, [%1], %2",
                "cas": f"atom.{how}.cas.b32 %0, [%1], 0, %2",
            }[kind]
            operands = [f'"l"(&{place})'] + [word(value)] * (kind != "load")
            cuda = asm(instruction, *operands, result="" if kind in ("store", "red") else "x")
        new = python(value)
        update = {
            "load": "None",
            "add": f"old + {new}",
            "red": f"old + {new}",
            "cas": f"None if old else {new}",
        }.get(kind, new)
        arguments = f"{at(place)}, {kind!r}, lambda old: {update}, {self.scope:d}, {self.order!r}"
        result = "" if kind in ("store", "red") else "x = "
        return Statement(cuda, f"{result}yield from me.atomic({arguments})")

    def spin(self, kind: str, place: str, value: Expression, again: str) -> Statement:
        """Repeats an access while the condition `again` holds of `x`."""
        step = self.access(kind, place, value)
        return Statement(
            f"do {{ {step.cuda} }} while ({again});",
            f"{step.model}\nwhile {python(again)}:\n"
            f"  yield from me.spin({at(place)})\n  {step.model}",
        )

    def fence(self) -> Statement:
        order = self.order
        if self.spelling == "classic":
            order = "seq_cst"
            cuda = "__threadfence_block();" if self.scope == Scope.BLOCK else "__threadfence();"
        elif self.spelling == "library":
            arguments = f"cuda::memory_order_{order}, {self.library_scope()}"
            cuda = f"cuda::atomic_thread_fence({arguments});"
        else:
            order = "acq_rel"
            cuda = asm(f"fence.acq_rel.{PTX_SCOPES[self.scope]}")
        return Statement(cuda, f"yield from me.fence({self.scope:d}, {order!r})")


# Warps


def sync_warp(mask: str = "0xffffffffu") -> Statement:
    return Statement(f"__syncwarp({mask});", f"yield from me.sync_warp({python(mask)})")


def shuffle(
    variable: str, way: str, mask: str, value: str, operand: Expression, width: int = 32
) -> Statement:
    arguments = f"{way!r}, {python(mask)}, {python(value)}, {python(operand)}, {width}"
    return Statement(
        f"{variable} = __shfl{way}_sync({mask}, (unsigned)({value}), {operand}, {width});",
        f"{variable} = yield from me.shuffle({arguments})",
    )


def collect(variable: str, function: str, mask: str, value: str) -> Statement:
    return Statement(
        f"{variable} = __{function}_sync({mask}, (unsigned)({value}));",
        f"{variable} = yield from me.collect({function!r}, {python(mask)}, {python(value)})",
    )


def load_rows(row: str) -> Statement:
    cuda = asm("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1]", shared(row), result="y")
    return Statement(f"{cuda} sum += y;", f"yield from me.move_rows({at(row)}, 8, False, SITE)")


def store_rows(row: str) -> Statement:
    instruction = "stmatrix.sync.aligned.m8n8.x2.shared.b16 [%0], {%1, %1}"
    model = f"yield from me.move_rows({at(row)}, 16, True, SITE)"
    return Statement(asm(instruction, shared(row), word("sum")), model)


# Barriers of blocks and clusters


def sync_block() -> Statement:
    return Statement("__syncthreads();", "yield from me.sync_block(SITE)")


def named(action: str, number: Expression, threads: int, is_aligned: bool = True) -> Statement:
    """`action` is `sync` or `arrive`."""
    site = "SITE" if is_aligned else None
    return Statement(
        asm(f"{'bar' if is_aligned else 'barrier'}.{action} %0, {threads}", word(number)),
        f"yield from me.named({python(number)}, {threads}, {action == 'sync'}, {site})",
    )


def cluster_arrive(releases: bool = True) -> Statement:
    cuda = asm("barrier.cluster.arrive" + ("" if releases else ".relaxed"))
    return Statement(cuda, f"me.cluster_arrive({releases})")


def cluster_wait() -> Statement:
    return Statement(asm("barrier.cluster.wait"), "yield from me.cluster_wait()")


def sync_cluster() -> Statement:
    model = f"{cluster_arrive().model}\n{cluster_wait().model}"
    return Statement("cooperative_groups::this_cluster().sync();", model)


# Barriers in memory. Those in `bar` are the library's.


def init(place: str, count: int) -> Statement:
    cuda = asm(f"mbarrier.init.shared.b64 [%0], {count}", shared(place))
    if place.startswith("bar"):
        cuda = f"init(&{place}, {count});"
    return Statement(cuda, f"me.init({at(place)}, {count})")


def invalidate(place: str) -> Statement:
    cuda = asm("mbarrier.inval.shared.b64 [%0]", shared(place))
    return Statement(cuda, f"me.invalidate({at(place)})")


def arrive(place: str, count: int = 1, releases: bool = True) -> Statement:
    how = "" if releases else ".relaxed.cta"
    operand = f", {count}" if count > 1 else ""
    cuda = asm(f"mbarrier.arrive{how}.shared.b64 _, [%0]{operand}", shared(place))
    if place.startswith("bar"):
        cuda = f"(void){place}.arrive({count});"
    scope = int(Scope.BLOCK) if releases else None
    return Statement(cuda, f"yield from me.arrive({at(place)}, {count}, scope={scope})")


def arrive_remote(place: str, rank: str, scope: Scope) -> Statement:
    instruction = f"mbarrier.arrive.release.{PTX_SCOPES[scope]}.shared::cluster.b64 _, [%0]"
    return Statement(
        asm(instruction, f'"r"(remote(&{place}, {rank}))'),
        f"yield from me.arrive({at(place)}, scope={scope:d}, rank={python(rank)})",
    )


def arrive_and_expect(place: str, size: int) -> Statement:
    cuda = asm(f"mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], {size}", shared(place))
    return Statement(cuda, f"yield from me.arrive({at(place)}, size={size})")


def expect(place: str, size: int) -> Statement:
    cuda = asm(f"mbarrier.expect_tx.relaxed.cta.shared::cta.b64 [%0], {size}", shared(place))
    return Statement(cuda, f"yield from me.expect({at(place)}, {size})")


def wait(place: str, parity: Expression, way: str = "by_label") -> Statement:
    """`way` is `by_label`, `by_loop` or `in_cluster`."""
    scope = Scope.CLUSTER if way == "in_cluster" else Scope.BLOCK
    cuda = f"wait_{way}(&{place}, {parity});"
    if place.startswith("bar"):
        cuda = f"{place}.wait_parity({parity});"
    return Statement(cuda, f"yield from me.wait({at(place)}, {python(parity)}, {scope:d})")


def arrive_and_wait(place: str) -> Statement:
    model = f"yield from me.wait({at(place)}, (yield from me.arrive({at(place)})))"
    return Statement(f"{place}.arrive_and_wait();", model)


def arrive_and_drop(place: str) -> Statement:
    return Statement(
        f"{place}.arrive_and_drop();", f"yield from me.arrive({at(place)}, drops=True)"
    )


def between_arrive_and_wait(place: str, *body: Statement) -> Statement:
    return Statement(
        f"{{\n  auto token = {place}.arrive();\n  BODY\n"
        f"  {place}.wait(static_cast<decltype(token) &&>(token));\n}}",
        f"token = yield from me.arrive({at(place)})\nBODY\nyield from me.wait({at(place)}, token)",
        list(body),
    )


@dataclass(frozen=True)
class Pipeline:
    """A block's `cuda::pipeline`, which has two barriers for each stage."""

    stages: int
    threads: int

    def make(self) -> Statement:
        state = f"cuda::pipeline_shared_state<cuda::thread_scope_block, {self.stages}>"
        cuda = (
            f"__shared__ {state} state;\n"
            "auto pipe = cuda::make_pipeline(cooperative_groups::this_thread_block(), &state);"
        )
        model = ["head = tail = 0", f"for stage in range({self.stages} if t == 0 else 0):"]
        model += [f"  {init(f'{name}[stage]', self.threads).model}" for name in ("full", "empty")]
        return Statement(cuda, "\n".join([*model, sync_block().model]), is_fixed=True)

    def acquire(self) -> Statement:
        step = wait(f"empty[head % {self.stages}]", f"(head / {self.stages} + 1) % 2")
        return Statement("pipe.producer_acquire();", step.model)

    def copy(self, to: str, source: str) -> Statement:
        cuda = f"cuda::memcpy_async(&{to}, &{source}, sizeof(CELL), pipe);"
        return Statement(cuda, copy(to, source).model)

    def commit(self) -> Statement:
        full = f"full[head % {self.stages}]"
        model = f"{arrive_after_copies(full, increments=True).model}\n{arrive(full).model}"
        return Statement("pipe.producer_commit();", f"{model}\nhead += 1")

    def wait(self) -> Statement:
        step = wait(f"full[tail % {self.stages}]", f"tail / {self.stages} % 2")
        return Statement("pipe.consumer_wait();", step.model)

    def release(self) -> Statement:
        step = arrive(f"empty[tail % {self.stages}]")
        return Statement("pipe.consumer_release();", f"{step.model}\ntail += 1")


# Asynchronous operations. Bulk copies and wgmma need cells of 16 bytes.


def copy(to: str, source: str, by_library: bool = False) -> Statement:
    operands = [shared(to), f'"l"(&{source})', '"n"(sizeof(CELL))']
    cuda = asm("cp.async.ca.shared.global [%0], [%1], %2", *operands)
    if by_library:
        cuda = f"__pipeline_memcpy_async(&{to}, &{source}, sizeof(CELL));"
    return Statement(cuda, f"me.copy({at(to)}, {at(source)})")


def commit_copies(by_library: bool = False) -> Statement:
    cuda = "__pipeline_commit();" if by_library else asm("cp.async.commit_group")
    return Statement(cuda, "me.commit('copies')")


def wait_copies(pending: int, by_library: bool = False) -> Statement:
    cuda = asm(f"cp.async.wait_group {pending}")
    if by_library:
        cuda = f"__pipeline_wait_prior({pending});"
    return Statement(cuda, f"me.drain('copies', {pending})")


def wait_all_copies() -> Statement:
    return Statement(asm("cp.async.wait_all"), "me.commit('copies')\nme.drain('copies', 0)")


def arrive_after_copies(place: str, increments: bool) -> Statement:
    instruction = f"cp.async.mbarrier.arrive{'' if increments else '.noinc'}.shared.b64 [%0]"
    model = f"yield from me.arrive_after_copies({at(place)}, {increments})"
    return Statement(asm(instruction, shared(place)), model)


def copy_on_barrier(to: str, source: str, place: str) -> Statement:
    model = f"{copy(to, source).model}\n{arrive_after_copies(place, increments=True).model}"
    return Statement(f"cuda::memcpy_async(&{to}, &{source}, sizeof(CELL), {place});", model)


def bulk_load(to: str, source: str, cells: int, place: str, mask: int | None = None) -> Statement:
    name = "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
    operands = [shared(to), f'"l"(&{source})', shared(place)]
    cuda = asm(f"{name} [%0], [%1], {16 * cells}, [%2]", *operands)
    if mask:
        instruction = f"{name}.multicast::cluster [%0], [%1], {16 * cells}, [%2], %3"
        cuda = asm(instruction, *operands, f'"h"((unsigned short){mask})')
    arguments = f"{at(to)}, {at(source)}, {cells}, {at(place)}, {mask}"
    return Statement(cuda, f"yield from me.bulk_load({arguments})")


def bulk_store(to: str, source: str, cells: int) -> Statement:
    instruction = f"cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], {16 * cells}"
    model = f"me.bulk_store({at(to)}, {at(source)}, {cells})"
    return Statement(asm(instruction, f'"l"(&{to})', shared(source)), model)


def commit_bulk() -> Statement:
    return Statement(asm("cp.async.bulk.commit_group"), "me.commit('bulk')")


def wait_bulk(pending: int, reads_only: bool) -> Statement:
    cuda = asm(f"cp.async.bulk.wait_group{'.read' * reads_only} {pending}")
    return Statement(cuda, f"me.drain('bulk', {pending}, {reads_only})")


def proxy_fence(space: str = "") -> Statement:
    """`space` is empty, `.shared::cta` or `.global`."""
    model = f"me.proxy_fence({space != '.global'}, {space != '.shared::cta'})"
    return Statement(asm(f"fence.proxy.async{space}"), model)


def multiply(left: str, right: str) -> Statement:
    model = f"yield from me.multiply({at(left)}, {at(right)}, SITE)"
    return Statement(f"multiply(d, &{left}, &{right});", model)


def commit_matrices() -> Statement:
    model = "yield from me.converge(SITE)\nme.commit('matrices')"
    return Statement(asm("wgmma.commit_group.sync.aligned"), model)


def wait_matrices(pending: int) -> Statement:
    model = f"yield from me.converge(SITE)\nme.drain('matrices', {pending})"
    return Statement(asm(f"wgmma.wait_group.sync.aligned {pending}"), model)
