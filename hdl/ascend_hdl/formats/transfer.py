"""What UDMA, the CCU and the load/store bridge ask of the transport. All of it is our design."""

from amaranth.lib import data

from ..config.topology import PE_BITS
from .enums import IntEnum

__all__ = [
    "ADDRESS_BITS",
    "DIE_ADDRESS_BIT",
    "FLOW_BITS",
    "MAX_TRANSFER_BYTES",
    "PE_BITS",
    "TRANSFER_ID_BITS",
    "Completion",
    "DataType",
    "Endpoint",
    "Guard",
    "Operation",
    "Reduce",
    "ReduceOp",
    "RegisterFile",
    "RegisterWrite",
    "RemoteRegisterWrite",
    "Space",
    "Status",
    "Token",
    "Transfer",
]

ADDRESS_BITS = 48
TRANSFER_ID_BITS = 8
FLOW_BITS = 8
MAX_TRANSFER_BYTES = 1 << 28
DIE_ADDRESS_BIT = 27
"""In an address of the spaces BUFFER and XN, this bit says whose CCU has the bytes."""


class Operation(IntEnum, shape=2):
    """What a transfer does."""

    WRITE = 0
    """Copy ``local`` to ``remote``. With reduce, it is also fetch-and-add."""
    READ = 1
    """Copy ``remote`` to ``local``."""
    COMPARE_SWAP = 2
    """A WRITE of 4 or 8 aligned bytes that lands only if ``remote`` holds ``compare``."""
    REGISTER = 3
    """Hand ``register`` to the peer's CCU. Endpoints and length are ignored."""


class Space(IntEnum, shape=2):
    """The storage that an address points into."""

    MEMORY = 0
    BUFFER = 1
    """The CCU's MS buffers, as flat bytes: buffer i starts at 4096 i."""
    IMMEDIATE = 2
    """At most 8 bytes, for ``local`` only: written from ``immediate``, or read into ``value``."""
    XN = 3
    """The CCU's XN file, 8 bytes a register. Reached through a region of this space."""


class Guard(IntEnum, shape=2):
    """How the owner of a MEMORY address checks it against its region table."""

    NONE = 0
    BOUNDS = 1
    """The bytes must lie in some region."""
    TOKEN = 2
    """The bytes must lie in a region that has this token."""


class ReduceOp(IntEnum, shape=2):
    """How new data is combined with what is there. ``NONE`` overwrites it."""

    NONE = 0
    ADD = 1
    MAX = 2
    MIN = 3


class DataType(IntEnum, shape=4):
    """The vendor's transfer codes, and INT64, which only adds, for 64-bit atomics."""

    INT8 = 0
    INT16 = 1
    INT32 = 2
    UINT8 = 3
    UINT16 = 4
    UINT32 = 5
    FP16 = 6
    FP32 = 7
    BF16 = 8
    BF16_SATURATING = 9
    INT64 = 10


class Status(IntEnum, shape=3):
    """The first fault that a transfer met. Each client maps it to the vendor's code."""

    OK = 0
    LOCAL_DENIED = 1
    """The guard of ``local`` refused it."""
    LOCAL_UNMAPPED = 2
    """Memory answered ``local`` with an AXI error."""
    REMOTE_DENIED = 3
    REMOTE_UNMAPPED = 4
    UNSUPPORTED = 5
    """A misaligned compare-and-swap, a reduce of part of an element, or a unit that is absent."""


class RegisterFile(IntEnum, shape=2):
    """Which of the CCU's registers a write is for."""

    NONE = 0
    XN = 1
    GSA = 2


Token = data.StructLayout({"value": 32, "id": 20})

Endpoint = data.StructLayout(
    {"space": Space, "address": ADDRESS_BITS, "guard": Guard, "token": Token}
)

Reduce = data.StructLayout({"op": ReduceOp, "dtype": DataType})

RegisterWrite = data.StructLayout(
    {
        "file": RegisterFile,
        "index": 16,
        "value": 64,
        "cke": 16,
        "mask": 16,
        "die": 1,
        "source_die": 1,
    }
)
"""In the CCU of ``die``, write the register, if any, and then OR ``mask`` into the CKE."""

RemoteRegisterWrite = data.StructLayout(
    {"write": RegisterWrite, "source": PE_BITS, "id": TRANSFER_ID_BITS}
)
"""A register write as it arrives, with the PE and the transfer that sent it."""

Transfer = data.StructLayout(
    {
        "id": TRANSFER_ID_BITS,
        "operation": Operation,
        "peer": PE_BITS,  # The PE's own number takes the loopback.
        "local": Endpoint,
        "remote": Endpoint,
        "length": MAX_TRANSFER_BYTES.bit_length(),  # In bytes, at least 1.
        "reduce": Reduce,  # destination = op(destination, source); the destination is MEMORY.
        "immediate": 64,
        "compare": 64,
        "register": RegisterWrite,
        "flow": FLOW_BITS,  # Flows take turns. Within one, long transfers are sent in order.
    }
)

Completion = data.StructLayout({"id": TRANSFER_ID_BITS, "status": Status, "value": 64})
"""Every byte of the transfer is visible, or it has failed and nothing of it is still in flight.

For COMPARE_SWAP, a reducing WRITE of at most 8 bytes and a READ into IMMEDIATE, ``value`` is what
``remote`` held before, zero-extended.
"""
