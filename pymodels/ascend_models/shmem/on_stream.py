"""Device calls that the host queues on a stream. ``None`` is the library's own stream."""

from ..engine.pointer import Pointer
from ..host.stream import Stream
from .hosted import launch
from .rma import getmem, putmem, quiet
from .signals import SignalOp, signal_op
from .waits import Cmp, signal_wait_until


def putmem_on_stream(
    dst: Pointer, src: Pointer, size: int, pe: int, stream: Stream | None = None
) -> None:
    launch(stream, lambda: putmem(dst, src, size, pe))


def getmem_on_stream(
    dst: Pointer, src: Pointer, size: int, pe: int, stream: Stream | None = None
) -> None:
    launch(stream, lambda: getmem(dst, src, size, pe))


def quiet_on_stream(stream: Stream | None = None) -> None:
    """Like ``quiet``, it does not wait for UDMA."""
    launch(stream, quiet)


def signal_op_on_stream(
    sig_addr: Pointer, signal: int, sig_op: SignalOp, pe: int, stream: Stream | None = None
) -> None:
    launch(stream, lambda: signal_op(sig_addr, signal, sig_op, pe))


def signal_wait_until_on_stream(
    sig_addr: Pointer, cmp: Cmp, value: int, stream: Stream | None = None
) -> None:
    """Hold the stream's later tasks, and one vector core, until the int32 matches."""
    launch(stream, lambda: signal_wait_until(sig_addr, cmp, value))
