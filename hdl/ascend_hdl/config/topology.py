"""What a system consists of: its PEs, their dies and clock domains, and the links between them."""

from dataclasses import dataclass
from typing import NamedTuple

from .checks import require_range
from .chip import ChipConfig

__all__ = [
    "CABLES",
    "MAX_PES",
    "PE_BITS",
    "PLANES",
    "UNITS_ON_EACH_DIE",
    "Cable",
    "Topology",
    "domains_of",
    "instance_name",
]

PE_BITS = 6
MAX_PES = 1 << PE_BITS
PLANES = ("request", "response")
"""The switch has a crossbar for each, so that a response never waits behind a request."""
UNITS_ON_EACH_DIE = ("ccu",)
"""A PE has one of these for each die, and one of every other unit."""

_INNER_DOMAINS = {
    "ffts": (),
    "udma": (),
    "ccu": ("fold",),
    "transport": ("reduce",),
    "bridge": (),
}
"""Every unit, with the clock domains inside it. The order numbers the domains."""


def instance_name(name: str, instance: int) -> str:
    """Of a unit or a domain: the first CCU is ``ccu``, and the second ``ccu1``."""
    return f"{name}{instance or ''}"


def domains_of(unit: str, instance: int = 0) -> tuple[str, ...]:
    """A unit's clock domains: first the one that has its name, and then those inside it."""
    return tuple(instance_name(name, instance) for name in (unit, *_INNER_DOMAINS[unit]))


class Cable(NamedTuple):
    """One direction of the link between a PE and a plane of the switch."""

    plane: str
    to_switch: bool

    @property
    def pe_port(self) -> str:
        """The member of ``Chip``, an array by link, at the PE's end. Link 0 is the switch's."""
        return f"{self.plane}_{'tx' if self.to_switch else 'rx'}"

    @property
    def switch_port(self) -> str:
        """The member of ``Crossbar``, an array by PE, at the switch's end."""
        return "rx" if self.to_switch else "tx"


CABLES = tuple(Cable(plane, to_switch) for plane in PLANES for to_switch in (True, False))


@dataclass(frozen=True)
class Topology:
    """``pes`` chips of one kind, each joined to one switch, and to the others of its server.

    Software chooses whether to use the direct links, so one build serves a board and a switch.
    """

    chip: ChipConfig
    pes: int

    def __post_init__(self) -> None:
        require_range("pes", self.pes, 1, MAX_PES)

    @property
    def dies(self) -> int:
        """In each PE."""
        return self.chip.dies

    @property
    def switch_ports(self) -> int:
        """Of each plane. A crossbar has at least two."""
        return max(self.pes, 2)

    @property
    def cables(self) -> tuple[Cable, ...]:
        """Those of each PE."""
        return CABLES

    @property
    def direct_links(self) -> range:
        """Link n of PE p leads to link n of PE p XOR n, if there is such a PE."""
        return range(1, self.chip.transport.links)

    @property
    def pe_domains(self) -> tuple[str, ...]:
        """The gated clock domains of a PE, in the order of their numbers.

        A unit that the chip lacks keeps its place, so a domain has one number in every family.
        """
        return tuple(
            domain
            for unit in _INNER_DOMAINS
            for instance in range(self.dies if unit in UNITS_ON_EACH_DIE else 1)
            for domain in domains_of(unit, instance)
        )

    @property
    def domains(self) -> tuple[str, ...]:
        """Those of a PE, and then one for each plane of the switch."""
        return (*self.pe_domains, *PLANES)
