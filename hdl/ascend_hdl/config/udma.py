"""Parameters of the UDMA engine."""

from dataclasses import dataclass

from .checks import require_power_of_two

__all__ = ["UdmaConfig"]


@dataclass(frozen=True, kw_only=True)
class UdmaConfig:
    queues: int = 64
    """Pairs of a send and a completion queue: one per peer."""

    def __post_init__(self) -> None:
        require_power_of_two("queues", self.queues, 2, 64)
