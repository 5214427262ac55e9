"""What a run asks of the RTL beyond its parameters. It holds text, so it can travel."""

from dataclasses import dataclass, field
from typing import NamedTuple

__all__ = ["Changes", "Replacement"]


class Replacement(NamedTuple):
    """The user's Verilog for a unit."""

    path: str
    """The file or the folder that they named."""
    files: dict[str, str]
    """By absolute path, in the order of compiling."""


@dataclass(frozen=True)
class Changes:
    """Replaced units, and the units that have a reference beside them."""

    replaced: dict[str, Replacement] = field(default_factory=dict)
    compared: dict[str, dict[str, str] | None] = field(default_factory=dict)
    """Each reference's Verilog by file name, or ``None`` for this installation's own unit."""
