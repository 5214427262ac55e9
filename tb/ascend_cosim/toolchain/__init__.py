"""The external tools: a suitable one on ``PATH``, or else a locked one from conda-forge."""

from collections.abc import Callable

from . import locked, system
from .tools import Tool, Toolchain

__all__ = ["Tool", "Toolchain", "provide"]


def provide(tool: Tool, progress: Callable[[str], None]) -> Toolchain:
    """Find ``tool``, installing it into the cache if need be. Starts no process when cached."""
    found = system.find(tool)
    return found if isinstance(found, Toolchain) else locked.install(tool, progress)
