"""Leads from generated hardware back to the line of Amaranth that made it."""

import linecache
import re
from pathlib import Path
from typing import NamedTuple

import ascend_hdl

__all__ = ["Location", "location_in"]

_SOURCE = re.compile(r"ascend_hdl/([\w/]+\.py):(\d+)")


class Location(NamedTuple):
    file: str
    """Its path in ``ascend_hdl``."""
    line: int

    @property
    def text(self) -> str:
        return linecache.getline(
            str(Path(ascend_hdl.__file__).parent / self.file), self.line
        ).strip()

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


def location_in(text: str) -> Location | None:
    """The first place in ``ascend_hdl`` that a ``src`` attribute in the text names."""
    match = _SOURCE.search(text)
    return Location(match[1], int(match[2])) if match else None
