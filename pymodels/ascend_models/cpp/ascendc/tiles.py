"""The memory behind each ``LocalTensor``: its bounds, its life, and the compiler's own events.

A pointer that a tensor gives out bears the number of its tile in a tag, so every access through
it, by a tensor operation, a library or an intrinsic, is held to the same bounds.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ... import cce
from ...aicore.core import AiCore, current_core
from ...aicore.pipes import Milestone, Pipe
from ...base.findings import Kind
from ...base.memory import Allocation, MemorySpace
from ...base.origin import Origin
from ...base.vocabulary import allocation_name
from ...engine.pointer import Pointer

__all__ = ["Tile", "Tiles", "is_quiet", "order_with_scalar_unit", "reach"]

_BUFFERS = {MemorySpace.UB: cce.ubuf, MemorySpace.L1: cce.cbuf, MemorySpace.L0C: cce.cc}

# A tag is a tile's number, and above it what GetValue or SetValue is about to do. See tensors.h.
_NUMBERS = 1 << 13
_STORE = 2
_PIPES_OF_UB = frozenset((Pipe.V, Pipe.MTE2, Pipe.MTE3))


@dataclass(slots=True)
class _Unordered:
    """What the compiler has yet to order, for the tensors that start at one address."""

    writes_by_pipe: dict[Pipe, bool] = field(default_factory=dict)
    """The pipes with work on it that the scalar unit has not awaited, and whether that writes."""
    pipes_behind: set[Pipe] = field(default_factory=set)
    """The pipes that have not waited for the last ``SetValue``."""


@dataclass(eq=False, slots=True)
class Tile:
    """One buffer of a queue, a ``TBuf``, or a tensor that was made from an address and a size."""

    number: int
    start: int
    allocation: Allocation
    unordered: _Unordered
    freed: Origin | None = None
    """Where ``FreeTensor`` gave it back to its queue, until the queue hands it out again."""


class Tiles:
    """A core's tiles, for as long as its kernel runs."""

    def __init__(self, core: AiCore) -> None:
        self.numbered: dict[int, Tile] = {}
        self.unordered: dict[Allocation, _Unordered] = {}
        self._by_start: dict[int, _Unordered] = defaultdict(_Unordered)
        self._core = core
        self._known: dict[tuple[MemorySpace, int, int, Origin], Tile] = {}

    def place(self, space: MemorySpace, start: int, size: int, what: str) -> Tile:
        """It may leave the core's memory: on a device, that harms only those who go there."""
        origin = self._core.here()
        key = space, start, size, origin
        if key not in self._known:
            whole = _BUFFERS[space]().allocation
            name = f"{what} from {allocation_name('call', origin)}"
            inside = max(0, min(size, whole.size - start))
            if inside < size:
                name += f", cut short by the end of {space.value} at byte {whole.size}"
            allocation = replace(whole, address=whole.address + start, size=inside, name=name)
            number = len(self._known) % (_NUMBERS - 1) + 1
            unordered = self.unordered[allocation] = self._by_start[start]
            self._known[key] = Tile(number, start, allocation, unordered)
        tile = self._known[key]
        tile.freed = None
        self.numbered[tile.number] = tile
        return tile


def place_tensor(in_l1: int, start: int, size: int) -> int:
    space = MemorySpace.L1 if in_l1 else MemorySpace.UB
    tiles = current_core().state(Tiles)
    if len(tiles.numbered) >= _NUMBERS // 2:  # The rest are kept for queues and TBufs.
        return 0
    return tiles.place(space, start, size, "the tensor").number


def reach(space: MemorySpace, tag: int) -> Allocation:
    """What a pointer into a buffer of the running core may reach, as it is about to be used."""
    core = current_core()
    scalar_use, number = divmod(tag, _NUMBERS)
    tile = core.state(Tiles).numbered.get(number) if number else None
    if tile is None or tile.allocation.space is not space:
        return _BUFFERS[space]().allocation
    if tile.freed is not None:
        _report_use_after_free(core, tile.allocation, tile.freed)
    if scalar_use:
        _await_pipes(core, tile.unordered, is_store=scalar_use == _STORE)
    return tile.allocation


def is_quiet(space: MemorySpace, tag: int) -> bool:
    """Whether ``reach`` would neither wait, nor change or report anything."""
    scalar_use, number = divmod(tag, _NUMBERS)
    tile = current_core().state(Tiles).numbered.get(number) if number else None
    if tile is None or tile.allocation.space is not space:
        return True
    writes, behind = tile.unordered.writes_by_pipe, tile.unordered.pipes_behind
    if scalar_use == _STORE and (writes or behind != _PIPES_OF_UB):
        return False
    return tile.freed is None and not (scalar_use and any(writes.values()))


def order_with_scalar_unit(pipe: Pipe, target: Pointer, sources: Iterable[Pointer]) -> None:
    """A tensor operation is about to go to ``pipe``. The vendor's compiler puts an event between
    it and each ``GetValue`` or ``SetValue`` of the same buffer, before it or after."""
    core = current_core()
    if core.here().in_library:  # SHMEM's build does not ask for them.
        return
    tiles = core.state(Tiles)
    for pointer in (target, *sources):
        if (unordered := tiles.unordered.get(pointer.allocation)) is not None:
            if pipe in unordered.pipes_behind:
                unordered.pipes_behind.remove(pipe)
                Milestone(core.pipes, Pipe.S).hold(pipe)
            wrote = unordered.writes_by_pipe.get(pipe, False)
            unordered.writes_by_pipe[pipe] = wrote or pointer is target


def _await_pipes(core: AiCore, unordered: _Unordered, is_store: bool) -> None:
    for pipe, writes in list(unordered.writes_by_pipe.items()):
        if writes or is_store:
            del unordered.writes_by_pipe[pipe]
            if core.pipe(pipe).used:
                Milestone(core.pipes, pipe).hold(Pipe.S)
    if is_store:
        unordered.pipes_behind = set(_PIPES_OF_UB)


def _report_use_after_free(core: AiCore, allocation: Allocation, freed: Origin) -> None:
    origin = core.here()
    core.world.report.add(
        Kind.MISUSE,
        f"{core.agent}: {origin.named('an access')} uses {allocation.name} after its FreeTensor at "
        f"{freed.place}. The queue may refill it meanwhile: free a tensor after its last use",
        (core.agent, origin),
        (core.agent, freed),
    )
