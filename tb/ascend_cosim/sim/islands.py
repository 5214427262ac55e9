"""How the islands of a system, its PEs and its planes, are numbered and clocked."""

from dataclasses import dataclass
from typing import NamedTuple

from ascend_hdl.config.topology import MAX_PES, PLANES, Topology

__all__ = ["ISLANDS", "Clocks", "Place"]

ISLANDS = MAX_PES + len(PLANES)
"""A PE's island has its number, and the planes come after the most PEs that there can be."""


class Place(NamedTuple):
    """Where a simulator has a unit: ``system.peN.<node>.chip.<name>``, and ``view`` likewise."""

    node: str
    name: str


@dataclass(frozen=True)
class Clocks:
    """The word that holds an island's clocks: a bit for each domain, and the control clock."""

    bits: int

    @classmethod
    def of(cls, topology: Topology) -> "Clocks":
        """The narrowest C integer that will do, since Icarus pays for each bit at each edge."""
        return cls(max(8, 1 << len(topology.pe_domains).bit_length()))

    @property
    def control(self) -> int:
        """The bit that clocks the island's reset register and its notes."""
        return self.bits - 1
