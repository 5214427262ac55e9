"""Finds the comparisons by which a loop waits on a word, and has each one tell the models.

The checker then knows which other values of the word would have ended that wait too.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from ascend_models.frontends.cpp.comparisons import PREDICATES

from .ir import NAME

__all__ = ["announce_comparisons"]

_MIRRORED = str.maketrans("lg", "gl")
_VALUE = rf"%{NAME}"
_COMPARISON = re.compile(rf"  ({_VALUE}) = icmp (\w+) i(8|16|32|64) (\S+), ([^\s,]+)(, !dbg !\d+)")
_FETCH = re.compile(rf"  ({_VALUE}) = (?:call .*|load (?:volatile )?i\d+, ptr.* ({_VALUE}),.*)")
_EXTENSION = re.compile(rf"  ({_VALUE}) = [sz]ext i\d+ ({_VALUE}) to ")
_LOOP_TEST = re.compile(r"(while|do|for)\.cond\d*:")
_BREAK = re.compile(r"  br label %(while|do|for)\.end")
_BRANCH = re.compile(rf"  br i1 ({_VALUE}), label %({NAME}),")


def announce_comparisons(body: list[str]) -> Iterator[str]:
    """The body, with a call after each loop test that is the only use of a fetched value."""
    text = "\n".join(body)
    mentions = Counter(re.findall(_VALUE, text))
    local = set(re.findall(rf"({_VALUE}) = alloca ", text))
    breaking = {
        label.partition(":")[0]
        for label, line in pairwise(body)
        if _BREAK.match(line) and not label.startswith(" ")
    }
    breaks = {match[1] for line in body if (match := _BRANCH.match(line)) and match[2] in breaking}
    fetched: set[str] = set()
    in_loop_test = False
    for line in body:
        yield line
        if line and not line.startswith(" "):
            in_loop_test = bool(_LOOP_TEST.match(line))
        elif match := _FETCH.match(line) or _EXTENSION.match(line):
            is_fetch = match[2] not in local if match.re is _FETCH else match[2] in fetched
            if is_fetch and mentions[match[1]] == 2:
                fetched.add(match[1])
        elif (match := _COMPARISON.match(line)) and (in_loop_test or match[1] in breaks):
            result, predicate, bits, value, other, place = match.groups()
            if value not in fetched:
                value, other, predicate = other, value, predicate.translate(_MIRRORED)
            if value in fetched and other not in fetched:
                yield from _announcement(result, predicate, int(bits), (value, other), place)


def _announcement(
    result: str, predicate: str, bits: int, operands: tuple[str, str], place: str
) -> Iterator[str]:
    arguments = [f"i64 {list(PREDICATES).index(predicate)}", f"i64 {bits}"]
    for number, operand in enumerate(operands):
        wide = f"%compared.{number}.{result[1:]}"
        cast = "bitcast" if bits == 64 else "zext"
        yield f"  {wide} = {cast} i{bits} {operand} to i64"
        arguments.append(f"i64 {wide}")
    yield f"  call void @__cosim_compared({', '.join(arguments)}){place}"
