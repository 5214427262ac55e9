"""Leads from generated hardware back to the line of Amaranth that made it."""

import linecache
import re
from pathlib import Path
from typing import NamedTuple

import ascend_hdl

__all__ = ["Location", "Origin", "location_in", "origins"]

_SOURCE = re.compile(r"ascend_hdl/([\w/]+\.py):(\d+)")
_ASSIGNED = re.compile(r" +assign (\S+) +=")
_TESTED = re.compile(r"\b(?:if|casez) \(!?([^ )]+)")
_DECLARATION = re.compile(r" +(?:input|output|wire|reg) ")


class Location(NamedTuple):
    """A line of the RTL's Amaranth source."""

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


class Origin(NamedTuple):
    """Where a line of Verilog came from."""

    owner: str
    """The file whose ``Module`` holds it. A helper that the module calls may be in another."""
    place: Location


def location_in(text: str) -> Location | None:
    """The first place in ``ascend_hdl`` that a ``src`` attribute in the text names."""
    found = _SOURCE.search(text)
    return Location(found[1], int(found[2])) if found else None


def origins(verilog: str) -> dict[int, Origin]:
    """The Amaranth source of each line of this Verilog.

    By line number. Modules that are not from ``ascend_hdl`` are left out.

    Yosys keeps the place of each signal and expression, but not of a branch. So a branch is put at
    the innermost condition around it that has a place, and failing that at its module.
    """
    found: dict[int, Origin] = {}
    module = attribute = None
    expressions: dict[str, Location | None] = {}
    conditions: dict[int, Location | None] = {}  # By indentation.
    for number, line in enumerate(verilog.splitlines(), 1):
        if line.lstrip().startswith("(*"):
            attribute = location_in(line) if "(* src" in line else attribute
            continue
        if line.startswith("module "):
            module, expressions = attribute, {}
        if assigned := _ASSIGNED.match(line):
            expressions[assigned[1]] = location_in(line)
        depth = len(line) - len(line.lstrip())
        conditions = {outer: place for outer, place in conditions.items() if outer <= depth}
        if tested := _TESTED.search(line):
            conditions[depth] = expressions.get(tested[1])
        elif not line.lstrip().startswith("end"):
            conditions.pop(depth, None)
        declared = attribute if _DECLARATION.match(line) else None
        if module:
            place = next(filter(None, (declared, *reversed(conditions.values()))), module)
            found[number] = Origin(module.file, place)
        attribute = None
    return found
