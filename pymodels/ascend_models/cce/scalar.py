"""The scalar unit's cache, its ways around it, and atomics."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any

from ascend_hdl.formats.transfer import ReduceOp

from ..aicore import uncached
from ..aicore.atomic_mode import require_summable
from ..aicore.core import AiCore, current_core
from ..base.arguments import integer
from ..base.errors import Fault
from ..base.memory import LINE, MemorySpace, lines_of
from ..engine.pointer import Pointer

_FETCHED = ("int32", "uint32", "int64", "uint64", "float32")


class CacheScope(Enum):
    """How much a ``dcci`` cleans."""

    SINGLE_CACHE_LINE = 0
    ENTIRE_DATA_CACHE = auto()


class CacheTarget(Enum):
    """Which memory's lines a ``dcci`` is for."""

    CACHELINE_ALL = 0
    CACHELINE_UB = auto()
    CACHELINE_OUT = auto()
    CACHELINE_ATOMIC = auto()


class BarrierScope(Enum):
    """Which of the scalar unit's accesses a ``dsb`` waits for."""

    DSB_ALL = 0
    DSB_DDR = auto()
    DSB_UB = auto()
    DSB_SEQ = auto()


SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE = CacheScope
CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC = CacheTarget
DSB_ALL, DSB_DDR, DSB_UB, DSB_SEQ = BarrierScope


def dcci(
    pointer: Pointer | None,
    scope: CacheScope = SINGLE_CACHE_LINE,
    target: CacheTarget = CACHELINE_OUT,
) -> None:
    """Write the pointer's 64 B line back if it is dirty, and drop it; or every line."""
    core = current_core()
    core.spend(2)
    if not isinstance(target, CacheTarget):
        raise Fault(f"dcci takes a target such as CACHELINE_OUT, not {target!r}")
    if target is CACHELINE_ATOMIC:
        core.require_950("CACHELINE_ATOMIC")
    if target is CACHELINE_UB:
        return
    if scope is SINGLE_CACHE_LINE:
        core.cache.clean(core.require("the address", pointer, MemorySpace.GM).address & -LINE)
    elif scope is ENTIRE_DATA_CACHE:
        core.spend(len(core.cache.lines))
        core.cache.clean_all()
    else:
        raise Fault(f"dcci takes SINGLE_CACHE_LINE or ENTIRE_DATA_CACHE, not {scope!r}")


def dcci_cachelines(pointer: Pointer, size: int) -> None:
    """``dcci`` each line that these ``size`` bytes touch."""
    core = current_core()
    address = core.require("the address", pointer, MemorySpace.GM).address
    lines = lines_of(address, size) if (size := integer("the size", size)) else range(0)
    core.spend(2 * len(lines))
    core.cache.clean_range(lines)


def dci() -> None:
    """950: drop every line, dirty ones too, and write nothing back."""
    core = current_core()
    core.require_950("dci")
    core.spend(2)
    core.scalar.announce_each_access()  # A journal takes every store to be written back in the end.
    core.cache.lines.clear()


def dsb(scope: BarrierScope = DSB_ALL) -> None:
    """Wait for the scalar unit's earlier accesses. It cleans no line, and waits for no copy."""
    core = current_core()
    if not isinstance(scope, BarrierScope):
        raise Fault(f"dsb takes DSB_DDR, DSB_UB, DSB_ALL or DSB_SEQ, not {scope!r}")
    core.spend(1)
    if scope in (DSB_ALL, DSB_UB):
        core.events.drain(core.agent)
    if scope in (DSB_ALL, DSB_DDR):
        core.events.fence(core.agent)


def _at(pointer: Pointer, offset: int) -> Pointer:
    pointer = current_core().require("the address", pointer, MemorySpace.GM, MemorySpace.DEVICE)
    offset = integer("the offset", offset, -(1 << 15), (1 << 15) - 1)
    return Pointer(pointer.allocation, pointer.address + offset, pointer.element)


def ld_dev(pointer: Pointer, offset: int = 0) -> Any:
    """Load an element, ``offset`` bytes on, from memory itself and not from the cache."""
    return uncached.load_uncached(current_core(), _at(pointer, offset))


def st_dev(value: Any, pointer: Pointer, offset: int = 0) -> None:
    """Store an element past the cache. A dirty copy of its line can undo that later."""
    uncached.store_uncached(current_core(), _at(pointer, offset), value)


def st_atomic(value: Any, pointer: Pointer) -> None:
    """Add to an element atomically, at the next ``dcci`` of its line."""
    core = current_core()
    core.check_bounds(core.require("the address", pointer, MemorySpace.GM), pointer.itemsize)
    require_summable("st_atomic", pointer.element)
    core.spend(1)
    core.polls.reset()
    core.cache.addends.setdefault(pointer.address & -LINE, []).append(
        lambda: uncached.fetch_reduce(core, pointer, ReduceOp.ADD, value, fetches=False)
    )


def _fetching_core(pointer: Pointer) -> AiCore:
    core = current_core()
    core.require_950("an atomic that returns a value")
    if core.require("the address", pointer, MemorySpace.GM).dtype.name not in _FETCHED:
        raise Fault(f"a scalar atomic takes {', '.join(_FETCHED)}, not {pointer.dtype}")
    return core


def _atomic(pointer: Pointer, op: ReduceOp, value: Any) -> Any:
    core = _fetching_core(pointer)
    if op is ReduceOp.ADD or pointer.itemsize < 8:
        return uncached.fetch_reduce(core, pointer, op, value)
    # The reduce unit compares no 64-bit words, so these go by compare-and-swap.
    choose, element = max if op is ReduceOp.MAX else min, pointer.element
    return _replace(pointer, lambda old: choose(old, element.unpack(element.pack(value))))


def _replace(pointer: Pointer, update: Callable[[Any], Any]) -> Any:
    guess = 0
    while True:
        old = atomic_cas(pointer, guess, update(guess))
        if pointer.element.pack(old) == pointer.element.pack(guess):
            return old
        guess = old


def atomic_add(pointer: Pointer, value: Any) -> Any:
    """950: add past the cache, and return the old value."""
    return _atomic(pointer, ReduceOp.ADD, value)


def atomic_max(pointer: Pointer, value: Any) -> Any:
    return _atomic(pointer, ReduceOp.MAX, value)


def atomic_min(pointer: Pointer, value: Any) -> Any:
    return _atomic(pointer, ReduceOp.MIN, value)


def atomic_cas(pointer: Pointer, expected: Any, value: Any) -> Any:
    """950: store ``value`` if the element holds ``expected``, and return the old value."""
    return uncached.compare_swap(_fetching_core(pointer), pointer, expected, value)


def atomic_exch(pointer: Pointer, value: Any) -> Any:
    """950: store ``value``, and return the old value."""
    return _replace(pointer, lambda old: value)
