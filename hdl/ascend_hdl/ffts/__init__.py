"""The cross-core sync unit. docs/hardware/ffts.md has its rules, and formats/ffts.py its ports."""

from .unit import Ffts

__all__ = ["Ffts"]
