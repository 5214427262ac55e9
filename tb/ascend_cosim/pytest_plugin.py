"""The ``cosim`` fixture. Installing the package makes it available to any pytest suite."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from .runs.session import Session

__all__ = ["cosim", "pytest_addoption"]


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


@pytest.fixture(scope="session")
def cosim(pytestconfig: pytest.Config) -> Iterator["Session"]:
    """Runs workloads, files and ``@program`` functions: ``cosim.run(main, pes=2).passed``."""
    from .runs.session import Session

    sim, timeout = pytestconfig.getoption("cosim_sim"), pytestconfig.getoption("cosim_timeout")
    with Session(sim=sim, timeout=timeout, verbose=True) as session:
        yield session
