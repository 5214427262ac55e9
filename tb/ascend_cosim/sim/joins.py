"""The nets between the units of a PE, as Verilator's separate models exchange them.

A model has one bus out, of which each net takes whole words. verilator_islands.cpp watches runs of
those words, and has the model that reads a run fetch it again when it changes.
"""

from collections import defaultdict
from collections.abc import Container, Sequence
from itertools import permutations
from typing import NamedTuple

from ascend_hdl.config.topology import UNITS_ON_EACH_DIE
from ascend_hdl.formats.port import MAX_PORT_BITS
from ascend_models.base.errors import UsageError

from .units import Unit

__all__ = ["Joins"]

_WORD_BITS = 32


class _Place(NamedTuple):
    net: str
    bits: int
    word: int


class Joins:
    """Lays out the bus of each unit, and the runs that each reads."""

    def __init__(self, units: Sequence[Unit]) -> None:
        self._outgoing: dict[str, list[_Place]] = defaultdict(list)
        self._runs: dict[str, list[list[_Place]]] = defaultdict(list)
        self.copies: list[tuple[str, int, str, int]] = []
        """From a unit and a word of its bus, to the next run of a unit, so many words."""
        for source, sink in permutations(units, 2):
            driven, read = source.widths(inputs=False), sink.widths(inputs=True)
            # The dies share one library, so their buses must follow its pins, and not the nets.
            in_order = read if sink.name in UNITS_ON_EACH_DIE else driven
            runs: list[list[_Place]] = []
            for net in (net for net in in_order if net in driven and net in read):
                if driven[net] > MAX_PORT_BITS:
                    raise UsageError(f"{net} joins two units with over {MAX_PORT_BITS} bits")
                if not runs or _WORD_BITS * _words(runs[-1]) + driven[net] > MAX_PORT_BITS:
                    runs.append([])
                runs[-1].append(_Place(net, driven[net], _words(runs[-1])))
            for run in runs:
                start = _words(bus := self._outgoing[source.label])
                bus += [place._replace(word=start + place.word) for place in run]
                self.copies.append((source.label, start, sink.label, _words(run)))
            self._runs[sink.label] += runs

    def ports(self, unit: str) -> list[str]:
        """``load`` changes when the runs in ``changed`` have."""
        bits = max(_words(self._outgoing[unit]), 1) * _WORD_BITS
        return ["input load", "input [63:0] changed", f"output [{bits - 1}:0] outgoing"]

    def lines(self, unit: str) -> list[str]:
        """What comes in is held in registers, for the reason that the island's reset is."""
        runs = self._runs[unit]
        lines = [
            *(f"reg [{place.bits - 1}:0] {place.net} = 0;" for run in runs for place in run),
            "always @(posedge load or negedge load) begin : runs",
            f"  reg [{MAX_PORT_BITS - 1}:0] words;",
        ]
        for number, run in enumerate(runs):
            lines += [
                f"  if (changed[{number}]) begin",
                f"    cosim_incoming({number}, words);",
                *(f"    {place.net} <= words{_bits(place)};" for place in run),
                "  end",
            ]
        lines.append("end")
        sent = {place.net for place in self._outgoing[unit]}
        return lines + [
            f"assign outgoing{_bits(place)} = {_shown(place.net, sent)};"
            for place in self._outgoing[unit]
        ]


def _shown(net: str, sent: Container[str]) -> str:
    """A payload that is not on offer is 0, or its changes would wake an idle neighbour."""
    valid = net.removesuffix("payload") + "valid"
    return f"{valid} ? {net} : 0" if valid in sent else net


def _words(bus: list[_Place]) -> int:
    return bus[-1].word + -(-bus[-1].bits // _WORD_BITS) if bus else 0


def _bits(place: _Place) -> str:
    return f"[{place.word * _WORD_BITS} +: {place.bits}]"
