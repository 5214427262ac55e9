"""Asks the transport for the pieces of each job, and for the follow-ups that fall due."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import UdmaConfig
from ..formats.transfer import PE_BITS, TRANSFER_ID_BITS, Guard, Operation, Space, Transfer
from ..formats.udma import INDEX_BITS, ISSUED, LENGTH_BITS, QUEUE_BITS, Role
from ..formats.udma_rings import SIGNAL_BYTES, CqeStatus
from ..lib.fields import assign, fields_of
from ..lib.queue import FreeList, Queue, Stage
from ..lib.storage import Table
from .records import (
    MAX_PIECES,
    SLOT_BITS,
    FollowUp,
    FollowUpDue,
    Job,
    Piece,
    Sent,
    Skipped,
    notice,
)

__all__ = ["Issue"]

_Offer = data.StructLayout(
    {
        "slot": SLOT_BITS,
        "queue": QUEUE_BITS,
        "index": INDEX_BITS,
        "role": Role,
        "transfer": Transfer,
    }
)


class Issue(wiring.Component):
    """Makes a transfer of each piece of a job, and of each follow-up, which goes first.

    A follow-up is the signal of a write with notify, or the store of the value that an atomic
    fetched.

    Latency: 1 cycle, at one transfer a cycle.

    Ports:
        pe: The number of this PE.
        pieces, jobs: What to move.
        opened: A job starts, so keep what its follow-up needs.
        due: A follow-up may go now.
        spent_ids: A transfer id is free again.
        request: To the transport.
        sent, issued: The transport took a transfer: for ``Complete``, and as a trace.
        skipped: A job that moves nothing.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: UdmaConfig) -> None:
        self._config = config
        super().__init__(
            {
                "pe": In(PE_BITS),
                "pieces": In(stream.Signature(Piece)),
                "jobs": In(stream.Signature(Job)),
                "opened": In(notice(Job)),
                "due": In(notice(FollowUpDue)),
                "spent_ids": In(notice(TRANSFER_ID_BITS)),
                "request": Out(stream.Signature(Transfer)),
                "sent": Out(notice(Sent)),
                "skipped": Out(stream.Signature(Skipped)),
                "issued": ISSUED.member,
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.pieces = pieces = Queue(Piece, 1 << MAX_PIECES.bit_length())
        # Each follow-up holds an id.
        m.submodules.due = due = Queue(FollowUpDue, self._config.transfers, reserved=True)
        m.submodules.ids = ids = FreeList(self._config.transfers)
        m.submodules.offer = offer = Stage(_Offer)
        wiring.connect(m, wiring.flipped(self.pieces), pieces.i)
        job, work = self.jobs.payload, self.jobs.payload.work
        follow_up, piece = self._follow_up(m, due.o.payload), pieces.o.payload

        taken = Signal.like(work.pieces)
        offset = Signal(LENGTH_BITS)
        moves = ~job.discard & (work.status == CqeStatus.OK) & (work.pieces != 0)
        with m.If(due.o.valid):
            m.d.comb += [offer.i.valid.eq(1), offer.i.payload.eq(follow_up)]
        with m.Else():
            transfer = offer.i.payload.transfer
            m.d.comb += [
                offer.i.valid.eq(self.jobs.valid & moves & ids.lend.valid),
                *assign(offer.i.payload, slot=job.slot, **fields_of(work, "queue", "index")),
                *assign(
                    transfer,
                    id=ids.lend.payload,
                    length=piece.length,
                    flow=work.queue,
                    **fields_of(work, "operation", "peer", "reduce"),
                ),
                *assign(
                    transfer.remote,
                    address=work.remote_address + offset,
                    **fields_of(work, "guard", "token"),
                ),
            ]
            with m.If(work.atomic):
                m.d.comb += transfer.local.space.eq(Space.IMMEDIATE)
                m.d.comb += transfer.immediate.eq(work.value)
            with m.Else():
                m.d.comb += transfer.local.address.eq(piece.address)
            with m.If(work.operation == Operation.COMPARE_SWAP):
                m.d.comb += transfer.compare.eq(work.compare)

        with m.If(self.jobs.valid):
            with m.If(moves):
                with m.If(ids.lend.valid & offer.i.ready & ~due.o.valid):
                    m.d.comb += [
                        pieces.o.ready.eq(1),
                        ids.lend.ready.eq(1),
                        self.jobs.ready.eq(taken + 1 == work.pieces),
                    ]
            with m.Elif(taken != work.pieces):
                m.d.comb += pieces.o.ready.eq(1)
            with m.Elif(job.discard):
                m.d.comb += self.jobs.ready.eq(1)
            with m.Elif(ids.lend.valid):
                m.d.comb += [
                    self.skipped.valid.eq(1),
                    ids.lend.ready.eq(self.skipped.ready),
                    self.jobs.ready.eq(self.skipped.ready),
                ]
        with m.If(self.jobs.ready):
            m.d.sync += [taken.eq(0), offset.eq(0)]
        with m.Elif(pieces.o.ready):
            m.d.sync += [taken.eq(taken + 1), offset.eq(offset + piece.length)]

        self._report(m, offer.o)
        m.d.comb += [
            *assign(
                self.skipped.payload,
                slot=job.slot,
                id=ids.lend.payload,
                **fields_of(work, "queue", "status"),
            ),
            due.i.valid.eq(self.due.valid),
            due.i.payload.eq(self.due.payload),
            due.o.ready.eq(offer.i.ready),
            ids.take_back.valid.eq(self.spent_ids.valid),
            ids.take_back.payload.eq(self.spent_ids.payload),
            self.request.valid.eq(offer.o.valid),
            self.request.payload.eq(offer.o.payload.transfer),
            offer.o.ready.eq(self.request.ready),
            self.busy.eq(
                self.jobs.ready | pieces.o.ready | due.o.valid | offer.o.valid | self.sent.valid
            ),
        ]
        return m

    def _follow_up(self, m: Module, due: Any) -> Any:
        """The transfer that ends a notify or an atomic."""
        plans = Table(
            m,
            "plans",
            self._config.slots,
            queue=QUEUE_BITS,
            index=INDEX_BITS,
            peer=PE_BITS,
            guard=Guard,
            value=64,
            follow_up=FollowUp,
            length=range(8 + 1),  # Of an atomic.
        )
        with m.If(self.opened.valid):
            names = "queue", "index", "peer", "guard", "value", "follow_up", "length"
            plans.write(self.opened.payload.slot, **fields_of(self.opened.payload.work, *names))

        plan = plans.read(due.slot)
        follow_up = Signal(_Offer)
        transfer = follow_up.transfer
        m.d.comb += [
            *assign(follow_up, slot=due.slot, **fields_of(plan, "queue", "index")),
            follow_up.role.eq(plan.follow_up.role),
            transfer.id.eq(due.id),
            transfer.local.space.eq(Space.IMMEDIATE),
            transfer.remote.address.eq(plan.follow_up.address),
        ]
        with m.If(plan.follow_up.role == Role.NOTIFY):
            m.d.comb += assign(transfer, peer=plan.peer, length=SIGNAL_BYTES, immediate=plan.value)
            m.d.comb += assign(transfer.remote, guard=plan.guard, token=plan.follow_up.token)
        with m.Else():
            m.d.comb += assign(transfer, peer=self.pe, length=plan.length, immediate=due.old_value)
        return follow_up

    def _report(self, m: Module, offer: Any) -> None:
        transfer = offer.payload.transfer
        m.d.sync += self.sent.valid.eq(offer.valid & offer.ready)
        with m.If(offer.valid):
            m.d.sync += self.sent.payload.slot.eq(offer.payload.slot)
            m.d.sync += assign(
                self.sent.payload.transfer,
                **fields_of(offer.payload, "queue", "index", "role"),
                **fields_of(transfer, "id", "operation", "reduce", "peer", "length"),
                local_space=transfer.local.space,
                local_address=transfer.local.address,
                remote_address=transfer.remote.address,
            )
        m.d.comb += [
            self.issued.valid.eq(self.sent.valid),
            self.issued.payload.eq(self.sent.payload.transfer),
        ]
