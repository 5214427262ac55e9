"""Run Ascend communication kernels against RTL under Verilator or Icarus."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ascend_models.errors import UsageError

    from .errors import SimulatorError, ToolchainError
    from .result import Result
    from .runs.session import Session, run

__all__ = ["Result", "Session", "SimulatorError", "ToolchainError", "UsageError", "run"]

# Imported on first use, so that `--help` and pytest's start do not wait for numpy.
_HOMES = {
    "Result": ".result",
    "Session": ".runs.session",
    "SimulatorError": ".errors",
    "ToolchainError": ".errors",
    "UsageError": "ascend_models.errors",
    "run": ".runs.session",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
