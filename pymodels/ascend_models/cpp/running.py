"""Starts a project's processes."""

from dataclasses import replace
from functools import partial

from ..base.agents import Agent
from ..base.errors import Fault, UsageError
from ..base.findings import Finding, Kind
from ..engine.process import current, live_processes
from ..engine.world import Pe, World
from ..frontends.cpp.child import ChildGone, Invocation
from ..frontends.cpp.context import Context
from ..frontends.cpp.executable import CppTools, Executable, Sources, ToolShelf
from ..frontends.cpp.instance import Instance
from ..frontends.cpp.symbols import Symbols
from .ascendc.tiles import is_quiet, reach
from .calls import Calls
from .job import Job
from .project import LOWER_HEADERS, UPPER_HEADERS, Project
from .shmem_checkout import refuse_other_engines
from .shmem_state import tags_of

__all__ = ["Built"]


class Built:
    """A project that has been compiled for one run. Its PEs share the executable."""

    def __init__(
        self, world: World, project: Project, *, has_host: bool, entry: str | None = None
    ) -> None:
        tools = world.state(ToolShelf).tools
        if tools is None:
            raise UsageError("C++ needs a compiler, which only a run through ascend_cosim has")
        self._tools: CppTools = tools
        self._sources: Sources = replace(
            project.sources(world.settings, has_host=has_host), entry=entry
        )
        self.executable: Executable = tools.build(self._sources, world.chip)
        if self.executable.launches_ccu:
            tags_of(world).are_used = False
        self._symbols = Symbols(
            self.executable,
            intrinsics=[LOWER_HEADERS],
            libraries=[UPPER_HEADERS, *self._sources.library],
            own_files=self._sources.files,
            waivers=project.waivers,
            flags=project.flags(),
        )
        world.cleanup.callback(self._symbols.close)
        self._world, self._project = world, project
        self._job_of_all: Job | None = None
        if has_host and project.is_launched_once(self.executable):
            self._job_of_all = Job(world, has_all_pes=True, on_claim=self._debug_if_wanted)

    def run_main(self) -> None:
        """What each PE's host does."""
        world, pe = self._world, current().pe
        job = self._job_of_all or Job(world, has_all_pes=False, on_claim=self._debug_if_wanted)
        if job.has_all_pes and pe.number:
            job.await_end()
        else:
            job.run_main(self._start(pe, self._project.invocation(world.settings, pe.number)))

    def start_for_kernels(self, pe: Pe) -> Instance:
        """For a Python host."""
        self._debug_if_wanted(pe, instance := self._start(pe, Invocation()))
        return instance

    def _start(self, pe: Pe, invocation: Invocation) -> Instance:
        world, has_host = self._world, self._sources.has_host
        pes = range(len(world.pes)) if self._job_of_all else [pe.number]
        try:
            instance = Instance(
                world,
                self.executable,
                invocation._replace(arguments=(self._sources.files[0].stem, *invocation.arguments)),
                label=f"PE {pe.number}",
                pes=len(pes),
                symbols=self._symbols,
                tags=tags_of(world),
                bind=lambda instance: Calls(instance, has_host=has_host).bind,
                buffer=reach,
                is_quiet=is_quiet,
                debugged=world.settings.gdb in pes,
            )
        except ChildGone as gone:
            message = f"the program could not start, and ended with status {gone.status}"
            raise Fault(message, Kind.CHECK_FAILED) from None
        if self.executable.support_kernels:
            instance.vet_call = refuse_other_engines
        return instance

    def _debug_if_wanted(self, pe: Pe, instance: Instance) -> None:
        if self._world.settings.gdb == pe.number:
            self._tools.attach_debugger(instance.child.pid, self.executable)
            self._world.report.on_error = partial(_stop, instance)


def _stop(instance: Instance, finding: Finding, agents: list[Agent]) -> None:
    """Stop the debugger at the first error that a host or core of its PE has a part in."""
    world = instance.world
    sources = {process.agent: process.source for process in live_processes(world)}
    for agent in reversed(agents):
        source = sources.get(agent) or sources.get(agent.issuer or agent)
        if isinstance(source, Context) and source.instance is instance:
            world.report.on_error = None
            print(f"{finding.kind}: {finding.message}")
            source.debug(finding)
            return
