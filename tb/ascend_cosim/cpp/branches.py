"""A function's blocks, and where the ways that part at each branch meet again."""

import re
from typing import NamedTuple

from .ir import NAME

__all__ = ["Branch", "blocks_of", "branches_in"]

_LABEL = re.compile(rf"({NAME}):")
_TARGET = re.compile(rf"\blabel %({NAME})")


class Branch(NamedTuple):
    """A block with several ways on. Which of the blocks ``between`` run depends on its test."""

    block: str
    join: str
    between: list[str]


def blocks_of(lines: list[str]) -> dict[str, list[str]]:
    """The lines of each block, by its label. The first line is a label."""
    blocks: dict[str, list[str]] = {}
    for line in lines:
        if label := _LABEL.match(line):
            block = blocks[label[1]] = []
        elif line:
            block.append(line)
    return blocks


def branches_in(blocks: dict[str, list[str]]) -> list[Branch]:
    """A way that never returns, such as that of a failed ``assert``, does not count."""
    if len(blocks) == 1:
        return []
    ways = {name: _TARGET.findall("\n".join(lines)) for name, lines in blocks.items()}
    bits = {name: 1 << index for index, name in enumerate(blocks)}
    # For each block, as bits, those that every way from it to a return goes through.
    passed = {name: bits[name] for name, lines in blocks.items() if lines[-1].startswith("  ret ")}
    before = None
    while before != passed:
        before = dict(passed)
        for name in reversed(blocks):
            common = -1
            for each in ways[name]:
                common &= passed.get(each, -1)
            if common != -1:
                passed[name] = common | bits[name]
    by_passed = {mask: name for name, mask in passed.items()}
    branches = []
    for name in blocks:
        between = list(dict.fromkeys(each for each in ways[name] if each in passed))
        if len(between) > 1 and (join := by_passed.get(passed[name] & ~bits[name])):
            met = {join, *between}
            between = [each for each in between if each != join]
            for block in between:
                between += [each for each in dict.fromkeys(ways[block]) if each not in met]
                met.update(ways[block])
            branches.append(Branch(name, join, between))
    return branches
