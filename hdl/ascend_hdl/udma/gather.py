"""Puts WQEs together from blocks, which arrive with those of other queues between them."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import UdmaConfig
from ..formats.udma_rings import MAX_WQE_BLOCKS
from ..lib.axi import FAILURES, Response
from ..lib.fields import assign
from ..lib.storage import Table
from .records import BLOCK_BITS, Block, Extent, Gathered, Rewind, notice
from .storage import BitSet

__all__ = ["Gather"]


class Gather(wiring.Component):
    """Collects the blocks of each queue until they make a whole WQE.

    Latency: 1 cycle from a WQE's last block.

    Ports:
        blocks: Blocks of any queue, in each queue's order.
        rewind: Drop the blocks that were read ahead for this queue.
        wqes: A WQE that is complete.
        select, content: While a WQE is offered, ``content`` is its block number ``select``.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: UdmaConfig) -> None:
        self._config = config
        super().__init__(
            {
                "blocks": In(stream.Signature(Block)),
                "rewind": In(notice(Rewind)),
                "wqes": Out(stream.Signature(Gathered)),
                "select": In(range(MAX_WQE_BLOCKS)),
                "content": Out(BLOCK_BITS),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        count, block, wqe = self._config.queues, self.blocks.payload, self.wqes.payload
        store = Table(m, "store", count * MAX_WQE_BLOCKS, data=BLOCK_BITS)
        partial = Table(
            m, "partial", count, held=range(MAX_WQE_BLOCKS), extent=Extent, response=Response
        )
        dropping = BitSet(m, "dropping", count)

        before = partial.read(block.queue)
        held = Signal.like(before.held)
        extent = Signal(Extent)
        response = Signal(Response)
        is_header, is_last = held == 0, held + 1 == extent.blocks
        failed_before = ~is_header & before.response.matches(*FAILURES)
        m.d.comb += [
            held.eq(Mux(block.restart, 0, before.held)),
            extent.eq(Mux(is_header, block.extent, before.extent)),
            response.eq(Mux(failed_before, before.response, block.response)),
            self.blocks.ready.eq(~self.wqes.valid),
            self.content.eq(store.read(Cat(self.select, wqe.queue)).data),
            self.busy.eq(self.blocks.valid & self.blocks.ready),
        ]

        with m.If(self.wqes.ready):
            m.d.sync += self.wqes.valid.eq(0)
        with m.If(self.busy & (block.restart | ~dropping.has(block.queue))):
            store.write(Cat(held, block.queue), data=block.data)
            partial.write(
                block.queue, held=Mux(is_last, 0, held + 1), extent=extent, response=response
            )
            dropping.discard(block.queue)
            m.d.sync += self.wqes.valid.eq(is_last)
            m.d.sync += assign(
                wqe, queue=block.queue, index=block.index - held, extent=extent, response=response
            )
        with m.If(self.rewind.valid):
            dropping.add(self.rewind.payload.queue)
        dropping.finish()
        return m
