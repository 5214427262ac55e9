"""A kernel, and its launch on a stream."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from operator import index
from typing import Any

from ..aicore.launch import Launch
from ..base.errors import Fault, UsageError
from ..settings.programs import require_plain
from .dispatch import Dispatcher
from .host import current_host, stream_of
from .stream import Stream

__all__ = ["Kernel"]

MAX_BLOCKS = 65535
RATIOS = ((0, 1), (1, 0), (1, 1), (1, 2))


class Kernel:
    """Device code. ``k[blocks, stream](*args)`` launches it, and returns at once."""

    def __init__(self, function: Callable[..., object], ratio: Sequence[int], ffts: bool) -> None:
        if tuple(ratio) not in RATIOS:
            raise UsageError(f"a kernel's ratio must be one of {RATIOS}, not {ratio}")
        require_plain(function, "a kernel")
        functools.update_wrapper(self, function)
        self.function = function
        self.name: str = getattr(function, "__name__", "kernel")
        self.cubes, self.vectors = ratio
        self.ffts = ffts
        self.internal = False
        """Whether a library launches it for a host call of the user's."""

    def __getitem__(self, where: int | tuple[int, Stream | None]) -> Callable[..., None]:
        def launch(*args: Any, **keywords: Any) -> None:
            host = current_host()
            blocks, stream = _blocks_and_stream(where)
            stream = stream_of(host, stream)
            try:
                inspect.signature(self.function).bind(*args, **keywords)
            except TypeError as error:
                raise Fault(f"bad arguments for kernel {self.name}: {error}") from None
            body = self.body(args, keywords)
            host.call()
            queued = Launch(
                name=self.name,
                body=body,
                blocks=blocks,
                cubes=self.cubes,
                vectors=self.vectors,
                ffts=self.ffts,
                internal=self.internal,
                stream=stream,
                origin=host.here(),
            )
            stream.enqueue(self.name, functools.partial(_run, stream, queued))

        return launch

    def body(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Callable[[], object]:
        """What each core of a launch with these arguments runs."""
        return functools.partial(self.function, *args, **keywords)

    def __call__(self, *args: object, **keywords: object) -> None:
        raise Fault(f"launch a kernel as {self.name}[blocks, stream](...)")


def _blocks_and_stream(where: Any) -> tuple[int, Stream | None]:
    try:
        blocks, stream = where if isinstance(where, tuple) else (where, None)
        blocks = index(blocks)
    except (TypeError, ValueError):
        raise Fault(f"launch a kernel with [blocks, stream], not {where!r}") from None
    if not 1 <= blocks <= MAX_BLOCKS:
        raise Fault(f"a launch has 1 to {MAX_BLOCKS} blocks, not {blocks}")
    return blocks, stream


def _run(stream: Stream, launch: Launch) -> None:
    def describe() -> str:
        if not (left := launch.blocks - launch.begun):
            return ""
        return (
            f"for free cores: {left} of the {launch.blocks} blocks of {launch.name} "
            "cannot start until running blocks end"
        )

    stream.events.release(stream.agent, launch.started)
    stream.sleep(stream.timing.launch)
    stream.pe.state(Dispatcher).add(launch)
    stream.suspend(describe)
    while launch.faulted:
        stream.suspend("")
    stream.events.acquire(stream.agent, launch.finished)
    stream.launches_ended[stream] += 1
