"""The ports of the UDMA engine, which are our design. ``udma_rings`` has the WQE and the CQE.

A WQE is named by its queue and ``index``: the free-running count of SQ blocks before it, modulo
2^16. Its records come in this order: ``FETCHED``, then ``ISSUED`` and ``COMPLETED`` for each of
its transfers, then ``RETIRED``. Each queue's WQEs are fetched, and retired, in posting order.
"""

from amaranth.lib import data

from .enums import IntEnum
from .port import Port, PortKind
from .transfer import (
    ADDRESS_BITS,
    MAX_TRANSFER_BYTES,
    PE_BITS,
    TRANSFER_ID_BITS,
    Operation,
    Reduce,
    Space,
    Status,
)
from .udma_rings import CqeStatus, WqeFlags

__all__ = [
    "COMPLETED",
    "CQ_SNOOP",
    "DOORBELL",
    "ERROR",
    "FETCHED",
    "INDEX_BITS",
    "ISSUED",
    "LENGTH_BITS",
    "PORTS",
    "QUEUE_BITS",
    "RETIRED",
    "SETUP",
    "WARNING",
    "Anomaly",
    "Role",
]

QUEUE_BITS = 6
INDEX_BITS = 16
LENGTH_BITS = MAX_TRANSFER_BYTES.bit_length()


class Role(IntEnum, shape=2):
    """What a transfer does for its WQE."""

    DATA = 0
    """One SGE, a run of inline bytes, or the atomic operation itself."""
    NOTIFY = 1
    """The 8 B signal. It is issued after all the DATA transfers have completed."""
    FETCHED_VALUE = 2
    """An atomic's old value on its way to the SGE: ``peer`` and ``remote`` are the PE's own."""


class Anomaly(IntEnum, shape=3):
    """What a ``WARNING`` is about."""

    NO_SUCH_QUEUE = 0
    """A doorbell for a queue that is not set up, or a set-up of one that is absent: ignored."""
    SQ_OVERRUN = 1
    """The head, ``index``, is over a ring ahead, or went back. The queue awaits a better one."""
    OWNER_MISMATCH = 2
    """The WQE at ``index`` has the wrong lap's owner bit. It runs all the same."""
    CQ_FULL = 3
    """The WQE at ``index`` has to wait for room in the CQ."""
    RECORD_FAULT = 4
    """Memory refused the read of the CQ doorbell record, which is taken as unchanged."""
    CQE_LOST = 5
    """Memory refused the CQE of the WQE at ``index``."""


def _port(name: str, kind: PortKind, fields: dict[str, object], about: str) -> Port:
    return Port("udma", name, kind, data.StructLayout({"queue": QUEUE_BITS, **fields}), about)


SETUP = _port(
    "setup",
    PortKind.COMMAND,
    {
        "sq_address": ADDRESS_BITS,  # A multiple of 64.
        "sq_depth_log2": 4,  # Of the depth in blocks.
        "sq_index": INDEX_BITS,  # The head of the empty SQ, usually 0.
        "cq_address": ADDRESS_BITS,  # A multiple of 64.
        "cq_depth_log2": 4,
        "cq_index": INDEX_BITS,  # The consumer count of the empty CQ, usually 0.
        "cq_doorbell_address": ADDRESS_BITS,  # Of the 32-bit consumer count; a multiple of 4.
        "peer": PE_BITS,
        "eid": 128,  # The peer's, as its WQEs hold it.
        "local_jetty": 20,  # This and the next two only go into CQEs.
        "remote_jetty": 20,
        "cookie": 64,
    },
    "Make a queue pair, empty and free of errors. While one is offered, doorbells wait.",
)
DOORBELL = _port(
    "doorbell",
    PortKind.COMMAND,
    {"head": 32},
    "The SQ holds WQEs up to this free-running block count. The low 16 bits matter.",
)
CQ_SNOOP = _port(
    "cq_snoop", PortKind.COMMAND, {}, "The queue's CQ doorbell record has been written."
)

FETCHED = _port(
    "fetched",
    PortKind.TRACE,
    {"index": INDEX_BITS, "blocks": 3, "opcode": 8, "flags": WqeFlags},
    "A WQE starts: it has been read, has room in the CQ, and its fence and order are met.",
)

_TRANSFER: dict[str, object] = {
    "index": INDEX_BITS,
    "id": TRANSFER_ID_BITS,
    "role": Role,
    "operation": Operation,
    "reduce": Reduce,
    "peer": PE_BITS,
    "local_space": Space,  # If IMMEDIATE, no local memory is touched.
    "local_address": ADDRESS_BITS,
    "remote_address": ADDRESS_BITS,
    "length": LENGTH_BITS,
}
ISSUED = _port("issued", PortKind.TRACE, _TRANSFER, "The transport took a transfer of a WQE.")
COMPLETED = _port(
    "completed", PortKind.TRACE, {**_TRANSFER, "status": Status}, "A transfer has completed."
)

_RETIREMENT: dict[str, object] = {
    "index": INDEX_BITS,
    "status": CqeStatus,
    "has_cqe": 1,
    "cq_index": INDEX_BITS,  # The count of the queue's CQEs before this one.
}
RETIRED = _port(
    "retired",
    PortKind.TRACE,
    _RETIREMENT,
    "A WQE is over, and its CQE, if it has one, is on its way to memory.",
)
ERROR = _port(
    "error", PortKind.REPLY, _RETIREMENT, "A WQE retired with a status other than OK or FLUSHED."
)
WARNING = _port(
    "warning",
    PortKind.TRACE,
    {"anomaly": Anomaly, "index": INDEX_BITS},
    "Something is amiss that no CQE reports.",
)

PORTS = (SETUP, DOORBELL, CQ_SNOOP, FETCHED, ISSUED, COMPLETED, RETIRED, ERROR, WARNING)
