"""What travels on a link. All of it is our design.

A packet is one flit that holds a ``Header``, and then ``length`` bytes of payload packed from byte
0 of the next flit, if its kind has a payload.
"""

from amaranth.lib import data

from .enums import IntEnum
from .transfer import PE_BITS, TRANSFER_ID_BITS, Endpoint, Reduce, RegisterWrite, Status

__all__ = ["LENGTH_BITS", "TAG_BITS", "Header", "PacketKind"]

LENGTH_BITS = 13
TAG_BITS = 8


class PacketKind(IntEnum, shape=3):
    """Requests have the codes of their ``Operation``."""

    WRITE = 0
    """Has a payload. Answered by ACK."""
    READ = 1
    """Answered by DATA, or by ACK if it is refused."""
    COMPARE_SWAP = 2
    """Has a payload. Answered by ACK."""
    REGISTER = 3
    """Answered by ACK."""
    ACK = 4
    DATA = 5
    """Has a payload."""


Header = data.StructLayout(
    {
        "destination": PE_BITS,
        "source": PE_BITS,
        "kind": PacketKind,
        "tag": TAG_BITS,  # Chosen by the requester, and repeated in the response.
        "length": LENGTH_BITS,
        "body": data.UnionLayout(
            {
                "access": data.StructLayout({"target": Endpoint, "reduce": Reduce, "compare": 64}),
                "register": data.StructLayout({"write": RegisterWrite, "id": TRANSFER_ID_BITS}),
                "ack": data.StructLayout({"status": Status, "value": 64}),
            }
        ),
    }
)
