"""Keeps a tensor's tag in the pointers that come from it, and out of every number.

``LocalTensor::GetPhyAddr`` gives an offset, which a program may print, compare or cast to a
pointer. Ours has a tag above its low 32 bits, which names the tensor's bounds. The tag stays only
where the offset does nothing but become a pointer, and a pointer loses it on becoming a number.
"""

import re
from collections.abc import Iterator

from .ir import NAME

__all__ = ["untag_numbers"]

_LOCAL = rf"%{NAME}"
_TAGGED = re.compile(
    rf"  ({_LOCAL}) = (call .*@_ZNK7AscendC11LocalTensorI\w+10GetPhyAddrE\w+\(.*"
    r"|ptrtoint ptr addrspace\([12]\) .* to i64\b.*)"
)
_COMPARISON = re.compile(rf"  ({_LOCAL}) = icmp (\w+) (ptr addrspace\([12]\)) ({_LOCAL}|null), ")


def untag_numbers(body: list[str]) -> list[str]:
    return [each for line in body for each in _untagged(line, body)]


def _untagged(line: str, body: list[str]) -> Iterator[str]:
    if found := _TAGGED.fullmatch(line):
        result = found[1]
        if found[2].startswith("call") and _only_becomes_a_pointer(result, body, set()):
            yield line
        else:
            yield f"  {_named(result, 'tagged')} = {found[2]}"
            yield f"  {_named(result, 'low')} = trunc i64 {_named(result, 'tagged')} to i32"
            yield f"  {result} = sext i32 {_named(result, 'low')} to i64"
    elif found := _COMPARISON.match(line):
        result, predicate, type_, left = found.groups()
        right, comma, rest = line[found.end() :].partition(", !")
        for side, pointer in (("left", left), ("right", right)):
            yield f"  {_named(result, side)} = ptrtoint {type_} {pointer} to i32"
        sides = f"{_named(result, 'left')}, {_named(result, 'right')}"
        yield f"  {result} = icmp {predicate} i32 {sides}{comma}{rest}"
    else:
        yield line


def _named(value: str, role: str) -> str:
    return f"%cosim.{role}.{value[1:]}"


def _only_becomes_a_pointer(value: str, body: list[str], seen: set[str]) -> bool:
    """Directly, or by way of sums and of local variables."""
    if value in seen:
        return True
    seen.add(value)
    name = re.escape(value)
    mention = re.compile(rf"{name}(?![\w.$-])")
    harmless = re.compile(
        rf"  {name} = |\s+#dbg_|  store i64 .*, ptr {name},"
        rf"|.* = inttoptr i64 {name} to ptr addrspace\([12]\)"
    )
    passing_on = re.compile(
        rf"  ({_LOCAL}) = (?:add |load i64, ptr {name},)|  store i64 {name}, ptr ({_LOCAL}),"
    )
    for line in body:
        if mention.search(line) and not harmless.match(line):
            found = passing_on.match(line)
            if found is None or (found[2] and not _is_variable(found[2], body)):
                return False
            if not _only_becomes_a_pointer(found[1] or found[2], body, seen):
                return False
    return True


def _is_variable(name: str, body: list[str]) -> bool:
    return any(line.startswith(f"  {name} = alloca i64,") for line in body)
