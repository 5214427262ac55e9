"""What a run reports. docs/findings.md explains each kind."""

from dataclasses import dataclass, field
from enum import StrEnum

__all__ = ["Finding", "Frame", "Kind", "Severity", "Site"]


class Severity(StrEnum):
    """An error fails the run, and a warning does not."""

    ERROR = "error"
    WARNING = "warning"


class Kind(StrEnum):
    """What sort of fault a finding is."""

    CHECK_FAILED = "check-failed"
    DEADLOCK = "deadlock"
    DATA_RACE = "data-race"
    STALE_READ = "stale-read"
    LOST_WRITE = "lost-write"
    FLAG_OVERFLOW = "flag-overflow"
    LOST_SIGNAL = "lost-signal"
    ACCESS_FAULT = "access-fault"
    MISUSE = "misuse"
    HARDWARE_FAULT = "hardware-fault"
    UNINITIALISED_READ = "uninitialised-read"
    LEFTOVER = "leftover"

    @property
    def waivable(self) -> bool:
        return self not in (Kind.CHECK_FAILED, Kind.DEADLOCK, Kind.HARDWARE_FAULT)

    @property
    def severity(self) -> Severity:
        is_warning = self in (Kind.UNINITIALISED_READ, Kind.LEFTOVER)
        return Severity.WARNING if is_warning else Severity.ERROR


@dataclass(frozen=True)
class Frame:
    """One level of a call stack: the line that a function of the user's is at."""

    file: str
    line: int
    function: str


@dataclass(frozen=True)
class Site:
    """Who did something, and at which line of the user's source or which microcode address."""

    pe: int
    agent: str
    file: str | None = None
    line: int | None = None
    pc: int | None = None
    stack: tuple[Frame, ...] = ()
    """The user's frames, innermost first, so the first is at ``file`` and ``line``."""


@dataclass(frozen=True)
class Finding:
    """One fault. The first line of ``message`` stands alone; further lines give detail."""

    kind: Kind
    severity: Severity
    message: str
    sites: tuple[Site, ...] = ()
    count: int = 1
    """How often cores or iterations repeated it."""
    waived: str | None = None
    """The author's reason, if the source waives it."""
    cycle: int | None = field(default=None, compare=False)
    """When it was first found."""
    rule: str | None = None
    """Of a hardware fault: the name of the rule that the RTL broke."""
