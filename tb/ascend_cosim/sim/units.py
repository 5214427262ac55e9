"""The units of an island, and the nets that join them. Each is generated and compiled by itself."""

from dataclasses import dataclass
from functools import cached_property

from amaranth.lib import wiring

from ascend_hdl.chip import Chip
from ascend_hdl.config import Topology
from ascend_hdl.config.topology import domains_of, instance_name
from ascend_hdl.transport import Crossbar
from ascend_models.base.errors import UsageError

from . import verilog

__all__ = ["Island", "Unit", "pe_island", "plane_island"]


@dataclass(frozen=True)
class Unit:
    """One block of an island."""

    name: str
    """As the user knows it. The units of two dies have one name, and one module."""
    module: str
    """Its Verilog module."""
    block: wiring.Component
    parameters: str
    """All that its Verilog depends on, apart from the source."""
    domains: dict[str, str]
    """The island's name for each of its clock domains."""
    nets: dict[str, str]
    """What each of its pins is joined to, clocks and resets included."""
    die: int = 0

    @property
    def label(self) -> str:
        """What tells it from the other units of its island, such as ``ccu1``."""
        return instance_name(self.name, self.die)

    @property
    def instance(self) -> str:
        """Its Verilog instance."""
        return instance_name(self.module, self.die)

    @cached_property
    def pins(self) -> list[verilog.Pin]:
        return list(verilog.pins(self.block))

    def widths(self, *, inputs: bool) -> dict[str, int]:
        """The nets that it reads, or those that it drives."""
        return {self.nets[pin.name]: len(pin.value) for pin in self.pins if pin.is_input == inputs}


@dataclass(frozen=True)
class Island:
    """A PE or a plane of the switch. The nets at its edge are named after the pins of ``block``."""

    block: wiring.Component
    units: tuple[Unit, ...]

    @cached_property
    def pins(self) -> dict[str, verilog.Pin]:
        return {pin.name: pin for pin in verilog.pins(self.block)}


def pe_island(topology: Topology) -> Island:
    chip = Chip(topology.chip)
    try:
        instances = verilog.joined_replicas(chip, chip.domains)
    except verilog.NotOnlyWires as error:
        raise UsageError(f"Chip may only join its units, but {error}") from None
    units = []
    for label, (block, nets) in instances.items():
        name, die = chip.kinds[label]
        domains = dict(zip(verilog.domains_of(block), domains_of(name, die), strict=True))
        nets |= dict.fromkeys(map(verilog.reset_name, domains), "rst")
        units.append(Unit(name, name, block, repr(chip.recipes[label]), domains, nets, die))
    return Island(chip, tuple(units))


def plane_island(topology: Topology) -> Island:
    config, ports = topology.chip.transport, topology.switch_ports
    block = verilog.unelaborated(Crossbar(config, ports))
    nets = {name: name for name in ("clk", "rst", *(pin.name for pin in verilog.pins(block)))}
    unit = Unit("switch", "crossbar", block, repr((config, ports)), {"sync": "sync"}, nets)
    return Island(block, (unit,))
