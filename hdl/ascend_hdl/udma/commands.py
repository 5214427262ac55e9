"""Takes the commands of software, and turns away those for a queue that does not exist."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import UdmaConfig
from ..formats.udma import CQ_SNOOP, DOORBELL, SETUP, WARNING, Anomaly
from ..lib.fields import assign
from .records import notice
from .storage import BitSet

__all__ = ["Commands"]


class Commands(wiring.Component):
    """Passes software's commands on to the stages, if their queue exists.

    A set-up first waits for the engine to run empty. Nothing else is moving when it then reaches
    the stages, so it can borrow the write ports of their tables.

    Latency: none for a doorbell or a snoop; 1 cycle after ``drained`` for a set-up.

    Ports:
        setup, doorbell, cq_snoop: The commands, as software gives them.
        installed, rung, snooped: The same three, once accepted.
        hold: A set-up is waiting, so start no more reads.
        drained: No stage has anything in flight.
        warning: A command named a queue that does not exist.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: UdmaConfig) -> None:
        self._config = config
        super().__init__(
            {
                "setup": SETUP.member,
                "doorbell": DOORBELL.member,
                "cq_snoop": CQ_SNOOP.member,
                "hold": Out(1),
                "drained": In(1),
                "installed": Out(notice(SETUP.layout)),
                "rung": Out(notice(DOORBELL.layout)),
                "snooped": Out(notice(CQ_SNOOP.layout)),
                "warning": Out(stream.Signature(WARNING.layout)),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        setup, doorbell, snoop, warning = self.setup, self.doorbell, self.cq_snoop, self.warning
        known = BitSet(m, "known", self._config.queues)
        refused = Signal()
        refused_queue = Signal.like(setup.payload.queue)

        m.d.comb += [
            self.hold.eq(setup.valid),
            doorbell.ready.eq(~setup.valid & ~warning.valid),
            snoop.ready.eq(1),
            self.installed.payload.eq(setup.payload),
            self.rung.payload.eq(doorbell.payload),
            self.snooped.payload.eq(snoop.payload),
            self.snooped.valid.eq(snoop.valid & known.has(snoop.payload.queue)),
            self.busy.eq(setup.valid | doorbell.valid | snoop.valid),
        ]
        m.d.sync += setup.ready.eq(setup.valid & ~setup.ready & self.drained & ~warning.valid)

        with m.If(setup.ready):
            with m.If(setup.payload.queue < self._config.queues):
                m.d.comb += self.installed.valid.eq(1)
                known.add(setup.payload.queue)
            with m.Else():
                m.d.comb += [refused.eq(1), refused_queue.eq(setup.payload.queue)]
        with m.Elif(doorbell.valid & doorbell.ready):
            with m.If(known.has(doorbell.payload.queue)):
                m.d.comb += self.rung.valid.eq(1)
            with m.Else():
                m.d.comb += [refused.eq(1), refused_queue.eq(doorbell.payload.queue)]
        known.finish()

        with m.If(refused):
            m.d.sync += warning.valid.eq(1)
            m.d.sync += assign(warning.payload, queue=refused_queue, anomaly=Anomaly.NO_SUCH_QUEUE)
        with m.Elif(warning.ready):
            m.d.sync += warning.valid.eq(0)
        return m
