"""Counts the completions of each job, which come in any order, until the job has finished."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import UdmaConfig
from ..formats.transfer import TRANSFER_ID_BITS, Completion, Status
from ..formats.udma import COMPLETED, ISSUED, Role
from ..formats.udma_rings import CqeStatus
from ..lib.fields import assign, fields_of
from ..lib.storage import Table
from .records import MAX_PIECES, SLOT_BITS, Finished, FollowUpDue, Job, Sent, Skipped, notice
from .storage import BitSet

__all__ = ["Complete"]

_Event = data.StructLayout({**Skipped.members, "is_piece": 1, "is_follow_up": 1, "value": 64})


class Complete(wiring.Component):
    """Counts the completions of each job until it has finished.

    A job finishes with its first fault, but only when none of its transfers is in flight. A
    follow-up falls due when all the pieces have succeeded: this puts data before its signal.

    Latency: 3 cycles from a completion to ``finished``. It takes one in every cycle, whatever else
    is stalled.

    Ports:
        opened: A job starts.
        sent: A transfer has gone to the transport.
        skipped: A job that moves nothing, and so has no completion.
        completion: From the transport.
        due: A job's follow-up may go.
        spent_ids: A transfer id is free again.
        finished: A job has ended, with this status.
        completed: The trace of completions.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: UdmaConfig) -> None:
        self._config = config
        super().__init__(
            {
                "opened": In(notice(Job)),
                "sent": In(notice(Sent)),
                "skipped": In(stream.Signature(Skipped)),
                "completion": In(stream.Signature(Completion)),
                "due": Out(notice(FollowUpDue)),
                "spent_ids": Out(notice(TRANSFER_ID_BITS)),
                "finished": Out(notice(Finished)),
                "completed": COMPLETED.member,
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        arrived = Signal()
        happened = Signal()
        event = Signal(_Event)
        self._identify(m, arrived, event)
        m.d.sync += [arrived.eq(self.completion.valid), happened.eq(arrived | self.skipped.valid)]

        slots, tally = self._config.slots, range(MAX_PIECES + 1)
        plans = Table(m, "plans", slots, pieces=tally, has_follow_up=1)
        progress = Table(m, "progress", slots, pieces=tally, status=CqeStatus)
        under_way = BitSet(m, "under_way", slots)  # Whether ``progress`` is about this job.
        with m.If(self.opened.valid):
            job = self.opened.payload
            plans.write(job.slot, pieces=job.work.pieces, has_follow_up=job.work.follow_up.present)

        plan, before = plans.read(event.slot), progress.read(event.slot)
        done = Signal(tally)
        status = Signal(CqeStatus)
        failed_before = under_way.has(event.slot) & (before.status != CqeStatus.OK)
        m.d.comb += [
            done.eq(Mux(under_way.has(event.slot), before.pieces, 0) + 1),
            status.eq(Mux(failed_before, before.status, event.status)),
            self.spent_ids.valid.eq(happened & ~self.due.valid),
            self.spent_ids.payload.eq(event.id),
            *assign(self.due.payload, **fields_of(event, "slot", "id"), old_value=event.value),
        ]
        m.d.sync += self.finished.valid.eq(0)
        with m.If(happened):
            with m.If(event.is_piece & (done != plan.pieces)):
                progress.write(event.slot, pieces=done, status=status)
                under_way.add(event.slot)
            with m.Else():
                under_way.discard(event.slot)
                with m.If(plan.has_follow_up & ~event.is_follow_up & (status == CqeStatus.OK)):
                    m.d.comb += self.due.valid.eq(1)
                with m.Else():
                    m.d.sync += self.finished.valid.eq(1)
                    m.d.sync += assign(
                        self.finished.payload, **fields_of(event, "slot", "queue"), status=status
                    )
        under_way.finish()

        m.d.comb += self.busy.eq(self.completion.valid | arrived | happened | self.finished.valid)
        return m

    def _identify(self, m: Module, arrived: Signal, event: Any) -> None:
        """Load ``event`` from the completion that has arrived, or else from a skipped job."""
        in_flight = Table(
            m, "in_flight", self._config.transfers, slot=SLOT_BITS, transfer=ISSUED.layout
        )
        with m.If(self.sent.valid):
            sent = self.sent.payload
            in_flight.write(sent.transfer.id, **fields_of(sent, "slot", "transfer"))

        completion = Signal(Completion)
        with m.If(self.completion.valid):
            m.d.sync += completion.eq(self.completion.payload)
        known = in_flight.read(completion.id)
        role = known.transfer.role
        status = Signal(CqeStatus)
        with m.Switch(completion.status):
            with m.Case(Status.OK):
                m.d.comb += status.eq(CqeStatus.OK)
            with m.Case(Status.REMOTE_DENIED, Status.REMOTE_UNMAPPED):
                looped = role == Role.FETCHED_VALUE  # Its "remote" side is our own memory.
                m.d.comb += status.eq(Mux(looped, CqeStatus.LOCAL_ACCESS, CqeStatus.REMOTE_ACCESS))
            with m.Case(Status.UNSUPPORTED):
                m.d.comb += status.eq(CqeStatus.REMOTE_UNSUPPORTED)
            with m.Default():
                m.d.comb += status.eq(CqeStatus.LOCAL_ACCESS)

        m.d.comb += [self.completion.ready.eq(1), self.skipped.ready.eq(~arrived)]
        m.d.sync += self.completed.valid.eq(arrived)
        with m.If(arrived):
            m.d.sync += assign(
                self.completed.payload,
                **fields_of(known.transfer, *ISSUED.layout.members),
                status=completion.status,
            )
            m.d.sync += assign(
                event,
                **fields_of(completion, "id", "value"),
                slot=known.slot,
                queue=known.transfer.queue,
                status=status,
                is_piece=role == Role.DATA,
                is_follow_up=role != Role.DATA,
            )
        with m.Elif(self.skipped.valid):
            skipped = fields_of(self.skipped.payload, *Skipped.members)
            m.d.sync += assign(event, **skipped, is_piece=0, is_follow_up=0)
