"""Follows a core whose scalar loop has run ahead in the PE's process: see native/ahead.cpp.

A *run* has three calls. ``start`` gives the process the order of the cache's lines and what the
poll detector knows. ``window`` gives one instruction a page of memory as it is now, and the
addresses in it that the checker has leased. ``end`` brings the accesses, which are then made in
simulated time, at the cost of a step for each miss of the cache.
"""

import struct
from array import array
from collections.abc import Callable
from itertools import chain
from typing import NamedTuple

from ...aicore.announcer import Use
from ...aicore.core import AiCore
from ...aicore.process import IDLE_STEP_LIMIT
from ...base.errors import Fault
from ...base.memory import LINE, UNMAPPED, Allocation, MemorySpace
from ...base.origin import Origin
from ...events import AccessMode
from ...journal import ADDRESS_BITS, LONGEST, STORED, WIDEST, Instruction
from .instance import Instance
from .labels import Labels

__all__ = ["USES", "Ahead"]

USES = (Use.VALUE, Use.PART, Use.NONE)
"""By the number that the compiler driver gives ``__cosim_copy``. The next stands for a store."""

_PAGE = 16 << 10
_START = struct.Struct("<8Q8s")
_VALUE = struct.Struct("<Q8s")
_GRANT = struct.Struct("<6Q")
_MISS = struct.Struct(f"<5I4xQQ{LINE}s{LINE}s")
_CHANGED = struct.Struct(f"<Q{LINE}s")
_CHANGED_BIT = 2
_PLACE_BYTES = 8


class _Granted(NamedTuple):
    instruction: Instruction
    origin: Origin
    """Without the waivers of the launch."""
    start: int
    end: int


class Ahead:
    """The runs of one core."""

    def __init__(
        self, instance: Instance, core: AiCore, labels: Labels, go_to: Callable[[Origin], None]
    ) -> None:
        """``go_to`` tells the core's ``Source`` where it is."""
        self._go_to = go_to
        self._instance, self._core, self._journal = instance, core, core.cache.journal
        self._journal.labelled = labels.inputs
        self._is_checked = core.world.lessor is not None
        self._granted: list[_Granted] = []
        self._pages: set[int] = set()
        self._interruptions = 0
        self._redone: tuple[bool, bool] | None = None
        """While a run is redone: whether its last step was a miss, and one that wrote back."""

    def start(self) -> bytes:
        """Empty if the core must not run ahead now."""
        core, polls = self._core, self._core.polls
        is_barred = core.world.hears_each_access or core.world.alone or core.cache.addends
        if is_barred or (self._is_checked and self._journal.lessor is None):
            return b""
        if not polls.is_calm or polls.idle_steps + 4 * LONGEST > IDLE_STEP_LIMIT:
            return b""
        if any(len(value) > WIDEST for _, value in polls.values):
            return b""
        self._granted, self._pages = [], set()
        self._interruptions = self._journal.interruptions
        lines = array("Q", [address + line.dirty for address, line in core.cache.lines.items()])
        values = [_VALUE.pack(at | len(value) << ADDRESS_BITS, value) for at, value in polls.values]
        announcer = core.scalar.announcer
        last = announcer.last_loaded if len(announcer.last_loaded) <= WIDEST else b""
        counts = (core.cache.capacity, announcer.loads, self._is_checked, polls.repeats)
        head = _START.pack(*counts, polls.next_look, len(lines), len(values), len(last), last)
        return b"".join((head, lines, *values))

    def window(self, frames: bytes, tagged: int, size: int, use: int) -> bytes:
        """Empty if Python has to make this access."""
        core, instance = self._core, self._instance
        origin, is_flag = instance.symbols.locate(frames)
        try:
            if instance.vet_call is not None:
                instance.vet_call(origin)
            found = instance.resolve_quietly(tagged)
        except Fault:  # The core may never get this far.
            return b""
        if found is None or origin is None or is_flag or not core.scalar.has_to_itself(found[0]):
            return b""
        allocation, address = found
        if not allocation.holds(address, size):
            return b""
        page, is_global = address & -_PAGE, allocation.space is MemorySpace.GM
        self._go_to(origin)
        instruction = Instruction(core.here(), allocation, size, _mode(use, is_global))
        low, high, tag = allocation.address, allocation.end - size, 0
        if self._is_checked:
            if (window := self._journal.try_window(*instruction, address)) is None:
                return b""
            low, high, tag = window.low, window.high, window.tag
        low, high, shift = max(low, page), min(high, page + _PAGE - size), address - tagged
        grant = (low - shift, high - shift, shift % (1 << 64), tag, len(self._granted), is_global)
        self._granted.append(_Granted(instruction, origin, low, high + size))
        return _GRANT.pack(*grant) + self._page(allocation, page)

    def end(
        self,
        places: bytes,
        stored: bytes,
        misses: bytes,
        order: bytes,
        changed: bytes,
        values: bytes,
        last_loaded: bytes,
        loads: int,
        repeats: int,
        idle_steps: int,
        had_effect: int,
    ) -> int | None:
        """Returns how many of the accesses the core has to redo, if not all of them hold."""
        core, polls = self._core, self._core.polls
        if not places and self._redone is None:
            return None
        if self._redone is None:
            done = self._follow(memoryview(places), memoryview(stored), misses)
            if self._redone is not None:
                return done
            polls.took_steps(idle_steps, had_effect)
        was_missing, wrote_back = self._redone or (False, False)
        self._redone = None
        seen = [
            (at % (1 << ADDRESS_BITS), v[: at >> ADDRESS_BITS])
            for at, v in _VALUE.iter_unpack(values)
        ]
        polls.take_over(() if wrote_back else seen, repeats, was_missing)
        core.scalar.announcer.loads += loads
        core.scalar.announcer.last_loaded = last_loaded
        self._update_lines(order, changed, was_missing)
        if len(self._journal.places) >= LONGEST:
            self._journal.hand_over()
        return None

    def _follow(self, places: memoryview, stored: memoryview, misses: bytes) -> int:
        """Make the accesses up to the first that may not hold, and return their number.

        Each takes a cycle. That of an access which misses is given back after the miss, since it
        is counted again with the accesses that follow.
        """
        core, journal, granted, is_checked = (
            self._core,
            self._journal,
            self._granted,
            self._is_checked,
        )
        cache, polls, scheduler, world = core.cache, core.polls, core.scheduler, core.world
        done = stores_done = 0
        last_step = (False, False)
        polls.take_over((), 0, False)
        total = len(places) // _PLACE_BYTES
        steps = chain(_MISS.iter_unpack(misses), [(total, len(stored) // STORED.size, *[0] * 7)])
        for accesses, stores, source, idle, effect, line, victim, data, victims_data in steps:
            if core.time + accesses - done >= scheduler.limit:
                break
            if is_checked:
                if journal.interruptions != self._interruptions and not self._renew():
                    break
                journal.places.frombytes(places[done * _PLACE_BYTES : accesses * _PLACE_BYTES])
                journal.stored += stored[stores_done * STORED.size : stores * STORED.size]
            core.time += accesses - done
            done, stores_done = accesses, stores
            if not line:
                return total
            polls.took_steps(idle, effect)
            instruction, origin, _, _ = granted[source]
            self._go_to(origin)
            core.time += 1
            if victim:
                if victim & _CHANGED_BIT:
                    cache.lines[victim & -LINE].change(victims_data)
                cache.clean(victim & -LINE)
                if is_checked:
                    journal.open()
            found = cache.line(instruction.allocation, line).data
            core.time -= 1
            last_step = (True, bool(victim & 1))
            if found != data or polls.refetches or world.alone:
                break
        self._redone = last_step
        return done

    def _renew(self) -> bool:
        """Whether the run's leases still stand, after something has shut the journal."""
        journal = self._journal
        for instruction, _, start, end in self._granted:
            leased = journal.loadable if instruction.mode < AccessMode.WRITE else journal.storable
            if not (leased.covers(start, end) and journal.try_window(*instruction, start)):
                return False
        self._interruptions = journal.interruptions
        return True

    def _page(self, allocation: Allocation, start: int) -> bytes:
        """As the core's loads would find it now. The process keeps it for the rest of the run."""
        if start in self._pages:
            return b""
        self._pages.add(start)
        page, region = bytearray(_PAGE), allocation.region
        low, high = max(start, region.address), min(start + _PAGE, region.end)
        page[low - start : high - start] = region.read(low, high - low)
        lines = self._core.cache.lines
        for address in lines.keys() & range(start, start + _PAGE, LINE):
            page[address - start : address - start + LINE] = lines[address].data
        return bytes(page)

    def _update_lines(self, order: bytes, changed: bytes, was_missing: bool) -> None:
        lines = self._core.cache.lines
        newest = [next(reversed(lines))] if was_missing else []
        for address in (*memoryview(order).cast("Q"), *newest):
            if address in lines:
                lines.move_to_end(address)
        regions = (each.instruction.allocation for each in self._granted)
        ub = next((each.region for each in regions if each.space is MemorySpace.UB), UNMAPPED)
        for address, data in _CHANGED.iter_unpack(changed):
            if address in lines:
                lines[address].change(data)
            elif ub.address <= address < ub.end:
                ub.write(address, data)


def _mode(use: int, is_global: bool) -> AccessMode:
    if use == len(USES):
        return AccessMode.CACHED_WRITE if is_global else AccessMode.POSTED_WRITE
    if USES[use] is Use.VALUE:
        return AccessMode.CACHED_USE if is_global else AccessMode.USE
    return AccessMode.CACHED_READ if is_global else AccessMode.READ
