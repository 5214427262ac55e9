"""Moves bytes within and between PEs: the transport, the load/store bridge and the switch."""

from .bridge import Bridge
from .crossbar import Crossbar
from .unit import Transport

__all__ = ["Bridge", "Crossbar", "Transport"]
