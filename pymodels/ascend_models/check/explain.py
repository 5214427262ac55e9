"""Findings about memory, in the author's terms: both accesses, and the step that is missing."""

from collections import deque
from collections.abc import Callable
from functools import partial
from itertools import permutations
from typing import NamedTuple

from ..base.agents import Agent, reader_of
from ..base.findings import Kind, Severity
from ..base.memory import UNIT, Allocation
from ..base.origin import Origin, call_path
from ..base.report import Doubts, Place, Report
from .advice import both, call, cure, does, early_signal, missing_step, next_step, rounded_up
from .clocks import Clock
from .losses import Losses
from .posted import Landing
from .shadow import Access, Cause, Role, Write
from .waits import Waits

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

    def __init__(self, report: Report, waits: Waits) -> None:
        self._report = report
        self._waits = waits
        self.losses = Losses(report)
        self.freed: dict[Allocation, Place] = {}
        """Who gave each allocation back, and where."""
        self._races: set[frozenset[object]] = set()
        self._reported: dict[frozenset[object], tuple[Access, Access]] = {}
        """The first instance of each data race in the report."""
        self._early_waits: deque[_EarlyWait] = deque(maxlen=_EARLY_WAITS_KEPT)
        self._lost_events: set[tuple[Agent | None, frozenset[str]]] = set()
        """Each core, with two of its pipes, that has lost an event between those."""

    def early_wait(self, signal: Clock, chain: int, tick: int, *origins: Origin) -> None:
        """A lost signal was reported. The races that it would have prevented are the same fault."""
        if _waive_lost_signals(origins):
            return
        wait = _EarlyWait(signal, chain, tick)
        self._early_waits.append(wait)
        for lines, (first, second) in list(self._reported.items()):
            if wait.explains(first, second):
                del self._reported[lines]
                self._report.withdraw(Kind.DATA_RACE, first.origin, second.origin)

    def lost_event(self, core: Agent, pipes: tuple[str, ...], *origins: Origin) -> None:
        """From here on each wait is met by the wrong set, and the two pipes race through that."""
        if not _waive_lost_signals(origins):
            self._lost_events.add((core, frozenset(pipes)))

    def race(self, earlier: Access, later: Access, may_be_a_wait: bool = True) -> None:
        site = self._waits.suspect(earlier, later) if may_be_a_wait else None
        if site is not None and site.waits:
            return
        self._races.add(lines := _lines(earlier, later))
        if site is not None:
            site.withdrawals[lines] = partial(self._races.discard, lines)
        if rule := later.allocation.rule:
            self._add(
                Kind.MISUSE,
                earlier,
                later,
                lambda: (
                    f"{earlier.actor.agent} ({call(earlier)}) and {later.actor.agent} "
                    f"({call(later)}) use {later.allocation.name}, with no order between the two"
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
                    f"{free.actor.agent} frees {free.allocation.name} ({call(free)}), while "
                    f"{does(other)} with no order between the two\n"
                    f"{missing_step(earlier, later)}"
                ),
            )
            return
        if self._strayed(earlier, later) or self._strayed(later, earlier):
            return
        if isinstance(earlier, Write) and isinstance(later, Write) and self._erases(earlier, later):
            return
        if self._lost_events and _pipes_of(earlier, later) in self._lost_events:
            return
        if lines not in self._reported:
            if any(wait.explains(earlier, later) for wait in reversed(self._early_waits)):
                return
            self._reported[lines] = (earlier, later)
        self._report.add(
            Kind.DATA_RACE,
            lambda: (
                f"{both(earlier, later)}, with no order between the two\n{cure(earlier, later)}"
            ),
            (earlier.actor.agent, earlier.origin),
            (later.actor.agent, later.origin),
            causes=lambda: early_signal(earlier, later),
            doubts=site,
        )

    def _erases(self, *writes: Write) -> bool:
        """Report a race on a hand-made flag as what it is, if one of the two is its reset."""
        for reset, signal in permutations(writes):
            pollers, size = self._waits.pollers_of(reset), min(reset.size, 4)
            is_waiters = str(reader_of(reset.actor.agent)) in pollers
            is_zero = reset.bytes_at(reset.address, reset.address + size) == bytes(size)
            is_foreign = str(reader_of(signal.actor.agent)) not in pollers
            if pollers and reset.role is Role.WRITE and (is_zero or (is_waiters and is_foreign)):
                self.erased_signal(
                    reset, signal, signal.value is None and signal.role is Role.ATOMIC
                )
                return True
        return False

    def erased_signal(self, reset: Write, signal: Write, is_add: bool) -> None:
        self._races.add(_lines(reset, signal))
        instead = "subtract what the wait used" if is_add else "signal a rising value"
        self._add(
            Kind.LOST_SIGNAL,
            reset,
            signal,
            lambda: (
                f"{does(reset)}, which can erase the {'add' if is_add else 'signal'} of "
                f"{signal.actor.agent} ({call(signal)}): the two have no order\n"
                f"in place of a reset, {instead}; or have the sender wait until the reset is done"
            ),
        )

    def not_fenced(self, state: Landing, posted: Write, later: Access) -> None:
        if _lines(posted, later) in self._races:
            return
        what = "write-back of the store" if posted.cached else "store"
        is_disputed = state is Landing.DISPUTED
        dispute = (
            ". The sources disagree: hicann/shmem takes two write-backs to land in order, but "
            "Ascend C's manual promises order only across a DataSyncBarrier"
        )
        self._report.add(
            Kind.STALE_READ if later.role is Role.READ else Kind.LOST_WRITE,
            lambda: (
                f"{does(later)}, but the {what} by {posted.actor.agent} ({call(posted)}) may not "
                f"have landed\nno dsb(DSB_DDR) between {'its dcci' if posted.cached else 'it'} and "
                f"{next_step(posted, later)}{dispute if is_disputed else ''}"
            ),
            (posted.actor.agent, posted.origin),
            (later.actor.agent, later.origin),
            severity=Severity.WARNING if is_disputed else None,
            doubts=self._waits.suspect(posted, later),
        )

    def erased(self, victim: Write, write: Write, read: Access, start: int, end: int) -> None:
        """``read`` came for what ``victim`` wrote, and finds a library's bytes, or padding."""
        if write.erased is not None and write.erased.cause is Cause.PADDING:
            how, advice = "padded its last 32 B unit", "give that data a unit of its own"
        else:
            how = "staged its transfer"
            advice = "keep your tiles clear of that area, or give the library another"
        area = write.allocation.describe(write.address, write.size)
        self._report.add(
            Kind.LOST_WRITE,
            lambda: (
                f"{does(read)}, but {end - start} B of what {call(victim)} put there are gone: "
                f"{call(write)} has {how} in {area}\n{advice}"
            ),
            *((each.actor.agent, each.origin) for each in (victim, write, read)),
        )

    def used_after_free(self, free: Access, use: Access) -> None:
        self._add(
            Kind.ACCESS_FAULT,
            use,
            free,
            lambda: f"{does(use)}, which was freed at {free.origin.place}",
        )

    def not_written_back(self, store: Access, read: Access) -> None:
        self._unless_raced(
            Kind.STALE_READ,
            store,
            read,
            lambda: (
                f"{does(read)}, but what {store.actor.agent} stored there "
                f"({call(store)}) may still be in its scalar cache\n"
                f"no dcci of that line between the store and {next_step(store, read)}; "
                "follow it with dsb(DSB_DDR)"
            ),
        )

    def cached_too_early(self, write: Access, read: Access) -> None:
        self._unless_raced(
            Kind.STALE_READ,
            write,
            read,
            lambda: (
                f"{does(read)} from a cache line that may predate the write by "
                f"{write.actor.agent} ({call(write)})\n"
                f"no dcci of that line after the wait or barrier, and before {call(read)}"
            ),
        )

    def lost_write(self, store: Access, victim: Write) -> None:
        """``store`` dirtied a line whose write-back can erase ``victim``."""
        if (lines := _lines(store, victim)) in self._races:
            return
        self._report.add(
            Kind.LOST_WRITE,
            lambda: (
                f"{does(victim)}, and {store.actor.agent} can erase them when it writes "
                f"back the 64 B line that it dirtied ({call(store)})\n"
                "give each writer a line of its own, or order them with a dcci before the "
                "later store and after the earlier one"
            ),
            *((each.actor.agent, each.origin) for each in (store, victim)),
            key=self.losses.note(store, victim, lines),
        )

    def uninitialised(self, access: Access) -> None:
        self._report.add(
            Kind.UNINITIALISED_READ,
            lambda: (
                f"{access.actor.agent} uses "
                f"{access.allocation.describe(access.address, access.size)} ({call(access)}), "
                "but nobody has written that value"
            ),
            (access.actor.agent, access.origin),
        )

    def stray(self, place: Place, allocation: Allocation, address: int, size: int) -> None:
        """An access leaves its allocation, or comes after the free."""
        (agent, origin), freed = place, self.freed.get(allocation)
        text = allocation.describe_stray(address, size, origin, freed[1] if freed else None)
        if not freed and allocation.size and (excess := address + size - allocation.end) > 0:
            advice = rounded_up(origin) if excess < min(UNIT, size) else None
            text += f"\n{advice or 'make it larger, or check the offset and the length'}"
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
            self._add(kind, first, second, message, self._waits.suspect(first, second))

    def _add(
        self,
        kind: Kind,
        first: Access,
        second: Access,
        message: Callable[[], str],
        doubts: Doubts | None = None,
    ) -> None:
        places = ((access.actor.agent, access.origin) for access in (first, second))
        self._report.add(kind, message, *places, doubts=doubts)


def _waive_lost_signals(origins: tuple[Origin, ...]) -> bool:
    return any(kind is Kind.LOST_SIGNAL for origin in origins for kind, _ in origin.waivers)


def _pipes_of(*accesses: Access) -> tuple[Agent | None, frozenset[str]]:
    """The one core that makes these, if there is one, and the names of its pipes that do."""
    agents = [access.actor.agent for access in accesses]
    cores = {agent.issuer if agent.overlapping else agent for agent in agents}
    names = frozenset(agent.settled_by if agent.overlapping else "PIPE_S" for agent in agents)
    return cores.pop() if len(cores) == 1 else None, names


def _lines(first: Access, second: Access) -> frozenset[object]:
    return frozenset((call_path(first.origin), call_path(second.origin)))
