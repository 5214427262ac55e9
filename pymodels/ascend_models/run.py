"""Runs a program on some hardware, from reset to its findings."""

import gc
import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from .base.agents import Agent, AgentKind, reader_of
from .base.errors import UsageError
from .base.findings import Finding, Frame, Kind, Severity
from .base.hardware_fault import HardwareFault
from .base.origin import Origin
from .base.report import Report
from .base.time_use import TimeUse
from .base.wait_times import Wait
from .check import Checker
from .drivers.gauges import Gauges
from .drivers.pe import DrivenPe
from .engine.choices import Choices, Seeded
from .engine.deadlock import report_deadlock, unfinished
from .engine.process import current, live_processes
from .engine.trials import Forks
from .engine.world import World
from .events import Observer
from .frontends.cpp.executable import CppTools, ToolShelf
from .frontends.cpp.suite import Suite
from .frontends.python.own_state import OwnState, may_draw
from .frontends.python.source import KnownOrigins, PythonSource
from .frontends.python.unrun import Strays, call_plain
from .frontends.python.watchdog import watchdog
from .hardware import Hardware
from .host.host import Host, device_cycles
from .host.time_use import time_use
from .settings.delays import Delay
from .settings.programs import Program, Settings

__all__ = ["OBJECTS_BETWEEN_COLLECTIONS", "Outcome", "run_program"]

OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


@dataclass(frozen=True)
class Outcome:
    """What one run of a program came to."""

    cycles: int
    findings: tuple[Finding, ...]
    """Errors first."""
    waived: tuple[Finding, ...]
    returns: tuple[object, ...]
    """What ``main`` returned on each PE; ``None`` where it did not return."""
    device_cycles: int = 0
    """The longest span, on any PE, from the start of its first stream task to its last's end."""
    waits: tuple[Wait, ...] = ()
    """The longest first."""
    tests: tuple[str, ...] = ()
    """The googletest tests that were chosen. If there are several, none was run."""
    skipped: str | None = None
    """Why the one test was skipped, if it was."""
    time_use: TimeUse = field(default_factory=TimeUse)

    @property
    def passed(self) -> bool:
        return all(finding.severity is not Severity.ERROR for finding in self.findings)


def run_program(
    hardware: Hardware,
    program: Program,
    settings: Settings,
    observers: Sequence[Callable[[Callable[[], int]], Observer]] = (),
    choices: Choices | None = None,
    cpp_tools: CppTools | None = None,
    heartbeat: Callable[[int], None] = lambda cycle: None,
) -> Outcome:
    """Run ``program`` on hardware that is fresh from reset.

    Each of ``observers`` is called with a function that gives the current cycle, and returns an
    observer of the run's events. A ``UsageError`` that the program raises comes out of this call.
    ``choices`` makes and records the run's free decisions, by default from the seed.
    ``heartbeat`` gets the cycle after each second of CPU time, between any two lines of Python.
    """

    def now() -> int:
        return world.scheduler.moment()

    choices = choices or Seeded(settings.seed, late=[*map(Delay.parse, settings.late)] or None)
    if choices.record.seed != settings.seed:  # The hardware draws its own delays from the seed.
        raise UsageError(f"the choices are for seed {choices.record.seed}, not {settings.seed}")
    report = Report(now)
    listeners = [make(now) for make in observers]
    checker = Checker(report, lambda trial: forks.run(trial)) if settings.check else None
    listeners += [checker] if checker else []
    front_end = partial(PythonSource, KnownOrigins())
    world = World(hardware, settings, report, listeners, choices, front_end, DrivenPe)
    if checker and not world.hears_each_access:
        world.lessor = checker.leases
    forks = Forks(world)
    if world.timed:
        world.state(Gauges)
    world.state(ToolShelf).tools = cpp_tools
    if settings.pdb:
        report.on_error = partial(_debug_once, world)
    code = program.main.__code__
    entry = Frame(code.co_filename, code.co_firstlineno, code.co_name)
    world.state(OwnState).add_generators(inspect.unwrap(program.main).__globals__.values())
    main, strays = partial(_run_main, program, settings, may_draw(program.main)), Strays(world)
    hosts = [Host(pe, main, Origin(entry.file, entry.line, stack=(entry,))) for pe in world.pes]
    with world.cleanup, watchdog(lambda: heartbeat(_furthest_cycle(world))):
        try:
            for host in hosts:
                host.start(host.skew("a host's start"))
            with strays.watched(), _seldom_collecting():
                with forks.contained():
                    in_time = _run_to_the_limit(world)
                completed = _has_completed(world, in_time)
                if completed:
                    strays.await_threads()
            if completed:
                for hook in world.exit_hooks:
                    hook()
            world.events.finish(completed)
            findings = report.findings()
        except HardwareFault as fault:  # Whatever else was found may only follow from it.
            findings, world.scheduler.now = [fault.finding], hardware.now
        finally:
            world.closed, report.on_error = True, None
            for process in list(live_processes(world)):
                process.kill()
    return Outcome(
        world.scheduler.now,
        tuple(finding for finding in findings if finding.waived is None),
        tuple(finding for finding in findings if finding.waived is not None),
        tuple(host.result for host in hosts),
        max(map(device_cycles, world.pes)),
        world.waits.longest(),
        world.state(Suite).chosen,
        world.state(Suite).skipped,
        time_use(world),
    )


def _furthest_cycle(world: World) -> int:
    """A core's loop may run far ahead of the scheduler."""
    return max([world.scheduler.now, *(each.time for each in live_processes(world))])


def _run_main(program: Program, settings: Settings, draws: bool) -> object:
    if draws:
        current().world.state(OwnState).follow(current())
    return call_plain("a program", program.main, **settings.params)


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """The checker keeps many small objects alive, and the collector would scan them in vain."""
    thresholds = gc.get_threshold()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS, *thresholds[1:])
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _has_completed(world: World, in_time: bool) -> bool:
    """Reports a deadlock if not."""
    if world.failed:
        return False
    stuck = unfinished(world)
    if not in_time or stuck:
        report_deadlock(world, _why_it_ended(world, in_time), stuck)
    return in_time and not stuck


def _run_to_the_limit(world: World) -> bool:
    """The default limit grows with the memory in use, since gigabytes take that long to move."""
    scheduler = world.scheduler
    while not scheduler.run():
        allocated = sum(each.size for pe in world.pes for each in pe.memory.allocations)
        earned = world.timing.cycle_limit * (1 + (allocated >> 30))
        if scheduler.stopped or world.settings.max_cycles is not None or earned <= scheduler.limit:
            return False
        scheduler.limit = earned
    return True


def _why_it_ended(world: World, in_time: bool) -> str:
    scheduler = world.scheduler
    reads = max((each.polls.stopped_after for each in live_processes(world)), default=0)
    if in_time and reads:
        return (
            f"a limit stopped a loop that reads nothing new {reads} times, while nothing else "
            "could change; raise --poll-limit if it needs more"
        )
    if in_time:
        return f"nothing can progress after cycle {scheduler.now}"
    if scheduler.stopped:
        return "a livelock: a core loops with no effect; give --max-cycles if it needs longer"
    return f"the run reached its limit of {scheduler.limit} cycles; raise --max-cycles for more"


def _debug_once(world: World, finding: Finding, agents: list[Agent]) -> None:
    """Stop in a host or core that the finding names: a race's later access, or a hang's cause."""
    processes = {process.agent: process for process in live_processes(world)}
    first = processes.get(reader_of(agents[0])) if finding.kind is Kind.DATA_RACE else None
    if first is not None and (first.polls.repeats or first.polls.is_asleep):
        return  # It is likely to be waiting for this write, which its next read will show.
    world.report.on_error = None
    print(f"{finding.kind}: {finding.message}", file=sys.stderr)
    for agent in agents if finding.kind is Kind.DEADLOCK else reversed(agents):
        process = processes.get(agent.issuer or agent if agent.kind is AgentKind.PIPE else agent)
        if process is not None and process.source.debug(finding):
            return
    print("None of the program's frames is left to stop in.", file=sys.stderr)
