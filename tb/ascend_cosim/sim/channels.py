"""The streams between a PE and the runtime, and their numbers."""

from collections import Counter
from collections.abc import Sequence
from enum import IntEnum, auto
from typing import NamedTuple

__all__ = ["SLOTS", "Channel", "ChannelKind", "ChannelTable"]

SLOTS = 32
"""Channels in a clock domain. A channel's number is its domain's times this, plus its slot."""


class ChannelKind(IntEnum):
    """What the runtime does with a channel.

    The channels of one AXI port take neighbouring slots, in this order, and so do the flits and the
    credits of one end of a cable.
    """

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
    """One stream, the same in every PE. ``name`` is the stem of its pins' names."""

    number: int
    kind: int
    name: str
    domain: str
    partner: int
    """For ``FLIT_OUT``, the number of the ``FLIT_IN`` at the cable's far end."""
    beat_bytes: int
    """The data in a memory beat or a flit, which the other fields follow."""


class ChannelTable:
    """Hands out the slots of each domain in order."""

    def __init__(self, domains: Sequence[str]) -> None:
        self._domains = domains
        self.channels: list[Channel] = []
        self._used: Counter[str] = Counter()

    def add(
        self, domain: str, kind: ChannelKind, name: str, partner: int = 0, beat_bytes: int = 0
    ) -> int:
        if self._used[domain] == SLOTS:
            raise ValueError(f"{domain} has more than {SLOTS} streams")
        number = self._domains.index(domain) * SLOTS + self._used[domain]
        self._used[domain] += 1
        self.channels.append(Channel(number, kind, name, domain, partner, beat_bytes))
        return number

    def add_cable(
        self, sender: tuple[str, str], receiver: tuple[str, str], flit_bytes: int
    ) -> None:
        """Both ends of a link, each given as a domain and a name."""
        far_end = self.add(receiver[0], ChannelKind.FLIT_IN, receiver[1], beat_bytes=flit_bytes)
        self.add(receiver[0], ChannelKind.CREDIT_OUT, receiver[1])
        self.add(sender[0], ChannelKind.FLIT_OUT, sender[1], far_end)
        self.add(sender[0], ChannelKind.CREDIT_IN, sender[1])
