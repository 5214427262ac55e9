"""Atomics that choose their engine: the load/store path, but UDMA for the bitwise ones."""

import operator
from collections.abc import Callable
from typing import Any, TypeVar

from .. import cce
from ..engine.pointer import Pointer
from . import mte, udma_atomics
from .hosted import also_on_host
from .library import my_pe
from .queues import require_udma

T = TypeVar("T")


def _drained(value: T) -> T:
    cce.pipe_barrier(cce.PIPE_ALL)
    return value


@also_on_host
def atomic_add(dst: Pointer, value: Any, pe: int) -> None:
    """Start an add, which ``quiet`` completes."""
    mte.mte_atomic_add(dst, value, pe)


@also_on_host
def atomic_inc(dst: Pointer, pe: int) -> None:
    mte.mte_atomic_inc(dst, pe)


@also_on_host
def atomic_set(dst: Pointer, value: Any, pe: int) -> None:
    mte.mte_atomic_set(dst, value, pe)


@also_on_host
def atomic_fetch(src: Pointer, pe: int) -> int:
    return _drained(mte.mte_atomic_fetch(src, pe))


@also_on_host
def atomic_fetch_add(dst: Pointer, value: int, pe: int) -> int:
    return _drained(mte.mte_atomic_fetch_add(dst, value, pe))


@also_on_host
def atomic_fetch_inc(dst: Pointer, pe: int) -> int:
    return _drained(mte.mte_atomic_fetch_inc(dst, pe))


@also_on_host
def atomic_swap(dst: Pointer, value: Any, pe: int) -> Any:
    return _drained(mte.mte_atomic_swap(dst, value, pe))


@also_on_host
def atomic_compare_swap(dst: Pointer, cond: int, value: int, pe: int) -> int:
    """Store ``value`` if the word holds ``cond``, and return what it held."""
    return _drained(mte.mte_atomic_compare_swap(dst, cond, value, pe))


@also_on_host
def atomic_fetch_and(dst: Pointer, value: int, pe: int) -> int:
    return _bitwise(operator.and_, udma_atomics.udma_atomic_fetch_and, dst, value, pe)


@also_on_host
def atomic_fetch_or(dst: Pointer, value: int, pe: int) -> int:
    return _bitwise(operator.or_, udma_atomics.udma_atomic_fetch_or, dst, value, pe)


@also_on_host
def atomic_fetch_xor(dst: Pointer, value: int, pe: int) -> int:
    return _bitwise(operator.xor, udma_atomics.udma_atomic_fetch_xor, dst, value, pe)


@also_on_host
def atomic_and(dst: Pointer, value: int, pe: int) -> None:
    atomic_fetch_and(dst, value, pe)


@also_on_host
def atomic_or(dst: Pointer, value: int, pe: int) -> None:
    atomic_fetch_or(dst, value, pe)


@also_on_host
def atomic_xor(dst: Pointer, value: int, pe: int) -> None:
    atomic_fetch_xor(dst, value, pe)


def _bitwise(
    function: Callable[[int, int], int],
    by_udma: Callable[[Pointer, int, int], int],
    dst: Pointer,
    value: int,
    pe: int,
) -> int:
    require_udma()
    if pe != my_pe():
        return by_udma(dst, value, pe)
    seen = 0  # UDMA has no queue to the PE itself.
    while (old := mte.mte_atomic_compare_swap(dst, seen, function(seen, int(value)), pe)) != seen:
        seen = old
    return old
