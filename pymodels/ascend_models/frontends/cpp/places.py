"""Parts of the C++ source that the user names from outside it: in waivers, and for flags."""

import re
from pathlib import PurePath
from typing import NamedTuple

from ...base.findings import Frame, Kind

__all__ = ["Place", "Waiver"]


class Place(NamedTuple):
    """A file, a line of it, or a function. What is left out matches anything."""

    file: str = ""
    """The end of its path."""
    line: int | None = None
    function: str = ""
    """With as many of its classes and namespaces as the user cares to give."""

    @classmethod
    def parse(cls, text: str) -> "Place | None":
        """From ``FILE:LINE`` or ``FUNCTION``."""
        if match := re.fullmatch(r"(.+):([0-9]{1,9})", text):
            return cls(match[1], int(match[2]))
        return cls(function=text) if re.fullmatch(r"\w+(::~?\w+)*", text) else None

    def holds(self, frame: Frame) -> bool:
        wanted = PurePath(self.file).parts
        return (
            (not wanted or PurePath(frame.file).parts[-len(wanted) :] == wanted)
            and self.line in (None, frame.line)
            and f"::{frame.function}".endswith(self.function and f"::{self.function}")
        )


class Waiver(NamedTuple):
    """Accepts findings of one kind about what is done, called or launched at a place."""

    kind: Kind
    place: Place
    reason: str
