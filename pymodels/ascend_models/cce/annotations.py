"""What an author tells the checker."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..base.errors import Fault
from ..base.findings import Kind
from ..engine.process import current

_WAIVABLE = [kind for kind in Kind if kind.waivable]


@contextmanager
def flag_access() -> Iterator[None]:
    """The global memory that is loaded, stored or copied in here holds flags.

    Such accesses do not race with each other, and a read comes after the write that it needed.
    A loop that waits is recognised without it.
    """
    process = current()
    before, process.flagging = process.flagging, True
    try:
        yield
    finally:
        process.flagging = before


@contextmanager
def waive(kind: str, reason: str) -> Iterator[None]:
    """Findings of this kind, about what is done or launched in here, are listed but don't count."""
    process = current()
    if kind not in _WAIVABLE:
        raise Fault(f"cannot waive {kind!r}; choose from {', '.join(_WAIVABLE)}")
    if not isinstance(reason, str) or not reason.strip():
        raise Fault("a waiver needs a reason")
    before = process.waivers
    process.waivers = ((Kind(kind), reason), *before)
    try:
        yield
    finally:
        process.waivers = before
