"""Writes the CQEs. Their room was reserved before their WQEs started, so it never waits for any."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import UdmaConfig
from ..formats.udma import ERROR, INDEX_BITS, QUEUE_BITS, RETIRED, SETUP, WARNING, Anomaly
from ..formats.udma_rings import BLOCK_BYTES, Cqe, CqeStatus
from ..lib.axi import FAILURES, WritePort
from ..lib.fields import assign, fields_of
from ..lib.queue import Queue
from ..lib.storage import Table
from .records import BLOCK_SHIFT, RING_BITS, Released, Retirement, notice
from .rings import owner_at, position

__all__ = ["Report"]

_Unanswered = data.StructLayout({"queue": QUEUE_BITS, "index": INDEX_BITS})
_WRITES_IN_FLIGHT = 16


class Report(wiring.Component):
    """Writes the CQE of each retiring WQE that has one, as one beat, so that it appears whole.

    Latency: 1 cycle to the offer of the CQE's write, and to ``retired``.

    Ports:
        installed: A queue has been set up.
        retirements: The WQEs that retire.
        memory: AXI4, to the completion queues.
        released, retired: A WQE has retired: for ``Admit``, and as a trace.
        error: It retired with a fault of its own.
        warning: Memory refused a CQE.
        drained: Memory has answered every write.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: UdmaConfig) -> None:
        self._config = config
        super().__init__(
            {
                "installed": In(notice(SETUP.layout)),
                "retirements": In(stream.Signature(Retirement)),
                "released": Out(notice(Released)),
                "memory": Out(WritePort(BLOCK_BYTES)),
                "retired": RETIRED.member,
                "error": ERROR.member,
                "warning": Out(stream.Signature(WARNING.layout)),
                "drained": Out(1),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        count, setup, job = self._config.queues, self.installed.payload, self.retirements.payload
        aw, w, b, warning = self.memory.aw, self.memory.w, self.memory.b, self.warning
        m.submodules.unanswered = unanswered = Queue(_Unanswered, _WRITES_IN_FLIGHT)

        identity = ("eid", "local_jetty", "remote_jetty", "cookie")
        shapes = {name: SETUP.layout.members[name] for name in identity}
        contexts = Table(m, "contexts", count, ring=RING_BITS, depth_log2=4, **shapes)
        heads = Table(m, "heads", count, index=INDEX_BITS)
        context, head = contexts.read(job.queue), heads.read(job.queue).index

        cqe = Signal(Cqe)
        take = Signal()
        m.d.comb += [
            self.retirements.ready.eq(
                (~aw.valid | aw.ready) & (~w.valid | w.ready) & unanswered.i.ready
            ),
            take.eq(self.retirements.valid & self.retirements.ready),
            *assign(w.payload, data=cqe, strb=-1, last=1),
            *assign(unanswered.i.payload, **fields_of(job, "queue", "index")),
        ]
        for channel in (aw, w):
            with m.If(channel.ready):
                m.d.sync += channel.valid.eq(0)
        with m.If(take & job.has_cqe):
            m.d.comb += unanswered.i.valid.eq(1)
            heads.write(job.queue, index=head + 1)
            m.d.sync += [
                aw.valid.eq(1),
                w.valid.eq(1),
                aw.payload.addr.eq(
                    context.ring + position(head, context.depth_log2) << BLOCK_SHIFT
                ),
                *assign(
                    cqe,
                    is_jetty=1,
                    owner=owner_at(head, context.depth_log2),
                    substatus=job.status[:8],
                    status=job.status[8:],
                    entry_idx=job.index + job.blocks - 1,
                    local_num=context.local_jetty,
                    rmt_idx=context.remote_jetty,
                    tpn=job.tpn,
                    byte_cnt=Mux(job.status == CqeStatus.OK, job.length, 0),
                    user_data=context.cookie,
                    rmt_eid=context.eid,
                ),
            ]
        with m.If(self.installed.valid):
            contexts.write(
                setup.queue,
                ring=setup.cq_address[BLOCK_SHIFT:],
                depth_log2=setup.cq_depth_log2,
                **fields_of(setup, *identity),
            )
            heads.write(setup.queue, index=setup.cq_index)

        m.d.sync += [
            self.retired.valid.eq(take),
            self.error.valid.eq(take & ~job.status.matches(CqeStatus.OK, CqeStatus.FLUSHED)),
        ]
        with m.If(take):
            m.d.sync += assign(self.released.payload, **fields_of(job, *Released.members))
            m.d.sync += assign(
                self.retired.payload,
                **fields_of(job, "queue", "index", "status", "has_cqe"),
                cq_index=head,
            )

        with m.If(warning.ready):
            m.d.sync += warning.valid.eq(0)
        with m.If(b.valid & b.ready & b.payload.resp.matches(*FAILURES)):
            lost = fields_of(unanswered.o.payload, "queue", "index")
            m.d.sync += warning.valid.eq(1)
            m.d.sync += assign(warning.payload, anomaly=Anomaly.CQE_LOST, **lost)

        m.d.comb += [
            b.ready.eq(~warning.valid),
            unanswered.o.ready.eq(b.valid & b.ready),
            self.released.valid.eq(self.retired.valid),
            self.error.payload.eq(self.retired.payload),
            self.drained.eq(~unanswered.o.valid),
            self.busy.eq(take | aw.valid | w.valid | b.valid | self.retired.valid),
        ]
        return m
