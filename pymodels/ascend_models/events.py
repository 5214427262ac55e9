"""The stream of events that the checker, and any other observer, sees.

The models report what hosts, cores and pipes do. The library of a unit turns that unit's trace
records into the same events. An operation that runs by itself, such as a WQE, is an ``Agent``::

    events.issue(core.agent, posted, origin)      # at the doorbell; ``posted`` is a SyncPoint
    wqe = Agent(pe, "udma", AgentKind.WQE, family=queue, issuer=core.agent)
    events.acquire(wqe, posted)                   # when the unit starts it
    events.copy(wqe, target, dst, source, src, size, origin)
    events.flag_write(wqe, signals, address, data, origin)
    events.release(wqe, completed)
    events.end(wqe)
    events.acquire(core.agent, completed)         # in the quiet that reads its CQE

An event's arguments are values: nothing in them changes later, and no observer writes to them. So
the stream can be stored, and checked after the run.

The checker may start a trial (``base/trial.py``) from a read that gives its bytes. In the trial's
fork, that event raises ``Instead``, and its sender gives the reader those bytes.

An access lasts until its agent's next release, so report it at the start. A flag write must be
reported before it lands, and a release before the acquire that it orders. Early does no harm.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from typing import NamedTuple

import numpy as np

from .base.agents import Agent
from .base.memory import Allocation
from .base.origin import Origin
from .base.trial import MOST_POLLED_BYTES, Instead, Seen

__all__ = [
    "UNKNOWN_INPUTS",
    "AccessMode",
    "Broadcast",
    "Computed",
    "Extent",
    "Inputs",
    "Observer",
    "Pattern",
    "Register",
    "Semaphore",
    "Span",
    "SyncPoint",
    "Update",
    "announce_fetch",
    "content",
    "digest",
    "filling",
]

_KEPT_BYTES = 512


class SyncPoint:
    """Carries order: whoever acquires it comes after all that was released into it so far."""

    __slots__ = ("__weakref__",)


@dataclass(frozen=True, eq=False, slots=True)
class Semaphore:
    """Event bits, such as a CKE or a pipe event, or a counter, such as an FFTS flag."""

    pe: int
    name: str
    pipes: tuple[str, ...] = ()
    """The two that a pipe event joins, such as ``PIPE_MTE2``."""


class Extent(NamedTuple):
    """Some bytes of an allocation."""

    allocation: Allocation
    address: int
    size: int


@dataclass(eq=False, slots=True)
class Span:
    """A slice of a list of loads' numbers. The list only grows."""

    numbers: Sequence[int]
    start: int
    stop: int


@dataclass(eq=False, slots=True)
class Inputs:
    """The loads that a value depends on, each by its number among its core's ``value_loaded``."""

    parts: tuple[Inputs | Span | int, ...]
    is_choice: bool = False
    """Whether it depends on only some of them."""


UNKNOWN_INPUTS = Inputs(())


class Computed(NamedTuple):
    """The ``value`` of a scalar store that depends on what its core has loaded."""

    data: bytes
    inputs: Inputs | int
    is_copy: bool
    """Whether ``inputs`` is one load, which found these very bytes."""


@dataclass(frozen=True, eq=False, slots=True)
class Register:
    """A CCU's XN or GSA register. A new one holds a value that nobody wrote."""

    pe: int
    name: str


class Pattern(NamedTuple):
    """The ``value`` of a long write that repeats these 8 bytes."""

    unit: bytes


class AccessMode(IntEnum):
    """What an access does with its bytes. The reads come before ``WRITE``."""

    READ = auto()
    """The bytes are only moved, so they need not have been written."""
    USE = auto()
    """Their value matters."""
    CACHED_READ = auto()
    """A ``READ`` through the scalar cache, within one line."""
    CACHED_USE = auto()
    """A ``USE`` through the scalar cache, within one line."""
    WRITE = auto()
    CACHED_WRITE = auto()
    """A store through the scalar cache, within one line."""
    POSTED_WRITE = auto()
    """A scalar store to UB, which ``issue`` does not pass on."""
    PAD = auto()
    """The filler with which a copy into a core completes its last 32 B unit."""
    REDUCE = auto()
    """An atomic update of data. It does not race with another, and orders nothing."""


class Update(Enum):
    """How a flag write changes its word."""

    SET = auto()
    CACHED_SET = auto()
    """A store through the scalar cache."""
    ADD = auto()
    """An integer add. One of more than 8 bytes adds to each word of 4."""
    SWAP = auto()
    """A compare-and-swap that sets out while memory holds the value that it expects."""
    TRY = auto()
    """A compare-and-swap that sets out while memory holds another."""
    OTHER = auto()
    """Any other atomic. Only the length of its data counts."""


class Observer:
    """Receives a run's events, in an order that agrees with happens-before. Each does nothing."""

    shows_time = False
    """Set it to get ``reached``, ``spent`` and ``used``."""
    hears_each_access = True
    """Clear it if a core's scalar accesses may pass it by, as they do in a ``Journal``."""

    def release(self, agent: Agent, point: SyncPoint, origin: Origin | None = None) -> None:
        """All that ``agent`` did or knows goes into ``point``. Name the user's call, if any."""

    def issue(self, agent: Agent, point: SyncPoint, origin: Origin | None = None) -> None:
        """A release that starts an operation. It leaves out the agent's posted writes."""

    def acquire(self, agent: Agent, point: SyncPoint) -> None:
        """What ``agent`` does next comes after the releases into ``point``."""

    def arrived(self, agent: Agent, point: SyncPoint, origin: Origin) -> None:
        """A core enters a library's barrier, whose own flags are hidden from the checker.

        It releases into ``point`` what a flag's store would.
        """

    def passed(
        self, agent: Agent, point: SyncPoint, origin: Origin, signal: tuple[Agent, Origin]
    ) -> None:
        """All have ``arrived``, and this core has seen the last flag that it needs, ``signal``."""

    def drain(self, agent: Agent) -> None:
        """The agent's overlapping accesses and posted writes have finished."""

    def fence(self, agent: Agent) -> None:
        """A core's write-backs and ``st_dev``s so far have reached memory. A release implies it."""

    def end(self, agent: Agent) -> None:
        """The agent will do nothing more, and no later event is its own."""

    def allocated(self, allocation: Allocation) -> None:
        """These bytes have a new owner."""

    def freed(self, agent: Agent, allocation: Allocation, origin: Origin) -> None:
        """The allocation is given back."""

    def access(
        self,
        agent: Agent,
        mode: AccessMode,
        allocation: Allocation,
        address: int,
        size: int,
        origin: Origin,
        value: Hashable = None,
    ) -> None:
        """The ``value`` of a scalar unit's or a host's short read is the bytes that it found.

        That of a write is its bytes, their digest, or a ``Computed``, if it is known."""

    def value_loaded(self, agent: Agent, allocation: Allocation, address: int, size: int) -> None:
        """A core's code has got these bytes, and may compute with them. They count from 0."""

    def step(
        self,
        agent: Agent,
        targets: Sequence[Extent],
        sources: Sequence[Extent],
        origin: Origin,
        scalars: Inputs | int | None = None,
        may_be_padded: bool = False,
    ) -> None:
        """One instruction makes ``targets`` from the values of ``sources``, maybe in place.

        ``scalars`` are the loads of the issuing core that its other operands depend on.
        If its sources ``may_be_padded``, it is enough that some of each has been written.
        """

    def strayed(
        self, agent: Agent, allocation: Allocation, address: int, size: int, origin: Origin
    ) -> None:
        """An access leaves its allocation, or comes after the free. Memory lets it through."""

    def partly_used(
        self, agent: Agent, allocation: Allocation, address: int, size: int, origin: Origin
    ) -> None:
        """Of these bytes, which the agent has just read, some matter: the rest may be padding."""

    def private_load(
        self,
        agent: Agent,
        allocation: Allocation,
        address: int,
        size: int,
        origin: Origin,
        exposed: bool,
    ) -> None:
        """A cheaper ``USE`` of UB, and its ``value_loaded``.

        Its core's writes that are yet to be reported are sure to follow it. It is
        ``exposed`` if the block's cube core can write that UB too.
        """

    def copy(
        self,
        agent: Agent,
        target: Allocation,
        target_address: int,
        source: Allocation,
        source_address: int,
        size: int,
        origin: Origin,
        value: Hashable = None,
    ) -> None:
        """A read and a write. Bytes that nobody had written stay so at the target."""

    def fetched(self, agent: Agent, seen: Seen, origin: Origin) -> None:
        """A short ``copy`` out of global memory has come to its end, and found these bytes."""

    def staged(
        self, agent: Agent, allocation: Allocation, address: int, size: int, origin: Origin
    ) -> None:
        """A library call loads these bytes of UB, which it put there for its own use."""

    def line_filled(self, agent: Agent, pe: int, line: int) -> None:
        """The agent's scalar cache fetched the line at this address."""

    def line_written(self, agent: Agent, pe: int, line: int, origin: Origin) -> None:
        """The agent's scalar cache wrote all of the line back."""

    def flag_write(
        self,
        agent: Agent,
        allocation: Allocation,
        address: int,
        data: bytes,
        origin: Origin,
        update: Update = Update.SET,
        before: bytes = b"",
    ) -> None:
        """A write of a word that others wait on, and a release into that word.

        An ``ADD`` or a ``SWAP`` gives what memory holds there as it sets out, in ``before``.
        """

    def flag_read(
        self,
        agent: Agent,
        allocation: Allocation,
        address: int,
        seen: bytes,
        origin: Origin,
        satisfies: Callable[[bytes], bool] | None = None,
        used: bool = True,
        polling: bool = False,
        insists: bool = False,
    ) -> None:
        """Acquire from the earliest write that ``satisfies`` the wait, or that gave ``seen``.

        Unless the value is ``used``, nobody need have written it. An author's own loop is
        ``polling``: it may well go round again, and only a trial can tell its condition.
        A library's test, which may be in such a loop, gives both. A library's wait ``insists``
        if no other word can end it.
        """

    def went_round(self, agent: Agent) -> None:
        """A core or a host has begun to fetch the same bytes again and again, with no effect."""

    def flag_missed(self, agent: Agent, seen: Seen, origin: Origin) -> None:
        """A library's test found its condition unmet, and returned."""

    def flag_fetch(self, agent: Agent, allocation: Allocation, address: int, size: int) -> None:
        """An atomic returned the word's old value: acquire from every write of it so far."""

    def set_bits(self, agent: Agent, register: Semaphore, mask: int, origin: Origin) -> None:
        """Set event bits, as a release. Report it when the bits change, in the unit's order."""

    def wait_bits(
        self, agent: Agent, register: Semaphore, mask: int, origin: Origin, clear: bool = True
    ) -> None:
        """A wait for all these bits has ended."""

    def clear_bits(self, agent: Agent, register: Semaphore, mask: int, origin: Origin) -> None:
        """Clear bits without waiting for them."""

    def bits_reset(self, register: Semaphore, clean: bool) -> None:
        """The host zeroes the register after a launch, which is ``clean`` if it had no fault."""

    def event_set(self, agent: Agent, event: Semaphore, origin: Origin) -> None:
        """A core issues a ``set_flag``. These two are in program order, and order nothing."""

    def event_awaited(self, agent: Agent, event: Semaphore) -> None:
        """A core issues a ``wait_flag``."""

    def computed(
        self,
        agent: Agent,
        uses: Sequence[Register],
        sources: Sequence[Register],
        target: Register | None,
        origin: Origin,
    ) -> None:
        """An instruction acts on the values of ``uses``, and makes ``target`` from ``sources``."""

    def count_up(
        self,
        agent: Agent,
        counters: Sequence[Semaphore],
        sets: Sequence[SyncPoint],
        mode: int,
        origin: Origin,
    ) -> None:
        """These sets, of which ``agent``'s came last, together add 1 to each FFTS counter."""

    def count_down(self, agent: Agent, counter: Semaphore, origin: Origin) -> None:
        """A wait took 1 from an FFTS counter."""

    def set_dropped(self, agent: Agent, flag: int, mode: int, origin: Origin) -> None:
        """A core left its kernel with an FFTS set that the other cores never matched."""

    def kernel_returned(self, agent: Agent, lines: Sequence[int]) -> None:
        """A core's pipes have drained after its kernel. Its cache still holds these lines."""

    def atomic_mode_left(self, agent: Agent, origin: Origin) -> None:
        """A core's kernel has returned with the atomic mode that ``origin`` chose still on."""

    def abandoned(self, agent: Agent, origin: Origin, task: str = "") -> None:
        """A stream, a WQE or a CCU operation has work that its issuer will now never wait for."""

    def reached(self, agent: Agent, origin: Origin | None, waiting: bool) -> None:
        """From now on, a host, stream or core spends its time at this line, or at none."""

    def spent(
        self, agent: Agent, origin: Origin, start: int, track: str = "", waiting: bool = False
    ) -> None:
        """An operation of a pipe or a unit ran from cycle ``start`` until now."""

    def used(self, pe: int, part: str, start: float, cycles: float) -> None:
        """Since ``start`` a pipe, memory or a link has done so many cycles' work at its peak."""

    def finish(self, completed: bool) -> None:
        """The run is over; ``completed`` if every host and kernel came to its end."""


class Broadcast(Observer):
    """Hands each event to several observers."""

    def __init__(self, observers: Sequence[Observer]) -> None:
        for name in vars(Observer):
            if not name.startswith("_") and callable(getattr(Observer, name)):
                setattr(self, name, _calling([getattr(each, name) for each in observers]))


def _calling(methods: list[Callable[..., None]]) -> Callable[..., None]:
    def call_each(*args: object, **keywords: object) -> None:
        for method in methods:
            method(*args, **keywords)

    return call_each


def announce_fetch(
    events: Observer, agent: Agent, seen: Seen, origin: Origin, is_flag: bool
) -> bytes | None:
    """At the end of a transfer's read. A trial may give other bytes for it to deliver."""
    try:
        if is_flag:
            events.flag_read(agent, *seen, origin, polling=not origin.in_library)
        elif len(seen.data) <= MOST_POLLED_BYTES:
            events.fetched(agent, seen, origin)
    except Instead as instead:
        return instead.data
    return None


def content(data: bytes | memoryview) -> bytes | Pattern | None:
    """The bytes of a write, if they take little room. A wait needs to know its flag's values."""
    if len(data) <= _KEPT_BYTES:
        return bytes(data)
    if len(data) % 8 or data[:8] != data[8:16]:
        return None
    words = np.frombuffer(data, np.uint64)
    return Pattern(bytes(data[:8])) if words.min() == words.max() else None


def filling(byte: int, size: int) -> bytes | Pattern | None:
    """The ``content`` of so many equal bytes."""
    return content(bytes([byte]) * min(size, _KEPT_BYTES + 8 + size % 8))


def digest(data: bytes) -> Hashable:
    """Stands for these bytes as the ``value`` of a write."""
    return content(data) or (zlib.crc32(data), zlib.adler32(data))
