"""A PE with a driver for each of its units."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Self, cast

from ..engine.world import Pe
from .bridge import Bridge
from .ffts import FftsDriver
from .regions import RegionTable
from .udma.driver import UdmaDriver

if TYPE_CHECKING:
    from .ccu.driver import CcuDriver

__all__ = ["DrivenPe"]


class DrivenPe(Pe):
    """Each driver is made on first use, so that an unused unit costs nothing."""

    @property
    def peers(self) -> list[Self]:
        """Every PE of the run, this one included."""
        return cast(list[Self], self.world.pes)

    @cached_property
    def bridge(self) -> Bridge:
        return Bridge(self)

    @cached_property
    def regions(self) -> RegionTable:
        return RegionTable(self)

    @cached_property
    def ffts(self) -> FftsDriver:
        return FftsDriver(self)

    @cached_property
    def udma(self) -> UdmaDriver:
        return UdmaDriver(self)

    @cached_property
    def ccus(self) -> dict[int, CcuDriver]:
        """By die, those that are in use."""
        return {}

    def ccu(self, die: int) -> CcuDriver:
        """Raises ``Fault`` on a chip that has none."""
        if die not in self.ccus:
            from .ccu.driver import CcuDriver  # Only here, since it is slow to import.

            self.ccus[die] = CcuDriver(self, self.regions, die)
            for each in self.ccus.values():
                each.image.names_its_die = max(self.ccus) > 0
        return self.ccus[die]
