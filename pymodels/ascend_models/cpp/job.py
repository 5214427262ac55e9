"""One start of a program's ``main``, with all the threads and processes that come of it.

This decides which of them is which PE. If ``main`` runs on each PE, they are all that PE's. If it
runs once, device N is PE N, and a thread is the host of whichever device it has last selected.
"""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial

from ..base.agents import Agent, AgentKind
from ..base.wording import pes_text
from ..engine.process import current, live_processes
from ..engine.world import Pe, World
from ..events import SyncPoint
from ..frontends.cpp.context import MAIN_THREAD, Context
from ..frontends.cpp.instance import Instance
from ..frontends.cpp.wire import Command
from ..host.host import Host, current_host
from ..host.stream import Stream

__all__ = ["Handover", "Job", "Thread", "current_thread"]

_FIRST_THREAD = 1 << 20  # Above the numbers of the cores' contexts.


class Handover:
    """Carries order from some host threads to others."""

    def __init__(self) -> None:
        self._point = SyncPoint()
        self._launches_ended: Counter[Stream] = Counter()

    def release(self, host: Host) -> None:
        host.events.release(host.agent, self._point)
        self._launches_ended |= host.launches_ended

    def acquire(self, host: Host) -> None:
        host.events.acquire(host.agent, self._point)
        host.launches_ended |= self._launches_ended


class Thread:
    """A thread of the program. A forked process starts with one."""

    def __init__(self, job: Job, host: Host, instance: Instance, number: int, name: str) -> None:
        self.job, self.host, self.instance, self.number = job, host, instance, number
        self.has_device = False
        self.ended = Handover()
        self.context = Context(instance, number, host)
        self.context.label = name if job.has_all_pes else self.context.label
        self.pes: dict[Pe, Agent] = {}
        """Those that it has selected, and who it is on each."""
        self._name = name
        host.reaches_all_pes = job.has_all_pes
        host.world.state(_threads)[host] = self

    def select(self, pe: Pe) -> None:
        """The first thread to select a PE is called its host."""
        if self.job.has_all_pes:
            if pe not in self.pes:
                is_first = self.job.claim(pe, self.instance)
                self.pes[pe] = pe.host_agent if is_first else _agent(pe, self._name)
            self.host.move_to(pe, self.pes[pe])
            self.context.label, pe.returned = f"PE {pe.number}", False
        self.has_device = True


def _threads(world: World) -> dict[Host, Thread]:
    return {}


def current_thread() -> Thread:
    return current().world.state(_threads)[current_host()]


def _agent(pe: Pe, name: str) -> Agent:
    return Agent(pe.number, name, AgentKind.HOST)


class Job:
    """``on_claim`` hears of the process in which each PE is first selected."""

    def __init__(
        self, world: World, *, has_all_pes: bool, on_claim: Callable[[Pe, Instance], None]
    ) -> None:
        self.has_all_pes = has_all_pes
        self.live: list[Thread] = []
        self.children: dict[Instance, list[Thread]] = {}
        """The first thread of each process that this one has forked, and has not yet waited for."""
        self.end_watchers: list[Host] = []
        """They are woken when any thread ends."""
        self._world, self._on_claim = world, on_claim
        self._claimed: set[Pe] = set()
        self._started: Counter[str] = Counter()
        self._ended = Handover()
        self._has_begun = False
        if has_all_pes:
            world.deadlock_notes.append(self._unclaimed)

    def run_main(self, instance: Instance) -> None:
        """As the running host. It returns once all the threads and processes have ended."""
        host = current_host()
        home = host.pe, host.agent
        host.origin = instance.main or host.origin
        if self.has_all_pes:
            host.move_to(host.pe, _agent(host.pe, "main"))
        else:
            self._on_claim(host.pe, instance)
        self.live.append(main := Thread(self, host, instance, MAIN_THREAD, "main"))
        self._has_begun = True
        self._run(main)
        self.await_end()
        host.move_to(*home)
        if note := self._unclaimed():
            print(f"note: {note}", file=sys.stderr)

    def await_end(self) -> None:
        host = current_host()
        while self.live or not self._has_begun:
            self.await_any_end(host, "")
        self._ended.acquire(host)

    def await_any_end(self, host: Host, description: str) -> None:
        self.end_watchers.append(host)
        try:
            host.suspend(description)
        finally:
            self.end_watchers.remove(host)

    def start(self, parent: Thread, forked: Instance | None = None) -> Thread:
        """A new thread in the parent's process, or the one that goes on in a forked copy."""
        kind = "thread" if forked is None else "process"
        self._started[kind] += 1
        name, pe = f"{kind}{self._started[kind]}", parent.host.pe
        number = _FIRST_THREAD + self._started[kind] if forked is None else parent.number
        started = Handover()
        started.release(parent.host)

        def run() -> None:
            started.acquire(host)
            self._run(thread)

        host = Host(pe, run, parent.host.here(), _agent(pe, name))
        self.live.append(thread := Thread(self, host, forked or parent.instance, number, name))
        if forked is not None:
            self.children.setdefault(parent.instance, []).append(thread)
        host.start(host.skew("a host's start"))
        return thread

    def claim(self, pe: Pe, instance: Instance) -> bool:
        """Returns whether nobody has selected this PE before."""
        if is_first := pe not in self._claimed:
            self._claimed.add(pe)
            self._on_claim(pe, instance)
        return is_first

    def threads_of(self, instance: Instance) -> list[Thread]:
        return [thread for thread in self.live if thread.instance is instance]

    def retire(self, threads: Iterable[Thread]) -> None:
        """They will do nothing more."""
        for thread in threads:
            self.live.remove(thread)
            thread.ended.release(thread.host)
            self._ended.release(thread.host)
            for pe in thread.pes if thread.instance.is_forked else ():
                pe.returned = not any(pe in other.pes for other in self.live)
        for host in self.end_watchers:
            host.wake()

    def end_process(self, instance: Instance) -> None:
        """Its other threads end wherever they are."""
        threads = self.threads_of(instance)
        self.retire(threads)
        for thread in threads:
            if thread.host is not current():
                self._world.scheduler.after(0, partial(_stop, thread))

    def _run(self, thread: Thread) -> None:
        thread.context.serve(Command.RESUME, b"")
        if thread.instance.has_exited:
            self.end_process(thread.instance)
        else:
            self.retire([thread])

    def _unclaimed(self) -> str:
        unclaimed = [pe.number for pe in self._world.pes if pe not in self._claimed]
        if not (unclaimed and self._claimed):
            return ""
        return (
            f"main ran once, and no thread selected the device of {pes_text(unclaimed)}. If main "
            "has to run on each PE, give --launch per-pe"
        )


def _stop(thread: Thread) -> None:
    thread.host.kill()
    live_processes(thread.host.world).pop(thread.host, None)  # If it had yet to take a step.
