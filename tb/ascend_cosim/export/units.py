"""The blocks that stand alone, in their full and their small configuration."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from amaranth.lib import wiring

from ascend_hdl import config
from ascend_hdl.ccu import Ccu
from ascend_hdl.chip import Chip
from ascend_hdl.config.fields import with_fields
from ascend_hdl.ffts import Ffts
from ascend_hdl.formats import ccu_ports, ffts, transport, udma
from ascend_hdl.formats.chip import ports_of
from ascend_hdl.formats.port import Port
from ascend_hdl.formats.udma_rings import BLOCK_BYTES
from ascend_hdl.transport import Bridge, Crossbar, Transport
from ascend_hdl.udma import Udma
from ascend_models.base.errors import UsageError

__all__ = ["UNITS"]


_SMALL = replace(
    config.ASCEND_950,
    ffts=config.ffts.SMALL,
    transport=config.transport.SMALL,
    udma=config.udma.SMALL,
    ccu=config.ccu.SMALL,
)


@dataclass(frozen=True)
class ExportedUnit:
    """``rtl`` holds the fields that differ from the 950's, or from the small configuration's."""

    part: str | None
    """The member of a chip's configuration that has its parameters, unless it is the chip."""
    build: Callable[[Any, bool], wiring.Component]
    ports: tuple[Port, ...] = ()

    def config(self, small: bool, rtl: Mapping[str, object] | None = None) -> object:
        chip = self._chip(small, rtl)
        return getattr(chip, self.part) if self.part else chip

    def make(self, small: bool, rtl: Mapping[str, object] | None = None) -> wiring.Component:
        return self.build(self._chip(small, rtl), small)

    def _chip(self, small: bool, rtl: Mapping[str, object] | None) -> Any:
        chip = _SMALL if small else config.ASCEND_950
        if not self.part:  # All its memory ports then have UDMA's width.
            chip = with_fields(chip, {"transport.data_bytes": BLOCK_BYTES})
        try:
            return with_fields(chip, rtl or {})
        except ValueError as error:
            raise UsageError(str(error)) from None


UNITS = {
    "ffts": ExportedUnit("ffts", lambda c, _: Ffts(c.ffts), ffts.PORTS),
    "udma": ExportedUnit("udma", lambda c, _: Udma(c.udma, data_bytes=BLOCK_BYTES), udma.PORTS),
    "ccu": ExportedUnit(
        "ccu", lambda c, _: Ccu(c.ccu, data_bytes=c.transport.data_bytes), ccu_ports.PORTS
    ),
    "transport": ExportedUnit(
        "transport",
        lambda c, small: Transport(
            c.transport, clients=2 if small else 2 + 2 * c.dies, dies=c.dies
        ),
        transport.TRANSPORT_PORTS,
    ),
    "bridge": ExportedUnit("transport", lambda c, _: Bridge(c.transport), transport.BRIDGE_PORTS),
    "switch": ExportedUnit("transport", lambda c, small: Crossbar(c.transport, 4 if small else 8)),
    "chip": ExportedUnit(None, lambda c, _: Chip(c), ports_of(config.ASCEND_950)),
}
