"""SYNCALL through global memory: the counter form, and the older form with a slot for each core.

A core sleeps through the polls that would fail. The vendor's loops give up after a million and
carry on unsynchronised; here such a wait is a warning, or if it never ends, a deadlock.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from ascend_hdl.formats.transfer import ReduceOp

from .. import cce
from ..aicore.core import AiCore
from ..aicore.uncached import fetch_reduce, poll_until
from ..base.defects import Defect
from ..base.errors import Fault
from ..base.memory import LINE, MemorySpace
from ..base.trial import Seen
from ..base.wording import numbers_text
from ..engine.pointer import Pointer
from ..engine.polling import sleep_until_changed
from ..engine.world import Pe
from ..events import SyncPoint
from .events import order_pipes
from .kinds import SyncCoreType

SYNCALL_SOFT_WORKSPACE_INT32 = 16
"""The size of the counter form's workspace."""
SYNCALL_SOFT_SLOT_INT32 = 8
"""The size of one core's slot."""

_SLOT = SYNCALL_SOFT_SLOT_INT32
_ONE_BLOCK = 1 << 16 | 1
_PROXY_REQUEST, _PROXY_DONE = 7, 8
_MOST_POLLS = 1_000_000
_GIVES_UP = Defect(
    "let the cores arrive closer together, or use a hard barrier",
    "hw-native-sys/pto-isa at 3186c381, include/pto/common/syncall_soft.hpp:96",
)
_SLOT_FOR_EACH_BLOCK = Defect(
    "use the counter form, or a vector-only launch",
    "hw-native-sys/pto-isa at 1edfacce, SYNCALL_SOFT_IMPL in include/pto/npu/*/SyncAll.hpp",
)


def counter_barrier(core: AiCore, counter: Pointer, cores: int) -> None:
    """Add 1, and wait for the next multiple of ``cores``."""
    cce.dsb(cce.DSB_DDR)
    if core.world.chip.is_950:
        before = fetch_reduce(core, counter, ReduceOp.ADD, 1, fetches=False)
    else:
        with cce.flag_access():
            before = cce.ld_dev(counter)
        cce.dcci(counter)
        cce.st_atomic(1, counter)
        cce.dcci(counter)
        cce.dsb(cce.DSB_DDR)
    target = (before // cores + 1) * cores

    def describe() -> str:
        missing = target - _peek(counter)
        return f"for {missing} more of its {cores} cores to arrive: the counter must reach {target}"

    _sleep_until(core, counter, target, describe)
    if core.world.chip.is_950:
        _acquire(core, counter, fetch_reduce(core, counter, ReduceOp.ADD, 0, fetches=False), target)
    else:
        poll_until(core, counter, lambda seen: seen >= target, f"{target}", cached=False)
    cce.dsb(cce.DSB_DDR)


@dataclass
class _Meeting:
    point: SyncPoint = field(default_factory=SyncPoint)
    inside: int = 0


def _meetings(pe: Pe) -> dict[tuple[int, int], _Meeting]:
    """By workspace and generation."""
    return defaultdict(_Meeting)


class SlotBarrier:
    """Raise the generation in this core's slot, and wait until every slot has reached it."""

    def __init__(
        self,
        core: AiCore,
        core_type: SyncCoreType,
        slots: Pointer,
        cores: int,
        ub: Pointer | None,
        l1: Pointer | None,
    ) -> None:
        self._core, self._slots, self._cores = core, slots, cores
        self._ub, self._l1 = ub, l1
        self._by_proxy = core.world.chip.is_950 and core_type is not SyncCoreType.AIV_ONLY
        if self._by_proxy and not (core_type is SyncCoreType.MIX and core.block.cores[1:]):
            raise Fault(
                "on 950 a vector core of the same block has to write a cube core's slot; "
                "leave out the UB and L1 workspaces to use the counter form"
            )
        self._own = core.index
        if core_type is SyncCoreType.MIX and not core.is_cube:
            self._own += cores // (1 + cce.get_subblockdim())
        elif not core.is_cube and core.launch.vectors > 1:
            self._own = _slot_in_a_pair(core, cores)
        if self._own >= cores:
            raise Fault(f"this core has slot {self._own}, but the syncall is of {cores} cores")
        core.check_bounds(slots, cores * _SLOT * slots.itemsize)

    def run(self) -> None:
        core = self._core
        if self._by_proxy and not core.is_cube and cce.get_subblockid() == 0:
            self._publish_for_cube()
        generation = self._publish_from_cube() if core.is_cube else self._publish_from_vector()
        self._sleep_until_all_reach(generation)
        if core.is_cube:
            self._poll_by_loads()
        else:
            self._poll_by_copy()
        self._leave(generation)

    def _slot(self, number: int) -> Pointer:
        return self._slots + number * _SLOT

    def _tile(self, name: str, tile: Pointer | None, space: MemorySpace) -> Pointer:
        if not isinstance(tile, Pointer) or tile.space is not space:
            name = self._core.spell(name)
            raise Fault(f"the slot form needs {name}, a pointer into {space.value}, on this core")
        return tile.cast(np.int32)

    @property
    def _ub_tile(self) -> Pointer:
        return self._tile("ub_workspace", self._ub, MemorySpace.UB)

    def _arrive(self, last: int) -> int:
        """Returns the new generation.

        The checker hears of one meeting, and not of every core's read of every slot.
        """
        core, slot = self._core, self._slot(self._own)
        if core.observed:
            _acquire(core, slot, last, last)  # It warns of a workspace that nobody zeroed.
            meeting = core.pe.state(_meetings)[self._slots.address, last + 1]
            meeting.inside += 1
            core.events.release(core.agent, meeting.point, core.here())
        return last + 1

    def _leave(self, generation: int) -> None:
        core, key = self._core, (self._slots.address, generation)
        if core.observed:
            meetings = core.pe.state(_meetings)
            core.events.acquire(core.agent, meetings[key].point)
            meetings[key].inside -= 1
            if not meetings[key].inside:
                del meetings[key]

    def _publish_from_vector(self) -> int:
        slot, tile = self._slot(self._own), self._ub_tile
        _refresh(slot)
        with cce.flag_access():
            cce.copy_gm_to_ubuf(tile, slot, 0, 1, 1, 0, 0)
        order_pipes(cce.PIPE_MTE2, cce.PIPE_S)
        generation = self._arrive(tile[0])
        tile[0] = generation
        order_pipes(cce.PIPE_S, cce.PIPE_MTE3)
        with cce.flag_access():
            cce.copy_ubuf_to_gm(slot, tile, 0, 1, 1, 0, 0)
        order_pipes(cce.PIPE_MTE3, cce.PIPE_MTE2)
        _refresh(slot)
        return generation

    def _publish_from_cube(self) -> int:
        slot, tile = self._slot(self._own), self._tile("l1_workspace", self._l1, MemorySpace.L1)
        _refresh(slot)
        with cce.flag_access():
            generation = self._arrive(slot[0])
        cce.create_cbuf_matrix(tile, _ONE_BLOCK, generation)
        cce.pipe_barrier(cce.PIPE_ALL)
        if self._by_proxy:
            cce.spend(self._core.timing.in_core_latency, cce.PIPE_MTE1)  # The copy to UB.
            cce.pipe_barrier(cce.PIPE_ALL)
            cce.set_intra_block(cce.PIPE_S, _PROXY_REQUEST)
            cce.wait_intra_block(cce.PIPE_S, _PROXY_DONE)
        else:
            with cce.flag_access():
                cce.copy_cbuf_to_gm(slot, tile, 0, 1, 1, 0, 0)
            cce.pipe_barrier(cce.PIPE_ALL)
            _refresh(slot)
        return generation

    def _publish_for_cube(self) -> None:
        """Upstream, the cube core puts the value in the tile, where a poll can overwrite it."""
        slot, tile = self._slot(cce.get_block_idx()), self._ub_tile
        cce.wait_intra_block(cce.PIPE_S, _PROXY_REQUEST)
        for word in range(_SLOT):
            tile[word] = _peek(slot) + 1
        cce.pipe_barrier(cce.PIPE_ALL)
        with cce.flag_access():
            cce.copy_ubuf_to_gm(slot, tile, 0, 1, 1, 0, 0)
        cce.pipe_barrier(cce.PIPE_ALL)
        _refresh(slot)
        cce.set_intra_block(cce.PIPE_MTE3, _PROXY_DONE)

    def _sleep_until_all_reach(self, generation: int) -> None:
        def describe() -> str:
            late = [i for i in range(self._cores) if _peek(self._slot(i)) < generation]
            return f"for the cores of slots {numbers_text(late)} to reach generation {generation}"

        for number in reversed(range(self._cores)):
            _sleep_until(self._core, self._slot(number), generation, describe)

    def _poll_by_loads(self) -> None:
        core, slots = self._core, self._slots
        for number in range(self._cores):
            line = (slots.address + number * _SLOT * slots.itemsize) & -LINE
            core.spend(2)
            core.cache.clean(line)
            core.cache.line(slots.allocation, line)
        core.polls.reset()

    def _poll_by_copy(self) -> None:
        core, slots, tile = self._core, self._slots, self._ub_tile
        cce.dcci_cachelines(slots, size := self._cores * _SLOT * slots.itemsize)
        cce.dsb(cce.DSB_DDR)
        # A slot may be a generation ahead, and its order must not count.
        unchecked = Pointer(replace(slots.allocation, checked=False), slots.address)
        cce.copy_gm_to_ubuf(tile, unchecked, 0, 1, self._cores, 0, 0)
        order_pipes(cce.PIPE_MTE2, cce.PIPE_S)
        core.spend(self._cores)  # A load of each slot's copy.
        if core.observed:
            core.events.staged(core.agent, tile.allocation, tile.address, size, core.here())


def _callers(core: AiCore) -> dict[int, set[AiCore]]:
    """By their count of cores. A block's first vector core holds it."""
    return defaultdict(set)


def require_one_core_a_block(core: AiCore, cores: int, cure: str) -> None:
    """A vector-only barrier knows cores by their block, so a block's two would count as one."""
    callers = core.block.vectors[0].state(_callers)[cores]
    callers.add(core)
    if len(callers) > 1:
        raise Fault(
            "this soft vector-only syncall counts one core a block, and both of a block's vector "
            f"cores call it; {cure}"
        )


def _slot_in_a_pair(core: AiCore, cores: int) -> int:
    if cores <= core.launch.blocks:
        require_one_core_a_block(core, cores, "call it on one of them, or use the counter form")
        return core.block.index
    origin = core.here()
    what = (
        f"{origin.named('the barrier')} waits for {cores} slots, but the library gives both vector "
        f"cores of a block the same one, and so writes only {core.launch.blocks}"
    )
    _SLOT_FOR_EACH_BLOCK.warn(core.world.report, what, (core.agent, origin))
    return core.index


def _refresh(slot: Pointer) -> None:
    cce.dcci(slot)
    cce.dsb(cce.DSB_DDR)


def _peek(word: Pointer) -> int:
    return int(word.element.unpack(word.allocation.region.read(word.address, word.itemsize)))


def _sleep_until(core: AiCore, word: Pointer, least: int, describe: Callable[[], str]) -> None:
    core.sync()
    start = core.time
    while (value := _peek(word)) < least:
        seen = Seen(word.allocation, word.address, word.element.pack(value))
        sleep_until_changed(core, [seen], describe)
    if (waited := core.time - start) > _MOST_POLLS * core.timing.cache_miss:
        origin = core.here()
        what = (
            f"{origin.named('the barrier')} waits for {waited} cycles, which is over a million "
            "polls: the library then gives up, and goes on without the other cores"
        )
        _GIVES_UP.warn(core.world.report, what, (core.agent, origin))


def _acquire(core: AiCore, word: Pointer, seen: int, least: int) -> None:
    """Tell the checker that a poll of this word ended."""
    if core.observed:
        element = word.element
        core.events.flag_read(
            core.agent,
            word.allocation,
            word.address,
            element.pack(seen),
            core.here(),
            lambda written: element.unpack(written) >= least,
        )
