"""Which units a PE has, and their parameters."""

from dataclasses import dataclass

from .ccu import CcuConfig
from .checks import require_range
from .ffts import FftsConfig
from .transport import TransportConfig
from .udma import UdmaConfig

__all__ = ["ASCEND_910B", "ASCEND_950", "ChipConfig"]


@dataclass(frozen=True, kw_only=True)
class ChipConfig:
    """One family of parts. Parts that differ only in core count share it, and so share a build."""

    name: str
    ffts: FftsConfig
    transport: TransportConfig
    udma: UdmaConfig | None = None
    ccu: CcuConfig | None = None
    dies: int = 1
    """Each has a CCU of its own, if the chip has any."""

    def __post_init__(self) -> None:
        require_range("dies", self.dies, 1, 2)


ASCEND_910B = ChipConfig(
    name="910B",
    ffts=FftsConfig(blocks=24, intra_block=False, needs_base_address=True),
    transport=TransportConfig(),
)
ASCEND_950 = ChipConfig(
    name="950",
    ffts=FftsConfig(),
    transport=TransportConfig(),
    udma=UdmaConfig(),
    ccu=CcuConfig(),
    dies=2,
)
