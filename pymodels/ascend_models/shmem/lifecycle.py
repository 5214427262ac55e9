"""Optional set-up and tear-down, and the areas of UB that calls stage through."""

from .. import acl, cce
from ..base.arguments import integer
from ..base.errors import Fault
from ..drivers.udma.wqe import MAX_DEPTH, MIN_SQ_DEPTH
from ..engine.process import current
from ..host.host import current_host
from .library import (
    GIB,
    USERS_START,
    DataOpEngine,
    Library,
    Local,
    Options,
    Staging,
    library,
    local,
)
from .queues import require_udma_unit

DATA_OP_MTE, DATA_OP_UDMA = DataOpEngine.MTE, DataOpEngine.UDMA


def init_attr(
    *,
    local_mem_size: int = Options.local_mem_size,
    data_op_engine_type: DataOpEngine | None = None,
    sq_depth: int = Options.sq_depth,
    cq_depth: int | None = None,
) -> None:
    """Choose other options than the defaults. All hosts call it alike, before the heap is used.

    ``DATA_OP_UDMA`` makes ``put`` and ``get`` prefer UDMA, and ``DATA_OP_MTE`` leaves UDMA out.
    ``sq_depth`` is in 64 B blocks. ``cq_depth`` is in entries, and defaults to ``sq_depth``.
    After ``finalize`` it starts the library afresh.
    """
    host = current_host()
    shared, is_again = host.world.state(Library), host.pe.state(Local).finalized is not None
    if data_op_engine_type not in (None, DATA_OP_MTE, DATA_OP_UDMA, DATA_OP_MTE | DATA_OP_UDMA):
        engines = " or ".join(map(host.spell, ("DATA_OP_MTE", "DATA_OP_UDMA")))
        raise Fault(f"the engine must be {engines}, not {data_op_engine_type!r}")
    if data_op_engine_type and data_op_engine_type & DATA_OP_UDMA:
        require_udma_unit()
    options = Options(
        integer("local_mem_size", local_mem_size, 1, 40 * GIB),
        data_op_engine_type and DataOpEngine(data_op_engine_type),
        _depth("sq_depth", sq_depth, MIN_SQ_DEPTH),
        _depth("cq_depth", sq_depth if cq_depth is None else cq_depth, 2),
    )
    call = host.spell("init_attr")
    if shared.started and not is_again:
        raise Fault(f"{call} must come once, on every PE, before the heap or a barrier is used")
    for pe, theirs in enumerate(host.all_gather("init_attr", options)):
        for name, value in vars(options).items():
            if (other := getattr(theirs, name)) != value:
                raise Fault(f"{call} has {name} = {value} here, but {other} on PE {pe}")
    if is_again and host.world.state(Library) is shared:  # The first host to leave the meeting.
        shared.close()
    library().options, library().started = options, True


def _depth(name: str, depth: int, least: int) -> int:
    depth = integer(name, depth, least, MAX_DEPTH)
    if depth & (depth - 1):
        raise Fault(f"{name} must be a power of two, not {depth}")
    return depth


def finalize() -> None:
    """Meet the other hosts, give the heap back, and only then wait for the library's stream."""
    host, state, shared = current_host(), local(), library()
    host.barrier("finalize")
    for each in shared.twins:
        heap = shared.heaps[each.pe]
        is_users = each.address >= heap.region.address + USERS_START
        if is_users and each.pe == host.pe.number and each.freed is None:
            heap.allocator.free(each, host.agent, host.here())
    acl.synchronize_stream(state.stream)
    state.finalized = host.here()


def control_barrier_all() -> None:
    """Meet the other hosts over the bootstrap network. It waits for no stream."""
    current_host().barrier("control_barrier_all")


def get_default_stream() -> acl.Stream:
    """The library's own stream, which runs its host calls."""
    current_host()
    return local().stream


def util_get_ffts_config() -> int:
    """What a mixed kernel passes to ``util_set_ffts_config`` before a barrier: 0 on 950."""
    return acl.get_hardware_sync_addr() if acl.get_chip().config.ffts.needs_base_address else 0


def util_set_ffts_config(config: int) -> None:
    """Set the FFTS base address, on the chips that need one."""
    if acl.get_chip().config.ffts.needs_base_address:
        cce.set_ffts_base_addr(config)


def set_mte_config(offset: int, ub_size: int, sync_id: int) -> None:
    """Move the area of UB, and the event id, that this PE's MTE calls use by default."""
    local().mte = _staging(offset, ub_size, sync_id, least=32)
    local().on_change()


def set_udma_config(offset: int, ub_size: int, sync_id: int) -> None:
    """Move the area of UB, and the event id, in which this PE stages WQEs by default."""
    local().udma = _staging(offset, ub_size, sync_id, least=128)
    local().on_change()


def _staging(offset: int, size: int, sync_id: int, least: int) -> Staging:
    room = current().world.chip.ub_bytes
    offset = integer("the offset", offset, 0, room - least)
    if offset % 32:
        raise Fault(f"the offset must be a multiple of 32, not {offset}")
    size = integer("ub_size", size, least, room - offset)
    return Staging(offset, size, integer("sync_id", sync_id, 0, 7))
