"""Hands out tags, and turns the results of packets into the completions of transfers."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import TransportConfig
from ..formats.packet import TAG_BITS
from ..formats.transfer import TRANSFER_ID_BITS, Completion, Status
from ..lib.fields import assign, moves
from ..lib.queue import FreeList, Queue, Stage
from . import layouts
from .paths import load
from .rules import tracker_rules
from .streams import any_valid, steer

__all__ = ["Tracker"]


class Tracker(wiring.Component):
    """Gives each packet a tag, and completes a transfer once all its packets have results.

    A transfer is known by its row, which is its id with its client above that.

    Latency: 3 cycles from a transfer's last result to its completion.

    Ports:
        issues, tag: A packet goes out, under this tag.
        results: Exactly one for each packet, in any order.
        ended: A packet has ended.
        asking, asked, has_failed: Whether a packet of this row has failed, from the next cycle on.
            It holds only for a transfer whose first packet went out at least 2 cycles before.
        completions: For each client.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: TransportConfig, clients: int) -> None:
        self._config, self._rows = config, clients << TRANSFER_ID_BITS
        row = range(self._rows)
        self._issue = data.StructLayout(
            {"row": row, "load": load(config), "index": range(config.tags), "first": 1, "last": 1}
        )
        super().__init__(
            {
                "issues": In(stream.Signature(self._issue)),
                "tag": Out(TAG_BITS),
                "results": In(stream.Signature(layouts.Result)),
                "ended": Out(stream.Signature(load(config), always_ready=True)),
                "asking": In(1),
                "asked": In(row),
                "has_failed": Out(1),
                "completions": Out(stream.Signature(Completion)).array(clients),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        tags, issue = self._config.tags, self._issue
        m.submodules.free = free = FreeList(tags)
        m.submodules.packets = packets = memory.Memory(shape=issue.size, depth=tags, init=[])
        m.submodules.arrived = arrived = Queue(layouts.Result, 2)
        m.submodules.found = found = Stage(
            data.StructLayout({"result": layouts.Result, "packet": issue})
        )
        m.submodules.done = done = Queue(
            data.StructLayout({"client": range(len(self.completions)), "completion": Completion}), 2
        )
        wiring.connect(m, wiring.flipped(self.results), arrived.i)

        record, lookup = packets.write_port(), packets.read_port(domain="comb")
        m.d.comb += [
            self.issues.ready.eq(free.lend.valid),
            self.tag.eq(free.lend.payload),
            free.lend.ready.eq(moves(self.issues)),
            record.addr.eq(self.tag),
            record.data.eq(self.issues.payload),
            record.en.eq(moves(self.issues)),
            lookup.addr.eq(arrived.o.payload.tag),
            found.i.valid.eq(arrived.o.valid),
            arrived.o.ready.eq(found.i.ready),
            *assign(found.i.payload, result=arrived.o.payload, packet=lookup.data),
            free.take_back.valid.eq(moves(found.o)),
            free.take_back.payload.eq(found.o.payload.result.tag),
            self.ended.valid.eq(moves(found.o)),
            self.ended.payload.eq(found.o.payload.packet.load),
        ]
        opening = self._count(m, found, done.i)
        m.d.comb += self.busy.eq(
            any_valid(self.results, arrived.o, found.o, done.o) | record.en | opening
        )

        head = done.o.payload
        steer(m, done.o, *((head.client == n, port) for n, port in enumerate(self.completions)))
        m.d.comb += [port.payload.eq(head.completion) for port in self.completions]
        retired_tag = found.o.payload.result.tag
        tracker_rules(m, tags, self._rows, self, moves(found.o), retired_tag, done.i.valid)
        return m

    def _count(self, m: Module, found: Stage, done: stream.Interface) -> Signal:
        """Returns whether a row is being cleared, for a transfer of several packets."""
        # The last packet subtracts the number of those before it, and each of those adds one. At
        # most tags - 1 of them can be missing, so the balance may wrap.
        layout = data.StructLayout(
            {"balance": range(self._config.tags), "has_last": 1, "status": Status}
        )
        m.submodules.progress = progress = memory.Memory(
            shape=layout.size, depth=self._rows, init=[]
        )
        store = progress.write_port()
        fetch, inquiry = progress.read_port(transparent_for=[store]), progress.read_port()
        issue, result, packet = self.issues.payload, found.o.payload.result, found.o.payload.packet
        opening = Signal()
        opened = Signal.like(issue.row, name="opened")
        m.d.sync += [
            opening.eq(moves(self.issues) & issue.first & ~issue.last),
            opened.eq(issue.row),
        ]

        before = Signal(layout)
        after = Signal(layout)
        is_alone = packet.first & packet.last
        # That ``after.balance`` is 0, without a sum behind the RAM's slow output.
        balances = before.balance == Mux(packet.last, packet.index, self._config.tags - 1)
        m.d.comb += [
            fetch.en.eq(moves(found.i)),
            fetch.addr.eq(found.i.payload.packet.row),
            before.eq(Mux(is_alone, 0, fetch.data)),
            *assign(
                after,
                balance=before.balance + Mux(packet.last, -packet.index, 1),
                has_last=before.has_last | packet.last,
                status=Mux(before.status == Status.OK, result.status, before.status),
            ),
            found.o.ready.eq(done.ready & ~opening),
            store.en.eq(opening | moves(found.o)),
            store.addr.eq(Mux(opening, opened, packet.row)),
            store.data.eq(Mux(opening, 0, after)),
            inquiry.en.eq(self.asking),
            inquiry.addr.eq(self.asked),
            self.has_failed.eq(layout(inquiry.data).status != Status.OK),
            done.valid.eq(found.o.valid & ~opening & after.has_last & balances),
            done.payload.client.eq(packet.row[TRANSFER_ID_BITS:]),
            *assign(
                done.payload.completion,
                id=packet.row,
                status=after.status,
                value=Mux(is_alone & (result.status == Status.OK), result.value, 0),
            ),
        ]
        return opening
