"""Parameters of the UDMA engine."""

from dataclasses import dataclass

from .checks import UnitConfig, parameter

__all__ = ["SMALL", "UdmaConfig"]


@dataclass(frozen=True, kw_only=True)
class UdmaConfig(UnitConfig):
    """How many queues the UDMA engine has, and how much it keeps in flight."""

    queues: int = parameter(
        64, 2, 64, "Pairs of a send and a completion queue: one per peer.", power_of_two=True
    )
    slots: int = parameter(256, 2, 256, "WQEs in flight, over all queues.", power_of_two=True)
    slots_per_queue: int = parameter(48, 1, "slots", "The most slots that one queue may hold.")
    """So that a slow peer leaves some to the others."""
    transfers: int = parameter(256, 2, 256, "Transfers in flight.", power_of_two=True)
    prefetch_blocks: int = parameter(
        8, 2, 64, "Ring blocks that may be read ahead.", power_of_two=True
    )


SMALL = UdmaConfig(queues=4, slots=4, slots_per_queue=3, transfers=4, prefetch_blocks=2)
"""For tests, formal proofs and FPGAs."""
