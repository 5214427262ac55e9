"""The template arguments of SYNCALL."""

from enum import StrEnum, auto


class SyncAllMode(StrEnum):
    HARD = auto()
    """By FFTS flags, among all the launch's cores of the chosen type."""
    SOFT = auto()
    """By a workspace in global memory, among any number of cores."""


class SyncCoreType(StrEnum):
    AIV_ONLY = auto()
    AIC_ONLY = auto()
    MIX = auto()
