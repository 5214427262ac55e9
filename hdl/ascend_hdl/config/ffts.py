"""Parameters of the FFTS sync unit."""

from dataclasses import dataclass

from .checks import require_range

__all__ = ["SMALL", "FftsConfig"]


@dataclass(frozen=True, kw_only=True)
class FftsConfig:
    """How many cores the sync unit serves, and which features it has."""

    blocks: int = 36
    """Cube cores. There are twice as many vector cores."""
    intra_block: bool = True
    """Whether the 950's intra-block flags exist."""
    needs_base_address: bool = False
    """Whether a core must set the sync base address first, as on 910B."""

    def __post_init__(self) -> None:
        require_range("blocks", self.blocks, 1, 36)

    @property
    def cores(self) -> int:
        return 3 * self.blocks


SMALL = FftsConfig(blocks=2, intra_block=True, needs_base_address=True)
"""Every feature at the least size, for tests, proofs and FPGAs."""
