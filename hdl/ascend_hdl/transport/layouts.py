"""What the blocks of the transport hand to each other."""

from amaranth.lib import data

from ..config import TransportConfig
from ..formats.packet import LENGTH_BITS, TAG_BITS, Header
from ..formats.transfer import ADDRESS_BITS, PE_BITS, Reduce, Space, Status
from ..lib.interfaces import Link

__all__ = [
    "Extent",
    "Landing",
    "Outcome",
    "Parcel",
    "Result",
    "Ticket",
    "WriteJob",
    "Written",
    "flit",
    "received_flit",
    "write_beat",
]

Extent = data.StructLayout({"space": Space, "address": ADDRESS_BITS, "length": LENGTH_BITS})
"""The bytes at one end of a packet."""

Parcel = data.StructLayout({"header": Header, "payload": Extent, "immediate": 64})
"""A packet whose payload has still to be read."""

Landing = data.StructLayout({"tag": TAG_BITS, "extent": Extent, "reduce": Reduce})
"""Where the data of a READ will go."""

Result = data.StructLayout({"tag": TAG_BITS, "status": Status, "value": 64})
"""How one of this PE's own packets ended."""

Ticket = data.StructLayout({"is_request": 1, "source": PE_BITS, "tag": TAG_BITS})
"""Who hears of a write: the PE that requested it, or else our own READ."""

WriteJob = data.StructLayout(
    {
        "extent": Extent,
        "reduce": Reduce,
        "swap": 1,
        "compare": 64,
        "status": Status,  # Unless it is OK, the payload is dropped.
        "ticket": Ticket,
    }
)

Outcome = data.StructLayout({"value": 64, "poisoned": 1, "unreadable": 1, "mismatch": 1})
"""What was learnt from a write's payload and from the old data at its destination."""

Written = data.StructLayout({"ticket": Ticket, "status": Status, "value": 64})


def flit(config: TransportConfig) -> data.StructLayout:
    return Link(config.data_bytes).flit


def received_flit(config: TransportConfig) -> data.StructLayout:
    return data.StructLayout({"flit": flit(config), "is_header": 1})


def write_beat(config: TransportConfig) -> data.StructLayout:
    """A payload flit, beside the job that it is part of."""
    return data.StructLayout({"flit": flit(config), "job": WriteJob})
