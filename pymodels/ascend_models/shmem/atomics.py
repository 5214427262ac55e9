"""Atomics that choose their engine: the load/store path, but UDMA for the bitwise ones."""

import operator
from collections.abc import Callable
from typing import Any, TypeVar

from .. import cce
from ..engine.pointer import Pointer
from . import defects, mte, udma_atomics
from .hosted import also_on_host
from .library import my_pe
from .operands import INTEGERS, word_of
from .queues import require_udma

T = TypeVar("T")
_SWAPPED = (*INTEGERS, "float32")


def _drained(value: T) -> T:
    cce.pipe_barrier(cce.PIPE_ALL)
    return value


def _on_bits(atomic: Callable[..., int], word: Pointer, values: list[Any], pe: int) -> Any:
    """Give the word and the values to an atomic that takes only unsigned types."""
    bits = word.cast(f"u{word.itemsize}")
    old = atomic(bits, *(bits.element.unpack(word.element.pack(each)) for each in values), pe)
    return word.element.unpack(bits.element.pack(old))


def _compare_swap(dst: Pointer, cond: int, value: int, pe: int) -> int:
    return int(_on_bits(mte.mte_atomic_compare_swap, word_of(dst, INTEGERS), [cond, value], pe))


@also_on_host
def atomic_add(dst: Pointer, value: Any, pe: int) -> None:
    """Start an add, which ``quiet`` completes."""
    mte.mte_atomic_add(dst, value, pe)


@also_on_host
def atomic_inc(dst: Pointer, pe: int) -> None:
    mte.mte_atomic_inc(word_of(dst, INTEGERS), pe)


@also_on_host
def atomic_set(dst: Pointer, value: Any, pe: int) -> None:
    word = word_of(dst, _SWAPPED)
    bits = word.cast(f"u{word.itemsize}")
    mte.mte_atomic_set(bits, bits.element.unpack(word.element.pack(value)), pe)


@also_on_host
def atomic_fetch(src: Pointer, pe: int) -> int:
    return _drained(int(mte.mte_atomic_fetch(word_of(src, INTEGERS), pe)))


@also_on_host
def atomic_fetch_add(dst: Pointer, value: int, pe: int) -> int:
    return _drained(int(mte.mte_atomic_fetch_add(word_of(dst, INTEGERS), value, pe)))


@also_on_host
def atomic_fetch_inc(dst: Pointer, pe: int) -> int:
    return _drained(int(mte.mte_atomic_fetch_inc(word_of(dst, INTEGERS), pe)))


@also_on_host
def atomic_swap(dst: Pointer, value: Any, pe: int) -> Any:
    return _drained(_on_bits(mte.mte_atomic_swap, word_of(dst, _SWAPPED), [value], pe))


@also_on_host
def atomic_compare_swap(dst: Pointer, cond: int, value: int, pe: int) -> int:
    """Store ``value`` if the word holds ``cond``, and return what it held."""
    return _drained(_compare_swap(dst, cond, value, pe))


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
    defects.warn(defects.UDMA_TO_SELF, "goes by UDMA, which has no queue to the PE itself")
    seen = 0
    while (old := _compare_swap(dst, seen, function(seen, int(value)), pe)) != seen:
        seen = old
    return old
