"""The blocks that stand alone, in their full and their small configuration."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from amaranth.lib import wiring

from ascend_hdl import config
from ascend_hdl.ccu import Ccu
from ascend_hdl.chip import Chip
from ascend_hdl.ffts import Ffts
from ascend_hdl.formats import ccu_ports, ffts, transport, udma
from ascend_hdl.formats.chip import ports_of
from ascend_hdl.formats.port import Port
from ascend_hdl.transport import Bridge, Crossbar, Transport
from ascend_hdl.udma import Udma

__all__ = ["UNITS"]


@dataclass(frozen=True)
class ExportedUnit:
    full: object
    small: object
    build: Callable[[Any, bool], wiring.Component]
    ports: tuple[Port, ...] = ()

    def config(self, small: bool) -> object:
        return self.small if small else self.full

    def make(self, small: bool) -> wiring.Component:
        return self.build(self.config(small), small)


def _data_bytes(small: bool) -> int:
    return (config.transport.SMALL if small else config.TransportConfig()).data_bytes


_TRANSPORT_CONFIGS = config.TransportConfig(), config.transport.SMALL
_SMALL_CHIP = replace(
    config.ASCEND_950,
    ffts=config.ffts.SMALL,
    transport=replace(config.transport.SMALL, data_bytes=64),  # UDMA has no other width.
    udma=config.udma.SMALL,
    ccu=config.ccu.SMALL,
)

UNITS = {
    "ffts": ExportedUnit(config.FftsConfig(), config.ffts.SMALL, lambda c, _: Ffts(c), ffts.PORTS),
    "udma": ExportedUnit(
        config.UdmaConfig(), config.udma.SMALL, lambda c, _: Udma(c, data_bytes=64), udma.PORTS
    ),
    "ccu": ExportedUnit(
        config.CcuConfig(),
        config.ccu.SMALL,
        lambda c, small: Ccu(c, data_bytes=_data_bytes(small)),
        ccu_ports.PORTS,
    ),
    "transport": ExportedUnit(
        *_TRANSPORT_CONFIGS,
        lambda c, small: Transport(c, clients=2 if small else 4, window=True),
        transport.TRANSPORT_PORTS,
    ),
    "bridge": ExportedUnit(*_TRANSPORT_CONFIGS, lambda c, _: Bridge(c), transport.BRIDGE_PORTS),
    "switch": ExportedUnit(*_TRANSPORT_CONFIGS, lambda c, small: Crossbar(c, 4 if small else 8)),
    "chip": ExportedUnit(
        config.ASCEND_950, _SMALL_CHIP, lambda c, _: Chip(c), ports_of(config.ASCEND_950)
    ),
}
