"""Parameters of the transport, the load/store bridge and the switch."""

from dataclasses import dataclass

from .checks import require_power_of_two, require_range

__all__ = ["SMALL", "TransportConfig"]


@dataclass(frozen=True, kw_only=True)
class TransportConfig:
    """The widths and depths of the transport, the bridge and the switch."""

    data_bytes: int = 64
    """Width of a flit and of a memory beat."""
    packet_bytes: int = 2048
    """Largest payload of one packet."""
    regions: int = 16
    """Entries in the table of tokens and bounds."""
    link_credits: int = 8
    """Flits that a link's receiver can hold, and so the credits that its sender starts with."""
    tags: int = 64
    """Packets that one PE can have in flight."""
    read_packets: int = 16
    """How much one client can be waiting to read, in full packets."""
    buffer_beats: int = 64
    """Room for data on each read port. It hides a memory latency of about two thirds of this."""
    queue_depth: int = 32
    """Packets that can wait for memory on each port."""

    def __post_init__(self) -> None:
        require_power_of_two("data_bytes", self.data_bytes, 32, 64)
        require_power_of_two("packet_bytes", self.packet_bytes, self.data_bytes, 4096)
        require_range("regions", self.regions, 1, 64)
        require_power_of_two("link_credits", self.link_credits, 2, 64)
        require_power_of_two("tags", self.tags, 8, 256)
        require_range("read_packets", self.read_packets, 1, self.tags)
        require_power_of_two("buffer_beats", self.buffer_beats, 4, 1024)
        require_power_of_two("queue_depth", self.queue_depth, 4, 256)

    @property
    def packet_beats(self) -> int:
        return self.packet_bytes // self.data_bytes

    @property
    def lane_bits(self) -> int:
        """How many low bits of an address pick the byte in a beat."""
        return self.data_bytes.bit_length() - 1


SMALL = TransportConfig(
    data_bytes=32,
    packet_bytes=128,
    regions=4,
    link_credits=2,
    tags=8,
    read_packets=4,
    buffer_beats=8,
    queue_depth=4,
)
