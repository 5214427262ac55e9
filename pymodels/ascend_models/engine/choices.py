"""Every free decision of a run. They are recorded in order, so that the run can be repeated."""

import random
from collections.abc import Iterable, Sized
from dataclasses import dataclass, field

from ..base.errors import UsageError
from ..settings.delays import Delay
from .lateness import Lateness

__all__ = ["ChoiceRecord", "Choices", "Replayed", "Seeded"]


@dataclass(frozen=True)
class ChoiceRecord:
    """All that was decided in one run."""

    seed: int
    """The simulator's runtime draws its link and memory delays from this."""
    reorders: bool = False
    """Whether steps that were due in one cycle had their order picked, or kept that of arrival."""
    decisions: list[tuple[str, int]] = field(default_factory=list)
    """Each site that asked, and its answer."""
    late: tuple[Delay, ...] | None = None
    """The steps that were to be held back. ``None`` if steps were not even counted."""


class Choices:
    """A strategy for a run's decisions. A ``site`` names what is being decided."""

    def __init__(self, seed: int, reorders: bool, late: Iterable[Delay] | None = None) -> None:
        late = None if late is None else tuple(late)
        self.record = ChoiceRecord(seed, reorders, late=late)
        self.lateness = None if late is None else Lateness(late)

    def delay(self, site: str, most: int) -> int:
        """A delay of 0 to ``most`` cycles."""
        answer = self._decide(site, most + 1)
        self.record.decisions.append((site, answer))
        return answer

    def pick(self, site: str, ready: Sized) -> int:
        """The index of the one that goes first."""
        return self.delay(site, len(ready) - 1)

    def _decide(self, site: str, options: int) -> int:
        raise NotImplementedError


class Seeded(Choices):
    """Decides at random. Seed 0 adds no delay, and picks the first."""

    def __init__(
        self, seed: int, reorders: bool = False, late: Iterable[Delay] | None = None
    ) -> None:
        super().__init__(seed, reorders, late)
        self._random = random.Random(seed).random

    def _decide(self, site: str, options: int) -> int:
        return int(self._random() * options) if self.record.seed else 0


class Replayed(Choices):
    """Repeats a record. Raises ``UsageError`` if the run asks for other decisions."""

    def __init__(self, record: ChoiceRecord) -> None:
        super().__init__(record.seed, record.reorders, record.late)
        self._left = iter(record.decisions)

    def _decide(self, site: str, options: int) -> int:
        recorded, answer = next(self._left, ("", 0))
        if recorded != site or not 0 <= answer < options:
            has = f"{answer} for {recorded}" if recorded else "no more"
            raise UsageError(
                f"the record is of another run: decision {len(self.record.decisions)} is "
                f"0 to {options - 1} for {site}, and the record has {has}"
            )
        return answer
