"""Every port of a PE."""

from ..config import ChipConfig
from ..config.topology import UNITS_ON_EACH_DIE
from . import ccu_ports, ffts, transport, udma
from .port import Port

__all__ = ["ALL_PORTS", "on_every_die", "ports_of"]

_ON_EVERY_CHIP = (*ffts.PORTS, *transport.TRANSPORT_PORTS, *transport.BRIDGE_PORTS)

ALL_PORTS = (*_ON_EVERY_CHIP, *udma.PORTS, *ccu_ports.PORTS)


def ports_of(config: ChipConfig) -> tuple[Port, ...]:
    """Those of the units that this chip has."""
    ports = (
        *_ON_EVERY_CHIP,
        *(udma.PORTS if config.udma else ()),
        *(ccu_ports.PORTS if config.ccu else ()),
    )
    return on_every_die(ports, config.dies)


def on_every_die(ports: tuple[Port, ...], dies: int) -> tuple[Port, ...]:
    """``ports``, and their twins in the units that the further dies have."""
    repeated = [port for port in ports if port.unit in UNITS_ON_EACH_DIE]
    return (*ports, *(port.on(die) for die in range(1, dies) for port in repeated))
