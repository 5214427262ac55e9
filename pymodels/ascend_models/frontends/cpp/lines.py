"""What the text of the user's lines says of a loaded value. In doubt, the answer is no."""

import linecache
import re

from ...base.origin import Origin

__all__ = ["returns_to"]

_RETURN = re.compile(r"(.*\)\s*(const\s*)?\{)?\s*return\b[^=?;]*;[\s}]*(//.*)?")


def returns_to(load: Origin, test: Origin) -> bool:
    """Whether the load is on the test's line, or in helpers of that line which only return it."""
    depth = len(load.stack) - len(test.stack)
    return (
        depth >= 0
        and load.stack[depth:] == test.stack
        and all(_RETURN.fullmatch(_text(each.file, each.line)) for each in load.stack[:depth])
    )


def _text(file: str | None, line: int | None) -> str:
    return linecache.getline(file, line).rstrip() if file and line else ""
