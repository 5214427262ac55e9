"""AXI4 manager ports, as streams.

Every burst is INCR, full width, has id 0, starts on a beat boundary and stays inside a 4 KiB page.
A manager asks for a read only with room for its data, and starts a write only with all its data.
"""

from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..formats.enums import IntEnum
from ..formats.transfer import ADDRESS_BITS

__all__ = ["FAILURES", "PAGE_BYTES", "Address", "ReadPort", "Response", "WritePort"]

PAGE_BYTES = 4096


class Response(IntEnum, shape=2):
    """AXI's RRESP and BRESP."""

    OKAY = 0
    EXOKAY = 1
    SLVERR = 2
    DECERR = 3


FAILURES = (Response.SLVERR, Response.DECERR)

Address = data.StructLayout({"addr": ADDRESS_BITS, "len": 8})
"""``len`` is the number of beats less one."""


class ReadPort(wiring.Signature):
    """A manager's read channels: addresses on ``ar``, and data on ``r``."""

    def __init__(self, data_bytes: int) -> None:

        self.beat = data.StructLayout({"data": 8 * data_bytes, "resp": Response, "last": 1})
        super().__init__(
            {"ar": Out(stream.Signature(Address)), "r": In(stream.Signature(self.beat))}
        )


class WritePort(wiring.Signature):
    """A manager's write channels: addresses on ``aw``, data on ``w``, and responses on ``b``."""

    def __init__(self, data_bytes: int) -> None:

        self.beat = data.StructLayout({"data": 8 * data_bytes, "strb": data_bytes, "last": 1})
        super().__init__(
            {
                "aw": Out(stream.Signature(Address)),
                "w": Out(stream.Signature(self.beat)),
                "b": In(stream.Signature(data.StructLayout({"resp": Response}))),
            }
        )
