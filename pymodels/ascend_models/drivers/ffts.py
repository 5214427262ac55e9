"""Drives the RTL's FFTS unit, which counts the flags between cores."""

import itertools
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from ascend_hdl.formats import ffts
from ascend_hdl.formats.ffts import COMMAND, Answer, Mode, Op

from ..base.agents import Agent
from ..base.origin import Origin
from ..engine.world import Pe
from ..events import Semaphore, SyncPoint
from .driver import Driver

__all__ = ["Caller", "FftsDriver", "Reply", "flag_name"]

# A barrier gives records for each core, and these are slow to work out for every one.
_SET, _FIRE, _INTRA_BLOCK = ffts.Event.SET, ffts.Event.FIRE, Mode.INTRA_BLOCK
_cores_in = lru_cache(maxsize=1024)(ffts.cores_in)


def flag_name(intra_block: bool, flag: int) -> str:
    return f"{'intra-block flag' if intra_block else 'flag'} {flag}"


class Reply(NamedTuple):
    """The end of a wait or of a launch, or a refusal."""

    answer: Answer
    tag: int
    core: int
    pipe: int
    intra_block: int
    flag: int


class _Trace(NamedTuple):
    event: ffts.Event
    tag: int
    core: int
    mode: Mode
    flag: int
    senders: int
    receivers: int


class _Leftover(NamedTuple):
    core: int
    unmatched: tuple[int, ...]


class Caller(NamedTuple):
    """Who makes a set or a wait."""

    agent: Agent
    origin: Origin
    core: int
    """The physical core's number."""
    pipe: int
    on_refusal: Callable[[Agent, Origin, Reply], None]


class FftsDriver(Driver):
    """Tells the unit of launches, sends it sets and waits, and turns its trace into events."""

    def __init__(self, pe: Pe) -> None:
        super().__init__(pe)
        self._launch_numbers = deque(range(self.world.chip.config.ffts.cores))
        self._tags = itertools.cycle(range(1, 1 << 16))
        self._callers: dict[int, Caller] = {}
        self._waits: dict[tuple[int, int], Callable[[], None]] = {}
        self._sent: dict[int, SyncPoint] = {}
        self._unmatched: dict[tuple[int, int, int], deque[tuple[Caller, SyncPoint]]] = defaultdict(
            deque
        )
        """By core, mode and flag: the sets that wait for those of the mode's other cores."""
        self._counters: dict[tuple[int, bool, int], Semaphore] = {}
        self._listen(ffts.REPLY, Reply, self._on_reply)
        if self.world.observed:
            self._listen(ffts.LEFTOVER, _Leftover, self._on_leftover)
            self._listen(ffts.TRACE, _Trace, self._on_trace)

    def open_launch(self, blocks: int, cubes: int, vectors: int, enabled: bool) -> int:
        """Returns the launch's number in the unit."""
        number = self._launch_numbers.popleft()
        shape = {"blocks": blocks, "cubes": cubes, "vectors": vectors}
        self._send(COMMAND, op=Op.LAUNCH, launch=number, enabled=enabled, **shape)
        return number

    def start_block(self, launch: int, cube: int | None, vectors: Sequence[int]) -> None:
        cores = {f"vector{subblock}": number for subblock, number in enumerate(vectors)}
        self._send(COMMAND, op=Op.START, launch=launch, cube=cube or 0, **cores)

    def finish_launch(self, launch: int) -> None:
        self._send(COMMAND, op=Op.FINISH, launch=launch)
        self._launch_numbers.append(launch)  # Commands are carried out in order.

    def set_base(self, core: int, address: int) -> None:
        self._send(COMMAND, op=Op.SET_BASE, core=core, address=address)

    def set(self, caller: Caller, point: SyncPoint, intra_block: bool, argument: int) -> None:
        """``argument`` is a message, or an intra-block flag. Its waiters acquire ``point``."""
        if intra_block:
            tag = self._ask(caller, Op.SET_INTRA_BLOCK, flag=argument)
        else:
            tag = self._ask(caller, Op.SET, message=argument)
        if self.world.observed:
            self._sent[tag] = point

    def wait(
        self, caller: Caller, intra_block: bool, flag: int, released: Callable[[], None]
    ) -> None:
        """Call back once the unit has taken 1 from the core's counter."""
        self._waits[caller.core, caller.pipe] = released
        self._ask(caller, Op.WAIT_INTRA_BLOCK if intra_block else Op.WAIT, flag=flag)

    def counter(self, core: int, intra_block: bool, flag: int) -> Semaphore:
        key = (core, intra_block, flag)
        if key not in self._counters:
            self._counters[key] = Semaphore(self.pe.number, flag_name(intra_block, flag))
        return self._counters[key]

    def _ask(self, caller: Caller, op: Op, **fields: int) -> int:
        tag = next(self._tags)
        self._send(COMMAND, op=op, tag=tag, core=caller.core, pipe=caller.pipe, **fields)
        self._callers[tag] = caller
        return tag

    def _on_reply(self, reply: Reply) -> None:
        if reply.answer is Answer.RELEASED:
            released = self._waits.pop((reply.core, reply.pipe))
            self.world.scheduler.after(self.world.timing.ffts_latency, released)
        elif reply.answer is Answer.BAD_COMMAND:
            raise RuntimeError(f"FFTS refused a command of the core model: {reply}")
        elif reply.answer is not Answer.FINISHED:
            caller = self._callers[reply.tag]
            caller.on_refusal(caller.agent, caller.origin, reply)

    def _on_trace(self, record: _Trace) -> None:
        event, tag, sender, mode, flag, senders, receivers = record
        intra_block = mode is _INTRA_BLOCK
        queue = 0 if intra_block else flag
        if event is _SET:
            self._unmatched[sender, mode, queue].append((self._callers[tag], self._sent.pop(tag)))
        elif event is _FIRE:
            sets = [self._unmatched[core, mode, queue].popleft()[1] for core in _cores_in(senders)]
            counters = [self.counter(core, intra_block, flag) for core in _cores_in(receivers)]
            caller = self._callers[tag]
            self.events.count_up(caller.agent, counters, sets, mode, caller.origin)

    def _on_leftover(self, record: _Leftover) -> None:
        for mode, counts in enumerate(record.unmatched):
            for flag, count in ffts.counts_in(counts):
                for _ in range(count):
                    caller, _ = self._unmatched[record.core, mode, flag].popleft()
                    self.events.set_dropped(caller.agent, flag, mode, caller.origin)
