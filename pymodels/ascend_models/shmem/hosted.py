"""Lets the host make a device call, as a kernel of one vector core."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

from .. import acl
from ..engine.process import current
from ..events import SyncPoint
from ..host.host import Host, current_host
from ..host.launch import Kernel
from ..host.stream import Stream
from .library import local

P = ParamSpec("P")
R = TypeVar("R")


def launch(
    stream: Stream | None, body: Callable[[], object], ratio: tuple[int, int] = (0, 1)
) -> None:
    """Queue one block of ``body``, named after the user's call. ``None`` is SHMEM's own stream."""
    host, kernel = current_host(), Kernel(body, ratio, ffts=ratio[0] > 0)
    origin = host.here()
    kernel.name, kernel.internal = origin.call, True
    host.events.release(host.agent, SyncPoint(), origin)  # So that a race can name this call.
    kernel[1, local().stream if stream is None else stream]()


def also_on_host(function: Callable[P, R]) -> Callable[P, R]:
    """The host runs the call on the library's stream, and waits unless its name ends in _nbi."""
    return _hosted(function, waits=not function.__name__.endswith("_nbi"))


def queued_on_host(function: Callable[P, R]) -> Callable[P, R]:
    """The host queues the call on the library's stream, and does not wait."""
    return _hosted(function, waits=False)


def copied_to_host(function: Callable[P, R]) -> Callable[P, R]:
    """The host gets the result at once, ahead of whatever the library's stream holds."""
    return _hosted(function, waits=True, choose=lambda: local().copy_stream)


def _hosted(
    function: Callable[P, R], waits: bool, choose: Callable[[], Stream] = lambda: local().stream
) -> Callable[P, R]:
    @functools.wraps(function)
    def _call(*args: P.args, **keywords: P.kwargs) -> R:
        process = current()
        source = process.source
        outer, source.library_call = source.library_call, source.library_call or name
        try:
            if not isinstance(process, Host):
                return function(*args, **keywords)
            results: list[R] = []
            launch(choose(), lambda: results.append(function(*args, **keywords)))
            if not waits:
                return cast(R, None)
            acl.synchronize_stream(choose())
            return results[0]
        finally:
            source.library_call = outer

    name = function.__name__
    return _call
