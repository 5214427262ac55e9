"""Arithmetic on rings whose depth is a run-time power of two, and on the WQEs in them."""

from typing import Any

from amaranth import Const, Module, Mux, Signal, Value

from ..formats.udma import INDEX_BITS
from ..formats.udma_rings import (
    BLOCK_BYTES,
    HEADER_BYTES,
    MAX_WQE_BLOCKS,
    NOTIFY_BYTES,
    SGE_BYTES,
    Opcode,
)
from .records import BLOCK_SHIFT, Extent

__all__ = ["extent_of", "owner_at", "position"]


_ATOMICS = (Opcode.CAS, Opcode.FAA, Opcode.ATOMIC_SWAP, Opcode.ATOMIC_STORE, Opcode.ATOMIC_LOAD)
_HEADER_AND_BODY = (
    *(Opcode.READ, Opcode.SEND, Opcode.SEND_WITH_IMMEDIATE, Opcode.SEND_WITH_INVALIDATE),
    *(Opcode.WRITE, Opcode.WRITE_WITH_IMMEDIATE),
)


def position(index: Value, depth_log2: Value) -> Value:
    """A free-running index, modulo the depth."""
    return index & ~(Const(-1, INDEX_BITS) << depth_log2)[:INDEX_BITS]


def owner_at(index: Value, depth_log2: Value) -> Value:
    """The owner bit of the entry at a free-running index."""
    return ~index.bit_select(depth_log2, 1)


def extent_of(m: Module, header: Any) -> Any:
    """A WQE has no length field: its size follows from its opcode and its counts."""
    size = Signal(13)
    extent = Signal(Extent)
    body = Mux(header.flags.inline_en, header.inline_msg_len, header.sge_num * SGE_BYTES)
    with m.Switch(header.opcode):
        with m.Case(*_ATOMICS):
            m.d.comb += size.eq(2 * BLOCK_BYTES)
        with m.Case(Opcode.WRITE_WITH_NOTIFY):
            m.d.comb += size.eq(HEADER_BYTES + NOTIFY_BYTES + body)
        with m.Case(*_HEADER_AND_BODY):
            m.d.comb += size.eq(HEADER_BYTES + body)
        with m.Default():
            m.d.comb += size.eq(BLOCK_BYTES)
    m.d.comb += [
        extent.oversize.eq(size > MAX_WQE_BLOCKS * BLOCK_BYTES),
        extent.blocks.eq(Mux(extent.oversize, 1, (size + BLOCK_BYTES - 1) >> BLOCK_SHIFT)),
    ]
    return extent
