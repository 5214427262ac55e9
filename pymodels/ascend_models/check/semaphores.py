"""Event bits, which can lose a signal, and counters, which can overflow."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ascend_hdl.formats.ffts import MAX_COUNT

from ..base.findings import Kind
from ..base.origin import Origin, call_path
from ..base.report import Place, Report
from ..events import Semaphore
from .clocks import NOTHING, AgentClock, Clock
from .explain import Explainer

__all__ = ["Semaphores"]


class _Wait(NamedTuple):
    place: Place
    chain: int
    tick: int


@dataclass(slots=True)
class _Bit:
    clock: Clock = NOTHING
    sets: list[Place] = field(default_factory=list)
    """The first two since it was last cleared."""
    last_wait: _Wait | None = None


@dataclass(slots=True)
class _Counter:
    name: str
    pending: deque[tuple[Clock, Place]] = field(default_factory=deque)
    credits: int = MAX_COUNT
    waits: deque[_Wait] = field(default_factory=deque)
    """Those that no later set has had to rely on yet."""


def _wait(actor: AgentClock, origin: Origin) -> _Wait:
    tick = actor.stamp()
    return _Wait((actor.agent, origin), actor.chain, tick)


def _at(place: Place) -> str:
    agent, origin = place
    return f"{agent} ({origin.named('the call')})"


class Semaphores:
    def __init__(self, report: Report, explain: Explainer) -> None:
        self._explain = explain
        self._report = report
        self._counters: list[_Counter] = []

    def set_bits(self, actor: AgentClock, register: Semaphore, mask: int, origin: Origin) -> None:
        clock, place = actor.release(), (actor.agent, origin)
        for number, bit in _bits(register, mask):
            wait = bit.last_wait
            if wait is not None and not bit.sets and not clock.knows(wait.chain, wait.tick):
                self._report.add(
                    Kind.LOST_SIGNAL,
                    f"{_at(place)} sets bit {number} of {register.name} on PE {register.pe}, and "
                    f"nothing keeps that behind the wait of {_at(wait.place)}, which was for an "
                    "earlier set\nthe two sets can merge, or this one can end that wait: give each "
                    "its own bit, or acknowledge the first",
                    place,
                    wait.place,
                )
                self._explain.early_wait(clock, wait.chain, wait.tick, origin, wait.place[1])
            bit.clock = bit.clock.joined(clock)
            if len(bit.sets) < 2:
                bit.sets.append(place)

    def wait_bits(
        self, actor: AgentClock, register: Semaphore, mask: int, origin: Origin, clear: bool
    ) -> None:
        bits = list(_bits(register, mask))
        for _, bit in bits:
            actor.learn(bit.clock)
        if not clear:
            return
        wait = _wait(actor, origin)
        for number, bit in bits:
            if len(bit.sets) > 1:
                first, second = bit.sets
                self._report.add(
                    Kind.LOST_SIGNAL,
                    f"bit {number} of {register.name} on PE {register.pe} is set by {_at(first)} "
                    f"and again by {_at(second)}, before the one wait of {_at(wait.place)}\n"
                    "a bit does not count: give each set its own bit, or wait in between",
                    second,
                    wait.place,
                    first,
                    key=frozenset(map(call_path, (second[1], origin))),
                )
            bit.clock, bit.sets, bit.last_wait = NOTHING, [], wait

    def clear_bits(self, register: Semaphore, mask: int) -> None:
        for _, bit in _bits(register, mask):
            bit.clock, bit.sets = NOTHING, []

    def count_up(self, counters: Sequence[Semaphore], clock: Clock, place: Place) -> None:
        for counter in map(self._counter, counters):
            counter.pending.append((clock, place))
            if counter.credits:
                counter.credits -= 1
                continue
            wait = counter.waits.popleft() if counter.waits else None
            if wait is None or not clock.knows(wait.chain, wait.tick):
                self._report.add(
                    Kind.FLAG_OVERFLOW,
                    f"{_at(place)} can set {counter.name} {MAX_COUNT + 1} times before its "
                    f"receiver waits once, and the counter holds {MAX_COUNT}\n"
                    "have the receiver send a credit back on another flag, and wait for it",
                    place,
                )

    def count_down(self, actor: AgentClock, semaphore: Semaphore, origin: Origin) -> None:
        counter = self._counter(semaphore)
        if counter.pending:
            actor.learn(counter.pending.popleft()[0])
        counter.waits.append(_wait(actor, origin))

    def report_leftovers(self) -> None:
        for counter in self._counters:
            if counter.pending:
                _, place = counter.pending[-1]
                self._report.add(
                    Kind.LEFTOVER,
                    f"a counter of {counter.name} ends at {len(counter.pending)}: {_at(place)} "
                    "set it more often than its receiver waited\nthe count stays in the core, "
                    "and ends a wait of the next kernel early: wait for it before the kernel ends",
                    place,
                )

    def _counter(self, semaphore: Semaphore) -> _Counter:
        if semaphore.state is None:
            semaphore.state = _Counter(semaphore.name)
            self._counters.append(semaphore.state)
        counter: _Counter = semaphore.state
        return counter


def _bits(register: Semaphore, mask: int) -> Iterator[tuple[int, _Bit]]:
    if register.state is None:
        register.state = {}
    while mask:
        number = (mask & -mask).bit_length() - 1
        mask &= mask - 1
        if number not in register.state:
            register.state[number] = _Bit()
        yield number, register.state[number]
