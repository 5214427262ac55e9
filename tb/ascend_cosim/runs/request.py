"""One run as the user asked for it, checked before anything is built."""

import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from ascend_models.base.errors import UsageError
from ascend_models.frontends.cpp.executable import Executable
from ascend_models.settings.chips import Chip
from ascend_models.settings.delays import Delay
from ascend_models.settings.options import Options
from ascend_models.settings.programs import Program, Settings
from ascend_models.settings.timing import Timing
from ascend_models.settings.traffic import Traffic

from ..sim import Build, build_system
from ..sim.changes import Changes
from ..support.durations import timing_steps
from ..support.errors import ToolchainError, blaming_memory_limits
from .hardware_changes import changes_of, with_absolute_paths
from .target import Target, TargetLike, find_target
from .trial_load import trial_load

__all__ = ["Request", "make_named_request", "make_request"]

_FOR_MAIN = ("args", "env", "workdir", "launch", "gtest_filter")
_FOR_KERNELS = ("compile_commands", "include", "define", "ratio", "library", "flag", "gdb")


@dataclass(frozen=True, kw_only=True)
class Request:
    """A run that can be sent to another process. ``make_request`` makes one."""

    target: Target
    options: Options
    chip: Chip
    pes: int
    timing: Timing
    traffic: Traffic | None = None
    declared_bytes: int = 0
    """What the links will carry, if the program declares its traffic."""
    changes: Changes = field(default_factory=Changes)
    executable: Executable | None = None
    """For a C++ target. A campaign's runs share it, even if the sources change meanwhile."""
    early_input: bytes = b""
    """What the program's top level has read from stdin."""
    notes_steps: bool = False
    """Whether to bring back the steps at which the run could have been held back."""
    test: str = ""
    """The one test of a googletest suite that it runs, once that is known."""

    @property
    def delays(self) -> tuple[Delay, ...]:
        return tuple(map(Delay.parse, self.options.late))

    def with_delays(self, delays: Iterable[Delay]) -> "Request":
        return replace(self, options=self.options.changed(late=list(map(str, delays))))

    def with_test(self, name: str) -> "Request":
        return replace(self, options=self.options.changed(gtest_filter=name), test=name)

    @property
    def name(self) -> str:
        return self.test or self.target.name

    @property
    def may_be_many_tests(self) -> bool:
        return bool(self.executable and self.executable.has_googletest and not self.test)

    def with_seed(self, seed: int) -> "Request":
        return replace(self, options=self.options.changed(seed=seed))

    def settings(self, program: Program) -> Settings:
        """The timing is the one that was checked, even if its file has changed since."""
        return program.settings(**(vars(self.options) | {"timing": self.timing}))

    @blaming_memory_limits(Exception)
    def build(self, log: Path, progress: Callable[[str], None], *, waves: bool = False) -> Build:
        sim = self.options.sim
        with timing_steps(progress, self.chip.family, waves) as timed:
            return build_system(
                self.chip.config,
                self.pes,
                sim,
                waves=waves,
                changes=self.changes,
                log=log,
                progress=timed,
            )

    @property
    def replay(self) -> str:
        """The command that repeats this run, from any folder."""
        options = replace(self.options, chip=self.chip.name, pes=self.pes)
        return shlex.join(["ascend-cosim", "run", *self.target.arguments, *options.words()])


@blaming_memory_limits(ToolchainError)
def make_request(
    given: TargetLike,
    options: Options,
    progress: Callable[[str], None] = lambda _: None,
    changes: Changes | None = None,
) -> Request:
    """Load the target, check the options against it, and compile its C++. Raises ``UsageError``.

    ``changes`` are those that the options name, if they have been read already.
    """
    target = find_target(given)
    project = target.project(options)
    if project is None:
        _refuse_cpp_options(target, options)
    else:
        options = replace(
            options,
            max_cycles=options.max_cycles or project.options.max_cycles,
            gtest_filter=options.gtest_filter or project.options.gtest_filter,
        )
    with trial_load() as early_input, target.load(options) as program:
        settings = program.settings(**vars(options))
    if options.gdb is not None and not 0 <= options.gdb < settings.pes:
        raise UsageError(f"the PE to debug must be 0 to {settings.pes - 1}, not {options.gdb}")
    changes = changes or changes_of(options, settings.chip, settings.pes, progress)
    executable = None
    if project is not None:
        from ..cpp import build_executable

        executable = build_executable(
            project.sources(settings, has_host=True), settings.chip, progress
        )
    return Request(
        target=target,
        options=with_absolute_paths(options),
        chip=settings.chip,
        pes=settings.pes,
        timing=settings.timing,
        traffic=settings.traffic,
        declared_bytes=_declared_bytes(settings),
        changes=changes,
        executable=executable,
        early_input=bytes(early_input),
    )


def _declared_bytes(settings: Settings) -> int:
    traffic, pes = settings.traffic, settings.pes
    return traffic.on_links(traffic.size(settings.params, pes), pes) if traffic else 0


def make_named_request(
    given: TargetLike, options: Options, progress: Callable[[str], None]
) -> Request:
    """For one target among several: an error says which one it is about."""
    name = find_target(given).name
    try:
        return make_request(given, options, progress)
    except UsageError as error:
        raise type(error)(f"{name}: {error}") from error


def _refuse_cpp_options(target: Target, options: Options) -> None:
    """A Python program may load C++ kernels, to which all but the options of ``main`` apply."""
    may_load_kernels = target.program is not None or target.suffix == ".py"
    for name in (*_FOR_MAIN, *(() if may_load_kernels else _FOR_KERNELS)):
        each = Options.declared()[name]
        if getattr(options, name) != each.default:
            raise UsageError(f"{each.flags[0]} is for a C++ program, and {target.name} is none")
