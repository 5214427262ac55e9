"""Translated instructions, and the SQEs that run them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ascend_hdl.formats.ccu import SQE_ARGS

from ...base.origin import Origin

__all__ = ["Microcode", "Sqe", "unmodelled_sum"]


class Sqe(NamedTuple):
    """Run ``length`` instructions from the id ``start``."""

    mission: int
    start: int
    length: int
    args: tuple[int, ...]


@dataclass(frozen=True)
class Microcode:
    """One kernel: loop bodies and functions from the id ``base``, its mission from ``entry``."""

    base: int
    entry: int
    instructions: tuple[bytes, ...]
    origins: tuple[Origin, ...]
    """The line of Python that gave each instruction."""
    arg_count: int

    @property
    def end(self) -> int:
        return self.base + len(self.instructions)

    def sqes(self, mission: int, args: Sequence[int]) -> list[Sqe]:
        """An SQE holds 13 arguments, so all but the last only load theirs."""
        offsets = range(0, max(len(args), 1), SQE_ARGS)
        return [
            Sqe(
                mission,
                self.entry + offset,
                self.end - self.entry - offset if offset == offsets[-1] else SQE_ARGS,
                tuple(args[offset : offset + SQE_ARGS]),
            )
            for offset in offsets
        ]


def unmodelled_sum(type_: str) -> str:
    return (
        f"a sum of {type_} buffers is not modelled. The vendor's CCU accepts it, but our RTL has "
        "no 8-bit floats, so this says nothing about the kernel"
    )
