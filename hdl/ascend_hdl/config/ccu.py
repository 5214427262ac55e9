"""Parameters of the CCU. The defaults are the resource counts of one die."""

from dataclasses import dataclass

from .checks import require_power_of_two, require_range

__all__ = ["SMALL", "CcuConfig"]


@dataclass(frozen=True, kw_only=True)
class CcuConfig:
    """The sizes of a CCU's files and tables."""

    missions: int = 16
    instructions: int = 32768
    xns: int = 3072
    gsas: int = 3072
    ckes: int = 1024
    buffers: int = 1536
    """MS buffers, of 4096 bytes each."""
    loop_engines: int = 200
    channels: int = 128
    operations: int = 32
    """Transfers in flight on each of the two ports to the transport."""

    def __post_init__(self) -> None:
        require_range("missions", self.missions, 2, 16)
        require_range("instructions", self.instructions, 16, 32768)
        require_range("xns", self.xns, 8, 4096)
        require_range("gsas", self.gsas, 8, 4096)
        require_power_of_two("ckes", self.ckes, 4, 1024)
        require_range("buffers", self.buffers, 2, 2048)
        require_range("loop_engines", self.loop_engines, 2, 256)
        require_range("channels", self.channels, 2, 128)
        require_power_of_two("operations", self.operations, 2, 256)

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
