"""The turns that transfers take on each link."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import TransportConfig
from ..lib.arbiter import RoundRobin
from ..lib.fields import moves
from ..lib.storage import Table
from .routes import Routes, path_count

__all__ = ["Paths", "load"]


def load(config: TransportConfig) -> data.StructLayout:
    """What a packet takes of its path's allowance."""
    return data.StructLayout(
        {"path": range(path_count(config)), "beats": range(config.packet_beats + 1)}
    )


class Paths(wiring.Component):
    """Keeps a line of waiting transfers for each path, and calls up the first of each in turn.

    A path is called only while its allowance has room. So a full link holds up no other, and
    packets wait here, where the next flow can still have its turn, and not on the link. Reads and
    writes are called alternately, since a read's header need not wait as long as a write's data.

    Latency: 4 cycles from a row that joins an empty line to ``called``.

    Ports:
        routes: The allowances.
        joins, path: A transfer, by its row, goes to the end of this path's line.
        calling, row: This row is on ``called`` from the next cycle.
        called: The row whose turn it is. It may not be taken in a cycle in which one joins.
        sent, ended: A packet takes its share of an allowance, and gives it back. Either shows in
            ``clear`` after 2 cycles.
        clear: A bit for each path that has room, and no line.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: TransportConfig, rows: int) -> None:
        self._config, self._rows = config, rows
        notice = stream.Signature(load(config), always_ready=True)
        super().__init__(
            {
                "routes": In(Routes(config)),
                "joins": In(stream.Signature(range(rows), always_ready=True)),
                "path": In(range(path_count(config))),
                "calling": Out(1),
                "row": Out(range(rows)),
                "called": Out(stream.Signature(range(rows))),
                "sent": In(notice),
                "ended": In(notice),
                "clear": Out(path_count(config)),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        count, rows, called, joins = len(self.clear), self._rows, self.called, self.joins
        firsts = Table(m, "firsts", count, row=range(rows))
        lasts = Table(m, "lasts", count, row=range(rows))
        behind = Table(m, "behind", rows, row=range(rows))
        has_line = Signal(count)
        has_room, is_counting = self._allowances(m)
        path = Signal(range(count))
        has_chosen = Signal()
        is_free = ~has_chosen & ~self.calling & ~called.valid
        wanted, turn = self._turns(m, has_line & has_room, is_free)
        following = behind.ram.read_port(transparent_for=[behind.write_port])
        m.d.comb += [
            called.payload.eq(self.row),
            following.addr.eq(self.row),
            self.clear.eq(has_room & ~has_line),
            self.busy.eq(wanted | ~is_free | is_counting),
        ]
        m.d.sync += [has_chosen.eq(is_free & wanted), self.calling.eq(has_chosen)]
        first = firsts.read(path).row
        with m.If(is_free & wanted):
            m.d.sync += path.eq(turn)
        with m.If(has_chosen):
            m.d.sync += self.row.eq(first)
        with m.If(self.calling):
            m.d.sync += called.valid.eq(1)

        joined_last, called_last = lasts.read(self.path).row, lasts.read(path).row
        with m.If(joins.valid):
            lasts.write(self.path, row=joins.payload)
            m.d.sync += has_line.eq(has_line | 1 << self.path)
            with m.If(has_line.bit_select(self.path, 1)):
                behind.write(joined_last, row=joins.payload)
            with m.Else():
                firsts.write(self.path, row=joins.payload)
        with m.Elif(moves(called)):
            m.d.sync += called.valid.eq(0)
            with m.If(called.payload == called_last):
                m.d.sync += has_line.eq(has_line & ~(1 << path))
            with m.Else():
                firsts.write(path, row=following.data.row)
        return m

    def _turns(self, m: Module, requests: Value, take: Value) -> tuple[Value, Value]:
        """Whether any path is to be called, and which."""
        m.submodules.kinds = kinds = RoundRobin(2)
        grants = []
        for is_read, name in enumerate(("writes", "reads")):
            m.submodules[name] = turn = RoundRobin(len(requests) // 2)
            m.d.comb += [
                turn.requests.eq(requests[is_read::2]),
                turn.take.eq(take & (kinds.grant == is_read)),
                kinds.requests[is_read].eq(turn.valid),
            ]
            grants.append(turn.grant)
        m.d.comb += kinds.take.eq(take)
        return kinds.valid, Cat(kinds.grant, Mux(kinds.grant, grants[1], grants[0]))

    def _allowances(self, m: Module) -> tuple[Signal, Value]:
        """A bit for each path that has room, and whether those are being worked out again.

        An allowance of 0 lets one packet through.
        """
        config, routes, count = self._config, self.routes, len(self.clear)
        direct = [routes.direct_allowance] * (config.links - 1)
        allowances = [routes.switch_allowance, *direct, routes.loopback_allowance]
        bits = (config.tags * config.packet_beats).bit_length()
        has_room = Signal(count, init=(1 << count) - 1)
        has_counted = Signal()
        is_counting = has_counted | routes.is_new
        m.d.sync += has_counted.eq(self.sent.valid | self.ended.valid)
        for path in range(count):
            # Two totals that wrap, so that a late notice only enables a register.
            sent, ended = (Signal(bits, name=f"{name}{path}") for name in ("sent", "ended"))
            for total, notice in ((sent, self.sent), (ended, self.ended)):
                with m.If(notice.valid & (notice.payload.path == path)):
                    m.d.sync += total.eq(total + notice.payload.beats)
            with m.If(is_counting):
                in_flight = (sent - ended)[:bits]
                m.d.sync += has_room[path].eq((in_flight < allowances[path // 2]) | (sent == ended))
        return has_room, is_counting
