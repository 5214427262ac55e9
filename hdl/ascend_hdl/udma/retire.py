"""Puts the finished jobs of each queue back in posting order."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import UdmaConfig
from ..formats.enums import IntEnum
from ..formats.udma import SETUP
from ..formats.udma_rings import CqeStatus
from ..lib.arbiter import RoundRobin
from ..lib.fields import assign, fields_of
from ..lib.storage import Table
from .records import Finished, Job, Retirement, notice
from .storage import BitSet

__all__ = ["Retire"]

_CARRIED = ("index", "blocks", "kind", "length", "tpn")


class _Step(IntEnum, shape=2):
    IDLE = 0
    LOOK = 1
    POP = 2


class Retire(wiring.Component):
    """Hands on the finished jobs of each queue in the order in which they were posted.

    Each queue's slots form a linked list, so a slow job holds back its own queue only. Every job
    behind a failed one retires as FLUSHED.

    Latency: at least 4 cycles from ``finished``. A job can retire every other cycle.

    Ports:
        installed: A queue has been set up.
        opened, finished: A job starts, and ends.
        retirements: The jobs, in order.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: UdmaConfig) -> None:
        self._config = config
        super().__init__(
            {
                "installed": In(notice(SETUP.layout)),
                "opened": In(notice(Job)),
                "finished": In(notice(Finished)),
                "retirements": Out(stream.Signature(Retirement)),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        queues, slots, out = self._config.queues, self._config.slots, self.retirements
        job, finished = self.opened.payload, self.finished.payload

        oldest = Table(m, "oldest", queues, slot=range(slots))
        newest = Table(m, "newest", queues, slot=range(slots))
        following = Table(m, "following", slots, slot=range(slots))
        carried = {name: Retirement.members[name] for name in _CARRIED}
        jobs = Table(m, "jobs", slots, wants_cqe=1, **carried)
        outcomes = Table(m, "outcomes", slots, status=CqeStatus)
        occupied = BitSet(m, "occupied", queues)
        promising = BitSet(m, "promising", queues)  # Its oldest job may have finished.
        flushing = BitSet(m, "flushing", queues)
        done = BitSet(m, "done", slots)

        last = newest.read(job.work.queue)
        with m.If(self.opened.valid):
            jobs.write(job.slot, wants_cqe=job.work.flags.cqe, **fields_of(job.work, *_CARRIED))
            newest.write(job.work.queue, slot=job.slot)
            occupied.add(job.work.queue)
            with m.If(occupied.has(job.work.queue)):
                following.write(last.slot, slot=job.slot)
            with m.Else():
                oldest.write(job.work.queue, slot=job.slot)
        with m.If(self.finished.valid):
            outcomes.write(finished.slot, status=finished.status)
            done.add(finished.slot)
            promising.add(finished.queue)
        with m.If(self.installed.valid):
            flushing.discard(self.installed.payload.queue)

        m.submodules.turn = turn = RoundRobin(queues)
        step = Signal(_Step)
        queue = Signal(range(queues))
        slot = Signal(range(slots))
        first, only = oldest.read(queue).slot, newest.read(queue).slot == slot
        record, successor = jobs.read(slot), following.read(slot).slot
        status = Mux(flushing.has(queue), CqeStatus.FLUSHED, outcomes.read(slot).status)

        with m.If(out.ready):
            m.d.sync += out.valid.eq(0)
        with m.If((step == _Step.LOOK) & occupied.has(queue) & done.has(first)):
            m.d.sync += [step.eq(_Step.POP), slot.eq(first)]
            promising.add(queue)
        with m.Elif(step != _Step.POP):
            m.d.comb += turn.take.eq(1)
        with m.Elif(~out.valid & ~self.opened.valid):  # The lists take one change in a cycle.
            m.d.comb += turn.take.eq(1)
            m.d.sync += out.valid.eq(1)
            m.d.sync += assign(
                out.payload,
                slot=slot,
                queue=queue,
                status=status,
                has_cqe=record.wants_cqe | (status != CqeStatus.OK),
                **fields_of(record, *_CARRIED),
            )
            oldest.write(queue, slot=successor)
            done.discard(slot)
            with m.If(only):
                occupied.discard(queue)
            with m.If(status != CqeStatus.OK):
                flushing.add(queue)

        with m.If(turn.take):
            m.d.sync += [step.eq(Mux(turn.valid, _Step.LOOK, _Step.IDLE)), queue.eq(turn.grant)]
            with m.If(turn.valid):
                promising.discard(turn.grant)
        for members in (occupied, promising, flushing, done):
            members.finish()

        m.d.comb += [
            turn.requests.eq(promising.bits),
            self.busy.eq(Mux(step == _Step.POP, ~out.valid, turn.valid | (step == _Step.LOOK))),
        ]
        return m
