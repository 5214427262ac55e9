"""A throwaway fork of the simulator, in which one host or core runs on by itself."""

import os
import warnings
from collections.abc import Iterable
from typing import Protocol

from ..base.confinement import CPU_SECONDS, confine
from ..events import Observer
from .source import Source
from .world import World

__all__ = ["fork_alone"]


class _Runner(Protocol):
    source: Source


def fork_alone(
    world: World,
    process: _Runner,
    observer: Observer,
    kept: Iterable[int] = (),
    cpu_seconds: int = CPU_SECONDS,
) -> int:
    """As ``os.fork``. In the fork, ``observer`` gets every event, and only ``kept`` stay open.

    The caller must see to it that the fork exits when the run ends.
    """
    with process.source.duplicated() as descriptors:
        with warnings.catch_warnings(action="ignore"):  # No other thread holds a lock of ours.
            if fork := os.fork():
                return fork
        try:
            confine({**descriptors, **{each: each for each in kept}}, cpu_seconds)
        except BaseException:  # It must never run on with the real run's files.
            os._exit(1)
    world.alone, world.report.on_error = process, None
    for name, member in vars(Observer).items():
        if callable(member):
            setattr(world.events, name, getattr(observer, name))
    return 0
