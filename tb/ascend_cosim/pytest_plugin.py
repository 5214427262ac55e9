"""The ``cosim`` fixture, and the options of block benches. Any pytest suite has them."""

import re
import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

from .support.bench_choices import BenchChoices, benches_run

if TYPE_CHECKING:
    from .runs.session import Session

__all__ = [
    "cosim",
    "pytest_addoption",
    "pytest_configure",
    "pytest_sessionfinish",
    "pytest_terminal_summary",
]


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ascend-cosim")
    group.addoption(
        "--cosim-sim",
        choices=("verilator", "icarus"),
        default="verilator",
        help="the simulator of a cosim.run that names none (default: %(default)s)",
    )
    group.addoption(
        "--cosim-timeout",
        type=float,
        default=600,
        metavar="SECONDS",
        help="the wall time after which one cosim.run counts as hung (default: %(default)s)",
    )
    add = group.addoption
    add("--bench-sim", choices=("verilator", "icarus"), help="the simulator of every block bench")
    add("--bench-seed", type=int, metavar="N", help="the seed of every block bench")
    add("--bench-only", metavar="REGEX", help="run only the cocotb tests of such names")
    add("--bench-waves", action="store_true", help="write each bench's waves, in build/blocks")
    add(
        "--bench-rtl",
        action="append",
        default=[],
        metavar="UNIT.FIELD=N",
        help="set a parameter of the RTL, in the benches that take it from `configured`",
    )


def pytest_configure(config: pytest.Config) -> None:
    names = ("sim", "seed", "only", "waves", "rtl")
    choices = BenchChoices(**{name: config.getoption(f"bench_{name}") for name in names})
    try:
        re.compile(choices.only or "")
        if choices.rtl:
            from ascend_hdl.config import ASCEND_950
            from ascend_hdl.config.fields import with_fields

            with_fields(ASCEND_950, dict(text.partition("=")[::2] for text in choices.rtl))
    except (ValueError, re.error) as error:
        raise pytest.UsageError(f"{shlex.join(choices.words())}: {error}") from None
    choices.make_current()


def _matched_nothing(config: pytest.Config) -> bool:
    """With xdist the benches run in other processes, and this one cannot tell."""
    is_whole = not (getattr(config.option, "numprocesses", 0) or hasattr(config, "workerinput"))
    return bool(BenchChoices.current().only and is_whole and not benches_run)


def pytest_sessionfinish(session: pytest.Session) -> None:
    if _matched_nothing(session.config) and session.exitstatus == pytest.ExitCode.OK:
        session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED


def pytest_terminal_summary(
    terminalreporter: "pytest.TerminalReporter", config: pytest.Config
) -> None:
    if _matched_nothing(config):
        terminalreporter.write_line("No cocotb test matches --bench-only.", red=True)
    for save_file in filter(None, benches_run):
        terminalreporter.write_line(f"Waves: {shlex.join(['gtkwave', str(save_file)])}")


@pytest.fixture(scope="session")
def cosim(pytestconfig: pytest.Config) -> Iterator["Session"]:
    """Runs workloads, files and ``@program`` functions: ``cosim.run(main, pes=2).passed``."""
    from .runs.session import Session

    sim, timeout = pytestconfig.getoption("cosim_sim"), pytestconfig.getoption("cosim_timeout")
    with Session(sim=sim, timeout=timeout, verbose=True) as session:
        yield session
