"""The barrier and the flags that vector cores make of a workspace in global memory.

Each core, or each flag, has 32 B of it, which the host has zeroed.
"""

from collections.abc import Callable

from ... import cce
from ...aicore.core import current_core
from ...aicore.pipes import Pipe
from ...engine.pointer import Pointer

__all__: list[str] = []

_SLOT = 8
"""In words."""


def _fetch(scratch: Pointer, first: Pointer, slots: int) -> list[int]:
    with cce.flag_access():
        cce.copy_gm_to_ubuf(scratch, first, 0, 1, slots, 0, 0)
    cce.pipe_barrier(Pipe.ALL)
    return [scratch[each * _SLOT] for each in range(slots)]


def _await(scratch: Pointer, first: Pointer, slots: int, test: Callable[[int], bool]) -> None:
    while not all(map(test, _fetch(scratch, first, slots))):
        pass


def _publish(slot: Pointer, scratch: Pointer, value: int) -> None:
    scratch[0] = value
    cce.pipe_barrier(Pipe.ALL)
    with cce.flag_access():
        cce.copy_ubuf_to_gm(slot, scratch, 0, 1, 1, 0, 0)
    cce.pipe_barrier(Pipe.ALL)


def barrier(workspace: Pointer, scratch: Pointer, cores: int, is_vector_only: int) -> None:
    """Each slot counts the barriers that its core has come to."""
    core = current_core()
    cores = cores or core.launch.blocks * (1 if is_vector_only else core.launch.vectors)
    own = workspace + _SLOT * (core.block.index if is_vector_only else core.index)
    cce.pipe_barrier(Pipe.ALL)
    generation = _fetch(scratch, own, 1)[0] + 1
    _publish(own, scratch, generation)
    _await(scratch, workspace, cores, lambda seen: seen >= generation)


def flip(
    workspace: Pointer, scratch: Pointer, block: int, event: int, is_vector_only: int, to: int
) -> None:
    """``IBSet`` waits for 0 and writes 1. ``IBWait`` does the opposite."""
    cores = current_core().launch.blocks * (1 if is_vector_only else 2)
    slot = workspace + _SLOT * (cores * event + block)
    cce.pipe_barrier(Pipe.ALL)
    _await(scratch, slot, 1, lambda seen: seen == 1 - to)
    _publish(slot, scratch, to)
