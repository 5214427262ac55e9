"""Waits on, and tests of, words that others write. Each read is a ``dcci`` and a load.

``status`` is ``None``, or int32s of which one that is not 0 leaves its word out. The ``_vector``
forms take a value for each word. Both may be a pointer or a Python sequence.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..aicore.core import current_core
from ..base.arguments import integer
from ..base.errors import Fault
from ..engine.pointer import Pointer
from ..engine.polling import sleep_until_changed
from ..pto.conditions import Cmp as Cmp
from ..pto.conditions import Condition, condition
from .hosted import also_on_host
from .operands import as_type

SIZE_MAX = (1 << 64) - 1
"""The index that the ``any`` forms give when no word matches."""


CMP_EQ, CMP_NE, CMP_GT, CMP_GE, CMP_LT, CMP_LE = Cmp

Values = Pointer | Sequence[Any]


def _condition(word: Pointer, cmp: int, value: Any) -> Condition:
    if cmp not in tuple(Cmp):
        names = ", ".join(current_core().spell(f"CMP_{each.name}") for each in Cmp)
        raise Fault(f"the comparison must be one of {names}, not {cmp!r}")
    return condition(word, Cmp(cmp), value)


def _conditions(
    ivars: Pointer, count: int, status: Values | None, cmp: int, values: Values
) -> dict[int, Condition]:
    if isinstance(status, Pointer):
        status = status.cast(np.int32)
    return {
        i: _condition(ivars + i, cmp, values[i])
        for i in range(integer("the count", count))
        if status is None or not status[i]
    }


def _same(value: Any, count: int) -> Sequence[Any]:
    return [value] * integer("the count", count, 0, 1 << 24)


def _wait_for(conditions: dict[int, Condition], only_first: bool) -> list[int]:
    while conditions:
        matches, unmatched = [], []
        for index, each in conditions.items():
            holds, seen = each.look(insists=len(conditions) == 1)
            if holds and only_first:
                return [index]
            if holds:
                matches.append(index)
            unmatched.append(seen)
        if matches:
            return matches
        first = next(iter(conditions.values())).describe()
        wanted = f"for one of {len(conditions)} words to match, such as {first}"
        sleep_until_changed(current_core(), unmatched, wanted)
    return []


def _store_indices(indices: Pointer, matches: list[int]) -> int:
    slots = as_type("the indices", indices, np.uint64)
    for slot, index in enumerate(matches):
        slots[slot] = index
    return len(matches)


@also_on_host
def signal_wait_until(sig_addr: Pointer, cmp: Cmp, value: int) -> int:
    """Wait on an int32, here or at a peer's address, and return what it then holds."""
    return int(_condition(as_type("the signal", sig_addr, np.int32), cmp, value).wait())


@also_on_host
def wait_until(ivar: Pointer, cmp: Cmp, value: Any) -> None:
    """Wait on a word of the pointer's own type."""
    _condition(ivar, cmp, value).wait()


@also_on_host
def wait(ivar: Pointer, value: Any) -> None:
    """Wait until the word differs from ``value``."""
    wait_until(ivar, CMP_NE, value)


@also_on_host
def wait_until_all_vector(
    ivars: Pointer, count: int, status: Values | None, cmp: Cmp, values: Values
) -> None:
    for each in _conditions(ivars, count, status, cmp, values).values():
        each.wait()


@also_on_host
def wait_until_any_vector(
    ivars: Pointer, count: int, status: Values | None, cmp: Cmp, values: Values
) -> int:
    conditions = _conditions(ivars, count, status, cmp, values)
    return next(iter(_wait_for(conditions, only_first=True)), SIZE_MAX)


@also_on_host
def wait_until_some_vector(
    ivars: Pointer, count: int, indices: Pointer, status: Values | None, cmp: Cmp, values: Values
) -> int:
    conditions = _conditions(ivars, count, status, cmp, values)
    return _store_indices(indices, _wait_for(conditions, only_first=False))


@also_on_host
def wait_until_all(ivars: Pointer, count: int, status: Values | None, cmp: Cmp, value: Any) -> None:
    """Wait on each word in turn."""
    wait_until_all_vector(ivars, count, status, cmp, _same(value, count))


@also_on_host
def wait_until_any(ivars: Pointer, count: int, status: Values | None, cmp: Cmp, value: Any) -> int:
    """Wait until a word matches, and return its index; ``SIZE_MAX`` if all are left out."""
    return wait_until_any_vector(ivars, count, status, cmp, _same(value, count))


@also_on_host
def wait_until_some(
    ivars: Pointer, count: int, indices: Pointer, status: Values | None, cmp: Cmp, value: Any
) -> int:
    """Wait until a word matches. Store the uint64 index of each that does, and return how many."""
    return wait_until_some_vector(ivars, count, indices, status, cmp, _same(value, count))


@also_on_host
def test(ivar: Pointer, cmp: Cmp, value: Any) -> bool:
    """Whether the word matches now. Each ``test`` form is its ``wait_until`` form, tried once."""
    return _condition(ivar, cmp, value).test()


@also_on_host
def test_all_vector(
    ivars: Pointer, count: int, status: Values | None, cmp: Cmp, values: Values
) -> bool:
    return all(each.test() for each in _conditions(ivars, count, status, cmp, values).values())


@also_on_host
def test_any_vector(
    ivars: Pointer, count: int, status: Values | None, cmp: Cmp, values: Values
) -> int:
    conditions = _conditions(ivars, count, status, cmp, values)
    return next((index for index, each in conditions.items() if each.test()), SIZE_MAX)


@also_on_host
def test_some_vector(
    ivars: Pointer, count: int, indices: Pointer, status: Values | None, cmp: Cmp, values: Values
) -> int:
    conditions = _conditions(ivars, count, status, cmp, values)
    return _store_indices(indices, [index for index, each in conditions.items() if each.test()])


@also_on_host
def test_all(ivars: Pointer, count: int, status: Values | None, cmp: Cmp, value: Any) -> bool:
    return test_all_vector(ivars, count, status, cmp, _same(value, count))


@also_on_host
def test_any(ivars: Pointer, count: int, status: Values | None, cmp: Cmp, value: Any) -> int:
    return test_any_vector(ivars, count, status, cmp, _same(value, count))


@also_on_host
def test_some(
    ivars: Pointer, count: int, indices: Pointer, status: Values | None, cmp: Cmp, value: Any
) -> int:
    return test_some_vector(ivars, count, indices, status, cmp, _same(value, count))
