"""Drivers, a reference model and a scoreboard for a bench of the UDMA engine."""

from .harness import QueueDriver, UdmaBench
from .reference import Expectation, QueueSetup, interpret
from .stimulus import build_wqe, random_wqe, scramble
from .transport import TransportModel

__all__ = [
    "Expectation",
    "QueueDriver",
    "QueueSetup",
    "TransportModel",
    "UdmaBench",
    "build_wqe",
    "interpret",
    "random_wqe",
    "scramble",
]
