"""Statements that are carried out only if some tests hold."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

__all__ = ["Statement", "nested"]


class Statement(NamedTuple):
    """Verilog, and its tests from the outermost in."""

    tests: tuple[str, ...]
    text: str


def nested(statements: Iterable[Statement]) -> Iterator[str]:
    """Neighbours share the tests that they start with."""
    held: tuple[str, ...] = ()
    for tests, text in (*statements, Statement((), "")):
        while held != tests[: len(held)]:
            held = held[:-1]
            yield "  " * len(held) + "  end"
        for test in tests[len(held) :]:
            yield "  " * len(held) + f"  if ({test}) begin"
            held += (test,)
        yield "  " * len(held) + f"  {text}"
