"""What a run learns of a googletest suite. Each run takes one test."""

from dataclasses import dataclass

__all__ = ["Suite"]


@dataclass
class Suite:
    """Get it with ``world.state(Suite)``."""

    _world: object
    chosen: tuple[str, ...] = ()
    """The tests that the filter lets through. If there are several, the run only lists them."""
    skip_reason: str = ""
    has_failed: bool = False
    """Then an exit status other than 0 is no news."""
    unfinished: int = 0
    """How many copies of ``main`` are inside ``RUN_ALL_TESTS``."""
    unskipped: int = 0
    """How many copies of ``main`` have begun the test, and not skipped it."""

    @property
    def skipped(self) -> str | None:
        """The reason, if the test was skipped wherever it ran."""
        return self.skip_reason if len(self.chosen) == 1 and self.unskipped <= 0 else None
