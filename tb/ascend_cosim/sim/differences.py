"""Compares what a unit puts out with what the reference beside it does, stream by stream."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from enum import Enum
from typing import Any, NamedTuple

from ascend_hdl.config.topology import PLANES
from ascend_models.base.hardware_fault import BrokenRule, HardwareFault

from .streams import decoded

__all__ = ["Comparison"]

_PATIENCE = 10_000
"""Cycles by which one may lag the other. follower.sv has room for as many transactions."""
_SIDES = ("unit", "reference")


class _Transaction(NamedTuple):
    cycle: int
    side: int
    bits: int


class Comparison:
    """``streams`` has the unit, the name and the payload's shape of each stream, by its number."""

    def __init__(self, streams: Sequence[tuple[str, str, Any]]) -> None:
        self._streams = streams
        self._unmatched: dict[tuple[int, int], deque[_Transaction]] = defaultdict(deque)
        self._matched: Counter[tuple[int, int]] = Counter()

    def add(self, cycle: int, pe: int, channel: int, bits: int) -> None:
        """``channel`` counts from the first of ``beside``. Raises ``HardwareFault``."""
        stream, side = divmod(channel, 2)
        made, waiting = _Transaction(cycle, side, bits), self._unmatched[pe, stream]
        if not waiting or waiting[0].side == side:
            waiting.append(made)
        elif waiting[0].bits == bits:
            waiting.popleft()
            self._matched[pe, stream] += 1
        else:
            raise self._fault(pe, stream, waiting[0], made)

    def check_for_missing(self, now: int, *, at_rest: bool) -> None:
        """Raises ``HardwareFault`` if one has made a transaction that the other never will."""
        firsts = [(waiting[0], key) for key, waiting in self._unmatched.items() if waiting]
        if firsts:
            oldest, (pe, stream) = min(firsts)
            if at_rest or now - oldest.cycle > _PATIENCE:
                raise self._fault(pe, stream, oldest)

    def _fault(self, pe: int, stream: int, *made: _Transaction) -> HardwareFault:
        unit, name, shape = self._streams[stream]
        fields = {each.side: decoded(shape, each.bits) for each in made}
        text = f"transaction {self._matched[pe, stream] + 1} on {name}"
        if len(made) == 1:
            side = made[0].side
            values = [f"{key}={_shown(value)}" for key, value in fields[side].items() if value]
            text += f" came from the {_SIDES[side]} alone" + ": " * bool(values) + ", ".join(values)
        else:
            text += " has " + "; ".join(
                f"{key}={_shown(value)} where the reference has {_shown(fields[1][key])}"
                for key, value in fields[0].items()
                if value != fields[1][key]
            )
        cycle = min(made, key=lambda each: each.side).cycle
        if unit == "switch":
            pe, unit = 0, f"{PLANES[pe]} switch"
        return HardwareFault(BrokenRule(cycle, pe, unit, "as-the-reference", text))


def _shown(value: Any) -> str:
    return value.name if isinstance(value, Enum) else hex(value) if value > 255 else str(value)
