"""Cuts one client's transfers into packets."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import TransportConfig
from ..formats.packet import LENGTH_BITS, TAG_BITS
from ..formats.transfer import DataType, Operation, ReduceOp, Space, Transfer
from ..lib.fields import assign, moves
from .reduce.lane import ELEMENT_BYTES
from .rules import splitter_rules
from .tracker import Retirement

__all__ = ["Piece", "Splitter"]

Piece = data.StructLayout(
    {
        "transfer": Transfer,  # What is left of it, this packet included.
        "length": LENGTH_BITS,
        "index": TAG_BITS,  # Of the packet in its transfer. It wraps.
        "leader": TAG_BITS,  # The tag of the first packet, unless this is it.
        "first": 1,
        "last": 1,
        "unsupported": 1,
    }
)


class Splitter(wiring.Component):
    """Cuts one client's transfers into pieces, each of which becomes a packet.

    Once a packet has failed, the next piece of its transfer is the last. A READ waits while the
    client has its share of reads in flight.

    Latency: 1 cycle, at a piece a cycle and with no gap between transfers.

    Ports:
        transfers: From the client.
        valid, piece: The piece on offer.
        take, tag: It is issued, under this tag.
        retired: A packet of any client has ended.
    """

    def __init__(self, config: TransportConfig, client: int) -> None:
        self._config, self._client = config, client
        super().__init__(
            {
                "transfers": In(stream.Signature(Transfer)),
                "piece": Out(Piece),
                "valid": Out(1),
                "take": In(1),
                "tag": In(TAG_BITS),
                "retired": In(stream.Signature(Retirement, always_ready=True)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, piece, retired = self._config, self.piece, self.retired.payload
        size = config.packet_bytes
        rest = Signal(Transfer, reset_less=True)
        active = Signal()
        started = Signal()
        failed = Signal()
        index = Signal(TAG_BITS)
        leader = Signal(TAG_BITS)
        reading = Signal(range((config.read_packets + 1) * size))
        packets_reading = reading[size.bit_length() - 1 :]
        fits = Signal()
        unsupported = Signal()
        is_read = rest.operation == Operation.READ
        m.d.comb += [
            self.valid.eq(active & ~(is_read & (packets_reading >= config.read_packets))),
            self.transfers.ready.eq(~active | (self.take & piece.last)),
            *assign(
                piece,
                transfer=rest,
                length=Mux(fits, rest.length, size),
                index=index,
                leader=leader,
                first=~started,
                last=fits | failed | unsupported | (rest.operation == Operation.REGISTER),
                unsupported=unsupported,
            ),
        ]

        ours = self.retired.valid & (retired.client == self._client)
        asked, answered = Mux(self.take & is_read, piece.length, 0), Mux(ours, retired.read, 0)
        m.d.sync += reading.eq(reading + asked - answered)
        with m.If(ours & retired.failed & started & (retired.leader == leader)):
            m.d.sync += failed.eq(1)

        with m.If(self.take & piece.last):
            m.d.sync += [active.eq(0), started.eq(0), failed.eq(0), index.eq(0)]
        with m.Elif(self.take):
            m.d.sync += [
                started.eq(1),
                index.eq(index + 1),
                leader.eq(Mux(started, leader, self.tag)),
                fits.eq(rest.length <= 2 * size),
                rest.length.eq(rest.length - size),
                rest.local.address.eq(rest.local.address + size),
                rest.remote.address.eq(rest.remote.address + size),
            ]
        new = self.transfers.payload
        is_unsupported = _is_unsupported(m, new)
        with m.If(moves(self.transfers)):
            m.d.sync += [
                active.eq(1),
                rest.eq(new),
                fits.eq(new.length <= size),
                unsupported.eq(is_unsupported),
            ]
        splitter_rules(m, config, self)
        return m


def _is_unsupported(m: Module, transfer: data.View) -> Value:
    length, reduce = transfer.length, transfer.reduce
    bad_reduce = Signal()
    bad_operands = Signal()
    with m.Switch(reduce.dtype):
        for dtype, size in ELEMENT_BYTES.items():
            with m.Case(dtype):
                bad_op = reduce.op != ReduceOp.ADD if dtype == DataType.INT64 else 0
                m.d.comb += bad_reduce.eq((length & (size - 1)).any() | bad_op)
        with m.Default():
            m.d.comb += bad_reduce.eq(1)

    with m.If(transfer.operation == Operation.COMPARE_SWAP):
        address = transfer.remote.address
        aligned = ((length == 4) & (address[:2] == 0)) | ((length == 8) & (address[:3] == 0))
        m.d.comb += bad_operands.eq(~aligned | (reduce.op != ReduceOp.NONE))
    with m.Elif(reduce.op != ReduceOp.NONE):
        m.d.comb += bad_operands.eq(bad_reduce)

    bad_immediate = (transfer.remote.space == Space.IMMEDIATE) | (
        (transfer.local.space == Space.IMMEDIATE) & (length > 8)
    )
    is_access = transfer.operation != Operation.REGISTER
    return is_access & ((length == 0) | bad_operands | bad_immediate)
