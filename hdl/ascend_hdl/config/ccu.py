"""Parameters of the CCU. The defaults are the resource counts of one die."""

from dataclasses import dataclass

from .checks import UnitConfig, parameter

__all__ = ["SMALL", "CcuConfig"]


@dataclass(frozen=True, kw_only=True)
class CcuConfig(UnitConfig):
    """The sizes of a CCU's files and tables."""

    missions: int = parameter(16, 2, 16, "Programs that run at once.")
    instructions: int = parameter(32768, 16, 32768, "Room for microcode.")
    xns: int = parameter(3072, 8, 4096, "XN registers.")
    gsas: int = parameter(3072, 8, 4096, "Address registers.")
    ckes: int = parameter(1024, 4, 1024, "Event registers.", power_of_two=True)
    buffers: int = parameter(1536, 2, 2048, "MS buffers, of 4096 bytes each.")
    loop_engines: int = parameter(200, 2, 256, "Copies of loops that run at once.")
    channels: int = parameter(128, 2, 128, "Channels to peers.")
    operations: int = parameter(
        128, 2, 256, "Transfers in flight on each of two ports to the transport.", power_of_two=True
    )

    @property
    def contexts(self) -> int:
        """The missions, and after them the loop engines."""
        return self.missions + self.loop_engines


SMALL = CcuConfig(
    missions=4,
    instructions=1024,
    xns=96,
    gsas=48,
    ckes=64,
    buffers=12,
    loop_engines=6,
    channels=6,
    operations=4,
)
