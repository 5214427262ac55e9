"""The nets between the units of a PE, as Verilator's separate models exchange them.

A model has one bus in and one bus out. Each net takes whole words of both, so that
verilator_islands.cpp only has to copy runs of words.
"""

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

from ascend_hdl.config.topology import UNITS_ON_EACH_DIE

from .units import Unit

__all__ = ["Joins"]

_WORD_BITS = 32


class _Place(NamedTuple):
    net: str
    bits: int
    word: int


class Joins:
    """Lays out the buses of each unit."""

    def __init__(self, units: Sequence[Unit]) -> None:
        self._outgoing: dict[str, list[_Place]] = {unit.label: [] for unit in units}
        self._incoming: dict[str, list[_Place]] = {unit.label: [] for unit in units}
        self.copies: list[tuple[str, int, str, int, int]] = []
        """From a unit and a word of its bus, to a unit and a word of its bus, so many words."""
        for source, sink in permutations(units, 2):
            driven, read = source.widths(inputs=False), sink.widths(inputs=True)
            buses = self._outgoing[source.label], self._incoming[sink.label]
            first_out, first_in = map(_words, buses)
            # The dies share one library, so their buses must follow its pins, and not the nets.
            in_order = read if sink.name in UNITS_ON_EACH_DIE else driven
            for net in (net for net in in_order if net in driven and net in read):
                for bus in buses:
                    bus.append(_Place(net, driven[net], _words(bus)))
            if words := _words(buses[0]) - first_out:
                self.copies.append((source.label, first_out, sink.label, first_in, words))

    def ports(self, unit: str) -> list[str]:
        return [
            "input load",
            f"input [{_last_bit(self._incoming.get(unit, []))}:0] incoming",
            f"output [{_last_bit(self._outgoing.get(unit, []))}:0] outgoing",
        ]

    def lines(self, unit: str) -> list[str]:
        """What comes in is held in registers, for the reason that the island's reset is."""
        incoming = self._incoming.get(unit, [])
        return [
            *(f"reg [{place.bits - 1}:0] {place.net} = 0;" for place in incoming),
            "always @(posedge load or negedge load) begin",
            *(f"  {place.net} <= incoming{_bits(place)};" for place in incoming),
            "end",
            *(f"assign outgoing{_bits(p)} = {p.net};" for p in self._outgoing.get(unit, [])),
        ]


def _words(bus: list[_Place]) -> int:
    return bus[-1].word + -(-bus[-1].bits // _WORD_BITS) if bus else 0


def _last_bit(bus: list[_Place]) -> int:
    return max(_words(bus), 1) * _WORD_BITS - 1


def _bits(place: _Place) -> str:
    return f"[{place.word * _WORD_BITS} +: {place.bits}]"
