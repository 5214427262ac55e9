"""Copies and reductions. All are asynchronous, and set ``mask`` in ``event`` when they finish."""

from collections.abc import Sequence

from numpy.typing import DTypeLike

from ascend_hdl.formats.ccu import (
    BUFFER_BYTES,
    MAX_FOLD_INPUTS,
    MAX_LOCAL_BUFFER_BYTES,
    MIN_FOLD_INPUTS,
    Opcode,
)
from ascend_hdl.formats.transfer import MAX_TRANSFER_BYTES

from ..drivers.ccu.resources import LOOPBACK, XN_BYTES
from .assembler import BuildError, current, whole
from .operands import (
    Address,
    Buffer,
    Event,
    LocalAddr,
    RemoteAddr,
    Sum,
    Term,
    Variable,
    bit_mask,
    expect,
    xn_of,
)
from .reduction import BufferReduction, ReduceOp, memory_reduction
from .sync import Channel, channel_id, event_wait

__all__ = [
    "load",
    "local_copy",
    "local_reduce",
    "read",
    "read_reduce",
    "reduce_buffers",
    "store",
    "write",
    "write_reduce",
]

Length = Variable | Sum | int


def _length(length: Length, limit: int) -> int:
    if isinstance(length, Variable | Sum | Address):
        return xn_of(length)
    return xn_of(whole("the length", length, 1, limit))


def _completion(event: Event, mask: int) -> dict[str, int]:
    cke = expect("event", event, Event).id
    return {"setCKEId": cke, "setCKEMask": bit_mask(mask), "clearType": 1}


def _memory(prefix: str, place: LocalAddr | RemoteAddr) -> dict[str, int]:
    return {f"{prefix}GSAId": place.addr.id, f"{prefix}XnId": place.token.id}


def _local(name: str, place: object, prefix: str = "loc") -> dict[str, int]:
    return _memory(prefix, expect(name, place, LocalAddr))


def _remote(place: object) -> dict[str, int]:
    return _memory("rmt", expect("remote", place, RemoteAddr))


def _transfer(
    opcode: Opcode,
    operands: dict[str, int],
    channel: Channel | None,
    length: int,
    event: Event,
    mask: int,
) -> None:
    current().emit(
        opcode,
        **operands,
        **_completion(event, mask),
        channelId=LOOPBACK if channel is None else channel_id(channel),
        lengthXnId=length,
        lengthEn=1,
    )


def local_copy(
    dst: LocalAddr | Buffer, src: LocalAddr | Buffer, length: Length, event: Event, mask: int = 1
) -> None:
    """Copy within this PE. Past 4096 bytes, a buffer runs on into the next ones of its Array."""
    if isinstance(dst, Buffer):
        opcode, operands = Opcode.TransLocMemToLocMS, {"locMSId": dst.id} | _local("src", src)
        limit = min(MAX_LOCAL_BUFFER_BYTES, dst.bytes_ahead)
    elif isinstance(src, Buffer):
        opcode, operands = Opcode.TransLocMSToLocMem, {"locMSId": src.id} | _local("dst", dst)
        limit = min(MAX_LOCAL_BUFFER_BYTES, src.bytes_ahead)
    else:
        opcode = Opcode.TransLocMemToLocMem
        operands = _local("dst", dst, "dst") | _local("src", src, "src")
        limit = MAX_TRANSFER_BYTES
    _transfer(opcode, operands, None, _length(length, limit), event, mask)


def _near_side(local: LocalAddr | Buffer, length: Length) -> tuple[dict[str, int], int]:
    if isinstance(local, Buffer):
        return {"locMSId": local.id}, _length(length, BUFFER_BYTES)
    return _local("local", local), _length(length, MAX_TRANSFER_BYTES)


def read(
    channel: Channel,
    local: LocalAddr | Buffer,
    remote: RemoteAddr,
    length: Length,
    event: Event,
    mask: int = 1,
) -> None:
    """Copy from the peer's memory."""
    opcode = Opcode.TransRmtMemToLocMS if isinstance(local, Buffer) else Opcode.TransRmtMemToLocMem
    near, length_xn = _near_side(local, length)
    channel = expect("channel", channel, Channel)
    _transfer(opcode, near | _remote(remote), channel, length_xn, event, mask)


def write(
    channel: Channel,
    remote: RemoteAddr,
    local: LocalAddr | Buffer,
    length: Length,
    event: Event,
    mask: int = 1,
) -> None:
    """Copy to the peer's memory. When the event is set, the peer can see the data."""
    opcode = Opcode.TransLocMSToRmtMem if isinstance(local, Buffer) else Opcode.TransLocMemToRmtMem
    near, length_xn = _near_side(local, length)
    channel = expect("channel", channel, Channel)
    _transfer(opcode, near | _remote(remote), channel, length_xn, event, mask)


def read_reduce(
    channel: Channel,
    local: LocalAddr,
    remote: RemoteAddr,
    length: Length,
    dtype: DTypeLike,
    op: ReduceOp | str,
    event: Event,
    mask: int = 1,
) -> None:
    """``local = op(local, remote)``, element by element."""
    operands = _local("local", local) | _remote(remote) | memory_reduction(dtype, op)
    channel, length_xn = expect("channel", channel, Channel), _length(length, MAX_TRANSFER_BYTES)
    _transfer(Opcode.TransRmtMemToLocMem, operands, channel, length_xn, event, mask)


def write_reduce(
    channel: Channel,
    remote: RemoteAddr,
    local: LocalAddr,
    length: Length,
    dtype: DTypeLike,
    op: ReduceOp | str,
    event: Event,
    mask: int = 1,
) -> None:
    """``remote = op(remote, local)``, element by element."""
    operands = _local("local", local) | _remote(remote) | memory_reduction(dtype, op)
    channel, length_xn = expect("channel", channel, Channel), _length(length, MAX_TRANSFER_BYTES)
    _transfer(Opcode.TransLocMemToRmtMem, operands, channel, length_xn, event, mask)


def local_reduce(
    dst: LocalAddr,
    src: LocalAddr,
    length: Length,
    dtype: DTypeLike,
    op: ReduceOp | str,
    event: Event,
    mask: int = 1,
) -> None:
    """``dst = op(dst, src)`` in this PE's memory."""
    operands = _local("dst", dst, "rmt") | _local("src", src) | memory_reduction(dtype, op)
    length_xn = _length(length, MAX_TRANSFER_BYTES)
    _transfer(Opcode.TransLocMemToRmtMem, operands, None, length_xn, event, mask)


def reduce_buffers(
    buffers: Sequence[Buffer],
    count: int,
    dtype: DTypeLike,
    out_dtype: DTypeLike | None,
    op: ReduceOp | str,
    length: Length,
    event: Event,
    mask: int = 1,
) -> None:
    """Fold ``length`` bytes of the first ``count`` buffers, in order, into the first.

    A sum of int8 widens to ``out_dtype``, and fills the first two or four of ``buffers``.
    """
    reduction = BufferReduction.of(dtype, out_dtype, op)
    count = whole("count", count, MIN_FOLD_INPUTS, MAX_FOLD_INPUTS)
    used = max(count, reduction.expansion)
    if len(buffers) < used:
        raise BuildError(f"this reduction needs {used} buffers, and was given {len(buffers)}")
    ids = [expect("each buffer", buffer, Buffer).id for buffer in buffers[:used]]
    in_one_array = buffers[0].bytes_ahead >= used * BUFFER_BYTES
    current().hazards.buffers(current().here(), ids, in_one_array)
    current().emit(
        reduction.opcode,
        **reduction.operands,
        **_completion(event, mask),
        msId=ids,
        count=count,
        XnIdLength=_length(length, BUFFER_BYTES),
    )


def load(address: Term, variables: Variable | Sequence[Variable]) -> None:
    """Fill a variable, or a run of an Array, from this PE's memory, and wait for that."""
    _through_window(address, variables, to_memory=False)


def store(address: Term, variables: Variable | Sequence[Variable]) -> None:
    """Write a variable, or a run of an Array, to this PE's memory, and wait for that."""
    _through_window(address, variables, to_memory=True)


def _through_window(
    address: Term, variables: Variable | Sequence[Variable], *, to_memory: bool
) -> None:
    assembler = current()
    assembler.refuse_in_loop("a load or a store")
    run = variables if isinstance(variables, Sequence) else [variables]
    ids = [expect("each variable", variable, Variable).id for variable in run]
    if not ids or ids != list(range(ids[0], ids[0] + len(ids))):
        raise BuildError("variables must be one Variable, or neighbours in a ccu.Array")
    if not to_memory:
        for xn in ids:
            assembler.hazards.written(xn)
    window, memory, length, done = assembler.once(
        _through_window, lambda: (LocalAddr(), LocalAddr(), Variable(), Event())
    )
    window.addr = assembler.pool.xn_window + XN_BYTES * ids[0]
    memory.addr = address
    for place in (window, memory):
        assembler.emit(
            Opcode.LoadImdToXn, xnId=place.token.id, immediate=assembler.token, secFlag=1
        )
    length.set(XN_BYTES * len(ids))
    dst, src = (memory, window) if to_memory else (window, memory)
    local_copy(dst, src, length, done)
    event_wait(done)
