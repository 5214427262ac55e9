"""Turns the vendor's WQE bytes into work, and finds the faults that the bytes alone show."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import UdmaConfig
from ..formats.enums import IntEnum
from ..formats.transfer import (
    ADDRESS_BITS,
    MAX_TRANSFER_BYTES,
    PE_BITS,
    DataType,
    Guard,
    Operation,
    ReduceOp,
)
from ..formats.udma import INDEX_BITS, LENGTH_BITS, SETUP, Role
from ..formats.udma_rings import (
    BLOCK_BYTES,
    HEADER_BYTES,
    MAX_WQE_BLOCKS,
    NOTIFY_BYTES,
    SGE_BYTES,
    SIGNAL_BYTES,
    CqeStatus,
    NotifySegment,
    Opcode,
    PlaceOrder,
    ReduceOpcode,
    Sge,
    WqeHeader,
)
from ..lib.axi import FAILURES, Response
from ..lib.fields import assign, fields_of
from ..lib.storage import Table
from .records import BLOCK_BITS, BLOCK_SHIFT, MAX_PIECES, RING_BITS, Gathered, Piece, Work, notice
from .rings import owner_at, position

__all__ = ["Parse"]


_REDUCE_TYPES = [dtype for dtype in DataType if dtype is not DataType.INT64]
"""Those that a WQE can name. INT64 is our own code, for atomics."""


class _Step(IntEnum, shape=2):
    HEADER = 0
    OPERANDS = 1
    """The second block of a notify or an atomic, and the place of inline bytes."""
    PIECES = 2
    OFFER = 3


def _out_of_reach(address: Value, length: Value | int) -> Value:
    return address[ADDRESS_BITS:].any() | (address[:ADDRESS_BITS] + length > 1 << ADDRESS_BITS)


def _is(header: Any, *opcodes: Opcode) -> Value:
    return header.opcode.matches(*opcodes)


class Parse(wiring.Component):
    """Turns a WQE into pieces, which are its runs of local bytes, and a description of its work.

    Whoever takes ``pieces`` needs room for ``MAX_PIECES`` of them before it sees the work.

    Latency: a plain put or get takes 3 cycles, and 1 more for each further piece.

    Ports:
        installed: A queue has been set up.
        wqes: The WQE to parse.
        select, content: Reads the blocks of that WQE.
        pieces: Its pieces, which go first.
        work: All else about it, with any fault that its bytes show.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: UdmaConfig) -> None:
        self._config = config
        super().__init__(
            {
                "installed": In(notice(SETUP.layout)),
                "wqes": In(stream.Signature(Gathered)),
                "select": Out(range(MAX_WQE_BLOCKS)),
                "content": In(BLOCK_BITS),
                "pieces": Out(stream.Signature(Piece)),
                "work": Out(stream.Signature(Work)),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        setup, wqe, work = self.installed.payload, self.wqes.payload, self.work.payload
        contexts = Table(
            m, "contexts", self._config.queues, ring=RING_BITS, depth_log2=4, peer=PE_BITS, eid=128
        )
        with m.If(self.installed.valid):
            contexts.write(
                setup.queue,
                ring=setup.sq_address[BLOCK_SHIFT:],
                depth_log2=setup.sq_depth_log2,
                **fields_of(setup, "peer", "eid"),
            )
        context = contexts.read(wqe.queue)

        step = Signal(_Step)
        header = Signal(WqeHeader, reset_less=True)
        sge = Signal(Sge, reset_less=True)
        next_sge = Signal(range(MAX_WQE_BLOCKS * BLOCK_BYTES // SGE_BYTES))  # Its place in the WQE.
        sges_left = Signal(range(MAX_PIECES + 1))
        wrapped_bytes = Signal.like(header.inline_msg_len)
        total = Signal(LENGTH_BITS)
        refusal = Signal(CqeStatus)  # What is wrong with the WQE as a whole.
        bad_length, bad_local, bad_eid, bad_signal = (
            Signal(name=name) for name in ("bad_length", "bad_local", "bad_eid", "bad_signal")
        )
        notifies, atomic = (
            _is(header, Opcode.WRITE_WITH_NOTIFY),
            _is(header, Opcode.CAS, Opcode.FAA),
        )
        is_nop = _is(header, Opcode.NOP)

        with m.Switch(step):
            with m.Case(_Step.HEADER), m.If(self.wqes.valid):
                seen = WqeHeader(self.content[: WqeHeader.size])
                verdict = self._judge_form(m, seen)
                plain = _is(seen, Opcode.WRITE, Opcode.READ) & ~seen.flags.inline_en
                has_sges = (verdict == CqeStatus.OK) & ~_is(seen, Opcode.NOP)
                m.d.sync += [
                    step.eq(Mux(plain, _Step.PIECES, _Step.OPERANDS)),
                    header.eq(seen),
                    sge.eq(self.content[WqeHeader.size :]),
                    next_sge.eq(HEADER_BYTES // SGE_BYTES + 1),
                    sges_left.eq(Mux(has_sges, Mux(seen.flags.inline_en, 2, seen.sge_num), 0)),
                    refusal.eq(verdict),
                    bad_eid.eq(seen.rmt_eid != context.eid),
                    *(flag.eq(0) for flag in (total, bad_length, bad_local, bad_signal)),
                    *assign(
                        work,
                        **fields_of(wqe, "queue", "index"),
                        blocks=wqe.extent.blocks,
                        peer=context.peer,
                        pieces=0,
                        wrong_owner=~wqe.response.matches(*FAILURES)
                        & (seen.owner != owner_at(wqe.index, context.depth_log2)),
                    ),
                ]

            with m.Case(_Step.OPERANDS):
                m.d.comb += self.select.eq(1)
                m.d.sync += step.eq(_Step.PIECES)
                with m.If(notifies):
                    segment = NotifySegment(Cat(sge, self.content[: Sge.size]))
                    m.d.sync += [
                        work.value.eq(segment.data),
                        work.follow_up.address.eq(segment.addr),
                        *assign(
                            work.follow_up.token, id=segment.token_id, value=segment.token_value
                        ),
                        bad_signal.eq(_out_of_reach(segment.addr, SIGNAL_BYTES)),
                        sge.eq(self.content.word_select(1, Sge.size)),
                        next_sge.eq((HEADER_BYTES + NOTIFY_BYTES) // SGE_BYTES + 1),
                    ]
                with m.If(atomic):
                    wide = sge.len == 8
                    m.d.sync += [
                        work.value.eq(Mux(wide, self.content[:64], self.content[:32])),
                        work.compare.eq(Mux(wide, self.content[64:128], self.content[32:64])),
                        work.follow_up.address.eq(sge.va),
                        bad_length.eq(~sge.len.matches(4, 8)),
                    ]
                with m.If(header.flags.inline_en):
                    # The ring itself is the source: up to its end, and then from its start.
                    block = position((wqe.index + notifies)[:INDEX_BITS], context.depth_log2)
                    offset = Mux(notifies, HEADER_BYTES + NOTIFY_BYTES - BLOCK_BYTES, HEADER_BYTES)
                    room = ((1 << context.depth_log2) - block).as_unsigned() * BLOCK_BYTES - offset
                    wraps = header.inline_msg_len > room
                    m.d.sync += [
                        sge.va.eq(Cat(offset[:BLOCK_SHIFT], (context.ring + block)[:RING_BITS])),
                        sge.len.eq(Mux(wraps, room, header.inline_msg_len)),
                        wrapped_bytes.eq(Mux(wraps, header.inline_msg_len - room, 0)),
                    ]

            with m.Case(_Step.PIECES):
                m.d.comb += [
                    self.select.eq(next_sge[2:]),
                    self.pieces.valid.eq((sges_left != 0) & (sge.len != 0)),
                ]
                with m.If(self.pieces.valid & self.pieces.ready):
                    m.d.sync += [
                        total.eq(total + sge.len),
                        work.pieces.eq(work.pieces + 1),
                        bad_length.eq(bad_length | (total + sge.len > MAX_TRANSFER_BYTES)),
                        bad_local.eq(bad_local | _out_of_reach(sge.va, sge.len)),
                    ]
                with m.If(self.pieces.ready):
                    m.d.sync += [sges_left.eq(sges_left - 1), next_sge.eq(next_sge + 1)]
                    with m.If(header.flags.inline_en):
                        m.d.sync += assign(sge, va=context.ring << BLOCK_SHIFT, len=wrapped_bytes)
                    with m.Else():
                        m.d.sync += sge.eq(self.content.word_select(next_sge[:2], Sge.size))
                    with m.If(sges_left <= 1):
                        m.d.comb += self.wqes.ready.eq(1)
                        m.d.sync += step.eq(_Step.OFFER)

            with m.Case(_Step.OFFER):
                m.d.comb += self.work.valid.eq(1)
                with m.If(self.work.ready):
                    m.d.sync += step.eq(_Step.HEADER)

        bad_reduce = self._describe(m, header, total)
        misaligned = atomic & (header.rmt_addr[:3] & (total[:4] - 1)).any()
        bad_remote = bad_signal | ((total != 0) & _out_of_reach(header.rmt_addr, total))
        status: Value = Value.cast(CqeStatus.OK)
        for applies, code in reversed(
            [  # The first that applies is reported.
                ((refusal != CqeStatus.OK) | is_nop, refusal),
                (bad_length, CqeStatus.LOCAL_LENGTH),
                (bad_local, CqeStatus.LOCAL_ACCESS),
                (bad_eid, CqeStatus.ACK_TIMEOUT),
                (bad_reduce | misaligned, CqeStatus.REMOTE_UNSUPPORTED),
                (bad_remote, CqeStatus.REMOTE_ACCESS),
            ]
        ):
            status = Mux(applies, code, status)

        m.d.comb += [
            work.status.eq(status),
            *assign(self.pieces.payload, address=sge.va, length=sge.len),
            self.busy.eq(
                Mux(
                    self.work.valid,
                    self.work.ready,
                    self.wqes.valid & ((step != _Step.PIECES) | self.pieces.ready),
                )
            ),
        ]
        return m

    def _judge_form(self, m: Module, header: Any) -> Value:
        """Why the WQE's body cannot be read, or OK."""
        wqe = self.wqes.payload
        verdict = Signal(CqeStatus)
        atomic = _is(header, Opcode.CAS, Opcode.FAA)
        supported = _is(header, Opcode.WRITE, Opcode.WRITE_WITH_NOTIFY, Opcode.NOP) | (
            (atomic | _is(header, Opcode.READ)) & ~header.flags.inline_en
        )
        with m.If(wqe.response == Response.DECERR):
            m.d.comb += verdict.eq(CqeStatus.LOCAL_ACCESS)
        with m.Elif(wqe.response == Response.SLVERR):
            m.d.comb += verdict.eq(CqeStatus.LOCAL_POISONED)
        with m.Elif(~supported):
            m.d.comb += verdict.eq(CqeStatus.UNSUPPORTED_OPCODE)
        with m.Elif(wqe.extent.oversize | (atomic & (header.sge_num != 1))):
            m.d.comb += verdict.eq(CqeStatus.LOCAL_LENGTH)
        return verdict

    def _describe(self, m: Module, header: Any, total: Value) -> Value:
        """Fill in the work from the header. Returns whether it asks for an unknown reduction."""
        work = self.work.payload
        bad_reduce = Signal()
        atomic = _is(header, Opcode.CAS, Opcode.FAA)
        m.d.comb += [
            *assign(
                work,
                **fields_of(header, "opcode", "flags"),
                length=total,
                tpn=Mux(_is(header, Opcode.NOP), 0, header.tp_id),
                atomic=atomic,
                remote_address=header.rmt_addr,
                guard=Mux(header.token_en, Guard.TOKEN, Guard.BOUNDS),
            ),
            *assign(work.token, id=header.rmt_token_id, value=header.rmt_token_value),
            *assign(
                work.kind,
                ordered=header.flags.place_odr != PlaceOrder.NONE,
                reads=atomic | _is(header, Opcode.READ),
            ),
            *assign(
                work.follow_up,
                present=atomic | _is(header, Opcode.WRITE_WITH_NOTIFY),
                role=Mux(atomic, Role.FETCHED_VALUE, Role.NOTIFY),
            ),
        ]
        with m.If(_is(header, Opcode.READ)):
            m.d.comb += work.operation.eq(Operation.READ)

        with m.If(_is(header, Opcode.CAS)):
            m.d.comb += work.operation.eq(Operation.COMPARE_SWAP)
        with m.Elif(_is(header, Opcode.FAA)):
            dtype = Mux(total[3], DataType.INT64, DataType.INT32)
            m.d.comb += assign(work.reduce, op=ReduceOp.ADD, dtype=dtype)
        with m.Elif(header.flags.udf_flag):
            with m.Switch(header.reduce_opcode):
                for opcode in ReduceOpcode:
                    with m.Case(opcode):
                        m.d.comb += work.reduce.op.eq(ReduceOp[opcode.name])
            m.d.comb += [
                work.reduce.dtype.eq(header.reduce_data_type),
                bad_reduce.eq(
                    (header.udf_type != 0)
                    | (work.reduce.op == ReduceOp.NONE)
                    | ~header.reduce_data_type.matches(*_REDUCE_TYPES)
                ),
            ]
        return bad_reduce
