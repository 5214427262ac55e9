"""How the units of a PE, and the PEs of a system, are joined."""

from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..formats.transfer import Completion, Space, Transfer

__all__ = ["BEAT_INDEX_BITS", "Link", "TransferPort", "WindowReadPort", "WindowWritePort"]

BEAT_INDEX_BITS = 18


class TransferPort(wiring.Signature):
    """A client's side of the transport.

    Each transfer completes exactly once, in any order. An id is reused only after its completion.
    The client must go on accepting completions while a request waits.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "request": Out(stream.Signature(Transfer)),
                "completion": In(stream.Signature(Completion)),
            }
        )


class WindowReadPort(wiring.Signature):
    """A reader's side of the CCU's buffers or XN file: one response per request, in order.

    ``beat`` is the byte offset in ``space``, divided by the beat size.
    """

    def __init__(self, data_bytes: int) -> None:
        request = data.StructLayout({"space": Space, "beat": BEAT_INDEX_BITS})
        super().__init__(
            {
                "request": Out(stream.Signature(request)),
                "response": In(stream.Signature(8 * data_bytes, always_ready=True)),
            }
        )


class WindowWritePort(wiring.Signature):
    """A writer's side of the CCU's buffers or XN file. A beat is visible once it is accepted."""

    def __init__(self, data_bytes: int) -> None:
        request = data.StructLayout(
            {"space": Space, "beat": BEAT_INDEX_BITS, "data": 8 * data_bytes, "strobe": data_bytes}
        )
        super().__init__({"request": Out(stream.Signature(request))})


class Link(wiring.Signature):
    """The sender's side of a credited link.

    The sender spends a credit on each flit. The receiver pulses ``credit`` once for each flit that
    leaves its buffer. ``last`` ends a packet, and ``poison`` on any flit spoils the packet.
    """

    def __init__(self, data_bytes: int) -> None:
        self.flit = data.StructLayout({"data": 8 * data_bytes, "poison": 1, "last": 1})
        super().__init__({"valid": Out(1), "flit": Out(self.flit), "credit": In(1)})
