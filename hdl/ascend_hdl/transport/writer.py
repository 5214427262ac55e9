"""The one path by which the transport writes: payloads of requests, and data that it has read."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import TransportConfig
from ..formats.transfer import ADDRESS_BITS, ReduceOp, Space, Status
from ..lib.axi import ReadPort
from ..lib.fields import assign, moves
from ..lib.queue import Queue
from . import layouts
from .aligner import Aligner
from .combiner import Combiner, Recipe
from .committer import Committer, committer_ports
from .footprints import Footprints
from .reader import Reader
from .rules import writer_rules
from .streams import PacketMerge, any_valid, join, steer

__all__ = ["Writer"]

_Admitted = data.StructLayout({"job": layouts.WriteJob, "end": ADDRESS_BITS + 1, "reads_old": 1})


class Writer(wiring.Component):
    """Writes payloads to their destinations in the order in which they start, a beat a cycle.

    A reduce or a compare-and-swap reads its old data only after every earlier write to those bytes
    is visible, and later writes stay behind it. That makes it atomic.

    Latency: a packet is stored whole before its write is offered. A reduction first waits for its
    old data.

    Ports:
        requests, written: The payloads of WRITE requests, and the end of each.
        responses, landed: The data of this PE's READs, and the end of each.
        old_memory: AXI4, to read what a reduction or an atomic combines with.
        memory, window: AXI4, and the buffers and registers of each die's CCU.
        busy, reduce_busy: High while ``sync``, and ``reduce``, needs a clock edge.
    """

    def __init__(self, config: TransportConfig, *, dies: int) -> None:
        self._config, self._dies = config, dies
        super().__init__(
            {
                "requests": In(stream.Signature(layouts.write_beat(config))),
                "responses": In(stream.Signature(layouts.write_beat(config))),
                "written": Out(stream.Signature(layouts.Written)),
                "landed": Out(stream.Signature(layouts.Result)),
                "old_memory": Out(ReadPort(config.data_bytes)),
                **committer_ports(config, dies),
                "busy": Out(1),
                "reduce_busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config = self._config
        m.submodules.admitted = admitted = Queue(_Admitted, 4, prompt=["reads_old"])
        m.submodules.payload = payload = Queue(
            layouts.flit(config), config.buffer_beats, prompt=["last"]
        )
        m.submodules.footprints = footprints = Footprints(config.queue_depth)
        m.submodules.old = old = Reader(config, dies=0)
        m.submodules.recipes = recipes = Queue(
            Recipe, config.queue_depth, reserved=True, prompt=("reads_old", "reduce")
        )
        m.submodules.combiner = combiner = Combiner(config)
        m.submodules.aligner = aligner = Aligner(config)
        m.submodules.committer = committer = Committer(config, dies=self._dies)
        wiring.connect(m, old.memory, wiring.flipped(self.old_memory))
        wiring.connect(m, recipes.o, combiner.recipes)
        wiring.connect(m, payload.o, combiner.payload)
        wiring.connect(m, old.o, combiner.old)
        wiring.connect(m, combiner.outcomes, committer.outcomes)
        join(m, committer, self, committer_ports(config, self._dies))
        self._admit(m, admitted.i, payload.i)

        # The footprints count the jobs inside, so the queues that a job is copied to have room.
        job, reads_old = admitted.o.payload.job, admitted.o.payload.reads_old
        extent = job.extent
        start = Signal()
        # Footprints only shrink while a job waits, so a late answer is safe.
        waits = admitted.o.valid & reads_old
        may_start = admitted.o.valid & ~footprints.full & (footprints.is_clear | ~reads_old)
        has_asked = Signal()  # And no write has ended since, so the answer stands.
        m.d.sync += has_asked.eq(footprints.asks & ~footprints.retire)
        m.d.comb += [
            footprints.asks.eq(waits & ~start),
            old.extents.valid.eq(may_start & reads_old),
            old.extents.payload.eq(extent),
            start.eq(may_start & (old.extents.ready | ~reads_old)),
            admitted.o.ready.eq(start),
            footprints.start.eq(extent.address),
            footprints.end.eq(admitted.o.payload.end),
            footprints.add.eq(start),
            footprints.retire.eq(moves(committer.written)),
            recipes.i.valid.eq(start),
            *assign(
                recipes.i.payload,
                reads_old=reads_old,
                reduce=job.reduce,
                compared_words=Mux(job.swap, Cat(1, extent.length == 8), 0),
                compare=job.compare,
                returns=(extent.length <= 8)
                & Mux(job.ticket.is_request, reads_old, extent.space == Space.IMMEDIATE),
            ),
            aligner.runs.valid.eq(start),
            *assign(aligner.runs.payload, destination=extent.address, length=extent.length),
            committer.jobs.valid.eq(start),
            *assign(committer.jobs.payload, extent=extent, status=job.status, ticket=job.ticket),
        ]

        shifted, written = aligner.o.payload, committer.written.payload
        for source, sink in ((combiner.o, aligner.i), (aligner.o, committer.beats)):
            steer(m, source, (Const(1), sink))
        is_request = written.ticket.is_request
        steer(m, committer.written, (is_request, self.written), (~is_request, self.landed))
        m.d.comb += [
            aligner.i.payload.data.eq(combiner.o.payload),
            *assign(
                committer.beats.payload,
                data=shifted.data,
                strobe=self._strobe(shifted),
                last=shifted.last,
            ),
            self.written.payload.eq(written),
            *assign(
                self.landed.payload,
                tag=written.ticket.tag,
                status=written.status,
                value=written.value,
            ),
            self.reduce_busy.eq(combiner.reduce_busy),
            self.busy.eq(
                any_valid(self.requests, self.responses)
                | (waits & ~has_asked)
                | Cat(block.busy for block in (old, combiner, aligner, committer)).any()
            ),
        ]
        writer_rules(m, config, start, extent, reads_old, moves(committer.written))
        return m

    def _admit(self, m: Module, jobs: stream.Interface, payload: stream.Interface) -> None:
        m.submodules.packets = packets = PacketMerge(layouts.write_beat(self._config))
        wiring.connect(m, wiring.flipped(self.requests), packets.i[0])
        wiring.connect(m, wiring.flipped(self.responses), packets.i[1])
        flit, job = packets.o.payload.flit, packets.o.payload.job
        in_job = Signal()
        atomic = job.swap | (job.reduce.op != ReduceOp.NONE)
        m.d.comb += [
            packets.o.ready.eq(payload.ready & (in_job | jobs.ready)),
            payload.valid.eq(moves(packets.o)),
            payload.payload.eq(flit),
            jobs.valid.eq(moves(packets.o) & ~in_job),
            *assign(
                jobs.payload,
                job=job,
                end=job.extent.address + job.extent.length,
                reads_old=atomic & (job.status == Status.OK),
            ),
        ]
        with m.If(moves(packets.o)):
            m.d.sync += in_job.eq(~flit.last)

    def _strobe(self, shifted: data.View) -> Value:
        every_lane = Const((1 << self._config.data_bytes) - 1)
        return (every_lane << shifted.first_lane) & (every_lane >> ~shifted.last_lane)
