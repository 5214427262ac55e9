"""The UDMA engine: it runs the WQEs of rings in memory, and writes their CQEs."""

from .engine import Udma

__all__ = ["Udma"]
