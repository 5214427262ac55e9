"""The choices that PTO's instructions take. Each may also be given by its name in lower case."""

from enum import Enum, StrEnum, auto
from typing import TypeVar

from ..base.errors import Fault
from ..engine.process import current

E = TypeVar("E", bound=Enum)


class SyncAllMode(StrEnum):
    """How the cores meet."""

    HARD = auto()
    """By FFTS flags, among all the launch's cores of the chosen type."""
    SOFT = auto()
    """By a workspace in global memory, among any number of cores."""


class SyncCoreType(StrEnum):
    """Which cores meet: the vector cores, the cube cores, or both."""

    AIV_ONLY = auto()
    AIC_ONLY = auto()
    MIX = auto()


class NotifyOp(StrEnum):
    """What ``tnotify`` does to the signal."""

    ATOMIC_ADD = auto()
    SET = auto()


class ReduceOp(StrEnum):
    """How ``treduce`` combines its ranks' elements."""

    SUM = auto()
    MAX = auto()
    MIN = auto()


def choose(name: str, choices: type[E], given: object) -> E:
    for each in choices:
        if given is each or (isinstance(given, str) and given == each.name.lower()):
            return each
    names = ", ".join(each.name.lower() for each in choices)
    raise Fault(f"{current().spell(name)} must be one of {names}, not {given!r}")
