"""The streams between a PE and the runtime, numbered as the runtime's C code expects."""

from collections import Counter
from enum import IntEnum, auto
from typing import NamedTuple

__all__ = ["DOMAINS", "PLANES", "SLOTS", "Channel", "ChannelKind", "ChannelTable"]

SLOTS = 32
DOMAINS = ("ffts", "udma", "ccu", "fold", "transport", "reduce", "bridge", "uplink")
"""A PE's gated clocks. ``uplink`` is the switch's end of the PE's links."""
PLANES = ("request", "response")


class ChannelKind(IntEnum):
    COMMAND = 0
    REPLY = auto()
    TRACE = auto()
    AXI_AR = auto()
    AXI_R = auto()
    AXI_AW = auto()
    AXI_W = auto()
    AXI_B = auto()
    LINK_FROM_PE = auto()
    CREDIT_TO_PE = auto()
    LINK_TO_SWITCH = auto()
    CREDIT_FROM_SWITCH = auto()


class Channel(NamedTuple):
    number: int
    kind: int
    name: str
    partner: int
    """For the PE's end of a link, the number of the switch's end."""

    @property
    def domain(self) -> str:
        return DOMAINS[self.number // SLOTS]


class ChannelTable:
    """Hands out the slots of each domain in order."""

    def __init__(self) -> None:
        self.channels: list[Channel] = []
        self._used: Counter[str] = Counter()

    def add(self, domain: str, kind: ChannelKind, name: str, partner: int = 0) -> int:
        if self._used[domain] == SLOTS:
            raise ValueError(f"{domain} has more than {SLOTS} streams")
        number = DOMAINS.index(domain) * SLOTS + self._used[domain]
        self._used[domain] += 1
        self.channels.append(Channel(number, kind, name, partner))
        return number
