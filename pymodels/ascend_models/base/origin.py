"""Where in the user's source an action comes from. A front end works that out."""

from collections.abc import Hashable
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from .findings import Frame, Kind, Site

__all__ = ["Language", "Origin", "Waivers", "call_path", "callers", "is_users_own"]

Waivers = tuple[tuple[Kind, str], ...]
"""Kinds of finding that the author accepts, each with its reason."""

_TILE_INSTRUCTIONS = frozenset(
    (
        "tload",
        "tstore",
        "tadd",
        "tmax",
        "tmin",
        "tput",
        "tget",
        "tbroadcast",
        "tgather",
        "tscatter",
        "treduce",
    )
)


def is_users_own(call: str) -> bool:
    """Whether a library's call counts as an intrinsic, and so is not ``in_library``.

    PTO's tile instructions do: the user names their tiles, and has to order their pipes.
    """
    return call.lower() in _TILE_INSTRUCTIONS


class Language(StrEnum):
    """What a piece of the user's source is written in. Advice uses that language's names."""

    PYTHON = "Python"
    CPP = "C++"


class Origin(NamedTuple):
    """The line of the user's, or the microcode address, that an action is made for."""

    file: str | None = None
    line: int | None = None
    call: str = ""
    """The library function that the line called, or an opcode. Empty for ``p[i]``."""
    pc: int | None = None
    waivers: Waivers = ()
    in_library: bool = False
    """Whether SHMEM or PTO makes the action for the user, and not a subscript or an intrinsic."""
    stack: tuple[Frame, ...] = ()
    """The user's frames, innermost first, so the first is at ``file`` and ``line``."""
    language: Language = Language.PYTHON

    @property
    def place(self) -> str:
        """Such as ``kernel.py:12``."""
        if self.file is None:
            return "an unknown line" if self.pc is None else f"pc {self.pc}"
        line = f"{Path(self.file).name}:{self.line}"
        return line if self.pc is None else f"{line} (pc {self.pc})"

    def named(self, otherwise: str) -> str:
        """Such as ``barrier_all at kernel.py:12``."""
        return f"{self.call or otherwise} at {self.place}"

    def site(self, pe: int, agent: str) -> Site:
        return Site(pe, agent, self.file, self.line, self.pc, self.stack)


def call_path(at: Origin | Site) -> Hashable:
    """Equal for actions at one line that was reached through the same calls, recursion aside."""
    return (at.file, at.line, callers(at.stack)) if at.file else at.pc


@lru_cache(maxsize=1024)
def callers(stack: tuple[Frame, ...]) -> tuple[Frame, ...]:
    """The frames that lead to the first, innermost first, as if no function had recursed."""
    outermost = {(frame.file, frame.function): depth for depth, frame in enumerate(stack)}
    kept: list[Frame] = []
    depth = 0
    while depth < len(stack):
        frame = stack[depth]
        # A comprehension or a lambda is a second frame at the line that holds it.
        if not kept or (frame.file, frame.line) != (kept[-1].file, kept[-1].line):
            kept.append(frame)
        if frame.function and not frame.function.startswith("<"):  # Nameless ones may differ.
            depth = outermost[frame.file, frame.function]
        depth += 1
    return tuple(kept[1:])
