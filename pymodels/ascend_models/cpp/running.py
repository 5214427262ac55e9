"""Starts a project's process on a PE."""

from collections.abc import Sequence

from .. import cce
from ..base.agents import Agent
from ..base.errors import Fault, UsageError
from ..base.findings import Finding, Kind
from ..base.memory import MemorySpace
from ..engine.process import live_processes
from ..engine.world import Pe, World
from ..frontends.cpp.child import ChildGone
from ..frontends.cpp.context import Context
from ..frontends.cpp.executable import CppTools, Executable, Sources, ToolShelf
from ..frontends.cpp.instance import Instance
from ..frontends.cpp.symbols import Symbols
from .calls import Calls
from .project import LOWER_HEADERS, UPPER_HEADERS, Project
from .shmem_checkout import refuse_other_engines
from .shmem_state import tags_of

__all__ = ["Built"]

_BUFFERS = {MemorySpace.UB: cce.ubuf, MemorySpace.L1: cce.cbuf, MemorySpace.L0C: cce.cc}


class Built:
    """A project that has been compiled for one run. Its PEs share the executable."""

    def __init__(self, world: World, project: Project, *, has_host: bool) -> None:
        tools = world.state(ToolShelf).tools
        if tools is None:
            raise UsageError("C++ needs a compiler, which only a run through ascend_cosim has")
        self._tools: CppTools = tools
        self._sources: Sources = project.sources(world.settings, has_host=has_host)
        self.executable: Executable = tools.build(self._sources, world.chip)
        self._symbols = Symbols(
            self.executable,
            intrinsics=[LOWER_HEADERS],
            libraries=[UPPER_HEADERS, *self._sources.library],
            own_files=self._sources.files,
            waivers=project.waivers,
            flags=project.flags(),
        )
        world.cleanup.callback(self._symbols.close)

    def start(self, pe: Pe, arguments: Sequence[str] = ()) -> Instance:
        world, has_host = pe.world, self._sources.has_host
        debugged = world.settings.gdb == pe.number
        try:
            instance = Instance(
                pe,
                self.executable,
                [self._sources.files[0].stem, *arguments],
                symbols=self._symbols,
                tags=tags_of(world),
                bind=lambda instance: Calls(instance, has_host=has_host).bind,
                buffer=lambda space: _BUFFERS[space]().allocation,
                debugged=debugged,
            )
        except ChildGone as gone:
            message = f"the program could not start, and ended with status {gone.status}"
            raise Fault(message, Kind.CHECK_FAILED) from None
        if self.executable.support_kernels:
            instance.vet_call = refuse_other_engines
        if debugged:
            self._tools.attach_debugger(instance.child.pid, self.executable)
            world.report.on_error = lambda finding, agents: _stop(instance, finding, agents)
        return instance


def _stop(instance: Instance, finding: Finding, agents: list[Agent]) -> None:
    """Stop the debugger at the first error that a host or core of its PE has a part in."""
    world = instance.pe.world
    sources = {process.agent: process.source for process in live_processes(world)}
    for agent in reversed(agents):
        source = sources.get(agent) or sources.get(agent.issuer or agent)
        if isinstance(source, Context) and source.instance is instance:
            world.report.on_error = None
            print(f"{finding.kind}: {finding.message}")
            source.debug(finding)
            return
