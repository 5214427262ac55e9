"""Which link leads to each peer, and how much may be in flight on it."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..config import TransportConfig
from ..formats.transfer import PE_BITS
from ..formats.transport import ALLOWANCE_BITS, LINKS
from ..lib.fields import assign

__all__ = ["ALLOWANCES", "RouteTable", "Routes", "path_count", "path_of", "route", "route_to"]

ALLOWANCES = ("switch_allowance", "direct_allowance", "loopback_allowance")
_PACKETS_AFTER_RESET = 4


class Routes(wiring.Signature):
    """The table's side of its entries. The allowances are in beats, and ``is_new`` for a cycle."""

    def __init__(self, config: TransportConfig) -> None:
        allowances = dict.fromkeys(ALLOWANCES, Out(ALLOWANCE_BITS - config.lane_bits))
        super().__init__(
            {"pe": Out(PE_BITS), "direct": Out(config.links), "is_new": Out(1), **allowances}
        )


def route(config: TransportConfig) -> data.StructLayout:
    """The way that a packet takes. ``link`` is 0 for the switch, and for the loopback."""
    return data.StructLayout({"link": range(config.links), "is_local": 1})


def route_to(m: Module, config: TransportConfig, routes: Any, peer: Value) -> Any:
    way = Signal(route(config))
    distance, bits = peer ^ routes.pe, len(way.link)
    is_direct = (distance[bits:] == 0) & routes.direct.bit_select(distance[:bits], 1)
    m.d.comb += assign(way, link=Mux(is_direct, distance[:bits], 0), is_local=distance == 0)
    return way


def path_count(config: TransportConfig) -> int:
    """Writes and reads load a link in opposite directions, so each has a path of its own."""
    return 2 * (config.links + 1)


def path_of(way: Any, is_read: Value) -> Value:
    """The switch has the first two paths, and the loopback the last two."""
    return Cat(is_read, way)


class RouteTable(wiring.Component):
    """Holds what software has said about the links.

    Latency: 1 cycle.

    Ports:
        pe: The number of this PE.
        write: Replaces it.
        routes: All of it.
    """

    def __init__(self, config: TransportConfig) -> None:
        self._config = config
        super().__init__({"pe": In(PE_BITS), "write": LINKS.member, "routes": Out(Routes(config))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, routes, new = self._config, self.routes, self.write.payload
        m.d.comb += [self.write.ready.eq(1), routes.pe.eq(self.pe)]
        m.d.sync += routes.is_new.eq(self.write.valid)
        with m.If(self.write.valid):
            m.d.sync += routes.direct.eq(new.direct)
        for name in ALLOWANCES:
            port = getattr(routes, name)
            beats = Signal(len(port), name=name, init=_PACKETS_AFTER_RESET * config.packet_beats)
            m.d.comb += port.eq(beats)
            with m.If(self.write.valid):
                m.d.sync += beats.eq(new[name][config.lane_bits :])
        return m
