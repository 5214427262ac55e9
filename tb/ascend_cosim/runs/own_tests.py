"""Runs a user's file of cocotb tests on the whole system, from the process that starts it."""

import os
import pickle
import re
import shlex
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple
from xml.etree import ElementTree

from ascend_models.base.errors import UsageError
from ascend_models.settings.chips import Chip
from ascend_models.settings.options import Options
from ascend_models.settings.programs import program

from ..results.result import JUNIT_FILE
from ..sim import build_system
from ..sim.changes import Changes
from ..support.durations import timing_steps
from ..support.errors import SimulatorError, blaming_memory_limits
from ..support.folder import OutputFolder
from ..views.waves import SAVE_FILE, WAVE_FILE
from .hardware_changes import changes_of, with_absolute_paths
from .single import BUILD_LOG

__all__ = ["NOT_LOADED", "SETUP", "Setup", "Verdict", "run_tests"]

SETUP = "ASCEND_COSIM_TEST_SETUP"
"""The variable that holds the path of a pickled ``Setup``."""
NOT_LOADED = 2
"""The simulator's exit status if the file cannot be imported, or has no test."""
_ENTRY_POINTS = (
    "cocotb.logging:_configure",
    "cocotb._init:init_package_from_simulation",
    f"{__package__}.worker.simulate:start_tests",
)


@dataclass(frozen=True)
class Setup:
    """The system that the tests get. ``options`` are the defaults of ``simulate``."""

    file: Path
    options: Options
    chip: Chip
    pes: int
    changes: Changes
    save_file: Path | None


class Verdict(NamedTuple):
    """How one test ended, and the command that runs it alone."""

    name: str
    outcome: str
    """``passed``, ``failed`` or ``skipped``."""
    replay: str


def run_tests(
    file: Path,
    options: Options,
    out: OutputFolder,
    *,
    only: str | None,
    waves: bool,
    timeout: float | None,
    progress: Callable[[str], None],
    starting: Callable[[], None],
) -> list[Verdict]:
    """cocotb's log goes to the terminal. ``only`` is a regular expression for names of tests."""
    _check(file, only)
    settings = program(pes=2)(lambda: None).settings(**vars(replace(options, params={})))
    chip, pes = settings.chip, settings.pes
    setup = Setup(
        file.absolute(),
        replace(with_absolute_paths(options), chip=chip.name, pes=pes),
        chip,
        pes,
        changes_of(options, chip, pes, progress),
        out.path / SAVE_FILE if waves else None,
    )
    out.prepare([JUNIT_FILE, BUILD_LOG, *[WAVE_FILE, SAVE_FILE] * waves], inputs=[file])
    steps = timing_steps(progress, chip.family, waves, "visible")
    with blaming_memory_limits(Exception), steps as timed:
        build = build_system(
            chip.config,
            pes,
            options.sim,
            waves=waves,
            visible=True,
            changes=setup.changes,
            log=out.path / BUILD_LOG,
            progress=timed,
        )
    starting()
    with NamedTemporaryFile(prefix="ascend-cosim-") as packed:
        pickle.dump(setup, packed)
        packed.flush()
        argv, environment = build.command(
            file.stem,
            results_xml=out.path / JUNIT_FILE,
            waves=out.path / WAVE_FILE if waves else None,
            test_filter=only,
            entry_points=_ENTRY_POINTS,
            env={
                SETUP: packed.name,
                "COCOTB_RANDOM_SEED": str(options.seed),
                "COCOTB_REWRITE_ASSERTION_FILES": file.name,
                "PYTHONHASHSEED": "0",
                # What cocotb would say of the simulator and of itself is no part of a test.
                "GPI_LOG_LEVEL": os.environ.get("GPI_LOG_LEVEL", "ERROR"),
            },
        )
        try:
            status = subprocess.call(argv, env=environment, timeout=timeout)
        except subprocess.TimeoutExpired:
            raise SimulatorError(
                f"the tests did not end within {timeout:g} s of wall time"
            ) from None
    if status == NOT_LOADED:
        raise UsageError(f"no test of {file} could be loaded")
    if not out.wrote(JUNIT_FILE):
        raise SimulatorError(f"the simulator ended with status {status}, before the tests did")
    verdicts = [
        _verdict(case, setup) for case in ElementTree.parse(out.path / JUNIT_FILE).iter("testcase")
    ]
    if not verdicts:
        (out.path / JUNIT_FILE).unlink()
        raise UsageError(f"no test of {file} matches {only!r}")
    return verdicts


def _check(file: Path, only: str | None) -> None:
    """What can be refused without a build."""
    if file.suffix != ".py" or not re.fullmatch(r"[^.,]+", file.stem):
        raise UsageError(f"a file of cocotb tests is NAME.py, with no dot or comma in NAME: {file}")
    try:
        compile(file.read_bytes(), file, "exec", dont_inherit=True)
        re.compile(only or "")
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from None
    except SyntaxError as error:
        raise UsageError(
            f"{file}:{error.lineno or 1}: {type(error).__name__}: {error.msg}"
        ) from None
    except re.error as error:
        raise UsageError(
            f"--only takes a regular expression, and {only!r} is none: {error}"
        ) from None


def _verdict(case: ElementTree.Element, setup: Setup) -> Verdict:
    name, tags = case.attrib["name"], {child.tag for child in case}
    outcome = (
        "failed" if tags & {"failure", "error"} else "skipped" if "skipped" in tags else "passed"
    )
    words = [str(setup.file), *setup.options.words(), "--only", rf"\.{re.escape(name)}$"]
    return Verdict(name, outcome, shlex.join(["ascend-cosim", "test", *words]))
