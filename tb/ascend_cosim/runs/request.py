"""One run as the user asked for it, checked before anything is built."""

import io
import shlex
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path

from ascend_models.base.errors import UsageError
from ascend_models.settings.chips import Chip
from ascend_models.settings.options import Options
from ascend_models.settings.programs import Program, Settings
from ascend_models.settings.timing import Timing

from ..sim import Build, build_system
from .target import Target, TargetLike, find_target

__all__ = ["Request", "make_named_request", "make_request"]


@dataclass(frozen=True, kw_only=True)
class Request:
    """A run that can be sent to another process. ``make_request`` makes one."""

    target: Target
    options: Options
    chip: Chip
    pes: int
    timing: Timing

    def with_seed(self, seed: int) -> "Request":
        return replace(self, options=self.options.changed(seed=seed))

    def settings(self, program: Program) -> Settings:
        """The timing is the one that was checked, even if its file has changed since."""
        return program.settings(**(vars(self.options) | {"timing": self.timing}))

    def build(self, log: Path, progress: Callable[[str], None], *, waves: bool = False) -> Build:
        sim = self.options.sim
        return build_system(
            self.chip.config, self.pes, sim, waves=waves, log=log, progress=progress
        )

    @property
    def replay(self) -> str:
        """The command that repeats this run, from any folder."""
        options = replace(self.options, chip=self.chip.name, pes=self.pes)
        return shlex.join(["ascend-cosim", "run", self.target.argument, *options.words()])


def make_request(given: TargetLike, options: Options) -> Request:
    """Load the target and check the options against it. Raises ``UsageError``."""
    target = find_target(given)
    # The simulator loads the file again, and what it prints on loading should appear once.
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()), target.load() as program:
        settings = program.settings(**vars(options))
    return Request(
        target=target,
        options=options.with_paths(Path.absolute),
        chip=settings.chip,
        pes=settings.pes,
        timing=settings.timing,
    )


def make_named_request(given: str, options: Options) -> Request:
    """For one target among several: an error says which one it is about."""
    name = find_target(given).name
    try:
        return make_request(given, options)
    except UsageError as error:
        raise UsageError(f"{name}: {error}") from error
