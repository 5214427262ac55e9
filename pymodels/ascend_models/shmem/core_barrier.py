"""The barrier of a vector-only launch's cores, which goes through flags in global memory."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ..aicore.core import AiCore
from ..aicore.process import Step
from ..base.memory import LINE
from ..base.origin import Origin
from ..base.report import Place
from ..base.trial import Seen
from ..engine.element import element_of
from ..engine.pointer import Pointer
from ..engine.polling import sleep_until_changed
from ..engine.process import Process
from ..engine.world import Pe
from ..events import SyncPoint
from ..host.overlap import Users, meets_whole_launch
from . import defects

_CORES_OF_THE_POOL = 48
_DCCI_CYCLES = 2
_COUNT = element_of(np.int32)


@dataclass
class _Meeting:
    point: SyncPoint = field(default_factory=SyncPoint)
    arrivals: dict[int, Place] = field(default_factory=dict)
    """By each core's index."""


class _Barrier:
    """In step k, each core signals the one 2**k ahead, and waits for the one 2**k behind.

    Only this code can reach its flags, and a core that leaves has heard from all the others. So
    the checker is told of one meeting, and not of each flag.
    """

    def __init__(self, pe: Pe, cores: int) -> None:
        self._cores, self._steps = cores, (cores - 1).bit_length()
        self._flags, counter = (
            pe.device_memory.allocate(size, "the core barrier's flags", zeroed=True, checked=False)
            for size in (cores * self._steps * LINE, LINE)
        )
        self._counter = Pointer(counter, element=_COUNT)
        self._meeting = _Meeting()

    def meet(self, core: AiCore, origin: Origin) -> None:
        count = self._counter[0] + 1
        core.take_steps(self._steps_of(core, origin, count))
        self._counter[0] = count

    def _steps_of(self, core: AiCore, origin: Origin, count: int) -> Iterator[Step]:
        """A signal is a store and a ``dcci``, and each read is a ``dcci`` and a load."""
        index, cores, steps = core.index, self._cores, self._steps
        flags, cache, memory = self._flags, core.cache, core.pe.memory
        miss, write_back = core.timing.cache_miss, core.timing.write_back
        region, word = flags.region, _COUNT.pack(count)
        for step in range(steps):
            core.time += 1  # The store.
            if cache.is_full:
                yield cache.evict
            yield miss
            if not step:
                core.polls.reset()
                meeting = self._arrive(core, origin)
            core.time += _DCCI_CYCLES
            yield write_back
            ahead = (index + (1 << step)) % cores
            memory.write(region, flags.address + (ahead * steps + step) * LINE, word)
            own = flags.address + (index * steps + step) * LINE
            # Nothing reads the last barrier's copy of this line, so it can stand for the new one.
            is_cached = own in cache.lines
            while True:
                core.time += _DCCI_CYCLES
                if not is_cached and cache.is_full:
                    yield cache.evict
                yield miss
                (seen,) = _COUNT.unpack_from(region.view, own - region.address)
                if seen == count or seen == count + 1:  # The writer may be one barrier ahead.
                    break
                wanted = f"for the launch's other vector cores to reach core barrier {count}"
                stale = [Seen(flags, own, _COUNT.pack(seen))]
                yield partial(sleep_until_changed, core, stale, f"{wanted}, and sees {seen}")
            if is_cached:
                cache.line(flags, own)
            else:
                cache.fill(flags, own, region.read(own, LINE))
        core.polls.reset()
        behind = (index - (1 << steps - 1)) % cores
        core.events.passed(core.agent, meeting.point, origin, meeting.arrivals[behind])

    def _arrive(self, core: AiCore, origin: Origin) -> _Meeting:
        meeting = self._meeting
        meeting.arrivals[core.index] = core.agent, origin
        if len(meeting.arrivals) == self._cores:
            self._meeting = _Meeting()
        core.events.arrived(core.agent, meeting.point, origin)
        return meeting


def _barriers(pe: Pe) -> dict[tuple[Process, int], _Barrier]:
    """One for each stream, so that kernels on different teams can overlap."""
    return {}


def _pool_users(pe: Pe) -> Users:
    return Users()


def _check_core_pool(core: AiCore, cores: int, origin: Origin) -> None:
    """Upstream has one pool of flags for a PE, and it was sized for a 910B."""
    if cores > _CORES_OF_THE_POOL and not core.index:
        what = f"joins {cores} vector cores, and the library has flags for {_CORES_OF_THE_POOL}"
        defects.warn(defects.TOO_MANY_CORES, what)
    for use in core.pe.state(_pool_users).enter(core, origin):
        what = (
            f"can run at the same time as the barrier of {use.launch.name}, launched at "
            f"{use.launch.origin.place}. Vector-only kernels share one set of flags for their cores"
        )
        defects.warn(defects.ONE_CORE_POOL, what, use.place)


def software_core_barrier(core: AiCore) -> None:
    """A dissemination barrier of the vector cores. It drains no pipe."""
    cores = core.launch.blocks * core.launch.vectors
    if core.is_cube or cores == 1:
        return
    before, origin = core.staying_at, core.here()
    core.staying_at = origin
    try:
        meets_whole_launch(core)
        _check_core_pool(core, cores, origin)
        barriers, key = core.pe.state(_barriers), (core.launch.stream, cores)
        if key not in barriers:
            barriers[key] = _Barrier(core.pe, cores)
        barriers[key].meet(core, origin)
    finally:
        core.staying_at = before
