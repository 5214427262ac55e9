"""Leads from generated hardware back to the line of Amaranth that made it."""

import linecache
import re
from pathlib import Path
from typing import NamedTuple

import ascend_hdl

__all__ = ["Location", "location_in", "locations_in"]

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


def locations_in(text: str) -> list[Location]:
    """Every place that the text names. A flattened cell also names the instances around it."""
    return [Location(file, int(line)) for file, line in _SOURCE.findall(text)]


def location_in(text: str) -> Location | None:
    """The first place in ``ascend_hdl`` that a ``src`` attribute in the text names."""
    return next(iter(locations_in(text)), None)
