"""Reads the send queues ahead of need, and a CQ doorbell record on request."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import UdmaConfig
from ..formats.transfer import ADDRESS_BITS
from ..formats.udma import DOORBELL, INDEX_BITS, QUEUE_BITS, SETUP, WARNING, Anomaly
from ..formats.udma_rings import BLOCK_BYTES, WqeHeader
from ..lib.arbiter import RoundRobin
from ..lib.axi import FAILURES, ReadPort, Response
from ..lib.fields import assign, fields_of
from ..lib.queue import Queue
from ..lib.storage import Table
from .records import (
    BLOCK_BITS,
    BLOCK_SHIFT,
    RING_BITS,
    Block,
    ConsumerCount,
    Extent,
    Rewind,
    notice,
)
from .rings import extent_of, position
from .rules import fetch_rules
from .storage import BitSet

__all__ = ["Fetch"]

_Request = data.StructLayout(
    {"queue": QUEUE_BITS, "index": INDEX_BITS, "restart": 1, "is_record": 1, "record_word": 4}
)
_Answer = data.StructLayout({"extent": Extent, "response": Response, "data": BLOCK_BITS})


class Fetch(wiring.Component):
    """Reads the send queues. Those that have unread blocks take turns, a block at a time.

    Latency: 3 cycles from a doorbell to its read. One queue can have a read every other cycle.

    Ports:
        installed: A queue has been set up.
        rung: A doorbell.
        rewind: Go back to a WQE that could not start, and either park the queue or read its CQ
            doorbell record.
        wake: A bit for each queue to unpark. It wins over a ``rewind`` in the same cycle.
        hold: Start no read.
        memory: AXI4, to the rings and the records.
        blocks: What was read from the rings.
        consumed: What was read from a CQ doorbell record.
        overrun, record_fault: Warnings: a doorbell is more than a ring ahead; a record could not be
            read.
        drained: No read is in flight.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: UdmaConfig) -> None:
        self._config = config
        super().__init__(
            {
                "installed": In(notice(SETUP.layout)),
                "rung": In(notice(DOORBELL.layout)),
                "rewind": In(notice(Rewind)),
                "wake": In(config.queues),
                "hold": In(1),
                "memory": Out(ReadPort(BLOCK_BYTES)),
                "blocks": Out(stream.Signature(Block)),
                "consumed": Out(notice(ConsumerCount)),
                "overrun": Out(stream.Signature(WARNING.layout)),
                "record_fault": Out(stream.Signature(WARNING.layout)),
                "drained": Out(1),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        # A request stays queued until its answer leaves, which reserves the room for that answer.
        m.submodules.requests = requests = Queue(_Request, self._config.prefetch_blocks)
        asking = self._ask(m, requests.i)
        answering = self._answer(m, requests.o)
        m.d.comb += [
            self.drained.eq(~requests.o.valid & ~self.consumed.valid),
            self.busy.eq(asking | answering),
        ]
        return m

    def _ask(self, m: Module, request: Any) -> Any:
        count = self._config.queues
        setup, doorbell, rewind = self.installed.payload, self.rung.payload, self.rewind.payload
        ar, warning = self.memory.ar, self.overrun

        contexts = Table(m, "contexts", count, ring=RING_BITS, depth_log2=4, record=ADDRESS_BITS)
        heads = Table(m, "heads", count, index=INDEX_BITS)
        cursors = Table(m, "cursors", count, index=INDEX_BITS, restart=1, reread_record=1)
        pending = BitSet(m, "pending", count)
        parked = BitSet(m, "parked", count)

        chosen = Signal()
        queue = Signal(range(count))
        context, head, cursor = contexts.read(queue), heads.read(queue), cursors.read(queue)
        unread = Signal(INDEX_BITS)
        serve = Signal()
        m.submodules.turn = turn = RoundRobin(count)
        m.d.comb += [
            unread.eq(head.index - cursor.index),
            serve.eq(
                chosen
                & ~(self.hold | self.rewind.valid | warning.valid)
                & request.ready
                & (~ar.valid | ar.ready)
            ),
            turn.requests.eq(pending.bits & ~parked.bits),
            turn.take.eq(~chosen | serve),
            *assign(
                request.payload,
                queue=queue,
                index=cursor.index,
                restart=cursor.restart,
                is_record=cursor.reread_record,
                record_word=context.record[2:BLOCK_SHIFT],
            ),
        ]
        with m.If(turn.take):
            m.d.sync += [chosen.eq(turn.valid), queue.eq(turn.grant)]
            with m.If(turn.valid):
                pending.discard(turn.grant)

        with m.If(warning.ready):
            m.d.sync += warning.valid.eq(0)
        with m.If(~ar.valid | ar.ready):
            block = context.ring + position(cursor.index, context.depth_log2)
            target = Mux(cursor.reread_record, context.record[BLOCK_SHIFT:], block)
            m.d.sync += [ar.valid.eq(request.valid), ar.payload.addr.eq(target << BLOCK_SHIFT)]

        with m.If(serve):
            with m.If(parked.has(queue)):  # Since it was chosen.
                pending.add(queue)
            with m.Elif(cursor.reread_record):
                m.d.comb += request.valid.eq(1)
                cursors.write(queue, **fields_of(cursor, "index", "restart"), reread_record=0)
                pending.add(queue)
            with m.Elif(unread > (1 << context.depth_log2)):
                m.d.sync += warning.valid.eq(1)
                m.d.sync += assign(
                    warning.payload, queue=queue, anomaly=Anomaly.SQ_OVERRUN, index=head.index
                )
            with m.Elif(unread != 0):
                m.d.comb += request.valid.eq(1)
                cursors.write(queue, index=cursor.index + 1, restart=0, reread_record=0)
                with m.If(unread != 1):
                    pending.add(queue)

        with m.If(self.rung.valid):
            heads.write(doorbell.queue, index=doorbell.head)
            pending.add(doorbell.queue)
        with m.If(self.rewind.valid):
            cursors.write(rewind.queue, **fields_of(rewind, "index", "reread_record"), restart=1)
            pending.add(rewind.queue)
            with m.If(~rewind.reread_record):
                parked.add(rewind.queue)
        with m.If(self.installed.valid):
            contexts.write(
                setup.queue,
                ring=setup.sq_address[BLOCK_SHIFT:],
                depth_log2=setup.sq_depth_log2,
                record=setup.cq_doorbell_address,
            )
            heads.write(setup.queue, index=setup.sq_index)
            cursors.write(setup.queue, index=setup.sq_index, restart=1, reread_record=0)
            parked.discard(setup.queue)
        pending.finish()
        parked.finish(except_for=self.wake)
        fetch_rules(m, request, context, ar)
        return serve | (turn.valid & turn.take) | ar.valid | self.rewind.valid | self.wake.any()

    def _answer(self, m: Module, request: Any) -> Any:
        m.submodules.answers = answers = Queue(_Answer, self._config.prefetch_blocks, reserved=True)
        r, asked, answer = self.memory.r, request.payload, answers.o.payload
        extent = extent_of(m, WqeHeader(r.payload.data[: WqeHeader.size]))
        warning = self.record_fault
        take_record = answers.o.valid & asked.is_record & ~warning.valid
        failed = r.payload.resp.matches(*FAILURES)
        m.d.comb += [
            r.ready.eq(1),
            answers.i.valid.eq(r.valid),
            *assign(answers.i.payload, data=r.payload.data, response=r.payload.resp),
            *assign(
                answers.i.payload.extent,
                blocks=Mux(failed, 1, extent.blocks),
                oversize=extent.oversize,
            ),
            self.blocks.valid.eq(answers.o.valid & ~asked.is_record),
            *assign(
                self.blocks.payload,
                **fields_of(asked, "queue", "index", "restart"),
                **fields_of(answer, "extent", "response", "data"),
            ),
            answers.o.ready.eq(take_record | (self.blocks.valid & self.blocks.ready)),
            request.ready.eq(answers.o.ready),
        ]

        m.d.sync += self.consumed.valid.eq(0)
        with m.If(warning.ready):
            m.d.sync += warning.valid.eq(0)
        with m.If(take_record & answer.response.matches(*FAILURES)):
            m.d.sync += warning.valid.eq(1)
            m.d.sync += assign(
                warning.payload, anomaly=Anomaly.RECORD_FAULT, **fields_of(asked, "queue", "index")
            )
        with m.Elif(take_record):
            count = answer.data.word_select(asked.record_word, 32)
            m.d.sync += self.consumed.valid.eq(1)
            m.d.sync += assign(self.consumed.payload, queue=asked.queue, count=count)
        return r.valid | answers.o.ready | self.consumed.valid
