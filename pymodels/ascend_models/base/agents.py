"""Who acts in a run."""

from __future__ import annotations

from collections.abc import Hashable
from enum import Enum, auto

__all__ = ["Agent", "AgentKind", "reader_of"]


class AgentKind(Enum):
    """What an agent is. Its name is only for people to read."""

    HOST = auto()
    STREAM = auto()
    CORE = auto()
    """An AI core's scalar unit."""
    PIPE = auto()
    WQE = auto()
    CCU = auto()
    """A mission, a copy of a loop, or an operation that one of those issued."""


class Agent:
    """Something that acts: a host, a stream, a scalar unit, a pipe, a WQE or a CCU context.

    ``family`` groups short-lived agents that follow each other, such as the WQEs of one queue, so
    that they can share room in the checker's clocks. ``issuer`` gives this agent its work, and
    ``settled_by`` names the call with which the issuer waits for it, so that a report can say
    which call is missing.
    """

    __slots__ = ("family", "issuer", "kind", "name", "overlapping", "pe", "settled_by")

    def __init__(
        self,
        pe: int,
        name: str,
        kind: AgentKind,
        *,
        family: Hashable = None,
        issuer: Agent | None = None,
        settled_by: str = "",
    ) -> None:
        self.pe = pe
        self.name = name
        self.kind = kind
        self.family = (pe, name) if family is None else family
        self.issuer = issuer
        self.settled_by = settled_by
        self.overlapping = kind is AgentKind.PIPE
        """Whether its own accesses have no order among them until it drains."""

    def __str__(self) -> str:
        return f"PE {self.pe} {self.name}"


def reader_of(agent: Agent) -> Agent:
    """The core or host whose code looks at what this agent reads."""
    is_transfer = agent.kind in (AgentKind.PIPE, AgentKind.WQE)
    return agent.issuer if is_transfer and agent.issuer else agent
