"""Element-wise sum, maximum and minimum. docs/hardware/reduce.md has the rules."""

from .unit import ReduceUnit

__all__ = ["ReduceUnit"]
