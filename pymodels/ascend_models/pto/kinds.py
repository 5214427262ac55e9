"""The template arguments of SYNCALL."""

from enum import StrEnum, auto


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
