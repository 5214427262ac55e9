"""Functional coverage: benches name the situations that they see."""

import os
from functools import cache
from pathlib import Path

__all__ = ["BINS_VARIABLE", "cover"]

BINS_VARIABLE = "ASCEND_COSIM_BINS"


def cover(name: str, when: object = True) -> None:
    """Mark a bin of the testplan as hit. Call it where the RTL is seen to do the thing."""
    if when:
        _record(name)


@cache
def _record(name: str) -> None:
    if path := os.environ.get(BINS_VARIABLE):
        with Path(path).open("a") as hits:
            print(name, file=hits)
