"""The CCU, a microcoded collective engine. docs/hardware/ccu.md has its rules."""

from .unit import Ccu

__all__ = ["Ccu"]
