"""Transfers by the UDMA engine. No call maintains the scalar cache for the data."""

from dataclasses import replace

import numpy as np

from ascend_hdl.formats.udma_rings import CqeStatus, Opcode

from .. import cce
from ..aicore.core import AiCore, current_core
from ..aicore.pipes import Pipe
from ..base.arguments import integer
from ..base.errors import Fault
from ..base.memory import MemorySpace
from ..drivers.udma.wqe import WorkRequest
from ..engine.pointer import Pointer
from ..engine.polling import fetching, unseen_by_poll_detection
from .heap import translate
from .hosted import also_on_host
from .library import local
from .operands import as_type, byte_count, own_memory, vector_core
from .queues import Stage, existing_queue, queue_to, require_udma


@also_on_host
def udma_put_nbi(
    dst: Pointer,
    src: Pointer,
    count: int,
    pe: int,
    *,
    buf: Pointer | None = None,
    sync_id: int | None = None,
    wqe_pipe: Pipe = Pipe.MTE3,
) -> None:
    """Start to copy ``count`` elements to ``pe``. Leave the source alone until ``udma_quiet``.

    The WQE, not the data, is staged in ``buf``; ``wqe_pipe=PIPE_S`` stores it to the ring instead.
    """
    request = WorkRequest(Opcode.WRITE, dst, [(src, byte_count(dst, src, count))])
    _post(request, pe, _stage(buf, sync_id, wqe_pipe))


@also_on_host
def udma_get_nbi(
    dst: Pointer,
    src: Pointer,
    count: int,
    pe: int,
    *,
    buf: Pointer | None = None,
    sync_id: int | None = None,
    wqe_pipe: Pipe = Pipe.MTE3,
) -> None:
    """Start to copy ``count`` elements from ``pe``. They are there after ``udma_quiet``."""
    size, stage = byte_count(dst, src, count), _stage(buf, sync_id, wqe_pipe)
    remote = translate("the source", src, pe)
    with fetching(current_core(), remote.allocation, remote.address, size):
        _post(WorkRequest(Opcode.READ, src, [(dst, size)]), pe, stage)


@also_on_host
def udma_put_signal_nbi(
    dst: Pointer,
    src: Pointer,
    count: int,
    sig_addr: Pointer,
    signal: int,
    pe: int,
    *,
    buf: Pointer | None = None,
    sync_id: int | None = None,
    wqe_pipe: Pipe | None = None,
) -> None:
    """A put, and after its data a 64-bit store of ``signal``. Earlier puts may still be behind.

    The WQE is staged only if ``buf`` is given.
    """
    sges = [(src, byte_count(dst, src, count))]
    request = WorkRequest(Opcode.WRITE_WITH_NOTIFY, dst, sges, signal=(sig_addr, signal))
    if wqe_pipe is None:
        wqe_pipe = Pipe.S if buf is None else Pipe.MTE3
    _post(request, pe, _stage(buf, sync_id, wqe_pipe))


@also_on_host
def udma_quiet(pe: int) -> CqeStatus:
    """Wait until this PE's UDMA operations on ``pe`` have completed.

    A WQE that failed is a finding at the line that posted it. The first such status is returned.
    """
    core = current_core()
    queue = existing_queue(core, pe)
    with unseen_by_poll_detection(core):
        return CqeStatus.OK if queue is None else queue.quiet(core)


def udma_post_send(request: WorkRequest, pe: int) -> None:
    """Post any WQE, by scalar stores: the way to what the engine can do and SHMEM does not use."""
    require_udma()
    if not isinstance(request, WorkRequest):
        raise Fault(f"expected a WorkRequest, not {type(request).__name__}")
    is_atomic = request.opcode in (Opcode.FAA, Opcode.CAS)
    if (request.remote is None) != (request.opcode == Opcode.NOP):
        raise Fault("every work request but a NOP has a remote address")
    if (request.signal is not None) != (request.opcode == Opcode.WRITE_WITH_NOTIFY):
        raise Fault("WRITE_WITH_NOTIFY takes a signal, and no other opcode does")
    if request.inline is not None and request.sges:
        raise Fault("a work request has inline data or SGEs, not both")
    if is_atomic and (len(request.sges) != 1 or not 0 < len(request.operands) <= 32):
        raise Fault("an atomic takes one SGE, for the old value, and its operands")
    if request.operands and not is_atomic:
        raise Fault("only FAA and CAS take operands")
    queue_to(current_core(), pe).is_stock = False
    _post(request, pe, None, fetches=is_atomic)


def _stage(buf: Pointer | None, sync_id: int | None, wqe_pipe: Pipe) -> Stage | None:
    require_udma()
    if wqe_pipe is Pipe.S:
        return None
    if wqe_pipe is not Pipe.MTE3:
        name = current_core().spell("wqe_pipe")
        raise Fault(f"{name} must be PIPE_MTE3 or PIPE_S, not {wqe_pipe!r}")
    core, default = vector_core("pass wqe_pipe=PIPE_S"), local().udma
    buffer = cce.ubuf(default.offset) if buf is None else core.require("buf", buf, MemorySpace.UB)
    if buffer.address % 32:
        raise Fault(f"buf must be 32 B aligned, and offset {buffer.offset} is not")
    sync_id = default.sync_id if sync_id is None else integer("sync_id", sync_id, 0, 7)
    return Stage(buffer.cast(np.uint8), sync_id)


def _post(request: WorkRequest, pe: int, stage: Stage | None, fetches: bool = False) -> None:
    core = current_core()
    queue = queue_to(core, pe)
    queue.post(core, _resolve(core, request, queue.peer), stage, fetches)


def _resolve(core: AiCore, request: WorkRequest, pe: int) -> WorkRequest:
    """Translate the symmetric addresses, and check each range against its allocation."""
    if request.remote is None:
        return request
    roles = ("the destination", "the source")
    far, near = reversed(roles) if request.opcode == Opcode.READ else roles
    remote = translate(far, request.remote, pe)
    sges = [(own_memory(core, near, p), integer("a length", size)) for p, size in request.sges]
    total = sum(size for _, size in sges) + len(request.inline or b"")
    ranges, signal = [*sges, (remote, total)], None
    if request.signal is not None:
        word = translate("the signal", as_type("the signal", request.signal[0], np.uint64), pe)
        if word.address % 8:
            raise Fault(f"the signal must be 8 B aligned, and {word.address:#x} is not")
        value = integer("the signal's value", request.signal[1], -(1 << 63), (1 << 64) - 1)
        signal = (word, value % (1 << 64))
        ranges.append((word, 8))
    for start, size in ranges:
        if size:
            core.check_bounds(start, size)
    return replace(request, remote=remote, sges=sges, signal=signal)
