"""Gives each PE its own random generators, as if it had a Python process to itself."""

import random
import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...engine.process import Process
from ...engine.world import World
from .snapshot import snapshot

__all__ = ["OwnState", "may_draw", "seed_for_loading"]

_GLOBAL_GENERATORS = 2
"""The first parts: those of ``random`` and ``np.random``."""
_UNSEEDED = 0x5EED_1E55
"""Mixed into our seeds, so that no seed of the user's gives the same state."""


class _Part(NamedTuple):
    """Some state that Python keeps once for the process."""

    get: Callable[[], Any]
    set: Callable[[Any], object]


def seed_for_loading(seed: int) -> None:
    """Call it before a program's file runs. The run can then tell whether the file has seeded."""
    random.seed(f"{_UNSEEDED} {seed}")
    np.random.seed([_UNSEEDED, seed % (1 << 32)])


def may_draw(*values: object) -> bool:
    """Whether code could reach a generator through these. Changing over takes about 80 us."""
    return snapshot(values) is None


class OwnState:
    """Changes the state over whenever code of another PE is about to run."""

    def __init__(self, world: World) -> None:
        self._seed = world.settings.seed
        self._parts = [
            _Part(random.getstate, random.setstate),
            _Part(partial(_numpy_state, np.random), np.random.set_state),
            _Part(_running_in_asyncio, _set_running_in_asyncio),
        ]
        self._first = self._taken()
        self._saved: dict[int, list[Any]] = {}
        self._pe: int | None = None
        world.cleanup.callback(lambda: self._put(self._first))

    def add_generators(self, values: Iterable[object]) -> None:
        """Before the run: those among these values, such as a module's globals, are per PE too."""
        for each in values:
            if isinstance(each, random.Random) and not isinstance(each, random.SystemRandom):
                self._parts.append(_Part(each.getstate, each.setstate))
            elif isinstance(each, np.random.RandomState):
                self._parts.append(_Part(partial(_numpy_state, each), each.set_state))
            elif isinstance(each, np.random.Generator):
                state = (each.bit_generator, "state")
                self._parts.append(_Part(partial(getattr, *state), partial(setattr, *state)))
        self._first = self._taken()

    def follow(self, process: Process) -> None:
        """From now on the running process always finds its PE's state."""
        process.on_resume = partial(self._enter, process.pe.number)
        process.on_resume()

    def _enter(self, pe: int) -> None:
        if pe == self._pe:
            return
        if self._pe is not None:
            self._saved[self._pe] = self._taken()
        self._pe = pe
        self._put(self._saved.get(pe) or self._starting_state(pe))

    def _starting_state(self, pe: int) -> list[Any]:
        """What the program's file left. If that seeded nothing, each PE draws other numbers."""
        seed_for_loading(self._seed)
        unseeded = self._taken()
        random.seed(f"{_UNSEEDED} {self._seed} {pe}")
        np.random.seed([_UNSEEDED, self._seed % (1 << 32), pe])
        states = list(self._first)
        for i, own in enumerate(self._taken()[:_GLOBAL_GENERATORS]):
            if states[i] == unseeded[i]:
                states[i] = own
        return states

    def _taken(self) -> list[Any]:
        return [part.get() for part in self._parts]

    def _put(self, states: list[Any]) -> None:
        for part, state in zip(self._parts, states, strict=True):
            part.set(state)


def _numpy_state(generator: Any) -> dict[str, Any]:
    """With lists for arrays, which can be compared, and are far quicker to put back."""
    state: dict[str, Any] = generator.get_state(legacy=False)
    inner = state["state"].items()
    state["state"] = {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in inner}
    return state


def _running_in_asyncio() -> tuple[Any, Any]:
    """It allows a thread one loop, and from Python 3.14 one task. Each host may run its own."""
    asyncio = sys.modules.get("asyncio")
    loop = asyncio and asyncio._get_running_loop()  # noqa: SLF001
    return loop, asyncio and loop and asyncio.current_task(loop)


def _set_running_in_asyncio(running: tuple[Any, Any]) -> None:
    if asyncio := sys.modules.get("asyncio"):
        (loop, task), (last_loop, last_task) = running, _running_in_asyncio()
        if last_task:
            asyncio._leave_task(last_loop, last_task)  # noqa: SLF001
        asyncio._set_running_loop(loop)  # noqa: SLF001
        if task:
            asyncio._enter_task(loop, task)  # noqa: SLF001
