"""Parameters of the UDMA engine."""

from dataclasses import dataclass

from .checks import require_power_of_two, require_range

__all__ = ["SMALL", "UdmaConfig"]


@dataclass(frozen=True, kw_only=True)
class UdmaConfig:
    """How many queues the UDMA engine has, and how much it keeps in flight."""

    queues: int = 64
    """Pairs of a send and a completion queue: one per peer."""
    slots: int = 64
    """WQEs in flight, over all queues."""
    slots_per_queue: int = 48
    """The most slots that one queue may hold, so that a slow peer leaves some to the others."""
    transfers: int = 64
    """Transfers in flight."""
    prefetch_blocks: int = 8
    """Ring blocks that may be read ahead."""

    def __post_init__(self) -> None:
        require_power_of_two("queues", self.queues, 2, 64)
        require_power_of_two("slots", self.slots, 2, 256)
        require_range("slots_per_queue", self.slots_per_queue, 1, self.slots)
        require_power_of_two("transfers", self.transfers, 2, 256)
        require_power_of_two("prefetch_blocks", self.prefetch_blocks, 2, 64)


SMALL = UdmaConfig(queues=4, slots=4, slots_per_queue=3, transfers=4, prefetch_blocks=2)
"""For tests, formal proofs and FPGAs."""
