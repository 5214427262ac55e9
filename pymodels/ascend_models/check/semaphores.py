"""Event bits, which can lose a signal, and counters, which can overflow."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ascend_hdl.formats.ffts import MAX_COUNT

from ..base.agents import Agent
from ..base.compiled import Compiled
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
    """The first two since it was last cleared, and the latest."""
    last_wait: _Wait | None = None


@dataclass(slots=True)
class _Counter:
    name: str
    pending: deque[tuple[Clock, Place]] = field(default_factory=deque)
    credits: int = MAX_COUNT
    waits: deque[_Wait] = field(default_factory=deque)
    """Those that no later set has had to rely on yet."""
    user: tuple[int, bool] | None = None
    """The mode of its latest count, and whether a library made that."""
    last_set: Place | None = None
    last_wait: _Wait | None = None


def _wait(actor: AgentClock, origin: Origin) -> _Wait:
    tick = actor.stamp()
    return _Wait((actor.agent, origin), actor.chain, tick)


def _at(place: Place) -> str:
    agent, origin = place
    return f"{agent} ({origin.named('the call')})"


class Semaphores(Compiled):
    """Passes order through CKE bits and FFTS counters, and checks that no signal can be lost."""

    def __init__(self, report: Report, explain: Explainer) -> None:
        self._explain = explain
        self._report = report
        self._counters: dict[Semaphore, _Counter] = {}
        self._waited_on: dict[Agent | None, set[Semaphore]] = defaultdict(set)
        self._registers: dict[Semaphore, dict[int, _Bit]] = defaultdict(lambda: defaultdict(_Bit))

    def set_bits(self, actor: AgentClock, register: Semaphore, mask: int, origin: Origin) -> None:
        clock, place = actor.release(), (actor.agent, origin)
        for number, bit in self._bits(register, mask):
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
            bit.sets[2:] = [place]

    def wait_bits(
        self, actor: AgentClock, register: Semaphore, mask: int, origin: Origin, clear: bool
    ) -> None:
        bits = list(self._bits(register, mask))
        for _, bit in bits:
            actor.learn(bit.clock)
            actor.note_wait(origin, bit.sets[0] if bit.sets else None)
        if not clear:
            return
        wait = _wait(actor, origin)
        for number, bit in bits:
            if len(bit.sets) > 1:
                first, second = bit.sets[:2]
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
        for _, bit in self._bits(register, mask):
            bit.clock, bit.sets = NOTHING, []

    def reset(self, register: Semaphore, clean: bool) -> None:
        """After a fault, bits that are still set tell nothing new."""
        if clean:
            self._report_standing(register)
        self._registers.pop(register, None)

    def count_up(
        self, counters: Sequence[Semaphore], clock: Clock, mode: int, place: Place
    ) -> None:
        user = (mode, place[1].in_library)
        for counter in map(self._counter, counters):
            if counter.user != user:
                self._check_handover(counter, clock, mode, place)
            counter.user, counter.last_set = user, place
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
            clock, signal = counter.pending.popleft()
            actor.learn(clock)
            actor.note_wait(origin, signal)
        counter.last_wait = _wait(actor, origin)
        counter.waits.append(counter.last_wait)
        agent = actor.agent
        self._waited_on[agent.issuer if agent.overlapping else agent].add(semaphore)

    def kernel_returned(self, core: Agent) -> None:
        """Whichever kernel has this core next starts after these waits, in any stream."""
        for semaphore in self._waited_on.pop(core, ()):
            self._counters[semaphore].last_wait = None

    def report_leftovers(self) -> None:
        for register in sorted(self._registers, key=lambda register: register.pe):
            self._report_standing(register)
        for counter in self._counters.values():
            if counter.pending:
                _, place = counter.pending[-1]
                self._report.add(
                    Kind.LEFTOVER,
                    f"a counter of {counter.name} ends at {len(counter.pending)}: {_at(place)} "
                    "set it more often than its receiver waited\nthe count stays in the core, "
                    "and ends a wait of the next kernel early: wait for it before the kernel ends",
                    place,
                )

    def _check_handover(self, counter: _Counter, clock: Clock, mode: int, place: Place) -> None:
        """An id passes to another mode, or to or from a library, only after its last wait."""
        wait, other = counter.last_wait, counter.last_set
        if other is None or counter.user is None:
            return
        if not counter.pending and (wait is None or clock.knows(wait.chain, wait.tick)):
            return
        is_shared = other[1].in_library != place[1].in_library
        self._report.add(
            Kind.LOST_SIGNAL,
            f"{_at(other)} and {_at(place)} both count on {counter.name}, in modes "
            f"{counter.user[0]} and {mode}, so each can end the wait that is meant for the other\n"
            + ("the library takes that id: use one below 11" if is_shared else "use two ids"),
            other,
            place,
        )
        # The races that follow are the same fault.
        counter.pending = deque((each.joined(clock), by) for each, by in counter.pending)
        if wait is not None:
            self._explain.early_wait(clock, wait.chain, wait.tick, place[1], other[1])

    def _counter(self, semaphore: Semaphore) -> _Counter:
        if semaphore not in self._counters:
            self._counters[semaphore] = _Counter(semaphore.name)
        return self._counters[semaphore]

    def _bits(self, register: Semaphore, mask: int) -> Iterator[tuple[int, _Bit]]:
        bits = self._registers[register]
        while mask:
            number = (mask & -mask).bit_length() - 1
            mask &= mask - 1
            yield number, bits[number]

    def _report_standing(self, register: Semaphore) -> None:
        masks: dict[Place, int] = defaultdict(int)
        for number, bit in self._registers[register].items():
            if bit.sets:
                masks[bit.sets[-1]] |= 1 << number
        for (agent, origin), mask in masks.items():
            self._report.add(
                Kind.LEFTOVER,
                f"{agent}: {origin.named('')} set bits {mask:#06x} of {register.name} on PE "
                f"{register.pe}, and no wait took them\n"
                "they stay set, and end a wait of the next kernel early",
                (agent, origin),
            )
