"""Atomics by the UDMA engine, on 32- and 64-bit integers. Those that return a value also quiet."""

import operator
from collections.abc import Callable
from typing import Any

from ascend_hdl.formats.udma_rings import Opcode, ReduceOpcode

from .. import cce
from ..aicore.core import AiCore, current_core
from ..aicore.uncached import announce_set
from ..base.errors import Fault
from ..drivers.udma.queue import status_text
from ..drivers.udma.wqe import WorkRequest
from ..engine.pointer import Pointer
from ..engine.polling import unseen_by_poll_detection
from .heap import translate
from .hosted import also_on_host
from .operands import INTEGERS, word_of
from .queues import queue_to, require_udma


@also_on_host
def udma_atomic_add(dst: Pointer, value: Any, pe: int) -> None:
    """Start an add, which ``udma_quiet`` completes. It takes float32 too."""
    core = current_core()
    word = _target(core, dst, pe, (*INTEGERS, "float32"))
    queue = queue_to(core, pe)
    scratch = queue.scratch(core).cast(word.dtype)
    sges = [(scratch, word.itemsize)]
    queue.note_add(core, None if word.element.is_integer else word.element.pack(value))
    if word.element.is_integer:
        queue.post(core, WorkRequest(Opcode.FAA, word, sges, operands=word.element.pack(value)))
    else:
        scratch[0] = value
        cce.dcci(scratch)
        queue.post(core, WorkRequest(Opcode.WRITE, word, sges, reduce=ReduceOpcode.ADD))


@also_on_host
def udma_atomic_inc(dst: Pointer, pe: int) -> None:
    udma_atomic_add(dst, 1, pe)


@also_on_host
def udma_atomic_fetch_add(dst: Pointer, value: int, pe: int) -> int:
    core = current_core()
    word = _target(core, dst, pe)
    return _fetch(core, Opcode.FAA, word, [value], changes=lambda old: value != 0)


@also_on_host
def udma_atomic_fetch_inc(dst: Pointer, pe: int) -> int:
    return udma_atomic_fetch_add(dst, 1, pe)


@also_on_host
def udma_atomic_fetch(src: Pointer, pe: int) -> int:
    return udma_atomic_fetch_add(src, 0, pe)


@also_on_host
def udma_atomic_compare_swap(dst: Pointer, cond: int, value: int, pe: int) -> int:
    """Store ``value`` if the word holds ``cond``, and return what it held."""
    core = current_core()
    return _compare_swap(core, _target(core, dst, pe), cond, value)


@also_on_host
def udma_atomic_swap(dst: Pointer, value: int, pe: int) -> int:
    return _update(dst, lambda old, new: new, value, pe)


@also_on_host
def udma_atomic_set(dst: Pointer, value: int, pe: int) -> None:
    core = current_core()
    announce_set(core, _target(core, dst, pe), value)
    udma_atomic_swap(dst, value, pe)


@also_on_host
def udma_atomic_fetch_and(dst: Pointer, value: int, pe: int) -> int:
    return _update(dst, operator.and_, value, pe)


@also_on_host
def udma_atomic_fetch_or(dst: Pointer, value: int, pe: int) -> int:
    return _update(dst, operator.or_, value, pe)


@also_on_host
def udma_atomic_fetch_xor(dst: Pointer, value: int, pe: int) -> int:
    return _update(dst, operator.xor, value, pe)


@also_on_host
def udma_atomic_and(dst: Pointer, value: int, pe: int) -> None:
    udma_atomic_fetch_and(dst, value, pe)


@also_on_host
def udma_atomic_or(dst: Pointer, value: int, pe: int) -> None:
    udma_atomic_fetch_or(dst, value, pe)


@also_on_host
def udma_atomic_xor(dst: Pointer, value: int, pe: int) -> None:
    udma_atomic_fetch_xor(dst, value, pe)


def _target(core: AiCore, dst: Pointer, pe: int, dtypes: tuple[str, ...] = INTEGERS) -> Pointer:
    require_udma()
    word = translate("the address", word_of(dst, dtypes), pe)
    core.check_bounds(word, word.itemsize)
    return word


def _update(dst: Pointer, function: Callable[[int, int], int], value: int, pe: int) -> int:
    """The engine has only add and compare-and-swap. The rest read, and swap until it holds."""
    core = current_core()
    word = _target(core, dst, pe)
    value = word.element.unpack(word.element.pack(value))
    seen = _fetch(core, Opcode.READ, word, [], changes=lambda old: False, polls=False)
    while (old := _compare_swap(core, word, seen, function(seen, value))) != seen:
        seen = old
    return old


def _compare_swap(core: AiCore, word: Pointer, cond: int, value: int) -> int:
    expected, new = (word.element.unpack(word.element.pack(each)) for each in (cond, value))
    return _fetch(core, Opcode.CAS, word, [new, expected], lambda old: old == expected != new)


def _fetch(
    core: AiCore,
    opcode: Opcode,
    word: Pointer,
    values: list[int],
    changes: Callable[[int], bool],
    polls: bool = True,
) -> int:
    """Post one WQE, quiet, and load its result. ``changes(old)`` says whether the word did."""
    queue, operands = queue_to(core, word.pe), b"".join(map(word.element.pack, values))
    queue.note_fetch(is_checked=opcode == Opcode.READ)
    if opcode != Opcode.READ:
        core.world.pes[word.pe].memory.contend(word.address)
    with unseen_by_poll_detection(core):
        scratch = queue.scratch(core).cast(word.dtype)
        request = WorkRequest(opcode, word, [(scratch, word.itemsize)], operands=operands)
        queue.post(core, request, fetches=True)
        if status := queue.quiet(core):
            raise Fault(f"the atomic has no value: its queue gave status {status_text(status)}")
        cce.dcci(scratch)
        old: int = scratch[0]
    if changes(old):
        core.polls.reset()
    elif polls:
        core.polls.fetched(word.allocation, word.address, word.element.pack(old))
        core.polls.loaded(word.allocation, word.address, word.element.pack(old), word.element)
    return old
