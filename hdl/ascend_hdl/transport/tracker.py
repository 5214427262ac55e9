"""Hands out tags, and turns the results of packets into the completions of transfers."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import TransportConfig
from ..formats.packet import LENGTH_BITS, TAG_BITS
from ..formats.transfer import TRANSFER_ID_BITS, Completion, Status
from ..lib.arbiter import lowest_set
from ..lib.fields import assign, moves
from ..lib.queue import Queue, Stage
from . import layouts
from .rules import tracker_rules
from .streams import any_valid, steer

__all__ = ["MAX_CLIENTS", "Retirement", "Tracker"]

MAX_CLIENTS = 7
"""Fewer than the fewest tags, since each client can hold one while it waits for another."""

_CLIENT_BITS = MAX_CLIENTS.bit_length()

_Issue = data.StructLayout(
    {
        "client": _CLIENT_BITS,
        "id": TRANSFER_ID_BITS,
        "leader": TAG_BITS,
        "index": TAG_BITS,
        "last": 1,
        "read": LENGTH_BITS,  # Bytes that the packet asks to read.
    }
)

Retirement = data.StructLayout(
    {"client": _CLIENT_BITS, "leader": TAG_BITS, "read": LENGTH_BITS, "failed": 1}
)
"""A packet has ended."""


class Tracker(wiring.Component):
    """Gives each packet a tag, and completes a transfer once all its packets have results.

    A transfer keeps the tag of its first packet, the leader, until it completes, and its progress
    is stored under that tag. So there is no table by client and id, and nothing to sweep.

    Latency: 3 cycles from a transfer's last result to its completion.

    Ports:
        issues, tag: A packet goes out, under this tag.
        results: Exactly one for each packet, in any order.
        retired: A packet has ended.
        completions: For each client.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: TransportConfig, clients: int) -> None:
        self._config = config
        super().__init__(
            {
                "issues": In(stream.Signature(_Issue)),
                "tag": Out(TAG_BITS),
                "results": In(stream.Signature(layouts.Result)),
                "retired": Out(stream.Signature(Retirement, always_ready=True)),
                "completions": Out(stream.Signature(Completion)).array(clients),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        tags = self._config.tags
        m.submodules.packets = packets = memory.Memory(shape=_Issue.size, depth=tags, init=[])
        m.submodules.arrived = arrived = Queue(layouts.Result, 2)
        m.submodules.found = found = Stage(
            data.StructLayout({"result": layouts.Result, "packet": _Issue})
        )
        m.submodules.done = done = Queue(
            data.StructLayout({"client": _CLIENT_BITS, "completion": Completion}), 2
        )
        wiring.connect(m, wiring.flipped(self.results), arrived.i)

        free = Signal(tags, init=(1 << tags) - 1)
        released = Signal(tags)
        record, lookup = packets.write_port(), packets.read_port(domain="comb")
        m.d.sync += free.eq(Mux(moves(self.issues), free & (free - 1), free) | released)
        m.d.comb += [
            self.issues.ready.eq(free.any()),
            self.tag.eq(lowest_set(m, free)),
            record.addr.eq(self.tag),
            record.data.eq(self.issues.payload),
            record.en.eq(moves(self.issues)),
            lookup.addr.eq(arrived.o.payload.tag),
            found.i.valid.eq(arrived.o.valid),
            arrived.o.ready.eq(found.i.ready),
            *assign(found.i.payload, result=arrived.o.payload, packet=lookup.data),
            found.o.ready.eq(done.i.ready),
            self.busy.eq(any_valid(self.results, arrived.o, found.o, done.o) | record.en),
        ]
        self._retire(m, found.o, done.i, released)

        head = done.o.payload
        steer(m, done.o, *((head.client == n, port) for n, port in enumerate(self.completions)))
        m.d.comb += [port.payload.eq(head.completion) for port in self.completions]
        tracker_rules(m, tags, self, moves(found.o), found.o.payload.result.tag, done.i.valid)
        return m

    def _retire(
        self, m: Module, found: stream.Interface, done: stream.Interface, released: Signal
    ) -> None:
        tags = self._config.tags
        # The last packet subtracts the number of those before it, and each of those adds one. At
        # most tags - 1 of them can be missing, so the balance may wrap.
        layout = data.StructLayout({"balance": range(tags), "has_last": 1, "status": Status})
        m.submodules.progress = progress = memory.Memory(shape=layout.size, depth=tags, init=[])
        store, load = progress.write_port(), progress.read_port(domain="comb")
        in_progress = Signal(tags)
        before = Signal(layout)
        after = Signal(layout)

        result, packet, retires = found.payload.result, found.payload.packet, moves(found)
        own_bit = Signal(tags)
        leader_bit = Signal(tags)
        complete = Signal()
        m.d.comb += [
            own_bit.eq(retires << result.tag[: len(load.addr)]),
            leader_bit.eq(retires << load.addr),
            load.addr.eq(packet.leader),
            before.eq(Mux(in_progress.bit_select(load.addr, 1), load.data, 0)),
            *assign(
                after,
                balance=before.balance + Mux(packet.last, -packet.index, 1),
                has_last=before.has_last | packet.last,
                status=Mux(before.status == Status.OK, result.status, before.status),
            ),
            store.addr.eq(packet.leader),
            store.data.eq(after),
            store.en.eq(retires),
            complete.eq(after.has_last & (after.balance == 0)),
            released.eq(Mux(complete, own_bit | leader_bit, own_bit & ~leader_bit)),
        ]
        m.d.sync += in_progress.eq((in_progress | leader_bit) & ~released)

        has_value = packet.last & (packet.leader == result.tag) & (result.status == Status.OK)
        m.d.comb += [
            done.valid.eq(found.valid & complete),
            done.payload.client.eq(packet.client),
            *assign(
                done.payload.completion,
                id=packet.id,
                status=after.status,
                value=Mux(has_value, result.value, 0),
            ),
            self.retired.valid.eq(retires),
            *assign(
                self.retired.payload,
                client=packet.client,
                leader=packet.leader,
                read=packet.read,
                failed=result.status != Status.OK,
            ),
        ]
