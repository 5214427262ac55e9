"""Run Ascend communication kernels against RTL under Verilator or Icarus."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ascend_models.base.errors import UsageError

    from .results.result import Result
    from .runs.session import Session, run
    from .runs.worker.simulate import simulate
    from .support.errors import SimulatorError, ToolchainError

__all__ = ["Result", "Session", "SimulatorError", "ToolchainError", "UsageError", "run", "simulate"]

# Imported on first use, so that `--help` and pytest's start do not wait for numpy.
_HOMES = {
    "Result": ".results.result",
    "Session": ".runs.session",
    "SimulatorError": ".support.errors",
    "ToolchainError": ".support.errors",
    "UsageError": "ascend_models.base.errors",
    "run": ".runs.session",
    "simulate": ".runs.worker.simulate",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
