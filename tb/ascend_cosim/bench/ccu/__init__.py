"""Verification of the CCU: an interpreter, random programs, and drivers for the RTL."""

from .case import Case, Launch, Rank, Region, Result
from .generator import random_case
from .interpreter import interpret
from .launcher import Launcher
from .transport import ModelTransport

__all__ = [
    "Case",
    "Launch",
    "Launcher",
    "ModelTransport",
    "Rank",
    "Region",
    "Result",
    "interpret",
    "random_case",
]
