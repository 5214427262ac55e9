"""Our host library under a checkout of SHMEM's device library.

It gives the checkout's code the memory, the queues and the records that the vendor's host library
would. ``cosim/shmem/checkout.cpp`` is the part that is compiled against the checkout.
"""

import re
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import cast

from ascend_hdl.formats.udma_rings import BLOCK_BYTES

from ..aicore.core import current_core
from ..base.errors import Fault
from ..base.memory import LINE, Allocation, Region, lines_of
from ..base.origin import Origin
from ..drivers.pe import DrivenPe
from ..engine.pointer import Pointer
from ..engine.world import Pe
from ..frontends.cpp.context import run_aside, run_core
from ..frontends.cpp.instance import Instance
from ..frontends.cpp.wire import sized
from ..shmem.library import SYNC_POOLS, USERS_START, DataOpEngine, DeviceCall, Local, library
from ..shmem.queues import route_to
from ..shmem.teams import teams_by_handle
from .shmem_state import Records, description

__all__ = ["attach", "detach", "refuse_other_engines"]

_ENGINES = {"roce": "RoCE", "rdma": "RoCE", "handle": "RoCE", "sdma": "SDMA", "cmo": "SDMA"}
_ENGINE_OF_A_CALL = re.compile(rf"aclshmem[ix]?_({'|'.join(_ENGINES)})(?!_wait)")
_EID_BYTES = 16


def refuse_other_engines(origin: Origin | None) -> None:
    """The checkout has these calls, but no hardware would answer them."""
    if origin is not None and origin.in_library and (engine := _engine_of(origin.call)):
        raise Fault(f"ascend-cosim does not model {engine}, which {origin.call} needs")


@lru_cache(maxsize=1024)
def _engine_of(call: str) -> str | None:
    match = _ENGINE_OF_A_CALL.match(call)
    return match and _ENGINES[match[1]]


def attach(instance: Instance, pe: Pe) -> None:
    """From now on, SHMEM's device side on this PE is the checkout's, if the program has one."""
    state = pe.state(Local)
    if instance.executable.support_kernels and state.device is None:
        state.device = _Checkout(instance, state)


def detach(state: Local) -> None:
    if isinstance(state.device, _Checkout):
        for region in state.device.regions:
            state.pe.memory.unmap(region)
        state.device = None


class _Checkout:
    """The device library of one PE."""

    def __init__(self, instance: Instance, state: Local) -> None:
        self.regions: list[Region] = []
        self._instance, self._state, self._pe = instance, state, cast(DrivenPe, state.pe)
        self._kernels = {each.name: each for each in instance.executable.support_kernels}
        self._records = records = state.state(Records)
        self._sizes = description().constants
        if not self._sizes:
            run_aside(instance, self._kernels["describe_checkout"])
        records.more |= self._barrier_areas()
        records.more["qp_info"] = tables = self._udma_tables()
        self._map("pointer to its UDMA tables", self._sizes["udma_pointer"], 8).region.write(
            self._sizes["udma_pointer"], tables.to_bytes(8, "little")
        )
        records.settle_at(self._map("state", self._sizes["state"], records.layouts["State"].size))
        state.watchers.append(self._claim_teams_areas)
        self._claim_teams_areas()

    def call(
        self,
        call: DeviceCall,
        number: int,
        dst: Pointer | None = None,
        src: Pointer | None = None,
        size: int = 0,
    ) -> None:
        core = current_core()
        kernel = self._kernels["call_on_block" if core.launch.cubes else "call_on_vector_core"]
        ends = [0 if each is None else self._instance.tags.address_of(each) for each in (dst, src)]
        arguments = sized([each.to_bytes(8, "little") for each in (call, number, *ends, size)])
        source, origin, core.origin = core.source, core.origin, core.here()
        run_core(self._instance, kernel, arguments)
        core.source, core.origin = source, origin

    def _map(self, name: str, address: int, size: int) -> Allocation:
        lines, memory = lines_of(address, size), self._pe.memory
        self.regions.append(region := memory.map(lines.start, len(lines) * LINE))
        name = f"SHMEM's {name}"
        return memory.add(Allocation(memory.pe, address, size, name, region, checked=False))

    def _barrier_areas(self) -> dict[str, int]:
        """Each core keeps its own copy of a counter, in its cache, so those are not checked."""
        sizes, records = self._sizes, self._records
        pools = sizes["teams"] * sizes["team_flags"]
        needed = SYNC_POOLS + pools + sizes["teams"] * sizes["team_counter"]
        if needed > USERS_START:
            raise Fault(
                f"the checkout's barriers need {needed} bytes at the start of the heap, "
                f"and ascend-cosim keeps {USERS_START} for them"
            )
        heap = library().heaps[self._pe.number].region.address
        flags = records.place("flags of the core barrier", bytes(sizes["core_flags"]), checked=True)
        counter = records.place("counter of the core barrier", bytes(sizes["core_counter"]))
        return {
            "sync_pool": heap + SYNC_POOLS,
            "sync_counter": heap + SYNC_POOLS + pools,
            "core_sync_pool": records.address_of(flags),
            "core_sync_counter": records.address_of(counter),
        }

    def _claim_teams_areas(self) -> None:
        """A team's handle picks its areas on every member, whatever its handle is there."""
        sizes = self._sizes
        counters = SYNC_POOLS + sizes["teams"] * sizes["team_flags"]
        for handle, team in self._state.state(teams_by_handle).items():
            for what, start in (("flags", SYNC_POOLS), ("counter", counters)):
                size, name = sizes[f"team_{what}"], f"the barrier {what} of team {handle}"
                for pe in team.members:
                    heap, offset = library().heaps[pe], start + handle * size
                    if not heap.has_claimed(offset, size):
                        heap.claim(offset, size, name, checked=what == "flags")

    def _udma_tables(self) -> int:
        """They lie one after another, as the vendor's do, and so share the same cache lines."""
        engines = library().options.data_op_engine_type
        if engines is DataOpEngine.MTE or "udma" not in self._pe.world.chip.units:
            return 0
        records, pes = self._records, len(self._pe.world.pes)
        header, send, done, region = (
            records.layouts[name] for name in ("Udma", "SendQueue", "DoneQueue", "Region")
        )
        sizes = [header.size, *(pes * each.size for each in (send, send, done, done, region))]
        tables = records.place("UDMA tables", bytes(sum(sizes)), checked=True)
        starts = [records.address_of(tables) + sum(sizes[:end]) for end in range(1, len(sizes))]
        names = (f"direct.{each}_ptr" for each in ("sq", "rq", "scq", "rcq", "mem"))
        sends, dones, regions = map(b"".join, zip(*self._open_queues(), strict=True))
        content = header.pack(**dict(zip(names, starts, strict=True))) + 2 * sends + 2 * dones
        tables.region.write(tables.address, content + regions)
        return records.address_of(tables)

    def _open_queues(self) -> Iterator[tuple[bytes, ...]]:
        """For each PE: the send queue's context, the completion queue's, and the heap's keys."""
        records, pe, tags = self._records, self._pe, self._instance.tags
        layouts = [records.layouts[name] for name in ("SendQueue", "DoneQueue", "Region")]
        send, done, region = layouts
        sq_depth, cq_depth = self._sizes["sq_depth"], self._sizes["cq_depth"]
        for peer, heap in enumerate(library().heaps):
            if peer == pe.number:
                yield tuple(bytes(each.size) for each in layouts)
                continue
            route = route_to(peer)
            queue = pe.udma.open_queue(peer, route.eid, sq_depth, cq_depth)
            scratch = records.place(f"word for atomics on PE {peer}", bytes(8))
            ring = queue.give_to_compiled_code(scratch, partial(tags.find, pe))
            eid = records.place(f"EID of PE {peer}", route.eid.to_bytes(_EID_BYTES, "little"))
            yield (
                send.pack(
                    wqn=peer,
                    buf_addr=records.address_of(ring),
                    wqe_size=BLOCK_BYTES,
                    depth=sq_depth,
                    db_addr=tags.address_of(queue.doorbell),
                    amo_addr=records.address_of(scratch),
                ),
                done.pack(
                    cqn=peer,
                    buf_addr=tags.address_of(queue.cq),
                    cqe_size=BLOCK_BYTES,
                    depth=cq_depth,
                    db_addr=tags.address_of(queue.cq_doorbell),
                ),
                region.pack(
                    tpn=route.tpn,
                    tid=route.token_id,
                    rmt_token_value=route.token_value,
                    len=library().heap_size,
                    addr=heap.region.address,
                    eid_addr=records.address_of(eid),
                ),
            )
