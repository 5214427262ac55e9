"""Parameters of the FFTS sync unit."""

from dataclasses import dataclass

from .checks import UnitConfig, parameter

__all__ = ["SMALL", "FftsConfig"]


@dataclass(frozen=True, kw_only=True)
class FftsConfig(UnitConfig):
    """How many cores the sync unit serves, and which features it has."""

    blocks: int = parameter(36, 1, 36, "Cube cores. There are twice as many vector cores.")
    intra_block: bool = parameter(True, 0, 1, "Whether the 950's intra-block flags exist.")
    needs_base_address: bool = parameter(
        False, 0, 1, "Whether a core must set the sync base address first, as on 910B."
    )

    @property
    def cores(self) -> int:
        return 3 * self.blocks


SMALL = FftsConfig(blocks=2, intra_block=True, needs_base_address=True)
"""Every feature at the least size, for tests, proofs and FPGAs."""
