"""Keeps the long transfers of each flow in their order."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import data, memory, wiring
from amaranth.lib.wiring import In, Out

from ..config import TransportConfig
from ..formats.transfer import TRANSFER_ID_BITS
from ..lib.storage import Table
from .routes import path_count

__all__ = ["Flows"]

_Newest = data.StructLayout({"id": TRANSFER_ID_BITS, "is_there": 1})


class Flows(wiring.Component):
    """Chains the transfers of each flow that have packets left to send.

    Latency: what ``look`` asks about is on the outputs from the next cycle, and ``enters`` and
    ``leaves`` then refer to it. Neither may come in the cycle of a ``look``.

    Ports:
        look, sought: A transfer, by its row, and its flow.
        is_taken: The flow has a chain.
        enters, path: The transfer goes to the end of that chain, and is for this path.
        leaves: The transfer, which is the first of its chain, has sent its last packet.
        has_next, next_row, next_path: The transfer behind it.
        busy: High for ``config.flows`` cycles after reset, while it empties the chains.
    """

    def __init__(self, config: TransportConfig, clients: int) -> None:
        self._config, self._clients = config, clients
        row, path = range(clients << TRANSFER_ID_BITS), range(path_count(config))
        super().__init__(
            {
                "look": In(1),
                "sought": In(data.StructLayout({"row": row, "flow": range(config.flows)})),
                "is_taken": Out(1),
                "enters": In(1),
                "path": In(path),
                "leaves": In(1),
                "has_next": Out(1),
                "next_row": Out(row),
                "next_path": Out(path),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        flows, clients = self._config.flows, self._clients
        # The clients share each row, so that one short sweep clears them all.
        m.submodules.newest = newest = memory.Memory(
            shape=data.ArrayLayout(_Newest, clients), depth=flows, init=[]
        )
        store, found = newest.write_port(granularity=1), newest.read_port()
        chain = Table(
            m, "chain", clients << TRANSFER_ID_BITS, id=TRANSFER_ID_BITS, path=self.path.shape()
        )
        following = chain.ram.read_port()
        held = Signal.like(self.sought, name="held")
        with m.If(self.look):
            m.d.sync += held.eq(self.sought)
        own_id, client = held.row[:TRANSFER_ID_BITS], held.row[TRANSFER_ID_BITS:]
        last = Signal(_Newest)
        m.d.comb += [
            found.en.eq(self.look),
            found.addr.eq(self.sought.flow),
            following.en.eq(self.look),
            following.addr.eq(self.sought.row),
            last.eq(found.data[client]),
            self.is_taken.eq(last.is_there),
            self.has_next.eq(last.id != own_id),
            self.next_row.eq(Cat(following.data.id, client)),
            self.next_path.eq(following.data.path),
        ]
        with m.If(self.enters & last.is_there):
            chain.write(Cat(last.id, client), id=own_id, path=self.path)

        swept = Signal(range(flows + 1))
        m.d.comb += self.busy.eq(~swept[-1])
        with m.If(self.busy):
            m.d.sync += swept.eq(swept + 1)
            m.d.comb += [store.addr.eq(swept), store.en.eq(-1)]
        with m.Else():
            m.d.comb += [
                store.addr.eq(held.flow),
                store.data.eq(Cat(own_id, self.enters).replicate(clients)),
                store.en.eq((self.enters | (self.leaves & ~self.has_next)) << client),
            ]
        return m
