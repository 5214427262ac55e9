"""Writes the call that each host and core is in into the waves."""

from collections.abc import Callable

from ascend_models.base.agents import Agent
from ascend_models.base.origin import Origin
from ascend_models.events import Observer

from ..sim.hardware import add_note
from ..sim.notes import agent_slots
from .perfetto import label

__all__ = ["Narrator"]


class Narrator(Observer):
    """Sends the waves a note whenever a host or a core reaches another line of the program."""

    shows_time = True
    hears_each_access = False

    def __init__(self, blocks: int, now: Callable[[], int]) -> None:
        self._now = now
        self._slots = agent_slots(blocks)
        self.shown: dict[tuple[int, str], Origin | None] = {}
        """By PE and name, for each agent that has run."""

    def reached(self, agent: Agent, origin: Origin | None, waiting: bool) -> None:
        key = agent.pe, agent.name
        if agent.name in self._slots and self.shown.get(key) != origin:
            self.shown[key] = origin
            text = label(origin) if origin else ""
            add_note(agent.pe, self._slots[agent.name], self._now(), text)
