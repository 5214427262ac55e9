"""What the UDMA engine and its software exchange in memory. The layouts are the vendor's.

A send queue (SQ) is a ring of 64 B blocks. A work queue entry (WQE) fills one to four of them: a
``WqeHeader``, a ``NotifySegment`` if it notifies, and then ``Sge``s or inline bytes. An atomic has
one ``Sge``, and its operands start the second block: the addend, or the swap and compare values.
A completion queue (CQ) is a ring of ``Cqe``s. Everything is little-endian.
"""

from amaranth.lib import data

from .enums import IntEnum

__all__ = [
    "BLOCK_BYTES",
    "HEADER_BYTES",
    "MAX_WQE_BLOCKS",
    "NOTIFY_BYTES",
    "SGE_BYTES",
    "SIGNAL_BYTES",
    "Cqe",
    "CqeStatus",
    "NotifySegment",
    "Opcode",
    "PlaceOrder",
    "ReduceOpcode",
    "Sge",
    "WqeFlags",
    "WqeHeader",
]

BLOCK_BYTES = 64
MAX_WQE_BLOCKS = 4
SIGNAL_BYTES = 8


class Opcode(IntEnum, shape=5):
    """The engine runs WRITE, WRITE_WITH_NOTIFY, READ, CAS, FAA and NOP, and refuses the others."""

    SEND = 0x00
    SEND_WITH_IMMEDIATE = 0x01
    SEND_WITH_INVALIDATE = 0x02
    WRITE = 0x03
    WRITE_WITH_IMMEDIATE = 0x04
    WRITE_WITH_NOTIFY = 0x05
    READ = 0x06
    CAS = 0x07
    ATOMIC_SWAP = 0x08
    ATOMIC_STORE = 0x09
    ATOMIC_LOAD = 0x0A
    FAA = 0x0B
    NOP = 0x11
    WRITE_WITH_ATOMIC_ADD = 0x19


class PlaceOrder(IntEnum, shape=2):
    """How a WQE is ordered with the earlier ones of its queue."""

    NONE = 0
    RELAXED = 1
    STRONG = 2
    """Starts after the earlier relaxed and strong WQEs of its queue have completed."""


class ReduceOpcode(IntEnum, shape=4):
    """The vendor's codes for the reduction of a WQE."""

    MAX = 0x8
    MIN = 0x9
    ADD = 0xA


class CqeStatus(IntEnum, shape=11):
    """A CQE's status times 256, plus its substatus: what SHMEM's poll returns."""

    OK = 0x000
    UNSUPPORTED_OPCODE = 0x100
    LOCAL_LENGTH = 0x201
    LOCAL_ACCESS = 0x202
    LOCAL_RESPONSE_LENGTH = 0x203
    LOCAL_POISONED = 0x204
    REMOTE_UNSUPPORTED = 0x301
    REMOTE_ACCESS = 0x302
    REMOTE_POISONED = 0x304
    RETRIES_EXHAUSTED = 0x400
    ACK_TIMEOUT = 0x500
    FLUSHED = 0x600


WqeFlags = data.StructLayout(
    {
        "place_odr": 2,  # A PlaceOrder.
        "comp_order": 1,
        "fence": 1,  # Start after the queue's earlier reads and atomics have completed.
        "se": 1,
        "cqe": 1,  # Write a CQE on success too.
        "inline_en": 1,
        "udf_flag": 1,  # Reduce, as ``reduce_opcode`` and ``reduce_data_type`` say.
    }
)

WqeHeader = data.StructLayout(
    {
        "sqe_bb_idx": 16,
        "flags": WqeFlags,
        "rsv0": 3,
        "nf": 1,
        "token_en": 1,
        "rmt_jetty_type": 2,
        "owner": 1,  # 1 on the ring's even laps.
        "target_hint": 8,
        "opcode": 8,
        "rsv1": 6,
        "inline_msg_len": 10,
        "tp_id": 24,
        "sge_num": 8,
        "rmt_token_id": 20,  # The vendor's rmt_jetty_or_seg_id.
        "rsv2": 12,
        "rmt_eid": 128,
        "rmt_token_value": 32,
        "udf_type": 8,  # 0 is reduce.
        "reduce_data_type": 4,  # A transfer.DataType, up to BF16_SATURATING.
        "reduce_opcode": 4,
        "rsv3": 16,
        "rmt_addr": 64,
    }
)

NotifySegment = data.StructLayout(
    {"token_id": 20, "rsv0": 12, "token_value": 32, "addr": 64, "data": 64, "rsv1": 64}
)

Sge = data.StructLayout({"len": 32, "token_id": 32, "va": 64})
"""A scatter-gather element: ``len`` bytes of local memory."""

HEADER_BYTES: int = WqeHeader.size // 8
NOTIFY_BYTES: int = NotifySegment.size // 8
SGE_BYTES: int = Sge.size // 8

Cqe = data.StructLayout(
    {
        "s_r": 1,
        "is_jetty": 1,
        "owner": 1,  # 1 on the ring's even laps.
        "inline_en": 1,
        "opcode": 3,
        "fd": 1,
        "rsv0": 8,
        "substatus": 8,
        "status": 8,
        "entry_idx": 16,  # The index of the WQE's last block.
        "local_num": 20,
        "rmt_idx": 20,
        "rsv1": 8,
        "tpn": 24,
        "rsv2": 8,
        "byte_cnt": 32,
        "user_data": 64,
        "rmt_eid": 128,
        "data": 64,
        "inline_data": 96,
    }
)
