"""What the stages pass to each other."""

from typing import Any

from amaranth.lib import data, stream

from ..formats.transfer import (
    ADDRESS_BITS,
    PE_BITS,
    TRANSFER_ID_BITS,
    Guard,
    Operation,
    Reduce,
    Token,
)
from ..formats.udma import INDEX_BITS, ISSUED, LENGTH_BITS, QUEUE_BITS, Role
from ..formats.udma_rings import BLOCK_BYTES, CqeStatus, WqeFlags
from ..lib.axi import Response

BLOCK_BITS = 8 * BLOCK_BYTES
BLOCK_SHIFT = (BLOCK_BYTES - 1).bit_length()
RING_BITS = ADDRESS_BITS - BLOCK_SHIFT
"""Of a ring's address, counted in blocks."""
SLOT_BITS = 8
MAX_PIECES = 13
"""The SGEs that fit in one WQE."""


def notice(layout: Any) -> stream.Signature:
    """A stream that cannot be stalled."""
    return stream.Signature(layout, always_ready=True)


def _struct(**fields: Any) -> data.StructLayout:
    return data.StructLayout(fields)


Extent = _struct(blocks=3, oversize=1)
"""The size of a WQE. One that claims more than four blocks counts as one block."""

Block = _struct(
    queue=QUEUE_BITS,
    index=INDEX_BITS,
    restart=1,  # The queue's first block since its set-up or a rewind, and so a header.
    extent=Extent,  # Meaningful if the block is a header.
    response=Response,
    data=BLOCK_BITS,
)

Gathered = _struct(queue=QUEUE_BITS, index=INDEX_BITS, extent=Extent, response=Response)
"""A WQE whose blocks have all arrived."""

ConsumerCount = _struct(queue=QUEUE_BITS, count=INDEX_BITS)
"""What a CQ doorbell record held."""

Rewind = _struct(
    queue=QUEUE_BITS,
    index=INDEX_BITS,
    reread_record=1,  # Read the CQ doorbell record and go on. Without it, park until woken.
)
"""The WQE at ``index`` cannot start yet: forget it and all that follows, and fetch them again."""

Piece = _struct(address=ADDRESS_BITS, length=LENGTH_BITS)
"""Local bytes that one transfer moves. Never empty."""

FollowUp = _struct(present=1, role=Role, address=ADDRESS_BITS, token=Token)
"""The transfer that a WQE makes after all its pieces have succeeded."""

Kind = _struct(ordered=1, reads=1)
"""Whether a later strong WQE, and a later fence, has to wait for a WQE."""

Work = _struct(
    queue=QUEUE_BITS,
    index=INDEX_BITS,
    blocks=3,
    opcode=8,
    flags=WqeFlags,
    kind=Kind,
    wrong_owner=1,
    status=CqeStatus,  # Unless it is OK, the pieces are thrown away.
    pieces=range(MAX_PIECES + 1),
    length=LENGTH_BITS,
    tpn=24,
    peer=PE_BITS,
    operation=Operation,
    reduce=Reduce,
    atomic=1,
    remote_address=ADDRESS_BITS,
    guard=Guard,
    token=Token,
    value=64,  # The signal, the addend or the swap value.
    compare=64,
    follow_up=FollowUp,
)
"""A parsed WQE. Its pieces travel ahead of it, on their own stream."""

Job = _struct(slot=SLOT_BITS, work=Work, discard=1)
"""A WQE that has started. With ``discard`` it was turned away, and its pieces must be dropped."""

Sent = _struct(slot=SLOT_BITS, transfer=ISSUED.layout)

Skipped = _struct(slot=SLOT_BITS, id=TRANSFER_ID_BITS, queue=QUEUE_BITS, status=CqeStatus)
"""Stands in for the completion of a job that moves no piece."""

FollowUpDue = _struct(slot=SLOT_BITS, id=TRANSFER_ID_BITS, old_value=64)
"""A follow-up keeps the id of the last piece, so it never waits for one."""

Finished = _struct(slot=SLOT_BITS, queue=QUEUE_BITS, status=CqeStatus)

Retirement = _struct(
    slot=SLOT_BITS,
    queue=QUEUE_BITS,
    index=INDEX_BITS,
    blocks=3,
    kind=Kind,
    status=CqeStatus,
    has_cqe=1,
    length=LENGTH_BITS,
    tpn=24,
)

Released = _struct(slot=SLOT_BITS, queue=QUEUE_BITS, kind=Kind, has_cqe=1)
"""A WQE has retired, and gives back what it held."""
