"""Tries what a core or a host would do with other bytes, in a fork that is then thrown away.

The real run is left as it was, so a trial changes no data and no cycle.
"""

from __future__ import annotations

import os
import pickle
import select
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

from ..base.agents import Agent, AgentKind
from ..base.confinement import renew_cpu_time
from ..base.memory import LINE, Allocation, MemorySpace
from ..base.origin import Origin
from ..base.trial import MOST_POLLED_BYTES, Ending, Instead, Seen, Trace, Trial, Until
from ..events import AccessMode, Computed, Extent, Observer, SyncPoint
from .alone import fork_alone
from .process import Process, live_processes
from .world import World

__all__ = ["Forks"]

_STEPS, _FAR_STEPS = 2500, 50_000
"""A trial is cut short this long after the reader's last return, or after its first few."""
_STEPS_BETWEEN_RENEWALS = 64
_RETURNS_OF_A_LOOP = 4
_BYTES_OF_A_STEP = 1024
_MILLISECONDS_OF_PATIENCE = 120_000
_SIGKILL = 9


class Forks:
    """Runs the trials of one run."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._tracer: _Tracer | None = None

    def run(self, trial: Trial) -> Trace:
        world = self._world
        reader = next((each for each in live_processes(world) if each.agent is trial.reader), None)
        if reader is None:
            return Trace()
        answer, answering = os.pipe()
        tracer = _Tracer(trial, reader, answering)
        if not (fork := fork_alone(world, reader, tracer, kept=[answering])):
            self._tracer = tracer
            reader.scalar.announce_each_access()
            reader.polls.reset()  # It must not fall asleep on what earlier turns have proved.
            raise Instead(trial.first)
        os.close(answering)
        with os.fdopen(answer, "rb") as pipe:
            poll = select.poll()
            poll.register(pipe, select.POLLIN)
            if not poll.poll(_MILLISECONDS_OF_PATIENCE):  # The user's code blocks in the system.
                os.kill(fork, _SIGKILL)
            data = pipe.read()
        trace: Trace = Trace() if os.waitpid(fork, 0)[1] else pickle.loads(data)
        return trace

    @contextmanager
    def contained(self) -> Iterator[None]:
        """Around the run. A fork never gets out of it."""
        try:
            yield
        finally:
            if self._tracer is not None:
                self._tracer.answer()


class _Tracer(Observer):
    """Takes the place of every observer in the fork."""

    def __init__(self, trial: Trial, reader: Process, pipe: int) -> None:
        self.reader, self.pipe = reader, pipe
        self._trial, self._trace = trial, Trace()
        self._hashes: dict[int, tuple[Origin, int]] = {}
        self._filled: set[tuple[int, int]] = set()
        self._work = self._work_at_return = 0

    def answer(self, ending: Ending | None = None) -> NoReturn:
        try:
            reader = self.reader
            if ending is None and reader in live_processes(reader.world):
                ending = Ending.ASLEEP if reader.polls.is_asleep else Ending.STUCK
            self._trace.ending = ending or Ending.GONE
            with os.fdopen(self.pipe, "wb") as pipe:
                pickle.dump(self._trace, pipe)
            os._exit(0)
        finally:
            os._exit(1)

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
        if not self._follows(agent):
            return
        if allocation.space is not MemorySpace.GM or not allocation.checked:
            self._step(origin, address, size)
        elif mode >= AccessMode.WRITE:
            self._effect(origin, address, size, value.data if type(value) is Computed else value)
        elif isinstance(value, bytes):
            is_cached = mode in (AccessMode.CACHED_READ, AccessMode.CACHED_USE)
            self._read(Seen(allocation, address, value), origin, is_cached)
        else:
            self._note_read(allocation, address, size)
            self._step(origin, address, size, self._trace.others)

    def private_load(
        self,
        agent: Agent,
        allocation: Allocation,
        address: int,
        size: int,
        origin: Origin,
        *_: bool,
    ) -> None:
        if self._follows(agent):
            self._step(origin, address, size)

    def step(
        self,
        agent: Agent,
        targets: Sequence[Extent],
        sources: Sequence[Extent],
        origin: Origin,
        *_: object,
    ) -> None:
        if self._follows(agent):
            self._step(origin, targets[0].address, targets[0].size)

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
        if not self._follows(agent):
            return
        self._work += size // _BYTES_OF_A_STEP
        if source.space is MemorySpace.GM and size > MOST_POLLED_BYTES:  # Or ``fetched`` follows.
            self._note_read(source, source_address, size)
        # A library's get of a flag has to put it somewhere in the reader's own memory.
        is_get = origin.in_library and target.pe == agent.pe and size <= LINE
        if target.space is MemorySpace.GM and target.checked and not is_get:
            self._effect(origin, target_address, size, value)
        else:
            self._step(origin, source_address, size)

    def fetched(self, agent: Agent, seen: Seen, origin: Origin) -> None:
        if self._follows(agent):
            self._read(seen, origin)

    def line_filled(self, agent: Agent, pe: int, line: int) -> None:
        if self._follows(agent):
            self._filled.add((pe, line))

    def flag_write(
        self,
        agent: Agent,
        allocation: Allocation,
        address: int,
        data: bytes,
        origin: Origin,
        *_: object,
    ) -> None:
        if self._follows(agent):
            self._effect(origin, address, len(data), data)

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
        if not self._follows(agent):
            return
        read, watched = Seen(allocation, address, seen), self._trial.watched
        if polling:
            self._read(read, origin)
        elif satisfies and self._trial.is_held and not satisfies(read.under(watched)):
            # A library's wait would go round for ever on the bytes that are held.
            self._trace.returns += [len(self._trace.lines)] * _RETURNS_OF_A_LOOP
            self.answer(Ending.ASLEEP)
        else:
            self._note_read(allocation, address, len(seen))
            self._step(origin, address, len(seen))

    def flag_missed(self, agent: Agent, seen: Seen, origin: Origin) -> None:
        if self._follows(agent):
            self._read(seen, origin)

    def release(self, agent: Agent, point: SyncPoint, origin: Origin | None = None) -> None:
        if origin is not None and self._follows(agent):
            self._effect(origin, 0, 0, None)

    def arrived(self, agent: Agent, point: SyncPoint, origin: Origin) -> None:
        self.release(agent, point, origin)

    def end(self, agent: Agent) -> None:
        if agent is self.reader.agent:
            self.answer(Ending.GONE)

    def _follows(self, agent: Agent) -> bool:
        reader = self.reader.agent
        return agent is reader or (agent.issuer is reader and reader.kind is AgentKind.CORE)

    def _read(self, read: Seen, origin: Origin, is_cached: bool = False) -> None:
        trial, trace = self._trial, self._trace
        if not read.overlaps(trial.watched):
            self._note_read(read.allocation, read.address, len(read.data))
            self._step(origin, read.address, len(read.data), trace.others)
            return
        line = read.allocation.pe, read.address & -LINE
        is_fresh = not is_cached or line in self._filled
        self._filled.discard(line)
        if is_fresh and len(trace.returns) < _RETURNS_OF_A_LOOP:
            self._work_at_return = self._work
        self._step(origin, read.address, len(read.data), trace.returns if is_fresh else None)
        is_bare_retry = trial.until is Until.RETRY and not (trace.others or trace.effects)
        if is_fresh and (is_bare_retry or trial.until is Until.TURN):
            self.answer(Ending.STUCK)
        if trial.is_held:
            raise Instead(read.under(trial.watched))

    def _note_read(self, allocation: Allocation, address: int, size: int) -> None:
        """It belongs to the next step."""
        self._trace.reads[len(self._trace.lines)] = allocation.pe, address, address + size

    def _effect(self, origin: Origin, address: int, size: int, value: Hashable) -> None:
        self._step(origin, address, size, self._trace.effects, value)
        if self._trial.until in (Until.EFFECT, Until.TURN):
            self.answer(Ending.CUT_SHORT)

    def _step(
        self,
        origin: Origin,
        address: int,
        size: int,
        among: list[int] | None = None,
        value: Hashable = None,
    ) -> None:
        trace = self._trace
        if id(origin) not in self._hashes:
            self._hashes[id(origin)] = origin, hash(origin)
        if among is not None:
            among.append(len(trace.lines))
        trace.lines.append(self._hashes[id(origin)][1] ^ (among is trace.returns))
        trace.places.append(hash((address, size)))
        trace.values.append(hash(value))
        self._work += 1
        if not len(trace.lines) % _STEPS_BETWEEN_RENEWALS:
            renew_cpu_time()
        is_far = self._trial.until is Until.FAR_LIMIT and len(trace.returns) < _RETURNS_OF_A_LOOP
        if self._work - self._work_at_return > (_FAR_STEPS if is_far else _STEPS):
            self.answer(Ending.CUT_SHORT)
