"""Findings about memory, in the author's terms: both accesses, and the step that is missing."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from ..base.findings import Kind
from ..base.memory import Allocation, MemorySpace
from ..base.origin import Origin, call_path
from ..base.report import Place, Report
from ..base.vocabulary import flag_advice, spell
from .clocks import AgentClock, Clock
from .shadow import Access, Role

__all__ = ["Explainer"]


_EARLY_WAITS_KEPT = 256


class _EarlyWait(NamedTuple):
    """A wait, at ``tick`` of ``chain``, that can end before its own ``signal``."""

    signal: Clock
    chain: int
    tick: int

    def explains(self, first: Access, second: Access) -> bool:
        return self._would_order(first, second) or self._would_order(second, first)

    def _would_order(self, before: Access, after: Access) -> bool:
        return self.signal.knows(before.chain, before.tick) and (
            after.clock.knows(self.chain, self.tick)
            or (after.chain == self.chain and after.tick >= self.tick)
        )


class Explainer:
    """Turns pairs of accesses into findings, and leaves out those that follow from another."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self.freed: dict[Allocation, Place] = {}
        """Who gave each allocation back, and where."""
        self._races: set[frozenset[object]] = set()
        self._reported: dict[frozenset[object], tuple[Access, Access]] = {}
        """The first instance of each data race in the report."""
        self._early_waits: deque[_EarlyWait] = deque(maxlen=_EARLY_WAITS_KEPT)

    def early_wait(self, signal: Clock, chain: int, tick: int, *origins: Origin) -> None:
        """A lost signal was reported. The races that it would have prevented are the same fault."""
        if any(kind is Kind.LOST_SIGNAL for origin in origins for kind, _ in origin.waivers):
            return
        wait = _EarlyWait(signal, chain, tick)
        self._early_waits.append(wait)
        for lines, (first, second) in list(self._reported.items()):
            if wait.explains(first, second):
                del self._reported[lines]
                self._report.withdraw(Kind.DATA_RACE, first.origin, second.origin)

    def race(self, earlier: Access, later: Access) -> None:
        self._races.add(lines := _lines(earlier, later))
        if rule := later.allocation.rule:
            self._add(
                Kind.MISUSE,
                earlier,
                later,
                lambda: (
                    f"{earlier.actor.agent} ({_call(earlier)}) and {later.actor.agent} "
                    f"({_call(later)}) use {later.allocation.name}, with no order between the two"
                    f"\n{rule}"
                ),
            )
            return
        if earlier.role is Role.FREE or later.role is Role.FREE:
            free, other = (earlier, later) if earlier.role is Role.FREE else (later, earlier)
            self._add(
                Kind.ACCESS_FAULT,
                free,
                other,
                lambda: (
                    f"{free.actor.agent} frees {free.allocation.name} ({_call(free)}), while "
                    f"{_does(other, free)} with no order between the two\n"
                    f"{_missing_step(earlier, later)}"
                ),
            )
            return
        if self._strayed(earlier, later) or self._strayed(later, earlier):
            return
        if lines not in self._reported:
            if any(wait.explains(earlier, later) for wait in reversed(self._early_waits)):
                return
            self._reported[lines] = (earlier, later)
        self._add(
            Kind.DATA_RACE,
            earlier,
            later,
            lambda: (
                f"{_does(earlier, later)}, and {later.actor.agent} {_verb(later)} them "
                f"({_call(later)}), with no order between the two\n{_missing_step(earlier, later)}"
            ),
        )

    def used_after_free(self, free: Access, use: Access) -> None:
        self._add(
            Kind.ACCESS_FAULT,
            use,
            free,
            lambda: f"{_does(use, free)}, which was freed at {free.origin.place}",
        )

    def not_written_back(self, store: Access, read: Access) -> None:
        self._unless_raced(
            Kind.STALE_READ,
            store,
            read,
            lambda: (
                f"{_does(read, store)}, but what {store.actor.agent} stored there "
                f"({_call(store)}) may still be in its scalar cache\n"
                f"no dcci of that line between the store and {_next_step(store, read)}"
            ),
        )

    def cached_too_early(self, write: Access, read: Access) -> None:
        self._unless_raced(
            Kind.STALE_READ,
            write,
            read,
            lambda: (
                f"{_does(read, write)} from a cache line that may predate the write by "
                f"{write.actor.agent} ({_call(write)})\n"
                f"no dcci of that line after the wait or barrier, and before {_call(read)}"
            ),
        )

    def lost_write(self, store: Access, victim: Access) -> None:
        """``store`` dirtied a line whose write-back can erase ``victim``."""
        self._unless_raced(
            Kind.LOST_WRITE,
            store,
            victim,
            lambda: (
                f"{_does(victim, victim)}, and {store.actor.agent} can erase them when it writes "
                f"back the 64 B line that it dirtied ({_call(store)})\n"
                "give each writer a line of its own, or order them with a dcci before the "
                "later store and after the earlier one"
            ),
        )

    def uninitialised(self, access: Access) -> None:
        self._report.add(
            Kind.UNINITIALISED_READ,
            lambda: (
                f"{access.actor.agent} uses "
                f"{access.allocation.describe(access.address, access.size)} ({_call(access)}), "
                "but nobody has written that value"
            ),
            (access.actor.agent, access.origin),
        )

    def stray(self, place: Place, allocation: Allocation, address: int, size: int) -> None:
        """An access leaves its allocation, or comes after the free."""
        (agent, origin), freed = place, self.freed.get(allocation)
        text = allocation.describe_stray(address, size, origin, freed[1] if freed else None)
        self._report.add(Kind.ACCESS_FAULT, f"{agent}: {text}", *filter(None, (place, freed)))

    def _strayed(self, access: Access, other: Access) -> bool:
        """Report an access that meets the other only by an overrun, or through freed memory."""
        own, address, size = access.allocation, access.address, access.size
        is_inside = own.address <= address <= own.end - size
        if own is other.allocation or (is_inside and own not in self.freed):
            return False
        self.stray((access.actor.agent, access.origin), own, address, size)
        return True

    def _unless_raced(
        self, kind: Kind, first: Access, second: Access, message: Callable[[], str]
    ) -> None:
        if _lines(first, second) not in self._races:
            self._add(kind, first, second, message)

    def _add(self, kind: Kind, first: Access, second: Access, message: Callable[[], str]) -> None:
        places = ((access.actor.agent, access.origin) for access in (first, second))
        self._report.add(kind, message, *places)


def _lines(first: Access, second: Access) -> frozenset[object]:
    return frozenset((call_path(first.origin), call_path(second.origin)))


def _verb(access: Access) -> str:
    return "reads" if access.role is Role.READ else "writes"


def _call(access: Access) -> str:
    return access.origin.named("the load" if access.role is Role.READ else "the store")


def _does(access: Access, other: Access) -> str:
    """The access, and the bytes that it shares with the other."""
    start = max(access.address, other.address)
    end = min(access.address + access.size, other.address + other.size)
    where = access.allocation.describe(start, end - start)
    return f"{access.actor.agent} {_verb(access)} {where} ({_call(access)})"


def _next_sync(actor: AgentClock, tick: int, other: Access) -> str | None:
    """The first release of ``actor`` after ``tick``, if ``other`` comes after such a release."""
    if other.clock.knows(actor.chain, tick + 1):
        for at, origin in actor.syncs or ():
            if at > tick:
                return origin.named("the flag")
    return None


def _next_step(store: Access, read: Access) -> str:
    return _next_sync(store.actor, store.tick, read) or _call(read)


def _missing_step(earlier: Access, later: Access) -> str:
    step = _unsettled(earlier, later) or _unsettled(later, earlier)
    if step is not None:
        return step
    advice = "put a barrier, or a signal and a wait, between them"
    is_word = max(earlier.size, later.size) <= 8 and earlier.allocation.space is MemorySpace.GM
    read, write = (earlier, later) if earlier.role is Role.READ else (later, earlier)
    if is_word and read.role is Role.READ and read.origin.pc is None:
        return f"{advice}; or, if the word is a flag, {flag_advice(read.origin, write.origin)}"
    return advice


def _unsettled(first: Access, second: Access) -> str | None:
    """The wait that is missing, if the program starts ``first`` before ``second``."""
    agent, other = first.actor.agent, second.actor.agent
    if first.chain == first.actor.side and other.issuer is agent and not agent.overlapping:
        if second.issued:
            step = f"set_flag and wait_flag(PIPE_S, {other.settled_by})"
            return f"no {step} between {_call(first)} and {_call(second)}"
        return None
    issued, what = first.issued, _call(first)
    actor = first.actor.issuer
    while actor is not None:
        issuer = actor.agent
        step = "pipe_barrier(PIPE_ALL)" if agent.overlapping else agent.settled_by
        until = None
        if other is issuer:
            if second.chain == actor.side or second.tick > issued:
                until = _call(second)
                if agent.overlapping:
                    step = f"set_flag and wait_flag({agent.settled_by}, PIPE_S)"
        elif other.issuer is issuer:
            if second.issued > issued:
                until = _call(second)
                if agent.overlapping and first.origin.in_library:
                    # The call spans two pipes, so ordering one of them is no cure.
                    step = f"{spell('shmem.quiet', first.origin)}()"
                elif agent.overlapping and other is agent:
                    step = f"pipe_barrier({agent.settled_by})"
                elif agent.overlapping and other.overlapping:
                    step = f"set_flag and wait_flag({agent.settled_by}, {other.settled_by})"
        elif second.clock.knows(actor.chain, issued + 1):
            until = _next_sync(actor, issued, second) or _call(second)
        if until is not None and step:
            return f"no {step} between {what} and {until}"
        agent, issued, what = issuer, actor.issued, f"the launch that runs {_call(first)}"
        actor = actor.issuer
    return None
