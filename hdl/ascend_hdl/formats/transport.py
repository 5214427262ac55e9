"""How software drives and observes the transport and the load/store bridge. All our design."""

from amaranth.lib import data

from .enums import IntEnum
from .packet import LENGTH_BITS, PacketKind
from .port import Port, PortKind
from .transfer import (
    ADDRESS_BITS,
    FLOW_BITS,
    MAX_TRANSFER_BYTES,
    PE_BITS,
    TRANSFER_ID_BITS,
    Completion,
    Reduce,
    Space,
    Status,
    Token,
)

__all__ = [
    "ACCESS",
    "ACCESS_DONE",
    "ACCESS_ISSUED",
    "ACCESS_REPLY",
    "ALLOWANCE_BITS",
    "BRIDGE_PORTS",
    "HEAP_WINDOW",
    "LINKS",
    "REGION",
    "REQUEST_SENT",
    "RESPONSE_SENT",
    "TRANSPORT_PORTS",
    "AccessKind",
]

REGION = Port(
    "transport",
    "region",
    PortKind.COMMAND,
    data.StructLayout(
        {
            "index": 6,  # Below ``config.regions``; any other is ignored.
            "valid": 1,
            "space": Space,  # MEMORY, or XN to send accesses to the XN file at address - base.
            "base": ADDRESS_BITS,
            "limit": ADDRESS_BITS + 1,  # The first address past the region.
            "token": Token,
            "die": 1,  # Whose XN file that is.
        }
    ),
    "Write one entry of the region table. It holds from the cycle after it is accepted.",
)

ALLOWANCE_BITS = 20

LINKS = Port(
    "transport",
    "links",
    PortKind.COMMAND,
    data.StructLayout(
        {
            "direct": 8,  # Bit n: link n leads to the PE whose number is this one's XOR n.
            # The bytes that may be in flight on a link: so many of writes, and as many of reads.
            "direct_allowance": ALLOWANCE_BITS,
            "switch_allowance": ALLOWANCE_BITS,
            "loopback_allowance": ALLOWANCE_BITS,
        }
    ),
    "Say which links are there, and how much fills each. All other packets take link 0, to the "
    "switch. After reset there is no direct link, and each allowance is four packets.",
)

_Sent = data.StructLayout(
    {
        "kind": PacketKind,
        "peer": PE_BITS,
        "bytes": LENGTH_BITS,  # The packet's whole payload.
        "flits": 8,  # Sent so far, the header and this one included.
        "first": 1,  # This is the packet's first payload flit.
        "last": 1,  # This is its last flit. Each packet has one such record.
    }
)
_SENT = "A packet's first payload flit, or its last flit, is on a {} link in this cycle."

REQUEST_SENT = Port("transport", "request_sent", PortKind.TRACE, _Sent, _SENT.format("request"))
RESPONSE_SENT = Port("transport", "response_sent", PortKind.TRACE, _Sent, _SENT.format("response"))

TRANSPORT_PORTS = (REGION, LINKS, REQUEST_SENT, RESPONSE_SENT)


class AccessKind(IntEnum, shape=2):
    """These have the codes of their ``Operation``."""

    STORE = 0
    """Copy from the core to ``address``. With ``reduce`` it is an atomic, such as fetch-and-add."""
    LOAD = 1
    """Copy from ``address`` to the core."""
    COMPARE_SWAP = 2
    """A STORE of 4 or 8 aligned bytes that lands only if ``address`` holds ``compare``."""


_LENGTH_BITS = MAX_TRANSFER_BYTES.bit_length()

HEAP_WINDOW = Port(
    "bridge",
    "window",
    PortKind.COMMAND,
    data.StructLayout({"base": ADDRESS_BITS, "stride_log2": 6, "pes": PE_BITS + 1}),
    "Place the window of 64 strides in which PE p owns the addresses from base + p * stride. An "
    "access to a stride from `pes` up fails as REMOTE_UNMAPPED. Every address outside the window "
    "is the PE's own, and so is every address while `pes` is 0, as it is after reset.",
)

ACCESS = Port(
    "bridge",
    "access",
    PortKind.COMMAND,
    data.StructLayout(
        {
            "id": TRANSFER_ID_BITS,  # Free again after its reply.
            "kind": AccessKind,
            "inline": 1,  # At most 8 bytes: stored from ``immediate``, or loaded into the reply.
            "core_address": ADDRESS_BITS,  # In the PE's own memory. Unused if ``inline``.
            "address": ADDRESS_BITS,
            "length": _LENGTH_BITS,  # In bytes, at least 1.
            "reduce": Reduce,
            "immediate": 64,
            "compare": 64,
            "flow": FLOW_BITS,  # The pipe that makes it. Flows share a link packet by packet.
        }
    ),
    "A core's access to global memory. Accesses are not ordered with each other.",
)

ACCESS_REPLY = Port(
    "bridge",
    "reply",
    PortKind.REPLY,
    Completion,
    "The access is visible, or has failed: LOCAL is the core's side and REMOTE is `address`. "
    "`value` is what `address` held, for an inline load and for an atomic of at most 8 bytes.",
)

ACCESS_ISSUED = Port(
    "bridge",
    "issued",
    PortKind.TRACE,
    data.StructLayout(
        {
            "id": TRANSFER_ID_BITS,
            "kind": AccessKind,
            "peer": PE_BITS,
            "inline": 1,
            "core_address": ADDRESS_BITS,
            "address": ADDRESS_BITS,
            "length": _LENGTH_BITS,
            "reduce": Reduce,
        }
    ),
    "The transport took an access.",
)

ACCESS_DONE = Port(
    "bridge",
    "done",
    PortKind.TRACE,
    data.StructLayout({"id": TRANSFER_ID_BITS, "status": Status}),
    "An access ended, in the cycle of its reply.",
)

BRIDGE_PORTS = (HEAP_WINDOW, ACCESS, ACCESS_REPLY, ACCESS_ISSUED, ACCESS_DONE)
