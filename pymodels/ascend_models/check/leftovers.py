"""Warnings of what a kernel, a mission or a host leaves unfinished behind it."""

from ..base.agents import Agent, AgentKind
from ..base.findings import Kind
from ..base.origin import Origin
from ..base.report import Report
from ..events import Semaphore
from .shadow import Access

__all__ = ["Leftovers"]


class Leftovers:
    """Words each kind of leftover, with its cure."""

    def __init__(self, report: Report) -> None:
        self._report = report

    def cached_store(self, store: Access) -> None:
        agent, origin = store.actor.agent, store.origin
        message = (
            f"{agent} ends with the store at {origin.place}, to {store.allocation.name}, "
            "still in its cache. A device may never write it back: add a dcci"
        )
        self._report.add(Kind.LEFTOVER, message, (agent, origin))

    def pipe_event(self, agent: Agent, event: Semaphore, origin: Origin) -> None:
        message = f"{agent} ends with {event.name} set at {origin.place} and never awaited"
        self._report.add(Kind.LEFTOVER, message, (agent, origin))

    def atomic_mode(self, agent: Agent, origin: Origin) -> None:
        message = (
            f"{agent} ends with atomic mode on ({origin.named('the call')}). The mode stays in "
            "the core, and makes the next kernel's copies atomic: call set_atomic_none"
        )
        self._report.add(Kind.LEFTOVER, message, (agent, origin))

    def dropped_set(self, agent: Agent, flag: int, mode: int, origin: Origin) -> None:
        message = (
            f"{agent} set flag {flag} in mode {mode} at {origin.place}, and "
            "left the kernel before the other cores of that mode matched it"
        )
        self._report.add(Kind.LEFTOVER, message, (agent, origin))

    def work(self, agent: Agent, origin: Origin, task: str) -> None:
        if agent.kind is AgentKind.STREAM and agent.issuer is not None:
            message = (
                f"{agent.issuer} returns without waiting for {agent.name}, which is in {task} "
                f"from {origin.place}: call {agent.settled_by}"
            )
            agent = agent.issuer
        elif agent.kind is AgentKind.WQE:
            message = (
                f"PE {agent.pe} ends with no {agent.settled_by} after {origin.named('the WQE')}, "
                "so the transfer may still be under way"
            )
        else:
            message = f"{agent}: the mission ended with no wait for {origin.named('')}"
        self._report.add(Kind.LEFTOVER, message, (agent, origin))
