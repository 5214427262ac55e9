"""The streams between a PE and the runtime, numbered as the runtime's C code expects."""

from collections import Counter
from enum import IntEnum, auto
from typing import NamedTuple

__all__ = ["DOMAINS", "PE_DOMAINS", "PLANES", "SLOTS", "Channel", "ChannelKind", "ChannelTable"]

SLOTS = 32
PE_DOMAINS = ("ffts", "udma", "ccu", "fold", "transport", "reduce", "bridge")
PLANES = ("request", "response")
DOMAINS = (*PE_DOMAINS, *PLANES)
"""The gated clocks that a PE's channels are on: its own, and those of the switch."""


class ChannelKind(IntEnum):
    COMMAND = 0
    REPLY = auto()
    TRACE = auto()
    AXI_AR = auto()
    AXI_R = auto()
    AXI_AW = auto()
    AXI_W = auto()
    AXI_B = auto()
    FLIT_OUT = auto()
    CREDIT_IN = auto()
    FLIT_IN = auto()
    CREDIT_OUT = auto()


class Channel(NamedTuple):
    number: int
    kind: int
    name: str
    partner: int
    """For ``FLIT_OUT``, the number of the ``FLIT_IN`` at the cable's far end."""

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

    def add_cable(self, sender: tuple[str, str], receiver: tuple[str, str]) -> None:
        """Both ends of a link, each given as a domain and a name."""
        far_end = self.add(receiver[0], ChannelKind.FLIT_IN, receiver[1])
        self.add(receiver[0], ChannelKind.CREDIT_OUT, receiver[1])
        self.add(sender[0], ChannelKind.FLIT_OUT, sender[1], far_end)
        self.add(sender[0], ChannelKind.CREDIT_IN, sender[1])
