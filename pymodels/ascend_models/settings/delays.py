"""A delay that ``--late`` names: who is held back, where, and for how long."""

import re
from typing import NamedTuple

from ..base.errors import UsageError

__all__ = ["Delay"]

_FORM = re.compile(
    r"pe(\d{1,4})\.([\w.]+)@(.+:\d+)(?:\+([1-9]\d{0,11}))?=([1-9]\d{0,11})", re.ASCII | re.DOTALL
)


class Delay(NamedTuple):
    """It names no cycle and no folder, so it means the same under any seed and on any machine."""

    pe: int
    actor: str
    """Such as ``host``, ``stream0``, ``aiv3``, ``aiv3.MTE2``, ``udma_to_1`` or ``link_to_1``."""
    place: str
    """Such as ``kernel.py:12``."""
    skipped: int
    """How many of the actor's steps at that place go by before the one that is late."""
    cycles: int

    @classmethod
    def parse(cls, text: str) -> "Delay":
        match = _FORM.fullmatch(text)
        if match is None:
            raise UsageError(
                f"--late takes peN.WHO@FILE:LINE[+STEPS]=CYCLES, as in pe1.aiv0@k.py:40=5000, "
                f"not {text!r}"
            )
        pe, actor, place, skipped, cycles = match.groups(0)
        return cls(int(pe), str(actor), str(place), int(skipped), int(cycles))

    def __str__(self) -> str:
        skipped = f"+{self.skipped}" if self.skipped else ""
        return f"pe{self.pe}.{self.actor}@{self.place}{skipped}={self.cycles}"

    def in_words(self) -> str:
        """Such as ``PE 1 is late at k.py:40 (aiv0, by 5,000 cycles)``."""
        who = re.sub(r"(\w+)_to_(\d+)", r"its \1 to PE \2", self.actor)
        who = who.replace("udma", "UDMA queue")
        when = f", in its step {self.skipped + 1} there" if self.skipped else ""
        return f"PE {self.pe} is late at {self.place} ({who}, by {self.cycles:,} cycles{when})"
