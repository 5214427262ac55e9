"""One run as the user asked for it, checked before anything is built."""

import io
import math
import shlex
from collections.abc import Callable, Mapping
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path

from ascend_models.base.errors import UsageError
from ascend_models.settings.chips import Chip
from ascend_models.settings.programs import MAX_SEED, POLL_LIMIT, Program, Settings
from ascend_models.settings.timing import Timing

from ..sim import Build, build_system
from .target import Target, TargetLike, find_target
from .timing_file import is_profile, load_timing, with_values

__all__ = [
    "SIMULATORS",
    "Options",
    "Request",
    "find_simulator",
    "make_named_request",
    "make_request",
    "plain_value",
]

SIMULATORS = ("verilator", "icarus")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The choices that decide a run. ``None`` leaves one to the program."""

    chip: str | None = None
    pes: int | None = None
    sim: str = "verilator"
    seed: int = 0
    params: Mapping[str, object] = field(default_factory=dict)
    timing: str = "default"
    timing_values: Mapping[str, object] = field(default_factory=dict)
    """Keys that replace the profile's or the file's."""
    max_cycles: int | None = None
    poll_limit: int | None = None
    check: bool = True
    pdb: bool = False


@dataclass(frozen=True, kw_only=True)
class Request:
    """A run that can be sent to another process. ``make_request`` makes one."""

    target: Target
    options: Options
    chip: Chip
    pes: int
    timing: Timing

    def with_seed(self, seed: int) -> "Request":
        if not 0 <= seed <= MAX_SEED:
            raise UsageError(f"the seed must be 0 to {MAX_SEED}, not {seed}")
        return replace(self, options=replace(self.options, seed=seed))

    def settings(self, program: Program) -> Settings:
        return _settings(program, self.options, self.timing)

    def build(self, log: Path, progress: Callable[[str], None], *, waves: bool = False) -> Build:
        sim = self.options.sim
        return build_system(
            self.chip.config, self.pes, sim, waves=waves, log=log, progress=progress
        )

    @property
    def replay(self) -> str:
        options = self.options
        words = ["ascend-cosim", "run", self.target.argument, "--chip", self.chip.name]
        words += ["--pes", str(self.pes), "--sim", options.sim, "--seed", str(options.seed)]
        for name, value in options.params.items():
            if value is not None:
                words += ["-p", f"{name}={plain_value(value)}"]
        if options.timing != "default":
            words += ["--timing", options.timing]
        for key, value in options.timing_values.items():
            words += ["-t", f"{key}={value}"]
        if options.max_cycles is not None:
            words += ["--max-cycles", str(options.max_cycles)]
        if options.poll_limit is not None:
            words += ["--poll-limit", str(options.poll_limit)]
        if not options.check:
            words.append("--no-check")
        return shlex.join(words)


def make_request(given: TargetLike, options: Options) -> Request:
    """Load the target and check the options against it. Raises ``UsageError``."""
    target = find_target(given)
    timing = with_values(load_timing(options.timing), dict(options.timing_values))
    options = replace(options, sim=find_simulator(options.sim))
    if not is_profile(options.timing):
        options = replace(options, timing=str(Path(options.timing).absolute()))
    # The simulator loads the file again, and what it prints on loading should appear once.
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()), target.load() as program:
        settings = _settings(program, options, timing)
    return Request(
        target=target, options=options, chip=settings.chip, pes=settings.pes, timing=timing
    )


def make_named_request(given: str, options: Options) -> Request:
    """For one target among several: an error says which one it is about."""
    name = find_target(given).name
    try:
        return make_request(given, options)
    except UsageError as error:
        raise UsageError(f"{name}: {error}") from error


def find_simulator(name: str) -> str:
    if name.lower() not in SIMULATORS:
        raise UsageError(f"unknown simulator {name!r}; choose from {', '.join(SIMULATORS)}")
    return name.lower()


def plain_value(value: object) -> bool | int | float | str | None:
    """A parameter's value as JSON holds it, and as ``-p`` takes it."""
    if isinstance(value, Enum):
        return value.value if isinstance(value.value, str) else value.name.lower()
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value if value is None or isinstance(value, int | float) else str(value)


def _settings(program: Program, options: Options, timing: Timing) -> Settings:
    return program.settings(
        chip=options.chip,
        pes=options.pes,
        seed=options.seed,
        params=options.params,
        timing=timing,
        max_cycles=options.max_cycles,
        poll_limit=POLL_LIMIT if options.poll_limit is None else options.poll_limit,
        check=options.check,
        pdb=options.pdb,
    )
