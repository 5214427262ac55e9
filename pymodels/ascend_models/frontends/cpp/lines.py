"""What the text of the user's lines says of a loaded value. In doubt, the answer is no."""

import linecache
import re

from ...base.origin import Origin

__all__ = ["passes_on", "returns_to"]

_RETURN = re.compile(r"(.*\)\s*(const\s*)?\{)?\s*return\b[^=?;]*;[\s}]*(//.*)?")
_DECLARATION = re.compile(r"\s*(?:[\w:]+\s+)+(\w+)\s*=[^=?;]*;\s*(?://.*)?")


def returns_to(load: Origin, test: Origin) -> bool:
    """Whether the load is on the test's line, or in helpers of that line which only return it."""
    depth = len(load.stack) - len(test.stack)
    return (
        depth >= 0
        and load.stack[depth:] == test.stack
        and all(_RETURN.fullmatch(_text(each.file, each.line)) for each in load.stack[:depth])
    )


def passes_on(load: Origin, store: Origin, data: bytes) -> bool:
    """Whether a store of the bytes that were just loaded takes them from that load."""
    if store.line is None or load.line is None or store.file != load.file:
        return False
    text = _text(store.file, store.line)
    if store.line == load.line:  # Then it does, unless the line spells the value out.
        number = abs(int.from_bytes(data, "little", signed=True))
        offsets = r", *0\)|\[\d+\]" if store.call == "st_dev" else r"\[\d+\]"
        spelt = rf"\b({number}[uUlL]*|true|false|if)\b|\d\.\d|\?"
        return not re.search(spelt, re.sub(offsets, "", text))
    declared = _DECLARATION.fullmatch(_text(load.file, load.line))
    if not declared or store.line < load.line or store.stack[1:] != load.stack[1:]:
        return False
    name = declared[1]
    stored = rf"st_dev\(\s*{name}\s*,|[^=!<>]=\s*{name}\s*;|SetValue\(.*,\s*{name}\s*\);"
    assigned = re.compile(rf"\b{name}\s*=[^=]")
    since = (_text(load.file, line) for line in range(load.line + 1, store.line + 1))
    return bool(re.search(stored, text)) and not any(map(assigned.search, since))


def _text(file: str | None, line: int | None) -> str:
    return linecache.getline(file, line).rstrip() if file and line else ""
