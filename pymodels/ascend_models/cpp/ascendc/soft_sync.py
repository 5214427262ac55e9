"""The barriers, flags and turns that vector cores make of a workspace in global memory.

Each core, or each flag, has 32 B of it, which the host has zeroed.
"""

from collections.abc import Callable

import numpy as np

from ... import cce
from ...aicore.core import current_core
from ...aicore.pipes import Milestone, Pipe
from ...engine.pointer import Pointer

__all__: list[str] = []

_SLOT = 8
"""In words."""
_COUNTER = 128
"""The words between two members' counters of a ``GroupBarrier``."""
_ONES_BYTES = 50 * 4 * _SLOT
"""A ``GroupBarrier`` adds from this much at the end of UB."""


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


def start_turns(workspace: Pointer, scratch: Pointer) -> None:
    """A core keeps its round, from 1, in the slot of ``scratch`` after the last block's."""
    core = current_core()
    cce.pipe_barrier(Pipe.ALL)
    if core.index == 0:
        _clear(workspace, scratch, core.launch.blocks)
    scratch[_SLOT * core.launch.blocks] = 1
    cce.pipe_barrier(Pipe.ALL)


def await_turn(workspace: Pointer, scratch: Pointer) -> None:
    """The slots of the blocks before this one hold its round, and the rest are zero."""
    core = current_core()
    blocks = core.launch.blocks
    cce.pipe_barrier(Pipe.ALL)
    wanted = [scratch[_SLOT * blocks] if block < core.index else 0 for block in range(blocks)]
    while _fetch(scratch, workspace, blocks) != wanted:
        pass


def pass_turn(workspace: Pointer, scratch: Pointer) -> None:
    core = current_core()
    blocks = core.launch.blocks
    cce.pipe_barrier(Pipe.ALL)
    turn = scratch[_SLOT * blocks]
    if core.index == blocks - 1:
        _clear(workspace, scratch, blocks)
    else:
        _publish(workspace + _SLOT * core.index, scratch + _SLOT * core.index, turn)
    scratch[_SLOT * blocks] = turn + 1


def _clear(workspace: Pointer, scratch: Pointer, slots: int) -> None:
    for slot in range(slots):
        scratch[_SLOT * slot] = 0
    cce.pipe_barrier(Pipe.ALL)
    with cce.flag_access():
        cce.copy_ubuf_to_gm(workspace, scratch, 0, 1, slots, 0, 0)
    cce.pipe_barrier(Pipe.ALL)


def await_and_count(
    awaited: Pointer, member: int, count: int, raised: Pointer, members: int
) -> None:
    """Wait for ``count`` in this member's counter, and add 1 to each member's of the other side."""
    counter = awaited + _COUNTER * member
    with cce.flag_access():
        while count:
            cce.dcci(counter)
            if counter[0] >= count:
                break
    ones = cce.ubuf(current_core().world.chip.ub_bytes - _ONES_BYTES, np.int32)
    # The vendor's has no barrier here, but promises that the count comes after earlier copies out.
    Milestone(current_core().pipes, Pipe.MTE3).hold(Pipe.S)
    for word in range(_SLOT * members):
        ones[word] = word % _SLOT == 0
    Milestone(current_core().pipes, Pipe.S).hold(Pipe.MTE3)
    cce.set_atomic_add(np.int32)
    cce.copy_ubuf_to_gm(raised, ones, 0, members, 1, 0, _COUNTER // _SLOT - 1)
    cce.set_atomic_none()
