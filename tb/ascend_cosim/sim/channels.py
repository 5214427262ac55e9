"""The streams between a PE and the runtime, and their numbers."""

from collections import Counter
from enum import IntEnum, auto
from typing import NamedTuple

from ascend_hdl.config.topology import PLANES, Topology

__all__ = ["SLOTS", "Channel", "ChannelKind", "ChannelTable", "banks_of"]

SLOTS = 32
"""Channels in a bank. A channel's number is its bank's times this, plus its slot."""


def banks_of(topology: Topology) -> dict[str, str]:
    """The clock domain of each bank, in order. The links of a plane fill a bank by themselves."""
    links = {f"{plane}_links": "transport" for plane in PLANES}
    return {domain: domain for domain in topology.domains} | links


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
    bank: str
    partner: int = 0
    """For flits, the number of the channel at the cable's other end."""
    beat_bytes: int = 0
    """The data in a memory beat or a flit, which the other fields follow."""
    link: int = 0
    """That other end belongs to the PE whose number is this one's XOR ``link``. The switch's ports
    count as their PEs', so its cables have 0."""


class ChannelTable:
    """Hands out the slots of each bank in order."""

    def __init__(self, topology: Topology) -> None:
        self._banks = list(banks_of(topology))
        self.channels: list[Channel] = []
        self._used: Counter[str] = Counter()

    def add(self, bank: str, kind: ChannelKind, name: str, **rest: int) -> int:
        if self._used[bank] == SLOTS:
            raise ValueError(f"{bank} has more than {SLOTS} streams")
        number = self._banks.index(bank) * SLOTS + self._used[bank]
        self._used[bank] += 1
        self.channels.append(Channel(number, kind, name, bank, **rest))
        return number

    def add_cable(
        self, sender: tuple[str, str], receiver: tuple[str, str], flit_bytes: int, link: int = 0
    ) -> None:
        """Both ends of a cable, each given as a bank and a name."""
        index, shared = len(self.channels), {"beat_bytes": flit_bytes, "link": link}
        far_end = self.add(receiver[0], ChannelKind.FLIT_IN, receiver[1], **shared)
        self.add(receiver[0], ChannelKind.CREDIT_OUT, receiver[1])
        near_end = self.add(sender[0], ChannelKind.FLIT_OUT, sender[1], partner=far_end, **shared)
        self.add(sender[0], ChannelKind.CREDIT_IN, sender[1])
        self.channels[index] = self.channels[index]._replace(partner=near_end)
