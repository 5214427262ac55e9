"""Every port of a PE."""

from ..config import ChipConfig
from . import ccu_ports, ffts, transport, udma
from .port import Port

__all__ = ["ALL_PORTS", "ports_of"]

_ON_EVERY_CHIP = (*ffts.PORTS, *transport.TRANSPORT_PORTS, *transport.BRIDGE_PORTS)

ALL_PORTS = (*_ON_EVERY_CHIP, *udma.PORTS, *ccu_ports.PORTS)


def ports_of(config: ChipConfig) -> tuple[Port, ...]:
    return (
        *_ON_EVERY_CHIP,
        *(udma.PORTS if config.udma else ()),
        *(ccu_ports.PORTS if config.ccu else ()),
    )
