"""Parameters of the transport, the load/store bridge and the switch."""

from dataclasses import dataclass

from .checks import require_power_of_two, require_range

__all__ = ["TransportConfig"]


@dataclass(frozen=True, kw_only=True)
class TransportConfig:
    data_bytes: int = 64
    """Width of a flit and of a memory beat."""
    packet_bytes: int = 2048
    """Largest payload of one packet."""
    regions: int = 16
    """Entries in the table of tokens and bounds."""

    def __post_init__(self) -> None:
        require_power_of_two("data_bytes", self.data_bytes, 32, 64)
        require_power_of_two("packet_bytes", self.packet_bytes, self.data_bytes, 4096)
        require_range("regions", self.regions, 1, 64)
