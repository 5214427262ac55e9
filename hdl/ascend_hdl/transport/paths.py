"""The turns that transfers take on each link."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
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
    packets wait here, where the next flow can still have its turn, and not on the link.

    Latency: 2 cycles from a row that joins an empty line to ``called``.

    Ports:
        routes: The allowances.
        joins, path: A transfer, by its row, goes to the end of this path's line.
        calling, row: This row is on ``called`` from the next cycle.
        called: The row whose turn it is. It may not be taken in a cycle in which one joins.
        sent, ended: A packet takes its share of an allowance, and gives it back.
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
        m.submodules.turn = turn = RoundRobin(count)
        firsts = Table(m, "firsts", count, row=range(rows))
        lasts = Table(m, "lasts", count, row=range(rows))
        behind = Table(m, "behind", rows, row=range(rows))
        has_line = Signal(count)
        has_room = self._allowances(m)
        path = Signal(range(count))
        following = behind.ram.read_port(transparent_for=[behind.write_port])
        m.d.comb += [
            turn.requests.eq(has_line & has_room),
            turn.take.eq(~self.calling & ~called.valid),
            self.row.eq(firsts.read(path).row),
            following.addr.eq(self.row),
            self.clear.eq(has_room & ~has_line),
            self.busy.eq(turn.valid | self.calling | called.valid),
        ]
        m.d.sync += self.calling.eq(turn.take & turn.valid)
        with m.If(turn.take & turn.valid):
            m.d.sync += path.eq(turn.grant)
        with m.If(self.calling):
            m.d.sync += [called.valid.eq(1), called.payload.eq(self.row)]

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

    def _allowances(self, m: Module) -> Signal:
        """A bit for each path that has room. An allowance of 0 lets one packet through."""
        config, routes, count = self._config, self.routes, len(self.clear)
        direct = [routes.direct_allowance] * (config.links - 1)
        allowances = [routes.switch_allowance, *direct, routes.loopback_allowance]
        most = config.tags * config.packet_beats
        in_flight = [Signal(range(most + 1), name=f"in_flight{path}") for path in range(count)]
        with m.If(self.sent.valid | self.ended.valid):
            for path, beats in enumerate(in_flight):
                more, less = (
                    Mux(each.valid & (each.payload.path == path), each.payload.beats, 0)
                    for each in (self.sent, self.ended)
                )
                m.d.sync += beats.eq(beats + more - less)
        has_room = Signal(count)
        m.d.comb += has_room.eq(
            Cat(
                (beats < allowances[path // 2]) | (beats == 0)
                for path, beats in enumerate(in_flight)
            )
        )
        return has_room
