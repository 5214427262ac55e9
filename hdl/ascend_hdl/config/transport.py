"""Parameters of the transport, the load/store bridge and the switch."""

from dataclasses import dataclass

from .checks import UnitConfig, parameter

__all__ = ["SMALL", "TransportConfig"]


@dataclass(frozen=True, kw_only=True)
class TransportConfig(UnitConfig):
    """The widths and depths of the transport, the bridge and the switch."""

    data_bytes: int = parameter(64, 32, 64, "Width of a flit and a beat.", power_of_two=True)
    packet_bytes: int = parameter(
        2048, "data_bytes", 4096, "Largest payload of one packet.", power_of_two=True
    )
    regions: int = parameter(16, 1, 64, "Entries in the table of tokens and bounds.")
    links: int = parameter(
        8, 2, 8, "One to the switch, and one to each other chip of a server.", power_of_two=True
    )
    link_credits: int = parameter(
        8, 2, 64, "Flits that a link's receiver can hold.", power_of_two=True
    )
    tags: int = parameter(256, 8, 256, "Packets that one PE can have in flight.", power_of_two=True)
    flows: int = parameter(256, 2, 256, "Flows of a client that take turns.", power_of_two=True)
    buffer_beats: int = parameter(
        512, 4, 1024, "Room for data on each read port.", power_of_two=True
    )
    """It hides a memory latency of about two thirds of this."""
    queue_depth: int = parameter(
        64, 4, 256, "Packets that can wait for memory on each port.", power_of_two=True
    )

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
    links=2,
    link_credits=2,
    tags=8,
    flows=4,
    buffer_beats=8,
    queue_depth=4,
)
