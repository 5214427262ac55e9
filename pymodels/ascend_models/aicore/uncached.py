"""Scalar accesses that bypass the cache, atomics, and the libraries' waits on a word."""

from collections.abc import Callable
from typing import Any

from ascend_hdl.formats.transfer import ReduceOp
from ascend_hdl.formats.transport import AccessKind

from ..base.errors import Fault
from ..base.memory import LINE, MemorySpace
from ..base.trial import Instead, Seen
from ..drivers.bridge import reduce_fields
from ..engine.memory import Store
from ..engine.pointer import Pointer
from ..engine.polling import sleep_until_changed
from ..events import AccessMode, Update
from .core import AiCore

__all__ = [
    "announce_set",
    "compare_swap",
    "fetch_reduce",
    "load_uncached",
    "poll_until",
    "store_uncached",
]


def _word(core: AiCore, pointer: Pointer, *spaces: MemorySpace) -> int:
    """Check an aligned word of global memory, and return its size."""
    size = core.require("the address", pointer, MemorySpace.GM, *spaces).element.size
    if pointer.address % size:
        raise Fault(f"address {pointer.address:#x} is not aligned for {pointer.dtype}")
    if pointer.space is MemorySpace.GM:
        core.check_bounds(pointer, size)
    return size


def _inline(core: AiCore, kind: AccessKind, pointer: Pointer, **fields: int) -> bytes:
    size = pointer.element.size
    allocation, address = pointer.allocation, pointer.address
    value = core.bridge.perform(core, kind, allocation, address, size, inline=1, **fields)
    return value.to_bytes(8, "little")[:size]


def _read(core: AiCore, pointer: Pointer) -> bytes:
    if pointer.pe != core.pe.number:
        data = _inline(core, AccessKind.LOAD, pointer)
        core.polls.fetched(pointer.allocation, pointer.address, data)
        return data
    core.sleep(core.timing.cache_miss)
    return core.polls.fetch(pointer.allocation, pointer.address, pointer.element.size)


def _looked_at(core: AiCore, pointer: Pointer, data: bytes) -> Any:
    value = pointer.element.unpack(data)
    core.polls.fetched(pointer.allocation, pointer.address, data)
    core.polls.loaded(pointer.allocation, pointer.address, data, pointer.element)
    return value


def load_uncached(core: AiCore, pointer: Pointer) -> Any:
    _word(core, pointer)
    allocation, address, data = pointer.allocation, pointer.address, _read(core, pointer)
    if core.observed:
        data = core.announce_read(AccessMode.USE, allocation, address, data, origin := core.here())
        core.scalar.announcer.used(allocation, address, data, origin)
    core.polls.loaded(allocation, address, data, pointer.element)
    return pointer.element.unpack(data)


def store_uncached(core: AiCore, pointer: Pointer, value: Any) -> None:
    size = _word(core, pointer, MemorySpace.DEVICE)
    allocation, address, data = pointer.allocation, pointer.address, pointer.element.pack(value)
    core.polls.reset()
    core.sleep(1)
    if core.observed and allocation.space is MemorySpace.GM:
        if core.flagging:
            core.events.flag_write(core.agent, allocation, address, data, core.here())
        else:
            core.scalar.announcer.store(AccessMode.WRITE, allocation, address, data, core.here())
    if pointer.pe != core.pe.number or core.pe.memory.is_contended(address, size):
        _inline(core, AccessKind.STORE, pointer, immediate=int.from_bytes(data, "little"))
        return
    if allocation.space is MemorySpace.GM:
        core.pe.memory.write(allocation.region, address, data)
    if (hook := core.pe.memory.store_hook(address)) is not None:
        hook(Store(int.from_bytes(data, "little"), core.agent, core.here(), core.flagging))


def fetch_reduce(
    core: AiCore, pointer: Pointer, op: ReduceOp, value: Any, fetches: bool = True
) -> Any:
    """An atomic update in the RTL. Unless it ``fetches``, the old value orders nothing."""
    size, element = _word(core, pointer), pointer.element
    allocation, address, data = pointer.allocation, pointer.address, element.pack(value)
    fields = reduce_fields(op, element.dtype)
    is_poll = op is ReduceOp.ADD and not any(data)
    core.sleep(1)
    if core.observed and not is_poll:
        update = Update.ADD if op is ReduceOp.ADD and element.is_integer else Update.OTHER
        before = allocation.region.read(address, size)
        core.events.flag_write(core.agent, allocation, address, data, core.here(), update, before)
    if is_poll or op is not ReduceOp.ADD:
        core.world.pes[pointer.pe].memory.contend(address)
    operand = int.from_bytes(data, "little")
    old = _inline(core, AccessKind.STORE, pointer, immediate=operand, **fields)
    if not is_poll:
        if fetches and core.observed and not core.source.drops_result():
            core.events.flag_fetch(core.agent, allocation, address, size)
        core.polls.reset()
        return element.unpack(old)
    core.polls.fetched(allocation, address, old)
    if fetches and core.observed:  # An add of 0 is a wait's read like any other.
        try:
            core.events.flag_read(core.agent, allocation, address, old, core.here(), polling=True)
        except Instead as instead:
            old = instead.data
    core.polls.loaded(allocation, address, old, element)
    return element.unpack(old)


def announce_set(core: AiCore, word: Pointer, value: Any) -> None:
    """Before a swap whose old value nobody gets. Like a store, that can erase a signal."""
    if core.observed and word.allocation.holds(word.address, word.itemsize):
        data = word.element.pack(value)
        core.events.flag_write(core.agent, word.allocation, word.address, data, core.here())


def compare_swap(core: AiCore, pointer: Pointer, expected: Any, value: Any) -> Any:
    size, element = _word(core, pointer), pointer.element
    allocation, address = pointer.allocation, pointer.address
    data, compare = element.pack(value), element.pack(expected)
    core.sleep(1)
    if core.observed:
        before = allocation.region.read(address, size)
        update = Update.SWAP if before == compare else Update.TRY
        core.events.flag_write(core.agent, allocation, address, data, core.here(), update, before)
    core.world.pes[pointer.pe].memory.contend(address)
    old = _inline(
        core,
        AccessKind.COMPARE_SWAP,
        pointer,
        immediate=int.from_bytes(data, "little"),
        compare=int.from_bytes(compare, "little"),
    )
    core.events.flag_fetch(core.agent, allocation, address, size)
    if old != compare or old == data:
        return _looked_at(core, pointer, old)
    core.polls.reset()
    return element.unpack(old)


def poll_until(
    core: AiCore,
    pointer: Pointer,
    satisfied: Callable[[Any], bool],
    wanted: str | Callable[[], str],
    cached: bool = True,
) -> Any:
    """Read a word, on any PE, until it satisfies the wait; acquire from its writer; return it.

    Each read is a ``dcci`` and a load, or an ``ld_dev`` if not ``cached``. Between reads the core
    sleeps until the word changes. A deadlock report says "waits for <wanted>" and the value seen.
    """
    size, element = _word(core, pointer), pointer.element
    allocation, address = pointer.allocation, pointer.address
    line, offset = address & -LINE, address % LINE

    def describe() -> str:
        return f"for {wanted() if callable(wanted) else wanted}, and sees {value}"

    while True:
        if cached:
            core.spend(2)
            core.cache.clean(line)
            data = bytes(core.cache.line(allocation, line).data[offset : offset + size])
        else:
            data = _read(core, pointer)
        if satisfied(value := element.unpack(data)):
            break
        sleep_until_changed(core, [Seen(allocation, address, data)], describe)
    core.polls.reset()
    if core.observed:
        core.events.flag_read(
            core.agent,
            allocation,
            address,
            data,
            core.here(),
            lambda written: satisfied(element.unpack(written)),
            insists=True,
        )
    return value
