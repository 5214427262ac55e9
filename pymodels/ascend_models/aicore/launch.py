"""One launch of a kernel, as its cores see it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ..base.origin import Origin
from ..engine.process import Process
from ..events import SyncPoint

__all__ = ["Launch"]


@dataclass(eq=False, kw_only=True)
class Launch:
    """``blocks`` blocks, each of ``cubes`` cube and ``vectors`` vector cores that run ``body``."""

    name: str
    body: Callable[[], object]
    blocks: int
    cubes: int
    vectors: int
    ffts: bool
    internal: bool
    """Whether a library launched it for a host call of the user's."""
    stream: Process
    origin: Origin
    """The host's line."""
    started: SyncPoint = field(default_factory=SyncPoint)
    finished: SyncPoint = field(default_factory=SyncPoint)
    begun: int = 0
    """How many of its blocks have started."""
    running: int = 0
    faulted: bool = False
    """A core raised a hardware exception, so the launch never completes."""
